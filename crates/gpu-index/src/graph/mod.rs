//! The graph index: a layered proximity graph over rows in memory.
//!
//! The bottom layer has a node for each slot. Each layer above it is the same kind of graph on a sample
//! of the one below, and only finds entry points for a search, as in HNSW.
//!
//! | Part | Modules |
//! | --- | --- |
//! | What is in memory | [`layer`], [`sketch`], [`twins`] |
//! | Making and changing the links | [`build`], [`update`], [`prune`] |
//! | Beam search and full scans | [`search`] |
//! | What users hold | [`builder`], [`index`] |

mod build;
mod builder;
mod index;
mod layer;
mod prune;
mod search;
mod sketch;
mod twins;
mod update;

pub use builder::{GpuIndexBuilder, GpuIndexBuilderConfig};
pub use index::GraphIndex;
pub use layer::Layer;
pub use twins::Twins;

/// The links of a node. A sketch scores this many in the time of one.
pub const DEGREE: usize = 32;

/// Ends a chain of twins.
pub const NONE: u32 = u32::MAX;

/// A node with fewer neighbours fills the rest with itself, which a search has always seen.
pub type Links = [u32; DEGREE];

/// A clone shares its memory.
#[derive(Clone, Debug)]
pub struct Graph {
    /// The bottom one first. There is always that one.
    pub layers: Vec<Layer>,
    /// The nodes of the top layer where every search starts, rising.
    pub entries: Vec<u32>,
    pub twins: Twins,
}

impl Graph {
    pub fn has_sketches(&self) -> bool {
        self.layers[0].sketches.width() > 0
    }

    pub fn top(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// Whether searches can start at `node` of the layer `level`: it has a node above, or is an entry.
    pub fn is_landmark(&self, level: usize, node: u32) -> bool {
        match self.layers.get(level + 1) {
            Some(above) => above.node(self.layers[level].slot(node)).is_some(),
            None => self.entries.binary_search(&node).is_ok(),
        }
    }
}

/// A node and its score, which order as one integer: by score, and then by node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scored(pub u64);

impl Scored {
    #[inline(always)]
    pub fn new(score: f32, node: u32) -> Self {
        let bits = score.to_bits();
        let ordered = bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31);
        Self(u64::from(ordered) << 32 | u64::from(node))
    }

    #[inline(always)]
    pub fn score(self) -> f32 {
        let ordered = (self.0 >> 32) as u32;
        f32::from_bits(ordered ^ ((!ordered.cast_signed() >> 31).cast_unsigned() | 1 << 31))
    }

    #[inline(always)]
    pub fn node(self) -> u32 {
        self.0 as u32
    }
}
