//! Stores an expression's values in an array.

mod cpu;
mod cuda;

use crate::array::memory::Dense;
use crate::driver::DeviceSliceMut;
use crate::error::Result;
use crate::expression::Term;
use crate::expression::program::Program;
use crate::layout::{Layout, distance};
use crate::module::Site;

/// With a side shorter than this, a transposed operand's lines stay in the cache without tiles.
const SHORTEST_TILED_SIDE: u32 = 8;

pub(crate) trait Map {
    /// `tiled` says that some operand is transposed against the last two axes.
    fn map(
        &self,
        program: &Program<'_>,
        destination: DeviceSliceMut<'_, u8>,
        tiled: bool,
    ) -> Result<()>;
}

impl Term<'_> {
    pub(crate) fn eval(&self) -> Result<Dense> {
        self.eval_on(self.site()?)
    }

    pub(crate) fn eval_on(&self, site: &'static Site) -> Result<Dense> {
        let mut result = Dense::with_layout(site, self.dtype()?, Layout::dense(self.shape()?))?;
        self.store(site, result.memory.bytes_mut()?, &result.layout)?;
        Ok(result)
    }

    /// Writes the values, broadcast, to the elements of `destination` that `layout` picks. They are
    /// of the term's type, and no two of them share a place.
    pub(crate) fn store(
        &self,
        site: &'static Site,
        destination: DeviceSliceMut<'_, u8>,
        layout: &Layout,
    ) -> Result<()> {
        if self.shape()? != layout.shape() {
            Layout::dense(self.shape()?).broadcast("assign", layout.shape())?;
        }
        self.placed()?.map_or(Ok(()), |own| site.expect_same(own, "assign"))?;
        if layout.len() == 0 {
            return Ok(());
        }
        self.with_program(site, Some(layout), |mut program| {
            let tiled = arrange(&mut program);
            site.backend.map(&program, destination, tiled)
        })
    }
}

/// Puts the axes in the destination's memory order. If an operand's own order differs, the axis along
/// which it is contiguous goes second to last, and the result is true.
fn arrange(program: &mut Program<'_>) -> bool {
    let mut axes = program.long_axes();
    axes.sort_by_key(|&axis| std::cmp::Reverse(distance(program.accesses[0].strides[axis])));
    program.arrange(&axes);

    let last = program.shape.len() - 1;
    let long = |axis: usize| program.shape[axis] >= SHORTEST_TILED_SIDE;
    let transposed = |axis: usize| program.accesses.iter().any(|access| access.is_transposed(axis));
    let Some(across) = (0..last).find(|&axis| long(last) && long(axis) && transposed(axis)) else {
        return false;
    };
    program.arrange(
        &(0..last).filter(|&axis| axis != across).chain([across, last]).collect::<Vec<_>>(),
    );
    program.shape.len() > 1
}
