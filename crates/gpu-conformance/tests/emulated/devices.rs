//! Machines with several GPUs.

use gpu_array::ArrOgpuModule;
use gpu_conformance::assert_error;
use gpu_solver::driver::{self, Context, Device, DeviceBuffer, Stream};
use gpu_solver::{DnHandle, geqrf};

use crate::isolation::{emulator, isolated};
use crate::workloads;

const THREE_GPUS: (&str, &str) = ("GPU_EMULATOR_DEVICES", "1G,64M,32M");

fn names() -> Vec<String> {
    Device::all().unwrap().iter().map(Device::to_string).collect()
}

/// Which of the three GPUs have ever allocated memory.
fn used() -> [bool; 3] {
    [0, 1, 2].map(|ordinal| emulator().device_counters(ordinal).allocations > 0)
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn every_gpu_is_listed_and_a_handle_serves_the_context_last_made() {
    isolated(&[THREE_GPUS, ("GPU_ACCEL_DEVICE", "auto")], || {
        assert_eq!(names(), ["cuda:0", "cuda:1", "cuda:2"]);
        let context = Context::new(&Device::get(1).unwrap()).unwrap();
        assert_eq!(context.memory_info().unwrap().total, Some(64 << 20));
        workloads::solver().unwrap();
        assert_eq!(used(), [false, true, false]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_gpu_chosen_by_number_is_the_only_device() {
    isolated(&[THREE_GPUS, ("GPU_ACCEL_DEVICE", "cuda:2")], || {
        assert_eq!(names(), ["cuda:2"]);
        assert_error(Device::cuda(0), &["GPU_ACCEL_DEVICE=cuda:2 hides GPU 0"]);
        workloads::solver().unwrap();
        assert_eq!(used(), [false, false, true]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn choosing_a_gpu_that_is_not_there_is_an_error() {
    isolated(&[THREE_GPUS, ("GPU_ACCEL_DEVICE", "cuda:3")], || {
        assert_error(driver::init(), &["no GPU 3", "sees 3"]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn gpus_are_numbered_as_cuda_visible_devices_orders_them() {
    isolated(&[THREE_GPUS, ("CUDA_VISIBLE_DEVICES", "2,0")], || {
        let memory = |device: &Device| device.gpu_properties().unwrap().memory_bytes;
        assert!(Device::all().unwrap().iter().map(memory).eq([32 << 20, 1 << 30]));
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn another_devices_buffer_or_stream_is_refused() {
    isolated(&[THREE_GPUS], || {
        let [here, there] = [0, 1].map(|n| Context::new(&Device::cuda(n).unwrap()).unwrap());
        let foreign = ["work on cuda:0", "belongs to cuda:1"];
        let mut theirs = DeviceBuffer::from_slice(&there, &[3.0f32, 4.0]).unwrap();
        let mut ours = DeviceBuffer::<f32>::new(&here, 2).unwrap();
        assert_error(ours.as_slice_mut().copy_from(&theirs, here.default_stream()), &foreign);

        let (handle, mut info) =
            (DnHandle::on(&here).unwrap(), DeviceBuffer::new(&here, 1).unwrap());
        assert_error(geqrf(&handle, 2, 1, &mut theirs, 2, &mut ours, &mut info), &foreign);
        assert_error(handle.set_stream(&Stream::new(&there).unwrap()), &foreign);
        assert_eq!(theirs.to_vec().unwrap(), [3.0, 4.0]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn arrays_compute_where_they_live_and_do_not_mix() {
    isolated(&[THREE_GPUS], || {
        let ones = |device| ArrOgpuModule::on(&device).unwrap().ones::<f32>(&[2, 2]).unwrap();
        let [a, b] = [1, 2].map(|ordinal| ones(Device::cuda(ordinal).unwrap()));
        assert_error(a.add(&b), &["cuda:1", "cuda:2"]);
        assert_error(a.matmul(&ones(Device::cpu())), &["cuda:1", "cpu"]);
        for array in [&a, &b, &a] {
            assert_eq!(array.matmul(array).unwrap().sum().unwrap().item().unwrap(), 8.0);
        }
        assert_eq!(used(), [false, true, true]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_threads_current_context_is_left_as_it_was_found() {
    isolated(&[THREE_GPUS], || {
        let current = || {
            let mut context = std::ptr::null_mut();
            // SAFETY: the pointer is to a live handle.
            unsafe { driver::sys::driver().unwrap().cuCtxGetCurrent(&mut context) }.unwrap();
            context
        };
        let work = || {
            for workload in [workloads::buffers, workloads::factorisations, workloads::search] {
                workload().unwrap();
            }
            let values = ArrOgpuModule::default().ones::<f32>(&[8]).unwrap();
            gpu_array::fft::rfft(&values).unwrap();
        };
        work();
        assert!(current().is_null());

        Context::new(&Device::cuda(1).unwrap()).unwrap().bind().unwrap();
        Context::new(&Device::cuda(0).unwrap()).unwrap();
        let theirs = current();
        work();
        assert!(!theirs.is_null() && current() == theirs);
    });
}
