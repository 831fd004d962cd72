//! Which files a path opens, whatever their format, and what is kept of them.

use std::path::Path;

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::samples::{self, small};
use rocprof_testkit::job::{Job, Kernel, Process, gzip};

use crate::support::*;

const FORMATS: &str = "SELECT trace_format, count(*) FROM rocprof_processes GROUP BY 1";
const TOTAL: &str = "SELECT sum(total_ns) FROM rocprof_summary WHERE domain = 'kernels'";
const PASSED_OVER: &str = "SELECT detail FROM rocprof_status WHERE state = 'passed over'";

fn open(path: impl AsRef<Path>) -> String {
    format!("SELECT rocprof_open({})", literal(path))
}

fn one_kernel(name: &str, ns: i64) -> Job {
    let kernel = Kernel::new(name).counter("SQ_WAVES", &[1.0]);
    Process::rank(7).launch(1000..1100).kernel(kernel, 2000..2000 + ns).into()
}

/// The text of the file that holds the first rank's kernels.
fn text(format: Format) -> String {
    small().texts(format).swap_remove(0).1
}

/// The error from opening a file with this name and content. It names the file.
#[track_caller]
fn refusal(name: &str, content: impl AsRef<[u8]>) -> String {
    let folder = folder();
    let message = Host::empty().error(&open(write(folder.path().join(name), content)));
    assert!(message.contains(name), "{message}");
    message
}

#[track_caller]
fn assert_holds(message: impl ToString, part: &str) {
    assert!(message.to_string().contains(part), "expected {part:?} in {}", message.to_string());
}

#[test]
fn a_folder_or_glob_gives_its_first_format_and_names_the_rest() {
    let (folder, order) = (folder(), [Rocpd, ComputeWide, Rocprofv3Csv, Rpd2, Pytorch, RocprofV2]);
    for (index, format) in order.into_iter().enumerate().rev() {
        small().write(format, folder.path().join(index.to_string()));
        for path in [folder.path().into(), folder.path().join("*")] {
            let (host, rest) = (Host::on(path), &order[index + 1..]);
            assert_rows!(host, FORMATS, [[format.name(), 2]]);
            assert_rows!(host, TOTAL, [[22_408]]);
            let status = Value::from(host.rows(PASSED_OVER));
            let warning = host
                .rows("SELECT severity, detail FROM rocprof_findings WHERE rule = 'other_formats'");
            assert_eq!(warning.len(), rest.len().min(1));
            for other in rest.iter().map(|other| format!("of the format {},", other.name())) {
                assert_eq!(warning[0][0], "warning");
                assert_holds(&warning[0][1], &other);
                assert_holds(&status, &other);
            }
        }
    }
}

#[test]
fn paths_that_are_named_may_mix_formats() {
    let folder = folder();
    let paths =
        [(Rocpd, 1), (Pytorch, 20), (Rocprofv3Csv, 300), (Rpd3, 4000)].map(|(format, ns)| {
            literal(
                &one_kernel(&format!("k{ns}"), ns).write(format, folder.path().join(format.name()))
                    [0],
            )
        });
    let host = Host::empty();
    assert_rows!(host, format!("SELECT rocprof_open({})", paths.join(",")), [[4]]);
    assert_rows!(host, FORMATS, [["pytorch", 1], ["rocpd", 1], ["rocprofv3-csv", 1], ["rpd", 1]]);
    assert_rows!(host, TOTAL, [[4321]]);
    assert!(host.rows(PASSED_OVER).is_empty());
}

#[test]
fn any_file_of_a_prefix_opens_them_all_and_no_others() {
    let folder = folder();
    let files = small().write(Rocprofv3Csv, folder.path());
    // Its prefix starts with the first rank's.
    Job::from(Process::rank(900).kernel("other", 1..2)).write(Rocprofv3Csv, folder.path());
    let domains = "SELECT domain, calls FROM rocprof_summary WHERE names = 'none' ORDER BY 1";
    let own = &files[..files.len() / 2];
    let all = own.iter().map(literal).collect::<Vec<_>>().join(",");
    for paths in own.iter().map(literal).chain([all]) {
        let host = Host::empty();
        assert_rows!(host, format!("SELECT rocprof_open({paths})"), [[1]]);
        assert_rows!(
            host,
            domains,
            [["hip", 8], ["kernels", 8], ["markers", 4], ["memory_copies", 2], ["rccl", 2]]
        );
    }
}

#[test]
fn a_prefix_in_both_forms_is_read_from_its_json() {
    let folder = folder();
    let csv = small().write(Rocprofv3Csv, folder.path());
    small().write(Rocprofv3Json, folder.path());
    assert_rows!(Host::on(&csv[0]), FORMATS, [["rocprofv3-json", 1]]);
    one_kernel("k", 5).write(Rocprofv3Csv, folder.path());
    let host = Host::on(folder.path());
    assert_rows!(host, FORMATS, [["rocprofv3-csv", 1], ["rocprofv3-json", 2]]);
    assert_rows!(host, TOTAL, [[22_413]]);
    assert_holds(host.value(PASSED_OVER), "is the same run as");
}

