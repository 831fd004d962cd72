use crate::analysis::distributed::collectives::{self, Collective, Operation};
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Rows, columns, extra};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Collective>> {
    let mut columns = columns![row: Collective;
        agent Integer "The GPU" => row.agent,
        name Text "The kernel's name" => row.label.name.as_ref(),
        launch_id Integer "As in `rocprof_events`" => row.launch_id,
        step_number Integer "Its step, as in `rocprof_steps`" => row.step_number,
        process_group Text "The name of its group, if that is recorded" => row.process_group.as_ref(),
        sequence Integer "Its place in its group, from 1. Sends and receives are numbered apart"
            => row.sequence,
        operation Text "`all_reduce`, `all_gather`, `reduce_scatter`, `all_to_all`, `broadcast`, \
            `reduce`, `send` or `recv`"
            => row.operation.map(Operation::name),
        bytes Integer "The larger of its input and its output" => row.bytes,
        ranks Integer "How many ranks took part" => row.ranks,
        start_ns Integer "When the kernel started" => row.start_ns,
        end_ns Integer "When it ended" => row.end_ns,
        duration_ns Integer "End minus start" => row.duration_ns,
        wait_ns Integer "Its whole duration less the shortest among the ranks" => row.wait_ns,
        last_rank Integer "The rank with that shortest one, for which the others waited"
            => row.last_rank,
        algorithm_gbps Real "Bytes over the shortest duration, in GB/s" => row.algorithm_gbps,
        bus_gbps Real "That rate as a link sees it: for an all-reduce, times 2(n-1)/n"
            => row.bus_gbps,
    ];
    columns.extend(extra(columns![row: Collective;
        last_process Integer "The process of `last_rank`, for formats that record no rank"
            => row.last_process,
    ]));
    Table {
        name: "rocprof_collectives",
        about: "Each collective's kernel on each process, matched with those of the other ranks \
            by group and order. Where that is not possible, the last four columns are NULL.",
        example: "SELECT last_rank, count(*), sum(wait_ns) FROM rocprof_collectives GROUP BY 1",
        arguments: trace_arguments(&[]),
        columns: per_process(columns),
        rows: Rows::Listed(|connection, request| {
            let with_steps = request.uses(&["step_number"]);
            connection.cached(request, with_steps, |all| collectives::list(all, with_steps))
        }),
        partition: None,
    }
}
