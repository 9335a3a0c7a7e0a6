//! What is to be read: a file, a pipe, or a folder of Parquet shards.

use std::collections::HashMap;
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use crate::error::{Result, refuse};
use crate::source::Source;
use crate::text::Text;

/// An input that has been opened once, and can be parsed any number of times.
///
/// A pipe is copied to a nameless temporary file, so that it acts as a file does.
#[derive(Clone)]
pub struct Input {
    path: PathBuf,
    /// `None` for a folder.
    source: Option<Source>,
    file: Option<(Arc<File>, Version)>,
    /// Each file that has been opened in a folder, and its version when it was first opened.
    shards: Arc<Mutex<HashMap<PathBuf, Version>>>,
    /// Finding the encoding may take a pass over the file, so it is done once.
    text: Arc<OnceLock<Text>>,
}

/// A file's length, and when it was last written.
#[derive(Clone, Copy, PartialEq)]
struct Version {
    len: u64,
    modified: Option<SystemTime>,
}

fn version(metadata: Metadata) -> Version {
    Version { len: metadata.len(), modified: metadata.modified().ok() }
}

impl Input {
    /// Opens a file, a pipe or a folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if fs::metadata(path)?.is_dir() {
            return Ok(Self::new(path, None));
        }
        let mut file = File::open(path)?;
        let is_seekable = file.stream_position().is_ok();
        if is_seekable { Self::from_file(path, file) } else { Self::from_reader(path, file) }
    }

    /// All that `reader` gives. Its `name` is for messages, and for its extension.
    pub fn from_reader(name: impl AsRef<Path>, mut reader: impl Read) -> Result<Self> {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut reader, &mut copy)?;
        Self::from_file(name.as_ref(), copy)
    }

    /// A file's contents that are in memory already.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self::new(name.as_ref(), Some(Source::new(Cursor::new(bytes), len)))
    }

    fn from_file(path: &Path, file: File) -> Result<Self> {
        let version = version(file.metadata()?);
        let file = Arc::new(file);
        let source = Source::new(file.clone(), version.len);
        Ok(Self { file: Some((file, version)), ..Self::new(path, Some(source)) })
    }

    fn new(path: &Path, source: Option<Source>) -> Self {
        Self { path: path.into(), source, file: None, shards: Arc::default(), text: Arc::default() }
    }

    /// The path or the name that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file that holds its bytes, if one does.
    pub fn file(&self) -> Option<&File> {
        self.file.as_ref().map(|(file, _)| &**file)
    }

    /// Refuses a file that has been written to since it was opened, as what was read may be a mixture.
    pub fn expect_unchanged(&self) -> Result<()> {
        if let Some((file, opened)) = &self.file
            && version(file.metadata()?) != *opened
        {
            refuse!("it changed while it was being read");
        }
        for (name, opened) in self.shards.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            if fs::metadata(self.path.join(name)).map(version).ok() != Some(*opened) {
                refuse!("{} changed while it was being read", name.display());
            }
        }
        Ok(())
    }

    /// A file in the folder.
    #[cfg(feature = "parquet")]
    pub(crate) fn shard(&self, name: &Path) -> Result<Source> {
        let shard = Self::open(self.path.join(name))?;
        if let Some((_, version)) = shard.file {
            let mut shards = self.shards.lock().unwrap_or_else(PoisonError::into_inner);
            shards.entry(name.into()).or_insert(version);
        }
        shard.source()
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.source.is_none()
    }

    pub(crate) fn source(&self) -> Result<Source> {
        Ok(self.source.clone().ok_or(io::Error::from(io::ErrorKind::IsADirectory))?)
    }

    pub(crate) fn text(&self) -> Result<Text> {
        if let Some(text) = self.text.get() {
            return Ok(text.clone());
        }
        let text = Text::new(self.source()?)?;
        Ok(self.text.get_or_init(|| text).clone())
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("path", &self.path).finish_non_exhaustive()
    }
}
