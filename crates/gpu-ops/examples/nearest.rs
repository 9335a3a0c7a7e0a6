//! Finds the nearest of 100,000 random points to a few of their own number, slightly moved.

use gpu_ops::array::{ArrOgpuModule, s};
use gpu_ops::{GpuError, Metric, knn};

fn main() -> Result<(), GpuError> {
    let points = ArrOgpuModule::default().random(1).normal::<f32>(&[100_000, 32])?;
    let queries = points.slicing(s![..;25_000])?.add(&0.01)?;

    for (query, hits) in knn(&points, &queries, 3, Metric::L2)?.iter().enumerate() {
        let hits: Vec<_> =
            hits.iter().map(|hit| format!("{} at {:.3}", hit.id, hit.distance)).collect();
        println!("query {query}: {}", hits.join(", "));
    }
    Ok(())
}
