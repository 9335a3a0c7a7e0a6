//! A commit is failed at each of its calls, and cut off after each by a kill and by a power cut.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::disk::Disk;
use crate::random::{mix, uniform};
use crate::{IvfBuilder, IvfIndex, SearchParams, VectorIndex};

const DIM: usize = 8;
const SECRET: &str = "the label of a removed row";
const NEIGHBOUR: &str = "another label on its page";

#[derive(Clone)]
enum Call {
    Write(Vec<u8>, u64),
    SetLen(u64),
    Sync,
}

impl Call {
    fn apply(&self, file: &File) {
        match self {
            Self::Write(bytes, offset) => file.write_at(bytes, *offset).unwrap(),
            Self::SetLen(len) => file.set_len(*len).unwrap(),
            Self::Sync => {}
        }
    }

    /// What is left of it if it stops halfway.
    fn torn(&self) -> Self {
        match self {
            Self::Write(bytes, offset) => Self::Write(bytes[..bytes.len() / 2].to_vec(), *offset),
            _ => Self::Sync,
        }
    }
}

/// A disk that notes its calls, and is full at one of them.
struct Watched {
    file: File,
    calls: RefCell<Vec<Call>>,
    failing: usize,
}

impl Watched {
    fn call(&self, call: Call) -> io::Result<()> {
        let mut calls = self.calls.borrow_mut();
        let fails = calls.len() == self.failing;
        if fails { call.torn() } else { call.clone() }.apply(&self.file);
        calls.push(call);
        if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl Disk for Watched {
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.call(Call::Write(bytes.to_vec(), offset))
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.call(Call::SetLen(len))
    }

    fn sync(&self) -> io::Result<()> {
        self.call(Call::Sync)
    }
}

fn row(number: u64) -> [f32; DIM] {
    std::array::from_fn(|at| uniform(number, at as u64))
}

type State = BTreeMap<u64, (Vec<f32>, Option<String>)>;

/// Every row and label. Each row must be found through its list too.
fn state(index: &IvfIndex) -> State {
    index.verify().unwrap();
    let entry = |id| (id, (index.row(id).unwrap().to_vec(), index.label(id).map(String::from)));
    let state = State::from_iter(index.ids().map(entry));
    let rows: Vec<_> = state.values().map(|entry| entry.0.clone()).collect();
    let found = index.search_batch(&rows, 1, &SearchParams::probes(usize::MAX)).unwrap();
    assert!(found.iter().map(|hits| hits[0].id).eq(state.keys().copied()));
    state
}

/// A file that has had a commit already, so that it has gaps and unused records.
fn old_file(path: &Path) -> Vec<u8> {
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    builder.add_rows(&Vec::from_iter((0..260).map(row))).unwrap();
    let mut index = builder.build().unwrap();
    index.set_label(7, SECRET).unwrap();
    index.set_label(11, NEIGHBOUR).unwrap();
    index.save(path).unwrap();
    index.remove([100, 200]).unwrap();
    index.save(path).unwrap();
    fs::read(path).unwrap()
}

/// Removes, replaces and adds, and commits that on a disk that fails at one call.
fn update(path: &Path, failing: usize) -> (IvfIndex, Vec<Call>, bool) {
    let mut index = IvfIndex::load(path).unwrap();
    index.remove([7, 8, 50]).unwrap();
    index.upsert([9], &row(900)).unwrap();
    index.add_keyed(["a", "b", "c", "d", "e"], &[901, 902, 903, 904, 905].map(row)).unwrap();
    let disk = Watched { file: writable(path), calls: RefCell::default(), failing };
    let shared = index.storage.load().saved.as_ref().unwrap().shared.clone();
    let is_done = index.commit(&shared, &disk).is_ok_and(|is_done| is_done);
    (index, disk.calls.into_inner(), is_done)
}

fn writable(path: &Path) -> File {
    File::options().write(true).open(path).unwrap()
}

fn holds(path: &Path, part: &[u8]) -> bool {
    fs::read(path).unwrap().windows(part.len()).any(|window| window == part)
}

/// Whether the file still holds anything of the rows that [`update`] removes.
fn has_traces(path: &Path) -> bool {
    let holds_row = |id| holds(path, bytemuck::cast_slice(&row(id)[DIM / 2..]));
    holds(path, SECRET.as_bytes()) || [7, 8, 9, 50].into_iter().any(holds_row)
}

#[test]
fn a_full_disk_at_any_call_leaves_the_old_state_or_the_new_and_the_save_can_be_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("index");
    let bytes = old_file(path);
    let old = state(&IvfIndex::load(path).unwrap());
    let (index, calls, is_done) = update(path, usize::MAX);
    let new = state(&index);
    assert!(is_done && calls.len() > 15 && old != new && !has_traces(path));

