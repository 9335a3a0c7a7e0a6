//! Elementwise operations: the table's rows as methods, and those that are composed of them.

mod cast;
mod complex;
mod composite;
mod operators;
mod promotion;

pub(super) use promotion::plain_dtype;
use smallvec::SmallVec;

use super::deferral::Argument;
use super::{DynArray, Mode, Operand, small};
use crate::error::Result;
use crate::internal::ApplyExt;
use crate::kernels::operations::with_operations;
use crate::kernels::program::Action;
use crate::{DType, Op};

impl DynArray {
    /// Adds a node for `op` of the `operands`, each converted to `dtype`. `op` must be defined for
    /// `dtype`.
    ///
    /// A narrow type is widened for each operation and rounded after it, so that fusing changes no result.
    pub(crate) fn compute(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Result<Self> {
        if dtype.is_complex() && !op.has_kernel(dtype) {
            return complex::apply(op, dtype, operands);
        }
        let arguments =
            operands.iter().map(|operand| operand.to_argument(op.name(), dtype, dtype.wide()));
        let arguments: SmallVec<[Argument; 3]> = arguments.collect::<Result<_>>()?;
        Self::step(op.name(), Action::Apply(op), op.output(dtype.wide()), arguments)?
            .converted(op.output(dtype))
    }

    /// [`compute_now`](Self::compute_now), if one call of the CPU's kernel can do it all.
    #[inline(always)]
    pub(crate) fn compute_directly(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Option<Self> {
        small::apply_directly(op, dtype, operands, usize::MAX)
    }

    /// The eager form of [`compute`](Self::compute), for typed arrays.
    pub(crate) fn compute_now(op: Op, dtype: DType, operands: &[Operand<'_>]) -> Result<Self> {
        if let Some(result) = small::apply_in_scratch(op, dtype, operands) {
            return Ok(result);
        }
        let result = Self::compute(op, dtype, operands)?;
        result.factory().adopt(result)
    }

    /// `if_true` where this is nonzero, and `if_false` elsewhere: NumPy's `where`.
    #[doc(alias = "where")]
    pub fn select<'a, 'b>(
        &self,
        if_true: impl Into<Operand<'a>>,
        if_false: impl Into<Operand<'b>>,
    ) -> Result<Self> {
        let (if_true, if_false) = (if_true.into(), if_false.into());
        let choices = [if_true.borrowed(), if_false.borrowed()];
        self.select_as(Operand::common_dtype(&choices), &choices)
    }

    pub(crate) fn select_as(
        &self,
        dtype: DType,
        [if_true, if_false]: &[Operand<'_>; 2],
    ) -> Result<Self> {
        let operands = [self.into(), if_true.borrowed(), if_false.borrowed()];
        if all_shared(&operands)
            && let Some(result) = small::select(dtype, &operands)
        {
            return Ok(result);
        }
        let arguments = [
            Argument::Array(self.converted(DType::Bool)?),
            if_true.to_argument("select", dtype, dtype)?,
            if_false.to_argument("select", dtype, dtype)?,
        ];
        Self::step("select", Action::Select, dtype, arguments)
    }
}

/// Whether every array among `operands` is a user's `DynArray`. Only then may small work run
/// eagerly, since the callers in the other modes rely on it being deferred.
#[inline(always)]
fn all_shared(operands: &[Operand<'_>]) -> bool {
    operands.iter().filter_map(Operand::array).all(|array| array.mode == Mode::Shared)
}

/// Gives `DynArray` a method for each row. `pub fn add(x, y: A) -> T where Arithmetic { … }`
/// becomes:
///
/// ```text
/// pub fn add<'a>(&'a self, y: impl Into<Operand<'a>>) -> Result<Self> {
///     Self::apply(Op::add, &[self.into(), y.into()])
/// }
/// ```
///
/// The row's result type and bound are not used here: `apply` checks them at run time.
macro_rules! define_dynamic_methods {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($x:ident $(, $y:ident: $operand:ident)*) -> $result:ident
        where $bound:ident $cases:tt
    )*) => {
        /// Elementwise operations. Operands broadcast, and their types promote as in NumPy: a function
        /// such as `sin`, and a quotient, turn integers into floats.
        ///
        /// ```
        /// # use gpu_array::DynArray;
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let a = DynArray::from_slice(&module, &[-1, 4], &[2])?;
        /// assert_eq!(a.abs()?.sqrt()?.maximum(1.5)?.to_vec::<f64>()?, [1.5, 2.0]);
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        #[allow(clippy::should_implement_trait, clippy::extra_unused_lifetimes)]
        impl DynArray {$(
            $(#[$attribute])*
            $visibility fn $name<'a>(&'a self $(, $y: impl Into<Operand<'a>>)*) -> Result<Self> {
                Self::apply(Op::$name, &[self.into() $(, $y.into())*])
            }
        )*}
    };
}

with_operations!(define_dynamic_methods);
