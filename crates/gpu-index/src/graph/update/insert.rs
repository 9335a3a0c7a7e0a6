//! Links nodes into the graph: search for each, prune what was found, and offer it to its neighbours
//! in turn.
//!
//! A group of nodes searches the graph as it stood before the group, so threads need no locks and their
//! number does not change the result.

use super::Editor;
use crate::driver::internal::threads;
use crate::graph::prune::Pruner;
use crate::graph::search::{Scratch, SearchSpace};
use crate::graph::sketch;
use crate::graph::{DEGREE, Layer, Links, Scored};
use crate::ops::store::pages::Paged;
use crate::space::Precision;
use crate::space::query::QueryForms;
use crate::{Metric, Result};

/// A group's rows find each other by brute force, which at this size costs less than a search.
const GROUP: usize = 256;
const WIDTH: usize = 128;
const CANDIDATES: usize = 80;
/// This many of the nearest nodes outside a new node's group are always candidates, even if the whole
/// group is nearer.
const KEPT_OUTSIDE_GROUP: usize = 16;
/// Among this many nearest neighbours of a new node, one must be in the layer above, so that each larger
/// cluster can be found from there.
const NEIGHBOURHOOD: usize = 24;
/// This many entry points become a layer of their own, if they are a small part of the top one.
const ENTRY_POINTS_FOR_A_LAYER: std::ops::Range<usize> = 64..GROUP;

/// What the search for a node found.
struct Insertion {
    node: u32,
    precision: Precision,
    /// Slots, nearest first.
    candidates: Vec<u32>,
    /// An earlier slot with the same row.
    duplicate: Option<u32>,
}

/// Whether `other` was linked before `node`, which is one of the sorted `group`.
fn is_earlier(other: u32, node: u32, group: &[u32]) -> bool {
    other < node || group.binary_search(&other).is_err()
}

impl Editor<'_> {
    /// Links the sorted `slots`, which have just been given their rows.
    pub(super) fn link_new(&mut self, slots: &[u32]) -> Result<()> {
        for group in slots.chunks(GROUP) {
            self.link_group(0, group, true)?;
            self.add_layer_if_due()?;
        }
        Ok(())
    }

    /// Links `nodes` of one layer, which keep any links that are better than those found.
    pub(super) fn link(&mut self, level: usize, mut nodes: Vec<u32>) -> Result<()> {
        nodes.sort_unstable();
        nodes.chunks(GROUP).try_for_each(|group| self.link_group(level, group, false))
    }

    /// Keeps the entry points few as the graph grows. If there is no memory for a new layer, they stay
    /// as they are.
    fn add_layer_if_due(&mut self) -> Result<()> {
        let top = self.graph.top();
        let entry_points = &self.graph.entry_points;
        if !ENTRY_POINTS_FOR_A_LAYER.contains(&entry_points.len())
            || 4 * entry_points.len() > top.links.len()
        {
            return Ok(());
        }
        let mut layer =
            Layer::bottom(Paged::new(1), Paged::new(top.sketches.width())).of_slots(&[])?;
        let nodes = entry_points.iter().map(|&entry| layer.add_node(top.slot(entry)));
        let Ok(nodes) = nodes.collect() else { return Ok(()) };
        self.graph.layers.push(layer);
        self.graph.entry_points.clear();
        self.link(self.graph.layers.len() - 1, nodes)
    }

    /// Links the sorted `group`, and gives those that need it a node in the layer above.
    fn link_group(&mut self, level: usize, group: &[u32], may_be_duplicates: bool) -> Result<()> {
        let space = self.space(level);
        let threads = threads::for_flops(group.len() << 22);
        let with_slots = group.iter().map(|&node| (node, self.layer(level).slot(node)));
        let (linkable, slots): (Vec<_>, Vec<_>) =
            with_slots.filter(|it| self.points.has_direction(it.1)).unzip();
        let mut insertions = threads::map(threads, linkable.len(), |at| {
            find_candidates(space, linkable[at], &slots)
        });

        let mut duplicates = Vec::new();
        if may_be_duplicates {
            for Insertion { node, duplicate, .. } in &insertions {
                if let Some(duplicate) = duplicate {
                    self.graph.duplicates.insert(*node, *duplicate)?;
                    duplicates.push(*node);
                }
            }
            insertions.retain(|insertion| insertion.duplicate.is_none());
        }

        let chosen = self.prune_each(level, threads, &insertions, |insertion, candidates| {
            candidates.extend(
                insertion.candidates.iter().filter(|slot| duplicates.binary_search(slot).is_err()),
            );
            (insertion.node, insertion.precision)
        });
        let mut offers = Vec::new();
        for (&Insertion { node, precision, .. }, own) in insertions.iter().zip(chosen) {
            self.graph.layers[level].set_links(node, own)?;
            offers.extend(own.map(|source| (source, node, precision == Precision::Rows)));
        }
        let mut changed = self.offer(level, threads, offers)?;
        changed.extend(group);

        let mut unlinked = Vec::new();
        for Insertion { node, candidates, .. } in &insertions {
            let is_reached = self.ensure_incoming_link(
                (level, *node),
                |source| is_earlier(source, *node, group),
                &mut changed,
            )?;
            let near = candidates.iter().take(NEIGHBOURHOOD);
            let mut near = near.filter_map(|&slot| self.layer(level).node(slot));
            if !is_reached || !near.any(|other| self.graph.is_landmark(level, other)) {
                drop(near);
                self.promote(level, *node, &mut unlinked)?;
            }
        }
        self.graph.layers[level].update_sketches(self.points, changed)?;
        self.link(level + 1, unlinked)
    }

    /// Adds reverse links. Each offer is a source node, a node that it might link to, and whether codes
    /// are too coarse to decide. Returns the sources whose links have changed.
    fn offer(
        &mut self,
        level: usize,
        threads: usize,
        mut offers: Vec<(u32, u32, bool)>,
    ) -> Result<Vec<u32>> {
        offers.sort_unstable();
        let sources: Vec<_> = offers.chunk_by(|a, b| a.0 == b.0).collect();
        let chosen = self.prune_each(level, threads, &sources, |offers, candidates| {
            candidates.extend(offers.iter().map(|offer| self.layer(level).slot(offer.1)));
            let is_unresolved = offers.iter().any(|offer| offer.2);
            (offers[0].0, if is_unresolved { Precision::Rows } else { Precision::Codes })
        });
        let mut changed = Vec::new();
        for (source, new) in sources.iter().map(|offers| offers[0].0).zip(chosen) {
            let old = *self.layer(level).links(source);
            // The order of the links alone is not worth a new sketch.
            if new.iter().all(|link| old.contains(link)) {
                continue;
            }
            self.graph.layers[level].set_links(source, new)?;
            let mut dropped = old.into_iter().filter(|link| !new.contains(link));
            if dropped.all(|link| self.is_redundant(level, source, link)) {
                changed.push(source);
            } else {
                self.graph.layers[level].set_links(source, old)?;
            }
        }
        Ok(changed)
    }

    /// The links of a node for each of `items`. `list` names the node, and the slots of the candidates
    /// that it has beside its present links.
    fn prune_each<T: Sync>(
        &self,
        level: usize,
        threads: usize,
        items: &[T],
        list: impl Fn(&T, &mut Vec<u32>) -> (u32, Precision) + Sync,
    ) -> Vec<Links> {
        let layer = self.layer(level);
        let mut chosen = vec![[0; DEGREE]; items.len()];
        let tasks = items.iter().zip(&mut chosen);
        threads::for_each_with(threads, tasks, Pruner::default, |pruner, (item, chosen)| {
            pruner.candidates.clear();
            let (node, precision) = list(item, &mut pruner.candidates);
            pruner.candidates.extend(self.neighbours(level, node).map(|link| layer.slot(link)));
            let slots = pruner.prune(self.points, precision, layer.slot(node));
            *chosen = slots.map(|slot| layer.node(slot).unwrap_or(node));
        });
        chosen
    }
}

