use std::sync::Arc;

use super::sides::{self, SIDES};
use crate::analysis::compare::diff::{self, Row, Side};
use crate::analysis::events::summary::Names;
use crate::base::error::Result;
use crate::sql::connection::Connection;
use crate::sql::connection::sides::Sides;
use crate::sql::tables::common::{NAMES, Table, WINDOW};
use crate::sqlite::table::{Argument, Request, Rows, columns, extra};

const THRESHOLD: Argument = Argument {
    name: "threshold",
    about: "The percentage by which a mean must move for `change_kind` to count it; 5 by default",
};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_diff",
        about: "What changed from one trace to another, largest change first. Window bounds are \
            resolved in each trace separately. A file from `rocprof_export` is compared whole.",
        example: "SELECT rocprof_label(name), change_kind, delta_ns, ratio FROM \
            rocprof_diff('before', 'after') WHERE domain = 'kernels' LIMIT 5",
        arguments: [&SIDES[..], &WINDOW, &[NAMES, THRESHOLD]].concat(),
        columns: columns![row: Row;
            domain Text "As in `rocprof_summary`. The times of `operators` are host time; \
                `rocprof_operator_diff` has their GPU time" => row.key.domain.as_ref(),
            name Text "The name" => row.key.name.as_ref(),
            base_calls Integer "Its calls in the base; 0 if it is new"
                => row.base.map_or(0, |side| side.calls),
            calls Integer "Its calls in the other; 0 if it is gone"
                => row.other.map_or(0, |side| side.calls),
            base_total_ns Integer "Its total in the base" => row.base.map_or(0, |side| side.total),
            total_ns Integer "Its total in the other" => row.other.map_or(0, |side| side.total),
            delta_ns Integer "`total_ns` minus `base_total_ns`" => row.delta,
            base_avg_ns Real "Its mean in the base" => row.base.map(|side| side.average),
            avg_ns Real "Its mean in the other" => row.other.map(|side| side.average),
            ratio Real "`avg_ns` divided by `base_avg_ns`" => row.ratio(),
            p_value Real "The two-sided p-value of Welch's t-test; NULL with only one call, or if \
                neither side varies"
                => row.p_value(),
        ]
        .into_iter()
        .chain(extra(columns![row: Row;
            change_kind Text "`new`, `gone`, `slower`, `faster` or `same`. A change must pass \
                `threshold`, and have a `p_value` under 0.01 if it has one, except by `category` \
                or `none`"
                => row.change(),
            delta_share_percent Real "`delta_ns` as a percentage of the base's total in the domain"
                => row.share,
        ]))
        .collect(),
        rows: Rows::Listed(rows),
        partition: None,
    }
}

fn rows(connection: &Connection, request: &Request) -> Result<Arc<Vec<Row>>> {
    let (names, threshold) = (Names::parse(request.text("names")?)?, sides::threshold(request)?);
    let (settings, workers) = (connection.settings(), connection.workers()?);
    let [base, other] = Sides::of(connection, request)?.read(
        |selection| Side::of_trace(selection, names),
        |export| Side::of_totals(&export.totals()?, names, &settings, &workers),
    )?;
    diff::rows(base, other, names, threshold).map(Arc::new)
}
