//! Exact search of rows that are prepared once and searched many times.
//!
//! Rows are only ever appended. A removed row keeps its slot, which searches skip, until enough have gone
//! to repay closing the gaps. So a GPU's copy is brought up to date by uploading what is new.

mod cuda;
mod file;

use std::borrow::Borrow;
use std::fmt;

use self::cuda::Shards;
use super::column::Column;
use super::column_names::ColumnNames;
use super::ids::{Ids, distinct};
use super::params::SearchParams;
use super::rows::{Stored, expect_dim, ids_for};
use crate::driver::{self, DeviceChoice};
use crate::error::Result;
use crate::placement::Work;
use crate::search::{Allowed, Codes, Corpus, RowSlice, Screen};
use crate::{Hit, HostRows, Metric, Neighbors, Rows};

/// The gaps are closed when there are fewer live rows than this for each removed one.
const LIVE_PER_REMOVED: usize = 3;

/// Vectors with ids, for exact search. The hits are those of [`knn`](crate::knn), and come sooner.
///
/// The index holds the rows, and a copy in bytes that rules most of them out of a search. With GPUs, the
/// first search that repays it shares the rows out among all of them, where they stay. Those that fit on
/// none are streamed from the host.
///
/// Searches take `&self` and may run on many threads. An update that fails changes nothing.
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
    dim: usize,
    screen: Screen,
    ids: Ids,
    values: Column<f32>,
    centre: Vec<f32>,
    /// The slots that there were when the centre was chosen.
    centred_on: usize,
    codes: Codes,
    shards: Shards,
    column_names: ColumnNames,
}

impl FlatIndex {
    /// An empty index of vectors with `dim` elements, which may be up to 65,536.
    pub fn new(dim: usize, metric: Metric) -> Result<Self> {
        expect_dim("FlatIndex", dim)?;
        if DeviceChoice::current()?.requires_gpu() {
            driver::init()?;
        }
        Ok(Self {
            dim,
            screen: Screen::new(metric, dim),
            ids: Ids::default(),
            values: Column::default(),
            centre: vec![0.0; dim],
            centred_on: 0,
            codes: Codes::new(dim),
            shards: Shards::default(),
            column_names: ColumnNames::default(),
        })
    }

    /// An index of `rows`, whose ids are their row numbers.
    pub fn from_rows(rows: impl Rows, metric: Metric) -> Result<Self> {
        let rows = HostRows::new(&rows, "from_rows")?;
        let mut index = Self::new(rows.dim, metric)?;
        let ids = ids_for("from_rows", 0..rows.count as u64, &rows, index.dim)?;
        index.append(&ids, &rows.values, &[]).map(|()| index)
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ids.live()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of a vector.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// How distances are measured.
    pub fn metric(&self) -> Metric {
        self.screen.metric
    }

    /// The name of each element of a vector, if they have been set.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.get()
    }

    /// Names the elements of a vector, as a table's header does. There must be [`dim`](Self::dim) names.
    /// They are saved with the index, and no search looks at them.
    pub fn set_column_names(&mut self, names: Vec<String>) -> Result<()> {
        self.column_names = ColumnNames::new(names, self.dim())?;
        Ok(())
    }

    /// The ids, in the order in which their rows were added.
    pub fn ids(&self) -> impl Iterator<Item = u64> + Clone {
        self.ids.iter().map(|(_, id)| id)
    }

    /// Whether a row has this id.
    pub fn contains(&self, id: u64) -> bool {
        self.ids.slot(id).is_some()
    }

    /// The row with this id, as it was given.
    pub fn get(&self, id: u64) -> Option<&[f32]> {
        self.ids.slot(id).map(|slot| self.stored().as_slice().row(slot as usize))
    }

    /// The `k` rows nearest to `query`, nearest first, or all of them if there are fewer.
    ///
    /// Rows at the same distance come in the order in which they were added. Of `params`, only the filter
    /// matters.
    pub fn search(&self, query: &[f32], k: usize, params: &SearchParams) -> Result<Vec<Hit>> {
        Ok(self.nearest("search", query, k, params)?[0].to_vec())
    }

    /// [`search`](Self::search) for each row of `queries`, and several times quicker than one at a time.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric, SearchParams};
    /// let index = FlatIndex::from_rows(&[[0.0], [10.0], [20.0]], Metric::L2)?;
    /// let neighbors = index.search_batch(&[[19.0], [2.0]], 1, &SearchParams::default())?;
    /// assert_eq!((neighbors[0][0].id, neighbors[1][0].id), (2, 0));
    /// # Ok::<(), gpu_ops::GpuError>(())
    /// ```
    pub fn search_batch(
        &self,
        queries: impl Rows,
        k: usize,
        params: &SearchParams,
    ) -> Result<Neighbors> {
        self.nearest("search_batch", queries, k, params)
    }

    /// Adds `rows`, one for each of `ids`. An id that is here already, or is given twice, is an error.
    pub fn add(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        let rows = HostRows::new(&rows, "add")?;
        let ids = ids_for("add", ids, &rows, self.dim)?;
        self.ids.expect_absent(&ids)?;
        self.append(&ids, &rows.values, &[])
    }

