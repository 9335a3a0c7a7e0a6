//! Devices, buffers, streams, events and kernels.

use std::time::Duration;

use gpu_conformance::{assert_error, context};
use gpu_solver::driver::{Context, Device, DeviceBuffer, Error, Event, Kernel, Stream};

#[test]
fn the_device_list_is_consistent() {
    let all = Device::all().unwrap();
    assert_eq!(all.len() as u32, Device::count().unwrap());
    assert_eq!(&all[0], context().device());
    assert_eq!(Device::why_no_gpu().is_none(), all[0].is_gpu());
    assert_error(Device::get(u32::MAX), &["no device 4294967295"]);
    assert!(Device::cuda(9999).is_err());
}

#[test]
fn a_new_buffer_is_zero_even_in_reused_memory() {
    let context = context();
    for len in [0, 1, 100, 100_000] {
        drop(DeviceBuffer::from_slice(&context, &vec![u32::MAX; len]).unwrap());
        assert_eq!(
            DeviceBuffer::<u32>::new(&context, len).unwrap().to_vec().unwrap(),
            vec![0; len]
        );
    }
}

#[test]
fn copies_of_any_size_arrive_whole() {
    for len in [1, 255, (1 << 18) + 1, 1 << 20, (3 << 20) + 5] {
        let values: Vec<u32> = (0..len).collect();
        assert!(DeviceBuffer::from_slice(&context(), &values).unwrap().to_vec().unwrap() == values);
    }
}

#[test]
fn uploads_do_not_depend_on_their_source_afterwards() {
    let context = context();
    let mut source = vec![0u32; 50_000];
    let upload = |round| {
        source.fill(round);
        DeviceBuffer::from_slice(&context, &source).unwrap()
    };
    let buffers: Vec<_> = (0..100).map(upload).collect();
    for (round, buffer) in (0..).zip(buffers) {
        assert!(buffer.to_vec().unwrap().iter().all(|&value| value == round));
    }
}

#[test]
fn parts_of_a_buffer_can_be_borrowed() {
    let context = context();
    let mut buffer = DeviceBuffer::from_slice(&context, &[0u16, 1, 2, 3, 4]).unwrap();
    buffer.slice_mut(1..=2).unwrap().copy_from_host(&[7, 8], context.default_stream()).unwrap();
    assert_eq!(buffer.slice(..4).unwrap().to_vec().unwrap(), [0, 7, 8, 3]);

    assert_error(buffer.slice(3..6), &["3..6", "5 elements"]);
    assert_error(buffer.slice(1..3).unwrap().cast::<u32>(), &["alignment"]);
    assert_error(buffer.copy_to_host(&mut [0; 4]), &["5 elements into 4"]);
    assert_error(buffer.copy_from_host(&[0; 6]), &["6 elements into 5"]);
}

#[test]
fn a_request_for_a_pebibyte_fails_and_the_next_one_works() {
    let context = context();
    assert!(matches!(DeviceBuffer::<u8>::new(&context, 1 << 50), Err(Error::OutOfMemory { .. })));
    assert!(matches!(
        DeviceBuffer::<f64>::new(&context, usize::MAX / 4),
        Err(Error::SizeOverflow { .. })
    ));
    assert_eq!(DeviceBuffer::from_slice(&context, &[5u8]).unwrap().to_vec().unwrap(), [5]);
}

/// Queues a copy of `source` on a stream of its own, which nothing waits for yet.
fn copy_on_new_stream(source: &DeviceBuffer<u32>) -> DeviceBuffer<u32> {
    let mut copy = DeviceBuffer::new(source.context(), source.len()).unwrap();
    copy.as_slice_mut().copy_from(source, &Stream::new(source.context()).unwrap()).unwrap();
    copy
}

#[test]
fn a_write_waits_for_readers_on_other_streams() {
    let mut source = DeviceBuffer::from_slice(&context(), &[1; 7001]).unwrap();
    let copies: Vec<_> = (0..40).map(|_| copy_on_new_stream(&source)).collect();
    source.copy_from_host(&[2; 7001]).unwrap();
    assert_eq!(source.to_vec().unwrap(), [2; 7001]);
    assert!(copies.iter().all(|copy| copy.to_vec().unwrap() == [1; 7001]));
}

#[test]
fn a_buffer_dropped_while_another_stream_reads_it_is_read_as_it_was() {
    let context = context();
    for trim in [false, true] {
        let copy = copy_on_new_stream(&DeviceBuffer::from_slice(&context, &[1; 9001]).unwrap());
        if trim {
            context.trim_pool();
        }
        let successor = DeviceBuffer::from_slice(&context, &[2u32; 9001]).unwrap();
        assert_eq!(successor.to_vec().unwrap(), [2; 9001]);
        assert_eq!(copy.to_vec().unwrap(), [1; 9001]);
    }
}

#[test]
fn events_time_the_work_between_them() {
    let context = context();
    let (start, end) = (Event::new(&context).unwrap(), Event::new(&context).unwrap());
    assert!(matches!(end.elapsed_since(&start), Err(Error::EventNotRecorded)));

    start.record(context.default_stream()).unwrap();
    DeviceBuffer::<u8>::zeros(&context, 8 << 20).unwrap();
    end.record(context.default_stream()).unwrap();
    assert!(end.elapsed_since(&start).unwrap() > Duration::ZERO);
    assert_eq!(start.elapsed_since(&end).unwrap(), Duration::ZERO);
}

#[test]
fn buffers_work_from_threads_that_never_made_a_context() {
    let buffer = DeviceBuffer::from_slice(&context(), &[3i32, 4]).unwrap();
    assert_eq!(std::thread::spawn(move || buffer.to_vec().unwrap()).join().unwrap(), [3, 4]);
}

#[test]
fn a_users_kernel_runs_on_a_gpu_and_is_refused_on_the_cpu() {
    const SOURCE: &str = r#"extern "C" __global__ void shift(const int* x, int* y, int by) {
        y[threadIdx.x] = x[threadIdx.x] + by;
    }"#;
    let context = context();
    let cpu = Context::new(&Device::cpu()).unwrap();
    assert!(matches!(Kernel::compile(&cpu, SOURCE, "shift"), Err(Error::NotAGpu)));
    if !context.device().is_gpu() {
        return;
    }

    let kernel = Kernel::compile(&context, SOURCE, "shift").unwrap();
    let mut y = DeviceBuffer::<i32>::new(&context, 3).unwrap();
    let mut shift = |on: &Context| {
        let x = DeviceBuffer::from_slice(on, &[1, 2, 3]).unwrap();
        // SAFETY: the arguments are the kernel's, and each has an element for each thread.
        unsafe { kernel.on(context.default_stream()).read(&x).write(&mut y).value(10).launch(1, 3) }
    };
    shift(&context).unwrap();
    assert_error(shift(&cpu), &["cuda:", "belongs to cpu"]);
    assert_eq!(y.to_vec().unwrap(), [11, 12, 13]);

    assert_error(Kernel::compile(&context, SOURCE, "absent"), &["named `absent`"]);
    assert_error(
        Kernel::compile(&context, "not_a_type x;", "x"),
        &["does not compile", "not_a_type"],
    );
}
