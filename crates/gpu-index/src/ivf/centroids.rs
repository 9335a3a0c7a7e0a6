//! The lists' centroids, and finding the nearest of them.
//!
//! Each centroid is stored as a seven-bit code, and is defined to be exactly what that decodes to. So
//! rows and queries are compared with the centroids by products of bytes.

use crate::Result;
use crate::array::ndarray::{Array2, ArrayView2};
use crate::driver::internal::bytes::Dot;
use crate::driver::internal::simd::*;
use crate::ops::{KMeansOptions, kmeans};
use crate::space::frame::{self, CHUNK};
use crate::space::{Code, Norms};

/// If there are many more centroids than this, a row is compared with only about this many.
const CANDIDATES: usize = 640;
const CENTROIDS_PER_GROUP: usize = 32;
/// Grouping the centroids is worthwhile if there are this many rows to assign for each.
const ROWS_TO_GROUP_FOR: usize = 8;

#[derive(Clone, Debug)]
pub struct Centroids {
    code_len: usize,
    pub codes: Vec<u8>,
    /// A `factor` of 0 marks the number of a list that has gone, which a new one may take.
    pub norms: Vec<Norms>,
    /// How many are not vacant. Every search needs this, so it is kept up to date and not counted.
    in_use: usize,
}

impl Centroids {
    pub fn new(code_len: usize, codes: Vec<u8>, norms: Vec<Norms>) -> Self {
        let in_use = norms.iter().filter(|norms| norms.factor != 0.0).count();
        Self { code_len, codes, norms, in_use }
    }

    /// The codes of `points`, which are in the frame.
    pub fn of(points: ArrayView2<'_, f32>) -> Self {
        let mut centroids = Self::new(points.ncols(), Vec::new(), Vec::new());
        for (number, point) in (0..).zip(points.rows()) {
            centroids.set(number, &point.to_vec());
        }
        centroids
    }

    pub fn len(&self) -> usize {
        self.norms.len()
    }

    pub fn is_vacant(&self, number: u32) -> bool {
        self.norms[number as usize].factor == 0.0
    }

    /// The numbers of the centroids that are not vacant.
    pub fn numbers(&self) -> impl Iterator<Item = u32> + use<'_> {
        (0..self.len() as u32).filter(|&number| !self.is_vacant(number))
    }

    pub fn in_use(&self) -> usize {
        self.in_use
    }

    /// The first that is vacant, or else the next.
    pub fn free_number(&self) -> u32 {
        self.norms.iter().take_while(|norms| norms.factor != 0.0).count() as u32
    }

    #[inline(always)]
    pub fn code(&self, number: u32) -> Code<'_> {
        let bytes = &self.codes[number as usize * self.code_len..][..self.code_len];
        Code { bytes, norms: self.norms[number as usize] }
    }

    /// Replaces the centroid `number`, or appends it if that is the next. `write` fills in its code, and gives its norms.
    fn replace(&mut self, number: u32, write: impl FnOnce(&mut [u8]) -> Norms) {
        let index = number as usize;
        let len = self.len().max(index + 1);
        self.codes.resize(len * self.code_len, 0);
        self.norms.resize(len, Norms::default());

        self.in_use -= usize::from(!self.is_vacant(number));
        self.norms[index] = write(&mut self.codes[index * self.code_len..][..self.code_len]);
        self.in_use += usize::from(!self.is_vacant(number));
    }

    pub fn set(&mut self, number: u32, point: &[f32]) {
        self.replace(number, |bytes| Norms {
            factor: 1.0,
            ..dispatch!(simd => frame::round(simd, point, bytes))
        });
    }

    pub fn copy(&mut self, from: u32, to: u32) {
        let Code { bytes, norms } = self.code(from);
        let source = bytes.to_vec();
        self.replace(to, |bytes| {
            bytes.copy_from_slice(&source);
            norms
        });
    }

    pub fn vacate(&mut self, number: u32) {
        self.replace(number, |bytes| {
            bytes.fill(0);
            Norms::default()
        });
    }

    /// Writes twice the product of `code` with each centroid.
    #[inline(always)]
    pub fn twice_products<S: Simd>(
        &self,
        tokens: (S, impl Dot<S>),
        code: Code<'_>,
        out: &mut Vec<f32>,
    ) {
        out.resize(self.len(), 0.0);
        let (fours, rest) = out.as_chunks_mut::<4>();
        let first_of_rest = 4 * fours.len() as u32;
        for (at, products) in (0..).step_by(4).zip(fours) {
            let four = [self.code(at), self.code(at + 1), self.code(at + 2), self.code(at + 3)];
            *products = code.twice_products(tokens, four);
        }
        for (at, product) in (first_of_rest..).zip(rest) {
            [*product] = code.twice_products(tokens, [self.code(at)]);
        }
    }

    /// The nearest of `best` and the `candidates`, with its squared distance less the square of `code`.
    #[inline(always)]
    fn nearest<S: Simd>(
        &self,
        tokens: (S, impl Dot<S>),
        code: Code<'_>,
        candidates: &[u32],
        mut best: (f32, u32),
    ) -> (f32, u32) {
        for some in candidates.chunks(4) {
            let numbers: [u32; 4] =
                some.try_into().unwrap_or_else(|_| std::array::from_fn(|at| some[at % some.len()]));
            let four = [
                self.code(numbers[0]),
                self.code(numbers[1]),
                self.code(numbers[2]),
                self.code(numbers[3]),
            ];
            let products = code.twice_products(tokens, four);
            for at in 0..4 {
                let score = four[at].norms.square - products[at];
                if score < best.0 {
                    best = (score, numbers[at]);
                }
            }
        }
        best
    }

    /// A row of coordinates for each of `numbers`.
    fn points(&self, numbers: &[u32]) -> Array2<f32> {
        let mut points = Array2::zeros((numbers.len(), self.code_len));
        let all = points.as_slice_mut().expect("a new array is contiguous");
        dispatch!(simd => for (point, &number) in all.chunks_mut(self.code_len).zip(numbers) {
            let code = self.code(number);
            for (values, chunk) in point.chunks_mut(CHUNK).zip(code.bytes.as_chunks().0) {
                for (quarter, values) in (0..).zip(values.as_chunks_mut().0) {
                    (frame::unpack(simd, chunk, quarter) * code.norms.step).store_array(values);
                }
            }
        });
        points
    }
}