    let mut outcomes = Vec::new();
    for failing in 0..calls.len() {
        fs::write(path, &bytes).unwrap();
        let (index, _, is_done) = update(path, failing);
        let found = state(&IvfIndex::load(path).unwrap());
        assert!(!is_done && (found == old || found == new) && state(&index) == new, "{failing}");
        outcomes.push(found == new);
        index.save(path).unwrap();
        assert!(state(&IvfIndex::load(path).unwrap()) == new && !has_traces(path), "{failing}");
    }
    assert!(outcomes.is_sorted() && !outcomes[0] && outcomes[calls.len() - 1]);
}

#[test]
fn a_kill_or_a_power_cut_after_any_call_leaves_the_old_state_or_the_new() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("index");
    let bytes = old_file(path);
    let old = state(&IvfIndex::load(path).unwrap());
    let (index, calls, _) = update(path, usize::MAX);
    let new = state(&index);

    for made in 0..=calls.len() {
        let synced = calls[..made].iter().rposition(|call| matches!(call, Call::Sync)).unwrap_or(0);
        // A kill loses nothing that was written. A power cut loses or tears any call since the last sync.
        for seed in 0..4 {
            fs::write(path, &bytes).unwrap();
            let file = writable(path);
            for (at, call) in calls[..made].iter().enumerate() {
                let is_durable = seed == 0 || at < synced;
                let fate = if is_durable { 0 } else { mix(seed, (made * 99 + at) as u64) % 3 };
                match fate {
                    0 => call.apply(&file),
                    1 => call.torn().apply(&file),
                    _ => {}
                }
            }
            let mut survivor = IvfIndex::load(path).unwrap();
            let found = state(&survivor);
            assert!(found == old && made < calls.len() || found == new, "{made}, {seed}");
            survivor.remove([11]).unwrap();
            survivor.save(path).unwrap();
            assert_eq!(has_traces(path), found == old, "{made}, {seed}");
            assert!(state(&IvfIndex::load(path).unwrap()) == state(&survivor));
            // The commit that was cut off had copied that label, and may have written rows that never came to be.
            assert!(!holds(path, NEIGHBOUR.as_bytes()), "{made}, {seed}");
            assert_eq!(
                holds(path, bytemuck::cast_slice(&row(901))),
                found == new,
                "{made}, {seed}"
            );
        }
    }
}

#[test]
fn a_commit_writes_little_however_many_rows_there_are() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("index");
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    builder.add_rows(&Vec::from_iter((0..40_000).map(row))).unwrap();
    builder.build().unwrap().save(path).unwrap();
    let (_, calls, is_done) = update(path, usize::MAX);
    let written =
        calls.iter().map(|call| if let Call::Write(bytes, _) = call { bytes.len() } else { 0 });
    assert!(is_done && 10 * written.sum::<usize>() < fs::read(path).unwrap().len());
}

#[test]
fn after_a_kill_a_reader_writes_nothing_and_a_writer_finishes_the_erasure_on_opening() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("index");
    let bytes = old_file(path);
    let (_, calls, _) = update(path, usize::MAX);

    let mut unfinished = 0;
    for made in 0..=calls.len() {
        fs::write(path, &bytes).unwrap();
        calls[..made].iter().for_each(|call| call.apply(&writable(path)));
        let left = fs::read(path).unwrap();
        let found = state(&IvfIndex::load(path).unwrap());
        assert!(fs::read(path).unwrap() == left, "{made}");
        let is_removed = !found.contains_key(&7);
        unfinished += usize::from(is_removed && has_traces(path));

        let _lock = IvfIndex::lock_file(path).unwrap();
        assert!(state(&IvfIndex::load(path).unwrap()) == found, "{made}");
        assert_eq!(has_traces(path), !is_removed, "{made}");
    }
    assert!(unfinished > 0);
}

#[test]
fn the_header_of_a_killed_commit_is_synced_before_anything_is_erased() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("index");
    let bytes = old_file(path);
    let (_, calls, _) = update(path, usize::MAX);
    let switch = calls.iter().position(|call| matches!(call, Call::Write(_, 0))).unwrap();
    fs::write(path, &bytes).unwrap();
    calls[..=switch].iter().for_each(|call| call.apply(&writable(path)));

    let index = IvfIndex::load(path).unwrap();
    let disk = Watched { file: writable(path), calls: RefCell::default(), failing: usize::MAX };
    let shared = index.storage.load().saved.as_ref().unwrap().shared.clone();
    assert!(index.commit(&shared, &disk).unwrap());
    assert!(matches!(disk.calls.into_inner()[0], Call::Sync));
}
