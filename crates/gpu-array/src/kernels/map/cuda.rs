//! Storing on a GPU: one launch of a kernel in `flat.cu`, `tiled.cu` or `rows.cu`.

use super::Map;
use crate::error::Result;
use crate::kernels::evaluate::cuda::Specialization;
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
        let (specialization, kernel, threads);
        if program.folds_rows() {
            let team = Self::row_team(program.row_len());
            let source = || format!("#define TEAM {team}\n{}", include_str!("rows.cu"));
            specialization = Specialization::packed(program, target, |_| false);
            kernel = specialization.kernel("store_rows", &[(team == block).into()], source)?;
            threads = len / program.row_len() * team;
        } else if let (true, [matrices @ .., rows, columns]) = (tiled, &program.shape[..]) {
            let tiles = rows.div_ceil(TILE_SIDE) * columns.div_ceil(TILE_SIDE);
            specialization = Specialization::tiled(program, target);
            kernel =
                specialization.kernel("store_tiles", &[], || include_str!("tiled.cu").into())?;
            threads = matrices.iter().product::<usize>() * tiles * block;
        } else {
            specialization = Specialization::packed(program, target, |_| true);
            kernel = specialization.kernel("store", &[], || include_str!("flat.cu").into())?;
            threads = len.div_ceil(specialization.lanes * specialization.packs_in_flight());
        }
        let launch = kernel
            .on(stream)
            .bytes(&specialization.arguments()?)
            .bytes(&specialization.width.bytes([len]));
        // SAFETY: the arguments are the kernel's, and their arrays are ordered on the stream. Every
        // offset is within its memory, and each thread writes only its own points' elements.
        Ok(unsafe { launch.launch(Self::blocks(threads), Self::THREADS) }?)
    }
}
