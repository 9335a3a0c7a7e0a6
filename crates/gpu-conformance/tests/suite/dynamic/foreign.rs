//! Memory that another library owns, or borrows.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_array::driver::{Device, DeviceBuffer};
use gpu_array::{ArrOgpuModule, DType, DynArray, s};
use gpu_conformance::{assert_error, context};

use super::{LEN, Result, filled, level, module};

/// An array over a buffer of 0, 1, 2, … from element `first` on, and a count of its deleter's calls.
fn borrowed(
    first: usize,
    shape: &[usize],
    strides: &[isize],
) -> (Result<DynArray>, Arc<AtomicUsize>) {
    let (context, deletions) = (context(), Arc::new(AtomicUsize::new(0)));
    let mut buffer = DeviceBuffer::from_slice(&context, &Vec::from_iter(0..12i32)).unwrap();
    let start = buffer.as_slice_mut().device_ptr_mut(context.default_stream()).unwrap();
    let count = deletions.clone();
    let deleter = move || {
        drop(buffer);
        count.fetch_add(1, Relaxed);
    };
    // SAFETY: the deleter owns the buffer, and each layout that is accepted lies within it.
    let array = unsafe {
        DynArray::from_raw_parts(
            &module(),
            DType::I32,
            start.wrapping_add(first).cast(),
            shape,
            strides,
            deleter,
        )
    };
    (array, deletions)
}

#[test]
fn foreign_memory_is_read_and_written_where_it_lies_and_deleted_once() -> Result {
    let (array, deletions) = borrowed(8, &[3, 2], &[-4, 2]);
    let array = array?;
    assert_eq!(array.to_vec::<i32>()?, [8, 10, 4, 6, 0, 2]);
    let column = array.slicing(s![.., 0])?;
    column.assign(array.slicing(s![..;-1, 1])? * 2)?;
    drop(array);
    assert_eq!((column.to_vec::<i32>()?, deletions.load(Relaxed)), (vec![4, 12, 20], 0));
    drop(column);
    assert_eq!(deletions.load(Relaxed), 1);
    Ok(())
}

#[test]
fn strides_that_cannot_be_are_refused_and_those_that_overlap_are_read_only() -> Result {
    for (shape, strides) in [(&[3][..], &[isize::MAX][..]), (&[3], &[-(1 << 55)]), (&[3, 2], &[1])]
    {
        let (array, deletions) = borrowed(0, shape, strides);
        assert_error(array, &["from_raw_parts"]);
        assert_eq!(deletions.load(Relaxed), 1);
    }
    let windows = borrowed(0, &[2, 3], &[2, 1]).0?;
    assert_eq!(windows.to_vec::<i32>()?, [0, 1, 2, 2, 3, 4]);
    assert_error(windows.assign(0), &["read-only"]);
    assert!(borrowed(0, &[0, 5], &[1 << 40, 1]).0?.sum(..)?.item::<i64>()? == 0);
    Ok(())
}

#[test]
fn work_on_exported_memory_does_not_see_its_later_changes() -> Result {
    let cpu = ArrOgpuModule::on(&Device::cpu())?;
    let a = DynArray::ones(&cpu, &[LEN], DType::F64)?;
    let before = &a + 1;
    let export = a.export()?;
    let during = &a + 2;
    // SAFETY: these are the array's elements, and none of its work is running.
    unsafe { std::slice::from_raw_parts_mut(export.as_ptr().cast::<f64>(), LEN) }.fill(10.0);
    drop(export);
    let after = &a + 3;
    assert!(after.is_deferred());
    assert_eq!([&before, &during, &after].map(level), [2.0, 3.0, 13.0]);
    Ok(())
}

#[test]
fn two_arrays_over_the_same_memory_overlap_as_views_do() -> Result {
    let a = (filled(LEN, 1.0).cumsum(0)? - 1).checked()?;
    let export = a.export()?;
    // SAFETY: the deleter owns the export, which keeps these elements alive.
    let twin = unsafe {
        DynArray::from_raw_parts(&module(), DType::F64, export.as_ptr(), &[LEN], &[1], || {
            drop(export)
        })
    }?;
    a.assign(twin.flip(0)?)?;
    assert!(a.to_vec::<f64>()?.into_iter().eq((0..LEN).rev().map(|value| value as f64)));
    Ok(())
}
