//! Discrete Fourier transforms of any length, along any axes, on either device.
//!
//! ```
//! use gpu_array::{ArrOgpuModule, fft};
//!
//! let module = ArrOgpuModule::default();
//! let wave = module.array_from_vector(&[1.0, 0.0, -1.0, 0.0], &[4])?;
//! let spectrum = fft::rfft(&wave)?;
//! assert_eq!(spectrum.abs()?.to_vec()?, [0.0, 2.0, 0.0]);
//! assert_eq!(fft::rfftfreq::<f32>(&module, 4, 0.5)?.to_vec()?, [0.0, 0.5, 1.0]);
//! assert!(fft::irfft(&spectrum)?.allclose(&wave)?);
//! # Ok::<(), gpu_array::ArrOgpuErr>(())
//! ```
//!
//! The names, the defaults and the order of the terms are NumPy's. Each function takes a typed array,
//! a view or an expression of a [`Field`], or a [`DynArray`] of any type, and gives the same kind of
//! array in the same precision. Each has a twin ending in `_with`, which takes [`Options`].

mod frequencies;
mod transform;

pub use frequencies::{fftfreq, fftshift, ifftshift, rfftfreq};
use transform::{Family, Request};

use crate::error::Result;
use crate::{ArrayBase, DynArray, Element, Expr, Field, GpuArray, Storage};

/// Which of a pair of transforms divides by the number of samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse does.
    #[default]
    Backward,
    /// Both divide by its square root, which makes them unitary.
    Ortho,
    /// The forward one does.
    Forward,
}

/// The choices that a transform takes.
///
/// ```
/// use gpu_array::fft::{self, Norm, Options};
///
/// # let module = gpu_array::ArrOgpuModule::default();
/// let columns = Options::default().axis(0).len(8).norm(Norm::Ortho);
/// assert_eq!(fft::rfft_with(&module.ones::<f64>(&[5, 3])?, &columns)?.shape(), &[5, 3]);
/// # Ok::<(), gpu_array::ArrOgpuErr>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    axes: Option<Vec<isize>>,
    lens: Option<Vec<usize>>,
    norm: Norm,
}

impl Options {
    /// The axis of a one-dimensional transform. The default is the last.
    #[must_use]
    pub fn axis(self, axis: isize) -> Self {
        self.axes(&[axis])
    }

    /// The axes to transform. The default is all of them, or the last that there are `lens` for.
    #[must_use]
    pub fn axes(self, axes: &[isize]) -> Self {
        Self { axes: Some(axes.to_vec()), ..self }
    }

    /// The number of samples, to which the input is cut or padded with zeros: NumPy's `n`. Without it, a
    /// half spectrum is taken to be that of an even number.
    #[must_use]
    pub fn len(self, len: usize) -> Self {
        self.lens(&[len])
    }

    /// [`len`](Self::len) for each of several axes: NumPy's `s`.
    #[must_use]
    pub fn lens(self, lens: &[usize]) -> Self {
        Self { lens: Some(lens.to_vec()), ..self }
    }

    /// The scaling.
    #[must_use]
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }
}

/// What can be transformed, and the arrays that come of it.
pub trait Signal: sealed::Input {
    /// An array of the same element type.
    type Same: sealed::Output;
    /// A complex array of the same precision.
    type Complex: sealed::Output;
    /// A real one.
    type Real: sealed::Output;
}

mod sealed {
    use super::{DynArray, Result};

    /// Hides a typed array's `DynArray` from users.
    #[derive(Debug)]
    pub struct Handle(pub(super) DynArray);

    pub trait Input {
        fn handle(&self) -> Handle;
    }

    pub trait Output: Sized {
        fn from_handle(handle: Handle) -> Result<Self>;
    }
}

macro_rules! signals {
    ($([$($generics:tt)*] $signal:ty, |$this:ident| $array:expr => $same:ty, $complex:ty, $real:ty;)*) => {$(
        impl<$($generics)*> sealed::Input for $signal {
            fn handle(&self) -> sealed::Handle {
                let $this = self;
                sealed::Handle($array.clone())
            }
        }

        impl<$($generics)*> Signal for $signal {
            type Same = $same;
            type Complex = $complex;
            type Real = $real;
        }
    )*};
}

