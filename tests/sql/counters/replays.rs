//! Kernel replay, which runs a dispatch once for each group of counters.

use rocprof_testkit::job::{Format, Job, Kernel, Process};

use crate::support::*;

const VALUES: &str = "SELECT counter, value FROM rocprof_counter_values";
const KERNELS: &str = "SELECT calls, total_ns FROM rocprof_summary WHERE domain = 'kernels'";

/// The counters of each replay. Later replays differ a little.
const REPLAYS: [&[&[(&str, f64)]]; 3] = [
    &[&[("SQ_WAVES", 4.0), ("A", 1.0)], &[("B", 2.0), ("SQ_WAVES", 5.0)]],
    &[&[("A", 1.0), ("SQ_WAVES", 4.0)], &[("SQ_WAVES", 5.0), ("B", 2.0)]],
    &[&[("SQ_WAVES", 4.0)], &[("SQ_WAVES", 5.0)], &[("A", 1.0), ("B", 2.0)]],
];

/// The files of a process that ran one kernel for each replay. Each counter has two instances.
fn dispatches(format: Format, replays: &[&[(&str, f64)]]) -> Vec<(String, String)> {
    let process = Process::rank(0).each(replays.iter().zip(1..), |process, (counters, at)| {
        let add = |own: Kernel, (name, value): &(&str, f64)| own.counter(name, &[*value; 2]);
        process.kernel(counters.iter().fold(Kernel::new("k"), add), 1000 * at..1010 * at)
    });
    Job::from(process).texts(format)
}

fn assert_counted_once(files: impl Iterator<Item = (String, String)>) {
    let folder = folder();
    files.for_each(|(name, text)| drop(write(folder.path().join(name), text)));
    let host = Host::on(folder.path());
    assert_rows!(host, VALUES, [["A", 2], ["B", 4], ["SQ_WAVES", 8]]);
    assert_rows!(host, KERNELS, [[1, 10]]);
}

/// Gives every row of a CSV file the same value in one column.
fn with_column(text: &str, name: &str, value: &str) -> String {
    let mut lines = text.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = lines.next().unwrap();
    let column = header.iter().position(|own| own.trim_matches('"') == name);
    let rows = lines.map(|mut row| {
        column.inspect(|column| row[*column] = value);
        row
    });
    [header.clone()].into_iter().chain(rows).map(|row| row.join(",") + "\n").collect()
}

#[test]
fn in_json_the_first_replay_counts() {
    for (replays, has_kernel_trace) in REPLAYS.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let (name, text) = dispatches(Format::Rocprofv3Json, replays).remove(0);
        let mut document: Value = serde_json::from_str(&text).unwrap();
        let tool = &mut document["rocprofiler-sdk-tool"][0];
        let traced = tool["buffer_records"]["kernel_dispatch"].as_array_mut().unwrap();
        traced.iter_mut().for_each(|record| record["dispatch_info"]["dispatch_id"] = 1.into());
        traced.retain(|_| has_kernel_trace);
        traced.reverse();
        let counted = tool["callback_records"]["counter_collection"].as_array_mut().unwrap();
        for (pass, record) in counted.iter_mut().enumerate() {
            record["dispatch_data"]["dispatch_info"]["dispatch_id"] = 1.into();
            record["replay_pass"] = pass.into();
        }
        if has_kernel_trace {
            counted.reverse();
        }
        assert_counted_once([(name, document.to_string())].into_iter());
    }
}

#[test]
fn in_csv_the_first_row_of_a_counter_counts() {
    for (replays, has_kernel_trace) in REPLAYS.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let files = dispatches(Format::Rocprofv3Csv, replays).into_iter();
        let files = files.filter(|(name, _)| has_kernel_trace || !name.contains("kernel_trace"));
        assert_counted_once(
            files.map(|(name, text)| (name, with_column(&text, "Dispatch_Id", "1"))),
        );
    }
}

#[test]
fn in_a_workload_replays_with_one_time_count_once() {
    for replays in REPLAYS {
        let same = [("Dispatch_ID", "1"), ("Start_Timestamp", "1000"), ("End_Timestamp", "1010")];
        let files = dispatches(Format::ComputeLong, replays).into_iter().map(|(name, text)| {
            (
                name,
                same.iter().fold(text, |text, (column, value)| with_column(&text, column, value)),
            )
        });
        assert_counted_once(files);
    }
}

#[test]
fn in_rocpd_the_groups_tell_a_repeat_that_follows_directly() {
    let recorded = |is_replayed: &str| {
        let environment = json!({"ROCPROF_KERNEL_REPLAY": is_replayed,
            "ROCPROF_COUNTER_GROUPS": "pmc: GRBM_COUNT SQ_WAVES\npmc: SQ_WAVES TCC_HIT"});
        let first = |trace: TraceBuilder| {
            trace.counter("GRBM_COUNT", &[9.0]).counter("SQ_WAVES", &[2.0; 4])
        };
        let replayed = first(trace().kernel("k", 10..20));
        let replayed = replayed.counter("SQ_WAVES", &[3.0; 4]).counter("TCC_HIT", &[1.0; 2]);
        first(replayed.kernel("of_a_graph", 30..40))
            .edit(&format!("UPDATE rocpd_info_process@ SET environment = '{environment}'"))
            .build()
    };
    let waves = "SELECT value, instances FROM rocprof_counter_values WHERE counter = 'SQ_WAVES'";
    assert_rows!(recorded("1"), waves, [[8, 4], [8, 4]]);
    assert_rows!(recorded("0"), waves, [[20, 8], [8, 4]]);
}
