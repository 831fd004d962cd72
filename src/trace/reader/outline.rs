//! What a process ran and collected, for telling whether another repeats it.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;

use super::agents::Agents;
use super::events::Events;
use crate::base::error::Result;
use crate::trace::{Field, Kind, Query, Span};

#[derive(Default)]
pub struct Outline {
    pub counters: BTreeSet<Arc<str>>,
    pub kernels: u64,
    /// Short names, on which formats agree.
    names: HashSet<Option<Arc<str>>>,
    gpus: BTreeSet<i64>,
    architectures: BTreeSet<String>,
    extent: Option<Span>,
}

impl Outline {
    pub fn read(events: Events, agents: &Agents) -> Result<Self> {
        let query = Query::of(Kind::Kernel).with(&[Field::Agent]);
        let start = <(Self, HashSet<_>)>::default;
        let parts = events.fold(&query, start, |(own, launches), kernel| {
            own.kernels += 1;
            if kernel.is_placed() {
                kernel.span.widen(&mut own.extent);
            }
            launches.try_reserve(1)?;
            launches.insert((kernel.label, kernel.get(Field::Agent)));
            Ok(())
        })?;
        let (source, mut outline) = (events.source, Self::default());
        for (mut part, launches) in parts {
            part.names.try_reserve(launches.len())?;
            for (label, agent) in launches {
                part.names.insert(source.labels().get(label).short_name().cloned());
                part.gpus.extend(agents.gpu(agent));
                part.architectures.extend(agent.and_then(|id| agents.by_id.get(&id)?.name.clone()));
            }
            outline.add(&part)?;
        }
        // Every program runs the runtime's own copies and fills.
        let is_own = |name: &Option<Arc<str>>| {
            !name.as_ref().is_some_and(|name| name.starts_with("__amd_rocclr_"))
        };
        if outline.names.iter().any(is_own) {
            outline.names.retain(is_own);
        }
        if source.has_counters()? {
            let definitions = source.counter_definitions()?.into_values();
            outline.counters = definitions.map(|one| one.name.unwrap_or_default()).collect();
        }
        Ok(outline)
    }

    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.kernels += other.kernels;
        self.names.try_reserve(other.names.len())?;
        self.names.extend(other.names.iter().cloned());
        self.gpus.extend(&other.gpus);
        self.architectures.extend(other.architectures.iter().cloned());
        other.extent.inspect(|extent| extent.widen(&mut self.extent));
        Ok(())
    }

    /// A run may have been filtered to a few kernels, so the one with fewer decides.
    pub fn is_same_program(&self, other: &Self) -> bool {
        let shared = self.names.intersection(&other.names).count();
        let [own, others] = [&self.architectures, &other.architectures];
        2 * shared > self.names.len().min(other.names.len())
            && (own.is_empty() || others.is_empty() || !own.is_disjoint(others))
    }

    /// As two ranks of one job do, of which only one may collect counters.
    pub fn runs_beside(&self, other: &Self) -> bool {
        let both = self.extent.zip(other.extent);
        both.is_some_and(|(a, b)| a.overlaps(b)) && self.gpus.is_disjoint(&other.gpus)
    }
}
