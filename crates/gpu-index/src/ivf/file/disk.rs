//! Reading and writing at an offset, which any number of threads may do through one handle.

use std::fs::File;
use std::io;
use std::ops::Range;

/// All that a save does to a file. The tests fail and cut it off at each call.
pub trait Disk {
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;

    /// Adds zeros, or cuts the end off.
    fn set_len(&self, len: u64) -> io::Result<()>;

    /// Returns once all the earlier calls would outlast a power cut.
    fn sync(&self) -> io::Result<()>;
}

impl Disk for File {
    #[cfg(unix)]
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(self, bytes, offset)
    }

    #[cfg(windows)]
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        io::Write::write_all(&mut At(self, offset), bytes)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        Self::set_len(self, len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

#[cfg(unix)]
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
pub fn read_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    io::Read::read_exact(&mut At(file, offset), bytes)
}

/// Asks the system to start reading `extent` into the page cache, where it supports such a hint.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn read_ahead(file: &File, extent: Range<u64>) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(
        file,
        extent.start,
        (extent.end - extent.start).try_into().ok(),
        rustix::fs::Advice::WillNeed,
    );
}

/// A file, with a position of its own.
#[cfg(windows)]
struct At<'a>(&'a File, u64);

#[cfg(windows)]
impl io::Read for At<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_read(self.0, bytes, self.1)
            .inspect(|&len| self.1 += len as u64)
    }
}

#[cfg(windows)]
impl io::Write for At<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        std::os::windows::fs::FileExt::seek_write(self.0, bytes, self.1)
            .inspect(|&len| self.1 += len as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
