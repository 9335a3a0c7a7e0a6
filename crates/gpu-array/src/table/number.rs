//! Numbers as they are written in tables: with either decimal mark, and digits grouped in threes.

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
    pub(super) fn parse(self, text: &str) -> Option<f64> {
        let plain = text.parse().ok().filter(|_| self == Self::Point || !text.contains('.'));
        plain
            .or_else(|| self.normalised(text)?.parse().ok())
            .filter(|value: &f64| value.is_finite())
    }

    /// The convention that `text` proves, by being a number under no other.
    pub(super) fn shown_by(text: &str) -> Option<Self> {
        match [Self::Point, Self::Comma].map(|mark| mark.parse(text)) {
            [Some(_), None] => Some(Self::Point),
            [None, Some(_)] => Some(Self::Comma),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        if self == Self::Point { "point" } else { "comma" }
    }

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
        (groups.len() == 1 || in_threes).then(|| [sign, &groups.concat(), point, fraction].concat())
    }
}

pub fn is_number(text: &str) -> bool {
    DecimalMark::Point.parse(text).or_else(|| DecimalMark::Comma.parse(text)).is_some()
}
