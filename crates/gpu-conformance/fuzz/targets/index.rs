//! The files of `GraphIndex` and `FlatIndex`. One that opens may give poor answers and may refuse a
//! change, but must not panic or hang.
//!
//! A mutated file would nearly always stop at a checksum, and most of its bytes would be bulk that no
//! branch reads. So an input is usually a recipe for the sections, and gets a right header.

#![no_main]

use std::io::Write;

use gpu_index::{GraphIndex, ops::FlatIndex};
use twox_hash::XxHash3_128;

// The bits of an input's last byte.
const FLAT: u8 = 1;
const MAPPED: u8 = 2;
const REBUILT: u8 = 4;
const VERSION_2: u8 = 8;
/// The input is the file itself, and only the checksum of its header is mended.
const LITERAL: u8 = 128;

/// Those of a graph with six layers. They bound a file at 2 MiB.
const MOST_SECTIONS: usize = 30;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (input, choice) = gpu_fuzz::split(input);
    let is = |flag: u8| choice & flag != 0;
    let bytes = match is(LITERAL) {
        true => with_header_mended(input),
        false => {
            let signature = if is(FLAT) { b"GPUAFLAT" } else { b"GPUACGRF" };
            assemble(signature, if is(VERSION_2) { 2 } else { 1 }, &sections(input))
        }
    };
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&bytes).unwrap();

    if is(FLAT) {
        let Ok(mut index) = FlatIndex::load(&file) else { return };
        gpu_fuzz::exercise(&mut index);
    } else {
        let opened = match is(MAPPED) {
            // SAFETY: the file is this run's own, and is not written again.
            true => unsafe { GraphIndex::load_mapped(&file) },
            false => GraphIndex::load(&file),
        };
        let Ok(mut index) = opened else { return };
        gpu_fuzz::exercise(&mut index);
        drop(index.add_rows(&vec![1.0; index.dim()]));
        drop(is(REBUILT).then(|| index.rebuild()));
    }
});

/// A section's recipe is its length in two bytes, that of a pattern in one, and the pattern to repeat.
fn sections(mut recipe: &[u8]) -> Vec<Vec<u8>> {
    let next = || {
        let (&[low, high, period], rest) = recipe.split_first_chunk()?;
        let pattern;
        (pattern, recipe) = rest.split_at_checked(period.into())?;
        let len = usize::from(u16::from_le_bytes([low, high]));
        let mut section = pattern.repeat(len / pattern.len().max(1) + 1);
        section.resize(len, 0);
        Some(section)
    };
    std::iter::from_fn(next).take(MOST_SECTIONS).collect()
}

fn assemble(signature: &[u8; 8], version: u32, sections: &[Vec<u8>]) -> Vec<u8> {
    let (version, count) = (version.to_le_bytes(), (sections.len() as u32).to_le_bytes());
    let mut file = [&signature[..], &version, &count].concat();
    for section in sections {
        file.extend([(section.len() as u64).to_le_bytes(), checksum(section)].concat());
    }
    file.extend(checksum(&file));
    for section in sections.iter().chain([&Vec::new()]) {
        file.resize(file.len().next_multiple_of(64), 0);
        file.extend(section);
    }
    file
}

fn with_header_mended(file: &[u8]) -> Vec<u8> {
    let mut file = file.to_vec();
    let summed = 16 + 16 * usize::from(file.get(12).copied().unwrap_or(0));
    if let Some((header, rest)) = file.split_at_mut_checked(summed)
        && let Some(sum) = rest.first_chunk_mut()
    {
        *sum = checksum(header);
    }
    file
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    (XxHash3_128::oneshot(bytes) as u64).to_le_bytes()
}
