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
//! - [`linalg`] has the factorisations, solvers and least squares.
//! - [`VectorFile`] reads the vectors in a file of any [`Format`] and any size.
//! - [`Element`] lists the element types.

mod array;
mod backend;
mod creation;
mod element;
mod error;
mod expression;
mod files;
mod joining;
mod layout;
pub mod linalg;
mod map;
mod module;
mod operations;
mod product;
mod random;
mod reduce;
mod repetition;
mod scan;
mod select;
mod sort;

pub use gpu_solver as solver;
pub use gpu_solver::driver;
pub use half::{bf16, f16};
pub use ndarray;

pub use array::contract::{
    AbleElementWise, ArrayCompute, ArrayType, CheckArrayType, ContiguousArray, PowFloat, PowInt,
    PowTrait, Power,
};
pub use array::storage::{Borrowed, BorrowedMut, Owned, Storage, StorageMut};
pub use array::{ArrayBase, GpuArray, GpuArrayView, GpuArrayViewMut};
pub use element::{Bits, DType, Element, Float, Integer, Number};
pub use error::ArrOgpuErr;
pub use expression::{Expr, IntoExpr};
pub use files::{
    CsvRows, DecimalMark, Format, InputFile, LabelColumn, LeftOut, MappedVectors, ReadOptions,
    VectorFile, load_ids, tensor_names,
};
pub use joining::{concatenate, stack};
pub use layout::{MetadataCompound, NewAxis, SliceIndex, SliceRangeNegativeAble, r};
pub use module::ArrOgpuModule;
pub use random::Generator;
pub use sort::{TopK, Unique};

#[doc(hidden)]
pub use {files::write_atomically, operations::Op};
