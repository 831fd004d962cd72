//! Agents, models and counter definitions.

use crate::support::*;

#[test]
fn agents_come_from_the_topology() {
    let machine = topology(&[90402, 90402, 90010]);
    write(machine.path().join("nodes/2/properties"), "");
    let query = "SELECT agent, type, name, node_id, logical_node_id, gpu_id, cu_count, \
        num_shader_banks, max_waves_per_cu, memory_bytes, uuid, source FROM \
        rocprof_agents";
    assert_eq!(
        on_machine(&machine).run(query),
        "|CPU||0|0||8|||||machine\n0|GPU|gfx942|1|1|1001|304|32|32|4096|GPU-000000000000abc1|machine\n1|GPU|gfx90a|3|2|1003|304|32|32|4096|GPU-000000000000abc3|machine"
    );
    assert!(
        on_machine(&machine)
            .run("SELECT properties FROM rocprof_agents('machine:1')")
            .contains("\"hive_id\":18446744073709551615")
    );
}

#[test]
fn a_copied_topology_reads_the_same_or_names_its_fault() {
    let machine = topology(&[90402]);
    let (path, query) = (machine.path().join("nodes/1/properties"), "SELECT * FROM rocprof_agents");
    let (clean, expected) =
        (std::fs::read_to_string(&path).unwrap(), on_machine(&machine).run(query));
    write(
        &path,
        format!(
            "\u{feff}# nœud\r\n\r\n{}",
            clean.to_uppercase().replace(' ', "\t").replace('\n', " \r\n")
        ),
    );
    assert_eq!(on_machine(&machine).run(query), expected);
    write(&path, clean.replace("1216", "1,216"));
    assert!(
        on_machine(&machine)
            .error(query)
            .contains("line 2: expected a name and a whole number, but found 'simd_count 1,216'")
    );
    assert!(on_machine("/nonexistent").error(query).contains("holds nodes/"));
}

#[test]
fn visibility_follows_the_runtime() {
    let machine = topology(&[90402; 3]);
    let query = "SELECT group_concat(json_extract(runtime_visibility, '$.hsa') || \
        json_extract(runtime_visibility, '$.hip'), ' ') FROM rocprof_agents WHERE type = \
        'GPU'";
    for (variables, flags) in [
        ("", "11 11 11"),
        ("ROCR_VISIBLE_DEVICES=", "00 00 00"),
        ("ROCR_VISIBLE_DEVICES=0,9,1", "11 00 00"),
        ("ROCR_VISIBLE_DEVICES=2,GPU-000000000000abc1;HIP_VISIBLE_DEVICES=0", "10 00 11"),
        ("HIP_VISIBLE_DEVICES=;CUDA_VISIBLE_DEVICES=1", "10 11 10"),
    ] {
        let shell = variables
            .split(';')
            .filter_map(|pair| pair.split_once('='))
            .fold(on_machine(&machine), |shell, (name, value)| shell.env(name, value));
        assert_eq!(shell.run(query), flags, "{variables}");
    }
}

#[test]
fn rocr_visible_devices_is_read_as_the_runtime_reads_it() {
    let machine = topology(&[90402; 10]);
    for (node, id) in [(1, 0x12ab_0000_0000_0001u64), (2, 0x12cd_0000_0000_0002), (4, 0)] {
        let path = machine.path().join(format!("nodes/{node}/properties"));
        let (text, old) = (std::fs::read_to_string(&path).unwrap(), 0xabc0 + node);
        write(&path, text.replace(&format!("unique_id {old}"), &format!("unique_id {id}")));
    }
    let query = "SELECT group_concat(agent, ' ') FROM rocprof_agents \
        WHERE type = 'GPU' AND json_extract(runtime_visibility, '$.hsa')";
    for (list, shown) in [
        ("GPU-12c", "1"),
        ("0x1", "1"),
        ("GPU-abc3", ""),
        ("0 2", ""),
        ("gpu-000000000000ABC3", "2"),
        // The start of two UUIDs, of every UUID, more than a UUID, and a GPU that has none.
        ("2,GPU-12,0", "2"),
        ("GPU-", ""),
        ("GPU-12ab0000000000010", ""),
        ("GPU-0000000000000000", ""),
        (" 0 , 2 ,", "0 2"),
        ("010,+1", "1 8"),
        ("1,09", "1"),
        ("0,GPU-12a,1", "0"),
    ] {
        let shell = on_machine(&machine).env("ROCR_VISIBLE_DEVICES", list);
        assert_eq!(shell.run(query), shown, "{list}");
    }
}

