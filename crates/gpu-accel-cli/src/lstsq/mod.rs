//! `gpu-accel lstsq`: a linear model of one column of a table, or of one file by another.

mod report;
mod rows;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use gpu_accel::array::CsvRows;
use gpu_accel::array::linalg::Model;
use rows::Columns;

use crate::input::{Inputs, Reading};
use crate::output::Omissions;
use crate::progress;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  gpu-accel lstsq houses.csv --target price
  gpu-accel lstsq houses.csv --target price --columns area,rooms,city --drop-missing
  gpu-accel lstsq A.npy B.npy --json
  gpu-accel lstsq data.npz data.npz --tensor x --b-tensor y

Ids and text are left out, and the report says so. A column of text that --columns names becomes
an indicator for each of its categories but the first.")]
pub struct Arguments {
    /// The matrix or the table, in any format that `search` reads.
    #[arg(value_name = "A|TABLE")]
    input: PathBuf,

    /// The right-hand sides, as a vector or a matrix. No intercept is added.
    #[arg(value_name = "B", required_unless_present = "target")]
    sides: Option<PathBuf>,

    /// The table's column to predict: a name, or a number from 1.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    target: Option<String>,

    /// The table's column that has each row's weight.
    #[arg(long, value_name = "COLUMN", conflicts_with = "sides")]
    weights: Option<String>,

    /// Fit no constant term to the table.
    #[arg(long)]
    no_intercept: bool,

    /// Drop the rows that lack a value, and count them.
    #[arg(long)]
    drop_missing: bool,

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

/// What is to be fitted.
struct Problem {
    /// The terms. Without `b`, the target follows them, and then any weights.
    a: Columns,
    b: Option<Columns>,
    has_weights: bool,
    terms: Vec<String>,
    targets: Vec<String>,
}

pub fn run(arguments: &Arguments, json: bool, out: &mut impl Write) -> Result<()> {
    let mut inputs = Inputs::default();
    let mut problem = match (&arguments.sides, &arguments.target) {
        (Some(sides), _) => two_files(&mut inputs, arguments, sides)?,
        (None, Some(target)) => one_table(&mut inputs, arguments, target)?,
        (None, None) => bail!("give B or --target"),
    };
    let (rows, dropped) =
        rows::accumulate(&mut problem, u64::from(arguments.memory) << 20, arguments.drop_missing)?;
    inputs.expect_unchanged()?;
    let path = problem.a.file.path().display();
    if rows.rows() == 0 {
        match dropped {
            0 => bail!("{path}: it has no rows to fit"),
            1 => bail!("{path}: its only row lacks a value"),
            _ => bail!("{path}: each of its {dropped} rows lacks a value"),
        }
    }

    let intercept = problem.b.is_none() && !arguments.no_intercept;
    let fit = {
        let _spinner = progress::spinner("solving");
        rows.solve_with(Model::default().intercept(intercept).ridge(arguments.ridge))?
    };
    let Problem { a, b, mut terms, targets, .. } = problem;
    if intercept {
        terms.insert(0, "(intercept)".into());
    }
    let omissions_of = |prefix, Columns { file, chosen }| {
        Omissions::new(prefix, file.path(), file.left_out(&chosen))
    };
    let mut omissions = vec![omissions_of("", a)];
    omissions.extend(b.map(|b| omissions_of("b_", b)));
    let report = report::Report { fit, terms, targets, dropped, omissions };
    if json { report.json(out) } else { report.table(out) }
}

fn two_files(inputs: &mut Inputs, arguments: &Arguments, sides: &Path) -> Result<Problem> {
    let a_input = inputs.open(&arguments.input)?;
    let b_input = inputs.open(sides)?;
    let _spinner = progress::spinner("reading");
    let open = |input, reading: &Reading| -> Result<Columns> {
        let file =
            CsvRows::from_input(input, &reading.options().allow_missing(arguments.drop_missing))?;
        let chosen = file.value_columns()?;
        ensure!(!chosen.is_empty(), "{}: it has no column of numbers", file.path().display());
        Ok(Columns { file, chosen })
    };
    let mut a = open(&a_input, &arguments.reading)?;
    a.file.use_indicators(&a.chosen, &[], false)?;
    let reading = arguments.reading.without_columns();
    let tensor = arguments.b_tensor.as_deref();
    let b = reading.open_second(a.file.format(), tensor, |reading| {
        let b = open(&b_input, reading)?;
        if let (Some(a_rows), Some(b_rows)) = (a.file.rows(), b.file.rows()) {
            rows::expect_same_rows(&a.file, a_rows as u64, &b.file, b_rows as u64)?;
        }
        Ok(b)
    })?;

    let names = |Columns { file, chosen }: &Columns, letter: &str| {
        let names = file.value_names(chosen);
        if file.names().iter().all(String::is_empty) && arguments.reading.columns.is_empty() {
            return (0..names.len()).map(|at| format!("{letter}{at}")).collect();
        }
        names
    };
    Ok(Problem {
        terms: names(&a, "x"),
        targets: names(&b, "b"),
        a,
        b: Some(b),
        has_weights: false,
    })
}

fn one_table(inputs: &mut Inputs, arguments: &Arguments, target: &str) -> Result<Problem> {
    let input = inputs.open(&arguments.input)?;
    let _spinner = progress::spinner("reading");
    let options =
        arguments.reading.options().header_name(target).allow_missing(arguments.drop_missing);
    let mut file = CsvRows::from_input(&input, &options)?;
    let mut others = vec![file.position(target)?];
    if let Some(weights) = &arguments.weights {
        others.push(file.position(weights)?);
    }
    let path = input.path().display();
    for &column in &others {
        let count = file.value_names(&[column]).len();
        ensure!(
            count == 1,
            "{path}: column {} has {count} values in each row, and must have one",
            column + 1
        );
    }

    let mut terms = file.value_columns()?;
    if arguments.reading.columns.is_empty() {
        terms.retain(|column| !others.contains(column));
    }
    ensure!(
        !terms.contains(&others[0]),
        "{path}: {target:?} is the target, so --columns cannot name it"
    );
    file.use_indicators(&terms, &others, !arguments.no_intercept)?;
    Ok(Problem {
        terms: file.value_names(&terms),
        targets: file.value_names(&others[..1]),
        a: Columns { file, chosen: [terms, others].concat() },
        b: None,
        has_weights: arguments.weights.is_some(),
    })
}
