//! The eigenvalues and eigenvectors of any square matrix, on the host.
//!
//! The matrix is balanced, rotated to Hessenberg form, and then to the triangle of Schur's form by the
//! QR iteration with Wilkinson's shifts. Substitution in that triangle gives the vectors.

use std::ops::Range;

type Number = crate::Complex<f64>;

/// The sweeps that one eigenvalue may take. Every tenth has an exceptional shift, to break a cycle.
const MAX_SWEEPS: usize = 300;
/// A vector is scaled down when an element passes this, so that the next cannot overflow.
const LARGE: f64 = 1e100;
/// A change of an eigenvalue by this fraction of it is only rounding.
const ALMOST_REAL: f64 = 1e-13;
/// Eigenvalues within this fraction of each other may be one that is repeated.
const REPEATED: f64 = 1e-6;

/// Finds the eigenvalues of a finite row-major matrix, which it overwrites, and the vectors as
/// columns. It returns `false` if the iteration does not converge.
pub(super) fn eigenpairs(
    matrix: &mut [Number],
    values: &mut [Number],
    vectors: Option<&mut [Number]>,
) -> bool {
    let n = values.len();
    let is_real = matrix.iter().all(|element| element.im == 0.0);
    let mut schur = Schur { n, t: matrix, basis: vectors };
    let scales = schur.balance();
    // With its largest element near 1, no product in the iteration leaves the range.
    let largest =
        schur.t.iter().map(|element| element.re.abs().max(element.im.abs())).fold(0.0, f64::max);
    let exponent = libm::frexp(largest).1;
    schur.t.iter_mut().for_each(|element| *element = times_power_of_two(*element, -exponent));
    if let Some(basis) = &mut schur.basis {
        basis.iter_mut().step_by(n + 1).for_each(|element| *element = Number::ONE);
    }

    schur.make_hessenberg();
    if !schur.make_triangular() {
        return false;
    }
    for (index, value) in values.iter_mut().enumerate() {
        *value = schur.t[index * (n + 1)];
        // Complex shifts leave a real matrix's real eigenvalues with an imaginary part of rounding.
        if is_real && value.im.abs() <= n as f64 * f64::EPSILON {
            value.im = 0.0;
        }
        *value = times_power_of_two(*value, exponent);
    }
    let vectors = schur.find_vectors(&scales);
    if is_real {
        pair_conjugates(values, vectors);
    }
    true
}

/// A real matrix's eigenvalues are real or come in conjugate pairs, and so are its vectors. Complex
/// shifts keep that only to within rounding, so this makes it exact.
fn pair_conjugates(values: &mut [Number], mut vectors: Option<&mut [Number]>) {
    let n = values.len();
    let mut unpaired: Vec<usize> = (0..n).filter(|&index| values[index].im != 0.0).collect();
    unpaired.sort_by(|&i, &j| values[i].im.abs().total_cmp(&values[j].im.abs()));
    while let Some(index) = unpaired.pop() {
        let conjugate = values[index].conj();
        let distance = |at: &usize| (values[unpaired[*at]] - conjugate).norm();
        let nearest = (0..unpaired.len()).min_by(|i, j| distance(i).total_cmp(&distance(j)));
        // If no other value is near its conjugate, it has no partner, and may be real but for
        // rounding.
        let Some(at) = nearest.filter(|at| distance(at) < conjugate.im.abs()) else {
            if conjugate.im.abs() <= ALMOST_REAL * conjugate.re.abs() {
                values[index].im = 0.0;
            }
            continue;
        };
        let partner = unpaired.remove(at);
        // Vectors of a repeated value are not each other's conjugates, and must stay independent.
        let is_repeated =
            |value: &&Number| (**value - conjugate).norm() <= REPEATED * conjugate.norm();
        let is_simple = values.iter().filter(is_repeated).count() <= 1;
        if is_simple || (values[partner] - conjugate).norm() <= ALMOST_REAL * conjugate.norm() {
            values[partner] = conjugate;
        }
        if is_simple && let Some(vectors) = &mut vectors {
            for row in vectors.chunks_exact_mut(n) {
                row[partner] = row[index].conj();
            }
        }
    }
}

/// `a = z · t · zᴴ`, where `z` is unitary, and `a` is the balanced matrix.
struct Schur<'a> {
    n: usize,
    t: &'a mut [Number],
    /// The columns of `z` as rows, so that rotating them runs along memory.
    basis: Option<&'a mut [Number]>,
}

/// The Givens rotation `[[c, s], [−s̄, c]]` on two neighbouring rows or columns, from `first` on.
#[derive(Clone, Copy)]
struct Rotation {
    first: usize,
    c: f64,
    s: Number,
}

