//! What every kind of index is made of: its rows, its callers' ids, the parameters of a search, and a
//! file.
//!
//! This module is the interface between this crate and `gpu-index`, which pins its version. Programs
//! need only what the crate's root exports: the rest may change in any release.

pub mod column;
pub mod column_names;
pub mod file;
pub(crate) mod flat;
pub mod ids;
pub mod params;
pub mod rows;
