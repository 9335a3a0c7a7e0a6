//! The three ways that an [`ArrayBase`](super::ArrayBase) holds its memory. They are zero-sized
//! markers for the borrow checker.

use std::marker::PhantomData;

use super::GpuArray;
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
}

/// Storage that can be written.
pub trait StorageMut: Storage {}

pub trait Sealed {}

/// The storage of a [`GpuArray`].
#[derive(Debug)]
pub struct Owned<T>(PhantomData<T>);

/// The storage of a [`GpuArrayView`](super::GpuArrayView).
#[derive(Debug)]
pub struct Borrowed<'a, A>(PhantomData<&'a ()>, PhantomData<fn() -> A>);

/// The storage of a [`GpuArrayViewMut`](super::GpuArrayViewMut).
#[derive(Debug)]
pub struct BorrowedMut<'a, A>(PhantomData<&'a mut ()>, PhantomData<fn() -> A>);

impl<A> Clone for Borrowed<'_, A> {
    fn clone(&self) -> Self {
        Self(PhantomData, PhantomData)
    }
}

impl<T> Sealed for Owned<T> {}
impl<A> Sealed for Borrowed<'_, A> {}
impl<A> Sealed for BorrowedMut<'_, A> {}

impl<T: Element> Storage for Owned<T> {
    type Element = T;
    type View<'s> = Borrowed<'s, GpuArray<T>>;
}

impl<T: Element> Storage for Borrowed<'_, GpuArray<T>> {
    type Element = T;
    type View<'s>
        = Self
    where
        Self: 's;
}

impl<T: Element> Storage for BorrowedMut<'_, GpuArray<T>> {
    type Element = T;
    type View<'s>
        = Borrowed<'s, GpuArray<T>>
    where
        Self: 's;
}

impl<T: Element> StorageMut for Owned<T> {}
impl<T: Element> StorageMut for BorrowedMut<'_, GpuArray<T>> {}
