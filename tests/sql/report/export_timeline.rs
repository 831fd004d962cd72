//! The timeline for Perfetto, read back with SQLite's JSON functions.

use std::io::Read;

use rocprof_testkit::job::{Format, samples};

use crate::support::*;

fn call(folder: &TempDir, name: &str) -> String {
    format!("SELECT rocprof_export_timeline({})", literal(folder.path().join(name)))
}

/// Exports into the table `shown`, with times in nanoseconds. Gives the count and the text.
fn show(host: &Host) -> (Value, String) {
    let folder = folder();
    let count = host.value(&call(&folder, "out.json"));
    let text = std::fs::read_to_string(folder.path().join("out.json")).unwrap();
    serde_json::from_str::<Value>(&text).unwrap();
    let load = "CREATE TEMP TABLE records AS SELECT value->>'ph' ph, value->>'pid' pid, \
        value->>'tid' tid, value->>'name' name, value->>'cat' cat, value->>'id' id, value->'args' args, \
        CAST(round((value->>'ts') * 1000) AS INTEGER) ts, CAST(round((value->>'dur') * 1000) AS INTEGER) dur \
        FROM json_each(?, '$.traceEvents')";
    host.db.execute(load, [&text]).unwrap();
    host.run(
        "CREATE TEMP TABLE shown AS SELECT r.*, t.args->>'name' track FROM records r \
        LEFT JOIN records t ON t.name = 'thread_name' AND t.tid = r.tid WHERE r.ph != 'M'",
    );
    (count, text)
}

#[test]
fn every_format_gives_its_events_and_their_total_time() {
    for format in Format::ALL {
        let folder = folder();
        samples::small().write(format, folder.path());
        let host = Host::on(folder.path());
        let (count, _) = show(&host);
        assert_eq!(count, host.value("SELECT count(*) FROM rocprof_events"), "{format:?}");
        assert_eq!(
            host.rows("SELECT pid - 1, cat, count(*), sum(dur) FROM shown WHERE ph = 'X' AND cat NOT IN ('steps', 'critical_path') GROUP BY 1, 2"),
            host.rows("SELECT process, domain, count(*), sum(duration_ns) FROM rocprof_events GROUP BY 1, 2"),
            "{format:?}"
        );
    }
}

