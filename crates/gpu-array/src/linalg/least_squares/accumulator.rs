//! Least squares over more rows than memory holds.

use ndarray::{Array2, Axis};

use super::equivalent::EquivalentRows;
use super::host::{self, download, is_finite};
use super::reduction::triangle;
use super::refinement::Rows;
use super::{Model, Regression};
use crate::error::{ArrOgpuErr, Result};
use crate::linalg::Real;
use crate::linalg::batch::Batch;
use crate::typed::as_dyn_array;
use crate::{AbleElementWise, DType, DynArray};

const PUSH: &str = "LeastSquares::push";

/// A linear regression that takes its rows in blocks, and keeps only a triangle of their QR
/// factorisation. It is as accurate as [`lstsq`](super::lstsq), since it never forms `aᵀ · a`.
/// While the rows are fewer than the columns it keeps them instead, so a wide table stays cheap.
///
/// Each block is reduced on its own device, in its own precision. The triangle is on the host in `f64`,
/// so blocks may come from any device, and accumulators from any thread can be merged.
///
/// ```
/// use gpu_array::linalg::{LeastSquares, Model};
///
/// let module = gpu_array::ArrOgpuModule::default();
/// let mut rows = LeastSquares::new(1, 1);
/// for (x, y) in [([0.0, 1.0], [1.0, 3.0]), ([2.0, 3.0], [5.0, 7.0])] {
///     rows.push(&module.array_from_vector(&x, &[2, 1])?, &module.array_from_vector(&y, &[2])?)?;
/// }
/// let line = rows.solve_with(Model::default().intercept(true))?;
/// assert!((line.coefficients[[1, 0]] - 2.0).abs() < 1e-6);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug)]
pub struct LeastSquares {
    pub(super) columns: u32,
    pub(super) targets: u32,
    pub(super) rows: u64,
    /// The equivalent rows of `[a b 1]`. The column of ones is for the intercept and R².
    pub(super) equivalent: EquivalentRows,
    /// The machine epsilon of the least precise block.
    pub(super) epsilon: f64,
    /// All the rows, for as long as they fit in `max_kept_bytes` bytes.
    pub(super) kept: Option<Vec<Rows>>,
    max_kept_bytes: u64,
}

/// All that a fit needs of an accumulator's rows, as plain numbers that can be stored or sent to another machine.
#[derive(Clone, Debug, PartialEq)]
pub struct RowSummary {
    /// Rows whose columns have the same inner products as those of `[a b 1]`: a triangle, once the data have as many
    /// rows as that has columns.
    pub factor: Array2<f64>,
    /// How many rows of data it stands for.
    pub rows: u64,
    /// The machine epsilon of the coarsest block.
    pub epsilon: f64,
}

impl LeastSquares {
    /// An accumulator for blocks in which `a` has `columns` columns and `b` has `targets`.
    pub fn new(columns: u32, targets: u32) -> Self {
        let epsilon = f64::EPSILON;
        Self {
            columns,
            targets,
            rows: 0,
            equivalent: EquivalentRows::default(),
            epsilon,
            kept: None,
            max_kept_bytes: 0,
        }
    }

    /// Like [`new`](Self::new), but it also keeps the rows for as long as they fit in `bytes` of the
    /// host's memory. If all do, the coefficients are
    /// [refined](super::LstsqOptions::refine).
    pub fn refining(columns: u32, targets: u32, bytes: u64) -> Self {
        Self { kept: Some(Vec::new()), max_kept_bytes: bytes, ..Self::new(columns, targets) }
    }

    /// The rows so far, not counting those of weight zero.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Adds the rows of the matrix `a` and of `b`, which may be a vector if there is one target.
    /// After an error the accumulator is as it was.
    pub fn push<T, A, B>(&mut self, a: &A, b: &B) -> Result<()>
    where
        T: Real,
        A: AbleElementWise<T> + ?Sized,
        B: AbleElementWise<T> + ?Sized,
    {
        self.add(&as_dyn_array(a), &as_dyn_array(b), None)
    }

    /// [`push`](Self::push), with a weight for each row that multiplies its squared residual.
    pub fn push_weighted<T, A, B, W>(&mut self, a: &A, b: &B, weights: &W) -> Result<()>
    where
        T: Real,
        A: AbleElementWise<T> + ?Sized,
        B: AbleElementWise<T> + ?Sized,
        W: AbleElementWise<T> + ?Sized,
    {
        self.add(&as_dyn_array(a), &as_dyn_array(b), Some(&as_dyn_array(weights)))
    }

