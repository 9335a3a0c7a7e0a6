//! A flat index's rows, shared out among the GPUs.
//!
//! Each GPU has a run of the slots. It keeps as many of their rows and codes as it has room for, and the
//! rest pass through it from the host in each search. All search at once, and the host merges their hits.

use std::ops::Range;
use std::sync::{OnceLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::Neighbors;
use crate::devices::on_each_device;
use crate::driver::{Context, DeviceBuffer, Pod};
use crate::error::Result;
use crate::placement::{Place, Work, gpus_for};
use crate::search::{Codes, Corpus, PANEL, RowSlice, Search, Stretch, Terms, panel_len};

/// The last GPU takes the rows that are added, until they are one in this many. Then all are shared out
/// again, so a row is uploaded only a few times however the index grows.
const SLOTS_PER_SPARE: usize = 8;

/// Nothing until the first search on a GPU.
#[derive(Default)]
pub(super) struct Shards(OnceLock<Vec<Shard>>);

pub(super) struct Shard {
    place: Place,
    /// The last shard's reach past the index's end, so that it can take added rows.
    panels: Range<usize>,
    /// How many of them it keeps.
    room: usize,
    kept: RwLock<Option<Kept>>,
}

struct Kept {
    rows: usize,
    values: DeviceBuffer<f32>,
    bytes: DeviceBuffer<u8>,
    terms: DeviceBuffer<Terms>,
}

impl Shards {
    /// Forgets the shares if `slots` have outgrown them.
    pub fn grow_to(&mut self, slots: usize) {
        let last = self.0.get().and_then(|shards| shards.last());
        if last.is_some_and(|last| slots > last.panels.end * PANEL) {
            self.0.take();
        }
    }

    /// The shards, unless the CPU would do `work` sooner. Rows that must be streamed count against them.
    pub fn for_work(&self, base: RowSlice<'_>, work: Work) -> Result<Option<&[Shard]>> {
        let gpus = gpus_for(work)?;
        let shards = match self.0.get() {
            _ if gpus.is_empty() => return Ok(None),
            Some(shards) => shards,
            None => {
                let shards = share_out(&gpus, base)?;
                self.0.get_or_init(|| shards)
            }
        };
        // Each GPU has a bus of its own.
        let streamed = shards.iter().map(|shard| shard.rows(base.len)[1].len()).max().unwrap_or(0);
        let work = Work { values: work.values + streamed * base.dim, ..work };
        Ok((!gpus_for(work)?.is_empty()).then_some(shards))
    }
}

/// As [`Corpus::search`].
pub(super) fn search(
    shards: &[Shard],
    corpus: Corpus<'_>,
    codes: &Codes,
    queries: RowSlice<'_>,
    out: &mut Neighbors,
) -> Result<()> {
    let devices: Vec<_> = shards.iter().map(|shard| shard.place.0.device().clone()).collect();
    let found = on_each_device(&devices, |at| shards[at].search(corpus, codes, queries, out.k()))?;
    out.finish_with(&found, 1);
    Ok(())
}

/// Equal shares finish together. If a GPU has no room for one, each gets a share in step with its room.
fn share_out(gpus: &[Context], base: RowSlice<'_>) -> Result<Vec<Shard>> {
    let panels = base.len.div_ceil(PANEL);
    let each = PANEL * base.dim * size_of::<f32>() + panel_len(base.dim) + size_of::<Terms>();
    let rooms = gpus.iter().map(|gpu| Ok(Place(gpu.clone()).room_to_keep()? / each));
    let rooms = rooms.collect::<Result<Vec<usize>>>()?;
    let all_fit = rooms.iter().all(|&room| room >= panels.div_ceil(gpus.len()));
    let weight = |room: usize| if all_fit { 1 } else { room as u128 + 1 };
    let total: u128 = rooms.iter().copied().map(weight).sum();

    let (mut shards, mut before) = (Vec::new(), 0);
    let boundary = |weight: u128| (panels as u128 * weight).div_ceil(total) as usize;
    for (gpu, room) in gpus.iter().zip(rooms) {
        let mut own = boundary(before)..boundary(before + weight(room));
        before += weight(room);
        if !own.is_empty() {
            own.end += if own.end == panels { panels / SLOTS_PER_SPARE } else { 0 };
            let (place, room) = (Place(gpu.clone()), room.min(own.len()));
            shards.push(Shard { place, panels: own, room, kept: RwLock::default() });
        }
    }
    Ok(shards)
}

impl Shard {
    /// Of `slots` slots, those that it keeps and those that it streams.
    fn rows(&self, slots: usize) -> [Range<usize>; 2] {
        let (start, end) = (self.panels.start * PANEL, slots.min(self.panels.end * PANEL));
        let middle = end.min(start + self.room * PANEL);
        [start..middle, middle..end]
    }

    fn search(
        &self,
        corpus: Corpus<'_>,
        codes: &Codes,
        queries: RowSlice<'_>,
        k: usize,
    ) -> Result<Neighbors> {
        let Corpus { base, screen, centre, allowed, .. } = corpus;
        let [resident, streamed] = self.rows(base.len);
        let (search, mut found) =
            (Search::new(&self.place, screen, centre, k)?, Neighbors::new(queries.len, k)?);
        let queries = queries.values.into();

        if let Some(kept) = &*self.up_to_date(base, codes, resident.len())? {
            let (values, codes) =
                (kept.values.as_slice(), (kept.bytes.as_slice(), kept.terms.as_slice()));
            let stretch = Stretch { rows: resident, values, codes: Some(codes), allowed };
            search.offer(&stretch, &queries, &mut found)?;
        }
        if !streamed.is_empty() {
            let values = base.part(streamed.clone()).values.into();
            let stretch = Stretch { rows: streamed, values, codes: None, allowed };
            search.offer(&stretch, &queries, &mut found)?;
        }
        Ok(found)
    }

    /// What the GPU keeps, once that is the shard's first `rows`.
    fn up_to_date(
        &self,
        base: RowSlice<'_>,
        codes: &Codes,
        rows: usize,
    ) -> Result<RwLockReadGuard<'_, Option<Kept>>> {
        // The count changes only when an upload is whole, so a panic leaves nothing half done.
        let is_current = |kept: &Option<Kept>| kept.as_ref().map_or(0, |kept| kept.rows) == rows;
        let kept = self.kept.read().unwrap_or_else(PoisonError::into_inner);
        if is_current(&kept) {
            return Ok(kept);
        }
        drop(kept);
        let mut guard = self.kept.write().unwrap_or_else(PoisonError::into_inner);
        if !is_current(&guard) {
            let (context, dim) = (&self.place.0, base.dim);
            let kept = match &mut *guard {
                Some(kept) => kept,
                none => none.insert(Kept {
                    rows: 0,
                    values: DeviceBuffer::scratch(context, self.room * PANEL * dim)?,
                    bytes: DeviceBuffer::scratch(context, self.room * panel_len(dim))?,
                    terms: DeviceBuffer::scratch(context, self.room)?,
                }),
            };
            let (first, panel) = (self.panels.start, kept.rows / PANEL);
            let (bytes, terms) = codes.panels(first + panel..first + rows.div_ceil(PANEL));
            let values = base.part(first * PANEL + kept.rows..first * PANEL + rows).values;
            upload(values, &mut kept.values, kept.rows * dim)?;
            upload(bytes, &mut kept.bytes, panel * panel_len(dim))?;
            upload(terms, &mut kept.terms, panel)?;
            kept.rows = rows;
        }
        Ok(RwLockWriteGuard::downgrade(guard))
    }
}

fn upload<T: Pod>(values: &[T], buffer: &mut DeviceBuffer<T>, at: usize) -> Result<()> {
    let stream = buffer.context().default_stream();
    Ok(buffer.slice_mut(at..at + values.len())?.copy_from_host(values, stream)?)
}
