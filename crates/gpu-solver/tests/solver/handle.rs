//! The handle: its context, its stream, and the memory that it accepts.

use gpu_solver::driver::{self, Context, Device, DeviceBuffer, Stream};
use gpu_solver::{DnHandle, Transpose, Triangle, gemm, geqrf, potrf};

use super::harness::{assert_error, context};
use super::samples::handle;
use super::stored::{assert_succeeded, integers, nan_filled};

fn buffer(values: &[f32]) -> DeviceBuffer<f32> {
    DeviceBuffer::from_slice(&context(), values).unwrap()
}

fn square_root(handle: &DnHandle, a: &mut DeviceBuffer<f32>) {
    potrf(handle, Triangle::Lower, 1, a, 1, &mut integers(1)).unwrap();
}

#[test]
fn the_first_program_runs_on_any_machine() -> gpu_solver::Result<()> {
    driver::init()?;
    let context = Context::new(&Device::get(0)?)?;
    let handle = DnHandle::new()?;
    let mut a =
        DeviceBuffer::from_slice(&context, &[12., 6., -4., -51., 167., 24., 4., -68., -41.])?;
    let mut tau = DeviceBuffer::new(&context, 3)?;
    let mut info = integers(1);
    geqrf::<f32>(&handle, 3, 3, &mut a, 3, &mut tau, &mut info)?;
    assert_succeeded(&info);
    assert!((a.to_vec()?[0].abs() - 14.0).abs() < 1e-5);
    Ok(())
}

#[test]
fn a_new_handle_serves_the_context_last_made() {
    for device in [Device::cpu(), context().device().clone()] {
        let context = Context::new(&device).unwrap();
        let handle = DnHandle::new().unwrap();
        assert_eq!(handle.context(), &context);
        assert_eq!(handle.as_raw().is_null(), !device.is_gpu());
        assert_eq!(handle.stream().unwrap().is_null(), !device.is_gpu());
        assert!(!device.is_gpu() || DnHandle::version().unwrap() >= 11_000);
    }
}

#[test]
fn work_keeps_its_order_across_streams_that_are_dropped_while_bound() {
    let handle = handle();
    let mut a = buffer(&[65536.0]);
    for _ in 0..3 {
        let stream = Stream::new(&context()).unwrap();
        handle.set_stream(&stream).unwrap();
        assert_eq!(handle.stream().unwrap(), stream.as_raw());
        drop(stream);
        square_root(&handle, &mut a);
    }
    drop(handle);
    assert_eq!(a.to_vec().unwrap(), [4.0]);
}

#[test]
fn threads_may_share_a_handle() {
    let handle = &handle();
    std::thread::scope(|scope| {
        for root in [2.0, 4.0, 8.0, 16.0] {
            scope.spawn(move || {
                let mut a = buffer(&[root * root]);
                square_root(handle, &mut a);
                assert_eq!(a.to_vec().unwrap(), [root]);
            });
        }
    });
}

#[test]
fn another_devices_buffer_or_stream_is_refused() {
    let own = context();
    for device in Device::all().unwrap().into_iter().chain([Device::cpu()]) {
        let handle = handle();
        let other = Context::new(&device).unwrap();
        let mut a = DeviceBuffer::from_slice(&other, &[3.0f32, 4.0]).unwrap();
        let factored = geqrf(&handle, 2, 1, &mut a, 2, &mut nan_filled(1), &mut integers(1));
        let bound = handle.set_stream(other.default_stream());
        for outcome in [factored, bound] {
            if other == own {
                outcome.unwrap()
            } else {
                assert_error(outcome, &[&device.to_string()])
            }
        }
    }
}

#[test]
fn a_borrowed_part_may_be_a_corner_of_a_larger_matrix() {
    let mut a = buffer(&[1., 1., 1., 1., 4., 2., 1., 9., 17.]);
    potrf(&handle(), Triangle::Lower, 2, &mut a.slice_mut(4..).unwrap(), 3, &mut integers(1))
        .unwrap();
    assert_eq!(a.to_vec().unwrap(), [1., 1., 1., 1., 2., 1., 1., 9., 4.]);

    let row = a.slice(2..).unwrap();
    let column = a.slice(6..).unwrap();
    let mut c = buffer(&[0.0; 2]);
    let no = Transpose::No;
    let mut last = c.slice_mut(1..).unwrap();
    gemm(&handle(), no, no, 1, 1, 3, 1.0, &row, 3, &column, 3, 0.0, &mut last, 1).unwrap();
    assert_eq!(c.to_vec().unwrap(), [0.0, 26.0]);
}
