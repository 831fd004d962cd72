//! rocprofv3's CSV files, with their traps, and as spreadsheets and killed jobs leave them.

use crate::support::*;

const KERNELS: &str = r#""Kind","Agent_Id","Queue_Id","Thread_Id","Dispatch_Id","Kernel_Id","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","Group_Segment_Size","Grid_Size_X"
"KERNEL_DISPATCH","Agent 2",1,70,1,9,"add(int, int)",5,1248665784854170,1248665784860090,512,1024
"KERNEL_DISPATCH","Agent 2",1,70,2,8,"scale",6,1248665784870000,1248665784870100,0,64
"#;
const CALLS: &str = r#""Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp","End_Timestamp"
"#;
const COUNTERS: &str = r#""Correlation_Id","Dispatch_Id","Agent_Id","Process_Id","Thread_Id","Grid_Size","Kernel_Name","Workgroup_Size","VGPR_Count","Counter_Name","Counter_Value"
5,1,2,70,70,1024,"add(int, int)",64,12,"SQ_WAVES",16.000000
6,2,2,70,70,64,"scale",64,8,"SQ_WAVES",1.000000
5,1,2,70,70,1024,"add(int, int)",64,12,"Busy",2.50000000e-01
"#;
const AGENTS: &str = r#""Node_Id","Logical_Node_Id","Agent_Type","Simd_Count","Gpu_Id","Name","Note"
0,0,"CPU",0,0,"EPYC","secret"
7,1,"GPU",440,11,"gfx90a",""
8,2,"GPU",1216,12,"gfx942",""
"#;

fn files(files: &[(&str, &str)]) -> TempDir {
    let folder = folder();
    files.iter().for_each(|(name, text)| drop(write(folder.path().join(name), text)));
    folder
}

fn query(contents: &[(&str, &str)], sql: &str) -> Value {
    Host::on(files(contents).path()).rows(sql).into()
}

fn refusal(name: &str, text: &str) -> String {
    let folder = files(&[(name, text)]);
    let message = Host::empty().error(&format!("SELECT rocprof_open({})", literal(folder.path())));
    assert!(message.contains(name), "{message}");
    message
}

fn rules(contents: &[(&str, &str)]) -> Vec<Value> {
    let rows = query(contents, "SELECT rule FROM rocprof_findings WHERE severity = 'warning'");
    rows.as_array().unwrap().iter().map(|row| row[0].clone()).collect()
}

fn marker(message: &str, start: usize) -> String {
    format!("\"MARKER_CORE_API\",\"{message}\",70,70,1,{start},{}\n", start + 1)
}

#[test]
fn naming_one_file_opens_its_prefix_as_one_process() {
    let calls = format!("{CALLS}\"HIP_RUNTIME_API_EXT\",\"hipLaunchKernel\",70,70,5,10,20");
    let folder = files(&[
        ("a_kernel_trace.csv", KERNELS),
        ("a_hip_api_trace.csv", &calls),
        ("a_agent_info.csv", AGENTS),
        ("a_b_kernel_trace.csv", KERNELS),
    ]);
    let host = Host::on(folder.path().join("a_hip_api_trace.csv"));
    let rows = |sql| Value::from(host.rows(sql));
    assert_eq!(
        rows("SELECT pid, trace_format FROM rocprof_processes"),
        json!([[70, "rocprofv3-csv"]])
    );
    assert_eq!(
        rows(
            "SELECT name, agent, duration_ns, lds_bytes, grid_x, launch_call FROM rocprof_kernels"
        ),
        json!([
            ["add(int, int)", 1, 5920, 512, 1024, "hipLaunchKernel"],
            ["scale", 1, 100, 0, 64, null]
        ])
    );
    assert_eq!(
        rows("SELECT agent, name, simd_count FROM rocprof_agents WHERE type = 'GPU'"),
        json!([[0, "gfx90a", 440], [1, "gfx942", 1216]])
    );
    assert!(!rows("SELECT * FROM rocprof_agents").to_string().contains("secret"));
    assert_eq!(Host::on(folder.path()).value("SELECT count(*) FROM rocprof_processes"), 2);
}

#[test]
fn agents_are_found_however_they_are_numbered() {
    let gpu = |id: &str, agents: &str| {
        let kernels = KERNELS.replace("\"Agent 2\"", id);
        let run = [("1_kernel_trace.csv", &*kernels), ("1_agent_info.csv", agents)];
        query(&run, "SELECT DISTINCT agent FROM rocprof_kernels")
    };
    for id in ["2", "\"Agent 2\"", "\"Agent 8\"", "\"GPU 1\""] {
        assert_eq!(gpu(id, AGENTS), json!([[1]]), "{id}");
    }
    assert_eq!(gpu("\"Agent 12\"", ""), json!([[0]]));
    assert_eq!(gpu("\"GPU 3\"", ""), json!([[3]]));
}

