//! Loading, settings, contexts and several devices.

use std::collections::BTreeSet;
use std::ffi::CStr;

use crate::harness::*;

#[test]
fn every_entry_point_of_the_product_is_exported_and_none_by_the_test_binary() {
    isolated(&[], &[], || {
        let table = concat!(env!("CARGO_MANIFEST_DIR"), "/../gpu-sys/entry_points.txt");
        let table = std::fs::read_to_string(table).unwrap();
        let lines = table.lines().filter(|line| !line.starts_with('#'));
        let names: BTreeSet<_> = lines
            .filter_map(|line| line.split_once('('))
            .flat_map(|(name, _)| ["S", "D"].map(|precision| name.replace("{S,D}", precision)))
            .collect();
        assert!(names.contains("cublasDgemm_v2"));
        let this = libloading::os::unix::Library::this();
        for name in names {
            // SAFETY: The symbols are not used.
            unsafe {
                assert!(LIBRARY.get::<*const ()>(&name).is_ok(), "{name} is missing");
                assert!(this.get::<*const ()>(&name).is_err(), "{name} is global");
            }
        }
    });
}

#[test]
fn control_does_not_attach_to_a_folder_without_the_emulator() {
    let settings = [("GPU_ACCEL_CUDA_PATH", env!("CARGO_MANIFEST_DIR"))];
    let output = spawn(&settings, || assert!(gpu_emulator::Control::attach().is_none()));
    assert!(output.is_none_or(|output| output.status.success()));
}

#[test]
fn visible_devices_are_renumbered_up_to_the_first_bad_entry() {
    let settings = [("GPU_EMULATOR_DEVICES", "1M,2M,3M"), ("CUDA_VISIBLE_DEVICES", "2,0,7,1")];
    isolated(&settings, &["there is no device 2"], || {
        call!(cuInit(0));
        assert_eq!(get!(i32, cuDeviceGetCount()), 2);
        assert_eq!(get!(usize, cuDeviceTotalMem_v2(0)), 3 << 20);
        let name = get!([u8; 32], cuDeviceGetName(32, 0));
        assert_eq!(CStr::from_bytes_until_nul(&name).unwrap(), c"Emulated GPU 2");
        assert_eq!([75, 76, 16].map(|it| get!(i32, cuDeviceGetAttribute(it, 0))), [9, 0, 2]);
        assert_eq!(status!(cuDeviceGet(&mut 0, 2)), 101);
    });
}

#[test]
fn an_empty_selection_leaves_no_device() {
    isolated(&[("CUDA_VISIBLE_DEVICES", "")], &["cuInit has not succeeded"], || {
        assert_eq!(status!(cuInit(0)), 100);
        assert_eq!(status!(cuDeviceGetCount(&mut 0)), 3);
    });
}

#[test]
fn versions_and_statuses_can_be_set() {
    let settings = [
        ("GPU_EMULATOR_DRIVER_VERSION", "11040"),
        ("GPU_EMULATOR_NVRTC_VERSION", "12.4"),
        ("GPU_EMULATOR_FAIL", "cuInit=34"),
    ];
    isolated(&settings, &[], || {
        assert_eq!(get!(i32, cuDriverGetVersion()), 11040);
        assert_eq!(get!(i32, nvrtcVersion(&mut 0)), 12);
        assert_eq!(status!(cuInit(0)), 34);
    });
}

#[test]
fn each_thread_needs_its_own_current_context() {
    isolated(&[], &["no context is current", "has been released"], || {
        let gpu = Gpu::open(0);
        let elsewhere = std::thread::spawn(|| status!(cuMemAlloc_v2(&mut 0_usize, 8_usize)));
        assert_eq!(elsewhere.join().unwrap(), 201);
        drop(gpu);
        assert_eq!(status!(cuCtxSynchronize()), 709);
    });
}

#[test]
fn the_resources_of_another_device_are_refused() {
    let violations = ["memory of device 0", "stream belongs", "event belongs", "handle belongs"];
    isolated(&[("GPU_EMULATOR_DEVICES", "1M,1M")], &violations, || {
        let first = Gpu::open(0);
        let memory = allocate(8);
        let event = get!(usize, cuEventCreate(0));
        let blas = get!(usize, cublasCreate_v2());
        let second = Gpu::open(1);
        assert_eq!(status!(cuMemsetD8Async(memory, 0_u8, 8_usize, second.stream)), 1);
        assert_eq!(first.wait(), 400);
        assert_eq!(status!(cuEventRecord(event, second.stream)), 400);
        assert_eq!(status!(cublasSetStream_v2(blas, second.stream)), 1);
        assert_eq!([0, 1].map(|device| control().device_counters(device).live_bytes), [8, 0]);
        call!(cuCtxSetCurrent(first.context));
        call!(cuMemFree_v2(memory));
    });
}
