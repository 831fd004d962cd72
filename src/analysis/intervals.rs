//! Unions of intervals. Every input is sorted by start, and none of its spans is reversed.

use crate::trace::window::Span;

/// A span of time that is covered without a break, with the items that open and close it.
pub struct Stretch<T> {
    pub span: Span,
    pub first: T,
    pub last: T,
}

/// Merges items whose spans overlap or touch.
pub fn stretches<T: Copy>(
    items: impl Iterator<Item = (Span, T)>,
) -> impl Iterator<Item = Stretch<T>> {
    let mut items = items.peekable();
    std::iter::from_fn(move || {
        let (span, item) = items.next()?;
        let mut stretch = Stretch { span, first: item, last: item };
        while let Some((span, item)) = items.next_if(|(span, _)| span.start <= stretch.span.end) {
            if span.end > stretch.span.end {
                (stretch.span.end, stretch.last) = (span.end, item);
            }
        }
        Some(stretch)
    })
}

/// The union, as spans that do not touch.
pub fn union(spans: impl Iterator<Item = Span>) -> impl Iterator<Item = Span> {
    stretches(spans.map(|span| (span, ()))).map(|stretch| stretch.span)
}

pub fn union_length(spans: impl Iterator<Item = Span>) -> i128 {
    union(spans).map(Span::length).sum()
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