/// Chooses a list for each row.
///
/// The number of lists grows with the rows, so comparing each row with every centroid would make a build
/// superlinear. Many centroids are therefore clustered into groups, and a row is compared only with
/// those of its nearest groups.
pub struct Router {
    /// The groups' own centroids, if there are several.
    centres: Option<Centroids>,
    groups: Vec<Vec<u32>>,
}

/// Reused from row to row.
#[derive(Default)]
pub struct Route {
    products: Vec<f32>,
    order: Vec<(f32, usize)>,
}

impl Router {
    /// A router that chooses among `lists`, which is not empty.
    pub fn among(lists: Vec<u32>) -> Self {
        Self { centres: None, groups: vec![lists] }
    }

    /// A router that suits assigning `rows` rows. At least one centroid must be in use.
    pub fn new(centroids: &Centroids, rows: usize, seed: u64) -> Result<Self> {
        let lists: Vec<_> = centroids.numbers().collect();
        if 2 * lists.len() <= 3 * CANDIDATES || rows < ROWS_TO_GROUP_FOR * lists.len() {
            return Ok(Self::among(lists));
        }
        let mut groups = vec![Vec::new(); lists.len() / CENTROIDS_PER_GROUP];
        let fit =
            kmeans(&centroids.points(&lists), groups.len(), &KMeansOptions::default().seed(seed))?;
        for (&list, group) in lists.iter().zip(fit.labels) {
            groups[group as usize].push(list);
        }
        Ok(Self { centres: Some(Centroids::of(fit.centroids.view())), groups })
    }

    #[inline(always)]
    pub fn list_for<S: Simd>(
        &self,
        tokens: (S, impl Dot<S>),
        centroids: &Centroids,
        code: Code<'_>,
        route: &mut Route,
    ) -> u32 {
        let mut best = (f32::INFINITY, self.groups[0][0]);
        let Some(centres) = &self.centres else {
            return centroids.nearest(tokens, code, &self.groups[0], best).1;
        };
        let Route { products, order } = route;
        centres.twice_products(tokens, code, products);
        order.clear();
        order.extend(
            centres
                .norms
                .iter()
                .zip(&*products)
                .map(|(norms, product)| norms.square - product)
                .zip(0..),
        );
        let nearest = CANDIDATES / CENTROIDS_PER_GROUP;
        order.select_nth_unstable_by(nearest, |a, b| a.0.total_cmp(&b.0));
        for &(_, group) in &order[..nearest] {
            best = centroids.nearest(tokens, code, &self.groups[group], best);
        }
        best.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_centroids_that_are_added_replaced_and_vacated() {
        let mut centroids = Centroids::of(Array2::ones((3, CHUNK)).view());
        centroids.set(1, &[2.0; CHUNK]);
        centroids.copy(0, 3);
        assert_eq!(centroids.in_use(), 4);
        centroids.vacate(2);
        centroids.vacate(2);
        assert_eq!(centroids.in_use(), 3);
        let reloaded = Centroids::new(CHUNK, centroids.codes.clone(), centroids.norms.clone());
        assert_eq!(reloaded.in_use(), 3);
        centroids.set(centroids.free_number(), &[3.0; CHUNK]);
        assert_eq!(centroids.in_use(), 4);
    }
}
