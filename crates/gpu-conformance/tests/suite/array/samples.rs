//! Moving numbers between `f64`, in which the references work, and arrays of any type.

use std::any::Any;

use fastrand::Rng;
use gpu_array::ndarray::{ArrayD, ArrayViewD, Axis};
use gpu_array::{
    ArrOgpuErr, ArrOgpuModule, ArrayBase, DType, Element, GpuArray, Storage, bf16, f16,
};

pub type Result<T = ()> = std::result::Result<T, ArrOgpuErr>;

pub fn module() -> ArrOgpuModule {
    ArrOgpuModule::on(gpu_conformance::context().device()).unwrap()
}

pub fn is_float(dtype: DType) -> bool {
    matches!(dtype, DType::F32 | DType::F64 | DType::F16 | DType::BF16)
}

/// The digits of a float's significand, and the exponent of its least normal number.
fn format_of(dtype: DType) -> (i32, i32) {
    match dtype {
        DType::F16 => (11, -14),
        DType::BF16 => (8, -126),
        DType::F32 => (24, -126),
        _ => (53, -1022),
    }
}

/// The distance between neighbouring floats of `dtype` around `value`.
pub fn spacing(value: f64, dtype: DType) -> f64 {
    let (digits, least) = format_of(dtype);
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    libm::scalbn(1.0, exponent.max(least) + 1 - digits)
}

/// The nearest float of `dtype`, by one rounding.
pub fn rounded(value: f64, dtype: DType) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let step = spacing(value, dtype);
    let nearest = (value / step).round_ties_even() * step;
    let overflows = nearest.abs() >= libm::scalbn(1.0, 2 - format_of(dtype).1);
    if overflows { f64::INFINITY.copysign(value) } else { nearest }
}

macro_rules! conversions {
    ($($variant:ident: $ty:ty),*) => {
        /// As with `as`.
        pub fn from_float<T: Element>(value: f64) -> T {
            let element: &dyn Any = match T::DTYPE {
                DType::F16 => &f16::from_f64(rounded(value, DType::F16)),
                DType::BF16 => &bf16::from_f64(rounded(value, DType::BF16)),
                $(DType::$variant => &(value as $ty),)*
                _ => &(value != 0.0),
            };
            *element.downcast_ref().unwrap()
        }

        /// As with `as`.
        pub fn from_integer<T: Element>(value: i64) -> T {
            let element: &dyn Any = match T::DTYPE {
                $(DType::$variant => &(value as $ty),)*
                _ => return from_float(value as f64),
            };
            *element.downcast_ref().unwrap()
        }

        pub fn to_float<T: Element>(element: T) -> f64 {
            let element: &dyn Any = &element;
            match T::DTYPE {
                DType::F16 => element.downcast_ref::<f16>().unwrap().to_f64(),
                DType::BF16 => element.downcast_ref::<bf16>().unwrap().to_f64(),
                $(DType::$variant => *element.downcast_ref::<$ty>().unwrap() as f64,)*
                _ => f64::from(*element.downcast_ref::<bool>().unwrap()),
            }
        }
    };
}

conversions!(F32: f32, F64: f64, I32: i32, I64: i64, U8: u8, U32: u32);

pub fn to_integer<T: Element>(element: T) -> i64 {
    (&element as &dyn Any).downcast_ref().copied().unwrap_or_else(|| to_float(element) as i64)
}

/// Values of `T` at which operations tend to go wrong.
pub fn awkward<T: Element>() -> Vec<T> {
    let sizes = [
        0.0,
        5e-324,
        1e-310,
        1e-42,
        3e-7,
        0.001,
        0.3,
        0.5,
        1.0,
        1.5,
        2.0,
        2.5,
        3.0,
        7.1,
        19.0,
        88.5,
        255.5,
        720.0,
        65520.0,
        3e9,
        1e19,
        1e30,
        3e38,
        1.7e308,
        f64::INFINITY,
    ];
    let integers = [
        0,
        1,
        2,
        3,
        7,
        8,
        31,
        32,
        63,
        64,
        100,
        257,
        2049,
        1 << 31,
        (1 << 31) - 1,
        1 << 32,
        (1 << 53) + 1,
        i64::MAX,
    ];
    if is_float(T::DTYPE) {
        // The last two round differently if they pass through `f32` on their way to a half type.
        let others = [f64::NAN, 1.0 + 0.5f64.powi(11) + 1e-12, 1.0 + 0.5f64.powi(8) + 1e-12];
        sizes.iter().flat_map(|&size| [size, -size]).chain(others).map(from_float).collect()
    } else {
        integers
            .iter()
            .flat_map(|&size| [size, -size])
            .chain([i64::MIN])
            .map(from_integer)
            .collect()
    }
}

/// Whole numbers from 0 up to `limit`, on which arithmetic is exact in any order.
pub fn whole_numbers(rng: &mut Rng, shape: &[usize], limit: u32) -> ArrayD<f64> {
    ArrayD::from_shape_simple_fn(shape, || rng.u32(..=limit).into())
}

pub fn upload<T: Element>(values: &ArrayD<f64>) -> GpuArray<T> {
    let shape: Vec<_> = values.shape().iter().map(|&len| len as u32).collect();
    let elements: Vec<T> = values.iter().map(|&value| from_float(value)).collect();
    module().array_from_slice(&elements, &shape).unwrap()
}

pub fn vector<T: Element>(values: &[T]) -> GpuArray<T> {
    module().array_from_slice(values, &[values.len() as u32]).unwrap()
}

/// 0, 1, 2, … in row-major order.
pub fn counting(shape: &[u32]) -> GpuArray {
    let values: Vec<_> = (0..shape.iter().product()).map(|index: u32| index as f32).collect();
    module().array_from_vector(&values, shape).unwrap()
}

/// Asserts that `array` is `expected`, rounded to its type.
#[track_caller]
pub fn assert_same<S: Storage>(array: &ArrayBase<S>, expected: &ArrayD<f64>) {
    let values: Vec<_> = array.to_vec().unwrap().into_iter().map(to_float).collect();
    let convert = |value| to_float(from_float::<S::Element>(value));
    compare(array.shape(), &values, expected.view(), convert);
}

#[track_caller]
fn compare(shape: &[u32], values: &[f64], expected: ArrayViewD<f64>, convert: fn(f64) -> f64) {
    assert_eq!(shape.iter().map(|&len| len as usize).collect::<Vec<_>>(), expected.shape());
    for (index, (&value, &expected)) in values.iter().zip(&expected).enumerate() {
        let same = value == convert(expected) || value.is_nan() && expected.is_nan();
        assert!(same, "element {index} of {shape:?} is {value}, not {expected}");
    }
}

/// Replaces each line along `axis` with one number.
pub fn fold_lines(values: &ArrayD<f64>, axis: u32, fold: fn(Vec<f64>) -> f64) -> ArrayD<f64> {
    values.map_axis(Axis(axis as usize), |line| fold(line.to_vec()))
}

/// Changes each line along `axis` in place.
pub fn map_lines(values: &ArrayD<f64>, axis: u32, change: fn(&mut [f64])) -> ArrayD<f64> {
    let mut result = values.clone();
    for mut line in result.lanes_mut(Axis(axis as usize)) {
        let mut copy = line.to_vec();
        change(&mut copy);
        line.iter_mut().zip(copy).for_each(|(element, value)| *element = value);
    }
    result
}
