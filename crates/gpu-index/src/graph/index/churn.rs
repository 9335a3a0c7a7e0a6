//! Tests that endless updates leave the graph valid, and its memory and the cost of a walk steady.

use super::GraphIndex;
use crate::graph::search::{Scratch, Search};
use crate::random::{mix, uniform};
use crate::{GpuIndexBuilder, GpuIndexBuilderConfig, Metric, SearchParams};

const ROWS: u64 = 3000;
const CLUSTERS: u64 = 25;

/// A row in the cluster of `id`, which differs for each `version`.
fn row(id: u64, version: u64, dim: usize) -> Vec<f32> {
    let centred = |seed: u64, at: usize| uniform(seed, at as u64) - 0.5;
    let own = mix(id, version);
    (0..dim).map(|at| centred(id % CLUSTERS, at) + 0.3 * centred(own, at)).collect()
}

fn rows(ids: &[u64], version: u64, dim: usize) -> Vec<Vec<f32>> {
    ids.iter().map(|&id| row(id, version, dim)).collect()
}

fn build(count: u64, dim: usize, metric: Metric) -> GraphIndex {
    let mut builder =
        GpuIndexBuilder::new(GpuIndexBuilderConfig::default().metric(metric)).unwrap();
    builder.add_rows(&rows(&Vec::from_iter(0..count), 0, dim)).unwrap();
    builder.build().unwrap()
}

/// The recall and the cost of walks of one width, for new rows in the clusters of `ids`.
fn walk(index: &GraphIndex, ids: impl Iterator<Item = u64>) -> (f32, f32) {
    let queries = rows(&Vec::from_iter(ids), u64::MAX, index.dim());
    let truth = index.search_batch(&queries, 10, &SearchParams::recall(1.0)).unwrap();
    let mut scratch = Scratch::default();
    let mut right = 0;
    let mut cost = 0.0;
    for (query, truth) in queries.iter().zip(&truth) {
        let hits = Search::unlimited(index.space(), 10, 30).run(query, &mut scratch).unwrap();
        right += hits.iter().filter(|hit| truth.contains(hit)).count();
        cost += scratch.walker.cost;
    }
    (right as f32 / (10 * queries.len()) as f32, cost)
}

/// Checks what searches and saves rely on.
fn assert_valid(index: &GraphIndex) {
    let graph = &index.graph;
    let ids = &index.catalog.ids;
    for (level, layer) in graph.layers.iter().enumerate() {
        for node in layer.nodes().filter(|&node| level > 0 || ids.id(node).is_some()) {
            assert!(level == 0 || graph.layers[level - 1].node(layer.slot(node)).is_some());
            for &link in layer.links(node).iter().filter(|&&link| link != node) {
                let slot = layer.slot(link);
                assert!(layer.node(slot) == Some(link) && graph.duplicates.is_head(slot));
                assert!(ids.id(slot).is_some() || level == 0 && !index.sweep.is_free(slot));
            }
        }
    }
    assert!(graph.entry_points.iter().all(|&entry| ids.id(graph.top().slot(entry)).is_some()));
    assert!(ids.iter().all(|(slot, _)| {
        graph.duplicates.chain(slot).all(|duplicate| ids.id(duplicate).is_some())
    }));
}

/// Runs `churn` twice, and compares the index on queries in the clusters of `asked`. An added row has more
/// distinct neighbours than a built one, so the first round may raise the cost of a width.
fn check(
    dim: usize,
    metric: Metric,
    asked: impl Iterator<Item = u64> + Clone,
    churn: impl Fn(&mut GraphIndex, u64),
) {
    let mut index = build(ROWS, dim, metric);
    let fresh = walk(&index, asked.clone());
    let [once, twice] = [1, 2].map(|round| {
        churn(&mut index, round);
        assert_valid(&index);
        walk(&index, asked.clone())
    });
    let is_steady = twice.0 > fresh.0 - 0.02 && twice.1 < 1.15 * once.1 && twice.1 < 2.0 * fresh.1;
    assert!(is_steady, "{metric}: {fresh:?}, {once:?}, {twice:?}");
    assert!(index.len() == ROWS as usize && index.planner.changes > 0);
    assert!(index.points.len() < index.len() * 9 / 8, "{}", index.points.len());
}

fn first_cluster() -> impl Iterator<Item = u64> + Clone {
    (0..ROWS).step_by(CLUSTERS as usize)
}

#[test]
fn one_id_is_upserted_again_and_again() {
    for moves in [0, 1] {
        check(32, Metric::L2, first_cluster(), |index, _| {
            (0..500).for_each(|version| index.upsert([0], &row(0, version * moves, 32)).unwrap());
        });
    }
}

#[test]
fn a_whole_cluster_is_removed_and_added_again() {
    let ids: Vec<_> = first_cluster().collect();
    check(32, Metric::L2, first_cluster(), |index, _| {
        for version in 0..6 {
            ids.chunks([1, 200][version as usize % 2]).for_each(|ids| index.remove(ids).unwrap());
            assert_valid(index);
            for ids in ids.chunks([200, 200, 1][version as usize % 3]) {
                index.add(ids, &rows(ids, version, 32)).unwrap();
            }
        }
    });
}

#[test]
fn every_row_is_replaced_while_a_reader_looks_on() {
    for (dim, metric) in [(4, Metric::Cosine), (32, Metric::InnerProduct)] {
        check(dim, metric, 0..400, |index, round| {
            let _reader = crate::VectorIndex::reader(index);
            for ids in Vec::from_iter((0..ROWS).map(|at| at * 1237 % ROWS)).chunks(40) {
                index.upsert(ids, &rows(ids, round, dim)).unwrap();
            }
        });
    }
}

#[test]
fn copies_of_a_few_rows_come_and_go() {
    let mut index = build(600, 32, Metric::L2);
    for step in 0..1500 {
        let id = mix(1, step) % 100;
        let original = 100 + mix(2, step) % 3;
        index.upsert([id], &row(original, 0, 32)).unwrap();
        if step % 300 == 299 {
            assert_valid(&index);
            let query = row(original, 0, 32);
            let copies = index.ids().filter(|&id| index.get(id) == Some(&query)).count();
            let mut scratch = Scratch::default();
            let hits =
                Search::unlimited(index.space(), copies, 60).run(&query, &mut scratch).unwrap();
            assert!(
                hits.iter().all(|hit| hit.distance == 0.0) && hits.is_sorted_by(|a, b| a.id < b.id)
            );
        }
    }
}

#[test]
fn a_large_index_grows_by_more_than_a_quarter_with_no_rebuild() {
    let mut index = build(66_000, 2, Metric::L2);
    for ids in Vec::from_iter(66_000..83_000).chunks(1000) {
        index.add(ids, &rows(ids, 0, 2)).unwrap();
    }
    assert_valid(&index);
    assert!(index.stats().vectors_indexed == 66_000 && walk(&index, 0..200).0 > 0.98);
}

#[test]
fn many_entries_become_a_layer() {
    let mut index = build(ROWS, 8, Metric::L2);
    index.graph.entry_points =
        Vec::from_iter(index.graph.layers[1].nodes().map(|node| index.graph.layers[1].slot(node)));
    index.graph.layers.truncate(1);
    let before = walk(&index, 0..400);
    index.add([ROWS], &row(ROWS, 0, 8)).unwrap();
    assert_valid(&index);
    assert!(index.graph.layers.len() == 2 && index.graph.entry_points.len() < 20);
    assert!(walk(&index, 0..400).0 > before.0 - 0.02);
}
