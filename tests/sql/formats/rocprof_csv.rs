//! rocprof v1 and v2, and rocprof-compute's workloads.

use rocprof_testkit::job::gzip;
use rocprof_testkit::sampled;

use crate::support::*;

const V2: &str =
    "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp";
const SYSTEM: &str = "command,hostname,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,\
    wave_size,max_waves_per_cu,max_sclk,max_mclk,num_xcd\n\
    ./app,node1,MI300X_A1,gfx942,304,4,32,64,32,2100,,8\n";

fn opened(files: &[(&str, &str)]) -> (Host, TempDir) {
    let folder = folder();
    files.iter().for_each(|(name, text)| drop(write(folder.path().join(name), text)));
    (Host::on(folder.path()), folder)
}

#[test]
fn version_1_has_a_process_for_each_pid_and_may_lack_times() {
    let (host, _folder) = opened(&[(
        "results.csv",
        "Index,KernelName,gpu-id,pid,grd,wgr,vgpr,fbar,sig,SQ_WAVES,VALUBusy\n\
         0,\"f(int, int) [clone .kd]\",9,7,512,64,12,0,0x0,8,1.5\n\
         1,\"g.kd\",8,7,64,64,4,0,0x0,1,\n\
         2,\"g.kd\",9,8,64,64,4,0,0x0,1,2\n",
    )]);
    assert_rows!(
        host,
        "SELECT process, short_name, agent, workgroups, vgpr_count, end_ns FROM rocprof_kernels",
        [[0, "f", 1, 8, 12, 0], [0, "g", 0, 1, 4, 0], [1, "g", 0, 1, 4, 0]]
    );
    assert_rows!(
        host,
        "SELECT dispatch_id, counter, value, max FROM rocprof_counter_values WHERE process = 0",
        [[0, "SQ_WAVES", 8, null], [0, "VALUBusy", 1.5, null], [1, "SQ_WAVES", 1, null]]
    );
    assert_rows!(host, "SELECT count(*) FROM rocprof_findings WHERE rule = 'missing_times'", [[1]]);
}

#[test]
fn an_empty_pid_makes_no_process_of_its_own() {
    let header = "Index,KernelName,gpu-id,pid,tid,BeginNs,EndNs\n";
    let counts = "SELECT pid, count(*) FROM rocprof_kernels JOIN rocprof_processes USING (process)
        GROUP BY process";
    for (rows, expected) in [
        ("0,f,1,,5,1,2\n1,f,1,7,7,3,4\n", json!([[7, 2]])),
        ("0,f,1,,5,1,2\n1,f,1,,7,3,4\n", json!([[null, 2]])),
        ("0,f,1,7,7,1,2\n1,f,1,,9,3,4\n2,f,1,8,9,5,6\n", json!([[7, 1], [8, 2]])),
    ] {
        let (host, _folder) = opened(&[("results.csv", &format!("{header}{rows}"))]);
        assert_eq!(json!(host.rows(counts)), expected, "{rows}");
    }
    let (folder, rows) = (folder(), "0,f,1,7,7,1,2\n1,f,1,,9,3,4\n2,f,1,8,8,5,6\n");
    let path = literal(write(folder.path().join("results.csv"), format!("{header}{rows}")));
    let sql = format!("SELECT rocprof_open({path})");
    assert_error!(Host::empty(), sql, "results.csv", "dispatch 1 has no pid");
}

#[test]
fn renamed_headers_and_a_column_of_notes_change_nothing() {
    let (host, _folder) = opened(&[(
        "results.csv",
        "Index,Kernel Name,gpu id,Begin Ns,End Ns,Remarks,Wavefronts\n0,f(int) (.kd),2,5,9,slow,3\n",
    )]);
    assert_rows!(host, "SELECT short_name, duration_ns FROM rocprof_kernels", [["f", 4]]);
    assert_rows!(host, "SELECT counter, value FROM rocprof_counter_values", [["Wavefronts", 3]]);
}

