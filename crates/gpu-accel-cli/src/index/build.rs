//! `gpu-accel index build`.

use std::io::Write;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpu_accel::array::{Format, VectorFile};
use gpu_accel::prelude::*;
use indicatif::ProgressBar;
use serde_json::json;

use super::precision;
use super::vectors::{Vectors, copy_column_names, copy_labels, explain};
use crate::input::{self, Inputs, Reading};
use crate::output::{self, Omissions, counted};
use crate::progress;

const BAR_STEPS: u64 = 1000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// The quickest to search. It takes two or three times the rows' size in memory.
    Graph,
    /// Lists of one-bit codes. They take about a sixteenth of the rows' size in memory, and the rows stay on disk.
    Ivf,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel index build corpus.npy --out corpus.index
  gpu-accel index build glove.txt --out words.index --metric cosine
  gpu-accel index build rows.fbin --ids ids.txt --out rows.index --json
  gpu-accel index build shards/ --out all.index --kind ivf")]
pub struct Arguments {
    /// The rows to index, in any format that `search` reads. With `--kind ivf`, a folder of such files too.
    base: PathBuf,

    /// The file to write.
    #[arg(long, value_name = "INDEX")]
    out: PathBuf,

    /// The kind of index.
    #[arg(long, default_value = "graph", ignore_case = true)]
    kind: Kind,

    /// l2 (Euclidean), cosine (1 - cos) or ip (the inner product, negated). Lower is nearer.
    #[arg(long, default_value = "l2")]
    metric: Metric,

    /// A file with an id for each row. Without it, a table's column `id` gives them, or else rows are
    /// numbered from 0.
    #[arg(long, value_name = "FILE")]
    ids: Option<PathBuf>,

    /// A sample of the queries that will be asked, as for `index tune`.
    #[arg(long, value_name = "SAMPLE")]
    queries: Option<PathBuf>,

    /// The same rows and seed give the same index.
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// For a graph on a GPU, multiply in float32 and not on tensor cores.
    #[arg(long)]
    no_mixed_precision: bool,

    /// With `--kind ivf`, store the rows as float16, which halves the file.
    #[arg(long)]
    half: bool,

    /// With `--kind ivf`, the memory that the build may use beside the index itself [default: 512]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u32).range(16..))]
    memory: Option<u32>,

    #[command(flatten)]
    reading: Reading,

    /// The tensor to read from SAMPLE, if it is not the one that --tensor names.
    #[arg(long, value_name = "NAME", requires = "queries")]
    query_tensor: Option<String>,
}

/// What the command reports about the index that it has saved.
struct Built {
    stats: GpuIndexBuildStats,
    /// Whether its rows have labels but no ids, and so were numbered from 0.
    is_numbered: bool,
    omissions: Vec<Omissions>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let Arguments { base, kind, half, memory, .. } = arguments;
    ensure!(
        *kind == Kind::Ivf || !half && memory.is_none(),
        "--half and --memory are for --kind ivf"
    );
    let files = if *kind == Kind::Ivf { IvfBuilder::files_in(base)? } else { vec![base.clone()] };
    let inputs = files.iter().chain(&arguments.ids).chain(&arguments.queries);
    let inputs: Vec<_> = inputs.map(PathBuf::as_path).collect();
    output::check_paths(&[&arguments.out], &inputs)?;
    let name = arguments.out.display();
    ensure!(
        !Format::is_promised_by(&arguments.out),
        "cannot write {name} in that format: name an index .index"
    );

    let Built { stats, is_numbered, omissions } = match kind {
        Kind::Graph => arguments.build_graph()?,
        Kind::Ivf => arguments.build_ivf(&files)?,
    };
    let numbering =
        if is_numbered { "; its ids count from 0, and --key finds a row by its label" } else { "" };
    let summary = format!("Indexed {} into {name}{numbering}", super::info::describe_build(&stats));
    Ok(output::print_result(json, json!(stats), &summary, &omissions, out)?)
}

/// A callback that moves `bar` to the share that is done.
fn progress_callback(bar: &ProgressBar) -> impl Fn(f32) -> ControlFlow<()> {
    |done| {
        bar.set_position((done * BAR_STEPS as f32) as u64);
        ControlFlow::Continue(())
    }
}

impl Arguments {
    fn build_graph(&self) -> Result<Built> {
        let config = GpuIndexBuilderConfig::default().metric(self.metric).seed(self.seed);
        let mut builder = GpuIndexBuilder::new(config.mixed_precision(!self.no_mixed_precision))?;

        let mut inputs = Inputs::default();
        let ids_file = self.ids.as_deref();
        let base = Vectors::read(inputs.vectors(&self.base, &self.reading.options())?)?;
        let given = base.ids(ids_file, &mut inputs)?;
        let is_numbered = given.is_none() && base.file.labels().is_some();
        let ids = given.unwrap_or_else(|| (0..base.file.rows() as u64).collect());
        builder
            .add(&ids, base.rows.view())
            .map_err(|error| explain(error, &base.file, ids_file))?;
        let mut omissions: Vec<_> = Omissions::of("", &base.file).into_iter().collect();
        omissions.extend(self.with_sample_queries(&mut inputs, &base.file, |sample| {
            builder.sample_queries(sample.rows.view())
        })?);
        inputs.expect_unchanged()?;
        let Vectors { file, rows, exact } = base;
        drop(rows);
        if let Some(exact) = exact {
            precision::check_rows(&exact, self.metric, &file)?;
        }

        let mut index = builder
            .build_with_progress(progress_callback(&progress::bar("building", BAR_STEPS)))?;
        copy_labels(&mut index, &ids, &file)?;
        copy_column_names(&mut index, &file)?;
        self.save(&index)?;
        Ok(Built { stats: index.stats().clone(), is_numbered, omissions })
    }

