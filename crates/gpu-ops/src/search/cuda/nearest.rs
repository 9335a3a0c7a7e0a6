//! Each query's nearest `k`, on one GPU.
//!
//! A tile of rows is scored against a block of queries: by cuBLAS, or from the rows' codes where the GPU
//! has them and the queries are few. A kernel then screens the scores into lists of the nearest. If the
//! queries are too few to fill the GPU, each has a list for each of several segments of the tile.
//!
//! Products are of halves where the GPU has tensor cores. If those rule out too little of the first tile, as
//! in tight clusters that lie far apart, the other tiles are multiplied in `f32`.

use std::ops::Range;

use super::feed::for_each_tile;
use super::prepared::{ALIGNMENT, Precision, Preparation, PreparedRows, margins};
use super::{SCANNED, THREADS, kernel};
use crate::driver::internal::BufferExt;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{DeviceBuffer, DeviceSlice, Launch, Pod};
use crate::error::{GpuError, Result};
use crate::placement::Placement;
use crate::search::allowed::Allowed;
use crate::search::codes::{CodedQueries, PANEL, Terms, groups};
use crate::search::neighbors::HitHeap;
use crate::search::screen::Screen;
use crate::search::{Hit, Neighbors, RowSlice};

/// Enough for the products to run at full speed, and for a block of threads each to fill the GPU.
const BLOCK_QUERIES: usize = 1024;
/// As halves, this many scores stay in the cache of a large GPU until they are screened.
const MAX_SCORES: usize = 1 << 24;
/// An exact distance takes about as long as this many products of rows in `f32`.
const PRODUCTS_PER_DISTANCE: usize = 128;
/// A list ranks up to about this many times its length before its screen is tight, whatever the precision.
const RANKED_PER_HIT: usize = 16;
/// Enough blocks of threads to have one on each multiprocessor.
const MIN_LISTS: usize = 128;
/// Each segment must find a nearest `k` of its own, which is wasted unless it has many more rows.
const SEGMENT_ROWS_PER_HIT: usize = 512;
/// A hit on the GPU has 32 bits for its row.
const SLAB_ROWS: usize = 1 << 31;
const NO_HIT: u64 = u64::MAX;

/// A range of the rows to search.
pub(crate) struct RowRange<'a> {
    /// Their row numbers. The first is a multiple of [`PANEL`].
    pub rows: Range<usize>,
    /// On the GPU or on the host.
    pub values: DeviceSlice<'a, f32>,
    /// On the GPU.
    pub codes: Option<(DeviceSlice<'a, u8>, DeviceSlice<'a, Terms>)>,
    /// On the GPU, in its quickest precision.
    pub prepared: Option<PreparedRows<'a>>,
    pub allowed: Option<&'a Allowed>,
}

#[derive(Clone, Copy)]
pub(crate) struct Search<'a> {
    placement: &'a Placement,
    screen: Screen,
    centre: &'a [f32],
    dim: usize,
    k: usize,
}

/// Queries on the GPU, with what it has found for them among a slab of rows.
struct Batch<'a> {
    count: usize,
    values: DeviceSlice<'a, f32>,
    allowed: Option<DeviceBuffer<u32>>,
    tile_rows: usize,
    scores: DeviceBuffer<f32>,
    segments: usize,
    /// A sorted list of `k` for each query and segment.
    keys: DeviceBuffer<u64>,
    spare: DeviceBuffer<u64>,
    /// How many rows have passed a screen of halves.
    ranked: DeviceBuffer<u32>,
}

impl<'a> Search<'a> {
    pub fn new(
        placement: &'a Placement,
        screen: Screen,
        centre: &'a [f32],
        k: usize,
    ) -> Result<Self> {
        GpuError::blas_size("knn", "k", k)?;
        Ok(Self { placement, screen, centre, dim: centre.len(), k })
    }

    /// Offers each query's nearest rows of `row_range` to its heap in `out`.
    pub fn offer(
        &self,
        row_range: &RowRange<'_>,
        queries: &DeviceSlice<'_, f32>,
        out: &mut Neighbors,
    ) -> Result<()> {
        let Self { placement, dim, k, .. } = *self;
        // A batch's queries and hits stay on the GPU while all the rows pass by.
        for numbers in chunk_ranges(0..out.len(), placement.piece_len() / dim.max(4 * k)) {
            let queries = queries.slice(numbers.start * dim..numbers.end * dim)?;
            let few_on_host = if numbers.len() <= SCANNED { queries.as_host() } else { None };
            let uploaded = placement.input(queries)?;
            for slab in chunk_ranges(row_range.rows.clone(), SLAB_ROWS) {
                let slab = row_range.part(slab, dim)?;
                let mut batch = self.batch(uploaded.slice(), numbers.len(), &slab)?;
                match few_on_host.zip(slab.codes.as_ref()) {
                    Some((queries, codes)) => self.by_codes(&mut batch, queries, &slab, codes)?,
                    None => self.by_products(&mut batch, numbers.start, &slab)?,
                }
                let keys = batch.keys.to_vec()?;
                let heaps = &mut out.hits[numbers.start * k..];
                for (keys, heap) in keys.chunks(batch.segments * k).zip(heaps.chunks_mut(k)) {
                    for &key in keys.iter().filter(|&&key| key != NO_HIT) {
                        HitHeap(heap).offer(decode(key, slab.rows.start));
                    }
                }
            }
        }
        Ok(())
    }

