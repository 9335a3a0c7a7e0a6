//! Stacks for the threads of a block, and the switch between them.

use std::arch::naked_asm;
use std::ops::Range;
use std::sync::LazyLock;

use crate::cuda::pages::Pages;

/// One for each thread of the largest block.
pub const STACKS: usize = 1024;
/// Far more than a kernel that keeps to registers needs. The odd cache line keeps the tops of the
/// stacks from all falling into one cache set.
const STACK_BYTES: usize = (256 << 10) + 64;
/// The callee-saved registers, which [`switch`] keeps on the stack.
const SAVED_REGISTERS: usize = 6;

pub type Switch = unsafe extern "C" fn(*mut usize, usize);

/// Saves the stack pointer in `save`, and carries on from `resume`.
///
/// # Safety
///
/// `resume` came from [`start`] or was saved by this function, and has not been resumed since.
#[unsafe(naked)]
pub unsafe extern "C" fn switch(save: *mut usize, resume: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp",
        "mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp",
        // Not `ret`, which the processor would predict wrongly every time.
        "pop rax; jmp rax",
    )
}

/// The addresses of all the stacks.
pub fn stacks() -> Range<usize> {
    static PAGES: LazyLock<Pages> = LazyLock::new(|| {
        let pages = Pages::reserve(STACKS * STACK_BYTES).expect("address space for the stacks");
        pages.set_accessible(true);
        pages
    });
    PAGES.range()
}

/// Prepares stack `index` so that switching to the result calls `entry`, which must not return.
///
/// # Safety
///
/// No other thread is using the stacks. Whatever was on this one is lost.
pub unsafe fn start(index: usize, entry: usize) -> usize {
    assert!(index < STACKS);
    let top = (stacks().start + (index + 1) * STACK_BYTES) as *mut usize;
    // SAFETY: These words lie within the stack. The one above `entry` stands for a return address,
    // which gives the alignment that a function expects.
    unsafe {
        top.sub(2).write(entry);
        top.sub(2 + SAVED_REGISTERS) as usize
    }
}
