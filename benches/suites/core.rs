//! One row for each layer: elementwise work, a reduction, a product, QR and exact search.

use gpu_array::ArrOgpuModule;
use gpu_benches::{FashionMnist, Suite, array};

const LARGE: u32 = 1 << 24;
const BYTES: usize = size_of::<[f32; LARGE as usize]>();

fn main() {
    let mut suite = Suite::ours();
    suite.row("add 2^24", |row| {
        row.add(&[LARGE], &[LARGE]).memory_bound(2 * BYTES, BYTES).goal(1.3, "NumPy");
    });
    suite.row("sum 2^24", |row| {
        let a = array(1, &[LARGE]);
        row.ours(|| a.sum()).memory_bound(BYTES, 0).goal(1.3, "NumPy");
    });
    suite.row("sin 2^24", |row| {
        let a = array(1, &[LARGE]);
        row.ours(|| a.sin()).moves(BYTES, BYTES).goal(1.3, "NumPy");
    });
    suite.row("matmul 2048 x 2048", |row| {
        row.matmul(2048);
    });
    suite.row("geqrf 4096 x 1024", |row| {
        row.geqrf(4096, 1024).goal(1.5, "SciPy");
    });
    suite.row("search Fashion-MNIST, 1000 queries", |row| {
        let Some(FashionMnist { base, queries }) = FashionMnist::load() else { return };
        let first = |count: u32, pixels: &[f32]| {
            let shape = [count, FashionMnist::PIXELS];
            let pixels = &pixels[..(count * shape[1]) as usize];
            ArrOgpuModule::default().array_from_vector(pixels, &shape).unwrap()
        };
        row.search(&first(60_000, &base), &first(1000, &queries));
    });
    suite.row("search 200000 x 16, 1000 queries", |row| {
        row.search(&array(1, &[200_000, 16]), &array(2, &[1000, 16]));
    });
}
