//! The array layer: fusion, small operations, broadcasts, layouts, reductions and selection.

use gpu_array::{ArrOgpuErr, ArrOgpuModule, Element, GpuArray, f16};
use gpu_benches::{BROADCASTS, SHAPES, SIDE, Suite, array, indices};

type Outcome<T> = Result<GpuArray<T>, ArrOgpuErr>;

fn main() {
    let mut suite = Suite::ours();
    elementwise(&mut suite);
    on_squares(&mut suite);
    reduction(&mut suite, "sum", |a, axis| a.sum_axis(&[axis]));
    reduction(&mut suite, "max", |a, axis| a.max_axis(&[axis]));
    reduction(&mut suite, "argmax", |a, axis| a.argmax_axis(axis));
    reduction(&mut suite, "var", |a, axis| a.var_axis(&[axis]));
}

/// A row in which no peer should be faster.
fn case<T: Element>(suite: &mut Suite, name: &str, call: impl Fn() -> Outcome<T>) {
    suite.row(name, |row| {
        row.ours(call).goal_over_best(1.0);
    });
}

fn elementwise(suite: &mut Suite) {
    suite.row("fused chain 2^24", |row| {
        row.fused_chain(1 << 24).goal(3.0, "NumPy").goal(1.5, "numexpr");
        row.goal_of_bandwidth(0.8, 4 * size_of::<[f32; 1 << 24]>());
    });
    suite.row("add 16", |row| {
        row.add(&[16], &[16]).goal(2.0, "NumPy").goal(1.0, "candle");
    });
    for (name, left, right) in BROADCASTS {
        suite.row(format!("broadcast {name}"), |row| {
            row.add(&left, &right).goal_over_best(1.0);
        });
    }
}

fn on_squares(suite: &mut Suite) {
    let [a, b] = [1, 2].map(|seed| array(seed, &[SIDE; 2]));
    let picks = indices(3, SIDE as usize, SIDE);
    let picks = ArrOgpuModule::default().array_from_slice(&picks, &[SIDE]).unwrap();
    case(suite, "add transposed", || a.add(&b.transpose()?));
    case(suite, "copy transposed", || a.transpose()?.contiguous());
    case(suite, "exp", || a.exp());
    case(suite, "tanh", || a.tanh());
    case(suite, "fused product and sum", || (&a * &b).sum_axis(&[1]));
    case(suite, "softmax axis 0", || a.softmax(0));
    case(suite, "softmax axis 1", || a.softmax(1));
    case(suite, "cumsum axis 1", || a.cumsum(1));
    case(suite, "sort axis 1", || a.sort(1));
    case(suite, "take axis 0", || a.take(&picks, 0));
    case(suite, "take axis 1", || a.take(&picks, 1));
    case(suite, "cast f64", || a.cast::<f64>());
    case(suite, "cast i32", || a.cast::<i32>());
    case(suite, "cast f16", || a.cast::<f16>());
}

fn reduction<T: Element>(suite: &mut Suite, name: &str, reduce: fn(&GpuArray, u32) -> Outcome<T>) {
    for (form, shape) in SHAPES {
        for axis in [0, 1] {
            suite.row(format!("{name} {form} axis {axis}"), |row| {
                let a = array(1, &shape);
                row.ours(|| reduce(&a, axis)).goal_over_best(1.0);
            });
        }
    }
}
