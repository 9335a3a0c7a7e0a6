//! A flat index's file. The codes are not in it: making them again is as quick as reading them.

use std::path::Path;

use super::FlatIndex;
use crate::error::Result;
use crate::search::{Base, MAX_DIMENSIONS};
use crate::store::catalog::Catalog;
use crate::store::column::Column;
use crate::store::column_names::ColumnNames;
use crate::store::file::{Format, Reader, Writer, metric_number};
use crate::store::ids::{Ids, distinct};
use crate::store::labels::Labels;

const FORMAT: Format = Format { signature: *b"GPUAFLAT", version: 2, name: "a flat index" };
const LABELS: &str = "labels";
const LABELS_TEXT: &str = "labels' text";
const NEXT_ID: &str = "next id";

impl FlatIndex {
    /// Writes the index to a file, without the removed rows. An existing file is replaced only once the
    /// new one is whole.
    ///
    /// ```
    /// # use gpu_ops::{FlatIndex, Metric};
    /// # let path = std::env::temp_dir().join(format!("flat-{}.index", std::process::id()));
    /// FlatIndex::from_rows(&[[1.0, 2.0], [3.0, 4.0]], Metric::Cosine)?.save(&path)?;
    /// assert_eq!(FlatIndex::load(&path)?.get(1), Some(&[3.0, 4.0][..]));
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let Catalog { ids, labels, column_names, next_id } = &self.catalog;
        let live = ids.live_slots();
        let mut file = Writer::default();
        file.section([self.dim() as u64, metric_number(self.metric()).into()]);
        ids.write(&mut file, &live);
        file.records(&self.rows, &live);
        column_names.write(&mut file);
        file.named(NEXT_ID, [*next_id]);
        let (entries, text) = labels.flatten();
        if !entries.is_empty() {
            file.named(LABELS, entries);
            file.named(LABELS_TEXT, text.into_bytes());
        }
        file.save(FORMAT, path.as_ref())
    }

    /// Whether the file at `path` starts as a flat index does, for a program that takes any kind of index.
    /// It is false if the file cannot be read.
    ///
    /// ```
    /// assert!(!gpu_ops::FlatIndex::is_stored_at("Cargo.toml"));
    /// ```
    pub fn is_stored_at(path: impl AsRef<Path>) -> bool {
        FORMAT.is_stored_at(path.as_ref())
    }

    /// Reads what [`save`](Self::save) wrote. A damaged file is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Reader::open(FORMAT, path.as_ref())?;
        let settings: Column<u64> = file.section("settings", Some(2))?;
        file.require(settings[0] <= MAX_DIMENSIONS as u64, "its vectors are too long")?;
        let dim = settings[0] as usize;
        let metric = file.metric(settings[1])?;

        let ids = Ids::read(&mut file)?;
        let rows = file.records("rows", ids.slots(), dim)?;
        let unique = distinct(ids.iter().map(|(_, id)| id), ids.live());
        unique.map_err(|fault| file.invalid(fault))?;
        Base::paged(&rows).expect_finite("vectors").map_err(|fault| file.invalid(fault))?;

        let entries = file.named(LABELS)?.unwrap_or_default();
        let text = file.named(LABELS_TEXT)?.unwrap_or_default();
        let mut catalog = Catalog {
            labels: Labels::unflatten(&entries, &text)
                .ok_or_else(|| file.invalid("a label is not whole"))?,
            column_names: ColumnNames::read(&mut file, dim)?,
            next_id: file.named(NEXT_ID)?.and_then(|ids| ids.first().copied()).unwrap_or(0),
            ids: ids.clone(),
        };
        catalog.note_ids(ids.iter().map(|(_, id)| id));
        file.finish()?;
        let mut index = Self { catalog, rows, ..Self::new(dim, metric)? };
        index.encode_all()?;
        Ok(index)
    }
}
