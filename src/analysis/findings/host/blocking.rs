//! The findings about calls that block.

use super::blame::Cause;
use super::blockers::{Blocker, Blockers};
use super::rules::{Case, target_of};
use crate::analysis::findings::rule::{Finding, Rule, name, time};
use crate::analysis::replay::target::{Class, Target};
use crate::base::error::Result;
use crate::base::text::{self, grouped};
use crate::trace::Label;
use crate::trace::event::runtime_calls::Effect;

impl Case<'_> {
    /// Calls that block again and again, and leave the GPU idle for 2% of the time.
    pub fn blocking(&mut self, blockers: &Blockers) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for (&cause, blocker) in blockers {
            let (idle, longest) = (self.blame.time(cause), blocker.longest());
            let label = &self.evidence.labels[longest.label as usize];
            let bytes = self.evidence.observed.largest_copies.get(&longest.label).copied();
            let is_slow_copy = blocker.copy_time >= idle
                && self.matters(blocker.copy_time, 5)
                && !blocker.is_pinned;
            let is_slow_copy = is_slow_copy && bytes.is_none_or(|bytes| bytes >= 1 << 18);
            if !is_slow_copy && !self.matters(idle, 2) {
                continue;
            }
            let (gaps, place) =
                (self.blame.take(cause), self.places.at(longest.thread, longest.span.start)?);
            let labels = Vec::from_iter(
                blocker.labels().into_iter().map(|id| &self.evidence.labels[id as usize]),
            );
            let mut change = Vec::from_iter(labels.iter().map(|label| target_of(label)));
            change.sort_by(|a, b| a.pattern.cmp(&b.pattern));
            let calls = format!(
                "{} calls{place} block the host for {}",
                grouped(blocker.calls.len()),
                time(blocker.time())
            );
            let size = bytes.map_or(String::new(), |it| {
                format!(" None of them copies more than {}.", text::size(it))
            });
            let subject = match cause {
                Cause::Allocator => {
                    text::series(&Vec::from_iter(change.iter().map(|it| it.pattern.clone())))
                }
                _ => name(label),
            };
            found.push(if is_slow_copy {
                let detail = format!(
                    "{calls}, and their copies take {}.{size}",
                    self.share(blocker.copy_time)
                );
                self.finding(
                    &PAGEABLE,
                    Some(&subject),
                    blocker.copy_time + idle,
                    detail,
                    vec![Target::all(Class::Copies)],
                )
            } else {
                let activity = if cause == Cause::Allocator {
                    String::new()
                } else {
                    self.meanwhile(&gaps)?.0
                };
                let detail = format!(
                    "{calls}, and leave the GPU idle for {}.{size}{activity}",
                    self.share(idle)
                );
                self.finding(
                    blocking_rule(cause, blocker, label, bytes),
                    Some(&subject),
                    idle,
                    detail,
                    change,
                )
            });
        }
        Ok(found)
    }
}

static PAGEABLE: Rule = Rule::advice(
    "pageable_copies",
    "Pin the host's memory (pin_memory=True, or hipHostMalloc), and copy it asynchronously \
     (non_blocking=True) on a stream of its own, so that the next copy overlaps this step's kernels.",
);

fn blocking_rule(
    cause: Cause,
    blocker: &Blocker,
    label: &Label,
    bytes: Option<i64>,
) -> &'static Rule {
    static CHURN: Rule = Rule::advice(
        "allocator_churn",
        "The loop gives memory back to the driver and allocates it again, and each free waits for the \
         whole GPU. Keep the buffers: take empty_cache() out of the loop, or use a caching allocator.",
    );
    static WAITS: Rule = Rule::advice(
        "blocking_calls",
        "Each call waits for all queued work, so the GPU idles until the host launches more. Keep the \
         value on the GPU and read it less often, or queue the next work before waiting for it.",
    );
    static LARGE_COPIES: Rule = Rule::advice(
        "blocking_calls",
        "The GPU idles at each such copy. Copy asynchronously from pinned memory, on a stream of its \
         own, and queue the next work before waiting.",
    );
    static UNPINNED: Rule = Rule::advice(
        "blocking_calls",
        "An asynchronous copy blocks if the host's memory is not pinned. Pin it, and queue the next \
         work before waiting for the copy.",
    );
    static FREES: Rule = Rule::advice(
        "blocking_calls",
        "Freeing memory waits for all queued work. Keep the buffers and use them again, as a caching \
         allocator does.",
    );
    match Effect::of(label) {
        _ if cause == Cause::Allocator => &CHURN,
        Some(Effect::Frees) => &FREES,
        Some(Effect::CopiesAsync) if !blocker.is_pinned => &UNPINNED,
        _ if bytes >= Some(1 << 20) => &LARGE_COPIES,
        _ => &WAITS,
    }
}
