//! Single operations on the CPU, for arrays too small to be worth building a program.

use std::cell::Cell;

use bytemuck::{cast_slice, cast_slice_mut};

use super::evaluate::indexer::{Block, Indexer};
use super::evaluate::registers::fill;
use super::operations::{self, Kernel, LoopInfo};
use super::program::Action;
use crate::dtype::with_size;
use crate::layout::{Layout, advance, broadcast_strides, len_of};
use crate::{DType, Op};

thread_local! {
    static SCRATCH: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// An operand, borrowed in place.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    /// The words of a number, which has the type that is computed in.
    Number(&'a [u64; 2]),
    /// All of an array's storage, in which its layout finds the elements.
    Array(&'a [u8], &'a Layout, DType),
}

/// Whether [`Input::values`] can give elements of `from` as `to`.
#[inline(always)]
pub(crate) fn converts(from: DType, to: DType) -> bool {
    let is_plain = |dtype: DType| dtype == dtype.wide() && !dtype.is_complex();
    from == to || is_plain(from) && is_plain(to) || from == to.real()
}

/// Calls `work` with `COUNT` scratch buffers of at least `bytes` each, whose contents are
/// arbitrary.
#[inline]
pub(crate) fn with_scratch<const COUNT: usize, R>(
    bytes: usize,
    work: impl FnOnce([&mut [u8]; COUNT]) -> R,
) -> R {
    let words = bytes.div_ceil(size_of::<u64>());
    let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
    if scratch.len() < COUNT * words {
        scratch.resize(COUNT * words, 0);
    }
    let mut rest = &mut scratch[..];
    let result = work(std::array::from_fn(|_| {
        cast_slice_mut(rest.split_off_mut(..words).expect("there is room for each"))
    }));
    // A thread that is ending keeps nothing.
    let _ = SCRATCH.try_with(|kept| kept.set(scratch));
    result
}

impl<'a> Input<'a> {
    /// The `len` elements of a contiguous array of `dtype`, or the one of a number.
    #[inline(always)]
    pub fn contiguous_bytes(self, dtype: DType, len: usize) -> &'a [u8] {
        let size = dtype.size();
        match self {
            Self::Number(words) => &bytemuck::bytes_of(words)[..size],
            Self::Array(memory, layout, _) => &memory[layout.offset() * size..][..len * size],
        }
    }

    /// The elements without a copy, if they are `len` contiguous values of `dtype`, or are a number
    /// that the loop can broadcast.
    #[inline(always)]
    fn in_place(self, dtype: DType, len: usize, takes_a_scalar: bool) -> Option<&'a [u8]> {
        let is_in_place = match self {
            Self::Number(_) => takes_a_scalar || len == 1,
            Self::Array(_, layout, own) => {
                own == dtype && layout.len() == len && layout.is_contiguous()
            }
        };
        is_in_place.then(|| self.contiguous_bytes(dtype, len))
    }

    /// Writes the elements to the start of `out`, as `dtype` and broadcast to `shape`, which is not
    /// empty. `spare` has room for them in their own type.
    pub fn write(self, dtype: DType, shape: &[usize], out: &mut [u8], spare: &mut [u8]) {
        let len = len_of(shape);
        let out = &mut out[..len * dtype.size()];
        match self {
            Self::Number(words) => fill(out, &cast_slice(words)[..dtype.size()]),
            Self::Array(memory, layout, own) if own == dtype => {
                if let Some(values) = self.in_place(dtype, len, false) {
                    return out.copy_from_slice(values);
                }
                if let (&[count], &[stride]) = (layout.shape(), layout.strides())
                    && count == len
                {
                    return with_size!(dtype.size(), T => {
                        let memory = cast_slice::<u8, T>(memory);
                        for (index, value) in cast_slice_mut::<u8, T>(out).iter_mut().enumerate() {
                            *value = memory[advance(layout.offset(), stride, index)];
                        }
                    });
                }
                let strides = broadcast_strides(layout.shape(), layout.strides(), shape.len());
                let indexer = Indexer::over(shape, &strides, layout.offset());
                indexer.gather(Block::run(0, len), dtype.size(), memory, out);
            }
            Self::Array(_, _, own) => {
                let values = self.values(own, shape, false, spare, &mut []);
                if !dtype.is_complex() {
                    return operations::kernel(Action::Cast, own, dtype).0([values; 3], out.into());
                }
                with_size!(own.size(), T => {
                    let numbers = cast_slice_mut::<u8, [T; 2]>(out).iter_mut().zip(cast_slice(values));
                    numbers.for_each(|(number, &real)| *number = [real, bytemuck::Zeroable::zeroed()]);
                });
            }
        }
    }

    /// The elements [in place](Self::in_place), or else [written](Self::write) to `room`.
    #[inline]
    pub fn values(
        self,
        dtype: DType,
        shape: &[usize],
        takes_a_scalar: bool,
        room: &'a mut [u8],
        spare: &mut [u8],
    ) -> &'a [u8] {
        let len = len_of(shape);
        self.in_place(dtype, len, takes_a_scalar).unwrap_or_else(|| {
            self.write(dtype, shape, room, spare);
            &room[..len * dtype.size()]
        })
    }
}

