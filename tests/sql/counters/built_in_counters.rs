//! The counters that are known with no ROCm, and the definitions that are known to be wrong.

use crate::counters::expressions::numbers;
use crate::support::*;

const ARCHITECTURES: [&str; 13] = [
    "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1101", "gfx1102",
    "gfx1150", "gfx1151", "gfx1200", "gfx1201",
];

/// It counts 128-byte reads as some of ROCm's releases do.
const HALVED: &str = "(TCC_EA0_RDREQ_sum + TCC_BUBBLE_sum) / 16";

#[test]
fn every_architecture_has_described_counters_that_fit_alone() {
    let host = Host::empty();
    for architecture in ARCHITECTURES {
        let counters = format!("rocprof_counters('{architecture}') WHERE kind IS NOT 'constant'");
        assert_rows!(
            host,
            format!(
                "SELECT count(*) > 60, count(*) - count(description || dimensions), \
                    rocprof_pmc_check(json_group_array(json_array(name)), '{architecture}') \
                    FROM {counters}"
            ),
            [[1, 0, 1]]
        );
    }
}

#[test]
fn workstation_models_and_the_mi308x() {
    for (model, expected) in [
        ("MI308X", json!(["gfx942", 80, 4])),
        ("Radeon PRO W7800", json!(["gfx1100", 70, 1])),
        ("w7900", json!(["gfx1100", 96, 1])),
        ("AMD Radeon AI PRO R9700", json!(["gfx1201", 64, 1])),
    ] {
        let query = format!("SELECT name, cu_count, num_xcc FROM rocprof_agents('{model}')");
        assert_eq!(Host::empty().rows(&query), [expected]);
    }
}

#[test]
fn gfx115x_has_four_l2_channels_and_a_gl1c_block() {
    let host = Host::empty();
    load(&host, "GL1C_BUSY: {architectures: {gfx1151: {block: GL1C, event: 1}}}").unwrap();
    assert_rows!(
        host,
        "SELECT dimensions, block_registers FROM rocprof_counters('Radeon 8060S') \
            WHERE name IN ('GL1C_BUSY', 'GL2C_HIT')",
        [["SHADER_ENGINE=2 SHADER_ARRAY=2 INSTANCE=4", 4], ["INSTANCE=4", 4]]
    );
}

#[test]
fn memory_traffic_counts_each_read_at_its_size() {
    let values = json!({"TCC_EA0_RDREQ": 112, "TCC_EA0_RDREQ_32B": 32, "TCC_EA0_RDREQ_128B": 64,
        "TCC_BUBBLE": 0, "TCC_EA0_WRREQ": 8, "TCC_EA0_WRREQ_64B": 8, "GRBM_GUI_ACTIVE": 512});
    let of = |name, gpu| format!("counter_eval('{name}', '{values}', '{gpu}')");
    assert_rows!(
        Host::empty(),
        format!(
            "SELECT {}, {}, {}",
            of("FETCH_SIZE", "gfx950"),
            of("BANDWIDTH_EA", "gfx950"),
            of("BANDWIDTH_EA", "gfx942")
        ),
        [[10.0, 23.0, 15.0]]
    );
}

fn on_gfx950() -> TraceBuilder {
    trace()
        .edit("UPDATE rocpd_info_agent@ SET name = 'gfx950' WHERE type = 'GPU'")
        .kernel("k", 10..20)
}

#[test]
fn a_wrong_definition_in_a_trace_is_a_warning() {
    let warned = |trace: TraceBuilder| {
        trace.build().rows("SELECT subject FROM rocprof_findings WHERE rule = 'wrong_definition'")
    };
    let fetch_size = [json!(["FETCH_SIZE"])];
    assert_eq!(warned(on_gfx950().derived("FETCH_SIZE", HALVED, 4.0)), fetch_size);
    let right = HALVED.replace("TCC_BUBBLE", "TCC_EA0_RDREQ_128B");
    assert!(warned(on_gfx950().derived("FETCH_SIZE", &right, 8.0)).is_empty());
    assert!(warned(trace().kernel("k", 10..20).derived("FETCH_SIZE", HALVED, 8.0)).is_empty());

    let radeon = trace().gpus(&[Gpu::Rx9070xt]).kernel("k", 10..20);
    assert_eq!(warned(radeon.derived("FETCH_SIZE", "GL2C_EA_RDREQ_128B_sum / 8", 1.0)), fetch_size);
}

#[test]
fn fetch_size_on_gfx1201_is_computed_from_all_reads() {
    let sized = || {
        let trace = trace().gpus(&[Gpu::Rx9070xt]).kernel("k", 10..20);
        trace.each([32, 64, 128], |trace, size| {
            trace.counter(&format!("GL2C_EA_RDREQ_{size}B"), &[0.0])
        })
    };
    let query = "SELECT value FROM rocprof_metrics WHERE metric = 'FETCH_SIZE'";
    assert_rows!(sized().build(), query, []);
    let host = sized().counter("GL2C_EA_RDREQ", &[40.0]).build();
    assert_rows!(host, query, [[10]]);
    assert_rows!(host, "SELECT * FROM rocprof_findings WHERE rule = 'wrong_definition'", []);
}

