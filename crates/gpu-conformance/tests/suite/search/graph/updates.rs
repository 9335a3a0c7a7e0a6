//! Adding, replacing and removing rows.

use gpu_accel::ndarray::{Axis, s};
use gpu_conformance::assert_error;

use super::*;

#[test]
fn recall_holds_at_every_step_of_small_changes_and_the_file_stays_small() {
    for (dim, metric) in [(64, Metric::L2), (12, Metric::Cosine), (40, Metric::InnerProduct)] {
        let all = clustered(affordable(4000), dim, 20, 0.7);
        let (queries, base) = all.view().split_at(Axis(0), 200);
        let (mut index, rows) = (build(base, metric), base.nrows());
        let params =
            SearchParams::ef(index.width(10, &SearchParams::default()).unwrap().unwrap_or(rows));
        let fresh = (recall(&index, queries, 10, &params), files::saved(&index).len());

        // Each step moves 4% of the rows a little, and a sweep frees their slots every other step.
        for step in 0..5 {
            let moved = base.slice(s![step..;25, ..]);
            let moved_ids = (step as u64..rows as u64).step_by(25);
            index.remove(moved_ids.clone()).unwrap();
            index.add(moved_ids, &(&moved + 0.01)).unwrap();
            let now = (recall(&index, queries, 10, &params), files::saved(&index).len());
            let slack = if is_slow() { 0.03 } else { 0.015 };
            assert!(
                now.0 > fresh.0 - slack && now.1 < fresh.1 * 5 / 4,
                "{metric} {step}: {now:?}, {fresh:?}"
            );
        }
    }
}

#[test]
fn rows_unlike_the_others_are_found_as_soon_as_they_are_added() {
    for dim in [3, 64] {
        let base = clustered(affordable(4000), dim, 20, 0.7);
        let (mut index, count) = (build(base.view(), Metric::L2), base.nrows() / 10);
        let far = clustered(2 * count, dim, 2, 0.01) + 50.0;
        let (together, singly) = far.view().split_at(Axis(0), count);
        index.add_rows(together).unwrap();
        singly.rows().into_iter().for_each(|row| _ = index.add_rows(row).unwrap());
        assert_eq!(
            (index.stats().vectors_indexed, index.len()),
            (base.nrows(), base.nrows() + 2 * count)
        );
        assert!(recall(&index, far.view(), 1, &SearchParams::ef(40)) >= 0.99, "{dim}");
    }
}

#[test]
fn neither_many_copies_at_once_nor_later_neighbours_cut_a_row_off() {
    let base = clustered(affordable(4000), 64, 1, 1.0);
    let (mut index, count) = (build(base.view(), Metric::L2), base.nrows() / 20);
    let nearest =
        |index: &GraphIndex, row: &[f32]| index.search(row, 2, &SearchParams::ef(30)).unwrap();
    let copies = index.add_rows(&Array2::from_elem((count, 64), 0.4)).unwrap();
    let outlier = base.row(0).mapv(|value| value * 3.0).to_vec();
    let id = index.add_rows(&outlier).unwrap().start;
    index.add_rows(&(clustered(2 * count, 64, 1, 0.1) * 0.3 + base.row(0))).unwrap();
    assert_eq!(nearest(&index, &outlier)[0].id, id);
    assert!(nearest(&index, &[0.4; 64]).iter().all(|hit| copies.contains(&hit.id)));
}

#[test]
fn ids_and_labels_outlast_upserts_twins_and_rebuilds() {
    let mut index = build(line((0..800).map(|at| at as f32)).view(), Metric::L2);
    let near =
        |index: &GraphIndex, at| ids(&index.search(&[at], 3, &SearchParams::default()).unwrap());
    index.set_label(5, "five").unwrap();
    index.set_label(7, "seven").unwrap();
    index.upsert([5, 900, 901], &[[7.0], [7.0], [7.5]]).unwrap();
    index.remove([7, 901]).unwrap();
    for _ in 0..2 {
        assert_eq!((near(&index, 7.1), near(&index, 4.9)), (vec![5, 900, 8], vec![4, 6, 3]));
        assert_eq!(
            (index.get(5), index.get(7), index.contains(900)),
            (Some(&[7.0][..]), None, true)
        );
        assert_eq!((index.label(5), index.label(7), index.len()), (Some("five"), None, 800));
        index.rebuild().unwrap();
    }
    assert_eq!(index.add_rows(&[[1.5], [2.5]]).unwrap(), 902..904);
}

#[test]
fn a_bad_update_or_query_says_why_and_changes_nothing() {
    let mut index = build(clustered(100, 2, 1, 1.0).view(), Metric::L2);
    let (before, any) = (files::saved(&index), SearchParams::default());
    assert_error(index.add([200], &[1.0, 2.0, 3.0]), &["is 3", "must be 2"]);
    assert_error(index.add([200, 201], &[[1.0, 2.0], [f32::NAN, 0.0]]), &["row 1", "NaN"]);
    assert_error(index.upsert([1, 2], &[[f32::INFINITY, 2.0], [1.0, 0.0]]), &["row 0"]);
    assert_error(index.add([200, 7], &[[1.0, 2.0]; 2]), &["id 7", "already"]);
    assert_error(index.upsert([3, 3], &[[1.0, 2.0]; 2]), &["id 3", "twice"]);
    assert_error(index.add([200], &[[1.0, 2.0]; 2]), &["number of ids", "is 1", "must be 2"]);
    assert_error(index.add(200.., &[[1.0, 2.0]; 2]), &["number of ids", "must be 2"]);
    assert_error(index.remove([1, 500]), &["id 500", "not in the index"]);
    assert_error(index.remove(0..), &["id 100"]);
    assert_error(index.set_label(500, "none"), &["id 500"]);
    assert_error(index.search(&[1.0], 1, &any), &["is 1", "must be 2"]);
    assert_error(
        index.search_batch(&[[1.0, 1.0], [1.0, f32::NAN]], 1, &any),
        &["row 1", "queries"],
    );
    for recall in [0.0, 1.5, f32::NAN] {
        assert_error(index.search(&[1.0, 1.0], 1, &SearchParams::recall(recall)), &["recall"]);
    }
    assert!(files::saved(&index) == before);
}
