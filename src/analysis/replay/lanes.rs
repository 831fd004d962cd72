//! Which threads take turns, and so are replayed as one.
//!
//! No trace records that a thread waits for another, as Python's does for autograd's.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::execution::edges::Edges;
use crate::execution::gpu_work::Class;
use crate::execution::tree::ThreadId;

#[derive(Clone, Copy)]
pub struct Lane {
    pub number: u32,
    /// A thread that launches no kernels acts when others have, and they do not wait for it.
    pub is_follower: bool,
}

#[derive(Default)]
pub struct Lanes {
    pub of: HashMap<ThreadId, Lane>,
    /// 0 if too few launches are traced to replay the host.
    pub count: u32,
    /// The thread that launches the most.
    pub main: Option<ThreadId>,
}

#[derive(Default)]
struct Habits {
    calls: u64,
    /// Those that began during a call of another thread.
    overlapping: u64,
    kernels: u64,
    streams: BTreeSet<u32>,
}

impl Lanes {
    /// Threads share a lane if they launch on one stream, and their calls hardly overlap.
    pub fn find(edges: &Edges) -> Result<Self> {
        let (mut threads, mut order) = (HashMap::<_, Habits>::default(), Vec::new());
        let mut longest = None::<(ThreadId, i64)>;
        for call in &edges.calls {
            let thread = edges.tree[call.node].thread;
            threads.try_reserve(1)?;
            let habits =
                threads.entry(thread).or_insert_with(|| (order.push(thread), Habits::default()).1);
            habits.calls += 1;
            habits.overlapping += u64::from(
                longest.is_some_and(|(other, end)| other != thread && call.span.start < end),
            );
            if longest.is_none_or(|(_, end)| end < call.span.end) {
                longest = Some((thread, call.span.end));
            }
        }
        let (mut launched, mut unlaunched, mut last) = (0, 0, None);
        for (work, id) in
            edges.work.all.iter().zip(0..).filter(|it| edges.work.class(it.0) != Class::Copy)
        {
            let Some(call) = edges.call_of(id) else {
                // What comes before the first launch was queued before the recording.
                unlaunched += u64::from(launched > 0);
                continue;
            };
            launched += 1;
            if last.replace((call.node, work.stream)) != Some((call.node, work.stream)) {
                let habits = threads.entry(edges.tree[call.node].thread).or_default();
                habits.kernels += 1;
                habits.streams.insert(work.stream);
            }
        }
        let mut lanes = Self::default();
        if launched <= unlaunched {
            return Ok(lanes);
        }
        let mut by_stream = HashMap::default();
        for thread in &order {
            let habits = &threads[thread];
            let takes_turns = 10 * habits.overlapping <= habits.calls;
            let shared = habits.streams.iter().find_map(|stream| by_stream.get(stream).copied());
            let number = shared.filter(|_| takes_turns).unwrap_or(lanes.count);
            lanes.count = lanes.count.max(number + 1);
            for stream in habits.streams.iter().filter(|_| takes_turns) {
                by_stream.entry(*stream).or_insert(number);
            }
            lanes.of.insert(*thread, Lane { number, is_follower: habits.kernels == 0 });
        }
        lanes.main = order.into_iter().rev().max_by_key(|thread| threads[thread].kernels);
        Ok(lanes)
    }
}
