//! The links between an index's rows.
//!
//! The bottom layer has a node for each slot. Each layer above it is the same kind of graph on a sample
//! of the one below, and only finds a search its starting points.

pub mod prune;
pub mod sketch;

use crate::Result;
use crate::driver::cpu::simd::prefetch;
use crate::ops::store::column::Column;
use crate::space::Points;

/// The links of a node. A sketch scores this many in the time of one.
pub const DEGREE: usize = 32;

/// Ends a chain of twins.
pub const NONE: u32 = u32::MAX;

/// A node with fewer neighbours fills the rest with itself, which a search has always seen.
pub type Links = [u32; DEGREE];

#[derive(Debug, Default)]
pub struct Graph {
    /// The bottom one first. There is always that one.
    pub layers: Vec<Layer>,
    /// The nodes of the top layer where every search starts, rising.
    pub entries: Column<u32>,
    /// Identical rows would fill each other's links and a search's beam, so only the first is linked.
    /// This gives, for each slot, the next that holds the same row.
    pub next_twin: Column<u32>,
}

#[derive(Debug, Default)]
pub struct Layer {
    pub links: Column<Links>,
    /// One for each node, or none at all if this graph is searched on its rows.
    pub sketches: Column<u8>,
    /// Above the bottom layer: each node's number in the layer below, rising.
    pub below: Column<u32>,
    /// Above the bottom layer: each node's slot.
    pub slots: Vec<u32>,
}

impl Graph {
    pub fn has_sketches(&self) -> bool {
        !self.layers[0].sketches.is_empty()
    }

    /// `slot` and its twins.
    #[inline]
    pub fn twins(&self, slot: u32) -> impl Iterator<Item = u32> {
        let next = |&slot: &u32| Some(self.next_twin[slot as usize]).filter(|&next| next != NONE);
        std::iter::successors(Some(slot), next)
    }

    /// Puts `layer`, whose `below` is set, on top.
    pub fn push(&mut self, mut layer: Layer) {
        if let Some(top) = self.layers.last() {
            layer.slots = layer.below.iter().map(|&node| top.slot(node)).collect();
        }
        self.layers.push(layer);
    }

    /// Makes room for `more` slots, after which linking them cannot fail.
    pub fn reserve(&mut self, points: &Points, more: usize) -> Result<()> {
        let len = usize::from(self.has_sketches()) * sketch::len(points.frame.code_len());
        for (level, layer) in self.layers.iter_mut().enumerate() {
            layer.sketches.reserve(more * len)?;
            layer.links.reserve(more)?;
            layer.below.reserve(if level == 0 { 0 } else { more })?;
        }
        self.entries.reserve(more)?;
        self.next_twin.reserve(more)
    }
}

impl Layer {
    #[inline(always)]
    pub fn slot(&self, node: u32) -> u32 {
        if self.slots.is_empty() { node } else { self.slots[node as usize] }
    }

    /// The node of `slot`, if it has one here.
    pub fn node(&self, slot: u32) -> Option<u32> {
        if self.slots.is_empty() {
            return Some(slot);
        }
        self.slots.binary_search(&slot).ok().map(|node| node as u32)
    }

    #[inline(always)]
    pub fn prefetch_links(&self, node: u32) {
        let links = &self.links[node as usize];
        prefetch(&links[0]);
        prefetch(&links[DEGREE / 2]);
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
