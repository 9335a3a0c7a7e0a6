//! Screens a batch on the GPUs.
//!
//! The lists are assigned to the GPUs round-robin, and each stays on its GPU from its first probe. The
//! host ranks the centroids. A GPU scores its lists for all the queries that probe them, and selects
//! each query's rows with the smallest lower bounds. The host then reads those rows from the disk.

use bytemuck::{Pod, Zeroable, cast_slice};

use super::query::{Query, Ranking, Visit};
use super::shortlist::{Buffers, Shortlist};
use super::{Outcome, Pass};
use crate::Result;
use crate::array::GpuArray;
use crate::driver::internal::KernelExt;
use crate::driver::internal::threads;
use crate::driver::{Context, DeviceBuffer, Kernel};
use crate::ivf::list::{BITS, FACTORS, Line, OFFSETS, SLOTS, block_len};
use crate::ops::internal::{HostRows, Work, gpus_for, on_each_device};
use crate::space::signs::LANES;

const THREADS: usize = 128;
/// A block of threads scores a list for this many queries.
const GROUP: usize = 4;
/// A GPU selects this many rows for each hit and each standard error of the margin, and `SPARE_SELECTED` more. A
/// query that needs more than those is done again on the CPU.
const SELECTED_PER_HIT: f32 = 6.0;
const SPARE_SELECTED: usize = 64;
/// The most scores that a GPU holds at once, and the most visits that the host does.
const MAX_SCORES: usize = 1 << 28;
const MAX_VISITS: usize = 1 << 22;
/// The arithmetic that the choice of device counts for a nanosecond of one core.
const FLOPS_PER_NANOSECOND: f64 = 50.0;

/// A visit, and where its scores go in its query's row of them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ScheduledVisit {
    visit: Visit,
    query: u32,
    position: u32,
}

/// A list, and up to [`GROUP`] visits to it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Task {
    lines: u64,
    rows: u64,
    first_visit: u32,
    visits: u32,
}

/// What one GPU has selected for one query.
struct Selected {
    /// Lower bounds on scores, and their slots.
    rows: Vec<(f32, u32)>,
    /// No row that it left out has a smaller lower bound.
    floor: f32,
}

/// An outcome for each of the `chosen` queries that the GPUs could answer. It is empty if they are not
/// used.
pub fn run(
    pass: Pass<'_>,
    queries: &HostRows<'_>,
    chosen: &[usize],
) -> Result<Vec<Option<Outcome>>> {
    let searcher = pass.searcher;
    let code_len = pass.searcher.partition.frame.code_len();
    let probes = pass.probes.min(searcher.lists as f32);
    let rows = probes * searcher.ids.live() as f32 / searcher.lists as f32;
    let selected =
        (SELECTED_PER_HIT * pass.margin * pass.selection.k as f32) as usize + SPARE_SELECTED;
    let saved = f64::from(searcher.screening_cost(0.0, rows) - searcher.screening_cost(0.0, 0.0));
    let values = chosen.len()
        * (code_len + 2 * selected + probes as usize * size_of::<ScheduledVisit>() / 4);
    let gpus =
        gpus_for(Work { values, flops: chosen.len() as f64 * saved * FLOPS_PER_NANOSECOND })?;

    let memory = gpus
        .iter()
        .filter_map(|gpu| gpu.device().gpu_properties())
        .map(|gpu| gpu.memory_bytes)
        .min();
    let bytes = searcher.ids.live() / LANES * block_len(code_len) * size_of::<Line>();
    let Some(memory) = memory else { return Ok(Vec::new()) };
    if bytes / gpus.len() >= memory / 2 {
        return Ok(Vec::new());
    }
    let allowed =
        if pass.selection.filter.is_unfiltered() { None } else { pass.selection.allowed() };
    let pass = Pass { allowed, ..pass };
    let max_scores = MAX_SCORES.min(memory / 16 / size_of::<f32>());

    let mut outcomes = Vec::with_capacity(chosen.len());
    for chosen in chosen.chunks((MAX_VISITS / (probes as usize + code_len / 4)).max(1)) {
        let mut coded: Vec<_> = chosen.iter().map(|_| Query::default()).collect();
        threads::for_each_with(
            threads::count(),
            coded.iter_mut().zip(chosen),
            Ranking::default,
            |ranking, (coded, &at)| {
                coded.set(pass, queries.row(at), ranking, 0);
            },
        );
        let devices: Vec<_> = gpus.iter().map(|gpu| gpu.device().clone()).collect();
        let found = on_each_device(&devices, |at| {
            Shard { pass, gpus: &gpus, at }.select(&coded, selected, max_scores)
        });
        // An error about the file is the same on any device.
        let found = found.map_err(|error| match error {
            crate::GpuError::OnDevice { cause, .. }
                if !matches!(*cause, crate::GpuError::Driver(_)) =>
            {
                *cause
            }
            other => other,
        })?;
        let reranked = threads::map(threads::count(), chosen.len(), |at| {
            rerank(pass, &coded[at], queries.row(chosen[at]), found.iter().map(|found| &found[at]))
        });
        outcomes.extend(reranked.into_iter().collect::<Result<Vec<_>>>()?);
    }
    Ok(outcomes)
}

