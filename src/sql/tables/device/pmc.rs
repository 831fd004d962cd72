use std::sync::Arc;

use crate::base::error::Result;
use crate::counters::registers::{self, Usage};
use crate::counters::set::{self, Pass};
use crate::counters::{Catalog, plan};
use crate::sql::connection::Connection;
use crate::sql::tables::common::{DEVICE, Table, json_list};
use crate::sqlite::table::{Argument, Column, Request, Rows, columns};

const COUNTERS: Argument = Argument {
    name: "counters",
    about: "Names, a JSON list, or the content of a rocprofv3 input file. A name may be a \
        preset: `@speed_of_light`, `@roofline`, `@overview`, `@compute`, `@memory`, `@caches`, \
        `@lds`, `@stalls` or `@occupancy`",
};

/// The agent, the pass, and something in that pass.
type InPass<T> = (Option<i64>, usize, T);

pub fn usage() -> Table<InPass<Usage>> {
    Table {
        name: "rocprof_pmc_usage",
        about: "The counter registers that each pass needs in each hardware block, which shows why \
            a counter set does or does not fit.",
        example: "SELECT block, needed, available FROM rocprof_pmc_usage('FETCH_SIZE \
            WRITE_SIZE', 'MI300X')",
        arguments: vec![COUNTERS, DEVICE],
        columns: in_pass(columns![row: InPass<Usage>;
            block Text "The hardware block" => &row.2.block,
            needed Integer "The registers that the pass needs" => row.2.needed,
            available Integer "The registers that the block has" => row.2.available,
            hardware_counters Text "The basic counters that use them, as a JSON list"
                => json_list(&row.2.hardware),
        ]),
        rows: Rows::Listed(|connection, request| {
            rows(connection, request, |catalog, passes| {
                passes.iter().map(|pass| registers::pass_usage(catalog, pass)).collect()
            })
        }),
        partition: None,
    }
}

pub fn plan() -> Table<InPass<String>> {
    Table {
        name: "rocprof_pmc_plan",
        about: "The same counters regrouped into the fewest passes that can be found, in \
            the order in which to request them.",
        example: "SELECT pass, group_concat(counter, ' ') FROM \
            rocprof_pmc_plan('FETCH_SIZE WRITE_SIZE MfmaUtil', 'MI300X') GROUP BY pass",
        arguments: vec![COUNTERS, DEVICE],
        columns: in_pass(
            columns![row: InPass<String>; counter Text "The counter, as it was written, or one of a preset" => &row.2,],
        ),
        rows: Rows::Listed(|connection, request| rows(connection, request, plan::plan)),
        partition: None,
    }
}

fn in_pass<T: 'static>(own: Vec<Column<InPass<T>>>) -> Vec<Column<InPass<T>>> {
    let mut columns = columns![row: InPass<T>;
        agent Integer "The GPU" => row.0,
        pass Integer "The pass, from 1" => row.1,
    ];
    columns.extend(own);
    columns
}

/// Numbers the passes that `by_pass` gives for each GPU.
fn rows<T>(
    connection: &Connection,
    request: &Request,
    by_pass: impl Fn(&Catalog, &[Pass]) -> Result<Vec<Vec<T>>>,
) -> Result<Arc<Vec<InPass<T>>>> {
    let (passes, mut rows) = (set::from_argument(request.argument("counters"))?, Vec::new());
    for catalog in connection.catalogs_for(request.argument("device"), &passes)? {
        let passes = registers::resolve(&catalog, &passes)?;
        for (items, pass) in by_pass(&catalog, &passes)?.into_iter().zip(1..) {
            rows.extend(items.into_iter().map(|item| (catalog.agent.gpu, pass, item)));
        }
    }
    Ok(rows.into())
}
