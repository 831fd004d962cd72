use super::sides::SIDES;
use crate::analysis::compare::counters::{self, Row};
use crate::sql::connection::sides::Sides;
use crate::sql::tables::common::{Table, WINDOW};
use crate::sqlite::table::{Rows, columns, extra};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_counter_diff",
        about: "Each counter of each kernel in two runs, for one dispatch. The kernel whose time changed \
            most comes first, and within it the change that best explains that.",
        example: "SELECT counter, base_value, value FROM rocprof_counter_diff('counters', 'counters') LIMIT 5",
        arguments: [&SIDES[..], &WINDOW].concat(),
        columns: columns![row: Row;
            name Text "The kernel in the other run" => &row.name,
            base_name Text "Its namesake in the base, or else the kernel whose place it took" => &row.base_name,
            counter Text "One that both runs collected, without any `_sum`" => &row.counter,
            base_value Real "The sum over its instances, in the base's mean dispatch" => row.base_value,
            value Real "The same in the other run" => row.value,
            change_percent Real "The change, as a percentage of `base_value`" => row.change_percent,
        ]
        .into_iter()
        .chain(extra(columns![row: Row;
            base_dispatch_ns Real "The time of the base's mean dispatch" => row.base_dispatch_ns,
            dispatch_ns Real "That of the other run's" => row.dispatch_ns,
        ]))
        .collect(),
        rows: Rows::Listed(|connection, request| Ok(counters::rows(&Sides::of(connection, request)?.counters()?)?.into())),
        partition: None,
    }
}
