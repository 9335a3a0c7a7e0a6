//! One layer of the graph: each node's links, and their sketch.

use super::{DEGREE, Links, sketch};
use crate::Result;
use crate::driver::internal::simd::prefetch;
use crate::driver::internal::threads;
use crate::ops::store::bits::Bits;
use crate::ops::store::pages::Paged;
use crate::ops::store::shared_map::SharedMap;
use crate::space::Points;

/// A clone shares its memory.
#[derive(Clone, Debug)]
pub struct Layer {
    pub links: Paged<Links>,
    /// Empty if the graph is searched on its rows.
    pub sketches: Paged<u8>,
    /// None at the bottom, where a node's number is its slot.
    members: Option<Members>,
}

/// The slots that have a node in an upper layer.
#[derive(Clone, Debug)]
struct Members {
    slots: Paged<u32>,
    nodes: SharedMap<u32, u32>,
    /// Nodes whose rows have gone. No link leads to them, and they will be used again.
    free: Bits,
}

impl Layer {
    pub fn bottom(links: Paged<Links>, sketches: Paged<u8>) -> Self {
        Self { links, sketches, members: None }
    }

    /// Makes this an upper layer, whose nodes are those of the distinct `slots`.
    pub fn of_slots(self, slots: &[u32]) -> Result<Self> {
        let nodes = slots.iter().copied().zip(0..).collect();
        let mut members = Members { slots: Paged::new(1), nodes, free: Bits::default() };
        members.slots.extend(slots, slots.len())?;
        Ok(Self { members: Some(members), ..self })
    }

    #[inline(always)]
    pub fn slot(&self, node: u32) -> u32 {
        self.members.as_ref().map_or(node, |members| *members.slots.at(node as usize))
    }

    /// The node of `slot`, if it has one here.
    #[inline]
    pub fn node(&self, slot: u32) -> Option<u32> {
        self.members.as_ref().map_or(Some(slot), |members| members.nodes.get(&slot).copied())
    }

    /// All the nodes, in ascending order. At the bottom they include the slots of removed rows.
    pub fn nodes(&self) -> impl Iterator<Item = u32> {
        let is_free =
            |node| self.members.as_ref().is_some_and(|members| members.free.contains(node));
        (0..self.links.len() as u32).filter(move |&node| !is_free(node))
    }

    #[inline(always)]
    pub fn links(&self, node: u32) -> &Links {
        self.links.at(node as usize)
    }

    pub fn set_links(&mut self, node: u32, links: Links) -> Result<()> {
        self.links.set(node as usize, links)
    }

    #[inline(always)]
    pub fn prefetch_links(&self, node: u32) {
        let links = self.links(node);
        prefetch(&links[0]);
        prefetch(&links[DEGREE / 2]);
    }

    /// Makes room for `more` nodes.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.links.reserve(more)?;
        self.sketches.reserve(more)?;
        if let Some(members) = &mut self.members {
            members.slots.reserve(more)?;
        }
        Ok(())
    }

    /// Gives `slot` a node with no links, whose sketch is still to be made. At the bottom, `slot` is one
    /// that has no row, or the next.
    pub fn add_node(&mut self, slot: u32) -> Result<u32> {
        let end = self.links.len() as u32;
        let node = match &self.members {
            Some(members) => members.free.iter().next().unwrap_or(end),
            None => slot,
        };
        if node == end {
            self.reserve(1)?;
            self.links.grow(1)?;
            self.sketches.grow(1)?;
            if let Some(members) = &mut self.members {
                members.slots.grow(1)?;
            }
        }
        self.set_links(node, [node; DEGREE])?;
        if let Some(members) = &mut self.members {
            members.slots.set(node as usize, slot)?;
            members.nodes.insert(slot, node);
            members.free.set(node, false);
        }
        Ok(node)
    }

    /// Frees the node of `slot` in an upper layer, once no link leads to it.
    pub fn free_node(&mut self, slot: u32) {
        if let Some(members) = &mut self.members
            && let Some(node) = members.nodes.remove(&slot)
        {
            members.free.set(node, true);
        }
    }

    /// Recomputes the sketches of `nodes`, whose links have changed.
    pub fn update_sketches(&mut self, points: &Points, mut nodes: Vec<u32>) -> Result<()> {
        if self.sketches.width() == 0 {
            return Ok(());
        }
        nodes.sort_unstable();
        nodes.dedup();
        let slots = |&node: &u32| (self.slot(node), self.links(node).map(|link| self.slot(link)));
        let slots: Vec<_> = nodes.iter().map(slots).collect();
        let threads = threads::for_flops(nodes.len() * self.sketches.width() * 64);
        let sketches = self.sketches.records_mut(nodes.iter().map(|&node| node as usize))?;
        let tasks = sketches.into_iter().zip(slots);
        threads::for_each_with(threads, tasks, Vec::new, |own, (sketch, (slot, links))| {
            sketch::encode(points, slot, &links, own, sketch);
        });
        Ok(())
    }
}
