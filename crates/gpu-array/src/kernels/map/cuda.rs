//! Storing on a GPU: one launch of a kernel in `flat.cu`, `tiled.cu` or `rows.cu`.

use super::Map;
use crate::error::Result;
use crate::kernels::evaluate::cuda::Variant;
use crate::kernels::program::Program;
use crate::kernels::{BytesMut, Cuda};

/// `SIDE` in `tiled.cu`.
const TILE_SIDE: usize = 32;

impl Map for Cuda {
    fn map(&self, program: &Program<'_>, mut destination: BytesMut<'_>, tiled: bool) -> Result<()> {
        let stream = program.device.stream();
        let len = program.len();
        let block = Self::THREADS as usize;
        let target = destination.device_ptr_mut(stream)?.addr();
        let (variant, kernel, threads);
        if program.folds_rows() {
            let team = Self::row_team(program.row_len());
            let source = || format!("#define TEAM {team}\n{}", include_str!("rows.cu"));
            variant = Variant::packed(program, target, |_| false);
            kernel = variant.kernel("store_rows", &[(team == block).into()], source)?;
            threads = len / program.row_len() * team;
        } else if let (true, [matrices @ .., rows, columns]) = (tiled, &program.shape[..]) {
            let tiles = rows.div_ceil(TILE_SIDE) * columns.div_ceil(TILE_SIDE);
            variant = Variant::tiled(program, target);
            kernel = variant.kernel("store_tiles", &[], || include_str!("tiled.cu").into())?;
            threads = matrices.iter().product::<usize>() * tiles * block;
        } else {
            variant = Variant::packed(program, target, |_| true);
            kernel = variant.kernel("store", &[], || include_str!("flat.cu").into())?;
            threads = len.div_ceil(variant.lanes * variant.packs_in_flight());
        }
        let launch =
            kernel.on(stream).bytes(&variant.arguments()?).bytes(&variant.width.bytes([len]));
        // SAFETY: the arguments are the kernel's, and their arrays are ordered on the stream. Every
        // offset is within its memory, and each thread writes only its own points' elements.
        Ok(unsafe { launch.launch(Self::blocks(threads), Self::THREADS) }?)
    }
}
