//! Whole programs, written on `DynArray` as a NumPy user would write them.

use std::f64::consts::FRAC_1_SQRT_2;

use gpu_array::{ArrOgpuErr, ArrOgpuModule, Axes, DType, DynArray, Overlap, fft, s};
use gpu_benches::{Suite, uniform};

type Outcome = Result<DynArray, ArrOgpuErr>;

const RATE: f64 = 0.02;
const VOLATILITY: f64 = 0.3;
const SOFTENING: f64 = 0.01;

fn main() {
    let mut suite = Suite::ours();
    fused(&mut suite);
    loops(&mut suite);
    functions(&mut suite);
    transforms(&mut suite);
}

fn singles(seed: u32, shape: &[usize]) -> DynArray {
    let values = uniform(seed, shape.iter().product());
    DynArray::from_slice(&ArrOgpuModule::default(), &values, shape).unwrap()
}

fn doubles(seed: u32, shape: &[usize]) -> DynArray {
    computed(singles(seed, shape).cast(DType::F64).unwrap()).unwrap()
}

/// A row times all of the work, and none that belongs to its inputs.
fn computed(array: DynArray) -> Outcome {
    array.evaluate().map(|()| array)
}

fn fused(suite: &mut Suite) {
    suite.row("softmax 16384x512 f32", |row| {
        let x = singles(1, &[16384, 512]);
        row.ours(|| computed(softmax(&x)?)).goal(3.0, "JAX");
    });
    suite.row("layer norm 16384x512 f32", |row| {
        let (x, gain, bias) = (singles(1, &[16384, 512]), singles(2, &[512]), singles(3, &[512]));
        row.ours(|| computed(layer_norm(&x, &gain, &bias)?)).goal(3.0, "JAX");
    });
    suite.row("Black-Scholes 2M f64", |row| {
        let input = |seed, scale: f64, middle: f64| {
            computed(doubles(seed, &[2_000_000]) * scale + middle).unwrap()
        };
        let (spot, strike, years) =
            (input(1, 5.0, 100.0), input(2, 5.0, 100.0), input(3, 0.25, 1.25));
        row.ours(|| computed(call_price(&spot, &strike, &years)?)).goal(2.0, "JAX");
    });
    suite.row("forces 2000 bodies f64", |row| {
        let (positions, masses) =
            (doubles(1, &[3, 2000]), computed(doubles(2, &[2000]) + 5).unwrap());
        row.ours(|| accelerations(&positions, &masses)).goal(3.0, "JAX");
    });
}

fn softmax(x: &DynArray) -> Outcome {
    let weights = (x - x.max(Axes::keep(-1))?).exp()?;
    Ok(&weights / weights.sum(Axes::keep(-1))?)
}

fn layer_norm(x: &DynArray, gain: &DynArray, bias: &DynArray) -> Outcome {
    let centred = x - x.mean(Axes::keep(-1))?;
    let variance = centred.square()?.mean(Axes::keep(-1))?;
    Ok(centred / (variance + 1e-5).sqrt()? * gain + bias)
}

