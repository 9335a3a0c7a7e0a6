//! Nearly dependent columns of very different scales: the fit is never given up for a smaller norm.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use gpu_array::linalg::*;
use gpu_array::ndarray::{Array1, Array2, ArrayRef1, Axis, s};
use gpu_conformance::is_reduced;

use super::{Precision, upload, values};

in_both_precisions!(
    the_fit_is_near_that_of_pivoted_gram_schmidt,
    high_powers_fit_a_sine,
    kahans_matrix_fits_its_row_sums,
    statistics_describe_the_coefficients_returned,
    each_problem_of_a_batch_and_each_target_is_judged_alone
);

struct Problem {
    name: String,
    a: Array2<f64>,
    b: Array1<f64>,
}

impl Problem {
    fn new<T: Precision>(name: String, a: Array2<f64>, b: Array1<f64>) -> Self {
        Self { name, a: a.mapv(rounded::<T>), b: b.mapv(rounded::<T>) }
    }

    /// `‖a · x − b‖`, with each product's and each sum's rounding error carried along.
    fn residual(&self, x: &[f64]) -> f64 {
        let miss = |(row, &b): (gpu_array::ndarray::ArrayView1<f64>, &f64)| {
            let (mut sum, mut error) = (-b, 0.0);
            for (&a, &x) in row.iter().zip(x) {
                let (product, before) = (a * x, sum);
                sum += product;
                let added = sum - before;
                error += a.mul_add(x, -product) + (before - (sum - added)) + (product - added);
            }
            sum + error
        };
        length(&self.a.rows().into_iter().zip(&self.b).map(miss).collect::<Array1<_>>())
    }

    /// Two accumulators, merged, that took blocks of several sizes from the columns `first..`.
    fn accumulated<T: Precision>(&self, first: usize, bytes: u64) -> LeastSquares {
        let (m, columns) = (self.a.nrows(), (self.a.ncols() - first) as u32);
        let mut halves = [(); 2].map(|()| LeastSquares::refining(columns, 1, bytes));
        for (half, rows) in [(0, 0..1), (1, 1..m / 4), (0, m / 4..m)] {
            let (a, b) = (self.a.slice(s![rows.clone(), first..]), self.b.slice(s![rows]));
            halves[half].push(&upload::<T>(&a), &upload::<T>(&b)).unwrap();
        }
        let [mut all, other] = halves;
        all.merge(&other).unwrap();
        all
    }

    /// Asserts that each way of solving leaves no more than `limit`.
    fn assert_fits<T: Precision>(&self, limit: f64) {
        for refine in [false, true] {
            let options = LstsqOptions::default().refine(refine);
            let whole = lstsq_with(&upload::<T>(&self.a), &upload::<T>(&self.b), options).unwrap();
            let streamed = self.accumulated::<T>(0, u64::from(refine) << 30).solve().unwrap();
            let streamed = streamed.coefficients.column(0).to_vec();
            for (way, x) in [("whole", values(&whole.solution)), ("streamed", streamed)] {
                let (name, residual) = (&self.name, self.residual(&x));
                assert!(
                    residual <= limit,
                    "{name}, {way}, refine {refine}: {residual:e} > {limit:e}"
                );
            }
        }
    }

    /// Within ten times the residual of `reference`, or at rounding level.
    fn assert_fits_like<T: Precision>(&self, reference: &[f64]) {
        let rounding = 100.0 * T::EPSILON * length(&self.b);
        self.assert_fits::<T>(rounding.max(10.0 * self.residual(reference)));
    }
}

fn rounded<T: Precision>(x: f64) -> f64 {
    if size_of::<T>() == 4 { f64::from(x as f32) } else { x }
}

fn length(x: &ArrayRef1<f64>) -> f64 {
    x.dot(x).sqrt()
}

/// Powers of `m` points up to 100, for the sine of a point over `period`.
fn polynomial<T: Precision>(m: usize, degree: usize, period: f64) -> Problem {
    let x = |i: usize| (i + 1) as f64 * 100.0 / m as f64;
    let a = Array2::from_shape_fn((m, degree + 1), |(i, j)| x(i).powi(j as i32));
    let b = Array1::from_shape_fn(m, |i| (x(i) / period).sin());
    Problem::new::<T>(format!("{m} points to degree {degree}"), a, b)
}

