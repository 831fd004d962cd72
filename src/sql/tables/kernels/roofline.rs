use crate::analysis::kernels::roofline::{self, Row};
use crate::sql::tables::common::{Table, json_list, trace_arguments};
use crate::sqlite::Value;
use crate::sqlite::table::{Rows, columns, extra};

/// A large job does more operations than an integer holds.
fn count(number: f64) -> Value<'static> {
    if number < i64::MAX as f64 { Value::Integer(number.round() as i64) } else { number.into() }
}

fn by_type(row: &Row) -> Option<serde_json::Value> {
    let entry = |&(name, flops): &(&str, f64)| match count(flops) {
        Value::Integer(whole) => (name.to_string(), serde_json::Value::from(whole)),
        _ => (name.to_string(), flops.into()),
    };
    row.flops.map(|_| row.flops_by_type.iter().map(entry).collect())
}

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_roofline",
        about: "Each kernel that has counters, held against its GPU's peaks, over all processes \
            and passes, largest `total_ns` first. A figure whose counters were not collected is \
            NULL. The preset `@roofline` collects them all.",
        example: "SELECT kernel_label, tflops, memory_gbps, bound \
            FROM rocprof_roofline('counters') LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            name Text "The kernel" => row.label.name.as_ref(),
            kernel_label Text "The result of `rocprof_label`" => row.label.readable_name(),
            arch Text "Its GPU's architecture" => row.architecture.as_ref(),
            calls Integer "The dispatches that are summed, in one pass" => row.calls,
            total_ns Integer "Their time, in the first pass" => i64::try_from(row.time).ok(),
            flops Integer "Floating-point operations, of the types that were collected"
                => row.flops.map(count),
            vector_flops Integer "Those of vector instructions. A packed one counts once"
                => row.vector_flops.map(count),
            matrix_flops Integer "Those of matrix instructions" => row.matrix_flops.map(count),
            flops_by_type Text "A JSON object, by the names of `rocprof_peaks`" => by_type(row),
            memory_bytes Integer "Bytes that L2 read from memory and wrote to it"
                => row.memory_bytes.map(count),
            l2_bytes Integer "Bytes between L1 and L2" => row.l2_bytes.map(count),
            l1_bytes Integer "Accesses of the vector L1, each at its full width" => row.l1_bytes.map(count),
            lds_bytes Integer "Bytes accessed in LDS, at most" => row.lds_bytes.map(count),
            intensity Real "`flops` over `memory_bytes`" => row.intensity,
            tflops Real "TFLOP/s over `total_ns`" => row.tflops,
            memory_gbps Real "GB/s of `memory_bytes`" => row.memory_gbps,
            compute_percent Real "The time that `flops` need at their types' peaks, of `total_ns`"
                => row.compute_percent,
            memory_percent Real "`memory_gbps`, of the peak" => row.memory_percent,
            vector_busy_percent Real "Cycles in which the vector units worked"
                => row.vector_busy_percent,
            matrix_busy_percent Real "Cycles in which the matrix units worked"
                => row.matrix_busy_percent,
            l2_hit_percent Real "L2 requests that hit" => row.l2_hit_percent,
            lds_conflict_percent Real "Active LDS cycles that were lost to bank conflicts"
                => row.lds_conflict_percent,
            bound Text "`memory` or `compute` by its busiest unit, or `latency` if none reaches half of \
                what can be attained and the busy figures are known"
                => row.bound.map(|bound| bound.name()),
            missing_counters Text "What else to collect on this GPU, as a JSON list"
                => row.missing_counters.as_ref().map(json_list),
        ].into_iter().chain(extra(columns![row: Row;
            busiest_unit Text "`vector`, `matrix`, `memory`, `l2`, `l1` or `lds`, among those that were measured"
                => row.uses.first().map(|it| it.unit),
        ])).collect(),
        rows: Rows::Listed(|connection, request| connection.cached(request, (), roofline::rows)),
        partition: None,
    }
}