    /// Like [`add`](Self::add), but an id that is here already gets its new row.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric};
    /// let mut index = FlatIndex::from_rows(&[[0.0], [10.0]], Metric::L2)?;
    /// index.upsert([1, 7], &[[11.0], [70.0]])?;
    /// index.remove([0])?;
    /// assert!(index.ids().eq([1, 7]) && index.get(1) == Some(&[11.0][..]));
    /// # Ok::<(), gpu_ops::GpuError>(())
    /// ```
    pub fn upsert(
        &mut self,
        ids: impl IntoIterator<Item: Borrow<u64>>,
        rows: impl Rows,
    ) -> Result<()> {
        let rows = HostRows::new(&rows, "upsert")?;
        let ids = ids_for("upsert", ids, &rows, self.dim)?;
        let replaced: Vec<_> = ids.iter().filter_map(|&id| self.ids.slot(id)).collect();
        self.append(&ids, &rows.values, &replaced)
    }

    /// Removes the rows with these ids. An id that is not here, or is given twice, is an error.
    pub fn remove(&mut self, ids: impl IntoIterator<Item: Borrow<u64>>) -> Result<()> {
        let slots = self.ids.find(&distinct(ids, self.len())?)?;
        self.append(&[], &[], &slots)
    }

    fn nearest(
        &self,
        operation: &'static str,
        queries: impl Rows,
        k: usize,
        params: &SearchParams,
    ) -> Result<Neighbors> {
        params.effort()?;
        let queries = HostRows::new(&queries, operation)?;
        queries.check(operation, "queries", self.dim)?;
        let queries = queries.as_slice();

        let allowed = self.ids.allowed(params);
        let k = k.min(allowed.as_ref().map_or(self.len(), Allowed::count));
        let mut neighbors = Neighbors::new(queries.len, k)?;
        if queries.len == 0 || k == 0 {
            return Ok(neighbors);
        }
        let (base, screen, centre) = (self.stored().as_slice(), self.screen, &self.centre[..]);
        let (codes, allowed) = (Some(&self.codes), allowed.as_ref());
        let corpus = Corpus { base, screen, centre, codes, allowed, ids: None };
        let flops = 2.0 * base.values.len() as f64 * queries.len as f64;
        let work = Work { values: queries.len * (self.dim + 2 * k), flops };
        match self.shards.for_work(base, work)? {
            Some(shards) => cuda::search(shards, corpus, &self.codes, queries, &mut neighbors)?,
            None => corpus.search(queries, &mut neighbors)?,
        }
        for hit in neighbors.hits_mut() {
            hit.id = self.ids.id(hit.id as u32).expect("searches skip removed rows");
        }
        Ok(neighbors)
    }

    fn stored(&self) -> Stored<'_> {
        Stored { ids: &self.ids, values: &self.values, dim: self.dim }
    }

    /// Removes the rows in the slots `replaced`, and appends new ones.
    fn append(&mut self, ids: &[u64], values: &[f32], replaced: &[u32]) -> Result<()> {
        // Once there is room for everything, nothing can fail.
        let first = self.ids.slots();
        self.ids.reserve(ids.len())?;
        self.values.reserve(values.len())?;
        self.codes.reserve(first + ids.len())?;
        self.ids.remove(replaced)?;
        self.ids.append(ids)?;
        self.values.extend(values)?;

        // Closing the gaps takes memory. Without it the index stays as it is, and is as right.
        let crowded = LIVE_PER_REMOVED * (self.ids.slots() - self.len()) > self.len();
        let compact = || Self::of(self.dim, self.metric(), self.live_rows()?);
        match crowded.then(compact) {
            Some(Ok(compact)) => {
                *self = Self { column_names: self.column_names.clone(), ..compact }
            }
            _ => self.encode_from(first),
        }
        Ok(())
    }

    /// An index of ids and rows that are known to be sound.
    fn of(dim: usize, metric: Metric, (ids, values): (Ids, Column<f32>)) -> Result<Self> {
        let mut index = Self { ids, values, ..Self::new(dim, metric)? };
        index.codes.reserve(index.ids.slots())?;
        index.encode_from(0);
        Ok(index)
    }

    /// A copy of the ids and rows, without the removed ones.
    fn live_rows(&self) -> Result<(Ids, Column<f32>)> {
        self.stored().compact(&[], (&[], &[]))
    }

    /// Makes the codes of the slots from `first` on. Each time the slots double, the centre is chosen
    /// again and all the codes with it, so that it follows the data.
    fn encode_from(&mut self, mut first: usize) {
        let rows = RowSlice { values: &self.values, len: self.ids.slots(), dim: self.dim };
        if rows.len > 2 * self.centred_on {
            self.centre = rows.centre(self.screen);
            (first, self.centred_on, self.shards) = (0, rows.len, Shards::default());
        }
        self.codes.encode(rows, first..rows.len, self.screen, &self.centre);
        self.shards.grow_to(rows.len);
    }
}

impl fmt::Debug for FlatIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("FlatIndex").field("len", &self.len()).field("dim", &self.dim))
            .field("metric", &self.metric())
            .finish_non_exhaustive()
    }
}
