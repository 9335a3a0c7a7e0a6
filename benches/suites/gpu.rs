//! The rows behind the goals on a GPU. On the emulated driver they shrink, and only show that they run.

use gpu_benches::{Suite, array, is_emulated, note};
use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig};

const F32: usize = size_of::<f32>();

fn main() {
    let mut suite = Suite::ours();
    // A real GPU's arrays are several times its cache.
    let (side, points) = if is_emulated() { (64, 1000) } else { (8192, 500_000) };
    let (len, queries) = (side * side, points / 500);
    let (power, bytes) = (u32::ilog2(len), len as usize * F32);

    suite.row(format!("add 2^{power}"), |row| {
        row.add(&[len], &[len]).moves(2 * bytes, bytes).goal_of_bandwidth(0.9);
    });
    suite.row(format!("sin 2^{power}"), |row| {
        let a = array(1, &[len]);
        row.ours(|| a.sin()).moves(bytes, bytes).goal_of_bandwidth(0.9);
    });
    suite.row(format!("sum 2^{power}"), |row| {
        let a = array(1, &[len]);
        row.ours(|| a.sum()).moves(bytes, 0).goal_of_bandwidth(0.9);
    });
    for axis in [0, 1] {
        suite.row(format!("sum {side} x {side} axis {axis}"), |row| {
            let a = array(1, &[side; 2]);
            row.ours(|| a.sum_axis(&[axis])).moves(bytes, 0).goal_of_bandwidth(0.9);
        });
    }
    suite.row(format!("fused chain 2^{power}"), |row| {
        row.fused_chain(len).goal(3.0, "CuPy").goal(3.0, "PyTorch");
    });
    suite.row("add 16", |row| {
        row.add(&[16], &[16]).goal(2.0, "CuPy");
    });
    suite.row(format!("matmul {side} x {side}"), |row| {
        let seconds = row.matmul(side).goal(0.97, "CuPy").seconds();
        note(format!(
            "measured f32 product {:.1} GFLOP/s",
            2e-9 * f64::from(side).powi(3) / seconds
        ));
    });
    suite.row(format!("geqrf {side} x {}", side / 2), |row| {
        row.geqrf(side as i32, side as i32 / 2).goal(0.97, "CuPy");
    });
    suite.row(format!("search {points} x 128, {queries} queries"), |row| {
        row.search(&array(1, &[points, 128]), &array(2, &[queries, 128])).goal(2.0, "PyTorch");
    });
    suite.row(format!("index build {points} x 128"), |_| {
        let rows = array(1, &[points, 128]);
        // A build is too long to repeat. The first one also pays for compiling the kernels.
        for mixed_precision in [true, true, false] {
            let config = GpuIndexBuilderConfig::default().mixed_precision(mixed_precision);
            let mut builder = GpuIndexBuilder::new(config).unwrap();
            builder.add_rows(&rows).unwrap();
            note(format!("{:?}", builder.build().unwrap().stats()));
        }
    });
}
