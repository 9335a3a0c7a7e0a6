//! What a cell seems to be. A column may be left out of a matrix only if it is plainly not one of values:
//! one of prices, percentages or missing values must be an error instead.

use super::number::is_number;

/// What programs write where they have no finite number.
const MISSING: &[&str] = &[
    "?", "na", "n/a", "#n/a", "<na>", "n.a.", "n.d.", "\\n", "nan", "nan(ind)", "null", "none",
    "inf", "infinity", "∞",
];
/// What else they write in place of a number.
const PLACEHOLDERS: &[&str] = &["", "true", "false"];

/// What a column that names its rows is called.
const LABEL_NAMES: &[&str] = &[
    "",
    "#",
    "id",
    "index",
    "key",
    "label",
    "name",
    "title",
    "word",
    "token",
    "class",
    "file",
    "filename",
    "path",
    "unnamed: 0",
];

/// What may stand before or after a number.
const SYMBOLS: &str = "$€£¥%()[]'\"+-−–";
const CURRENCIES: &[&str] = &["USD", "EUR", "GBP", "JPY", "CHF", "CNY"];

/// Whether `cell` is a number, is one with a symbol, a unit or a program's notation, or stands for one.
pub fn stands_for_number(cell: &str) -> bool {
    // As in `np.float32(0.5)`.
    let called =
        cell.split_once('(').filter(|(name, _)| name.starts_with("np.") || *name == "tensor");
    let cell = called.map_or(cell, |(_, argument)| argument);
    let cell = CURRENCIES.iter().find_map(|name| cell.strip_prefix(name)).unwrap_or(cell);
    let bare = cell.trim_matches(|c: char| c.is_whitespace() || SYMBOLS.contains(c));
    let (number, unit) = bare.split_at(bare.trim_end_matches(|c: char| !c.is_numeric()).len());
    let unit = unit.trim_start();
    let is_unit =
        unit.chars().count() <= 3 && !unit.starts_with(|c: char| c.is_ascii_punctuation());
    is_number(bare)
        || (is_unit && is_number(number))
        // Fortran's exponent.
        || (bare.contains('.') && bare.contains('D') && is_number(&bare.replace('D', "e")))
        || PLACEHOLDERS.iter().any(|word| bare.eq_ignore_ascii_case(word))
        || is_missing(cell)
        || is_missing(bare)
}

/// Whether `cell` says that a value is missing or not finite, as `NA`, `-inf` and `#DIV/0!` do.
pub fn is_missing(cell: &str) -> bool {
    let cell = cell.trim_start_matches(['+', '-']);
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
        || (cell.starts_with('#') && cell.ends_with(['!', '?']))
}

/// Whether `cell` is words or a date, and so can hardly be a damaged number.
pub fn is_prose(cell: &str) -> bool {
    let like_number = cell.starts_with(|c: char| c.is_numeric() || "+-−.,([".contains(c));
    let dotted =
        cell.matches('.').count() == 2 && cell.split('.').all(|x| x.parse::<u16>().is_ok());
    let date = cell.starts_with(char::is_numeric) && cell.matches(['-', '/', ':']).count() == 2;
    let timestamp = cell.starts_with(char::is_numeric) && cell.contains(':');
    !stands_for_number(cell) && (!like_number || date || dotted || timestamp)
}

/// Whether there is prose among the cells of a column, and nothing else but gaps.
pub fn are_prose<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> bool {
    let mut filled = cells.filter(|cell| !cell.is_empty());
    2 * filled.clone().filter(|cell| is_prose(cell)).count() > filled.clone().count()
        && !filled.any(is_number)
}

pub fn is_label_name(name: &str) -> bool {
    let name = name.to_lowercase();
    LABEL_NAMES.contains(&name.as_str()) || name.ends_with("_id") || name.ends_with(" id")
}

pub fn is_total(cell: &str) -> bool {
    let cell = cell.trim_end_matches(':');
    ["total", "totals", "grand total"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub fn is_summary(cell: &str) -> bool {
    is_total(cell) || ["sum", "mean", "average"].iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// The first of `cells`, if they are integers that go up in ones.
pub fn count_from<'a>(cells: impl IntoIterator<Item = &'a str>) -> Option<u64> {
    let mut numbers = cells.into_iter().map(|cell| cell.parse::<u32>().ok().map(u64::from));
    let first = numbers.next()??;
    numbers.zip(first + 1..).all(|(number, expected)| number == Some(expected)).then_some(first)
}

/// Where `name` is, or failing that, where it is in another case.
pub fn position(names: &[String], name: &str) -> Option<usize> {
    let loosely = || names.iter().position(|other| other.to_lowercase() == name.to_lowercase());
    names.iter().position(|other| other == name).or_else(loosely)
}