fn kahan(order: usize, angle: f64) -> Array2<f64> {
    Array2::from_shape_fn((order, order), |(i, j)| {
        let element = if i == j { 1.0 } else { -angle.cos() };
        if i <= j { element * angle.sin().powi(i as i32) } else { 0.0 }
    })
}

/// One problem of each family for each seed.
fn problems<T: Precision>() -> Vec<Problem> {
    let digits = -T::EPSILON.log10();
    let mut problems = Vec::new();
    for seed in 0..if is_reduced() { 2 } else { 12 } {
        let mut rng = Rng::with_seed(seed);
        let (m, n) = (rng.usize(10..150), rng.usize(8..40));
        let degree = (digits * (1.0 + 1.5 * rng.f64())) as usize;
        problems.push(polynomial::<T>(m, degree, 5.0 + 30.0 * rng.f64()));

        let (time, span) = (|i| i as f64 / m as f64, 15.0 + 55.0 * rng.f64());
        let rate = |j| span * j as f64 / n as f64 - 10.0;
        let a = Array2::from_shape_fn((m, n), |(i, j)| (rate(j) * time(i)).exp());
        let b = Array1::from_shape_fn(m, |i| 1.0 / (1.0 + 3.0 * time(i)));
        problems.push(Problem::new::<T>(format!("{m} × {n} exponentials"), a, b));

        let (order, angle) =
            (rng.usize(20..if is_reduced() { 50 } else { 180 }), 0.9 + 0.4 * rng.f64());
        let mut uniform =
            |rows, columns| Array2::from_shape_simple_fn((rows, columns), || 2.0 * rng.f64() - 1.0);
        let decay = Array1::from_shape_fn(n, |j| 10f64.powf(-1.5 * digits * j as f64 / n as f64));
        let graded = (uniform(m, n) * decay).dot(&uniform(n, n));
        for (name, a) in [("Kahan's matrix", kahan(order, angle)), ("a graded matrix", graded)] {
            let scales = uniform(1, a.ncols()).mapv(|x| 10f64.powf(4.0 * x * (seed % 3) as f64));
            let (name, b) = (format!("{name} of seed {seed}"), a.sum_axis(Axis(1)));
            problems.push(Problem::new::<T>(name, a * scales, b));
        }
    }
    problems
}

/// A solution by modified Gram–Schmidt on unit columns, which takes the longest remainder next, and
/// stops when that is rounding error.
fn pivoted_gram_schmidt<T: Precision>(problem: &Problem) -> Vec<f64> {
    let lengths = problem.a.map_axis(Axis(0), |column| length(&column));
    let (mut columns, mut b) = (&problem.a / &lengths, problem.b.clone());
    let mut steps = Vec::new();
    while steps.len() < problem.a.nrows().min(problem.a.ncols()) {
        let remainders = columns.map_axis(Axis(0), |column| length(&column));
        let pivot = (0..remainders.len()).max_by(|&i, &j| remainders[i].total_cmp(&remainders[j]));
        let Some(pivot) = pivot.filter(|&j| remainders[j] > 4.0 * T::EPSILON) else { break };
        let direction = &columns.column(pivot) / remainders[pivot];
        let (row, share) = (direction.dot(&columns), direction.dot(&b));
        columns -= &(&direction.view().insert_axis(Axis(1)) * &row);
        columns.column_mut(pivot).fill(0.0);
        b.scaled_add(-share, &direction);
        steps.push((pivot, row, share));
    }
    let mut x = Array1::zeros(lengths.len());
    for (pivot, row, share) in steps.into_iter().rev() {
        x[pivot] = (share - row.dot(&x)) / row[pivot];
    }
    (x / lengths).mapv(rounded::<T>).to_vec()
}

fn the_fit_is_near_that_of_pivoted_gram_schmidt<T: Precision>() {
    for problem in problems::<T>() {
        problem.assert_fits_like::<T>(&pivoted_gram_schmidt::<T>(&problem));
    }
}

#[test]
#[ignore = "needs Python"]
fn the_fit_is_near_that_of_scipy_on_unit_columns() {
    compare_with_scipy::<f32>("float32");
    compare_with_scipy::<f64>("float64");
}

