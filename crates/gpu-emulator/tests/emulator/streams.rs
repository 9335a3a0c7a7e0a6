//! Deferred work, and the events that order it.

use crate::harness::*;

#[test]
fn a_read_back_arrives_only_when_waited_for() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let mut value = 0;
        call!(cuMemcpyDtoHAsync_v2(&raw mut value, gpu.upload(&[7]), 4_usize, gpu.stream));
        assert_eq!(value, 0);
        call!(cuCtxSynchronize());
        assert_eq!(value, 7);
    });
}

#[test]
fn pageable_memory_is_read_at_the_call_and_pinned_memory_later() {
    isolated(&[], &[], || {
        let gpu = Gpu::open(0);
        let mut pageable = 0;
        let pinned = get!(usize, cuMemHostAlloc(4_usize, 0)) as *mut i32;
        for (source, expected) in [(&raw mut pageable, 1), (pinned, 2)] {
            // SAFETY: Both sources hold an `i32`.
            let set = |value| unsafe { source.write(value) };
            let memory = allocate(4);
            set(1);
            call!(cuMemcpyHtoDAsync_v2(memory, source, 4_usize, gpu.stream));
            set(2);
            assert_eq!(gpu.download::<i32>(memory, 1), [expected]);
        }
    });
}

#[test]
fn a_stream_sees_exactly_the_work_that_it_waits_for() {
    isolated(&[], &[], || {
        let reader = Gpu::open(0);
        let writer = get!(usize, cuStreamCreate(1));
        let memory = reader.upload(&[1_u8]);
        let event = get!(usize, cuEventCreate(2));
        call!(cuMemsetD8Async(memory, 2_u8, 1_usize, writer));
        call!(cuEventRecord(event, writer));
        call!(cuMemsetD8Async(memory, 3_u8, 1_usize, writer));
        assert_eq!(reader.download::<u8>(memory, 1), [1]);

        call!(cuStreamWaitEvent(reader.stream, event, 0));
        call!(cuEventRecord(event, writer));
        call!(cuEventDestroy_v2(event));
        call!(cuStreamDestroy_v2(writer));
        assert_eq!(reader.download::<u8>(memory, 1), [2]);

        call!(cuCtxSynchronize());
        assert_eq!(reader.download::<u8>(memory, 1), [3]);
    });
}

#[test]
fn elapsed_time_needs_two_completed_events() {
    isolated(&[], &["never recorded"], || {
        let gpu = Gpu::open(0);
        let [start, end] = [(); 2].map(|()| get!(usize, cuEventCreate(0)));
        assert_eq!(status!(cuEventElapsedTime(&mut 0_f32, start, end)), 400);
        call!(cuEventRecord(start, gpu.stream));
        gpu.upload(&[0_u8; 1 << 16]);
        call!(cuEventRecord(end, gpu.stream));
        assert_eq!(status!(cuEventElapsedTime(&mut 0_f32, start, end)), 600);
        call!(cuEventSynchronize(end));
        assert!(get!(f32, cuEventElapsedTime(start, end)) > 0.0);
    });
}
