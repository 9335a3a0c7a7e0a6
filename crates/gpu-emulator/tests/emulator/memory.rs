//! Device memory: poison, bounds, lifetimes and shortage.

use std::os::unix::process::ExitStatusExt;

use crate::harness::*;

#[test]
fn copies_move_bytes_and_are_counted() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let from = gpu.upload(&[1_u8, 2, 3, 4]);
        let to = allocate(4);
        call!(cuMemcpyDtoDAsync_v2(to, from, 4_usize, gpu.stream));
        call!(cuMemsetD8Async(to + 1, 9_u8, 2_usize, gpu.stream));
        assert_eq!(gpu.download::<u8>(to, 4), [1, 9, 9, 4]);
        call!(cuMemFree_v2(from));
        let expected = gpu_emulator::Counters {
            uploads: 1,
            downloads: 1,
            device_copies: 1,
            synchronizations: 1,
            uploaded_bytes: 4,
            downloaded_bytes: 4,
            copied_bytes: 4,
            allocations: 2,
            allocated_bytes: 8,
            live_allocations: 1,
            live_bytes: 4,
            live_streams: 1,
            ..Default::default()
        };
        assert_eq!(counters(), expected);
    });
}

#[test]
fn fresh_memory_reads_as_nan() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let fresh = allocate(64);
        assert!(gpu.download::<f32>(fresh, 16).iter().all(|value| value.is_nan()));
        assert!(gpu.download::<f64>(fresh, 8).iter().all(|value| value.is_nan()));
    });
}

#[test]
fn the_host_cannot_read_device_memory() {
    let output = spawn(&[], || {
        let gpu = Gpu::open(0);
        let address = gpu.upload(&[1_u8]);
        gpu.wait();
        // SAFETY: The address is mapped, so the read either works or ends this process, as is
        // expected. The limit keeps that from leaving a core file.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            (address as *const u8).read_volatile();
        }
    });
    assert!(output.is_none_or(|output| output.status.signal() == Some(libc::SIGSEGV)));
}

#[test]
fn bad_copies_and_frees_are_refused() {
    let violations = [
        "11 bytes at offset 0 are out of bounds in an allocation of 10",
        "at offset -1",
        "overlaps",
        "is not host memory",
        "null stream",
        "does not start an allocation",
        "has been freed",
    ];
    isolated(&[], &violations, || {
        let gpu = Gpu::open(0);
        let memory = allocate(10);
        assert_eq!(status!(cuMemsetD8Async(memory, 0_u8, 11_usize, gpu.stream)), 1);
        assert_eq!(status!(cuMemsetD8Async(memory - 1, 0_u8, 1_usize, gpu.stream)), 1);
        assert_eq!(status!(cuMemcpyDtoDAsync_v2(memory, memory + 3, 4_usize, gpu.stream)), 1);
        assert_eq!(status!(cuMemcpyHtoDAsync_v2(memory, memory, 1_usize, gpu.stream)), 1);
        assert_eq!(status!(cuMemsetD8Async(memory, 0_u8, 1_usize, NULL)), 400);
        assert_eq!(status!(cuMemFree_v2(memory + 1)), 1);
        call!(cuMemFree_v2(memory));
        assert_eq!(status!(cuMemFree_v2(memory)), 1);
    });
}

#[test]
fn a_free_before_queued_work_is_a_sticky_fault() {
    isolated(&[], &["queued cuMemcpyHtoDAsync_v2"], || {
        let gpu = Gpu::open(0);
        assert_eq!(status!(cuMemFree_v2(gpu.upload(&[1]))), 700);
        assert_eq!([gpu.wait(), gpu.wait()], [700; 2]);
    });
}

#[test]
fn a_device_runs_out_of_memory() {
    isolated(&[("GPU_EMULATOR_DEVICES", "4K")], &[], || {
        let _gpu = Gpu::open(0);
        let first = allocate(3000);
        assert_eq!(get!(usize, cuMemGetInfo_v2(&mut 0_usize)), 1024);
        assert_eq!(status!(cuMemAlloc_v2(&mut 0_usize, 1025_usize)), 2);
        call!(cuMemFree_v2(first));
        allocate(4096);
    });
}

#[test]
fn injected_failures_cover_every_kind_of_allocation() {
    isolated(&[], &[], || {
        let _gpu = Gpu::open(0);
        let mut out = 0_usize;
        control().fail_allocations(1, 4);
        allocate(8);
        assert_eq!(status!(cuMemAlloc_v2(&raw mut out, 8_usize)), 2);
        assert_eq!(status!(cuMemHostAlloc(&raw mut out, 8_usize, 0)), 2);
        assert_eq!(status!(cublasCreate_v2(&raw mut out)), 3);
        assert_eq!(status!(cusolverDnCreate(&raw mut out)), 2);
        allocate(8);
        assert_eq!(control().injected_failures(), 4);
        control().fail_allocations(0, u64::MAX);
        assert_eq!(control().clear_failures(), 0);
        allocate(8);
    });
}
