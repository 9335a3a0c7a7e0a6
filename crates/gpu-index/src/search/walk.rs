//! Walks a graph towards a query: best candidate first, from the top layer down.

use super::beam::{Beam, Seen};
use super::probe::Probe;
use crate::driver::cpu::bytes::{Dot, dispatch_dot};
use crate::driver::cpu::simd::{Simd, dispatch, prefetch_all};
use crate::graph::{DEGREE, Graph, Layer, Scored, sketch};
use crate::space::{Points, Precision, RESOLVING_RANK};

/// Two scores from codes that differ by more than this many standard errors are in the right order.
pub const SURE: f32 = 3.0;
/// Codes tell a query's neighbours apart if they are sure of the nearest against the one of this rank.
const SPREAD_RANK: usize = 16;
/// The upper layers are walked this many times narrower than the bottom one, or else this many wider.
const UPPER_NARROWING: usize = 24;
const UPPER_WIDENING: usize = 2;
/// A ratio of squared distances.
const ASTRAY: f32 = 4.0;

/// Scratch space for one thread's walks.
#[derive(Debug, Default)]
pub struct Walker {
    pub probe: Probe,
    /// The nodes that the last walk visited in its last layer, nearest first.
    pub found: Vec<Scored>,
    beam: Beam,
    seen: Seen,
    distances: Vec<f32>,
}

/// Where to walk.
#[derive(Clone, Copy)]
pub struct Ground<'a> {
    pub points: &'a Points,
    pub graph: &'a Graph,
    /// A slot to keep off, as if its row had never been added.
    pub avoided: Option<u32>,
    /// The layer to end in.
    pub level: usize,
}

impl<'a> Ground<'a> {
    pub fn new(points: &'a Points, graph: &'a Graph) -> Self {
        Self { points, graph, avoided: None, level: 0 }
    }

    fn slot(self, found: Scored) -> u32 {
        self.graph.layers[self.level].slot(found.node())
    }
}

impl Walker {
    /// Walks on codes if `coded` and if they prove fine enough here, and on rows otherwise.
    pub fn walk(&mut self, ground: Ground<'_>, width: usize, coded: bool) -> Precision {
        if coded {
            self.arrive(ground, width, Precision::Codes);
            if self.codes_sufficed(ground) {
                return Precision::Codes;
            }
        }
        self.arrive(ground, width, Precision::Rows);
        Precision::Rows
    }

    /// A narrow walk of the upper layers nearly always finds the query's neighbourhood. Among clusters
    /// that lie far apart it may not, and then a wide one follows.
    fn arrive(&mut self, ground: Ground<'_>, width: usize, precision: Precision) {
        self.descend(ground, [width, 1 + width / UPPER_NARROWING], precision);
        if self.went_astray(ground, precision) {
            self.descend(ground, [width, UPPER_WIDENING * width], precision);
        }
    }

    /// Whether the nearest node found is much farther from the query than from the next few.
    fn went_astray(&mut self, ground: Ground<'_>, precision: Precision) -> bool {
        let (Some(nearest), Some(near)) = (self.ranked(0), self.ranked(RESOLVING_RANK)) else {
            return false;
        };
        ground.points.distances(
            precision,
            ground.slot(nearest),
            &[ground.slot(near)],
            &mut self.distances,
        );
        !self.probe.by_product && nearest.score() > ASTRAY * self.distances[0]
    }

    fn ranked(&self, rank: usize) -> Option<Scored> {
        self.found.get(rank).or(self.found.last()).copied()
    }

    fn codes_sufficed(&self, ground: Ground<'_>) -> bool {
        let (Some(first), Some(near), Some(far)) =
            (self.ranked(0), self.ranked(RESOLVING_RANK), self.ranked(SPREAD_RANK))
        else {
            return false;
        };
        let error = self.probe.error(ground.points.code(ground.slot(first)), first.score());
        far.score() - first.score() > SURE * error
            && (self.probe.by_product || near.score() > Points::resolution(self.probe.code()))
    }

