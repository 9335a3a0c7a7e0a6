//! Builds a graph with no searching, after PiPNN (arXiv 2602.21247).
//!
//! 1. [`partition`] splits the points into small overlapping leaves.
//! 2. [`nearest`] finds each point's few nearest in each leaf. This and the first step are matrix
//!    products, and run on the GPUs if there are any.
//! 3. A [`reservoir`] for each point collects them.
//! 4. Pruning turns each reservoir into links, and [`connect`] mends what those leave unreachable.
//!
//! No step depends on the order in which threads finish, so a seed always gives the same graph.

mod connect;
mod nearest;
mod partition;
pub mod progress;
mod reservoir;
mod twins;

use std::time::{Duration, Instant};

use self::nearest::{Devices, Task};
use self::progress::Span;
use self::reservoir::{Reservoir, Reservoirs};
use crate::driver::cpu::Aligned;
use crate::driver::lock;
use crate::graph::prune::Pruner;
use crate::graph::{DEGREE, Graph, Layer, Links, sketch};
use crate::ops::HostRows;
use crate::ops::store::ids::Ids;
use crate::ops::store::pages::Paged;
use crate::random::mix;
use crate::recall::calibration::Calibration;
use crate::search::SearchSpace;
use crate::space::{Norms, Points, Precision};
use crate::{GpuIndexBuildStats, GpuIndexBuilderConfig, Result};

/// A search scores this many entries in less time than it would walk a layer of them.
const MOST_ENTRIES: usize = 16;
/// The neighbours that a point takes from each leaf.
const PER_LEAF: usize = 6;
const NODES_PER_TASK: usize = 256;

/// What a build makes, beside the points' codes.
pub struct Built {
    /// In the new order of the points.
    pub ids: Ids,
    pub graph: Graph,
    pub calibration: Calibration,
    pub stats: GpuIndexBuildStats,
}

/// Encodes `points`, puts near ones together, and links them. If it fails, their rows are as they were.
///
/// That order keeps each later step, and each search, within a small part of the memory. The calibration
/// is by the sample `queries`, or else by some of the rows.
pub fn build(
    points: &mut Points,
    ids: &Ids,
    config: &GpuIndexBuilderConfig,
    queries: Option<&HostRows<'_>>,
    span: Span<'_>,
) -> Result<Built> {
    let start = Instant::now();
    span.report(0.0)?;
    points.encode_new()?;
    let devices = Devices::choose(points, config.mixed_precision)?;
    let mut build =
        Build { devices, seed: config.seed, assembling: Duration::ZERO, sketched: None };
    let (seed, selector) = (build.next_seed(), build.devices.selector(points, Precision::Codes));
    let order = partition::arrange(&*selector, points.len(), seed, span.part(0.01, 0.04))?;
    drop(selector);
    let (mut arranged, mut back) = (Ids::default(), vec![0; order.len()]);
    arranged.append(&order.iter().filter_map(|&slot| ids.id(slot)).collect::<Vec<_>>())?;
    order.iter().zip(0..).for_each(|(&old, new)| back[old as usize] = new);
    points.reorder(&order)?;

    match link(&mut build, points, &arranged, queries, span) {
        Ok((graph, calibration)) => Ok(Built {
            ids: arranged,
            graph,
            calibration,
            stats: build.stats(points.len(), start.elapsed()),
        }),
        Err(error) => points.reorder(&back).and(Err(error)),
    }
}

fn link(
    build: &mut Build,
    points: &Points,
    ids: &Ids,
    queries: Option<&HostRows<'_>>,
    span: Span<'_>,
) -> Result<(Graph, Calibration)> {
    let (nodes, twins) = twins::chain(points, ids)?;
    let (bottom, entries) = build.layer(points, &nodes, span.part(0.05, 0.87))?;
    let mut graph = Graph { layers: vec![bottom], entries, twins };
    // A layer that hardly thins out would not shorten a search.
    while graph.entries.len() > MOST_ENTRIES
        && graph.entries.len() < graph.top().links.len() * 3 / 4
    {
        let slots = Vec::from_iter(graph.entries.iter().map(|&node| graph.top().slot(node)));
        let all = Vec::from_iter(0..slots.len() as u32);
        let (layer, entries) = build.layer(&points.subset(&slots)?, &all, span.part(0.87, 0.9))?;
        graph.layers.push(layer.of_slots(&slots)?);
        graph.entries = entries;
    }

    let (space, seed) = (SearchSpace::new(points, &graph, ids), build.next_seed());
    let calibration = match queries {
        Some(queries) => Calibration::of_queries(space, queries, seed, span.part(0.9, 1.0))?,
        None => Calibration::of_rows(space, &nodes, seed, span.part(0.9, 1.0))?,
    };
    span.report(1.0)?;
    Ok((graph, calibration))
}

struct Build {
    devices: Devices,
    seed: u64,
    assembling: Duration,
    /// Whether the layers get sketches. The bottom one decides.
    sketched: Option<bool>,
}

impl Build {
    fn next_seed(&mut self) -> u64 {
        self.seed = mix(self.seed, 0);
        self.seed
    }

