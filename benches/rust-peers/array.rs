//! ndarray and candle in the rows of `suites/array.rs`. ndarray gets rayon wherever its API has it.

use candle_core::{DType, Device, Tensor};
use gpu_benches::{BROADCASTS, Row, SHAPES, SIDE, Suite, indices, note, uniform};
use ndarray::parallel::prelude::*;
use ndarray::{Array, Array1, Array2, ArrayView1, ArrayViewMut1, Axis, Dimension, Zip};

type Outcome = candle_core::Result<Tensor>;

/// One input, as each library holds it.
fn matrix(seed: u32, shape: [u32; 2]) -> (Array2<f32>, Tensor) {
    let shape = (shape[0] as usize, shape[1] as usize);
    let values = uniform(seed, shape.0 * shape.1);
    let tensor = Tensor::from_slice(&values, shape, &Device::Cpu).unwrap();
    (Array2::from_shape_vec(shape, values).unwrap(), tensor)
}

fn ndarray<T: Copy + Into<f64>, D: Dimension>(row: &mut Row, call: impl Fn() -> Array<T, D>) {
    row.peer("ndarray", call, |result| result.iter().map(|&value| value.into()).collect());
}

fn candle(row: &mut Row, call: impl Fn() -> Outcome) {
    let read = |result: Tensor| result.to_dtype(DType::F64)?.flatten_all()?.to_vec1();
    row.peer("candle", || call().unwrap(), |result| read(result).unwrap());
}

fn main() {
    note("ndarray 0.17 with rayon; candle 0.11");
    let mut suite = Suite::from_arguments();
    elementwise(&mut suite);
    on_squares(&mut suite);
    reductions(&mut suite);
}

fn elementwise(suite: &mut Suite) {
    suite.row("fused chain 2^24", |row| {
        let [(a, x), (b, y), (c, z)] = [1, 2, 3].map(|seed| matrix(seed, [1, 1 << 24]));
        let chain = |a: &f32, b: &f32, c: &f32| ((a * b + c) * 0.5 - a).abs();
        ndarray(row, || Zip::from(&a).and(&b).and(&c).par_map_collect(chain));
        candle(row, || x.mul(&y)?.add(&z)?.affine(0.5, 0.0)?.sub(&x)?.abs());
    });
    suite.row("add 16", |row| {
        let [a, b] = [1, 2].map(|seed| Array1::from(uniform(seed, 16)));
        let [x, y] = [&a, &b].map(|it| Tensor::from_iter(it.to_vec(), &Device::Cpu).unwrap());
        ndarray(row, || &a + &b);
        candle(row, || x.add(&y));
    });
    for (name, left, right) in BROADCASTS {
        suite.row(format!("broadcast {name}"), |row| {
            let ((a, x), (b, y)) = (matrix(1, left), matrix(2, right));
            let shape = (a.nrows().max(b.nrows()), a.ncols().max(b.ncols()));
            let [a, b] = [&a, &b].map(|operand| operand.broadcast(shape).unwrap());
            ndarray(row, || Zip::from(a).and(b).par_map_collect(|a, b| a + b));
            candle(row, || x.broadcast_add(&y));
        });
    }
}

