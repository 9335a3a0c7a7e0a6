//! JSON Lines. The keys of the objects are the columns, and a line that is an array is a vector.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use serde_json::value::RawValue;

use super::{Splitter, Text};
use crate::error::{Error, Result, refuse};
use crate::table::cells::{Cell, vector_elements};
use crate::table::number::Numbers;
use crate::table::{LeftOut, Records};
use crate::{DecimalMark, ReadOptions, Table};

/// Of the keys that first come after the sample, this many are reported.
const MAX_LATE_KEYS: usize = 100;

/// Whether a text that begins with `lines` is JSON: of this kind, or one document over many lines.
pub fn is_json(lines: &[String]) -> bool {
    let Some(first) = lines.first() else { return false };
    let line = first.trim_start();
    let is_value = serde_json::from_str::<&RawValue>(line).is_ok();
    matches!(line, "[" | "{")
        || line.starts_with("{\"")
        || (line.starts_with(['[', '{']) && is_value)
}

pub fn open(text: Text, options: &ReadOptions) -> Result<Table> {
    let mut lines = text.records(None)?;
    let mut names = Vec::new();
    let mut columns = HashMap::new();
    while lines.is_in_sample() && lines.advance_line()? {
        for (key, _) in fields(&lines)? {
            if let Entry::Vacant(entry) = columns.entry(key) {
                names.push(entry.key().clone());
                entry.insert(names.len() - 1);
            }
        }
    }
    if names.is_empty() {
        refuse!("it is empty");
    }
    let records = JsonLines {
        lines: text.records(None)?,
        columns,
        cells: Vec::new(),
        string: String::new(),
        late_keys: BTreeSet::new(),
    };
    let has_header = names != [""];
    Table::infer(
        records,
        names,
        has_header,
        Numbers::preferring_point(Some(DecimalMark::Point)),
        options,
    )
}

/// Each key in the line's order, and where its value is. A vector by itself has the empty key.
fn fields(lines: &Splitter) -> Result<Vec<(String, Range<usize>)>> {
    let line = lines.line();
    // Files that were joined end to end have a byte-order mark within.
    let json = line.trim_start_matches(['\u{feff}', ' ', '\t']);
    if let Some(inside) = json.strip_prefix('[') {
        let is_nested = inside.contains(['[', '{']);
        if is_nested || vector_elements(json).is_none() {
            refuse!(
                "{}: it is not a vector; JSON Lines has one object or vector on each line",
                lines.location()
            );
        }
        return Ok(vec![(String::new(), line.len() - json.len()..line.len())]);
    }
    let offset = line.len() - json.len();
    // Python writes NaN and Infinity, which JSON lacks. Stand-ins of their length keep each value's offset.
    let parsed = spans(json, offset).or_else(|error| {
        spans(&json.replace("NaN", "0.0").replace("Infinity", "0.000000"), offset).or(Err(error))
    });
    parsed.map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at character");
        Error::Bad(format!("{}: it is not one whole JSON object: {cause}", lines.location()))
    })
}

/// Each key of the object `json` in order, and the range of its value, plus `offset`.
fn spans(json: &str, offset: usize) -> serde_json::Result<Vec<(String, Range<usize>)>> {
    let object: BTreeMap<String, &RawValue> = serde_json::from_str(json)?;
    let span = |value: &RawValue| {
        let start = offset + (value.get().as_ptr().addr() - json.as_ptr().addr());
        start..start + value.get().len()
    };
    let mut fields: Vec<_> = object.into_iter().map(|(key, value)| (key, span(value))).collect();
    fields.sort_by_key(|(_, span)| span.start);
    Ok(fields)
}

struct JsonLines {
    lines: Splitter,
    columns: HashMap<String, usize>,
    /// Where each column's value is in the line. It is empty for a key that is absent.
    cells: Vec<Range<usize>>,
    /// The last string that was asked for, without its quotes and escapes.
    string: String,
    late_keys: BTreeSet<String>,
}

impl Records for JsonLines {
    fn restart(&mut self) -> Result<()> {
        self.lines = self.lines.text.records(None)?;
        Ok(())
    }

    fn advance(&mut self) -> Result<bool> {
        if !self.lines.advance_line()? {
            return Ok(false);
        }
        self.cells.clear();
        self.cells.resize(self.columns.len(), 0..0);
        for (key, span) in fields(&self.lines)? {
            if let Some(&column) = self.columns.get(&key) {
                self.cells[column] = span;
            } else if self.late_keys.len() < MAX_LATE_KEYS {
                self.late_keys.insert(key);
            }
        }
        Ok(true)
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        let json = &self.lines.line()[self.cells[column].clone()];
        Ok(match json.as_bytes() {
            [] | b"null" => Cell::Null,
            [b'"', ..] => {
                // Half of a surrogate pair is no character, so such a string stays as it is written.
                self.string = serde_json::from_str(json).unwrap_or_else(|_| json.into());
                Cell::Text(&self.string)
            }
            [b'{', ..] => Cell::Other,
            [b'[', ..] if vector_elements(json).is_none() => Cell::Other,
            _ => Cell::Untyped(json),
        })
    }

    fn location(&self) -> String {
        self.lines.location()
    }

    fn left_out(&self) -> LeftOut {
        LeftOut { columns: self.late_keys.iter().cloned().collect(), ..LeftOut::default() }
    }
}
