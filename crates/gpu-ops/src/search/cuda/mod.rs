//! Search on a GPU, with the kernels of `search.cu`.

mod feed;
mod nearest;
mod prepared;

pub(crate) use nearest::{RowRange, Search};
pub(crate) use prepared::{Precision, Preparation, Prepared};

use super::rows::Matrix;
use super::screen::Screen;
use super::{Backend, Metric, Neighbors, RowSlice};
use crate::driver::internal::BufferExt;
use crate::driver::internal::KernelExt;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{DeviceBuffer, Kernel, Launch};
use crate::error::Result;
use crate::placement::Placement;

/// `THREADS` in `search.cu`.
const THREADS: usize = 256;
const WARP: usize = 32;
/// `SCANNED` in `search.cu`: up to this many queries, reading the rows takes longer than multiplying them.
const SCANNED: usize = 8;

pub(super) struct Cuda {
    pub placement: Placement,
}

impl Backend for Cuda {
    fn knn(
        &self,
        base: &Matrix<'_>,
        queries: &Matrix<'_>,
        metric: Metric,
        out: &mut Neighbors,
    ) -> Result<()> {
        let screen = Screen::new(metric, base.dim);
        let centre = self.centre(base, screen)?;
        let search = Search::new(&self.placement, screen, &centre, out.k())?;
        let rows = 0..base.rows;
        let values = base.slice(0..base.rows)?;
        let row_range = RowRange { rows, values, codes: None, prepared: None, allowed: None };
        search.offer(&row_range, &queries.slice(0..queries.rows)?, out)?;
        out.finish_with(&[], 1);
        Ok(())
    }

    fn cosine_similarities(
        &self,
        vectors: &Matrix<'_>,
        query: &Matrix<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let placement = &self.placement;
        let rows = vectors.rows;
        let dim = vectors.dim;
        let query = placement.input(query.slice(0..1)?)?;
        let vectors = vectors.slice(0..rows)?;
        for part in chunk_ranges(0..rows, placement.piece_len()) {
            let values = vectors.slice(part.start * dim..part.end * dim)?;
            let shape = [part.len(), dim];
            let tile_rows = (placement.piece_len() / dim.max(1)).max(1);
            placement.output(&mut out[part], |mut scores| {
                feed::for_each_tile(placement, &values, shape, tile_rows, |tile, values| {
                    let launch = (kernel(placement, "similarities", Metric::Cosine)?.read(values))
                        .read(query.slice())
                        .write(scores.reborrow().into_slice(tile.clone())?)
                        .value(tile.len() as u32)
                        .value(dim as u32);
                    // SAFETY: the arguments are the kernel's, and the arrays have that many rows of that length.
                    Ok(unsafe { launch.launch(warps(tile.len()), THREADS as u32) }?)
                })
            })?;
        }
        Ok(())
    }
}

impl Cuda {
    fn centre(&self, base: &Matrix<'_>, screen: Screen) -> Result<Vec<f32>> {
        let dim = base.dim;
        let all = base.slice(0..base.rows)?;
        if let Some(values) = all.as_host() {
            return Ok(RowSlice { values, len: base.rows, dim }.centre(screen));
        }
        // Gathered on the GPU, the sample costs one wait and not one for each row.
        let context = &self.placement.context;
        let sample = screen.sample(base.rows);
        let len = sample.len();
        let mut gathered = DeviceBuffer::scratch(context, len * dim)?;
        for (index, row) in sample.enumerate() {
            let mut slot = gathered.slice_mut(index * dim..(index + 1) * dim)?;
            slot.copy_from(base.slice(row..row + 1)?, context.default_stream())?;
        }
        Ok(RowSlice { values: &gathered.to_vec()?, len, dim }.centre(screen))
    }
}

fn kernel(placement: &Placement, name: &str, metric: Metric) -> Result<Launch<'static>> {
    let source = || {
        let sizes = format!("#define THREADS {THREADS}\n#define SCANNED {SCANNED}");
        format!("{sizes}\n#define METRIC {metric:?}\n{}", include_str!("search.cu"))
    };
    let key = format!("search {name} {metric}");
    Ok(Kernel::cached(&placement.context, key.as_bytes(), name, source)?
        .on(placement.context.default_stream()))
}

/// The blocks that have a warp for each of `rows`.
fn warps(rows: usize) -> u32 {
    rows.div_ceil(THREADS / WARP) as u32
}
