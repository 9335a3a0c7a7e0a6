//! What every kind of index must do. A new kind adds itself at the end.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use gpu_accel::ndarray::{Array1, Array2, ArrayView1, s};
use gpu_accel::prelude::*;
use gpu_conformance::{assert_error, for_seeds, is_reduced};
use tempfile::NamedTempFile;

use super::{METRICS, awkward_rows, distance, ids, line};

trait Kind: VectorIndex + 'static {
    /// An index of `rows`, numbered from 0.
    fn of(rows: &Array2<f32>, metric: Metric) -> Self;
}

fn random(seed: u64, rows: usize, dim: usize) -> Array2<f32> {
    awkward_rows(&mut Rng::with_seed(seed), 0, (rows, dim))
}

/// The emulator multiplies a thousand times more slowly.
fn some_rows() -> usize {
    if is_reduced() { 200 } else { 1500 }
}

fn exact() -> SearchParams<'static> {
    SearchParams::recall(1.0)
}

/// Every row that `passes`, nearest first.
fn brute_force(
    index: &impl Kind,
    query: ArrayView1<f32>,
    passes: impl Fn(u64) -> bool,
) -> Vec<Hit> {
    let hit = |id| Hit {
        id,
        distance: distance(index.metric(), query, index.row(id).unwrap()[..].into()) as f32,
    };
    let mut hits = Vec::from_iter(index.ids().filter(|&id| passes(id)).map(hit));
    hits.sort_by(|a, b| a.distance.total_cmp(&b.distance));
    hits
}

fn saved(index: &impl Kind) -> Vec<u8> {
    let file = NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    std::fs::read(file).unwrap()
}

fn reopened<I: Kind>(index: &I) -> I {
    let file = NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    I::load(&file).unwrap()
}

fn updates_by_key_agree_with_a_plain_map_and_old_snapshots_stay_as_they_were<I: Kind>() {
    let mut metrics = METRICS.into_iter();
    for_seeds(if is_reduced() { 1 } else { 3 }, |rng| {
        let (count, dim) = (some_rows() / 3, 33);
        let rows = awkward_rows(rng, 0, (count, dim));
        let (mut index, mut model) = (I::of(&rows, metrics.next().unwrap()), BTreeMap::new());
        for (id, row) in (0..).zip(rows.rows()) {
            index.set_label(id, &format!("k{id}")).unwrap();
            model.insert(format!("k{id}"), row.to_owned());
        }
        let check = |index: &I, model: &BTreeMap<String, Array1<f32>>, query: ArrayView1<f32>| {
            assert_eq!((index.len(), index.ids().count()), (model.len(), model.len()));
            for (key, row) in model {
                let id = index.id_of(key).unwrap();
                assert_eq!(
                    (index.key(id), index.row(id).unwrap().to_vec()),
                    (Some(&key[..]), row.to_vec())
                );
            }
            let hits = index.search(&query.to_vec(), 5, &exact()).unwrap();
            assert_eq!(ids(&hits), ids(&brute_force(index, query, |_| true)[..5]));
        };

        let mut snapshots = Vec::new();
        for step in 0..if is_reduced() { 9 } else { 60 } {
            let keys =
                rng.choose_multiple((0..count + 60).map(|at| format!("k{at}")), 1 + step % 12);
            let (present, absent): (Vec<_>, Vec<_>) =
                keys.iter().cloned().partition(|key| model.contains_key(key));
            let written = [&absent[..], &keys, &[]][step % 3];
            let rows = awkward_rows(rng, 0, (written.len(), dim));
            match step % 3 {
                0 => drop(index.add_keyed(written, &rows).unwrap()),
                1 => drop(index.upsert_keyed(written, &rows).unwrap()),
                _ => {
                    index.remove_keys(present.iter().inspect(|key| _ = model.remove(*key))).unwrap()
                }
            }
            model.extend(written.iter().cloned().zip(rows.outer_iter().map(|row| row.to_owned())));
            if step % 25 == 7 {
                index = reopened(&index);
            } else if step % 4 == 1 {
                snapshots.push((index.reader().snapshot(), model.clone()));
            }
            check(&index, &model, awkward_rows(rng, 0, (1, dim)).row(0));
        }
        for (snapshot, model) in &snapshots {
            check(snapshot, model, rows.row(0));
        }
    });
}

