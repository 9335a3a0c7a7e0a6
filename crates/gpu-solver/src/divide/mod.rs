//! Divide and conquer for a symmetric tridiagonal matrix's eigenvalues (Cuppen) and a bidiagonal
//! one's singular values, both in the stable form of Gu and Eisenstat.
//!
//! Two solved halves leave a diagonal matrix plus a rank-one update, whose values are the roots
//! of a secular equation. That needs only the first and last rows of each half's vectors. These are
//! kept in `f64`, apart from the vectors themselves, which are thus optional and may be `f32`.
//!
//! Every root is found within a bracket, so unlike QR iteration this cannot fail to converge.

mod deflation;
mod merge;
mod secular;

use crate::Result;
use crate::cpu::{MatMut, Scalar, set_identity};
use crate::driver::internal::threads;

/// The vectorised operations that finding the roots costs, for each pair of values.
const FLOPS_PER_PAIR: usize = 128;

/// A matrix with one diagonal beside the main one. The last of `off_diagonal` is zero.
pub struct Band {
    pub values: Vec<f64>,
    pub off_diagonal: Vec<f64>,
}

impl Band {
    pub fn zeros(order: usize) -> Self {
        Self { values: vec![0.0; order], off_diagonal: vec![0.0; order] }
    }

    /// The ascending eigenvalues of the symmetric matrix, and their vectors.
    pub fn eigenvalues<T: Scalar>(mut self, vectors: Option<MatMut<'_, T>>) -> Result<Vec<f64>> {
        // Each off-diagonal element becomes a rank-one update, which also adds to the two diagonal
        // elements beside it.
        for (index, coupling) in self.off_diagonal.iter().enumerate() {
            self.values[index..].iter_mut().take(2).for_each(|value| *value -= coupling.abs());
        }
        self.solve(Problem::Eigenvalues, [vectors, None])
    }

    /// The descending singular values of the upper bidiagonal matrix, and their vectors.
    pub fn singular_values<'a, T: Scalar>(
        self,
        u: Option<MatMut<'a, T>>,
        v: Option<MatMut<'a, T>>,
    ) -> Result<Vec<f64>> {
        self.solve(Problem::SingularValues, [v, u])
    }

    fn solve<T: Scalar>(
        mut self,
        problem: Problem,
        mut vectors: [Option<MatMut<'_, T>>; 2],
    ) -> Result<Vec<f64>> {
        let order = self.values.len();
        vectors.iter_mut().flatten().for_each(|vectors| set_identity(vectors.rb_mut(), 0));
        let values = &mut self.values;
        let off_diagonal = &self.off_diagonal;
        let end_rows = &mut vec![[1.0; 2]; order];
        let mut whole = Block {
            problem,
            values,
            off_diagonal,
            end_rows,
            vectors: vectors.each_mut().map(|vectors| vectors.as_mut().map(MatMut::rb_mut)),
        };

        // Each thread solves blocks of its own, and then they share each of the merges above those.
        let workers = threads::for_flops(order * order * FLOPS_PER_PAIR);
        let depth = workers.next_power_of_two().ilog2();
        let mut outcomes = vec![Ok(()); 1 << depth];
        let blocks = whole.rb_mut().at_depth(depth).into_iter().zip(&mut outcomes);
        threads::for_each(workers, blocks, |(block, outcome)| *outcome = block.solve());
        outcomes.into_iter().collect::<Result<()>>()?;
        for depth in (0..depth).rev() {
            whole.rb_mut().at_depth(depth).into_iter().try_for_each(merge::merge)?;
        }
        whole.sort();
        Ok(self.values)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Problem {
    Eigenvalues,
    SingularValues,
}

/// A diagonal block of the band. Once it is solved, `values` are its own, in no order.
///
/// A bidiagonal block has one more column than rows, unless it is the last. Its extra right vector,
/// which comes last, spans its null space.
struct Block<'a, T> {
    problem: Problem,
    values: &'a mut [f64],
    off_diagonal: &'a [f64],
    /// The first and last elements of each right vector.
    end_rows: &'a mut [[f64; 2]],
    /// The right vectors and the left ones.
    vectors: [Option<MatMut<'a, T>>; 2],
}

impl<'a, T: Scalar> Block<'a, T> {
    fn rb_mut(&mut self) -> Block<'_, T> {
        let vectors = self.vectors.each_mut().map(|vectors| vectors.as_mut().map(MatMut::rb_mut));
        Block {
            problem: self.problem,
            values: self.values,
            off_diagonal: self.off_diagonal,
            end_rows: self.end_rows,
            vectors,
        }
    }

    fn is_leaf(&self) -> bool {
        self.values.len() <= usize::from(self.problem == Problem::Eigenvalues)
    }

    /// The first column of the second half. The row before it is where the halves are coupled.
    fn split_index(&self) -> usize {
        self.values.len() / 2 + usize::from(self.problem == Problem::SingularValues)
    }

    fn halves(self) -> [Self; 2] {
        let problem = self.problem;
        let split = self.split_index();
        let len = self.values.len() / 2;
        let (values, later_values) = self.values.split_at_mut(split);
        let (end_rows, later_end_rows) = self.end_rows.split_at_mut(split);
        let [(right, later_right), (left, later_left)] = self.vectors.map(|vectors| {
            vectors.map(|vectors| vectors.split_at(split, split)).map(|(a, _, _, d)| (a, d)).unzip()
        });
        let left = left.map(|left| left.get(..len, ..len));
        [
            Self {
                problem,
                values: &mut values[..len],
                off_diagonal: self.off_diagonal,
                end_rows,
                vectors: [right, left],
            },
            Self {
                problem,
                values: later_values,
                off_diagonal: &self.off_diagonal[split..],
                end_rows: later_end_rows,
                vectors: [later_right, later_left],
            },
        ]
    }

    /// The blocks that are `depth` halvings below this one, without the leaves.
    fn at_depth(self, depth: u32) -> Vec<Self> {
        if self.is_leaf() {
            vec![]
        } else if depth == 0 {
            vec![self]
        } else {
            self.halves().into_iter().flat_map(|half| half.at_depth(depth - 1)).collect()
        }
    }

    fn solve(mut self) -> Result<()> {
        if self.is_leaf() {
            return Ok(());
        }
        self.rb_mut().halves().into_iter().try_for_each(Block::solve)?;
        merge::merge(self)
    }

    /// Sorts the values, and moves the vectors with them by following each cycle of the
    /// permutation.
    fn sort(mut self) {
        let mut sources: Vec<_> = (0..self.values.len()).collect();
        sources.sort_by(|&p, &q| self.values[p].total_cmp(&self.values[q]));
        if self.problem == Problem::SingularValues {
            sources.reverse();
        }
        for start in 0..sources.len() {
            let mut target = start;
            loop {
                let source = std::mem::replace(&mut sources[target], target);
                if source == start {
                    break;
                }
                self.values.swap(target, source);
                for vectors in self.vectors.iter_mut().flatten() {
                    let [x, y] = two_columns(vectors.rb_mut(), target, source);
                    x.swap_with_slice(y);
                }
                target = source;
            }
        }
    }
}

fn two_columns<T: Copy>(matrix: MatMut<'_, T>, p: usize, q: usize) -> [&mut [T]; 2] {
    let (before, after) = matrix.split_at_col(p.max(q));
    let [earlier] = before.get(.., p.min(q)..).into_columns();
    let [later] = after.into_columns();
    if p < q { [earlier, later] } else { [later, earlier] }
}
