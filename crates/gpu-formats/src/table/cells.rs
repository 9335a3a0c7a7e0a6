//! One cell of a table, and what its text seems to be.

use std::borrow::Cow;

use super::number::is_number;

/// A cell as its format gives it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "parquet"), allow(dead_code, reason = "only Parquet has every type"))]
pub enum Cell<'a> {
    Null,
    /// Text from a format with no types. It may spell a number, a vector or anything else.
    Untyped(&'a str),
    /// Text that its format says is text.
    Text(&'a str),
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Vector(&'a [f64]),
    /// A date, an object, or something else that is neither a value nor a label.
    Other,
}

impl<'a> Cell<'a> {
    /// The cell as a label, a category or a part of a message.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Untyped(text) | Self::Text(text) => text.into(),
            Self::Boolean(value) => value.to_string().into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Float(value) => value.to_string().into(),
            Self::Null | Self::Vector(_) | Self::Other => "".into(),
        }
    }

    pub fn is_blank(self) -> bool {
        matches!(self, Self::Null | Self::Untyped("") | Self::Text(""))
    }

    pub fn is_missing(self) -> bool {
        match self {
            Self::Untyped(text) | Self::Text(text) => text.is_empty() || marks_missing(text),
            Self::Float(value) => value.is_nan(),
            _ => self.is_blank(),
        }
    }

    /// Whether it is a vector that lacks an element.
    pub fn has_missing_element(self) -> bool {
        match self {
            Self::Vector(values) => values.iter().any(|value| value.is_nan()),
            _ => vector_elements(&self.text())
                .is_some_and(|mut elements| elements.any(marks_missing)),
        }
    }
}

/// What programs write where they have no value.
const MISSING: &[&str] =
    &["?", "na", "n/a", "#n/a", "<na>", "n.a.", "n.d.", "\\n", "nan", "nan(ind)", "null", "none"];
const INFINITE: &[&str] = &["inf", "infinity", "∞"];
/// What may stand before or after a number.
const SYMBOLS: &str = "$€£¥%()[]'\"+-−–<>≤≥";
const CURRENCIES: &[&str] = &["USD", "EUR", "GBP", "JPY", "CHF", "CNY"];
const ORDINALS: &[&str] = &["st", "nd", "rd", "th"];

pub fn is_any_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether `text` says that a value is missing, as `NA`, `-nan` and `#DIV/0!` do.
pub fn marks_missing(text: &str) -> bool {
    let is_spreadsheet_error = text.starts_with('#') && text.ends_with(['!', '?']);
    is_spreadsheet_error || is_any_of(text.trim_start_matches(['+', '-']), MISSING)
}

/// Whether `text` marks a missing value or an infinity.
pub fn marks_missing_or_infinite(text: &str) -> bool {
    marks_missing(text) || is_any_of(text.trim_start_matches(['+', '-']), INFINITE)
}

pub fn boolean(text: &str) -> Option<bool> {
    if text.eq_ignore_ascii_case("true") {
        Some(true)
    } else if text.eq_ignore_ascii_case("false") {
        Some(false)
    } else {
        None
    }
}

/// The elements of a vector in one cell, as JSON, Python, NumPy or PostgreSQL prints it: `[1, 2]`,
/// `[np.float32(1), np.float32(2)]`, `[1 2]` or `{1,2}`.
pub fn vector_elements(text: &str) -> Option<impl Iterator<Item = &str>> {
    if !text.starts_with(['[', '{']) || !text.ends_with([']', '}']) {
        return None;
    }
    let inside = text.trim_start_matches(['[', '{']).trim_end_matches([']', '}']);
    let parts = inside.split(|c: char| c.is_ascii_whitespace() || matches!(c, ',' | '(' | ')'));
    let mut elements = parts.filter(|part| !part.is_empty() && !part.starts_with("np.")).peekable();
    let first = *elements.peek()?;
    (first == "null" || first.parse::<f64>().is_ok()).then_some(elements)
}

/// How many values `text` holds: one for a number or a boolean, and a vector's length.
pub fn count_values(text: &str) -> usize {
    match vector_elements(text) {
        Some(elements) => elements.count(),
        None => usize::from(is_number(text) || boolean(text).is_some()),
    }
}

/// Whether `text` is a word, a date or a code, and so can hardly be a damaged value. A column of words
/// may be left out of a matrix, but one of prices, percentages or missing values must be an error.
pub fn is_word(text: &str) -> bool {
    let mut parts = text.split([' ', ',', ';']).filter(|part| !part.is_empty());
    count_values(text) == 0 && !resembles_number(text) && !parts.all(is_number)
}

/// Whether `text` is a number with a symbol, a unit or a program's notation, or stands for one.
pub fn resembles_number(text: &str) -> bool {
    let text = match text.split_once('(') {
        Some((function, argument)) if function.starts_with("np.") || function == "tensor" => {
            argument
        }
        _ => text,
    };
    let text = CURRENCIES.iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    let bare = text.trim_matches(|c: char| c.is_whitespace() || SYMBOLS.contains(c));
    let number = bare.trim_end_matches(|c: char| !c.is_numeric());
    let unit = bare[number.len()..].trim_start();
    let is_unit = unit.chars().count() <= 3
        && !unit.starts_with(|c: char| c.is_ascii_punctuation())
        && !is_any_of(unit, ORDINALS);
    let is_fortran = bare.contains('.') && is_number(&bare.replace('D', "e"));
    bare.is_empty()
        || is_number(bare)
        || (is_unit && is_number(number))
        || is_fortran
        || marks_missing_or_infinite(text)
        || marks_missing_or_infinite(bare)
}

/// The first of `cells`, if they are consecutive integers.
pub fn consecutive_start<'a>(cells: impl IntoIterator<Item = &'a str>) -> Option<u64> {
    let mut numbers = cells.into_iter().map(|cell| cell.parse::<u32>().ok().map(u64::from));
    let first = numbers.next()??;
    numbers.zip(first + 1..).all(|(number, expected)| number == Some(expected)).then_some(first)
}
