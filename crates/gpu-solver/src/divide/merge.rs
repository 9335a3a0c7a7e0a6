//! Merges a block's two solved halves.

use super::deflation::{Deflated, Pole, Rows, deflate};
use super::secular::{self, Root};
use super::{Block, FLOPS_PER_PAIR};
use crate::Result;
use crate::cpu::vector::dot;
use crate::cpu::{
    Accum, MatMut, MatRef, Scalar, Workspace, block_width, column_blocks, copy, multiply,
};
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::threads;

/// The new vectors that a thread makes at a time.
const MAX_BLOCK_WIDTH: usize = 384;

/// Merges the block's halves. The new values and vectors come first, and then the deflated ones.
pub fn merge<T: Scalar>(mut block: Block<'_, T>) -> Result<()> {
    let Deflated { scale, mut poles, deflated_columns } = deflate(&mut block);
    let problem = block.problem;
    let split = block.split_index();
    let order = block.values.len();
    let len = poles.len();
    if len == 0 {
        return Ok(());
    }
    let roots = secular::solve(problem, &mut poles, (4.0 * f64::EPSILON).max(T::EPSILON / 256.0));

    // Grouped by their rows, the old vectors form two dense blocks, and the products skip the zeros.
    poles.sort_by_key(|pole| pole.rows);
    let update = VectorUpdate::new(&poles, block.end_rows, split);
    let kept: Vec<_> = deflated_columns
        .iter()
        .map(|&column| (block.values[column], block.end_rows[column]))
        .collect();
    for (target, kept) in (len..).zip(kept) {
        (block.values[target], block.end_rows[target]) = kept;
    }
    block
        .values
        .iter_mut()
        .zip(&roots)
        .for_each(|(value, root)| *value = root.value(problem) * scale);

    let sides = block.vectors.iter().flatten().count();
    let workers = threads::for_flops(len * len * (sides * order + FLOPS_PER_PAIR / 2));
    let width = block_width(len, MAX_BLOCK_WIDTH, workers);
    for (side, vectors) in block.vectors.into_iter().enumerate() {
        if side > 0 && vectors.is_none() {
            break;
        }
        let mut workspace =
            vectors.as_ref().map(|vectors| Workspace::new(vectors.nrows(), order)).transpose()?;
        let mut old = None;
        let mut new = None;
        if let Some((workspace, mut vectors)) = workspace.as_mut().zip(vectors) {
            let mut saved = workspace.get();
            let sources =
                poles.iter().map(|pole| pole.column).chain(deflated_columns.iter().copied());
            for (target, source) in sources.enumerate() {
                saved.column_mut(target).copy_from_slice(vectors.rb().column(source));
            }
            copy(vectors.rb_mut().get(.., len..order), saved.rb().get(.., len..));
            old = Some(saved.into_const());
            new = Some(column_blocks(vectors.get(.., ..len), width));
        }

        let mut new = new.into_iter().flatten();
        let mut end_rows = block.end_rows[..if side == 0 { len } else { 0 }].chunks_mut(width);
        let runs = roots.chunks(width).map(|roots| (roots, end_rows.next(), new.next()));
        threads::for_each(workers, runs, |(roots, end_rows, new)| {
            update.make(roots, end_rows, old.zip(new))
        });
    }
    Ok(())
}

/// Forms the new vectors as combinations of the old ones. Each list has an element for each old
/// vector.
struct VectorUpdate {
    values: Vec<f64>,
    weights: Vec<f64>,
    end_rows: [Vec<f64>; 2],
    split: usize,
    /// The old vectors before the first of these have only top rows, and from the second only bottom ones.
    groups: [usize; 2],
}

impl VectorUpdate {
    fn new(poles: &[Pole], end_rows: &[[f64; 2]], split: usize) -> Self {
        Self {
            values: poles.iter().map(|pole| pole.value).collect(),
            weights: poles.iter().map(|pole| pole.weight).collect(),
            end_rows: [0, 1]
                .map(|end| poles.iter().map(|pole| end_rows[pole.column][end]).collect()),
            split,
            groups: [Rows::All, Rows::Bottom]
                .map(|rows| poles.partition_point(|pole| pole.rows < rows)),
        }
    }

    /// Makes the right vectors of `roots` and their `end_rows`, or without `end_rows` the left vectors.
    fn make<T: Scalar>(
        &self,
        roots: &[Root],
        end_rows: Option<&mut [[f64; 2]]>,
        vectors: Option<(MatRef<'_, T>, MatMut<'_, T>)>,
    ) {
        let len = self.values.len();
        let [mixed, bottom] = self.groups;
        let mut coefficients = vec![T::ZERO; if vectors.is_some() { len * roots.len() } else { 0 }];
        dispatch!(_simd => self.fill_coefficients(roots, end_rows, &mut coefficients));
        let Some((old, new)) = vectors else { return };
        let coefficients = MatRef::new(&coefficients, (len, roots.len()), len);
        let (old_top, old_bottom) = old.split_at_row(self.split);
        let (new_top, new_bottom) = new.split_at_row(self.split);
        for (new, old, used) in
            [(new_top, old_top, 0..bottom), (new_bottom, old_bottom, mixed..len)]
        {
            multiply(
                new,
                Accum::Replace,
                T::ONE,
                old.get(.., used.clone()),
                coefficients.get(used, ..),
            );
        }
    }

    #[inline(always)]
    fn fill_coefficients<T: Scalar>(
        &self,
        roots: &[Root],
        mut end_rows: Option<&mut [[f64; 2]]>,
        coefficients: &mut [T],
    ) {
        let mut columns = coefficients.chunks_exact_mut(self.values.len());
        let mut x = vec![0.0; self.values.len()];
        for (index, root) in roots.iter().enumerate() {
            for ((x, &value), &weight) in x.iter_mut().zip(&self.values).zip(&self.weights) {
                *x = weight / root.distance(value);
            }
            if end_rows.is_none() {
                for (x, &value) in x.iter_mut().zip(&self.values) {
                    *x = if value == 0.0 { -1.0 } else { value * *x };
                }
            }
            let scale = 1.0 / dot(&x, &x).sqrt();
            if let Some(end_rows) = &mut end_rows {
                end_rows[index] =
                    [dot(&x, &self.end_rows[0]) * scale, dot(&x, &self.end_rows[1]) * scale];
            }
            for (element, x) in columns.next().unwrap_or_default().iter_mut().zip(&x) {
                *element = T::narrow(x * scale);
            }
        }
    }
}
