//! The calls in which the host waits again and again.

use std::collections::BTreeMap;

use super::blame::Cause;
use crate::analysis::findings::evidence::Evidence;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::execution::gpu_work::Class;
use crate::trace::event::intervals;
use crate::trace::event::runtime_calls::{Effect, waited_for_copy};
use crate::trace::reader::launches::Launch;
use crate::trace::{LabelId, Span};

/// Fewer calls set a program up or end it.
const LEAST_CALLS: usize = 3;

/// The calls of one name, or all that allocate and free.
#[derive(Default)]
pub struct Blocker<'a> {
    pub calls: Vec<&'a Launch>,
    /// The time of their copies, and whether those are known to be of pinned memory.
    pub copy_time: i128,
    pub is_pinned: bool,
}

pub type Blockers<'a> = BTreeMap<Cause, Blocker<'a>>;

/// Those in the focus, and in no span that another cause claims.
pub fn find<'a>(
    evidence: &'a Evidence,
    gpu: i64,
    claims: &[(Span, Cause)],
) -> Result<Blockers<'a>> {
    let (effects, work) = (Effect::by_label(&evidence.labels)?, &evidence.wall.work);
    let mut claimed = try_collect(claims.iter().map(|(span, _)| *span))?;
    claimed.sort_unstable();
    let (claimed, focus) =
        (try_collect(intervals::union(claimed.into_iter()))?, evidence.focus.span);
    let counts = |call: &&Launch| {
        call.span.overlaps(focus) && intervals::outside(call.span, &claimed).next().is_some()
    };
    let (mut all, mut allocator) = (Blockers::new(), Blocker::default());
    let is_wanted = |it: &&Launch| {
        effects[it.label as usize].is_some_and(|it| it.blocks() || it == Effect::Allocates)
    };
    for call in evidence.launches.all().iter().filter(is_wanted).filter(counts) {
        match effects[call.label as usize] {
            Some(Effect::Allocates | Effect::Frees) => allocator.calls.try_push(call)?,
            _ => all.entry(Cause::Call(call.label)).or_default().calls.try_push(call)?,
        }
    }
    for copy in work.on(gpu).iter().filter(|it| work.class(it) != Class::Compute) {
        let Some(call) = evidence.launches.find(copy.launch_id()).filter(counts) else { continue };
        let (effect, label) = (effects[call.label as usize], work.label(copy));
        let is_async = effect == Some(Effect::CopiesAsync) && work.class(copy) == Class::Copy;
        if effect == Some(Effect::Copies)
            || (is_async && waited_for_copy(call.span, copy.span, label))
        {
            let blocker = all.entry(Cause::Call(call.label)).or_default();
            blocker.copy_time += copy.span.clip(call.span).length();
            blocker.is_pinned |= label.name.as_ref().is_some_and(|name| name.contains("Pinned"));
            if is_async && blocker.calls.last().is_none_or(|last| last.id != call.id) {
                blocker.calls.try_push(call)?;
            }
        }
    }
    if churns(&allocator.calls, &effects) {
        all.insert(Cause::Allocator, allocator);
    } else {
        for call in allocator
            .calls
            .into_iter()
            .filter(|it| effects[it.label as usize] == Some(Effect::Frees))
        {
            all.entry(Cause::Call(call.label)).or_default().calls.try_push(call)?;
        }
    }
    all.retain(|_, blocker| blocker.calls.len() >= LEAST_CALLS);
    Ok(all)
}

/// Whether memory is allocated again after it was freed, more than once.
fn churns(calls: &[&Launch], effects: &[Option<Effect>]) -> bool {
    let mut calls = Vec::from_iter(
        calls.iter().map(|it| (it.span, effects[it.label as usize] == Some(Effect::Frees))),
    );
    calls.sort_unstable();
    calls.windows(2).filter(|pair| pair[0].1 && !pair[1].1).count() >= 2
}

impl Blocker<'_> {
    pub fn time(&self) -> i128 {
        self.calls.iter().map(|call| call.span.length()).sum()
    }

    pub fn labels(&self) -> Vec<LabelId> {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            self.calls.iter().map(|call| call.label),
        ))
    }

    pub fn longest(&self) -> &Launch {
        self.calls.iter().max_by_key(|call| (call.span.length(), call.span)).expect("it has calls")
    }
}
