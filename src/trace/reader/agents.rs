//! Which GPU an event belongs to.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::events::Events;
use crate::base::error::Result;
use crate::base::sync::Lazy;
use crate::trace::source::query::{Naming, Query};
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::{Event, Field, Kind};

/// The agents of a process, without their properties.
pub struct Agents {
    pub by_id: BTreeMap<i64, RecordedAgent>,
    usage: Lazy<Usage>,
}

/// Which GPUs a process uses.
#[derive(Default)]
struct Usage {
    by_stream: HashMap<i64, BTreeSet<i64>>,
    active: BTreeSet<i64>,
}

/// The fields that [`Agents::gpu_of`] reads.
pub fn gpu_fields(kind: Kind) -> &'static [Field] {
    if kind == Kind::Copy {
        &[Field::Agent, Field::SourceAgent, Field::Stream]
    } else {
        &[Field::Agent]
    }
}

fn only(gpus: &BTreeSet<i64>) -> Option<i64> {
    gpus.first().copied().filter(|_| gpus.len() == 1)
}

impl Agents {
    pub fn read(events: Events) -> Result<Self> {
        Ok(Self { by_id: events.source.agents(false)?, usage: Lazy::default() })
    }

    /// The GPU index of a value of `Field::Agent`.
    #[inline]
    pub fn gpu(&self, id: Option<i64>) -> Option<i64> {
        self.by_id.get(&id?)?.gpu
    }

    #[inline]
    fn gpu_side(&self, event: &Event) -> Option<i64> {
        self.gpu(event.get(Field::Agent)).or_else(|| self.gpu(event.get(Field::SourceAgent)))
    }

    /// The GPU that an event belongs to. A copy with no GPU side goes by its stream, or else to
    /// the only active GPU: rocprof-sys records a device-to-host copy as from the CPU to the CPU.
    #[inline]
    pub fn gpu_of(&self, events: Events, kind: Kind, event: &Event) -> Result<Option<i64>> {
        let side = self.gpu_side(event);
        if side.is_some() || kind != Kind::Copy {
            return Ok(side);
        }
        let usage = self.usage.get(|| self.read_usage(events))?;
        let by_stream =
            event.get(Field::Stream).and_then(|stream| only(usage.by_stream.get(&stream)?));
        Ok(by_stream.or(only(&usage.active)))
    }

    fn read_usage(&self, events: Events) -> Result<Usage> {
        let mut usage = Usage::default();
        for kind in Kind::GPU_WORK {
            let query = Query::of(kind).with(gpu_fields(Kind::Copy)).naming(Naming::Unused);
            let seen = events.fold(&query, HashSet::default, |seen, event| {
                seen.extend(self.gpu_side(event).zip(Some(event.get(Field::Stream))));
                Ok(())
            })?;
            for (gpu, stream) in seen.into_iter().flatten() {
                usage.active.insert(gpu);
                if let (Kind::Kernel, Some(stream)) = (kind, stream) {
                    usage.by_stream.entry(stream).or_default().insert(gpu);
                }
            }
        }
        Ok(usage)
    }
}