fn keys_are_unique_and_a_shared_label_is_no_key<I: Kind>() {
    let mut index = I::of(&line([0.0, 1.0, 2.0]), Metric::L2);
    assert_eq!(index.add_keyed(["a", "b"], &[[3.0], [4.0]]).unwrap(), [3, 4]);
    assert_eq!(index.upsert_keyed(["b", "c"], &[[5.0], [6.0]]).unwrap(), [4, 5]);
    index.set_label(0, "same").unwrap();
    index.set_label(1, "same").unwrap();

    let before = saved(&index);
    assert_error(index.add_keyed(["d", "a"], &[[0.0]; 2]), &["\"a\"", "already"]);
    assert_error(index.upsert_keyed(["d", "d"], &[[0.0]; 2]), &["\"d\"", "twice"]);
    assert_error(index.add_keyed(["d"], &[[0.0]; 2]), &["number of keys is 1", "2"]);
    assert_error(index.add_keyed(["d"], &[f32::NAN]), &["NaN"]);
    assert_error(index.remove_keys(["a", "z"]), &["\"z\"", "not in"]);
    assert_error(index.remove_keys(["same"]), &["\"same\"", "2 rows"]);
    assert!(saved(&index) == before);
    assert_eq!((index.label(0), index.key(0)), (Some("same"), None));

    let only = SearchParams::default().only(&index.ids_of(["c", "a", "z"]).unwrap());
    assert_eq!(ids(&index.search(&[0.0], 9, &only).unwrap()), [3, 5]);
    index.remove([1, 5]).unwrap();
    let mut index = reopened(&index);
    assert_eq!((index.key(0), index.id_of("b").unwrap()), (Some("same"), 4));
    assert_eq!(index.add_rows(&[7.0]).unwrap(), 6..7);
}

fn a_prepared_filter_follows_updates_and_spares_the_other_rows<I: Kind>() {
    let (rows, queries) = (random(1, some_rows(), 40), random(2, 9, 40));
    let mut index = I::of(&rows, Metric::L2);
    let mut new_ids = [4000, 4050, 4100, 4150].into_iter();
    for step in [2, 50] {
        let set = IdSet::from_iter((0..5000).step_by(step));
        let asked = AtomicUsize::new(0);
        let passes = |id: u64| id.is_multiple_of(step as u64) && id != 100;
        let params = exact().only(&set).filter(|id| {
            asked.fetch_add(1, Relaxed);
            id != 100
        });
        for _ in 0..2 {
            asked.store(0, Relaxed);
            let found = index.search_batch(&queries, 2, &params).unwrap();
            assert!(asked.load(Relaxed) <= index.len() / step + 40);
            for (hits, query) in found.iter().zip(queries.rows()) {
                assert_eq!(ids(hits), ids(&brute_force(&index, query, passes)[..2]));
            }
            index.remove([found[0][0].id]).unwrap();
            index
                .add([new_ids.next().unwrap()], &(&queries.row(1) + 0.01 * new_ids.len() as f32))
                .unwrap();
        }
    }
    let both = exact().only(&IdSet::from_iter([1, 3, 5])).only(&IdSet::from_iter([5, 7]));
    assert_eq!(ids(&index.search(&[0.0; 40], 3, &both).unwrap()), [5]);
    let nothing = SearchParams::default().only(&IdSet::default());
    assert_eq!(index.search_batch(&queries, 3, &nothing).unwrap().k(), 0);
}

fn a_radius_gives_the_rows_within_it_however_many_they_are<I: Kind>() {
    let (rows, queries) = (random(3, some_rows(), 8), random(4, 6, 8));
    for metric in METRICS {
        let (index, odd) = (I::of(&rows, metric), |id| id % 2 == 1);
        let all = brute_force(&index, queries.row(0), odd);
        for rank in [0, 7, 70, all.len() - 1] {
            let radius = all[rank].distance + 1e-6;
            let found = index.search_batch_within(&queries, radius, &exact().filter(odd)).unwrap();
            assert_eq!(found[0].len(), rank + 1);
            for (hits, query) in found.iter().zip(queries.rows()) {
                let mut within = brute_force(&index, query, odd);
                within.retain(|hit| hit.distance <= radius);
                assert_eq!(ids(hits), ids(&within));
            }
        }
        let query = queries.row(0).to_vec();
        let count = |radius| {
            index.search_within(&query, radius, &Default::default()).map(|hits| hits.len())
        };
        assert_eq!(
            [count(f32::NEG_INFINITY).unwrap(), count(f32::INFINITY).unwrap()],
            [0, index.len()]
        );
        assert_error(count(f32::NAN), &["radius", "NaN"]);
    }
}

fn every_row_gets_its_neighbours_and_never_itself<I: Kind>() {
    let mut rows = random(5, some_rows() / 2, 8);
    rows.slice_mut(s![..6, ..]).fill(0.25);
    for metric in METRICS {
        let mut index = I::of(&rows, metric);
        index.remove([2, 40]).unwrap();
        for (params, least) in [(exact(), 1.0), (SearchParams::default(), 0.94)] {
            let (found, mut right) = (index.all_neighbors(3, &params).unwrap(), 0);
            assert_eq!((found.len(), found.k()), (index.len(), 3));
            for (id, hits) in index.ids().zip(&found) {
                let truth =
                    brute_force(&index, index.row(id).unwrap()[..].into(), |other| other != id);
                assert!(hits.iter().all(|hit| hit.id != id));
                right += hits.iter().filter(|hit| hit.distance <= truth[2].distance + 1e-7).count();
            }
            assert!(right as f64 >= least * (3 * index.len()) as f64, "{metric}: {right}");
        }
    }
    assert_eq!(I::of(&line([1.0]), Metric::L2).all_neighbors(3, &exact()).unwrap().k(), 0);
}