#[test]
fn counters_make_each_kernel_once() {
    let sql = "SELECT dispatch_id, duration_ns, counter, value FROM rocprof_counter_values";
    let alone = [("70_counter_collection.csv", COUNTERS)];
    assert_eq!(
        query(&alone, sql),
        json!([[1, 0, "Busy", 0.25], [1, 0, "SQ_WAVES", 16.0], [2, 0, "SQ_WAVES", 1.0]])
    );
    assert_eq!(query(&alone, "SELECT workgroups FROM rocprof_kernels"), json!([[16], [1]]));
    assert!(rules(&alone).contains(&json!("no_times")));

    let without_ids = KERNELS.replace("Dispatch_Id", "Other");
    for kernels in [KERNELS, &without_ids] {
        let both = [alone[0], ("70_kernel_trace.csv", kernels)];
        assert_eq!(query(&both, "SELECT vgpr_count FROM rocprof_kernels"), json!([[12], [8]]));
        let sql = "SELECT duration_ns, value FROM rocprof_counter_values";
        assert_eq!(query(&both, sql), json!([[5920, 0.25], [5920, 16.0], [100, 1.0]]));
        assert!(!rules(&both).contains(&json!("no_times")));
    }

    let other_run = KERNELS.replace(",70,", ",71,");
    let two = [alone[0], ("70_kernel_trace.csv", &other_run)];
    assert_eq!(query(&two, "SELECT count(*) FROM rocprof_processes"), json!([[2]]));
}

#[test]
fn memory_events_and_markers_are_named_as_in_rocpd() {
    let run = [
        (
            "1_memory_allocation_trace.csv",
            "Kind,Operation,Agent_Id,Allocation_Size,Address,Start_Timestamp,End_Timestamp\n\
            M,MEMORY_ALLOCATION_VMEM_ALLOCATE,Agent 1,64,0xffff7a01e8600000,1,2\nM,MEMORY_ALLOCATION_FREE,,0,0x10,3,4\n",
        ),
        (
            "1_scratch_memory_trace.csv",
            "Kind,Operation,Agent_Id,Alloc_Flags,Start_Timestamp,End_Timestamp\nS,SCRATCH_MEMORY_ALLOC,Agent 2,0,5,6\n",
        ),
        (
            "1_memory_copy_trace.csv",
            "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Start_Timestamp,End_Timestamp\nC,MEMORY_COPY_DEVICE_TO_HOST,2,0,7,8\n",
        ),
        (
            "1_marker_api_trace.csv",
            &format!("{CALLS}MARKER_CORE_API,here,1,1,1,9,9\nMARKER_CORE_API,step,1,0,2,10,12\n"),
        ),
        ("1_agent_info.csv", AGENTS),
    ];
    assert_eq!(
        query(
            &run,
            "SELECT kind, domain, name, agent, tid, bytes FROM rocprof_events ORDER BY start_ns"
        ),
        json!([
            ["allocation", "memory_allocations", "ALLOC", 0, null, 64],
            ["allocation", "memory_allocations", "FREE", null, null, 0],
            ["allocation", "memory_allocations", "ALLOC", 1, null, null],
            ["scratch", "scratch_memory", "ALLOC", 1, null, null],
            ["copy", "memory_copies", "MEMORY_COPY_DEVICE_TO_HOST", 1, null, null],
            ["instant", "markers", "here", null, 1, null],
            ["region", "markers", "step", null, null, null],
        ])
    );
    assert_eq!(query(&run, "SELECT count(*) FROM scratch_memory_summary"), json!([[1]]));
    assert_eq!(
        query(&run, "SELECT name, range_id NOT NULL FROM rocprof_ranges"),
        json!([["step", 1]])
    );
}

#[test]
fn converted_files_hold_several_processes() {
    let run = [
        (
            "out_regions_trace.csv",
            &*format!(
                "Guid,{CALLS}a,HIP_RUNTIME_API,hipFree,1,1,1,1,2\nb,RCCL_API,ncclSend,2,2,1,1,2\n"
            ),
        ),
        (
            "out_kernel_trace.csv",
            "Guid,Kind,Agent_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Lds_Block_Size\nb,K,Agent 1,second,3,4,8\na,K,Agent 1,first,3,4,16\n",
        ),
    ];
    let sql = "SELECT pid, name, lds_bytes FROM rocprof_kernels JOIN rocprof_processes USING (process) ORDER BY 1";
    assert_eq!(query(&run, sql), json!([[1, "first", 16], [2, "second", 8]]));
}

