//! The index's file, whole, damaged and forged.

use gpu_conformance::{assert_error, for_seeds};
use tempfile::NamedTempFile;
use twox_hash::XxHash3_128;

use super::*;

const VERSION: u32 = 2;

pub fn saved(index: &GraphIndex) -> Vec<u8> {
    let file = NamedTempFile::new().unwrap();
    index.save(&file).unwrap();
    std::fs::read(file).unwrap()
}

/// The index in `bytes`, read and mapped.
fn open(bytes: &[u8]) -> [Result<GraphIndex, GpuError>; 2] {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    // SAFETY: the file is this function's own, and is only unlinked.
    [GraphIndex::load(&file), unsafe { GraphIndex::load_mapped(&file) }]
}

/// The format as `docs/index-format.md` has it, written again.
#[derive(Clone)]
pub struct Sections(pub Vec<Vec<u8>>);

impl Sections {
    pub fn of(file: &[u8]) -> Self {
        let count = usize::from(file[12]);
        let mut start = (16 + 16 * count + 8).next_multiple_of(64);
        let section = |entry: &[u8]| {
            let len = u64::from_le_bytes(entry[..8].try_into().unwrap()) as usize;
            let next = start + len.next_multiple_of(64);
            file[std::mem::replace(&mut start, next)..][..len].to_vec()
        };
        Self(file[16..].chunks(16).take(count).map(section).collect())
    }

    fn to_file(&self, version: u32) -> Vec<u8> {
        let checksum = |bytes: &[u8]| (XxHash3_128::oneshot(bytes) as u64).to_le_bytes();
        let mut file =
            [&b"GPUACGRF"[..], &version.to_le_bytes(), &(self.0.len() as u32).to_le_bytes()]
                .concat();
        for section in &self.0 {
            file.extend((section.len() as u64).to_le_bytes().into_iter().chain(checksum(section)));
        }
        file.extend(checksum(&file));
        for section in self.0.iter().chain([&Vec::new()]) {
            file.resize(file.len().next_multiple_of(64), 0);
            file.extend(section);
        }
        file
    }
}

/// It has twins, removed and inserted rows, a label and sample queries. From 32 dimensions on it has sketches, and from
/// 520 rows on an upper layer.
fn lived_in(rows: usize, dim: usize, metric: Metric) -> GraphIndex {
    let mut base = clustered(rows, dim, 3, 1.0);
    base.slice_mut(gpu_accel::ndarray::s![..3, ..]).fill(0.25);
    let mut index = build(base.view(), metric);
    let lopsided = clustered(if rows > 100 { 260 } else { 1 }, dim, 1, 0.05);
    index.tune(&lopsided).unwrap();
    index.remove([1, 9]).unwrap();
    index.add_rows(&clustered(2, dim, 1, 1.0)).unwrap();
    index.set_label(4, "vier").unwrap();
    index.set_column_names(Vec::from_iter((0..dim).map(|at| format!("x{at}")))).unwrap();
    index
}

#[test]
fn a_saved_index_opens_as_it_was_and_can_be_changed() {
    let empty = GpuIndexBuilder::new(Default::default()).unwrap().build().unwrap();
    assert!(open(&saved(&empty)).into_iter().all(|index| index.unwrap().is_empty()));
    for metric in METRICS {
        let (mut index, queries) = (lived_in(600, 40, metric), clustered(20, 40, 3, 1.0));
        let hits =
            |index: &GraphIndex| index.search_batch(&queries, 5, &SearchParams::ef(40)).unwrap();
        let bytes = saved(&index);
        assert!(Sections::of(&bytes).to_file(VERSION) == bytes);
        let [read, mapped] = open(&bytes).map(|opened| {
            let mut opened = opened.unwrap();
            assert!(saved(&opened) == bytes);
            assert!(opened.is_tuned() && opened.is_frozen());
            opened.add_rows(&queries).unwrap();
            opened.remove([0, 20]).unwrap();
            saved(&opened)
        });
        assert!(read == mapped && read != bytes);
        // With no links to removed rows to mend, a file has the very same graph.
        index.rebuild().unwrap();
        assert!(open(&saved(&index)).iter().all(|it| hits(it.as_ref().unwrap()) == hits(&index)));
    }
}

/// A row's code is in its own record, and its signs in the sketch of each node that links to it.
#[test]
fn no_code_or_sketch_tells_of_a_removed_row() {
    const CODES: usize = 5;
    const LINKS: usize = 9;
    const SKETCHES: usize = 10;
    let mut index = build(clustered(affordable(2400), 64, 3, 1.0).view(), Metric::L2);
    index.remove((0..index.len() as u64).step_by(41)).unwrap();
    let Sections(sections) = Sections::of(&saved(&index));
    let words = |section: usize| {
        Vec::from_iter(sections[section].as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)))
    };
    assert_eq!(sections[CODES].len(), 64 * index.len());

    // Each bit must be that of the step to the row that its link now leads to.
    let (norms, links) = (words(CODES + 1), words(LINKS));
    let coordinate = |slot: usize, at: usize| {
        let steps = f64::from(sections[CODES][64 * slot + 4 * (at % 16) + at / 16]) - 64.0;
        steps * f64::from(f32::from_bits(norms[4 * slot + 1]))
    };
    for (slot, (links, sketch)) in links.chunks(32).zip(sections[SKETCHES].chunks(512)).enumerate()
    {
        for (j, &link) in links.iter().enumerate() {
            for at in 0..64 {
                let rise = coordinate(link as usize, at) - coordinate(slot, at);
                let is_set = sketch[256 + at / 8 * 32 + j % 8 * 4 + j / 8] >> (at % 8) & 1 == 1;
                assert!(rise.abs() < 1e-6 || is_set == (rise > 0.0), "{slot} to {link}");
            }
        }
    }
}

