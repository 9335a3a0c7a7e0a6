//! Builds the lists: k-means on a sample of the rows, and then one pass over them all.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::centroids::Centroids;
use super::edit::Editor;
use super::storage::Storage;
use super::{IvfConfig, NONE, Partition};
use crate::array::ndarray::ArrayView2;
use crate::driver::internal::simd::dispatch;
use crate::driver::internal::zeroed_vec;
use crate::ops::internal::{GpuUsage, kmeans_with_progress};
use crate::ops::store::ids::Ids;
use crate::ops::store::pages::Paged;
use crate::ops::{KMeans, KMeansOptions};
use crate::progress::ProgressSpan;
use crate::random::sample;
use crate::space::Frame;
use crate::space::frame::{CENTRE_SAMPLE, Rotated};
use crate::space::whitening::Whitening;
use crate::{GpuIndexBuildStats, Result};

/// Shorter lists would be mostly the padding of their last block.
const SHORTEST_LIST: usize = 64;
/// The rows that k-means sees for each list, if memory allows.
const SAMPLE_PER_LIST: usize = 32;
/// More k-means iterations than this hardly change how much a search scans.
const ITERATIONS: usize = 6;

/// The usual length of a list among this many `rows`. A query then spends about as long on the centroids as on
/// a few dozen lists.
pub fn list_len(rows: usize) -> usize {
    SHORTEST_LIST.max(rows.isqrt() / 2)
}

pub fn build(
    config: &IvfConfig,
    (ids, storage): (&Ids, &Storage),
    whitening: Option<Whitening>,
    span: ProgressSpan<'_>,
) -> Result<(Partition, GpuIndexBuildStats)> {
    let start = Instant::now();
    let slots = ids.live_slots();
    let sampled: Vec<_> =
        sample(config.seed, slots.len(), CENTRE_SAMPLE).map(|at| slots[at]).collect();
    let sampled = Paged::from_column(storage.read(&sampled)?.into(), storage.dim, sampled.len())?;
    let mut frame = Frame::fit(config.metric, &sampled, config.seed);
    frame.whitening = whitening;

    let mut list_of = Paged::new(1);
    list_of.extend(&vec![NONE; ids.slots()], ids.slots())?;
    let centroids = Arc::new(Centroids::new(frame.code_len(), Vec::new(), Vec::new()));
    let mut partition = Partition { frame: Arc::new(frame), centroids, lists: [].into(), list_of };
    let mut usage = GpuUsage::default();
    let mut assigning = Duration::ZERO;
    if !slots.is_empty() {
        let lists = (slots.len() / list_len(slots.len())).max(1);
        let fit = span.part(0.0, 0.4);
        let (clusters, used) = cluster(config, &partition.frame, storage, &slots, lists, fit)?;
        partition.centroids = Arc::new(Centroids::of(clusters.centroids.view()));

        let start = Instant::now();
        let mut editor = Editor::new(config, partition, storage);
        editor.insert(&slots, span.part(0.4, 0.95))?;
        partition = editor.finish(slots.len(), span.part(0.95, 1.0))?;
        usage = used;
        assigning = start.elapsed();
    }
    span.report(1.0)?;

    let elapsed = start.elapsed();
    let milliseconds = |time: Duration| time.as_millis() as u64;
    let seconds = elapsed.as_secs_f64().max(1e-9);
    let stats = GpuIndexBuildStats {
        vectors_indexed: slots.len(),
        build_time_ms: milliseconds(elapsed),
        gpu_compute_time_ms: milliseconds(usage.computing),
        transfer_time_ms: milliseconds(usage.copying),
        graph_assembly_time_ms: milliseconds(assigning),
        batches_processed: usage.searches,
        peak_gpu_memory_bytes: usage.peak_bytes,
        gpu_utilization_pct: (100.0 * usage.computing.as_secs_f64() / seconds).min(100.0) as f32,
        throughput_vps: slots.len() as f64 / seconds,
        used_mixed_precision: usage.used_tensor_cores,
        used_tensor_cores: usage.used_tensor_cores,
    };
    Ok((partition, stats))
}

/// Runs k-means on a sample of the rows in `slots`, in the frame's coordinates, for at most `clusters`
/// clusters. `slots` is not empty, and `clusters` is at least 1.
pub fn cluster(
    config: &IvfConfig,
    frame: &Frame,
    storage: &Storage,
    slots: &[u32],
    clusters: usize,
    span: ProgressSpan<'_>,
) -> Result<(KMeans, GpuUsage)> {
    // k-means copies a part of its rows, and has sums for its centroids.
    let len = frame.code_len();
    let room = config.memory_budget / 2;
    let count = (SAMPLE_PER_LIST * clusters.max(8)).min(room / (len * size_of::<f32>())).max(1);
    let chosen: Vec<_> = sample(config.seed, slots.len(), count).map(|at| slots[at]).collect();
    let mut points = zeroed_vec(chosen.len() * len)?;
    let piece = storage.piece_len();
    let pieces = chosen.chunks(piece).zip(points.chunks_mut(piece * len));
    let scratch = || (Rotated::default(), vec![0; len]);
    span.part(0.0, 0.1).for_each(pieces, scratch, |(rotated, code), (slots, points)| {
        let rows = storage.read(slots)?;
        dispatch!(simd => for (row, point) in rows.chunks(storage.dim).zip(points.chunks_mut(len)) {
            frame.encode(simd, (row, frame.factor(simd, row), true), rotated, code);
            point.copy_from_slice(&rotated.values);
        });
        Ok(())
    })?;

    let points = ArrayView2::from_shape((chosen.len(), len), &points)
        .expect("there is a point for each slot");
    let options = KMeansOptions::default().seed(config.seed).iterations(ITERATIONS);
    // A centroid of fewer rows than this would be little better than a row.
    let clusters = clusters.min(chosen.len().div_ceil(4));
    kmeans_with_progress(points, clusters, &options, &|done| span.part(0.1, 1.0).report(done))
}
