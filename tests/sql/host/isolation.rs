//! Whatever HSA and aqlprofile do, they do it outside the host.

use std::process::Command;

use rocprof_testkit::library;

use crate::host::libraries::{calls, rocm, shell, status};
use crate::support::*;

const PRODUCT: &str = "SELECT product_name FROM rocprof_agents('machine:0');";
const LIMITS: &str = "SELECT limits_source FROM rocprof_counters WHERE name = 'SQ_WAVES';";
const RUNTIME: &str = "lib/libhsa-runtime64.so.1";

/// The shell's command for one of the functions in `stand_ins/host.c`.
fn act(host: &TempDir, action: &str) -> String {
    format!("\n.load {} {action}\n", literal(host.path().join("lib/host.so")))
}

fn second_connection() -> String {
    format!("\n.open :memory:\n.load {}\n", literal(library()))
}

#[test]
fn the_host_starts_its_own_hsa_before_or_after_a_device_query() {
    let (installed, own, host) = (rocm("hsa", &[]), rocm("hsa", &[]), rocm("host", &[]));
    let (machine, start) = (topology(&[90402]), act(&host, "start_own_hsa"));
    let shell = shell(&installed, &machine).env("OWN_HSA", own.path().join(RUNTIME));
    let again = second_connection();
    assert_eq!(
        shell.run(&format!("{PRODUCT}{start}{again}{PRODUCT}")),
        "Product 1\nhsa_init 0\nProduct 1"
    );
    // The child's two calls, the host's one, and none for the second connection.
    assert_eq!(calls(&installed), "init shut_down init ");
    assert_eq!(shell.run(&format!("{start}{PRODUCT}")), "hsa_init 0\nProduct 1");
    // With no ROCm installed, the child loads the file that the host did.
    assert_eq!(
        shell.env("ROCM_PATH", "/nonexistent").run(&format!("{start}{PRODUCT}")),
        "hsa_init 0\nProduct 1"
    );
}

#[test]
fn neither_library_is_mapped_after_device_queries() {
    let (both, hsa, host) = (rocm("aqlprofile", &[]), rocm("hsa", &[]), rocm("host", &[]));
    std::fs::copy(hsa.path().join(RUNTIME), both.path().join(RUNTIME)).unwrap();
    let (machine, count) = (topology(&[90402]), act(&host, "count_rocm_mappings"));
    let script = format!(
        "{PRODUCT}{LIMITS} SELECT count(*) FROM rocprof_pc_sampling; SELECT state FROM \
            rocprof_status WHERE component IN ('hsa', 'aqlprofile');{count}{}{}{count}",
        act(&host, "look_for_children"),
        act(&host, "start_own_hsa")
    );
    let output = shell(&both, &machine).env("OWN_HSA", hsa.path().join(RUNTIME)).run(&script);
    let (before, after) = output.split_once("\nhsa_init 0\n").expect(&output);
    assert_eq!(before, "Product 1\naqlprofile\n2\nok\nok\n0 mappings\nno children");
    assert_ne!(after, "0 mappings");
}

#[test]
#[ignore = "needs a real HSA runtime: set ROCPROF_TEST_ROCM"]
fn the_real_hsa_runtime_is_not_mapped() {
    let (real, host) = (real_rocm(), rocm("host", &[]));
    let script = format!("{};{}", status("hsa"), act(&host, "count_rocm_mappings"));
    let output = Shell::default().env("ROCM_PATH", real).run(&script);
    assert!(output.contains("hsa_init failed") && output.ends_with("\n0 mappings"), "{output}");
}

#[test]
fn a_crash_an_exit_or_a_hang_in_hsa_is_a_line_of_status() {
    let (machine, host, working_folder) = (topology(&[90402]), rocm("host", &[]), folder());
    for (variant, seconds, part) in [
        ("ON_INIT=abort()", "", "SIGABRT"),
        ("ON_LOAD=raise(SIGSEGV)", "", "SIGSEGV"),
        ("ON_INIT=exit(3)", "", "exit status: 3"),
        ("ON_INIT=for (;;) pause()", "1", "no answer in 1 s"),
        ("ON_INIT=", "soon", "whole number of seconds from 1, but found 'soon'"),
    ] {
        let rocm = rocm("hsa", &[variant]);
        let shell = shell(&rocm, &machine)
            .env("ROCPROF_SQLITE_ROCM_TIMEOUT", seconds)
            .ulimit("-c $(ulimit -H -c)")
            .in_folder(working_folder.path());
        for behaviour in ["ignore_children", "reap_children"] {
            let script = format!(
                "{}SELECT count(*) FROM rocprof_agents; {}",
                act(&host, behaviour),
                status("hsa")
            );
            let output = shell.run(&script);
            assert!(output.starts_with("2\nfailed|") && output.contains(part), "{output}");
        }
    }
    assert_eq!(listing(&working_folder), [""; 0]);
}

