//! Tells a header of numbers, such as pandas' `0,1,2` or a row of years, from a first row of data.

use std::ops::Range;

use super::rows::Row;
use crate::table::cells::{consecutive_start, is_word};
use crate::table::names::identifies_rows;
use crate::table::number::{any_number, is_number};

const YEARS: Range<u64> = 1900..2100;

pub enum Verdict {
    Header,
    Data,
    Ambiguous,
}

/// What `row` is, given the rows `below` it.
pub fn judge(row: &Row, below: &[Row]) -> Verdict {
    let (numbered, others): (Vec<_>, Vec<_>) =
        (0..row.extent()).partition(|&at| is_number(row.cell(at)));
    let is_whole = |row: &Row, column: usize| row.cell(column).parse::<i64>().is_ok();
    let (Some(&first), Some(next)) = (numbered.first(), below.first()) else {
        return Verdict::Data;
    };
    if !numbered.iter().all(|&column| is_whole(row, column)) {
        return Verdict::Data;
    }
    // pandas writes even a whole float with a point.
    let is_float = |row: &Row, column| !row.cell(column).is_empty() && !is_whole(row, column);
    let above_floats = below.iter().all(|row| numbered.iter().all(|&column| is_float(row, column)));
    let labels: Vec<_> = others.into_iter().filter(|&at| !next.cell(at).is_empty()).collect();
    let name = labels
        .iter()
        .find(|&&at| is_header_cell(row.cell(at), next.cell(at)))
        .map(|&at| row.cell(at));
    let count = numbered.len();
    let next_value = any_number(next.cell(first)).unwrap_or(0.0) as u64;
    let cells = || numbered.iter().map(|&column| row.cell(column));
    let values: Vec<i128> = cells().filter_map(|cell| cell.parse().ok()).collect();

    match (consecutive_start(cells()), name) {
        // `,0,1` and `word,0,1`.
        (Some(0), Some(_)) => Verdict::Header,
        // `id,1,2`. With an empty first cell it may be a row that lacks its label.
        (Some(1), Some(name)) if above_floats || !name.is_empty() => Verdict::Header,
        (Some(1), Some(_)) => Verdict::Data,
        // `0,1,2` above floats, but `0,1` may be a point.
        (Some(0), None) if above_floats && count > 2 => Verdict::Header,
        (Some(0), None) if above_floats => Verdict::Ambiguous,
        // `0,1,2` above integers, unless the next row continues the count.
        (Some(0), None) if count > 2 && next_value != count as u64 => Verdict::Ambiguous,
        // `sample,1,2,3` above floats.
        (Some(1), None) if above_floats && !labels.is_empty() && count > 2 => Verdict::Ambiguous,
        // `name,2019,2020`, or the years alone.
        (Some(year), _) if count > 1 && YEARS.contains(&year) && !YEARS.contains(&next_value) => {
            if name.is_some() {
                Verdict::Header
            } else {
                Verdict::Ambiguous
            }
        }
        // `name,10,20`, or the wavelengths `400,410,420`, above floats.
        _ if above_floats && (name.is_some() || is_scale(&values)) => Verdict::Ambiguous,
        _ => Verdict::Data,
    }
}

/// Whether only a header would have `cell`: it is `id` or the like, or empty, or a word above a number.
fn is_header_cell(cell: &str, below: &str) -> bool {
    cell.is_empty() || identifies_rows(cell) || (is_word(cell) && is_number(below))
}

/// Whether `values` start at 100 or more and rise in equal steps, as wavelengths do.
fn is_scale(values: &[i128]) -> bool {
    let [first, second, _, ..] = *values else { return false };
    let step = second - first;
    first >= 100 && step > 0 && values.windows(2).all(|pair| pair[1] - pair[0] == step)
}
