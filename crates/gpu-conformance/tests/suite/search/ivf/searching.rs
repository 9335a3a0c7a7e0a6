//! Hits, and the recall.

use super::*;

#[test]
fn a_search_of_every_list_is_exact_on_rows_that_defeat_codes() {
    let (mut rng, rows) = (Rng::with_seed(1), if is_reduced() { 700 } else { 2500 });
    for (kind, dim) in (0..7).zip([70, 1, 33, 8, 20, 130, 3]) {
        let mut all = awkward_rows(&mut rng, kind, (rows + 6, dim));
        all.slice_mut(s![5..9, ..]).fill(0.0);
        let (queries, base) = all.view().split_at(Axis(0), 6);
        for metric in METRICS.into_iter().skip(if is_reduced() { usize::from(kind) } else { 0 }) {
            let index = build(base, metric);
            for k in [1, 12] {
                assert_exact(
                    &index.search_batch(queries, k, &every_list()).unwrap(),
                    base,
                    queries,
                    k,
                    metric,
                );
                assert_exact(
                    &index.search_batch(queries, k, &SearchParams::recall(1.0)).unwrap(),
                    base,
                    queries,
                    k,
                    metric,
                );
                let alone = index.search_batch(queries.row(0), k, &every_list()).unwrap();
                assert_exact(&alone, base, queries.slice(s![..1, ..]), k, metric);
            }
        }
    }
}

#[test]
fn more_probes_find_more_with_true_distances_and_only_rows_that_pass() {
    let mut maker = maker();
    let (base, queries) =
        (maker.noise(affordable(12_000), 6).dot(&maker.noise(6, 48)), maker.noise(40, 48));
    for metric in METRICS {
        let (index, trial) =
            (build(base.view(), metric), Trial::new(base.view(), queries.clone(), 10, metric));
        let recalls = [1, 3, index.lists() / 2]
            .map(|probes| trial.in_a_batch(&index, &SearchParams::probes(probes)));
        assert!(
            recalls.is_sorted() && recalls[0] < 0.9 && recalls[2] > 0.96,
            "{metric}: {recalls:?}"
        );
        assert_eq!(index.probes(10, &every_list()).unwrap(), Some(index.lists()));

        let params = SearchParams::probes(2).filter(|id| id % 3 == 1);
        for (hits, query) in
            index.search_batch(&queries, 10, &params).unwrap().iter().zip(queries.rows())
        {
            let rows =
                base.select(Axis(0), &Vec::from_iter(hits.iter().map(|hit| hit.id as usize)));
            let truth = knn(&rows, query, 10, metric).unwrap();
            assert!(
                hits.iter()
                    .zip(&truth[0])
                    .all(|(hit, truth)| hit.id % 3 == 1 && hit.distance == truth.distance)
            );
        }
    }
}

#[track_caller]
fn assert_recall(index: &IvfIndex, trial: &Trial, params: &SearchParams, least: f64) {
    let all = [
        trial.singly(index, params),
        trial.singly(index, params),
        trial.in_a_batch(index, params),
        trial.in_a_batch(index, params),
    ];
    assert!(all.iter().all(|&recall| recall >= least), "{}: {all:?}", index.metric());
}

#[test]
fn the_recall_holds_for_queries_like_the_rows_and_then_for_others() {
    if is_slow() {
        return;
    }
    let mut maker = maker();
    let base = maker.clustered(30_000, 64) * maker.noise(30_000, 1).mapv(|it| (0.2 * it).exp());
    let (alike, unlike) = (maker.around(&base, QUERIES, 0.1), maker.noise(QUERIES, 64));
    for (metric, k) in METRICS.into_iter().zip([10, 1, 30]) {
        let (index, params) = (build(base.view(), metric), SearchParams::default());
        let [alike, unlike] =
            [&alike, &unlike].map(|queries| Trial::new(base.view(), queries.clone(), k, metric));
        assert_recall(&index, &alike, &params, LEAST_RECALL);
        let probes = index.probes(k, &params).unwrap().unwrap();
        assert!(
            probes < index.lists() / 8
                && index.measured_recall(k, &params).unwrap().unwrap().recall >= 0.95
        );

        assert!(
            unlike.in_a_batch(&index, &SearchParams::probes(probes)) < LEAST_RECALL,
            "{metric}"
        );
        assert_recall(&index, &unlike, &params, LEAST_RECALL);
        assert_recall(&index, &alike, &SearchParams::recall(0.99), 0.985);
    }
}

