//! The matrices that every routine is tried on.

use fastrand::Rng;
use gpu_solver::{DnHandle, Transpose, Triangle};

use super::harness::{context, is_reduced};
use super::reference::{Matrix, Precision};

pub const TRANSPOSES: [Transpose; 2] = [Transpose::No, Transpose::Yes];
pub const TRIANGLES: [Triangle; 2] = [Triangle::Lower, Triangle::Upper];

pub fn handle() -> DnHandle {
    DnHandle::on(&context()).unwrap()
}

pub fn random<T: Precision>(rng: &mut Rng, rows: usize, columns: usize) -> Matrix {
    Matrix::new(rows, columns, |_, _| 2.0 * rng.f64() - 1.0).rounded::<T>()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Random,
    /// Rows and columns each fall in scale by the square root of ε.
    Graded,
    Huge,
    Tiny,
    RankDeficient,
    Ones,
    Zero,
}

impl Kind {
    pub const FULL_RANK: &[Self] = Self::ALL.split_at(4).0;
    pub const ALL: &[Self] = &[
        Self::Random,
        Self::Graded,
        Self::Huge,
        Self::Tiny,
        Self::RankDeficient,
        Self::Ones,
        Self::Zero,
    ];

    pub fn general<T: Precision>(self, rng: &mut Rng, m: usize, n: usize) -> Matrix {
        let rank = m.min(n) / 3;
        self.shape::<T>(match self {
            Self::RankDeficient => &random::<T>(rng, m, rank) * &random::<T>(rng, rank, n),
            _ => random::<T>(rng, m, n),
        })
    }

    pub fn symmetric<T: Precision>(self, rng: &mut Rng, n: usize) -> Matrix {
        let a = match self {
            Self::RankDeficient => gram(&random::<T>(rng, n / 3, n)),
            _ => random::<T>(rng, n, n),
        };
        mirrored(self.shape::<T>(a))
    }

    pub fn definite<T: Precision>(self, rng: &mut Rng, n: usize) -> Matrix {
        mirrored(self.shape::<T>(gram(&random::<T>(rng, n + n / 4 + 4, n))))
    }

    fn shape<T: Precision>(self, a: Matrix) -> Matrix {
        let grade = |index: usize, len: usize| T::EPSILON.powf(0.5 * index as f64 / len as f64);
        let shaped = a.map(|i, j, x| match self {
            Self::Random | Self::RankDeficient => x,
            Self::Graded => x * grade(i, a.rows) * grade(j, a.columns),
            Self::Huge => x * T::HUGE,
            Self::Tiny => x / T::HUGE,
            Self::Ones => 1.0,
            Self::Zero => 0.0,
        });
        shaped.rounded::<T>()
    }
}

fn gram(a: &Matrix) -> Matrix {
    &a.t() * a
}

fn mirrored(a: Matrix) -> Matrix {
    a.map(|i, j, _| a[(i.max(j), i.min(j))])
}

/// Runs `case` on each shape, with batches of `kinds`, and names the case if it fails. Large shapes
/// are there to cross the CPU's block sizes and to wake its threads, so reduced runs skip them.
pub fn for_shapes(
    shapes: &[(usize, usize)],
    kinds: &[Kind],
    mut case: impl FnMut(&mut Rng, usize, usize, &[Kind]),
) {
    for (seed, &(m, n)) in (0..).zip(shapes) {
        let long: Vec<_> = kinds.iter().copied().cycle().take(131).collect();
        let batches = match m * n {
            0..=64 => vec![&kinds[..0], &kinds[..1], &long[..if is_reduced() { 9 } else { 131 }]],
            // A GPU takes this many together even if they do not fit its shared memory.
            65..=2500 if m.max(n) >= 40 => vec![&kinds[..1], &long[..17]],
            65..=2500 => vec![&kinds[..1], kinds],
            _ if is_reduced() => vec![],
            2501..=50_000 => kinds.chunks(1).collect(),
            _ => vec![&kinds[..1]],
        };
        for batch in batches {
            println!("{m} × {n}, a batch of {} from {:?}", batch.len(), batch.first());
            case(&mut Rng::with_seed(seed), m, n, batch);
        }
    }
}

pub fn squares(orders: &[usize]) -> Vec<(usize, usize)> {
    orders.iter().map(|&n| (n, n)).collect()
}

/// Symmetric tridiagonal matrices, or their upper triangles, whose values are equal, nearly equal,
/// or spread over the whole range: what makes vectors lose their orthogonality.
pub fn clustered<T: Precision>(n: usize, symmetric: bool) -> Vec<Matrix> {
    let steep = |i: usize| T::HUGE.powf(-(i as f64) / n as f64);
    let bands: [&dyn Fn(usize) -> [f64; 2]; 9] = [
        &|_| [1.0, 0.0],
        &|_| [2.0, -1.0],
        &|_| [0.0, 1.0],
        &|_| [1.0, 30.0 * T::EPSILON],
        // Wilkinson's matrix, whole and as glued copies.
        &|i| [i.abs_diff(n / 2) as f64, 1.0],
        &|i| [(i % 21).abs_diff(10) as f64, if i % 21 == 20 { T::EPSILON.sqrt() } else { 1.0 }],
        &|i| [(i % 3) as f64, (i % 5) as f64],
        &|i| [steep(i), steep(i)],
        &|i| [steep(n - i), -steep(n - i)],
    ];
    let element = |band: &dyn Fn(usize) -> [f64; 2], i: usize, j: usize| match i.abs_diff(j) {
        offset @ 0..2 if symmetric || i <= j => band(i.min(j))[offset],
        _ => 0.0,
    };
    bands.map(|band| Matrix::new(n, n, |i, j| element(band, i, j)).rounded::<T>()).into()
}
