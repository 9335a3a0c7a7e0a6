//! Finds clusters of points by Lloyd's algorithm.

use gpu_array::{ArrOgpuErr, ArrOgpuModule, GpuArray, s};

const POINTS: u32 = 20_000;
const DIMENSIONS: u32 = 16;
const CLUSTERS: u32 = 8;
const MOST_ROUNDS: u32 = 50;

fn main() -> Result<(), ArrOgpuErr> {
    let module = ArrOgpuModule::default();
    println!("Running on {}", module.device()?);

    let mut random = module.random(1);
    let truth = random.normal::<f32>(&[CLUSTERS, DIMENSIONS])?.mul(&4.0)?;
    let sources = random.integers(0..CLUSTERS, &[POINTS])?;
    let points = truth.take(&sources, 0)?.add(&random.normal(&[POINTS, DIMENSIONS])?)?;

    let mut centres = far_apart(&points)?;
    for round in 1..=MOST_ROUNDS {
        let distances = squared_distances(&points, &centres)?;
        let labels = distances.argmin_axis(1)?;
        let spread = distances.min_axis(&[1])?.mean()?;
        println!("round {round}: mean squared distance {spread:.3}");

        let mut sums = module.zeros::<f32>(&[CLUSTERS, DIMENSIONS])?;
        let mut counts = module.zeros::<f32>(&[CLUSTERS, 1])?;
        sums.scatter_add(&labels, &points, 0)?;
        counts.scatter_add(&labels, &1.0, 0)?;
        // A cluster that has lost all its points stays where it is.
        let means = counts.expr().greater(0.0).select(&sums / &counts, &centres).eval()?;

        let moved = (&means - &centres).abs().max()?.item()?;
        centres = means;
        if moved < 1e-4 {
            break;
        }
    }

    let misses = squared_distances(&truth, &centres)?.min_axis(&[1])?.sqrt()?;
    println!("From each true centre to the nearest one found: {misses:.2}");
    Ok(())
}

/// From each point to each centre. The differences are summed as they are computed, never stored.
fn squared_distances(points: &GpuArray, centres: &GpuArray) -> Result<GpuArray, ArrOgpuErr> {
    (&points.unsqueeze(1)? - centres).square().sum_axis(&[2])
}

/// Starting centres, each the point that is farthest from those before it.
fn far_apart(points: &GpuArray) -> Result<GpuArray, ArrOgpuErr> {
    let mut centres = points.index(&[0])?.tile(&[CLUSTERS, 1])?;
    for next in 1..CLUSTERS {
        let farthest = squared_distances(points, &centres)?.min_axis(&[1])?.argmax()?;
        centres.slicing_mut(s![next])?.assign(&points.take(&farthest, 0)?)?;
    }
    Ok(centres)
}