/// Searches for `node` in its layer, and among the slots of its `group`.
fn find_candidates(space: SearchSpace<'_>, node: u32, group: &[u32]) -> Insertion {
    let points = space.points;
    let layer = &space.graph.layers[space.level];
    let slot = layer.slot(node);
    let mut found = Vec::new();
    let mut distances = Vec::new();
    let precision = Scratch::with(|Scratch { walker, .. }| {
        walker.start(f32::INFINITY);
        // Under the inner product the sketches estimate that, and links go by distance.
        let precision = if points.frame.metric == Metric::InnerProduct {
            walker.walk_to_slot(space, WIDTH, slot)
        } else {
            let coded = space.graph.has_sketches();
            walker.prepared.set(
                &points.frame,
                points.row(slot),
                if coded { QueryForms::Tables(sketch::LOOKUPS) } else { QueryForms::Row },
            );
            walker.walk(space, WIDTH, coded)
        };
        found.extend(walker.found.iter().map(|&it| Scored::new(it.score(), space.slot(it))));
        precision
    });
    let outsiders: Vec<_> =
        found.iter().take(KEPT_OUTSIDE_GROUP).map(|other| other.node()).collect();
    points.distances(precision, slot, group, &mut distances);
    found.extend(
        distances.iter().zip(group).map(|(&distance, &other)| Scored::new(distance, other)),
    );
    found.sort_unstable();

    let found = found.iter().map(|other| other.node());
    let is_duplicate = |&other: &u32| {
        points.code(other).norms.sum == points.code(slot).norms.sum
            && is_earlier(other, slot, group)
            && points.coordinates(other).eq(points.coordinates(slot))
    };
    let duplicate = found.clone().filter(is_duplicate).min();
    let candidates = found.take(CANDIDATES).chain(outsiders).collect();
    Insertion { node, precision, candidates, duplicate }
}
