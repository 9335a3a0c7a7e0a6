//! The loops that the table's Rust expressions run in.
//!
//! An expression is written for one element, without branches that the compiler cannot turn into
//! selections. The compiler then vectorises the loop for each instruction set, and every set rounds alike.

use std::marker::PhantomData;

use bytemuck::{Pod, cast_slice, pod_read_unaligned};

use super::Output;
use super::scalar::is_nan;
use crate::driver::internal::simd::{dispatch, has_fma};

/// The properties of a loop that its callers need.
#[derive(Clone, Copy)]
pub struct LoopInfo {
    /// Its time for one element, counted as the bytes that could be read from memory meanwhile.
    pub cost: usize,
    /// Whether one of its arguments may be a single element, which it then broadcasts.
    pub takes_a_scalar: bool,
}

#[allow(non_upper_case_globals, reason = "each is named as its loop is")]
pub mod info {
    use super::LoopInfo;

    pub const simd: LoopInfo = LoopInfo { cost: 1, takes_a_scalar: false };
    pub const arithmetic: LoopInfo = LoopInfo { takes_a_scalar: true, ..simd };
    pub const series: LoopInfo = LoopInfo { cost: 12, ..simd };
    pub const scalar: LoopInfo = LoopInfo { cost: 100, ..simd };
}

/// The loop for an expression that vectorises. It is compiled for each instruction set.
#[inline]
pub fn simd<T: Pod, O: Pod>(
    arguments: [&[u8]; 3],
    out: Output<'_>,
    function: impl Fn([T; 3]) -> O,
) {
    let slices = Slices::new(arguments, out);
    dispatch!(narrow _ => slices.fill(function));
}

/// [`simd`] for the commonest binary operations, with extra loops for a scalar on either side.
#[inline(always)]
pub fn arithmetic<T: Pod, O: Pod>(
    [x, y, _]: [&[u8]; 3],
    out: Output<'_>,
    function: impl Fn([T; 3]) -> O,
) {
    if x.len() < y.len() {
        let x = pod_read_unaligned(x);
        simd(
            [y; 3],
            out,
            #[inline(always)]
            move |[y, ..]| function([x, y, y]),
        );
    } else if y.len() < x.len() {
        let y = pod_read_unaligned(y);
        simd(
            [x; 3],
            out,
            #[inline(always)]
            move |[x, ..]| function([x, y, y]),
        );
    } else {
        simd([x, y, y], out, function);
    }
}

/// The loop for an expression that does not vectorise. It is compiled only once.
pub fn scalar<T: Pod, O: Pod>(
    arguments: [&[u8]; 3],
    out: Output<'_>,
    function: impl Fn([T; 3]) -> O,
) {
    Slices::new(arguments, out).fill(function);
}

/// The loop for a vectorised series, `fast`, which gives NaN for arguments outside its range. A
/// second pass recomputes those with `exact`. The series need fused multiply-adds, so without them
/// `exact` does it all.
pub fn series<T: Pod, O: Pod + PartialOrd>(
    arguments: [&[u8]; 3],
    mut out: Output<'_>,
    fast: impl Fn([T; 3]) -> O,
    exact: impl Fn([T; 3]) -> O,
) {
    let slices = Slices::new(arguments, out.reborrow());
    // `None` if the series did not run, and otherwise whether it gave any NaN.
    let has_nan = dispatch!(simd => if has_fma(simd) {
        let mut has_nan = false;
        slices.fill(#[inline(always)] |values| {
            let value = fast(values);
            has_nan |= is_nan(value);
            value
        });
        Some(has_nan)
    } else {
        None
    });
    if has_nan != Some(false) {
        Slices::new(arguments, out).each(|element: *const O, values| {
            // SAFETY: the pointer is within the output, all of which the series has written if it
            // ran.
            let value = has_nan.map(|_| unsafe { *element });
            value.filter(|&value| !is_nan(value)).unwrap_or_else(|| exact(values))
        });
    }
}

pub fn select<T: Pod>([conditions, if_true, if_false]: [&[u8]; 3], out: Output<'_>) {
    let slices = Slices::<T, T>::new([if_true, if_false, if_false], out);
    let mut conditions = conditions[..slices.len].as_ptr();
    dispatch!(narrow _ => slices.fill(#[inline(always)] move |[if_true, if_false, _]| {
        // SAFETY: there is a condition for each element, and each is read once.
        let condition = unsafe { *conditions };
        conditions = conditions.wrapping_add(1);
        std::hint::select_unpredictable(condition != 0, if_true, if_false)
    }));
}

/// The real parts (0) or the imaginary parts (1) of complex numbers.
pub fn part<T: Pod, const PART: usize>(arguments: [&[u8]; 3], out: Output<'_>) {
    simd(arguments, out, |[z, ..]: [[T; 2]; 3]| z[PART]);
}

pub fn complex<T: Pod>(arguments: [&[u8]; 3], out: Output<'_>) {
    simd(arguments, out, |[re, im, _]: [T; 3]| [re, im]);
}

/// A loop's arguments and output, all of one length.
struct Slices<'a, T, O> {
    arguments: [&'a [T]; 3],
    out: *mut O,
    len: usize,
    borrow: PhantomData<Output<'a>>,
}

impl<'a, T: Pod, O: Pod> Slices<'a, T, O> {
    /// These checks are compiled once for each pair of types, and not in each of the many loops.
    #[inline(never)]
    fn new([x, y, z]: [&'a [u8]; 3], out: Output<'a>) -> Self {
        let (out, len) = out.elements();
        Self {
            arguments: [&cast_slice(x)[..len], &cast_slice(y)[..len], &cast_slice(z)[..len]],
            out,
            len,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    fn fill(&self, mut function: impl FnMut([T; 3]) -> O) {
        self.each(
            #[inline(always)]
            move |_, values| function(values),
        );
    }

    /// `function` is also given a pointer to the output element that it computes.
    #[inline(always)]
    fn each(&self, mut function: impl FnMut(*const O, [T; 3]) -> O) {
        let Self { arguments: [x, y, z], out, len, .. } = *self;
        let x = x.as_ptr();
        let y = y.as_ptr();
        let z = z.as_ptr();
        let mut index = 0;
        while index < len {
            // SAFETY: all four slices are `len` long. A check that the optimiser failed to remove
            // would keep the loop from being vectorised.
            unsafe {
                let element = out.add(index);
                element.write(function(element, [*x.add(index), *y.add(index), *z.add(index)]));
            }
            index += 1;
        }
    }
}
