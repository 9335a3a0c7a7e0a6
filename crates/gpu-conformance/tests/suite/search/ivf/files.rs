//! The file: damage, saves into it, and other readers and writers.

use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use tempfile::TempDir;

use super::*;

fn saved(base: &Array2<f32>) -> (TempDir, PathBuf, IvfIndex) {
    let (folder, index) = (tempfile::tempdir().unwrap(), build(base.view(), Metric::L2));
    let path = folder.path().join("saved.index");
    index.save(&path).unwrap();
    (folder, path, index)
}

fn holds(file: &[u8], row: &[f32]) -> bool {
    let bytes = Vec::from_iter(row.iter().flat_map(|value| value.to_le_bytes()));
    file.windows(bytes.len()).any(|window| window == bytes)
}

#[test]
fn damage_is_an_error_when_it_is_met_and_never_a_wrong_hit() {
    let base = clustered(200, 24, 3, 0.5);
    let (_folder, path, index) = saved(&base);
    let queries = base.slice(s![..1, ..]);
    let (bytes, expected) =
        (fs::read(&path).unwrap(), index.search_batch(queries, 1, &every_list()).unwrap());
    let (mut on_opening, mut on_searching, mut on_verifying) = (0, 0, 0);
    // From here on, all is either the padding after a header or under a checksum.
    for at in (8192..bytes.len()).step_by(if is_reduced() { 509 } else { 41 }) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 4;
        fs::write(&path, damaged).unwrap();
        let Ok(index) = IvfIndex::load(&path).inspect_err(|_| on_opening += 1) else { continue };
        match index.search_batch(queries, 1, &every_list()) {
            Ok(found) => (on_verifying += 1, assert_eq!(found, expected)),
            Err(_) => (on_searching += 1, ()),
        };
        assert_error(index.verify(), &["saved.index", "damaged"]);
    }
    assert!(on_opening > 0 && on_searching > 0 && on_verifying > 0);

    for len in [0, 5, 60, 4100, 9000, bytes.len() - 1] {
        fs::write(&path, &bytes[..len]).unwrap();
        assert_error(
            IvfIndex::load(&path),
            &[if len < 8 { "does not start" } else { "truncated" }],
        );
    }
    // The two headers are the same, so either will do.
    for (damaged, opens) in [(&[20][..], true), (&[4116], true), (&[20, 4116], false)] {
        let mut bytes = bytes.clone();
        damaged.iter().for_each(|&at| bytes[at] ^= 1);
        fs::write(&path, bytes).unwrap();
        assert_eq!(IvfIndex::load(&path).is_ok(), opens);
    }
    let no_index = std::env::current_exe().unwrap();
    assert_error(IvfIndex::load(no_index), &["does not start as an IVF index"]);
}

#[test]
fn saves_into_the_file_erase_what_has_gone_keep_its_size_and_spare_snapshots() {
    let mut maker = maker();
    let mut base = maker.noise(affordable(4000), 64);
    let (_folder, path, _) = saved(&base);
    let (mut index, first, size) =
        (IvfIndex::load(&path).unwrap(), base.clone(), path.metadata().unwrap().len());
    let snapshot = index.reader().snapshot();
    index.rebuild().unwrap();
    for round in 0..if is_reduced() { 2 } else { 30 } {
        let chosen = maker.rng.choose_multiple(0..base.nrows(), base.nrows() / 20);
        let (old, rows) = (base.row(chosen[0]).to_vec(), maker.noise(chosen.len(), 64));
        chosen.iter().zip(rows.rows()).for_each(|(&at, row)| base.row_mut(at).assign(&row));
        index.upsert(chosen.iter().map(|&at| at as u64), &rows).unwrap();
        index.set_label(7, &format!("round {round}")).unwrap();
        assert!(holds(&fs::read(&path).unwrap(), &old));
        index.save(&path).unwrap();
        assert!(!holds(&fs::read(&path).unwrap(), &old));
        assert_eq!(IvfIndex::load(&path).unwrap().label(7), index.label(7));
    }
    assert!(path.metadata().unwrap().len() < size * 14 / 10);

    let queries = first.slice(s![..20, ..]);
    for (index, base) in
        [(&*snapshot, &first), (&index, &base), (&IvfIndex::load(&path).unwrap(), &base)]
    {
        assert_exact(
            &index.search_batch(queries, 5, &every_list()).unwrap(),
            base.view(),
            queries,
            5,
            Metric::L2,
        );
        assert!(index.verify().is_ok() && !index.is_outdated());
    }

    index.remove(0..base.nrows() as u64 * 3 / 4).unwrap();
    index.save(&path).unwrap();
    assert!(path.metadata().unwrap().len() < size / 2);
}

