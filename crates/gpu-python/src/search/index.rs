//! An index of any kind. Updates hold a lock, and searches use snapshots, so they never wait.

use std::path::PathBuf;
use std::sync::Mutex;

use gpu_accel::driver::internal::lock;
use gpu_accel::index::{GraphIndex, IndexFileLock, IvfIndex};
use gpu_accel::ops::store::index::Structure;
use gpu_accel::ops::{self, FlatIndex, IdSet, IndexReader, SearchParams, VectorIndex};
use pyo3::prelude::*;

use super::rows::HostRows;
use super::{table, to_arrays};
use crate::array::{Array, cpu};
use crate::error::{Result, type_error};
use crate::interpreter::{detach, items};

enum Kind<F, G, I> {
    Flat(F),
    Graph(G),
    Ivf(I),
}

macro_rules! any_kind {
    ($kind:expr, $index:pat => $body:expr) => {
        match $kind {
            Kind::Flat($index) => $body,
            Kind::Graph($index) => $body,
            Kind::Ivf($index) => $body,
        }
    };
}

/// Evaluates an expression that is right for both approximate indexes, or `$flat` for the exact one.
macro_rules! approximate {
    ($kind:expr, $index:pat => $body:expr, $flat:expr) => {
        match $kind {
            Kind::Flat(_) => $flat,
            Kind::Graph($index) => $body,
            Kind::Ivf($index) => $body,
        }
    };
}

fn only_approximate() -> Result<()> {
    Err(type_error("an exact index has no use for that"))
}

struct Shared<I> {
    writer: Box<Mutex<I>>,
    reader: IndexReader<I>,
}

impl<I: VectorIndex> Shared<I> {
    fn new(index: I) -> Self {
        let reader = index.reader();
        Self { writer: Box::new(Mutex::new(index)), reader }
    }
}

/// Rows by their ids, or by their keys.
#[derive(FromPyObject)]
enum Names {
    Ids(Vec<u64>),
    Keys(Vec<String>),
}

#[pyclass(module = "gpu_accel._core", frozen)]
pub struct Index(Kind<Shared<FlatIndex>, Shared<GraphIndex>, Shared<IvfIndex>>);

impl Index {
    pub fn of_graph(graph: GraphIndex) -> Self {
        Self(Kind::Graph(Shared::new(graph)))
    }

    pub fn of_ivf(ivf: IvfIndex) -> Self {
        Self(Kind::Ivf(Shared::new(ivf)))
    }
}

#[pymethods]
impl Index {
    /// A flat index of the rows in `blocks`, each with its ids. Taking the next block runs Python's code.
    #[staticmethod]
    fn flat(blocks: &Bound<'_, PyAny>, dim: usize, metric: &str) -> Result<Self> {
        let mut index = FlatIndex::new(dim, metric.parse()?)?;
        for block in items(blocks)? {
            let (rows, ids): (HostRows, Vec<u64>) = block?.extract()?;
            let (rows, first) = (rows.view()?, index.len());
            detach(blocks.py(), || index.add(ids, rows))
                .map_err(|error| error.offset_row(first))?;
        }
        Ok(Self(Kind::Flat(Shared::new(index))))
    }

