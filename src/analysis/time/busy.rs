//! ROCm's `busy`: plain sums by agent, beside the time from a host's first GPU work to its last.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::trace::event::span::nanoseconds;
use crate::trace::{Field, Kind, OfProcess, Process, Query, Reader, Selection, Span, Timing};

pub struct Row {
    pub agent_id: Option<i64>,
    pub agent_type: Option<String>,
    pub summed: i64,
    /// None where the times are not those of any run. Under counters it is ROCm's own figure.
    pub wall: Option<i64>,
}

#[derive(Default)]
struct Sums {
    by_agent: HashMap<Option<i64>, i128>,
    extent: Option<Span>,
}

fn of_process(reader: &Reader) -> Result<(Vec<Row>, Option<Span>)> {
    let mut parts = Vec::new();
    for kind in Kind::GPU_WORK {
        parts.extend(reader.fold(
            &Query::of(kind).with(&[Field::Agent]),
            Sums::default,
            |sums, event| {
                *sums.by_agent.entry(event.get(Field::Agent)).or_default() +=
                    i128::from(event.duration());
                if event.span != Span::UNTIMED {
                    event.span.widen(&mut sums.extent);
                }
                Ok(())
            },
        )?);
    }
    let mut by_agent = BTreeMap::<_, i128>::new();
    parts
        .iter()
        .flat_map(|part| &part.by_agent)
        .for_each(|(id, sum)| *by_agent.entry(*id).or_default() += sum);
    let (agents, is_one_run) = (reader.agents()?, reader.timing()? <= Timing::UnderCounters);
    let row = |(agent_id, sum): (Option<i64>, _)| {
        let agent_type = agent_id.and_then(|id| agents.by_id.get(&id)?.kind.clone());
        Ok(Row { agent_id, agent_type, summed: nanoseconds(sum)?, wall: None })
    };
    Ok((
        by_agent.into_iter().map(row).collect::<Result<_>>()?,
        Span::around(parts.iter().filter_map(|part| part.extent)).filter(|_| is_one_run),
    ))
}

pub fn rows(selection: &Selection) -> Result<Vec<OfProcess<Row>>> {
    let processes = selection.map(of_process)?;
    let clock = |process: &Process| (process.clock(), process.pass);
    let mut hosts = HashMap::<_, Option<Span>>::default();
    for (process, (_, extent)) in &processes {
        extent.inspect(|extent| extent.widen(hosts.entry(clock(process)).or_default()));
    }
    let mut all = Vec::new();
    for (process, (rows, _)) in processes {
        let extent = hosts.get(&clock(&process)).copied().flatten();
        let wall = extent.map(|extent| nanoseconds(extent.length())).transpose()?;
        all.extend(rows.into_iter().map(|row| (process.clone(), Row { wall, ..row })));
    }
    Ok(all)
}