#[test]
fn a_wide_workload_has_instances_and_no_repeats() {
    let joined = format!(
        "{V2},Kernel_ID,Kernel_ID_1,obj_2,XCC_Index_5,TCC_HIT[10],TCC_HIT[2],SQ_WAVES,SQ_WAVES_13,\
         SQ_WAVES_LT_64,GRBM_GUI_ACTIVE\n0,3,256,64,k,100.5,300.5,1,1,0x7f,0,5,7,4,9,2,800\n"
    );
    let pass = format!("{V2},SQ_WAVES\n0,3,256,64,k,900,950,4\n");
    let (host, folder) =
        opened(&[("pmc_perf.csv", &joined), ("pmc_perf_0.csv", &pass), ("sysinfo.csv", SYSTEM)]);
    assert_rows!(host, "SELECT agent, duration_ns FROM rocprof_kernels", [[3, 200]]);
    assert_rows!(
        host,
        "SELECT counter, value, instance_values FROM rocprof_counter_values",
        [
            ["GRBM_GUI_ACTIVE", 800, null],
            ["SQ_WAVES", 4, null],
            ["SQ_WAVES_LT_64", 2, null],
            ["TCC_HIT", 12, "[7.0,5.0]"]
        ]
    );
    assert_rows!(
        host,
        "SELECT value FROM rocprof_metrics WHERE formula = 'reduce(GRBM_GUI_ACTIVE, max)'",
        [[100]]
    );
    assert_rows!(
        host,
        "SELECT rule FROM rocprof_findings WHERE severity = 'warning'",
        [["mean_times"]]
    );
    assert_rows!(
        host,
        format!(
            "SELECT hostname, command, trace_format FROM rocprof_processes({})",
            literal(folder.path().join("pmc_perf.csv"))
        ),
        [["node1", "./app", "rocprof-compute"]]
    );
}

#[test]
fn appended_passes_and_files_of_passes_are_told_apart() {
    let header = format!("{V2},Counter_Name,Counter_Value\n");
    let first = "1,2,64,64,k,10,20,A,1\n2,2,64,64,k,30,40,A,2\n1,2,64,64,k,10,20,B,3\n";
    let second = "1,2,64,64,k,110,130,C,4\n2,2,64,64,k,140,160,C,5\n";
    let [joined, first, second] =
        [&format!("{first}{second}"), first, second].map(|rows| format!("{header}{rows}"));
    for files in [
        &[("sysinfo.csv", SYSTEM), ("pmc_perf.csv", &joined)][..],
        &[
            ("sysinfo.csv", SYSTEM),
            ("results_pmc_perf_0.csv", &first),
            ("results_pmc_perf_1.csv", &second),
        ],
    ] {
        let (host, _folder) = opened(files);
        assert_rows!(
            host,
            "SELECT pass, dispatch_id, counter, value FROM rocprof_counter_values",
            [[0, 1, "A", 1], [0, 1, "B", 3], [0, 2, "A", 2], [1, 1, "C", 4], [1, 2, "C", 5]]
        );
        assert_rows!(host, "SELECT value FROM rocprof_metrics WHERE formula = 'A + C'", [[5], [7]]);
    }
}

#[test]
fn copies_of_a_pass_are_no_passes() {
    let pass = |number| {
        format!("{V2},Counter_Name,Counter_Value\n1,2,64,64,k,{number}10,{number}20,C{number},1\n")
    };
    for copy in ["ml_api_trace", "torch_trace"] {
        let folder = folder();
        let save = |name: &str, content: &[u8]| drop(write(folder.path().join(name), content));
        save("sysinfo.csv", SYSTEM.as_bytes());
        save("pmc_dispatch_info.csv", b"Dispatch_ID,Kernel_Name,GPU_ID\n1,k,2\n");
        save("results_pmc_perf_3.csv", pass(3).as_bytes());
        for number in 0..12 {
            let packed = gzip(pass(number));
            save(&format!("results_pmc_perf_{number}.csv.gz"), &packed);
            save(&format!("{copy}_pmc_perf_{number}_counter_collection.csv.gz"), &packed);
        }
        assert_rows!(
            Host::on(folder.path()),
            "SELECT count(*), sum(counter = 'C' || pass), (SELECT count(*) FROM rocprof_kernels) \
             FROM rocprof_counter_values",
            [[12, 12, 12]]
        );
    }
}

#[test]
fn a_dispatch_stays_in_the_pass_of_its_file() {
    let (host, _folder) = opened(&[
        ("sysinfo.csv", SYSTEM),
        ("pmc_perf_0.csv", &format!("{V2},A\n0,2,64,64,k,10,20,1\n")),
        ("pmc_perf_1.csv", &format!("{V2},B\n0,2,64,64,k,10,20,1\n1,2,64,64,k,30,40,1\n")),
    ]);
    let values = "SELECT pass, counter FROM rocprof_counter_values";
    assert_rows!(host, values, [[0, "A"], [1, "B"], [1, "B"]]);
}

