//! The expression graph, with element types as values.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::sync::Arc;

use smallvec::SmallVec;

use super::program::{Action, Source};
use crate::array::memory::{Dense, Memory};
use crate::driver::DeviceSlice;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{Dims, Layout, broadcast_shapes};
use crate::module::Site;
use crate::{DType, Element, Op};

/// A graph whose arrays are borrowed for `'a`, or the first mistake made in building it.
///
/// The lifetime is kept out of the nodes. They need a destructor of their own, and if that had a
/// lifetime, `x = (&x + 1.0).eval()?` would not compile.
#[derive(Clone, Debug)]
pub struct Term<'a> {
    node: Result<Arc<Node>, Box<ArrOgpuErr>>,
    borrow: PhantomData<&'a Memory>,
}

pub(super) struct Node {
    pub kind: Kind,
    pub dtype: DType,
    pub shape: Dims,
    /// `None` if only scalars lie below.
    pub site: Option<&'static Site>,
    pub arguments: SmallVec<[Arc<Node>; 3]>,
}

pub(super) enum Kind {
    Input {
        input: Input,
        offset: u32,
        strides: Dims,
    },
    /// What is in the destination before the store.
    Target,
    Scalar([u8; 8]),
    Compute(Action),
}

pub(super) enum Input {
    /// Valid only while the term's `'a` lasts, which a node that is being dropped may outlive.
    Borrowed(MaybeUninit<DeviceSlice<'static, u8>>),
    Owned(Box<Memory>),
    /// The values are the places themselves.
    Positions,
}

impl Input {
    /// # Safety
    ///
    /// The node was reached from a [`Term`] that is borrowed for as long as the result is used.
    pub unsafe fn source(&self) -> Result<Source<'_>> {
        Ok(match self {
            // SAFETY: it was initialised, and a usable term keeps what it refers to borrowed.
            Self::Borrowed(bytes) => Source::Memory(unsafe { bytes.assume_init_ref() }.clone()),
            Self::Owned(memory) => Source::Memory(memory.bytes()?),
            Self::Positions => Source::Positions,
        })
    }
}

impl<'a> Term<'a> {
    pub(super) fn new(node: Result<Arc<Node>>) -> Self {
        Self { node: node.map_err(Box::new), borrow: PhantomData }
    }

    fn leaf(kind: Kind, dtype: DType, shape: &[u32], site: Option<&'static Site>) -> Self {
        Self::new(Ok(Arc::new(Node {
            kind,
            dtype,
            shape: shape.into(),
            site,
            arguments: SmallVec::new(),
        })))
    }

    fn input(input: Input, site: &'static Site, dtype: DType, layout: &Layout) -> Self {
        let kind =
            Kind::Input { input, offset: layout.offset(), strides: layout.stride()[..].into() };
        Self::leaf(kind, dtype, layout.shape(), Some(site))
    }

    pub(crate) fn load(memory: &'a Memory, layout: &Layout) -> Self {
        match memory.bytes() {
            Ok(bytes) => Self::load_slice(memory.site, memory.dtype, bytes, layout),
            Err(error) => Self::new(Err(error)),
        }
    }

    pub(crate) fn load_slice(
        site: &'static Site,
        dtype: DType,
        bytes: DeviceSlice<'a, u8>,
        layout: &Layout,
    ) -> Self {
        // SAFETY: only the lifetime changes, and the term carries it on.
        let bytes =
            unsafe { mem::transmute::<DeviceSlice<'a, u8>, DeviceSlice<'static, u8>>(bytes) };
        Self::input(Input::Borrowed(MaybeUninit::new(bytes)), site, dtype, layout)
    }

    /// Where `layout` puts each element, as `u32`. No memory is read.
    pub(crate) fn positions(site: &'static Site, layout: &Layout) -> Self {
        Self::input(Input::Positions, site, DType::U32, layout)
    }

    pub(crate) fn target(dtype: DType, shape: &[u32]) -> Self {
        Self::leaf(Kind::Target, dtype, shape, None)
    }

