//! A file's bytes, shared by several readers that each have their own position.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use flate2::read::MultiGzDecoder;

/// Bytes that are read once, from start to end.
pub type Stream = Box<dyn Read + Send + Sync>;

trait Bytes: Read + Seek + Send {}

impl<B: Read + Seek + Send> Bytes for B {}

/// A position in a file. A clone has its own.
#[derive(Clone)]
pub struct Source {
    bytes: Arc<Mutex<dyn Bytes>>,
    position: u64,
    len: u64,
}

impl Source {
    /// The first `len` of `bytes`, from their start.
    pub fn new(bytes: impl Read + Seek + Send + 'static, len: u64) -> Self {
        Self { bytes: Arc::new(Mutex::new(bytes)), position: 0, len }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes from here to the end.
    pub fn remaining(&self) -> u64 {
        self.len.saturating_sub(self.position)
    }

    /// A clone that is `bytes` further on.
    pub fn after(&self, bytes: u64) -> Self {
        Self { position: self.position.saturating_add(bytes), ..self.clone() }
    }

    /// The next `count` bytes, or as many as there are. The position stays.
    pub fn peek(&self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(count.min(self.remaining()) as usize)?;
        self.clone().take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn is_gzip(&self) -> io::Result<bool> {
        Ok(self.peek(3)? == [0x1f, 0x8b, 8])
    }

    /// The bytes from here on, unpacked if they are gzip.
    pub fn decompressed(&self) -> io::Result<Stream> {
        if self.is_gzip()? {
            Ok(Box::new(MultiGzDecoder::new(self.clone())))
        } else {
            Ok(Box::new(self.clone()))
        }
    }

    pub fn read_array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.remaining().min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.seek(SeekFrom::Start(self.position))?;
        let count = bytes.read(&mut buffer[..wanted])?;
        if count == 0 {
            // The file has been cut short since it was opened.
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
