//! What the fuzz targets of the indexes share.

use gpu_index::{SearchParams, VectorIndex};

/// Searches, changes and saves an index, any of which may fail.
pub fn exercise(index: &mut impl VectorIndex) {
    let dim = index.dim();
    let rows = [0.5, -3.0, 0.0, 1e20]
        .map(|scale| Vec::from_iter((0..dim).map(|at| scale * (1 + at % 3) as f32)));
    for (k, params) in [
        (1, SearchParams::ef(1)),
        (2, SearchParams::ef(2).filter(|id| id % 3 != 0)),
        (1, SearchParams::default()),
        (20, SearchParams::recall(0.5)),
        (3, SearchParams::recall(1.0)),
    ] {
        let Ok(found) = index.search_batch(&rows, k, &params) else { continue };
        assert!(found.len() == rows.len() && found.k() <= k);
    }
    let some = Vec::from_iter(index.ids().take(2));
    assert!(some.iter().all(|&id| index.row(id).ok().is_none_or(|row| row.len() == dim)));
    drop(index.add([1 << 40, 1 << 41], &rows[..2]));
    drop(index.upsert(some.first(), &rows[0]));
    drop(index.remove(some.last()));
    drop(index.search(&rows[1], 1, &SearchParams::ef(1)));
    drop(index.save(tempfile::NamedTempFile::new().unwrap()));
}
