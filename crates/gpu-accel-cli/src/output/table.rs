//! The table of neighbours, with a row for each, and how it is printed.

use std::io::Write;

use anyhow::Result;
use gpu_accel::prelude::Hit;

use super::{Found, printable};

/// One long label should not push every row off the screen.
const MAX_LABEL_WIDTH: usize = 32;

/// One neighbour of one query. Each kind of label is `Some` in every row or in none.
pub struct Row<'a> {
    pub query: usize,
    pub query_label: Option<&'a str>,
    pub rank: usize,
    pub hit: Hit,
    pub label: Option<&'a str>,
}

impl<'a> Found<'a> {
    pub(super) fn has_labels(&self) -> bool {
        self.neighbors.iter().flatten().any(|hit| (self.label)(hit.id).is_some())
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Row<'a>> {
        let &Self { neighbors, query_labels, label } = self;
        let labelled = self.has_labels();
        neighbors.iter().enumerate().flat_map(move |(query, hits)| {
            (1..).zip(hits).map(move |(rank, &hit)| Row {
                query,
                query_label: query_labels.map(|labels| labels[query].as_str()),
                rank,
                hit,
                label: labelled.then(|| label(hit.id).unwrap_or("")),
            })
        })
    }
}

pub fn print(found: &Found, out: &mut impl Write) -> Result<()> {
    let widest = |label: for<'a> fn(&Row<'a>) -> Option<&'a str>, heading: &str| {
        let widths = found.rows().filter_map(|row| label(&row)).map(|label| label.chars().count());
        widths.fold(heading.len(), usize::max).min(MAX_LABEL_WIDTH)
    };
    let query_label_width = widest(|row| row.query_label, "query_label");
    let label_width = widest(|row| row.label, "label");
    let column = |label: Option<&str>, width: usize| {
        label.map(|label| format!("  {:width$}", printable(label))).unwrap_or_default()
    };
    let query_label = column(found.query_labels.map(|_| "query_label"), query_label_width);
    let label = column(found.has_labels().then_some("label"), label_width);
    writeln!(out, "{:>8}{query_label} {:>5} {:>10}{label}  distance", "query", "rank", "id")?;
    for Row { query, query_label, rank, hit: Hit { id, distance }, label } in found.rows() {
        let query_label = column(query_label, query_label_width);
        let label = column(label, label_width);
        writeln!(out, "{query:>8}{query_label} {rank:>5} {id:>10}{label}  {distance:?}")?;
    }
    Ok(())
}
