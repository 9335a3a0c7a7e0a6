//! Beam search of a graph: best candidate first, from the top layer down.

use super::beam::{Beam, Visited};
use super::{SearchSpace, cost};
use crate::driver::internal::bytes::{Dot, dispatch_dot};
use crate::driver::internal::simd::{Simd, dispatch, prefetch_all};
use crate::graph::sketch;
use crate::graph::{DEGREE, Layer, Scored};
use crate::space::query::PreparedQuery;
use crate::space::{Points, Precision, RESOLVING_RANK};

/// Two scores from codes that differ by more than this many standard errors are in the right order.
pub const SIGNIFICANT_ERRORS: f32 = 3.0;
/// Codes tell a query's neighbours apart if the nearest is significantly nearer than the one of this
/// rank.
const SPREAD_RANK: usize = 16;
/// The upper layers' beam is this many times narrower than the bottom one's, or on a restart this many
/// times wider.
const UPPER_NARROWING: usize = 24;
const UPPER_WIDENING: usize = 2;
/// A walk starts again if its nearest node is this many times farther from the query than from the next
/// few, in squared distance.
const RESTART_RATIO: f32 = 4.0;

/// Scratch space for one thread's walks.
#[derive(Debug, Default)]
pub struct Walker {
    pub prepared: PreparedQuery,
    /// The nodes that the last walk visited in its last layer, nearest first.
    pub found: Vec<Scored>,
    /// How many of them it visited before the nearest.
    pub visits_to_nearest: usize,
    /// What the walks have [cost] since [`start`](Self::start).
    pub cost: f32,
    budget: f32,
    beam: Beam,
    seen: Visited,
    slots: Vec<u32>,
    distances: Vec<f32>,
}

/// How a walk scores the nodes that it meets.
#[derive(Clone, Copy, PartialEq)]
enum Scoring {
    /// Against the query: a node by its code, and its neighbours by its sketch.
    Sketches,
    /// Against the query, each by its own code or row.
    Query(Precision),
    /// By the distance from the row in a slot, as links are chosen.
    Slot(u32, Precision),
}

impl Scoring {
    fn precision(self) -> Precision {
        match self {
            Self::Sketches => Precision::Codes,
            Self::Query(precision) | Self::Slot(_, precision) => precision,
        }
    }
}

impl Walker {
    /// Sets the budget of the next walks together. Past that they stop, and their results must not be
    /// used.
    pub fn start(&mut self, budget: f32) {
        self.cost = 0.0;
        self.budget = budget;
    }

    pub fn is_over_budget(&self) -> bool {
        self.cost > self.budget
    }

    /// Walks on codes if `coded` and if they prove fine enough here, and on rows otherwise.
    pub fn walk(&mut self, space: SearchSpace<'_>, width: usize, coded: bool) -> Precision {
        if coded {
            let by_sketches =
                !self.prepared.by_product || self.prepared.suits_sketches(space.points);
            let scoring =
                if by_sketches { Scoring::Sketches } else { Scoring::Query(Precision::Codes) };
            self.descend_with_restart(space, width, scoring);
            if self.codes_sufficed(space) {
                return Precision::Codes;
            }
        }
        self.descend_with_restart(space, width, Scoring::Query(Precision::Rows));
        Precision::Rows
    }

    /// Walks towards the row in `slot`, using neither the prepared query nor the sketches.
    pub fn walk_to_slot(&mut self, space: SearchSpace<'_>, width: usize, slot: u32) -> Precision {
        let widths = [width, 1 + width / UPPER_NARROWING];
        self.descend(space, widths, Scoring::Slot(slot, Precision::Codes));
        let resolution = Points::resolution(space.points.link_code(slot));
        if self.ranked(RESOLVING_RANK).is_some_and(|near| near.score() > resolution) {
            return Precision::Codes;
        }
        self.descend(space, widths, Scoring::Slot(slot, Precision::Rows));
        Precision::Rows
    }

