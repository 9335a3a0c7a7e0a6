//! The fixed names and signatures of arrays, used as a program would use them.

use std::ops::Add;
use std::sync::Arc;

use gpu_array::{
    ArrOgpuErr, ArrOgpuModule, ArrayCompute, ArrayType, CheckArrayType, ContiguousArray, Expr,
    GpuArray, GpuArrayView, MetadataCompound, PowFloat, PowTrait, Power, r,
};

use super::samples::*;

#[test]
fn an_array_describes_itself() -> Result {
    let a: GpuArray = ArrOgpuModule::default().array_from_vector(&[1.0; 6], &[2, 3])?;
    let (shape, stride): (&Vec<u32>, &Vec<u32>) = (a.shape(), a.stride());
    assert_eq!((shape, stride, a.len(), a.dim()), (&vec![2, 3], &vec![3, 1], 6usize, 2usize));
    assert_eq!((a.pointer(), a.pointer_to_arr()), ((0u32, 6u32), [0, 6]));
    let layout: &MetadataCompound = a.metadata_compound().unwrap();
    assert_eq!((layout.shape(), layout.stride(), layout.offset()), (&shape[..], &stride[..], 0));

    let shared: &Arc<ArrOgpuModule> = a.module();
    shared.synchronize()?;
    assert_eq!(a.add(&module().ones(&[3])?)?.get_heap(), [2.0; 6]);
    a.free();
    Ok(())
}

#[test]
fn an_operand_is_an_array_a_view_or_a_scalar() -> Result {
    let a = vector(&[1.0f32, 4.0]);
    let backwards = a.flip(&[0])?;
    // `std::ops::Add` is in scope, and must not take these calls over.
    assert_eq!(a.add(&a)?.get_heap(), [2.0, 8.0]);
    assert_eq!(backwards.add(&1.0)?.get_heap(), [5.0, 2.0]);
    assert_eq!(Add::add(&a, &backwards).eval()?.get_heap(), [5.0, 5.0]);
    assert_eq!(a.sub(&backwards)?.mul(&2.0)?.div(&3.0)?.abs()?.get_heap(), [2.0, 2.0]);
    assert_eq!(a.powf(&0.5)?.get_heap(), a.sqrt()?.get_heap());
    assert_eq!(a.powf(&backwards)?.log2()?.get_heap(), [0.0, 2.0]);
    assert_eq!(a.dot(&backwards)?.item()?, 8.0);
    assert_eq!(a.sum()?.dim(), 0);
    assert_eq!(a.sum_axis_keep_dim(&[0])?.shape(), &[1]);
    Ok(())
}

#[test]
fn scalars_take_the_arrays_type_on_either_side() -> Result {
    let (a, b) = (vector(&[1.0f32, 2.0]), vector(&[1.0f64, 2.0]));
    assert_eq!((&a * &a + 1.0).eval()?.get_heap(), [2.0, 5.0]);
    assert_eq!((2.0 * &a).eval()?.get_heap(), [2.0, 4.0]);
    assert_eq!((1.0 - 0.1 * &b).eval()?.get_heap(), [0.9, 0.8]);
    assert_eq!((1.0 / (1.0 + (-&a).abs())).sum()?.item()?, 0.5 + 1.0 / 3.0);
    assert_eq!((7 - &vector(&[1u8, 8])).eval()?.get_heap(), [6, 255]);

    let mut x = a;
    x = (&x + 1.0).eval()?;
    assert_eq!(x.get_heap(), [2.0, 3.0]);
    Ok(())
}

#[test]
fn a_view_of_a_view_borrows_the_array() -> Result {
    fn corner(a: &GpuArray) -> Result<GpuArrayView<'_, GpuArray>> {
        a.view()?.permute(&[2, 0, 1])?.slicing(&[r(1..=2), r(..-1), r(-2..)])?.index(&[-1])
    }
    let a = counting(&[2, 3, 4]);
    let view = corner(&a)?.broadcast(&[2, 2])?;
    assert_eq!((view.offset(), view.stride(), view.pointer()), (6, &vec![0, 4], (0, 24)));
    let owned: GpuArray = view.contiguous()?;
    assert_eq!(owned.get_heap(), [6.0, 10.0, 6.0, 10.0]);
    Ok(())
}

#[test]
fn trait_objects_are_operands() -> Result {
    fn marked<A: ContiguousArray + PowFloat + PowTrait>(power: &A) -> Power {
        PowTrait::get(power).unwrap()
    }
    let a = counting(&[2, 2]);
    let turned = a.permute(&[1, 0])?;
    assert!(matches!(a.check(), ArrayType::Contiguous(array) if array.len() == 4u32));
    assert!(matches!(turned.check_contiguous_or_view(), ArrayType::View(_)));

    let object: &dyn ArrayCompute = CheckArrayType::get(&turned);
    assert_eq!((object.dim(), object.offset(), object.is_contiguous()), (2, 0, false));
    assert_eq!(a.add(object)?.get_heap(), [0.0, 3.0, 3.0, 6.0]);
    assert_eq!(a.matmul(object)?.get_heap(), [1.0, 3.0, 3.0, 13.0]);
    assert_eq!(a.dot(object)?.get_heap(), [1.0, 3.0, 3.0, 13.0]);
    assert!(matches!(marked(&a), Power::Array(_)));
    assert_eq!(PowTrait::get(&3), Ok(Power::Int(3)));
    Ok(())
}

#[test]
fn threads_share_arrays_and_expressions() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(ArrOgpuModule, GpuArray, GpuArrayView<'_, GpuArray>, Expr<'_>, ArrOgpuErr)>();

    let a = counting(&[100]);
    let doubled = &(&a + &a);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(doubled.sum().unwrap().item().unwrap(), 9900.0));
        }
    });
}

#[test]
fn a_range_of_floats_stops_short_of_its_end() {
    for (start, stop, step, len) in [
        (0.0f32, 1.0, 0.01, 100),
        (0.0, 0.3, 0.1, 3),
        (0.0, 10.0, 0.01, 1000),
        (0.0, 1.05, 0.1, 11),
        (-1.0, 1.0, 0.01, 200),
        (1.0, 0.0, -0.01, 100),
        (0.0, 16_777_001.0, 1000.0, 16_778),
    ] {
        let range = gpu_array::ArrOgpuModule::default().arange(start, stop, step).unwrap();
        assert_eq!(range.len(), len, "{start} to {stop} by {step}");
    }
}
