//! Every elementwise operation, defined once. A row reads:
//!
//! ```text
//! /// The documentation of its methods.
//! pub fn name(x, y: A) -> T where Bound { class: "CUDA expression" => loop(Rust expression), … }
//! ```
//!
//! - `A` names the type parameter of the eager method's operand. The result is `T`, `bool`, or `Real`:
//!   the type of `T`'s parts.
//! - `Bound` is the trait of the element types that have the operation.
//! - The braces hold one or more cases. A case's `class` is one of `with_type!`'s, and together the classes
//!   must cover the real types of `Bound`. The half types and narrow integers need no case, since they are
//!   computed as `f32` or `i32`. A row with no `complex` case is computed on the real and imaginary parts,
//!   in `core/elementwise/complex.rs`.
//! - In both expressions `T` is the element type. `loop` is a function of [`loops`](super::loops): `simd`,
//!   `arithmetic`, `series` or `scalar`.

/// Calls the macro `$define` with all the rows. Four macros take them:
///
/// | Macro | File | Makes |
/// | --- | --- | --- |
/// | `define_op!` | `kernels/operations/define.rs` | `Op`, with each row's CPU kernel and CUDA expression |
/// | `define_dynamic_methods!` | `core/elementwise/mod.rs` | the methods of `DynArray` |
/// | `define_eager_methods!` | `typed/elementwise.rs` | the methods of typed arrays |
/// | `define_expression_methods!` | `typed/elementwise.rs` | the methods of `Expr` |
macro_rules! with_operations {
    ($define:ident) => { $define! {
        // Arithmetic

        /// `self + y`.
        pub fn add(x, y: A) -> T where Arithmetic {
            float: "wrap(x) + wrap(y)" => arithmetic(x + y),
            integer: "wrap(x) + wrap(y)" => simd(x.plus(y)),
            complex: "x + y" => arithmetic(x + y),
        }
        /// `self - y`.
        #[doc(alias = "subtract")]
        pub fn sub(x, y: A) -> T where Arithmetic {
            float: "wrap(x) - wrap(y)" => arithmetic(x - y),
            integer: "wrap(x) - wrap(y)" => simd(x.minus(y)),
            complex: "x - y" => arithmetic(x - y),
        }
        /// `self * y`.
        #[doc(alias = "multiply")]
        pub fn mul(x, y: A) -> T where Arithmetic {
            float: "wrap(x) * wrap(y)" => arithmetic(x * y),
            integer: "wrap(x) * wrap(y)" => simd(x.times(y)),
            complex: "x * y" => arithmetic(x * y),
        }
        /// `self / y`. In a typed array of integers it is [`floor_divide`](Self::floor_divide).
        #[doc(alias = "divide")]
        pub fn div(x, y: A) -> T where Arithmetic {
            float: "x / y" => arithmetic(x / y),
            integer: "integer_divide(x, y).quotient" => scalar(x.floor_divide(y).0),
        }
        /// The quotient, rounded down. An integer divided by zero gives 0.
        pub fn floor_divide(x, y: A) -> T where Number {
            float: "float_divide(x, y).quotient" => series(series::floor_divide(x, y).0, x.floor_divide(y).0),
            integer: "integer_divide(x, y).quotient" => scalar(x.floor_divide(y).0),
        }
        /// The remainder of [`floor_divide`](Self::floor_divide). It has the sign of `y`, as in
        /// Python.
        pub fn remainder(x, y: A) -> T where Number {
            float: "float_divide(x, y).remainder" => series(series::floor_divide(x, y).1, x.floor_divide(y).1),
            integer: "integer_divide(x, y).remainder" => scalar(x.floor_divide(y).1),
        }
        /// `self` to the power `y`. For integers, a negative power is its reciprocal's whole part.
        pub fn pow(x, y: A) -> T where Arithmetic {
            float: "pow(x, y)" => series(series::pow(x, y), x.powf(y)),
            integer: "integer_power(x, y)" => scalar(scalar::power(x.into(), y.into()) as T),
        }
        /// `-self`.
        pub fn negative(x) -> T where Arithmetic { float: "-x" => simd(-x), integer: "0 - wrap(x)" => simd(x.wrapping_neg()) }
        /// The absolute value.
        pub fn abs(x) -> Real where Arithmetic {
            float: "fabs(x)" => simd(x.abs()),
            integer: "sign(x) * wrap(x)" => simd(if scalar::sign(x) < 0 { x.wrapping_neg() } else { x }),
        }
        /// -1, 0 or 1, by the sign; `self / abs(self)` for a complex number. NaN stays NaN.
        pub fn sign(x) -> T where Arithmetic {
            float: "x != x ? x : (T)sign(x)" => simd(if x == 0.0 { 0.0 } else { x.signum() }),
            integer: "sign(x)" => simd(scalar::sign(x) as T),
        }
        /// `self * self`.
        pub fn square(x) -> T where Arithmetic {
            number: "wrap(x) * wrap(x)" => simd(x.times(x)),
            complex: "x * x" => simd(x * x),
        }
        /// `1 / self`.
        pub fn reciprocal(x) -> T where Inexact { float: "1 / x" => simd(1.0 / x) }
        /// The square root.
        pub fn sqrt(x) -> T where Inexact { float: "sqrt(x)" => simd(x.sqrt()) }
        /// `sqrt(self² + y²)`, without overflow on the way.
        pub fn hypot(x, y: A) -> T where Float { float: "hypot(x, y)" => series(series::hypot(x, y), x.hypot(y)) }
        /// The lesser of `self` and `y`, or NaN if either is.
        pub fn minimum(x, y: A) -> T where Element { any: "lesser(x, y)" => simd(scalar::lesser(x, y)) }
        /// The greater of `self` and `y`, or NaN if either is.
        pub fn maximum(x, y: A) -> T where Element { any: "greater(x, y)" => simd(scalar::greater(x, y)) }
        /// `self`, kept between `low` and `high`.
        pub fn clip(x, low: A, high: B) -> T where Number {
            number: "lesser(greater(x, low), high)" => simd(scalar::lesser(scalar::greater(x, low), high))
        }

        // Rounding and signs

        /// Rounds down.
        pub fn floor(x) -> T where Float { float: "floor(x)" => simd(x.floor()) }
        /// Rounds up.
        pub fn ceil(x) -> T where Float { float: "ceil(x)" => simd(x.ceil()) }
        /// Rounds toward zero.
        pub fn trunc(x) -> T where Float { float: "trunc(x)" => simd(x.trunc()) }
        /// Rounds to the nearest whole number, and a half to the even one.
        pub fn round(x) -> T where Inexact { float: "rint(x)" => simd(x.round_ties_even()) }
        /// The magnitude of `self` with the sign of `y`.
        pub fn copysign(x, y: A) -> T where Float { float: "copysign(x, y)" => simd(x.copysign(y)) }

        // Exponentials and logarithms

        /// `e` to the power `self`.
        pub fn exp(x) -> T where Inexact { float: "exp(x)" => series(series::exp(x), x.exp()) }
        /// `exp(self) - 1`, accurate near 0.
        pub fn expm1(x) -> T where Inexact { float: "expm1(x)" => series(series::expm1(x), x.exp_m1()) }
        /// The natural logarithm.
        #[doc(alias = "ln")]
        pub fn log(x) -> T where Inexact { float: "log(x)" => series(series::log(x), x.ln()) }
        /// `log(1 + self)`, accurate near 0.
        pub fn log1p(x) -> T where Inexact { float: "log1p(x)" => series(series::log1p(x), x.ln_1p()) }
        /// The logarithm to base 2.
        pub fn log2(x) -> T where Inexact { float: "log2(x)" => series(series::log2(x), x.log2()) }
        /// The logarithm to base 10.
        pub fn log10(x) -> T where Inexact { float: "log10(x)" => scalar(x.log10()) }
        /// `log(exp(self) + exp(y))`, without overflow on the way.
        pub fn logaddexp(x, y: A) -> T where Float { float: "log_add_exp(x, y)" => scalar(scalar::log_add_exp(x.into(), y.into()) as T) }

        // Trigonometry

        /// The sine.
        pub fn sin(x) -> T where Inexact { float: "sin(x)" => series(series::sin(x), x.sin()) }
        /// The cosine.
        pub fn cos(x) -> T where Inexact { float: "cos(x)" => series(series::cos(x), x.cos()) }
        /// The tangent.
        pub fn tan(x) -> T where Inexact { float: "tan(x)" => series(series::tan(x), x.tan()) }
        /// The inverse sine.
        #[doc(alias = "arcsin")]
        pub fn asin(x) -> T where Inexact { float: "asin(x)" => scalar(x.asin()) }
        /// The inverse cosine.
        #[doc(alias = "arccos")]
        pub fn acos(x) -> T where Inexact { float: "acos(x)" => scalar(x.acos()) }
        /// The inverse tangent.
        #[doc(alias = "arctan")]
        pub fn atan(x) -> T where Inexact { float: "atan(x)" => scalar(x.atan()) }
        /// The angle of the point that is `across` to the right and `self` up.
        #[doc(alias = "arctan2")]
        pub fn atan2(x, across: A) -> T where Float { float: "atan2(x, across)" => scalar(x.atan2(across)) }
        /// The hyperbolic sine.
        pub fn sinh(x) -> T where Inexact { float: "sinh(x)" => series(series::sinh(x), x.sinh()) }
        /// The hyperbolic cosine.
        pub fn cosh(x) -> T where Inexact { float: "cosh(x)" => series(series::cosh(x), x.cosh()) }
        /// The hyperbolic tangent.
        pub fn tanh(x) -> T where Inexact { float: "tanh(x)" => series(series::tanh(x), x.tanh()) }
        /// The inverse hyperbolic sine.
        pub fn asinh(x) -> T where Inexact { float: "asinh(x)" => scalar(Libm::<T>::asinh(x)) }
        /// The inverse hyperbolic cosine.
        pub fn acosh(x) -> T where Inexact { float: "acosh(x)" => scalar(if x < 1.0 { T::NAN } else { Libm::<T>::acosh(x) }) }
        /// The inverse hyperbolic tangent.
        pub fn atanh(x) -> T where Inexact { float: "atanh(x)" => scalar(Libm::<T>::atanh(x)) }

        // Activations

        /// The error function.
        pub fn erf(x) -> T where Float {
            f32: "erf(x)" => series(series::erf(x), libm::erff(x)),
            f64: "erf(x)" => series(series::precise_erf(x), libm::erf(x)),
        }
        /// `maximum(self, 0)`.
        pub fn relu(x) -> T where Number { number: "greater(x, (T)0)" => simd(scalar::greater(x, 0 as T)) }
        /// `1 / (1 + exp(-self))`.
        pub fn sigmoid(x) -> T where Float { float: "sigmoid(x)" => series(series::sigmoid(x), scalar::sigmoid(x.into()) as T) }
        /// `self` times the normal distribution function of `self`: the exact GELU, not its tanh approximation.
        pub fn gelu(x) -> T where Float {
            f32: "gelu(x)" => series(series::gelu(x), scalar::gelu(x.into()) as T),
            f64: "gelu(x)" => scalar(scalar::gelu(x)),
        }

        // Comparisons. Complex numbers are ordered by their real parts first.

        /// `self == y`.
        pub fn equal(x, y: A) -> bool where Element { any: "x == y" => simd(x == y) }
        /// `self != y`.
        pub fn not_equal(x, y: A) -> bool where Element { any: "x != y" => simd(x != y) }
        /// `self < y`.
        pub fn less(x, y: A) -> bool where Element { any: "x < y" => simd(x < y) }
        /// `self <= y`.
        pub fn less_equal(x, y: A) -> bool where Element { any: "x <= y" => simd(x <= y) }
        /// `self > y`.
        pub fn greater(x, y: A) -> bool where Element { any: "x > y" => simd(x > y) }
        /// `self >= y`.
        pub fn greater_equal(x, y: A) -> bool where Element { any: "x >= y" => simd(x >= y) }
        /// Whether it is NaN.
        pub fn isnan(x) -> bool where Inexact { float: "isnan(x)" => simd(x.is_nan()) }
        /// Whether it is an infinity.
        pub fn isinf(x) -> bool where Inexact { float: "isinf(x)" => simd(x.is_infinite()) }
        /// Whether it is neither NaN nor an infinity.
        pub fn isfinite(x) -> bool where Inexact { float: "isfinite(x)" => simd(x.is_finite()) }
        /// Whether its sign bit is set, as that of -0 is.
        pub fn signbit(x) -> bool where Float { float: "signbit(x)" => simd(x.is_sign_negative()) }

        // Logic

        /// Whether both are nonzero.
        pub fn logical_and(x, y: A) -> bool where Element { any: "(bool)x && (bool)y" => simd((x != 0 as T) & (y != 0 as T)) }
        /// Whether either is nonzero.
        pub fn logical_or(x, y: A) -> bool where Element { any: "(bool)x || (bool)y" => simd((x != 0 as T) | (y != 0 as T)) }
        /// Whether exactly one is nonzero.
        pub fn logical_xor(x, y: A) -> bool where Element { any: "(bool)x != (bool)y" => simd((x != 0 as T) ^ (y != 0 as T)) }
        /// Whether it is zero.
        pub fn logical_not(x) -> bool where Element { any: "!(bool)x" => simd(x == 0 as T) }
        /// `self & y`.
        pub fn bitwise_and(x, y: A) -> T where Bits { bits: "x & y" => simd(x & y) }
        /// `self | y`.
        pub fn bitwise_or(x, y: A) -> T where Bits { bits: "x | y" => simd(x | y) }
        /// `self ^ y`.
        pub fn bitwise_xor(x, y: A) -> T where Bits { bits: "x ^ y" => simd(x ^ y) }
        /// `!self`.
        pub fn bitwise_invert(x) -> T where Bits { integer: "~x" => simd(!x), bool: "!x" => simd(x ^ 1) }
        /// `self << y`. A negative count, or one past the type's width, shifts every bit out.
        pub fn bitwise_left_shift(x, y: A) -> T where Integer {
            integer: "wrap(y) < 8 * sizeof(T) ? wrap(x) << y : 0" => simd(x.unbounded_shl((y as u64).min(64) as u32))
        }
        /// `self >> y`. A negative count, or one past the type's width, shifts every bit out.
        pub fn bitwise_right_shift(x, y: A) -> T where Integer {
            integer: "wrap(y) < 8 * sizeof(T) ? x >> y : x >> (8 * sizeof(T) - 1) >> 1" => simd(x.unbounded_shr((y as u64).min(64) as u32))
        }

        // Steps of other operations

        /// The nearest `f32` on either side whose last bit is set, unless `self` is an `f32` already.
        pub(crate) fn round_to_odd(x) -> T where Float { f64: "round_to_odd(x)" => simd(round_to_odd(x)) }
        /// A float's bits as an integer in the same order, or back again. A magnitude above `most`
        /// (NaN) sorts last.
        pub(crate) fn order_key(x, most: A) -> T where Integer {
            signed: "order_key(x, most)" => arithmetic(if x & T::MAX > most { T::MAX } else if x < 0 { x ^ T::MAX } else { x }),
        }
        /// Sixty-four random bits for the counter `self` under `key`.
        pub(crate) fn threefry(x, key: A) -> T where Integer { i64: "threefry(x, key)" => simd(scalar::threefry(x, key)) }
    }};
}

pub(crate) use with_operations;
