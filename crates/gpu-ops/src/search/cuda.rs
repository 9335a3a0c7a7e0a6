//! Search on a GPU: cuBLAS multiplies a tile of rows by a block of queries, and a kernel in `search.cu`
//! screens the products into each query's nearest `k`.
//!
//! Rows on the host are uploaded a tile at a time, so they need not fit the GPU.

use std::ops::Range;

use super::neighbors::Nearest;
use super::rows::Matrix;
use super::screen::{CENTRE_SAMPLE, Screen};
use super::{Backend, Hit, Metric, Neighbors};
use crate::array::Expr;
use crate::driver::cpu::threads::pieces;
use crate::driver::{DeviceBuffer, DeviceSlice, DeviceSliceMut, Kernel, Launch};
use crate::error::{GpuError, Result};
use crate::placement::Place;
use crate::solver::{Transpose, gemm};

/// `THREADS` in `search.cu`.
const THREADS: usize = 256;
const WARP: usize = 32;
/// Enough for the products to run at full speed, and for a block of threads each to fill the GPU.
const BLOCK_QUERIES: usize = 4096;
/// A hit on the GPU has 32 bits for its row, and all ones stand for no hit.
const SLAB_ROWS: usize = 1 << 31;

pub(super) struct Cuda(pub Place);

impl Backend for Cuda {
    fn knn(
        &self,
        base: &Matrix<'_>,
        queries: &Matrix<'_>,
        metric: Metric,
        out: &mut Neighbors,
    ) -> Result<()> {
        let (k, dim) = (out.k(), base.dim);
        GpuError::blas_size("knn", "k", k)?;
        let search = Search {
            gpu: self,
            screen: Screen::new(metric, dim),
            centre: self.centre(base, metric)?,
            dim,
            k,
        };
        // A batch's queries and hits stay on the GPU while all the rows pass by.
        for batch in pieces(0..queries.rows, self.0.piece_len() / dim.max(4 * k)) {
            let hits = &mut out.hits[batch.start * k..batch.end * k];
            for slab in pieces(0..base.rows, SLAB_ROWS) {
                let keys = search.nearest(base, slab.clone(), queries, batch.clone())?;
                for (hits, keys) in hits.chunks_mut(k).zip(keys.chunks(k)) {
                    let mut nearest = Nearest(hits);
                    keys.iter()
                        .take(slab.len())
                        .for_each(|&key| nearest.offer(decode(key, slab.start)));
                }
            }
            hits.chunks_mut(k).for_each(|hits| Nearest(hits).finish());
        }
        Ok(())
    }

    fn cosine_similarities(
        &self,
        vectors: &Matrix<'_>,
        query: &Matrix<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let query = self.0.input(query.slice(0..1)?)?;
        for rows in pieces(0..vectors.rows, self.0.piece_len() / vectors.dim.max(1)) {
            let values = self.0.input(vectors.slice(rows.clone())?)?;
            self.0.output(&mut out[rows.clone()], |scores| {
                let launch = self
                    .kernel("similarities", Metric::Cosine)?
                    .read(values.slice())
                    .read(query.slice())
                    .write(scores);
                // SAFETY: the arguments are the kernel's, and the arrays have that many rows of that length.
                Ok(unsafe {
                    launch
                        .value(rows.len() as u32)
                        .value(vectors.dim as u32)
                        .launch(warps(rows.len()), THREADS as u32)
                }?)
            })?;
        }
        Ok(())
    }
}

impl Cuda {
    fn kernel(&self, name: &str, metric: Metric) -> Result<Launch<'static>> {
        let source = || {
            format!(
                "#define THREADS {THREADS}\n#define METRIC {metric:?}\n{}",
                include_str!("search.cu")
            )
        };
        let kernel =
            Kernel::cached(&self.0.0, format!("search {name} {metric}").as_bytes(), name, source)?;
        Ok(kernel.on(self.0.0.default_stream()))
    }

    /// Any point would keep the search right. One among the data keeps it quick.
    fn centre(&self, base: &Matrix<'_>, metric: Metric) -> Result<DeviceBuffer<f32>> {
        let mut centre = DeviceBuffer::zeros(&self.0.0, base.dim)?;
        let count = base.rows.min(CENTRE_SAMPLE).min(self.0.piece_len() / base.dim.max(1));
        if metric == Metric::L2 && count > 0 {
            let mut sample = DeviceBuffer::scratch(&self.0.0, count * base.dim)?;
            for index in 0..count {
                let row = base.rows / count * index;
                let row = self.0.input(base.slice(row..row + 1)?)?;
                sample
                    .slice_mut(index * base.dim..(index + 1) * base.dim)?
                    .copy_from(row.slice(), self.0.0.default_stream())?;
            }
            let mean =
                Expr::from_device_slice(&sample.as_slice(), &[count, base.dim])?.mean_axis(&[0])?;
            mean.expr().eval_into_device_slice(centre.as_slice_mut())?;
        }
        Ok(centre)
    }
}

