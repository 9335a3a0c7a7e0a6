//! Neighbours as JSON, streamed to the output, since there may be millions.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use gpu_accel::prelude::Neighbors;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Found;

/// A list that is serialised from an iterator.
struct List<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

#[derive(Serialize)]
struct Report<'a, N> {
    #[serde(flatten)]
    summary: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    query_labels: Option<&'a [String]>,
    neighbors: N,
}

#[derive(Serialize)]
struct LabelledHit<'a> {
    id: u64,
    distance: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
}

/// The object `summary`, with the neighbours added.
pub fn write_report(summary: &Value, found: &Found, out: &mut impl Write) -> io::Result<()> {
    let neighbors = found.neighbors.iter().map(|hits| {
        List(hits.iter().map(|hit| LabelledHit {
            id: hit.id,
            distance: hit.distance.into(),
            label: (found.label)(hit.id),
        }))
    });
    write_line(
        &Report { summary, query_labels: found.query_labels, neighbors: List(neighbors) },
        out,
    )
}

pub fn save_report(summary: &Value, found: &Found, path: &Path) -> Result<()> {
    save(path, |out| write_report(summary, found, out))
}

pub fn save_distances(neighbors: &Neighbors, path: &Path) -> Result<()> {
    let rows = neighbors.iter().map(|hits| List(hits.iter().map(|hit| f64::from(hit.distance))));
    save(path, |out| write_line(&List(rows), out))
}

fn write_line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&mut std::fs::File>) -> io::Result<()>,
) -> Result<()> {
    super::save_file(path, |file| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    })
}
