//! word2vec's binary format: a line with the counts of words and of values, then for each word its text,
//! a space and its values as little-endian `f32`. Some writers end each entry with a line feed.

use std::io::{BufRead, BufReader, Read};

use crate::error::{Result, counted, refuse};
use crate::source::{Source, Stream};
use crate::table::Records;
use crate::table::cells::Cell;
use crate::table::number::Numbers;
use crate::text::words::counts;
use crate::{Column, Kind, Table};

const MAX_WORD_BYTES: u64 = 1 << 16;
/// A fixed limit, because the length of a file in gzip does not bound its contents.
const MAX_VALUES: usize = 1 << 22;

/// Whether a file begins with the counts, and a word whose values are not text.
pub fn is_binary(source: &Source) -> Result<bool> {
    let mut start = Vec::new();
    source.decompressed()?.take(4096).read_to_end(&mut start)?;
    let mut rest = &start[..];
    let Some((_, dim)) = read_counts(&mut rest)? else { return Ok(false) };
    rest.skip_until(b' ')?;
    let values = &rest[..rest.len().min(dim.saturating_mul(4))];
    let has_control =
        values.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    // Only the first line must be UTF-8 for this to be text: the next has a word, in any encoding.
    let line = values.split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    Ok(has_control || str::from_utf8(line).is_err_and(|error| error.error_len().is_some()))
}

fn read_counts(bytes: &mut impl BufRead) -> Result<Option<(u64, usize)>> {
    let mut line = Vec::new();
    bytes.take(64).read_until(b'\n', &mut line)?;
    Ok(counts(String::from_utf8_lossy(&line).trim_end()))
}

pub fn open(source: Source) -> Result<Table> {
    let mut bytes = BufReader::new(source.decompressed()?);
    let Some((claimed, dim)) = read_counts(&mut bytes)? else {
        refuse!("its first line is not the counts of words and of values");
    };
    if !(1..=MAX_VALUES).contains(&dim) {
        refuse!(
            "its first line claims {dim} values for each word, and the limits are 1 and {MAX_VALUES}"
        );
    }
    let entries = Entries {
        source,
        bytes,
        claimed,
        count: 0,
        word: String::new(),
        encoded: vec![[0; 4]; dim],
        values: Vec::new(),
    };
    let columns = [Kind::Text, Kind::Vector(dim)].map(Column::nameless);
    Ok(Table::new(entries, columns.into(), Numbers::preferring_point(None)))
}

struct Entries {
    source: Source,
    bytes: BufReader<Stream>,
    claimed: u64,
    count: u64,
    word: String,
    encoded: Vec<[u8; 4]>,
    values: Vec<f64>,
}

impl Records for Entries {
    fn restart(&mut self) -> Result<()> {
        self.bytes = BufReader::new(self.source.decompressed()?);
        self.count = 0;
        read_counts(&mut self.bytes).map(drop)
    }

    fn advance(&mut self) -> Result<bool> {
        let mut text = Vec::new();
        self.bytes.by_ref().take(MAX_WORD_BYTES).read_until(b' ', &mut text)?;
        let claimed = self.claimed;
        let count = self.count;
        let word = match (text.strip_suffix(b" "), count == claimed) {
            (Some(word), false) => word.strip_prefix(b"\n").unwrap_or(word),
            (None, true) if text.trim_ascii().is_empty() => return Ok(false),
            (_, true) => {
                refuse!("its first line claims {}, and more follow", counted(claimed, "word"))
            }
            (None, false) => {
                refuse!(
                    "it is truncated or damaged: it claims {}, and has {count}",
                    counted(claimed, "word")
                )
            }
        };
        // The original tool cuts a long word at any byte.
        self.word = String::from_utf8_lossy(word).into_owned();
        self.bytes.read_exact(self.encoded.as_flattened_mut())?;
        self.count += 1;
        Ok(true)
    }

    fn cell(&mut self, column: usize) -> Result<Cell<'_>> {
        if column == 0 {
            return Ok(Cell::Text(&self.word));
        }
        self.values.clear();
        self.values.extend(self.encoded.iter().map(|&bytes| f64::from(f32::from_le_bytes(bytes))));
        Ok(Cell::Vector(&self.values))
    }

    fn location(&self) -> String {
        format!("row {}", self.count.saturating_sub(1))
    }

    fn fits_f32(&self, _: usize) -> bool {
        true
    }
}
