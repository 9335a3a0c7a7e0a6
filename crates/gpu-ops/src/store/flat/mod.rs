//! Exact search of rows that are prepared once and searched many times.
//!
//! Rows are only ever appended. A removed row leaves a tombstone, which searches skip, until there are
//! enough to be worth compacting. So a GPU's copy is brought up to date by uploading what is new.

mod cuda;
mod file;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use self::cuda::Shards;
use super::batch::Batch;
use super::catalog::Catalog;
use super::index::{Structure, VectorIndex};
use super::pages::Paged;
use super::params::SearchParams;
use super::rows::{Stored, expect_dim};
use super::snapshot::Publisher;
use crate::error::Result;
use crate::internal::NeighborsExt;
use crate::internal::ParamsExt;
use crate::placement::{Work, init_gpu_if_required};
use crate::search::HostRows;
use crate::search::{Allowed, Base, Codes, Corpus, Screen};
use crate::{Metric, Neighbors, Rows};

/// The index is compacted when there are fewer live rows than this for each tombstone.
const LIVE_PER_REMOVED: usize = 3;

/// Vectors with ids, for exact search. The hits are those of [`knn`](crate::knn), and come sooner.
///
/// The index holds the rows, and a copy quantised to bytes that rules most of them out of a search. With
/// GPUs, the first search that is worth the copy shards the rows over all of them, where they stay. Rows
/// that fit on none are streamed from the host.
///
/// Rows at the same distance come in the order in which they were added. Of a search's parameters, only
/// the filter matters. [`VectorIndex`] has more methods, for keys, radii and readers on other threads.
///
/// ```
/// use gpu_ops::{FlatIndex, Metric, SearchParams};
///
/// let mut index = FlatIndex::new(2, Metric::L2)?;
/// index.add([70, 50, 90], &[[0.0, 0.0], [3.0, 4.0], [1.0, 0.0]])?;
///
/// let hits = index.search(&[3.0, 3.0], 2, &SearchParams::default())?;
/// assert_eq!((hits[0].id, hits[0].distance), (50, 1.0));
///
/// let hits = index.search(&[3.0, 3.0], 2, &SearchParams::default().filter(|id| id > 50))?;
/// assert_eq!((hits[0].id, hits[1].id), (90, 70));
/// # Ok::<(), gpu_ops::GpuError>(())
/// ```
pub struct FlatIndex {
    screen: Screen,
    catalog: Catalog,
    rows: Paged<f32>,
    centre: Vec<f32>,
    /// The slots that there were when the centre was chosen.
    centred_on: usize,
    codes: Codes,
    shards: Shards,
    publisher: Publisher<Self>,
}

impl FlatIndex {
    /// An empty index of vectors with `dim` elements, which may be up to 65,536.
    pub fn new(dim: usize, metric: Metric) -> Result<Self> {
        expect_dim("FlatIndex", dim)?;
        init_gpu_if_required()?;
        Ok(Self {
            screen: Screen::new(metric, dim),
            catalog: Catalog::default(),
            rows: Paged::new(dim),
            centre: vec![0.0; dim],
            centred_on: 0,
            codes: Codes::new(dim),
            shards: Shards::default(),
            publisher: Publisher::default(),
        })
    }

    /// An index of `rows`, whose ids are their row numbers.
    pub fn from_rows(rows: impl Rows, metric: Metric) -> Result<Self> {
        let rows = HostRows::new(&rows, "from_rows")?;
        let mut index = Self::new(rows.dim, metric)?;
        let batch = Batch::new("from_rows", 0..rows.count as u64, rows, index.fixed_dim())?;
        index.catalog.next_id = batch.ids.len() as u64;
        index.change(&[], &batch)?;
        Ok(index)
    }

    crate::inherent_index_methods!();

    /// The row with `id`, as it was given.
    pub fn get(&self, id: u64) -> Option<&[f32]> {
        self.catalog.ids.slot(id).map(|slot| self.rows.get(slot as usize))
    }

    /// Chooses the centre, and makes all the codes from it. A failure changes nothing.
    fn encode_all(&mut self) -> Result<()> {
        let base = Base::paged(&self.rows);
        let centre = base.centre(self.screen);
        let mut codes = Codes::new(base.dim);
        codes.extend(base, self.screen, &centre)?;
        self.centre = centre;
        self.centred_on = base.len;
        self.codes = codes;
        self.shards = Shards::default();
        Ok(())
    }

