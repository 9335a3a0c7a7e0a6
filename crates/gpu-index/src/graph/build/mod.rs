//! Builds a graph with no searching, after PiPNN (arXiv 2602.21247).
//!
//! 1. [`partition`] splits the points into small overlapping leaves.
//! 2. [`nearest`] finds each point's few nearest in each leaf. This and the first step are matrix
//!    products, and run on the GPUs if there are any.
//! 3. A [`reservoir`] for each point collects them.
//! 4. Pruning turns each reservoir into links, and [`connect`] links any node that is left unreachable.
//!
//! Where the points fit one GPU, all but the last part run there: see [`resident`].
//!
//! No step depends on the order in which threads finish, so a seed always gives the same graph.

mod connect;
mod duplicates;
mod nearest;
mod partition;
mod reservoir;
mod resident;

use std::time::{Duration, Instant};

use self::nearest::{Cuda, Destination, Devices, Selector, Task};
use self::reservoir::{Reservoir, Reservoirs};
use self::resident::Codes;
use crate::driver::internal::Aligned;
use crate::driver::internal::lock;
use crate::graph::prune::Pruner;
use crate::graph::search::SearchSpace;
use crate::graph::{DEGREE, Graph, Layer, Links, sketch};
use crate::ops::internal::HostRows;
use crate::ops::store::ids::Ids;
use crate::ops::store::pages::Paged;
use crate::progress::ProgressSpan;
use crate::random::mix;
use crate::recall::calibration::Calibration;
use crate::space::{Norms, Points, Precision};
use crate::{GpuIndexBuildStats, GpuIndexBuilderConfig, Result};

/// A search scores this many entry points in less time than it would take to search a layer of them.
const MAX_ENTRY_POINTS: usize = 16;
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

/// A layer's links, as chosen from the codes alone.
pub struct Draft {
    links: Aligned<Links>,
    /// The nodes whose candidates codes cannot tell apart.
    unresolved: Vec<u32>,
    /// By slot. Only those of the unresolved nodes count.
    reservoirs: Aligned<Reservoir>,
}

/// Encodes `points`, puts near ones together, and links them. If it fails, their rows are as they were.
///
/// That order gives each later step, and each search, good locality. The calibration uses the sample
/// `queries`, or else some of the rows.
pub fn build(
    points: &mut Points,
    ids: &Ids,
    config: &GpuIndexBuilderConfig,
    queries: Option<&HostRows<'_>>,
    span: ProgressSpan<'_>,
) -> Result<Built> {
    let start = Instant::now();
    span.report(0.0)?;
    points.encode_new()?;
    let mut devices = Devices::choose(points, config.mixed_precision)?;
    let uploaded = devices.upload(points)?;
    let mut build =
        Build { devices, seed: config.seed, assembling: Duration::ZERO, sketched: None };
    let seed = build.next_seed();
    let selector = build.devices.selector((points, uploaded.as_ref()), Precision::Codes);
    let order = partition::arrange(&*selector, points.len(), seed, span.part(0.01, 0.04))?;
    drop(selector);
    let resident = uploaded.map(|codes| codes.subset(&order)).transpose()?;
    let mut arranged = Ids::default();
    let mut back = vec![0; order.len()];
    arranged.append(&order.iter().filter_map(|&slot| ids.id(slot)).collect::<Vec<_>>())?;
    for (new, &old) in (0..).zip(&order) {
        back[old as usize] = new;
    }
    points.reorder(&order)?;

    match link(&mut build, (points, resident.as_ref()), &arranged, queries, span) {
        Ok((graph, calibration)) => Ok(Built {
            ids: arranged,
            graph,
            calibration,
            stats: build.stats(points.len(), start.elapsed()),
        }),
        Err(error) => {
            points.reorder(&back)?;
            Err(error)
        }
    }
}

