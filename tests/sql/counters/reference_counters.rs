//! ROCm's definitions, against what its own code answers. ROCPROF_TEST_DATA names their folder.

use std::collections::BTreeMap;
use std::path::Path;

use crate::counters::counter_sets::plan;
use crate::counters::expressions::numbers;
use crate::support::*;

const REFERENCE: &str = "counter-definitions/2025-08_list_layout.yaml";

fn with_definitions(data: &Path) -> Host {
    let host = Host::empty();
    assert_rows!(
        host,
        format!("SELECT rocprof_load_definitions({})", literal(data.join(REFERENCE))),
        [[797]]
    );
    host
}

fn reference(data: &Path, name: &str) -> Vec<BTreeMap<String, String>> {
    csv_rows(data.join(format!("hardware/reference/{name}.csv")))
}

fn words(list: &str) -> Vec<&str> {
    list.split_whitespace().collect()
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn the_check_equals_aqlprofiles_verdict() {
    let data = real_data();
    let host = with_definitions(&data);
    let levels = [
        "SQ_IFETCH_LEVEL",
        "SQ_INST_LEVEL_LDS",
        "SQ_INST_LEVEL_SMEM",
        "SQ_INST_LEVEL_VMEM",
        "SQ_LEVEL_WAVES",
    ];
    let accumulated = |name| {
        format!(
            "{name}_ACCUM:\n  architectures:\n    gfx908/gfx90a/gfx942/gfx950:\n      \
                expression: accumulate({name}, HIGH_RES)\n"
        )
    };
    load(&host, levels.map(accumulated).concat()).unwrap();
    for row in [reference(&data, "pmc_check_oracle"), reference(&data, "recorded_passes")].concat()
    {
        let unknown = row.get("names_not_in_catalog").map_or(Vec::new(), |names| words(names));
        let names: Vec<_> =
            words(&row["counters"]).into_iter().filter(|name| !unknown.contains(name)).collect();
        let arguments = format!("('{}', '{}')", names.join(" "), row["device"]);
        assert_rows!(
            host,
            format!("SELECT rocprof_pmc_check{arguments}"),
            [[i64::from(row["packet_builds"] == "1")]]
        );
        let usage = format!(
            "SELECT coalesce(group_concat(block || '=' || needed || '/' || available, ' '), \
                '') FROM rocprof_pmc_usage{arguments}"
        );
        assert_rows!(host, usage, [[row["registers_needed"]]]);
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn dimensions_and_hardware_counters_equal_the_sdks() {
    let data = real_data();
    let (host, all) = (with_definitions(&data), reference(&data, "counters"));
    for rows in all.chunk_by(|a, b| a["device"] == b["device"]) {
        let mut expected: Vec<_> = rows
            .iter()
            .map(|row| {
                let (mut dimensions, mut instances) =
                    (row["dimensions"].clone(), row["values_returned"].parse::<i64>().unwrap());
                let is_basic_in =
                    |block| row["kind"] == "basic" && row["counter"].starts_with(block);
                if row["arch"].starts_with("gfx12") && is_basic_in("T") {
                    dimensions = dimensions.replace("INSTANCE", "WGP=4 INSTANCE");
                } else if row["arch"] == "gfx1201" && is_basic_in("GL2C") {
                    (dimensions, instances) = ("INSTANCE=32".into(), 32);
                }
                json!([
                    row["counter"],
                    row["kind"],
                    dimensions,
                    instances,
                    json!(words(&row["hardware_counters"])).to_string()
                ])
            })
            .collect();
        expected.sort_by_key(|row| row[0].as_str().map(String::from));
        let found = host.rows(&format!(
            "SELECT name, kind, dimensions, instances, hardware_counters FROM \
            rocprof_counters('{}') WHERE defined_in LIKE '%.yaml' AND kind != 'constant'",
            rows[0]["device"]
        ));
        found
            .iter()
            .zip(&expected)
            .for_each(|(found, expected)| assert_eq!(found, expected, "{}", rows[0]["device"]));
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn models_have_the_recorded_topologies() {
    let data = real_data();
    let core = Host::empty();
    for row in reference(&data, "topologies") {
        let figures = ["xcc_num", "se_num", "shader_arrays_per_se", "cu_num"]
            .map(|name| row[name].parse::<i64>().unwrap());
        assert_rows!(
            core,
            format!(
                "SELECT num_xcc, num_shader_banks, simd_arrays_per_engine, cu_count FROM \
                    rocprof_agents('{}') WHERE name = '{}'",
                row["device"], row["arch"]
            ),
            [figures]
        );
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn plans_for_everything_that_an_mi300x_counts() {
    let host = with_definitions(&real_data());
    let passes = |kinds| {
        let names = host.value(&format!(
            "SELECT group_concat(name) FROM rocprof_counters('MI300X') WHERE kind IN ({kinds})"
        ));
        plan(&host, names.as_str().unwrap(), "MI300X")
    };
    assert_eq!(passes("'basic'").len(), 14);
    let with_derived = passes("'basic', 'derived'");
    assert!(!with_derived.is_empty());
    for pass in with_derived {
        assert_rows!(
            host,
            format!("SELECT rocprof_pmc_check('{}', 'MI300X')", pass.join(" ")),
            [[1]]
        );
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn derived_counters_equal_the_sdks() {
    let data = real_data();
    let (host, blocks) = (with_definitions(&data), reference(&data, "blocks"));
    for rows in reference(&data, "eval_catalog").chunk_by(|a, b| a["device"] == b["device"]) {
        let (device, mut values) = (&rows[0]["device"], serde_json::Map::new());
        for counter in host.rows(&format!(
            "SELECT name, block FROM rocprof_counters('{device}') WHERE kind = 'basic'"
        )) {
            let (name, block) = (
                counter[0].as_str().unwrap(),
                blocks
                    .iter()
                    .find(|row| row["device"] == *device && counter[1] == row["block"])
                    .unwrap(),
            );
            let element =
                |index: u32| (31 * name.bytes().map(u32::from).sum::<u32>() + 17 * index) % 1009;
            let list: Value =
                (0..block["dimension_product"].parse().unwrap()).map(element).collect();
            let accumulated = ["LOW", "HIGH"]
                .map(|resolution| format!("accumulate({name},{resolution}_RES)"))
                .into_iter()
                .filter(|_| name.contains("LEVEL"));
            values.extend(accumulated.chain([name.into()]).map(|key| (key, list.clone())));
        }
        let values = Value::from(values).to_string();
        for row in rows {
            let found = host.value(&format!(
                "SELECT counter_eval('{}', '{values}', '{device}')",
                row["counter"]
            ));
            assert_close(
                &numbers(&found),
                &parse_list(&row["values"]),
                &format!("{} on {device}", row["counter"]),
            );
        }
    }
}

fn parse_list(list: &str) -> Value {
    words(list).into_iter().map(|number| number.parse::<f64>().unwrap()).collect()
}

/// Where we differ from ROCm's evaluator: why, and each expression with the right answer.
const DIFFERENCES: [(&str, &[(&str, &str)]); 9] = [
    (
        "ROCm swaps a shorter left operand",
        &[
            ("100-SQ_WAVES", "99 98 97 96 95 94"),
            ("60/SQ_WAVES", "60 30 20 15 12 10"),
            ("GRBM_GUI_ACTIVE/SQ_WAVES", "50 25 16.6666666667 12.5 10 8.33333333333"),
        ],
    ),
    (
        "ROCm cuts literals to 32-bit integers",
        &[
            ("1.5*2", "3"),
            (".5+1", "1.5"),
            ("1e3", "1000"),
            ("2.5e2", "250"),
            ("2147483648", "2147483648"),
            ("4294967296", "4294967296"),
        ],
    ),
    (
        "ROCm drops what follows a complete expression",
        &[
            ("0x10", "error"),
            ("1 2", "error"),
            ("1)", "error"),
            ("1+2\\n+3", "6"),
            ("SQ_WAVES[0]", "error"),
        ],
    ),
    (
        "ROCm returns a partial reduce in hash order",
        &[
            ("reduce(SQ_WAVES,sum,[DIMENSION_XCC])", "5 7 9"),
            ("reduce(SQ_WAVES,sum,[DIMENSION_SHADER_ENGINE])", "6 15"),
            ("reduce(SQ_WAVES,avr,[DIMENSION_SHADER_ENGINE])", "2 5"),
            ("reduce(SQ_WAVES,sum,[DIMENSION_WGP])", "1 2 3 4 5 6"),
            ("reduce(SQ_WAVES,sum,[DIMENSION_SHADER_ENGINE])/GRBM_COUNT", "0.06 0.075"),
        ],
    ),
    (
        "ROCm's select goes wrong above 32",
        &[
            ("select(TCC_MISS,[DIMENSION_INSTANCE=[3]])", "3"),
            ("select(TCC_MISS,[DIMENSION_INSTANCE=[35]])", "35"),
        ],
    ),
    (
        "ROCm has these constants as 0, or not at all; a model has no clock",
        &[("num_xcc", "8"), ("cu_count", "304"), ("max_engine_clk_fcompute", "error")],
    ),
    (
        "extensions of the syntax",
        &[
            ("-1", "-1"),
            ("2*-1", "-2"),
            ("reduce(SQ_WAVES,avg)", "3.5"),
            ("reduce(SQ_WAVES,sum,[XCC])", "5 7 9"),
            ("select(SQ_WAVES,[DIMENSION_SHADER_ENGINE=[0, 2]])", "1 3 4 6"),
        ],
    ),
    (
        "an error in place of an empty list or an ignored index",
        &[
            ("select(SQ_WAVES,[DIMENSION_XCC=[5]])", "error"),
            ("select(SQ_WAVES,[DIMENSION_WGP=[1]])", "error"),
            ("select(SQ_WAVES,[DIMENSION_XCC=[0],DIMENSION_XCC=[1]])", "error"),
        ],
    ),
    ("lists pair by coordinate, not by position", &[("SQ_WAVES+TCC_HIT", "error")]),
];

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn expressions_equal_the_sdks_but_for_its_bugs() {
    let data = real_data();
    let input = |row: &BTreeMap<String, String>| {
        (
            row["counter"].clone(),
            json!({"dimensions": row["dimensions"], "values": parse_list(&row["values_row_major"])}),
        )
    };
    let (host, mut values) = (
        with_definitions(&data),
        reference(&data, "eval_inputs").iter().map(input).collect::<Value>(),
    );
    values["accumulate(SQ_WAVES,HIGH_RES)"] = values["SQ_WAVES"].clone();
    let mut differences: BTreeMap<_, _> =
        DIFFERENCES.iter().flat_map(|(_, cases)| cases.iter().copied()).collect();
    for row in reference(&data, "eval_cases") {
        let theirs =
            if matches!(&*row["outcome"], "error" | "abort") { "error" } else { &row["values"] };
        let expected = differences
            .remove(&*row["expression"])
            .inspect(|ours| assert_ne!(*ours, theirs))
            .unwrap_or(theirs);
        let found = host.try_rows(&format!(
            "SELECT counter_eval('{}', '{values}', 'MI300X')",
            row["expression"].replace("\\n", "\n")
        ));
        assert_close(
            &json!(found.ok().map(|rows| numbers(&rows[0][0]))),
            &json!((expected != "error").then(|| parse_list(expected))),
            &row["expression"],
        );
    }
    assert!(differences.is_empty(), "{differences:?}");
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn recorded_topologies_with_every_definitions_file() {
    let data = real_data();
    for file in ["2025-04_map_layout", "2025-08_list_layout", "2026-06_with_user_counters"] {
        let rocm = folder();
        write(
            rocm.path().join("counter_defs.yaml"),
            std::fs::read(data.join(format!("counter-definitions/{file}.yaml"))).unwrap(),
        );
        for (machine, expected) in [
            ("mi210", "8|gfx90a"),
            ("mi308_partitioned", "32|gfx942"),
            ("six_architectures", "6|gfx906"),
        ] {
            let shell = on_machine(data.join("hardware/topologies/recorded").join(machine))
                .env("ROCPROFILER_METRICS_PATH", rocm.path());
            let query = "SELECT (SELECT count(agent) FROM rocprof_agents), arch FROM rocprof_counters \
                WHERE agent = 0 AND name = 'SQ_WAVES' AND instances > 0 AND defined_in LIKE \
                '%yaml'";
            assert_eq!(shell.run(query), expected, "{file} on {machine}");
        }
    }
    assert_rows!(
        Host::empty(),
        format!(
            "SELECT rocprof_load_definitions({})",
            literal(data.join("counter-definitions/2026_config_excerpt.yaml"))
        ),
        [[3]]
    );
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn visibility_equals_the_sdks_where_that_equals_the_runtime() {
    let data = real_data();
    let shown = |runtime| {
        format!(
            "(SELECT group_concat(agent, ' ') FROM rocprof_agents WHERE \
                json_extract(runtime_visibility, '$.{runtime}'))"
        )
    };
    for row in reference(&data, "visibility_cases") {
        let variables = row["environment"].split(';').filter_map(|pair| pair.split_once('='));
        let shell = variables.fold(
            on_machine(data.join("hardware/topologies/synthetic/three_mi300x")),
            |shell, (name, value)| shell.env(name, value),
        );
        let expected = match &*row["environment"] {
            "ROCR_VISIBLE_DEVICES="
            | "ROCR_VISIBLE_DEVICES=GPU-abc2"
            | "ROCR_VISIBLE_DEVICES=0 2" => "|".into(),
            "ROCR_VISIBLE_DEVICES=0,9,1" => "0|0".into(),
            _ => format!("{}|{}", row["hsa_visible_gpus"], row["hip_visible_gpus"]),
        };
        assert_eq!(
            shell.run(&format!("SELECT {}, {}", shown("hsa"), shown("hip"))),
            expected,
            "{row:?}"
        );
    }
}

#[test]
#[ignore = "needs real data: set ROCPROF_TEST_DATA"]
fn input_files_that_people_use() {
    let data = real_data();
    let host = with_definitions(&data);
    let query = |file: &str, device| {
        format!(
            "SELECT max(pass) FROM rocprof_pmc_usage({}, '{device}')",
            literal(std::fs::read_to_string(data.join("pmc-inputs").join(file)).unwrap())
        )
    };
    for (file, device, passes) in [
        ("HPCTrainingExamples_input.txt", "MI210", 1),
        ("HPCTrainingExamples_rocprof_input.txt", "MI210", 3),
        ("aorta_rocprof_input.yaml", "MI300X", 1),
        ("intelliperf_input.json", "MI300X", 5),
    ] {
        assert_rows!(host, query(file, device), [[passes]]);
    }
    assert_error!(
        host,
        query("madengine_full_profile.txt", "MI300X"),
        "has no counter",
        "did you mean"
    );
}
