//! Files of every format version, which every later release must open whole. Never write them again.
//!
//! Each was built of `row(id)` for the ids below its count, with rows 1 and 2 equal to row 0. Then rows 1
//! and 9 were removed, row 5000 was added, and in a graph row 4 was labelled. From version 2 on, the
//! columns were named `x0`, `x1` and so on, a flat index had the label too, and a graph was frozen and tuned.
//! An IVF index had all of that, and was saved before the changes as well as after.

use gpu_index::array::f16;
use gpu_index::ops::FlatIndex;
use gpu_index::{GraphIndex, IvfIndex, Metric, SearchParams, VectorIndex};

/// The first has sketches, and the second an upper layer.
const FILES: [(&str, u64, usize, Metric); 4] = [
    ("v1-sketched.index", 160, 32, Metric::Cosine),
    ("v1-layered.index", 540, 2, Metric::L2),
    ("v2-named.index", 160, 3, Metric::L2),
    ("v2-whitened.index", 160, 32, Metric::InnerProduct),
];

fn path(name: &str) -> String {
    format!("{}/tests/formats/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn ids(count: u64) -> Vec<u64> {
    (0..count).filter(|id| ![1, 9].contains(id)).chain([5000]).collect()
}

fn row(id: u64, dim: usize) -> Vec<f32> {
    let id = if id < 3 { 0 } else { id };
    let value = |at: u64| (id * 64 + at + 1).pow(3).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 52;
    (0..dim as u64).map(|at| value(at) as f32 - 2000.0).collect()
}

fn column_names(file: &str, dim: usize) -> Option<Vec<String>> {
    (!file.starts_with("v1")).then(|| (0..dim).map(|at| format!("x{at}")).collect())
}

#[test]
fn each_opens_with_its_rows_and_its_graph_still_leads_to_them() {
    for (name, count, dim, metric) in FILES {
        let (mut index, ids) = (GraphIndex::load(path(name)).unwrap(), ids(count));
        assert_eq!((index.len(), index.dim(), index.metric()), (ids.len(), dim, metric));
        assert_eq!((index.label(4), index.stats().vectors_indexed), (Some("four"), count as usize));
        assert!(ids.iter().all(|&id| index.get(id) == Some(&row(id, dim))));
        assert_eq!(index.column_names(), column_names(name, dim).as_deref());
        assert_eq!(index.id_of("four").unwrap(), 4);
        assert_eq!([index.is_tuned(), index.is_frozen()], [name.starts_with("v2"); 2]);
        assert!(index.width(1, &SearchParams::recall(0.8)).unwrap().is_some());

        // So narrow a search sees a small part of the rows, and would miss if codes were misread.
        let is_whitened = metric == Metric::InnerProduct;
        let finds = |index: &GraphIndex, id| {
            let mut query = row(id, dim);
            // The whitened one was tuned on queries that lay this far out.
            query[0] += if is_whitened { 30_000.0 } else { 0.0 };
            let nearest = |params| index.search(&query, 1, &params).unwrap();
            nearest(SearchParams::ef(8)) == nearest(SearchParams::recall(1.0))
        };
        let missed = ids.iter().filter(|&&id| !finds(&index, id)).count();
        assert!(missed <= if is_whitened { 8 } else { 0 }, "{name}: {missed}");
        assert_eq!(index.add_rows(&row(5001, dim)).unwrap(), 5001..5002);
        assert!(finds(&index, 5001));
        index.rebuild().unwrap();
        assert_eq!(index.column_names(), column_names(name, dim).as_deref());
    }
}

#[test]
fn a_flat_index_opens_with_its_rows_in_their_order() {
    for name in ["v1-flat.index", "v2-flat.index"] {
        let (mut index, ids) = (FlatIndex::load(path(name)).unwrap(), ids(70));
        assert_eq!((index.dim(), index.metric()), (5, Metric::InnerProduct));
        assert_eq!(Vec::from_iter(index.ids()), ids);
        assert!(ids.iter().all(|&id| index.get(id) == Some(&row(id, 5))));

        assert_eq!(index.key(4), name.starts_with("v2").then_some("four"));

        let hits = index.search(&[1.0, 0.0, 0.0, 0.0, 0.0], 1, &SearchParams::default()).unwrap();
        assert_eq!(-hits[0].distance, ids.iter().map(|&id| row(id, 5)[0]).fold(0.0, f32::max));

        let error = index.set_column_names(vec!["x".into()]).unwrap_err().to_string();
        assert!(error.contains("the number of names is 1, and must be 5"), "{error}");
        index.remove(&ids[1..]).unwrap();
        assert_eq!(index.column_names(), column_names(name, 5).as_deref());
    }
}

#[test]
fn an_ivf_index_opens_with_its_rows_and_its_codes_still_lead_to_them() {
    for (name, metric, is_half) in [
        ("ivf1-cosine.index", Metric::Cosine, false),
        ("ivf1-whitened.index", Metric::InnerProduct, true),
    ] {
        let (mut index, ids) = (IvfIndex::load(path(name)).unwrap(), ids(260));
        index.verify().unwrap();
        assert_eq!((index.len(), index.dim(), index.metric()), (ids.len(), 32, metric));
        assert_eq!(
            (index.has_half_rows(), index.is_tuned(), index.is_frozen()),
            (is_half, true, true)
        );
        assert_eq!(
            (index.id_of("four").unwrap(), index.lists(), index.stats().vectors_indexed),
            (4, 4, 260)
        );
        assert_eq!(index.column_names(), column_names(name, 32).as_deref());
        let stored = |value: f32| if is_half { f16::from_f32(value).to_f32() } else { value };
        assert!(ids.iter().all(|&id| {
            index.row(id).unwrap().iter().copied().eq(row(id, 32).into_iter().map(stored))
        }));

        // It reads a few of the rows, and would read the wrong ones if codes were misread.
        let finds = |index: &IvfIndex, id| {
            let mut query = row(id, 32);
            query[0] += if is_half { 30_000.0 } else { 0.0 };
            let nearest = |params| index.search(&query, 1, &params).unwrap();
            nearest(SearchParams::probes(4)) == nearest(SearchParams::recall(1.0))
        };
        assert!(ids.iter().all(|&id| finds(&index, id)), "{name}");
        assert_eq!(index.add_rows(&row(5001, 32)).unwrap(), 5001..5002);
        assert!(finds(&index, 5001));
    }
}
