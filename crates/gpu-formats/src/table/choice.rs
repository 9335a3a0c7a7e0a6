//! Which columns of a table hold its values, which its labels, and which its ids.

use std::collections::{HashMap, HashSet};

use super::{Column, Kind, Table, names};
use crate::error::{Result, listed, refuse};
use crate::{LabelColumn, ReadOptions};

impl Table {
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
        // pandas saves an index of floats so.
        self.refuse_doubt(&columns, |column| column.name.is_empty())?;
        Ok(columns)
    }

    /// Refuses a column that may be labels, if it `matters` and the values do not depend on it alone.
    fn refuse_doubt(&self, columns: &[usize], matters: impl Fn(&Column) -> bool) -> Result<()> {
        let in_doubt = |&&at: &&usize| {
            self.columns[at].kind == Kind::NumberOrLabel && matters(&self.columns[at])
        };
        if let (Some(&column), 2..) = (columns.iter().find(in_doubt), columns.len()) {
            let title = self.titles(&[column]);
            refuse!(label_column: "the column {title} is in doubt: its numbers may be labels or values");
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
            return options.columns.iter().map(|name| self.position(name).map(Some)).collect();
        }
        // The option may be meant for another file, unless this one has vectors to choose from.
        match (&options.tensor, self.vector_columns().is_empty()) {
            (Some(name), false) => {
                Ok(Some(vec![self.position(name).map_err(|error| error.settled_by("tensor"))?]))
            }
            (Some(name), true) => {
                Ok(self.columns.iter().position(|column| column.name == *name).map(|at| vec![at]))
            }
            (None, _) => Ok(None),
        }
    }

    /// The columns that make up each row's vector, in its order.
    pub(super) fn matrix_columns(&self, options: &ReadOptions) -> Result<Vec<usize>> {
        // Names such as pandas' `0,1,2` would be positions here, and one too few.
        if !self.has_header && options.matching.as_ref() == Some(&options.columns) {
            refuse!("it has no header, so no column is called {}", listed(&options.columns));
        }
        let (stated, vectors) = (self.stated_columns(options)?, self.vector_columns());
        let columns = match stated.clone() {
            Some(columns) => columns,
            None if vectors.len() > 1 => {
                refuse!(tensor: "it has {} columns of vectors: {}", vectors.len(), self.titles(&vectors))
            }
            None if vectors.len() == 1 => vectors,
            None => self.numeric_columns(),
        };
        if let (Some(wanted), true) = (&options.matching, self.has_header)
            && let Some(matched) = self.matched(&columns, wanted, stated.is_some())?
        {
            return Ok(matched);
        }
        if stated.is_none() {
            self.refuse_doubt(&columns, |_| true)?;
        }
        match (&columns[..], &self.of_kind(|kind| kind == Kind::Id)[..]) {
            ([], []) => refuse!(
                "it has no column of numbers, only {}",
                self.titles(&self.of_kind(|_| true))
            ),
            ([], ids) => {
                refuse!(columns: "it has no column of numbers but the ids in {}", self.titles(ids))
            }
            _ => Ok(columns),
        }
    }

    /// The columns with the `wanted` names, in that order. `None` if `columns` have none of those names.
    ///
    /// Unless the caller has `stated` the columns, a name also claims one that would have been left out.
    fn matched(
        &self,
        columns: &[usize],
        wanted: &[String],
        stated: bool,
    ) -> Result<Option<Vec<usize>>> {
        let own = || columns.iter().map(|&column| &self.columns[column].name);
        if own().eq(wanted) {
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
        let lacking =
            listed(wanted.iter().zip(found).filter(|pair| pair.1.is_none()).map(|pair| pair.0));
        let disagree = "its column names only partly agree with those of the rows that it is for";
        match (lacking.is_empty(), self.titles(&extra)) {
            (true, extra) if extra.is_empty() => Ok(Some(matched)),
            (true, extra) => refuse!(columns: "{disagree}: it also has {extra}"),
            (false, extra) if extra.is_empty() => refuse!("{disagree}: it lacks {lacking}"),
            (false, extra) => refuse!("{disagree}: it lacks {lacking}, and has {extra}"),
        }
    }

    /// The column that names the rows: best one that is called `name` or `id`, and else any of text.
    pub(super) fn label_column(&self, values: &[usize], options: &ReadOptions) -> Option<usize> {
        if options.label_column == Some(LabelColumn::None) {
            return None;
        }
        let rank = |&at: &usize| {
            let (name, kind) = (&self.columns[at].name, self.columns[at].kind);
            let is_named_so = names::identifies_rows(name) || (name.is_empty() && self.has_header);
            match kind {
                Kind::Text if is_named_so => 0,
                Kind::Id if !self.numbers_rows(at) => 1,
                Kind::Id => 2,
                _ => 3,
            }
        };
        let mut candidates = self.of_kind(|kind| matches!(kind, Kind::Text | Kind::Id));
        candidates.retain(|column| !values.contains(column));
        self.stated_label.or(candidates.into_iter().min_by_key(rank))
    }

    fn numbers_rows(&self, column: usize) -> bool {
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
        if !columns.iter().all(|&column| self.numbers_rows(column)) {
            columns.retain(|&column| !self.numbers_rows(column));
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
