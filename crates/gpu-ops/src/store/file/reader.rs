//! Reads an index's file, and checks each section against its checksum.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use super::{ALIGNMENT, Format, METRICS, checksum, io_error, open, padding, split_strings};
use crate::Metric;
use crate::driver::Pod;
use crate::driver::internal::Aligned;
use crate::error::{GpuError, Result};
use crate::store::column::Column;
use crate::store::pages::Paged;

/// The signature, the version and the number of sections.
const PREFIX: usize = 16;
const MAX_SECTIONS: usize = 1024;
/// The first version that has named sections.
const NAMED_SINCE: u32 = 2;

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

    /// Opens what [`Writer::into_bytes`](super::Writer::into_bytes) gave, as a part of the file at `path`.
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
        this.require(count as usize <= MAX_SECTIONS, "its header is damaged")?;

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
        let [bytes, sum] = next.ok_or_else(|| self.invalid(format_args!("it has no {name}")))?;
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

    /// What [`Writer::named_strings`](super::Writer::named_strings) added, if there is such a section.
    pub fn named_strings(&mut self, name: &str) -> Result<Option<Vec<String>>> {
        self.named(name)?.map(|bytes| self.strings(name, &bytes)).transpose()
    }

    fn strings(&self, name: &str, bytes: &[u8]) -> Result<Vec<String>> {
        split_strings(bytes).ok_or_else(|| self.invalid(format_args!("its {name} are not text")))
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
        metric
            .copied()
            .ok_or_else(|| self.invalid(format_args!("its metric, {number}, is unknown")))
    }

    /// Refuses the file if it has sections that were not read, and that cannot be done without.
    pub fn finish(mut self) -> Result<()> {
        let is_required =
            |name: &&String| name.starts_with(|first: char| first.is_ascii_uppercase());
        if let Some(name) = self.unread_named()?.keys().find(is_required).cloned() {
            let reason =
                format!("this release cannot read its section {name:?}: upgrade gpu-accel");
            return Err(self.invalid(reason));
        }
        self.require(self.sections.len() == 0, "it has more sections than it should")
    }

    /// Refuses the file for `reason`, unless `condition` holds.
    pub fn require(&self, condition: bool, reason: impl std::fmt::Display) -> Result<()> {
        if condition { Ok(()) } else { Err(self.invalid(reason)) }
    }

    /// The error that refuses the file for `reason`.
    pub fn invalid(&self, reason: impl std::fmt::Display) -> GpuError {
        GpuError::BadIndexFile { path: self.path.clone(), reason: reason.to_string() }
    }

    fn read_up_to(&mut self, len: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = (&mut self.file).take(len as u64).read_to_end(&mut bytes);
        read.map(|_| bytes).map_err(io_error("read", &self.path))
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}
