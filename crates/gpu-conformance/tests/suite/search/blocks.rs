//! `BlockSearch`, on rows that `f32` cannot tell apart.

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, ArrayView1, Axis, array};
use gpu_accel::ops::{BlockSearch, misranked_in_f32};
use gpu_accel::prelude::*;
use gpu_conformance::{for_seeds, is_reduced};

use super::METRICS;

/// Orders rows as the metric does. For the cosine that is the angle's, by Lagrange's identity, which
/// keeps the digits that 1 − cos would lose.
fn rank_by(metric: Metric, a: ArrayView1<f64>, b: ArrayView1<f64>) -> f64 {
    let pairs = (0..a.len()).flat_map(|i| (0..i).map(move |j| (i, j)));
    match metric {
        Metric::L2 => (&a - &b).pow2().sum(),
        Metric::Cosine if a.dot(&a) * b.dot(&b) == 0.0 => std::f64::consts::FRAC_PI_2,
        Metric::Cosine => pairs
            .map(|(i, j)| (a[i] * b[j] - a[j] * b[i]).powi(2))
            .sum::<f64>()
            .sqrt()
            .atan2(a.dot(&b)),
        _ => -a.dot(&b),
    }
}

fn brute_force(base: &Array2<f64>, query: ArrayView1<f64>, k: usize, metric: Metric) -> Vec<u64> {
    let mut rows =
        Vec::from_iter(base.outer_iter().map(|row| rank_by(metric, query, row)).zip(0..));
    rows.sort_by(|left, right| left.partial_cmp(right).unwrap());
    rows.into_iter().take(k).map(|(_, id)| id).collect()
}

/// Points within a few units of one of several far places.
fn clusters(rng: &mut Rng, places: &Array2<f64>, rows: usize) -> Array2<f64> {
    let chosen = Vec::from_iter((0..rows).map(|_| rng.usize(..places.nrows())));
    places.select(Axis(0), &chosen).mapv(|value| value + 5.0 * rng.f64())
}

#[test]
fn the_hits_are_those_of_a_brute_force_in_f64() {
    for_seeds(if is_reduced() { 2 } else { 20 }, |rng| {
        let (dim, k, step) = (rng.usize(2..5), rng.usize(1..12), rng.usize(20..300));
        let places =
            Array2::from_shape_simple_fn((rng.usize(1..4), dim), || 1e7 * (rng.f64() - 0.3));
        let (mut base, queries) = (clusters(rng, &places, 200), clusters(rng, &places, 5));
        base.row_mut(7).fill(0.0);
        let rounded = base.mapv(|value| value as f32);
        for (metric, is_single) in
            METRICS.into_iter().flat_map(|metric| [(metric, false), (metric, true)])
        {
            let mut search = BlockSearch::new(queries.view(), k, metric).unwrap();
            for (double, single) in
                base.axis_chunks_iter(Axis(0), step).zip(rounded.axis_chunks_iter(Axis(0), step))
            {
                if is_single { search.push(single) } else { search.push(double) }.unwrap();
            }
            let base = if is_single { rounded.mapv(f64::from) } else { base.clone() };
            for (hits, query) in search.finish().unwrap().iter().zip(queries.outer_iter()) {
                let ids = Vec::from_iter(hits.iter().map(|hit| hit.id));
                assert_eq!(ids, brute_force(&base, query, k, metric), "{metric} {is_single}");
            }
        }
    });
}

#[test]
fn ties_come_in_row_order_and_distances_are_the_true_ones() -> Result<(), GpuError> {
    let (base, query) = (Array2::from_elem((100, 1), 5_400_000.125), array![[5_400_000.0]]);
    let mut search = BlockSearch::new(query.view(), 2, Metric::L2)?;
    search.push(base.view())?;
    assert_eq!(search.finish()?[0], [0, 1].map(|id| Hit { id, distance: 0.125 }));
    Ok(())
}

#[test]
fn bad_rows_are_refused_and_leave_the_search_as_it_was() -> Result<(), GpuError> {
    let query = array![[1.0]];
    let mut search = BlockSearch::new(query.view(), 5, Metric::L2)?;
    for bad in [f64::NAN, 1e39] {
        let outcome = search.push(array![[1.0], [bad]].view());
        assert!(matches!(outcome, Err(GpuError::NotFinite { matrix: "base", row: 1 })));
    }
    assert!(matches!(search.push(array![[1.0, 2.0]].view()), Err(GpuError::ShapeMismatch { .. })));
    search.push(array![[3.0]].view())?;
    assert_eq!(search.finish()?[0], [Hit { id: 0, distance: 2.0 }]);
    Ok(())
}

#[test]
fn rounding_is_blamed_only_where_it_changes_the_neighbours() -> Result<(), GpuError> {
    let rng = &mut Rng::with_seed(1);
    let wrong = |rows: &Array2<f64>, metric| {
        misranked_in_f32(rows.view(), rows.slice_axis(Axis(0), (..20).into()), metric)
    };
    assert!(wrong(&clusters(rng, &array![[5.4e6, 4.5e5]], 200), Metric::L2)? > 0.2);

    let ordinary = clusters(rng, &array![[1.0, -2.0, 3.0]], 200);
    let copies = ordinary.select(Axis(0), &Vec::from_iter((0..200).map(|row| row % 5)));
    for metric in METRICS {
        assert_eq!((wrong(&ordinary, metric)?, wrong(&copies, metric)?), (0.0, 0.0));
    }
    Ok(())
}
