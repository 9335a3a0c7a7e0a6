//! Checks LAPACK-style arguments once, and packs them into matrices that the back ends can trust.

use std::fmt::Display;

use crate::driver::internal::BufferExt;
use crate::driver::internal::ContextExt;
use crate::driver::{
    Context, DeviceBuffer, DeviceMemory, DeviceMemoryMut, DeviceSlice, DeviceSliceMut, Pod,
};
use crate::{DnHandle, Error, Result};

/// `count` column-major matrices that lie within `data`, `stride` elements apart. Their sizes, `ld`
/// and `count` fit an `i32`.
#[derive(Clone, Debug)]
pub struct Strided<D> {
    pub data: D,
    pub rows: usize,
    pub columns: usize,
    pub ld: usize,
    pub stride: usize,
    pub count: usize,
}

pub type Matrix<'a, T> = Strided<DeviceSlice<'a, T>>;
pub type MatrixMut<'a, T> = Strided<DeviceSliceMut<'a, T>>;
/// Workspace from the device's pool, which holds whatever its memory last held.
pub type Scratch<T> = Strided<DeviceBuffer<T>>;

impl<D> Strided<D> {
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.columns == 0 || self.count == 0
    }

    /// The number of elements from one matrix's first to its last, padding included.
    pub fn span(&self) -> usize {
        if self.is_empty() { 0 } else { self.ld * (self.columns - 1) + self.rows }
    }

    fn with<E>(&self, data: E) -> Strided<E> {
        let &Self { rows, columns, ld, stride, count, .. } = self;
        Strided { data, rows, columns, ld, stride, count }
    }

    pub fn view<T: Pod>(&self) -> Matrix<'_, T>
    where
        D: DeviceMemory<T>,
    {
        self.with(self.data.device_slice())
    }

    pub fn view_mut<T: Pod>(&mut self) -> MatrixMut<'_, T>
    where
        D: DeviceMemoryMut<T>,
    {
        self.with(()).with(self.data.device_slice_mut())
    }
}

impl<T: Pod> Scratch<T> {
    pub fn new(context: &Context, (rows, columns): (usize, usize), count: usize) -> Result<Self> {
        let data = DeviceBuffer::scratch(context, (rows * columns).saturating_mul(count))?;
        Ok(Self { data, rows, columns, ld: rows.max(1), stride: rows * columns, count })
    }
}

/// How many matrices a buffer holds, and how far apart.
#[derive(Clone, Copy)]
pub struct Batch {
    pub count: usize,
    pub stride: i64,
}

impl Batch {
    pub const ONE: Self = Self { count: 1, stride: 0 };
}

/// The checks of one call, which name its routine when they fail.
#[derive(Clone, Copy)]
pub struct Call<'h> {
    routine: &'static str,
    handle: &'h DnHandle,
}

impl<'h> Call<'h> {
    pub fn new(routine: &'static str, handle: &'h DnHandle) -> Self {
        Self { routine, handle }
    }

    pub fn size(self, name: &str, value: i32) -> Result<usize> {
        self.at_least(name, value.into(), 0)
    }

    pub fn batch(self, count: i32, stride: i64) -> Result<Batch> {
        Ok(Batch { count: self.size("count", count)?, stride })
    }

    pub fn at_least(self, name: impl Display, value: i64, minimum: usize) -> Result<usize> {
        match usize::try_from(value) {
            Ok(size) if size >= minimum => Ok(size),
            _ => Err(self.invalid(name, value, format!("at least {minimum}"))),
        }
    }

    pub fn at_most(self, name: &str, value: i32, (bound, limit): (&str, usize)) -> Result<usize> {
        let size = self.size(name, value)?;
        if size > limit {
            return Err(self.invalid(
                name,
                value.into(),
                format!("at most {bound}, which is {limit}"),
            ));
        }
        Ok(size)
    }

    pub fn invalid(self, name: impl Display, value: i64, requirement: String) -> Error {
        Error::InvalidArgument { routine: self.routine, name: name.to_string(), value, requirement }
    }

