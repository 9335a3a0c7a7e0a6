//! The reductions that arrays and expressions offer, each written once in terms of the folds.

use super::{Fold, Over};
use crate::error::Result;
use crate::{ArrayBase, Element, Expr, Float, GpuArray, Storage};

/// The type that statistics of `T` are accumulated in.
type Wide<T> = <<T as Element>::Mean as Float>::Wide;

impl<'a, T: Element> Expr<'a, T> {
    fn fold<U: Element>(&self, fold: Fold, over: Over<'_>) -> Result<GpuArray<U>> {
        self.term.reduce(fold, over)?.into_dtype(U::DTYPE).map(GpuArray::new)
    }

    /// `any` and `all` are the extremes of truths, but unlike those have a value for no elements.
    fn truth(&self, extreme: Fold, if_empty: Fold, over: Over<'_>) -> Result<GpuArray<bool>> {
        let fold = if over.count(self.shape()?)? == 0.0 { if_empty } else { extreme };
        self.cast::<bool>().fold(fold, over)
    }

    fn mean_over(&self, over: Over<'_>) -> Result<Expr<'a, Wide<T>>> {
        let sum = self.cast::<Wide<T>>().fold::<Wide<T>>(Fold::Sum, over)?;
        Ok(sum.into_expr() / Expr::constant(over.count(self.shape()?)?))
    }

    /// Two passes, so that a large mean costs no digits.
    fn variance_over(&self, over: Over<'_>, correction: f64) -> Result<Expr<'a, Wide<T>>> {
        let deviations = self.cast() - self.mean_over(over.keeping_dims())?.eval()?.into_expr();
        let sum = deviations.square().fold::<Wide<T>>(Fold::Sum, over)?;
        Ok(sum.into_expr() / Expr::constant((over.count(self.shape()?)? - correction).max(0.0)))
    }

    fn norm_over(&self, over: Over<'_>) -> Result<Expr<'a, Wide<T>>> {
        Ok(self.cast::<Wide<T>>().square().fold::<Wide<T>>(Fold::Sum, over)?.into_expr().sqrt())
    }

    /// What to subtract so that `exp` cannot overflow: the maximum, where that is finite.
    fn exp_shift(&self, over: Over<'_>) -> Result<GpuArray<Wide<T>>> {
        if over.count(self.shape()?)? == 0.0 {
            return self.cast::<Wide<T>>().fold(Fold::Sum, over.keeping_dims());
        }
        let most = self.cast::<Wide<T>>().fold::<Wide<T>>(Fold::Max, over.keeping_dims())?;
        most.expr().isfinite().select(&most, Expr::constant(0.0)).eval()
    }

    fn logsumexp_over(&self, over: Over<'_>) -> Result<Expr<'a, Wide<T>>> {
        let shift = self.exp_shift(over)?;
        let sum = (self.cast() - &shift).exp().fold::<Wide<T>>(Fold::Sum, over)?;
        Ok(shift.into_shape(sum.shape())?.into_expr() + sum.into_expr().log())
    }

    /// The softmax, with only its last pass left to run.
    #[doc(hidden)]
    pub fn softmax_expr(&self, axis: u32) -> Result<Self> {
        let over = Over { operation: "softmax", axes: Some(&[axis]), keep_dim: true };
        if over.count(self.shape()?)? == 0.0 {
            return Ok(self.clone());
        }
        let wide = self.cast::<Wide<T>>();
        let weights = (&wide - wide.fold::<Wide<T>>(Fold::Max, over)?.into_expr()).exp();
        let total = weights.fold::<Wide<T>>(Fold::Sum, over)?;
        Ok((weights / total.into_expr()).cast())
    }
}

/// Gives arrays and expressions the same method, written for an expression.
macro_rules! on_both {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($x:ident $(, $parameter:ident: $ty:ty)*) -> $output:ty where $bound:ident $body:block
    )*) => {
        /// Reductions, which evaluate the expression as they go.
        impl<T: Element> Expr<'_, T> {$(
            $(#[$attribute])*
            pub fn $name(&self $(, $parameter: $ty)*) -> Result<GpuArray<$output>>
            where
                T: $bound,
            {
                let $x = self;
                $body
            }
        )*}

        /// Reductions. They are tree-shaped, and the half types accumulate in `f32`.
        ///
        /// ```
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let a = module.array_from_vector(&[1.0, 5.0, 3.0, 1.0], &[2, 2])?;
        /// assert_eq!(a.sum()?.item()?, 10.0);
        /// assert_eq!(a.mean_axis(&[0])?.to_vec()?, [2.0, 3.0]);
        /// assert_eq!(a.max_axis_keep_dim(&[1])?.shape(), &[2, 1]);
        /// assert_eq!(a.argmax_axis(1)?.to_vec()?, [1, 0]);
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {$(
            $(#[$attribute])*
            pub fn $name(&self $(, $parameter: $ty)*) -> Result<GpuArray<$output>>
            where
                T: $bound,
            {
                self.expr().$name($($parameter),*)
            }
        )*}
    };
}

/// Makes each reduction's three methods: over all axes, over some, and keeping those with length 1.
macro_rules! reductions {
    (
        $(
            $what:literal: $all:ident, $some:ident, $keeping:ident -> $output:ty where $bound:ident,
            |$x:ident, $over:ident| $body:expr;
        )*
        others { $($others:tt)* }
    ) => {
        on_both! {
            $(
                #[doc = concat!($what, ", as an array of rank 0.")]
                fn $all($x) -> $output where $bound {
                    let $over = Over { operation: stringify!($all), axes: None, keep_dim: false };
                    $body
                }

                #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), ") along `axes`, which the result lacks.")]
                fn $some($x, axes: &[u32]) -> $output where $bound {
                    let $over = Over { operation: stringify!($some), axes: Some(axes), keep_dim: false };
                    $body
                }

                #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), ") along `axes`, which keep length 1.")]
                fn $keeping($x, axes: &[u32]) -> $output where $bound {
                    let $over = Over { operation: stringify!($keeping), axes: Some(axes), keep_dim: true };
                    $body
                }
            )*
            $($others)*
        }
    };
}

reductions! {
    "The sum": sum, sum_axis, sum_axis_keep_dim -> T::Sum where Element,
    |x, over| x.cast::<T::Sum>().fold(Fold::Sum, over);

    "The product": prod, prod_axis, prod_axis_keep_dim -> T::Sum where Element,
    |x, over| x.cast::<T::Sum>().fold(Fold::Product, over);

    "The least element, or NaN if there is one": min, min_axis, min_axis_keep_dim -> T where Element,
    |x, over| x.fold(Fold::Min, over);

    "The greatest element, or NaN if there is one": max, max_axis, max_axis_keep_dim -> T where Element,
    |x, over| x.fold(Fold::Max, over);

    "Whether any element is other than zero": any, any_axis, any_axis_keep_dim -> bool where Element,
    |x, over| x.truth(Fold::Max, Fold::Sum, over);

    "Whether every element is other than zero": all, all_axis, all_axis_keep_dim -> bool where Element,
    |x, over| x.truth(Fold::Min, Fold::Product, over);

    "How many elements are other than zero": count_nonzero, count_nonzero_axis, count_nonzero_axis_keep_dim -> i64 where Element,
    |x, over| x.cast::<bool>().cast::<u32>().fold(Fold::Sum, over);

    "The mean": mean, mean_axis, mean_axis_keep_dim -> T::Mean where Element,
    |x, over| x.mean_over(over)?.cast().eval();

    "The variance, with the count as its divisor": var, var_axis, var_axis_keep_dim -> T::Mean where Element,
    |x, over| x.variance_over(over, 0.0)?.cast().eval();

    "The square root of the variance": std, std_axis, std_axis_keep_dim -> T::Mean where Element,
    |x, over| x.variance_over(over, 0.0)?.sqrt().cast().eval();

    "The square root of the sum of squares": norm, norm_axis, norm_axis_keep_dim -> T::Mean where Element,
    |x, over| x.norm_over(over)?.cast().eval();

    "`log(sum(exp(self)))`, without overflow": logsumexp, logsumexp_axis, logsumexp_axis_keep_dim -> T where Float,
    |x, over| x.logsumexp_over(over)?.cast().eval();

    others {
        /// The variance along `axes`, with the count less `ddof` as its divisor.
        fn var_axis_ddof(x, axes: &[u32], ddof: f64) -> T::Mean where Element {
            x.variance_over(Over { operation: "var_axis_ddof", axes: Some(axes), keep_dim: false }, ddof)?.cast().eval()
        }

        /// The square root of [`var_axis_ddof`](Self::var_axis_ddof).
        fn std_axis_ddof(x, axes: &[u32], ddof: f64) -> T::Mean where Element {
            x.variance_over(Over { operation: "std_axis_ddof", axes: Some(axes), keep_dim: false }, ddof)?.sqrt().cast().eval()
        }

        /// Where the first NaN, or else the first least element, comes in row-major order.
        fn argmin(x) -> u32 where Element {
            x.fold(Fold::ArgMin, Over { operation: "argmin", axes: None, keep_dim: false })
        }

        /// Where the first NaN, or else the first greatest element, comes in row-major order.
        fn argmax(x) -> u32 where Element {
            x.fold(Fold::ArgMax, Over { operation: "argmax", axes: None, keep_dim: false })
        }

        /// [`argmin`](Self::argmin) along `axis`, which the result lacks.
        fn argmin_axis(x, axis: u32) -> u32 where Element {
            x.fold(Fold::ArgMin, Over { operation: "argmin_axis", axes: Some(&[axis]), keep_dim: false })
        }

        /// [`argmax`](Self::argmax) along `axis`, which the result lacks.
        fn argmax_axis(x, axis: u32) -> u32 where Element {
            x.fold(Fold::ArgMax, Over { operation: "argmax_axis", axes: Some(&[axis]), keep_dim: false })
        }

        /// `exp(self)`, scaled to sum to 1 along `axis`. Large inputs do not overflow.
        fn softmax(x, axis: u32) -> T where Float {
            x.softmax_expr(axis)?.eval()
        }
    }
}