signals! {
    [] DynArray, |array| array => Self, Self, Self;
    [T: Field, S: Storage<Element = T>] ArrayBase<S>, |typed| typed.array => GpuArray<T>, GpuArray<T::Complex>, GpuArray<T::Real>;
    [T: Field] Expr<'_, T>, |typed| typed.array => GpuArray<T>, GpuArray<T::Complex>, GpuArray<T::Real>;
}

impl sealed::Output for DynArray {
    fn from_handle(handle: sealed::Handle) -> Result<Self> {
        Ok(handle.0)
    }
}

impl<T: Element> sealed::Output for GpuArray<T> {
    fn from_handle(handle: sealed::Handle) -> Result<Self> {
        Self::adopt(handle.0)
    }
}

fn run<A: Signal + ?Sized, O: sealed::Output>(
    x: &A,
    work: impl FnOnce(&DynArray) -> Result<DynArray>,
) -> Result<O> {
    let result = work(&x.handle().0)?;
    O::from_handle(sealed::Handle(result))
}

/// Each row gives two functions, such as `fft(x)` and `fft_with(x, options)`. `axes` is how many it
/// transforms by default, and the last word is the type of [`Signal`] that it returns.
macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $family:ident, inverse $inverse:literal, axes $rank:expr => $output:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name<A: Signal + ?Sized>(x: &A) -> Result<A::$output> {
            $with(x, &Options::default())
        }

        #[doc = concat!("[`", stringify!($name), "`](", stringify!($name), "()) with [`Options`].")]
        pub fn $with<A: Signal + ?Sized>(x: &A, options: &Options) -> Result<A::$output> {
            let request = Request { name: stringify!($name), family: Family::$family, is_inverse: $inverse, rank: $rank };
            run(x, |x| request.run(x, options))
        }
    )*};
}

transforms! {
    /// The spectrum along one axis: the zero frequency, the positive ones, and then the negative ones.
    fft, fft_with: Complex, inverse false, axes Some(1) => Complex;
    /// The inverse of [`fft`](fft()).
    ifft, ifft_with: Complex, inverse true, axes Some(1) => Complex;
    /// [`fft`](fft()) along the last two axes.
    fft2, fft2_with: Complex, inverse false, axes Some(2) => Complex;
    /// The inverse of [`fft2`].
    ifft2, ifft2_with: Complex, inverse true, axes Some(2) => Complex;
    /// [`fft`](fft()) along every axis.
    fftn, fftn_with: Complex, inverse false, axes None => Complex;
    /// The inverse of [`fftn`].
    ifftn, ifftn_with: Complex, inverse true, axes None => Complex;
    /// The first `n / 2 + 1` terms of the spectrum of `n` real samples. The others are their conjugates.
    rfft, rfft_with: FromReal, inverse false, axes Some(1) => Complex;
    /// The inverse of [`rfft`]. An odd number of samples must be given as the [`len`](Options::len).
    irfft, irfft_with: ToReal, inverse true, axes Some(1) => Real;
    /// [`rfft`] along the last axis, and [`fft`](fft()) along the one before it.
    rfft2, rfft2_with: FromReal, inverse false, axes Some(2) => Complex;
    /// The inverse of [`rfft2`].
    irfft2, irfft2_with: ToReal, inverse true, axes Some(2) => Real;
    /// [`rfft`] along the last axis, and [`fft`](fft()) along all the others.
    rfftn, rfftn_with: FromReal, inverse false, axes None => Complex;
    /// The inverse of [`rfftn`].
    irfftn, irfftn_with: ToReal, inverse true, axes None => Real;
    /// The real spectrum of a signal whose second half is the conjugate of its first, given that first.
    hfft, hfft_with: ToReal, inverse false, axes Some(1) => Real;
    /// The inverse of [`hfft`].
    ihfft, ihfft_with: FromReal, inverse true, axes Some(1) => Complex;
}
