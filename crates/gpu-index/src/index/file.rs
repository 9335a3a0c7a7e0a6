//! Saves and opens an index. `docs/index-format.md` lists the sections.
//!
//! Checksums catch damage. The checks here are for a file that was made wrong: whatever passes them can
//! give poor answers, but cannot make a search panic or loop.

use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::{GraphIndex, labels};
use crate::graph::{Graph, Layer, Links, NONE, sketch};
use crate::ops::store::column::Column;
use crate::ops::store::column_names::ColumnNames;
use crate::ops::store::file::{Format, Reader, Writer, metric_number};
use crate::ops::store::ids::Ids;
use crate::ops::store::rows::MOST_DIMENSIONS;
use crate::search::calibration::Calibration;
use crate::space::{Frame, Points};
use crate::{GpuIndexBuildStats, GpuIndexBuilderConfig, Result};

const FORMAT: Format = Format { signature: *b"GPUACGRF", version: 2, name: "a graph index" };

/// The first section.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    seed: u64,
    next_id: u64,
    metric: u32,
    layers: u32,
    unit: f32,
    /// Bit 0: the setting `mixed_precision`. Bits 1 and 2: the two flags of the statistics.
    flags: u32,
    /// The statistics' integers, in the order of their fields.
    counts: [u64; 7],
    utilization: f64,
    throughput: f64,
}

impl GraphIndex {
    /// Writes the index to a file. One that exists is replaced only once the new one is whole and on the
    /// disk, so a crash leaves the old index or the new.
    ///
    /// ```
    /// # use gpu_index::GraphIndex;
    /// # let path = std::env::temp_dir().join(format!("graph-{}.index", std::process::id()));
    /// # let mut builder = gpu_index::GpuIndexBuilder::new(Default::default())?;
    /// builder.add_rows(&[[1.0, 2.0], [3.0, 4.0]])?;
    /// builder.build()?.save(&path)?;
    /// assert_eq!(GraphIndex::load(&path)?.get(1), Some(&[3.0, 4.0][..]));
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (labels, text) = labels::flatten(&self.labels);
        let (summary, mut file) = ([self.summary()], Writer::default());
        file.section(&summary);
        self.ids.write(&mut file);
        file.section(&self.points.frame.centre);
        file.section(&self.points.rows);
        file.section(&self.points.codes);
        file.section(&self.points.norms);
        file.section(&self.graph.next_twin);
        for layer in &self.graph.layers {
            file.section(&layer.below);
            file.section(&layer.links);
            file.section(&layer.sketches);
        }
        file.section(&self.graph.entries);
        file.section(&self.calibration.0);
        file.section(&labels);
        file.section(text.as_bytes());
        self.column_names.write(&mut file);
        file.save(FORMAT, path.as_ref())
    }

    /// Reads a saved index into memory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Reader::open(FORMAT, path.as_ref())?)
    }

    /// Opens a saved index by memory map, so that processes share it and it may exceed the memory. It
    /// is read through once, for its checksums. An update copies what it changes into memory.
    ///
    /// # Safety
    ///
    /// Nothing may write to the file or truncate it while the index lives. [`save`](Self::save) does
    /// neither: it puts a new file in the old one's place.
    pub unsafe fn load_mapped(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller's promise is the one that this needs.
        Self::read(unsafe { Reader::map(FORMAT, path.as_ref()) }?)
    }

    fn summary(&self) -> Summary {
        let Self { config, stats, .. } = self;
        let flags = [config.mixed_precision, stats.used_mixed_precision, stats.used_tensor_cores];
        Summary {
            seed: config.seed,
            next_id: self.next_id,
            metric: metric_number(config.metric),
            layers: self.graph.layers.len() as u32,
            unit: self.points.frame.unit,
            flags: flags.iter().zip(0..).map(|(&flag, bit)| u32::from(flag) << bit).sum(),
            counts: [
                stats.vectors_indexed as u64,
                stats.build_time_ms,
                stats.gpu_compute_time_ms,
                stats.transfer_time_ms,
                stats.graph_assembly_time_ms,
                stats.batches_processed as u64,
                stats.peak_gpu_memory_bytes as u64,
            ],
            utilization: stats.gpu_utilization_pct.into(),
            throughput: stats.throughput_vps,
        }
    }

    fn read(mut file: Reader) -> Result<Self> {
        let Summary { seed, next_id, metric, layers, unit, flags, counts, utilization, throughput } =
            file.section::<Summary>("summary", Some(1))?[0];
        let metric = file.metric(metric.into())?;
        let config = GpuIndexBuilderConfig { metric, seed, mixed_precision: flags & 1 != 0 };
        let stats = GpuIndexBuildStats {
            vectors_indexed: counts[0] as usize,
            build_time_ms: counts[1],
            gpu_compute_time_ms: counts[2],
            transfer_time_ms: counts[3],
            graph_assembly_time_ms: counts[4],
            batches_processed: counts[5] as usize,
            peak_gpu_memory_bytes: counts[6] as usize,
            gpu_utilization_pct: utilization as f32,
            throughput_vps: throughput,
            used_mixed_precision: flags & 2 != 0,
            used_tensor_cores: flags & 4 != 0,
        };
        let ids = Ids::read(&mut file)?;
        let slots = ids.slots();
        file.require(stats.vectors_indexed <= slots, "it has fewer rows than it was built with")?;

        let centre: Column<f32> = file.section("centre", None)?;
        file.require(
            centre.len() <= MOST_DIMENSIONS && (slots == 0 || !centre.is_empty()),
            "its dimension is wrong",
        )?;
        let frame = Frame::new(metric, unit, centre.to_vec(), seed);
        let points = Points {
            rows: file.section("rows", Some(slots.saturating_mul(frame.dim())))?,
            codes: file.section("codes", Some(slots.saturating_mul(frame.code_len())))?,
            norms: file.section("norms", Some(slots))?,
            frame,
        };
        let graph = read_graph(&mut file, &points, layers)?;
        let calibration = Calibration(file.section("calibration", None)?);
        let labels = labels::read(&mut file)?;
        let column_names = ColumnNames::read(&mut file, points.frame.dim())?;
        file.finish()?;
        Ok(Self { config, points, ids, graph, calibration, stats, labels, column_names, next_id })
    }
}

