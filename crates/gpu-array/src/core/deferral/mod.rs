//! Elementwise work that has not run yet, and when it does.
//!
//! A pending array's storage holds a [`Node`], whose arguments may be pending too. To read it,
//! [`lowering`] turns the graph into one program. These rules keep that from changing any meaning:
//!
//! 1. Only elementwise operations are deferred, and folds of rows that keep their axis. On the CPU,
//!    small arrays are computed at once.
//! 2. Shapes and types are checked at the call. Only a failure of the device or of memory comes later.
//! 3. Storage knows its pending readers, and computes them before it is written or exported.
//! 4. Foreign or exported memory, which may change at any time, is read at once.
//! 5. A graph's size is capped, and so is the memory that only pending work keeps alive ([`pinning`]).
//! 6. A node is stored the second time that it is computed.
//!
//! Typed expressions use the same nodes, but the borrow checker does the work of rules 3 and 4, and
//! their users say when to compute.

mod access;
mod graph;
mod lowering;
mod pinning;

use std::sync::{Arc, Weak};

pub(super) use graph::{Argument, Node, Operation};
use lowering::Lowering;

use super::storage::Storage;
use super::{Dense, DynArray};
use crate::DType;
use crate::error::Result;
use crate::kernels::map;
use crate::kernels::program::{Action, Program};
use crate::kernels::reduce::Reduced;
use crate::layout::Layout;

impl DynArray {
    /// Computes whatever is deferred in the array. A GPU only queues that work.
    #[inline]
    pub fn evaluate(&self) -> Result<()> {
        self.check()?;
        self.storage.evaluate()
    }

    /// Whether the elements have yet to be computed.
    #[inline]
    pub fn is_deferred(&self) -> bool {
        self.storage.is_pending()
    }

    /// The values as `dtype`, in a new array.
    pub(crate) fn to_dense(&self, dtype: DType) -> Result<Dense> {
        let dense = self.local().converted(dtype)?.fill_new(false)?;
        Ok(Dense { factory: self.factory(), ..dense })
    }

    pub(crate) fn computed_copy(&self) -> Result<Self> {
        self.check()?;
        Ok(self.fill_new(false)?.finish())
    }

    /// The array if it is contiguous and of `dtype`, and otherwise a copy that is.
    pub(crate) fn packed(&self, dtype: DType) -> Result<Self> {
        if self.layout()?.is_contiguous() && self.dtype == dtype {
            return Ok(self.clone());
        }
        Ok(self.to_dense(dtype)?.finish())
    }

    /// Writes `value`, which is of this array's type and broadcasts to its shape. The array must be
    /// writable.
    pub(super) fn store(&self, value: &Self) -> Result<()> {
        assert!(self.is_writable);
        self.evaluate()?;
        if self.is_empty() {
            return Ok(());
        }
        // Retry if the value overlaps the array, or if another thread changed the graph before it
        // was locked.
        let mut copy = None;
        loop {
            self.storage.evaluate_readers(usize::MAX)?;
            let mut lowering =
                Lowering::for_storing(copy.as_ref().unwrap_or(value), self.shape(), false)?;
            if !lowering.read_in_place(self) {
                copy = Some(value.computed_copy()?);
                continue;
            }
            let locks = lowering.lock(Some(&self.storage));
            if lowering.is_current() && !self.storage.has_pending_readers() {
                let program = lowering.program(&locks, Some(&self.layout.within_span()))?;
                // SAFETY: the lock keeps other threads out, and no input overlaps this part.
                return map::store(program, unsafe { self.storage.bytes_mut(self.byte_span()) }?);
            }
        }
    }

    /// Calls `run` on the values as a program, which folds no rows. The array is not empty.
    pub(super) fn with_program<R>(&self, run: impl FnOnce(Program<'_>) -> Result<R>) -> Result<R> {
        loop {
            let lowering = Lowering::for_reducing(self)?;
            let locks = lowering.lock(None);
            if lowering.is_current() {
                return run(lowering.program(&locks, None)?);
            }
        }
    }

    /// Computes the values into a new row-major buffer. `is_kept` says that the result is to become
    /// the array's own elements.
    fn fill_new(&self, is_kept: bool) -> Result<Dense> {
        self.mode.checked_len(self.shape())?;
        if self.is_empty() {
            return self.factory().dense(self.dtype, self.shape());
        }
        loop {
            let lowering = Lowering::for_storing(self, self.shape(), is_kept)?;
            let mut dense = self.factory().dense(self.dtype, self.shape())?;
            let locks = lowering.lock(None);
            if lowering.is_current() {
                map::store(
                    lowering.program(&locks, Some(&dense.layout))?,
                    dense.buffer.as_slice_mut(),
                )?;
                return Ok(dense);
            }
        }
    }
}

impl Storage {
    #[inline]
    pub(in crate::core) fn evaluate(self: &Arc<Self>) -> Result<()> {
        match self.node() {
            Some(node) => self.compute(&node),
            None => Ok(()),
        }
    }

    fn compute(self: &Arc<Self>, node: &Node) -> Result<()> {
        let result = match (&node.operation, &node.arguments[..]) {
            (&Operation::Step(Action::FoldRow(fold)), [Argument::Array(rows)]) => {
                rows.fold_now(fold, Reduced::Rows, &node.shape)?
            }
            _ => {
                let storage = self.clone();
                let layout = Layout::dense(&node.shape);
                DynArray { storage, layout, dtype: node.dtype, is_writable: false, mode: node.mode }
                    .fill_new(true)?
            }
        };
        self.complete(result.buffer);
        if self.has_pending_readers() {
            pinning::track(self);
        }
        Ok(())
    }

    /// Computes the arrays that have yet to read this one, if they have at most `max_len` elements.
    #[inline]
    pub(in crate::core) fn evaluate_readers(&self, max_len: usize) -> Result<()> {
        for reader in self.readers().iter().rev() {
            let Some((storage, node)) = still_pending(reader) else { continue };
            if node.len() > max_len {
                continue;
            }
            // Its own readers go first. They fuse it, and may have been all that kept it alive.
            storage.evaluate_readers(node.len())?;
            drop((storage, node));
            if let Some(storage) = reader.upgrade() {
                storage.evaluate()?;
            }
        }
        Ok(())
    }

    #[inline]
    fn has_pending_readers(&self) -> bool {
        self.readers().iter().any(|reader| still_pending(reader).is_some())
    }
}

fn still_pending(storage: &Weak<Storage>) -> Option<(Arc<Storage>, Arc<Node>)> {
    let storage = storage.upgrade()?;
    let node = storage.node()?;
    Some((storage, node))
}
