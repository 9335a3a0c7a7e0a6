//! Saves and opens an index. `docs/index-format.md` lists the sections.
//!
//! Checksums catch damage. The checks here are for a file that was written wrongly: one that passes them
//! can give poor answers, but cannot make a search panic or loop.

use std::path::Path;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::GraphIndex;
use crate::graph::{Duplicates, Graph, Layer, Links, NONE, sketch};
use crate::ops::store::catalog::Catalog;
use crate::ops::store::column::Column;
use crate::ops::store::column_names::ColumnNames;
use crate::ops::store::file::{Format, Reader, Writer, metric_number};
use crate::ops::store::ids::Ids;
use crate::ops::store::index::Structure;
use crate::ops::store::labels::Labels;
use crate::ops::store::pages::Paged;
use crate::ops::store::rows::MAX_DIMENSIONS;
use crate::recall::planner::Planner;
use crate::recall::tuning::Tuning;
use crate::space::{Frame, Points};
use crate::stats::StatsRecord;
use crate::{GpuIndexBuilderConfig, IndexFileLock, Result};

const FORMAT: Format = Format { signature: *b"GPUACGRF", version: 2, name: "a graph index" };

// The bits of the summary's flags.
const MIXED_PRECISION: u32 = 1;
const USED_MIXED_PRECISION: u32 = 2;
const USED_TENSOR_CORES: u32 = 4;
const INVERTED: u32 = 8;
const FROZEN: u32 = 16;

/// The first section.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Summary {
    seed: u64,
    next_id: u64,
    metric: u32,
    layers: u32,
    unit: f32,
    flags: u32,
    stats: StatsRecord,
}