#[test]
fn a_device_is_a_trace_a_machine_or_a_model() {
    let host = trace().gpus(&[Gpu::Mi300x, Gpu::Rx9070xt]).build();
    for (device, expected) in [
        ("1", json!([[1, "gfx1201", 64, "trace"]])),
        ("' Trace:0'", json!([[0, "gfx942", 304, "trace"]])),
        ("'rx 7900 xtx'", json!([[0, "gfx1100", 96, "model"]])),
        ("'AMD Instinct MI350X'", json!([[0, "gfx950", 256, "model"]])),
        ("'gfx90a'", json!([[0, "gfx90a", 110, "model"]])),
        ("7", json!([])),
    ] {
        assert_rows!(
            host,
            format!("SELECT agent, name, cu_count, source FROM rocprof_agents({device})"),
            expected
        );
    }
    assert_error!(host, "SELECT * FROM rocprof_agents('MI300')", "did you mean MI300A, MI300X");
    assert_error!(Host::empty(), "SELECT * FROM rocprof_agents('trace')", "no trace is open");
}

#[test]
fn with_no_gpu_the_error_shows_how_to_name_a_model() {
    let machine = topology(&[]);
    assert!(
        on_machine(&machine)
            .error("SELECT * FROM rocprof_counters")
            .contains("rocprof_counters('MI300X')")
    );
    assert_eq!(on_machine(&machine).run("SELECT * FROM rocprof_pc_sampling"), "");
}

