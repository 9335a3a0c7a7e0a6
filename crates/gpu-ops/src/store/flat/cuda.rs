//! A flat index's rows, sharded over the GPUs.
//!
//! Each GPU has a run of the slots. It keeps as many of their rows, codes and halves as it has room for, and
//! the rest pass through it from the host in each search. All search at once, and the host merges their hits.
//!
//! An index and its snapshots share these copies. Rows are only appended, so each uses a prefix of them.

use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use arc_swap::ArcSwapOption;

use crate::Neighbors;
use crate::devices::on_each_device;
use crate::driver::internal::BufferExt;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{Context, DeviceBuffer, Pod};
use crate::error::Result;
use crate::internal::NeighborsExt;
use crate::placement::{Placement, Work, gpus_for};
use crate::search::{
    Codes, Corpus, PANEL, Precision, Preparation, Prepared, RowRange, RowSlice, Search, Terms,
    panel_len,
};
use crate::store::pages::Paged;

/// The last GPU takes added rows until they are one in this many. Then the index is sharded again, so a
/// row is uploaded only a few times however it grows.
const SLOTS_PER_SPARE: usize = 8;
/// Pages that are not adjacent are gathered on their way to a GPU, about this many values at a time.
const GATHERED_VALUES: usize = 1 << 26;

/// Nothing until the first search on a GPU.
#[derive(Clone, Default)]
pub(super) struct Shards(Arc<ArcSwapOption<Vec<Shard>>>);

pub(super) struct Shard {
    placement: Placement,
    /// The last shard's range extends past the index's end, so that it can take added rows.
    panels: Range<usize>,
    /// How many of those panels stay on the GPU.
    capacity: usize,
    /// Whether it has tensor cores, and room for all its rows in halves as well.
    keeps_halves: bool,
    kept: RwLock<Option<Resident>>,
}

struct Resident {
    rows: usize,
    values: DeviceBuffer<f32>,
    bytes: DeviceBuffer<u8>,
    terms: DeviceBuffer<Terms>,
    halves: Option<Prepared>,
}

impl Shards {
    /// The shards, unless the CPU would do `work` sooner. Rows that must be streamed count against them.
    pub fn for_work(&self, base: &Paged<f32>, work: Work) -> Result<Option<Arc<Vec<Shard>>>> {
        let gpus = gpus_for(work)?;
        if gpus.is_empty() {
            return Ok(None);
        }
        let covers = |last: &Shard| base.len() <= last.panels.end * PANEL;
        let cached = self.0.load_full().filter(|shards| shards.last().is_some_and(covers));
        let shards = match cached {
            Some(shards) => shards,
            None => {
                // Free the old shards' memory first.
                self.0.store(None);
                let shards = Arc::new(split_over_gpus(&gpus, base)?);
                self.0.store(Some(shards.clone()));
                shards
            }
        };
        // Each GPU has a bus of its own.
        let streamed =
            shards.iter().map(|shard| shard.rows(base.len())[1].len()).max().unwrap_or(0);
        let work = Work { values: work.values + streamed * base.width(), ..work };
        let is_still_worth_it = !gpus_for(work)?.is_empty();
        Ok(is_still_worth_it.then_some(shards))
    }
}

/// As [`Corpus::search`].
pub(super) fn search(
    shards: &[Shard],
    corpus: Corpus<'_>,
    stored: (&Paged<f32>, &Codes),
    queries: RowSlice<'_>,
    out: &mut Neighbors,
) -> Result<()> {
    let devices: Vec<_> =
        shards.iter().map(|shard| shard.placement.context.device().clone()).collect();
    let found = on_each_device(&devices, |at| shards[at].search(corpus, stored, queries, out.k()))?;
    out.finish_with(&found, 1);
    Ok(())
}

/// Equal shards finish together. If some GPU has no room for one, shards are sized in proportion to free
/// memory.
fn split_over_gpus(gpus: &[Context], base: &Paged<f32>) -> Result<Vec<Shard>> {
    let panels = base.len().div_ceil(PANEL);
    let dim = base.width();
    let each = PANEL * dim * size_of::<f32>() + panel_len(dim) + size_of::<Terms>();
    let with_halves = each + PANEL * (Precision::Halves.row_bytes(dim) + size_of::<f32>());
    let capacities =
        gpus.iter().map(|gpu| Ok(Placement { context: gpu.clone() }.resident_capacity()? / each));
    let capacities = capacities.collect::<Result<Vec<usize>>>()?;
    let all_fit = capacities.iter().all(|&capacity| capacity >= panels.div_ceil(gpus.len()));
    let weight = |capacity: usize| if all_fit { 1 } else { capacity as u128 + 1 };
    let total: u128 = capacities.iter().copied().map(weight).sum();

    let mut shards = Vec::new();
    let mut before = 0;
    let boundary = |weight: u128| (panels as u128 * weight).div_ceil(total) as usize;
    for (gpu, capacity) in gpus.iter().zip(capacities) {
        let mut own = boundary(before)..boundary(before + weight(capacity));
        before += weight(capacity);
        if !own.is_empty() {
            if own.end == panels {
                own.end += panels / SLOTS_PER_SPARE;
            }
            let placement = Placement { context: gpu.clone() };
            let keeps_halves = Precision::quickest(&placement, dim) == Precision::Halves
                && own.len() * with_halves <= capacity * each;
            shards.push(Shard {
                placement,
                capacity: capacity.min(own.len()),
                panels: own,
                keeps_halves,
                kept: RwLock::default(),
            });
        }
    }
    Ok(shards)
}

