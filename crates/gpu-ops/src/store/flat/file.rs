//! A flat index's file. The codes are not in it: making them again is as quick as reading them.

use std::path::Path;

use super::FlatIndex;
use crate::HostRows;
use crate::error::Result;
use crate::search::MOST_DIMENSIONS;
use crate::store::column::Column;
use crate::store::column_names::ColumnNames;
use crate::store::file::{Format, Reader, Writer, metric_number};
use crate::store::ids::{Ids, distinct};

const FORMAT: Format = Format { signature: *b"GPUAFLAT", version: 2, name: "a flat index" };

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
        let compact = (self.len() < self.ids.slots()).then(|| self.live_rows()).transpose()?;
        let (ids, values) = compact.as_ref().map_or((&self.ids, &self.values), |it| (&it.0, &it.1));
        let settings = [self.dim as u64, metric_number(self.metric()).into()];
        let mut file = Writer::default();
        file.section(&settings);
        ids.write(&mut file);
        file.section(values);
        self.column_names.write(&mut file);
        file.save(FORMAT, path.as_ref())
    }

    /// Reads what [`save`](Self::save) wrote. A damaged file is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let mut file = Reader::open(FORMAT, path.as_ref())?;
        let settings: Column<u64> = file.section("settings", Some(2))?;
        file.require(settings[0] <= MOST_DIMENSIONS as u64, "its vectors are too long")?;
        let (dim, metric) = (settings[0] as usize, file.metric(settings[1])?);

        let ids = Ids::read(&mut file)?;
        let values = file.section("rows", Some(ids.slots().saturating_mul(dim)))?;
        let rows = HostRows { values: values[..].into(), count: ids.slots(), dim };
        let unique = distinct(ids.iter().map(|(_, id)| id), ids.live());
        unique.and(rows.check("load", "vectors", dim)).map_err(|fault| file.bad(fault))?;
        let column_names = ColumnNames::read(&mut file, dim)?;
        file.finish()?;
        Ok(Self { column_names, ..Self::of(dim, metric, (ids, values))? })
    }
}
