use crate::analysis::time::utilization::{self, Utilization};
use crate::base::statistics::percent;
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Rows, columns, extra};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Utilization>> {
    Table {
        name: "rocprof_utilization",
        about: "Where each GPU's time went. Compute, the two exposed times and idle add \
            up to the wall time.",
        example: "SELECT rank, agent, busy_percent, exposed_comm_ns, idle_ns FROM \
            rocprof_utilization",
        arguments: trace_arguments(&[]),
        columns: per_process(columns![row: Utilization;
            agent Integer "The GPU" => row.gpu,
            wall_ns Integer "From the process's first GPU work to its last, or the window, \
                excluding time when recording was paused"
                => row.wall,
            busy_ns Integer "The time with any kernel or copy running" => row.busy.all,
            busy_percent Real "That as a percentage of the wall time"
                => percent(row.busy.all.into(), row.wall.into()),
            compute_ns Integer "The time with a kernel other than a collective running"
                => row.busy.compute,
            exposed_comm_ns Integer "The time with collectives and no compute"
                => row.busy.communication,
            exposed_copy_ns Integer "The time with copies and no kernel" => row.busy.copies,
            idle_ns Integer "The time with nothing running" => row.wall - row.busy.all,
            summed_ns Integer "The summed durations of its kernels and copies, including overlap"
                => row.summed,
        ].into_iter().chain(extra(columns![row: Utilization;
            copy_kernel_ns Integer "The part of `compute_ns` in which only kernels of the category \
                `copy` ran"
                => row.busy.copy_kernels,
        ])).collect()),
        rows: Rows::Listed(|connection, request| {
            connection.cached(request, (), utilization::utilization)
        }),
        partition: None,
    }
}
