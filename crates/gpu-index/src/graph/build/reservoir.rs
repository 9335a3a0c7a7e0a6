//! Collects each point's candidate neighbours from the leaves, in bounded memory (PiPNN's HashPrune).
//!
//! A candidate's direction is hashed. A reservoir keeps the nearest candidate in each direction, and of
//! those the nearest 64. That does not depend on the order of arrival, so threads need no order.

use std::ptr;
use std::sync::Mutex;

use bytemuck::{Pod, Zeroable};

use super::nearest::Nearest;
use crate::driver::internal::lock;
use crate::driver::internal::simd::*;
use crate::random::mix;
use crate::space::frame::unpack;
use crate::space::{Points, Precision, RESOLVING_RANK};

pub const CAPACITY: usize = 64;
/// A direction is the signs of this many projections.
pub const DIRECTION_BITS: u32 = 12;
const DIRECTIONS: u16 = (1 << DIRECTION_BITS) - 1;
/// Set in every hash, so that 0 marks a free entry.
pub const USED: u16 = 1 << 15;
/// Reservoirs under one lock.
const SHARD: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Reservoir {
    hashes: [u16; CAPACITY],
    /// The leading bits of an `f32` that is not negative.
    distances: [u16; CAPACITY],
    slots: [u32; CAPACITY],
}

#[derive(Clone, Copy, Default)]
struct Candidate {
    hash: u16,
    distance: u16,
    slot: u32,
}

fn shorten(distance: f32) -> u16 {
    (distance.to_bits() >> 15) as u16
}

impl Reservoir {
    /// Converts the packed entries that `resident.cu` keeps.
    pub fn of_entries(entries: [u64; CAPACITY]) -> Self {
        Self {
            hashes: entries.map(|entry| if entry == u64::MAX { 0 } else { entry as u16 }),
            distances: entries.map(|entry| (entry >> 48) as u16),
            slots: entries.map(|entry| (entry >> 16) as u32),
        }
    }

    fn used(&self) -> impl Iterator<Item = usize> {
        (0..CAPACITY).filter(|&at| self.hashes[at] != 0)
    }

    pub fn candidates(&self) -> impl Iterator<Item = u32> {
        self.used().map(|at| self.slots[at])
    }

    /// Whether codes can tell the candidates of `slot` apart. Points with equal codes leave only one
    /// candidate between them, so it also fails if half of the candidates are within the codes'
    /// resolution.
    pub fn is_resolved(&self, points: &Points, slot: u32) -> bool {
        let resolution = shorten(Points::resolution(points.link_code(slot)));
        let within = self.used().filter(|&at| self.distances[at] <= resolution).count();
        within < RESOLVING_RANK && 2 * within < self.used().count().max(1)
    }

    pub fn forget(&mut self, unwanted: impl Fn(u32) -> bool) {
        for (hash, &slot) in self.hashes.iter_mut().zip(&self.slots) {
            if *hash != 0 && unwanted(slot) {
                *hash = 0;
            }
        }
    }

    #[inline(always)]
    fn offer<S: Simd>(&mut self, simd: S, Candidate { hash, distance, slot }: Candidate) {
        let rival = match (find(simd, &self.hashes, hash), find(simd, &self.hashes, 0)) {
            (0, 0) => self.farthest(simd),
            (0, free) => free.trailing_zeros() as usize,
            (same, _) => same.trailing_zeros() as usize,
        };
        if self.hashes[rival] == 0 || (distance, slot) < (self.distances[rival], self.slots[rival])
        {
            self.hashes[rival] = hash;
            self.distances[rival] = distance;
            self.slots[rival] = slot;
        }
    }

    #[inline(always)]
    fn farthest<S: Simd>(&self, simd: S) -> usize {
        let mut ties = find(simd, &self.distances, self.distances.iter().fold(0, |a, &b| a.max(b)));
        let mut last = ties.trailing_zeros() as usize;
        while ties != 0 {
            let at = ties.trailing_zeros() as usize;
            ties &= ties - 1;
            if self.slots[at] > self.slots[last] {
                last = at;
            }
        }
        last
    }
}

/// A bit for each of `values` that is `wanted`.
#[inline(always)]
fn find<S: Simd>(simd: S, values: &[u16; CAPACITY], wanted: u16) -> u64 {
    let (low, high) = values.split_at(CAPACITY / 2);
    u16x32::from_slice(simd, low).simd_eq(wanted).to_bitmask()
        | u16x32::from_slice(simd, high).simd_eq(wanted).to_bitmask() << 32
}

/// All the reservoirs, for many threads to fill.
pub struct Reservoirs<'a> {
    shards: Vec<Mutex<&'a mut [Reservoir]>>,
    /// Where they start, to prefetch one without its lock.
    address: usize,
}

impl<'a> Reservoirs<'a> {
    pub fn new(all: &'a mut [Reservoir]) -> Self {
        Self {
            address: all.as_ptr().addr(),
            shards: all.chunks_mut(SHARD).map(Mutex::new).collect(),
        }
    }

    /// Offers each of a leaf's `members` its `nearest` there, and offers it to each of those.
    pub fn merge(
        &self,
        points: &Points,
        precision: Precision,
        members: &[u32],
        nearest: &[Nearest],
    ) {
        let k = nearest.len() / members.len();
        let pairs = || {
            let pairs =
                nearest.chunks(k).enumerate().flat_map(|(a, row)| row.iter().map(move |b| (a, b)));
            pairs.filter_map(|(a, b)| Some((a, usize::from(b.position()?), shorten(b.distance()))))
        };
        // Sorted by member, so that each reservoir is fetched and locked once.
        let mut ends = vec![0; members.len() + 1];
        pairs().for_each(|(a, b, _)| [a, b].iter().for_each(|&member| ends[member + 1] += 1));
        (1..ends.len()).for_each(|member| ends[member] += ends[member - 1]);
        let mut offers = vec![Candidate::default(); ends[members.len()]];

        dispatch!(simd => {
            // The rotation is random, so a code's first coordinates are random projections.
            let mut projections = Vec::with_capacity(members.len());
            for &slot in members {
                let code = points.link_code(slot);
                projections.push(unpack(simd, &code.bytes.as_chunks().0[0], 0) * code.norms.step);
            }
            for (a, b, distance) in pairs() {
                for (from, to) in [(a, b), (b, a)] {
                    let hash = match precision {
                        Precision::Codes => {
                            let rises = projections[to].simd_gt(projections[from]);
                            rises.to_bitmask() as u16 & DIRECTIONS
                        }
                        // Codes are too coarse to give a direction here, so the hash only keeps out
                        // repeats.
                        Precision::Rows => mix(0, members[to].into()) as u16,
                    };
                    offers[ends[from]] = Candidate { hash: hash | USED, distance, slot: members[to] };
                    ends[from] += 1;
                }
            }
            let mut start = 0;
            for (member, (&slot, &end)) in members.iter().zip(&ends).enumerate() {
                if let Some(&later) = members.get(member + 3) {
                    self.prefetch(later);
                }
                let reservoir = &mut lock(&self.shards[slot as usize / SHARD])[slot as usize % SHARD];
                for &candidate in &offers[start..end] {
                    reservoir.offer(simd, candidate);
                }
                start = end;
            }
        });
    }

    #[inline(always)]
    fn prefetch(&self, slot: u32) {
        let first = ptr::without_provenance::<Reservoir>(self.address);
        prefetch_all(ptr::slice_from_raw_parts(first.wrapping_add(slot as usize), 1));
    }
}
