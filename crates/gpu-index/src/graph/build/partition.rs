//! Splits points into small overlapping leaves, in which near points tend to meet: choose some points as
//! leaders, send each point to its few nearest, and do the same inside each group that is still large.

use std::sync::OnceLock;

use super::nearest::{MAX_TARGETS, Nearest, Selector, Task};
use crate::Result;
use crate::driver::internal::threads;
use crate::progress::ProgressSpan;
use crate::random::{mix, sample};

/// How many leaders a point goes to at the first depths. Deeper down it goes to one.
const FANOUTS: [usize; 2] = [4, 3];
const USUAL_LEAF: f32 = 256.0;
/// Smaller groups are put together, since a product on a handful of points is all overhead.
const SMALLEST_LEAF: usize = 64;
/// Groups that are still large at this depth are cut into arbitrary chunks.
const DEEPEST: usize = 16;
/// The usual number of points that [`arrange`] puts together, and the most leaders that it uses.
const CELL: usize = 4096;
const MAX_CELLS: usize = 256;

/// The leaves that were finished at one depth.
pub struct Leaves {
    pub members: Vec<Vec<u32>>,
    /// How many leaves each stands for: a point would have gone to this many had it been split further.
    pub weight: usize,
}

/// Splits `slots`, which are in ascending order, into leaves whose members are too.
pub fn split(
    selector: &dyn Selector,
    slots: &[u32],
    seed: u64,
    span: ProgressSpan<'_>,
) -> Result<Vec<Leaves>> {
    let mut groups = vec![slots.to_vec()];
    let mut finished = Vec::new();
    for depth in 0.. {
        let fanouts = FANOUTS.get(depth..).unwrap_or_default();
        let (large, small): (Vec<_>, _) = groups.into_iter().partition(|g| g.len() > MAX_TARGETS);
        finished.push(Leaves { members: merge_small(small), weight: fanouts.iter().product() });
        if large.is_empty() {
            break;
        }
        let done = |depth: usize| 1.0 - 0.5f32.powi(depth as i32);
        let span = span.part(done(depth), done(depth + 1));
        groups = Vec::new();
        let rule = (fanouts.first().copied().unwrap_or(1), |len| leader_count(len, fanouts));
        let assigned = assign(selector, &large, rule, mix(seed, depth as u64), span)?;
        for (parent, children) in large.iter().zip(assigned) {
            for child in children {
                // The selector sees no difference between these points.
                if child.len() == parent.len() || depth == DEEPEST {
                    groups.extend(child.chunks(MAX_TARGETS / 4).map(<[u32]>::to_vec));
                } else {
                    groups.push(child);
                }
            }
        }
    }
    Ok(finished)
}

/// All the slots, in an order that puts near points together: by their nearest of some leaders.
pub fn arrange(
    selector: &dyn Selector,
    count: usize,
    seed: u64,
    span: ProgressSpan<'_>,
) -> Result<Vec<u32>> {
    let all = [(0..count as u32).collect()];
    let leaders = (count / CELL).clamp(1, MAX_CELLS);
    Ok(assign(selector, &all, (1, |_| leaders), seed, span)?.concat().concat())
}

/// For each group, the points that have each of its leaders among their nearest.
fn assign(
    selector: &dyn Selector,
    groups: &[Vec<u32>],
    (fanout, leader_count): (usize, impl Fn(usize) -> usize),
    seed: u64,
    span: ProgressSpan<'_>,
) -> Result<Vec<Vec<Vec<u32>>>> {
    let leaders: Vec<Vec<u32>> = (groups.iter().zip(0..))
        .map(|(group, index)| {
            let chosen = sample(mix(seed, index), group.len(), leader_count(group.len()));
            chosen.map(|at| group[at]).collect()
        })
        .collect();
    let (mut tasks, mut starts) = (Vec::new(), Vec::new());
    for (group, targets) in groups.iter().zip(&leaders) {
        starts.push(tasks.len());
        tasks.extend(group.chunks(MAX_TARGETS).map(|queries| Task::Among { queries, targets }));
    }
    let choices: Vec<_> = tasks.iter().map(|_| OnceLock::new()).collect();
    selector.nearest(&tasks, fanout, span, &|task, nearest| {
        choices[task].get_or_init(|| nearest.iter().map(Nearest::position).collect::<Vec<_>>());
    })?;

    Ok(threads::map(threads::for_flops(usize::MAX), groups.len(), |index| {
        let mut children = vec![Vec::new(); leaders[index].len()];
        let choices = choices[starts[index]..].iter().filter_map(OnceLock::get);
        for (&slot, chosen) in groups[index].iter().zip(choices.flat_map(|all| all.chunks(fanout)))
        {
            chosen.iter().flatten().for_each(|&leader| children[usize::from(leader)].push(slot));
        }
        children
    }))
}

/// Enough leaders that the `fanouts` still to come end in leaves of the usual size.
fn leader_count(len: usize, fanouts: &[usize]) -> usize {
    let fanout = fanouts.first().copied().unwrap_or(1);
    let shrinking = len as f32 / USUAL_LEAF;
    // The first depth does a little over half, since the second does its part several times for a point.
    let here = if fanouts.len() > 1 { shrinking.powf(0.6) } else { shrinking };
    (fanout * here.max(4.0) as usize).min(MAX_TARGETS)
}

fn merge_small(groups: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    let (mut leaves, mut pool) = (Vec::new(), Vec::new());
    let mut groups = groups.into_iter().peekable();
    while let Some(group) = groups.next() {
        if group.len() >= SMALLEST_LEAF {
            leaves.push(group);
        } else {
            pool.extend(group);
        }
        if pool.len() >= 2 * SMALLEST_LEAF || groups.peek().is_none() && !pool.is_empty() {
            pool.sort_unstable();
            pool.dedup();
            leaves.push(std::mem::take(&mut pool));
        }
    }
    leaves
}
