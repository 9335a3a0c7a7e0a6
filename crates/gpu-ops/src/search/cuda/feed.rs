//! Passes rows through a GPU a tile at a time, copying the next while the present one is worked on.

use std::ops::Range;

use crate::driver::internal::BufferExt;
use crate::driver::internal::threads::chunk_ranges;
use crate::driver::{DeviceBuffer, DeviceSlice, Stream};
use crate::error::Result;
use crate::placement::Placement;

/// Calls `work`, which queues on the default stream, for each tile of `values`. They are `rows` rows, on
/// the GPU or on the host. Host rows are double-buffered, so they take up only two tiles of the GPU's
/// memory.
pub(super) fn for_each_tile(
    placement: &Placement,
    values: &DeviceSlice<'_, f32>,
    [rows, dim]: [usize; 2],
    tile_rows: usize,
    mut work: impl FnMut(Range<usize>, DeviceSlice<'_, f32>) -> Result<()>,
) -> Result<()> {
    let tiles = chunk_ranges(0..rows, tile_rows);
    let span = |tile: &Range<usize>| tile.start * dim..tile.end * dim;
    let host = match values.as_host() {
        Some(host) if tiles.len() > 1 => host,
        _ => {
            for tile in tiles {
                let staged = placement.input(values.slice(span(&tile))?)?;
                work(tile, staged.slice())?;
            }
            return Ok(());
        }
    };

    let copies = Stream::new(&placement.context)?;
    let buffer = || DeviceBuffer::scratch(&placement.context, tile_rows * dim);
    let mut present = buffer()?;
    let mut next = buffer()?;
    let mut ready = None::<Range<usize>>;
    for coming in tiles.map(Some).chain([None]) {
        // A stream that takes over a buffer waits for everything that the buffer's last stream has
        // queued so far. Taking `next` over now makes the copy wait for the work that read it, but not
        // for the work on `present`.
        next.as_slice_mut().device_ptr_mut(&copies)?;
        if let Some(tile) = ready {
            work(tile.clone(), present.slice(..tile.len() * dim)?)?;
        }
        if let Some(tile) = &coming {
            next.slice_mut(..tile.len() * dim)?.copy_from_host(&host[span(tile)], &copies)?;
        }
        std::mem::swap(&mut present, &mut next);
        ready = coming;
    }
    Ok(())
}