    #[getter]
    fn kind(&self) -> &'static str {
        match self.0 {
            Kind::Flat(_) => "flat",
            Kind::Graph(_) => "graph",
            Kind::Ivf(_) => "ivf",
        }
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        detach(py, || {
            Ok(if FlatIndex::is_stored_at(&path) {
                Self(Kind::Flat(Shared::new(FlatIndex::load(path)?)))
            } else if IvfIndex::is_stored_at(&path) {
                Self::of_ivf(IvfIndex::load(path)?)
            } else {
                Self::of_graph(GraphIndex::load(path)?)
            })
        })
    }

    /// An IVF index remembers its file, so its writer saves it. The others are saved while updates go on.
    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        let Kind::Ivf(ivf) = &self.0 else { return self.snapshot().save(py, path) };
        Ok(detach(py, || lock(&ivf.writer).save(path))?)
    }

    fn refresh(&self, py: Python<'_>) -> Result<bool> {
        let Kind::Ivf(ivf) = &self.0 else { return Ok(false) };
        Ok(detach(py, || lock(&ivf.writer).refresh())?)
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot(match &self.0 {
            Kind::Flat(flat) => Kind::Flat(flat.reader.snapshot()),
            Kind::Graph(graph) => Kind::Graph(graph.reader.snapshot()),
            Kind::Ivf(ivf) => Kind::Ivf(ivf.reader.snapshot()),
        })
    }

    /// An index with the same rows that changes on its own. The two share the memory that neither changes.
    fn copy(&self, py: Python<'_>) -> Self {
        detach(py, || {
            Self(match &self.snapshot().0 {
                Kind::Flat(flat) => Kind::Flat(Shared::new(flat.share())),
                Kind::Graph(graph) => Kind::Graph(Shared::new(graph.share())),
                Kind::Ivf(ivf) => Kind::Ivf(Shared::new(ivf.share())),
            })
        })
    }

    /// Gives the rows' ids.
    fn add(
        &self,
        py: Python<'_>,
        rows: HostRows,
        names: Option<Names>,
        may_replace: bool,
    ) -> Result<Vec<u64>> {
        let rows = rows.view()?;
        detach(py, || {
            any_kind!(&self.0, index => {
                let index = &mut *lock(&index.writer);
                Ok(match (names, may_replace) {
                    (None, _) => index.add_rows(rows)?.collect(),
                    (Some(Names::Ids(ids)), false) => index.add(&ids, rows).map(|()| ids)?,
                    (Some(Names::Ids(ids)), true) => index.upsert(&ids, rows).map(|()| ids)?,
                    (Some(Names::Keys(keys)), false) => index.add_keyed(keys, rows)?,
                    (Some(Names::Keys(keys)), true) => index.upsert_keyed(keys, rows)?,
                })
            })
        })
    }

    fn remove(&self, py: Python<'_>, names: Names) -> Result<()> {
        Ok(detach(py, || {
            any_kind!(&self.0, index => match names {
                Names::Ids(ids) => lock(&index.writer).remove(ids),
                Names::Keys(keys) => lock(&index.writer).remove_keys(keys),
            })
        })?)
    }

    /// Labels the rows whose ids count from 0.
    fn label_all(&self, py: Python<'_>, keys: Vec<String>) -> Result<()> {
        Ok(detach(py, || {
            any_kind!(&self.0, index => {
                let index = &mut *lock(&index.writer);
                (0..).zip(&keys).try_for_each(|(id, key)| index.set_label(id, key))
            })
        })?)
    }

    fn tune(&self, py: Python<'_>, queries: HostRows) -> Result<()> {
        let queries = queries.view()?;
        detach(
            py,
            || approximate!(&self.0, index => Ok(lock(&index.writer).tune(queries)?), only_approximate()),
        )
    }

    fn rebuild(&self, py: Python<'_>) -> Result<()> {
        detach(
            py,
            || approximate!(&self.0, index => Ok(lock(&index.writer).rebuild()?), only_approximate()),
        )
    }

    fn set_frozen(&self, py: Python<'_>, is_frozen: bool) -> Result<()> {
        detach(py, || {
            approximate!(&self.0, index => lock(&index.writer).set_frozen(is_frozen), only_approximate()?);
            Ok(())
        })
    }
}