#[test]
fn any_changed_byte_and_any_truncation_is_refused() {
    let bytes = saved(&lived_in(20, 2, Metric::L2));
    let refused = |bytes: &[u8], at| assert!(open(bytes).iter().all(Result::is_err), "{at}");
    for at in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[at] ^= 1 << (at % 8);
        refused(&changed, at);
        refused(&bytes[..at], at);
    }
    let [newer, short, other] =
        [&Sections::of(&bytes).to_file(VERSION + 1), &bytes[..900], b"\x93NUMPY"]
            .map(|bytes| open(bytes).into_iter());
    newer.for_each(|error| assert_error(error, &["version 3", "upgrade"]));
    short.for_each(|error| assert_error(error, &["truncated", "900 bytes"]));
    other.for_each(|error| assert_error(error, &["does not start as a graph index"]));
    assert_error(GraphIndex::load("no such index"), &["cannot read no such index"]);
}

#[test]
fn an_unknown_section_is_skipped_and_not_saved_again_unless_its_name_says_it_is_needed() {
    let bytes = saved(&build(clustered(5, 2, 1, 1.0).view(), Metric::L2));
    let with_section = |name: &str| {
        let mut sections = Sections::of(&bytes);
        let names = sections.0.last_mut().unwrap();
        names.extend((name.len() as u64).to_le_bytes().into_iter().chain(name.bytes()));
        sections.0.push(b"from a later release".to_vec());
        open(&sections.to_file(VERSION))
    };
    assert!(with_section("hints").into_iter().all(|index| saved(&index.unwrap()) == bytes));
    with_section("Needs").into_iter().for_each(|it| assert_error(it, &["\"Needs\"", "upgrade"]));
}

/// `GPU_CONFORMANCE_FORGERIES` sets how many files are tried.
#[test]
fn a_forged_file_with_right_checksums_is_refused_or_is_safe_to_use() {
    let count =
        std::env::var("GPU_CONFORMANCE_FORGERIES").map_or(1500, |count| count.parse().unwrap());
    let originals =
        [(530, 2, Metric::L2), (530, 32, Metric::InnerProduct), (120, 33, Metric::Cosine)]
            .map(|(rows, dim, metric)| Sections::of(&saved(&lived_in(rows, dim, metric))));
    let mut accepted = 0;
    for_seeds(count, |rng| {
        let mut forged = originals[rng.usize(..originals.len())].clone();
        for _ in 0..rng.usize(1..3) {
            let section = rng.usize(..forged.0.len());
            forge(rng, &mut forged.0[section]);
        }
        let Ok(mut index) = open(&forged.to_file(VERSION)).into_iter().nth(rng.usize(..2)).unwrap()
        else {
            return;
        };
        accepted += 1;
        index.set_frozen(rng.bool());
        let rows = Array2::from_shape_simple_fn((3, index.dim()), || rng.f32());
        let some: Vec<_> = index.ids().take(2).collect();
        // Each of these may fail, but none may panic or hang.
        for params in [SearchParams::default(), SearchParams::ef(8).filter(|id| id % 2 == 0)] {
            drop(index.search_batch(&rows, rng.usize(..30), &params));
        }
        if !is_reduced() {
            drop((
                index.add_rows(&rows),
                index.remove(some),
                index.search_batch(&rows, 2, &SearchParams::ef(4)),
            ));
            drop(rng.u8(..8).eq(&0).then(|| index.save(NamedTempFile::new().unwrap())));
            drop(rng.u8(..32).eq(&0).then(|| index.rebuild()));
        }
    });
    assert!(accepted > count / 4 && accepted < count, "{accepted}");
}

#[test]
fn a_forged_row_that_is_not_finite_is_never_built_on() {
    const ROWS: usize = 4;
    let mut forged = Sections::of(&saved(&build(clustered(5, 2, 1, 1.0).view(), Metric::L2)));
    forged.0[ROWS][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    for mut index in open(&forged.to_file(VERSION)).map(Result::unwrap) {
        assert_error(index.rebuild(), &["row 0 of the index", "NaN"]);
        assert_eq!(index.len(), 5);
    }
}

fn forge(rng: &mut Rng, section: &mut Vec<u8>) {
    let floats = [f32::NAN, f32::INFINITY, f32::MAX, -1.0, -f32::NAN].map(f32::to_bits);
    let word = [0, rng.u32(..4), rng.u32(..600), u32::MAX, rng.u32(..), floats[rng.usize(..5)]]
        [rng.usize(..6)];
    let words = section.as_chunks_mut().0;
    match rng.u8(..8) {
        0 => section.resize((section.len() + 4 * rng.usize(..9)).saturating_sub(16), 0),
        1 => section.clear(),
        2 => words.fill(word.to_le_bytes()),
        _ if words.is_empty() => {}
        _ => words[rng.usize(..words.len())] = word.to_le_bytes(),
    }
}
