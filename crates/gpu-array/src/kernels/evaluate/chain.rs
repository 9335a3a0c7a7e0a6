//! Runs of float arithmetic in which each step feeds only the next, such as `(a + b + c) * 0.25`.
//!
//! One loop takes a strip of points through the whole run in the processor's registers. That spares the
//! stores and loads between the steps, and reads all the operands at once. Each step still rounds.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use smallvec::SmallVec;

use crate::driver::internal::simd::{Simd, SimdBase, SimdFloat, SimdFloatElement, dispatch};
use crate::kernels::program::{Action, Step};
use crate::{DType, Op};

/// The vectors in a strip: enough to amortise the branch on each link's operation, with registers
/// to spare for its operands.
const STRIP_VECTORS: usize = 8;

/// A starting value, and the operations that are applied to it in turn.
pub(super) struct Chain {
    /// The step whose values it starts from.
    pub head: usize,
    pub links: SmallVec<[Link; 4]>,
    pub dtype: DType,
}

#[derive(Clone, Copy)]
pub(super) struct Link {
    pub kind: LinkOp,
    /// The steps that are its `y` and `z`. Only those that [`Link::operands`] returns are
    /// meaningful.
    pub operands: [usize; 2],
}

/// The operation that a link applies to the running value `x`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LinkOp {
    Add,
    Subtract,
    /// `y - x`.
    ReverseSubtract,
    Multiply,
    Divide,
    /// `y / x`.
    ReverseDivide,
    /// `x + y * z`.
    AddProduct,
    SubtractProduct,
    Square,
    Sqrt,
    Negate,
    Abs,
}

impl Link {
    pub fn operands(&self) -> &[usize] {
        match self.kind {
            LinkOp::Square | LinkOp::Sqrt | LinkOp::Negate | LinkOp::Abs => &[],
            LinkOp::AddProduct | LinkOp::SubtractProduct => &self.operands,
            _ => &self.operands[..1],
        }
    }
}

/// Finds a program's chains, from its last step back.
pub(super) struct ChainFinder<'a> {
    pub steps: &'a [Step],
    /// How many times each step is an argument, or is an output.
    pub uses: &'a [usize],
    /// Whether a step may be constant over a block. It is then computed once, and so is kept out of
    /// chains.
    pub may_be_uniform: &'a [bool],
}