impl Shard {
    /// In an index of `slots` slots, the rows that stay on this GPU and those that are streamed through
    /// it.
    fn rows(&self, slots: usize) -> [Range<usize>; 2] {
        let start = self.panels.start * PANEL;
        let end = slots.clamp(start, self.panels.end * PANEL);
        let middle = end.min(start + self.capacity * PANEL);
        [start..middle, middle..end]
    }

    fn search(
        &self,
        corpus: Corpus<'_>,
        (base, codes): (&Paged<f32>, &Codes),
        queries: RowSlice<'_>,
        k: usize,
    ) -> Result<Neighbors> {
        let Corpus { screen, centre, allowed, .. } = corpus;
        let [resident, streamed] = self.rows(base.len());
        let search = Search::new(&self.placement, screen, centre, k)?;
        let mut found = Neighbors::new(queries.len, k)?;
        let queries = queries.values.into();

        if !resident.is_empty()
            && let Some(kept) = &*self.up_to_date(corpus, base, codes, resident.len())?
        {
            let values = kept.values.as_slice();
            let codes = (kept.bytes.as_slice(), kept.terms.as_slice());
            let prepared = kept.halves.as_ref().map(Prepared::all);
            let row_range =
                RowRange { rows: resident, values, codes: Some(codes), prepared, allowed };
            search.offer(&row_range, &queries, &mut found)?;
        }
        for rows in chunk_ranges(streamed, gathered_rows(base)) {
            let values = base.contiguous(rows.clone())?;
            let row_range =
                RowRange { rows, values: values[..].into(), codes: None, prepared: None, allowed };
            search.offer(&row_range, &queries, &mut found)?;
        }
        Ok(found)
    }

    /// The shard's data on the GPU, after uploading any of its first `rows` rows that are missing.
    fn up_to_date(
        &self,
        corpus: Corpus<'_>,
        base: &Paged<f32>,
        codes: &Codes,
        rows: usize,
    ) -> Result<RwLockReadGuard<'_, Option<Resident>>> {
        // The count changes only when an upload is whole, so a panic leaves nothing half done.
        let is_current =
            |kept: &Option<Resident>| kept.as_ref().map_or(0, |kept| kept.rows) >= rows;
        let kept = self.kept.read().unwrap_or_else(PoisonError::into_inner);
        if is_current(&kept) {
            return Ok(kept);
        }
        drop(kept);
        let mut guard = self.kept.write().unwrap_or_else(PoisonError::into_inner);
        if !is_current(&guard) {
            let context = &self.placement.context;
            let dim = base.width();
            let kept = match &mut *guard {
                Some(kept) => kept,
                none => none.insert(Resident {
                    rows: 0,
                    values: DeviceBuffer::scratch(context, self.capacity * PANEL * dim)?,
                    bytes: DeviceBuffer::scratch(context, self.capacity * panel_len(dim))?,
                    terms: DeviceBuffer::scratch(context, self.capacity)?,
                    halves: if self.keeps_halves {
                        Some(Prepared::new(
                            &self.placement,
                            Precision::Halves,
                            [self.capacity * PANEL, dim],
                        )?)
                    } else {
                        None
                    },
                }),
            };
            let first = self.panels.start;
            let preparation = Preparation::new(&self.placement, corpus.screen, corpus.centre)?;
            // An index's rows are finite, so this is never written.
            let mut fault = DeviceBuffer::scratch(context, 1)?;
            for part in chunk_ranges(kept.rows..rows, gathered_rows(base)) {
                let panel = part.start / PANEL;
                let panels = first + panel..first + part.end.div_ceil(PANEL);
                let (bytes, terms) = (codes.bytes(panels.clone())?, codes.terms(panels)?);
                let values =
                    base.contiguous(first * PANEL + part.start..first * PANEL + part.end)?;
                upload(&values, &mut kept.values, part.start * dim)?;
                upload(&bytes, &mut kept.bytes, panel * panel_len(dim))?;
                upload(bytemuck::cast_slice(&terms), &mut kept.terms, panel)?;
                if let Some(halves) = &mut kept.halves {
                    let raw = kept.values.slice(part.start * dim..part.end * dim)?;
                    preparation.run(
                        raw,
                        part.clone(),
                        (halves, part.start),
                        fault.as_slice_mut(),
                    )?;
                }
                kept.rows = part.end;
            }
        }
        Ok(RwLockWriteGuard::downgrade(guard))
    }
}

fn gathered_rows(base: &Paged<f32>) -> usize {
    (GATHERED_VALUES / base.width().max(1)).next_multiple_of(PANEL)
}

fn upload<T: Pod>(values: &[T], buffer: &mut DeviceBuffer<T>, at: usize) -> Result<()> {
    let stream = buffer.context().default_stream();
    Ok(buffer.slice_mut(at..at + values.len())?.copy_from_host(values, stream)?)
}
