//! Exact search of a resident corpus, for a batch and for one query, and one query's cosine with every row.

use gpu_array::ndarray::{Array1, Array2, s};
use gpu_benches::{COSINES, FashionMnist, Row, Suite, uniform};
use gpu_ops::{FlatIndex, Metric, SearchParams, cosine_similarities};

const F32: usize = size_of::<f32>();

fn main() {
    let mut suite = Suite::ours();
    for count in [1000, 1] {
        let queries = if count == 1 { "1 query".into() } else { format!("{count} queries") };
        suite.row(format!("l2 Fashion-MNIST, {queries}"), |row| {
            let Some(FashionMnist { base, queries }) = FashionMnist::load() else { return };
            let [base, queries] =
                [base, queries].map(|it| matrix(it, FashionMnist::PIXELS as usize));
            search(row, &base, &queries.slice(s![..count, ..]).to_owned(), 10, Metric::L2);
        });
    }
    for (metric, rows, dim, count, k) in [
        (Metric::L2, 100_000, 128, 1000, 10),
        (Metric::Cosine, 50_000, 384, 500, 10),
        (Metric::InnerProduct, 50_000, 384, 500, 100),
        (Metric::L2, 500_000, 128, 1, 10),
        (Metric::Cosine, 50_000, 384, 1, 10),
        (Metric::InnerProduct, 50_000, 384, 1, 100),
    ] {
        let queries = if count == 1 { "1 query".into() } else { format!("{count} queries") };
        suite.row(format!("{metric} {rows} x {dim}, {queries}, k = {k}"), |row| {
            let (base, queries) = (uniform(1, rows * dim), uniform(2, count * dim));
            search(row, &matrix(base, dim), &matrix(queries, dim), k, metric);
        });
    }
    for (name, rows, dim) in COSINES {
        suite.row(name, |row| {
            // `GPUAccelerator::cosine_similarity_batch` is this call. Its crate would bring candle in.
            let (vectors, query) =
                (matrix(uniform(1, rows * dim), dim), Array1::from(uniform(2, dim)));
            row.ours(|| cosine_similarities(&vectors, &query)).goal(3.0, "candle");
            row.moves(vectors.len() * F32, rows * F32);
        });
    }
}

fn matrix(values: Vec<f32>, dim: usize) -> Array2<f32> {
    Array2::from_shape_vec((values.len() / dim, dim), values).unwrap()
}

fn search(row: &mut Row, base: &Array2<f32>, queries: &Array2<f32>, k: usize, metric: Metric) {
    let (index, params) = (FlatIndex::from_rows(base, metric).unwrap(), SearchParams::default());
    let goal = match queries.nrows() {
        1 => 1.5,
        _ if has_byte_products() => 2.0,
        _ => 1.2,
    };
    row.ours(|| index.search_batch(queries, k, &params)).goal_over_best(goal);
    // This is the work of a search in `f32`. Ours starts on one byte an element, and so can pass it.
    match queries.nrows() {
        1 => row.moves(base.len() * F32, 0),
        count => row.computes::<f32>(2.0 * base.len() as f64 * count as f64),
    };
}

/// Whether the processor has an instruction for dot products of bytes.
fn has_byte_products() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vnni") || is_x86_feature_detected!("avxvnni");
    #[cfg(target_arch = "aarch64")]
    return std::arch::is_aarch64_feature_detected!("dotprod");
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    false
}