fn compare_with_scipy<T: Precision>(dtype: &str) {
    let python = std::env::var_os("GPU_ACCEL_PYTHON").expect("GPU_ACCEL_PYTHON names a Python");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/python/least_squares.py");
    let mut command = Command::new(python);
    command.args([script, dtype]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let (mut child, problems) = (command.spawn().unwrap(), problems::<T>());
    for Problem { a, b, .. } in &problems {
        let rows = a.rows().into_iter().zip(b).flat_map(|(row, b)| row.into_iter().chain([b]));
        let elements = Vec::from_iter(rows.map(|x| format!("{x:e}"))).join(" ");
        writeln!(child.stdin.as_mut().unwrap(), "{} {elements}", a.nrows()).unwrap();
    }
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();

    assert_eq!(output.lines().count(), problems.len());
    for (line, problem) in output.lines().zip(&problems) {
        problem.assert_fits_like::<T>(&Vec::from_iter(line.split(' ').map(|x| x.parse().unwrap())));
    }
}

/// A problem, and ten times the residual that SciPy leaves on unit columns.
fn sine<T: Precision>() -> (Problem, f64) {
    let (degree, limit) = if size_of::<T>() == 4 { (14, 2e-4) } else { (30, 1e-12) };
    (polynomial::<T>(100, degree, 16.0), limit)
}

fn high_powers_fit_a_sine<T: Precision>() {
    let (problem, limit) = sine::<T>();
    problem.assert_fits::<T>(limit);
}

fn kahans_matrix_fits_its_row_sums<T: Precision>() {
    let a = kahan(130, 1.2);
    let b = a.sum_axis(Axis(1));
    Problem::new::<T>("Kahan's matrix".into(), a, b).assert_fits::<T>(7e3 * T::EPSILON);
}

/// The sine's own coefficients have a norm below 0.1, so a penalty of α allows a residual of 0.1 · √α.
fn statistics_describe_the_coefficients_returned<T: Precision>() {
    let (tall, limit) = sine::<T>();
    let wide = polynomial::<T>(12, tall.a.ncols() + 1, 16.0);
    for (problem, bytes) in [(&tall, 0), (&tall, 1 << 20), (&wide, 0), (&wide, 1 << 20)] {
        for ridge in [0.0f64, 1e-20, 1e-6] {
            let model = Model::default().intercept(true).ridge(ridge);
            let fit = problem.accumulated::<T>(1, bytes).solve_with(model).unwrap();
            let residual = problem.residual(&fit.coefficients.column(0).to_vec());
            let limit = limit.max(1e4 * T::EPSILON) + 0.1 * ridge.sqrt();
            assert!(residual <= limit, "{}, {model:?}, {bytes}: {residual:e}", problem.name);
            assert!(1.0 - fit.r_squared[0] <= limit.powi(2) + f64::EPSILON);
        }
    }
}

/// Interpolating noise takes terms that cancel, so the rounding of the coefficients is all the residual.
#[test]
fn a_refined_residual_is_that_of_the_coefficients_returned() {
    let mut problem = polynomial::<f64>(14, 13, 16.0);
    problem.b = super::random(0, 14, 1).column(0).to_owned();
    let (a, b) = (upload::<f64>(&problem.a), upload::<f64>(&problem.b));
    let fit = lstsq_with(&a, &b, LstsqOptions::default().refine(true)).unwrap();
    let ratio = values(&fit.residual_norms)[0] / problem.residual(&values(&fit.solution));
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
}

/// The targets are the largest column and the sine.
fn each_problem_of_a_batch_and_each_target_is_judged_alone<T: Precision>() {
    let (problem, limit) = sine::<T>();
    let n = problem.a.ncols();
    let largest = &problem.a.column(n - 1) / problem.a[[99, n - 1]];
    let sides = gpu_array::ndarray::stack![Axis(1), largest, problem.b];
    let batch = gpu_array::ndarray::stack![Axis(0), problem.a, -&problem.a];
    let x = values(&lstsq(&upload::<T>(&batch), &upload::<T>(&sides)).unwrap().solution);
    for (x, sign) in x.chunks(2 * n).zip([1.0, -1.0]) {
        for (target, b) in sides.columns().into_iter().enumerate() {
            let one = Problem::new::<T>(String::new(), &problem.a * sign, b.to_owned());
            let x = Vec::from_iter(x.iter().copied().skip(target).step_by(2));
            assert!(one.residual(&x) <= limit);
        }
    }
}
