//! Copies, and conversion between element types.

use crate::core::deferral::{Argument, Operation};
use crate::core::{DynArray, Mode, Operand};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::program::Action;
use crate::{DType, Scalar};

impl DynArray {
    /// A copy in row-major order, which shares nothing with the array.
    pub fn copy(&self) -> Result<Self> {
        if self.mode == Mode::Shared
            && let Some(copy) = self.small_copy(self.dtype)
        {
            return Ok(copy);
        }
        let shape = self.layout()?.shape();
        let argument = Argument::Array(self.clone());
        self.factory().pending(Operation::Copy, self.dtype, shape, [argument])
    }

    /// A copy with another element type.
    ///
    /// Floats round to nearest. A float becomes an integer as with Rust's `as`: toward zero,
    /// saturating, and NaN as 0. An integer becomes a narrower one by wrapping, and anything but zero
    /// becomes `true`. A complex number becomes a real one only by [`real`](Self::real) or
    /// [`abs`](Self::abs).
    #[doc(alias = "astype")]
    pub fn cast(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype { self.copy() } else { self.converted(dtype) }
    }

    /// [`cast`](Self::cast), but the array itself if it has that type.
    pub(crate) fn converted(&self, to: DType) -> Result<Self> {
        self.check()?;
        let from = self.dtype;
        if from == to {
            Ok(self.clone())
        } else if self.mode == Mode::Shared
            && let Some(copy) = self.small_copy(to)
        {
            Ok(copy)
        } else if from.is_complex() || to.is_complex() {
            self.converted_by_parts(to)
        } else if from != from.wide() {
            // Kernels convert a narrow type only to and from the one that it is computed in.
            self.unary(Action::Cast, from.wide())?.converted(to)
        } else if to == to.wide() || from == to.wide() {
            self.unary(Action::Cast, to)
        } else if let Some(range) = to.integer_range() {
            let mut wide = self.converted(to.wide())?;
            if from.is_float() {
                wide = wide.clip(Scalar::Int(*range.start()), Scalar::Int(*range.end()))?;
            }
            wide.converted(to)
        } else {
            // Rounding to odd on the way keeps the two roundings from differing from one.
            self.converted(DType::F64)?.round_to_odd()?.converted(DType::F32)?.converted(to)
        }
    }

    fn converted_by_parts(&self, to: DType) -> Result<Self> {
        if !self.dtype.is_complex() {
            return Self::from_parts(to, self, 0);
        }
        let (re, im) = self.parts()?;
        match to {
            DType::Bool => re.logical_or(im),
            _ if to.is_complex() => Self::from_parts(to, re, im),
            _ => {
                let reason =
                    format!("{to} would lose the imaginary part; take `real` or `abs` first");
                Err(ArrOgpuErr::bad_type("cast", self.dtype, reason))
            }
        }
    }

    /// The same bits as another type of the same size.
    pub(crate) fn reinterpreted(&self, dtype: DType) -> Result<Self> {
        if dtype == self.dtype { Ok(self.clone()) } else { self.unary(Action::Reinterpret, dtype) }
    }

    /// The real and the imaginary parts of complex numbers. Unlike views, they fuse with pending work.
    pub(crate) fn parts(&self) -> Result<(Self, Self)> {
        let real = self.dtype.real();
        Ok((self.unary(Action::Real, real)?, self.unary(Action::Imaginary, real)?))
    }

    pub(crate) fn from_parts<'a>(
        dtype: DType,
        re: impl Into<Operand<'a>>,
        im: impl Into<Operand<'a>>,
    ) -> Result<Self> {
        let part = |part: Operand<'_>| part.to_argument("complex", dtype.real(), dtype.real());
        Self::step("complex", Action::Complex, dtype, [part(re.into())?, part(im.into())?])
    }

    fn unary(&self, action: Action, dtype: DType) -> Result<Self> {
        Self::step("cast", action, dtype, [Argument::Array(self.clone())])
    }
}
