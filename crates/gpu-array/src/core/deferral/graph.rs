//! The nodes of pending work, and the rules that apply as one is made.
//!
//! A node's *weight* estimates the size of the kernel that would compute it. It is capped as the
//! node is made, so no graph is deep, and code that traverses one may recurse.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use smallvec::SmallVec;

use super::pinning;
use crate::core::small::SMALL;
use crate::core::storage::Storage;
use crate::core::{DynArray, Factory, Mode};
use crate::error::{ArrOgpuErr, Result};
use crate::kernels::program::Action;
use crate::layout::{Layout, Shape, broadcast_shapes, len_of};
use crate::{DType, Scalar};

/// The most weight in one kernel, whose registers are limited and whose compile time grows with its
/// length. One more pass over memory for every hundred operations costs little.
const MAX_WEIGHT: usize = 192;
/// An operation or a scalar weighs 1. An input also needs a pointer, strides and registers to load into.
const INPUT_WEIGHT: usize = 8;

pub(in crate::core) struct Node {
    pub operation: Operation,
    pub dtype: DType,
    pub shape: Shape,
    pub arguments: SmallVec<[Argument; 2]>,
    pub mode: Mode,
    /// An upper bound on the weight of the graph below: a shared node may be counted more than
    /// once.
    weight: usize,
    pub(super) has_fold: bool,
    /// The most elements that any input of the graph holds.
    pub(super) largest_input: usize,
    /// How often it has been a part of a program.
    pub(super) times_computed: AtomicU8,
}

pub(in crate::core) enum Operation {
    Step(Action),
    /// The argument's values.
    Copy,
    /// Where a layout puts each element. No memory is read.
    Offsets(Layout),
}

#[derive(Clone)]
pub(in crate::core) enum Argument {
    Array(DynArray),
    Scalar(DType, [u64; 2]),
}

impl Argument {
    pub fn scalar(value: Scalar, dtype: DType) -> Self {
        Self::Scalar(dtype, value.to_words(dtype))
    }

    fn array(&self) -> Option<&DynArray> {
        if let Self::Array(array) = self { Some(array) } else { None }
    }
}

impl Node {
    pub fn len(&self) -> usize {
        len_of(&self.shape)
    }

    pub fn arrays(&self) -> impl Iterator<Item = &DynArray> {
        self.arguments.iter().filter_map(Argument::array)
    }

    /// Whether it is registered as a reader of its arguments. A node with no array arguments need
    /// not be.
    pub fn is_tracked(&self) -> bool {
        self.mode == Mode::Shared && self.arrays().next().is_some()
    }

    /// Recomputes `weight`, `has_fold` and `largest_input` from the arguments.
    fn recompute_totals(&mut self) {
        self.weight = self.own_weight();
        self.has_fold = matches!(self.operation, Operation::Step(Action::FoldRow(_)));
        self.largest_input = 0;
        for argument in &self.arguments {
            let (weight, has_fold, input) =
                match argument.array().map(|array| (array, array.node())) {
                    None => (1, false, 0),
                    Some((_, Some(node))) => (node.weight, node.has_fold, node.largest_input),
                    Some((array, None)) => {
                        (INPUT_WEIGHT, false, array.len().min(array.layout.span().len()))
                    }
                };
            self.weight += weight;
            self.has_fold |= has_fold;
            self.largest_input = self.largest_input.max(input);
        }
    }

    /// The weight without the arguments.
    fn own_weight(&self) -> usize {
        if matches!(self.operation, Operation::Offsets(_)) { INPUT_WEIGHT } else { 1 }
    }

    /// The graph's weight with each array counted once, leaving out those already `seen`.
    fn exact_weight(&self, seen: &mut Vec<DynArray>) -> usize {
        let mut weight = self.own_weight();
        for argument in &self.arguments {
            weight += match argument {
                Argument::Scalar(..) => 1,
                Argument::Array(array) if seen.iter().any(|known| known.is_same_view(array)) => 0,
                Argument::Array(array) => {
                    seen.push(array.clone());
                    array.node().map_or(INPUT_WEIGHT, |node| node.exact_weight(seen))
                }
            };
        }
        weight
    }

    /// Computes arguments, the heaviest first, until the graph fits one kernel.
    fn limit_weight(&mut self) -> Result<()> {
        self.recompute_totals();
        while self.weight > MAX_WEIGHT {
            self.weight = self.exact_weight(&mut Vec::new());
            if self.weight <= MAX_WEIGHT {
                break;
            }
            let pending = self.arrays().filter_map(|array| Some((array.node()?.weight, array)));
            let heaviest =
                pending.max_by_key(|&(weight, _)| weight).map(|(_, array)| array.clone());
            let Some(heaviest) = heaviest else { break };
            if self.mode == Mode::Shared {
                heaviest.evaluate()?;
            } else {
                // An expression that the user keeps must not start to hold an array.
                let values = heaviest.computed_copy()?;
                for argument in &mut self.arguments {
                    if argument.array().is_some_and(|array| array.is_same_view(&heaviest)) {
                        *argument = Argument::Array(values.clone());
                    }
                }
            }
            self.recompute_totals();
        }
        Ok(())
    }

