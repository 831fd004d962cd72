//! HSA and aqlprofile, really loaded: stand-ins written to their ABI, and the real HSA runtime.

use std::process::Command;

use crate::support::*;

/// A ROCm folder with one stand-in, compiled with some macros.
pub fn rocm(source: &str, macros: &[&str]) -> TempDir {
    let folder = folder();
    let name = match source {
        "hsa" => "libhsa-runtime64.so.1",
        "aqlprofile" => "libhsa-amd-aqlprofile64.so.1",
        _ => "host.so",
    };
    let (output, source) = (
        write(folder.path().join("lib").join(name), ""),
        format!("{}/tests/stand_ins/{source}.c", env!("CARGO_MANIFEST_DIR")),
    );
    let mut compile = Command::new("cc");
    compile
        .args(["-shared", "-fPIC", &format!("-Wl,-soname,{name}"), &source, "-o"])
        .arg(output)
        .args(macros.iter().map(|name| format!("-D{name}")));
    assert!(compile.status().unwrap().success());
    folder
}

pub fn shell(rocm: &TempDir, machine: &TempDir) -> Shell {
    on_machine(machine).env("ROCM_PATH", rocm.path()).env("LOG", rocm.path().join("log"))
}

pub fn calls(rocm: &TempDir) -> String {
    std::fs::read_to_string(rocm.path().join("log")).unwrap_or_default()
}

pub fn status(component: &str) -> String {
    format!("SELECT state, detail FROM rocprof_status WHERE component = '{component}'")
}

#[test]
fn hsa_completes_the_topology_and_lists_pc_sampling() {
    let (rocm, machine) = (rocm("hsa", &[]), topology(&[90402, 90010, 90402]));
    shell(&rocm, &machine).run("SELECT rocprof_pmc_check('SQ_WAVES', 'MI300X')");
    assert_eq!(calls(&rocm), "");
    assert_eq!(
        shell(&rocm, &machine).run(
            "SELECT name, product_name, uuid FROM rocprof_agents; SELECT * FROM rocprof_pc_sampling"
        ),
        "|Product 0|\ngfx942|Product 1|GPU-0000000000000f01\ngfx90a|Product 2|GPU-0000000000000f02\ngfx942||GPU-000000000000abc3\n\
         0|gfx942|host_trap|time|1||0\n0|gfx942|stochastic|cycle|256|2147483648|1"
    );
    assert_eq!(calls(&rocm), "init shut_down ");
    assert!(shell(&rocm, &machine).run(&status("pc_sampling")).contains("failed with 0x1000"));
}

#[test]
fn hsa_is_the_source_where_there_is_no_topology() {
    let (rocm, machine) = (rocm("hsa", &["WITHOUT_SAMPLING"]), folder());
    std::fs::create_dir(machine.path().join("nodes")).unwrap();
    let query = "SELECT agent, type, name, simd_count FROM rocprof_agents WHERE agent >= 0; \
        SELECT instances FROM rocprof_counters(1) WHERE name = 'SQ_WAVES'";
    assert_eq!(shell(&rocm, &machine).run(query), "0|GPU|gfx942|1216\n1|GPU|gfx942|1216\n32");
    assert!(
        shell(&rocm, &machine)
            .run(&status("pc_sampling"))
            .contains("lacks hsa_ven_amd_pcs_iterate_configuration")
    );
}

#[test]
fn a_failing_hsa_is_a_line_of_status() {
    let machine = topology(&[90402]);
    for (variant, part, expected_calls) in [
        ("INIT_STATUS=0x1008", "no access to /dev/kfd", "init "),
        ("WITHOUT_SHUT_DOWN", "lacks hsa_shut_down", ""),
        ("ITERATE_STATUS=0x1000", "hsa_iterate_agents", "init shut_down "),
    ] {
        let rocm = rocm("hsa", &[variant]);
        let output = shell(&rocm, &machine)
            .run(&format!("SELECT count(*) FROM rocprof_agents; {}", status("hsa")));
        assert!(output.starts_with("2\nfailed|") && output.contains(part), "{output}");
        assert_eq!(calls(&rocm), expected_calls);
    }
}

#[test]
#[ignore = "needs a real HSA runtime: set ROCPROF_TEST_ROCM"]
fn the_real_hsa_runtime_with_no_device() {
    let output = Shell::default().env("ROCM_PATH", real_rocm()).run(&format!(
        "SELECT * FROM rocprof_agents; SELECT * FROM rocprof_pc_sampling; {}",
        status("hsa")
    ));
    assert!(
        output.starts_with("failed|") && output.contains("hsa_init failed with 0x1008"),
        "{output}"
    );
}