#[test]
fn a_crash_in_aqlprofile_costs_only_that_model() {
    let rocm = rocm("aqlprofile", &["ON_GFX12=abort()"]);
    let machine = topology(&[90402, 120001, 90010, 90402]);
    let script = format!("{};{LIMITS}{}{LIMITS}", status("aqlprofile"), second_connection());
    let output = shell(&rocm, &machine).run(&script);
    let lines: Vec<_> = output.lines().collect();
    assert!(
        lines[1].starts_with("failed|for gfx1201: ") && lines[1].contains("SIGABRT"),
        "{output}"
    );
    assert_eq!(lines[2..], ["aqlprofile", "built-in", "aqlprofile", "aqlprofile"].repeat(2));
    assert_eq!(calls(&rocm), "gfx942 gfx1201 gfx90a ");
}

#[test]
fn aqlprofile_is_not_asked_again_after_a_hang() {
    let rocm = rocm("aqlprofile", &["ON_GFX12=for (;;) pause()"]);
    let machine = topology(&[120001, 120000]);
    let output = shell(&rocm, &machine)
        .env("ROCPROF_SQLITE_ROCM_TIMEOUT", "2")
        .run(&format!("{LIMITS}{}", status("aqlprofile")));
    assert!(output.starts_with("built-in\nbuilt-in\n") && output.contains("in 2 s"), "{output}");
    assert_eq!(calls(&rocm), "gfx1201 ");
}

#[test]
fn aqlprofile_answers_for_any_number_of_models() {
    let (rocm, machine) = (rocm("aqlprofile", &[]), topology(&[90402; 30]));
    for node in 1..=30 {
        let path = machine.path().join(format!("nodes/{node}/properties"));
        let text = std::fs::read_to_string(&path).unwrap();
        write(&path, text.replace("1216", &(1216 - 4 * node).to_string()));
    }
    assert_eq!(shell(&rocm, &machine).run(LIMITS), ["aqlprofile"; 30].join("\n"));
}

#[test]
fn the_child_answers_whatever_the_host_does_with_threads_and_signals() {
    let (installed, host, machine) = (rocm("hsa", &[]), rocm("host", &[]), topology(&[90402]));
    for behaviour in ["ignore_children", "reap_children", "start_thread"] {
        let script = format!("{}{PRODUCT}", act(&host, behaviour));
        assert_eq!(shell(&installed, &machine).run(&script), "Product 1", "{behaviour}");
    }
}

#[test]
fn the_child_leaves_the_hosts_handlers_buffers_and_descriptors_alone() {
    let noise = r#"ON_INIT=dprintf(1, "out"), dprintf(2, "err"), dprintf(100, "stray "), exit(0)"#;
    let (installed, host, machine) = (rocm("hsa", &[noise]), rocm("host", &[]), topology(&[90402]));
    let own_file = host.path().join("own");
    let script = format!("{}SELECT count(*) FROM rocprof_agents", act(&host, "keep_state"));
    assert_eq!(shell(&installed, &machine).env("OWN_FILE", &own_file).run(&script), "2");
    assert_eq!(calls(&installed), "init ");
    assert_eq!(std::fs::read_to_string(own_file).unwrap(), "exit buffered");
}

#[test]
fn a_profiler_on_the_host_does_not_follow_into_the_child() {
    let check = r#"ON_INIT=if (getenv("LD_PRELOAD") || getenv("ROCP_TOOL_LIBRARIES")) abort()"#;
    let (installed, tool, machine) = (rocm("hsa", &[check]), rocm("host", &[]), topology(&[90402]));
    let tool = tool.path().join("lib/host.so");
    let shell =
        shell(&installed, &machine).env("LD_PRELOAD", &tool).env("ROCP_TOOL_LIBRARIES", &tool);
    assert_eq!(shell.run(PRODUCT), "Product 1");
}

#[test]
fn the_child_starts_after_a_change_of_folder_and_a_removed_extension_is_named() {
    let (installed, machine, place) = (rocm("hsa", &[]), topology(&[90402]), folder());
    let copy = write(place.path().join("a b:c/librocprof_sqlite.so"), "");
    std::fs::copy(library(), &copy).unwrap();
    let run = |step: &str| {
        let output = Command::new("sqlite3")
            .args(["-init", "/dev/null", ":memory:", ".load './a b:c/librocprof_sqlite'"])
            .args([step, &status("hsa")])
            .current_dir(&place)
            .env("ROCM_PATH", installed.path())
            .env("ROCPROF_SQLITE_TOPOLOGY", machine.path())
            .env("LOG", installed.path().join("log"))
            .output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    assert!(run(".cd /").starts_with("ok|"));
    let output = run(".system rm */librocprof_sqlite.so");
    assert!(output.starts_with("failed|") && output.contains("restart the program"), "{output}");
}