#[test]
fn slices_that_a_viewer_would_drop_get_tracks_of_their_own() {
    let host = (trace().range("outer", 10..100).range("inner", 10..50).range("across", 90..120))
        .mark("here", 95)
        .kernel("a", 20..60)
        .kernel("b", 30..40)
        .kernel("c", 35..70)
        .kernel("d", 50..55)
        .kernel("e", 60..80)
        .kernel("untimed", 0..0)
        .build();
    let (count, text) = show(&host);
    assert_eq!(count, 9);
    assert!(text.contains(r#""left_out":1"#));
    assert_rows!(
        host,
        "SELECT replace(track, 'GPU 0 queue ', ''), group_concat(name) FROM shown GROUP BY tid",
        [
            ["critical path", "kernel: a,kernel: e"],
            ["1", "a,e"],
            ["1 (overlap 1)", "b,d"],
            ["1 (overlap 2)", "c"],
            ["thread 100", "outer,inner,here"],
            ["thread 100 (overlap 1)", "across"]
        ]
    );
}

#[test]
fn arrows_steps_readings_and_names_are_shown() {
    let name = "void ns::k<int>(char const* \"\\\n)";
    let trace = varied_over(4).launch(5000..5010).kernel(name, 5020..5030);
    let host = trace.reading("device_power", "W", 212.5, 2001).build();
    host.rows("SELECT rocprof_anchor('marker:step')");
    show(&host);
    assert_eq!(
        host.rows("SELECT name, args->>'full_name' FROM shown WHERE cat = 'kernels' ORDER BY ts"),
        host.rows("SELECT kernel_label, name FROM rocprof_kernels ORDER BY start_ns")
    );
    assert_rows!(
        host,
        "SELECT count(*), sum(call.args->>'launch_id' = work.args->>'launch_id') FROM shown s \
        JOIN shown f ON f.id = s.id AND f.ph = 'f' \
        JOIN shown call ON (call.tid, call.ts, call.cat) = (s.tid, s.ts, 'hip') \
        JOIN shown work ON (work.tid, work.ts, work.ph) = (f.tid, f.ts, 'X') WHERE s.ph = 's'",
        [[9, 9]]
    );
    let steps = host.rows("SELECT name, ts + 1, dur FROM shown WHERE track = 'GPU 0 steps'");
    assert_eq!(steps.len(), 4);
    assert_eq!(
        steps,
        host.rows("SELECT 'step ' || step_number, start_ns, duration_ns FROM rocprof_steps")
    );
    let readings = "SELECT name, ts, args->>'W' FROM shown WHERE ph = 'C'";
    assert_rows!(host, readings, [["GPU 0 device_power", 2000, 212.5]]);
}

#[test]
fn each_clock_has_its_own_exact_origin() {
    const LATE: i64 = 1_700_000_000_000_000_001;
    let rank = |rank, host, start| {
        let trace = trace().rank(rank).process(host, 7 + rank).kernel("k", start..start + 1001);
        (format!("{}.db", 9 - rank), trace)
    };
    let (host, _folder) = job([rank(0, "a", LATE + 2), rank(1, "a", LATE), rank(2, "b", 50)]);
    let (_, text) = show(&host);
    assert!(
        text.starts_with(r#"{"rocprofSqliteTimeline":"#)
            && text.contains(r#""ts":0.002,"dur":1.001"#)
    );
    assert_rows!(
        host,
        "SELECT r.args->>'name', s.ts FROM records r JOIN shown s USING (pid) WHERE r.name = 'process_name' AND s.cat = 'kernels' ORDER BY pid",
        [["rank 0, a, pid 7", 2], ["rank 1, a, pid 8", 0], ["rank 2, b, pid 9", 0]]
    );
    let all: Value = serde_json::from_str(&text).unwrap();
    let origins =
        [0, 1, 2].map(|index| &all["rocprofSqliteTimeline"]["processes"][index]["origin_ns"]);
    assert_eq!(json!(origins), json!([LATE.to_string(), LATE.to_string(), "50"]));
}

#[test]
fn the_window_is_honoured_and_gzip_holds_the_same() {
    let (host, folder) = (varied().build(), folder());
    host.rows("SELECT rocprof_window(1000, 3000)");
    let (count, text) = show(&host);
    assert_eq!((count, host.value(&call(&folder, "out.json.gz"))), (json!(10), json!(10)));
    let (packed, mut unpacked) =
        (std::fs::read(folder.path().join("out.json.gz")).unwrap(), String::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut unpacked).unwrap();
    assert_eq!(unpacked, text);
}

#[test]
fn a_timeline_is_never_a_trace() {
    let folder = folder();
    samples::small().write(Format::Pytorch, folder.path());
    let host = Host::on(folder.path());
    let before = everything(&host);
    for name in ["timeline.json", "x.pt.trace.json", "trace.json.gz"] {
        host.rows(&call(&folder, name));
    }
    assert_eq!(everything(&Host::on(folder.path())), before);
}

#[test]
fn it_never_overwrites_and_leaves_nothing_if_it_fails() {
    let (host, folder) = (varied().build(), folder());
    let damaged = varied().edit("UPDATE rocpd_region@ SET start = NULL").build();
    assert_error!(damaged, call(&folder, "out.json"), "column start");
    assert_error!(host, call(&folder, "absent/out.json"), "cannot be written");
    // Long enough to ask whether to stop.
    let fill = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 600000) \
        INSERT INTO rocpd_region@ (start, \"end\", name_id, event_id) SELECT i, i + 1, 1, 1 FROM n";
    let host = trace().call("hipFree", 0..1).edit(fill).build();
    interrupt_at_first_poll(&host);
    assert_error!(host, call(&folder, "out.json.gz"), "interrupted");
    assert!(listing(&folder).is_empty());
    let path = write(folder.path().join("out.json"), "mine");
    assert_error!(host, call(&folder, "out.json"), "never overwritten");
    assert_eq!(std::fs::read(path).unwrap(), b"mine");
}

#[test]
fn operators_and_their_kernels_have_shapes_and_the_critical_path_has_a_track() {
    let folder = folder();
    samples::small().write(Format::Pytorch, folder.path());
    let host = Host::on(folder.path());
    show(&host);
    let shapes = "[[64,128],[128,256]]";
    assert_rows!(
        host,
        "SELECT cat, args->>'operator', args->>'input_shapes', count(*) FROM shown \
         WHERE 'aten::mm' IN (name, args->>'operator') GROUP BY 1, 2, 3",
        [["kernels", "aten::mm", shapes, 4], ["operators", null, shapes, 4]]
    );
    assert_eq!(
        host.rows("SELECT pid - 1, name, dur FROM shown WHERE track = 'critical path' ORDER BY pid, ts"),
        host.rows("SELECT process, kind || coalesce(': ' || coalesce(kernel_label, name), ''), duration_ns FROM rocprof_critical_path")
    );
    assert_rows!(host, "SELECT count(*) > 10 FROM shown WHERE cat = 'critical_path'", [[1]]);
}
