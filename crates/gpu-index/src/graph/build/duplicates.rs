//! Finds the rows that are identical, so that they can share one node.

use crate::Result;
use crate::driver::internal::Aligned;
use crate::graph::{Duplicates, NONE};
use crate::ops::store::ids::Ids;
use crate::space::Points;

/// The slots that get links, in ascending order, and their chains. Duplicates follow in the order of their ids.
pub fn chain(points: &Points, ids: &Ids) -> Result<(Vec<u32>, Duplicates)> {
    // Identical rows have identical codes, and two sums over a code tell nearly all others apart.
    let fingerprint = |slot: u32| {
        let code = points.code(slot);
        (code.norms.square.to_bits(), code.norms.sum)
    };
    let rows = |a: u32, b: u32| {
        // Adding zero turns −0 into 0.
        let bits = |slot| points.coordinates(slot).map(|value| (value + 0.0).to_bits());
        bits(a).cmp(bits(b))
    };
    let linkable = (0..points.len() as u32).filter(|&slot| points.has_direction(slot));
    let mut sorted: Vec<_> = linkable.map(|slot| (fingerprint(slot), slot)).collect();
    sorted.sort_unstable_by(|&(a_print, a), &(b_print, b)| {
        a_print.cmp(&b_print).then_with(|| rows(a, b).then(ids.id(a).cmp(&ids.id(b))))
    });

    let mut nodes = Vec::new();
    let mut next = Aligned::zeroed(points.len())?;
    next.fill(NONE);
    for duplicates in sorted.chunk_by(|a, b| a.0 == b.0 && rows(a.1, b.1).is_eq()) {
        nodes.push(duplicates[0].1);
        for pair in duplicates.windows(2) {
            next[pair[0].1 as usize] = pair[1].1;
        }
    }
    nodes.sort_unstable();
    Ok((nodes, Duplicates::new(next.into())?.expect("each slot has joined one chain")))
}
