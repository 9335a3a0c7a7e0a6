//! Results as CSV or TSV, for a spreadsheet to open.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use csv::{Writer, WriterBuilder};
use gpu_accel::prelude::Neighbors;

use super::Found;

/// Spreadsheets round or abbreviate a number of more digits.
const SAFE_DIGITS: usize = 11;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub fn save_table(found: &Found, path: &Path) -> Result<()> {
    let labels = || found.rows().flat_map(|row| [row.query_label, row.label]).flatten();
    save(path, labels().all(str::is_ascii), |table| {
        let query_label = found.query_labels.map(|_| "query_label");
        let label = found.has_labels().then_some("label");
        let header =
            [Some("query"), query_label, Some("rank"), Some("id"), label, Some("distance")];
        table.write_record(header.into_iter().flatten())?;
        found.rows().try_for_each(|row| {
            let cells = [
                Some(row.query.to_string()),
                row.query_label.map(as_text),
                Some(row.rank.to_string()),
                Some(row.hit.id.to_string()),
                row.label.map(as_text),
                Some(format!("{:?}", row.hit.distance)),
            ];
            table.write_record(cells.into_iter().flatten())
        })
    })
}

pub fn save_distances(neighbors: &Neighbors, path: &Path) -> Result<()> {
    save(path, true, |table| {
        neighbors.iter().try_for_each(|hits| {
            table.write_record(hits.iter().map(|hit| format!("{:?}", hit.distance)))
        })
    })
}

fn save(
    path: &Path,
    is_ascii: bool,
    rows: impl FnOnce(&mut Writer<&mut File>) -> csv::Result<()>,
) -> Result<()> {
    let commas = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    let write = |file: &mut File| -> io::Result<()> {
        if !is_ascii {
            // Without a byte-order mark, Excel takes the file for a local code page.
            file.write_all("\u{feff}".as_bytes())?;
        }
        let mut table =
            WriterBuilder::new().delimiter(if commas { b',' } else { b'\t' }).from_writer(file);
        rows(&mut table)?;
        table.flush()
    };
    super::save_file(path, write)
}

/// Puts an apostrophe before a label that a spreadsheet would run as a formula, or change into a number,
/// a date or a boolean. A label that begins with an apostrophe gets another, so that the rule can be undone.
fn as_text(label: &str) -> String {
    let lower = label.to_lowercase();
    let (word, rest) =
        lower.split_at(lower.find(|c: char| !c.is_alphabetic()).unwrap_or(lower.len()));
    let is_plain_integer =
        label.len() <= SAFE_DIGITS && label.parse::<u64>().is_ok_and(|x| x.to_string() == label);
    let is_date = word.len() >= 3
        && MONTHS.iter().any(|month| month.starts_with(word))
        && rest.contains(|c: char| c.is_ascii_digit());
    let would_change = (word.is_empty() && !label.is_empty() && !is_plain_integer)
        || is_date
        || ["true", "false"].contains(&lower.as_str());
    if would_change { format!("'{label}") } else { label.into() }
}
