//! Launches that take turns at the sets of counters, as with rocprof-compute's
//! `--iteration-multiplexing` and rocprofv3's `pmc_groups`.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::groups::{Column, Group, Layout, totals};
use crate::base::error::Result;
use crate::base::memory::Grow;

/// The layout that joins some others, by their positions.
#[derive(Default)]
pub struct Rotations(HashMap<Vec<usize>, usize>);

impl Rotations {
    /// Makes one of the groups of a kernel, shape and GPU, unless one has all their counters. Each
    /// set is then as a pass, whose mean stands for the launches that it did not measure.
    pub fn join(&mut self, groups: Vec<Group>, layouts: &mut Vec<Layout>) -> Result<Vec<Group>> {
        if groups.len() == 1 {
            return Ok(groups);
        }
        let (mut sets, mut counters) = (Vec::from_iter(&groups), HashSet::default());
        let columns = |group: &Group| &layouts[group.layout].columns;
        sets.sort_by_key(|group| (Reverse(columns(group).len()), group.layout));
        sets.retain(|group| {
            let known = counters.len();
            counters.extend(columns(group).iter().map(|column| &column.name));
            counters.len() > known
        });
        if sets.len() == 1 {
            return Ok(groups);
        }
        self.0.try_reserve(1)?;
        let parts = sets.iter().map(|set| set.layout).collect();
        let layout = *self.0.entry(parts).or_insert(layouts.len());
        if layout == layouts.len() {
            let mut joined = Vec::<Column>::new();
            for set in &sets {
                let passes = joined.last().map_or(0, |column| column.pass + 1);
                let later =
                    |column: &Column| Column { pass: passes + column.pass, ..column.clone() };
                joined.extend(columns(set).iter().map(later));
            }
            let agent = layouts[sets[0].layout].agent.clone();
            layouts.try_push(Layout { agent, columns: joined })?;
        }
        let (calls, time) = totals(&groups);
        let scaled = sets
            .iter()
            .flat_map(|set| set.sums.iter().map(|sum| sum * calls as f64 / set.calls as f64));
        let (label, warm_up) = (groups[0].label.clone(), groups[0].warm_up);
        Ok(vec![Group { label, layout, calls, time, warm_up, sums: scaled.collect() }])
    }
}
