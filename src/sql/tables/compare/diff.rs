use std::path::Path;
use std::sync::Arc;

use crate::analysis::compare::diff::{self, Row, Side};
use crate::analysis::events::summary::Names;
use crate::analysis::time::windows;
use crate::base::error::{Result, bail};
use crate::formats::export;
use crate::sql::connection::Connection;
use crate::sql::tables::common::{NAMES, Table, WINDOW};
use crate::sqlite::table::{Argument, Request, Rows, columns, extra};
use crate::trace::Trace;
use crate::trace::event::Total;
use crate::trace::reader::duplicates::without;

const SIDES: [Argument; 2] = [
    Argument {
        name: "base",
        about: "The trace to compare with: a file, folder, glob, package or export",
    },
    Argument {
        name: "other",
        about: "The changed trace or export; by default the open one, excluding the files of `base`",
    },
];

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
            domain Text "As in `rocprof_summary`" => row.key.domain.as_ref(),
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

enum Input {
    Trace(Trace),
    Export(Vec<Total>),
}

fn rows(connection: &Connection, request: &Request) -> Result<Arc<Vec<Row>>> {
    let (workers, window, names) =
        (connection.workers()?, connection.window(request)?, Names::parse(request.text("names")?)?);
    let given = request.argument("threshold");
    let threshold = given.real("threshold")?.unwrap_or(5.0);
    if !(0.0..f64::INFINITY).contains(&threshold) {
        return Err(given.unexpected("threshold", "a percentage of 0 or more"));
    }
    let Some(base) = request.text("base")? else {
        bail!("expected the path of the base, as in rocprof_diff('before/', 'after/')")
    };
    connection.permit("name a path")?;
    let open = |path: &str| match export::totals(Path::new(path), &workers)? {
        Some(totals) => Ok(Input::Export(totals)),
        None => connection.trace(Some(path), &workers).map(Input::Trace),
    };
    let base = open(base)?;
    let other = match (request.text("other")?, &base) {
        (Some(path), _) => open(path)?,
        (None, Input::Export(_)) => Input::Trace(connection.trace(None, &workers)?),
        (None, Input::Trace(base)) => {
            Input::Trace(without(&connection.trace(None, &workers)?, base, &workers)?)
        }
    };
    if matches!(&other, Input::Trace(trace) if trace.processes.is_empty()) {
        bail!(
            "the open trace holds nothing but the base; give the other trace as the second argument"
        );
    }
    let side = |input, side| match input {
        Input::Trace(trace) => {
            let selection = windows::select(trace, window.as_ref(), workers.clone());
            Side::of_trace(&selection.map_err(|error| error.within(side))?, names)
        }
        Input::Export(totals) => Side::of_totals(&totals, names, &connection.settings(), &workers)
            .map_err(|error| error.within(side)),
    };
    diff::rows(side(base, "base")?, side(other, "other")?, names, threshold).map(Arc::new)
}