impl Rotation {
    /// The one that makes `y` zero, below `x`.
    fn new(first: usize, x: Number, y: Number) -> Self {
        let size = x.norm();
        let length = x.norm().hypot(y.norm());
        if y == Number::ZERO {
            return Self { first, c: 1.0, s: Number::ZERO };
        }
        let phase = if size == 0.0 { Number::ONE } else { x / size };
        Self { first, c: size / length, s: phase * (y.conj() / length) }
    }

    fn apply(self, x: &mut Number, y: &mut Number) {
        (*x, *y) = (*x * self.c + *y * self.s, *y * self.c - *x * self.s.conj());
    }

    fn conjugate(self) -> Self {
        Self { s: self.s.conj(), ..self }
    }

    fn rotate_rows(self, matrix: &mut [Number], n: usize, columns: Range<usize>) {
        let (upper, lower) = matrix[self.first * n..].split_at_mut(n);
        upper[columns.clone()]
            .iter_mut()
            .zip(&mut lower[columns])
            .for_each(|(x, y)| self.apply(x, y));
    }
}

impl<'a> Schur<'a> {
    fn at(&self, row: usize, column: usize) -> Number {
        self.t[row * self.n + column]
    }

    /// Scales each row and column by a power of two until the two are about as large, which changes no
    /// eigenvalue and rounds nothing (Parlett and Reinsch). It gives the exponents.
    fn balance(&mut self) -> Vec<i32> {
        let n = self.n;
        let mut exponents = vec![0; self.n];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, exponent) in exponents.iter_mut().enumerate() {
                let column = (0..n)
                    .fold(0.0, |length: f64, row| length.hypot(self.at(row, index).l1_norm()));
                let row = (0..n).fold(0.0, |length: f64, column| {
                    length.hypot(self.at(index, column).l1_norm())
                });
                let shift = (libm::frexp(row).1 - libm::frexp(column).1) / 2;
                let balanced = libm::scalbn(column, shift) + libm::scalbn(row, -shift);
                if column > 0.0 && row > 0.0 && balanced < 0.95 * (column + row) {
                    for other in (0..n).filter(|&other| other != index) {
                        self.t[other * n + index] =
                            times_power_of_two(self.at(other, index), shift);
                        self.t[index * n + other] =
                            times_power_of_two(self.at(index, other), -shift);
                    }
                    *exponent += shift;
                    has_changed = true;
                }
            }
        }
        exponents
    }

    /// Applies the adjoint of each of the `rotations` to the columns of `rows`, and to the basis. A row
    /// takes all its rotations at once, while it is in the cache.
    fn rotate_columns(&mut self, rotations: &[Rotation], rows: Range<usize>, is_hessenberg: bool) {
        let n = self.n;
        for (index, row) in self.t.chunks_exact_mut(n).enumerate().take(rows.end).skip(rows.start) {
            for rotation in
                rotations.iter().filter(|rotation| !is_hessenberg || index <= rotation.first + 1)
            {
                let (left, right) = row.split_at_mut(rotation.first + 1);
                rotation.conjugate().apply(&mut left[rotation.first], &mut right[0]);
            }
        }
        if let Some(basis) = &mut self.basis {
            rotations.iter().for_each(|rotation| rotation.conjugate().rotate_rows(basis, n, 0..n));
        }
    }

    fn make_hessenberg(&mut self) {
        let n = self.n;
        let mut rotations = Vec::new();
        for column in 0..n.saturating_sub(2) {
            rotations.clear();
            for row in (column + 1..n - 1).rev() {
                let rotation = Rotation::new(row, self.at(row, column), self.at(row + 1, column));
                rotation.rotate_rows(self.t, n, column..n);
                self.t[(row + 1) * n + column] = Number::ZERO;
                rotations.push(rotation);
            }
            self.rotate_columns(&rotations, 0..n, false);
        }
    }

    fn make_triangular(&mut self) -> bool {
        let mut last = self.n - 1;
        let mut sweeps = 0;
        while last > 0 {
            let first = (1..=last).rev().find(|&row| self.is_negligible(row)).unwrap_or(0);
            if first > 0 {
                self.t[first * self.n + first - 1] = Number::ZERO;
            }
            if first == last {
                last -= 1;
                sweeps = 0;
            } else if sweeps == MAX_SWEEPS {
                return false;
            } else {
                sweeps += 1;
                self.sweep(first..last + 1, self.shift(last, sweeps));
            }
        }
        true
    }

    /// Whether the element to the left of the diagonal in `row` is lost in the rounding of its neighbours.
    fn is_negligible(&self, row: usize) -> bool {
        let neighbours = self.at(row, row).l1_norm() + self.at(row - 1, row - 1).l1_norm();
        self.at(row, row - 1).l1_norm() <= (f64::EPSILON * neighbours).max(LARGE.recip())
    }

    /// Wilkinson's shift: the eigenvalue of the last 2 × 2 block that is nearer to its corner.
    fn shift(&self, last: usize, sweeps: usize) -> Number {
        let corner = self.at(last, last);
        let below = self.at(last, last - 1);
        if sweeps.is_multiple_of(10) {
            return corner + Number::from_polar(0.75 * below.norm(), sweeps as f64);
        }
        let half = (self.at(last - 1, last - 1) - corner) * 0.5;
        let product = below * self.at(last - 1, last);
        let root = (half * half + product).sqrt();
        let divisor = if (half.conj() * root).re >= 0.0 { half + root } else { half - root };
        if divisor == Number::ZERO { corner } else { corner - product.fdiv(divisor) }
    }

    /// One step of the QR iteration on a `block` of the diagonal.
    fn sweep(&mut self, block: Range<usize>, shift: Number) {
        let n = self.n;
        // Without vectors, nothing outside the block matters.
        let reach = if self.basis.is_some() { 0..n } else { block.clone() };
        block.clone().for_each(|index| self.t[index * (n + 1)] -= shift);
        let mut rotations = Vec::with_capacity(block.len());
        for row in block.start..block.end - 1 {
            let rotation = Rotation::new(row, self.at(row, row), self.at(row + 1, row));
            rotation.rotate_rows(self.t, n, row..reach.end);
            self.t[(row + 1) * n + row] = Number::ZERO;
            rotations.push(rotation);
        }
        self.rotate_columns(&rotations, reach.start..block.end, true);
        block.for_each(|index| self.t[index * (n + 1)] += shift);
    }

    /// Replaces the basis by the eigenvectors, as columns. The last comes first, since each needs only
    /// the basis vectors up to its own.
    fn find_vectors(&mut self, exponents: &[i32]) -> Option<&'a mut [Number]> {
        let basis = self.basis.take()?;
        let n = self.n;
        let most = exponents.iter().copied().max().unwrap_or(0);
        for index in (0..n).rev() {
            let mut vector = vec![Number::ZERO; n];
            for (weight, direction) in
                self.triangular_eigenvector(index).into_iter().zip(basis.chunks_exact(n))
            {
                vector
                    .iter_mut()
                    .zip(direction)
                    .for_each(|(sum, &element)| *sum += weight * element);
            }
            for (element, exponent) in vector.iter_mut().zip(exponents) {
                *element = times_power_of_two(*element, exponent - most);
            }
            let largest =
                (0..n).max_by(|&i, &j| vector[i].norm().total_cmp(&vector[j].norm())).unwrap_or(0);
            let length =
                vector.iter().fold(0.0, |length: f64, element| length.hypot(element.norm()));
            let phase = vector[largest].conj() / vector[largest].norm();
            let row = &mut basis[index * n..][..n];
            row.iter_mut().zip(&vector).for_each(|(out, &element)| *out = element / length * phase);
            row[largest].im = 0.0;
        }
        for row in 0..n {
            (0..row).for_each(|column| basis.swap(row * n + column, column * n + row));
        }
        Some(basis)
    }

    /// The first `index + 1` elements of the triangle's eigenvector. The others are zero.
    fn triangular_eigenvector(&self, index: usize) -> Vec<Number> {
        let value = self.at(index, index);
        // A repeated eigenvalue is moved by its rounding error, as LAPACK moves it.
        let least = (f64::EPSILON * value.l1_norm()).max(LARGE.recip());
        let mut vector = vec![Number::ONE; index + 1];
        for row in (0..index).rev() {
            let terms = self.t[row * (self.n + 1) + 1..].iter().zip(&vector[row + 1..]);
            let sum: Number = terms.map(|(element, weight)| element * weight).sum();
            let gap = value - self.at(row, row);
            vector[row] = sum.fdiv(if gap.l1_norm() < least { least.into() } else { gap });
            let size = vector[row].l1_norm();
            if size > LARGE {
                vector[row..].iter_mut().for_each(|element| *element /= size);
            }
        }
        vector
    }
}

pub(super) fn times_power_of_two(number: Number, exponent: i32) -> Number {
    Number::new(libm::scalbn(number.re, exponent), libm::scalbn(number.im, exponent))
}
