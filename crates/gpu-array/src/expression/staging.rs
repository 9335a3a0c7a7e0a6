//! Cuts a graph that is too large for one kernel, by evaluating parts of it into arrays first.
//!
//! A kernel's arguments and registers are limited, and its compile time grows with its length. One
//! more pass over memory for every hundred operations costs little.

use std::sync::Arc;

use super::term::{Kind, Node, Term, in_order};
use crate::error::Result;

/// The most weight in one kernel. It keeps a kernel's arguments well inside CUDA's 4 KiB.
pub(super) const MOST_WEIGHT: usize = 192;

/// An operation weighs 1. An input also needs a pointer, strides and registers to load into.
pub(super) fn input_weight(rank: usize) -> usize {
    8 + rank / 4
}

impl<'a> Term<'a> {
    /// An equal term that fits one kernel.
    pub(super) fn staged(&self) -> Result<Self> {
        let order = in_order(self.node()?);
        let input_weight = input_weight(self.shape()?.len());
        let mut uses = vec![0usize; order.len()];
        order.iter().flat_map(|(_, places)| places).for_each(|&place| uses[place] += 1);

        // A weight counts a shared node once for each path to it, which errs on the safe side.
        let mut rebuilt: Vec<Option<Arc<Node>>> = Vec::with_capacity(order.len());
        let mut weights = Vec::with_capacity(order.len());
        // The destination's present values exist only in the last kernel.
        let mut reads_target: Vec<bool> = Vec::with_capacity(order.len());
        for (node, places) in order {
            reads_target.push(
                matches!(node.kind, Kind::Target)
                    || places.iter().any(|&place| reads_target[place]),
            );
            let Kind::Compute(action) = node.kind else {
                weights.push(if matches!(node.kind, Kind::Scalar(_)) { 1 } else { input_weight });
                rebuilt.push(Some(node.clone()));
                continue;
            };
            let total =
                |weights: &[usize]| 1 + places.iter().map(|&place| weights[place]).sum::<usize>();
            while total(&weights) > MOST_WEIGHT
                && let Some(&heaviest) = places
                    .iter()
                    .filter(|&&place| !reads_target[place] && weights[place] > input_weight)
                    .max_by_key(|&&place| weights[place])
                && let Some(part) = rebuilt[heaviest].take()
            {
                rebuilt[heaviest] =
                    Some(Self::new(Ok(part)).eval_on(self.site()?)?.into_term().node()?.clone());
                weights[heaviest] = input_weight;
            }
            // Letting go of a part at its last use frees the arrays below it as soon as can be.
            let arguments = places.iter().filter_map(|&place| {
                uses[place] -= 1;
                if uses[place] == 0 { rebuilt[place].take() } else { rebuilt[place].clone() }
            });
            let (kind, shape, arguments) =
                (Kind::Compute(action), node.shape.clone(), arguments.collect());
            weights.push(total(&weights));
            rebuilt.push(Some(Arc::new(Node {
                kind,
                dtype: node.dtype,
                shape,
                site: node.site,
                arguments,
            })));
        }
        Ok(rebuilt.pop().flatten().map_or_else(|| self.clone(), |root| Self::new(Ok(root))))
    }
}
