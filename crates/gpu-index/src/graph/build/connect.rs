//! Makes sure that a search can reach every node.

use crate::graph::{DEGREE, Links, NONE};
use crate::random::sample;

/// A layer has one node for this many of the layer below.
const THINNING: usize = 32;
/// A node with fewer links to it than this is given more. The average is at most `DEGREE`.
const ENOUGH_INCOMING: u32 = 26;
/// A node's first links are the ones that it needs most, and are never replaced.
const PROTECTED: usize = 8;

/// In many dimensions a few hubs draw most links, and searches miss the rows that have the fewest
/// incoming. So some neighbours of each such row redirect a link from a hub to that row.
pub fn balance(links: &mut [Links], nodes: &[u32]) {
    let mut incoming = vec![0u32; links.len()];
    for &node in nodes {
        let others = links[node as usize].iter().filter(|&&link| link != node);
        for &link in others {
            incoming[link as usize] += 1;
        }
    }
    let mut under_linked = nodes.to_vec();
    for rank in 0..DEGREE / 2 {
        under_linked.retain(|&node| incoming[node as usize] < ENOUGH_INCOMING);
        for &node in &under_linked {
            let source = links[node as usize][rank];
            let links = &mut links[source as usize];
            if source == node || links.contains(&node) {
                continue;
            }
            // An unused link, which points at `source` itself, is the first to be replaced.
            let in_degree =
                |link: u32| if link == source { u32::MAX } else { incoming[link as usize] };
            let ranked =
                |position: usize| u64::from(in_degree(links[position])) << 32 | position as u64;
            let busiest = (PROTECTED..DEGREE).map(ranked).fold(0, u64::max);
            if busiest >> 32 > u64::from(ENOUGH_INCOMING) {
                let link = &mut links[busiest as usize % DEGREE];
                incoming[*link as usize] -= u32::from(*link != source);
                incoming[node as usize] += 1;
                *link = node;
            }
        }
    }
}

/// Chooses the nodes of the layer above, in ascending order, and changes `links` so that all of `nodes`
/// can be reached from those.
///
/// An unreachable node gets a link from one of its own neighbours. If those are unreachable too, it is
/// in a separate component. It then joins the layer above, which connects that component to the rest.
pub fn cover(links: &mut [Links], nodes: &[u32], seed: u64) -> Vec<u32> {
    let mut roots = landmarks(links, nodes, seed);
    let mut forest = Forest { parents: vec![NONE; links.len()], queue: Vec::new() };
    for &root in roots.iter() {
        forest.reach(root, root);
    }
    forest.spread(links);
    for &node in nodes {
        if forest.parents[node as usize] != NONE {
            continue;
        }
        // The last links are the most redundant, but one that the forest uses must stay.
        let spare_link = |&source: &u32| {
            let is_spare = |&link: &u32| link == source || forest.parents[link as usize] != source;
            let position = links[source as usize][DEGREE / 2..].iter().rposition(is_spare)?;
            (forest.parents[source as usize] != NONE).then_some((source, DEGREE / 2 + position))
        };
        match links[node as usize].iter().find_map(spare_link) {
            Some((source, position)) => {
                links[source as usize][position] = node;
                forest.reach(node, source);
            }
            None => {
                roots.push(node);
                forest.reach(node, node);
            }
        }
        forest.spread(links);
    }
    roots.sort_unstable();
    roots
}

/// A sample of `nodes`, and one from each small cluster that the sample has missed.
fn landmarks(links: &[Links], nodes: &[u32], seed: u64) -> Vec<u32> {
    let mut chosen = vec![false; links.len()];
    for at in sample(seed, nodes.len(), nodes.len().div_ceil(THINNING)) {
        chosen[nodes[at] as usize] = true;
    }
    for &node in nodes {
        if !is_near(links, node, |other| chosen[other as usize]) {
            chosen[node as usize] = true;
        }
    }
    nodes.iter().copied().filter(|&node| chosen[node as usize]).collect()
}

/// Whether a `chosen` node is within two hops of `node`, by the first half of each node's links. The
/// later links may leave its cluster.
fn is_near(links: &[Links], node: u32, chosen: impl FnMut(u32) -> bool) -> bool {
    let near = |node: u32| links[node as usize][..DEGREE / 2].iter().copied();
    near(node).flat_map(near).chain(near(node)).any(chosen)
}

/// The nodes that have been reached, each with the one that first led to it.
struct Forest {
    parents: Vec<u32>,
    queue: Vec<u32>,
}

impl Forest {
    fn reach(&mut self, node: u32, parent: u32) {
        if self.parents[node as usize] == NONE {
            self.parents[node as usize] = parent;
            self.queue.push(node);
        }
    }

    fn spread(&mut self, links: &[Links]) {
        while !self.queue.is_empty() {
            // Sorted, the frontier reads the links in memory order.
            let mut frontier = std::mem::take(&mut self.queue);
            frontier.sort_unstable();
            for node in frontier {
                for &link in links[node as usize].iter() {
                    self.reach(link, node);
                }
            }
        }
    }
}
