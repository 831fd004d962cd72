//! Versions of one GEMM on an MI300X, with their counters, and a thread trace.

use std::path::Path;

use serde_json::{Value, json};

use crate::job::{Job, Kernel, Process};

/// The LDS's active cycles, its conflicts and its unaligned stalls.
pub const CONFLICTING: [f64; 3] = [4_194_304.0, 2_097_152.0, 0.0];
pub const UNALIGNED: [f64; 3] = [18_874_368.0, 1_048_576.0, 15_728_640.0];

/// Three dispatches of 64 workgroups for each CU, between two other kernels.
pub fn gemm(name: &str, nanoseconds: i64, [active, conflicts, unaligned]: [f64; 3]) -> Job {
    let waves = 4.0 * 19_456.0;
    let cycles = 2.1 * nanoseconds as f64;
    let counters = [
        ("SQ_LDS_IDX_ACTIVE", active),
        ("SQ_LDS_BANK_CONFLICT", conflicts),
        ("SQ_LDS_UNALIGNED_STALL", unaligned),
        ("SQ_INSTS_LDS", 524_288.0),
        ("SQ_WAVES", waves),
        ("SQ_WAVE_CYCLES", 2000.0 * cycles),
        ("SQ_WAIT_ANY", 1200.0 * cycles),
        ("SQ_ACTIVE_INST_VALU", 1e6),
        ("SQ_VALU_MFMA_BUSY_CYCLES", 8e6),
        ("TCC_EA0_RDREQ", 1e5),
        ("TCC_EA0_RDREQ_32B", 0.0),
        ("TCC_BUBBLE", 1e5),
        ("TCC_EA0_WRREQ", 6e4),
        ("TCC_EA0_WRREQ_64B", 6e4),
    ];
    let kernel =
        Kernel::new(name).shape(19_456, 256).lds(16_384).counter("GRBM_GUI_ACTIVE", &[cycles; 8]);
    let kernel =
        counters.iter().fold(kernel, |kernel, (name, value)| kernel.counter(name, &[*value]));
    let other = |name| Kernel::new(name).shape(1024, 256).counter("SQ_WAVES", &[4096.0]);
    let process = Process::rank(0).kernel(other("fill"), 1_000_000..1_002_000);
    let process = process.each(2..5, |it, at| {
        it.kernel(kernel.clone(), at * 1_000_000..at * 1_000_000 + nanoseconds)
    });
    process.kernel(other("check"), 6_000_000..6_002_000).into()
}

pub const FOLDER: &str = "ui_output_agent_7_dispatch_2";

/// Each with its line in `gemm.hip`, and the latency and the stall of one wave.
const CODE: [(&str, i64, i64, i64); 6] = [
    ("global_load_dwordx4 v[0:3], v4, s[0:1]", 21, 8, 0),
    ("global_load_dwordx4 v[8:11], v5, s[2:3]", 22, 8, 0),
    ("s_waitcnt vmcnt(0)", 24, 600, 600),
    ("ds_write_b128 v6, v[0:3]", 24, 304, 280),
    ("v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[8:9], a[0:3]", 30, 80, 16),
    ("s_trap 2", 33, 0, 0),
];

/// The files that rocprofv3 decodes from so many waves of the kernel `name`, by their paths.
pub fn thread_trace(name: &str, waves: i64) -> Vec<(String, String)> {
    let mut rows = vec![json!([format!("; {name}"), 0, 0, "", 2, 4096, 0, 0, 0, 0])];
    rows.extend(CODE.iter().zip(1..).map(|((text, line, latency, stall), number)| {
        let (source, hits) =
            (format!("src/gemm.hip:{line} -> src/main.hip:9"), waves * latency.signum());
        json!([
            text,
            0,
            number,
            source,
            2,
            4088 + 8 * number,
            hits,
            waves * latency,
            waves * stall,
            hits
        ])
    }));
    let line =
        |row: &Value| [4, 5, 0, 6, 7, 8, 9, 3].map(|at| row[at].to_string()).join(",") + "\n";
    let statistics = String::from_iter(rows.iter().map(line));
    let names = Vec::from_iter((0..waves).map(|wave| format!("se0_sm0_sl0_wv{wave}.json")));
    let wave =
        json!({"wave": {"instructions": [[0, 3, 0, 8, 1]], "waitcnt": [[3, [[1, 0], [2, 0]]]]}});
    let listed = Vec::from_iter(names.iter().map(|name| json!([name, 0, 1000])));
    let own = [
        ("code.json".into(), json!({"code": rows})),
        ("filenames.json".into(), json!({"wave_filenames": listed})),
    ];
    let own = own.into_iter().chain(names.into_iter().map(|name| (name, wave.clone())));
    let header = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n";
    let mut files = vec![(format!("stats_{FOLDER}.csv"), format!("{header}{statistics}"))];
    files.extend(own.map(|(name, content)| (format!("{FOLDER}/{name}"), content.to_string())));
    files
}

pub fn write_thread_trace(home: &Path, name: &str, waves: i64) -> std::io::Result<()> {
    std::fs::create_dir_all(home.join(FOLDER))?;
    thread_trace(name, waves)
        .into_iter()
        .try_for_each(|(path, text)| std::fs::write(home.join(path), text))
}
