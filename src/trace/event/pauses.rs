//! The spans in which the program had switched recording off.

use super::span::Span;

const PAUSE: &[u8] = b"roctxProfilerPause";
const RESUME: &[u8] = b"roctxProfilerResume";

/// Whether the call of this name pauses. None if it neither pauses nor resumes.
pub fn is_pause(name: &[u8]) -> Option<bool> {
    (name == PAUSE || name == RESUME).then_some(name == PAUSE)
}

/// From each pause to the next resume, in order. Each call comes with whether it pauses.
pub fn between(mut calls: Vec<(Span, bool)>) -> Vec<Span> {
    calls.sort_unstable();
    let (mut pauses, mut since) = (Vec::new(), None);
    for (call, is_pause) in calls {
        if is_pause {
            since.get_or_insert(call.start);
        } else if let Some(start) = since.take() {
            pauses.push(Span { start, end: call.end.max(start) });
        }
    }
    pauses.extend(since.map(|start| Span { start, end: i64::MAX }));
    pauses
}
