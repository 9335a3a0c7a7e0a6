//! An index of whichever kind a file holds.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::Result;
use gpu_accel::prelude::*;

use crate::{input, progress};

pub enum Index {
    Flat(Box<FlatIndex>),
    Graph(Box<GraphIndex>),
    Ivf(Box<IvfIndex>),
}

/// Evaluates an expression that compiles for any [`VectorIndex`].
macro_rules! any {
    (&mut $any:expr, |$index:ident| $body:expr) => { any!(@ &mut $any, as_mut, $index, $body) };
    (&$any:expr, |$index:ident| $body:expr) => { any!(@ &$any, as_ref, $index, $body) };
    (@ $any:expr, $borrow:ident, $index:ident, $body:expr) => {
        match $any {
            Index::Flat(boxed) => { let $index = boxed.$borrow(); $body }
            Index::Graph(boxed) => { let $index = boxed.$borrow(); $body }
            Index::Ivf(boxed) => { let $index = boxed.$borrow(); $body }
        }
    };
}

/// Evaluates an expression that compiles for both approximate indexes. For a flat one it is `None`.
macro_rules! approximate {
    ($any:expr, |$index:ident| $body:expr) => {
        match $any {
            Index::Flat(_) => None,
            Index::Graph($index) => Some($body),
            Index::Ivf($index) => Some($body),
        }
    };
}
pub(super) use {any, approximate};

impl Index {
    pub fn load(path: &Path) -> Result<Self, GpuError> {
        Ok(if FlatIndex::is_stored_at(path) {
            Self::Flat(FlatIndex::load(path)?.into())
        } else if IvfIndex::is_stored_at(path) {
            Self::Ivf(IvfIndex::load(path)?.into())
        } else {
            Self::Graph(GraphIndex::load(path)?.into())
        })
    }

    /// The index at `path`, which may be a pipe, and the length of its file. It is mapped where that can be done.
    pub fn open(path: &Path) -> Result<(Self, u64)> {
        let _spinner = progress::spinner("reading");
        if is_pipe(path) {
            return open_pipe(path);
        }
        let index = match Self::load_mapped(path) {
            // Some file systems cannot map.
            Err(GpuError::Io { action: "map", .. }) => Self::load(path)?,
            outcome => outcome?,
        };
        Ok((index, path.metadata()?.len()))
    }

    /// As [`load`](Self::load), but a graph or an IVF index is mapped.
    fn load_mapped(path: &Path) -> Result<Self, GpuError> {
        if FlatIndex::is_stored_at(path) {
            return Self::load(path);
        }
        // SAFETY: our commands never truncate an index, and replace a graph by renaming. Like every program
        // that maps a file, this one must trust others to do the same.
        unsafe {
            if IvfIndex::is_stored_at(path) {
                Ok(Self::Ivf(IvfIndex::load_mapped(path)?.into()))
            } else {
                Ok(Self::Graph(GraphIndex::load_mapped(path)?.into()))
            }
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Flat(_) => "flat",
            Self::Graph(_) => "graph",
            Self::Ivf(_) => "ivf",
        }
    }

    /// The name of the setting for a search's effort: a graph's beam width, or an IVF index's probes.
    pub fn width_name(&self) -> &'static str {
        if matches!(self, Self::Ivf(_)) { "probes" } else { "ef" }
    }

    /// The beam width or the probes that a search would use, or `None` for an exact scan.
    pub fn width(&self, k: usize, params: &SearchParams) -> Result<Option<usize>, GpuError> {
        match self {
            Self::Flat(_) => Ok(None),
            Self::Graph(graph) => graph.width(k, params),
            Self::Ivf(ivf) => ivf.probes(k, params),
        }
    }
}

pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    if path
        .metadata()
        .is_ok_and(|found| std::os::unix::fs::FileTypeExt::is_fifo(&found.file_type()))
    {
        return true;
    }
    input::is_stdin(path)
}

/// Copies a pipe to a temporary file, because the library opens an index by name and must know its length.
fn open_pipe(path: &Path) -> Result<(Index, u64)> {
    let mut copy = tempfile::NamedTempFile::new()?;
    let bytes = if input::is_stdin(path) {
        io::copy(&mut io::stdin().lock(), &mut copy)?
    } else {
        io::copy(&mut File::open(path)?, &mut copy)?
    };
    match Index::load(copy.path()) {
        Ok(index) => Ok((index, bytes)),
        Err(GpuError::BadIndexFile { reason, .. }) => {
            Err(GpuError::BadIndexFile { path: path.into(), reason }.into())
        }
        Err(error) => Err(error.into()),
    }
}
