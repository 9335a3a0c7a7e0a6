//! ndarray and candle in the rows of `suites/array.rs`. ndarray gets rayon wherever its API has it.

use candle_core::{DType, Device, Tensor, WithDType};
use gpu_benches::{BROADCASTS, Row, SHAPES, SIDE, Suite, factors, indices, note, truths, uniform};
use ndarray::parallel::prelude::*;
use ndarray::{Array, Array1, Array2, ArrayView1, ArrayViewMut1, Axis, Dimension, Zip};

type Outcome = candle_core::Result<Tensor>;

/// One input, as each library holds it.
fn matrix(seed: u32, shape: [u32; 2]) -> (Array2<f32>, Tensor) {
    holding(uniform(seed, (shape[0] * shape[1]) as usize), shape)
}

fn holding<T: WithDType>(values: Vec<T>, shape: [u32; 2]) -> (Array2<T>, Tensor) {
    let shape = (shape[0] as usize, shape[1] as usize);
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
    note("ndarray 0.17 with rayon");
    note("candle 0.11");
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

/// The rows of one reduction. `body` is given the shape and the axis.
fn each_axis(suite: &mut Suite, reduction: &str, body: impl Fn(&mut Row, [u32; 2], usize)) {
    for ((name, shape), axis) in SHAPES.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        suite.row(format!("{reduction} {name} axis {axis}"), |row| body(row, shape, axis));
    }
}

/// ndarray reduces rows in parallel, and columns all together, so that both read in order.
fn lanes<T: Sync, U: Copy + Send + Into<f64>>(
    row: &mut Row,
    (a, axis): (&Array2<T>, usize),
    across: impl Fn(ArrayView1<T>) -> U + Sync,
    down: impl Fn(&Array2<T>) -> Array1<U>,
) {
    match axis {
        0 => ndarray(row, || down(a)),
        _ => ndarray(row, || Zip::from(a.rows()).par_map_collect(&across)),
    }
}

fn reduction(
    suite: &mut Suite,
    name: &str,
    across: impl Fn(ArrayView1<f32>) -> f32 + Sync,
    down: impl Fn(&Array2<f32>) -> Array1<f32>,
    tensor: fn(&Tensor, usize) -> Outcome,
) {
    each_axis(suite, name, |row, shape, axis| {
        let (a, x) = matrix(1, shape);
        lanes(row, (&a, axis), &across, &down);
        candle(row, || tensor(&x, axis));
    });
}

fn reductions(suite: &mut Suite) {
    const DOWN: Axis = Axis(0);
    reduction(suite, "sum", |v| v.sum(), |a| a.sum_axis(DOWN), |x, axis| x.sum(axis));
    reduction(
        suite,
        "mean",
        |v| v.mean().unwrap(),
        |a| a.mean_axis(DOWN).unwrap(),
        |x, axis| x.mean(axis),
    );
    reduction(suite, "var", |v| v.var(0.0), |a| a.var_axis(DOWN, 0.0), variance);
    reduction(
        suite,
        "std",
        |v| v.std(0.0),
        |a| a.std_axis(DOWN, 0.0),
        |x, axis| variance(x, axis)?.sqrt(),
    );

    let (lesser, greater) = (|x: f32, y: &f32| x.min(*y), |x: f32, y: &f32| x.max(*y));
    let least = |a: &Array2<f32>| a.fold_axis(DOWN, f32::MAX, |&x, y| lesser(x, y));
    let most = |a: &Array2<f32>| a.fold_axis(DOWN, f32::MIN, |&x, y| greater(x, y));
    reduction(suite, "min", |v| v.fold(f32::MAX, lesser), least, |x, axis| x.min(axis));
    reduction(suite, "max", |v| v.fold(f32::MIN, greater), most, |x, axis| x.max(axis));

    let argmin = |v: ArrayView1<f32>| position(v, f32::MAX, f32::lt);
    let argmax = |v: ArrayView1<f32>| position(v, f32::MIN, f32::gt);
    let down = |a: &Array2<f32>| Zip::from(a.columns()).par_map_collect(argmin);
    reduction(suite, "argmin", argmin, down, |x, axis| x.argmin(axis));
    let down = |a: &Array2<f32>| Zip::from(a.columns()).par_map_collect(argmax);
    reduction(suite, "argmax", argmax, down, |x, axis| x.argmax(axis));

    let down = |a: &Array2<f32>| a.fold_axis(DOWN, 0.0, |sum, x| sum + x * x).mapv_into(f32::sqrt);
    reduction(suite, "norm", |v| v.dot(&v).sqrt(), down, |x, axis| x.sqr()?.sum(axis)?.sqrt());
    let across = |v: ArrayView1<f32>| {
        let shift = v.fold(f32::MIN, greater);
        shift + v.fold(0.0, |sum, x| sum + (x - shift).exp()).ln()
    };
    let down = |a: &Array2<f32>| {
        let shift = most(a);
        let weights = Zip::from(a).and_broadcast(&shift).par_map_collect(|x, y| (x - y).exp());
        weights.sum_axis(DOWN).mapv_into(f32::ln) + shift
    };
    reduction(suite, "logsumexp", across, down, |x, axis| x.log_sum_exp(axis));

    // candle has no product.
    each_axis(suite, "prod", |row, shape, axis| {
        let (a, _) = holding(factors(1, (shape[0] * shape[1]) as usize), shape);
        lanes(row, (&a, axis), |v| v.product(), |a| a.product_axis(DOWN));
    });
    truth::<true>(suite, "any", |x, axis| x.max(axis));
    truth::<false>(suite, "all", |x, axis| x.min(axis));
}

/// A reduction that one `DECISIVE` element settles. candle keeps truths as bytes.
fn truth<const DECISIVE: bool>(
    suite: &mut Suite,
    name: &str,
    tensor: fn(&Tensor, usize) -> Outcome,
) {
    each_axis(suite, name, |row, shape, axis| {
        let values = truths(1, (shape[0] * shape[1]) as usize, DECISIVE, shape[axis]);
        let (bytes, x) = holding(values.into_iter().map(u8::from).collect(), shape);
        let a = bytes.mapv(|byte| byte != 0);
        let join = |x: bool, &y: &bool| if DECISIVE { x | y } else { x & y };
        // A fold vectorises and a search stops early. The table takes the faster.
        lanes(
            row,
            (&a, axis),
            |v| v.fold(!DECISIVE, join),
            |a| a.fold_axis(Axis(0), !DECISIVE, |&x, y| join(x, y)),
        );
        if axis == 1 {
            let search =
                |v: ArrayView1<bool>| v.to_slice().unwrap().contains(&DECISIVE) == DECISIVE;
            ndarray(row, || Zip::from(a.rows()).par_map_collect(search));
        }
        candle(row, || tensor(&x, axis));
    });
}

fn position(lane: ArrayView1<f32>, worst: f32, beats: impl Fn(&f32, &f32) -> bool) -> f32 {
    let better =
        |best: (usize, f32), (at, value)| if beats(value, &best.1) { (at, *value) } else { best };
    lane.iter().enumerate().fold((0, worst), better).0 as f32
}

/// candle's own `var` divides by one less than the count.
fn variance(x: &Tensor, axis: usize) -> Outcome {
    x.broadcast_sub(&x.mean_keepdim(axis)?)?.sqr()?.mean(axis)
}
