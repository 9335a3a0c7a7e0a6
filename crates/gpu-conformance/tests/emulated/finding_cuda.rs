//! Machines on which CUDA is missing, damaged or hidden. Under `auto` the CPU does the work and the
//! reason can be asked for; under `cuda` the same reason is an error.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use gpu_array::ArrOgpuModule;
use gpu_conformance::assert_error;
use gpu_solver::DnHandle;
use gpu_solver::driver::{self, Device, DeviceChoice};
use tempfile::TempDir;

use crate::isolation::{Settings, configure, is_child, isolated, run_child};
use crate::workloads;

const DRIVER: &str = "libcuda.so.1";

/// Checks a machine with these settings, whose reason must have each of `cause_and_cure` in it.
fn falls_back(settings: &Settings, cause_and_cure: &[&str]) {
    if !is_child() {
        for choice in ["auto", "cuda"] {
            let settings = [&[("GPU_ACCEL_DEVICE", choice)], settings].concat();
            run_child(&settings);
            info_says(&settings, cause_and_cure);
        }
        return;
    }
    assert_error(Device::why_no_gpu().map_or(Ok(()), Err), cause_and_cure);
    assert!(Device::cuda(0).is_err());
    if DeviceChoice::current().unwrap().requires_gpu() {
        assert_error(driver::init(), cause_and_cure);
        assert_error(DnHandle::new(), cause_and_cure);
        assert_error(ArrOgpuModule::default().zeros::<f32>(&[1]), cause_and_cure);
    } else {
        assert_eq!(Device::all().unwrap(), [Device::cpu()]);
        assert_eq!(DnHandle::new().unwrap().context().device(), &Device::cpu());
        workloads::solver().unwrap();
        workloads::arrays().unwrap();
        workloads::search().unwrap();
    }
}

/// Like [`falls_back`], with one of the emulator's libraries left out, or built from C++ `source`.
fn falls_back_without(library: &str, source: Option<&str>, cause_and_cure: &[&str]) {
    if is_child() {
        return falls_back(&[], cause_and_cure);
    }
    let (folder, system) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let whole = PathBuf::from(env::var_os("GPU_ACCEL_CUDA_PATH").unwrap());
    gpu_emulator::install(&whole.join(DRIVER), folder.path()).unwrap();
    let replaced = folder.path().join(library);
    fs::remove_file(&replaced).unwrap();
    if let Some(source) = source {
        let file = folder.path().join("library.cpp");
        fs::write(&file, source).unwrap();
        let built = Command::new("g++").args(["-shared", "-o"]).args([replaced, file]).status();
        assert!(built.unwrap().success());
    }
    // A file that cannot load keeps the system's loader from a real driver, if there is one.
    fs::write(system.path().join(DRIVER), "").unwrap();
    let [folder, system] = [&folder, &system].map(|it| it.path().to_str().unwrap());
    falls_back(&[("GPU_ACCEL_CUDA_PATH", folder), ("LD_LIBRARY_PATH", system)], cause_and_cure);
}

fn info_says(settings: &Settings, parts: &[&str]) {
    let command = env::var_os("GPU_ACCEL_COMMAND").expect("`cargo xtask emulate` names it");
    let output = configure(Command::new(command).arg("info"), settings).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(parts.iter().all(|part| text.contains(part)), "{text}\nlacks some of {parts:?}");
}

fn uses_the_gpu(settings: &Settings) {
    let settings = [&[("GPU_ACCEL_DEVICE", "auto")], settings].concat();
    isolated(&settings, || {
        assert!(Device::get(0).unwrap().is_gpu() && Device::why_no_gpu().is_none());
        workloads::solver().unwrap();
        info_says(&settings, &["Emulated GPU"]);
    });
}

macro_rules! cases {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs `cargo xtask emulate`"]
        fn $name() {
            $body
        }
    )*};
}