/// Builds each layer from the bottom up, and calibrates the result.
fn link(
    build: &mut Build,
    (points, resident): (&Points, Option<&Codes>),
    ids: &Ids,
    queries: Option<&HostRows<'_>>,
    span: ProgressSpan<'_>,
) -> Result<(Graph, Calibration)> {
    let (nodes, duplicates) = duplicates::chain(points, ids)?;
    let (bottom, entry_points) = build.layer((points, resident), &nodes, span.part(0.05, 0.87))?;
    let mut graph = Graph { layers: vec![bottom], entry_points, duplicates };
    // A layer that hardly thins out would not shorten a search.
    while graph.entry_points.len() > MAX_ENTRY_POINTS
        && graph.entry_points.len() < graph.top().links.len() * 3 / 4
    {
        let slots: Vec<_> = graph.entry_points.iter().map(|&node| graph.top().slot(node)).collect();
        let all: Vec<_> = (0..slots.len() as u32).collect();
        let points = points.subset(&slots)?;
        let resident = resident.map(|codes| codes.subset(&slots)).transpose()?;
        let (layer, entry_points) =
            build.layer((&points, resident.as_ref()), &all, span.part(0.87, 0.9))?;
        graph.layers.push(layer.of_slots(&slots)?);
        graph.entry_points = entry_points;
    }

    let space = SearchSpace::new(points, &graph, ids);
    let seed = build.next_seed();
    let calibration = match queries {
        Some(queries) => Calibration::of_queries(&space, queries, seed, span.part(0.9, 1.0))?,
        None => space.calibrate_on_rows(&nodes, seed, span.part(0.9, 1.0))?,
    };
    span.report(1.0)?;
    Ok((graph, calibration))
}

