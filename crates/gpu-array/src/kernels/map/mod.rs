//! Stores a program's values in an array.

mod cpu;
mod cuda;

use std::cmp::Reverse;

use super::BytesMut;
use super::program::Program;
use crate::error::Result;
use crate::layout::Shape;

/// The longest row that a program may fold. The CPU holds a few such rows in its second-level cache,
/// and adds each in short chains.
pub(crate) const MAX_FOLDED_ROW_LEN: usize = 1 << 14;
/// With a side shorter than this, a transposed operand's lines stay in the cache without tiles.
const MIN_TILED_SIDE: usize = 8;

pub(crate) trait Map {
    /// `tiled` says that some operand is transposed against the last two axes.
    fn map(&self, program: &Program<'_>, destination: BytesMut<'_>, tiled: bool) -> Result<()>;
}

/// Writes the values to the elements of `destination` that the program's first access picks. No two
/// of those share an offset.
pub(crate) fn store(mut program: Program<'_>, destination: BytesMut<'_>) -> Result<()> {
    let tiled = arrange(&mut program);
    program.device.backend.map(&program, destination, tiled)
}

/// Puts the axes in the destination's memory order. If an operand's own order differs, the axis along
/// which it is contiguous goes second to last, and the result is true.
fn arrange(program: &mut Program<'_>) -> bool {
    let mut axes = program.long_axes();
    // An axis that is folded stays last, and by itself.
    let folded = if program.folds_rows() { axes.pop() } else { None };
    axes.sort_by_key(|&axis| Reverse(program.accesses[0].strides[axis].unsigned_abs()));
    program.arrange(&[&axes, folded.as_slice()]);
    if folded.is_some() {
        return false;
    }

    let last = program.shape.len() - 1;
    let long = |axis: usize| program.shape[axis] >= MIN_TILED_SIDE;
    let transposed = |axis: usize| program.accesses.iter().any(|access| access.is_transposed(axis));
    let Some(across) = (0..last).find(|&axis| long(last) && long(axis) && transposed(axis)) else {
        return false;
    };
    let axes: Shape = (0..last).filter(|&axis| axis != across).chain([across, last]).collect();
    program.arrange(&[&axes]);
    program.shape.len() > 1
}
