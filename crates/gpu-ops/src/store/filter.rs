//! Which rows a search may return.

use std::borrow::Borrow;
use std::fmt;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwapOption;
use foldhash::HashSet;

use super::ids::Ids;
pub use crate::search::Allowed;

/// Looking an id up in an index costs about as much as this many membership tests of a set.
const TESTS_PER_LOOKUP: usize = 2;
/// Once this many sampled rows have passed, their share is known to within about a fifth.
const ENOUGH_PASSED: usize = 24;
/// A sample takes at most one row in this many. If too few of those pass, every row is tested.
const ROWS_PER_SAMPLED: usize = 32;

/// A prepared filter: the ids that a search may return, for [`SearchParams::only`](crate::SearchParams::only).
///
/// A search then need not test every row. The set caches its rows' slots in the index that it was last
/// used with, so reuse it. Clones share that cache, and ids that an index lacks are ignored.
///
/// ```
/// use gpu_ops::{FlatIndex, IdSet, Metric, SearchParams};
///
/// let index = FlatIndex::from_rows(&[[0.0], [10.0], [20.0]], Metric::L2)?;
/// let in_stock = IdSet::from_iter([1, 2, 99]);
/// assert_eq!(index.search(&[0.0], 1, &SearchParams::default().only(&in_stock))?[0].id, 1);
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
#[derive(Clone, Default)]
pub struct IdSet(Arc<Members>);

#[derive(Default)]
struct Members {
    ids: HashSet<u64>,
    /// Their slots, and the [version](Ids::version) for which those hold.
    slots: ArcSwapOption<(u64, Arc<Allowed>)>,
}

impl IdSet {
    /// The number of ids.
    pub fn len(&self) -> usize {
        self.0.ids.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `id` is one of them.
    #[inline]
    pub fn contains(&self, id: u64) -> bool {
        self.0.ids.contains(&id)
    }

    fn allowed(&self, ids: &Ids) -> Arc<Allowed> {
        if let Some((version, allowed)) = self.0.slots.load().as_deref()
            && *version == ids.version()
        {
            return allowed.clone();
        }
        let allowed = Arc::new(if TESTS_PER_LOOKUP * self.len() < ids.slots() {
            Allowed::only(ids.slots(), self.0.ids.iter().filter_map(|&id| ids.slot(id)))
        } else {
            ids.passing(ids.all_live(), |id| self.contains(id))
        });
        self.0.slots.store(Some(Arc::new((ids.version(), allowed.clone()))));
        allowed
    }
}

impl<I: Borrow<u64>> FromIterator<I> for IdSet {
    fn from_iter<T: IntoIterator<Item = I>>(ids: T) -> Self {
        let ids = ids.into_iter().map(|id| *id.borrow()).collect();
        Self(Arc::new(Members { ids, slots: ArcSwapOption::empty() }))
    }
}

impl fmt::Debug for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdSet").field("len", &self.len()).finish_non_exhaustive()
    }
}

/// A row passes if it is in the set, where there is one, and meets the predicate, where there is one.
#[derive(Clone, Default)]
pub struct Filter<'a> {
    set: Option<IdSet>,
    predicate: Option<Arc<dyn Fn(u64) -> bool + Send + Sync + 'a>>,
}

impl<'a> Filter<'a> {
    /// Passes only what `predicate` passes too.
    #[must_use]
    pub fn and(self, predicate: impl Fn(u64) -> bool + Send + Sync + 'a) -> Self {
        let predicate: Arc<dyn Fn(u64) -> bool + Send + Sync> = match self.predicate {
            Some(earlier) => Arc::new(move |id| earlier(id) && predicate(id)),
            None => Arc::new(predicate),
        };
        Self { predicate: Some(predicate), ..self }
    }

    /// Passes only members of `set`.
    #[must_use]
    pub fn within(mut self, set: IdSet) -> Self {
        // Of two sets, a search iterates over the smaller and tests membership of the larger.
        let (smaller, larger) = match self.set.take() {
            None => return Self { set: Some(set), ..self },
            Some(earlier) if earlier.len() <= set.len() => (earlier, set),
            Some(earlier) => (set, earlier),
        };
        Self { set: Some(smaller), ..self }.and(move |id| larger.contains(id))
    }