impl ChainFinder<'_> {
    /// The chain that ends at `last`, if it has more steps than that one. It marks the others `absorbed`.
    pub fn ending_at(&self, last: usize, absorbed: &mut [bool]) -> Option<Chain> {
        self.op(last)?;
        let mut links = SmallVec::<[Link; 4]>::new();
        let mut current = last;
        let head = loop {
            let (previous, link) = self.link(current, absorbed);
            links.push(link);
            if !self.can_absorb(previous) {
                break previous;
            }
            absorbed[previous] = true;
            current = previous;
        };
        links.reverse();
        let is_one_step = links.len() == 1 && links[0].operands().len() < 2;
        (!is_one_step).then(|| Chain { head, links, dtype: self.steps[last].dtype })
    }

    /// The step's operation, if it can be part of a chain.
    fn op(&self, step: usize) -> Option<Op> {
        let Step { action: Action::Apply(op), dtype: DType::F32 | DType::F64, .. } =
            self.steps[step]
        else {
            return None;
        };
        let is_binary = matches!(op, Op::add | Op::sub | Op::mul | Op::div);
        let is_unary = matches!(op, Op::square | Op::sqrt | Op::negative | Op::abs);
        ((is_binary || is_unary) && !self.may_be_uniform[step]).then_some(op)
    }

    fn can_absorb(&self, step: usize) -> bool {
        self.uses[step] == 1 && self.op(step).is_some()
    }

    /// The factors of a product that can be absorbed. Only the second may be uniform.
    fn factors(&self, step: usize) -> Option<[usize; 2]> {
        if self.uses[step] != 1 {
            return None;
        }
        match (self.op(step)?, &self.steps[step].arguments[..]) {
            (Op::square, &[x]) => Some([x, x]),
            (Op::mul, &[x, y]) => Some(if self.may_be_uniform[x] { [y, x] } else { [x, y] }),
            _ => None,
        }
    }

    /// The step that gives the running value, and what `step` does to that.
    fn link(&self, step: usize, absorbed: &mut [bool]) -> (usize, Link) {
        let op = self.op(step);
        let arguments = &self.steps[step].arguments;
        let x = arguments[0];
        let y = arguments[arguments.len() - 1];
        // A sum can take a product in as its operand, so that is the less useful running value.
        let priority = |argument: usize| {
            let is_product = op == Some(Op::add) && self.factors(argument).is_some();
            (!self.may_be_uniform[argument], self.can_absorb(argument) && !is_product)
        };
        let is_reversed = priority(y) > priority(x);
        let (running, other) = if is_reversed { (y, x) } else { (x, y) };
        let kind = match op {
            Some(Op::add) => LinkOp::Add,
            Some(Op::sub) if is_reversed => LinkOp::ReverseSubtract,
            Some(Op::sub) => LinkOp::Subtract,
            Some(Op::mul) => LinkOp::Multiply,
            Some(Op::div) if is_reversed => LinkOp::ReverseDivide,
            Some(Op::div) => LinkOp::Divide,
            Some(Op::square) => LinkOp::Square,
            Some(Op::sqrt) => LinkOp::Sqrt,
            Some(Op::negative) => LinkOp::Negate,
            _ => LinkOp::Abs,
        };
        if let (LinkOp::Add | LinkOp::Subtract, Some(operands)) = (kind, self.factors(other)) {
            absorbed[other] = true;
            let kind =
                if kind == LinkOp::Add { LinkOp::AddProduct } else { LinkOp::SubtractProduct };
            return (running, Link { kind, operands });
        }
        (running, Link { kind, operands: [other; 2] })
    }
}

impl Chain {
    /// Every step that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.links.iter().flat_map(Link::operands).copied().chain([self.head])
    }

    /// Fills `out`. `values` gives a step's: as many as `out` has, or one for all.
    #[inline]
    pub fn run<'v>(&self, values: impl Fn(usize) -> &'v [u8], out: &mut [u8]) {
        match self.dtype {
            DType::F32 => self.run_as::<f32>(&values, cast_slice_mut(out)),
            _ => self.run_as::<f64>(&values, cast_slice_mut(out)),
        }
    }

    #[inline]
    fn run_as<'v, T: Float>(&self, values: &impl Fn(usize) -> &'v [u8], out: &mut [T]) {
        let mut links = SmallVec::<[ResolvedLink<'v, T>; 8]>::new();
        for link in &self.links {
            let mut resolved = ResolvedLink { kind: link.kind, y: &[], z: &[] };
            for (slot, &step) in [&mut resolved.y, &mut resolved.z].into_iter().zip(link.operands())
            {
                *slot = cast_slice(values(step));
            }
            links.push(resolved);
        }
        run(cast_slice(values(self.head)), &links, out);
    }
}

trait Float: SimdFloatElement + Pod {}

impl Float for f32 {}
impl Float for f64 {}

/// A link with its operands' values.
struct ResolvedLink<'v, T> {
    kind: LinkOp,
    y: &'v [T],
    z: &'v [T],
}