    /// A narrow walk of the upper layers nearly always finds the query's neighbourhood. Among clusters
    /// that lie far apart it may not, and then a wide one follows.
    fn descend_with_restart(&mut self, space: SearchSpace<'_>, width: usize, scoring: Scoring) {
        self.descend(space, [width, 1 + width / UPPER_NARROWING], scoring);
        if !self.prepared.by_product && self.needs_restart(space, scoring.precision()) {
            self.descend(space, [width, UPPER_WIDENING * width], scoring);
        }
    }

    /// Whether the nearest node found is much farther from the query than from the next few.
    fn needs_restart(&mut self, space: SearchSpace<'_>, precision: Precision) -> bool {
        let (Some(nearest), Some(near)) = (self.ranked(0), self.ranked(RESOLVING_RANK)) else {
            return false;
        };
        space.points.distances(
            precision,
            space.slot(nearest),
            &[space.slot(near)],
            &mut self.distances,
        );
        nearest.score() > RESTART_RATIO * self.distances[0]
    }

    /// The node of this rank among those found, or the last.
    pub fn ranked(&self, rank: usize) -> Option<Scored> {
        self.found.get(rank).or(self.found.last()).copied()
    }

    fn codes_sufficed(&self, space: SearchSpace<'_>) -> bool {
        let (Some(first), Some(near), Some(far)) =
            (self.ranked(0), self.ranked(RESOLVING_RANK), self.ranked(SPREAD_RANK))
        else {
            return false;
        };
        let error = self.prepared.error(space.points.code(space.slot(first)), first.score());
        far.score() - first.score() > SIGNIFICANT_ERRORS * error
            && (self.prepared.by_product || near.score() > Points::resolution(self.prepared.code()))
    }

    /// `widths` are those of the last layer, and of the ones above it.
    fn descend(&mut self, space: SearchSpace<'_>, widths: [usize; 2], scoring: Scoring) {
        let SearchSpace { points, graph, avoided, level: last, .. } = space;
        let by_sketches = scoring == Scoring::Sketches;
        self.slots.clear();
        self.slots.extend(graph.entry_points.iter().map(|&node| graph.top().slot(node)));
        self.score_slots(points, scoring);
        self.found.clear();
        let scores = self.distances.iter().zip(&graph.entry_points);
        self.found.extend(scores.map(|(&score, &node)| Scored::new(score, node)));

        for (level, layer) in graph.layers.iter().enumerate().skip(last).rev() {
            let width = widths[usize::from(level > last)];
            self.beam.reset(width);
            self.seen.reset(layer.links.len());
            if let Some(node) = avoided.and_then(|slot| layer.node(slot)) {
                self.seen.insert(node);
            }
            for start in self.found.drain(..) {
                let node = match graph.layers.get(level + 1) {
                    Some(above) => layer.node(above.slot(start.node())),
                    None => Some(start.node()),
                };
                let Some(node) = node else { continue };
                let is_new =
                    if by_sketches { !self.seen.contains(node) } else { self.seen.insert(node) };
                if is_new {
                    self.beam.offer(start.score(), node);
                }
            }
            // Only in the bottom layer can a link lead to a removed row.
            let removed = space.ids.removed();
            let removed = if level == 0 && removed.count() > 0 { removed.words() } else { &[] };
            if by_sketches {
                let visit = cost::visit(space, width);
                let max_visits = ((self.budget - self.cost) / visit) as usize;
                dispatch_dot!((simd, dot) => self.on_sketches((simd, dot), points, layer, removed, max_visits));
                self.cost += visit * self.found.len() as f32;
            } else {
                self.on_links(space, layer, removed, scoring);
            }
        }
        let nearest = self.found.iter().enumerate().min_by_key(|(_, found)| **found);
        self.visits_to_nearest = nearest.map_or(0, |(visits, _)| visits);
        self.found.sort_unstable();
    }