    /// Whether it passes every row.
    #[inline]
    pub fn is_unfiltered(&self) -> bool {
        self.set.is_none() && self.predicate.is_none()
    }

    /// Whether it passes `id`.
    #[inline]
    pub fn passes(&self, id: u64) -> bool {
        self.set.as_ref().is_none_or(|set| set.contains(id))
            && self.predicate.as_ref().is_none_or(|predicate| predicate(id))
    }

    /// The slots that a search may return, or `None` if that is all of them.
    pub fn allowed(&self, ids: &Ids) -> Option<Arc<Allowed>> {
        let members = self.set.as_ref().map(|set| set.allowed(ids));
        match &self.predicate {
            Some(predicate) => {
                let candidates = members.map_or_else(|| ids.all_live(), Arc::unwrap_or_clone);
                Some(Arc::new(ids.passing(candidates, &**predicate)))
            }
            None if members.is_none() && ids.live() < ids.slots() => Some(Arc::new(ids.all_live())),
            None => members,
        }
    }
}

/// A filter applied to one index. The rows that pass are only estimated until a search needs them all.
#[derive(Debug)]
pub struct Selection<'a> {
    /// What was asked for.
    pub filter: &'a Filter<'a>,
    /// The hits that were asked for, or the rows that pass if those are fewer.
    pub k: usize,
    /// About how many rows pass.
    pub passing: usize,
    /// The calls of a predicate that [`allowed`](Self::allowed) takes.
    pub predicate_calls: usize,
    ids: &'a Ids,
    allowed: OnceLock<Option<Arc<Allowed>>>,
}

impl<'a> Selection<'a> {
    /// Tests `filter` on a sample of the rows, or on all of them if few pass.
    pub fn new(filter: &'a Filter<'a>, ids: &'a Ids, k: usize) -> Self {
        let live = ids.live();
        let allowed = OnceLock::new();
        let mut this =
            Self { filter, k: k.min(live), passing: live, predicate_calls: 0, ids, allowed };
        if filter.is_unfiltered() {
            return this;
        }
        let candidates = filter.set.as_ref().map_or(live, |set| set.len().min(live));
        let is_small = candidates <= live / ROWS_PER_SAMPLED;
        let estimate = if is_small { None } else { this.estimate() };
        match estimate {
            Some(passing) => {
                this.passing = passing.max(this.k);
                this.predicate_calls = if filter.predicate.is_some() { candidates } else { 0 };
            }
            None => this.passing = this.allowed().map_or(live, Allowed::count),
        }
        this.k = this.k.min(this.passing);
        this
    }

    /// The rows that pass, judging by a sample. It is `None` unless at least `k` of those do.
    fn estimate(&self) -> Option<usize> {
        let slots = self.ids.slots() as u64;
        let stride = spreading_stride(self.ids.slots()) as u64;
        let (mut slot, mut passed) = (0, 0);
        for tested in 1..=self.ids.slots() / ROWS_PER_SAMPLED {
            slot += stride;
            slot -= if slot >= slots { slots } else { 0 };
            passed += u64::from(self.ids.id(slot as u32).is_some_and(|id| self.filter.passes(id)));
            if passed >= self.k.max(ENOUGH_PASSED) as u64 {
                return Some(self.ids.live().min((passed * slots / tested as u64) as usize));
            }
        }
        None
    }

    /// The slots that a search may return, or `None` if that is all of them.
    pub fn allowed(&self) -> Option<&Allowed> {
        self.allowed.get_or_init(|| self.filter.allowed(self.ids)).as_deref()
    }
}

/// A stride that is coprime to `len`, so that it visits each number once, and any run of its steps is
/// evenly spread.
pub fn spreading_stride(len: usize) -> usize {
    const INVERSE_GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
    let is_coprime = |&stride: &usize| {
        let mut a = len;
        let mut b = stride;
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    ((len as f64 * INVERSE_GOLDEN_RATIO) as usize..len).find(is_coprime).unwrap_or(1)
}

impl fmt::Debug for Filter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter")
            .field("set", &self.set)
            .field("has_predicate", &self.predicate.is_some())
            .finish()
    }
}