struct Build {
    devices: Devices,
    seed: u64,
    assembling: Duration,
    /// Whether the layers get sketches. The bottom layer decides for all.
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
        (points, resident): (&Points, Option<&Codes>),
        nodes: &[u32],
        span: ProgressSpan<'_>,
    ) -> Result<(Layer, Vec<u32>)> {
        let Draft { mut links, unresolved, mut reservoirs } = match resident {
            Some(codes) => self.draft_on_gpu(points, codes, nodes, span.part(0.0, 0.8))?,
            None => self.draft(points, nodes, span.part(0.0, 0.8))?,
        };

        // Where codes were too coarse, the candidates are found again from the rows.
        let mut is_unresolved = vec![false; points.len()];
        for &node in unresolved.iter() {
            is_unresolved[node as usize] = true;
        }
        for &node in &unresolved {
            reservoirs[node as usize].forget(|other| is_unresolved[other as usize]);
        }
        self.collect(points, Precision::Rows, &unresolved, &mut reservoirs, span.part(0.8, 0.83))?;

        let start = Instant::now();
        let is_pruned = |node: usize| is_unresolved[node];
        prune(points, Precision::Rows, &reservoirs, is_pruned, &mut links, span.part(0.83, 0.85))?;
        drop(reservoirs);
        // Under the inner product the hubs are the likeliest hits, and deserve their links.
        if !points.frame.is_inverted {
            connect::balance(&mut links, nodes);
        }
        let above = connect::cover(&mut links, nodes, self.next_seed());
        let worth_it = is_worth_sketching(points) && 2 * unresolved.len() < nodes.len();
        let sketches = if *self.sketched.get_or_insert(worth_it) {
            sketches(points, &links, span.part(0.85, 1.0))?
        } else {
            Aligned::default()
        };
        let count = links.len();
        let width = sketches.len() / links.len().max(1);
        let links = Paged::from_column(links.into(), 1, count)?;
        let sketches = Paged::from_column(sketches.into(), width, count)?;
        self.assembling += start.elapsed();
        Ok((Layer::bottom(links, sketches), above))
    }

    fn draft(&mut self, points: &Points, nodes: &[u32], span: ProgressSpan<'_>) -> Result<Draft> {
        let mut reservoirs = Aligned::<Reservoir>::zeroed(points.len())?;
        self.collect(points, Precision::Codes, nodes, &mut reservoirs, span.part(0.0, 0.75))?;
        let is_resolved = |&node: &u32| reservoirs[node as usize].is_resolved(points, node);
        let unresolved: Vec<u32> =
            nodes.iter().copied().filter(|node| !is_resolved(node)).collect();

        let start = Instant::now();
        let mut links = Aligned::zeroed(points.len())?;
        let is_pruned = |node: usize| unresolved.binary_search(&(node as u32)).is_err();
        prune(points, Precision::Codes, &reservoirs, is_pruned, &mut links, span.part(0.75, 1.0))?;
        self.assembling += start.elapsed();
        Ok(Draft { links, unresolved, reservoirs })
    }

    fn draft_on_gpu(
        &mut self,
        points: &Points,
        codes: &Codes,
        nodes: &[u32],
        span: ProgressSpan<'_>,
    ) -> Result<Draft> {
        let seed = self.next_seed();
        let reservoirs = resident::Reservoirs::new(codes)?;
        let gpu = Cuda { points, resident: Some(codes), devices: &self.devices };
        for_each_depth(&gpu, nodes, seed, span, |leaves, k, span| {
            gpu.run(&within_each(leaves), k, span, Destination::Reservoirs(&reservoirs))
        })?;
        let start = Instant::now();
        let draft = reservoirs.prune(nodes)?;
        self.assembling += start.elapsed();
        Ok(draft)
    }

    /// Finds candidate neighbours for each of `nodes`, among those nodes, and adds them to its
    /// reservoir.
    fn collect(
        &mut self,
        points: &Points,
        precision: Precision,
        nodes: &[u32],
        reservoirs: &mut [Reservoir],
        span: ProgressSpan<'_>,
    ) -> Result<()> {
        let seed = self.next_seed();
        let selector = self.devices.selector((points, None), precision);
        let reservoirs = Reservoirs::new(reservoirs);
        for_each_depth(&*selector, nodes, seed, span, |leaves, k, span| {
            selector.nearest(&within_each(leaves), k, span, &|task, nearest| {
                reservoirs.merge(points, precision, &leaves[task], nearest);
            })
        })
    }

    fn stats(&self, rows: usize, elapsed: Duration) -> GpuIndexBuildStats {
        let usage = *lock(&self.devices.usage);
        let seconds = elapsed.as_secs_f64().max(1e-9);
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

/// Splits `nodes` into leaves, and gives `visit` those of each depth, with the neighbours to take from each.
fn for_each_depth(
    selector: &dyn Selector,
    nodes: &[u32],
    seed: u64,
    span: ProgressSpan<'_>,
    visit: impl Fn(&[Vec<u32>], usize, ProgressSpan<'_>) -> Result<()>,
) -> Result<()> {
    let all = partition::split(selector, nodes, seed, span.part(0.0, 0.25))?;
    let size =
        |leaves: &partition::Leaves| leaves.members.iter().map(Vec::len).sum::<usize>() as f32;
    let total = all.iter().map(size).sum::<f32>().max(1.0);
    let mut done = 0.0;
    for leaves in &all {
        let span = span.part(0.25, 1.0).part(done / total, (done + size(leaves)) / total);
        visit(&leaves.members, (PER_LEAF * leaves.weight).min(DEGREE), span)?;
        done += size(leaves);
    }
    Ok(())
}

fn within_each(leaves: &[Vec<u32>]) -> Vec<Task<'_>> {
    leaves.iter().map(|members| Task::Within(members)).collect()
}

/// Whether sketches are worth their memory. The shortest rows are as quick to read as a sketch. Somewhat
/// longer ones gain from it, but it would be most of the index, so they have it only while the index
/// exceeds three times the size of its rows by at most `ALLOWANCE` bytes.
fn is_worth_sketching(points: &Points) -> bool {
    const ALLOWANCE: usize = 250_000_000;
    let (dim, code_len) = (points.frame.dim(), points.frame.code_len());
    let beside_a_row =
        code_len + sketch::len(code_len) + size_of::<(Links, Norms, u64, [u32; 2])>();
    let excess = beside_a_row.saturating_sub(2 * dim * size_of::<f32>());
    dim >= 128 || dim >= 32 && excess.saturating_mul(points.len()) <= ALLOWANCE
}

/// Sets the `links` of each node that `is_pruned`.
fn prune(
    points: &Points,
    precision: Precision,
    reservoirs: &[Reservoir],
    is_pruned: impl Fn(usize) -> bool + Sync,
    links: &mut [Links],
    span: ProgressSpan<'_>,
) -> Result<()> {
    span.for_each(
        links.chunks_mut(NODES_PER_TASK).enumerate(),
        Pruner::default,
        |pruner, (task, links)| {
            for (node, links) in
                (task * NODES_PER_TASK..).zip(links).filter(|&(node, _)| is_pruned(node))
            {
                pruner.candidates.clear();
                pruner.candidates.extend(reservoirs[node].candidates());
                *links = pruner.prune(points, precision, node as u32);
            }
            Ok(())
        },
    )
}

fn sketches(points: &Points, links: &[Links], span: ProgressSpan<'_>) -> Result<Aligned<u8>> {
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
