use crate::device::Agent;
use crate::sql::tables::common::{DEVICE, Table};
use crate::sqlite::table::{Rows, columns};

pub fn table() -> Table<Agent> {
    Table {
        name: "rocprof_agents",
        about: "The CPUs and GPUs of the open trace, or else of this machine.",
        example: "SELECT agent, name, product_name, cu_count FROM rocprof_agents WHERE \
            type = 'GPU'",
        arguments: vec![DEVICE],
        columns: columns![row: Agent;
            agent Integer "The index among GPUs, the N of `rocprofv3-avail -d N`; NULL for a CPU"
                => row.gpu,
            r#type Text "`GPU` or `CPU`" => row.kind.as_ref(),
            name Text "A GPU's architecture, or a CPU's model" => row.name.as_ref(),
            product_name Text "The marketing name" => row.product_name.as_ref(),
            model_name Text "The model name that the driver reports" => row.model_name.as_ref(),
            vendor_name Text "`AMD` or `CPU`" => row.vendor_name.as_ref(),
            node_id Integer "The driver's node number" => row.integer("node_id"),
            logical_node_id Integer "Its position among readable nodes"
                => row.integer("logical_node_id"),
            logical_node_type_id Integer "Its position among those of its type"
                => row.integer("logical_node_type_id"),
            gpu_id Integer "The driver's id" => row.integer("gpu_id"),
            cpu_cores_count Integer "CPU cores" => row.integer("cpu_cores_count"),
            simd_count Integer "SIMD units" => row.integer("simd_count"),
            cu_count Integer "Compute units, or a CPU's cores" => row.integer("cu_count"),
            num_xcc Integer "Compute dies" => row.integer("num_xcc"),
            array_count Integer "Shader arrays, over all dies" => row.integer("array_count"),
            num_shader_banks Integer "Shader engines, over all dies"
                => row.integer("num_shader_banks"),
            simd_arrays_per_engine Integer "Arrays in an engine"
                => row.integer("simd_arrays_per_engine"),
            cu_per_simd_array Integer "The maximum number of CUs in a shader array"
                => row.integer("cu_per_simd_array"),
            simd_per_cu Integer "SIMD units in a CU" => row.integer("simd_per_cu"),
            max_waves_per_simd Integer "The maximum number of waves on a SIMD unit"
                => row.integer("max_waves_per_simd"),
            max_waves_per_cu Integer "The maximum number of waves on a CU"
                => row.integer("max_waves_per_cu"),
            wave_front_size Integer "Lanes in a wave" => row.integer("wave_front_size"),
            gfx_target_version Integer "The architecture as a number"
                => row.integer("gfx_target_version"),
            workgroup_max_dim Text "The largest workgroup along x, y and z, as JSON"
                => row.get("workgroup_max_dim").cloned(),
            grid_max_dim Text "The largest grid along x, y and z, as JSON"
                => row.get("grid_max_dim").cloned(),
            runtime_visibility Text "Whether it is visible to HSA, HIP, RCCL and rocDecode, as JSON"
                => row.visibility.clone(),
            memory_bytes Integer "The size of its memory" => row.memory_bytes,
            uuid Text "The UUID, in the form that `ROCR_VISIBLE_DEVICES` accepts"
                => row.uuid.as_ref(),
            properties Text "Every raw property, as JSON"
                => (!row.properties.is_empty()).then(|| serde_json::json!(row.properties)),
            source Text "`machine`, `trace` or `model`" => row.source.name(),
        ],
        rows: Rows::Listed(|connection, request| {
            Ok(connection
                .device(request.argument("device"))?
                .agents()
                .cloned()
                .collect::<Vec<_>>()
                .into())
        }),
        partition: None,
    }
}
