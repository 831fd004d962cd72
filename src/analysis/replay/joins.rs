//! The collectives through which ranks wait for each other.

use foldhash::HashMap;

use crate::analysis::distributed::collectives::{self, Collective};
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::trace::{OfProcess, Selection};

/// One rank's part in a collective.
#[derive(Clone, Copy)]
pub struct Join {
    pub collective: usize,
    /// For the last of the ranks that are replayed.
    pub wait: i64,
}

#[derive(Default)]
pub struct Joins {
    /// By process, GPU and the kernel's start.
    parts: HashMap<(usize, i64, i64), Join>,
    /// How many ranks each collective has.
    pub sizes: Vec<u32>,
}

impl Joins {
    /// Among the selected processes, whatever the window.
    pub fn of(selection: &Selection) -> Result<Self> {
        let members = foldhash::HashSet::from_iter(selection.processes().map(|it| it.index));
        let whole = Selection::whole(selection.trace.clone(), selection.workers.clone());
        Self::among(&collectives::rows(&whole.only(|it| members.contains(&it.index)))?)
    }

    pub fn among(rows: &[OfProcess<Collective>]) -> Result<Self> {
        let (mut joins, mut numbers, mut least) = (Self::default(), HashMap::default(), Vec::new());
        for (file, row) in rows {
            let Some(((identity, wait), gpu)) = row.identity.zip(row.wait_ns).zip(row.agent) else {
                continue;
            };
            numbers.try_reserve(1).and(joins.parts.try_reserve(1))?;
            let collective = *numbers.entry(identity).or_insert(least.len());
            if collective == least.len() {
                least.try_push(wait)?;
                joins.sizes.try_push(0)?;
            }
            least[collective] = wait.min(least[collective]);
            joins.sizes[collective] += 1;
            joins.parts.insert((file.index, gpu, row.start_ns), Join { collective, wait });
        }
        joins.parts.values_mut().for_each(|join| join.wait -= least[join.collective]);
        Ok(joins)
    }

    pub fn find(&self, process: usize, gpu: i64, start: i64) -> Option<Join> {
        self.parts.get(&(process, gpu, start)).copied()
    }
}
