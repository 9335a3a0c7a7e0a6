//! What an index keeps of its sample queries, so that a rebuild suits them too.

use std::sync::Arc;

use super::calibration::MAX_QUERIES;
use crate::ops::internal::HostRows;
use crate::ops::store::file::{Reader, Writer};
use crate::ops::store::rows::expect_dim;
use crate::random::sample;
use crate::space::Frame;
use crate::space::whitening::Whitening;
use crate::{GpuError, Metric, Result, Rows};

const WHITENING: &str = "Whitening";
const SAMPLE_QUERIES: &str = "sample queries";

#[derive(Clone, Debug)]
pub struct Tuning {
    /// The queries that it is calibrated on.
    pub queries: Arc<HostRows<'static>>,
    pub whitening: Option<Whitening>,
}

impl Tuning {
    /// `dim` is the index's, or `None` if the queries are to fix it.
    pub fn new(
        operation: &'static str,
        queries: impl Rows,
        dim: Option<usize>,
        metric: Metric,
        seed: u64,
    ) -> Result<Self> {
        let queries = HostRows::new(&queries, operation)?;
        let dim = dim.unwrap_or(queries.dim);
        if queries.count == 0 || queries.dim == 0 {
            return Err(GpuError::EmptyInput { operation });
        }
        expect_dim(operation, dim)?;
        queries.check(operation, "queries", dim)?;
        let whitening = match metric {
            Metric::InnerProduct => Whitening::fit(&queries, seed)?,
            _ => None,
        };
        let kept = queries.select(sample(seed, queries.count, MAX_QUERIES));
        Ok(Self { queries: Arc::new(kept), whitening })
    }

    pub fn dim(&self) -> usize {
        self.queries.dim
    }

    /// Whether the codes made in `frame` must be made again, which takes a rebuild.
    pub fn changes_codes(&self, frame: &Frame) -> bool {
        self.whitening.is_some() || frame.whitening.is_some() || self.dim() != frame.dim()
    }

    pub fn write<'a>(&'a self, file: &mut Writer<'a>) {
        file.named(SAMPLE_QUERIES, &self.queries.values[..]);
        if let Some(whitening) = &self.whitening {
            file.named(WHITENING, &whitening.0[..]);
        }
    }

    /// What [`write`](Self::write) added, if anything.
    pub fn read(file: &mut Reader, metric: Metric, dim: usize) -> Result<Option<Self>> {
        let Some(values) = file.named::<f32>(SAMPLE_QUERIES)? else { return Ok(None) };
        let count = values.len().checked_div(dim).unwrap_or(0);
        let is_valid = (1..=MAX_QUERIES).contains(&count)
            && count * dim == values.len()
            && HostRows::is_finite(&values);
        file.require(is_valid, "its sample queries are wrong")?;

        let whitening = file.named::<f32>(WHITENING)?.map(|records| Whitening(records.into()));
        let fits =
            |whitening: &Whitening| metric == Metric::InnerProduct && whitening.is_valid(dim);
        file.require(whitening.as_ref().is_none_or(fits), "its whitening is wrong")?;
        Ok(Some(Self {
            queries: Arc::new(HostRows { values: values.into(), count, dim }),
            whitening,
        }))
    }
}
