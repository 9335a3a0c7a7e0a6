//! An array of records whose copies share memory, so that a snapshot of an index costs next to nothing.
//!
//! The records lie in pages. A clone shares every page, and writing to a shared page copies it first.
//! Pages are cut from large blocks, which can lie on huge pages or in a mapped file. One that no clone
//! holds any longer is used again, so memory stays level however long the changes go on.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{self, Mutex};
use std::{fmt, ptr, slice};

use super::Shared;
use super::column::Column;
use crate::driver::Pod;
use crate::driver::internal::Aligned;
use crate::driver::internal::lock;
use crate::error::Result;

/// The records in a page. Fewer would make a write copy less, and the table of pages outgrow the cache.
pub const PAGE: usize = 32;
/// The pages in a group. A clone copies a pointer for each group, and a write one for each of its pages.
const GROUP: usize = 64;
/// A new block has at least one page for this many that are there already.
const PAGES_PER_SPARE: usize = 8;

/// Records of `width` elements each, numbered from 0.
#[derive(Clone)]
pub struct Paged<T> {
    groups: Vec<Shared<Group<T>>>,
    width: usize,
    len: usize,
    /// Enough for `len` records, and for any that have been reserved.
    pages: usize,
    /// This many records lie in order from `first`, in one block. They are found without the table of
    /// pages, so an array pays for that only from the first page that has been copied.
    contiguous_len: usize,
    first: Start<T>,
    pool: sync::Arc<Pool<T>>,
}

#[derive(Clone)]
struct Group<T> {
    /// Where each of `pages` starts, so that a read need not look at the page's own record.
    starts: [Start<T>; GROUP],
    pages: Vec<Shared<Page<T>>>,
}

#[derive(Clone, Copy)]
struct Start<T>(*mut T);

// SAFETY: it is read only through `&Paged`, and written only through a `&mut Paged` that alone holds
// the page, as a `Vec`'s elements are.
unsafe impl<T: Send + Sync> Send for Start<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Start<T> {}

/// Exclusive ownership of one page's memory.
struct PageMemory<T> {
    start: Start<T>,
    block: sync::Arc<Block<T>>,
}

/// A page that is in use. The option is `None` only while it is being dropped.
struct Page<T>(Option<PageMemory<T>>);

struct Block<T> {
    _memory: Column<T>,
    is_writable: bool,
    /// Where its unused pages go. A block of one page has no need, and is freed.
    pool: Option<Sender<PageMemory<T>>>,
}

/// The unused pages. A reader that drops a snapshot sends them here, and only a writer takes the lock.
struct Pool<T> {
    sender: Sender<PageMemory<T>>,
    receiver: Mutex<Receiver<PageMemory<T>>>,
}

impl<T> PageMemory<T> {
    fn release(self) {
        if let Some(pool) = self.block.pool.clone() {
            // If the pool has gone, so has the last array that could use the page.
            drop(pool.send(self));
        }
    }
}

impl<T> Drop for Page<T> {
    fn drop(&mut self) {
        if let Some(memory) = self.0.take() {
            memory.release();
        }
    }
}

impl<T: Pod> Paged<T> {
    /// An array with no records.
    pub fn new(width: usize) -> Self {
        let (sender, receiver) = channel();
        let pool = sync::Arc::new(Pool { sender, receiver: receiver.into() });
        let first = Start(ptr::null_mut());
        Self { groups: Vec::new(), width, len: 0, pages: 0, contiguous_len: 0, first, pool }
    }

    /// The `len` records that `column` holds, used where they lie.
    pub fn from_column(column: Column<T>, width: usize, len: usize) -> Result<Self> {
        assert_eq!(Some(column.len()), len.checked_mul(width), "a column holds whole records");
        let mut this = Self::new(width);
        let whole = len / PAGE;
        let rest = column[whole * PAGE * width..].to_vec();
        for memory in this.cut(column, whole) {
            this.push_page(memory);
        }
        this.len = whole * PAGE;
        if len > this.len {
            let memory = this.allocate(1)?;
            this.push_page(memory);
            this.extend(&rest, len % PAGE)?;
        }
        Ok(this)
    }

    /// The number of records.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The elements in a record.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// One record.
    #[inline(always)]
    pub fn get(&self, index: usize) -> &[T] {
        assert!(index < self.len, "a record is out of range");
        if index < self.contiguous_len {
            // SAFETY: the record lies there, in a page that `self` holds, as below.
            return unsafe {
                slice::from_raw_parts(self.first.0.add(index * self.width), self.width)
            };
        }
        let page = index / PAGE;
        // SAFETY: there is a page for each record below `len`, which `self` keeps alive. Nothing
        // writes to it while this array holds it and is borrowed.
        unsafe {
            let start = self.groups.get_unchecked(page / GROUP).starts[page % GROUP].0;
            slice::from_raw_parts(start.add(index % PAGE * self.width), self.width)
        }
    }

