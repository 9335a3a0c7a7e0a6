//! Reads a file's latest state, but for its lists and rows.
//!
//! Checksums catch damage. The checks here are for a file that was written wrongly: one that passes them
//! can give poor answers, but cannot make a call panic or loop.

use std::sync::Arc;

use bytemuck::{pod_collect_to_vec, pod_read_unaligned};

use super::layout::*;
use super::shared_file::SharedFile;
use super::version::{Contents, Version};
use crate::Result;
use crate::driver::internal::vec_with_capacity;
use crate::ivf::centroids::Centroids;
use crate::ivf::list::{Line, List, block_len};
use crate::ivf::storage::Storage;
use crate::ivf::{IvfConfig, IvfIndex, NONE, Partition};
use crate::ops::store::bits::Bits;
use crate::ops::store::catalog::Catalog;
use crate::ops::store::column::Column;
use crate::ops::store::column_names::ColumnNames;
use crate::ops::store::file::{Reader, io_error};
use crate::ops::store::ids::Ids;
use crate::ops::store::labels::Labels;
use crate::ops::store::pages::Paged;
use crate::ops::store::rows::MAX_DIMENSIONS;
use crate::recall::planner::Planner;
use crate::recall::tuning::Tuning;
use crate::space::signs::LANES;
use crate::space::{Frame, Norms};

/// Reads the index. It reuses the unchanged lists of an `earlier` index of the same file.
pub fn read(
    shared: &Arc<SharedFile>,
    earlier: Option<(&Partition, &Directory)>,
) -> Result<IvfIndex> {
    let (header, _) = shared.header()?;
    let file_len = shared.file.metadata().map_err(io_error("read", &shared.path))?.len();
    let container = |block: Block, name: &str| {
        expect_within(shared, block.extent().end, file_len)?;
        Reader::of_bytes(CONTAINER, &shared.path, shared.read_block(&header, block, name)?)
    };
    let mut root = container(header.root, "its root")?;
    let summary: Summary = root.section("summary", Some(1))?[0];
    let Summary { seed, next_id, slots, flags, .. } = summary;
    let metric = root.metric(summary.metric.into())?;
    let half_rows = flags & HALF_ROWS != 0;

    let mut settings = container(summary.settings, "the block of its settings")?;
    let unit: f32 = settings.section("unit", Some(1))?[0];
    let centre: Column<f32> = settings.section("centre", None)?;
    let dim = centre.len();
    settings.require(dim <= MAX_DIMENSIONS && (slots == 0 || dim > 0), "its dimension is wrong")?;
    let calibration = settings.section("calibration", None)?.to_vec();
    let column_names = ColumnNames::read(&mut settings, dim)?;
    let tuning = Tuning::read(&mut settings, metric, dim)?;
    settings.finish()?;
    let mut frame = Frame::new(metric, unit, centre.to_vec(), seed);
    frame.whitening = tuning.as_ref().and_then(|tuning| tuning.whitening.clone());

    let folder = shared.absolute.parent().map(Into::into);
    let mut storage = Storage::new(dim, half_rows, folder.clone());
    root.require(slots < NONE.into(), "it has too many rows")?;
    let directory = Directory {
        header,
        settings: summary.settings,
        centroids: summary.centroids,
        lists: root.section("lists", None)?.to_vec(),
        pages: root.section("pages", Some((slots as usize).div_ceil(PAGE_SLOTS)))?.to_vec(),
        segments: root.section("segments", None)?.to_vec(),
        record_len: storage.record_len() as u64,
    };
    let planner = Planner::read(&mut root, calibration, flags & FROZEN != 0)?;
    root.finish()?;
    check_layout(shared, &directory, (slots as usize, frame.code_len()), file_len)?;

    let centroids = read_centroids(shared, &directory, frame.code_len())?;
    let Slots { ids, labels, list_of, unused } =
        read_pages(shared, &directory, slots as usize, &mut storage)?;
    let list = |(number, stored): (usize, &ListBlock)| match earlier {
        Some((partition, old))
            if old.lists.get(number).is_some_and(|old| old.block == stored.block) =>
        {
            partition.lists[number].clone()
        }
        _ => List::unread(stored.rows as usize),
    };
    let lists: Arc<[_]> = directory.lists.iter().enumerate().map(list).collect();
    let contents = Contents {
        directory,
        records: storage.records.clone(),
        unused,
        list_of: list_of.clone(),
        labels: labels.clone(),
        lists: lists.iter().map(Arc::downgrade).collect(),
        code_len: frame.code_len(),
    };
    storage.saved = Some(Version::new(shared.clone(), contents));
    let used_tensor_cores = flags & USED_TENSOR_CORES != 0;
    Ok(IvfIndex {
        config: IvfConfig { metric, seed, half_rows, scratch_folder: folder, ..Default::default() },
        catalog: Catalog { ids, labels, column_names, next_id },
        partition: Partition {
            frame: Arc::new(frame),
            centroids: Arc::new(centroids),
            lists,
            list_of,
        },
        storage: Arc::new(storage).into(),
        planner,
        tuning,
        stats: summary.stats.read(used_tensor_cores, used_tensor_cores),
        is_saved: true.into(),
        overrides_frozen: false.into(),
        successor: Default::default(),
        publisher: Default::default(),
    })
}

fn expect_within(shared: &SharedFile, end: u64, file_len: u64) -> Result<()> {
    if end > file_len {
        return Err(shared
            .invalid(format_args!("it is truncated: it has {file_len} bytes, and needs {end}")));
    }
    Ok(())
}

