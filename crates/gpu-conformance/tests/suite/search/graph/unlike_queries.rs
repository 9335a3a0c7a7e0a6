//! The default recall, on queries that a calibration on the rows misjudges.
//!
//! Each set is made at a part of its size, and whole by an ignored test. The truth is from `knn`.

use gpu_accel::ndarray::{Axis, concatenate, s};
use gpu_conformance::assert_error;

use super::*;
use crate::search::trials::*;

impl Trial {
    /// The first passes include the learning, and the last is after it.
    #[track_caller]
    fn check(&self, index: &GraphIndex, params: &SearchParams) {
        let mut all = [(); 2].map(|()| self.singly(index, params)).to_vec();
        let measured = index.measured_recall(self.k, params).unwrap().unwrap();
        let settled = self.singly(index, params);
        assert!((f64::from(measured.recall) - settled).abs() < 0.035, "{measured:?}, {settled}");
        all.extend([settled, self.in_a_batch(index, params), self.in_a_batch(index, params)]);
        assert!(all.iter().all(|&recall| recall >= LEAST_RECALL), "{all:?}");
    }
}

/// Checks a set on which the build's own calibration falls short.
#[track_caller]
fn check(base: &Array2<f32>, queries: Array2<f32>, k: usize, metric: Metric) {
    let (mut index, trial) =
        (build(base.view(), metric), Trial::new(base.view(), queries, k, metric));
    let width = index.width(k, &SearchParams::default()).unwrap().unwrap();
    let calibrated = trial.in_a_batch(&index, &SearchParams::ef(width));
    assert!(calibrated < LEAST_RECALL, "{calibrated}");
    index.set_frozen(false);
    trial.check(&index, &SearchParams::default());
}

fn chunks_of_new_documents(mut maker: Maker) {
    let subjects = maker.noise(30 / maker.part, 128);
    let documents = maker.around(&subjects, 1200 / maker.part, 0.5);
    let base = maker.around(&documents, 60_000 / maker.part, 0.2);
    let queries = maker.around(&subjects, QUERIES, 0.5) + maker.noise(QUERIES, 128) * 0.2;
    check(&base, queries, 10, Metric::Cosine);
}

fn rows_with_near_copies(mut maker: Maker) {
    let rows = maker.noise(20_000 / maker.part, 64);
    let base = concatenate![Axis(0), rows, rows] + maker.noise(2 * rows.nrows(), 64) * 0.01;
    check(&base, maker.noise(QUERIES, 64), 1, Metric::L2);
}

fn items_of_many_lengths(mut maker: Maker) {
    let rows = 50_000 / maker.part;
    let base = unit(maker.clustered(rows, 64)) * maker.noise(rows, 1).mapv(|it| (0.5 * it).exp());
    let trial = Trial::new(base.view(), maker.noise(QUERIES, 64), 10, Metric::InnerProduct);
    let index = build_auditing(base.view(), Metric::InnerProduct);
    // A graph of the rows as they lie gets less than half.
    let at_fifty = trial.in_a_batch(&index, &SearchParams::ef(50));
    assert!(at_fifty > 0.75, "{at_fifty}");
    trial.check(&index, &SearchParams::default());
}

fn rows_and_queries_offset_in_two_directions(mut maker: Maker) {
    let all = unit(maker.clustered(QUERIES + 50_000 / maker.part, 128));
    let base = unit(&all.slice(s![QUERIES.., ..]) + unit(maker.noise(1, 128)));
    let queries = unit(unit(maker.noise(QUERIES, 128)) + unit(maker.noise(1, 128)));
    check(&base, queries, 10, Metric::Cosine);
}

fn noise_added_to_clusters(mut maker: Maker) {
    let (clusters, noise) =
        (maker.clustered(40_000 / maker.part, 48) * 3.0, maker.noise(9000 / maker.part, 48));
    let (mut index, params) =
        (build_auditing(clusters.view(), Metric::L2), SearchParams::default());
    let like_rows = &clusters.slice(s![..300, ..]) + maker.noise(300, 48) * 0.3;
    Trial::new(clusters.view(), like_rows, 10, Metric::L2).check(&index, &params);
    for rows in noise.axis_chunks_iter(Axis(0), 100) {
        index.add_rows(rows).unwrap();
    }
    assert_eq!(index.stats().vectors_indexed, clusters.nrows());
    let base = concatenate![Axis(0), clusters, noise];
    Trial::new(base.view(), maker.noise(QUERIES, 48), 10, Metric::L2).check(&index, &params);
}

