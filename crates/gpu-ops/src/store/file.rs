//! An index's file: a header, then arrays, each under a checksum. `docs/index-format.md` has the layout.
//!
//! The sections that every file of a kind has come first, in a fixed order. From version 2 on, a list of
//! names follows, and a section for each name. A reader skips a name that it does not know, unless that
//! starts with a capital letter, which says that the file would be misread without it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;
use twox_hash::XxHash3_128;

use super::column::Column;
use super::pages::Paged;
use crate::Metric;
use crate::array::write_atomically;
use crate::driver::Pod;
use crate::driver::cpu::Aligned;
use crate::error::{GpuError, Result};

/// The header and each section are padded with zeros to a multiple of this many bytes.
const ALIGNMENT: usize = 64;
/// The signature, the version and the number of sections.
const PREFIX: usize = 16;
const BUFFER_BYTES: usize = 1 << 18;
const MOST_SECTIONS: usize = 1024;
/// The first version that has named sections.
const NAMED_SINCE: u32 = 2;
/// A file stores a metric as its index in this list.
const METRICS: [Metric; 3] = [Metric::L2, Metric::Cosine, Metric::InnerProduct];

/// A kind of index file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Its first bytes.
    pub signature: [u8; 8],
    /// The version that is written, and the newest that is read.
    pub version: u32,
    /// What messages call it, such as "a graph index".
    pub name: &'static str,
}

impl Format {
    /// Whether the file at `path` starts with the signature. It is false if the file cannot be read.
    pub fn is_stored_at(self, path: &Path) -> bool {
        let mut start = [0; 8];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == self.signature
    }
}

/// What [`Reader::metric`] turns back into `metric`.
pub fn metric_number(metric: Metric) -> u32 {
    METRICS.iter().take_while(|&&other| other != metric).count() as u32
}

/// The low 64 bits of XXH3-128.
pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_128::oneshot(bytes) as u64
}

fn padding(len: usize) -> usize {
    len.wrapping_neg() % ALIGNMENT
}

/// Names the file and what was being done to it.
pub fn io_error(action: &'static str, path: &Path) -> impl Fn(io::Error) -> GpuError {
    move |source| GpuError::Io { action, path: path.into(), source: source.into() }
}

/// The arrays are written and mapped as they lie in memory.
pub fn expect_little_endian() -> io::Result<()> {
    if cfg!(target_endian = "big") {
        return Err(io::Error::other("index files need a little-endian processor"));
    }
    Ok(())
}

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

trait Input: Read + std::fmt::Debug {}

impl<T: Read + std::fmt::Debug> Input for T {}

/// A file whose header has been checked, and whose sections are read in order.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: Box<dyn Input>,
    map: Option<Arc<Mmap>>,
    /// The length and the checksum of each section still to be read.
    sections: std::vec::IntoIter<[u64; 2]>,
    position: usize,
    version: u32,
    /// The named sections that have not been asked for yet, once the fixed ones have been read.
    named: Option<BTreeMap<String, Column<u8>>>,
}

impl Reader {
    /// Opens a file whose sections will be copied into memory.
    pub fn open(format: Format, path: &Path) -> Result<Self> {
        let (file, size) = open(path)?;
        Self::new(format, path, Box::new(file), size)
    }

    /// Opens what [`Writer::into_bytes`] gave, as a part of the file at `path`.
    pub fn of_bytes(format: Format, path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let size = bytes.len() as u64;
        Self::new(format, path, Box::new(Cursor::new(bytes)), size)
    }

