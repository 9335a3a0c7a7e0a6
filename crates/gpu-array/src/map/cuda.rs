//! Storing on a GPU: one launch of a kernel in `flat.cu` or `tiled.cu`.

use super::Map;
use crate::backend::Cuda;
use crate::driver::DeviceSliceMut;
use crate::error::Result;
use crate::expression::cuda::Variant;
use crate::expression::program::Program;

/// `SIDE` in `tiled.cu`.
const TILE_SIDE: u32 = 32;

impl Map for Cuda {
    fn map(
        &self,
        program: &Program<'_>,
        mut destination: DeviceSliceMut<'_, u8>,
        tiled: bool,
    ) -> Result<()> {
        let (stream, len) = (program.site.stream(), program.len());
        let target = destination.device_ptr_mut(stream)?.addr();
        let (variant, kernel, blocks);
        if let (true, [matrices @ .., rows, columns]) = (tiled, &program.shape[..]) {
            variant = Variant::tiled(program, target);
            kernel = variant.kernel("store_tiles", &[], || include_str!("tiled.cu").into())?;
            blocks = matrices.iter().product::<u32>()
                * rows.div_ceil(TILE_SIDE)
                * columns.div_ceil(TILE_SIDE);
        } else {
            variant = Variant::packed(program, target, |_| true);
            kernel = variant.kernel("store", &[], || include_str!("flat.cu").into())?;
            blocks = Self::blocks(len.div_ceil(variant.lanes));
        }
        let launch = kernel.on(stream).bytes(&variant.arguments()?).value(len as u32);
        // SAFETY: the arguments are the kernel's, and their arrays are ordered on the stream. Every
        // place is within its memory, and each thread writes only its own points' places.
        Ok(unsafe { launch.launch(blocks, Self::THREADS) }?)
    }
}