    fn build_ivf(&self, files: &[PathBuf]) -> Result<Built> {
        let mut config =
            IvfConfig::default().metric(self.metric).seed(self.seed).half_rows(self.half);
        if let Some(mebibytes) = self.memory {
            config.memory_budget = (mebibytes as usize) << 20;
        }
        // Scratch files go beside the output, because the temporary folder may be small, or in memory.
        let scratch_folder = Path::new(".").join(self.out.with_file_name(""));
        let mut builder = IvfBuilder::new(config.scratch_folder(scratch_folder))?;

        let mut inputs = Inputs::default();
        let given_ids = match &self.ids {
            Some(path) => Some((path, inputs.ids(path)?)),
            None => None,
        };
        let mut is_numbered = false;
        let mut omissions = Vec::new();
        let mut has_opened = false;
        let mut skipped = Vec::new();
        let bar = progress::bar("reading", BAR_STEPS);
        for (at, path) in files.iter().enumerate() {
            // A folder may have more files than can be open at once.
            let mut own_inputs = Inputs::default();
            let inputs = if at == 0 { &mut inputs } else { &mut own_inputs };
            let options = self.reading.options_matching(builder.column_names());
            let may_be_empty = has_opened || at + 1 < files.len();
            let mut file = match inputs.vectors(path, &options) {
                Err(error) if may_be_empty && input::is_empty_table(&error) => {
                    skipped.push(path);
                    continue;
                }
                outcome => outcome?,
            };
            let rows = builder.len()..builder.len() + file.rows();
            let table_ids;
            let ids = match &given_ids {
                Some((path, ids)) => {
                    Some(self.ids_of_file(path, ids, rows, at + 1 == files.len())?)
                }
                None => {
                    table_ids = file.read_ids()?;
                    table_ids.as_deref()
                }
            };
            is_numbered |= file.has_labels() && ids.is_none();
            let report = |share| progress_callback(&bar)((at as f32 + share) / files.len() as f32);
            builder.add_file(&mut file, ids, report).map_err(|error| match error {
                GpuError::InFile { cause, .. } => explain(*cause, &file, self.ids.as_deref()),
                other => other.into(),
            })?;
            omissions.extend(Omissions::of("", &file));
            if !has_opened {
                omissions.extend(self.with_sample_queries(inputs, &file, |sample| {
                    builder.sample_queries(sample.rows.view())
                })?);
            }
            has_opened = true;
            inputs.expect_unchanged()?;
        }
        drop(bar);
        // Only the other shards' names tell a header from a line of damage.
        let names = builder.column_names().unwrap_or_default();
        let options = self.reading.options_matching(Some(names));
        for path in skipped {
            if let Err(error) = Inputs::default().vectors(path, &options)
                && !input::is_empty_table(&error)
            {
                return Err(error);
            }
        }
        if let Some((path, ids)) = &given_ids {
            // The last file may have been skipped.
            self.ids_of_file(path, ids, 0..builder.len(), true)?;
        }
        drop(given_ids);

        let index = builder
            .build_with_progress(progress_callback(&progress::bar("building", BAR_STEPS)))?;
        self.save(&index)?;
        Ok(Built { stats: index.stats().clone(), is_numbered, omissions })
    }

    /// The part of `ids`, which were read from `path`, for the `rows` of one file. The last file must use them up.
    fn ids_of_file<'a>(
        &self,
        path: &Path,
        ids: &'a [u64],
        rows: Range<usize>,
        is_last: bool,
    ) -> Result<&'a [u64]> {
        if rows.end > ids.len() || (is_last && rows.end < ids.len()) {
            let more = if is_last { "" } else { "at least " };
            bail!(
                "{} has {}, and {} has {more}{}",
                path.display(),
                counted(ids.len(), "id"),
                self.base.display(),
                counted(rows.end, "row")
            );
        }
        Ok(&ids[rows])
    }

    /// Reads the sample queries, if there are any, and passes them to `take`.
    fn with_sample_queries(
        &self,
        inputs: &mut Inputs,
        base: &VectorFile,
        take: impl FnOnce(&Vectors) -> Result<(), GpuError>,
    ) -> Result<Option<Omissions>> {
        let Some(path) = &self.queries else { return Ok(None) };
        let file = inputs.queries(path, base, &self.reading, self.query_tensor.as_deref())?;
        let sample = Vectors::read(file)?;
        take(&sample).map_err(|error| input::in_file(error, &sample.file, 0))?;
        Ok(Omissions::of("query_", &sample.file))
    }

    fn save(&self, index: &impl VectorIndex) -> Result<()> {
        // Without the lock, an update that is under way would put the old index back.
        let _lock = self.out.is_file().then(|| GraphIndex::lock_file(&self.out));
        let _spinner = progress::spinner("saving");
        Ok(progress::uninterrupted(|| index.save(&self.out))?)
    }
}