#[inline(never)]
fn run<T: Float>(head: &[T], links: &[ResolvedLink<'_, T>], out: &mut [T]) {
    dispatch!(simd => {
        if strips::<_, T, STRIP_VECTORS>(simd, head, links, out) || strips::<_, T, 1>(simd, head, links, out) {
            return;
        }
        // There are fewer points than lanes, so each is splatted and computed by itself.
        for (at, out) in out.iter_mut().enumerate() {
            let [value] = strip::<_, T, 1, true>(simd, head, links, at);
            *out = value.as_slice()[0];
        }
    });
}

/// Fills `out`, unless it is shorter than a strip. The second strip overlaps the first, so as to be
/// aligned, and the last overlaps the one before it, so as to end with `out`.
#[inline(always)]
fn strips<S: Simd, T: Float, const VECTORS: usize>(
    simd: S,
    head: &[T],
    links: &[ResolvedLink<'_, T>],
    out: &mut [T],
) -> bool {
    let lanes = T::Native::<S>::LEN;
    let Some(last) = out.len().checked_sub(VECTORS * lanes) else { return false };
    let mut start = 0;
    let mut misalignment = out.as_ptr().addr() / size_of::<T>() % lanes;
    loop {
        let values = strip::<S, T, VECTORS, false>(simd, head, links, start);
        let out = &mut out[start..][..VECTORS * lanes];
        for index in 0..VECTORS {
            values[index].store_slice(&mut out[index * lanes..][..lanes]);
        }
        if start == last {
            return true;
        }
        start = last.min(start + VECTORS * lanes - std::mem::take(&mut misalignment));
    }
}

/// Runs the chain on `VECTORS` vectors from point `start`, or with `ONE_POINT` on that point alone.
#[inline(always)]
fn strip<S: Simd, T: Float, const VECTORS: usize, const ONE_POINT: bool>(
    simd: S,
    head: &[T],
    links: &[ResolvedLink<'_, T>],
    start: usize,
) -> [T::Native<S>; VECTORS] {
    let lanes = T::Native::<S>::LEN;
    let mut running = [T::Native::<S>::splat(simd, T::zeroed()); VECTORS];

    // Binds each `$name` to the operand's next vector, with a loop of its own for one that is uniform.
    macro_rules! update {
        ($x:ident => $result:expr) => {
            for index in 0..VECTORS {
                let $x = running[index];
                running[index] = $result;
            }
        };
        ($x:ident, $name:ident in $operand:expr $(, $whole:ident in $factor:expr)? => $result:expr) => {{
            let operand: &[T] = $operand;
            $(let $whole = &$factor[start..][..if ONE_POINT { 1 } else { VECTORS * lanes }];)?
            if ONE_POINT || operand.len() == 1 {
                let $name = T::Native::<S>::splat(simd, operand[start.min(operand.len() - 1)]);
                for index in 0..VECTORS {
                    $(let $whole = vector::<S, T, ONE_POINT>(simd, $whole, index);)?
                    let $x = running[index];
                    running[index] = $result;
                }
            } else {
                let operand = &operand[start..][..VECTORS * lanes];
                for index in 0..VECTORS {
                    $(let $whole = vector::<S, T, false>(simd, $whole, index);)?
                    let $x = running[index];
                    let $name = vector::<S, T, false>(simd, operand, index);
                    running[index] = $result;
                }
            }
        }};
    }

    update!(_x, y in head => y);
    for link in links {
        match link.kind {
            LinkOp::Add => update!(x, y in link.y => x + y),
            LinkOp::Subtract => update!(x, y in link.y => x - y),
            LinkOp::ReverseSubtract => update!(x, y in link.y => y - x),
            LinkOp::Multiply => update!(x, y in link.y => x * y),
            LinkOp::Divide => update!(x, y in link.y => x / y),
            LinkOp::ReverseDivide => update!(x, y in link.y => y / x),
            LinkOp::AddProduct => update!(x, z in link.z, y in link.y => x + y * z),
            LinkOp::SubtractProduct => update!(x, z in link.z, y in link.y => x - y * z),
            LinkOp::Square => update!(x => x * x),
            LinkOp::Sqrt => update!(x => x.sqrt()),
            LinkOp::Negate => update!(x => -x),
            LinkOp::Abs => update!(x => x.abs()),
        }
    }
    running
}

#[inline(always)]
fn vector<S: Simd, T: Float, const ONE_POINT: bool>(
    simd: S,
    values: &[T],
    index: usize,
) -> T::Native<S> {
    let lanes = T::Native::<S>::LEN;
    if ONE_POINT {
        T::Native::<S>::splat(simd, values[0])
    } else {
        T::Native::<S>::from_slice(simd, &values[index * lanes..][..lanes])
    }
}
