//! Turns a graph of pending arrays into one program, and computes first what cannot be a part of that.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::{Argument, Node, Operation};
use crate::DType;
use crate::core::DynArray;
use crate::core::storage::{Locks, Storage};
use crate::error::Result;
use crate::kernels::program::{Access, Action, Program, Source, Step};
use crate::layout::{Layout, Shape, broadcast_strides, len_of};
use crate::module::DeviceState;

/// CUDA gives a kernel 4 KiB of arguments.
const MAX_ARGUMENT_BYTES: usize = 3968;
/// A result with `EXPANSION` times the elements of its largest input is costly to store, so it is
/// recomputed up to `EXPANDED_REPEATS` times before it is stored.
const EXPANSION: usize = 8;
const EXPANDED_REPEATS: u8 = 3;
/// An argument that broadcasts this many times over is computed beforehand, and so only once.
const BROADCAST: usize = 4;

pub(super) struct Lowering {
    device: &'static DeviceState,
    shape: Shape,
    /// Whether the first access is a destination. Only then may rows be folded.
    is_stored: bool,
    /// Whether the program computes its result for the second time, to keep it. Its arguments have
    /// then been computed before too, but that is no reason to store them.
    is_repeat: bool,
    inputs: Vec<Input>,
    scalars: Vec<u64>,
    steps: Vec<Step>,
    inlined: SmallVec<[Inlined; 4]>,
}

/// A pending array that is a part of a program, with its step if it has one.
type Inlined = (Arc<Storage>, Arc<Node>, Option<usize>);

enum Input {
    Array(DynArray),
    Offsets(Layout, DType),
    /// The elements that are about to be overwritten. The destination's own access serves.
    Destination,
}

impl Lowering {
    /// `is_kept` says that the values are to become the array's own elements.
    pub fn for_storing(array: &DynArray, shape: &[usize], is_kept: bool) -> Result<Self> {
        Self::new(array, shape, true, is_kept)
    }

    pub fn for_reducing(array: &DynArray) -> Result<Self> {
        Self::new(array, array.shape(), false, false)
    }

    fn new(array: &DynArray, shape: &[usize], is_stored: bool, is_kept: bool) -> Result<Self> {
        loop {
            let mut lowering = Self {
                device: array.device(),
                shape: shape.into(),
                is_stored,
                is_repeat: false,
                inputs: Vec::new(),
                scalars: Vec::new(),
                steps: Vec::new(),
                inlined: SmallVec::new(),
            };
            if is_kept && let Some(node) = array.node() {
                lowering.is_repeat = node.times_computed.load(Relaxed) > 0;
                lowering.inline(array, node)?;
            } else {
                lowering.array(array)?;
            }
            if lowering.fits_a_kernel() {
                return Ok(lowering);
            }
            // Parts that have been computed since the graph's weight was computed count as inputs
            // now.
            let Some(node) = array.node() else { continue };
            node.arrays().try_for_each(|argument| argument.storage.evaluate())?;
        }
    }

    fn fits_a_kernel(&self) -> bool {
        let rank = self.shape.iter().filter(|&&len| len > 1).count();
        let words = (self.inputs.len() + 1) * (2 + rank) + 2 * rank + self.scalars.len();
        words * size_of::<u64>() <= MAX_ARGUMENT_BYTES
    }

    /// The step that gives the array's values.
    fn array(&mut self, array: &DynArray) -> Result<usize> {
        if let Some(node) = array.node() {
            let known = self.inlined.iter().filter(|(_, known, _)| Arc::ptr_eq(known, &node));
            if let Some(step) = known.filter_map(|&(.., step)| step).next() {
                return Ok(step);
            }
            if self.should_inline(&node) {
                return self.inline(array, node);
            }
        }
        array.storage.evaluate()?;
        let is_same =
            |input: &Input| matches!(input, Input::Array(known) if known.is_same_view(array));
        let known = self.inputs.iter().position(is_same);
        Ok(self.load(known, || Input::Array(array.clone()), array.dtype))
    }