fn rows_sorted_by_topic_and_filtered(mut maker: Maker) {
    let (topics, rows) = (maker.noise(100, 48), 100_000 / maker.part);
    let base = topics.select(Axis(0), &Vec::from_iter((0..rows).map(|row| row * 100 / rows)))
        + maker.noise(rows, 48) * 0.5;
    let (index, queries) =
        (build_auditing(base.view(), Metric::L2), maker.around(&topics, QUERIES / 2, 0.5));
    for passing in [rows / 100, rows * 3 / 4] {
        let trial = Trial::new(base.slice(s![..passing, ..]), queries.clone(), 10, Metric::L2);
        trial.check(&index, &SearchParams::default().filter(|id| id < passing as u64));
        trial.check(&index, &SearchParams::default().only(&IdSet::from_iter(0..passing as u64)));
    }
}

fn queries_of_a_cluster_that_was_removed(mut maker: Maker) {
    let (classes, rows) = (maker.noise(10, 48), 60_000 / maker.part);
    let base = classes.select(Axis(0), &Vec::from_iter((0..rows).map(|row| row * 10 / rows)))
        + maker.noise(rows, 48) * 0.7;
    let (mut index, params) = (build_auditing(base.view(), Metric::L2), SearchParams::default());
    let queries = &classes.row(9) + maker.noise(QUERIES / 2, 48) * 0.7;
    Trial::new(base.view(), queries.clone(), 10, Metric::L2).check(&index, &params);
    index.remove(rows as u64 * 9 / 10..rows as u64).unwrap();
    Trial::new(base.slice(s![..index.len(), ..]), queries, 10, Metric::L2).check(&index, &params);
}

/// Like a language model's states, the queries have most of their length in one direction, in which the
/// rows hardly differ.
fn queries_with_a_large_common_part(mut maker: Maker) {
    let mut base = maker.clustered(50_000 / maker.part, 128);
    let mut queries = maker.around(&base, 2 * QUERIES, 0.7);
    base.column_mut(0).mapv_inplace(|value| value / 50.0);
    queries.column_mut(0).fill(150.0);
    let (sample, queries) = queries.view().split_at(Axis(0), QUERIES);
    let (trial, params) = (
        Trial::new(base.view(), queries.to_owned(), 10, Metric::InnerProduct),
        SearchParams::default(),
    );
    let mut index = build_auditing(base.view(), Metric::InnerProduct);
    trial.check(&index, &params);

    index.tune(sample).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    let mut index = GraphIndex::load(&file).unwrap();
    index.set_frozen(true);
    for _ in 0..2 {
        let width = index.width(10, &params).unwrap().unwrap();
        let found = trial.in_a_batch(&index, &SearchParams::ef(width));
        assert!(width < 200 && found >= LEAST_RECALL, "{found} at {width}");
        index.rebuild().unwrap();
    }
}

macro_rules! at_two_sizes {
    ($($set:ident)*) => {$(
        mod $set {
            use super::*;

            #[test]
            fn in_part() {
                // Smaller tests cover the kernels, which are all that would differ.
                if !is_slow() {
                    super::$set(Maker { rng: Rng::with_seed(1), part: 5 });
                }
            }

            #[test]
            #[ignore = "takes long without optimisation"]
            fn whole() {
                super::$set(Maker { rng: Rng::with_seed(1), part: 1 });
            }
        }
    )*};
}

at_two_sizes! {
    chunks_of_new_documents
    rows_with_near_copies
    items_of_many_lengths
    rows_and_queries_offset_in_two_directions
    noise_added_to_clusters
    rows_sorted_by_topic_and_filtered
    queries_of_a_cluster_that_was_removed
    queries_with_a_large_common_part
}

/// An index, with easy queries and hard ones.
fn easy_and_hard() -> (GraphIndex, Trial, Trial) {
    let mut maker = Maker { rng: Rng::with_seed(2), part: 1 };
    let base = maker.clustered(24_000, 64);
    let trial = |queries| Trial::new(base.view(), queries, 10, Metric::L2);
    let (easy, hard) = (trial(maker.around(&base, QUERIES, 0.1)), trial(maker.noise(QUERIES, 64)));
    (build_auditing(base.view(), Metric::L2), easy, hard)
}

#[test]
fn audits_are_few_while_queries_stay_alike_and_recall_recovers_when_they_change() {
    if is_slow() {
        return;
    }
    let ((index, easy, hard), params) = (easy_and_hard(), SearchParams::default());
    let audits = || index.measured_recall(10, &params).unwrap().map_or(0, |it| it.audits);
    assert_eq!(audits(), 0);
    easy.singly(&index, &params);
    let (learnt, narrow) = (audits(), index.width(10, &params).unwrap().unwrap());
    assert!((0..4).all(|_| easy.singly(&index, &params) >= LEAST_RECALL));
    assert!((learnt..learnt + 40).contains(&audits()), "{learnt}, then {}", audits());

    assert!(hard.in_a_batch(&index, &SearchParams::ef(narrow)) < 0.8);
    for trial in [&hard, &easy, &hard] {
        let found = trial.singly(&index, &params);
        assert!(found >= LEAST_RECALL, "{found}");
    }
}

