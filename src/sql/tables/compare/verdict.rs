use super::sides::{self, SIDES};
use crate::analysis::compare::verdict::{self, Measure, Row};
use crate::sql::connection::sides::Sides;
use crate::sql::tables::common::{Table, WINDOW};
use crate::sqlite::table::{Argument, Rows, columns, extra};

const OWN: [Argument; 2] = [
    Argument {
        name: "threshold",
        about: "The percentage by which a time must move to count; 5 by default",
    },
    Argument { name: "measure", about: "Judge by `step`, `compute` or `kernels` alone" },
];

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_compare",
        about: "Whether a run is slower than its base, and why: a row for each kind of step that both \
            have, or else one row. A file from `rocprof_export` is compared as it was saved.",
        example: "SELECT step_kind, verdict, cause, detail FROM rocprof_compare('before', 'after')",
        arguments: [&SIDES[..], &WINDOW, &OWN].concat(),
        columns: columns![row: Row;
            step_kind Text "As in `rocprof_step_kinds` of the other run; NULL by `kernels`" => row.step_kind.as_ref(),
            judged_by Text "The measure that decided: `step` is the slowest rank's mean step, \
                `compute` the greatest mean `compute_ns`, and `kernels` all kernel time less collectives"
                => row.judged_by.map(Measure::name),
            base_steps Integer "The base's steps on one GPU. The first of three or more is not judged" => row.base_steps,
            steps Integer "The other run's" => row.steps,
            base_ns Real "The measure in the base" => row.base_ns,
            other_ns Real "The measure in the other run" => row.other_ns,
            change_percent Real "The change, as a percentage of `base_ns`" => row.change_percent,
            p_value Real "The chance of such a change from the steps' scatter alone; NULL with one step" => row.p_value,
            verdict Text "`slower`, `faster`, `same` or `incomparable`" => row.verdict.name(),
            cause Text "What made it slower or faster: `compute`, `communication`, `copies` or `idle`"
                => row.cause.map(|cause| cause.name()),
            detail Text "The change in words, with the rank, kernel, operator or host activity behind it" => &row.detail,
        ]
        .into_iter()
        .chain(extra(columns![row: Row;
            time_changes Text "A JSON list of the parts, categories, kernels, copies, operators and \
                host activities whose time changed most"
                => serde_json::to_string(&row.time_changes).ok(),
        ]))
        .collect(),
        rows: Rows::Listed(|connection, request| {
            let measure = request.text("measure")?.map(Measure::parse).transpose()?;
            let threshold = sides::threshold(request)?;
            let runs = Sides::of(connection, request)?.figures()?;
            Ok(verdict::rows(runs.each_ref(), threshold, measure).into())
        }),
        partition: None,
    }
}
