//! The structures that the scheduler shares with compiled kernels. `runtime.hpp` mirrors them.

use super::fiber::Switch;

/// How many ranges of addresses a kernel can touch without asking again.
pub const WINDOWS: usize = 16;

/// What `EMULATOR_EXPORT` says of a kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    /// The body of a fiber: it runs a thread, reports its exit, and when resumed runs another.
    pub entry: usize,
    pub max_threads: usize,
    pub parameter_count: usize,
    pub parameter_sizes: *const usize,
    pub mailbox: *mut Mailbox,
    /// The module's first address. Its constants lie between there and `shared_start`.
    pub module_start: usize,
    pub shared_start: usize,
    pub shared_end: usize,
}

#[repr(C)]
pub struct Mailbox {
    pub thread: [u32; 3],
    pub block: [u32; 3],
    pub block_size: [u32; 3],
    pub grid_size: [u32; 3],
    pub lane: usize,
    pub arguments: *const *const u128,
    pub switch: Option<Switch>,
    /// The stack pointers of the two sides, each saved when it switches away.
    pub fiber: usize,
    pub scheduler: usize,
    pub request: Request,
    pub reply: u64,
    pub windows: [Window; WINDOWS],
}

/// A range of addresses that a kernel may access without asking the scheduler.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Window {
    pub start: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Request {
    pub kind: Kind,
    /// The line of the source, for a barrier or a fault.
    pub line: u32,
    /// The lanes that take part in a warp's operation.
    pub mask: u32,
    /// The lane that a shuffle reads, or the size of an access.
    pub operand: u32,
    /// The value or predicate that the thread contributes, or the address of an access.
    pub value: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
#[expect(dead_code, reason = "the C++ side constructs them")]
pub enum Kind {
    #[default]
    Exit,
    Read,
    Write,
    /// A barrier for the whole block. The reply counts the predicates that hold.
    Barrier,
    /// A vote within a warp, which also serves as its barrier. The reply has a bit for each
    /// predicate that holds.
    Vote,
    Shuffle,
    Misaligned,
    BadIndex,
    BadArithmetic,
    Trap,
}
