//! Search of resident rows, as they are added, replaced, removed, filtered and saved.

use std::collections::BTreeMap;

use fastrand::Rng;
use gpu_accel::ndarray::{Array2, ArrayView2, s};
use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, for_seeds, is_reduced};

use super::{METRICS, assert_exact, awkward_rows, distance, ids, line};

fn all() -> SearchParams<'static> {
    SearchParams::default()
}

/// Searches as a batch, and checks that each end of it gets the same alone.
#[track_caller]
fn check(base: ArrayView2<f32>, queries: ArrayView2<f32>, k: usize, metric: Metric) {
    let index = FlatIndex::from_rows(base, metric).unwrap();
    let neighbors = index.search_batch(queries, k, &all()).unwrap();
    assert_exact(&neighbors, base, queries, k, metric);
    for query in [0, queries.nrows() - 1] {
        assert_eq!(
            index.search(&queries.row(query).to_vec(), k, &all()).unwrap(),
            neighbors[query]
        );
    }
}

#[test]
fn random_searches_match_brute_force() {
    let (cases, most_queries) = if is_reduced() { (21, 12) } else { (210, 40) };
    let mut case = 0;
    for_seeds(cases, |rng| {
        let dim = [1, 3, 8, 32, 45, 130][rng.usize(..6)];
        let [base, queries] = [rng.usize(1..700), rng.usize(1..most_queries)]
            .map(|rows| awkward_rows(rng, case % 7, (rows, dim)));
        let (k, metric) = ([1, 3, 10, 70][rng.usize(..4)], METRICS[usize::from(case % 3)]);
        check(base.view(), queries.view(), k, metric);
        case += 1;
    });
}

/// There are rows enough for several threads, or segments on a GPU. Bytes cannot tell apart those of the
/// two tight clusters, and so the search turns to floats on its way.
#[test]
fn many_rows_spread_out_or_in_tight_clusters() {
    let (mut rng, batch) = (Rng::with_seed(1), if is_reduced() { 9 } else { 70 });
    for (kind, metric) in [(0, Metric::InnerProduct), (2, Metric::L2), (1, Metric::Cosine)] {
        let rows = if is_reduced() { 2100 } else { 20_000 };
        let [base, queries] = [rows, batch].map(|rows| awkward_rows(&mut rng, kind, (rows, 64)));
        check(base.view(), queries.view(), 2, metric);
    }
}

#[test]
fn points_far_from_the_origin_keep_their_distances() {
    let mut index = FlatIndex::new(1, Metric::L2).unwrap();
    index.add([70, 50, 90], &line([1e6, 1e6 + 1.0, 1e6 + 3.0])).unwrap();
    let expected = [(90, 0.25), (50, 1.75), (70, 2.75)].map(|(id, distance)| Hit { id, distance });
    for batch in [1, 20] {
        let neighbors = index.search_batch(&line(vec![1e6 + 2.75; batch]), 10, &all()).unwrap();
        assert!(neighbors.len() == batch && neighbors.iter().all(|hits| hits == expected));
    }
}

#[test]
fn filters_and_removals_leave_k_hits_while_k_rows_remain() {
    let mut index = FlatIndex::from_rows(&line((0..10_000u16).map(f32::from)), Metric::L2).unwrap();
    let nearest = |index: &FlatIndex, params: SearchParams| {
        let [alone, batch] =
            [1, 9].map(|count| index.search_batch(&line(vec![0.0; count]), 5, &params));
        assert_eq!(alone.unwrap()[0], batch.as_ref().unwrap()[8]);
        ids(&batch.unwrap()[0])
    };
    assert_eq!(nearest(&index, all().filter(|id| id % 1000 == 0)), [0, 1000, 2000, 3000, 4000]);
    assert_eq!(nearest(&index, all().filter(|id| id > 9997)), [9998, 9999]);
    assert!(nearest(&index, all().filter(|_| false)).is_empty());
    index.remove(0..1001).unwrap();
    assert_eq!(nearest(&index, all().filter(|id| id % 3000 == 0)), [3000, 6000, 9000]);
    index.remove(1001..9990).unwrap();
    assert_eq!(nearest(&index, all()), [9990, 9991, 9992, 9993, 9994]);
    index.remove(9990..10_000).unwrap();
    assert!(index.is_empty() && nearest(&index, all()).is_empty());
}

