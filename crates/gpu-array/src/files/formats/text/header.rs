//! Where the data of a table begin, and which row above them is the header.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::cells::{count_from, is_label_name, is_missing, stands_for_number};
use super::dialect::Row;
use super::fault::{Fault, Result, refuse};
use super::number::{any_number, is_number};

const YEARS: std::ops::Range<u64> = 1900..2100;

/// Positions among a table's first rows.
#[derive(Clone, Copy, Debug)]
pub struct Head {
    pub header: Option<usize>,
    /// The first row of data. Those above it are titles, the header and units.
    pub start: usize,
    /// The first row of the commonest kind.
    pub typical: usize,
}

impl Head {
    /// `stated` is whether there is a header, if the caller has said.
    pub fn of(rows: &[Row], stated: Option<bool>) -> Result<Self> {
        let kinds = Vec::from_iter(rows.iter().map(|row| (row.numbers(), row.filled())));
        let mut tally = BTreeMap::<_, usize>::new();
        kinds.iter().for_each(|kind| *tally.entry(*kind).or_default() += kind.0);
        let commonest = tally.into_iter().max_by_key(|&(_, numbers)| numbers);
        let Some((usual @ (numbers @ 1.., width), _)) = commonest else {
            refuse!("it has no rows of numbers");
        };
        let like_data = |&(own, filled): &(_, _)| own >= numbers || (own > 0 && filled >= width);
        let first = kinds.iter().position(like_data).unwrap_or(0);
        let head = |header, start: usize| {
            let typical = (start..rows.len()).find(|&index| kinds[index] == usual).unwrap_or(start);
            if start == rows.len() {
                refuse!("it has no rows of numbers below its header");
            }
            Ok(Self { header, start, typical })
        };
        // A row with a number or with missing values may be data, and must not pass for a title.
        let may_be_data = |&index: &usize| kinds[index].0 > 0 || lacks_values(&rows[index], width);
        let headless = || head(None, (0..rows.len()).find(may_be_data).unwrap_or(0));
        if stated == Some(false) {
            return headless();
        }

        let mut full = (0..first).filter(|&x| kinds[x].0 == 0 && is_full(&rows[x], width));
        let is_names = |&index: &usize| !values(&rows[index], width).all(stands_for_number);
        let mut names = Vec::from_iter(full.clone().filter(is_names));
        // Names may look like values, as `10%` and `Na` do.
        if names.is_empty() && stated == Some(true) {
            names.extend(full.next());
        }
        let merit = |&index: &usize| {
            let names_labels = rows[index].cells().any(|x| !x.is_empty() && is_label_name(x));
            (names_labels, kinds[index].1, Reverse(index))
        };
        let header = names.iter().copied().max_by_key(merit);
        if let (Some(header), Some(&last)) = (header, names.last()) {
            // With one number in a row, a row of units looks just like a damaged one.
            return head(Some(header), if numbers == 1 { header } else { last } + 1);
        }
        for index in first.saturating_sub(1)..=first {
            if kinds[index].0 + 1 < numbers {
                continue;
            }
            match numbers_columns(&rows[index], &rows[index + 1..]) {
                Some(false) => {}
                None if stated.is_none() => {
                    let line = rows[index].line;
                    refuse!(header: "line {line} may be a header of numbers, or a row")
                }
                _ => return head(Some(index), index + 1),
            }
        }
        if stated == Some(true) {
            return head(Some(first), first + 1);
        }
        // A few names are no title: decimal commas may have cut the rows below them into too many cells.
        if let Some(above) = first.checked_sub(1).filter(|&x| matches!(kinds[x], (0, 2..))) {
            let checked = rows[first].expect_width(rows[above].extent(), "the header");
            checked.map_err(|fault| fault.settled_by("header"))?;
        }
        headless()
    }
}

/// Whether a row has cells for about `width` columns. That of the labels may have none.
fn is_full(row: &Row, width: usize) -> bool {
    row.filled() + 1 >= width && (row.extent() >= width || row.filled() > 1)
}

/// The cells of a row but the first, which may be a label.
fn values(row: &Row, width: usize) -> impl Iterator<Item = &str> {
    row.cells().skip(usize::from(width > 1))
}

/// Whether a row has nothing but marks of missing values, as the first of a table of differences has.
fn lacks_values(row: &Row, width: usize) -> bool {
    let mut filled = values(row, width).filter(|cell| !cell.is_empty()).peekable();
    filled.peek().is_some() && filled.all(is_missing)
}

/// Whether `row` is a header of numbers, such as pandas' `0,1,2`. `None` if there is no telling.
fn numbers_columns(row: &Row, below: &[Row]) -> Option<bool> {
    let (columns, others) = (0..row.extent()).partition::<Vec<_>, _>(|&x| is_number(row.cell(x)));
    let is_whole = |row: &Row, column: usize| row.cell(column).parse::<i64>().is_ok();
    let (Some(&first), Some(next)) = (columns.first(), below.first()) else { return Some(false) };
    if !columns.iter().all(|&column| is_whole(row, column)) {
        return Some(false);
    }
    // pandas writes even a whole float with a point.
    let is_float = |row: &Row, column| !row.cell(column).is_empty() && !is_whole(row, column);
    let floats = below.iter().all(|row| columns.iter().all(|&column| is_float(row, column)));
    let mut labels = others.iter().filter(|&&x| !next.cell(x).is_empty()).map(|&x| row.cell(x));
    let (has_label, corner) = (labels.clone().next().is_some(), labels.find(|x| is_label_name(x)));
    let (next, count) = (any_number(next.cell(first)).unwrap_or(0.0) as u64, columns.len());
    match (count_from(columns.iter().map(|&column| row.cell(column))), corner) {
        (Some(0), Some(_)) => Some(true),
        (Some(1), Some(name)) => Some(floats || !name.is_empty()),
        (Some(0), None) if floats => (count > 2).then_some(true),
        (Some(0), None) if count > 2 && next != count as u64 => None,
        (Some(1), None) if floats && has_label && count > 2 => None,
        (Some(year), _) if count > 1 && YEARS.contains(&year) && !YEARS.contains(&next) => {
            corner.map(|_| true)
        }
        (_, Some(_)) if floats => None,
        _ => Some(false),
    }
}
