//! Thread traces, with a run and alone, whole and damaged.

use proptest::prelude::*;
use rocprof_testkit::job::Format;
use rocprof_testkit::tuned::{FOLDER, UNALIGNED, gemm, write_thread_trace};

use crate::support::*;

const SLOWEST: &str = "SELECT dispatch_id, name, code_offset, instruction, source, hits, latency_cycles, \
    stall_cycles, idle_cycles, percent, json_array_length(waits_for) FROM rocprof_instructions LIMIT 1";

fn traced(format: Option<Format>) -> TempDir {
    let folder = folder();
    format.inspect(|it| drop(gemm("gemm", 43_500, UNALIGNED).write(*it, folder.path())));
    write_thread_trace(folder.path(), "gemm", 4).unwrap();
    folder
}

fn slowest(waits: Value) -> Vec<Value> {
    vec![json!([
        2,
        "gemm",
        16,
        "s_waitcnt vmcnt(0)",
        "src/gemm.hip:24",
        4,
        2400,
        2400,
        4,
        60.0,
        waits
    ])]
}

#[test]
fn it_is_read_whichever_format_wins_and_alone() {
    for format in [Some(Format::Rocpd), Some(Format::Rocprofv3Csv), None] {
        let folder = traced(format);
        let host = Host::on(folder.path());
        assert_eq!(host.rows(SLOWEST), slowest(json!(2)));
        assert_rows!(host, "SELECT count(*) FROM rocprof_processes", [[1]]);
        assert_rows!(
            host,
            "SELECT detail FROM rocprof_findings WHERE rule = 'stalled_instruction'",
            [[
                "The traced waves spend 60% of their time on s_waitcnt vmcnt(0) at gemm.hip:24, which waits for 2 global_load_dwordx4."
            ]]
        );
        assert_rows!(
            host,
            "SELECT source, instruction, hits, percent FROM rocprof_instructions WHERE level = 'source' LIMIT 2",
            [["src/gemm.hip:24", null, 8, 90.4], ["src/gemm.hip:30", null, 4, 8.0]]
        );
    }
    let folder = traced(Some(Format::Rocpd));
    let alone = |name: String| Host::on(folder.path().join(name)).rows(SLOWEST);
    assert_eq!(alone(FOLDER.into()), slowest(json!(2)));
    assert_eq!(alone(format!("{FOLDER}/code.json")), slowest(json!(2)));
    let after_it = "SELECT count(*) FROM rocprof_instructions(NULL, 2500000)";
    assert_rows!(Host::on(folder.path()), after_it, [[0]]);
    std::fs::remove_dir_all(folder.path().join(FOLDER)).unwrap();
    assert_eq!(alone(format!("stats_{FOLDER}.csv")), slowest(json!(null)));
}

#[test]
fn a_damaged_or_missing_file_is_named_and_costs_only_itself() {
    for (name, content, waits) in [
        ("se0_sm0_sl0_wv1.json", Some(r#"{"wave": {"instr"#), json!(2)),
        ("se0_sm0_sl0_wv2.json", None, json!(2)),
        ("code.json", Some(r#"{"code": [["s_nop", 0, 1]]}"#), json!(null)),
        ("code.json", Some(r#"{"code": null}"#), json!(null)),
        ("code.json", None, json!(null)),
    ] {
        let folder = traced(Some(Format::Rocpd));
        let (host, path) = (Host::on(folder.path()), folder.path().join(FOLDER).join(name));
        host.rows(SLOWEST);
        std::fs::remove_file(&path).unwrap();
        content.inspect(|content| drop(write(&path, content)));
        assert_eq!(host.rows(SLOWEST), slowest(waits));
        let warning = format!(
            "SELECT instr(detail, '{name}') > 0 FROM rocprof_warnings WHERE rule = 'unreadable_thread_trace'"
        );
        assert_rows!(host, warning, [[1]]);
        assert_rows!(host, "SELECT count(*) FROM rocprof_kernels", [[5]]);
    }
}

proptest! {
    #![proptest_config(cases(48))]

    #[test]
    fn no_change_of_a_byte_keeps_the_run_from_opening(file in 0..4usize, at: prop::sample::Index, byte: u8) {
        let folder = traced(Some(Format::Rocpd));
        let (name, text) = rocprof_testkit::tuned::thread_trace("gemm", 4).swap_remove(file);
        let mut bytes = text.into_bytes();
        *at.get_mut(&mut bytes) = byte;
        write(folder.path().join(name), bytes);
        let host = Host::on(folder.path());
        assert_rows!(host, "SELECT count(*) > 0, rocprof_overview() NOTNULL FROM rocprof_kernels", [[1, 1]]);
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_ones_equal_an_independent_count() {
    let folder = real_data().join("formats/thread-traces");
    let computed: Value =
        serde_json::from_slice(&std::fs::read(folder.join("computed.json")).unwrap()).unwrap();
    for name in ["mi350x_hgemm", "gfx950_gemm", "navi4_stats"] {
        let (host, known) = (Host::on(folder.join(name)), &computed[name]);
        assert_rows!(
            host,
            "SELECT sum(hits), sum(latency_cycles), sum(stall_cycles), sum(idle_cycles) FROM rocprof_instructions",
            [[known["hits"], known["latency"], known["stall"], known["idle"]]]
        );
        let top = host.rows(
            "SELECT instruction, stall_cycles, waits_for FROM rocprof_instructions ORDER BY 2 DESC",
        );
        for (row, known) in top.iter().zip(known["top_by_stall"].as_array().unwrap()) {
            assert_eq!([&row[0], &row[1]], [&known["instruction"], &known["stall"]]);
            let awaited = known["waits_for"].as_array().filter(|all| !all.is_empty());
            let texts = awaited.map(|all| {
                Value::from_iter(all.iter().map(|it| it["instruction"].clone())).to_string()
            });
            assert_eq!(row[2].as_str(), texts.as_deref());
        }
        assert_rows!(host, "SELECT detail FROM rocprof_warnings WHERE rule GLOB 'unreadable*'", []);
    }
}
