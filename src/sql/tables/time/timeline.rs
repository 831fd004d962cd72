use crate::analysis::time::utilization::{Bucket, Wall};
use crate::base::error::bail;
use crate::base::limits;
use crate::base::memory::try_collect;
use crate::base::statistics::percent;
use crate::sql::tables::common::{Table, per_process, trace_arguments};
use crate::sqlite::table::{Argument, Partition, Rows, columns, identity};
use crate::trace::OfProcess;

pub fn table() -> Table<OfProcess<Bucket>> {
    Table {
        name: "rocprof_timeline",
        about: "How busy each GPU was in equal time buckets across its process's wall time.",
        example: "SELECT rank, rocprof_sparkline(busy_percent) FROM rocprof_timeline \
            WHERE buckets = 40 GROUP BY process, agent",
        arguments: trace_arguments(&[Argument {
            name: "buckets",
            about: "The number of buckets; 80 by default",
        }]),
        columns: per_process(columns![row: Bucket;
            agent Integer "The GPU" => row.gpu,
            bucket Integer "The bucket's index, from 0" => row.index,
            start_ns Integer "When it starts" => row.span.start,
            end_ns Integer "When it ends" => row.span.end,
            busy_percent Real "The percentage of it with any kernel or copy running, excluding \
                time when recording was paused"
                => percent(row.busy, row.recorded),
        ]),
        rows: Rows::Streamed(|connection, request| {
            let buckets = request.argument("buckets").integer("buckets")?.unwrap_or(80);
            if !(1..=limits::BUCKETS).contains(&buckets) {
                bail!(
                    "expected buckets from 1 to {}, but found {buckets}; for more detail, set \
                        a window",
                    limits::BUCKETS
                );
            }
            Ok(Box::new(
                connection
                    .selection(request)?
                    .stream(move |reader| try_collect(Wall::read(reader, false)?.buckets(buckets))),
            ))
        }),
        partition: Some(Partition {
            column: "process",
            identity: |(process, row)| identity((process.index, row.gpu, row.index)),
        }),
    }
}
