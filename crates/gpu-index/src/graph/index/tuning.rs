//! Fits an index to a sample of its queries, and freezes it.

use super::GraphIndex;
use crate::ops::store::batch::Batch;
use crate::ops::store::index::Structure;
use crate::ops::store::snapshot::publish;
use crate::progress::ProgressSpan;
use crate::recall::calibration::Calibration;
use crate::recall::tuning::Tuning;
use crate::{GpuIndexBuilderConfig, Metric, Result, Rows};

impl GraphIndex {
    /// Calibrates the index on a sample of the queries that it will get. A thousand or more are best.
    ///
    /// Searches then start from the right width, after 32 audits to check it. Under the inner product the codes
    /// are fitted to the queries too, which takes a [rebuild](Self::rebuild), and can make searches many
    /// times quicker. Up to 1,024 of the queries are kept, in the index and in its file.
    ///
    /// ```
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&Vec::from_iter((0..500).map(|at| [at as f32, 0.0])))?;
    /// let mut index = builder.build()?;
    /// index.tune(&Vec::from_iter((0..300).map(|at| [1.5 * at as f32, 20.0])))?;
    /// index.set_frozen(true);
    /// assert_eq!(index.search(&[41.75, 20.0], 1, &Default::default())?[0].id, 42);
    /// # Ok::<(), gpu_index::GpuError>(())
    /// ```
    pub fn tune(&mut self, queries: impl Rows) -> Result<()> {
        let GpuIndexBuilderConfig { metric, seed, .. } = self.config;
        let tuning = Tuning::new("tune", queries, self.fixed_dim(), metric, seed)?;
        let frame = &self.points.frame;
        // A graph of format version 1 was not linked for the inner product.
        let suits_metric = frame.is_inverted || frame.metric != Metric::InnerProduct;
        if tuning.changes_codes(frame) || !suits_metric {
            self.rebuild_with(&[], &Batch::empty(tuning.dim()), Some(tuning))?;
        } else {
            let space = self.space();
            let calibration =
                Calibration::of_queries(&space, &tuning.queries, seed, ProgressSpan::SILENT)?;
            self.planner.recalibrate(calibration);
            self.tuning = Some(tuning);
        }
        publish(self);
        Ok(())
    }

    /// Whether it has been given sample queries.
    pub fn is_tuned(&self) -> bool {
        self.tuning.is_some()
    }

    /// Stops the audits, or starts them again. This is saved with the index.
    ///
    /// A frozen index takes its widths from its calibration alone, so a query's result depends on no other
    /// query. The recall then holds only for queries like those that it was [tuned](Self::tune) on.
    pub fn set_frozen(&mut self, is_frozen: bool) {
        self.planner.is_frozen = is_frozen;
        publish(self);
    }

    /// Whether it is [frozen](Self::set_frozen).
    pub fn is_frozen(&self) -> bool {
        self.planner.is_frozen
    }
}