#[test]
fn a_format_is_known_by_content() {
    for format in Format::ALL.into_iter().filter(|it| it.name() != "rocprof-compute") {
        let (source, folder) = (folder(), folder());
        let content = std::fs::read(&one_kernel("k", 5).write(format, source.path())[0]).unwrap();
        let packed = [("packed.txt", gzip(&content))];
        let plain = ["no_ending", "wrong.db", "wrong.json.gz"].map(|name| (name, content.clone()));
        for (name, content) in plain.into_iter().chain(packed) {
            let host = Host::on(write(folder.path().join(name), content));
            assert_rows!(host, FORMATS, [[format.name(), 1]]);
            assert_rows!(host, TOTAL, [[5]]);
        }
    }
}

#[test]
fn what_cannot_be_read_is_named_with_the_way_out() {
    assert_holds(refusal("notes.txt", "a,b\n1,2\n"), "the formats are rocpd");
}

#[test]
fn a_cut_or_damaged_gzip_file_is_an_error() {
    for format in Format::texts() {
        let (folder, job) = (folder(), Job::from(samples::training(0, 4, true)));
        let path = job.write_gzipped(format, folder.path()).swap_remove(0);
        let whole = std::fs::read(&path).unwrap();
        let mut wrong_sum = whole.clone();
        wrong_sum[whole.len() - 6] ^= 1;
        for (content, cause) in [
            (&whole[..whole.len() * 9 / 10], "gzip data is cut off"),
            (&whole[..whole.len() - 3], "gzip data is cut off"),
            (&wrong_sum[..], "gzip data is damaged"),
        ] {
            let name = write(&path, content).file_name().unwrap().to_str().unwrap().to_string();
            assert_error!(Host::empty(), open(folder.path()), &name, cause);
        }
    }
}

#[test]
fn the_empty_file_of_a_killed_rank_is_an_error() {
    for (format, name) in [
        (Rocpd, "node-a/102_results.db"),
        (Rocprofv3Json, "node-a/102_results.json"),
        (Pytorch, "node-a_102.1.pt.trace.json"),
        (Pytorch, "node-a_102.1.pt.trace.json.gz"),
        (Rocprofv3Csv, "node-a/102_kernel_trace.csv"),
    ] {
        let folder = folder();
        small().write(format, folder.path());
        write(folder.path().join("stdout.log"), "");
        assert_rows!(Host::empty(), open(folder.path()), [[2]]);
        write(folder.path().join(name), "");
        assert_error!(Host::empty(), open(folder.path()), name, "empty");
    }
}

