//! The transform of an even number of real samples on the CPU, as that of half as many complex ones.
//!
//! realfft has the same algorithm, but copies the samples first and does not vectorise the last step.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice};
use rustfft::{Fft, FftNum, FftPlanner};

use crate::Complex;
use crate::driver::internal::simd::dispatch;

pub(super) struct EvenRealFft<T> {
    half: Arc<dyn Fft<T>>,
    /// `-i/2 · exp(-2πik / len)`, for each `k` from 1 to below the number of pairs.
    twiddles: Vec<Complex<T>>,
    one_half: T,
}

impl<T: FftNum + Pod> EvenRealFft<T> {
    pub fn new(len: usize) -> Self {
        let number = |value: f64| T::from_f64(value).expect("a float converts");
        let twiddle = |k: usize| {
            let (sin, cos) = (TAU * k as f64 / len as f64).sin_cos();
            Complex::new(number(-0.5 * sin), number(-0.5 * cos))
        };
        Self {
            half: FftPlanner::new().plan_fft_forward(len / 2),
            twiddles: (1..len / 2).map(twiddle).collect(),
            one_half: number(0.5),
        }
    }

    pub fn scratch_len(&self) -> usize {
        2 * self.half.len() + self.half.get_immutable_scratch_len()
    }

    pub fn run(&self, samples: &[T], out: &mut [Complex<T>], scratch: &mut [Complex<T>]) {
        let pairs = self.half.len();
        let one_half = self.one_half;
        let (mixed, scratch) = scratch.split_at_mut(pairs);
        let (mirrored, scratch) = scratch.split_at_mut(pairs);
        self.half.process_immutable_with_scratch(cast_slice(samples), mixed, scratch);
        out[0] = (mixed[0].re + mixed[0].im).into();
        out[pairs] = (mixed[0].re - mixed[0].im).into();

        // The spectra of the even and of the odd samples are the symmetric and the other part of that one.
        let mixed = &mixed[1..];
        let mirrored = &mut mirrored[1..];
        dispatch!(narrow _ => {
            for (mirrored, &term) in mirrored.iter_mut().zip(mixed.iter().rev()) {
                *mirrored = term;
            }
            let terms = mixed.iter().zip(&*mirrored).zip(&self.twiddles);
            for (out, ((&term, mirrored), &twiddle)) in out[1..pairs].iter_mut().zip(terms) {
                *out = (term + mirrored.conj()) * one_half + (term - mirrored.conj()) * twiddle;
            }
        });
    }
}