fn call_price(spot: &DynArray, strike: &DynArray, years: &DynArray) -> Outcome {
    let normal = |d: &DynArray| Ok::<_, ArrOgpuErr>(0.5 * (1.0 + (d * FRAC_1_SQRT_2).erf()?));
    let spread = VOLATILITY * years.sqrt()?;
    let d1 = ((spot / strike).log()? + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / &spread;
    let d2 = &d1 - spread;
    Ok(spot * normal(&d1)? - strike * (-RATE * years).exp()? * normal(&d2)?)
}

/// `positions` has a row for each coordinate.
fn accelerations(positions: &DynArray, masses: &DynArray) -> Outcome {
    let gaps = |line: DynArray| Ok(&line - line.unsqueeze(1)?);
    let gaps = positions.unstack(0)?.map(gaps).collect::<Result<Vec<_>, ArrOgpuErr>>()?;
    let squares = gaps[0].square()? + gaps[1].square()? + gaps[2].square()? + SOFTENING;
    let pulls = masses / (&squares * squares.sqrt()?);
    let totals = gaps.iter().map(|gap| (gap * &pulls).sum(1)).collect::<Result<Vec<_>, _>>()?;
    DynArray::stack(&totals, 0)
}

fn loops(suite: &mut Suite) {
    suite.row("stencil 1000^2 f64, 50 steps", |row| {
        let start = doubles(1, &[1000, 1000]);
        row.ours(|| relax(&start, 50)).goal(1.0, "Numba");
    });
    suite.row("1000 products and inverses 4x4 f64", |row| {
        let eye = DynArray::eye(&ArrOgpuModule::default(), 4, 4, 0, DType::F64).unwrap();
        let step = computed(doubles(1, &[4, 4]) * 0.05 + &eye).unwrap();
        let chain =
            || (0..1000).try_fold(eye.clone(), |pose, _| (pose.matmul(&step)? + &eye).inv());
        row.ours(chain).goal(2.0, "NumPy");
    });
}

/// Jacobi's iteration, between two grids.
fn relax(start: &DynArray, steps: usize) -> Outcome {
    let (mut u, mut next) = (start.copy()?, start.copy()?);
    for _ in 0..steps {
        let around = u.slicing(s![..-2, 1..-1])?
            + u.slicing(s![2.., 1..-1])?
            + u.slicing(s![1..-1, ..-2])?
            + u.slicing(s![1..-1, 2..])?;
        next.slicing(s![1..-1, 1..-1])?.assign(0.25 * around)?;
        std::mem::swap(&mut u, &mut next);
    }
    Ok(u)
}

fn functions(suite: &mut Suite) {
    const LEN: usize = 5_000_000;
    suite.row("sort 5M f64", |row| {
        let x = doubles(1, &[LEN]);
        row.ours(|| x.sort(0)).goal(1.5, "NumPy");
    });
    suite.row("median 5M f64", |row| {
        let x = doubles(1, &[LEN]);
        row.ours(|| x.median(..)).goal(1.5, "NumPy");
    });
    suite.row("median of rows 4096x512 f32", |row| {
        let x = singles(1, &[4096, 512]);
        row.ours(|| x.median(1)).goal(1.5, "NumPy");
    });
    for taps in [5, 101] {
        suite.row(format!("convolve 1M f64, {taps} taps"), |row| {
            let (signal, taps) = (doubles(1, &[1_000_000]), doubles(2, &[taps]));
            row.ours(|| signal.convolve(&taps, Overlap::Same)).goal(1.5, "NumPy");
        });
    }
    suite.row("histogram 5M f64, 100 bins", |row| {
        let x = doubles(1, &[LEN]);
        row.ours(|| x.histogram(100, None).map(|(counts, _)| counts)).goal(1.5, "NumPy");
    });
    let sums: [(&str, &[&[usize]]); 3] = [
        ("bhqd,bhkd->bhqk", &[&[8, 8, 128, 64], &[8, 8, 128, 64]]),
        ("ij,jk,kl->il", &[&[1000, 64], &[64, 1000], &[1000, 32]]),
        ("ij,ij->i", &[&[4096, 512], &[4096, 512]]),
    ];
    for (subscripts, shapes) in sums {
        suite.row(format!("einsum {subscripts} f32"), |row| {
            let operands: Vec<_> =
                (1..).zip(shapes).map(|(seed, shape)| singles(seed, shape)).collect();
            let operands: Vec<_> = operands.iter().collect();
            row.ours(|| DynArray::einsum(subscripts, &operands)).goal(1.5, "NumPy");
        });
    }
}

fn transforms(suite: &mut Suite) {
    let complex =
        |shape: &[usize]| computed(doubles(1, shape).complex(doubles(2, shape)).unwrap()).unwrap();
    for (name, len) in [("2^20", 1 << 20), ("100003 (prime)", 100_003)] {
        suite.row(format!("fft {name} complex f64"), |row| {
            let z = complex(&[len]);
            row.ours(|| fft::fft(&z));
        });
    }
    suite.row("rfft of rows 4096x1000 f32", |row| {
        let x = singles(1, &[4096, 1000]);
        row.ours(|| fft::rfft(&x));
    });
    suite.row("fft2 1024^2 complex f64", |row| {
        let z = complex(&[1024, 1024]);
        row.ours(|| fft::fft2(&z));
    });
}