    /// The first element of a record, which is all of it if the width is 1.
    #[inline(always)]
    pub fn at(&self, index: usize) -> &T {
        &self.get(index)[0]
    }

    /// All of a page. Past the last record it holds zeros, or the values of some earlier record.
    #[inline(always)]
    pub fn page(&self, page: usize) -> &[T] {
        assert!(page < self.pages, "a page is out of range");
        let start = self.groups[page / GROUP].starts[page % GROUP].0;
        // SAFETY: as for `get`. Every page has room for `PAGE` records, and blocks are initialised.
        unsafe { slice::from_raw_parts(start, PAGE * self.width) }
    }

    /// Consecutive `records` as one slice, which is a copy unless they lie so in one block.
    pub fn contiguous(&self, records: Range<usize>) -> Result<Cow<'_, [T]>> {
        let pages = records.start / PAGE..records.end.div_ceil(PAGE);
        let page_len = PAGE * self.width;
        let skipped = records.start % PAGE * self.width;
        let len = records.len() * self.width;
        if len == 0 {
            return Ok(Cow::Borrowed(&[]));
        }
        let first = self.memory_of(pages.start);
        let follows = |(count, page): (usize, usize)| {
            let memory = self.memory_of(page);
            sync::Arc::ptr_eq(&memory.block, &first.block)
                && memory.start.0 == first.start.0.wrapping_add(count * page_len)
        };
        if pages.clone().enumerate().all(follows) {
            // SAFETY: the range lies within these pages, which are adjacent in one allocation, and
            // each is alive and unchanging as in `get`.
            return Ok(Cow::Borrowed(unsafe {
                slice::from_raw_parts(first.start.0.add(skipped), len)
            }));
        }
        let mut copy = crate::driver::internal::vec_with_capacity(len)?;
        for page in pages {
            let values = &self.page(page)[if copy.is_empty() { skipped } else { 0 }..];
            copy.extend_from_slice(&values[..values.len().min(len - copy.len())]);
        }
        Ok(Cow::Owned(copy))
    }

    /// One record, to change. This fails only if its page is shared, and there is no memory for a copy.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Result<&mut [T]> {
        assert!(index < self.len, "a record is out of range");
        let start = self.make_unique(index / PAGE)?;
        // SAFETY: only this array holds the page, and it is borrowed exclusively.
        Ok(unsafe { slice::from_raw_parts_mut(start.add(index % PAGE * self.width), self.width) })
    }

    /// Sets the first element of a record.
    #[inline]
    pub fn set(&mut self, index: usize, value: T) -> Result<()> {
        self.get_mut(index).map(|record| record[0] = value)
    }

    /// Sets the record `to` to the values of the record `from`.
    pub fn copy_record(&mut self, from: usize, to: usize) -> Result<()> {
        let target = self.get_mut(to)?.as_mut_ptr();
        if from != to {
            // SAFETY: the records differ, and `target` is a whole one that only this array holds.
            unsafe { ptr::copy_nonoverlapping(self.get(from).as_ptr(), target, self.width) };
        }
        Ok(())
    }

    /// Several records, to change at once. Their `indexes` must be strictly ascending.
    pub fn records_mut(&mut self, indexes: impl Iterator<Item = usize>) -> Result<Vec<&mut [T]>> {
        let mut records = Vec::new();
        let mut least = 0;
        for index in indexes {
            assert!(least <= index && index < self.len, "records must rise, and be in range");
            least = index + 1;
            let start = self.make_unique(index / PAGE)?;
            // SAFETY: as for `get_mut`. The records differ, and a page that is owned does not move.
            records.push(unsafe {
                slice::from_raw_parts_mut(start.add(index % PAGE * self.width), self.width)
            });
        }
        Ok(records)
    }

    /// Whole `pages`, to change at once.
    pub fn pages_mut(&mut self, pages: Range<usize>) -> Result<Vec<&mut [T]>> {
        let len = PAGE * self.width;
        // SAFETY: only this array holds each page, they differ, and it is borrowed exclusively.
        let whole = |start| unsafe { slice::from_raw_parts_mut(start, len) };
        pages.map(|page| self.make_unique(page).map(whole)).collect()
    }

    /// Makes room for `more` records. Until the next clone, adding and writing them cannot fail.
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let needed = self.len.saturating_add(more).div_ceil(PAGE);
        for page in self.len / PAGE..self.pages.min(needed) {
            self.make_unique(page)?;
        }
        while self.pages < needed {
            let memory =
                self.take_memory((needed - self.pages).max(self.pages / PAGES_PER_SPARE))?;
            self.push_page(memory);
        }
        Ok(())
    }

    /// Adds `more` records, whose values are still to be written.
    pub fn grow(&mut self, more: usize) -> Result<()> {
        self.reserve(more)?;
        self.len += more;
        Ok(())
    }

    /// Adds the `count` records in `values`.
    pub fn extend(&mut self, mut values: &[T], count: usize) -> Result<()> {
        let first = self.len;
        let width = self.width;
        self.grow(count)?;
        let mut skipped = first % PAGE * width;
        if count > 0 {
            for page in self.pages_mut(first / PAGE..(first + count).div_ceil(PAGE))? {
                let (part, rest) = values.split_at(values.len().min(page.len() - skipped));
                page[skipped..][..part.len()].copy_from_slice(part);
                values = rest;
                skipped = 0;
            }
        }
        Ok(())
    }

    fn memory_of(&self, page: usize) -> &PageMemory<T> {
        let page = &self.groups[page / GROUP].pages[page % GROUP];
        page.0.as_ref().expect("a page has its memory until it is dropped")
    }

    /// Copies `page` if it is shared or read-only, and gives its start.
    #[inline]
    fn make_unique(&mut self, page: usize) -> Result<*mut T> {
        let is_writable = self.memory_of(page).block.is_writable;
        let held = &mut unshared(&mut self.groups[page / GROUP]).pages[page % GROUP];
        if !is_writable || Shared::get_mut(held).is_none() {
            let copy = self.take_memory(1)?;
            let values = self.page(page);
            // SAFETY: `copy` exclusively owns the memory of a whole page, which is writable.
            unsafe { ptr::copy_nonoverlapping(values.as_ptr(), copy.start.0, values.len()) };
            let group = unshared(&mut self.groups[page / GROUP]);
            group.starts[page % GROUP] = copy.start;
            group.pages[page % GROUP] = Shared::new(Page(Some(copy)));
            self.contiguous_len = self.contiguous_len.min(page * PAGE);
        }
        Ok(self.memory_of(page).start.0)
    }

    fn push_page(&mut self, memory: PageMemory<T>) {
        if self.pages == 0 {
            self.first = memory.start;
            self.contiguous_len = PAGE;
        } else if self.contiguous_len == self.pages * PAGE
            && sync::Arc::ptr_eq(&memory.block, &self.memory_of(0).block)
            && memory.start.0 == self.first.0.wrapping_add(self.contiguous_len * self.width)
        {
            self.contiguous_len += PAGE;
        }
        if self.pages.is_multiple_of(GROUP) {
            let starts = [Start(ptr::null_mut()); GROUP];
            self.groups.push(Shared::new(Group { starts, pages: Vec::new() }));
        }
        let group = unshared(&mut self.groups[self.pages / GROUP]);
        group.starts[self.pages % GROUP] = memory.start;
        group.pages.push(Shared::new(Page(Some(memory))));
        self.pages += 1;
    }

    /// A writable page: an unused one, or else the first of a new block of `block_pages`.
    fn take_memory(&self, block_pages: usize) -> Result<PageMemory<T>> {
        let unused = lock(&self.pool.receiver).try_recv();
        unused.or_else(|_| self.allocate(block_pages))
    }

    /// The first page of a new block. The others go to the pool.
    fn allocate(&self, pages: usize) -> Result<PageMemory<T>> {
        let memory = Aligned::zeroed(pages.saturating_mul(PAGE).saturating_mul(self.width))?;
        let mut pieces = self.cut(memory.into(), pages);
        let first = pieces.next().expect("a block has a page");
        pieces.for_each(PageMemory::release);
        Ok(first)
    }

    /// The first `pages` pages of `memory`, which holds at least that many.
    fn cut(
        &self,
        mut memory: Column<T>,
        pages: usize,
    ) -> impl Iterator<Item = PageMemory<T>> + use<T> {
        let writable = memory.as_owned_mut().map(<[T]>::as_mut_ptr);
        let start = writable.unwrap_or_else(|| memory.as_ptr().cast_mut());
        let len = PAGE.saturating_mul(self.width);
        let is_writable = writable.is_some();
        let pool = (is_writable && pages > 1).then(|| self.pool.sender.clone());
        let block = sync::Arc::new(Block { _memory: memory, is_writable, pool });
        (0..pages).map(move |page| PageMemory {
            start: Start(start.wrapping_add(page * len)),
            block: block.clone(),
        })
    }
}

/// The group, copied first if another array holds it too.
#[inline]
fn unshared<T: Pod>(group: &mut Shared<Group<T>>) -> &mut Group<T> {
    if Shared::get_mut(group).is_none() {
        *group = Shared::new(Group::clone(group));
    }
    Shared::get_mut(group).expect("it has just been copied")
}

impl<T> fmt::Debug for Paged<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Paged").field("len", &self.len).field("width", &self.width).finish()
    }
}