    pub fn matrix<'a, T: Pod, M: DeviceMemory<T>>(
        self,
        name: &'static str,
        memory: &'a M,
        shape: (usize, usize),
        ld: i32,
        batch: Batch,
    ) -> Result<Matrix<'a, T>> {
        let data = memory.device_slice();
        Ok(self.check_matrix(name, &data, M::WHOLE, shape, ld, batch)?.with(data))
    }

    pub fn matrix_mut<'a, T: Pod, M: DeviceMemoryMut<T>>(
        self,
        name: &'static str,
        memory: &'a mut M,
        shape: (usize, usize),
        ld: i32,
        batch: Batch,
    ) -> Result<MatrixMut<'a, T>> {
        let data = memory.device_slice_mut();
        let checked = self.check_matrix(name, &data.as_slice(), M::WHOLE, shape, ld, batch)?;
        if batch.count > 1 {
            // Outputs may not overlap.
            self.at_least(format_args!("stride_{name}"), batch.stride, checked.span())?;
        }
        Ok(checked.with(data))
    }

    /// The square `A` and the right-hand sides `B` of a batch of systems, each with its leading
    /// dimension and stride.
    pub fn system<'a, T: Pod>(
        self,
        n: i32,
        nrhs: i32,
        (a, lda, stride_a): (&'a impl DeviceMemory<T>, i32, i64),
        (b, ldb, stride_b): (&'a mut impl DeviceMemoryMut<T>, i32, i64),
        count: i32,
    ) -> Result<(Matrix<'a, T>, MatrixMut<'a, T>)> {
        let (n, nrhs) = (self.size("n", n)?, self.size("nrhs", nrhs)?);
        let a = self.matrix("a", a, (n, n), lda, self.batch(count, stride_a)?)?;
        Ok((a, self.matrix_mut("b", b, (n, nrhs), ldb, self.batch(count, stride_b)?)?))
    }

    /// The first `len` elements of `memory`.
    pub fn vector<'a, T: Pod>(
        self,
        name: &'static str,
        memory: &'a impl DeviceMemory<T>,
        len: usize,
    ) -> Result<DeviceSlice<'a, T>> {
        let data = memory.device_slice();
        self.check_length(name, &data, len as u128, || "these sizes".into())?;
        Ok(data.slice(..len)?)
    }

    pub fn vector_mut<'a, T: Pod>(
        self,
        name: &'static str,
        memory: &'a mut impl DeviceMemoryMut<T>,
        len: usize,
    ) -> Result<DeviceSliceMut<'a, T>> {
        let data = memory.device_slice_mut();
        self.check_length(name, &data.as_slice(), len as u128, || "these sizes".into())?;
        Ok(data.into_slice(..len)?)
    }

    /// Ends a call by setting every `info` to 0.
    pub fn succeed(self, mut info: DeviceSliceMut<'_, i32>) -> Result<()> {
        Ok(info.zero(&self.handle.bound_stream())?)
    }

    /// Checks the leading dimension, the stride and the length of a matrix argument, and gives its
    /// layout.
    fn check_matrix<T: Pod>(
        self,
        name: &'static str,
        data: &DeviceSlice<'_, T>,
        is_whole_buffer: bool,
        (rows, columns): (usize, usize),
        ld: i32,
        Batch { count, stride }: Batch,
    ) -> Result<Strided<()>> {
        let ld = self.at_least(format_args!("ld{name}"), ld.into(), rows.max(1))?;
        let stride = self.at_least(format_args!("stride_{name}"), stride, 0)?;
        let [wide_rows, wide_columns, wide_ld, wide_count] =
            [rows, columns, ld, count].map(|size| size as u128);
        let needed = if rows == 0 || columns == 0 || count == 0 {
            0
        } else {
            let last_column = if is_whole_buffer { wide_ld } else { wide_rows };
            (wide_count - 1) * stride as u128 + (wide_columns - 1) * wide_ld + last_column
        };
        self.check_length(name, data, needed, || match count {
            1 => format!("a {rows} × {columns} matrix with ld{name} = {ld}"),
            _ => format!(
                "{count} matrices of {rows} × {columns} with ld{name} = {ld}, {stride} apart"
            ),
        })?;
        // A lone matrix's stride is arbitrary, and must not reach any arithmetic.
        let stride = if count > 1 { stride } else { 0 };
        Ok(Strided { data: (), rows, columns, ld, stride, count })
    }

    /// Checks that `data` is on the handle's device and has at least `needed` elements.
    fn check_length<T: Pod>(
        self,
        name: &'static str,
        data: &DeviceSlice<'_, T>,
        needed: u128,
        purpose: impl Fn() -> String,
    ) -> Result<()> {
        self.handle.context().check_same_device(data.context())?;
        if data.len() as u128 >= needed {
            return Ok(());
        }
        Err(Error::BufferTooShort {
            routine: self.routine,
            name,
            len: data.len(),
            needed,
            purpose: purpose(),
        })
    }
}
