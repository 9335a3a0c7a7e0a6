//! Which columns of a table hold its values, which its labels, and which its ids.

use std::collections::{HashMap, HashSet};

use super::{Column, Kind, Table, names};
use crate::error::{Result, listed, refuse};
use crate::{LabelColumn, ReadOptions};

impl Table {
    /// The columns of the wanted kinds, except the one that the caller named as the labels.
    fn of_kind(&self, is_wanted: impl Fn(Kind) -> bool) -> Vec<usize> {
        (0..self.columns.len())
            .filter(|&at| is_wanted(self.columns[at].kind) && Some(at) != self.stated_label)
            .collect()
    }

    fn titles(&self, columns: &[usize]) -> String {
        listed(columns.iter().map(|&column| self.title(column)))
    }

    /// The columns that `options` choose, or else those of numbers, booleans and vectors.
    pub fn value_columns(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        if let Some(stated) = self.stated_columns(options)? {
            return Ok(stated);
        }
        let columns = self.numeric_columns();
        // pandas saves an index of floats as a column with no name.
        self.refuse_ambiguous(&columns, |column| column.name.is_empty())?;
        Ok(columns)
    }

    /// Refuses a column that may hold labels or values, if it `matters` and is not the only one of `columns`.
    fn refuse_ambiguous(&self, columns: &[usize], matters: impl Fn(&Column) -> bool) -> Result<()> {
        if columns.len() < 2 {
            return Ok(());
        }
        for &at in columns {
            let column = &self.columns[at];
            if column.kind == Kind::NumberOrLabel && matters(column) {
                let title = self.titles(&[at]);
                refuse!(label_column: "the column {title} is ambiguous: its numbers may be labels or values");
            }
        }
        Ok(())
    }

    fn numeric_columns(&self) -> Vec<usize> {
        let is_value = |kind| {
            matches!(kind, Kind::Number | Kind::Boolean | Kind::NumberOrLabel | Kind::Vector(_))
        };
        match self.of_kind(|kind| kind != Kind::Empty)[..] {
            // A lone column of numbers holds values, whatever it is called.
            [only] if self.columns[only].kind == Kind::Id => vec![only],
            _ => self.of_kind(is_value),
        }
    }

    fn vector_columns(&self) -> Vec<usize> {
        self.of_kind(|kind| matches!(kind, Kind::Vector(_)))
    }

    pub(crate) fn vector_names(&self) -> Vec<String> {
        self.vector_columns().into_iter().map(|column| self.title(column)).collect()
    }

    /// The columns that the option `columns` or `tensor` names, if either does.
    fn stated_columns(&self, options: &ReadOptions) -> Result<Option<Vec<usize>>> {
        if !options.columns.is_empty() {
            let positions = options.columns.iter().map(|name| self.position(name));
            return Ok(Some(positions.collect::<Result<_>>()?));
        }
        let Some(name) = &options.tensor else { return Ok(None) };
        if self.vector_columns().is_empty() {
            // The option may be meant for another file, so it is no error if no column has the name.
            let column = self.columns.iter().position(|column| column.name == *name);
            return Ok(column.map(|column| vec![column]));
        }
        let column = self.position(name).map_err(|error| error.suggest_option("tensor"))?;
        Ok(Some(vec![column]))
    }

    /// The columns that make up each row's vector, in its order.
    pub(super) fn matrix_columns(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        // Without a header, names such as pandas' `0,1,2` would be read as positions from 1, and be off by one.
        if !self.has_header && options.matching.as_ref() == Some(&options.columns) {
            refuse!("it has no header, so no column is called {}", listed(&options.columns));
        }
        let stated = self.stated_columns(options)?;
        let vectors = self.vector_columns();
        let columns = match stated.clone() {
            Some(columns) => columns,
            None if vectors.len() > 1 => {
                refuse!(tensor: "it has {} columns of vectors: {}", vectors.len(), self.titles(&vectors))
            }
            None if vectors.len() == 1 => vectors,
            None => self.numeric_columns(),
        };
        if self.has_header
            && let Some(wanted) = &options.matching
            && let Some(matched) = self.matched(&columns, wanted, stated.is_some())?
        {
            return Ok(matched);
        }
        if stated.is_none() {
            self.refuse_ambiguous(&columns, |_| true)?;
        }
        if !columns.is_empty() {
            return Ok(columns);
        }
        let ids = self.of_kind(|kind| kind == Kind::Id);
        if ids.is_empty() {
            refuse!("it has no column of numbers, only {}", self.titles(&self.of_kind(|_| true)));
        }
        refuse!(columns: "it has no column of numbers but the ids in {}", self.titles(&ids))
    }