fn on_squares(suite: &mut Suite) {
    let ((a, x), (b, y)) = (matrix(1, [SIDE; 2]), matrix(2, [SIDE; 2]));
    let on_rows = |change: fn(ArrayViewMut1<f32>)| {
        let mut copy = a.clone();
        copy.outer_iter_mut().into_par_iter().for_each(change);
        copy
    };
    suite.row("add transposed", |row| {
        ndarray(row, || Zip::from(&a).and(b.t()).par_map_collect(|a, b| a + b));
        candle(row, || x.add(&y.t()?));
    });
    suite.row("copy transposed", |row| {
        ndarray(row, || a.t().as_standard_layout().into_owned());
        candle(row, || x.t()?.contiguous());
    });
    suite.row("exp", |row| {
        ndarray(row, || Zip::from(&a).par_map_collect(|a| a.exp()));
        candle(row, || x.exp());
    });
    suite.row("tanh", |row| {
        ndarray(row, || Zip::from(&a).par_map_collect(|a| a.tanh()));
        candle(row, || x.tanh());
    });
    suite.row("fused product and sum", |row| {
        ndarray(row, || Zip::from(a.rows()).and(b.rows()).par_map_collect(|a, b| a.dot(&b)));
        candle(row, || x.mul(&y)?.sum(1));
    });
    suite.row("softmax axis 0", |row| candle(row, || candle_nn::ops::softmax(&x, 0)));
    suite.row("softmax axis 1", |row| candle(row, || candle_nn::ops::softmax_last_dim(&x)));
    suite.row("cumsum axis 1", |row| {
        let cumsum = |mut lane: ArrayViewMut1<f32>| {
            lane.accumulate_axis_inplace(Axis(0), |previous, value| *value += previous);
        };
        ndarray(row, || on_rows(cumsum));
    });
    suite.row("sort axis 1", |row| {
        ndarray(row, || {
            on_rows(|lane| lane.into_slice().unwrap().sort_unstable_by(f32::total_cmp))
        });
        candle(row, || Ok(x.sort_last_dim(true)?.0));
    });
    for axis in [0, 1] {
        suite.row(format!("take axis {axis}"), |row| {
            let picks = indices(3, SIDE as usize, SIDE);
            let tensor = Tensor::new(&picks[..], &Device::Cpu).unwrap();
            let picks: Vec<_> = picks.into_iter().map(|index| index as usize).collect();
            ndarray(row, || a.select(Axis(axis), &picks));
            candle(row, || x.index_select(&tensor, axis));
        });
    }
    suite.row("cast f64", |row| {
        ndarray(row, || Zip::from(&a).par_map_collect(|&a| f64::from(a)));
        candle(row, || x.to_dtype(DType::F64));
    });
    suite.row("cast i32", |row| {
        ndarray(row, || Zip::from(&a).par_map_collect(|&a| a as i32));
        candle(row, || x.to_dtype(DType::I32));
    });
    suite.row("cast f16", |row| candle(row, || x.to_dtype(DType::F16)));
}

type Lane = fn(ArrayView1<f32>) -> f32;
type Down = fn(&Array2<f32>) -> Array1<f32>;

fn reductions(suite: &mut Suite) {
    // ndarray reduces rows in parallel, and columns all together, so that both read in order.
    let mut rows = |reduction, across: Lane, down: Down, tensor: fn(&Tensor, usize) -> Outcome| {
        for ((name, shape), axis) in SHAPES.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
            suite.row(format!("{reduction} {name} axis {axis}"), |row| {
                let (a, x) = matrix(1, shape);
                match axis {
                    0 => ndarray(row, || down(&a)),
                    _ => ndarray(row, || Zip::from(a.rows()).par_map_collect(across)),
                }
                candle(row, || tensor(&x, axis));
            });
        }
    };
    rows("sum", |lane| lane.sum(), |a| a.sum_axis(Axis(0)), |x, axis| x.sum(axis));
    rows(
        "max",
        |lane| lane.fold(f32::MIN, |most, &value| most.max(value)),
        |a| a.fold_axis(Axis(0), f32::MIN, |most, &value| most.max(value)),
        |x, axis| x.max(axis),
    );
    rows(
        "argmax",
        argmax,
        |a| Zip::from(a.columns()).par_map_collect(argmax),
        |x, axis| x.argmax(axis),
    );
    rows("var", |lane| lane.var(0.0), |a| a.var_axis(Axis(0), 0.0), variance);
}

fn argmax(lane: ArrayView1<f32>) -> f32 {
    let better = |best: (usize, f32), (at, &value)| if value > best.1 { (at, value) } else { best };
    lane.iter().enumerate().fold((0, f32::MIN), better).0 as f32
}

/// candle's own `var` divides by one less than the count.
fn variance(x: &Tensor, axis: usize) -> Outcome {
    x.broadcast_sub(&x.mean_keepdim(axis)?)?.sqr()?.mean(axis)
}
