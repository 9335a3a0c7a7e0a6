//! The emulator itself.
//!
//! `api` holds the exported entry points, which check their arguments and change the one `machine`.
//! They queue work on `streams`, and it runs when the host waits: copies within `memory`, a
//! `kernel`, or the reference loops of `linalg`. One lock covers all but compilation.

mod api;
mod kernel;
mod linalg;
mod machine;
mod memory;
mod pages;
mod settings;
mod status;
mod streams;
mod table;
