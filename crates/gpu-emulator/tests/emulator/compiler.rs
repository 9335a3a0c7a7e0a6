//! The stand-in for NVRTC, and the loading of its images.

use crate::harness::*;

const EMPTY: &str = r#"extern "C" __global__ void empty() {} __global__ void mangled() {}"#;

fn load(image: &[u8]) -> u32 {
    status!(cuModuleLoadData(&mut 0_usize, image.as_ptr()))
}

#[test]
fn unknown_options_and_architectures_are_refused() {
    isolated(&[], &["unrecognized option --fast", "invalid value for --gpu-architecture"], || {
        assert_eq!(compile(EMPTY, "--fast").1, 5);
        assert_eq!(compile(EMPTY, "--gpu-architecture=sm_70").1, 5);
    });
}

#[test]
fn each_distinct_source_is_kept_on_request() {
    let folder = tempfile::tempdir().unwrap();
    isolated(&[("GPU_EMULATOR_SOURCES", folder.path().to_str().unwrap())], &[], || {
        for source in [c"one", c"two", c"one"] {
            get!(usize, nvrtcCreateProgram(source.as_ptr(), NULL, 0, NULL, NULL));
        }
        let files = std::fs::read_dir(std::env::var("GPU_EMULATOR_SOURCES").unwrap()).unwrap();
        assert_eq!(files.count(), 2);
    });
}

#[test]
#[ignore = "needs g++"]
fn a_bad_source_fails_with_the_compilers_log() {
    isolated(&[], &[], || {
        for source in ["\nint x = undeclared;", "\n#include <stdint.h>"] {
            let (program, status) = compile(source, "--gpu-architecture=sm_90");
            assert_eq!(status, 6);
            assert!(log(program).contains("kernel.cu:2"), "{}", log(program));
        }
    });
}

#[test]
#[ignore = "needs g++"]
fn only_an_intact_image_for_this_architecture_loads() {
    isolated(&[("GPU_EMULATOR_COMPUTE_CAPABILITY", "8.6")], &[], || {
        let _gpu = Gpu::open(0);
        assert_eq!(load(&cubin(EMPTY, "sm_75")), 209);
        assert_eq!(load(&cubin(EMPTY, "sm_89")), 209);
        assert_eq!(cubin(EMPTY, "compute_75"), []);
        let (program, _) = compile(EMPTY, "--gpu-architecture=compute_75");
        assert_eq!(load(&output!(program, nvrtcGetPTXSize, nvrtcGetPTX)), 0);

        let mut image = cubin(EMPTY, "sm_80");
        std::fs::remove_dir_all(std::env::var("GPU_EMULATOR_CACHE").unwrap()).unwrap();
        let module = get!(usize, cuModuleLoadData(image.as_ptr()));
        get!(usize, cuModuleGetFunction(module, c"empty".as_ptr()));
        assert_eq!(status!(cuModuleGetFunction(&mut 0_usize, module, c"mangled".as_ptr())), 500);
        image.remove(image.len() - 2);
        assert_eq!([load(&image), load(b"garbage\0")], [200; 2]);
    });
}

#[test]
#[ignore = "needs g++"]
fn threads_can_compile_one_source_at_once() {
    isolated(&[], &[], || {
        let work = || {
            let gpu = Gpu::open(0);
            assert_eq!(gpu.launch(kernel(EMPTY, "empty"), [1; 3], [1; 3], &[]), 0);
            assert_eq!(gpu.wait(), 0);
        };
        for thread in [work; 4].map(std::thread::spawn) {
            thread.join().unwrap();
        }
        assert_eq!((counters().compilations, counters().launches), (4, 4));
    });
}
