use crate::analysis::kernels::roofline;
use crate::analysis::kernels::roofline::speed_of_light::{self, Row};
use crate::sql::tables::common::{Table, json_list, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_speed_of_light",
        about: "For each kernel of `rocprof_roofline`: each unit's use, hit rates, waiting and the mix of \
            instructions, as far as its GPU has counters. The preset `@speed_of_light` collects them all.",
        example: "SELECT kernel_label, metric, value, unit FROM rocprof_speed_of_light('counters') \
            WHERE percent_of_peak > 50",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            name Text "The kernel" => row.label.name.as_ref(),
            kernel_label Text "The result of `rocprof_label`" => row.label.readable_name(),
            section Text "`compute`, `memory`, `l2`, `l1`, `lds`, `waves` or `instructions`" => row.section,
            metric Text "Such as `l2_hit_rate`" => row.metric,
            value Real "A ratio of sums over all its dispatches" => row.value,
            unit Text "That of the value" => row.unit,
            percent_of_peak Real "Of the specification, if the metric has a peak" => row.percent_of_peak,
            missing_counters Text "What else to collect for it, as a JSON list" => json_list(&row.missing_counters),
        ],
        rows: Rows::Listed(|connection, request| {
            connection.cached(request, (), |it| speed_of_light::rows(&roofline::rows(it)?))
        }),
        partition: None,
    }
}
