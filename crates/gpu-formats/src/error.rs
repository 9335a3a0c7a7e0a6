//! Why a file cannot be read. The caller adds which file it is.

use std::fmt::Display;
use std::io;

/// The result of reading a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason in the [`Error::Bad`] for a table that has a header or a schema, and nothing else. Any line of
/// words passes for a header, unless [`matching`](crate::ReadOptions::matching) gives the names that it must have.
pub const NO_ROWS: &str = "it has no rows";

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The operating system reported an error.
    #[error(transparent)]
    Io(io::Error),
    /// The file is damaged, or does not hold what was asked for.
    #[error("{0}")]
    Bad(String),
    /// A table lacks a value.
    #[error("{0}")]
    Missing(String),
    /// The file can be read in more than one way.
    #[error("{reason}; set the option `{option}`")]
    Ambiguous {
        /// What is ambiguous.
        reason: String,
        /// The method of [`ReadOptions`](crate::ReadOptions) that would resolve it.
        option: &'static str,
    },
}

impl Error {
    /// Puts its location in the file before the reason.
    pub(crate) fn at(mut self, location: impl Display) -> Self {
        if let Self::Bad(reason) | Self::Missing(reason) | Self::Ambiguous { reason, .. } =
            &mut self
        {
            *reason = format!("{location} {reason}");
        }
        self
    }

    /// Turns [`Bad`](Self::Bad) into [`Ambiguous`](Self::Ambiguous), since setting `option` might help.
    pub(crate) fn suggest_option(self, option: &'static str) -> Self {
        match self {
            Self::Bad(reason) => Self::Ambiguous { reason, option },
            other => other,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{InvalidData, InvalidInput, Other, UnexpectedEof};
        match error.kind() {
            UnexpectedEof => Self::Bad("it is truncated".into()),
            // Decoders report bad data as I/O errors, which unlike real ones have no code from the system.
            InvalidData | InvalidInput | Other if error.raw_os_error().is_none() => {
                Self::Bad(format!("it is damaged: {error}"))
            }
            _ => Self::Io(error),
        }
    }
}

/// Returns an [`Error::Bad`], or with `option:` first, an [`Error::Ambiguous`].
macro_rules! refuse {
    ($option:ident: $($reason:tt)+) => {
        return Err($crate::Error::Ambiguous { reason: format!($($reason)+), option: stringify!($option) })
    };
    ($($reason:tt)+) => {
        return Err($crate::Error::Bad(format!($($reason)+)))
    };
}

pub(crate) use refuse;

/// Runs another crate's parser, which may panic on a damaged file, and turns a panic into an error.
#[cfg(any(feature = "hdf5", feature = "parquet"))]
pub(crate) fn catching_panics<T>(parse: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(parse))
        .unwrap_or_else(|_| refuse!("it is damaged: its parts contradict each other"))
}

/// Text from a file, cut short and escaped for a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A count and its noun, for a message: "1 value", "2 values".
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let ending = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// The first few of `names`, quoted for a message.
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_SHOWN: usize = 30;
    let mut names = names.into_iter();
    let shown: Vec<_> =
        names.by_ref().take(MAX_SHOWN).map(|name| format!("{:?}", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
