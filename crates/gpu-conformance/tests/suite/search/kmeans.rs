//! k-means, against its definition.

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, Axis, array};
use gpu_accel::ops::KMeans;
use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, is_reduced};

use super::trials::clustered;
use super::{awkward_rows, distance, line};

/// No cluster is empty, each row is in its nearest, and the inertia is theirs.
#[track_caller]
fn assert_sound(rows: &Array2<f32>, fit: &KMeans) {
    let mut inertia = 0.0;
    for (row, &label) in rows.rows().into_iter().zip(&fit.labels) {
        let all = Vec::from_iter(
            fit.centroids.rows().into_iter().map(|it| distance(Metric::L2, row, it)),
        );
        assert!(all.iter().all(|&other| other as f32 >= (all[label as usize] as f32).next_down()));
        inertia += all[label as usize].powi(2);
    }
    assert!((0..fit.centroids.nrows() as u32).all(|cluster| fit.labels.contains(&cluster)));
    assert!((fit.inertia - inertia).abs() <= 1e-6 * inertia, "{} and {inertia}", fit.inertia);
}

#[test]
fn it_settles_with_each_centroid_at_the_mean_of_its_rows() {
    let options = KMeansOptions::default().iterations(500).tolerance(0.0);
    for kind in 0..if is_reduced() { 2 } else { 7 } {
        let rows = awkward_rows(&mut Rng::with_seed(kind.into()), kind, (200, 5));
        let fit = kmeans(&rows, 9, &options).unwrap();
        assert_sound(&rows, &fit);
        for (cluster, centroid) in (0..).zip(fit.centroids.rows()) {
            let members = Vec::from_iter((0..200).filter(|&row| fit.labels[row] == cluster));
            let mean = rows.select(Axis(0), &members).mapv(f64::from).mean_axis(Axis(0)).unwrap();
            let size = mean.fold(0f64, |size, value| size.max(value.abs()));
            assert!(
                mean.iter()
                    .zip(centroid)
                    .all(|(mean, &own)| (mean - f64::from(own)).abs() <= 1e-6 * size),
                "{kind}"
            );
        }
    }
}

#[test]
fn it_finds_clusters_that_are_apart_and_a_seed_repeats_it_wherever_the_rows_are() {
    let (rows, options) = (clustered(900, 40, 30, 0.01), KMeansOptions::default().seed(5));
    let fit = kmeans(&rows, 30, &options).unwrap();
    assert!((30..900).all(|row| fit.labels[row] == fit.labels[row % 30]));
    assert_sound(&rows, &fit);

    let on_cpu = ArrOgpuModule::on(&Device::cpu()).unwrap().array_from_ndarray(&rows).unwrap();
    assert_eq!(kmeans(&on_cpu, 30, &options).unwrap(), fit);
    assert_ne!(kmeans(&on_cpu, 30, &options.seed(6)).unwrap().labels, fit.labels);
}

#[test]
fn no_cluster_is_empty_though_rows_are_copies() {
    let rows = line((0..40).map(|at| (at % 3) as f32));
    for (clusters, iterations) in [(3, 0), (8, 5), (40, 5)] {
        let fit =
            kmeans(&rows, clusters, &KMeansOptions::default().iterations(iterations)).unwrap();
        assert_sound(&rows, &fit);
        assert_eq!(fit.inertia, 0.0);
    }
}

#[test]
fn mistakes_are_named() {
    let options = &KMeansOptions::default();
    assert_error(kmeans(&line([1.0, 2.0]), 3, options), &["clusters is 3", "rows, 2"]);
    assert_error(kmeans(&line([1.0, 2.0]), 0, options), &["clusters is 0"]);
    assert_error(kmeans(&array![[1.0], [f32::NAN]], 1, options), &["row 1", "NaN"]);
    assert_error(kmeans(&Array2::zeros((3, 0)), 1, options), &["empty"]);
}
