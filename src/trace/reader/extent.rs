//! Figures over all of a process's events that need little but their names and times.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::events::Events;
use crate::base::error::Result;
use crate::trace::source::query::{Naming, Query};
use crate::trace::{Event, Kind, Span};

/// From the first event to the last. Those with no trusted time are left out.
pub fn extent(events: Events) -> Result<Option<Span>> {
    let mut extents = Vec::new();
    for kind in Kind::DISJOINT {
        let query = Query::of(kind).naming(Naming::Unused);
        extents.extend(events.fold(
            &query,
            || None,
            |extent, Event { span, .. }| {
                if !span.is_reversed() && (*span != Span::UNTIMED || kind == Kind::Instant) {
                    span.widen(extent);
                }
                Ok(())
            },
        )?);
    }
    Ok(Span::around(extents.into_iter().flatten()))
}

/// Equal for two copies of a recording.
pub fn fingerprint(events: Events) -> Result<u64> {
    let (hasher, mut total) = (FixedState::default(), 0u64);
    for kind in Kind::DISJOINT {
        // Label ids depend on the threads, and names do not.
        let add = |(sum, names): &mut (u64, Vec<Option<u64>>), event: &Event| {
            let name = || hasher.hash_one(&events.source.labels().get(event.label).name);
            let name = *event.slot(names).get_or_insert_with(name);
            *sum = sum.wrapping_add(hasher.hash_one((event.span, name)));
            Ok(())
        };
        let sums = events.fold(&Query::of(kind), Default::default, add)?;
        total = sums.into_iter().fold(total, |total, (sum, _)| total.wrapping_add(sum));
    }
    // Counter runs that were not timed differ in nothing else.
    let counters = events.source.counter_definitions()?.into_values().map(|counter| counter.name);
    Ok(total.wrapping_add(hasher.hash_one(BTreeSet::from_iter(counters))))
}
