//! The graph index: a layered proximity graph over rows in memory.
//!
//! The bottom layer has a node for each slot. Each layer above it is the same kind of graph on a sample
//! of the one below, and only finds entry points for a search, as in HNSW.
//!
//! | Part | Modules |
//! | --- | --- |
//! | What is in memory | [`layer`], [`sketch`], [`duplicates`] |
//! | Making and changing the links | [`build`], [`update`], [`prune`] |
//! | Beam search and full scans | [`search`] |
//! | What users hold | [`builder`], [`index`] |

mod build;
mod builder;
mod duplicates;
mod index;
mod layer;
mod prune;
mod search;
mod sketch;
mod update;

pub use builder::{GpuIndexBuilder, GpuIndexBuilderConfig};
pub use duplicates::Duplicates;
pub use index::GraphIndex;
pub use layer::Layer;

use crate::sort_key::{from_sort_key, to_sort_key};

/// The number of links that each node has. One pass over a sketch scores all of them.
pub const DEGREE: usize = 32;

/// Ends a chain of duplicates.
pub const NONE: u32 = u32::MAX;

/// A node's neighbours. Unused positions hold the node itself, which a search has always visited.
pub type Links = [u32; DEGREE];

/// The links between an index's rows. A clone shares its memory.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Bottom layer first. There is always at least one.
    pub layers: Vec<Layer>,
    /// The nodes of the top layer where every search starts, in ascending order.
    pub entry_points: Vec<u32>,
    pub duplicates: Duplicates,
}

impl Graph {
    pub fn has_sketches(&self) -> bool {
        self.layers[0].sketches.width() > 0
    }

    pub fn top(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// Whether `node` of the layer `level` is a *landmark*, at which a search can enter that layer. It
    /// is one if it also has a node in the layer above, or is an entry point.
    pub fn is_landmark(&self, level: usize, node: u32) -> bool {
        match self.layers.get(level + 1) {
            Some(above) => above.node(self.layers[level].slot(node)).is_some(),
            None => self.entry_points.binary_search(&node).is_ok(),
        }
    }
}

/// A node and its score, which order as one integer: by score, and then by node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scored(pub u64);

impl Scored {
    #[inline(always)]
    pub fn new(score: f32, node: u32) -> Self {
        Self(u64::from(to_sort_key(score)) << 32 | u64::from(node))
    }

    #[inline(always)]
    pub fn score(self) -> f32 {
        from_sort_key((self.0 >> 32) as u32)
    }

    #[inline(always)]
    pub fn node(self) -> u32 {
        self.0 as u32
    }
}
