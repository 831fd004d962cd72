//! Unions of intervals. Every input is sorted by start, and none of its spans is reversed.

use super::span::Span;

/// The union, as spans that do not touch.
pub fn union(mut spans: impl Iterator<Item = Span>) -> impl Iterator<Item = Span> {
    // Not `peekable`: its optimised form branches on the payload of a None, which valgrind reports.
    let mut upcoming = spans.next();
    std::iter::from_fn(move || {
        let mut stretch = upcoming.take()?;
        for next in spans.by_ref() {
            if next.start > stretch.end {
                upcoming = Some(next);
                break;
            }
            stretch.end = stretch.end.max(next.end);
        }
        Some(stretch)
    })
}

pub fn union_length(spans: impl Iterator<Item = Span>) -> i128 {
    union(spans).map(Span::length).sum()
}

/// The parts of a span that lie outside some holes, which are sorted and do not overlap.
pub fn outside(span: Span, holes: &[Span]) -> impl Iterator<Item = Span> {
    let first = holes.partition_point(|hole| hole.end <= span.start);
    let holes = holes[first..].iter().take_while(move |hole| hole.start < span.end);
    let mut start = span.start;
    let edges = holes.map(|hole| (hole.start, hole.end)).chain([(span.end, span.end)]);
    edges
        .map(move |(end, next)| Span { start: std::mem::replace(&mut start, next), end })
        .filter(|part| part.start < part.end)
}

/// Cuts `whole` into `count` buckets, and gives each with how much of it the spans cover.
pub fn coverage(
    spans: impl Iterator<Item = Span>,
    whole: Span,
    count: i64,
) -> impl Iterator<Item = (Span, i128)> {
    let edge = move |index: i64| {
        (i128::from(whole.start) + whole.length() * i128::from(index) / i128::from(count)) as i64
    };
    let mut covered = union(spans).peekable();
    (0..count).map(move |index| {
        let bucket = Span { start: edge(index), end: edge(index + 1) };
        let ended = std::iter::from_fn(|| covered.next_if(|span| span.end <= bucket.end));
        let length: i128 = ended.map(|span| span.clip(bucket).length()).sum();
        (bucket, length + covered.peek().map_or(0, |running| running.clip(bucket).length()))
    })
}
