//! The three ways that an [`ArrayBase`](super::ArrayBase) holds its memory.

use std::marker::PhantomData;
use std::sync::Arc;

use super::GpuArray;
use super::memory::Memory;
use crate::Element;

/// How an array or view holds its elements. Use it to be generic over all three:
/// `fn f<S: Storage<Element = f32>>(a: &ArrayBase<S>)`.
pub trait Storage: Sealed + Send + Sync {
    /// The element type.
    type Element: Element;
    /// What a view of this holds.
    type View<'s>: Storage<Element = Self::Element> + Clone
    where
        Self: 's;

    #[doc(hidden)]
    fn view(&self) -> Self::View<'_>;

    /// A view's storage that owns a copy.
    #[doc(hidden)]
    fn view_of_copy(&self, copy: Memory) -> Self::View<'_>;
}

/// Storage that can be written.
pub trait StorageMut: Storage {
    #[doc(hidden)]
    fn memory_mut(&mut self) -> &mut Memory;
}

pub trait Sealed {
    fn memory(&self) -> &Memory;
}

/// The storage of a [`GpuArray`].
#[derive(Debug)]
pub struct Owned<T> {
    pub(super) memory: Memory,
    element: PhantomData<T>,
}

/// The storage of a [`GpuArrayView`](super::GpuArrayView).
#[derive(Debug)]
pub struct Borrowed<'a, A>(Source<'a>, PhantomData<fn() -> A>);

#[derive(Clone, Debug)]
enum Source<'a> {
    Array(&'a Memory),
    /// From a reshape that no strides could do.
    Copy(Arc<Memory>),
}

/// The storage of a [`GpuArrayViewMut`](super::GpuArrayViewMut).
#[derive(Debug)]
pub struct BorrowedMut<'a, A>(&'a mut Memory, PhantomData<fn() -> A>);

impl<T> Owned<T> {
    pub(super) fn new(memory: Memory) -> Self {
        Self { memory, element: PhantomData }
    }
}

impl<'a, A> Borrowed<'a, A> {
    pub(super) fn new(memory: &'a Memory) -> Self {
        Self(Source::Array(memory), PhantomData)
    }

    fn owning(copy: Memory) -> Self {
        Self(Source::Copy(Arc::new(copy)), PhantomData)
    }
}

impl<A> Clone for Borrowed<'_, A> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<'a, A> BorrowedMut<'a, A> {
    pub(super) fn new(memory: &'a mut Memory) -> Self {
        Self(memory, PhantomData)
    }
}

impl<T> Sealed for Owned<T> {
    fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl<T: Element> Storage for Owned<T> {
    type Element = T;
    type View<'s> = Borrowed<'s, GpuArray<T>>;

    fn view(&self) -> Self::View<'_> {
        Borrowed::new(&self.memory)
    }

    fn view_of_copy(&self, copy: Memory) -> Self::View<'_> {
        Borrowed::owning(copy)
    }
}

impl<T: Element> StorageMut for Owned<T> {
    fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }
}

impl<A> Sealed for Borrowed<'_, A> {
    fn memory(&self) -> &Memory {
        match &self.0 {
            Source::Array(memory) => memory,
            Source::Copy(memory) => memory,
        }
    }
}

impl<T: Element> Storage for Borrowed<'_, GpuArray<T>> {
    type Element = T;
    type View<'s>
        = Self
    where
        Self: 's;

    fn view(&self) -> Self {
        self.clone()
    }

    fn view_of_copy(&self, copy: Memory) -> Self {
        Self::owning(copy)
    }
}

impl<A> Sealed for BorrowedMut<'_, A> {
    fn memory(&self) -> &Memory {
        self.0
    }
}

impl<T: Element> Storage for BorrowedMut<'_, GpuArray<T>> {
    type Element = T;
    type View<'s>
        = Borrowed<'s, GpuArray<T>>
    where
        Self: 's;

    fn view(&self) -> Self::View<'_> {
        Borrowed::new(self.0)
    }

    fn view_of_copy(&self, copy: Memory) -> Self::View<'_> {
        Borrowed::owning(copy)
    }
}

impl<T: Element> StorageMut for BorrowedMut<'_, GpuArray<T>> {
    fn memory_mut(&mut self) -> &mut Memory {
        self.0
    }
}