    fn new(format: Format, path: &Path, file: Box<dyn Input>, size: u64) -> Result<Self> {
        let mut this = Self {
            path: path.into(),
            file,
            map: None,
            sections: Vec::new().into_iter(),
            position: 0,
            version: 0,
            named: None,
        };

        let mut header = this.read_up_to(PREFIX)?;
        let signed =
            !header.is_empty() && header.iter().zip(format.signature).all(|(a, b)| *a == b);
        this.require(signed, format_args!("it does not start as {} does", format.name))?;
        this.require(header.len() == PREFIX, "it is truncated")?;
        let [version, count]: [u32; 2] = bytemuck::pod_read_unaligned(&header[8..]);
        if version > format.version {
            let path = path.into();
            let newest = format.version;
            return Err(GpuError::NewerIndexFile { path, found: version, newest });
        }
        this.version = version;
        this.require(count as usize <= MOST_SECTIONS, "its header is damaged")?;

        let summed = PREFIX + 16 * count as usize;
        this.position = (summed + 8).next_multiple_of(ALIGNMENT);
        header.extend(this.read_up_to(this.position - PREFIX)?);
        this.require(header.len() == this.position, "it is truncated, or its header is damaged")?;
        let (sum, zeros) = header[summed..].split_at(8);
        let intact = sum == checksum(&header[..summed]).to_le_bytes() && is_zero(zeros);
        this.require(intact, "its header is damaged")?;

        let sections: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&header[PREFIX..summed]);
        let padded = |&[len, _]: &[u64; 2]| u128::from(len).next_multiple_of(ALIGNMENT as u128);
        let expected = this.position as u128 + sections.iter().map(padded).sum::<u128>();
        let fault = if expected > size.into() { "it is truncated" } else { "it is too long" };
        let sizes = format_args!("{fault}: it has {size} bytes, and its header says {expected}");
        this.require(expected == size.into(), sizes)?;
        this.require(usize::try_from(size).is_ok(), "it is too large for this machine")?;
        this.sections = sections.into_iter();
        Ok(this)
    }

    /// Opens a file whose sections will be used where they lie.
    ///
    /// # Safety
    ///
    /// Nothing may write to the file or truncate it while any of its columns lives.
    pub unsafe fn map(format: Format, path: &Path) -> Result<Self> {
        let (file, size) = open(path)?;
        let file = Arc::new(file);
        let mut this = Self::new(format, path, Box::new(file.clone()), size)?;
        // SAFETY: the caller promises that the file stays as it is.
        let map = unsafe { Mmap::map(&*file) }.map_err(io_error("map", path))?;
        this.map = Some(Arc::new(map));
        Ok(this)
    }

    /// The next section, which messages call `name`. It must have `len` elements, if that is given.
    pub fn section<T: Pod>(&mut self, name: &str, len: Option<usize>) -> Result<Column<T>> {
        let next = self.sections.next();
        let [bytes, sum] = next.ok_or_else(|| self.bad(format_args!("it has no {name}")))?;
        let (bytes, found) = (bytes as usize, bytes as usize / size_of::<T>());
        let fits = bytes % size_of::<T>() == 0 && len.is_none_or(|len| len == found);
        self.require(fits, format_args!("the section of its {name} has a wrong length"))?;

        let range = self.position..self.position + bytes;
        self.position = range.end + padding(bytes);
        let (column, padded_with_zeros) = if let Some(map) = &self.map {
            (Column::mapped(map.clone(), range.clone()), is_zero(&map[range.end..self.position]))
        } else {
            let mut values = Aligned::zeroed(found)?;
            let read = self.file.read_exact(bytemuck::cast_slice_mut(&mut values));
            read.map_err(io_error("read", &self.path))?;
            (values.into(), is_zero(&self.read_up_to(padding(bytes))?))
        };
        let intact = padded_with_zeros && checksum(bytemuck::cast_slice::<T, _>(&column)) == sum;
        self.require(intact, format_args!("the section of its {name} is damaged"))?;
        Ok(column)
    }

    /// The next section, which must hold `len` records of `width` elements.
    pub fn records<T: Pod>(&mut self, name: &str, len: usize, width: usize) -> Result<Paged<T>> {
        Paged::from_column(self.section(name, Some(len.saturating_mul(width)))?, width, len)
    }

    /// The section called `name`, if there is one. All the fixed sections must have been read.
    pub fn named<T: Pod>(&mut self, name: &str) -> Result<Option<Vec<T>>> {
        let Some(bytes) = self.unread_named()?.remove(name) else { return Ok(None) };
        let fits = bytes.len() % size_of::<T>() == 0;
        self.require(fits, format_args!("the section of its {name} has a wrong length"))?;
        Ok(Some(bytemuck::pod_collect_to_vec(&bytes)))
    }

    /// What [`Writer::named_strings`] added, if there is such a section.
    pub fn named_strings(&mut self, name: &str) -> Result<Option<Vec<String>>> {
        self.named(name)?.map(|bytes| self.strings(name, &bytes)).transpose()
    }

    fn strings(&self, name: &str, bytes: &[u8]) -> Result<Vec<String>> {
        split_strings(bytes).ok_or_else(|| self.bad(format_args!("its {name} are not text")))
    }

    fn unread_named(&mut self) -> Result<&mut BTreeMap<String, Column<u8>>> {
        const NAMES: &str = "sections' names";
        if self.named.is_none() && self.version >= NAMED_SINCE {
            let names = self.section::<u8>(NAMES, None)?;
            let mut named = BTreeMap::new();
            for name in self.strings(NAMES, &names)? {
                let bytes = self.section(&format!("{name:?}"), None)?;
                let is_new = !named.contains_key(&name);
                self.require(is_new, format_args!("it has two sections called {name:?}"))?;
                named.insert(name, bytes);
            }
            self.named = Some(named);
        }
        Ok(self.named.get_or_insert_default())
    }

    /// The metric that the file calls `number`.
    pub fn metric(&self, number: u64) -> Result<Metric> {
        let metric = usize::try_from(number).ok().and_then(|number| METRICS.get(number));
        metric.copied().ok_or_else(|| self.bad(format_args!("its metric, {number}, is unknown")))
    }

    /// Refuses the file if it has sections that were not read, and that cannot be done without.
    pub fn finish(mut self) -> Result<()> {
        let is_required =
            |name: &&String| name.starts_with(|first: char| first.is_ascii_uppercase());
        if let Some(name) = self.unread_named()?.keys().find(is_required).cloned() {
            let reason =
                format!("this release cannot read its section {name:?}: upgrade gpu-accel");
            return Err(self.bad(reason));
        }
        self.require(self.sections.len() == 0, "it has more sections than it should")
    }

    /// Refuses the file for `reason`, unless `condition` holds.
    pub fn require(&self, condition: bool, reason: impl std::fmt::Display) -> Result<()> {
        if condition { Ok(()) } else { Err(self.bad(reason)) }
    }

    /// The error that refuses the file for `reason`.
    pub fn bad(&self, reason: impl std::fmt::Display) -> GpuError {
        GpuError::BadIndexFile { path: self.path.clone(), reason: reason.to_string() }
    }

    fn read_up_to(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = (&mut self.file).take(len as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(io_error("read", &self.path))
    }
}

/// The file at `path`, and its length.
pub fn open(path: &Path) -> Result<(File, u64)> {
    let failed = io_error("read", path);
    let file = expect_little_endian().and_then(|()| File::open(path)).map_err(&failed)?;
    let size = file.metadata().map_err(&failed)?.len();
    Ok((file, size))
}

/// Each string as its length in eight bytes, and then its text.
fn join_strings<'a>(list: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for string in list {
        bytes.extend((string.len() as u64).to_le_bytes());
        bytes.extend(string.as_bytes());
    }
    bytes
}

fn split_strings(mut bytes: &[u8]) -> Option<Vec<String>> {
    let mut list = Vec::new();
    while !bytes.is_empty() {
        let (len, rest) = bytes.split_first_chunk()?;
        let (text, rest) = rest.split_at_checked(u64::from_le_bytes(*len).try_into().ok()?)?;
        list.push(str::from_utf8(text).ok()?.to_owned());
        bytes = rest;
    }
    Some(list)
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
