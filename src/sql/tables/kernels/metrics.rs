use crate::analysis::kernels::metrics::{self, Formula, Row};
use crate::counters::expression::Reduction;
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Argument, Partition, Rows, columns, extra, identity};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Row>> {
    Table {
        name: "rocprof_metrics",
        about: "Each derived counter that can be computed from the collected counters, per \
            dispatch, from one pass or several.",
        example: "SELECT metric, avg(value) FROM rocprof_metrics('counters') GROUP BY metric",
        arguments: trace_arguments(&[Argument {
            name: "formula",
            about: "An expression to evaluate instead. It may use `duration_ns`",
        }]),
        columns: per_process(
            columns![row: Row;
                dispatch_id Integer "The dispatch, in the earliest pass that gave an input"
                    => row.dispatch_id,
                name Text "The kernel" => row.label.name.as_ref(),
                agent Integer "Its GPU" => row.gpu,
                duration_ns Integer "Its duration in that pass" => row.duration,
                metric Text "The derived counter, or the formula" => &row.metric,
                value Real "The result; the sum, if there are several"
                    => Reduction::Sum.apply(row.values.as_slice()),
                instance_values Text "The results as a JSON list"
                    => serde_json::Value::from(row.values.as_slice()),
                expression Text "Its definition" => &row.expression,
                passes Integer "How many passes its inputs came from" => row.passes,
            ]
            .into_iter()
            .chain(extra(columns![row: Row;
                kernel_label Text "The result of `rocprof_label`" => row.label.readable_name(),
            ]))
            .collect(),
        ),
        rows: Rows::Streamed(|connection, request| {
            let formula = request.text("formula")?.map(Formula::parse).transpose()?;
            let (selection, process) =
                (connection.whole_selection(request)?, request.required_integer("process"));
            Ok(Box::new(metrics::rows(
                selection,
                process,
                connection.layers()?.corrected(),
                formula,
            )))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.rowid, &row.metric)),
        }),
    }
}
