//! `gpu-accel lstsq`: feeds files to the library's accumulator, a block of rows at a time.

mod report;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use gpu_accel::array::linalg::{LeastSquares, Model};
use gpu_accel::array::{ArrOgpuErr, ArrOgpuModule, CsvRows, DecimalMark, NpyRows, s};

/// The elements in a block: enough to share among threads, and little beside `--memory`.
const BLOCK_ELEMENTS: u32 = 1 << 19;

#[derive(clap::Args)]
pub struct Arguments {
    /// The matrix, as .npy; or a CSV or TSV table with named columns.
    #[arg(value_name = "A|TABLE")]
    input: PathBuf,

    /// The right-hand sides, as a .npy vector or matrix. No intercept is added.
    #[arg(value_name = "B", required_unless_present = "target")]
    sides: Option<PathBuf>,

    /// The table's column to predict.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    target: Option<String>,

    /// The table's columns to predict it from, with commas between [default: all the others]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "sides")]
    columns: Vec<String>,

    /// The table's column that has each row's weight.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    weights: Option<String>,

    /// Fit no constant term to the table.
    #[arg(long)]
    no_intercept: bool,

    /// The table's decimal mark, if its numbers do not show it.
    #[arg(long, value_name = "MARK", value_parser = ["point", "comma"], conflicts_with = "sides")]
    decimal: Option<String>,

    /// The ridge penalty on the squared coefficients, the intercept aside.
    #[arg(long, value_name = "ALPHA", default_value_t = 0.0)]
    ridge: f64,

    /// Data of up to this many MiB are kept, to refine the answer. More are streamed.
    #[arg(long, value_name = "MIB", default_value_t = 160)]
    memory: u32,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let (module, room) = (ArrOgpuModule::default(), u64::from(arguments.memory) << 20);
    let (rows, mut names) = match (&arguments.sides, &arguments.target) {
        (Some(sides), _) => read_arrays(&module, &arguments.input, sides, room)?,
        (None, Some(target)) => read_table(&module, arguments, target, room)?,
        (None, None) => bail!("give B or --target"),
    };
    ensure!(rows.rows() > 0, "{}: it has no rows to fit", arguments.input.display());
    let intercept = arguments.sides.is_none() && !arguments.no_intercept;
    if intercept {
        names.terms.insert(0, "(intercept)".into());
    }
    let fit = rows.solve_with(Model::default().intercept(intercept).ridge(arguments.ridge))?;
    if json { report::json(&fit, &names, out) } else { report::table(&fit, &names, out) }
}

struct Names {
    terms: Vec<String>,
    targets: Vec<String>,
}

fn block_rows(columns: u32) -> u32 {
    (BLOCK_ELEMENTS / columns.max(1)).max(columns)
}

fn read_arrays(
    module: &ArrOgpuModule,
    a_path: &Path,
    b_path: &Path,
    room: u64,
) -> Result<(LeastSquares, Names)> {
    let (mut a, mut b) = (NpyRows::open(a_path)?, NpyRows::open(b_path)?);
    let [(m, columns), (b_rows, targets)] =
        [&a, &b].map(|file| (file.shape()[0], file.shape().get(1).copied().unwrap_or(1)));
    let (a_path, b_path) = (a_path.display(), b_path.display());
    ensure!(m == b_rows, "{a_path} has {m} rows, and {b_path} has {b_rows}");
    ensure!(m > 0 && targets > 0, "{b_path}: it is empty");

    let mut rows = LeastSquares::refining(columns, targets, room);
    let step = block_rows(columns.saturating_add(targets));
    for start in (0..m).step_by(step as usize) {
        let pushed = rows.push(&a.read::<f64>(module, step)?, &b.read(module, step)?);
        if let Err(ArrOgpuErr::NotFinite { argument, index, .. }) = &pushed {
            let path = if *argument == "a" { a_path } else { b_path };
            bail!("{path}: it has a NaN or an infinity at [{}, {}]", start + index[0], index[1]);
        }
        pushed?;
    }
    let numbered = |letter, count| (0..count).map(|index| format!("{letter}{index}")).collect();
    Ok((rows, Names { terms: numbered('x', columns), targets: numbered('b', targets) }))
}

fn read_table(
    module: &ArrOgpuModule,
    arguments: &Arguments,
    target: &str,
    room: u64,
) -> Result<(LeastSquares, Names)> {
    let mut table = CsvRows::open(&arguments.input, target)?;
    if let Some(mark) = &arguments.decimal {
        table.set_decimal_mark(if mark == "comma" {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        });
    }
    let target = table.position(target)?;
    let weights = arguments.weights.as_ref().map(|name| table.position(name)).transpose()?;
    let mut terms =
        arguments.columns.iter().map(|name| table.position(name)).collect::<Result<Vec<_>, _>>()?;
    if terms.is_empty() {
        terms = table.used_columns();
        terms.retain(|&column| column != target && Some(column) != weights);
    }
    if let Some(column) = terms.iter().find(|&&column| table.names()[column].is_empty()) {
        let (path, column) = (arguments.input.display(), column + 1);
        bail!("{path}: column {column} has no name; name it, or choose others with --columns");
    }

    let (n, columns) = (terms.len() as u32, [&terms, &[target][..], weights.as_slice()].concat());
    let mut rows = LeastSquares::refining(n, 1, room);
    loop {
        let block = table
            .read(module, &columns, block_rows(n + 2))
            .map_err(|error| anyhow!("{error} (see --columns and --decimal)"))?;
        if block.is_empty() {
            let name = |&column: &usize| table.names()[column].clone();
            let names =
                Names { terms: terms.iter().map(name).collect(), targets: vec![name(&target)] };
            return Ok((rows, names));
        }
        let (a, b) = (block.slicing(s![.., ..n])?, block.slicing(s![.., n])?);
        match weights {
            Some(_) => rows.push_weighted(&a, &b, &block.slicing(s![.., n + 1])?),
            None => rows.push(&a, &b),
        }?;
    }
}