    /// `widths` are those of the last layer, and of the ones above it.
    fn descend(&mut self, ground: Ground<'_>, widths: [usize; 2], precision: Precision) {
        let Ground { points, graph, avoided, level: last } = ground;
        self.found.clear();
        match precision {
            Precision::Codes => dispatch_dot!((simd, dot) => for &node in &*graph.entries {
                let code = points.code(graph.layers[graph.layers.len() - 1].slot(node));
                self.found.push(Scored::new(self.probe.score_code((simd, dot), code), node));
            }),
            Precision::Rows => dispatch!(simd => for &node in &*graph.entries {
                let slot = graph.layers[graph.layers.len() - 1].slot(node);
                self.found.push(Scored::new(self.probe.score_row(simd, points, slot), node));
            }),
        }
        for (level, layer) in graph.layers.iter().enumerate().skip(last).rev() {
            self.beam.reset(widths[usize::from(level > last)]);
            self.seen.reset(layer.links.len());
            if let Some(node) = avoided.and_then(|slot| layer.node(slot)) {
                self.seen.insert(node);
            }
            for start in self.found.drain(..) {
                let above = graph.layers.get(level + 1);
                let node = above.map_or(start.node(), |above| above.below[start.node() as usize]);
                let is_new = match precision {
                    Precision::Codes => !self.seen.contains(node),
                    Precision::Rows => self.seen.insert(node),
                };
                if is_new {
                    self.beam.offer(start.score(), node);
                }
            }
            match precision {
                Precision::Codes => {
                    dispatch_dot!((simd, dot) => self.on_codes((simd, dot), points, layer))
                }
                Precision::Rows => dispatch!(simd => self.on_rows(simd, points, layer)),
            }
        }
        self.found.sort_unstable();
    }

    /// A visit scores the node by its code, and its neighbours by its sketch. A neighbour may enter the
    /// beam again by another node's estimate, which gives it another chance: only visits count as seen.
    ///
    /// Each visit waits for memory, so the next is chosen before this one's neighbours are known, and is
    /// fetched meanwhile. That wastes few visits.
    #[inline(always)]
    fn on_codes<S: Simd>(&mut self, tokens: (S, impl Dot<S>), points: &Points, layer: &Layer) {
        let Self { probe, found, beam, seen, .. } = self;
        let len = sketch::len(points.frame.code_len());
        let sketch_of = |node: u32| &layer.sketches[node as usize * len..][..len];
        let fetch = |node: u32| {
            points.prefetch(Precision::Codes, layer.slot(node));
            layer.prefetch_links(node);
        };
        let (mut estimates, mut next) = ([0.0; DEGREE], None);
        loop {
            let node = match next {
                Some(node) => node,
                None => {
                    let Some(node) = unseen(beam, seen) else { return };
                    fetch(node);
                    prefetch_all(&sketch_of(node)[..512]);
                    node
                }
            };
            next = unseen(beam, seen).inspect(|&next| fetch(next));
            let score = probe.score_code(tokens, points.code(layer.slot(node)));
            found.push(Scored::new(score, node));
            let (bounds, ahead) = ([score, beam.limit()], sketch_of(next.unwrap_or(node)));
            let mut below =
                probe.tables.estimate(tokens.0, sketch_of(node), bounds, &mut estimates, ahead);
            let links = &layer.links[node as usize];
            while below != 0 {
                let index = below.trailing_zeros() as usize % DEGREE;
                below &= below - 1;
                if !seen.contains(links[index]) {
                    beam.offer(estimates[index], links[index]);
                }
            }
        }
    }

    #[inline(always)]
    fn on_rows<S: Simd>(&mut self, simd: S, points: &Points, layer: &Layer) {
        let Self { probe, found, beam, seen, .. } = self;
        while let Some(visited) = beam.take() {
            found.push(visited);
            let (mut fresh, mut count) = ([0; DEGREE], 0);
            for &link in &layer.links[visited.node() as usize] {
                if seen.insert(link) {
                    points.prefetch(Precision::Rows, layer.slot(link));
                    (fresh[count], count) = (link, count + 1);
                }
            }
            for &link in &fresh[..count] {
                beam.offer(probe.score_row(simd, points, layer.slot(link)), link);
            }
            if let Some(next) = beam.waiting().next() {
                layer.prefetch_links(next);
            }
        }
    }
}

/// Takes the best candidate that has not been seen, and marks it.
#[inline(always)]
fn unseen(beam: &mut Beam, seen: &mut Seen) -> Option<u32> {
    loop {
        let node = beam.take()?.node();
        if seen.insert(node) {
            return Some(node);
        }
    }
}
