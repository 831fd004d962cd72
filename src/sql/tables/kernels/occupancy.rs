use crate::analysis::kernels::occupancy::{self, Row};
use crate::sql::tables::common::{Table, trace_arguments};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Row> {
    Table {
        name: "rocprof_occupancy",
        about: "How many waves of each kernel and launch shape a SIMD can hold, and what limits \
            that, over all processes, largest total first. What a trace cannot tell is NULL.",
        example: "SELECT kernel_label, waves_per_simd, limited_by FROM rocprof_occupancy LIMIT 5",
        arguments: trace_arguments(&[]),
        columns: columns![row: Row;
            name Text "The kernel's full name" => row.label.name.as_ref(),
            kernel_label Text "The result of `rocprof_label`" => row.label.readable_name(),
            arch Text "Its GPU's architecture" => row.arch.as_ref(),
            calls Integer "Its dispatches; of several counter passes, those of one" => row.calls,
            total_ns Integer "Their summed time" => i64::try_from(row.total_ns).ok(),
            workgroup_size Integer "Work-items in a workgroup" => row.workgroup_size,
            workgroups Integer "Workgroups in the grid" => row.workgroups,
            vgprs Integer "The whole allocation of vector registers, with accumulation registers"
                => row.vgprs,
            sgprs Integer "The allocation of scalar registers" => row.sgprs,
            lds_bytes Integer "LDS per workgroup" => row.lds_bytes,
            waves_per_simd Real "The waves that a SIMD can hold, on average" => row.waves_per_simd,
            max_waves_per_simd Integer "The most that the architecture allows"
                => row.max_waves_per_simd,
            limited_by Text "`slots`, `lds`, `barriers`, `vgprs` or `sgprs`; in a tie, the first"
                => row.limited_by.map(|limiter| limiter.name()),
            grid_rounds Real "The grid over what the GPU holds at once; under 1, the grid limits"
                => row.grid_rounds,
            vgprs_for_more Integer "The most `vgprs` that leave room for one more workgroup, if \
                they are in the way" => row.vgprs_for_more,
            lds_for_more Integer "The same for `lds_bytes`" => row.lds_for_more,
            achieved_waves_per_simd Real "`SQ_WAVE_CYCLES` over `SQ_BUSY_CU_CYCLES`, if collected"
                => row.achieved_waves_per_simd,
        ],
        rows: Rows::Listed(|connection, request| connection.cached(request, (), occupancy::rows)),
        partition: None,
    }
}