    /// Whether to fuse a pending array into the program, rather than store it first.
    fn should_inline(&self, node: &Node) -> bool {
        if let (Operation::Step(Action::FoldRow(_)), [Argument::Array(rows)]) =
            (&node.operation, &node.arguments[..])
            && !(self.is_stored && *rows.shape() == *self.shape)
        {
            return false;
        }
        if !node.is_tracked() {
            return true;
        }
        let is_broadcast = node.len() <= len_of(&self.shape) / BROADCAST;
        let repeats =
            if node.len() / EXPANSION >= node.largest_input { EXPANDED_REPEATS } else { 1 };
        let has_used_its_repeats = node.times_computed.load(Relaxed) >= repeats;
        (node.has_fold || !is_broadcast) && (self.is_repeat || !has_used_its_repeats)
    }

    fn inline(&mut self, array: &DynArray, node: Arc<Node>) -> Result<usize> {
        let step = match &node.operation {
            Operation::Copy => self.argument(&node.arguments[0])?,
            Operation::Offsets(layout) => {
                let is_same = |input: &Input| match input {
                    Input::Offsets(known, dtype) => known == layout && *dtype == node.dtype,
                    _ => false,
                };
                let known = self.inputs.iter().position(is_same);
                self.load(known, || Input::Offsets(layout.clone(), node.dtype), node.dtype)
            }
            &Operation::Step(action) => match self.simplify_complex_part(action, &node) {
                Some(part) => self.argument(&part)?,
                None => {
                    let arguments = node.arguments.iter().map(|argument| self.argument(argument));
                    let arguments = arguments.collect::<Result<_>>()?;
                    self.push(Step { action, dtype: node.dtype, arguments })
                }
            },
        };
        self.inlined.push((array.storage.clone(), node, Some(step)));
        Ok(step)
    }

    /// Simplifies `real(complex(re, im))` to `re`, and likewise for the imaginary part.
    fn simplify_complex_part(&mut self, action: Action, node: &Node) -> Option<Argument> {
        let part = [Action::Real, Action::Imaginary].iter().position(|&known| known == action)?;
        let number = node.arrays().next()?;
        let joined = number.node()?;
        if !matches!(joined.operation, Operation::Step(Action::Complex))
            || !self.should_inline(&joined)
        {
            return None;
        }
        let part = joined.arguments[part].clone();
        self.inlined.push((number.storage.clone(), joined, None));
        Some(part)
    }

    fn argument(&mut self, argument: &Argument) -> Result<usize> {
        match argument {
            Argument::Array(array) => self.array(array),
            &Argument::Scalar(dtype, words) => {
                let action = Action::Scalar(self.scalars.len());
                self.scalars.extend(&words[..dtype.size().div_ceil(size_of::<u64>())]);
                Ok(self.push(Step { action, dtype, arguments: SmallVec::new() }))
            }
        }
    }

    /// Adds a load step. An input that is `known` already is not added again.
    fn load(&mut self, known: Option<usize>, input: impl FnOnce() -> Input, dtype: DType) -> usize {
        let index = known.unwrap_or_else(|| {
            self.inputs.push(input());
            self.inputs.len() - 1
        });
        self.push(Step { action: Action::Load(index), dtype, arguments: SmallVec::new() })
    }