fn read_graph(file: &mut Reader, points: &Points, layers: u32) -> Result<Graph> {
    let all_below = |nodes: &[u32], count: usize| {
        nodes.iter().max().is_none_or(|&most| (most as usize) < count)
    };
    let mut graph =
        Graph { next_twin: file.section("twins", Some(points.len()))?, ..Graph::default() };
    file.require(are_chains(&graph), "its twins do not form chains")?;
    file.require(layers > 0, "it has no layers")?;

    let mut count = points.len();
    for level in 0..layers {
        let below: Column<u32> = file.section("upper nodes", (level == 0).then_some(0))?;
        if level > 0 {
            file.require(
                !below.is_empty() && all_below(&below, count),
                "an upper node is out of range",
            )?;
            count = below.len();
        }
        let links: Column<Links> = file.section("links", Some(count))?;
        file.require(all_below(links.as_flattened(), count), "a link is out of range")?;
        let sketches: Column<u8> = file.section("sketches", None)?;
        let sketched = if level == 0 { !sketches.is_empty() } else { graph.has_sketches() };
        let len = usize::from(sketched) * sketch::len(points.frame.code_len());
        file.require(
            sketches.len() == count.saturating_mul(len),
            "its sketches have a wrong length",
        )?;
        graph.push(Layer { links, sketches, below, slots: Vec::new() });
    }
    graph.entries = file.section("entries", None)?;
    file.require(all_below(&graph.entries, count), "an entry is out of range")?;
    Ok(graph)
}

/// Whether no slot follows two others, and every chain has a start, and so an end.
fn are_chains(graph: &Graph) -> bool {
    let mut follows = vec![false; graph.next_twin.len()];
    let mut claim =
        |&next: &u32| follows.get_mut(next as usize).is_some_and(|f| !std::mem::replace(f, true));
    graph.next_twin.iter().filter(|&&next| next != NONE).all(&mut claim) && {
        let starts = (0..).zip(&follows).filter(|(_, follows)| !**follows);
        starts.map(|(slot, _)| graph.twins(slot).count()).sum::<usize>() == follows.len()
    }
}
