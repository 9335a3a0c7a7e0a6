//! The two precisions.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub trait Real:
    Copy
    + Send
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + 'static
{
    const ZERO: Self;
    const ONE: Self;
    /// LAPACK's `safmin / eps`: below this, a norm has to be rescaled to keep its accuracy.
    const TINY: Self;

    /// Rounds.
    fn narrow(value: f64) -> Self;
    fn widen(self) -> f64;
    fn read(bytes: &[u8]) -> Self;
    fn write(self, bytes: &mut [u8]);
}

macro_rules! real {
    ($T:ty) => {
        impl Real for $T {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const TINY: Self = Self::MIN_POSITIVE / (Self::EPSILON / 2.0);

            fn narrow(value: f64) -> Self {
                value as Self
            }

            fn widen(self) -> f64 {
                self.into()
            }

            fn read(bytes: &[u8]) -> Self {
                Self::from_ne_bytes(bytes.try_into().expect("the bytes of one element"))
            }

            fn write(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_ne_bytes());
            }
        }
    };
}

real!(f32);
real!(f64);
