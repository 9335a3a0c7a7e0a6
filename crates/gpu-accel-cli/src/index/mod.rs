//! `gpu-accel index`: approximate search, on an index that is built once and kept in a file.

mod build;
mod eval;
mod info;
mod kinds;
mod precision;
mod search;
mod tune;
mod update;
mod vectors;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpu_accel::prelude::*;
use kinds::{Index, any};
use vectors::Vectors;

use crate::input::{self, Inputs, Reading};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an index of a file's rows.
    Build(build::Arguments),
    /// Find each query's nearest rows in an index.
    Search(search::Arguments),
    /// Add a file's rows to an index.
    Add(update::Add),
    /// Remove rows from an index.
    Remove(update::Remove),
    /// Fit an index to a sample of your queries, which spares each search most of its first audits.
    Tune(tune::Tune),
    /// Build an index anew from the rows that it has.
    Rebuild(tune::Rebuild),
    /// Measure an index's recall and speed on your own queries.
    Eval(eval::Arguments),
    /// Check an index's file, and describe it.
    Info(info::Arguments),
}

pub fn run(command: &Command, json: bool, out: &mut impl Write) -> Result<()> {
    match command {
        Command::Build(arguments) => build::run(arguments, json, out),
        Command::Search(arguments) => search::run(arguments, json, out),
        Command::Add(arguments) => update::add(arguments, json, out),
        Command::Remove(arguments) => update::remove(arguments, json, out),
        Command::Tune(arguments) => tune::tune(arguments, json, out),
        Command::Rebuild(arguments) => tune::rebuild(arguments, json, out),
        Command::Eval(arguments) => eval::run(arguments, json, out),
        Command::Info(arguments) => info::run(arguments, json, out),
    }
}

/// What `search` and `eval` both take.
#[derive(clap::Args)]
struct Query {
    /// A file from `index build`, or any index that a program has saved.
    index: PathBuf,

    /// The rows to search for, or one vector.
    queries: PathBuf,

    /// The neighbours to find for each query.
    #[arg(short, default_value = "10")]
    k: NonZeroUsize,

    /// The share of the true neighbours to find; 1 is an exact search [default: 0.95]
    #[arg(long, value_name = "R", value_parser = share)]
    recall: Option<f32>,

    /// The width of a graph's search, in place of a recall.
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

fn share(text: &str) -> Result<f32, &'static str> {
    let share = text.parse().ok().filter(|share| *share > 0.0 && *share <= 1.0);
    share.ok_or("expected a number above 0 and at most 1")
}

/// A [`Query`] whose files have been read.
struct Opened {
    index: Index,
    queries: Vectors,
    only: Option<IdSet>,
}

impl Query {
    fn width(&self) -> Option<NonZeroUsize> {
        self.ef.or(self.probes)
    }

    fn effort(&self) -> SearchParams<'static> {
        match self.width() {
            Some(width) => SearchParams::ef(width.get()),
            None => self.recall.map(SearchParams::recall).unwrap_or_default(),
        }
    }

    fn paths(&self) -> Vec<&Path> {
        [&self.index, &self.queries].into_iter().chain(&self.only).map(PathBuf::as_path).collect()
    }

    fn open(&self) -> Result<Opened> {
        let ((index, _), mut inputs) = (Index::open(&self.index)?, Inputs::default());
        match (&index, self.index.display()) {
            (Index::Graph(_), name) if self.probes.is_some() => {
                bail!("{name} is a graph, whose width is --ef, not --probes")
            }
            (Index::Ivf(_), name) if self.ef.is_some() => {
                bail!("{name} is an IVF index, whose width is --probes, not --ef")
            }
            _ => {}
        }
        let queries = any!(&index, |index| Vectors::read_for(
            index,
            &self.index,
            &mut inputs,
            &self.queries,
            &self.reading
        ))?;
        let only = match &self.only {
            Some(path) => Some(inputs.ids(path)?.iter().collect()),
            None if self.key.is_empty() => None,
            None => Some(
                self.key
                    .iter()
                    .map(|key| any!(&index, |index| index.id_of(key)))
                    .collect::<Result<_, _>>()?,
            ),
        };
        inputs.expect_unchanged()?;
        if let Some(exact) = &queries.exact {
            any!(&index, |index| precision::check_queries(exact, index, &queries.file))?;
        }
        Ok(Opened { index, queries, only })
    }
}

impl Opened {
    /// `effort`, with the filter if there is one.
    fn params(&self, effort: SearchParams<'static>) -> SearchParams<'static> {
        self.only.iter().fold(effort, SearchParams::only)
    }

    /// [`search`](Self::search), until the hits are of the same state of the file as the index's labels.
    fn search_latest(&mut self, path: &Path, k: usize, params: &SearchParams) -> Result<Neighbors> {
        let mut turn = None;
        loop {
            let found = self.search(k, params)?;
            let Index::Ivf(ivf) = &mut self.index else { return Ok(found) };
            if !ivf.is_outdated() {
                return Ok(found);
            }
            turn.get_or_insert_with(|| IvfIndex::lock_file(path));
            ivf.refresh()?;
        }
    }

    fn search(&self, k: usize, params: &SearchParams) -> Result<Neighbors> {
        let found =
            any!(&self.index, |index| index.search_batch(self.queries.rows.view(), k, params));
        found.map_err(|error| input::in_file(error, &self.queries.file, 0))
    }
}
