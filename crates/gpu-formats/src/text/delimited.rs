//! CSV, TSV and the like, as programs, spreadsheets and people save them. The layout is judged from the
//! first rows, and then every row is held to it.

use std::collections::HashSet;

use super::Text;
use super::header::{Sample, has_name};
use super::rows::{Row, Rows, find_delimiter};
use crate::error::{Result, quoted, refuse};
use crate::table::cells::{Cell, count_from, is_any_of, is_word, vector_elements};
use crate::table::number::{Numbers, is_number};
use crate::table::{LeftOut, Records};
use crate::{ReadOptions, Table};

const TOTALS: &[&str] = &["total", "totals", "grand total", "subtotal"];
/// These are ordinary words too, so they mark a summary only where no earlier row has the same.
const SUMMARIES: &[&str] = &["sum", "mean", "average"];

pub fn open(text: Text, options: &ReadOptions) -> Result<Table> {
    let delimiter = find_delimiter(&text, options.decimal_mark)?;
    let mut rows = Rows::new(&text, delimiter)?.sample()?;
    rows.retain_mut(|row| !row.is_comment || uncomment_header(row, options));
    let sample = Sample::new(&rows)?;
    let header = sample.header(&text, options)?;
    let (above, body) = rows.split_at(sample.start(header));
    if body.is_empty() {
        refuse!("it has no rows of numbers below its header");
    }
    let names = match header {
        Some(header) => names(&rows[header], sample.typical, body, delimiter),
        None => vec![String::new(); sample.typical.extent()],
    };
    let is_notable = |at: usize| match header {
        Some(header) => at > header || (at < header && above[at].values() > 0),
        None => false,
    };
    let layout = Layout {
        delimiter,
        header: header.map(|header| rows[header].clone()),
        width: names.len(),
        start: above.last().map_or(0, |row| row.end),
        skipped_lines: (0..above.len())
            .filter(|&at| is_notable(at))
            .map(|at| text.line_at(above[at].end))
            .collect(),
        refuses_totals: options.label_column.is_none(),
    };
    if header.is_some() && options.header.is_none() {
        // The header may be a title after all.
        layout.expect_width(&body[0], &text).map_err(|error| error.settled_by("header"))?;
    }
    let numbers =
        Numbers { mark: options.decimal_mark, point_is_usual: matches!(delimiter, b',' | b' ') };
    let records = Delimited { pass: Pass::new(&text, delimiter)?, text, layout };
    Table::infer(records, names, header.is_some(), numbers, options)
}

/// NumPy writes its header as a comment. Takes the mark off one that has the name that the caller gave.
fn uncomment_header(row: &mut Row, options: &ReadOptions) -> bool {
    let first = row.cell(0).trim_start_matches(['#', ' ']);
    let first = (!first.is_empty()).then_some(first);
    row.cells = first.into_iter().chain(row.cells.iter().skip(1)).collect();
    options.header_name.as_ref().is_some_and(|name| !is_number(name) && has_name(row, name))
}

fn names(header: &Row, typical: &Row, body: &[Row], delimiter: u8) -> Vec<String> {
    let mut names: Vec<_> = header.cells.iter().take(header.extent()).map(String::from).collect();
    // R gives the column of row names no cell in the header. A decimal comma also adds a cell to a row.
    let mut seen = HashSet::new();
    let is_row_name = |cell| {
        seen.insert(cell) && (is_word(cell) || (delimiter != b',' && count_from([cell]).is_some()))
    };
    let mut firsts = body.iter().map(|row| row.cell(0));
    let is_one_short =
        header.cells.len() + 1 == typical.cells.len() && names.len() < typical.extent();
    if is_one_short && (count_from(firsts.clone()) == Some(1) || firsts.all(is_row_name)) {
        names.insert(0, String::new());
    }
    names
}

struct Layout {
    delimiter: u8,
    header: Option<Row>,
    width: usize,
    /// Where the last row above the data ends.
    start: u64,
    skipped_lines: Vec<u64>,
    refuses_totals: bool,
}

