//! Schedules the threads of one block through barriers, votes and shuffles.
//!
//! The schedule is as unfair as CUDA allows, to bring out missing synchronisation. Each thread runs
//! alone until it must wait, and each warp runs to the block's next barrier before another starts.

use super::mailbox::{Kind, Request};
use super::processor::Processor;
use crate::cuda::memory::POISON;
use crate::cuda::settings::SETTINGS;
use crate::cuda::status::{Result, require, violation};

const WARP: usize = 32;

#[derive(Clone, Copy)]
struct Thread {
    /// What it waits for, or that it has exited, unless it has a reply.
    request: Request,
    /// What it will be resumed with, if it is ready to run.
    reply: Option<u64>,
}

impl Thread {
    fn is_at(&self, kind: Kind) -> bool {
        self.reply.is_none() && self.request.kind == kind
    }

    fn waits_for_warp(&self) -> bool {
        self.is_at(Kind::Vote) || self.is_at(Kind::Shuffle)
    }
}

pub fn run_block(processor: &mut Processor, size: usize) -> Result {
    let order = SETTINGS.order;
    let mut threads = vec![Thread { request: Request::default(), reply: Some(0) }; size];
    loop {
        for first in order.indices(size.div_ceil(WARP)).map(|warp| warp * WARP) {
            let warp = &mut threads[first..size.min(first + WARP)];
            loop {
                for lane in order.indices(warp.len()) {
                    if let Some(reply) = warp[lane].reply.take() {
                        warp[lane].request = processor.resume(first + lane, lane, reply)?;
                    }
                }
                if !release_warp(warp)? {
                    break;
                }
            }
        }
        if threads.iter().all(|thread| thread.is_at(Kind::Exit)) {
            return Ok(());
        }
        release_block(&mut threads)?;
    }
}

/// The lanes that satisfy `test`, as a mask.
fn lanes(warp: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    warp.iter().enumerate().fold(0, |mask, (lane, thread)| mask | u32::from(test(thread)) << lane)
}

/// Answers each vote and shuffle at which all its lanes have arrived. Says whether there was one.
fn release_warp(warp: &mut [Thread]) -> Result<bool> {
    let mut released = false;
    for lane in 0..warp.len() {
        if !warp[lane].waits_for_warp() {
            continue;
        }
        let Request { kind, mask, line, .. } = warp[lane].request;
        let live = mask & lanes(warp, |thread| !thread.is_at(Kind::Exit));
        require!(
            mask >> lane & 1 == 1,
            LaunchFailed,
            "line {line}: lane {lane} is not in its own mask {mask:#x}"
        );
        require!(
            kind == Kind::Vote || live == mask,
            LaunchFailed,
            "line {line}: a shuffle names lanes {:#x}, which have exited or do not exist",
            mask & !live
        );
        if live & !lanes(warp, |thread| thread.is_at(kind) && thread.request.mask == mask) != 0 {
            continue;
        }
        let is_member = |lane: usize| live >> lane & 1 == 1;
        let votes = live & lanes(warp, |thread| thread.request.value != 0);
        for member in (0..warp.len()).filter(|&lane| is_member(lane)) {
            let source = warp[member].request.operand as usize;
            warp[member].reply = Some(match kind {
                Kind::Vote => votes.into(),
                _ if is_member(source) => warp[source].request.value,
                // CUDA leaves the value from a lane outside the mask undefined.
                _ => POISON,
            });
        }
        released = true;
    }
    Ok(released)
}

/// With no thread able to run, they must all be at one barrier, which this opens.
fn release_block(threads: &mut [Thread]) -> Result {
    if let Some(stuck) = threads.iter().find(|thread| thread.waits_for_warp()) {
        let Request { line, mask, .. } = stuck.request;
        violation!(LaunchFailed, "line {line}: deadlock: not all of the lanes {mask:#x} arrive");
    }
    let waiting = threads.iter().find(|thread| !thread.is_at(Kind::Exit));
    let line = waiting.expect("some thread has not exited").request.line;
    let is_there = |thread: &&Thread| thread.is_at(Kind::Barrier) && thread.request.line == line;
    let arrived = threads.iter().filter(is_there).count();
    let all = threads.len();
    require!(
        arrived == all,
        LaunchFailed,
        "line {line}: only {arrived} of {all} threads reach the barrier"
    );
    let count = threads.iter().filter(|thread| thread.request.value != 0).count();
    for thread in threads {
        thread.reply = Some(count as u64);
    }
    Ok(())
}
