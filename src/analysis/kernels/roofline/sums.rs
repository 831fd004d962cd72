//! Adding up the counters of one rank's dispatches, by kernel.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::groups::{Column, Group, Layout, totals};
use super::rotation::Rotations;
use crate::analysis::kernels::metrics::pairing;
use crate::analysis::kernels::warm_up;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::device::Agent;
use crate::trace::Selection;
use crate::trace::source::counters::CounterValues;

/// A counter as one pass recorded it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    pass: usize,
    counter: usize,
    instances: usize,
}

#[derive(Default)]
pub struct Rank {
    pub layouts: Vec<Layout>,
    pub groups: Vec<Group>,
}

type Pass = (CounterValues, BTreeMap<i64, Agent>);

impl Layout {
    fn new(passes: &[Pass], agent_id: Option<i64>, slots: &[Slot]) -> Self {
        let column = |&Slot { pass, counter, instances }: &Slot| {
            let name = passes[pass].0.names[counter].as_deref().unwrap_or_default();
            Column { name: name.strip_suffix("_sum").unwrap_or(name).into(), pass, instances }
        };
        let agent = agent_id.and_then(|id| passes[slots[0].pass].1.get(&id));
        Self {
            agent: agent.cloned().unwrap_or_else(Agent::unknown),
            columns: slots.iter().map(column).collect(),
        }
    }
}

impl Rank {
    /// From the processes that are one rank in different passes. A dispatch's time, and whether
    /// it is in the window, are those of the first pass that measured it.
    pub fn read(selection: &Selection, partners: &[usize]) -> Result<Self> {
        let own = selection.only(|process| partners.contains(&process.index));
        let mut passes = own.map(|reader| match reader.source.has_counters()? {
            true => Ok((reader.counter_values()?, Agent::recorded_by(reader)?)),
            false => Ok(Pass::default()),
        })?;
        passes.sort_by_key(|(process, _)| process.pass);
        let passes: Vec<Pass> = passes.into_iter().map(|(_, pass)| pass).collect();

        let mut rank = Self::default();
        let (mut layouts, mut groups) = (HashMap::default(), HashMap::default());
        // For each kernel, shape and GPU: the time of its first dispatch, and its groups.
        let (mut launches, mut by_launch) = (Vec::<(i64, Vec<Group>)>::new(), HashMap::default());
        let (mut key, mut values) = ((None, Vec::new()), Vec::new());
        let matches = pairing::matches(passes.iter().map(|(collected, _)| collected))?;
        for (position, seen) in matches.iter().enumerate() {
            if position % 4096 == 0 {
                selection.workers.advance(0)?;
            }
            let first = &passes[seen[0].0].0.dispatches[seen[0].1];
            key.0 = first.agent_id;
            key.1.clear();
            values.clear();
            for &(pass, index) in seen {
                let collected = &passes[pass].0;
                for reading in &collected.readings[collected.dispatches[index].readings.clone()] {
                    let own = collected.values(reading);
                    key.1.push(Slot { pass, counter: reading.counter, instances: own.len() });
                    values.push(own.iter().sum::<f64>());
                }
            }
            let layout = match layouts.get(&key) {
                Some(layout) => *layout,
                None => {
                    layouts.try_reserve(1)?;
                    layouts.insert(key.clone(), rank.layouts.len());
                    rank.layouts.try_push(Layout::new(&passes, key.0, &key.1))?;
                    rank.layouts.len() - 1
                }
            };
            if !first.is_in_window {
                continue;
            }
            by_launch.try_reserve(1)?;
            let launch = (first.gpu, &first.label.name, &first.shape);
            let launch = *by_launch.entry(launch).or_insert(launches.len());
            if launch == launches.len() {
                launches.try_push((first.duration, Vec::new()))?;
            }
            let own = &mut launches[launch].1;
            groups.try_reserve(1)?;
            let place = *groups.entry((launch, layout)).or_insert(own.len());
            if place == own.len() {
                let (label, sums) = (first.label.clone(), vec![0.0; values.len()]);
                own.try_push(Group { label, layout, calls: 0, time: 0, warm_up: 0, sums })?;
            }
            let group = &mut own[place];
            group.calls += 1;
            group.time += i128::from(first.duration);
            group.sums.iter_mut().zip(&values).for_each(|(sum, value)| *sum += value);
        }
        let mut rotations = Rotations::default();
        for (first, mut own) in launches {
            let (calls, time) = totals(&own);
            let usual = warm_up::mean_of_others(first.into(), time, calls);
            own[0].warm_up = warm_up::excess(first.into(), usual, calls).unwrap_or(0);
            rank.groups.try_append(rotations.join(own, &mut rank.layouts)?)?;
        }
        Ok(rank)
    }
}