fn a_saved_file_holds_nothing_of_a_removed_or_replaced_row<I: Kind>() {
    let mut rows = random(6, some_rows(), 40);
    // Under cosine this is a twin of row 3, and outlives it.
    let twice = &rows.row(3) * 2.0;
    rows.row_mut(4).assign(&twice);
    let mut index = I::of(&rows, Metric::Cosine);
    index.set_label(7, "a secret").unwrap();
    let holds = |file: &[u8], part: &[u8]| file.windows(part.len()).any(|window| window == part);
    let holds_row = |file: &[u8], row: usize| {
        holds(
            file,
            &Vec::from_iter(rows.slice(s![row, ..3]).iter().flat_map(|it| it.to_le_bytes())),
        )
    };
    let before = saved(&index);
    assert!([3, 7, 9].iter().all(|&row| holds_row(&before, row)) && holds(&before, b"a secret"));

    index.remove([3, 7]).unwrap();
    index.upsert([9], &[0.5; 40]).unwrap();
    let after = saved(&index);
    assert!(![3, 7, 9].iter().any(|&row| holds_row(&after, row)) && !holds(&after, b"a secret"));
    assert!(after.len() < before.len() && holds_row(&after, 4));
    let hits = reopened(&index).search(&rows.row(3).to_vec(), 1, &SearchParams::ef(10)).unwrap();
    assert_eq!(ids(&hits), [4]);
}

/// Each update moves two rows to one new point, so a reader that saw half of one would find them apart.
fn readers_search_while_a_writer_updates_and_see_each_update_whole<I: Kind>() {
    let (mut index, updates) = (I::of(&random(7, some_rows(), 40), Metric::L2), some_rows() / 3);
    let point = |step: usize| random(100 + step as u64, 1, 40);
    let update = |index: &mut I, step| {
        index.upsert([0, 1], point(step).broadcast((2, 40)).unwrap()).unwrap()
    };
    update(&mut index, 0);
    let (reader, is_done) = (index.reader(), AtomicBool::new(false));
    let search = || {
        let snapshot = reader.snapshot();
        let row = &snapshot.row(0).unwrap();
        let mut hits = ids(&snapshot.search(row, 2, &SearchParams::ef(40)).unwrap());
        hits.sort_unstable();
        assert_eq!(
            (snapshot.len(), &snapshot.row(1).unwrap(), hits),
            (some_rows(), row, vec![0, 1])
        );
        assert_eq!(snapshot.search(row, 3, &SearchParams::default()).unwrap().len(), 3);
    };
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    search();
                    std::thread::yield_now();
                }
            });
        }
        let writer = scope.spawn(|| (1..=updates).for_each(|step| update(&mut index, step)));
        let outcome = writer.join();
        is_done.store(true, Relaxed);
        outcome.unwrap();
    });
    drop(index);
    search();
    assert_eq!(reader.snapshot().row(1).unwrap(), point(updates).as_slice().unwrap());
}

macro_rules! test_kind {
    ($module:ident: $index:ty) => {
        test_kind! { $module: $index,
            updates_by_key_agree_with_a_plain_map_and_old_snapshots_stay_as_they_were
            keys_are_unique_and_a_shared_label_is_no_key
            a_prepared_filter_follows_updates_and_spares_the_other_rows
            a_radius_gives_the_rows_within_it_however_many_they_are
            every_row_gets_its_neighbours_and_never_itself
            a_saved_file_holds_nothing_of_a_removed_or_replaced_row
            readers_search_while_a_writer_updates_and_see_each_update_whole
        }
    };
    ($module:ident: $index:ty, $($test:ident)*) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test::<$index>();
            })*
        }
    };
}

impl Kind for FlatIndex {
    fn of(rows: &Array2<f32>, metric: Metric) -> Self {
        Self::from_rows(rows, metric).unwrap()
    }
}
test_kind!(flat: super::FlatIndex);

impl Kind for GraphIndex {
    fn of(rows: &Array2<f32>, metric: Metric) -> Self {
        let mut builder =
            GpuIndexBuilder::new(GpuIndexBuilderConfig::default().metric(metric)).unwrap();
        builder.add_rows(rows).unwrap();
        builder.build().unwrap()
    }
}
test_kind!(graph: super::GraphIndex);

impl Kind for IvfIndex {
    fn of(rows: &Array2<f32>, metric: Metric) -> Self {
        super::ivf::build(rows.view(), metric)
    }
}
test_kind!(ivf: super::IvfIndex);