/// After this, whatever is allocated for a part of the file is no larger than the file.
fn check_layout(
    shared: &SharedFile,
    directory: &Directory,
    (slots, code_len): (usize, usize),
    file_len: u64,
) -> Result<()> {
    let require = |condition: bool, reason: &str| {
        if condition { Ok(()) } else { Err(shared.invalid(reason)) }
    };
    let follows = |next: u32, segment: &Segment| {
        let is_next =
            segment.first_record == next && segment.records > 0 && directory.record_len > 0;
        if is_next { next.checked_add(segment.records) } else { None }
    };
    require(
        directory.segments.iter().try_fold(0, follows).is_some(),
        "its segments are out of order",
    )?;
    let extents = directory.extents();
    require(
        extents.windows(2).all(|pair| pair[0].end <= pair[1].start),
        "two of its parts overlap",
    )?;
    expect_within(shared, extents[extents.len() - 1].end, file_len)?;

    let block_bytes = (block_len(code_len) * size_of::<Line>()) as u64;
    let fits = |list: &ListBlock| {
        list.rows.div_ceil(LANES as u64).checked_mul(block_bytes) == Some(list.block.len)
    };
    require(directory.lists.iter().all(fits), "a list has a wrong length")?;
    let centroid_bytes = directory.lists.len() as u64 * (code_len + size_of::<Norms>()) as u64;
    require(directory.centroids.len == centroid_bytes, "its centroids have a wrong length")?;
    let entries =
        |page: usize| (PAGE_SLOTS.min(slots - page * PAGE_SLOTS) * size_of::<Entry>()) as u64;
    require(
        directory.pages.iter().enumerate().all(|(page, block)| block.len >= entries(page)),
        "a page is too short",
    )
}

fn read_centroids(
    shared: &SharedFile,
    directory: &Directory,
    code_len: usize,
) -> Result<Centroids> {
    let bytes =
        shared.read_block(&directory.header, directory.centroids, "the block of its centroids")?;
    let (norms, codes) = bytes.split_at(directory.lists.len() * size_of::<Norms>());
    let centroids = Centroids::new(code_len, codes.to_vec(), pod_collect_to_vec(norms));
    let is_right =
        |(number, list): (u32, &ListBlock)| centroids.is_vacant(number) == (list.rows == 0);
    if !(0..).zip(&directory.lists).all(is_right)
        || codes.iter().fold(0, |any, byte| any | byte) > 127
    {
        return Err(shared.invalid("its centroids are wrong"));
    }
    Ok(centroids)
}

struct Slots {
    ids: Ids,
    labels: Labels,
    list_of: Paged<u32>,
    unused: Bits,
}

/// Reads the catalog's pages, and fills in the records and checksums of `storage`.
fn read_pages(
    shared: &SharedFile,
    directory: &Directory,
    slots: usize,
    storage: &mut Storage,
) -> Result<Slots> {
    let mut ids = Paged::new(1);
    let mut list_of = Paged::new(1);
    let mut labels = Labels::default();
    ids.reserve(slots)?;
    list_of.reserve(slots)?;
    storage.records.reserve(slots)?;
    storage.checksums.reserve(slots)?;
    let capacity = directory.capacity() as usize;
    let mut unused = vec_with_capacity(capacity.div_ceil(64))?;
    unused.extend(
        (0..capacity).step_by(64).map(|first| u64::MAX >> 64usize.saturating_sub(capacity - first)),
    );
    let mut removed = Bits::default();
    let mut counts = vec![0; directory.lists.len()];

    for (page, &block) in directory.pages.iter().enumerate() {
        let wrong = || shared.invalid(format_args!("its page {page} is wrong"));
        let bytes = shared.read_block(&directory.header, block, format_args!("its page {page}"))?;
        let (entries, mut text) =
            bytes.split_at(PAGE_SLOTS.min(slots - ids.len()) * size_of::<Entry>());
        let entries: Vec<_> =
            entries.chunks(size_of::<Entry>()).map(pod_read_unaligned::<Entry>).collect();
        for (slot, entry) in (ids.len() as u32..).zip(&entries) {
            if (entry.record, entry.list) == (NONE, NONE) {
                removed.set(slot, true);
                continue;
            }
            // Each record must exist, and belong to only one slot.
            let bit = 1 << (entry.record % 64);
            match unused.get_mut(entry.record as usize / 64) {
                Some(word) if *word & bit != 0 => *word ^= bit,
                _ => return Err(wrong()),
            }
            *counts.get_mut(entry.list as usize).ok_or_else(wrong)? += 1;
            if entry.label_len != NO_LABEL {
                let label = text
                    .split_off(..entry.label_len as usize)
                    .and_then(|label| str::from_utf8(label).ok());
                labels.set(entry.id, label.ok_or_else(wrong)?);
            }
        }
        let column = |field: fn(&Entry) -> u32| Vec::from_iter(entries.iter().map(field));
        ids.extend(&Vec::from_iter(entries.iter().map(|entry| entry.id)), entries.len())?;
        list_of.extend(&column(|entry| entry.list), entries.len())?;
        storage.records.extend(&column(|entry| entry.record), entries.len())?;
        storage.checksums.extend(&column(|entry| entry.checksum), entries.len())?;
    }
    if !counts.into_iter().eq(directory.lists.iter().map(|list| list.rows)) {
        return Err(shared.invalid("its lists and its pages disagree"));
    }
    Ok(Slots { ids: Ids::new(ids, removed), labels, list_of, unused: Bits::from_words(unused) })
}