    /// The columns with the `wanted` names, in that order. `None` if `columns` have none of those names.
    ///
    /// Unless the caller has `stated` the columns, a name may also select one that would have been left out.
    fn matched(
        &self,
        columns: &[usize],
        wanted: &[String],
        stated: bool,
    ) -> Result<Option<Vec<usize>>> {
        let own_names = columns.iter().map(|&column| &self.columns[column].name);
        if own_names.eq(wanted) {
            return Ok(Some(columns.into()));
        }
        // Case counts only where it tells two names apart.
        let folded: HashSet<_> = wanted.iter().map(|name| name.to_lowercase()).collect();
        let key = |name: &String| {
            if folded.len() == wanted.len() { name.to_lowercase() } else { name.clone() }
        };
        let candidates = if stated { columns.into() } else { self.of_kind(|_| true) };
        let mut by_name: HashMap<_, _> = (candidates.iter().chain(columns))
            .filter(|&&column| !self.columns[column].name.is_empty() || columns.contains(&column))
            .map(|&column| (key(&self.columns[column].name), column))
            .collect();

        let found: Vec<_> = wanted.iter().map(|name| by_name.remove(&key(name))).collect();
        let matched: Vec<_> = found.iter().flatten().copied().collect();
        if matched.is_empty() {
            return Ok(None);
        }
        let is_matched: HashSet<_> = matched.iter().collect();
        let is_extra = |column: &usize| {
            !is_matched.contains(column)
                && (stated || self.columns[*column].kind != Kind::NumberOrLabel)
        };
        let extra: Vec<_> = columns.iter().copied().filter(is_extra).collect();
        let lacking: Vec<_> = wanted
            .iter()
            .zip(found)
            .filter(|(_, column)| column.is_none())
            .map(|(name, _)| name)
            .collect();
        if lacking.is_empty() && extra.is_empty() {
            return Ok(Some(matched));
        }
        let disagree = "its column names only partly agree with those of the rows that it is for";
        if lacking.is_empty() {
            refuse!(columns: "{disagree}: it also has {}", self.titles(&extra));
        }
        if extra.is_empty() {
            refuse!("{disagree}: it lacks {}", listed(lacking));
        }
        refuse!("{disagree}: it lacks {}, and has {}", listed(lacking), self.titles(&extra))
    }

    /// The column that names the rows: preferably one called `name` or `id`, and otherwise any column of text.
    pub(super) fn label_column(&self, values: &[usize], options: &ReadOptions) -> Option<usize> {
        if options.label_column == Some(LabelColumn::None) {
            return None;
        }
        let rank = |&at: &usize| {
            let name = &self.columns[at].name;
            let kind = self.columns[at].kind;
            let has_label_name =
                names::identifies_rows(name) || (name.is_empty() && self.has_header);
            match kind {
                Kind::Text if has_label_name => 0,
                Kind::Id if !self.holds_row_numbers(at) => 1,
                Kind::Id => 2,
                _ => 3,
            }
        };
        let mut candidates = self.of_kind(|kind| matches!(kind, Kind::Text | Kind::Id));
        candidates.retain(|column| !values.contains(column));
        self.stated_label.or(candidates.into_iter().min_by_key(rank))
    }

    fn holds_row_numbers(&self, column: usize) -> bool {
        let name = &self.columns[column].name;
        self.has_header && (name.is_empty() || names::is_row_number(name))
    }

    /// The column of whole numbers that is called just `id`.
    pub(super) fn id_column(&self) -> Option<usize> {
        let is_id =
            |column: &Column| column.kind == Kind::Id && column.name.eq_ignore_ascii_case("id");
        self.columns.iter().position(is_id)
    }

    /// The columns that a list of ids is in. There are several only if it may be one row.
    pub(super) fn id_list_columns(&self) -> Result<Vec<usize>> {
        if let Some(column) = self.id_column().filter(|&column| Some(column) != self.stated_label) {
            return Ok(vec![column]);
        }
        let mut columns =
            self.of_kind(|kind| !matches!(kind, Kind::Text | Kind::Empty | Kind::Other));
        if !columns.iter().all(|&column| self.holds_row_numbers(column)) {
            columns.retain(|&column| !self.holds_row_numbers(column));
        }
        match columns.len() {
            0 => refuse!("it has no column of numbers"),
            2.. if self.has_header => {
                refuse!(label_column: "any of its columns {} may be the ids", self.titles(&columns))
            }
            _ => Ok(columns),
        }
    }
}