impl Layout {
    /// A row with too few cells or too many may have its values in the wrong columns.
    fn expect_width(&self, row: &Row, text: &Text) -> Result<()> {
        let (len, width) = (row.cells.len(), self.width);
        let count = if len < width { len } else { row.extent().max(width) };
        if count != width {
            let (line, first) = (text.line_at(row.end), quoted(row.cell(0)));
            let model = if self.header.is_some() { "the header" } else { "the usual row" };
            refuse!("line {line}: it begins {first} and has {count} cells; {model} has {width}");
        }
        Ok(())
    }

    /// Refuses a cell of text that has swallowed whole rows.
    fn expect_quotes_closed(&self, row: &Row, text: &Text) -> Result<()> {
        let is_rest_of_row = |line: &str| {
            let cells = line.split(char::from(self.delimiter)).map(str::trim);
            2 * cells.filter(|cell| is_number(cell)).count() >= self.width
        };
        if !row.cells.as_slice().contains(['\n', '\r']) {
            return Ok(());
        }
        for cell in row.cells.iter().filter(|cell| vector_elements(cell).is_none()) {
            let cell = cell.replace("\r\n", "\n");
            let lines = cell.split(['\n', '\r']);
            let breaks = lines.clone().count() as u64 - 1;
            if breaks > 0 && lines.clone().any(is_rest_of_row) {
                let line = text.line_at(row.end).saturating_sub(breaks);
                refuse!("line {line}: a quote is not closed before the rows below it");
            }
        }
        Ok(())
    }

    /// Files that were joined end to end repeat their header.
    fn repeats_header(&self, row: &Row) -> bool {
        self.header.as_ref().is_some_and(|header| {
            header.cells == row.cells && header.cells.iter().any(|cell| !is_number(cell))
        })
    }
}

struct Delimited {
    text: Text,
    layout: Layout,
    pass: Pass,
}

struct Pass {
    rows: Rows,
    row: Row,
    count: u64,
    summaries: HashSet<String>,
    /// Where the last row ends, if it seems to sum up the others.
    totals: Option<u64>,
}

impl Pass {
    fn new(text: &Text, delimiter: u8) -> Result<Self> {
        let rows = Rows::new(text, delimiter)?;
        Ok(Self { rows, row: Row::default(), count: 0, summaries: HashSet::new(), totals: None })
    }

    fn note_totals(&mut self) {
        let words = self.row.cells.iter().filter(|cell| cell.starts_with(char::is_alphabetic));
        self.totals = None;
        for word in words.map(|word| word.trim_end_matches(':')) {
            let is_new_summary =
                is_any_of(word, SUMMARIES) && self.summaries.insert(word.to_lowercase());
            if is_new_summary || is_any_of(word, TOTALS) {
                self.totals = Some(self.row.end);
            }
        }
    }
}

impl Records for Delimited {
    fn restart(&mut self) -> Result<()> {
        self.pass = Pass::new(&self.text, self.layout.delimiter)?;
        Ok(())
    }

    fn advance(&mut self) -> Result<bool> {
        let Self { text, layout, pass } = self;
        while pass.rows.read(&mut pass.row)? {
            let row = &pass.row;
            if row.end > layout.start && !row.is_comment && !layout.repeats_header(row) {
                layout.expect_quotes_closed(row, text)?;
                layout.expect_width(row, text)?;
                pass.count += 1;
                pass.note_totals();
                return Ok(true);
            }
        }
        if let (Some(end), 3.., true) = (pass.totals, pass.count, layout.refuses_totals) {
            let line = text.line_at(end);
            refuse!(label_column: "line {line} seems to be a row of totals; remove it, or keep it by naming the column of labels");
        }
        Ok(false)
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        Ok(Cell::Untyped(self.pass.row.cell(column)))
    }

    fn place(&self) -> String {
        format!("line {}", self.text.line_at(self.pass.row.end))
    }

    fn unread(&self) -> LeftOut {
        LeftOut { lines: self.layout.skipped_lines.clone(), ..LeftOut::default() }
    }
}
