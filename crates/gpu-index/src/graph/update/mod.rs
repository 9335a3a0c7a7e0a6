//! Changes a graph in place, at a cost proportional to the rows changed and not to its size.
//!
//! A new row is [linked in](insert) by search and prune. A removed one becomes a tombstone, which
//! searches no longer enter, and is [unlinked](remove) from its neighbours at once. Other links to it
//! are found by a [`sweep`] that each update takes a little further, and its slot is then reused.

mod insert;
mod remove;
pub mod sweep;

use self::sweep::Sweep;
use crate::Result;
use crate::graph::search::SearchSpace;
use crate::graph::{DEGREE, Graph, Layer};
use crate::ops::store::batch::Batch;
use crate::ops::store::ids::Ids;
use crate::space::Points;
use crate::space::frame::Rotated;

/// The parts of an index that an update changes.
pub struct Editor<'a> {
    pub points: &'a mut Points,
    pub graph: &'a mut Graph,
    pub ids: &'a mut Ids,
    pub sweep: &'a mut Sweep,
}

impl Editor<'_> {
    /// Removes the live rows in the distinct slots `removed`, and adds rows whose ids are then absent.
    ///
    /// Unless its memory is shared or mapped, it can fail only before it has changed anything.
    pub fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        let more = added.ids.len().saturating_sub(self.sweep.free_slots());
        self.ids.reserve(more)?;
        self.points.reserve(more)?;
        self.graph.layers[0].reserve(more)?;
        self.graph.duplicates.reserve(more)?;

        self.ids.remove(removed);
        self.unlink(removed)?;
        self.sweep_after(removed.len() + added.ids.len())?;
        let slots = self.store(added)?;
        self.link_new(&slots)
    }

    /// Puts the rows of `batch` in free slots, and then in new ones. Returns their slots, in ascending
    /// order.
    fn store(&mut self, batch: &Batch<'_>) -> Result<Vec<u32>> {
        let mut slots = self.sweep.take_free(batch.ids.len());
        let mut rotated = Rotated::default();
        for ((&slot, &id), row) in
            slots.iter().zip(&batch.ids).zip(batch.values.chunks(batch.dim.max(1)))
        {
            self.ids.occupy(slot, id)?;
            self.points.replace(slot, row, &mut rotated)?;
        }
        let ids = &batch.ids[slots.len()..];
        let values = &batch.values[slots.len() * batch.dim..];
        slots.extend((self.ids.slots() as u32..).take(ids.len()));
        self.ids.append(ids)?;
        self.points.rows.extend(values, ids.len())?;
        self.points.encode_new()?;
        self.graph.duplicates.grow(ids.len())?;
        for &slot in &slots {
            self.graph.layers[0].add_node(slot)?;
        }
        Ok(slots)
    }

    fn space(&self, level: usize) -> SearchSpace<'_> {
        SearchSpace { level, ..SearchSpace::new(self.points, self.graph, self.ids) }
    }

    fn layer(&self, level: usize) -> &Layer {
        &self.graph.layers[level]
    }

    fn is_removed(&self, level: usize, node: u32) -> bool {
        self.ids.removed().contains(self.layer(level).slot(node))
    }

    /// The nodes that `node` links to, but for itself and the removed ones.
    fn neighbours(&self, level: usize, node: u32) -> impl Iterator<Item = u32> + Clone {
        let links = self.layer(level).links(node).iter().copied();
        links.filter(move |&link| link != node && !self.is_removed(level, link))
    }

    /// Whether searches would still reach `node` without the link from `source`: another neighbour of
    /// `source` links to it, or several of its own neighbours do.
    fn is_redundant(&self, level: usize, source: u32, node: u32) -> bool {
        let leading = |from: u32| {
            let others =
                self.neighbours(level, from).filter(move |via| ![source, node].contains(via));
            others.filter(move |&via| self.layer(level).links(via).contains(&node))
        };
        node == source
            || self.is_removed(level, node)
            || leading(node).nth(DEGREE / 4).is_some()
            || leading(source).next().is_some()
    }

    /// Makes sure that a neighbour of `node` that `is_reached` links back to it, and returns whether one
    /// now does. A node whose links it changes is added to `changed`.
    fn ensure_incoming_link(
        &mut self,
        (level, node): (usize, u32),
        is_reached: impl Fn(u32) -> bool,
        changed: &mut Vec<u32>,
    ) -> Result<bool> {
        let layer = self.layer(level);
        let sources = || self.neighbours(level, node).filter(|&source| is_reached(source));
        if sources().any(|source| layer.links(source).contains(&node)) {
            return Ok(true);
        }
        let redundant_link = |source: u32| {
            let position = layer
                .links(source)
                .iter()
                .rposition(|&link| self.is_redundant(level, source, link))?;
            Some((source, position))
        };
        let Some((source, position)) = sources().find_map(redundant_link) else { return Ok(false) };
        self.graph.layers[level].links.get_mut(source as usize)?[0][position] = node;
        changed.push(source);
        Ok(true)
    }

    /// Makes `node` a landmark, and adds its new node in the layer above to `unlinked`, if there is such a
    /// layer. Without the memory for that, searches are only less likely to find it.
    fn promote(&mut self, level: usize, node: u32, unlinked: &mut Vec<u32>) -> Result<()> {
        let slot = self.layer(level).slot(node);
        let Graph { layers, entry_points, .. } = &mut *self.graph;
        match layers.get_mut(level + 1) {
            Some(above) => {
                if above.node(slot).is_none() && above.reserve(1).is_ok() {
                    unlinked.push(above.add_node(slot)?);
                }
            }
            None => {
                if let Err(position) = entry_points.binary_search(&node) {
                    entry_points.insert(position, node);
                }
            }
        }
        Ok(())
    }
}
