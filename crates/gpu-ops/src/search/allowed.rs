//! The rows that a search may return, worked out once for all its queries.

use std::ops::Range;

use super::codes::PANEL;
use crate::store::bits::set_bits;

/// A set of an index's slots.
#[derive(Clone, Debug)]
pub struct Allowed {
    /// A bit for each row of each panel.
    pub(crate) panels: Vec<u32>,
    count: usize,
}

impl Allowed {
    fn new(panels: Vec<u32>) -> Self {
        Self { count: panels.iter().map(|bits| bits.count_ones() as usize).sum(), panels }
    }

    /// All of `rows` rows but those that have their bit set in `removed`, which may end early.
    pub(crate) fn all_but(rows: usize, removed: &[u64]) -> Self {
        let mut panels: Vec<_> = (0..rows).step_by(PANEL).map(|first| ones(rows - first)).collect();
        for (pair, removed) in panels.chunks_mut(2).zip(removed) {
            for (half, bits) in pair.iter_mut().enumerate() {
                *bits &= !(removed >> (half * PANEL)) as u32;
            }
        }
        Self::new(panels)
    }

    /// Only the `chosen` of `rows` rows.
    pub(crate) fn only(rows: usize, chosen: impl Iterator<Item = u32>) -> Self {
        let mut panels = vec![0; rows.div_ceil(PANEL)];
        chosen.for_each(|row| panels[row as usize / PANEL] |= 1 << (row as usize % PANEL));
        Self::new(panels)
    }

    /// Keeps the rows whose value `passes`. `values` gives those of a panel.
    pub(crate) fn retain<'a, T: 'a>(
        mut self,
        values: impl Fn(usize) -> &'a [T],
        passes: impl Fn(&T) -> bool,
    ) -> Self {
        for (panel, bits) in self.panels.iter_mut().enumerate().filter(|(_, bits)| **bits != 0) {
            let values = values(panel);
            *bits = set_bits(*bits).map(|lane| u32::from(passes(&values[lane])) << lane).sum();
        }
        Self::new(self.panels)
    }

    /// The number of slots in the set.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether `slot` is one of them.
    #[inline(always)]
    pub fn contains(&self, slot: u32) -> bool {
        self.panels[slot as usize / PANEL] >> (slot as usize % PANEL) & 1 == 1
    }

    /// The slots in the set, in ascending order.
    pub fn slots(&self) -> impl Iterator<Item = u32> {
        let panels = self.panels.iter().enumerate();
        panels.flat_map(|(panel, &bits)| {
            set_bits(bits).map(move |lane| (panel * PANEL + lane) as u32)
        })
    }

    /// Bit `n % 32` of word `n / 32` stands for the slot `n`.
    pub fn words(&self) -> &[u32] {
        &self.panels
    }

    /// The first of `pages` that has a slot in the set.
    #[inline(always)]
    pub fn next_page(&self, pages: Range<usize>) -> Option<usize> {
        const RUN: usize = 32;
        let panels = &self.panels[pages.clone()];
        if panels.first().is_some_and(|&bits| bits != 0) {
            return Some(pages.start);
        }
        // Without an early exit, the loop over a run is vectorised.
        let is_empty = |run: &&[u32; RUN]| run.iter().fold(0, |any, bits| any | bits) == 0;
        let skipped = RUN * panels.as_chunks().0.iter().take_while(is_empty).count();
        Some(pages.start + skipped + panels[skipped..].iter().position(|&bits| bits != 0)?)
    }

    /// A bit for each slot of a [page](crate::store::pages::Paged::page).
    #[inline(always)]
    pub fn of_page(&self, page: usize) -> u32 {
        self.panels[page]
    }
}

/// A mask of a panel's first `rows` rows. `rows` is at least 1.
#[inline(always)]
pub(super) fn ones(rows: usize) -> u32 {
    u32::MAX >> PANEL.saturating_sub(rows)
}