    /// Copies the index without its removed rows. A failure changes nothing.
    fn compact(&mut self) -> Result<()> {
        let stored = Stored { ids: &self.catalog.ids, rows: &self.rows };
        let (ids, rows) = stored.compact(&[], &Batch::empty(self.dim()))?;
        let mut compact = Self { rows, ..self.share() };
        compact.catalog.ids = ids;
        compact.encode_all()?;
        *self = Self { publisher: std::mem::take(&mut self.publisher), ..compact };
        Ok(())
    }
}

impl Structure for FlatIndex {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn catalog_mut(&mut self) -> &mut Catalog {
        &mut self.catalog
    }

    fn row_len(&self) -> usize {
        self.rows.width()
    }

    fn read_row(&self, id: u64) -> Result<Option<Cow<'_, [f32]>>> {
        Ok(self.get(id).map(Cow::Borrowed))
    }

    fn fixed_dim(&self) -> Option<usize> {
        Some(self.rows.width())
    }

    fn publisher(&self) -> &Publisher<Self> {
        &self.publisher
    }

    fn share(&self) -> Self {
        Self {
            catalog: self.catalog.clone(),
            rows: self.rows.clone(),
            centre: self.centre.clone(),
            codes: self.codes.clone(),
            shards: self.shards.clone(),
            publisher: Publisher::default(),
            ..*self
        }
    }

    fn nearest(
        &self,
        operation: &'static str,
        queries: &HostRows<'_>,
        k: usize,
        params: &SearchParams<'_>,
    ) -> Result<Neighbors> {
        params.effort()?;
        queries.check(operation, "queries", self.dim())?;
        let queries = queries.as_slice();
        let ids = &self.catalog.ids;

        let allowed = params.row_filter().allowed(ids);
        let k = k.min(allowed.as_deref().map_or(self.len(), Allowed::count));
        let mut neighbors = Neighbors::new(queries.len, k)?;
        if queries.len == 0 || k == 0 {
            return Ok(neighbors);
        }
        let base = Base::paged(&self.rows);
        let screen = self.screen;
        let centre = &self.centre[..];
        let codes = Some(&self.codes);
        let allowed = allowed.as_deref();
        let corpus = Corpus { base, screen, centre, codes, allowed, ids: None };
        let flops = 2.0 * (base.len * base.dim) as f64 * queries.len as f64;
        let work = Work { values: queries.len * (base.dim + 2 * k), flops };
        match self.shards.for_work(&self.rows, work)? {
            Some(shards) => {
                cuda::search(&shards, corpus, (&self.rows, &self.codes), queries, &mut neighbors)?;
            }
            None => corpus.search(queries, &mut neighbors)?,
        }
        for hit in neighbors.hits_mut() {
            hit.id = ids.id(hit.id as u32).expect("searches skip removed rows");
        }
        Ok(neighbors)
    }

    fn change(&mut self, removed: &[u32], added: &Batch<'_>) -> Result<()> {
        // Once there is room for everything, nothing can fail.
        let count = added.ids.len();
        self.catalog.ids.reserve(count)?;
        self.rows.reserve(count)?;
        self.codes.reserve(count)?;
        self.catalog.ids.remove(removed);
        self.catalog.ids.append(&added.ids)?;
        self.rows.extend(&added.values, count)?;

        // Each time the slots double, the centre is chosen again, so that it follows the data. That and
        // compacting need memory. If there is none they are skipped, and the index is still correct.
        let has_many_tombstones = LIVE_PER_REMOVED * (self.rows.len() - self.len()) > self.len();
        if has_many_tombstones && self.compact().is_ok() {
            return Ok(());
        }
        if self.rows.len() > 2 * self.centred_on && self.encode_all().is_ok() {
            return Ok(());
        }
        self.codes.extend(Base::paged(&self.rows), self.screen, &self.centre)
    }
}

impl VectorIndex for FlatIndex {
    fn metric(&self) -> Metric {
        self.screen.metric
    }

    fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Self::save(self, path)
    }

    fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load(path)
    }
}

impl fmt::Debug for FlatIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FlatIndex")
            .field("len", &self.len())
            .field("dim", &self.dim())
            .field("metric", &self.metric())
            .finish_non_exhaustive()
    }
}