#[test]
fn aqlprofile_answers_for_each_model_apart() {
    let (rocm, machine) = (rocm("aqlprofile", &[]), topology(&[90402, 120001, 90402]));
    let query = "SELECT agent, name, dimensions, block_registers, limits_source FROM \
        rocprof_counters WHERE name IN ('SQ_WAVES', 'TCC_HIT') OR (agent = 1 AND name = \
        'TA_TA_BUSY') ORDER BY 2, 1";
    assert_eq!(
        shell(&rocm, &machine).run(query),
        "0|SQ_WAVES|XCC=8 SHADER_ENGINE=4 INSTANCE=5|7|aqlprofile\n1|SQ_WAVES|SHADER_ENGINE=4 INSTANCE=5|8|aqlprofile\n\
         2|SQ_WAVES|XCC=8 SHADER_ENGINE=4 INSTANCE=5|7|aqlprofile\n1|TA_TA_BUSY|SHADER_ENGINE=4 WGP=4 INSTANCE=5|3|aqlprofile\n\
         0|TCC_HIT|XCC=8 INSTANCE=16|4|built-in\n2|TCC_HIT|XCC=8 INSTANCE=16|4|built-in"
    );
}

#[test]
fn a_block_that_only_aqlprofile_knows() {
    let older = rocm("aqlprofile", &[]);
    let (rocm, machine) = (rocm("aqlprofile", &["KNOWS_GFX1250"]), topology(&[120500]));
    write(
        rocm.path().join("config.yaml"),
        "CHA_BUSY: {architectures: {gfx1250: {block: CHA, event: 0}}}",
    );
    let with = |shell: Shell| shell.env("ROCPROFILER_METRICS_PATH", rocm.path());
    assert_eq!(
        with(shell(&rocm, &machine)).run("SELECT available FROM rocprof_pmc_usage('CHA_BUSY')"),
        "3"
    );
    // An older library would answer too, but for another GPU.
    for shell in [on_machine(&machine), shell(&older, &machine)] {
        let error = with(shell).error("SELECT rocprof_pmc_check('CHA_BUSY')");
        assert!(error.contains("block 'CHA' on agent 0 (gfx1250) are unknown"), "{error}");
    }
}

#[test]
fn a_zero_in_the_topology_never_reaches_aqlprofile() {
    let rocm = rocm("aqlprofile", &[]);
    for (valid, zero) in [
        ("num_xcc 8", "num_xcc 0"),
        ("array_count 32", "array_count 4"),
        ("per_engine 1", "per_engine 0"),
    ] {
        let machine = topology(&[90402]);
        let path = machine.path().join("nodes/1/properties");
        write(&path, std::fs::read_to_string(&path).unwrap().replace(valid, zero));
        assert_eq!(
            shell(&rocm, &machine).run(
                "SELECT dimensions, block_registers, limits_source FROM rocprof_counters WHERE \
            name = 'SQ_WAVES'"
            ),
            "|8|built-in"
        );
    }
}

#[test]
fn without_a_working_aqlprofile_the_built_in_rules_answer() {
    let machine = topology(&[90402]);
    let broken = rocm("aqlprofile", &[]);
    write(broken.path().join("lib/libhsa-amd-aqlprofile64.so.1"), "not a library");
    for (rocm, state) in [
        (rocm("aqlprofile", &["FAILING"]), "ok"),
        (rocm("aqlprofile", &["WITHOUT_COORDINATES"]), "failed"),
        (broken, "missing"),
    ] {
        let output = shell(&rocm, &machine).run(&format!(
            "SELECT DISTINCT limits_source FROM rocprof_counters WHERE kind = 'basic'; {}",
            status("aqlprofile")
        ));
        assert!(output.starts_with(&format!("built-in\n{state}|")), "{output}");
    }
}

#[test]
fn threads_share_one_answer_from_aqlprofile() {
    if std::env::var_os("HAS_STAND_IN").is_none() {
        // The library is asked once for each process, so the test runs again in one of its own.
        let (rocm, mut test) =
            (rocm("aqlprofile", &[]), Command::new(std::env::current_exe().unwrap()));
        let output = test
            .arg("threads_share_one_answer_from_aqlprofile")
            .env("HAS_STAND_IN", "1")
            .env("ROCM_PATH", rocm.path())
            .env("LOG", rocm.path().join("log"))
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
        return assert_eq!(calls(&rocm), "gfx942 ");
    }
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                (0..20).for_each(|_| {
                    assert_rows!(
                        Host::empty(),
                        "SELECT available FROM rocprof_pmc_usage('SQ_WAVES', 'MI300X')",
                        [[7]]
                    )
                })
            });
        }
    });
}
