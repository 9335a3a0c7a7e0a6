//! What a column's name says of it.

use super::cells::is_any_of;

/// What pandas, R, Polars and databases call the numbers of their rows.
const ROW_NUMBERS: &[&str] = &[
    "#",
    "...1",
    "index",
    "idx",
    "level_0",
    "rowid",
    "rowname",
    "rownames",
    "row.names",
    "row_names",
    "row_nr",
    "row_number",
];
/// Names of id columns that have no separator before `id`.
const IDS: &[&str] = &["uid", "userid", "itemid", "docid", "customerid", "productid", "objectid"];
/// These name measurements too, so such a column is one of row numbers only if its values are consecutive.
const COUNTERS: &[&str] = &["row", "no", "no.", "nr", "nr.", "s.no"];
/// What a column of labels is called. One of numbers with such a name may be labels or values.
const LABELS: &[&str] =
    &["key", "label", "name", "title", "word", "token", "class", "file", "filename", "path"];

pub fn is_row_number(name: &str) -> bool {
    is_any_of(name, ROW_NUMBERS) || is_pandas_index(name)
}

/// What pandas calls an index with no name, whatever its type.
pub fn is_pandas_index(name: &str) -> bool {
    name.to_lowercase().starts_with("unnamed: 0") || name.starts_with("__index_level_")
}

pub fn is_counter(name: &str) -> bool {
    is_any_of(name, COUNTERS)
}

/// `id`, `user_id` and `PassengerId`, but not `grid` or `COVID`.
pub fn is_id(name: &str) -> bool {
    let Some((stem, end)) = name.split_at_checked(name.len().saturating_sub(2)) else {
        return false;
    };
    let is_new_word = end.starts_with('I') && stem.ends_with(char::is_lowercase);
    let stands_alone = is_new_word || !stem.ends_with(char::is_alphabetic);
    (end.eq_ignore_ascii_case("id") && stands_alone) || is_any_of(name, IDS)
}

pub fn is_label(name: &str) -> bool {
    is_any_of(name, LABELS)
}

/// Whether a column of this name usually tells rows apart, by a number or a word.
pub fn identifies_rows(name: &str) -> bool {
    is_row_number(name) || is_id(name) || is_label(name)
}
