use crate::analysis::distributed::imbalance::{self, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_imbalance",
        about: "How each name's total differs between the processes that have events in \
            its domain. In a collective, the straggler is the rank with the least time. Several \
            files of one process count as one, under the number of the earliest.",
        example: "SELECT rocprof_short_name(name), max_rank, imbalance_percent FROM \
            rocprof_imbalance WHERE domain = 'kernels' LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            pass Integer "The counter pass, within which processes are compared" => row.pass,
            domain Text "As in `rocprof_summary`" => row.key.domain.as_ref(),
            name Text "The name" => row.key.name.as_ref(),
            processes Integer "How many processes ran it. The others count as 0" => row.processes,
            min_ns Integer "The smallest total of any process" => row.min.1,
            max_ns Integer "The largest total" => row.max.1,
            avg_ns Real "The mean" => row.average,
            min_process Integer "The process with the smallest total" => row.min.0.index,
            min_rank Integer "Its rank" => row.min.0.info().rank,
            max_process Integer "The process with the largest total" => row.max.0.index,
            max_rank Integer "Its rank" => row.max.0.info().rank,
            imbalance_percent Real "How far the largest total is above the mean" => row.percent(),
        ],
        rows: Rows::Listed(|connection, request| connection.cached(request, (), imbalance::rows)),
        partition: None,
    }
}
