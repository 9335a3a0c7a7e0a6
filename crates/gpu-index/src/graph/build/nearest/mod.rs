//! The heavy step of a build: for many small sets of points, each one's nearest few among a thousand
//! others, from one matrix product.
//!
//! Codes are small integers, so a GPU's `f32` sums of their products are exact, for certain up to 4,224
//! coordinates, and it chooses the same neighbours as the CPU.

mod cpu;
mod cuda;

use std::sync::Mutex;
use std::time::Duration;

use bytemuck::{Pod, Zeroable};

pub use self::cuda::{Cuda, Destination};
use super::resident::Codes;
use crate::Result;
use crate::driver::Context;
use crate::ops::internal::{Work, gpus_for};
use crate::progress::ProgressSpan;
use crate::space::{Points, Precision};

/// A target's position is stored in the low ten bits of its distance.
pub const MAX_TARGETS: usize = 1024;
pub const POSITION: u32 = MAX_TARGETS as u32 - 1;

/// Slots to compare. Neither list is empty, or longer than [`MAX_TARGETS`].
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Among {
        queries: &'a [u32],
        targets: &'a [u32],
    },
    /// Each against the others.
    Within(&'a [u32]),
}

impl<'a> Task<'a> {
    fn queries_and_targets(self) -> (&'a [u32], &'a [u32]) {
        match self {
            Self::Among { queries, targets } => (queries, targets),
            Self::Within(members) => (members, members),
        }
    }
}

/// A distance and a position among the targets, which order as one integer.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Nearest(u32);

impl Nearest {
    /// The target's position, or `None` if there were fewer than `k` targets.
    #[inline(always)]
    pub fn position(&self) -> Option<u16> {
        (self.0 < f32::INFINITY.to_bits()).then_some((self.0 & POSITION) as u16)
    }

    #[inline(always)]
    pub fn distance(&self) -> f32 {
        f32::from_bits(self.0 & !POSITION)
    }
}

/// Takes a task's number, and the nearest `k` of each of its queries, nearest first.
pub type Sink<'a> = &'a (dyn Fn(usize, &[Nearest]) + Sync);

/// The back-end trait: finds each query's nearest targets.
pub trait Selector {
    /// Calls `sink` once for each task, on any thread and in any order. `k` is from 1 to 32.
    fn nearest(
        &self,
        tasks: &[Task<'_>],
        k: usize,
        span: ProgressSpan<'_>,
        sink: Sink<'_>,
    ) -> Result<()>;
}

/// What the selectors of a build have measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub batches: usize,
    pub computing: Duration,
    pub copying: Duration,
    pub peak_bytes: usize,
    pub mixed_precision: bool,
    pub tensor_cores: bool,
}

/// Where a build's products run. This is the one place where the layer chooses between devices.
#[derive(Debug)]
pub struct Devices {
    pub gpus: Vec<Context>,
    mixed_precision: bool,
    pub usage: Mutex<Usage>,
    /// What each GPU had in use before the build.
    bytes_before: Vec<usize>,
}

impl Devices {
    pub fn choose(points: &Points, mixed_precision: bool) -> Result<Self> {
        // Roughly: each code goes to twenty tasks, and is compared with some hundreds of others in each.
        let bytes = (points.len() * points.frame.code_len()).saturating_mul(20);
        let work = Work { values: bytes / size_of::<f32>(), flops: bytes as f64 * 500.0 };
        let gpus = gpus_for(work)?;
        let bytes_before =
            gpus.iter().map(|gpu| Ok(gpu.memory_info()?.in_use)).collect::<Result<_>>()?;
        Ok(Self { gpus, mixed_precision, usage: Mutex::default(), bytes_before })
    }

    /// Uploads the points' codes to the first GPU, if that has room for the whole build. It is then the
    /// only GPU used: the others could only be fed from the host, which is slower.
    pub fn upload(&mut self, points: &Points) -> Result<Option<Codes>> {
        let Some(first) = self.gpus.first() else { return Ok(None) };
        let codes = Codes::upload(first, points)?;
        if codes.is_some() {
            self.gpus.truncate(1);
        }
        Ok(codes)
    }

    /// Products cannot tell close rows apart, so rows are compared by their differences, on the CPU.
    pub fn selector<'a>(
        &'a self,
        (points, resident): (&'a Points, Option<&'a Codes>),
        precision: Precision,
    ) -> Box<dyn Selector + 'a> {
        if precision == Precision::Codes && !self.gpus.is_empty() {
            Box::new(Cuda { points, resident, devices: self })
        } else {
            Box::new(cpu::Cpu { points, precision, usage: &self.usage })
        }
    }
}
