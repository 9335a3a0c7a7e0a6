//! The state of a beam search: its best candidates, and the nodes that it has visited.

use crate::graph::Scored;

/// The lowest bit of a score marks a node that has been taken for expansion.
const TAKEN: u64 = 1 << 32;

/// The best `width` candidates so far, in order.
#[derive(Debug, Default)]
pub struct Beam {
    entries: Vec<u64>,
    width: usize,
    /// Every entry before this has been taken.
    cursor: usize,
    limit: f32,
}

impl Beam {
    pub fn reset(&mut self, width: usize) {
        self.entries.clear();
        self.width = width.max(1);
        self.cursor = 0;
        self.limit = f32::INFINITY;
    }

    /// No score above this can enter.
    #[inline(always)]
    pub fn limit(&self) -> f32 {
        self.limit
    }

    #[inline(always)]
    pub fn offer(&mut self, score: f32, node: u32) {
        let entry = Scored::new(score, node).0 & !TAKEN;
        if let Some(&last) = self.entries.get(self.width - 1) {
            if entry >= last & !TAKEN {
                return;
            }
            self.entries.pop();
        }
        let position = self.entries.partition_point(|&other| other & !TAKEN < entry);
        self.entries.insert(position, entry);
        self.cursor = self.cursor.min(position);
        if let Some(&last) = self.entries.get(self.width - 1) {
            self.limit = Scored(last).score();
        }
    }

    /// Takes the best candidate that has not been taken.
    #[inline(always)]
    pub fn take(&mut self) -> Option<Scored> {
        while let Some(entry) = self.entries.get_mut(self.cursor) {
            self.cursor += 1;
            if *entry & TAKEN == 0 {
                *entry |= TAKEN;
                return Some(Scored(*entry & !TAKEN));
            }
        }
        None
    }

    /// The candidates that have not been taken, best first.
    #[inline(always)]
    pub fn waiting(&self) -> impl Iterator<Item = u32> {
        let waiting = self.entries[self.cursor..].iter().filter(|&entry| entry & TAKEN == 0);
        waiting.map(|&entry| Scored(entry).node())
    }
}

/// A set of nodes that is cleared in time proportional to its size.
#[derive(Debug, Default)]
pub struct Visited {
    bits: Vec<u64>,
    nodes: Vec<u32>,
}

impl Visited {
    pub fn reset(&mut self, nodes: usize) {
        self.nodes.drain(..).for_each(|node| self.bits[node as usize / 64] = 0);
        self.bits.resize(self.bits.len().max(nodes.div_ceil(64)), 0);
    }

    #[inline(always)]
    pub fn contains(&self, node: u32) -> bool {
        self.bits[node as usize / 64] >> (node % 64) & 1 == 1
    }

    /// Adds `node`, and says whether it is new.
    #[inline(always)]
    pub fn insert(&mut self, node: u32) -> bool {
        let is_new = !self.contains(node);
        if is_new {
            self.bits[node as usize / 64] |= 1 << (node % 64);
            self.nodes.push(node);
        }
        is_new
    }
}
