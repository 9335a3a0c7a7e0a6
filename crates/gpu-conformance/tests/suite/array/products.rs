//! Products of operands in every layout, some of which the BLAS takes as they are.

use fastrand::Rng;
use gpu_array::ndarray::{ArrayD, Axis, Dimension, Slice};
use gpu_array::{GpuArray, GpuArrayView, Number, r};
use gpu_conformance::{for_seeds, is_reduced};

use super::samples::*;

/// An operand that is stored with its axes shuffled, padded, stepped or reversed.
struct Scrambled<T: Number> {
    stored: GpuArray<T>,
    order: Vec<u32>,
    cuts: Vec<(usize, isize)>,
    values: ArrayD<f64>,
}

impl<T: Number> Scrambled<T> {
    fn new(rng: &mut Rng, shape: &[usize]) -> Self {
        let choices = [(0, 1), (0, 1), (0, 1), (0, 1), (1, 1), (2, 1), (0, 2), (0, -1)];
        let cuts: Vec<(usize, isize)> =
            shape.iter().map(|_| rng.choice(choices).unwrap()).collect();
        let mut order: Vec<_> = (0..shape.len()).collect();
        if rng.bool() {
            rng.shuffle(&mut order);
        }
        let mut lens = vec![0; shape.len()];
        for ((&axis, len), (start, step)) in order.iter().zip(shape).zip(&cuts) {
            lens[axis] = start + len * step.unsigned_abs();
        }
        // Five products of these fit a `u8`.
        let values = whole_numbers(rng, &lens, 7);
        let (stored, mut values) = (upload(&values), values.permuted_axes(order.clone()));
        for (axis, &(start, step)) in cuts.iter().enumerate() {
            values.slice_axis_inplace(Axis(axis), Slice::from(start..).step_by(step));
        }
        Self { stored, order: order.iter().map(|&axis| axis as u32).collect(), cuts, values }
    }

    fn view(&self) -> GpuArrayView<'_, GpuArray<T>> {
        let entry = |&(start, step): &(usize, isize)| {
            if step < 0 { r(..).step(step) } else { r(start..).step(step) }
        };
        let entries: Vec<_> = self.cuts.iter().map(entry).collect();
        self.stored.permute(&self.order).unwrap().slicing(&entries).unwrap()
    }
}

fn batches_match_a_loop<T: Number>(rng: &mut Rng) {
    let [p, q, m, k, n] = [3, 3, 5, 5, 5].map(|most| rng.usize(1..=most));
    let mut batch = || [p, q].map(|len| if rng.u8(..3) == 0 { 1 } else { len });
    let ([ap, aq], [bp, bq]) = (batch(), batch());
    let (a, b) = (Scrambled::<T>::new(rng, &[ap, aq, m, k]), Scrambled::new(rng, &[bp, bq, k, n]));
    let expected = ArrayD::from_shape_fn(&[ap.max(bp), aq.max(bq), m, n][..], |at| {
        let &[p, q, i, j] = at.slice() else { unreachable!() };
        (0..k).map(|l| a.values[[p % ap, q % aq, i, l]] * b.values[[p % bp, q % bq, l, j]]).sum()
    });
    assert_same(&a.view().matmul(&b.view()).unwrap(), &expected);
}

#[test]
fn batches_in_any_layout_match_a_loop() {
    let (floats, others) = if is_reduced() { (60, 3) } else { (2000, 200) };
    for_seeds(floats, batches_match_a_loop::<f32>);
    for_seeds(others, batches_match_a_loop::<gpu_array::f16>);
    for_seeds(others, batches_match_a_loop::<gpu_array::bf16>);
    for_seeds(others, batches_match_a_loop::<u8>);
}

/// In halves, a sum of ones would stop at 2,048.
#[test]
fn products_of_halves_are_summed_in_f32() -> Result {
    let ones = module().ones::<gpu_array::f16>(&[3, 5000])?;
    assert_eq!(ones.matmul(&ones.transpose()?)?.cast::<f32>()?.to_vec()?, [5000.0; 9]);
    Ok(())
}

/// The expected values are NumPy's.
#[test]
fn tensor_products_pair_the_axes_that_numpy_does() -> Result {
    let (a, b) = (counting(&[2, 3]), counting(&[2, 3, 2]));
    let dot = a.dot(&b)?;
    assert_eq!(dot.shape(), &[2, 2, 2]);
    assert_eq!(dot.to_vec()?, [10.0, 13.0, 28.0, 31.0, 28.0, 40.0, 100.0, 112.0]);
    assert_eq!(b.tensordot(&a, &[2, 1], &[0, 1])?.to_vec()?, [50.0, 140.0]);
    assert_eq!(a.vecdot(&counting(&[3]))?.to_vec()?, [5.0, 14.0]);
    assert_eq!(counting(&[3]).matmul(&b)?.to_vec()?, [10.0, 13.0, 28.0, 31.0]);
    Ok(())
}
