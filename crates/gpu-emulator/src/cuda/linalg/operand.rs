//! A column-major matrix in device memory, as the arguments of a routine describe it.

use std::marker::PhantomData;

use super::{Matrix, Real};
use crate::cuda::memory::{Memory, poison};
use crate::cuda::status::{Result, require};

#[derive(Clone, Copy)]
pub struct Operand<T> {
    name: &'static str,
    device: usize,
    address: usize,
    pub shape: (usize, usize),
    leading: usize,
    element: PhantomData<T>,
}

impl<T> Operand<T> {
    /// `leading` is at least 1, and at least the number of rows.
    pub fn new(
        name: &'static str,
        device: usize,
        address: usize,
        shape: (usize, usize),
        leading: usize,
    ) -> Self {
        Self { name, device, address, shape, leading, element: PhantomData }
    }

    /// Member `index` of a batch whose members are `stride` elements apart.
    pub fn shifted(self, index: i32, stride: i64) -> Self {
        let offset = stride.saturating_mul(i64::from(index) * size_of::<T>() as i64);
        Self { address: self.address.saturating_add_signed(offset as isize), ..self }
    }

    /// A matrix of the same shape elsewhere.
    pub fn at(self, address: usize) -> Self {
        Self { address, ..self }
    }

    /// The address of the first element. An empty matrix has none: its pointer may be anything.
    pub fn first_address(&self) -> Option<usize> {
        (self.shape.0 > 0 && self.shape.1 > 0).then_some(self.address)
    }

    /// The bytes in a column.
    fn height(&self) -> usize {
        self.shape.0 * size_of::<T>()
    }

    /// The bytes from one column to the next.
    fn pitch(&self) -> usize {
        self.leading * size_of::<T>()
    }

    /// The bytes from the first element to the end of the last, if there are any.
    fn extent(&self) -> Option<usize> {
        let last_column = self.first_address().map(|_| self.shape.1 - 1)?;
        Some(self.pitch().saturating_mul(last_column).saturating_add(self.height()))
    }

    pub fn check(&self, memory: &Memory) -> Result {
        let Some(extent) = self.extent() else { return Ok(()) };
        let name = self.name;
        require!(self.address.is_multiple_of(size_of::<T>()), InvalidValue, "{name} is misaligned");
        memory
            .check(self.device, self.address, extent)
            .map(drop)
            .map_err(|error| error.within(name))
    }

    /// Checks that no element is in both. Blocks of one matrix may interleave without overlapping.
    pub fn check_disjoint(&self, other: &Self) -> Result {
        if self.extent().is_none() || other.extent().is_none() {
            return Ok(());
        }
        let overlaps = (0..self.shape.1).any(|j| {
            let start = self.address + j * self.pitch();
            // The first of the other's columns that ends after this one starts.
            let first = (start + 1).saturating_sub(other.address + other.height());
            let first = first.div_ceil(other.pitch());
            first < other.shape.1 && other.address + first * other.pitch() < start + self.height()
        });
        require!(!overlaps, InvalidValue, "{} overlaps {}", self.name, other.name);
        Ok(())
    }

    pub fn columns<'a>(
        &self,
        memory: &'a mut Memory,
    ) -> Result<impl Iterator<Item = &'a mut [u8]>> {
        let bytes = match self.extent() {
            Some(extent) => memory.bytes(self.device, self.address, extent)?,
            None => &mut [],
        };
        let height = self.height();
        Ok(bytes.chunks_mut(self.pitch()).map(move |column| &mut column[..height]))
    }
}

impl<T: Real> Operand<T> {
    pub fn load(&self, memory: &mut Memory) -> Result<Matrix<T>> {
        let mut matrix = Matrix::zeros(self.shape);
        for (j, column) in self.columns(memory)?.enumerate() {
            for (to, from) in matrix.column_mut(j).iter_mut().zip(column.chunks(size_of::<T>())) {
                *to = T::read(from);
            }
        }
        Ok(matrix)
    }

    /// Loads the input of a factorisation.
    pub fn load_finite(&self, memory: &mut Memory) -> Result<Matrix<T>> {
        let matrix = self.load(memory)?;
        matrix.check_finite()?;
        Ok(matrix)
    }

    pub fn store(&self, memory: &mut Memory, matrix: &Matrix<T>) -> Result {
        for (j, column) in self.columns(memory)?.enumerate() {
            for (from, to) in matrix.column(j).iter().zip(column.chunks_mut(size_of::<T>())) {
                from.write(to);
            }
        }
        Ok(())
    }

    pub fn poison(&self, memory: &mut Memory) -> Result {
        self.columns(memory).map(|columns| columns.for_each(poison))
    }
}

impl Operand<f32> {
    pub fn store_integers(&self, memory: &mut Memory, values: &[i32]) -> Result {
        self.store(memory, &Matrix::from_fn(self.shape, |i, _| f32::from_bits(values[i] as u32)))
    }
}
