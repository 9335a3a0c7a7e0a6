//! One row for each layer: elementwise work, a reduction, a product, QR and exact search.

use gpu_benches::{Suite, array};

const LARGE: u32 = 1 << 24;

fn main() {
    let mut suite = Suite::ours();
    suite.row("add 2^24", |row| {
        row.add(&[LARGE], &[LARGE]).goal(1.3, "NumPy");
    });
    suite.row("sum 2^24", |row| {
        let a = array(1, &[LARGE]);
        row.ours(|| a.sum()).goal(1.3, "NumPy");
    });
    suite.row("sin 2^24", |row| {
        let a = array(1, &[LARGE]);
        row.ours(|| a.sin()).goal(1.3, "NumPy");
    });
    suite.row("matmul 2048 x 2048", |row| {
        row.matmul(2048).goal(0.8, "NumPy");
    });
    suite.row("geqrf 4096 x 1024", |row| {
        row.geqrf(4096, 1024).goal(0.8, "SciPy");
    });
}
