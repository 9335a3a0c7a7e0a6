//! The order in which an `einsum` multiplies its operands, two at a time.

use super::subscripts::LABELS;

/// Up to this many operands, every order is considered, in 3ⁿ steps.
const MAX_SEARCHED: usize = 9;

/// A set of labels.
pub(super) type Labels = u128;

/// Two of the `operands` to multiply next, the earlier first.
pub(super) fn next_pair(
    operands: &[Labels],
    output: Labels,
    lens: &[usize; LABELS],
) -> (usize, usize) {
    let size = |labels: Labels| -> f64 {
        (0..LABELS)
            .filter(|&label| labels >> label & 1 == 1)
            .map(|label| lens[label] as f64)
            .product()
    };
    match operands.len() {
        2 => (0, 1),
        count if count <= MAX_SEARCHED => first_of_best_order(operands, output, size),
        _ => most_shrinking_pair(operands, output, size),
    }
}

/// The labels that are left when the operands that are `chosen` have been multiplied.
pub(super) fn remaining(
    operands: &[Labels],
    output: Labels,
    chosen: impl Fn(usize) -> bool,
) -> Labels {
    let mut inside = 0;
    let mut outside = output;
    for (position, labels) in operands.iter().enumerate() {
        if chosen(position) {
            inside |= labels;
        } else {
            outside |= labels;
        }
    }
    inside & outside
}

/// Finds the order with the fewest multiplications, by the cheapest way to make each subset's product.
fn first_of_best_order(
    operands: &[Labels],
    output: Labels,
    size: impl Fn(Labels) -> f64,
) -> (usize, usize) {
    let all = (1usize << operands.len()) - 1;
    let labels: Vec<_> = (0..=all)
        .map(|set| remaining(operands, output, |position| set >> position & 1 == 1))
        .collect();
    // For each subset, its cost and one of the two parts that it is the product of.
    let mut best = vec![(0.0, 0); all + 1];
    for set in (1..=all).filter(|set| set.count_ones() > 1) {
        let parts =
            std::iter::successors(Some((set - 1) & set), |part| Some((part.wrapping_sub(1)) & set));
        let cost = |part: usize| {
            best[part].0 + best[set ^ part].0 + size(labels[part] | labels[set ^ part])
        };
        let choices = parts.take_while(|&part| part > set ^ part).map(|part| (cost(part), part));
        best[set] = choices.min_by(|a, b| a.0.total_cmp(&b.0)).expect("two operands can be split");
    }
    let mut set = all;
    while set.count_ones() > 2 {
        let part = best[set].1;
        set = if part.count_ones() > 1 { part } else { set ^ part };
    }
    (set.trailing_zeros() as usize, set.ilog2() as usize)
}

fn most_shrinking_pair(
    operands: &[Labels],
    output: Labels,
    size: impl Fn(Labels) -> f64,
) -> (usize, usize) {
    let growth = |&(left, right): &(usize, usize)| {
        let product = remaining(operands, output, |position| position == left || position == right);
        size(product) - size(operands[left]) - size(operands[right])
    };
    let pairs = (1..operands.len()).flat_map(|right| (0..right).map(move |left| (left, right)));
    pairs
        .map(|pair| (growth(&pair), pair))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or((0, 1), |(_, pair)| pair)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_of_matrices_starts_at_its_narrow_end() {
        // ab,bc,cd->ad
        let chain = [0b0011, 0b0110, 0b1100];
        let output = 0b1001;
        let lens =
            |sizes: [usize; 4]| std::array::from_fn(|label| sizes.get(label).copied().unwrap_or(1));
        assert_eq!(next_pair(&chain, output, &lens([1000, 1000, 1000, 2])), (1, 2));
        assert_eq!(next_pair(&chain, output, &lens([2, 1000, 1000, 1000])), (0, 1));
    }
}