    fn is_small(&self, factory: Factory) -> bool {
        let is_ready = |array: &DynArray| !array.node().is_some_and(|node| node.is_tracked());
        !factory.device.is_gpu()
            && self.len() <= SMALL
            && self.arrays().all(|array| array.len() <= SMALL && is_ready(array))
    }
}

impl DynArray {
    /// The result of `action` on the broadcast `arguments`, of which at least one is an array.
    pub(in crate::core) fn step(
        name: &'static str,
        action: Action,
        dtype: DType,
        arguments: impl IntoIterator<Item = Argument>,
    ) -> Result<Self> {
        let arguments: SmallVec<[Argument; 2]> = arguments.into_iter().collect();
        let mut arrays = arguments.iter().filter_map(Argument::array);
        let first =
            arrays.next().ok_or_else(|| ArrOgpuErr::invalid(name, "no operand is an array"))?;
        let mut shape = Shape::from_slice(first.layout()?.shape());
        let mut factory = first.factory();
        for array in arrays {
            first.expect_same_device(array, name)?;
            shape = broadcast_shapes(name, &shape, array.shape())?;
            factory.mode = factory.mode.max(array.mode);
        }
        factory.pending(Operation::Step(action), dtype, &shape, arguments)
    }

    /// The work that gives the elements, if the handle is the whole of a pending array, as it was made.
    #[inline]
    pub(in crate::core) fn node(&self) -> Option<Arc<Node>> {
        let node = self.storage.node()?;
        let is_whole =
            node.dtype == self.dtype && *node.shape == *self.shape() && self.is_contiguous();
        is_whole.then_some(node)
    }

    pub(in crate::core) fn is_same_view(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
            && self.dtype == other.dtype
            && self.layout == other.layout
    }
}

impl Factory {
    /// An array that `operation` will give.
    pub(in crate::core) fn pending(
        self,
        operation: Operation,
        dtype: DType,
        shape: &[usize],
        arguments: impl IntoIterator<Item = Argument>,
    ) -> Result<DynArray> {
        let mut node = Node {
            operation,
            dtype,
            shape: shape.into(),
            arguments: arguments.into_iter().collect(),
            mode: self.mode,
            weight: 0,
            has_fold: false,
            largest_input: 0,
            times_computed: 0.into(),
        };
        // A view of pending work cannot be fused with it.
        for array in node.arrays().filter(|array| array.is_deferred() && array.node().is_none()) {
            array.storage.evaluate()?;
        }
        node.limit_weight()?;

        let is_tracked = node.is_tracked();
        let is_small = node.is_small(self);
        let storage = Storage::pending(self.device, node);
        if is_tracked && (is_small || !register_as_reader(&storage)) {
            storage.evaluate()?;
        }
        Ok(DynArray {
            storage,
            layout: Layout::dense(shape),
            dtype,
            is_writable: true,
            mode: self.mode,
        })
    }

    /// Where `layout` puts each element, as integers of `dtype`.
    pub fn offsets(self, layout: Layout, dtype: DType) -> Result<DynArray> {
        let shape = Shape::from_slice(layout.shape());
        self.pending(Operation::Offsets(layout), dtype, &shape, [])
    }

    /// The numbers below `len`, along an axis that has `after` axes of length 1 after it.
    pub fn indices(self, len: usize, after: usize) -> Result<DynArray> {
        let shape: Shape = [len].into_iter().chain(std::iter::repeat_n(1, after)).collect();
        self.mode.checked_len(&shape)?;
        self.offsets(Layout::dense(&shape), DType::for_indices(len))
    }

    /// An array of rank 0 that takes no memory, for use as an argument.
    pub fn constant(self, value: impl Into<Scalar>, dtype: DType) -> Result<DynArray> {
        self.pending(Operation::Copy, dtype, &[], [Argument::scalar(value.into(), dtype)])
    }
}

/// Registers a new node as a reader of its arguments. It returns `false` if one is foreign or
/// exported, and so must be read at once.
fn register_as_reader(reader: &Arc<Storage>) -> bool {
    let Some(node) = reader.node() else { return true };
    let mut pinned = SmallVec::<[&Arc<Storage>; 3]>::new();
    let mut is_safe = true;
    for array in node.arrays() {
        let found = array.storage.add_reader(reader, &node);
        is_safe &= !found.is_volatile;
        if found.is_first {
            pinned.push(&array.storage);
        }
    }
    if is_safe {
        pinned.into_iter().for_each(pinning::track);
    }
    is_safe
}