#[test]
fn messages_are_read_escaped_or_not_across_pieces() {
    let long = format!("{}\n\"end\"", "x".repeat(2000));
    let messages =
        ["say \"hi\", then", "{\"a\":\"\",\"b\":1}", "two\nlines, too", "\"a\"\nb,c", "6\"", &long];
    for escape in ["\"", "\"\""] {
        let all = messages.iter().cycle().take(400 * messages.len()).enumerate();
        let rows: String =
            all.map(|(at, text)| marker(&text.replace('"', escape), 2 * at)).collect();
        let found = query(
            &[("1_marker_api_trace.csv", &format!("{CALLS}{rows}"))],
            "SELECT name, count(*) FROM rocprof_events GROUP BY 1 ORDER BY min(start_ns)",
        );
        assert_eq!(found, Value::from_iter(messages.map(|message| json!([message, 400]))));
    }
}

#[test]
fn what_a_spreadsheet_saves_gives_the_same_rows() {
    let rows = |text: &str| query(&[("1_kernel_trace.csv", text)], "SELECT * FROM rocprof_kernels");
    let with =
        |delimiter: &str| KERNELS.replace(", ", "@").replace(',', delimiter).replace('@', ", ");
    for saved in [
        format!("\u{feff}{}", KERNELS.replace('\n', "\r\n")),
        KERNELS.replace('\n', "\r"),
        format!("Run 3, Monday\n,,,\n\n{}", KERNELS.replace('\n', ",,\n,,,\n\n")),
        KERNELS.replace("Start_Timestamp", "START TIMESTAMP").trim_end().into(),
        KERNELS.replace(",1024", ",\"1,024\"").replace(",512", ",512.0").replace(",64", ",\"64\""),
        KERNELS.replace("1248665784854170", "1.2486657848541702e+15"),
        with(";").replace(";1024", ";1.024").replace(";512", ";512,00"),
        with("\t").replace('"', ""),
        with(" , "),
    ] {
        assert_eq!(rows(&saved), rows(KERNELS), "{saved}");
    }
}

#[test]
fn rounded_times_and_empty_files_get_warnings() {
    let rounded =
        KERNELS.replace("1248665784854170", "1.2487E+15").replace("1248665784860090", "1.2487E+15");
    let damaged = rules(&[("1_kernel_trace.csv", &rounded), ("1_hip_api_trace.csv", "")]);
    let sound = rules(&[("1_kernel_trace.csv", KERNELS), ("1_hip_api_trace.csv", CALLS)]);
    for rule in [json!("rounded_times"), json!("empty_file")] {
        assert!(damaged.contains(&rule) && !sound.contains(&rule), "{rule}");
    }
}

#[test]
fn bad_input_names_the_file_the_line_and_the_cause() {
    let kernels = |text: &str| refusal("1_kernel_trace.csv", text);
    let edited = |old, new| kernels(&KERNELS.replacen(old, new, 1));
    let cut = |after: &str| kernels(&KERNELS[..KERNELS.find(after).unwrap() + after.len()]);
    let calls = |rows: &str| refusal("1_hip_api_trace.csv", &format!("{CALLS}{rows}"));
    let ambiguous = COUNTERS.replace(',', ";").replace("16.000000", "16,384");
    for (message, parts) in [
        (cut("\"sca"), ["line 3", "cut off"]),
        (cut("124866578487"), ["line 3", "cut off"]),
        (cut("100,0,"), ["line 3", "cut off in Grid_Size_X"]),
        (cut("\"Ki"), ["expected a trace", "cut"]),
        (calls("HIP,hipFree,1,1,1,1000,10"), ["line 2", "cut off in End_Timestamp"]),
        (edited("\"End_Timestamp\"", "End"), ["expected a column End_Timestamp", "Kind, Agent_Id"]),
        (edited("\"Kernel_Name\"", "Title"), ["expected a column Kernel_Name", "Title"]),
        (edited("1248665784870000", "soon"), ["line 3", "in Start_Timestamp, but found 'soon'"]),
        (edited("1248665784870000", ""), ["line 3", "expected a time"]),
        (edited("1248665784870000", "99999999999999999999"), ["line 3", "64 bits"]),
        (edited(",1024", ",1.07E+09"), ["line 2", "spreadsheet has rounded"]),
        (edited(",1024", ",1,024"), ["line 2", "thousands separator"]),
        (edited(",512,1024", ""), ["line 2", "expected 12 fields as in the header, but found 10"]),
        (edited("int)\",5", "int),5"), ["line 2", "quote that is not closed"]),
        (kernels(&format!("{KERNELS}Total,,,,,,,,5,9,,\n")), ["line 4", "such as a total"]),
        (calls("Total,,,,,5,9\n"), ["line 2", "such as a total"]),
        (edited("Agent 2", "left"), ["line 2", "expected an agent"]),
        (refusal("1_counter_collection.csv", &ambiguous), ["line 2", "decimals or thousands"]),
    ] {
        assert!(parts.iter().all(|part| message.contains(part)), "{parts:?}: {message}");
    }
}
