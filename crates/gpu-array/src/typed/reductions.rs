//! The reductions of typed arrays and expressions.

use super::{ArrayBase, Expr, GpuArray, Storage};
use crate::error::Result;
use crate::{Axes, Element, Float, Number};

/// The type of a variance or a norm.
type VarianceOf<T> = <<T as Element>::Mean as Element>::Real;

/// Gives arrays and expressions the same methods, each written for the `DynArray` inside.
/// `fn argmin(x) -> u32 where Element = body;` becomes, on both types:
///
/// ```text
/// pub fn argmin(&self) -> Result<GpuArray<u32>> where T: Element {
///     let x = &self.array;
///     GpuArray::adopt(body?)
/// }
/// ```
macro_rules! array_and_expression_methods {
    ($(
        $(#[$attribute:meta])*
        fn $name:ident($x:ident $(, $parameter:ident: $ty:ty)*) -> $output:ty where $bound:ident = $body:expr;
    )*) => {
        /// Reductions, which evaluate the expression as they go.
        impl<T: Element> Expr<'_, T> {
            $(reduction_method!([$(#[$attribute])*] $name($x $(, $parameter: $ty)*) -> $output, $bound, $body);)*
        }

        /// Reductions. They are tree-shaped, and the half types accumulate in `f32`. Those that leave NaN
        /// out give 0 for a sum of nothing, 1 for a product, an error for an index, and otherwise NaN.
        ///
        /// ```
        /// # let module = gpu_array::ArrOgpuModule::default();
        /// let a = module.array_from_vector(&[1.0, 5.0, 3.0, 1.0], &[2, 2])?;
        /// assert_eq!(a.sum()?.item()?, 10.0);
        /// assert_eq!(a.mean_axis(&[0])?.to_vec()?, [2.0, 3.0]);
        /// assert_eq!(a.max_axis_keep_dim(&[1])?.shape(), &[2, 1]);
        /// assert_eq!(a.argmax_axis(1)?.to_vec()?, [1, 0]);
        /// assert_eq!(a.median()?.item()?, 2.0);
        /// assert_eq!(a.cumsum(0)?.to_vec()?, [1.0, 5.0, 4.0, 6.0]);
        /// # Ok::<(), gpu_array::ArrOgpuErr>(())
        /// ```
        impl<T: Element, S: Storage<Element = T>> ArrayBase<S> {
            $(reduction_method!([$(#[$attribute])*] $name($x $(, $parameter: $ty)*) -> $output, $bound, $body);)*
        }
    };
}

/// One method of `array_and_expression_methods!`.
macro_rules! reduction_method {
    ([$($attribute:tt)*] $name:ident($x:ident $(, $parameter:ident: $ty:ty)*) -> $output:ty, $bound:ident, $body:expr) => {
        $($attribute)*
        pub fn $name(&self $(, $parameter: $ty)*) -> Result<GpuArray<$output>>
        where
            T: $bound,
        {
            let $x = &self.array;
            let result = $body?;
            GpuArray::adopt(result)
        }
    };
}

/// Makes each reduction's three methods: over all axes, over some, and keeping those with length 1.
/// The first row below gives `sum()`, `sum_axis(axes)` and `sum_axis_keep_dim(axes)`, whose bodies
/// differ only in `axes`. The methods in `others` are passed on as they are.
macro_rules! reductions {
    (
        $($what:literal: $all:ident, $some:ident, $keeping:ident -> $output:ty where $bound:ident = |$x:ident, $axes:ident| $body:expr;)*
        others { $($others:tt)* }
    ) => {
        array_and_expression_methods! {
            $(
                #[doc = concat!($what, ", as an array of rank 0.")]
                fn $all($x) -> $output where $bound = {
                    let $axes = Axes::from(..);
                    $body
                };

                #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), ") along `axes`, which the result lacks.")]
                fn $some($x, axes: &[u32]) -> $output where $bound = {
                    let $axes = Axes::of_method(stringify!($some), axes);
                    $body
                };

                #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), ") along `axes`, which keep length 1.")]
                fn $keeping($x, axes: &[u32]) -> $output where $bound = {
                    let $axes = Axes::keep(Axes::of_method(stringify!($keeping), axes));
                    $body
                };
            )*
            $($others)*
        }
    };
}

reductions! {
    "The sum": sum, sum_axis, sum_axis_keep_dim -> T::Sum where Element =
        |x, axes| x.converted(T::Sum::DTYPE)?.sum(axes);
    "The product": prod, prod_axis, prod_axis_keep_dim -> T::Sum where Element =
        |x, axes| x.converted(T::Sum::DTYPE)?.prod(axes);
    "The least element, or NaN if there is one": min, min_axis, min_axis_keep_dim -> T where Element =
        |x, axes| x.min(axes);
    "The greatest element, or NaN if there is one": max, max_axis, max_axis_keep_dim -> T where Element =
        |x, axes| x.max(axes);
    "Whether any element is other than zero": any, any_axis, any_axis_keep_dim -> bool where Element =
        |x, axes| x.any(axes);
    "Whether every element is other than zero": all, all_axis, all_axis_keep_dim -> bool where Element =
        |x, axes| x.all(axes);
    "How many elements are other than zero": count_nonzero, count_nonzero_axis, count_nonzero_axis_keep_dim -> i64 where Element =
        |x, axes| x.count_nonzero(axes);
    "The mean": mean, mean_axis, mean_axis_keep_dim -> T::Mean where Element =
        |x, axes| x.mean(axes);
    "The variance, with the count as its divisor": var, var_axis, var_axis_keep_dim -> VarianceOf<T> where Element =
        |x, axes| x.var(axes, 0.0);
    "The square root of the variance": std, std_axis, std_axis_keep_dim -> VarianceOf<T> where Element =
        |x, axes| x.std(axes, 0.0);
    "The square root of the sum of squared magnitudes": norm, norm_axis, norm_axis_keep_dim -> VarianceOf<T> where Element =
        |x, axes| x.norm(axes);
    "`log(sum(exp(self)))`, without overflow": logsumexp, logsumexp_axis, logsumexp_axis_keep_dim -> T where Float =
        |x, axes| x.logsumexp(axes);
    "The middle element, or the mean of the middle two, or NaN if there is one": median, median_axis, median_axis_keep_dim -> T::Mean where Number =
        |x, axes| x.median(axes);

    "The sum of what is not NaN": nansum, nansum_axis, nansum_axis_keep_dim -> T::Sum where Element =
        |x, axes| x.nansum(axes);
    "The product of what is not NaN": nanprod, nanprod_axis, nanprod_axis_keep_dim -> T::Sum where Element =
        |x, axes| x.nanprod(axes);
    "The least element that is not NaN": nanmin, nanmin_axis, nanmin_axis_keep_dim -> T where Element =
        |x, axes| x.nanmin(axes);
    "The greatest element that is not NaN": nanmax, nanmax_axis, nanmax_axis_keep_dim -> T where Element =
        |x, axes| x.nanmax(axes);
    "The mean of what is not NaN": nanmean, nanmean_axis, nanmean_axis_keep_dim -> T::Mean where Element =
        |x, axes| x.nanmean(axes);
    "The variance of what is not NaN": nanvar, nanvar_axis, nanvar_axis_keep_dim -> VarianceOf<T> where Element =
        |x, axes| x.nanvar(axes, 0.0);
    "The standard deviation of what is not NaN": nanstd, nanstd_axis, nanstd_axis_keep_dim -> VarianceOf<T> where Element =
        |x, axes| x.nanstd(axes, 0.0);
    "The median of what is not NaN": nanmedian, nanmedian_axis, nanmedian_axis_keep_dim -> T::Mean where Number =
        |x, axes| x.nanmedian(axes);

    others {
        /// The variance along `axes`, with the count less `ddof` as its divisor.
        fn var_axis_ddof(x, axes: &[u32], ddof: f64) -> VarianceOf<T> where Element =
            x.var(Axes::of_method("var_axis_ddof", axes), ddof);
        /// The square root of [`var_axis_ddof`](Self::var_axis_ddof).
        fn std_axis_ddof(x, axes: &[u32], ddof: f64) -> VarianceOf<T> where Element =
            x.std(Axes::of_method("std_axis_ddof", axes), ddof);

        /// The value below which the fraction `q` of the elements lie, interpolated linearly.
        #[doc(alias = "percentile")]
        fn quantile(x, q: f64) -> T::Mean where Number = x.quantile(q, ..);
        /// [`quantile`](Self::quantile) along `axes`, which the result lacks.
        fn quantile_axis(x, q: f64, axes: &[u32]) -> T::Mean where Number =
            x.quantile(q, Axes::of_method("quantile_axis", axes));
        /// Several [`quantile`](Self::quantile)s of all the elements at once.
        fn quantiles(x, qs: &[f64]) -> T::Mean where Number = x.quantiles(qs, ..);
        /// The [`quantile`](Self::quantile) of what is not NaN.
        fn nanquantile(x, q: f64) -> T::Mean where Number = x.nanquantile(q, ..);
        /// [`nanquantile`](Self::nanquantile) along `axes`, which the result lacks.
        fn nanquantile_axis(x, q: f64, axes: &[u32]) -> T::Mean where Number =
            x.nanquantile(q, Axes::of_method("nanquantile_axis", axes));

        /// Where the first NaN, or else the first least element, comes in row-major order.
        fn argmin(x) -> u32 where Element = x.position_of_extreme(false, Axes::from(..));
        /// Where the first NaN, or else the first greatest element, comes in row-major order.
        fn argmax(x) -> u32 where Element = x.position_of_extreme(true, Axes::from(..));
        /// [`argmin`](Self::argmin) along `axis`, which the result lacks.
        fn argmin_axis(x, axis: u32) -> u32 where Element =
            x.position_of_extreme(false, Axes::of_method("argmin_axis", &[axis]));
        /// [`argmax`](Self::argmax) along `axis`, which the result lacks.
        fn argmax_axis(x, axis: u32) -> u32 where Element =
            x.position_of_extreme(true, Axes::of_method("argmax_axis", &[axis]));
        /// Where the first [`nanmin`](Self::nanmin) comes in row-major order.
        fn nanargmin(x) -> u32 where Element = x.nanargmin(..);
        /// Where the first [`nanmax`](Self::nanmax) comes in row-major order.
        fn nanargmax(x) -> u32 where Element = x.nanargmax(..);
        /// [`nanargmin`](Self::nanargmin) along `axis`, which the result lacks.
        fn nanargmin_axis(x, axis: u32) -> u32 where Element = x.nanargmin(axis as isize);
        /// [`nanargmax`](Self::nanargmax) along `axis`, which the result lacks.
        fn nanargmax_axis(x, axis: u32) -> u32 where Element = x.nanargmax(axis as isize);

        /// The sum of the elements up to and including each one, along `axis`.
        #[doc(alias = "cumulative_sum")]
        fn cumsum(x, axis: u32) -> T::Sum where Element = x.converted(T::Sum::DTYPE)?.cumsum(axis as isize);
        /// The product of the elements up to and including each one, along `axis`.
        #[doc(alias = "cumulative_prod")]
        fn cumprod(x, axis: u32) -> T::Sum where Element = x.converted(T::Sum::DTYPE)?.cumprod(axis as isize);

        /// `exp(self)`, scaled to sum to 1 along `axis`. Large inputs do not overflow.
        fn softmax(x, axis: u32) -> T where Float = x.softmax(axis as isize);
    }
}
