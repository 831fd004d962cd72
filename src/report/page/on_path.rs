//! The critical path in some views: its lanes, and which of their events it runs through.

use super::slices::{Colour, Lane, Look, Room, Slice, name};
use crate::analysis::replay::path::{Part, Segment};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::{Label, Span};

/// Of the segments during an event, so many tell whether it is on the path.
const MOST_SEGMENTS: usize = 64;

/// The first segments during each event that is shown, in order. A whole path has millions.
pub struct OnPath(Vec<Segment>);

impl OnPath {
    /// With the path's lane in each room. `shown` has the spans of the events.
    pub fn read(
        path: impl Iterator<Item = Segment>,
        rooms: &[Room],
        mut shown: Vec<Span>,
    ) -> Result<(Self, Vec<Lane<Segment>>)> {
        let lane = |_| Lane { title: "Critical path".into(), is_gpu: false, slices: Vec::new() };
        let (mut lanes, mut kept) = (Vec::from_iter(rooms.iter().map(lane)), Vec::new());
        shown.sort_unstable_by_key(|it| std::cmp::Reverse(it.start));
        let (mut until, mut wanted) = (i64::MIN, 0);
        for segment in path {
            while let Some(event) = shown.pop_if(|it| it.start < segment.span.end) {
                (until, wanted) = (until.max(event.end), MOST_SEGMENTS);
            }
            if wanted > 0 && segment.span.start < until {
                wanted -= 1;
                kept.try_push(segment.clone())?;
            }
            for (room, lane) in rooms.iter().zip(&mut lanes) {
                if segment.span.overlaps(room.window) {
                    room.add(&mut lane.slices, Slice::new(segment.span, segment.clone()))?;
                }
            }
        }
        Ok((Self(kept), lanes))
    }

    /// How long the path runs through an event, as far as its first segments tell.
    pub fn time(&self, span: Span, label: &Label, is_own: impl Fn(&Segment) -> bool) -> i128 {
        let later = self.0[self.0.partition_point(|it| it.span.end <= span.start)..].iter();
        let during = later.take(MOST_SEGMENTS).take_while(|it| it.span.start < span.end);
        let own = during
            .filter(|it| is_own(it) && it.label.as_ref().is_some_and(|own| own.name == label.name));
        own.map(|it| it.span.clip(span).length()).sum()
    }
}

pub fn look(segment: &Segment) -> Look {
    let (colour, detail) = match segment.part {
        Part::Kernel => (Colour::Compute, "The kernel runs"),
        Part::Collective => (Colour::Communication, "The collective runs"),
        Part::Copy => (Colour::Copy, "The copy runs"),
        Part::Host => (Colour::Call, "The GPU waits for the host"),
        Part::Launch => (Colour::Idle, "Its launch is on the way to the GPU"),
        Part::Queue => (Colour::Idle, "The GPU has not begun it yet"),
        Part::Rank => (Colour::Wait, "It waits for another rank"),
    };
    let own = segment.label.as_deref().map_or("Untraced host code".into(), name);
    Look {
        name: match segment.part {
            Part::Launch | Part::Queue => format!("Before {own}").into(),
            Part::Rank => format!("Waiting in {own}").into(),
            _ => own,
        },
        detail: detail.into(),
        colour,
        is_critical: false,
    }
}