#[test]
fn metrics_do_not_use_an_installed_definition_that_is_wrong() {
    let folder = folder();
    let sums = ["TCC_EA0_RDREQ", "TCC_EA0_RDREQ_32B", "TCC_EA0_RDREQ_128B", "TCC_BUBBLE"];
    let trace =
        on_gfx950().each(sums.iter().zip([64.0, 0.0, 64.0, 0.0]), |trace, (name, value)| {
            trace.derived(&format!("{name}_sum"), &format!("reduce({name},sum)"), value)
        });
    let path = trace.write(folder.path().join("run.db"));
    let installed = json!({"FETCH_SIZE": {"architectures": {"gfx950": {"expression": HALVED}}}});
    write(folder.path().join("counter_defs.yaml"), installed.to_string());
    let query =
        format!("SELECT value FROM rocprof_metrics({}) WHERE metric = 'FETCH_SIZE'", literal(path));
    assert_eq!(Shell::default().env("ROCPROFILER_METRICS_PATH", folder.path()).run(&query), "8.0");
}

/// ROCm's definitions, under a user's additions, which all end in the number of a die.
fn rocm() -> (Host, &'static str) {
    let (host, path) =
        (Host::empty(), real_data().join("counter-definitions/2026-06_with_user_counters.yaml"));
    host.rows(&format!("SELECT rocprof_load_definitions({})", literal(path)));
    (host, "defined_in != 'built-in' AND NOT (kind = 'derived' AND name GLOB '*_XCC[0-7]')")
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn built_in_counters_equal_rocms_but_for_its_mistakes() {
    let (ours, (theirs, is_rocms)) = (Host::empty(), rocm());
    for architecture in ARCHITECTURES {
        let is_wrong = |row: &Value| {
            matches!(
                (row[0].as_str().unwrap(), architecture),
                ("FETCH_SIZE" | "FetchSize", "gfx950") | ("BANDWIDTH_EA", "gfx942" | "gfx950")
            )
        };
        let facts = format!(
            "SELECT name, kind, block, event, dimensions, hardware_counters FROM \
                rocprof_counters('{architecture}') WHERE kind != 'constant'"
        );
        let (found, expected) =
            (ours.rows(&facts), theirs.rows(&format!("{facts} AND {is_rocms}")));
        assert_eq!(found.len(), expected.len(), "{architecture}");
        let mut inputs = serde_json::Map::new();
        for (row, number) in found.iter().filter(|row| row[1] == "basic").zip(1u32..) {
            let name = row[0].as_str().unwrap();
            let values = |seed: u32| json!([1 + number * seed % 1009, 1 + number * number % seed]);
            inputs.insert(name.into(), values(7919));
            if name.starts_with("SQ_") && name.contains("LEVEL") {
                inputs.insert(format!("accumulate({name},LOW_RES)"), values(613));
                inputs.insert(format!("accumulate({name},HIGH_RES)"), values(389));
            }
        }
        let inputs = Value::from(inputs);
        for (found, expected) in found.iter().zip(&expected) {
            assert!(found == expected || is_wrong(found), "{architecture}: {found} {expected}");
        }
        let values = format!(
            "SELECT name, counter_eval(name, '{inputs}', '{architecture}') FROM \
                rocprof_counters('{architecture}') WHERE kind = 'derived'"
        );
        let expected = theirs.rows(&format!("{values} AND {is_rocms}"));
        for (found, expected) in ours.rows(&values).iter().zip(&expected) {
            let (own, rocms) = (numbers(&found[1]), numbers(&expected[1]));
            if is_wrong(found) {
                assert_ne!(own, rocms);
            } else {
                assert_close(&own, &rocms, &format!("{} on {architecture}", found[0]));
            }
        }
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn input_files_that_people_use_need_no_rocm() {
    let host = Host::empty();
    let check = |file: &str, device| {
        let content = std::fs::read_to_string(real_data().join("pmc-inputs").join(file)).unwrap();
        format!("SELECT rocprof_pmc_check({}, '{device}')", literal(content))
    };
    for (file, device, fits) in [
        ("HPCTrainingExamples_input.txt", "MI210", 1),
        ("HPCTrainingExamples_rocprof_input.txt", "MI210", 1),
        ("aorta_rocprof_input.yaml", "MI210", 0),
        ("aorta_rocprof_input.yaml", "MI300X", 0),
        ("intelliperf_input.json", "MI300X", 1),
    ] {
        assert_rows!(host, check(file, device), [[fits]]);
    }
    let madengine = |device| check("madengine_full_profile.txt", device);
    assert_error!(host, madengine("MI210"), "has no counter 'SQ_WAIT_INST_VALU'");
    assert_error!(
        host,
        madengine("MI300X"),
        "has no counters 'L2CacheHit'",
        "'TCC_EA_RDREQ_32B_sum'",
        "'TCC_EA_WRREQ_64B_sum'",
        "'SQ_WAIT_INST_VALU'"
    );
}