#[test]
fn a_reader_that_meets_an_erased_row_looks_again_and_a_stale_writer_is_told() {
    let base = clustered(500, 16, 5, 0.5);
    let (_folder, path, mut writer) = saved(&base);
    let [mut reader, mut rival] = [(); 2].map(|()| IvfIndex::load(&path).unwrap());
    let query = base.row(7).to_vec();
    let nearest = |index: &IvfIndex| index.search(&query, 1, &every_list()).map(|hits| hits[0].id);
    assert_eq!(nearest(&reader).unwrap(), 7);
    rival.set_label(1, "unsaved").unwrap();

    writer.remove([7]).unwrap();
    writer.add_keyed(["new"], &query).unwrap();
    writer.save(&path).unwrap();
    assert!(nearest(&reader).unwrap() == 500 && reader.is_outdated());
    assert_error(reader.remove([1]), &["another writer"]);
    assert!(reader.refresh().unwrap() && !reader.refresh().unwrap() && !reader.is_outdated());
    assert_eq!((reader.key(500), reader.contains(7)), (Some("new"), false));

    for outcome in [nearest(&rival).map(drop), rival.save(&path), rival.refresh().map(drop)] {
        assert_error(outcome, &["another writer", "saved.index"]);
    }
    assert_eq!(nearest(&IvfIndex::load(&path).unwrap()).unwrap(), 500);

    // So many removals make the writer put a new file in the old one's place.
    writer.remove(100..450).unwrap();
    writer.save(&path).unwrap();
    assert!(reader.refresh().unwrap() && reader.len() == 150 && !reader.refresh().unwrap());
    writer.save_copy(path.with_extension("backup")).unwrap();
    writer.remove([500]).unwrap();
    writer.save(&path).unwrap();
    reader.save_copy(path.with_extension("copy")).unwrap();
    assert_eq!(
        ["backup", "copy"].map(|name| IvfIndex::load(path.with_extension(name)).unwrap().len()),
        [150, 149]
    );
}

/// Each save moves two rows to one new place, so a reader that saw half of one would find them apart.
#[test]
fn readers_of_the_file_see_each_save_whole_while_writers_take_turns() {
    let (_folder, path, _) = saved(&clustered(400, 16, 5, 0.5));
    let (saves, is_done) = (if is_reduced() { 3 } else { 40 }, AtomicBool::new(false));
    let write = || {
        let turn = IvfIndex::lock_file(&path).unwrap();
        let mut index = IvfIndex::load(&path).unwrap();
        let far = [index.len() as f32; 16];
        index.upsert([0, 1], &[far, far]).unwrap();
        index.add_rows(&[0.0; 16]).unwrap();
        index.save(&path).unwrap();
        drop(turn);
    };
    write();
    let read = |index: &IvfIndex| {
        let hits = index.search(&[1000.0; 16], 2, &every_list()).unwrap();
        assert!(ids(&hits) == [0, 1] && hits[0].distance == hits[1].distance, "{hits:?}");
    };
    let kept = IvfIndex::load(&path).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) {
                read(&kept);
                read(&IvfIndex::load(&path).unwrap());
            }
        });
        let writers = [(); 2].map(|()| scope.spawn(|| (0..saves).for_each(|_| write())));
        let outcomes = writers.map(|writer| writer.join());
        is_done.store(true, Relaxed);
        outcomes.into_iter().for_each(Result::unwrap);
    });
    assert_eq!(IvfIndex::load(&path).unwrap().len(), 401 + 2 * saves);
}

#[cfg(unix)]
#[test]
fn a_file_with_a_second_name_is_left_to_that_name_and_a_device_is_refused() {
    let (folder, path, mut index) = saved(&clustered(100, 4, 2, 0.5));
    let backup = folder.path().join("backup");
    fs::hard_link(&path, &backup).unwrap();
    index.remove([3]).unwrap();
    assert_error(index.save("/dev/null"), &["pipe or a device"]);
    index.save(&path).unwrap();
    assert_eq!([backup, path].map(|path| IvfIndex::load(path).unwrap().len()), [100, 99]);
}

/// The points 0 to 499 on a line, and a second handle on their file.
fn line() -> (TempDir, PathBuf, IvfIndex, IvfIndex) {
    let (folder, path, writer) = saved(&Array2::from_shape_fn((500, 1), |(at, _)| at as f32));
    let reader = IvfIndex::load(&path).unwrap();
    (folder, path, writer, reader)
}

#[test]
fn a_search_within_a_radius_sees_one_state_though_the_file_changes_between_its_rounds() {
    let (_folder, path, writer, reader) = line();
    let (calls, writer) = (AtomicUsize::new(0), Mutex::new(writer));
    let second_round = AtomicUsize::new(usize::MAX);
    let params = SearchParams::recall(1.0).filter(|_| {
        if calls.fetch_add(1, Relaxed) == second_round.load(Relaxed) {
            let mut writer = writer.lock().unwrap();
            writer.remove([0, 250]).unwrap();
            writer.save(&path).unwrap();
        }
        true
    });
    // The first round is a search for 16 hits, which is enough for the first query only.
    let queries = [[-8.0], [250.0]];
    reader.search_batch(&queries, 16, &params).unwrap();
    second_round.store(calls.swap(0, Relaxed), Relaxed);
    let found = reader.search_batch_within(&queries, 10.5, &params).unwrap();
    assert!(reader.is_outdated());
    assert_eq!((ids(&found[0]), found[1].len()), (vec![1, 2], 20));
}

