//! The elementwise operations. Each is one row of [`table`], from which [`define`] makes its method
//! on arrays, its method on expressions, its CPU loop and its CUDA function.

mod cast;
mod composite;
mod define;
mod f16;
mod loops;
mod output;
pub(crate) mod scalar;
mod series;
mod table;

use std::mem::MaybeUninit;

use bytemuck::Pod;

pub(crate) use loops::Form;
use output::Output;
pub use table::Op;

use crate::array::contract::SealedOperand;
use crate::array::memory::{Dense, Memory, Operand};
use crate::backend::Cpu;
use crate::driver::DeviceBuffer;
use crate::driver::cpu::{streaming, threads, vec_with_capacity};
use crate::element::with_size;
use crate::error::Result;
use crate::expression::Term;
use crate::expression::program::Action;
use crate::layout::Layout;
use crate::{ArrayCompute, DType, Element, Expr, GpuArray};

/// What the table's CUDA expressions call.
pub(crate) const CUDA_SUPPORT: &str = include_str!("scalar.cu");

/// Fills all of the output from the arguments' elements. A missing argument repeats the last one.
pub(crate) type Kernel = fn([&[u8]; 3], Output<'_>);

/// The elements that a thread takes at a time.
const PIECE: usize = 1 << 14;

const TYPE_CHECKED: &str = "the bounds on an operation's methods admit only the types that it has";

/// The CPU's kernel for a step whose first argument is `from`.
pub(crate) fn kernel(action: Action, from: DType, to: DType) -> (Kernel, Form) {
    match action {
        Action::Apply(op) => op.kernel(from).expect(TYPE_CHECKED),
        Action::Select => (with_size!(to.size(), T => loops::select::<T>), loops::form::simd),
        Action::Cast => (cast::kernel(from, to).expect(TYPE_CHECKED), loops::form::simd),
        _ => (|[bytes, ..], out| out.copy_from(bytes), loops::form::simd),
    }
}

/// Shares out the writing of elements of `size` bytes. `fill` is given the index of the first that
/// it is to write.
pub(crate) fn fill_flat(
    out: &mut [u8],
    size: usize,
    workers: usize,
    fill: &(dyn Fn(usize, &mut [u8]) + Sync),
) {
    let streamed = streaming::pays(out.len());
    // A streamed piece ends by waiting for its stores, so those are longer.
    let piece = PIECE * size * if streamed { 16 } else { 1 };
    threads::for_each_chunk(
        workers,
        (out, piece),
        || (),
        |(), start, out| match streamed {
            true => streaming::write(out, streaming::MOST_BLOCK_BYTES, |offset, out| {
                fill((start + offset) / size, out)
            }),
            false => fill(start / size, out),
        },
    );
}

impl Op {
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
        let (kernel, form) = self.kernel(T::DTYPE).expect(TYPE_CHECKED);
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
            let workers = self.workers(form, T::DTYPE, len);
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

    fn workers(self, form: Form, dtype: DType, len: usize) -> usize {
        let cost = form.cost + self.arity() * dtype.size() + self.output(dtype).size();
        threads::for_bytes(len.saturating_mul(cost))
    }

    fn apply_to_bytes(self, dtype: DType, arguments: [&[u8]; 3], out: &mut [u8]) {
        let (kernel, form) = self.kernel(dtype).expect(TYPE_CHECKED);
        if out.len() <= PIECE {
            return kernel(arguments, out.into());
        }
        let (size, out_size) = (dtype.size(), self.output(dtype).size());
        let workers = self.workers(form, dtype, out.len() / out_size);
        fill_flat(out, out_size, workers, &|first, out| {
            let len = out.len() / out_size;
            kernel(arguments.map(|argument| &argument[first * size..][..len * size]), out.into());
        });
    }

    /// An eager method.
    fn apply_now(self, arguments: &[&dyn SealedOperand]) -> Result<Dense> {
        let Some((first, slices)) = alike_on_the_host(arguments) else {
            return Term::apply(self, arguments.iter().map(|argument| argument.term())).eval();
        };
        let Memory { site, dtype, .. } = *first.memory;
        let bytes = first.layout.len() * self.output(dtype).size();
        let mut buffer = DeviceBuffer::scratch(&site.context, bytes)?;
        self.apply_to_bytes(dtype, slices, Cpu::write(buffer.as_slice_mut()));
        let memory = Memory::new(site, self.output(dtype), buffer);
        Ok(Dense { memory, layout: Layout::dense(first.layout.shape()) })
    }

    /// The operation on `dtype` as a CUDA function called `name`.
    pub(crate) fn cuda_function(self, name: &str, dtype: DType) -> String {
        let (ty, body) = (dtype.cuda(), self.cuda(dtype).expect(TYPE_CHECKED));
        let parameters: Vec<_> =
            self.parameters().iter().map(|parameter| format!("T {parameter}")).collect();
        let (output, parameters) = (self.output(dtype).cuda(), parameters.join(", "));
        format!(
            "template <class T = {ty}> INLINE {output} {name}({parameters}) {{ return ({output})({body}); }}\n"
        )
    }

    /// The number of arguments.
    pub fn arity(self) -> usize {
        self.parameters().len()
    }

    /// The type that it gives for arguments of `dtype`; `None` if it does not take those.
    pub fn result_type(self, dtype: DType) -> Option<DType> {
        self.cuda(dtype.wide()).map(|_| self.output(dtype))
    }

    /// The eager method, cast to `U`, for a caller that has the row as a value.
    ///
    /// # Panics
    ///
    /// If it does not take that many arguments of `T`.
    pub fn apply_to_arrays<T: Element, U: Element>(
        self,
        arguments: &[&dyn ArrayCompute<T>],
    ) -> Result<GpuArray<U>> {
        assert!(arguments.len() == self.arity() && self.result_type(T::DTYPE).is_some());
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument as _).collect();
        self.apply_now(&arguments)?.into_dtype(U::DTYPE).map(GpuArray::new)
    }

    /// [`apply_to_arrays`](Self::apply_to_arrays), for the method of expressions.
    pub fn apply_to_expressions<'a, T: Element, U: Element>(
        self,
        arguments: &[Expr<'a, T>],
    ) -> Expr<'a, U> {
        assert!(arguments.len() == self.arity() && self.result_type(T::DTYPE).is_some());
        let terms = arguments.iter().map(|argument| argument.term.clone());
        Expr::new(Term::apply(self, terms).cast(U::DTYPE))
    }
}

/// The first argument and the bytes of each, if all are contiguous host arrays of one shape. Those need
/// no program, and building one would be most of the time of a small operation.
#[inline]
fn alike_on_the_host<'a>(
    arguments: &[&'a dyn SealedOperand],
) -> Option<(Operand<'a>, [&'a [u8]; 3])> {
    let first = arguments[0].as_array().filter(|it| it.memory.dtype == it.memory.dtype.wide())?;
    let mut slices = [first.host_bytes()?; 3];
    for (position, argument) in arguments.iter().enumerate().skip(1) {
        let alike = |array: &Operand<'_>| array.layout.shape().iter().eq(first.layout.shape());
        let bytes = argument.as_array().filter(alike)?.host_bytes()?;
        (slices[position], slices[2]) = (bytes, bytes);
    }
    Some((first, slices))
}
