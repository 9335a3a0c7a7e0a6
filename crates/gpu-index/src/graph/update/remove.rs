//! Repairs the graph around removed rows.
//!
//! A link to one is replaced by a link to one of its own neighbours, which leads the same way. The nodes
//! that it led to are then checked, so that none is cut off (after IP-DiskANN, arXiv 2502.13826).

use super::Editor;
use crate::Result;
use crate::driver::internal::threads;
use crate::graph::{DEGREE, Links};
use crate::space::{Points, Precision};

/// A link to a removed node is redirected to one of this many of that node's first neighbours.
const SUBSTITUTES: usize = 16;
/// A node that is left with fewer links searches for new ones.
const MIN_LINKS: usize = DEGREE / 4;

impl Editor<'_> {
    /// Takes `slots`, whose rows have been removed, out of the upper layers and the chains of duplicates, and
    /// repairs their neighbours in the bottom layer.
    pub fn unlink(&mut self, slots: &[u32]) -> Result<()> {
        if slots.is_empty() {
            return Ok(());
        }
        let slots = self.unchain(slots)?;
        let mut repaired = Vec::new();
        for level in 0..self.graph.layers.len() {
            let layer = self.layer(level);
            let removed_nodes: Vec<_> = slots.iter().filter_map(|&slot| layer.node(slot)).collect();
            let mut nodes: Vec<_> =
                removed_nodes.iter().flat_map(|&node| self.neighbours(level, node)).collect();
            // An upper layer is small, and seldom loses a node, so all of it is looked through.
            if level > 0 && !removed_nodes.is_empty() {
                nodes.extend(layer.nodes().filter(|&node| self.needs_repair(level, node)));
            }
            nodes.sort_unstable();
            nodes.dedup();
            self.replace_links(level, &nodes)?;
            repaired.push(nodes);
        }

        let top = self.graph.layers.len() - 1;
        let entry_points =
            self.graph.entry_points.iter().copied().filter(|&entry| !self.is_removed(top, entry));
        self.graph.entry_points = entry_points.collect();
        for layer in &mut self.graph.layers[1..] {
            for &slot in slots.iter() {
                layer.free_node(slot);
            }
        }
        // The searches in each layer start from the one above, so that is made whole first.
        repaired
            .iter()
            .enumerate()
            .rev()
            .try_for_each(|(level, nodes)| self.reconnect(level, nodes))
    }

    /// Takes the removed `slots` out of their chains, and gives the slots that are then without a row. A
    /// head keeps its node if it has a duplicate, which moves there.
    fn unchain(&mut self, slots: &[u32]) -> Result<Vec<u32>> {
        for &slot in slots {
            if !self.graph.duplicates.is_head(slot) {
                self.graph.duplicates.remove(slot)?;
            }
        }
        let mut vacated = slots.to_vec();
        for slot in &mut vacated {
            let Some(duplicate) = self.graph.duplicates.next(*slot) else { continue };
            let Some(id) = self.ids.id(duplicate) else { continue };
            self.graph.duplicates.remove(duplicate)?;
            self.points.copy(duplicate, *slot)?;
            self.ids.remove(&[duplicate]);
            self.ids.occupy(*slot, id)?;
            *slot = duplicate;
        }
        Ok(vacated)
    }

    /// Whether `node` is live, and links to one that is not.
    pub(super) fn needs_repair(&self, level: usize, node: u32) -> bool {
        let links = self.layer(level).links(node);
        !self.is_removed(level, node) && links.iter().any(|&link| self.is_removed(level, link))
    }

    /// Leaves the live `nodes` with no links to removed ones.
    pub(super) fn replace_links(&mut self, level: usize, nodes: &[u32]) -> Result<()> {
        let changed: Vec<_> =
            nodes.iter().copied().filter(|&node| self.needs_repair(level, node)).collect();
        let threads = threads::for_flops(changed.len() * self.points.frame.code_len() * 256);
        let replaced =
            threads::map(threads, changed.len(), |at| self.substitutes(level, changed[at]));
        let layer = &mut self.graph.layers[level];
        for (&node, links) in changed.iter().zip(replaced) {
            layer.set_links(node, links)?;
        }
        layer.update_sketches(self.points, changed)
    }

    /// The links of `node`, with each removed one replaced by the nearest of that one's neighbours.
    fn substitutes(&self, level: usize, node: u32) -> Links {
        let layer = self.layer(level);
        let points = &*self.points;
        let (mut links, own) = (*layer.links(node), layer.slot(node));
        let (mut slots, mut distances) = (Vec::new(), Vec::new());
        for position in 0..DEGREE {
            if !self.is_removed(level, links[position]) {
                continue;
            }
            // A removed node's own links are not repaired, so one may lead to a slot that has another row now.
            let others =
                self.neighbours(level, links[position]).filter(|other| !links.contains(other));
            let is_linked = |&slot: &u32| {
                slot != own && self.graph.duplicates.is_head(slot) && points.has_direction(slot)
            };
            slots.clear();
            slots.extend(others.map(|other| layer.slot(other)).filter(is_linked).take(SUBSTITUTES));
            slots.iter().for_each(|&slot| points.prefetch(Precision::Codes, slot));
            points.distances(Precision::Codes, own, &slots, &mut distances);
            let resolution = Points::resolution(points.link_code(own));
            if distances.iter().any(|&distance| distance < resolution) {
                points.distances(Precision::Rows, own, &slots, &mut distances);
            }
            let nearest = distances.iter().zip(&slots).min_by(|a, b| a.0.total_cmp(b.0));
            links[position] = nearest.and_then(|(_, &slot)| layer.node(slot)).unwrap_or(node);
        }
        links
    }

    /// Makes sure that each of the live `nodes` has links, is linked to, and has a landmark near it.
    pub(super) fn reconnect(&mut self, level: usize, nodes: &[u32]) -> Result<()> {
        let has_few_links = |node: &u32| self.neighbours(level, *node).count() < MIN_LINKS;
        self.link(level, nodes.iter().copied().filter(has_few_links).collect())?;

        let (mut changed, mut unlinked) = (Vec::new(), Vec::new());
        for &node in nodes {
            if !self.ensure_incoming_link((level, node), |_| true, &mut changed)?
                || !self.has_landmark(level, node)
            {
                self.promote(level, node, &mut unlinked)?;
            }
        }
        self.graph.layers[level].update_sketches(self.points, changed)?;
        self.link(level + 1, unlinked)
    }

    /// Whether a landmark is within two hops of `node`, by the first half of each node's links. The
    /// later links may leave its cluster.
    fn has_landmark(&self, level: usize, node: u32) -> bool {
        let near = |node: u32| self.neighbours(level, node).take(DEGREE / 2);
        let mut around = [node].into_iter().chain(near(node)).chain(near(node).flat_map(near));
        around.any(|other| self.graph.is_landmark(level, other))
    }
}
