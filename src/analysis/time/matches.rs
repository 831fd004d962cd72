//! The markers, kernels and calls that a pattern names.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use crate::base::error::{Error, Result, error};
use crate::base::memory::{Grow, concatenate, try_collect};
use crate::base::sync::lock;
use crate::base::text;
use crate::execution::tree::{Node, Tree};
use crate::trace::source::query::Domains;
use crate::trace::window::anchor::{Anchor, Target};
use crate::trace::{Kind, Label, Query, Reader, Selection, Span, domain};

/// Names that are kept to suggest from when a pattern matches nothing.
const MOST_SUGGESTIONS: usize = 2000;

/// The matches of a process, whatever the window, in no fixed order.
pub fn spans(reader: &Reader, anchor: &Anchor) -> Result<Vec<Span>> {
    let matches = sorted_out(reader, anchor.target, &|label| anchor.matches(label).then_some(()))?;
    try_collect(matches.into_iter().map(|(span, ())| span))
}

/// The events of a target that `sort` has a place for, in no fixed order. It is asked once for each
/// label.
pub fn sorted_out<T: Copy + Send>(
    reader: &Reader,
    target: Target,
    sort: &(dyn Fn(&Label) -> Option<T> + Sync),
) -> Result<Vec<(Span, T)>> {
    let (mut parts, sort) =
        (Vec::new(), |label: &Label| target.holds(label).then(|| sort(label))?);
    for query in queries(target) {
        if let Some(tree) = Tree::known(reader).filter(|_| query.kind == Kind::Region) {
            let places = try_collect(tree.labels.iter().map(|label| sort(label)))?;
            let placed = |node: &Node| Some((node.span, places[node.label as usize]?));
            let nodes = if places.iter().any(Option::is_some) { tree.nodes() } else { &[] };
            parts.push(try_collect(nodes.iter().filter_map(placed))?);
            continue;
        }
        let start = <(Vec<Option<Option<T>>>, Vec<_>)>::default;
        let states = reader.fold(&query, start, |(places, spans), event| {
            let place =
                *event.slot(places).get_or_insert_with(|| sort(&reader.labels.get(event.label)));
            let is_untimed = query.kind == Kind::Kernel && event.span == Span::UNTIMED;
            place
                .filter(|_| !is_untimed)
                .map_or(Ok(()), |place| spans.try_push((event.span, place)))
        })?;
        parts.extend(states.into_iter().map(|(_, spans)| spans));
    }
    concatenate(parts)
}

/// The queries that give all events of a target, whatever the window.
fn queries(target: Target) -> Vec<Query> {
    let of = |kind| Query::of(kind).unwindowed();
    match target {
        Target::Marker => [Kind::Region, Kind::Instant]
            .map(|kind| of(kind).in_domain(Some(domain::MARKERS)))
            .into(),
        Target::Kernel => vec![of(Kind::Kernel)],
        Target::Call => vec![of(Kind::Region).in_domains(Domains::Calls)],
    }
}

/// For each process, the span of a bound's match, or that around all of them.
pub fn locate(whole: &Selection, written: &Anchor) -> Result<Vec<Option<Span>>> {
    let numbered = split_number(&written.pattern).filter(|(_, nth)| *nth != 0);
    let pattern = numbered.map_or(&*written.pattern, |(pattern, _)| pattern);
    let (anchor, nth) = (Anchor::new(written.target, pattern)?, numbered.map(|(_, nth)| nth));
    let (found, most) = pick(whole, &anchor, nth)?;
    if found.iter().any(Option::is_some) {
        return Ok(found);
    }
    let name = Anchor::exactly(written.target, &written.pattern);
    if name != anchor {
        let (found, _) = pick(whole, &name, None)?;
        if found.iter().any(Option::is_some) {
            return Ok(found);
        }
    }
    Err(match split_number(&written.pattern) {
        Some((_, 0)) => error!(
            "no {} is named {}, and a match's number counts from #1 on, or from #-1 for the last",
            written.target.word(),
            text::quote(&written.pattern)
        ),
        Some((_, nth)) if most > 0 => error!(
            "no process has match #{nth} of {} {}; the most is {most}",
            anchor.target.word(),
            text::quote(pattern)
        ),
        _ => no_match(whole, &anchor)?,
    })
}

/// Fails if an anchor of steps matches nothing in any process.
pub fn require(selection: &Selection, anchor: &Anchor) -> Result<()> {
    for anchor in [Some(anchor.clone()), anchor.literal()].iter().flatten() {
        if pick(selection, anchor, None)?.1 > 0 {
            return Ok(());
        }
    }
    Err(no_match(selection, anchor)?)
}

/// A pattern and the `#3` or `#-1` at its end.
fn split_number(pattern: &str) -> Option<(&str, i64)> {
    let (pattern, number) = pattern.rsplit_once('#')?;
    let number = number.parse().ok().filter(|_| !pattern.is_empty() && !number.starts_with('+'));
    Some((pattern, number?))
}

/// The index of item 1, 2, ... or -1, -2, ... of `count`.
pub fn index_of(nth: i64, count: usize) -> Option<usize> {
    let distance = usize::try_from(nth.unsigned_abs()).ok().filter(|n| (1..=count).contains(n))?;
    Some(if nth > 0 { distance - 1 } else { count - distance })
}

/// Each process's span, and the most matches that one has.
fn pick(
    whole: &Selection,
    anchor: &Anchor,
    nth: Option<i64>,
) -> Result<(Vec<Option<Span>>, usize)> {
    let found = whole.map(|reader| {
        let mut spans = spans(reader, anchor)?;
        let span = match nth {
            None => Span::around(spans.iter().copied()),
            Some(nth) => index_of(nth, spans.len()).map(|index| {
                *spans.select_nth_unstable_by_key(index, |span| (span.start, Reverse(span.end))).1
            }),
        };
        Ok((span, spans.len()))
    })?;
    let most = found.iter().map(|(_, (_, count))| *count).max().unwrap_or(0);
    Ok((found.into_iter().map(|(_, (span, _))| span).collect(), most))
}

fn no_match(selection: &Selection, anchor: &Anchor) -> Result<Error> {
    let (names, pattern) = (Mutex::new(BTreeSet::new()), &*anchor.pattern);
    selection.map(|reader| {
        // A scan is what makes the labels known.
        spans(reader, anchor)?;
        let (mut names, labels) = (lock(&names), reader.labels.all());
        let room = MOST_SUGGESTIONS.saturating_sub(names.len());
        let held = labels.iter().filter(|label| anchor.target.holds(label));
        let candidates = held.filter_map(|label| label.short_name());
        let alike = candidates.clone().filter(|name: &&Arc<str>| name.starts_with(pattern));
        names.extend(candidates.take(room).chain(alike.take(MOST_SUGGESTIONS)).cloned());
        Ok(())
    })?;
    let list = match anchor.target {
        Target::Marker => "markers_summary",
        Target::Kernel => "kernels_summary",
        Target::Call => "rocprof_summary",
    };
    Ok(error!(
        "no {} matches {}{}; the pattern is a GLOB over the whole name, and {list} lists the names",
        anchor.target.word(),
        text::quote(pattern),
        text::suggest_by_part(pattern.trim_matches('*'), lock(&names).iter().map(|name| &**name))
    ))
}