impl GraphIndex {
    /// Writes the index to a file, without the removed rows. One that exists is replaced only once the new
    /// one is whole and on the disk, so a crash leaves the old index or the new.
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
        // Links and sketches may still refer to removed rows, so those are swept from a copy first.
        let mut swept = self.share();
        swept.editor().sweep_all()?;
        swept.write(path.as_ref())
    }

    fn write(&self, path: &Path) -> Result<()> {
        let Self { catalog, points, graph, planner, .. } = self;
        let numberings = Numbering::of_layers(graph, &catalog.ids);
        let bottom = &numberings[0];
        let top = &numberings[numberings.len() - 1];
        let mut file = Writer::default();
        file.section([self.summary(numberings.len())]);
        catalog.ids.write(&mut file, &bottom.kept);
        file.section(&points.frame.centre);
        file.records(&points.rows, &bottom.kept);
        file.records(&points.codes, &bottom.kept);
        file.records(&points.norms, &bottom.kept);
        let next_duplicate =
            |&slot: &u32| graph.duplicates.next(slot).map_or(NONE, |next| bottom.number(next));
        file.section(Vec::from_iter(bottom.kept.iter().map(next_duplicate)));

        for (level, (layer, numbering)) in graph.layers.iter().zip(&numberings).enumerate() {
            let mut below = Vec::new();
            if let Some(lower) = level.checked_sub(1) {
                let nodes = numbering
                    .kept
                    .iter()
                    .filter_map(|&node| graph.layers[lower].node(layer.slot(node)));
                below.extend(nodes.map(|node| numberings[lower].number(node)));
            }
            file.section(below);
            file.pieces(
                numbering
                    .kept
                    .iter()
                    .map(|&node| layer.links(node).map(|link| numbering.number(link))),
            );
            file.records(&layer.sketches, &numbering.kept);
        }
        let entry_points = graph.entry_points.iter().map(|&entry| top.number(entry));
        if numberings.len() == graph.layers.len() {
            file.section(Vec::from_iter(entry_points));
        } else {
            // The top layer has no live nodes, and is not saved.
            file.section([0u32; 0]);
        }
        file.section(&planner.calibration.table);
        let (labels, text) = catalog.labels.flatten();
        file.section(labels);
        file.section(text.into_bytes());

        catalog.column_names.write(&mut file);
        if let Some(tuning) = &self.tuning {
            tuning.write(&mut file);
        }
        planner.write_signals(&mut file);
        file.save(FORMAT, path)
    }

    /// Reads a saved index into memory.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(Reader::open(FORMAT, path.as_ref())?, false)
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
        Self::read(unsafe { Reader::map(FORMAT, path.as_ref()) }?, true)
    }

    /// Waits until nobody else holds this lock on the index at `path`, in any process.
    ///
    /// Writers that each lock, load, change and save, once for each lock, lose none of each other's
    /// changes. Readers need no lock, and never wait.
    ///
    /// ```
    /// # use gpu_index::GraphIndex;
    /// # let path = std::env::temp_dir().join(format!("shared-{}.index", std::process::id()));
    /// # gpu_index::GpuIndexBuilder::new(Default::default())?.build()?.save(&path)?;
    /// let lock = GraphIndex::lock_file(&path)?;
    /// let mut index = GraphIndex::load(&path)?;
    /// index.add_rows(&[1.0, 2.0])?;
    /// index.save(&path)?;
    /// drop(lock);
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn lock_file(path: impl AsRef<Path>) -> Result<IndexFileLock> {
        IndexFileLock::new(path.as_ref())
    }

    fn summary(&self, layers: usize) -> Summary {
        let Self { config, stats, .. } = self;
        let flags = [
            (MIXED_PRECISION, config.mixed_precision),
            (USED_MIXED_PRECISION, stats.used_mixed_precision),
            (USED_TENSOR_CORES, stats.used_tensor_cores),
            (INVERTED, self.points.frame.is_inverted),
            (FROZEN, self.planner.is_frozen),
        ];
        Summary {
            seed: config.seed,
            next_id: self.catalog.next_id,
            metric: metric_number(config.metric),
            layers: layers as u32,
            unit: self.points.frame.unit,
            flags: flags.iter().map(|&(bit, is_set)| if is_set { bit } else { 0 }).sum(),
            stats: stats.into(),
        }
    }

    fn read(mut file: Reader, is_mapped: bool) -> Result<Self> {
        let Summary { seed, next_id, metric, layers, unit, flags, stats } =
            file.section::<Summary>("summary", Some(1))?[0];
        let metric = file.metric(metric.into())?;
        let config =
            GpuIndexBuilderConfig { metric, seed, mixed_precision: flags & MIXED_PRECISION != 0 };
        let stats = stats.read(flags & USED_MIXED_PRECISION != 0, flags & USED_TENSOR_CORES != 0);
        let ids = Ids::read(&mut file)?;
        let slots = ids.slots();

        let centre: Column<f32> = file.section("centre", None)?;
        file.require(
            centre.len() <= MAX_DIMENSIONS && (slots == 0 || !centre.is_empty()),
            "its dimension is wrong",
        )?;
        let mut frame = Frame::new(metric, unit, centre.to_vec(), seed);
        let dim = frame.dim();
        let code_len = frame.code_len();
        let rows = file.records("rows", slots, dim)?;
        let codes = file.records("codes", slots, code_len)?;
        let norms = file.records("norms", slots, 1)?;
        let graph = read_graph(&mut file, slots, code_len, layers)?;
        let table = file.section("calibration", None)?.to_vec();
        let entries: Column<[u64; 2]> = file.section("labels", None)?;
        let text: Column<u8> = file.section("labels' text", None)?;
        let labels = Labels::unflatten(&entries, &text)
            .ok_or_else(|| file.invalid("a label is not whole"))?;

        let column_names = ColumnNames::read(&mut file, dim)?;
        frame.is_inverted = flags & INVERTED != 0;
        let tuning = Tuning::read(&mut file, metric, dim)?;
        frame.whitening = tuning.as_ref().and_then(|tuning| tuning.whitening.clone());
        let planner = Planner::read(&mut file, table, flags & FROZEN != 0)?;
        file.finish()?;

        let mut index = Self {
            config,
            catalog: Catalog { ids, labels, column_names, next_id },
            points: Points { frame: Arc::new(frame), rows, codes, norms },
            graph,
            sweep: Default::default(),
            planner,
            tuning,
            stats,
            is_mapped,
            publisher: Default::default(),
        };
        // Version 1 kept removed rows in the graph, for searches to pass through.
        let removed: Vec<_> = index.catalog.ids.removed().iter().collect();
        index.editor().unlink(&removed)?;
        index.editor().sweep_all()?;
        Ok(index)
    }
}

