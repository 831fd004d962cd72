use crate::device::{Agent, SamplingMode};
use crate::sql::tables::common::Table;
use crate::sqlite::table::{Rows, columns};

type Row = (Agent, SamplingMode);

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_pc_sampling",
        about: "The PC sampling configurations that this machine's GPUs support. \
            If there are none, `rocprof_status` says why.",
        example: "SELECT agent, method, unit, min_interval FROM rocprof_pc_sampling",
        arguments: Vec::new(),
        columns: columns![row: Row;
            agent Integer "The GPU" => row.0.gpu,
            arch Text "Its architecture" => row.0.name.as_ref(),
            method Text "`host_trap` or `stochastic`" => row.1.method(),
            unit Text "`time` (microseconds), `cycle` or `instructions`" => row.1.unit(),
            min_interval Integer "The shortest interval" => row.1.min_interval,
            max_interval Integer "The longest; NULL for no limit"
                => i64::try_from(row.1.max_interval).ok(),
            power_of_two Integer "1 if the interval must be a power of two"
                => row.1.needs_power_of_two(),
        ],
        rows: Rows::Listed(|connection, _| {
            let machine = connection.machine()?;
            Ok(machine
                .sampling
                .iter()
                .map(|(position, mode)| (machine.agents[*position].clone(), *mode))
                .collect::<Vec<_>>()
                .into())
        }),
        partition: None,
    }
}