    /// Links `nodes`, and chooses those of the layer above.
    fn layer(
        &mut self,
        points: &Points,
        nodes: &[u32],
        span: Span<'_>,
    ) -> Result<(Layer, Vec<u32>)> {
        let mut reservoirs = Aligned::<Reservoir>::zeroed(points.len())?;
        self.collect(points, Precision::Codes, nodes, &mut reservoirs, span.part(0.0, 0.6))?;

        // Where codes were too coarse, the candidates are found again from the rows.
        let is_resolved = |&node: &u32| reservoirs[node as usize].is_resolved(points, node);
        let blurred: Vec<u32> = nodes.iter().copied().filter(|node| !is_resolved(node)).collect();
        let mut precisions = vec![Precision::Codes; points.len()];
        blurred.iter().for_each(|&node| precisions[node as usize] = Precision::Rows);
        for &node in &blurred {
            reservoirs[node as usize].forget(|other| precisions[other as usize] == Precision::Rows);
        }
        self.collect(points, Precision::Rows, &blurred, &mut reservoirs, span.part(0.6, 0.65))?;

        let start = Instant::now();
        let mut links = prune(points, &reservoirs, &precisions, span.part(0.65, 0.85))?;
        drop(reservoirs);
        // Under the inner product the hubs are the likeliest hits, and deserve their links.
        if !points.frame.is_inverted {
            connect::balance(&mut links, nodes);
        }
        let above = connect::cover(&mut links, nodes, self.next_seed());
        let worth_it = repays_sketches(points) && 2 * blurred.len() < nodes.len();
        let sketches = match *self.sketched.get_or_insert(worth_it) {
            true => sketches(points, &links, span.part(0.85, 1.0))?,
            false => Aligned::default(),
        };
        let (count, width) = (links.len(), sketches.len() / links.len().max(1));
        let links = Paged::from_column(links.into(), 1, count)?;
        let sketches = Paged::from_column(sketches.into(), width, count)?;
        self.assembling += start.elapsed();
        Ok((Layer::bottom(links, sketches), above))
    }

    /// Offers each of `nodes` its nearest among them.
    fn collect(
        &mut self,
        points: &Points,
        precision: Precision,
        nodes: &[u32],
        reservoirs: &mut [Reservoir],
        span: Span<'_>,
    ) -> Result<()> {
        let seed = self.next_seed();
        let (selector, reservoirs) =
            (self.devices.selector(points, precision), Reservoirs::new(reservoirs));
        let all = partition::split(&*selector, nodes, seed, span.part(0.0, 0.25))?;
        let size =
            |leaves: &partition::Leaves| leaves.members.iter().map(Vec::len).sum::<usize>() as f32;
        let (total, mut done) = (all.iter().map(size).sum::<f32>().max(1.0), 0.0);
        for leaves in &all {
            let tasks: Vec<_> =
                leaves.members.iter().map(|members| Task::Within(members)).collect();
            let k = (PER_LEAF * leaves.weight).min(DEGREE);
            let span = span.part(0.25, 1.0).part(done / total, (done + size(leaves)) / total);
            selector.nearest(&tasks, k, span, &|task, nearest| {
                reservoirs.merge(points, precision, &leaves.members[task], nearest);
            })?;
            done += size(leaves);
        }
        Ok(())
    }

    fn stats(&self, rows: usize, elapsed: Duration) -> GpuIndexBuildStats {
        let (usage, seconds) = (*lock(&self.devices.usage), elapsed.as_secs_f64().max(1e-9));
        let busy = usage.computing.as_secs_f64() / self.devices.gpus.len().max(1) as f64;
        let milliseconds = |time: Duration| time.as_millis() as u64;
        GpuIndexBuildStats {
            vectors_indexed: rows,
            build_time_ms: milliseconds(elapsed),
            gpu_compute_time_ms: milliseconds(usage.computing),
            transfer_time_ms: milliseconds(usage.copying),
            graph_assembly_time_ms: milliseconds(self.assembling),
            batches_processed: usage.batches,
            peak_gpu_memory_bytes: usage.peak_bytes,
            gpu_utilization_pct: (100.0 * busy / seconds).min(100.0) as f32,
            throughput_vps: rows as f64 / seconds,
            used_mixed_precision: usage.mixed_precision,
            used_tensor_cores: usage.tensor_cores,
        }
    }
}

/// The shortest rows are as quick to read as a sketch. Somewhat longer ones gain from it, but it would
/// be most of the index, so they have it only while the index is at most `ALLOWANCE` over three times
/// the size of its rows.
fn repays_sketches(points: &Points) -> bool {
    const ALLOWANCE: usize = 250_000_000;
    let (dim, code_len) = (points.frame.dim(), points.frame.code_len());
    let beside_a_row =
        code_len + sketch::len(code_len) + size_of::<(Links, Norms, u64, [u32; 2])>();
    let excess = beside_a_row.saturating_sub(2 * dim * size_of::<f32>());
    dim >= 128 || dim >= 32 && excess.saturating_mul(points.len()) <= ALLOWANCE
}

fn prune(
    points: &Points,
    reservoirs: &[Reservoir],
    precisions: &[Precision],
    span: Span<'_>,
) -> Result<Aligned<Links>> {
    let mut links = Aligned::zeroed(points.len())?;
    span.for_each(
        links.chunks_mut(NODES_PER_TASK).enumerate(),
        Pruner::default,
        |pruner, (task, links)| {
            for (node, links) in (task * NODES_PER_TASK..).zip(links) {
                pruner.candidates.clear();
                pruner.candidates.extend(reservoirs[node].candidates());
                *links = pruner.prune(points, precisions[node], node as u32);
            }
            Ok(())
        },
    )?;
    Ok(links)
}

fn sketches(points: &Points, links: &[Links], span: Span<'_>) -> Result<Aligned<u8>> {
    let len = sketch::len(points.frame.code_len());
    let mut sketches = Aligned::zeroed(links.len() * len)?;
    span.for_each(
        sketches.chunks_mut(NODES_PER_TASK * len).enumerate(),
        Vec::new,
        |own, (task, sketches)| {
            for (node, sketch) in (task * NODES_PER_TASK..).zip(sketches.chunks_mut(len)) {
                sketch::encode(points, node as u32, &links[node], own, sketch);
            }
            Ok(())
        },
    )?;
    Ok(sketches)
}