#[test]
fn a_long_name_or_record_is_refused() {
    for format in [Rocprofv3Csv, Rocprofv3Json, Pytorch, RocprofV2] {
        let with_name = |bytes: usize| {
            let folder = folder();
            let text = one_kernel("NAME", 5).texts(format).swap_remove(0).1;
            let path = write(folder.path().join("trace"), text.replace("NAME", &"k".repeat(bytes)));
            Host::empty()
                .try_rows(&format!("SELECT length(name) FROM rocprof_kernels({})", literal(path)))
        };
        assert_eq!(
            with_name(1_000_000),
            Ok(vec![json!([1_000_000 + format.kernel_suffix().len()])]),
            "{format:?}"
        );
        assert_holds(with_name((1 << 20) + 1).unwrap_err(), "name of at most");
        assert_holds(with_name(17 << 20).unwrap_err(), "at most 16 MiB");
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = format!("\"deep\":{}{},", "[".repeat(100_000), "]".repeat(100_000));
    for (format, key) in [(Pytorch, "\"correlation\""), (Rocprofv3Json, "\"dispatch_info\"")] {
        assert_holds(
            refusal("deep.json", text(format).replace(key, &format!("{deep}{key}"))),
            "at most 64 levels",
        );
    }
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    // Gzip files can be joined. These 300 MiB of rows take a thousandth of that.
    let text = one_kernel(&"k".repeat(1 << 19), 5).texts(RocprofV2).swap_remove(0).1;
    let (header, row) = text.split_at(text.find('\n').unwrap() + 1);
    let packed = [gzip(header), gzip(row).repeat(600)].concat();
    assert_holds(refusal("results.csv.gz", packed), "unpacks to more than 250 times its size");
}

#[test]
fn a_change_to_any_file_is_noticed() {
    for format in Format::texts() {
        let folder = folder();
        let files = one_kernel("k", 5).write(format, folder.path());
        let host = Host::on(folder.path());
        assert_rows!(host, TOTAL, [[5]]);
        // The files keep their sizes.
        one_kernel("k", 7).write(format, folder.path());
        assert_rows!(host, TOTAL, [[7]]);
        std::fs::remove_file(&files[0]).unwrap();
        assert_error!(host, TOTAL, files[0].file_name().unwrap().to_str().unwrap());
    }
    let folder = folder();
    let host = Host::on(&small().write(Rocprofv3Csv, folder.path())[0]);
    let names = "SELECT Name FROM markers_summary LIMIT 1";
    assert_rows!(host, names, [["step"]]);
    let markers = folder.path().join("node-a/100_marker_api_trace.csv");
    write(&markers, std::fs::read_to_string(&markers).unwrap().replace("step", "turn"));
    assert_rows!(host, names, [["turn"]]);
}

#[test]
fn the_budget_is_kept_and_changes_no_result() {
    let folder = folder();
    Job::of((0..4).map(|rank| samples::training(rank, 1, false))).write(Pytorch, folder.path());
    let shell = |budget: &str| {
        Shell::default().in_folder(folder.path()).env("ROCPROF_SQLITE_CACHE_BYTES", budget)
    };
    let status = "SELECT state, detail FROM rocprof_status WHERE component = 'cache'";
    let run = |budget: &str| {
        let output = shell(budget).run(&format!(
            "SELECT rocprof_open('.'); SELECT * FROM rocprof_summary; SELECT * FROM rocprof_kernels;
             SELECT * FROM rocprof_findings; {status}"
        ));
        let (rows, cache) = output.rsplit_once("\nok|").unwrap();
        let numbers: Vec<u64> = cache.split(' ').filter_map(|word| word.parse().ok()).collect();
        (rows.to_string(), numbers[0], numbers[1])
    };
    let (expected, needed, default) = run("");
    assert!(needed > 4000 && default == 1 << 30, "{needed} of {default}");
    assert!(run("0") == (expected.clone(), 0, 0));
    assert!(run("64M") == (expected.clone(), needed, 64 << 20));
    let (rows, used, half) = run(&(needed / 2).to_string());
    assert!(
        rows == expected && half == needed / 2 && (1..=half).contains(&used),
        "{used} of {half}"
    );
    for invalid in ["lots", "-1", "1.5G", "99999999999999999999"] {
        assert_holds(
            shell(invalid).error("SELECT rocprof_open('.')"),
            "ROCPROF_SQLITE_CACHE_BYTES",
        );
        assert!(shell(invalid).run(status).starts_with("failed|"));
    }
}

#[test]
fn nothing_is_written_beside_a_trace() {
    for format in Format::ALL {
        let folder = folder();
        let files = small().write(format, folder.path());
        let state = || {
            let paths = files.iter().flat_map(|file| [file, file.parent().unwrap(), folder.path()]);
            let times: Vec<_> =
                paths.map(|path| path.metadata().unwrap().modified().unwrap()).collect();
            (times, listing(files[0].parent().unwrap()), std::fs::read(&files[0]).unwrap())
        };
        let (before, host) = (state(), Host::on(folder.path()));
        everything(&host);
        assert!(state() == before, "{format:?}");
    }
}

#[test]
fn an_interrupt_stops_parsing_before_its_end() {
    // Only a parse that reaches the end finds that the file is cut off.
    let text = Job::from(samples::training(0, 10, false)).texts(Rocprofv3Csv).swap_remove(0).1;
    let rows = gzip(text.split_once('\n').unwrap().1);
    let (folder, host) = (folder(), Host::empty());
    let content = [gzip(&text), rows.repeat(150), rows[..100].into()].concat();
    let query = open(write(folder.path().join("1_kernel_trace.csv.gz"), content));
    assert_error!(host, query, "cut off");
    interrupt_at_first_poll(&host);
    assert_error!(host, query, "interrupted");
    // An interrupted parse is not remembered.
    assert_error!(host, query, "cut off");
}

#[test]
fn a_restricted_connection_keeps_its_trace_and_reaches_no_other() {
    for format in Format::ALL {
        let (own, other) = (folder(), folder());
        small().write(format, own.path());
        let path = literal(&one_kernel("k", 5).write(format, other.path())[0]);
        let host = Host::on(own.path());
        host.rows("SELECT rocprof_restrict()");
        assert_rows!(host, TOTAL, [[22_408]]);
        for query in ["rocprof_open", "* FROM rocprof_kernels", "* FROM rocprof_diff"] {
            assert_error!(host, format!("SELECT {query}({path})"), "rocprof_restrict()");
        }
    }
}

#[test]
fn an_extra_column_is_there_only_when_it_is_named() {
    let folder = folder();
    small().write(Pytorch, folder.path());
    let (host, path) = (Host::empty(), literal(folder.path()));
    let table = format!("rocprof_processes({path}, NULL, NULL, 'clipped')");
    let all = host.db.prepare(&format!("SELECT * FROM {table}")).unwrap();
    assert_eq!(all.column_names().last(), Some(&"end_ns"));
    assert_rows!(
        host,
        format!("SELECT trace = {path}, window_mode, trace_format FROM {table} LIMIT 1"),
        [[1, "clipped", "pytorch"]]
    );
    for (format, count) in [("pytorch", 2), ("rocpd", 0)] {
        let query = format!("SELECT count(*) FROM {table} WHERE trace_format = '{format}'");
        assert_rows!(host, query, [[count]]);
    }
    assert_rows!(
        host,
        format!(
            "SELECT column2, rank FROM (VALUES ('rpd', 'no'), ('pytorch', 'yes'))
             JOIN {table} ON trace_format = column1 ORDER BY rank"
        ),
        [["yes", 0], ["yes", 1]]
    );
}