/// One loop, with the type of each of its operands.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    pub kernel: Kernel,
    pub info: LoopInfo,
    pub dtypes: [DType; 3],
}

impl Operation {
    #[inline(always)]
    pub fn of(op: Op, dtype: DType) -> Option<Self> {
        let (kernel, &info) = op.kernel(dtype)?;
        Some(Self { kernel, info, dtypes: [dtype; 3] })
    }

    pub fn select(dtype: DType) -> Self {
        let (kernel, info) = operations::kernel(Action::Select, DType::Bool, dtype);
        Self { kernel, info, dtypes: [DType::Bool, dtype, dtype] }
    }

    /// Fills `out` with the result for each point of `shape`, which is not empty. It takes a spare
    /// buffer and one for each of the `inputs`, all of [`scratch_bytes`] bytes.
    #[inline]
    pub fn run(
        &self,
        inputs: &[Input<'_>],
        shape: &[usize],
        [spare, x, y, z]: [&mut [u8]; 4],
        out: &mut [u8],
    ) {
        let mut values = |position: usize, room| {
            let input = inputs.get(position)?;
            let dtype = self.dtypes[position];
            Some(input.values(dtype, shape, self.info.takes_a_scalar, room, spare))
        };
        let x = values(0, x).unwrap_or_default();
        let y = values(1, y).unwrap_or(x);
        (self.kernel)([x, y, values(2, z).unwrap_or(y)], out.into());
    }
}

/// The bytes that hold `shape` in any type.
#[inline]
pub(crate) fn scratch_bytes(shape: &[usize]) -> usize {
    len_of(shape) * DType::ComplexF64.size()
}

/// Copies the contiguous `values` to the offsets of `layout` in `memory`. The layout is not empty.
#[inline]
pub(crate) fn scatter(values: &[u8], layout: &Layout, size: usize, memory: &mut [u8]) {
    if layout.is_contiguous() {
        return memory[layout.offset() * size..][..values.len()].copy_from_slice(values);
    }
    with_size!(size, T => {
        let (values, memory) = (cast_slice::<u8, T>(values), cast_slice_mut::<u8, T>(memory));
        let mut put = |first: usize, step: isize, run: std::ops::Range<usize>| {
            if step == 1 {
                return memory[first..][..run.len()].copy_from_slice(&values[run]);
            }
            for (index, &value) in values[run].iter().enumerate() {
                memory[advance(first, step, index)] = value;
            }
        };
        match *layout.strides() {
            [stride] => put(layout.offset(), stride, 0..values.len()),
            _ => {
                let indexer = Indexer::over(layout.shape(), layout.strides(), layout.offset());
                indexer.for_each_run(Block::run(0, values.len()), put);
            }
        }
    });
}

/// Fills `out` from a vector in `memory`, which has that first offset, length and stride. It is false
/// if one of the `indices`, which are `i64`, is out of range.
pub(crate) fn take(
    memory: &[u8],
    (first, len, stride): (usize, usize, isize),
    size: usize,
    indices: &[u8],
    out: &mut [u8],
) -> bool {
    with_size!(size, T => {
        let memory = cast_slice::<u8, T>(memory);
        for (out, &index) in cast_slice_mut::<u8, T>(out).iter_mut().zip(cast_slice::<u8, i64>(indices)) {
            let position = (if index < 0 { index + len as i64 } else { index }) as usize;
            if position >= len {
                return false;
            }
            *out = memory[advance(first, stride, position)];
        }
    });
    true
}
