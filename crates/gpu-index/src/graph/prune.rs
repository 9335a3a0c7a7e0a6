//! Chooses a node's links from its candidates, by Vamana's rule: a candidate is redundant if a nearer
//! link is closer to it than the node is. A sketch has room for a fixed number of links, so instead of
//! Vamana's slack, the least redundant candidates fill whatever room is left.

use super::{DEGREE, Links, Scored};
use crate::space::{Points, Precision};

/// A candidate this redundant is unlikely to be needed to fill the links, so its redundancy is no longer
/// updated.
pub const MAX_REDUNDANCY: f32 = 1.5;

/// Scratch space for one thread.
#[derive(Debug, Default)]
pub struct Pruner {
    /// To be filled before each [`prune`](Self::prune). It may have repeats, and the node itself.
    pub candidates: Vec<u32>,
    sorted: Vec<Scored>,
    /// For each of `sorted`: its distance from the node, divided by its distance from the closest chosen
    /// link.
    redundancy: Vec<f32>,
    distances: Vec<f32>,
    spare: Vec<Scored>,
    open: Vec<usize>,
}

impl Pruner {
    /// The links of `node`: those that are needed, nearest first, and then the least redundant.
    pub fn prune(&mut self, points: &Points, precision: Precision, node: u32) -> Links {
        let Self { candidates, sorted, redundancy, distances, spare, open } = self;
        candidates.retain(|&candidate| candidate != node);
        candidates.iter().for_each(|&candidate| points.prefetch(precision, candidate));
        points.distances(precision, node, candidates, distances);
        sorted.clear();
        sorted.extend(distances.iter().zip(&*candidates).map(|(&d, &node)| Scored::new(d, node)));
        sorted.sort_unstable();
        sorted.dedup();
        let mut links = [node; DEGREE];
        let mut count = 0;
        if sorted.len() <= DEGREE {
            links.iter_mut().zip(&*sorted).for_each(|(link, candidate)| *link = candidate.node());
            return links;
        }

        redundancy.clear();
        redundancy.resize(sorted.len(), 0.0);
        spare.clear();
        for (index, candidate) in sorted.iter().enumerate() {
            if redundancy[index] > 1.0 {
                spare.push(Scored::new(redundancy[index], candidate.node()));
                continue;
            }
            links[count] = candidate.node();
            count += 1;
            if count == DEGREE {
                return links;
            }
            open.clear();
            open.extend(
                (index + 1..sorted.len()).filter(|&later| redundancy[later] < MAX_REDUNDANCY),
            );
            candidates.clear();
            candidates.extend(open.iter().map(|&later| sorted[later].node()));
            points.distances(precision, candidate.node(), candidates, distances);
            for (&later, distance) in open.iter().zip(&*distances) {
                redundancy[later] = redundancy[later].max(sorted[later].score() / distance);
            }
        }
        spare.sort_unstable();
        links[count..].iter_mut().zip(&*spare).for_each(|(link, spare)| *link = spare.node());
        links
    }
}