/// An index of rows in a few dimensions and rows of noise, with queries like each. The second are far harder.
fn plane_and_noise() -> (GraphIndex, [Trial; 2]) {
    let mut maker = Maker { rng: Rng::with_seed(3), part: 1 };
    let axes = maker.noise(6, 64) * 0.4;
    let base = concatenate![Axis(0), maker.noise(40_000, 6).dot(&axes), maker.noise(10_000, 64)];
    let queries = [maker.noise(4 * QUERIES, 6).dot(&axes), maker.noise(QUERIES, 64)];
    let trials = queries.map(|queries| Trial::new(base.view(), queries, 10, Metric::L2));
    (build_auditing(base.view(), Metric::L2), trials)
}

/// So many queries of each of the `trials` in turn, until there are 4,000. The first 500 are of the first.
fn in_runs(trials: &[Trial; 2], runs: [usize; 2]) -> Trial {
    let is_second = |at: usize| at >= 500 && at % (runs[0] + runs[1]) >= runs[0];
    let (mut mixed, mut used) =
        (Trial { queries: Array2::zeros((0, 64)), k: 10, radii: vec![] }, [0; 2]);
    for which in (0..4 * QUERIES).map(|at| usize::from(is_second(at))) {
        mixed.queries.push_row(trials[which].queries.row(used[which])).unwrap();
        mixed.radii.push(trials[which].radii[used[which]]);
        used[which] += 1;
    }
    mixed
}

#[test]
fn hard_queries_count_whether_they_come_in_runs_or_now_and_then() {
    if is_slow() {
        return;
    }
    let ((index, trials), params) = (plane_and_noise(), SearchParams::default());
    assert!(trials[1].in_a_batch(&index, &SearchParams::ef(10)) < 0.6);
    let file = tempfile::NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    for runs in [[150, 50], [200, 20], [60, 10], [9, 1]] {
        let trial = in_runs(&trials, runs);
        for (batch, threads, is_tuned) in
            [(1, 1, false), (20, 1, false), (1, 4, false), (1, 1, true)]
        {
            let mut index = GraphIndex::load(&file).unwrap();
            if is_tuned {
                index.tune(trials[0].queries.slice(s![..500, ..])).unwrap();
            }
            let found = trial.on_threads(&index, &params, batch, threads);
            assert!(found >= LEAST_RECALL, "{found}: {runs:?}, {batch}, {threads}, {is_tuned}");
        }
    }
}

#[test]
fn sample_queries_spare_most_audits_but_other_queries_are_still_noticed() {
    if is_slow() {
        return;
    }
    let ((mut index, easy, hard), params) = (easy_and_hard(), SearchParams::default());
    assert_error(index.tune(&[[0.0; 63]]), &["is 63", "must be 64"]);
    assert_error(index.tune(&[[f32::NAN; 64]]), &["row 0 of the queries"]);
    assert_error(index.tune(&Array2::zeros((0, 64))), &["tune", "empty"]);
    index.tune(easy.queries.slice(s![..500, ..])).unwrap();
    // A program that asks one query in each run has no others to learn from.
    let file = tempfile::NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    let (opened, query) = (GraphIndex::load(&file).unwrap(), hard.queries.row(0).to_vec());
    assert_eq!(opened.search(&query, 10, &params).unwrap()[9].distance, hard.radii[0]);
    assert_eq!(opened.width(10, &params).unwrap(), None);

    assert!(easy.singly(&index, &params) >= LEAST_RECALL);
    assert!(index.measured_recall(10, &params).unwrap().is_some_and(|it| it.audits < 52));

    // Four queries at a time are walked for, and the batch that shows the change is done again.
    let batches = |trial: &Trial| trial.on_threads(&index, &params, 4, 1);
    assert!(batches(&easy) >= LEAST_RECALL && batches(&hard) >= LEAST_RECALL);

    index.set_frozen(true);
    let before = index.search_batch(&easy.queries, 10, &params).unwrap();
    hard.singly(&index, &params);
    assert_eq!(index.search_batch(&easy.queries, 10, &params).unwrap(), before);
    assert_eq!(index.measured_recall(10, &params).unwrap(), None);
}
