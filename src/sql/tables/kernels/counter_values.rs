use std::sync::Arc;

use crate::counters::expression::Reduction;
use crate::sql::tables::common::{Table, trace_arguments, with_process};
use crate::sqlite::table::{Partition, Rows, columns, extra, identity};
use crate::trace::OfProcess;
use crate::trace::source::counters::{CounterValues, Dispatch};

pub struct Row {
    collected: Arc<CounterValues>,
    dispatch: usize,
    reading: usize,
}

impl Row {
    fn dispatch(&self) -> &Dispatch {
        &self.collected.dispatches[self.dispatch]
    }

    fn values(&self) -> &[f64] {
        self.collected.values(&self.collected.readings[self.reading])
    }

    /// None if the trace has only their sum.
    fn instances(&self) -> Option<&[f64]> {
        let counter = self.collected.readings[self.reading].counter;
        (!self.collected.summed[counter]).then(|| self.values())
    }
}

pub fn table() -> Table<OfProcess<Row>> {
    let pass = columns![row: OfProcess<Row>;
        pass Integer "Its counter pass, from the name of its file or folder" => row.0.pass,
    ];
    let mut own = columns![row: Row;
        dispatch_id Integer "The profiler's dispatch id" => row.dispatch().dispatch_id,
        name Text "The kernel" => row.dispatch().label.name.as_ref(),
        agent Integer "Its GPU" => row.dispatch().gpu,
        duration_ns Integer "Its whole duration, which a window never clips"
            => row.dispatch().duration,
        counter Text "The counter"
            => row.collected.names[row.collected.readings[row.reading].counter].as_ref(),
        value Real "The sum over its hardware instances" => Reduction::Sum.apply(row.values()),
        min Real "The minimum over the instances"
            => row.instances().map(|values| Reduction::Min.apply(values)),
        max Real "The maximum over the instances"
            => row.instances().map(|values| Reduction::Max.apply(values)),
        instances Integer "The number of instances; NULL, as are `min`, `max` and \
            `instance_values`, if the trace has only the sum" => row.instances().map(<[f64]>::len),
        instance_values Text "Their values as a JSON list, in recorded order"
            => row.instances().map(serde_json::Value::from),
    ];
    own.extend(extra(columns![row: Row;
        kernel_label Text "The result of `rocprof_label`" => row.dispatch().label.readable_name(),
    ]));
    Table {
        name: "rocprof_counter_values",
        about: "Each collected counter of each dispatch.",
        example: "SELECT dispatch_id, counter, value, max, instances FROM \
            rocprof_counter_values('counters') LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: with_process(pass, own),
        rows: Rows::Streamed(|connection, request| {
            Ok(Box::new(
                connection
                    .selection(request)?
                    .stream(|reader| Ok(rows(reader.counter_values()?.into()))),
            ))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.reading)),
        }),
    }
}

fn rows(collected: Arc<CounterValues>) -> impl Iterator<Item = Row> {
    (0..collected.dispatches.len()).flat_map(move |dispatch| {
        let Dispatch { readings, is_in_window, .. } = &collected.dispatches[dispatch];
        let (readings, collected) =
            (if *is_in_window { readings.clone() } else { 0..0 }, collected.clone());
        readings.map(move |reading| Row { collected: collected.clone(), dispatch, reading })
    })
}
