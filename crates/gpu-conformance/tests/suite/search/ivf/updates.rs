//! Lists under change.

use super::*;

#[test]
fn lists_divide_as_rows_drift_so_a_few_probes_still_find_the_hits() {
    let (mut maker, count) = (maker(), affordable(8000));
    let axes = maker.noise(4, 32);
    let mut base = maker.noise(count, 4).dot(&axes);
    let mut index = build(base.view(), Metric::L2);
    let lists = index.lists();
    for step in 0..8 {
        let rows = (maker.noise(count / 10, 4) + 4.0 + step as f32).dot(&axes);
        index.add_rows(&rows).unwrap();
        base.append(Axis(0), rows.view()).unwrap();
    }
    assert!(
        index.stats().vectors_indexed == count && index.lists() > lists * 13 / 10,
        "{}",
        index.lists()
    );
    let trial = Trial::new(base.view(), (maker.noise(50, 4) + 8.0).dot(&axes), 10, Metric::L2);
    assert!(trial.in_a_batch(&index, &SearchParams::probes(6)) > 0.9);

    index.remove(count as u64..index.len() as u64).unwrap();
    assert!(index.lists() <= lists * 11 / 10);
    let found = index.search_batch(&trial.queries, 5, &every_list()).unwrap();
    assert_exact(&found, base.slice(s![..count, ..]), trial.queries.view(), 5, Metric::L2);
}

#[test]
fn copies_are_dealt_out_and_the_lowest_ids_come_first() {
    let base = concatenate![Axis(0), Array2::ones((900, 8)), clustered(100, 8, 4, 0.5)];
    let mut index = build(base.view(), Metric::L2);
    index.remove([0, 2]).unwrap();
    index.add([0], &[1.0; 8]).unwrap();
    assert_eq!(ids(&index.search(&[1.0; 8], 3, &every_list()).unwrap()), [0, 1, 3]);
    assert!(index.lists() >= 14);
}

#[test]
fn an_index_grows_from_nothing_and_is_emptied_again() {
    let (mut index, file) = (
        IvfBuilder::new(Default::default()).unwrap().build().unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    let base = clustered(if is_reduced() { 12 } else { 300 }, 5, 7, 0.3);
    for _ in 0..2 {
        index.save(&file).unwrap();
        index = IvfIndex::load(&file).unwrap();
        assert!(index.search(&[0.0; 5], 3, &Default::default()).unwrap().is_empty());
        (0..).zip(base.rows()).for_each(|(id, row)| index.add([id], row).unwrap());
        index.save(&file).unwrap();
        assert_exact(
            &index.search_batch(&base, 2, &every_list()).unwrap(),
            base.view(),
            base.view(),
            2,
            Metric::L2,
        );
        (0..base.nrows() as u64).for_each(|id| index.remove([id]).unwrap());
    }
}