#[test]
fn counters_have_every_column() {
    let host = Host::empty();
    let query = |name| {
        format!("SELECT agent, arch, kind, block, event, expression, dimensions, instances, block_id, block_instances, block_registers,
        hardware_counters, defined_in, limits_source FROM rocprof_counters('MI300X') WHERE name = '{name}'")
    };
    assert_rows!(
        host,
        query("SQ_WAVES"),
        [[
            0,
            "gfx942",
            "basic",
            "SQ",
            4,
            null,
            "XCC=8 SHADER_ENGINE=4 INSTANCE=1",
            32,
            6,
            1,
            8,
            "[\"SQ_WAVES\"]",
            "built-in",
            "built-in"
        ]]
    );
    assert_rows!(
        host,
        query("TCC_HIT_sum"),
        [[
            0,
            "gfx942",
            "derived",
            null,
            null,
            "reduce(TCC_HIT,sum)",
            "INSTANCE=1",
            1,
            null,
            null,
            null,
            "[\"TCC_HIT\"]",
            "built-in",
            "built-in"
        ]]
    );
    assert_rows!(
        host,
        query("num_xcc"),
        [[
            0,
            "gfx942",
            "constant",
            null,
            null,
            "8",
            "INSTANCE=1",
            1,
            null,
            null,
            null,
            "[]",
            "built-in",
            null
        ]]
    );
    for model in ["MI210", "MI300X", "MI355X", "RX 7600", "RX 9060 XT"] {
        assert_rows!(
            host,
            format!(
                "SELECT name FROM rocprof_counters('{model}') WHERE dimensions IS NULL OR \
                    (kind != 'constant' AND description IS NULL)"
            ),
            []
        );
    }
}

#[test]
fn each_gpu_has_its_own_definitions_and_limits_or_a_reason_for_none() {
    let machine = topology(&[90402, 130000, 120001]);
    let run = |query| on_machine(&machine).run(query);
    assert_eq!(run("SELECT count(*) FROM rocprof_agents WHERE type = 'GPU'"), "3");
    assert_eq!(
        run("SELECT agent, name, dimensions FROM rocprof_counters WHERE name IN ('TCC_HIT', \
                'GL2C_HIT', 'TA_TA_BUSY') ORDER BY 1, 2"),
        "0|TA_TA_BUSY|XCC=8 SHADER_ENGINE=4 INSTANCE=11\n0|TCC_HIT|XCC=8 \
            INSTANCE=16\n2|GL2C_HIT|INSTANCE=32\n2|TA_TA_BUSY|SHADER_ENGINE=4 SHADER_ARRAY=2 \
            WGP=4 INSTANCE=2"
    );
    assert_eq!(run("SELECT count(*) FROM rocprof_counters WHERE agent IN (1, 9)"), "0");
    assert!(
        run("SELECT detail FROM rocprof_status WHERE state = 'missing'")
            .contains("agent 1 (gfx1300) has no counters")
    );
    assert_eq!(run("SELECT rocprof_pmc_check('TCC_HIT:device=0 GL2C_HIT:device=2')"), "1");
    assert!(on_machine(&machine).error("SELECT counter_eval('CU_NUM')").contains("differ"));
}

#[test]
fn gpus_of_one_architecture_keep_their_own_dimensions_and_constants() {
    let machine = topology(&[90402; 4]);
    let edit = |node: u32, old, new| {
        let path = machine.path().join(format!("nodes/{node}/properties"));
        write(&path, std::fs::read_to_string(&path).unwrap().replace(old, new));
    };
    edit(3, "num_xcc 8", "num_xcc 4");
    edit(4, "num_xcc 8", "num_xcc 8\nonly_here 5");
    let run = |query| on_machine(&machine).run(query);
    assert_eq!(
        run("SELECT instances FROM rocprof_counters WHERE name = 'TCC_HIT' ORDER BY agent"),
        "128\n128\n64\n128"
    );
    assert_eq!(
        run("SELECT agent, expression FROM rocprof_counters \
             WHERE name IN ('gpu_id', 'only_here') ORDER BY agent, name"),
        "0|1001\n1|1002\n2|1003\n3|1004\n3|5"
    );
}

#[test]
fn definitions_lie_in_layers() {
    let (rocm, metrics) = (folder(), folder());
    let installed = definitions(&[("A", "1"), ("B", "1"), ("C", "1")]);
    write(rocm.path().join("share/rocprofiler-sdk/counter_defs.yaml"), &installed);
    let host = trace().kernel("k", 0..1).derived("B", "2", 2.0).derived("C", "2", 2.0).build();
    let own = write(
        rocm.path().join("own.yaml"),
        "C:\n  architectures:\n    gfx90a/gfx942: {expression: 3}\n",
    );
    let query = "SELECT group_concat(name || expression || substr(defined_in, -8), ' ') FROM \
        rocprof_counters(0) WHERE kind != 'constant'";
    let script = format!(
        "ATTACH {} AS t; SELECT rocprof_load_definitions({}); {query}",
        literal(host.path()),
        literal(own)
    );
    let shell = Shell::default().env("ROCM_PATH", rocm.path());
    assert_eq!(shell.run(&script), "1\nA1efs.yaml B2trace C3own.yaml");
    write(metrics.path().join("config.yaml"), definitions(&[("A", "4")]));
    assert_eq!(
        shell.env("ROCPROFILER_METRICS_PATH", metrics.path()).run(&script),
        "1\nA4fig.yaml B2trace C3own.yaml"
    );
}

#[test]
fn one_invalid_definition_affects_only_itself_and_its_users() {
    let host = Host::empty();
    assert_eq!(
        load(
            &host,
            definitions(&[("BAD", "1 +"), ("USER", "BAD"), ("LOST", "NOPE"), ("GOOD", "SQ_WAVES")])
        ),
        Ok(json!(4))
    );
    assert_rows!(
        host,
        "SELECT name FROM rocprof_counters('MI300X') WHERE hardware_counters IS NULL",
        [["BAD"], ["LOST"], ["USER"]]
    );
    assert_rows!(host, "SELECT rocprof_pmc_check('GOOD', 'MI300X')", [[1]]);
    assert_error!(host, "SELECT rocprof_pmc_check('USER', 'MI300X')", "'BAD'", "column 4");
    assert_rows!(
        host,
        "SELECT count(*) FROM rocprof_status WHERE component = 'definitions' AND state = 'failed'",
        [[1]]
    );
}

#[test]
fn definitions_load_as_people_save_them() {
    let clean = "# mine\nrocprofiler-sdk:\n  counters:\n\n  - name: 'N'\n    description: Durée\n    \
        definitions:\n    - architectures: [gfx942]\n      block: SQ\n      event: \
        4\n";
    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let retyped = clean
        .replace("name:", "Name:\t")
        .replace("[gfx942]", "GFX942")
        .replace("SQ", "sq")
        .replace(": 4", ": \"4\"");
    for content in [
        clean.into(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        utf16,
        retyped.into_bytes(),
    ] {
        let host = Host::empty();
        assert_eq!(load(&host, content), Ok(json!(1)));
        assert_rows!(
            host,
            "SELECT block, event, description FROM rocprof_counters('MI300X') WHERE name = 'N'",
            [["SQ", 4, "Durée"]]
        );
    }
    assert!(
        load(&Host::empty(), clean.replace("\n    desc", "\n\tdesc"))
            .unwrap_err()
            .contains("line 6")
    );
    assert!(load(&Host::empty(), "jobs: []").unwrap_err().contains("found neither"));
}

#[test]
fn input_past_the_limits_is_refused_under_a_cap() {
    let folder = folder();
    let bomb: String = (1..30)
        .map(|level| {
            format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(","))
        })
        .collect();
    write(folder.path().join("bomb.yaml"), format!("a0: &a0 [x]\n{bomb}jobs: *a29"));
    write(folder.path().join("deep.yaml"), "[".repeat(100_000));
    write(folder.path().join("huge.yaml"), vec![b' '; 9 << 20]);
    let doubling: Vec<_> = (0..60)
        .map(|level| (format!("D{level}"), format!("D{0} + D{0}", level + 1)))
        .chain([("D60".into(), "1".into())])
        .collect();
    write(
        folder.path().join("doubling.yaml"),
        definitions(&doubling.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>()),
    );
    let times =
        |text: &str, count: usize| format!("replace(hex(zeroblob({count})), '00', '{text}')");
    for (query, part) in [
        ("rocprof_load_definitions('bomb.yaml')".into(), "cannot be read as YAML"),
        ("rocprof_pmc_check(readfile('bomb.yaml'), 'MI300X')".into(), "cannot be read as YAML"),
        ("rocprof_load_definitions('deep.yaml')".into(), "cannot be read as YAML"),
        ("rocprof_load_definitions('huge.yaml')".into(), "at most 8 MiB"),
        ("rocprof_load_definitions('/dev/zero')".into(), "expected a file"),
        (
            "rocprof_load_definitions('doubling.yaml'), counter_eval('D0', NULL, 'MI300X')".into(),
            "20000 terms",
        ),
        (format!("counter_eval({})", times("(", 60_000)), "more than 64 levels"),
        (format!("counter_eval({})", times("1+", 40_000)), "at most 65536 bytes"),
        (
            format!("counter_eval('A', '{{\"A\": [' || {} || '1]}}')", times("1,", 70_000)),
            "at most 65536 values",
        ),
        (format!("rocprof_pmc_check({}, 'MI300X')", times("A ", 20_000)), "at most 10000 names"),
        (format!("rocprof_window('marker:' || {}, NULL)", times("*a", 5000)), "at most 8192 bytes"),
    ] {
        let error = Shell::default()
            .in_folder(folder.path())
            .ulimit("-v 1000000")
            .ulimit("-t 10")
            .error(&format!("SELECT {query}"));
        assert!(error.contains(part), "{query}: {error}");
    }
}