#[test]
fn the_recall_holds_under_filters_that_follow_the_clusters() {
    if is_slow() {
        return;
    }
    let (mut maker, rows) = (maker(), 30_000);
    let topics = maker.noise(100, 48);
    let base = topics.select(Axis(0), &Vec::from_iter((0..rows).map(|row| row * 100 / rows)))
        + maker.noise(rows, 48) * 0.5;
    let (index, queries) =
        (build(base.view(), Metric::L2), maker.around(&topics, QUERIES / 2, 0.5));
    let mut frozen = build(base.view(), Metric::L2);
    frozen.tune(&queries).unwrap();
    frozen.set_frozen(true);
    for passing in [20, rows / 100, rows * 3 / 4] {
        let trial = Trial::new(base.slice(s![..passing, ..]), queries.clone(), 10, Metric::L2);
        assert!(
            trial.in_a_batch(&frozen, &SearchParams::default().filter(|id| id < passing as u64))
                >= LEAST_RECALL
        );
        assert_recall(
            &index,
            &trial,
            &SearchParams::default().filter(|id| id < passing as u64),
            LEAST_RECALL,
        );
        assert_recall(
            &index,
            &trial,
            &SearchParams::default().only(&IdSet::from_iter(0..passing as u64)),
            LEAST_RECALL,
        );
    }
}

#[test]
fn sample_queries_fit_the_codes_and_calibrate_a_frozen_index_through_a_save() {
    if is_slow() {
        return;
    }
    let mut maker = maker();
    let mut base = maker.clustered(15_000, 128);
    let mut queries = maker.around(&base, 2 * QUERIES, 0.7);
    base.column_mut(0).mapv_inplace(|value| value / 50.0);
    queries.column_mut(0).fill(150.0);
    let (sample, queries) = queries.view().split_at(Axis(0), QUERIES);
    let (trial, params) = (
        Trial::new(base.view(), queries.to_owned(), 10, Metric::InnerProduct),
        SearchParams::default(),
    );
    let mut index = build(base.view(), Metric::InnerProduct);
    assert!(trial.in_a_batch(&index, &params) >= LEAST_RECALL);

    index.tune(sample).unwrap();
    index.set_frozen(true);
    let file = tempfile::NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    let index = IvfIndex::load(&file).unwrap();
    assert!(index.is_tuned() && index.probes(10, &params).unwrap().unwrap() < index.lists() / 4);
    assert_recall(&index, &trial, &params, LEAST_RECALL);
    assert_eq!(index.measured_recall(10, &params).unwrap(), None);
}

/// The greatest products are with outliers, whose lists have a row or two.
#[test]
fn the_recall_holds_where_the_nearest_lists_have_fewer_rows_than_hits() {
    if is_slow() {
        return;
    }
    let mut maker = maker();
    let base = concatenate![Axis(0), maker.clustered(20_000, 32), maker.noise(150, 32) * 12.0];
    let trial = Trial::new(base.view(), maker.noise(QUERIES, 32), 20, Metric::InnerProduct);
    let mut index = build(base.view(), Metric::InnerProduct);
    assert_recall(&index, &trial, &SearchParams::default(), LEAST_RECALL);
    index.tune(&maker.noise(QUERIES, 32)).unwrap();
    index.set_frozen(true);
    assert_recall(&index, &trial, &SearchParams::default(), LEAST_RECALL);
}

#[test]
fn mistakes_are_named() {
    let index = build(clustered(100, 4, 3, 0.1).view(), Metric::L2);
    assert_error(index.search(&[0.0; 3], 1, &every_list()), &["is 3", "must be 4"]);
    assert_error(
        index.search_batch(&[[0.0; 4], [f32::NAN; 4]], 1, &every_list()),
        &["row 1 of the queries"],
    );
    assert_error(index.row(100), &["100", "not in the index"]);
    assert_eq!(index.search(&[0.0; 4], usize::MAX, &SearchParams::probes(0)).unwrap().len(), 100);
}
