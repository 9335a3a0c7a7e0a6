//! The file of `IvfIndex`. One that opens may give poor answers and may refuse a change, but must not panic
//! or hang.
//!
//! Its parts lead to one another by offsets and checksums, which mutation would never get right. So an input
//! is a list of bytes to change in a sound file, whose checksums are then mended.

#![no_main]

use std::ops::Range;
use std::sync::LazyLock;

use gpu_index::{IvfBuilder, IvfConfig, IvfIndex, Metric, VectorIndex};
use twox_hash::XxHash3_128;

/// Header, root, its header, a section, the settings, their header, and a section of those.
const DEEPEST_NESTING: usize = 7;

/// A file, and where each of its checksums lies, with the bytes that it covers.
struct Sound {
    bytes: Vec<u8>,
    sums: Vec<(usize, Range<usize>)>,
}

static FILES: LazyLock<[Sound; 2]> =
    LazyLock::new(|| [Metric::L2, Metric::InnerProduct].map(sound));

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (changes, choice) = gpu_fuzz::split(input);
    let Sound { bytes, sums } = &FILES[usize::from(choice & 1)];
    let mut bytes = bytes.clone();
    // From the end, where the root is.
    for &[low, high, byte] in changes.as_chunks().0 {
        let at = bytes.len() - 1 - usize::from(u16::from_le_bytes([low, high])) % bytes.len();
        bytes[at] = byte;
    }
    for (at, covered) in (0..DEEPEST_NESTING).flat_map(|_| sums) {
        let sum = checksum(&bytes[covered.clone()]);
        bytes[*at..][..8].copy_from_slice(&sum);
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();

    let Ok(mut index) = IvfIndex::load(&file) else { return };
    drop(index.verify());
    drop(index.remove(index.ids().last()));
    drop(index.save(&file));
    gpu_fuzz::exercise(&mut index);
    drop((choice & 2 != 0).then(|| index.rebuild()));
});

fn sound(metric: Metric) -> Sound {
    let config = IvfConfig::default().metric(metric).half_rows(metric == Metric::L2);
    let mut builder = IvfBuilder::new(config).unwrap();
    builder
        .add_rows(&Vec::from_iter((0..130u16).map(|at| [at % 13, at / 13].map(f32::from))))
        .unwrap();
    builder.sample_queries(&[[90.0, 1.0]; 16]).unwrap();
    let (mut index, file) = (builder.build().unwrap(), tempfile::NamedTempFile::new().unwrap());
    index.set_label(3, "three").unwrap();
    index.remove([5]).unwrap();
    index.save(&file).unwrap();

    let bytes = std::fs::read(&file).unwrap();
    let word = |at: usize| usize::from_le_bytes(bytes[at..][..8].try_into().unwrap());
    let mut sums = vec![(48, 0..48), (4096 + 48, 4096..4096 + 48)];
    for at in 0..bytes.len() - 24 {
        let block = word(at)..word(at).saturating_add(word(at + 8));
        if bytes.get(block.clone()).is_some_and(|block| checksum(block) == bytes[at + 16..][..8]) {
            sums.push((at + 16, block));
        }
        if bytes[at..].starts_with(b"GPUAPART") {
            let table = at + 16..at + 16 + 16 * usize::from(bytes[at + 12]);
            let mut start = at + (table.end + 8 - at).next_multiple_of(64);
            for entry in table.clone().step_by(16) {
                sums.push((entry + 8, start..start + word(entry)));
                start += word(entry).next_multiple_of(64);
            }
            sums.push((table.end, at..table.end));
        }
    }
    Sound { bytes, sums }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    (XxHash3_128::oneshot(bytes) as u64).to_le_bytes()
}