struct Search<'a> {
    gpu: &'a Cuda,
    screen: Screen,
    centre: DeviceBuffer<f32>,
    dim: usize,
    k: usize,
}

/// Rows as the screen needs them.
struct Prepared {
    values: DeviceBuffer<f32>,
    squares: DeviceBuffer<f32>,
}

impl Search<'_> {
    /// The keys of the nearest `k` of `slab` for each query of `batch`, nearest first.
    fn nearest(
        &self,
        base: &Matrix<'_>,
        slab: Range<usize>,
        queries: &Matrix<'_>,
        batch: Range<usize>,
    ) -> Result<Vec<u64>> {
        let (Self { gpu: Cuda(place), screen, dim, k, .. }, count) = (self, batch.len());
        let (context, handle, ld) = (&place.0, place.module()?.solver()?, (*dim).max(1) as i32);
        let tile_rows =
            (place.piece_len() / count.min(BLOCK_QUERIES).max(*dim)).clamp(1, slab.len());
        let mut scores =
            DeviceBuffer::<f32>::scratch(context, tile_rows * count.min(BLOCK_QUERIES))?;
        let (mut keys, mut spare) = (
            DeviceBuffer::<u64>::scratch(context, count * k)?,
            DeviceBuffer::<u64>::scratch(context, count * k)?,
        );
        // The first query, and the first row, that is not finite.
        let mut faults = DeviceBuffer::from_slice(context, &[u32::MAX; 2])?;

        let raw_queries = place.input(queries.slice(batch.clone())?)?;
        let queries = self.prepare(raw_queries.slice(), 0..count, faults.slice_mut(0..1)?)?;
        for tile in pieces(0..slab.len(), tile_rows) {
            let raw_rows =
                place.input(base.slice(slab.start + tile.start..slab.start + tile.end)?)?;
            let rows = self.prepare(raw_rows.slice(), tile.clone(), faults.slice_mut(1..2)?)?;
            for block in pieces(0..count, BLOCK_QUERIES) {
                let (m, n, values) =
                    (tile.len() as i32, block.len() as i32, block.start * dim..block.end * dim);
                let prepared = queries.values.slice(values.clone())?;
                gemm(
                    handle,
                    Transpose::Yes,
                    Transpose::No,
                    m,
                    n,
                    *dim as i32,
                    1.0,
                    &rows.values,
                    ld,
                    &prepared,
                    ld,
                    0.0,
                    &mut scores,
                    m,
                )?;

                let launch = (self.gpu.kernel("keep_nearest", screen.metric)?.read(&scores))
                    .read(raw_rows.slice())
                    .read(&rows.squares)
                    .read(raw_queries.slice().slice(values)?)
                    .read(queries.squares.slice(block.clone())?)
                    .write(keys.slice_mut(block.start * k..block.end * k)?)
                    .write(spare.slice_mut(block.start * k..block.end * k)?)
                    .value([tile.start, tile.len(), *dim, *k].map(|size| size as u32))
                    .value([screen.slack, screen.tiny]);
                // SAFETY: the arguments are the kernel's and have these sizes. A block of threads writes
                // only its own query's keys.
                unsafe { launch.launch(block.len() as u32, THREADS as u32) }?;
            }
        }
        match faults.to_vec()?[..] {
            [query, _] if query != u32::MAX => {
                Err(GpuError::NotFinite { matrix: "queries", row: batch.start + query as usize })
            }
            [_, row] if row != u32::MAX => {
                Err(GpuError::NotFinite { matrix: "base", row: slab.start + row as usize })
            }
            _ => Ok(keys.to_vec()?),
        }
    }

    fn prepare(
        &self,
        raw: DeviceSlice<'_, f32>,
        rows: Range<usize>,
        fault: DeviceSliceMut<'_, u32>,
    ) -> Result<Prepared> {
        let context = &self.gpu.0.0;
        let (mut values, mut squares) = (
            DeviceBuffer::scratch(context, raw.len())?,
            DeviceBuffer::scratch(context, rows.len())?,
        );
        let launch = self
            .gpu
            .kernel("prepare", self.screen.metric)?
            .read(raw)
            .read(&self.centre)
            .write(&mut values)
            .write(&mut squares);
        let launch = launch
            .write(fault)
            .value([rows.start, rows.len(), self.dim, self.k].map(|size| size as u32))
            .value(self.screen.bounded);
        // SAFETY: the arguments are the kernel's and have these sizes. A warp writes only its own row.
        unsafe { launch.launch(warps(rows.len()), THREADS as u32) }?;
        Ok(Prepared { values, squares })
    }
}

/// A key has a distance's bits, changed to order as integers, above a row number.
fn decode(key: u64, first_row: usize) -> Hit {
    let ordered = (key >> 32) as u32;
    let bits = if ordered >> 31 == 1 { ordered ^ 1 << 31 } else { !ordered };
    Hit { id: first_row as u64 + (key & 0xffff_ffff), distance: f32::from_bits(bits) }
}

/// The blocks that have a warp for each of `rows`.
fn warps(rows: usize) -> u32 {
    rows.div_ceil(THREADS / WARP) as u32
}