    /// Adds a step, or finds an identical one: common subexpressions are computed once.
    fn push(&mut self, step: Step) -> usize {
        self.steps.iter().position(|known| *known == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        })
    }

    /// Redirects each input that is exactly `destination` to the destination's own access. It
    /// returns `false` if an input overlaps it in any other way, in which case the values must go
    /// through a temporary copy.
    pub fn read_in_place(&mut self, destination: &DynArray) -> bool {
        let folds_rows = self.steps.iter().any(|step| matches!(step.action, Action::FoldRow(_)));
        let strides =
            |array: &DynArray| broadcast_strides(array.shape(), array.strides(), self.shape.len());
        for input in &mut self.inputs {
            let Input::Array(array) = input else { continue };
            if !array.overlaps(destination) {
                continue;
            }
            let is_same = array.dtype == destination.dtype
                && array.addresses() == destination.addresses()
                && strides(array) == strides(destination);
            // On a GPU, a row is read again while its first results are written.
            if !is_same || folds_rows {
                return false;
            }
            *input = Input::Destination;
        }
        true
    }

    pub fn lock<'s>(&'s self, written: Option<&'s Storage>) -> Locks<'s> {
        let storage = |input: &'s Input| match input {
            Input::Array(array) => Some(&*array.storage),
            _ => None,
        };
        Locks::new(self.inputs.iter().filter_map(storage), written)
    }

    /// Whether the inputs, now locked, still have the values that the graph was made for. No array is
    /// written before its readers are computed, so they do if all of those are still pending.
    pub fn is_current(&self) -> bool {
        self.inlined.iter().all(|(storage, ..)| storage.is_pending())
    }

    /// The program, which the caller then runs. `destination` is the layout that it is stored in.
    pub fn program<'l>(
        &self,
        locks: &'l Locks<'_>,
        destination: Option<&Layout>,
    ) -> Result<Program<'l>> {
        let access = |source, dtype, layout: &Layout, offset| {
            let strides = broadcast_strides(layout.shape(), layout.strides(), self.shape.len());
            Access { source, dtype, offset, strides }
        };
        let dtype = self.steps[self.steps.len() - 1].dtype;
        let mut accesses = Vec::with_capacity(self.inputs.len() + 1);
        accesses.extend(
            destination.map(|layout| access(Source::Target, dtype, layout, layout.offset())),
        );
        let mut access_of = SmallVec::<[usize; 8]>::new();
        for input in &self.inputs {
            access_of.push(if matches!(input, Input::Destination) { 0 } else { accesses.len() });
            match input {
                Input::Array(array) => {
                    let source = Source::Memory(locks.bytes(&array.storage, array.byte_span())?);
                    let offset = array.layout.offset() - array.layout.span().start;
                    accesses.push(access(source, array.dtype, &array.layout, offset));
                }
                Input::Offsets(layout, dtype) => {
                    accesses.push(access(Source::Offsets, *dtype, layout, layout.offset()))
                }
                Input::Destination => {}
            }
        }
        if accesses.is_empty() {
            // C++ has no empty arrays.
            accesses.push(access(Source::Offsets, DType::U32, &Layout::dense(&[]), 0));
        }

        let mut steps: Vec<Step> = Vec::with_capacity(self.steps.len());
        let mut step_of = SmallVec::<[usize; 16]>::new();
        for Step { action, dtype, arguments } in &self.steps {
            let action = match *action {
                Action::Load(input) => Action::Load(access_of[input]),
                other => other,
            };
            // Several views may have turned out to be the destination.
            let known =
                steps.iter().position(|step| action == Action::Load(0) && step.action == action);
            step_of.push(known.unwrap_or(steps.len()));
            if known.is_none() {
                let arguments = arguments.iter().map(|&argument| step_of[argument]).collect();
                steps.push(Step { action, dtype: *dtype, arguments });
            }
        }
        // A complex number whose parts were both taken is listed twice, but was computed once.
        for (index, (_, node, _)) in self.inlined.iter().enumerate() {
            if !self.inlined[..index].iter().any(|(_, known, _)| Arc::ptr_eq(known, node)) {
                node.times_computed
                    .store(node.times_computed.load(Relaxed).saturating_add(1), Relaxed);
            }
        }
        Ok(Program {
            device: self.device,
            shape: self.shape.clone(),
            accesses,
            scalars: self.scalars.clone(),
            steps,
        })
    }
}