#[test]
fn a_workload_with_counters_keeps_its_pc_samples() {
    let counted = format!("{V2},SQ_WAVES\n0,2,64,64,stencil(float*),10,20,1\n");
    let (json, samples, kernels) =
        (sampled::json(true, true), sampled::csv(true), sampled::kernel_csv());
    for files in [
        &[("ps_file_results.json", &*json)][..],
        &[("77_ps_file_results.json", &json)],
        &[("ps_file_pc_sampling_stochastic.csv", &samples), ("ps_file_kernel_trace.csv", &kernels)],
    ] {
        let (host, _folder) =
            opened(&[files, &[("sysinfo.csv", SYSTEM), ("pmc_perf.csv", &counted)]].concat());
        assert_rows!(
            host,
            "SELECT name, count(*) FROM rocprof_pc_samples GROUP BY 1",
            [["reduce(float*)", 100], ["stencil(float*)", 200]]
        );
        assert_rows!(host, "SELECT counter FROM rocprof_counter_values", [["SQ_WAVES"]]);
        assert_rows!(host, "SELECT count(*), sum(in_totals) FROM rocprof_processes", [[2, 1]]);
        assert_rows!(host, "SELECT * FROM rocprof_findings WHERE severity = 'warning'", []);
    }
}

#[test]
fn the_memory_peak_follows_from_the_channels_under_either_name() {
    for name in ["num_hbm_channels", "num_memory_channels"] {
        let system =
            format!("gpu_arch,cu_per_gpu,num_xcd,max_mclk,{name}\ngfx950,128,8,2000,128\n");
        let joined = format!("{V2},A\n0,2,64,64,k,10,20,1\n");
        let (host, _folder) = opened(&[("sysinfo.csv", &system), ("pmc_perf.csv", &joined)]);
        assert_rows!(host, "SELECT value FROM rocprof_peaks WHERE name = 'memory'", [[8192]]);
    }
}

#[test]
fn bad_rows_name_their_line_and_cause() {
    let (host, folder) = (Host::empty(), folder());
    for (text, cause) in [
        (format!("{V2}\n0,2,1,1,k,1,2\n1,2,1,1,k,soon,4\n"), "line 3"),
        (format!("{V2},SQ_WAVES\n0,2,1,1,k,1,2,many\n"), "expected a number in SQ_WAVES"),
        (format!("{V2}\n0,2,1,1,k,1,2\n1,2,1,1,\"k(int"), "cut off"),
        ("Index,KernelName,BeginNs\n0,k,1\n".into(), "a column EndNs"),
    ] {
        let path = write(folder.path().join("results.csv"), text);
        assert_error!(
            host,
            format!("SELECT rocprof_open({})", literal(path)),
            "results.csv",
            cause
        );
    }
}

#[test]
#[ignore = "needs real traces: set ROCPROF_TEST_DATA"]
fn real_files_give_the_computed_counts_and_sums() {
    let formats = real_data().join("formats");
    let computed = std::fs::read(formats.join("computed.json")).unwrap();
    let computed: serde_json::Map<_, _> = serde_json::from_slice(&computed).unwrap();
    let own =
        |path: &str| path.starts_with("rocprof-legacy") || path.starts_with("rocprof-compute");
    let files: Vec<_> = computed.iter().filter(|(path, _)| own(path)).collect();
    assert_eq!(files.len(), 6);
    for (path, expected) in files {
        let host = Host::on(formats.join(path));
        let kernels = "SELECT sum(calls), sum(total_ns), count(*) FROM rocprof_summary";
        match expected.get("distinct_start_times") {
            Some(dispatches) => {
                assert_eq!(host.value("SELECT count(*) FROM rocprof_kernels"), *dispatches)
            }
            None => assert_rows!(
                host,
                kernels,
                [[expected["kernels"], expected["kernel_ns"], expected["distinct_names"]]]
            ),
        }
        for (counter, sum) in expected["counter_sums"].as_object().into_iter().flatten() {
            let counter = counter.trim_end_matches("[*]");
            let sql = format!(
                "SELECT sum(value) FROM rocprof_counter_values WHERE counter = '{counter}'"
            );
            assert_rows!(host, sql, [[sum]]);
        }
    }
    let run = formats.join("rocprof-legacy/v1_laplacian");
    let host = Host::on(&run);
    for row in csv_rows(run.join("results.stats.csv")) {
        let [calls, total] =
            ["Calls", "TotalDurationNs"].map(|name| row[name].parse::<i64>().unwrap());
        let sql = format!(
            "SELECT calls, total_ns FROM rocprof_summary WHERE name = {}",
            literal(&row["Name"])
        );
        assert_rows!(host, sql, [[calls, total]]);
    }
    let ruined = Host::on(formats.join("rocprof-compute/MI300X_A1"));
    assert_rows!(
        ruined,
        "SELECT count(*) FROM rocprof_findings WHERE rule = 'rounded_times'",
        [[1]]
    );
}