cases! {
    no_driver: falls_back_without(DRIVER, None, &["CUDA driver not found", DRIVER, "Install"]);
    a_driver_that_lacks_a_symbol: falls_back_without(
        DRIVER,
        Some(r#"extern "C" int cuInit(unsigned) { return 0; }"#),
        &["lacks `cu", "Install NVIDIA's driver"],
    );
    no_nvrtc: falls_back_without(
        "libnvrtc.so.13", None, &["NVRTC not found", "pip install nvidia-cuda-nvrtc"],
    );
    no_cublas: falls_back_without(
        "libcublas.so.13", None, &["cuBLAS not found", "pip install nvidia-cublas"],
    );
    no_cusolver: falls_back_without(
        "libcusolver.so.12", None, &["cuSOLVER not found", "pip install nvidia-cusolver"],
    );
    the_toolkits_stub: falls_back(
        &[("GPU_EMULATOR_FAIL", "cuInit=34")], &["toolkit's stub", "`stubs` folder"],
    );
    a_driver_that_refuses_our_modules: falls_back(
        &[("GPU_EMULATOR_FAIL", "cuModuleLoadData=209")],
        &["cannot run a trial kernel", "CUDA_ERROR_NO_BINARY_FOR_GPU", "no older than NVRTC"],
    );
    a_driver_too_old: falls_back(
        &[("GPU_EMULATOR_DRIVER_VERSION", "11080")], &["too old", "11.8", "Update it"],
    );
    a_driver_older_than_the_only_toolkit: falls_back(
        &[("GPU_EMULATOR_DRIVER_VERSION", "12040")], &["libnvrtc.so.12", "-cu12"],
    );
    a_driver_that_needs_a_restart: falls_back(
        &[("GPU_EMULATOR_FAIL", "cuInit=803")], &["SYSTEM_DRIVER_MISMATCH", "restart"],
    );
    a_gpu_too_old_for_nvrtc: falls_back(
        &[("GPU_EMULATOR_COMPUTE_CAPABILITY", "6.1")], &["compute capability 6.1"],
    );
    a_gpu_too_old_for_our_kernels: falls_back(
        &[("GPU_EMULATOR_COMPUTE_CAPABILITY", "6.0")], &["capability 6.0", "6.1 is the least"],
    );
    no_gpu: falls_back(&[("GPU_EMULATOR_DEVICES", "")], &["sees no GPU", "nvidia-smi"]);
    cuda_visible_devices_empty: falls_back(
        &[("CUDA_VISIBLE_DEVICES", "")], &["CUDA_VISIBLE_DEVICES=\"\" hides", "Unset it"],
    );
    hidden_by_our_own_setting: falls_back(
        &[("GPU_ACCEL_DEVICE", "cpu")], &["GPU_ACCEL_DEVICE=cpu hides", "Unset it"],
    );
    a_driver_newer_than_any_we_know: uses_the_gpu(&[("GPU_EMULATOR_DRIVER_VERSION", "19020")]);
    a_gpu_newer_than_nvrtc_knows: uses_the_gpu(&[("GPU_EMULATOR_COMPUTE_CAPABILITY", "15.0")]);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_library_is_opened_only_when_it_is_first_used() {
    isolated(&[("GPU_EMULATOR_FAIL", "cusolverGetVersion=1")], || {
        let a = ArrOgpuModule::default().ones::<f32>(&[2, 2]).unwrap();
        assert_eq!(a.matmul(&a).unwrap().to_vec().unwrap(), [2.0; 4]);
        assert_error(gpu_array::linalg::qr(&a), &["cusolverGetVersion"]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_short_command_opens_no_gpu() {
    let folder = TempDir::new().unwrap();
    let table: String =
        (0..3000).map(|row| format!("{},{},{}\n", row % 7, row % 11, row % 13)).collect();
    fs::write(folder.path().join("rows.csv"), format!("x,y,z\n{table}")).unwrap();
    for line in [
        "search rows.csv rows.csv",
        "lstsq rows.csv --target z",
        "index build rows.csv --out rows.index",
    ] {
        let mut command = Command::new(env::var_os("GPU_ACCEL_COMMAND").unwrap());
        // Opening a GPU would leave its trial kernel in the cache.
        configure(
            &mut command,
            &[("GPU_ACCEL_DEVICE", "auto"), ("GPU_ACCEL_CACHE_DIR", "kernels")],
        );
        assert!(
            command.args(line.split(' ')).current_dir(&folder).output().unwrap().status.success()
        );
        assert!(!folder.path().join("kernels").exists(), "{line}");
    }
}