/// Reads and ranks the `selected` rows. Returns `None` if a row that was left out might be a hit, or
/// there are too few.
fn rerank<'a>(
    pass: Pass<'_>,
    query: &Query,
    row: &[f32],
    selected: impl Iterator<Item = &'a Selected>,
) -> Result<Option<Outcome>> {
    let mut shortlist = Shortlist::default();
    let mut floor = f32::INFINITY;
    shortlist.start(pass, query);
    for selected in selected {
        for &(lower, slot) in selected.rows.iter() {
            shortlist.offer(slot, lower, f32::INFINITY);
        }
        floor = floor.min(selected.floor);
    }
    shortlist.read(pass, query, row, usize::MAX, &mut Buffers::default())?;
    let is_complete = floor == f32::INFINITY || shortlist.limit < floor;
    Ok((is_complete && !shortlist.is_short(pass, query)).then(|| shortlist.outcome(pass, query)))
}

/// One GPU's part of a pass.
struct Shard<'a> {
    pass: Pass<'a>,
    gpus: &'a [Context],
    at: usize,
}

impl Shard<'_> {
    /// A query's visits to this GPU's lists, and the scores of each.
    fn visits<'q>(&'q self, query: &'q Query) -> impl Iterator<Item = (&'q Visit, usize)> {
        let own =
            query.visits.iter().filter(|visit| visit.list as usize % self.gpus.len() == self.at);
        own.map(|visit| (visit, self.pass.searcher.partition.lists[visit.list as usize].len))
    }

    fn select(&self, queries: &[Query], count: usize, max_scores: usize) -> Result<Vec<Selected>> {
        let width = queries
            .iter()
            .map(|query| self.visits(query).map(|(_, len)| len).sum())
            .max()
            .unwrap_or(0);
        let width = usize::max(width, 1);
        let mut all = Vec::with_capacity(queries.len());
        for queries in queries.chunks((max_scores / width).max(1)) {
            // The kernel negates the scores, since `top_k` takes the greatest.
            let best = self.score(queries, width)?.top_k(count.min(width) as u32, 1)?;
            let (scores, positions) = (best.values.to_vec()?, best.indices.to_vec()?);
            let each = scores.chunks(count.min(width)).zip(positions.chunks(count.min(width)));
            for (query, (scores, positions)) in queries.iter().zip(each) {
                all.push(self.locate(query, scores, positions, width)?);
            }
        }
        Ok(all)
    }

    fn locate(
        &self,
        query: &Query,
        scores: &[f32],
        positions: &[u32],
        width: usize,
    ) -> Result<Selected> {
        let searcher = self.pass.searcher;
        let mut end = 0;
        let mut ends = Vec::new();
        for (visit, len) in self.visits(query) {
            end += len;
            ends.push((end, visit.list));
        }
        let mut rows = Vec::with_capacity(scores.len());
        for (&score, &position) in
            scores.iter().zip(positions).filter(|(score, _)| **score > f32::NEG_INFINITY)
        {
            let (end, list) = ends[ends.partition_point(|&(end, _)| end <= position as usize)];
            let codes = searcher.storage.codes(list, &searcher.partition.lists[list as usize])?;
            rows.push((-score, codes.slot(position as usize + codes.len() - end)));
        }
        Ok(Selected {
            rows,
            floor: if scores.len() < width { -scores[scores.len() - 1] } else { f32::INFINITY },
        })
    }

    /// A row of `width` for each query: the negated lower bounds of the rows that it probes, padded with
    /// −∞.
    fn score(&self, queries: &[Query], width: usize) -> Result<GpuArray> {
        let gpu = &self.gpus[self.at];
        let code_len = self.pass.searcher.partition.frame.code_len();
        let mut scheduled = Vec::new();
        let mut tables = vec![[0; 4]; queries.len() * code_len / 4];
        let mut scales = Vec::new();
        for ((at, query), tables) in (0..).zip(queries).zip(tables.chunks_mut(code_len / 4)) {
            tables.copy_from_slice(&query.prepared.tables.sums);
            scales.push([query.prepared.tables.gain, query.prepared.tables.bias]);
            let mut position = 0;
            for (&visit, len) in self.visits(query) {
                scheduled.push(ScheduledVisit { visit, query: at, position });
                position += len as u32;
            }
        }
        scheduled.sort_by_key(|scheduled| scheduled.visit.list);
        let tasks = self.tasks(&scheduled)?;

        let module = crate::array::ArrOgpuModule::on(gpu.device())?;
        let mut scores = module.full(&[queries.len() as u32, width as u32], f32::NEG_INFINITY)?;
        if tasks.is_empty() {
            return Ok(scores);
        }
        let allowed = DeviceBuffer::from_slice(
            gpu,
            self.pass.allowed.map_or(&[0], |allowed| allowed.words()),
        )?;
        let (tables, scales): (DeviceBuffer<[u32; 4]>, _) =
            (DeviceBuffer::from_slice(gpu, &tables)?, DeviceBuffer::from_slice(gpu, &scales)?);
        let scheduled = DeviceBuffer::from_slice(gpu, &scheduled)?;
        let count = tasks.len();
        let tasks = DeviceBuffer::from_slice(gpu, &tasks)?;
        let source = || {
            let sizes = format!("THREADS = {THREADS}, GROUP = {GROUP}, LANES = {LANES}");
            let lines =
                format!("OFFSETS = {OFFSETS}, FACTORS = {FACTORS}, SLOTS = {SLOTS}, BITS = {BITS}");
            format!("constexpr unsigned {sizes}, {lines};\n{}", include_str!("lists.cu"))
        };
        let launch =
            Kernel::cached(gpu, b"score_lists", "score_lists", source)?.on(gpu.default_stream());
        let launch =
            launch.read(&tasks).read(&scheduled).read(&tables).read(&scales).read(&allowed);
        let launch =
            launch.value([u64::from(self.pass.allowed.is_some()), code_len as u64, width as u64]);
        // SAFETY: the arguments are the kernel's. Each task's lines are a whole list on this GPU, which the index
        // keeps until the scores have been read back, and each visit's scores lie within its query's row.
        unsafe {
            launch.write(scores.as_device_slice_mut()?).launch(count as u32, THREADS as u32)
        }?;
        Ok(scores)
    }

    /// Groups the visits into tasks for the kernel, and uploads the lists that are not on the GPU yet.
    fn tasks(&self, scheduled: &[ScheduledVisit]) -> Result<Vec<Task>> {
        let searcher = self.pass.searcher;
        let gpu = &self.gpus[self.at];
        let mut tasks = Vec::new();
        let mut first_visit = 0;
        for visits in scheduled.chunk_by(|a, b| a.visit.list == b.visit.list) {
            let number = visits[0].visit.list;
            let list = &searcher.partition.lists[visits[0].visit.list as usize];
            let resident = match list.resident.get() {
                Some(resident) => resident,
                None => {
                    let uploaded = DeviceBuffer::from_slice(
                        gpu,
                        cast_slice(searcher.storage.codes(number, list)?.lines()),
                    )?;
                    list.resident.get_or_init(|| uploaded)
                }
            };
            let lines = resident.as_slice().device_ptr(gpu.default_stream())?.addr() as u64;
            for group in visits.chunks(GROUP) {
                tasks.push(Task {
                    lines,
                    rows: list.len as u64,
                    first_visit,
                    visits: group.len() as u32,
                });
                first_visit += group.len() as u32;
            }
        }
        Ok(tasks)
    }
}
