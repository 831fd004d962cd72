//! The dispatches of a process, with what was counted in each.

use super::Reader;
use crate::base::error::Result;
use crate::trace::source::counters::{CounterValues, Dispatch, Dispatches};
use crate::trace::{Field, Kind, Query};

impl Reader {
    pub fn counter_values(&self) -> Result<CounterValues> {
        self.source.counter_values(&|| self.dispatches())
    }

    fn dispatches(&self) -> Result<Dispatches> {
        let agents = self.agents()?;
        let query = Query::of(Kind::Kernel)
            .with(&[Field::CounterKey, Field::DispatchId, Field::Agent])
            .with(&Field::GRID)
            .with(&Field::WORKGROUP)
            .with_launch_id(self.goes_by_launch()?);
        Dispatches::new(self.events().collect(&query, |kernel| {
            let agent_id = kernel.get(Field::Agent);
            let extent = |axis: usize| [Field::GRID, Field::WORKGROUP][axis / 3][axis % 3];
            let dispatch = Dispatch {
                rowid: kernel.row,
                dispatch_id: kernel.get(Field::DispatchId),
                label: self.labels.get(kernel.label),
                agent_id,
                gpu: agents.gpu(agent_id),
                shape: std::array::from_fn(|axis| kernel.get(extent(axis)).unwrap_or(0)),
                duration: kernel.duration(),
                is_in_window: self.admit_work(Kind::Kernel, kernel)?.is_some(),
                readings: 0..0,
            };
            Ok(Some((dispatch, kernel.span, kernel.get(Field::CounterKey))))
        })?)
    }
}
