//! Every row of the table of operations for every type that has it, and every cast.

use gpu_array::internal::Op;
use gpu_array::{ArrayCompute, DType, Element, Expr, bf16, f16};

use super::reference::{MOST_ULPS, exact, function, integer, public_rows, ulps};
use super::samples::*;

/// On the emulator each kernel costs a compile, so one kernel holds this many rows.
const ROWS_IN_A_KERNEL: usize = 6;

for_every_type!(every_row_matches_its_reference, every_cast_matches_rusts);

fn every_row_matches_its_reference<T: Element>() {
    let values = awkward::<T>();
    let n = values.len();
    let triples: Vec<_> =
        (0..n * n).map(|at| [at / n, at % n, (at / n + 3 * at) % n].map(|at| values[at])).collect();
    if is_float(T::DTYPE) {
        for (op, results) in run_rows::<T, f64>(&triples) {
            let cases = triples.iter().map(|triple| triple.map(to_float)).zip(results);
            cases.for_each(|(arguments, result)| check_float(op, T::DTYPE, arguments, result));
        }
        return;
    }
    let bits = if T::DTYPE == DType::Bool { 1 } else { 8 * size_of::<T>() as i128 };
    for (op, results) in run_rows::<T, i64>(&triples) {
        for (triple, result) in triples.iter().zip(results) {
            let arguments = triple.map(|argument| to_integer(argument).into());
            let expected = to_integer(from_integer::<T>(integer(op, arguments, bits) as i64));
            assert_eq!(result, expected, "{op:?} of {arguments:?}");
        }
    }
}

/// Each row's results as part of an expression and, on a real device, from its eager method too.
fn run_rows<T: Element, U: Element>(triples: &[[T; 3]]) -> Vec<(Op, Vec<U>)> {
    let arrays = [0, 1, 2].map(|at| vector(&Vec::from_iter(triples.iter().map(|it| it[at]))));
    let operands = arrays.each_ref().map(|array| array as &dyn ArrayCompute<T>);
    let terms = arrays.each_ref().map(|array| array.expr());
    let rows: Vec<_> = public_rows().filter(|op| op.result_type(T::DTYPE).is_some()).collect();

    let mut results = Vec::new();
    for group in rows.chunks(ROWS_IN_A_KERNEL) {
        let which = counting(&[group.len() as u32, 1]);
        let mut table: Expr<U> = group[0].apply_to_expressions(&terms[..group[0].arity()]);
        for (row, op) in group.iter().enumerate().skip(1) {
            let values = op.apply_to_expressions::<T, U>(&terms[..op.arity()]);
            table = which.expr().equal(row as f32).select(values, table);
        }
        let table = table.eval().unwrap().get_heap();
        results.extend(group.iter().copied().zip(table.chunks(triples.len()).map(<[U]>::to_vec)));
    }
    if !gpu_conformance::is_reduced() {
        let eager = |op: Op| op.apply_to_arrays(&operands[..op.arity()]).unwrap().get_heap();
        results.extend(rows.iter().map(|&op| (op, eager(op))));
    }
    results
}

fn check_float(op: Op, dtype: DType, arguments: [f64; 3], result: f64) {
    let (expected, bound) = match function(op) {
        Some(function) if dtype.size() == 2 => (function(arguments[0], arguments[1]), 0.51),
        Some(function) => (function(arguments[0], arguments[1]), MOST_ULPS),
        None => (rounded(exact(op, arguments), dtype), 0.0),
    };
    // Either of two zeros may count as the lesser, and a NaN's sign is the processor's choice.
    let unspecified = match op {
        Op::minimum | Op::maximum | Op::clip | Op::relu => result == expected,
        // Its two terms may cancel, and the logarithm then has the error of a number near one.
        Op::logaddexp if dtype == DType::F64 => (result - expected).abs() <= f64::EPSILON,
        Op::signbit => arguments[0].is_nan(),
        Op::copysign => arguments[1].is_nan() && result.abs() == expected.abs(),
        _ => false,
    };
    assert!(
        unspecified || ulps(result, expected, dtype) <= bound,
        "{op:?} of {arguments:?} is {result:e}, not {expected:e}"
    );
}

fn every_cast_matches_rusts<T: Element>() {
    fn cast<T: Element, U: Element>(values: &[T]) {
        let results = vector(values).cast::<U>().unwrap().get_heap();
        for (&value, result) in values.iter().zip(results) {
            let expected: U = match is_float(T::DTYPE) {
                true => from_float(to_float(value)),
                false => from_integer(to_integer(value)),
            };
            // Text tells the zeros apart, and the NaNs not.
            assert_eq!(result.to_string(), expected.to_string(), "{value} as {}", U::DTYPE);
        }
    }
    macro_rules! to {
        ($($ty:ty),*) => { [$(cast::<T, $ty>),*] };
    }
    to!(f32, f64, f16, bf16, i32, i64, u8, u32, bool).iter().for_each(|cast| cast(&awkward()));
}

#[test]
fn every_half_survives_the_trip_through_f32() -> Result {
    let halves: Vec<_> = (0..=u16::MAX).map(f16::from_bits).filter(|half| !half.is_nan()).collect();
    let wide = vector(&halves).cast::<f32>()?;
    assert_eq!(wide.to_vec()?, Vec::from_iter(halves.iter().map(|half| half.to_f32())));
    assert_eq!(wide.cast::<f16>()?.to_vec()?, halves);
    Ok(())
}

#[test]
fn nextafter_takes_one_step() -> Result {
    fn check<T: gpu_array::Float>(next: fn(T, T) -> T) -> Result {
        let values = awkward::<T>();
        let array = vector(&values);
        let results = array.unsqueeze(1)?.nextafter(&array)?.to_vec()?;
        for (at, result) in results.iter().enumerate() {
            let (x, y) = (values[at / values.len()], values[at % values.len()]);
            assert_eq!(result.to_string(), next(x, y).to_string(), "from {x} toward {y}");
        }
        Ok(())
    }
    check(libm::nextafterf)?;
    check(libm::nextafter)
}

#[test]
fn whole_powers_keep_their_sign() -> Result {
    let x = vector(&[-2.0f32, -1.0, 0.5]);
    for power in [-3, -1, 0, 1, 2, 3, 5, (1 << 24) + 1, i32::MIN] {
        let expected = [-2.0, -1.0, 0.5].map(|x| libm::pow(x, power.into()) as f32);
        assert_eq!(x.powi(&power)?.to_vec()?, expected, "to the power {power}");
    }
    Ok(())
}