/// The nodes of one layer that are saved, which are numbered afresh in their order.
struct Numbering {
    kept: Vec<u32>,
    /// For each node.
    numbers: Vec<u32>,
}

impl Numbering {
    /// The numbering of the bottom layer, and of each above it up to the first that has no nodes left.
    fn of_layers(graph: &Graph, ids: &Ids) -> Vec<Self> {
        let of_layer = |layer: &Layer| {
            let kept: Vec<_> =
                layer.nodes().filter(|&node| ids.id(layer.slot(node)).is_some()).collect();
            let mut numbers = vec![0; layer.links.len()];
            for (&node, number) in kept.iter().zip(0..) {
                numbers[node as usize] = number;
            }
            Self { kept, numbers }
        };
        let upper = graph.layers[1..].iter().map(of_layer).take_while(|it| !it.kept.is_empty());
        [of_layer(&graph.layers[0])].into_iter().chain(upper).collect()
    }

    fn number(&self, node: u32) -> u32 {
        self.numbers[node as usize]
    }
}

fn read_graph(file: &mut Reader, slots: usize, code_len: usize, layers: u32) -> Result<Graph> {
    let all_below = |nodes: &[u32], count: usize| {
        nodes.iter().max().is_none_or(|&most| (most as usize) < count)
    };
    let duplicates = Duplicates::new(file.section("duplicates", Some(slots))?)?;
    let duplicates =
        duplicates.ok_or_else(|| file.invalid("its duplicate rows do not form chains"))?;
    let mut graph = Graph { layers: Vec::new(), entry_points: Vec::new(), duplicates };
    file.require(layers > 0, "it has no layers")?;

    let mut count = slots;
    for level in 0..layers {
        let expected_len = if level == 0 { Some(0) } else { None };
        let below: Column<u32> = file.section("upper nodes", expected_len)?;
        if level > 0 {
            file.require(
                !below.is_empty() && all_below(&below, count),
                "an upper node is out of range",
            )?;
            let mut distinct = below.to_vec();
            distinct.sort_unstable();
            file.require(distinct.is_sorted_by(|a, b| a < b), "an upper node is repeated")?;
            count = below.len();
        }
        let links: Column<Links> = file.section("links", Some(count))?;
        file.require(all_below(links.as_flattened(), count), "a link is out of range")?;
        let sketches: Column<u8> = file.section("sketches", None)?;
        let is_sketched = if level == 0 { !sketches.is_empty() } else { graph.has_sketches() };
        let len = usize::from(is_sketched) * sketch::len(code_len);
        file.require(
            sketches.len() == count.saturating_mul(len),
            "its sketches have a wrong length",
        )?;

        let mut layer = Layer::bottom(
            Paged::from_column(links, 1, count)?,
            Paged::from_column(sketches, len, count)?,
        );
        if level > 0 {
            layer = layer
                .of_slots(&Vec::from_iter(below.iter().map(|&node| graph.top().slot(node))))?;
        }
        graph.layers.push(layer);
    }
    graph.entry_points = file.section("entry points", None)?.to_vec();
    graph.entry_points.sort_unstable();
    file.require(all_below(&graph.entry_points, count), "an entry point is out of range")?;
    Ok(graph)
}
