//! The formats that are text: delimited tables, JSON Lines and word vectors, any of them in gzip.
//!
//! chardetng and encoding_rs_io turn the bytes into text, and the csv crate cuts that into rows.

pub mod delimited;
mod delimiter;
mod header;
pub mod json_lines;
mod numeric_header;
mod rows;
mod sums;
mod totals;
pub mod words;

use std::io::{self, BufReader, Read, Take};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{Reader, ReaderBuilder, StringRecord};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result, refuse};
use crate::source::{Source, Stream};
use crate::table::{SAMPLE_BYTES, SAMPLE_ROWS};

/// An unclosed quote would otherwise bring all the rest of a file into memory.
const MAX_ROW_MIB: u64 = 32;
/// Each column takes some hundred bytes while its type is judged.
const MAX_COLUMNS: usize = 1 << 20;
/// A sentinel that is appended to the text. If it does not come out as a record by itself, a quote was left open.
const END: &str = "\n\u{ffff}";
/// Tells chardetng to lean to Windows-1252 where a few letters are ambiguous.
const WESTERN_DOMAIN: &[u8] = b"uk";
const BUFFER_BYTES: usize = 1 << 16;

/// A file of text, which can be read any number of times.
#[derive(Clone)]
pub struct Text {
    source: Source,
    encoding: &'static Encoding,
}

impl Text {
    pub fn new(source: Source) -> Result<Self> {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        let mut bytes = source.decompressed()?;
        let mut chunk = Vec::new();
        // ASCII is no evidence, and two chunks of anything else are enough.
        let mut non_ascii_chunks = 0;
        while non_ascii_chunks < 2 {
            chunk.clear();
            let is_last =
                bytes.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut chunk)? < BUFFER_BYTES;
            non_ascii_chunks += usize::from(detector.feed(&chunk, is_last));
            if is_last {
                break;
            }
        }
        let text =
            Self { source, encoding: detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow) };

        chunk.clear();
        text.utf8()?.take(BUFFER_BYTES as u64).read_to_end(&mut chunk)?;
        if let Some(at) = chunk.iter().position(|&byte| byte == 0) {
            let line = text.line_at(at as u64) + 1;
            refuse!(format: "it is not text, as line {line} has a NUL byte, and neither its name nor its first bytes show another format");
        }
        Ok(text)
    }

    fn utf8(&self) -> io::Result<Stream> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(Some(self.encoding)).bom_override(true).strip_bom(true);
        Ok(Box::new(decoder.build(self.source.decompressed()?).chain(END.as_bytes())))
    }

    /// Its records, cut into fields at `delimiter`. With none, each line is one field, quotes and all.
    fn records(&self, delimiter: Option<u8>) -> Result<Splitter> {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter.unwrap_or(0))
            .quoting(delimiter.is_some())
            .has_headers(false)
            .flexible(true)
            .buffer_capacity(BUFFER_BYTES)
            .from_reader(self.utf8()?.take(0));
        Ok(Splitter { text: self.clone(), reader, record: StringRecord::new(), count: 0 })
    }

    /// The first lines that are not blank, without the spaces at their ends.
    pub fn first_lines(&self) -> Result<Vec<String>> {
        let mut splitter = self.records(None)?;
        let mut lines = Vec::new();
        while splitter.is_in_sample() && splitter.advance_line()? {
            lines.push(splitter.line().to_owned());
        }
        Ok(lines)
    }

    /// The line, from 1, of the record that ends at byte `end` of the UTF-8. Only messages need lines,
    /// so they are counted then.
    fn line_at(&self, end: u64) -> u64 {
        let bytes = self.utf8().into_iter().flat_map(|text| BufReader::new(text.take(end)).bytes());
        let mut lines = 0;
        let mut previous = 0;
        for byte in bytes.map_while(Result::ok) {
            lines += u64::from(byte == b'\r' || (byte == b'\n' && previous != b'\r'));
            previous = byte;
        }
        lines
    }
}

/// One pass over the records of a text.
struct Splitter {
    text: Text,
    reader: Reader<Take<Stream>>,
    record: StringRecord,
    count: usize,
}

impl Splitter {
    fn advance(&mut self) -> Result<bool> {
        let start = self.end();
        self.reader.get_mut().set_limit(MAX_ROW_MIB << 20);
        let has_record = self.reader.read_record(&mut self.record);
        if self.reader.get_ref().limit() == 0 {
            let line = self.text.line_at(start) + 1;
            refuse!(
                "line {line}: a quote is not closed, or the row is longer than the limit of {MAX_ROW_MIB} MiB"
            );
        }
        self.count += 1;
        let has_record = has_record.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => Error::Bad(format!("it is not text: {other:?}")),
        })?;
        if self.record.as_slice().ends_with(END) {
            let breaks = self.record.as_slice().lines().count() as u64 - 1;
            let line = (self.text.line_at(self.end()) + 1).saturating_sub(breaks);
            refuse!("line {line}: a quote is not closed before the end of the file");
        }
        if self.record.len() > MAX_COLUMNS {
            refuse!(
                "{}: it has {} cells, and the limit is {MAX_COLUMNS}",
                self.location(),
                self.record.len()
            );
        }
        Ok(has_record && self.record.as_slice() != END.trim_start())
    }

    /// Moves to the next line that is not blank.
    fn advance_line(&mut self) -> Result<bool> {
        while self.advance()? {
            if self.record.len() > 1 {
                refuse!("{}: it has a NUL byte, which is not text", self.location());
            }
            if !self.line().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn line(&self) -> &str {
        self.record.as_slice().trim_ascii_end()
    }

    /// The byte offset, in the UTF-8, of the end of the current record.
    fn end(&self) -> u64 {
        self.reader.position().byte()
    }

    fn location(&self) -> String {
        format!("line {}", self.text.line_at(self.end()))
    }

    /// Whether the next record is among those that the layout is judged from.
    fn is_in_sample(&self) -> bool {
        // Even very long rows must give a title, a header and some data.
        const MIN_ROWS: usize = 5;
        self.count < MIN_ROWS || (self.count < SAMPLE_ROWS && self.end() < SAMPLE_BYTES as u64)
    }
}
