//! Feeds the chosen columns of one file or two to the library's accumulator, a block of rows at a time.

use anyhow::{Result, bail, ensure};
use gpu_accel::array::linalg::LeastSquares;
use gpu_accel::array::{ArrOgpuErr, ArrOgpuModule, CsvRows, GpuArray, s};
use gpu_accel::driver::Device;
use gpu_accel::ops::internal::{Work, gpus_for};

use super::Problem;
use crate::output::counted;
use crate::progress;

/// The elements in a block: enough to share among threads, and little beside `--memory`.
const BLOCK_ELEMENTS: u32 = 1 << 19;

/// Some columns of a file.
pub struct Columns {
    pub file: CsvRows,
    pub chosen: Vec<usize>,
}

impl Columns {
    fn read(&mut self, module: &ArrOgpuModule, rows: u32) -> Result<GpuArray<f64>> {
        Ok(self.file.read(module, &self.chosen, rows)?)
    }

    fn count_rest(&mut self, module: &ArrOgpuModule) -> Result<u64> {
        let mut count = 0;
        while let rows @ 1.. = self.file.read(module, &[], BLOCK_ELEMENTS)?.shape()[0] {
            count += u64::from(rows);
        }
        Ok(count)
    }
}

/// The CPU, unless a GPU is required or the job is worth its start-up time. Text, whose `rows` are not
/// known yet, counts as small, because it takes longer to read than to fit.
fn module_for(rows: Option<usize>, columns: u32) -> Result<ArrOgpuModule> {
    // An `f64` counts as two values, and an operation on them as two.
    let values = rows.unwrap_or(0).saturating_mul(2 * columns as usize);
    let gpus = gpus_for(Work { values, flops: 2.0 * values as f64 * f64::from(columns) })?;
    Ok(ArrOgpuModule::on(gpus.first().map_or(&Device::cpu(), |gpu| gpu.device()))?)
}

/// All the rows of `problem`, and the number that were dropped for a missing value.
pub fn accumulate(
    problem: &mut Problem,
    memory_budget: u64,
    drop_missing: bool,
) -> Result<(LeastSquares, u64)> {
    let n = u32::try_from(problem.terms.len())?;
    let targets = u32::try_from(problem.targets.len())?;
    let module = module_for(problem.a.file.rows(), n + targets)?;
    let step = (BLOCK_ELEMENTS / (n + targets)).max(n + targets);
    let bar = match problem.a.file.rows() {
        Some(rows) => progress::bar("fitting", rows as u64),
        None => progress::spinner("fitting"),
    };
    let mut rows = LeastSquares::refining(n, targets, memory_budget);
    let mut start = 0;
    let mut dropped = 0;
    loop {
        let mut blocks = read_blocks(problem, &module, step, start)?;
        let count = blocks[0].shape()[0];
        if count == 0 {
            expect_aligned(problem)?;
            return Ok((rows, dropped));
        }
        let kept = if drop_missing { drop_incomplete(&mut blocks)? } else { (0..count).collect() };
        let (a, b) = match &blocks[..] {
            [table] => (table.slicing(s![.., ..n])?, table.slicing(s![.., n..n + 1])?),
            _ => (blocks[0].view()?, blocks[1].view()?),
        };
        let pushed = if problem.has_weights {
            rows.push_weighted(&a, &b, &blocks[0].slicing(s![.., n + 1])?)
        } else {
            rows.push(&a, &b)
        };
        if let Err(ArrOgpuErr::NotFinite { argument, index, .. }) = &pushed {
            let columns = match &problem.b {
                Some(b) if *argument == "b" => b,
                _ => &problem.a,
            };
            let path = columns.file.path().display();
            let row = start + u64::from(kept[index[0] as usize]);
            let location = match (&problem.b, index.get(1)) {
                (Some(_), Some(column)) => format!("at [{row}, {column}]"),
                _ => format!("in row {row}"),
            };
            if drop_missing {
                bail!("{path}: it has an infinity {location}");
            }
            bail!("{path}: it has a NaN or an infinity {location} (for NaN, see --drop-missing)");
        }
        pushed?;
        start += u64::from(count);
        dropped += u64::from(count) - kept.len() as u64;
        bar.set_position(start);
    }
}

/// The next rows of each file, of which `start` have been read.
fn read_blocks(
    problem: &mut Problem,
    module: &ArrOgpuModule,
    rows: u32,
    start: u64,
) -> Result<Vec<GpuArray<f64>>> {
    let a = problem.a.read(module, rows)?;
    let Some(sides) = &mut problem.b else { return Ok(vec![a]) };
    let b = sides.read(module, rows)?;
    if a.shape()[0] != b.shape()[0] {
        let a_rows = start + u64::from(a.shape()[0]) + problem.a.count_rest(module)?;
        let b_rows = start + u64::from(b.shape()[0]) + sides.count_rest(module)?;
        expect_same_rows(&problem.a.file, a_rows, &sides.file, b_rows)?;
    }
    Ok(vec![a, b])
}

/// Blank rows are skipped. If they stood for missing values, at different places in the two files, the
/// rows between those places have been paired wrongly.
fn expect_aligned(Problem { a, b, .. }: &Problem) -> Result<()> {
    let Some(b) = b else { return Ok(()) };
    let [in_a, in_b] = [a, b].map(|columns| columns.file.left_out(&[]).blank_rows);
    if in_a.len() == in_b.len()
        && let Some((after_a, after_b)) = in_a.iter().zip(&in_b).find(|(left, right)| left != right)
    {
        let a = a.file.path().display();
        let b = b.file.path().display();
        let after_a = counted(after_a, "row");
        bail!(
            "{a} has a blank row after {after_a}, and {b} after {after_b}; write NA where a value is missing, or remove them"
        );
    }
    Ok(())
}

pub fn expect_same_rows(a: &CsvRows, a_rows: u64, b: &CsvRows, b_rows: u64) -> Result<()> {
    let a = a.path().display();
    let b = b.path().display();
    ensure!(a_rows == b_rows, "{a} has {}, and {b} has {b_rows}", counted(a_rows, "row"));
    Ok(())
}

/// Drops the rows that have NaN in any of `blocks`, and returns the numbers of the others.
fn drop_incomplete(blocks: &mut [GpuArray<f64>]) -> Result<Vec<u32>> {
    let mut is_complete = vec![true; blocks[0].shape()[0] as usize];
    for block in &*blocks {
        let width = block.shape()[1].max(1) as usize;
        for (is_complete, row) in is_complete.iter_mut().zip(block.to_vec()?.chunks(width)) {
            *is_complete &= !row.iter().any(|value| value.is_nan());
        }
    }
    let kept: Vec<u32> =
        (0..).zip(&is_complete).filter(|(_, complete)| **complete).map(|(row, _)| row).collect();
    if kept.len() < is_complete.len() {
        for block in blocks {
            *block =
                block.take(&block.module().array_from_slice(&kept, &[kept.len() as u32])?, 0)?;
        }
    }
    Ok(kept)
}
