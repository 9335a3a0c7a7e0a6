//! Adds rows to lists and removes them, and splits the lists that have grown too long.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::centroids::{Route, Router};
use super::list::{Codes, List, Terms};
use super::storage::Storage;
use super::{IvfConfig, NONE, Partition, train};
use crate::Result;
use crate::driver::internal::bytes::dispatch_dot;
use crate::progress::ProgressSpan;
use crate::space::Code;
use crate::space::frame::{MAX_COORDINATE, Rotated};

/// A list is split once it is this many times the usual length.
const MAX_GROWTH: usize = 3;
/// k-means gets this many tries at splitting a list. Rows that it still cannot separate, such as
/// duplicates, are split arbitrarily.
const ROUNDS: usize = 2;
/// A centroid is refitted when it might reveal a removed row: when it has fewer rows left than this...
const MIN_ROWS_FOR_PRIVACY: usize = 32;
/// ...or was this many times nearer to that row than to the others.
const REVEALING_NEARNESS: f32 = 8.0;
/// The rows that one thread codes at a time, and the most that are coded before they go to their lists.
const ROWS_PER_TASK: usize = 256;
const MAX_ROWS_AT_ONCE: usize = 1 << 16;

pub struct Editor<'a> {
    config: &'a IvfConfig,
    storage: &'a Storage,
    partition: Partition,
    /// The lists that have changed. Those in `partition` are as they were.
    changed: BTreeMap<u32, Codes>,
    to_refit: BTreeSet<u32>,
}

/// What a thread reuses from row to row.
#[derive(Default)]
struct Scratch {
    rows: Vec<f32>,
    halves: Vec<crate::array::f16>,
    rotated: Rotated,
    code: Vec<u8>,
    route: Route,
}

impl<'a> Editor<'a> {
    pub fn new(config: &'a IvfConfig, partition: Partition, storage: &'a Storage) -> Self {
        Self { config, storage, partition, changed: BTreeMap::new(), to_refit: BTreeSet::new() }
    }

    fn empty(&self) -> Result<Codes> {
        Codes::zeroed(0, self.partition.frame.code_len())
    }

    /// The editable copy of a list, which is made on first use.
    fn open(&mut self, number: u32) -> Result<&mut Codes> {
        if !self.changed.contains_key(&number) {
            let codes = match self.partition.lists.get(number as usize) {
                Some(list) => self.storage.codes(number, list)?.clone(),
                None => self.empty()?,
            };
            self.changed.insert(number, codes);
        }
        Ok(self.changed.get_mut(&number).expect("it has just been opened"))
    }

    /// Takes the rows in `slots` out of their lists.
    pub fn remove(&mut self, slots: &[u32]) -> Result<()> {
        let mut numbers = BTreeSet::new();
        for &slot in slots {
            numbers.insert(*self.partition.list_of.at(slot as usize));
            self.partition.list_of.set(slot as usize, NONE)?;
        }
        let list_of = self.partition.list_of.clone();
        for number in numbers {
            let codes = self.open(number)?;
            let mut nearest = f32::INFINITY;
            for row in (0..codes.len()).rev() {
                if *list_of.at(codes.slot(row) as usize) != number {
                    nearest = nearest.min(codes.terms(row).slope());
                    codes.swap_remove(row);
                }
            }
            let total: f32 = (0..codes.len()).map(|row| codes.terms(row).slope()).sum();
            if codes.len() < MIN_ROWS_FOR_PRIVACY
                || REVEALING_NEARNESS * nearest * (codes.len() as f32) < total
            {
                self.to_refit.insert(number);
            }
        }
        Ok(())
    }

    /// Puts the rows in `slots`, which are in no list, each in that of its nearest centroid.
    pub fn insert(&mut self, slots: &[u32], span: ProgressSpan<'_>) -> Result<()> {
        let more = self.storage.records.len() - self.partition.list_of.len();
        self.partition.list_of.grow(more)?;
        let router = Router::new(&self.partition.centroids, slots.len(), self.config.seed)?;
        self.assign(slots, &router, span)
    }

    /// Encodes the rows in `slots`, and appends each to the list that `router` chooses.
    fn assign(&mut self, slots: &[u32], router: &Router, span: ProgressSpan<'_>) -> Result<()> {
        let bits_len = self.partition.frame.code_len() / 8;
        let at_once = (self.config.memory_budget / 4 / bits_len).clamp(1, MAX_ROWS_AT_ONCE);
        let pieces = slots.len().div_ceil(at_once) as f32;
        let task = ROWS_PER_TASK.min(self.storage.piece_len());
        for (at, slots) in slots.chunks(at_once).enumerate() {
            let mut assigned = vec![(0, Terms::default()); slots.len()];
            let mut bits = vec![0; slots.len() * bits_len];
            let tasks = slots
                .chunks(task)
                .zip(assigned.chunks_mut(task))
                .zip(bits.chunks_mut(task * bits_len));
            let span = span.part(at as f32 / pieces, (at + 1) as f32 / pieces);
            span.for_each(tasks, Scratch::default, |scratch, ((slots, assigned), bits)| {
                self.encode(slots, router, scratch, assigned, bits)
            })?;
            for ((&slot, (number, terms)), bits) in
                slots.iter().zip(assigned).zip(bits.chunks(bits_len))
            {
                self.open(number)?.push(slot, terms, bits)?;
                self.partition.list_of.set(slot as usize, number)?;
            }
        }
        Ok(())
    }

