use crate::analysis::time::steps::totals::{self, Kind, Typical};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

fn of<T>(kind: &Kind, figure: fn(&Typical) -> T) -> Option<T> {
    kind.step.as_ref().map(figure)
}

pub fn table() -> Table<Kind> {
    Table {
        name: "rocprof_step_kinds",
        about: "Each kind of step, over all processes, largest total first. A kind is a set of steps \
            that run much the same kernels. The last row, with no kind, is the time outside all steps.",
        example: "SELECT step_kind, steps, mean_ns, idle_ns FROM rocprof_step_kinds",
        arguments: trace_arguments(&[]),
        columns: columns![row: Kind;
            step_kind Text "`prefill`, `decode` or `mixed` where a server's markers or kernels say \
                so, else `step 1`, `step 2` and so on" => row.name.as_ref(),
            steps Integer "How many one GPU ran" => of(row, |it| it.count),
            kernels Integer "The kernels of the median step" => of(row, |it| it.kernels),
            total_ns Integer "Their time on the average GPU" => row.total.round() as i64,
            percent Real "Its share of the wall time" => row.percent,
            mean_ns Real "The mean step" => of(row, |it| it.mean.whole()),
            median_ns Real "The median step" => of(row, |it| it.median),
            p95_ns Real "The 95th percentile" => of(row, |it| it.p95),
            compute_ns Real "The mean step's time with compute kernels running"
                => of(row, |it| it.mean.compute),
            exposed_comm_ns Real "Its time with collectives and no compute"
                => of(row, |it| it.mean.communication),
            exposed_copy_ns Real "Its time with only copies or copy kernels"
                => of(row, |it| it.mean.copies),
            idle_ns Real "Its time with nothing running. These four add up to `mean_ns`"
                => of(row, |it| it.mean.idle),
            flops Integer "Of the mean step on one GPU, from `rocprof_efficiency`. NULL if most of its \
                GEMMs, convolutions and attention have none" => of(row, |it| it.flops).flatten(),
            mfu_percent Real "Model FLOPs utilization: their time at the peaks of their types, as a \
                percentage of `mean_ns`" => of(row, |it| it.mfu_percent).flatten(),
        ],
        rows: Rows::Listed(|connection, request| {
            let with_arithmetic = request.uses(&["flops", "mfu_percent"]);
            connection.cached(request, with_arithmetic, |it| totals::rows(it, with_arithmetic))
        }),
        partition: None,
    }
}
