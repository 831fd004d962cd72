//! The JSON has no ids that tie work to its call, but it draws an arrow between them.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::store::EventTables;
use crate::trace::{Field, Kind};

const HIP_LANE: i64 = 2;

#[derive(Default)]
pub struct Arrows {
    /// The id of the last arrow that left a HIP call, with its thread and microsecond.
    last: Option<(i64, i64, i64)>,
    /// The microsecond within the call, by the thread, stream and starting microsecond of its work.
    calls: HashMap<(i64, i64, i64), i64>,
}

impl Arrows {
    /// An arrow's end follows its start. `row` is the start's thread, and the end's stream.
    pub fn add(
        &mut self,
        id: i64,
        is_start: bool,
        lane: Option<i64>,
        row: i64,
        time: i64,
    ) -> Result<()> {
        match self.last.take() {
            _ if is_start => self.last = (lane == Some(HIP_LANE)).then_some((id, row, time)),
            Some((own, thread, from)) if own == id && lane != Some(HIP_LANE) => {
                self.calls.try_reserve(1)?;
                self.calls.insert((thread, row, time), from);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn link(&self, events: &mut EventTables) -> Result<()> {
        let mut calls = Vec::new();
        events.for_each(Kind::Region, |call| {
            let (span, both) = (call.span(), call.get(Field::Thread).zip(call.get(Field::Launch)));
            both.map_or(Ok(()), |(thread, id)| {
                calls.try_push((
                    thread,
                    span.start / 1000,
                    span.end / 1000,
                    call.get(Field::Stream).is_some(),
                    id,
                ))
            })
        })?;
        calls.sort_unstable();
        let call_at = |thread: i64, time: i64| {
            let earlier =
                calls[..calls.partition_point(|it| (it.0, it.1) <= (thread, time))].iter().rev();
            // Several calls may share a microsecond, of which the launch is that with a stream.
            let around = earlier.take(8).filter(|it| it.0 == thread && it.2 >= time);
            around.min_by_key(|it| !it.3).map(|it| it.4)
        };
        Kind::GPU_WORK.into_iter().try_for_each(|kind| {
            events.edit(kind, |work| {
                let launch = || {
                    let (thread, stream) = (work.get(Field::Thread)?, work.get(Field::Stream)?);
                    call_at(thread, *self.calls.get(&(thread, stream, work.span().start / 1000))?)
                };
                work.set(Field::Launch, launch().or(work.get(Field::Launch)));
                Ok(())
            })
        })
    }
}