#[test]
fn an_outdated_index_refuses_what_it_would_lose_or_misnumber() {
    let (_folder, path, mut writer, mut reader) = line();
    writer.upsert([7], &[1000.0]).unwrap();
    writer.save(&path).unwrap();
    assert_error(reader.all_neighbors(1, &SearchParams::recall(1.0)), &["another writer"]);
    assert_error(reader.set_label(1, "one"), &["another writer"]);
    assert_error(reader.set_column_names(vec!["x".into()]), &["another writer"]);
    assert!(reader.refresh().unwrap());
    assert_eq!(reader.all_neighbors(1, &SearchParams::recall(1.0)).unwrap()[7][0].id, 499);

    writer.upsert([7], &[2000.0]).unwrap();
    writer.save(&path).unwrap();
    assert_eq!(*reader.row(7).unwrap(), [2000.0]);
    reader.set_frozen(true);
    assert_error(reader.save(&path), &["another writer"]);
}

#[test]
fn freezing_leaves_an_outdated_index_usable_and_outlasts_a_refresh() {
    let (_folder, path, mut writer, mut reader) = line();
    let mut move_row = |value: f32| {
        writer.upsert([7], &[value]).unwrap();
        writer.save(&path).unwrap();
    };
    move_row(1000.0);
    assert_eq!(*reader.row(7).unwrap(), [1000.0]);
    let copy = path.with_extension("copy");
    for is_frozen in [false, true] {
        reader.set_frozen(is_frozen);
        assert_eq!(ids(&reader.search(&[999.0], 1, &every_list()).unwrap()), [7]);
        reader.save_copy(&copy).unwrap();
        assert_eq!(IvfIndex::load(&copy).unwrap().is_frozen(), is_frozen);
    }
    move_row(2000.0);
    reader.save_copy(&copy).unwrap();
    assert!(IvfIndex::load(&copy).unwrap().is_frozen());
    assert!(reader.refresh().unwrap() && reader.is_frozen());

    // So many removals replace the file.
    writer.remove(100..450).unwrap();
    writer.save(&path).unwrap();
    assert!(reader.refresh().unwrap() && reader.is_frozen() && reader.len() == 150);

    // Once it is saved, the flag follows the file again.
    reader.save(&path).unwrap();
    assert!(writer.refresh().unwrap() && writer.is_frozen());
    writer.set_frozen(false);
    writer.save(&path).unwrap();
    assert!(reader.refresh().unwrap() && !reader.is_frozen());
}

#[test]
fn a_save_never_undoes_that_of_another_writer() {
    // Each side either saves in place, or removes so many rows that it would replace the file.
    for (first, second) in [(0, 1), (0, 400), (400, 1), (400, 400)] {
        let (folder, path, mut writer, mut rival) = line();
        rival.remove(0..second).unwrap();
        // This reads the lists, which the other writer's save may erase.
        rival.verify().unwrap();
        writer.remove(0..first).unwrap();
        writer.add([900], &[900.0]).unwrap();
        writer.save(&path).unwrap();

        fs::create_dir(folder.path().join("inner")).unwrap();
        for name in ["saved.index", "inner/../saved.index"] {
            let outcome = rival.save(folder.path().join(name));
            assert_error(outcome, &["another writer", "lock_file", "save_copy"]);
        }
        let stored = IvfIndex::load(&path).unwrap();
        assert!(stored.contains(900) && stored.len() as u64 == 501 - first);

        let other = folder.path().join("other.index");
        rival.save(&other).unwrap();
        assert_eq!(IvfIndex::load(&other).unwrap().len() as u64, 500 - second);
    }
}

#[test]
fn a_save_follows_a_rebuild_a_snapshot_saved_elsewhere_and_the_deletion_of_its_file() {
    let (_folder, path, mut writer, _) = line();
    writer.reader().snapshot().save(path.with_extension("snapshot")).unwrap();
    writer.rebuild().unwrap();
    writer.save(&path).unwrap();
    fs::remove_file(&path).unwrap();
    writer.remove([7]).unwrap();
    writer.save(&path).unwrap();
    assert_eq!(IvfIndex::load(&path).unwrap().len(), 499);
}

#[test]
fn a_save_in_place_deletes_what_a_killed_full_save_has_left() {
    let (folder, path, mut writer, _) = line();
    // The name has the CRC-32 of "saved.index".
    let left = folder.path().join(".tmp2dde627c-0");
    fs::copy(&path, &left).unwrap();
    writer.remove([7]).unwrap();
    writer.save(&path).unwrap();
    assert!(!left.exists());
}
