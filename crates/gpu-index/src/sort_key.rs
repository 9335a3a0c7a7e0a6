//! Scores as integers of the same order, so that a score and a row's number can be sorted as one `u64`.

/// Maps `score` to an integer whose order is that of [`f32::total_cmp`].
#[inline(always)]
pub fn to_sort_key(score: f32) -> u32 {
    let bits = score.to_bits();
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
}

/// The inverse of [`to_sort_key`].
#[inline(always)]
pub fn from_sort_key(key: u32) -> f32 {
    f32::from_bits(key ^ ((!key.cast_signed() >> 31).cast_unsigned() | 1 << 31))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bits_keep_the_order_of_numbers_and_give_them_back() {
        let numbers = [f32::NEG_INFINITY, -2.5, -1e-40, -0.0, 0.0, 1e-40, 3.0, f32::INFINITY];
        assert!(numbers.map(to_sort_key).is_sorted_by(|a, b| a < b));
        assert_eq!(
            numbers.map(|number| from_sort_key(to_sort_key(number)).to_bits()),
            numbers.map(f32::to_bits)
        );
    }
}