    pub(crate) fn scalar<T: Element>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self::leaf(Kind::Scalar(bytes), T::DTYPE, &[], None)
    }

    /// A half type is widened for each operation and rounded after it, so that fusing changes no result.
    pub(crate) fn apply(op: Op, arguments: impl IntoIterator<Item = Self>) -> Self {
        let arguments: SmallVec<[Self; 3]> = arguments.into_iter().collect();
        let Ok(dtype) = arguments[0].dtype() else { return arguments[0].clone() };
        let widened = arguments.iter().map(|argument| argument.cast(dtype.wide()));
        Self::compute(op.name(), Action::Apply(op), op.output(dtype.wide()), widened)
            .cast(op.output(dtype))
    }

    pub(crate) fn select(condition: Self, if_true: Self, if_false: Self) -> Self {
        let Ok(dtype) = if_true.dtype() else { return if_true };
        Self::compute("select", Action::Select, dtype, [condition, if_true, if_false])
    }

    /// Kernels convert the half types only to and from `f32`. Rounding to odd on the way there keeps
    /// the two roundings from differing from one.
    pub(crate) fn cast(&self, to: DType) -> Self {
        let Some(from) = self.dtype().ok().filter(|&from| from != to) else { return self.clone() };
        if from == DType::F32 || to == DType::F32 || (from.wide(), to.wide()) == (from, to) {
            Self::compute("cast", Action::Cast, to, [self.clone()])
        } else if from.wide() == DType::F32 {
            self.cast(DType::F32).cast(to)
        } else {
            Self::apply(Op::round_to_odd, [self.cast(DType::F64)]).cast(DType::F32).cast(to)
        }
    }

    pub(crate) fn reinterpret(&self, to: DType) -> Self {
        Self::compute("cast", Action::Reinterpret, to, [self.clone()])
    }

    fn compute(
        operation: &'static str,
        action: Action,
        dtype: DType,
        arguments: impl IntoIterator<Item = Self>,
    ) -> Self {
        let build = || {
            let kind = Kind::Compute(action);
            let mut node =
                Node { kind, dtype, shape: Dims::new(), site: None, arguments: SmallVec::new() };
            for argument in arguments {
                let argument = argument.node.map_err(|error| *error)?;
                node.shape = broadcast_shapes(operation, &node.shape, &argument.shape)?;
                if let Some((site, other)) = node.site.zip(argument.site) {
                    site.expect_same(other, operation)?;
                }
                node.site = node.site.or(argument.site);
                node.arguments.push(argument);
            }
            Ok(Arc::new(node))
        };
        Self::new(build())
    }

    pub(super) fn node(&self) -> Result<&Arc<Node>> {
        self.node.as_ref().map_err(|error| (**error).clone())
    }

    pub(crate) fn dtype(&self) -> Result<DType> {
        Ok(self.node()?.dtype)
    }

    pub(crate) fn shape(&self) -> Result<&[u32]> {
        Ok(&self.node()?.shape)
    }

    /// The device of the arrays in the graph, if there are any.
    pub(crate) fn placed(&self) -> Result<Option<&'static Site>> {
        Ok(self.node()?.site)
    }

    pub(crate) fn site(&self) -> Result<&'static Site> {
        self.placed()?.map_or_else(|| crate::ArrOgpuModule::default().site(), Ok)
    }
}

impl Dense {
    pub fn into_term(self) -> Term<'static> {
        let (site, dtype) = (self.memory.site, self.memory.dtype);
        Term::input(Input::Owned(Box::new(self.memory)), site, dtype, &self.layout)
    }
}

/// A node, with the places of its arguments in the same list.
pub(super) type Listed<'n> = (&'n Arc<Node>, SmallVec<[usize; 3]>);

/// Each node below `root` once, arguments first. It uses no recursion, so any depth will do.
pub(super) fn in_order(root: &Arc<Node>) -> Vec<Listed<'_>> {
    let (mut order, mut shared) = (Vec::new(), HashMap::new());
    let mut path: Vec<Listed<'_>> = vec![(root, SmallVec::new())];
    // A node with one owner is reached once, and needs no looking up.
    let is_shared = |node: &Arc<Node>| Arc::strong_count(node) > 1;
    while let Some((node, mut places)) = path.pop() {
        if let Some(next) = node.arguments.get(places.len()) {
            let known = is_shared(next).then(|| shared.get(&Arc::as_ptr(next)).copied()).flatten();
            places.extend(known);
            path.push((node, places));
            path.extend(known.is_none().then_some((next, SmallVec::new())));
            continue;
        }
        if let Some((_, parents_places)) = path.last_mut() {
            parents_places.push(order.len());
            shared.extend(is_shared(node).then_some((Arc::as_ptr(node), order.len())));
        }
        order.push((node, places));
    }
    order
}

/// The derived destructor would recurse, and overflow the stack on a deep expression.
impl Drop for Node {
    fn drop(&mut self) {
        let mut orphans = mem::take(&mut self.arguments);
        while let Some(orphan) = orphans.pop() {
            if let Some(mut node) = Arc::into_inner(orphan) {
                orphans.append(&mut node.arguments);
            }
        }
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Node<{}>({:?})", self.dtype, self.shape)
    }
}
