//! Arguments that a routine refuses. Numerical failure is not among them: it goes to `info`.

use crate::driver;

/// The result of a solver routine.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What `info` holds for a matrix that has a NaN or an infinity, where a routine looks for them.
pub const NOT_FINITE: i32 = -1;

/// A bad argument, or a failure of the device.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields are")]
pub enum Error {
    #[error("{routine}: {name} is {value}, and must be {requirement}")]
    InvalidArgument { routine: &'static str, name: String, value: i64, requirement: String },

    #[error("{routine}: {name} has {len} {}, and needs {needed} for {purpose}", if *len == 1 { "element" } else { "elements" })]
    BufferTooShort {
        routine: &'static str,
        name: &'static str,
        len: usize,
        needed: u128,
        purpose: String,
    },

    #[error(transparent)]
    Driver(#[from] driver::Error),
}

impl From<driver::sys::CallError> for Error {
    fn from(error: driver::sys::CallError) -> Self {
        Self::Driver(error.into())
    }
}

impl From<driver::sys::Unavailable> for Error {
    fn from(error: driver::sys::Unavailable) -> Self {
        Self::Driver(error.into())
    }
}
