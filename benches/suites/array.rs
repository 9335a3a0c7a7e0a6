//! The array layer: fusion, small operations, broadcasts, layouts, reductions and selection.

use std::collections::BTreeSet;

use gpu_array::{ArrOgpuErr, ArrOgpuModule, Element, GpuArray, f16};
use gpu_benches::{BROADCASTS, Row, SHAPES, SIDE, Suite, array, factors, indices, truths, uniform};

use self::Bound::{Compute, Memory, Transposition};

type Outcome<T> = Result<GpuArray<T>, ArrOgpuErr>;

const F32: usize = size_of::<f32>();
const SQUARE: usize = (SIDE * SIDE) as usize * F32;
const CACHE_LINE: usize = 64;

/// What should limit an operation. `README.md` has the rule.
#[derive(Clone, Copy)]
enum Bound {
    Memory,
    /// Memory, which must be read across its rows.
    Transposition,
    Compute,
}

impl Bound {
    fn state(self, row: &mut Row, read: usize, written: usize) {
        match self {
            Memory => row.memory_bound(read, written),
            Transposition => row.moves(read, written).goal_of_bandwidth(0.35),
            Compute => row.moves(read, written),
        };
    }
}

fn main() {
    let mut suite = Suite::ours();
    elementwise(&mut suite);
    on_squares(&mut suite);
    reductions(&mut suite);
}

fn elementwise(suite: &mut Suite) {
    suite.row("fused chain 2^24", |row| {
        let bytes = size_of::<[f32; 1 << 24]>();
        row.fused_chain(1 << 24).goal(3.0, "NumPy").goal(1.5, "numexpr");
        row.memory_bound(3 * bytes, bytes);
    });
    suite.row("add 16", |row| {
        row.add(&[16], &[16]).goal(2.0, "NumPy").goal(1.0, "candle").goal_over_best(0.5);
    });
    for (name, left, right) in BROADCASTS {
        suite.row(format!("broadcast {name}"), |row| {
            let read = (left[0] * left[1] + right[0] * right[1]) as usize * F32;
            row.add(&left, &right).memory_bound(read, SQUARE);
        });
    }
}

/// A row that must read `read` bytes, and write its result.
fn case<T: Element>(
    suite: &mut Suite,
    name: &str,
    bound: Bound,
    read: usize,
    call: impl Fn() -> Outcome<T>,
) {
    suite.row(name, |row| {
        let written = call().unwrap().len() * size_of::<T>();
        bound.state(row.ours(call), read, written);
    });
}

fn on_squares(suite: &mut Suite) {
    let [a, b] = [1, 2].map(|seed| array(seed, &[SIDE; 2]));
    let picks = indices(3, SIDE as usize, SIDE);
    let picked_rows = BTreeSet::from_iter(&picks).len() * SIDE as usize * F32;
    let picks = ArrOgpuModule::default().array_from_slice(&picks, &[SIDE]).unwrap();
    case(suite, "add transposed", Transposition, 2 * SQUARE, || a.add(&b.transpose()?));
    case(suite, "copy transposed", Transposition, SQUARE, || a.transpose()?.contiguous());
    case(suite, "exp", Compute, SQUARE, || a.exp());
    case(suite, "tanh", Compute, SQUARE, || a.tanh());
    case(suite, "fused product and sum", Memory, 2 * SQUARE, || (&a * &b).sum_axis(&[1]));
    case(suite, "softmax axis 0", Compute, SQUARE, || a.softmax(0));
    case(suite, "softmax axis 1", Compute, SQUARE, || a.softmax(1));
    case(suite, "cumsum axis 1", Compute, SQUARE, || a.cumsum(1));
    case(suite, "sort axis 1", Compute, SQUARE, || a.sort(1));
    case(suite, "take axis 0", Memory, picked_rows, || a.take(&picks, 0));
    case(suite, "take axis 1", Compute, SQUARE, || a.take(&picks, 1));
    case(suite, "cast f64", Memory, SQUARE, || a.cast::<f64>());
    case(suite, "cast i32", Memory, SQUARE, || a.cast::<i32>());
    case(suite, "cast f16", Memory, SQUARE, || a.cast::<f16>());
}

fn reductions(suite: &mut Suite) {
    let numbers = |[rows, columns]: [u32; 2], _| (uniform(1, (rows * columns) as usize), SQUARE);
    let near_one = |[rows, columns]: [u32; 2], _| (factors(1, (rows * columns) as usize), SQUARE);
    reduction(suite, "sum", Memory, numbers, |a, axis| a.sum_axis(&[axis]));
    reduction(suite, "prod", Memory, near_one, |a, axis| a.prod_axis(&[axis]));
    reduction(suite, "mean", Memory, numbers, |a, axis| a.mean_axis(&[axis]));
    reduction(suite, "var", Compute, numbers, |a, axis| a.var_axis(&[axis]));
    reduction(suite, "std", Compute, numbers, |a, axis| a.std_axis(&[axis]));
    reduction(suite, "min", Memory, numbers, |a, axis| a.min_axis(&[axis]));
    reduction(suite, "max", Memory, numbers, |a, axis| a.max_axis(&[axis]));
    reduction(suite, "argmin", Compute, numbers, |a, axis| a.argmin_axis(axis));
    reduction(suite, "argmax", Compute, numbers, |a, axis| a.argmax_axis(axis));
    reduction(suite, "any", Memory, settled_by::<true>, |a, axis| a.any_axis(&[axis]));
    reduction(suite, "all", Memory, settled_by::<false>, |a, axis| a.all_axis(&[axis]));
    reduction(suite, "norm", Memory, numbers, |a, axis| a.norm_axis(&[axis]));
    reduction(suite, "logsumexp", Compute, numbers, |a, axis| a.logsumexp_axis(&[axis]));
}

/// Truths, and the bytes of the cache lines that hold each lane up to its first `DECISIVE` one.
fn settled_by<const DECISIVE: bool>(shape: [u32; 2], axis: usize) -> (Vec<bool>, usize) {
    let values = truths(1, (shape[0] * shape[1]) as usize, DECISIVE, shape[axis]);
    let strides = [shape[1] as usize, 1];
    let mut needed = vec![false; values.len().div_ceil(CACHE_LINE)];
    for lane in 0..shape[1 - axis] as usize {
        for step in 0..shape[axis] as usize {
            let at = lane * strides[1 - axis] + step * strides[axis];
            needed[at / CACHE_LINE] = true;
            if values[at] == DECISIVE {
                break;
            }
        }
    }
    (values, needed.into_iter().filter(|&line| line).count() * CACHE_LINE)
}

/// `input` is given the shape and the axis, and returns the elements and the bytes that must be read.
fn reduction<T: Element, U: Element>(
    suite: &mut Suite,
    name: &str,
    bound: Bound,
    input: impl Fn([u32; 2], usize) -> (Vec<T>, usize),
    reduce: fn(&GpuArray<T>, u32) -> Outcome<U>,
) {
    for (form, shape) in SHAPES {
        for axis in [0, 1] {
            suite.row(format!("{name} {form} axis {axis}"), |row| {
                let (values, read) = input(shape, axis);
                let a = ArrOgpuModule::default().array_from_slice(&values, &shape).unwrap();
                let written = shape[1 - axis] as usize * size_of::<U>();
                bound.state(row.ours(|| reduce(&a, axis as u32)), read, written);
            });
        }
    }
}
