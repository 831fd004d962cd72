use super::sides::SIDES;
use crate::analysis::compare::operators::{self, Row};
use crate::sql::connection::sides::Sides;
use crate::sql::tables::common::{Table, WINDOW};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_operator_diff",
        about: "The GPU time of each operation and its shapes in two runs, largest change first. It is \
            that of one step on one GPU where both runs have steps. Collectives are left out.",
        example: "SELECT name, input_shapes, delta_ns, change_kind \
            FROM rocprof_operator_diff('pytorch', 'pytorch') LIMIT 5",
        arguments: [&SIDES[..], &WINDOW].concat(),
        columns: columns![row: Row;
            name Text "As in `rocprof_efficiency`" => &row.name,
            family Text "The same" => row.family.as_ref(),
            input_shapes Text "A JSON list with the shape of each input" => row.shapes.as_ref(),
            base_calls Real "Its calls in the base" => row.calls[0],
            calls Real "Those in the other run" => row.calls[1],
            base_ns Real "The time of their kernels in the base" => row.times[0],
            other_ns Real "That in the other run" => row.times[1],
            delta_ns Real "`other_ns` minus `base_ns`" => row.delta(),
            delta_percent Real "That as a percentage of `base_ns`" => row.delta_percent(),
            change_kind Text "`new`, `gone`, or by 5%, `slower`, `faster` or `same`" => row.change(),
        ],
        rows: Rows::Listed(|connection, request| {
            let sides = Sides::of(connection, request)?;
            let runs = sides.figures()?;
            let is_old = runs.iter().any(|run| run.lacks_step_times);
            let work = match operators::of_steps(&runs).filter(|_| !is_old) {
                Some(work) => work,
                None => sides.operators(is_old)?,
            };
            Ok(operators::rows(&work).into())
        }),
        partition: None,
    }
}
