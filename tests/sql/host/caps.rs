//! Under a cap on memory, the host gets rows or an error, and goes on.

use rocprof_testkit::job::{Format, Job, Process};

use crate::support::*;

/// Several megabytes of names, which are all distinct.
fn wordy() -> Job {
    let launch = |process: Process, at: i64| {
        let (name, at) = (format!("k{at}_{}", "x".repeat(1200)), 100 * (at + 1));
        process.range(&name, at..at + 90).launch(at + 1..at + 2).kernel(&*name, at + 5..at + 50)
    };
    Job::of((0..2).map(|rank| (0..700).fold(Process::rank(rank), launch)))
}

/// The output of some queries under each cap. `Shell` fails if the host dies.
fn sweep(shell: &Shell, megabytes: &[u32], queries: &str) -> Vec<(String, String)> {
    // Code counts as address space, and a debug build has much of it.
    let code = shell.run(".system grep VmSize /proc/$PPID/status");
    let code = code.split_whitespace().nth(1).unwrap().parse::<u32>().unwrap() >> 10;
    let limits = ["-d", "-v"].iter().flat_map(|kind| megabytes.iter().map(move |cap| (kind, cap)));
    let under = |(kind, cap): (&&str, &u32)| {
        let limit = format!("{kind} {}", (cap + if *kind == "-v" { code } else { 0 }) << 10);
        println!("{limit}");
        let (output, errors) =
            shell.clone().ulimit(&limit).output(&format!("{queries}\nSELECT 'alive'"));
        assert!(output.ends_with("alive"), "{limit}: {errors}");
        assert!(errors.lines().all(|line| line.contains("out of memory")), "{limit}: {errors}");
        (output, errors)
    };
    limits.map(under).collect()
}

#[test]
fn no_format_aborts_the_host() {
    let (job, mut failures) = (wordy(), 0);
    for format in Format::ALL {
        println!("{format:?}");
        let folder = folder();
        job.write(format, folder.path());
        let shell = Shell::default().in_folder(folder.path()).env("ROCPROF_SQLITE_THREADS", "8");
        let query = "SELECT count(*), sum(calls) FROM rocprof_summary('.');";
        let expected = shell.run(query) + "\nalive";
        for (output, errors) in sweep(&shell, &[12, 20, 28, 44, 64], query) {
            assert!(output == expected || !errors.is_empty());
            failures += usize::from(!errors.is_empty());
        }
    }
    // Of the ten caps on each format, some must be reached and some not.
    assert!((Format::ALL.len()..9 * Format::ALL.len()).contains(&failures), "{failures}");
}

#[test]
fn a_query_works_after_one_that_ran_out() {
    let (large, small) = (folder(), varied().build());
    wordy().write(Format::Pytorch, large.path());
    let script = format!(
        "SELECT count(*) FROM rocprof_summary({});\nSELECT count(*) FROM rocprof_kernels({})",
        literal(&large),
        literal(small.path())
    );
    let (output, errors) = Shell::default().ulimit("-d 20000").output(&script);
    assert!(errors.contains("out of memory") && output == "60", "{output} {errors}");
}

#[test]
fn a_large_document_does_not_abort_the_host() {
    let folder = folder();
    let objects = r#"{"id": 0},"#.repeat(100_000) + "{}";
    let kernel = r#"{"ph": "X", "cat": "kernel", "name": "k", "ts": 1, "dur": 1, "args": {}}"#;
    let events = format!(r#""deviceProperties": [{objects}], "traceEvents": [{kernel}]"#);
    write(folder.path().join("a.json"), format!(r#"{{"schemaVersion": 1, {events}}}"#));
    write(folder.path().join("a.yaml"), format!("[{objects}]"));
    let environment = format!("UPDATE rocpd_info_process@ SET environment = '[{objects}]'");
    varied().edit(&environment).write(folder.path().join("a.db"));
    let queries = "SELECT rocprof_open('a.json');\nSELECT rocprof_open('a.db');
        SELECT rocprof_load_definitions('a.yaml');
        SELECT counter_eval('A', '{\"A\": ' || readfile('a.yaml') || '}');";
    let shell = Shell::default().in_folder(folder.path());
    for (_, errors) in sweep(&shell, &[20, 44], queries) {
        assert_eq!(errors.lines().count(), 4, "{errors}");
    }
}
