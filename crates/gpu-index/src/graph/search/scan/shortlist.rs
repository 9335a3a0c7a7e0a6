//! The rows that may be among each query's hits, and the terms that the next row must pass.

use std::collections::BinaryHeap;

use super::bounds::{Bounds, Query, QueryTerms};
use super::products::GROUP_QUERIES;
use crate::graph::Scored;
use crate::space::{Code, Norms};

struct Shortlist {
    query: Query,
    /// The `k` least upper bounds so far.
    upper_bounds: BinaryHeap<Scored>,
    /// The greatest of those, once there are `k`.
    limit: f32,
    /// Slots with their lower bounds. None if codes cannot find this query's hits.
    rows: Option<Vec<Scored>>,
    /// The length at which `rows` is next cleared of those that `limit` has ruled out.
    clear_at: usize,
}

pub struct Shortlists {
    pub bounds: Bounds,
    k: usize,
    /// A list that keeps more rows than this is given up.
    pub max_rows: usize,
    /// The lists that have not been given up.
    open: usize,
    lists: Vec<Shortlist>,
    /// Each term for each query, padded to a whole group with terms that pass nothing.
    pub terms: [Vec<f32>; 4],
}

impl Shortlists {
    /// Lists for this many `queries`, which are still to be [pushed](Self::push).
    pub fn new(bounds: Bounds, queries: usize, k: usize) -> Self {
        let terms = Bounds::NOTHING.map(|term| vec![term; queries.next_multiple_of(GROUP_QUERIES)]);
        Self { bounds, k, max_rows: usize::MAX, open: 0, lists: Vec::new(), terms }
    }

    pub fn push(&mut self, code: Code<'_>, has_code: bool) {
        let query = self.bounds.query(code);
        let upper_bounds = BinaryHeap::new();
        let rows = has_code.then(Vec::new);
        self.open += usize::from(has_code);
        let clear_at = 8 * self.k + 64;
        self.lists.push(Shortlist { query, upper_bounds, limit: f32::INFINITY, rows, clear_at });
        self.renew_terms(self.lists.len() - 1);
    }

    pub fn are_all_given_up(&self) -> bool {
        self.open == 0
    }

    #[inline(always)]
    pub fn terms_of(&self, query: usize) -> QueryTerms {
        let [scale, a, b, limit] = &self.terms;
        [scale[query], a[query], b[query], limit[query]]
    }

    /// The slots that may be among the hits of `query`, unless its list was given up.
    pub fn slots(&self, query: usize) -> Option<impl Iterator<Item = u32>> {
        let list = &self.lists[query];
        let rows = list.rows.as_ref()?;
        Some(rows.iter().filter(|row| row.score() <= list.limit).map(|row| row.node()))
    }

    /// Adds the row in `slot`, which has passed the test, to the list of `query`, and tightens that
    /// list's limit.
    #[inline(never)]
    pub fn examine(&mut self, query: usize, slot: u32, norms: Norms, twice_product: f32) {
        let list = &mut self.lists[query];
        let [lower, upper] = self.bounds.between(list.query, norms, twice_product);
        let rows = match &mut list.rows {
            Some(rows) if lower <= list.limit => rows,
            _ => return,
        };
        rows.push(Scored::new(lower, slot));
        if rows.len() >= list.clear_at {
            rows.retain(|row| row.score() <= list.limit);
            list.clear_at = list.clear_at.max(2 * rows.len());
            if rows.len() > self.max_rows {
                list.rows = None;
                self.open -= 1;
                return self.renew_terms(query);
            }
        }
        if upper < list.limit {
            if list.upper_bounds.len() < self.k {
                list.upper_bounds.push(Scored::new(upper, slot));
            } else if let Some(mut greatest) = list.upper_bounds.peek_mut() {
                *greatest = Scored::new(upper, slot);
            }
            if list.upper_bounds.len() == self.k {
                list.limit =
                    list.upper_bounds.peek().map_or(list.limit, |greatest| greatest.score());
                self.renew_terms(query);
            }
        }
    }

    fn renew_terms(&mut self, query: usize) {
        let list = &self.lists[query];
        let own = match list.rows {
            Some(_) => self.bounds.query_terms(list.query, list.limit),
            None => Bounds::NOTHING,
        };
        self.terms.iter_mut().zip(own).for_each(|(terms, term)| terms[query] = term);
    }
}
