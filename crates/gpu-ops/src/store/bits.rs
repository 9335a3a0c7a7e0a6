//! A set of slots as a bit for each, whose copies share memory until one is changed.

use std::sync::Arc;

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// A set of numbers.
#[derive(Clone, Debug, Default)]
pub struct Bits {
    words: Arc<Vec<u64>>,
    count: usize,
}

impl Bits {
    /// The numbers whose bits are set in `words`.
    pub fn from_words(words: Vec<u64>) -> Self {
        let count = words.iter().map(|word| word.count_ones() as usize).sum();
        Self { words: Arc::new(words), count }
    }

    /// Bit `n % 64` of word `n / 64` stands for `n`. They may end after the highest that was ever set.
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// How many numbers are in the set.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether `number` is in the set.
    #[inline(always)]
    pub fn contains(&self, number: u32) -> bool {
        let has_bit = |word: &u64| word >> (number % 64) & 1 == 1;
        self.count > 0 && self.words.get(number as usize / 64).is_some_and(has_bit)
    }

    /// The numbers in the set, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let words = if self.count == 0 { &[] } else { self.words() };
        let used = words.iter().enumerate().filter(|(_, word)| **word != 0);
        used.flat_map(|(at, word)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 64 * at as u32 + bit)
        })
    }

    /// Makes room for the numbers below `bound`.
    fn grow_to(&mut self, bound: usize) {
        if bound.div_ceil(64) > self.words.len() {
            Arc::make_mut(&mut self.words).resize(bound.div_ceil(64), 0);
        }
    }

    /// Puts `number` in the set, or takes it out.
    pub fn set(&mut self, number: u32, is_member: bool) {
        if self.contains(number) != is_member {
            self.grow_to(number as usize + 1);
            Arc::make_mut(&mut self.words)[number as usize / 64] ^= 1 << (number % 64);
            self.count = if is_member { self.count + 1 } else { self.count - 1 };
        }
    }
}