/// How hard to search, and among which rows.
#[pyclass(module = "gpu_accel._core", frozen)]
pub struct Params(SearchParams<'static>);

#[pyclass(module = "gpu_accel._core", frozen)]
pub struct Snapshot(
    Kind<ops::Snapshot<FlatIndex>, ops::Snapshot<GraphIndex>, ops::Snapshot<IvfIndex>>,
);

#[pymethods]
impl Snapshot {
    fn __len__(&self) -> usize {
        any_kind!(&self.0, index => index.len())
    }

    #[getter]
    fn dim(&self) -> usize {
        any_kind!(&self.0, index => index.dim())
    }

    #[getter]
    fn metric(&self) -> String {
        any_kind!(&self.0, index => index.metric().to_string())
    }

    #[getter]
    fn is_frozen(&self) -> bool {
        approximate!(&self.0, index => index.is_frozen(), false)
    }

    #[getter]
    fn is_outdated(&self) -> bool {
        matches!(&self.0, Kind::Ivf(ivf) if ivf.is_outdated())
    }

    #[getter]
    fn lists(&self) -> usize {
        if let Kind::Ivf(ivf) = &self.0 { ivf.lists() } else { 0 }
    }

    /// Whether there are rows, and each has a key.
    fn is_keyed(&self, py: Python<'_>) -> bool {
        detach(
            py,
            || any_kind!(&self.0, index => !index.is_empty() && index.ids().all(|id| index.key(id).is_some())),
        )
    }

    fn ids(&self) -> Vec<u64> {
        any_kind!(&self.0, index => index.ids().collect())
    }

    fn labels(&self, ids: Vec<u64>) -> Vec<Option<&str>> {
        any_kind!(&self.0, index => ids.into_iter().map(|id| index.label(id)).collect())
    }

    /// For each name, whether a row has it.
    fn contains(&self, py: Python<'_>, names: Names) -> Vec<bool> {
        detach(py, || {
            any_kind!(&self.0, index => match &names {
                Names::Ids(ids) => ids.iter().map(|&id| index.contains(id)).collect(),
                Names::Keys(keys) => keys.iter().map(|key| index.id_of(key).is_ok()).collect(),
            })
        })
    }

    /// The named rows. One that is not there is a `KeyError`.
    fn rows(&self, names: Names) -> Result<Array> {
        any_kind!(&self.0, index => {
            let ids = match names {
                Names::Ids(ids) => ids,
                Names::Keys(keys) => keys.iter().map(|key| index.id_of(key)).collect::<Result<_, _>>()?,
            };
            let mut values = gpu_accel::driver::internal::vec_with_capacity(ids.len().saturating_mul(index.dim()))?;
            for &id in &ids {
                values.extend_from_slice(&index.row(id)?);
            }
            Ok(Array::new(gpu_accel::array::DynArray::from_slice(&cpu()?, &values, &[ids.len(), index.dim()])?))
        })
    }

    fn params(&self, recall: f32, ef: Option<usize>, only: Option<Names>) -> Result<Params> {
        let effort = ef.map_or_else(|| SearchParams::recall(recall), SearchParams::ef);
        Ok(Params(match only {
            None => effort,
            Some(Names::Ids(ids)) => effort.only(&IdSet::from_iter(ids)),
            Some(Names::Keys(keys)) => {
                effort.only(&any_kind!(&self.0, index => index.ids_of(keys)?))
            }
        }))
    }

    /// `first` is the number of the first query, for errors.
    fn search(
        &self,
        py: Python<'_>,
        queries: HostRows,
        first: usize,
        k: usize,
        params: &Params,
    ) -> Result<(Array, Array)> {
        let (queries, params) = (queries.view()?, &params.0);
        let search = || any_kind!(&self.0, index => index.search_batch(queries, k, params));
        table(&detach(py, search).map_err(|error| error.offset_row(first))?)
    }

    fn search_within(
        &self,
        py: Python<'_>,
        queries: HostRows,
        first: usize,
        radius: f32,
        params: &Params,
    ) -> Result<Vec<(Array, Array)>> {
        let (queries, params) = (queries.view()?, &params.0);
        let search =
            || any_kind!(&self.0, index => index.search_batch_within(queries, radius, params));
        let found = detach(py, search).map_err(|error| error.offset_row(first))?;
        found.iter().map(|hits| to_arrays(hits.iter(), &[hits.len()])).collect()
    }

    fn measured_recall(&self, k: usize, recall: f32) -> Result<Option<f32>> {
        let params = &SearchParams::recall(recall);
        Ok(
            approximate!(&self.0, index => index.measured_recall(k, params)?.map(|measured| measured.recall), Some(1.0)),
        )
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> Result<()> {
        Ok(detach(py, || match &self.0 {
            Kind::Ivf(ivf) => ivf.save_copy(path),
            other => any_kind!(other, index => index.save(path)),
        })?)
    }
}

/// An exclusive lock on an index file.
#[pyclass(module = "gpu_accel._core")]
pub struct FileLock(Option<IndexFileLock>);

#[pymethods]
impl FileLock {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(Self(Some(detach(py, || IvfIndex::lock_file(path))?)))
    }

    fn release(&mut self) {
        self.0.take();
    }
}
