//! Duplicate rows would fill each other's links and a search's beam. So they form a linked list, a
//! *chain*, and only its head has links.

use super::NONE;
use crate::Result;
use crate::ops::store::column::Column;
use crate::ops::store::pages::Paged;

/// For each slot, those before and after it in its chain. A clone shares them.
#[derive(Clone, Debug)]
pub struct Duplicates {
    next: Paged<u32>,
    previous: Paged<u32>,
}

impl Duplicates {
    /// Returns `None` unless `next` forms chains: no slot follows two others, and each chain has a head.
    pub fn new(next: Column<u32>) -> Result<Option<Self>> {
        let len = next.len();
        let mut previous = vec![NONE; next.len()];
        for (slot, &follower) in (0..).zip(&*next).filter(|(_, follower)| **follower != NONE) {
            match previous.get_mut(follower as usize) {
                Some(entry @ &mut NONE) => *entry = slot,
                _ => return Ok(None),
            }
        }
        let mut duplicates =
            Self { next: Paged::from_column(next, 1, len)?, previous: Paged::new(1) };
        duplicates.previous.extend(&previous, len)?;
        let heads = (0..len as u32).filter(|&slot| duplicates.is_head(slot));
        let chained: usize = heads.map(|head| duplicates.chain(head).count()).sum();
        Ok((chained == len).then_some(duplicates))
    }

    #[inline(always)]
    pub fn next(&self, slot: u32) -> Option<u32> {
        let next = *self.next.at(slot as usize);
        if next == NONE { None } else { Some(next) }
    }

    #[inline(always)]
    pub fn prefetch(&self, slot: u32) {
        crate::driver::internal::simd::prefetch(self.next.at(slot as usize));
    }

    /// A row that has no duplicates is the head of its own chain.
    pub fn is_head(&self, slot: u32) -> bool {
        *self.previous.at(slot as usize) == NONE
    }

    /// `slot`, and those after it.
    #[inline]
    pub fn chain(&self, slot: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(slot), |&slot| self.next(slot))
    }

    pub fn reserve(&mut self, more: usize) -> Result<()> {
        self.next.reserve(more)?;
        self.previous.reserve(more)
    }

    /// Adds `more` slots, which have no duplicates.
    pub fn grow(&mut self, more: usize) -> Result<()> {
        let none = vec![NONE; more];
        self.next.extend(&none, more)?;
        self.previous.extend(&none, more)
    }

    /// Puts `slot`, which has no duplicates, after `duplicate`.
    pub fn insert(&mut self, slot: u32, duplicate: u32) -> Result<()> {
        self.join(slot, *self.next.at(duplicate as usize))?;
        self.join(duplicate, slot)
    }

    /// Takes `slot`, which is not a head, out of its chain.
    pub fn remove(&mut self, slot: u32) -> Result<()> {
        self.join(*self.previous.at(slot as usize), *self.next.at(slot as usize))?;
        self.next.set(slot as usize, NONE)?;
        self.previous.set(slot as usize, NONE)
    }

    fn join(&mut self, before: u32, after: u32) -> Result<()> {
        if after != NONE {
            self.previous.set(after as usize, before)?;
        }
        self.next.set(before as usize, after)
    }
}
