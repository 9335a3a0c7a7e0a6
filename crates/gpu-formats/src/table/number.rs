//! Numbers as they are written in tables: with either decimal mark, and digits grouped in threes.

use crate::error::{Result, quoted, refuse};

/// What separates a number's whole part from its fraction. The other mark may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1,234.5`.
    Point,
    /// `1.234,5`.
    Comma,
}

impl DecimalMark {
    /// The finite number that `text` is under this convention.
    pub(crate) fn parse(self, text: &str) -> Option<f64> {
        let value: f64 = match text.parse() {
            Ok(value) if self == Self::Point || !text.contains('.') => value,
            _ if text.starts_with(char::is_alphabetic) => return None,
            _ => self.normalised(text)?.parse().ok()?,
        };
        value.is_finite().then_some(value)
    }

    /// The mark that `text` implies, if it is a number under only one of them.
    pub(crate) fn implied_by(text: &str) -> Option<Self> {
        match [Self::Point, Self::Comma].map(|mark| mark.parse(text)) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        if self == Self::Point { "point" } else { "comma" }
    }

    /// `text` as Rust parses it: with a decimal point, and no separators between thousands.
    fn normalised(self, text: &str) -> Option<String> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let text = text.replace('−', "-");
        let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, ""));
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        let in_threes = (1..=3).contains(&groups[0].len())
            && !whole.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3)
            && groups.concat().bytes().all(|byte| byte.is_ascii_digit());
        let point = if whole.len() < unsigned.len() { "." } else { "" };
        if groups.len() > 1 && !in_threes {
            return None;
        }
        Some([sign, &groups.concat(), point, fraction].concat())
    }
}

/// The value of `text` under either convention.
pub fn any_number(text: &str) -> Option<f64> {
    DecimalMark::Point.parse(text).or_else(|| DecimalMark::Comma.parse(text))
}

pub fn is_number(text: &str) -> bool {
    any_number(text).is_some()
}

/// Reads the numbers of one file, which all have the same decimal mark.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub mark: Option<DecimalMark>,
    /// Whether the kind of file makes `1.234` a fraction, where nothing else shows it.
    pub prefers_point: bool,
}

impl Numbers {
    /// For what programs write, where a point is the decimal mark unless a number shows otherwise.
    pub fn preferring_point(mark: Option<DecimalMark>) -> Self {
        Self { mark, prefers_point: true }
    }

    /// Parses `text`, and learns the mark from it if it can. An error's reason starts with "has", and the
    /// caller puts the cell's location before it.
    pub fn float(&mut self, text: &str) -> Result<f64> {
        let mark = match self.mark {
            None if self.prefers_point && !text.contains(',') => Some(DecimalMark::Point),
            known => known,
        };
        if let Some(value) = mark.and_then(|mark| mark.parse(text)) {
            return Ok(value);
        }
        match ([DecimalMark::Point, DecimalMark::Comma].map(|mark| mark.parse(text)), mark) {
            ([None, None], _) => refuse!("has {}, which is not a finite number", quoted(text)),
            (_, Some(mark)) => {
                refuse!("has {}, but the decimal mark is a {}", quoted(text), mark.name())
            }
            ([Some(x), Some(y)], None) if x != y => {
                refuse!(decimal_mark: "has {}, which may be {x} or {y}", quoted(text))
            }
            ([Some(value), _] | [_, Some(value)], None) => {
                self.mark = DecimalMark::implied_by(text);
                Ok(value)
            }
        }
    }
}