    /// Leaves the scores of `self.slots` in `self.distances`.
    fn score_slots(&mut self, points: &Points, scoring: Scoring) {
        let Self { prepared, slots, distances, .. } = self;
        distances.clear();
        match scoring {
            Scoring::Query(Precision::Codes) | Scoring::Sketches => {
                dispatch_dot!((simd, dot) => for &slot in &*slots {
                    distances.push(prepared.score_code((simd, dot), points.code(slot)));
                })
            }
            Scoring::Query(Precision::Rows) => dispatch!(simd => for &slot in &*slots {
                distances.push(prepared.score_row(simd, points, slot));
            }),
            Scoring::Slot(from, precision) => points.distances(precision, from, slots, distances),
        }
    }

    /// A visit scores the node by its code, and its neighbours by its sketch. A neighbour may enter the
    /// beam again by another node's estimate, which gives it another chance: only visits count as seen.
    ///
    /// Each visit waits for memory, so the next is chosen before this one's neighbours are known, and is
    /// fetched meanwhile. That wastes few visits.
    #[inline(always)]
    fn on_sketches<S: Simd>(
        &mut self,
        tokens: (S, impl Dot<S>),
        points: &Points,
        layer: &Layer,
        removed: &[u64],
        max_visits: usize,
    ) {
        let Self { prepared, found, beam, seen, .. } = self;
        let sketch_of = |node: u32| layer.sketches.get(node as usize);
        let fetch = |node: u32| {
            points.prefetch(Precision::Codes, layer.slot(node));
            layer.prefetch_links(node);
        };
        let mut estimates = [0.0; DEGREE];
        let mut next = None;
        while found.len() <= max_visits {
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
            let score = prepared.score_code(tokens, points.code(layer.slot(node)));
            found.push(Scored::new(score, node));
            let bounds = [score, beam.limit()];
            let ahead = sketch_of(next.unwrap_or(node));
            let mut below = sketch::estimate(
                tokens.0,
                &prepared.tables,
                sketch_of(node),
                bounds,
                &mut estimates,
                ahead,
            );
            let links = layer.links(node);
            while below != 0 {
                let index = below.trailing_zeros() as usize % DEGREE;
                below &= below - 1;
                if !seen.contains(links[index]) && !has_bit(removed, links[index]) {
                    beam.offer(estimates[index], links[index]);
                }
            }
        }
    }

    /// A visit scores each of the node's neighbours that has not been seen.
    fn on_links(
        &mut self,
        space: SearchSpace<'_>,
        layer: &Layer,
        removed: &[u64],
        scoring: Scoring,
    ) {
        let precision = scoring.precision();
        let row_cost = cost::score(space, precision);
        while !self.is_over_budget()
            && let Some(visited) = self.beam.take()
        {
            self.found.push(visited);
            self.slots.clear();
            let mut fresh = [0; DEGREE];
            for &link in layer.links(visited.node()) {
                if self.seen.insert(link) && !has_bit(removed, link) {
                    space.points.prefetch(precision, layer.slot(link));
                    fresh[self.slots.len()] = link;
                    self.slots.push(layer.slot(link));
                }
            }
            self.score_slots(space.points, scoring);
            self.cost += row_cost * self.slots.len() as f32;
            for (&score, link) in self.distances.iter().zip(fresh) {
                self.beam.offer(score, link);
            }
            if let Some(next) = self.beam.waiting().next() {
                layer.prefetch_links(next);
            }
        }
    }
}

#[inline(always)]
fn has_bit(words: &[u64], node: u32) -> bool {
    words.get(node as usize / 64).is_some_and(|word| word >> (node % 64) & 1 == 1)
}

/// Takes the best candidate that has not been seen, and marks it.
#[inline(always)]
fn unseen(beam: &mut Beam, seen: &mut Visited) -> Option<u32> {
    loop {
        let node = beam.take()?.node();
        if seen.insert(node) {
            return Some(node);
        }
    }
}
