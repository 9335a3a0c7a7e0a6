//! Word vectors as word2vec, fastText and GloVe write them: a word and its numbers on each line, with the
//! counts of words and of numbers on a first line or not.
//!
//! Nothing is quoted, since `"` and `,` are words. A word may be a number, or have spaces in it, so the
//! numbers are counted from the end of the line.

use std::borrow::Cow;
use std::io::BufRead;
use std::ops::Range;

use super::cells::{count_from, stands_for_number};
use super::fault::{Fault, Result, quoted, refuse};
use super::lines::{self, Lines, decode};
use super::number::{Numbers, is_number};
use super::{ReadOptions, Rows, Scalar, Source, Tensor};

/// Other kinds of space occur within words.
const GAPS: [char; 2] = [' ', '\t'];

/// Whether a text is word vectors and not a table.
pub fn holds_words(source: &Source) -> Result<bool> {
    let (sample, _) = lines::open(source.clone())?;
    let lines = Vec::from_iter(filled_lines(&sample));
    let is_entry = |line: &str| {
        let values = guess_values(line);
        // In `a, 1, 2` and in `row 1,5`, the commas are delimiters.
        let plain =
            |x: &&str| is_number(x) && !x.ends_with(',') && (values.len() > 1 || !x.contains(','));
        !values.is_empty() && values.iter().all(plain)
    };
    let has_word = |line: &str| {
        let is_word = |word: &str| !stands_for_number(word) && !word.ends_with([',', ';', '|']);
        fields(line).next().is_some_and(is_word)
    };
    Ok(match (&lines[..], lines.first().and_then(|first| counts(first))) {
        ([], _) => false,
        ([_, second, ..], Some((_, dim))) => {
            is_entry(second) && (has_word(second) || (dim > 1 && guess_values(second).len() == dim))
        }
        ([first, ..], _) => {
            let values = guess_values(first);
            let is_header = values.len() > 1 && count_from(values) == Some(0);
            let tabs_only = first.rsplit_once('\t').is_some_and(|(_, last)| !last.contains(' '));
            // A table with tabs is read as one, unless it has a word that would open a quote there.
            let is_table = tabs_only && !lines.iter().any(|line| line.starts_with("\"\t"));
            let entries = lines.iter().filter(|line| has_word(line) && is_entry(line)).count();
            is_entry(first) && !is_header && !is_table && 2 * entries > lines.len()
        }
    })
}

pub fn open(source: Source, options: &ReadOptions) -> Result<Tensor> {
    let (sample, lines) = lines::open(source.clone())?;
    let sample = Vec::from_iter(filled_lines(&sample));
    let Some(top) = sample.first() else { refuse!("it is empty") };
    let counts = counts(top);
    let dim = counts.map_or_else(|| guess_values(top).len(), |(_, dim)| dim);
    if dim == 0 {
        refuse!("its first line, {}, gives its words no numbers", quoted(top));
    }
    let mut numbers = Numbers { mark: options.decimal_mark, point_is_usual: true };
    numbers.learn(sample.iter().flat_map(|line| guess_values(line).into_iter().rev().take(dim)));

    let pass = |lines| Words {
        lines,
        dim,
        numbers,
        counts_to_come: counts.is_some(),
        bytes: Vec::new(),
        text: String::new(),
        line: 0,
        word: 0..0,
    };
    let (mut first, mut labels) = (pass(lines), Vec::new());
    while first.advance()? {
        labels.push(first.text[first.word.clone()].to_owned());
    }
    let rows = labels.len() as u64;
    if let Some((claimed, _)) = counts.filter(|&(claimed, _)| claimed != rows) {
        refuse!("its first line claims {claimed} words, and {rows} follow");
    }
    let mut tensor = super::tensor(rows, dim, pass(lines::open(source)?.1));
    tensor.labels = Some(labels);
    Ok(tensor)
}

fn fields(text: &str) -> impl Iterator<Item = &str> {
    text.split(GAPS).filter(|field| !field.is_empty())
}

/// A line without its trailing spaces. Empty, if it is a Markdown fence.
fn content(line: &[u8]) -> Cow<'_, str> {
    let line = line.trim_ascii_end();
    let fence = line.starts_with(b"```") && !line.iter().any(u8::is_ascii_whitespace);
    decode(if fence { b"" } else { line })
}

fn filled_lines(text: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    text.split(|&byte| byte == b'\n').map(content).filter(|line| !line.is_empty())
}

/// The numbers of words and of values, if that is what `line` is.
fn counts(line: &str) -> Option<(u64, usize)> {
    match Vec::from_iter(fields(line).take(3))[..] {
        [words, dim] => words.parse().ok().zip(dim.parse().ok()),
        _ => None,
    }
}

/// The values on a line, where it is not yet known how many there should be.
fn guess_values(line: &str) -> Vec<&str> {
    let line = line.trim_start_matches(GAPS);
    let (_, rest) = line.split_once('\t').or_else(|| line.split_once(' ')).unwrap_or_default();
    fields(rest).skip_while(|field| !stands_for_number(field)).collect()
}

struct Words {
    lines: Lines,
    dim: usize,
    numbers: Numbers,
    counts_to_come: bool,
    bytes: Vec<u8>,
    text: String,
    line: u64,
    /// Where the word is in `text`.
    word: Range<usize>,
}

impl Words {
    fn find_word(&self) -> Result<Range<usize>> {
        let text = self.text.as_str();
        let is_gap = |byte: &u8| GAPS.contains(&char::from(*byte));
        let before_field = |end: usize| {
            let gap = text.as_bytes()[..end].iter().rposition(is_gap)?;
            Some(text.as_bytes()[..gap].iter().rposition(|x| !is_gap(x)).map_or(0, |last| last + 1))
        };
        let end = (0..self.dim).try_fold(text.len(), |end, _| before_field(end));
        let ends_in_value = |&end: &usize| {
            let last = text[..end].trim_start_matches(GAPS).rsplit_once(GAPS);
            let set_off = text[end..].starts_with('\t') && !text[..end].contains('\t');
            last.is_some_and(|(_, last)| is_number(last)) && !set_off
        };
        match end.filter(|end| !ends_in_value(end)) {
            Some(end) => Ok(end - text[..end].trim_start_matches(GAPS).len()..end),
            None => {
                let (word, count) =
                    (fields(text).next().unwrap_or(""), fields(text).skip(1).count());
                let (line, word, dim) = (self.line, quoted(word), self.dim);
                refuse!("line {line}: {word} has {count} values, and each word should have {dim}")
            }
        }
    }
}

impl Rows for Words {
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.bytes.clear();
            if self.lines.read_until(b'\n', &mut self.bytes)? == 0 {
                return Ok(false);
            }
            self.line += 1;
            self.text.clear();
            self.text.push_str(&content(&self.bytes));
            if !self.text.is_empty() && !std::mem::take(&mut self.counts_to_come) {
                self.word = self.find_word()?;
                return Ok(true);
            }
        }
    }

    fn parse(&mut self, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        let (line, word) = (self.line, &self.text[self.word.clone()]);
        fields(&self.text[self.word.end..])
            .try_for_each(|field| self.numbers.push(field, scalar, out))
            .map_err(|fault| fault.at(format_args!("line {line}: {}", quoted(word))))
    }
}
