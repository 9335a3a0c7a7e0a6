//! N-dimensional arrays with NumPy's names and results, on an NVIDIA GPU or on the CPU.
//!
//! ```
//! use gpu_array::{ArrOgpuModule, s};
//!
//! let module = ArrOgpuModule::default();
//! let a = module.array_from_vector(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3])?;
//!
//! // Methods compute at once, and broadcast. Views never copy.
//! let centred = a.sub(&a.mean_axis(&[0])?)?;
//! assert_eq!(centred.slicing(s![..;-1, 0])?.to_vec()?, [1.5, -1.5]);
//!
//! // Operators build an expression, which runs as one pass over the data.
//! let sums = (&a * &a + 1.0).sum_axis(&[1])?;
//! assert_eq!(sums.to_vec()?, [17.0, 80.0]);
//! # Ok::<(), gpu_array::ArrOgpuErr>(())
//! ```
//!
//! - [`ArrOgpuModule`] stands for a device, and makes arrays on it.
//! - [`ArrayBase`] has the methods, which [`GpuArray`], [`GpuArrayView`] and [`GpuArrayViewMut`] share.
//! - [`Expr`] is a computation not yet run.
//! - [`DynArray`] has its element type as a value, shares its elements, and fuses work by itself. The
//!   typed arrays are thin wrappers round it.
//! - [`linalg`] has the factorisations, solvers and least squares, and [`fft`] the Fourier transforms.
//! - [`VectorFile`] reads the vectors in a file of any [`Format`] and any size.
//! - [`Element`] lists the element types.

mod core;
mod dtype;
mod error;
pub mod fft;
mod files;
mod kernels;
mod layout;
pub mod linalg;
mod module;
mod typed;

pub use gpu_solver as solver;
pub use gpu_solver::driver;
pub use half::{bf16, f16};
pub use ndarray;
pub use num_complex::Complex;

pub use self::core::{
    Axes, Bins, DynArray, Export, Generator, Operand, Overlap, Padding, Selector, UniqueValues,
};
pub use dtype::{
    Arithmetic, Bits, DType, Element, Field, Float, FloatInfo, Inexact, Integer, Kind, Number,
    Scalar,
};
pub use error::ArrOgpuErr;
#[doc(hidden)]
pub use files::files_below;
pub use files::{
    CsvRows, DecimalMark, Format, InputFile, LabelColumn, LeftOut, MappedVectors, ReadOptions,
    VectorFile, load_ids, tensor_names,
};
pub use layout::{Indices, NewAxis, SliceIndex, SliceRangeNegativeAble, r};
pub use module::ArrOgpuModule;
pub use typed::{
    AbleElementWise, ArrayBase, ArrayCompute, ArrayType, Borrowed, BorrowedMut, CheckArrayType,
    ContiguousArray, Expr, GpuArray, GpuArrayView, GpuArrayViewMut, Histogram, IntoExpr,
    MetadataCompound, Owned, PowFloat, PowInt, PowTrait, Power, Storage, StorageMut, TopK, Unique,
    concatenate, einsum, stack,
};

#[doc(hidden)]
pub use {
    files::delete_abandoned_temporaries, files::write_atomically, kernels::operations::Op,
    kernels::use_wide_indices,
};