#[test]
fn any_run_of_updates_agrees_with_a_plain_map() {
    let folder = tempfile::tempdir().unwrap();
    let mut metrics = METRICS.into_iter();
    for_seeds(3, |rng| {
        let (metric, dim) = (metrics.next().unwrap(), 33);
        let (mut index, mut model) = (FlatIndex::new(dim, metric).unwrap(), BTreeMap::new());
        for step in 0..if is_reduced() { 21 } else { 90 } {
            let most = [3, 60][rng.usize(..2)];
            let chosen = rng.choose_multiple((0..400).map(|id| u64::MAX - 7 * id), most);
            let (present, absent): (Vec<u64>, Vec<u64>) =
                chosen.iter().partition(|id| model.contains_key(*id));
            let written = [&absent[..], &chosen, &[]][step % 3];
            // The data drift, which the centre has to follow.
            let rows = awkward_rows(rng, 0, (written.len(), dim)) + step as f32 / 8.0;
            match step % 3 {
                0 => index.add(written, &rows).unwrap(),
                1 => index.upsert(written, &rows).unwrap(),
                _ => index.remove(present.iter().inspect(|id| _ = model.remove(*id))).unwrap(),
            }
            model.extend(written.iter().copied().zip(rows.outer_iter().map(|row| row.to_owned())));
            if step % 20 == 19 {
                index.save(folder.path().join("flat")).unwrap();
                index = FlatIndex::load(folder.path().join("flat")).unwrap();
            }

            assert_eq!((index.len(), index.ids().count()), (model.len(), model.len()));
            assert!(chosen.iter().all(|id| index.contains(*id) == model.contains_key(id)));
            assert!(index.ids().all(|id| index.get(id) == model[&id].as_slice()));
            let queries = awkward_rows(rng, 0, ([1, 9][step % 2], dim)) + step as f32 / 8.0;
            let neighbors = index.search_batch(&queries, 4, &all()).unwrap();
            for (hits, query) in neighbors.iter().zip(queries.rows()) {
                let exact = |id| distance(metric, query, model[&id].view()) as f32;
                let mut sorted: Vec<_> =
                    index.ids().map(|id| Hit { id, distance: exact(id) }).collect();
                sorted.sort_by(|a, b| a.distance.total_cmp(&b.distance));
                assert_eq!(ids(hits), ids(&sorted[..model.len().min(4)]));
            }
        }
    });
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let rows = awkward_rows(&mut Rng::with_seed(2), 0, (4, 3));
    let (mut index, two) =
        (FlatIndex::from_rows(&rows, Metric::L2).unwrap(), rows.slice(s![..2, ..]));
    assert_error(index.add([9, 3], two), &["id 3", "already"]);
    assert_error(index.upsert([1, 1], two), &["id 1", "twice"]);
    assert_error(index.upsert([1], two), &["number of ids is 1", "2"]);
    assert_error(index.add(10.., two), &["too many", "2"]);
    assert_error(index.upsert([0], &[1.0, 2.0]), &["length of a vector is 2", "3"]);
    assert_error(index.upsert([0, 1], &[[1.0; 3], [f32::NAN; 3]]), &["row 1", "NaN"]);
    assert_error(index.remove([0, 4]), &["id 4", "not in"]);
    assert_error(index.remove(0..), &["id 4", "not in"]);
    assert_error(index.search(&[0.0; 2], 1, &all()), &["length of a vector is 2", "3"]);
    assert_error(index.search(&[f32::INFINITY; 3], 1, &all()), &["row 0 of the queries"]);
    assert_error(FlatIndex::new(65_537, Metric::L2), &["65537", "limit is 65536"]);

    assert!(index.ids().eq(0..4));
    assert_exact(
        &index.search_batch(&rows, 9, &all()).unwrap(),
        rows.view(),
        rows.view(),
        9,
        Metric::L2,
    );
    assert!(index.search_batch(&Array2::zeros((0, 3)), 1, &all()).unwrap().is_empty());
    assert!(index.search(&[0.0; 3], 0, &all()).unwrap().is_empty());
}

#[test]
fn the_longest_and_the_shortest_vectors() {
    // Every code is at its extreme, so the sums are the largest there can be.
    let signs = Array2::from_shape_fn((40, 65_536), |(row, at)| if at < row { -1.0 } else { 1.0 });
    check(signs.view(), signs.slice(s![39.., ..]), 2, Metric::InnerProduct);
    check(Array2::zeros((9, 0)).view(), Array2::zeros((9, 0)).view(), 2, Metric::Cosine);
}

#[test]
fn a_file_with_any_byte_changed_or_missing_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("flat");
    FlatIndex::from_rows(&line([1.0, 2.0]), Metric::Cosine).unwrap().save(&path).unwrap();
    assert_eq!(FlatIndex::load(&path).unwrap().metric(), Metric::Cosine);
    let whole = std::fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut changed = whole.clone();
        changed[at] ^= 0x10;
        for bytes in [&changed, &whole[..at]] {
            std::fs::write(&path, bytes).unwrap();
            assert_error(FlatIndex::load(&path), &[path.to_str().unwrap()]);
        }
    }
}
