//! A search: a [`walk`] finds candidates, and those that may be among the nearest get their true
//! distance. Where a walk would be slower than looking at every row, or cannot help, the search scans.

mod beam;
pub mod calibration;
mod probe;
pub mod walk;

use std::cell::Cell;

use self::walk::{Ground, SURE, Walker};
use crate::driver::cpu::simd::{dispatch, prefetch, prefetch_all};
use crate::graph::Scored;
use crate::ops::store::ids::Ids;
use crate::space::Precision;
use crate::{Hit, Metric};

/// A visit costs about as much as scanning this many rows.
const ROWS_PER_VISIT: usize = 8;
/// Two scores from rows that differ by more than this share are in the right order.
const ROUNDING: f32 = 1e-5;
/// The values of each likely hit that are fetched together, before any is needed.
const ROW_HEAD: usize = 64;

/// A search's subject.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub ground: Ground<'a>,
    pub ids: &'a Ids,
    pub filter: Option<&'a (dyn Fn(u64) -> bool + Send + Sync)>,
    /// At least 1.
    pub k: usize,
    /// With none, the search is exact.
    pub width: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Scratch {
    pub walker: Walker,
    /// The slots and ids that get their true distance.
    shortlist: Vec<(u32, u64)>,
    hits: Vec<Hit>,
}

impl Scratch {
    /// Lends this thread's scratch space. A filter that searches too gets a new one.
    pub fn with<R>(body: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static SPARE: Cell<Option<Box<Scratch>>> = const { Cell::new(None) });
        let mut scratch = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = body(&mut scratch);
        let _ = SPARE.try_with(|spare| spare.set(Some(scratch)));
        result
    }
}

/// Whether a walk of this width is quicker than a scan of `rows`.
pub fn worth_walking(width: usize, rows: usize) -> bool {
    width < rows / ROWS_PER_VISIT
}

impl Search<'_> {
    /// The nearest `k` rows that pass, or all of them, nearest first. `query` is finite.
    pub fn run<'s>(&self, query: &[f32], scratch: &'s mut Scratch) -> &'s [Hit] {
        let Scratch { walker, shortlist, hits } = scratch;
        if self.walk(query, walker, shortlist) {
            self.rank(query, shortlist.iter().copied(), hits);

            // Zero rows are not in the graph, and lie at a cosine distance of 1.
            let cosine = self.ground.points.frame.metric == Metric::Cosine;
            if !cosine || hits.last().is_some_and(|last| last.distance < 1.0) {
                return hits;
            }
        }
        let wanted =
            |&(slot, id): &(u32, u64)| Some(slot) != self.ground.avoided && self.passes(id);
        self.rank(query, self.ids.iter().filter(wanted), hits);
        hits
    }

    fn wanted(&self) -> Option<usize> {
        self.width.map(|width| width.max(self.k))
    }

    /// The width of the first walk, which makes up for removed rows. With none, every query scans.
    pub fn first_width(&self) -> Option<usize> {
        let (slots, live) = (self.ids.slots(), self.ids.live());
        let width = (self.wanted()? as f64 * slots as f64 / live as f64) as usize;
        worth_walking(width, live).then_some(width)
    }

    fn passes(&self, id: u64) -> bool {
        self.filter.is_none_or(|filter| filter(id))
    }

    /// The rows of `node` that may be returned.
    fn rows_of(&self, node: Scored) -> impl Iterator<Item = (u32, u64)> {
        let twins = self.ground.graph.twins(node.node());
        twins.filter_map(|slot| Some((slot, self.ids.id(slot).filter(|&id| self.passes(id))?)))
    }

    /// Fills `shortlist` with at least `k` rows, or says that a scan must find them.
    fn walk(&self, query: &[f32], walker: &mut Walker, shortlist: &mut Vec<(u32, u64)>) -> bool {
        let Ground { points, graph, .. } = self.ground;
        let (Some(wanted), Some(mut width)) = (self.wanted(), self.first_width()) else {
            return false;
        };
        let (slots, live) = (self.ids.slots(), self.ids.live());
        let (by_product, mut coded) =
            (points.frame.metric == Metric::InnerProduct, graph.has_sketches());
        if !walker.probe.set(&points.frame, query, by_product, coded) {
            return false;
        }
        while worth_walking(width, live) {
            let precision = walker.walk(self.ground, width, coded);
            coded = precision == Precision::Codes;
            // The recall is that of a walk of the wanted width only if about as many of its nodes pass.
            let near = &walker.found[..walker.found.len().min(width)];
            let passed = match self.filter {
                None if slots == live => near.len(),
                _ => near.iter().filter(|&&node| self.rows_of(node).next().is_some()).count(),
            };
            let shortfall = (wanted * near.len()) as f64 / (width * passed.max(1)) as f64;
            let enough = passed >= self.k.min(near.len()) && shortfall < 1.3;
            if enough && self.choose(walker, precision, shortlist) {
                return true;
            }
            width = (width as f64 * shortfall.clamp(1.5, 16.0)).ceil() as usize;
        }
        false
    }

    /// Lists the first `k` rows found, and those whose scores are too close to tell from them.
    fn choose(&self, walker: &Walker, precision: Precision, list: &mut Vec<(u32, u64)>) -> bool {
        let (points, mut limit) = (self.ground.points, None);
        list.clear();
        for node in walker.found.iter().take(self.k) {
            let row = points.row(node.node());
            self.ids.prefetch(node.node());
            prefetch_all(&row[..row.len().min(ROW_HEAD)]);
            prefetch(&self.ground.graph.next_twin[node.node() as usize]);
        }
        for &node in &walker.found {
            if limit.is_some_and(|limit| node.score() > limit) {
                break;
            }
            list.extend(self.rows_of(node).take(self.k));
            if limit.is_none() && list.len() >= self.k {
                let doubt = match precision {
                    Precision::Codes => {
                        SURE * walker.probe.error(points.code(node.node()), node.score())
                    }
                    Precision::Rows => ROUNDING * node.score().abs(),
                };
                limit = Some(node.score() + doubt);
            }
        }
        limit.is_some()
    }

    /// Leaves the nearest `k` of `rows` in `hits`, by their true distances.
    fn rank(&self, query: &[f32], rows: impl Iterator<Item = (u32, u64)>, hits: &mut Vec<Hit>) {
        let (points, mut rows) = (self.ground.points, rows.peekable());
        hits.clear();
        dispatch!(simd => while let Some((slot, id)) = rows.next() {
            let next = rows.peek().map_or(&[][..], |&(next, _)| points.row(next));
            // Adding zero turns −0 into 0.
            let distance = points.frame.metric.between_fetching(simd, query, points.row(slot), next) as f32 + 0.0;
            hits.push(Hit { id, distance });
            if hits.len() / 2 > self.k.max(64) {
                hits.select_nth_unstable_by(self.k, Hit::rank);
                hits.truncate(self.k);
            }
        });
        hits.sort_unstable_by(Hit::rank);
        hits.truncate(self.k);
    }
}
