//! The elementwise operations. Each is one row of [`table`], from which [`define`] makes its CPU loop
//! and its CUDA function.

mod cast;
mod define;
mod f16;
mod loops;
mod output;
pub(super) mod scalar;
mod series;
mod table;

use std::mem::MaybeUninit;

use bytemuck::Pod;

pub use define::Op;
pub(crate) use loops::LoopInfo;
use output::Output;
pub(crate) use table::with_operations;

use super::program::Action;
use crate::driver::internal::{threads, vec_with_capacity};
use crate::dtype::with_size;
use crate::error::Result;
use crate::{DType, Element};

/// What the table's CUDA expressions call.
pub(super) const CUDA_SUPPORT: &str = include_str!("scalar.cu");

/// Fills all of the output from the arguments' elements. A missing argument repeats the last one.
pub(crate) type Kernel = fn([&[u8]; 3], Output<'_>);

/// The elements that a thread takes at a time.
const PIECE: usize = 1 << 14;

const TYPE_CHECKED: &str = "an operation is given only the types that it has";

/// The trait of the element types that have an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Element,
    Arithmetic,
    Number,
    Inexact,
    Float,
    Bits,
    Integer,
}

impl Bound {
    #[inline]
    pub fn admits(self, dtype: DType) -> bool {
        match self {
            Self::Element => true,
            Self::Arithmetic => dtype != DType::Bool,
            Self::Number => dtype.is_integer() || dtype.is_float(),
            Self::Inexact => dtype.is_inexact(),
            Self::Float => dtype.is_float(),
            Self::Bits => !dtype.is_inexact(),
            Self::Integer => dtype.is_integer(),
        }
    }
}

/// The CPU's kernel for a step whose first argument is `from`.
pub(super) fn kernel(action: Action, from: DType, to: DType) -> (Kernel, LoopInfo) {
    let kernel: Kernel = match (action, from.real()) {
        (Action::Apply(op), _) => {
            let (kernel, &info) = op.kernel(from).expect(TYPE_CHECKED);
            return (kernel, info);
        }
        (Action::Select, _) => with_size!(to.size(), T => loops::select::<T>),
        (Action::Cast, _) => cast::kernel(from, to).expect(TYPE_CHECKED),
        (Action::Real, DType::F32) => loops::part::<f32, 0>,
        (Action::Real, _) => loops::part::<f64, 0>,
        (Action::Imaginary, DType::F32) => loops::part::<f32, 1>,
        (Action::Imaginary, _) => loops::part::<f64, 1>,
        (Action::Complex, DType::F32) => loops::complex::<f32>,
        (Action::Complex, _) => loops::complex::<f64>,
        _ => copy,
    };
    (kernel, loops::info::simd)
}

fn copy([bytes, ..]: [&[u8]; 3], out: Output<'_>) {
    out.copy_from(bytes);
}

impl Op {
    /// The number of arguments.
    #[inline]
    pub fn arity(self) -> usize {
        self.parameters().len()
    }

    /// The type that it gives for arguments of `dtype`; `None` if it does not take those.
    pub fn result_type(self, dtype: DType) -> Option<DType> {
        let is_defined = self.bound().admits(dtype) && self.has_kernel(dtype.real().wide());
        is_defined.then(|| self.output(dtype))
    }

    pub(crate) fn has_kernel(self, dtype: DType) -> bool {
        self.cuda(dtype).is_some()
    }

    /// Applies the operation to equally long host slices.
    ///
    /// # Panics
    ///
    /// If it does not take that many slices of `T` to one.
    #[inline]
    pub fn apply_to_slices<T: Element + Pod>(self, arguments: &[&[T]]) -> Result<Vec<T>> {
        let len = arguments[0].len();
        assert!(arguments.len() == self.arity() && self.output(T::DTYPE) == T::DTYPE);
        assert!(arguments.iter().all(|argument| argument.len() == len));
        let (kernel, info) = self.kernel(T::DTYPE).expect(TYPE_CHECKED);
        let fill = |first: usize, out: &mut [MaybeUninit<T>]| {
            let part = |position: usize| {
                let argument = arguments[position.min(arguments.len() - 1)];
                bytemuck::cast_slice(&argument[first..][..out.len()])
            };
            kernel([part(0), part(1), part(2)], Output::fresh(out));
        };

        let mut values = vec_with_capacity(len)?;
        let out = &mut values.spare_capacity_mut()[..len];
        if len <= PIECE {
            fill(0, out);
        } else {
            // Nothing is streamed: the system clears fresh pages through the cache.
            let cost = info.cost + (arguments.len() + 1) * size_of::<T>();
            let workers = threads::for_bytes(len.saturating_mul(cost));
            threads::for_each_chunk(
                workers,
                (out, PIECE),
                || (),
                |(), first, out| fill(first, out),
            );
        }
        // SAFETY: a kernel fills all of its output.
        unsafe { values.set_len(len) };
        Ok(values)
    }

    /// The operation on `dtype` as a CUDA function called `name`.
    pub(super) fn cuda_function(self, name: &str, dtype: DType) -> String {
        let ty = dtype.cuda();
        let body = self.cuda(dtype).expect(TYPE_CHECKED);
        let parameters: Vec<_> =
            self.parameters().iter().map(|parameter| format!("T {parameter}")).collect();
        let output = self.output(dtype).cuda();
        let parameters = parameters.join(", ");
        format!(
            "template <class T = {ty}> INLINE {output} {name}({parameters}) {{ return ({output})({body}); }}\n"
        )
    }
}
