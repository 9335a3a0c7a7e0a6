//! Writes an index's file.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use twox_hash::XxHash3_128;

use super::{ALIGNMENT, Format, checksum, expect_little_endian, io_error, join_strings, padding};
use crate::array::internal::write_atomically;
use crate::driver::Pod;
use crate::error::Result;
use crate::store::pages::Paged;

const BUFFER_BYTES: usize = 1 << 18;

/// Passes a section's bytes to its argument, a piece at a time. It is called twice, as the checksums
/// come first in a file, so that no section need be copied whole.
type Source<'a> = Box<dyn Fn(&mut dyn FnMut(&[u8])) + 'a>;

/// The sections of a file to be saved.
#[derive(Default)]
pub struct Writer<'a> {
    fixed: Vec<Source<'a>>,
    named: BTreeMap<&'static str, Source<'a>>,
}

fn source<'a, T: Pod>(values: impl AsRef<[T]> + 'a) -> Source<'a> {
    Box::new(move |sink| sink(bytemuck::cast_slice(values.as_ref())))
}

impl<'a> Writer<'a> {
    /// Adds the next section.
    pub fn section<T: Pod>(&mut self, values: impl AsRef<[T]> + 'a) {
        self.fixed.push(source(values));
    }

    /// Adds the next section, of the `pieces` one after another.
    pub fn pieces<T: Pod>(&mut self, pieces: impl Iterator<Item: AsRef<[T]>> + Clone + 'a) {
        self.fixed.push(Box::new(move |sink| {
            pieces.clone().for_each(|piece| sink(bytemuck::cast_slice(piece.as_ref())));
        }));
    }

    /// Adds the next section, of the `chosen` records of `array`.
    pub fn records<T: Pod>(&mut self, array: &'a Paged<T>, chosen: &'a [u32]) {
        self.pieces(chosen.iter().map(|&record| array.get(record as usize)));
    }

    /// Adds a section that a file may lack.
    pub fn named<T: Pod>(&mut self, name: &'static str, values: impl AsRef<[T]> + 'a) {
        self.named.insert(name, source(values));
    }

    /// Adds a named section that holds a list of strings.
    pub fn named_strings<'s>(&mut self, name: &'static str, list: impl Iterator<Item = &'s str>) {
        self.named(name, join_strings(list));
    }

    /// Writes the file. One that exists is replaced only once the new one is whole and on the disk.
    pub fn save(self, format: Format, path: &Path) -> Result<()> {
        let sections = self.with_header(format);
        let write = |file: &mut File| {
            expect_little_endian()?;
            let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
            sections.iter().try_for_each(|section| write_padded(&mut file, section))?;
            file.flush()
        };
        write_atomically(path, |error| error, write).map_err(io_error("write", path))
    }

    /// What the file would hold, to be a part of another.
    pub fn into_bytes(self, format: Format) -> Vec<u8> {
        let mut bytes = Vec::new();
        for section in self.with_header(format) {
            write_padded(&mut bytes, &section).expect("a vector takes any write");
        }
        bytes
    }

    fn with_header(self, format: Format) -> Vec<Source<'a>> {
        let mut sections = self.fixed;
        sections.push(source(join_strings(self.named.keys().copied())));
        sections.extend(self.named.into_values());

        let mut header = format.signature.to_vec();
        header.extend([format.version, sections.len() as u32].map(u32::to_le_bytes).concat());
        for section in &sections {
            let mut len = 0;
            let mut hasher = XxHash3_128::new();
            section(&mut |piece| {
                len += piece.len() as u64;
                hasher.write(piece);
            });
            header.extend([len, hasher.finish_128() as u64].map(u64::to_le_bytes).concat());
        }
        header.extend(checksum(&header).to_le_bytes());
        sections.insert(0, source(header));
        sections
    }
}

impl std::fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Writer").field("named", &self.named.keys()).finish_non_exhaustive()
    }
}

fn write_padded(file: &mut impl Write, section: &Source<'_>) -> io::Result<()> {
    let mut len = 0;
    let mut outcome = Ok(());
    section(&mut |piece| {
        if outcome.is_ok() {
            len += piece.len();
            outcome = file.write_all(piece);
        }
    });
    outcome.and_then(|()| file.write_all(&[0; ALIGNMENT][..padding(len)]))
}
