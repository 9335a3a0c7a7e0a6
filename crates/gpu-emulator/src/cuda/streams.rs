//! The queues of work behind streams.
//!
//! Work runs as late as CUDA allows: when the host waits for it, directly or through events. Code
//! that forgets to wait therefore sees a stale answer every time, not once in a while.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::memory::Memory;
use super::status::Result;
use super::table::Handle;

pub type Job = Box<dyn FnOnce(&mut Memory) -> Result + Send>;

pub struct Work {
    /// For the message if it faults.
    pub name: String,
    /// Values that may be addresses of device memory that the job uses.
    pub addresses: Vec<usize>,
    pub job: Job,
}

/// The moment at which a stream has finished its first `steps` steps.
#[derive(Clone, Copy)]
pub struct StreamPosition {
    stream: Handle,
    steps: usize,
}

pub enum Step {
    Run(Work),
    Await(StreamPosition),
}

struct Queue {
    device: usize,
    taken: usize,
    pending: VecDeque<Step>,
}

/// A queue outlives its stream's handle, as work on a destroyed stream still completes.
#[derive(Default)]
pub struct Queues(BTreeMap<Handle, Queue>);

impl Queues {
    pub fn push(&mut self, device: usize, stream: Handle, step: Step) {
        let empty = || Queue { device, taken: 0, pending: VecDeque::new() };
        self.0.entry(stream).or_insert_with(empty).pending.push_back(step);
    }

    /// The end of all that has been queued on `stream`.
    pub fn end(&self, stream: Handle) -> StreamPosition {
        let steps = self.0.get(&stream).map_or(0, |queue| queue.taken + queue.pending.len());
        StreamPosition { stream, steps }
    }

    /// The ends of the queues on `device`.
    pub fn ends(&self, device: usize) -> Vec<StreamPosition> {
        let queues = self.0.iter().filter(|(_, queue)| queue.device == device);
        queues.map(|(&stream, _)| self.end(stream)).collect()
    }

    /// Takes the next step on the way to `point`, with the device that it is for.
    pub fn take(&mut self, point: StreamPosition) -> Option<(usize, Step)> {
        let queue = self.0.get_mut(&point.stream).filter(|queue| queue.taken < point.steps)?;
        queue.taken += 1;
        Some((queue.device, queue.pending.pop_front()?))
    }

    /// The point just after each piece of pending work that may use these addresses.
    pub fn users(&self, range: &Range<usize>) -> Vec<StreamPosition> {
        let mut points = Vec::new();
        for (&stream, queue) in &self.0 {
            for (steps, step) in (queue.taken + 1..).zip(&queue.pending) {
                if let Step::Run(work) = step
                    && work.addresses.iter().any(|address| range.contains(address))
                {
                    points.push(StreamPosition { stream, steps });
                }
            }
        }
        points
    }

    /// Forgets the queue of a destroyed stream, unless it has work left.
    pub fn retire(&mut self, stream: Handle) {
        if self.0.get(&stream).is_some_and(|queue| queue.pending.is_empty()) {
            self.0.remove(&stream);
        }
    }

    pub fn discard(&mut self, device: usize) {
        self.0.retain(|_, queue| queue.device != device);
    }
}
