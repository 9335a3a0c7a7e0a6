//! What every kind of index is made of.
//!
//! | Part | Modules |
//! | --- | --- |
//! | The methods of every index, written once | [`index`], [`batch`], [`snapshot`] |
//! | What it knows of its rows | [`catalog`], [`ids`], [`labels`], [`column_names`], [`rows`] |
//! | What a search asks for | [`params`], [`filter`] |
//! | Collections whose clones share memory | [`pages`], [`bits`], [`shared_map`] |
//! | Its file | [`file`](mod@file), [`column`](mod@column) |
//!
//! This module is the interface between this crate and `gpu-index`, which pins its version. Programs
//! need only what the crate's root exports: the rest may change in any release.

mod all_neighbors;
pub mod batch;
pub mod bits;
pub mod catalog;
pub mod column;
pub mod column_names;
pub mod file;
pub mod filter;
pub(crate) mod flat;
pub mod ids;
pub mod index;
mod inherent;
pub mod labels;
pub mod pages;
pub mod params;
mod radius;
pub mod rows;
pub mod shared_map;
pub mod snapshot;

/// The reference count of a page. `tests/interleavings.rs` substitutes loom's.
use std::sync::Arc as Shared;
