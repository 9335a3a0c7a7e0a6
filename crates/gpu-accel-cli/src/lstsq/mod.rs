//! `gpu-accel lstsq`: feeds files to the library's accumulator, a block of rows at a time.

mod report;
mod table;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpu_accel::array::linalg::{LeastSquares, Model};
use gpu_accel::array::{ArrOgpuErr, ArrOgpuModule, VectorFile, s};
use table::Table;

use crate::input::Reading;
use crate::progress;

/// The elements in a block: enough to share among threads, and little beside `--memory`.
const BLOCK_ELEMENTS: u32 = 1 << 19;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel lstsq houses.csv --target price
  gpu-accel lstsq houses.csv --target price --columns area,rooms --ridge 0.1
  gpu-accel lstsq A.npy B.npy --json
  gpu-accel lstsq data.npz data.npz --tensor x --b-tensor y")]
pub struct Arguments {
    /// The matrix or the table, in any format that `search` reads.
    #[arg(value_name = "A|TABLE")]
    input: PathBuf,

    /// The right-hand sides, as a vector or a matrix. No intercept is added.
    #[arg(value_name = "B", required_unless_present = "target")]
    sides: Option<PathBuf>,

    /// The table's column to predict. Where there is no header, columns are numbered from 1.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    target: Option<String>,

    /// The table's columns to predict it from, with commas between [default: all the others but text]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "sides")]
    columns: Vec<String>,

    /// The table's column that has each row's weight.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    weights: Option<String>,

    /// Fit no constant term to the table.
    #[arg(long)]
    no_intercept: bool,

    /// The ridge penalty on the squared coefficients, the intercept aside.
    #[arg(long, value_name = "ALPHA", default_value_t = 0.0)]
    ridge: f64,

    /// Data of up to this many MiB are kept, to refine the answer. More are streamed.
    #[arg(long, value_name = "MIB", default_value_t = 160)]
    memory: u32,

    #[command(flatten)]
    reading: Reading,

    /// The tensor to read from B, if it is not the one that --tensor names.
    #[arg(long, value_name = "NAME", requires = "sides")]
    b_tensor: Option<String>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let (module, room) = (ArrOgpuModule::default(), u64::from(arguments.memory) << 20);
    let (rows, mut names) = match (&arguments.sides, &arguments.target) {
        (Some(sides), _) => read_arrays(&module, arguments, sides, room)?,
        (None, Some(target)) => read_table(&module, arguments, target, room)?,
        (None, None) => bail!("give B or --target"),
    };
    ensure!(rows.rows() > 0, "{}: it has no rows to fit", arguments.input.display());
    let intercept = arguments.sides.is_none() && !arguments.no_intercept;
    if intercept {
        names.terms.insert(0, "(intercept)".into());
    }
    let fit = {
        let _spinner = progress::spinner("solving");
        rows.solve_with(Model::default().intercept(intercept).ridge(arguments.ridge))?
    };
    if json { report::json(&fit, &names, out) } else { report::table(&fit, &names, out) }
}

struct Names {
    terms: Vec<String>,
    targets: Vec<String>,
    /// The columns of text, which the fit did without.
    left_out: Vec<String>,
}

fn block_rows(columns: u32) -> u32 {
    (BLOCK_ELEMENTS / columns.max(1)).max(columns)
}

fn read_arrays(
    module: &ArrOgpuModule,
    Arguments { input, reading, b_tensor, .. }: &Arguments,
    sides: &Path,
    room: u64,
) -> Result<(LeastSquares, Names)> {
    let mut a = VectorFile::open_columns(input, &reading.options())?;
    let (a_path, b_path, m) = (input.display(), sides.display(), a.rows());
    let mut b = reading.open_second(&a, sides, b_tensor.as_deref(), |options| {
        let b = VectorFile::open_columns(sides, options)?;
        ensure!(b.rows() == m, "{a_path} has {m} rows, and {b_path} has {}", b.rows());
        Ok(b)
    })?;

    let (columns, targets) = (a.dim() as u32, b.dim() as u32);
    let mut rows = LeastSquares::refining(columns, targets, room);
    let (step, bar) = (block_rows(columns + targets), progress::bar("fitting", m as u64));
    for start in (0..m).step_by(step as usize) {
        let pushed = rows.push(&a.read::<f64>(module, step)?, &b.read(module, step)?);
        if let Err(ArrOgpuErr::NotFinite { argument, index, .. }) = &pushed {
            let (path, row) = (if *argument == "a" { a_path } else { b_path }, index[0] as usize);
            bail!("{path}: it has a NaN or an infinity at [{}, {}]", start + row, index[1]);
        }
        pushed?;
        bar.set_position(a.position() as u64);
    }
    let names = |file: &VectorFile, letter| match file.column_names() {
        Some(names) => names.to_vec(),
        None => (0..file.dim()).map(|index| format!("{letter}{index}")).collect(),
    };
    Ok((rows, Names { terms: names(&a, 'x'), targets: names(&b, 'b'), left_out: Vec::new() }))
}

fn read_table(
    module: &ArrOgpuModule,
    arguments: &Arguments,
    target: &str,
    room: u64,
) -> Result<(LeastSquares, Names)> {
    let _spinner = progress::spinner("fitting");
    let (path, mut table) =
        (arguments.input.display(), Table::open(&arguments.input, target, &arguments.reading)?);
    let target = table.position(target)?;
    let weights = arguments.weights.as_ref().map(|name| table.position(name)).transpose()?;
    let mut terms =
        arguments.columns.iter().map(|name| table.position(name)).collect::<Result<Vec<_>>>()?;
    let mut left_out = Vec::new();
    if terms.is_empty() {
        (terms, left_out) = table.numbers_and_text();
        let others = [Some(target), weights, table.labels(&arguments.reading)?];
        terms.retain(|&column| !others.contains(&Some(column)));
    }
    if let Some(column) = terms.iter().find(|&&column| table.name(column).is_empty()) {
        bail!(
            "{path}: column {} has no name; name it, or see --label-column and --columns",
            column + 1
        );
    }
    let named = |columns: &[usize]| columns.iter().map(|&column| table.name(column)).collect();
    let names =
        Names { terms: named(&terms), targets: named(&[target]), left_out: named(&left_out) };

    let (n, columns) = (terms.len() as u32, [&terms, &[target][..], weights.as_slice()].concat());
    let mut rows = LeastSquares::refining(n, 1, room);
    loop {
        let block = table.read(module, &columns)?;
        if block.is_empty() {
            return Ok((rows, names));
        }
        let (a, b) = (block.slicing(s![.., ..n])?, block.slicing(s![.., n])?);
        let start = rows.rows();
        let pushed = match weights {
            Some(_) => rows.push_weighted(&a, &b, &block.slicing(s![.., n + 1])?),
            None => rows.push(&a, &b),
        };
        if let Err(ArrOgpuErr::NotFinite { index, .. }) = &pushed {
            bail!("{path}: it has a NaN or an infinity in row {}", start + u64::from(index[0]));
        }
        pushed?;
    }
}