    fn batch<'b>(
        &self,
        values: DeviceSlice<'b, f32>,
        count: usize,
        slab: &RowRange<'_>,
    ) -> Result<Batch<'b>> {
        let context = &self.placement.context;
        let block = count.min(BLOCK_QUERIES);
        // Rows that are scored by their codes need no room of their own.
        let tile_rows = match slab.codes {
            Some(_) if count <= SCANNED => {
                (self.placement.piece_len() / block).next_multiple_of(PANEL)
            }
            _ => (self.placement.piece_len() / block.max(self.dim)).min(MAX_SCORES / block),
        };
        let tile_rows = tile_rows.clamp(1, slab.rows.len());
        let segments = (MIN_LISTS / count).min(tile_rows / SEGMENT_ROWS_PER_HIT / self.k).max(1);
        let panels = slab.rows.start / PANEL..slab.rows.end.div_ceil(PANEL);
        let allowed = slab.allowed.map(|it| DeviceBuffer::from_slice(context, &it.panels[panels]));
        Ok(Batch {
            count,
            values,
            allowed: allowed.transpose()?,
            tile_rows,
            scores: DeviceBuffer::scratch(context, tile_rows.next_multiple_of(ALIGNMENT) * block)?,
            segments,
            keys: DeviceBuffer::scratch(context, count * segments * self.k)?,
            spare: DeviceBuffer::scratch(context, count * segments * self.k)?,
            ranked: DeviceBuffer::zeros(context, 1)?,
        })
    }

    fn by_codes(
        &self,
        batch: &mut Batch<'_>,
        queries: &[f32],
        slab: &RowRange<'_>,
        (bytes, terms): &(DeviceSlice<'_, u8>, DeviceSlice<'_, Terms>),
    ) -> Result<()> {
        let Self { placement, screen, centre, dim, .. } = *self;
        let count = batch.count;
        let queries = RowSlice { values: queries, len: count, dim };
        let coded = CodedQueries::new(queries, screen, centre, i8::MAX, count);
        let words = DeviceBuffer::from_slice(&placement.context, &coded.words)?;
        let factors = DeviceBuffer::from_slice(&placement.context, &coded.factors)?;
        let squares = DeviceBuffer::from_slice(&placement.context, &coded.squares)?;
        let shape = [slab.rows.len(), dim];
        for_each_tile(placement, &slab.values, shape, batch.tile_rows, |tile, rows| {
            let launch = kernel(placement, "scan", screen.metric)?
                .read(bytes.slice(tile.start * 4 * groups(dim)..)?)
                .read(terms.slice(tile.start / PANEL..)?)
                .read(&words)
                .read(&factors)
                .write(&mut batch.scores)
                .value(tile.len() as u32)
                .value(groups(dim) as u32)
                .value(count as u32);
            // SAFETY: the arguments are the kernel's and have these sizes, and the tile starts on a panel.
            // A thread writes only its own row's scores.
            unsafe { launch.launch(tile.len().div_ceil(THREADS) as u32, THREADS as u32) }?;
            self.keep_nearest(batch, (0..count, squares.as_slice()), (tile, rows), None)
        })
    }

    fn by_products(
        &self,
        batch: &mut Batch<'_>,
        first_query: usize,
        slab: &RowRange<'_>,
    ) -> Result<()> {
        let Self { placement, dim, .. } = *self;
        let preparation = Preparation::new(placement, self.screen, self.centre)?;
        let count = batch.count;
        // The first query, and the first row, that is not finite.
        let mut faults = DeviceBuffer::from_slice(&placement.context, &[u32::MAX; 2])?;
        let values = batch.values.clone();
        let mut queries = preparation.to_new(
            Precision::quickest(placement, dim),
            values.clone(),
            0..count,
            faults.slice_mut(0..1)?,
        )?;

        let shape = [slab.rows.len(), dim];
        for_each_tile(placement, &slab.values, shape, batch.tile_rows, |tile, raw| {
            let precision = queries.precision;
            let fresh;
            let rows = match &slab.prepared {
                Some(kept) if kept.precision() == precision => kept.part(tile.clone()),
                _ => {
                    fresh = preparation.to_new(
                        precision,
                        raw.clone(),
                        tile.clone(),
                        faults.slice_mut(1..2)?,
                    )?;
                    fresh.all()
                }
            };
            for block in chunk_ranges(0..count, BLOCK_QUERIES) {
                let block_queries = queries.all().part(block.clone());
                rows.multiply(
                    placement,
                    &block_queries,
                    &mut batch.scores,
                    tile.len().next_multiple_of(ALIGNMENT),
                )?;
                self.keep_nearest(
                    batch,
                    (block, block_queries.squares()?),
                    (tile.clone(), raw.clone()),
                    Some(&rows),
                )?;
            }
            let is_trial = precision == Precision::Halves && tile.start == 0 && tile.end < shape[0];
            if is_trial && self.ranks_too_many(batch)? {
                queries = preparation.to_new(
                    Precision::Floats,
                    values.clone(),
                    0..count,
                    faults.slice_mut(0..1)?,
                )?;
            }
            Ok(())
        })?;
        match faults.to_vec()?[..] {
            [query, _] if query != u32::MAX => {
                Err(GpuError::NotFinite { matrix: "queries", row: first_query + query as usize })
            }
            [_, row] if row != u32::MAX => {
                Err(GpuError::NotFinite { matrix: "base", row: slab.rows.start + row as usize })
            }
            _ => Ok(()),
        }
    }

    /// Whether products in `f32` would have cost less than the distances that halves left in the first tile.
    fn ranks_too_many(&self, batch: &Batch<'_>) -> Result<bool> {
        let unavoidable = batch.segments * (PANEL + RANKED_PER_HIT * self.k);
        let affordable = unavoidable + batch.tile_rows / PRODUCTS_PER_DISTANCE;
        Ok(batch.ranked.to_vec()?[0] as usize > batch.count * affordable)
    }

    /// Screens the batch's scores, which are those of the queries of `block` with the rows of `tile`. They are
    /// products with the `prepared` rows, or else bounds.
    fn keep_nearest(
        &self,
        batch: &mut Batch<'_>,
        (block, query_squares): (Range<usize>, DeviceSlice<'_, f32>),
        (tile, rows): (Range<usize>, DeviceSlice<'_, f32>),
        prepared: Option<&PreparedRows<'_>>,
    ) -> Result<()> {
        let span = |each: usize| block.start * each..block.end * each;
        let (name, pitch) = match prepared.map(PreparedRows::precision) {
            Some(Precision::Floats) => ("screen_floats", tile.len().next_multiple_of(ALIGNMENT)),
            Some(Precision::Halves) => ("screen_halves", tile.len().next_multiple_of(ALIGNMENT)),
            None => ("screen_bounds", tile.len()),
        };
        let launch = kernel(self.placement, name, self.screen.metric)?
            .read(&batch.scores)
            .value(pitch as u32);
        let launch =
            read_or_null(launch.read(rows), prepared.map(PreparedRows::squares).transpose()?)
                .read(batch.values.slice(span(self.dim))?)
                .read(query_squares);
        let launch = read_or_null(launch, batch.allowed.as_ref().map(DeviceBuffer::as_slice))
            .write(batch.keys.slice_mut(span(batch.segments * self.k))?)
            .write(batch.spare.slice_mut(span(batch.segments * self.k))?)
            .write(&mut batch.ranked)
            .value(self.sizes(&tile))
            .value(margins(self.screen, self.dim));
        // SAFETY: the arguments are the kernel's and have these sizes. A block of threads writes only its
        // own list.
        Ok(unsafe { launch.launch([block.len() as u32, batch.segments as u32], THREADS as u32) }?)
    }

    /// `Sizes` in `search.cu`.
    fn sizes(&self, rows: &Range<usize>) -> [u32; 4] {
        [rows.start, rows.len(), self.dim, self.k].map(|size| size as u32)
    }
}

impl RowRange<'_> {
    fn part(&self, rows: Range<usize>, dim: usize) -> Result<Self> {
        let skipped = rows.start - self.rows.start;
        let codes = match &self.codes {
            Some((bytes, terms)) => {
                Some((bytes.slice(skipped * 4 * groups(dim)..)?, terms.slice(skipped / PANEL..)?))
            }
            None => None,
        };
        let values = self.values.slice(skipped * dim..(skipped + rows.len()) * dim)?;
        let prepared = self.prepared.as_ref().map(|kept| kept.part(skipped..skipped + rows.len()));
        Ok(Self { rows, values, codes, prepared, allowed: self.allowed })
    }
}

fn read_or_null<'a, T: Pod>(launch: Launch<'a>, buffer: Option<DeviceSlice<'a, T>>) -> Launch<'a> {
    match buffer {
        Some(buffer) => launch.read(buffer),
        None => launch.value(0u64),
    }
}

/// A key's high half is the distance, mapped to an integer of the same order. Its low half is the row
/// number.
fn decode(key: u64, first_row: usize) -> Hit {
    let ordered = (key >> 32) as u32;
    let bits = if ordered >> 31 == 1 { ordered ^ 1 << 31 } else { !ordered };
    Hit { id: first_row as u64 + (key & 0xffff_ffff), distance: f32::from_bits(bits) }
}
