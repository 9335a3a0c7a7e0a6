//! Finds the last links to removed rows, so that their slots can be used again.
//!
//! Nothing records which nodes link to a node. So once enough rows have been removed, a sweep looks at
//! every node of the bottom layer, a few in each update. No new link is ever made to a removed row, so
//! the slots that had none when it began are free when it ends.

use super::Editor;
use crate::Result;
use crate::ops::store::bits::Bits;

/// A sweep begins when there is one tombstone for this many live rows.
const LIVE_PER_REMOVED: usize = 16;
/// The nodes that it looks at for each row that is added or removed.
const NODES_PER_CHANGE: usize = 32;

/// A clone shares its memory.
#[derive(Clone, Debug, Default)]
pub struct Sweep {
    /// Slots that have no row, and that no live node links to.
    free: Bits,
    /// While a sweep is under way: the slots that had no row when it began, and its next node.
    progress: Option<(Bits, u32)>,
}

impl Sweep {
    pub fn free_slots(&self) -> usize {
        self.free.count()
    }

    #[cfg(test)]
    pub fn is_free(&self, slot: u32) -> bool {
        self.free.contains(slot)
    }

    /// Up to `count` free slots, in ascending order, which are free no longer.
    pub(super) fn take_free(&mut self, count: usize) -> Vec<u32> {
        let slots: Vec<_> = self.free.iter().take(count).collect();
        for &slot in &slots {
            self.free.set(slot, false);
            if let Some((vacant, _)) = &mut self.progress {
                vacant.set(slot, false);
            }
        }
        slots
    }
}

impl Editor<'_> {
    /// Advances the sweep in proportion to the number of `changes`.
    pub(super) fn sweep_after(&mut self, changes: usize) -> Result<()> {
        let mut nodes = changes.saturating_mul(NODES_PER_CHANGE);
        while nodes > 0 {
            let waiting = self.ids.removed().count() - self.sweep.free_slots();
            if self.sweep.progress.is_none() && waiting <= self.ids.live() / LIVE_PER_REMOVED {
                break;
            }
            nodes -= self.advance(nodes)?;
        }
        Ok(())
    }

    /// Leaves no live node with a link to a removed row, or a sketch of one.
    pub fn sweep_all(&mut self) -> Result<()> {
        if self.ids.removed().count() > self.sweep.free_slots() {
            self.sweep.progress = None;
            self.advance(usize::MAX)?;
        }
        Ok(())
    }

    /// Continues the sweep, or begins one, over at most `most` live nodes. Returns how many it looked
    /// at.
    fn advance(&mut self, most: usize) -> Result<usize> {
        let (vacant, first) = self.sweep.progress.take().unwrap_or((self.ids.removed().clone(), 0));
        let live = (first..self.ids.slots() as u32).filter(|&node| !self.is_removed(0, node));
        let mut nodes: Vec<_> = live.take(most).collect();
        let count = nodes.len();
        match nodes.last() {
            Some(last) if count == most => self.sweep.progress = Some((vacant, last + 1)),
            _ => self.sweep.free = vacant,
        }
        nodes.retain(|&node| self.needs_repair(0, node));
        self.replace_links(0, &nodes)?;
        self.reconnect(0, &nodes)?;
        Ok(count)
    }
}