    /// Adds the rows that `other` was given.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let [own, others] =
            [&*self, other].map(|rows| [rows.columns as usize, rows.targets as usize]);
        if own != others {
            let reason = "they must have the same numbers of columns and targets";
            return Err(ArrOgpuErr::mismatch("LeastSquares::merge", &own, &others, reason));
        }
        let Some(rows) = other.equivalent.to_matrix()? else { return Ok(()) };
        let kept = if self.has_room(other.rows) { other.kept.clone() } else { None };
        self.absorb(rows, other.rows, other.epsilon, kept)
    }

    /// What another process needs to [merge](Self::merge_summary) the rows so far.
    pub fn summary(&self) -> Result<RowSummary> {
        let factor =
            self.equivalent.to_matrix()?.unwrap_or_else(|| Array2::zeros((0, self.order())));
        Ok(RowSummary { factor, rows: self.rows, epsilon: self.epsilon })
    }

    /// Adds the rows that `summary` stands for. It does not hold them, so the fit is no longer refined.
    pub fn merge_summary(&mut self, summary: RowSummary) -> Result<()> {
        const OPERATION: &str = "LeastSquares::merge_summary";
        let RowSummary { factor, rows, epsilon } = summary;
        if factor.ncols() != self.order() {
            let reason = "they must have the same numbers of columns and targets";
            return Err(ArrOgpuErr::mismatch(
                OPERATION,
                &[self.order(); 2],
                factor.shape(),
                reason,
            ));
        }
        if !is_finite(&factor) || !(0.0..1.0).contains(&epsilon) {
            let reason = format!("the factor must be finite, and epsilon, {epsilon}, from 0 to 1");
            return Err(ArrOgpuErr::invalid(OPERATION, reason));
        }
        if factor.is_empty() { Ok(()) } else { self.absorb(factor, rows, epsilon, None) }
    }

    /// The columns of `[a b 1]`.
    fn order(&self) -> usize {
        self.columns as usize + self.targets as usize + 1
    }

    /// Fits the rows so far, with no intercept and no penalty.
    pub fn solve(&self) -> Result<Regression> {
        self.solve_with(Model::default())
    }

    /// Fits `model` to the rows so far. Trying another does not need them again.
    pub fn solve_with(&self, model: Model) -> Result<Regression> {
        Regression::new(self, model)
    }

    fn add(&mut self, a: &DynArray, b: &DynArray, weights: Option<&DynArray>) -> Result<()> {
        let batch = Batch::of(PUSH, a)?;
        a.expect_same_device(b, PUSH)?;
        let m = batch.m as usize;
        let columns = self.columns as usize;
        let targets = self.targets as usize;
        let sides = if b.dim() == 1 { b.unsqueeze(1)? } else { b.clone() };
        if *a.shape() != [m, columns] || *sides.shape() != [m, targets] {
            let reason = format!("they must be [rows, {columns}] and [rows, {targets}]");
            return Err(ArrOgpuErr::mismatch(PUSH, a.shape(), b.shape(), reason));
        }
        let order = self.order();
        batch.factory.mode.checked_len(&[order.min(m), order])?;
        let listed = weights.map(|weights| checked_weights(a, weights)).transpose()?;
        if m == 0 {
            return Ok(());
        }

        let ones = batch.factory.full(&[m, 1], 1.into(), batch.dtype)?;
        let extended = DynArray::concatenate(&[sides.clone(), ones], 1)?;
        let rows = match weights {
            None => reduced_rows(a, &extended),
            Some(weights) => {
                let roots = weights.sqrt()?.to_shape(&[m, 1])?;
                reduced_rows(&a.mul(&roots)?, &extended.mul(&roots)?)
            }
        }?;
        if !is_finite(&rows) {
            batch.expect_finite("a", a)?;
            batch.expect_finite("b", b)?;
            return Err(overflow(batch.dtype));
        }
        let zero_weights = listed.iter().flatten().filter(|&&weight| weight == 0.0).count();
        let kept =
            if self.has_room(m as u64) { Some(vec![Rows::new(a, &sides, listed)?]) } else { None };
        self.absorb(rows, m as u64 - zero_weights as u64, batch.dtype.epsilon(), kept)
    }

    /// The bytes that `rows` take, with their weights.
    fn bytes(&self, rows: u64) -> u64 {
        rows.saturating_mul(8 * (u64::from(self.columns) + u64::from(self.targets) + 1))
    }

    fn has_room(&self, rows: u64) -> bool {
        self.kept.is_some() && self.bytes(self.rows.saturating_add(rows)) <= self.max_kept_bytes
    }

    /// Folds in `equivalent`, which stands for `count` rows.
    fn absorb(
        &mut self,
        equivalent: Array2<f64>,
        count: u64,
        epsilon: f64,
        kept: Option<Vec<Rows>>,
    ) -> Result<()> {
        if !self.equivalent.add(equivalent)? {
            return Err(overflow(DType::F64));
        }
        self.rows = self.rows.saturating_add(count);
        self.epsilon = self.epsilon.max(epsilon);
        match (&mut self.kept, kept) {
            (Some(all), Some(more)) => all.extend(more),
            // Refinement needs every row, so once some are missing none are kept.
            _ => self.kept = None,
        }
        Ok(())
    }
}

fn overflow(dtype: DType) -> ArrOgpuErr {
    ArrOgpuErr::Overflow { operation: PUSH, matrix: Vec::new(), dtype }
}

/// No more rows than columns, with the Gram matrix of `[a b]`.
fn reduced_rows(a: &DynArray, b: &DynArray) -> Result<Array2<f64>> {
    if a.shape()[0] > a.shape()[1] + b.shape()[1] {
        return triangle(a, b);
    }
    host::concatenate(Axis(1), &[download(a)?.view(), download(b)?.view()])
}

fn checked_weights(a: &DynArray, weights: &DynArray) -> Result<Vec<f64>> {
    if weights.shape()[..] != a.shape()[..1] {
        let reason = "there must be one weight for each row";
        return Err(ArrOgpuErr::mismatch(PUSH, a.shape(), weights.shape(), reason));
    }
    a.expect_same_device(weights, PUSH)?;
    let weights: Vec<f64> = weights.to_vec()?;
    match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        None => Ok(weights),
        Some(row) => Err(ArrOgpuErr::invalid(
            PUSH,
            format!("weight {row} is {}, and must be finite and at least 0", weights[row]),
        )),
    }
}
