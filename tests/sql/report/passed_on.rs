//! What is made to be passed on holds no arguments of the recorded command, and no draft is left.

use std::io::Write;
use std::path::Path;

use rocprof_testkit::job::{Format, Job, Kernel, Process};
use rocprof_testkit::perfetto::{Slice, Trace};

use crate::support::*;

/// What the tests' jobs record.
const COMMAND: &str = "python serve.py";

fn recorded(format: Format, command: &str, folder: &Path) -> Host {
    let job = Job::from(Process::rank(0).launch(1..2).kernel("k", 3..4));
    for path in job.write(format, folder) {
        if format == Format::Rocpd {
            let file = Host::open(path);
            let table = file.value(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB '*info_process*'",
            );
            file.run(&format!("UPDATE {table} SET command = {}", literal(command)));
        } else if format.name() == "perfetto" {
            let mut trace = Trace::new(100, command);
            trace.slice(
                &Slice { category: "kernel_dispatch", name: "k", ..Slice::default() },
                &(3..4),
            );
            write(path, trace.finish(0));
        } else if format.is_text() {
            let words = json!(Vec::from_iter(command.split(' '))).to_string();
            let text = std::fs::read_to_string(&path).unwrap();
            let text = text.replace(COMMAND, &format!("\"{}\"", command.replace('"', "\"\"")));
            write(path, text.replace(r#"["python","serve.py"]"#, &words));
        }
    }
    Host::on(folder)
}

#[test]
fn a_report_an_export_and_a_timeline_hold_only_the_programs_name() {
    let command = "HF_TOKEN=SECRET /opt/SECRET/bin/my_app --api-key SECRET --hf-token=SECRET \
        postgres://u:SECRET@h";
    let mut formats_with_commands = 0;
    for format in Format::ALL {
        let (traces, out) = (folder(), folder());
        let host = recorded(format, command, traces.path());
        let [export, timeline] = ["out.db", "out.json"].map(|name| out.path().join(name));
        host.rows(&format!("SELECT rocprof_export({})", literal(&export)));
        host.rows(&format!("SELECT rocprof_export_timeline({})", literal(&timeline)));
        let page = host.value(&format!("SELECT rocprof_report({})", literal(&export))).to_string();
        let saved = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        for content in [&page, &saved(&export), &saved(&timeline)] {
            assert!(!content.contains("SECRET") && !content.contains("api-key"), "{format:?}");
        }
        let own = host.value("SELECT command FROM rocprof_processes");
        if !own.is_null() {
            formats_with_commands += 1;
            assert_eq!(own, command);
            assert!(page.contains(": my_app</title>"));
            assert_rows!(Host::open(export), "SELECT command FROM processes", [["my_app"]]);
        }
    }
    assert_eq!(formats_with_commands, 6);
}

#[test]
fn a_word_that_may_be_a_secret_is_not_taken_for_the_program() {
    for (command, program) in [
        ("./app", Some("app")),
        ("  /usr/bin/python3.12\ttrain.py --key X", Some("python3.12")),
        ("vllm serve --api-key X it's", Some("vllm")),
        ("/runs/lr=0.1/app X", Some("app")),
        ("app\0--key\0X", Some("app")),
        ("HF_TOKEN=X prog", Some("prog")),
        ("env A=X B=a/b prog --key X", Some("prog")),
        ("/usr/bin/env A='X Y' B=\"X Y\" C=X\\ Y python3 train.py", Some("python3")),
        ("env -u X -S 'A=X prog'", Some("env")),
        ("sh -c 'A=X prog'", Some("sh")),
        ("AUTH=Bearer X python train.py", None),
        ("A=$(cat X) prog", None),
        ("A='X prog", None),
        ("'prog --key /X'", None),
        ("A=X", None),
        ("--key=X", None),
        ("postgres://u:X@h/X", None),
        (r#"["prog","X"]"#, None),
    ] {
        let text = Vec::from_iter(command.split('\0').map(literal)).join(" || char(0) || ");
        let edit = format!("UPDATE rocpd_info_process@ SET command = {text}");
        let host = trace().kernel("k", 0..1).edit(&edit.replace("X@h", "X' || char(64) || 'h"));
        let found = host.build().value("SELECT program FROM rocprof_processes");
        assert_eq!(found.as_str(), program, "{command}");
    }
}

/// Whether a process has a file open in a folder, named or not.
fn is_writing(process: u32, folder: &Path) -> bool {
    let entries = std::fs::read_dir(format!("/proc/{process}/fd")).unwrap().flatten();
    entries
        .filter_map(|entry| std::fs::read_link(entry.path()).ok())
        .any(|to| to.starts_with(folder))
}

#[test]
fn a_killed_export_leaves_nothing() {
    let host = trace().each(0..30_000, |trace, at| trace.kernel("k", at..at + 1)).build();
    for function in ["rocprof_export", "rocprof_export_timeline"] {
        for signal in ["-TERM", "-HUP", "-KILL"] {
            let out = folder();
            let mut shell = Shell::default().in_folder(out.path()).command().spawn().unwrap();
            let script = format!("ATTACH {} AS t; SELECT {function}('out');", literal(host.path()));
            writeln!(shell.stdin.as_mut().unwrap(), "{script}").unwrap();
            let (process, out_path) = (shell.id(), out.path().canonicalize().unwrap());
            while !is_writing(process, &out_path) && listing(&out).is_empty() {}
            let kill = format!("kill {signal} {process}");
            assert!(
                std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success()
            );
            assert_eq!(shell.wait().unwrap().code(), None);
            // On a busy machine, the file may have been finished first.
            assert!(listing(&out).iter().all(|name| name == "out"), "{function} {signal}");
        }
    }
}

#[test]
fn direction_marks_are_shown_as_escapes() {
    let kernel = Kernel::new("a\u{202e}b\u{2066}c").counter("SQ_WAVES", &[1.0]);
    let job = Job::from(Process::rank(0).launch(1..2).kernel(kernel, 3..4));
    for format in Format::ALL {
        let folder = folder();
        job.write(format, folder.path());
        let page = Host::on(&folder).value("SELECT rocprof_report()");
        let page = page.as_str().unwrap();
        assert!(page.contains(r"a\u202eb\u2066c"), "{format:?}");
        assert!(!page.contains(['\u{202e}', '\u{2066}']), "{format:?}");
    }
    assert_error!(Host::empty(), "SELECT rocprof_open('a\u{202e}b')", r"'a\u202eb'");
}
