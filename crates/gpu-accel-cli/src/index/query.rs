//! The arguments that `index search` and `index eval` share, and the search that they describe.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpu_accel::prelude::*;

use super::kinds::{Index, any};
use super::precision;
use super::vectors::Vectors;
use crate::input::{self, Inputs, Reading};

/// What `search` and `eval` both take.
#[derive(clap::Args)]
pub struct Query {
    /// A file from `index build`, or any index that a program has saved.
    pub index: PathBuf,

    /// The rows to search for, or one vector.
    pub queries: PathBuf,

    /// The neighbours to find for each query.
    #[arg(short, default_value = "10")]
    pub k: NonZeroUsize,

    /// The share of the true neighbours to find; 1 is an exact search [default: 0.95]
    #[arg(long, value_name = "R", value_parser = parse_recall)]
    pub recall: Option<f32>,

    /// The beam width of a graph's search, in place of a recall.
    #[arg(long, value_name = "N", conflicts_with = "recall")]
    ef: Option<NonZeroUsize>,

    /// The lists of an IVF index to search, in place of a recall. More than it has means all of them.
    #[arg(long, value_name = "N", conflicts_with_all = ["recall", "ef"])]
    probes: Option<NonZeroUsize>,

    /// A file of ids. Only those rows are searched.
    #[arg(long, value_name = "IDS")]
    only: Option<PathBuf>,

    /// Only the rows with these keys are searched. A key is a label that one row has.
    #[arg(long, value_name = "KEY", num_args = 1.., conflicts_with = "only")]
    key: Vec<String>,

    #[command(flatten)]
    reading: Reading,
}

fn parse_recall(text: &str) -> Result<f32, &'static str> {
    match text.parse() {
        Ok(recall) if recall > 0.0 && recall <= 1.0 => Ok(recall),
        _ => Err("expected a number above 0 and at most 1"),
    }
}

/// A [`Query`] whose files have been read.
pub struct Opened {
    pub index: Index,
    pub queries: Vectors,
    only: Option<IdSet>,
}

impl Query {
    /// `--ef` or `--probes`, whichever was given.
    pub fn width(&self) -> Option<NonZeroUsize> {
        self.ef.or(self.probes)
    }

    pub fn effort(&self) -> SearchParams<'static> {
        match self.width() {
            Some(width) => SearchParams::ef(width.get()),
            None => self.recall.map(SearchParams::recall).unwrap_or_default(),
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        [&self.index, &self.queries].into_iter().chain(&self.only).map(PathBuf::as_path).collect()
    }

    pub fn open(&self) -> Result<Opened> {
        let (index, _) = Index::open(&self.index)?;
        let name = self.index.display();
        if matches!(index, Index::Graph(_)) && self.probes.is_some() {
            bail!("{name} is a graph, whose width is --ef, not --probes");
        }
        if matches!(index, Index::Ivf(_)) && self.ef.is_some() {
            bail!("{name} is an IVF index, whose width is --probes, not --ef");
        }
        let mut inputs = Inputs::default();
        let queries = any!(&index, |index| Vectors::read_for(
            index,
            &self.index,
            &mut inputs,
            &self.queries,
            &self.reading
        ))?;
        let only = self.filter(&index, &mut inputs)?;
        inputs.expect_unchanged()?;
        if let Some(exact) = &queries.exact {
            any!(&index, |index| precision::check_queries(exact, index, &queries.file))?;
        }
        Ok(Opened { index, queries, only })
    }

    /// The ids that `--only` or `--key` limits the search to.
    fn filter(&self, index: &Index, inputs: &mut Inputs) -> Result<Option<IdSet>> {
        if let Some(path) = &self.only {
            return Ok(Some(inputs.ids(path)?.iter().collect()));
        }
        if self.key.is_empty() {
            return Ok(None);
        }
        let ids = self.key.iter().map(|key| any!(&*index, |index| index.id_of(key)));
        Ok(Some(ids.collect::<Result<_, _>>()?))
    }
}

impl Opened {
    /// `effort`, with the filter if there is one.
    pub fn params(&self, effort: SearchParams<'static>) -> SearchParams<'static> {
        match &self.only {
            Some(ids) => effort.only(ids),
            None => effort,
        }
    }

    /// Searches, and searches again if another process has changed an IVF index meanwhile, so that the hits
    /// and the labels come from the same version of the file. A retry holds the file's lock.
    pub fn search_latest(
        &mut self,
        path: &Path,
        k: usize,
        params: &SearchParams,
    ) -> Result<Neighbors> {
        let mut lock = None;
        loop {
            let found = self.search(k, params)?;
            let Index::Ivf(ivf) = &mut self.index else { return Ok(found) };
            if !ivf.is_outdated() {
                return Ok(found);
            }
            lock.get_or_insert_with(|| IvfIndex::lock_file(path));
            ivf.refresh()?;
        }
    }

    pub fn search(&self, k: usize, params: &SearchParams) -> Result<Neighbors> {
        let found =
            any!(&self.index, |index| index.search_batch(self.queries.rows.view(), k, params));
        found.map_err(|error| input::in_file(error, &self.queries.file, 0))
    }
}