    /// Writes the list and the terms of each of `slots`, and its bits.
    fn encode(
        &self,
        slots: &[u32],
        router: &Router,
        scratch: &mut Scratch,
        assigned: &mut [(u32, Terms)],
        bits: &mut [u8],
    ) -> Result<()> {
        let Scratch { rows, halves, rotated, code, route } = scratch;
        let Partition { frame, centroids, .. } = &self.partition;
        rows.resize(slots.len() * frame.dim(), 0.0);
        code.resize(frame.code_len(), 0);
        self.storage.read_into(slots, rows, halves)?;
        let outputs = assigned.iter_mut().zip(bits.chunks_mut(frame.code_len() / 8));
        dispatch_dot!((simd, dot) => for (row, (assigned, bits)) in rows.chunks(frame.dim()).zip(outputs) {
            let norms = frame.encode(simd, (row, frame.factor(simd, row), true), rotated, code);
            let number = router.list_for((simd, dot), centroids, Code { bytes: code, norms }, route);
            // The code of a zero row under cosine, or of a row that was clamped, says nothing about its
            // distance.
            let is_encodable = norms.factor != 0.0 && norms.square.sqrt() < MAX_COORDINATE / 2.0;
            *assigned = if is_encodable {
                (number, Terms::encode(simd, frame.metric, &rotated.values, centroids.code(number), bits))
            } else {
                (number, Terms::UNKNOWN)
            };
        });
        Ok(())
    }

    /// Ends the edit of an index that now has this many `rows`.
    pub fn finish(mut self, rows: usize, span: ProgressSpan<'_>) -> Result<Partition> {
        let usual = train::list_len(rows);
        let too_long = |changed: &BTreeMap<u32, Codes>| {
            let lists = changed.iter().filter(|(_, codes)| codes.len() > MAX_GROWTH * usual);
            Vec::from_iter(lists.map(|(&number, _)| number))
        };
        for number in std::mem::take(&mut self.to_refit) {
            self.split(number, usize::MAX, span)?;
        }
        for _ in 0..ROUNDS {
            for number in too_long(&self.changed) {
                self.split(number, usual, span)?;
            }
        }
        for number in too_long(&self.changed) {
            self.split_evenly(number, usual)?;
        }

        let mut lists = self.partition.lists.to_vec();
        lists.resize(self.partition.centroids.len(), List::new(self.empty()?));
        for (number, codes) in self.changed {
            lists[number as usize] = List::new(codes);
        }
        for (number, list) in (0..).zip(&lists) {
            if list.len == 0 && !self.partition.centroids.is_vacant(number) {
                Arc::make_mut(&mut self.partition.centroids).vacate(number);
            }
        }
        Ok(Partition { lists: lists.into(), ..self.partition })
    }

    /// Puts the rows of a list into new ones of about `len` rows, by k-means.
    fn split(&mut self, number: u32, len: usize, span: ProgressSpan<'_>) -> Result<()> {
        let empty = self.empty()?;
        let mut slots: Vec<_> = std::mem::replace(self.open(number)?, empty).slots().collect();
        if slots.is_empty() {
            return Ok(());
        }
        slots.sort_unstable();
        let frame = &self.partition.frame;
        let parts = slots.len().div_ceil(len);
        let span = span.part(0.0, 0.0);
        let (clusters, _) = train::cluster(self.config, frame, self.storage, &slots, parts, span)?;
        let centroids = Arc::make_mut(&mut self.partition.centroids);
        let mut numbers = Vec::new();
        for point in clusters.centroids.rows() {
            let part = if numbers.is_empty() { number } else { centroids.free_number() };
            centroids.set(part, &point.to_vec());
            numbers.push(part);
        }
        self.assign(&slots, &Router::among(numbers), span)
    }

    /// Moves the rows of a list, `len` at a time, to new ones that have the same centroid.
    fn split_evenly(&mut self, number: u32, len: usize) -> Result<()> {
        let empty = self.empty()?;
        let all = std::mem::replace(self.open(number)?, empty);
        let mut to = number;
        for row in 0..all.len() {
            if row > 0 && row.is_multiple_of(len) {
                let centroids = Arc::make_mut(&mut self.partition.centroids);
                to = centroids.free_number();
                centroids.copy(number, to);
            }
            self.open(to)?.push(all.slot(row), all.terms(row), &all.bits(row))?;
            self.partition.list_of.set(all.slot(row) as usize, to)?;
        }
        Ok(())
    }
}
