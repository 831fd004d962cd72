//! A job that gives rows to every trace table, and queries of all their columns.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rocprof_testkit::sampled;

use crate::support::*;

pub const WHOLE: &str = "";
pub const CLIPPED: &str = "WHERE from_time = '1%' AND to_time = '60%' AND window_mode = 'clipped'";
pub const MARKED: &str = "WHERE from_time = 'marker:step#2' AND to_time = 'marker:step#8'";

const INSTRUCTIONS: &str = "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n\
    1,256,\"; k\",0,0,0,0,k\n1,256,s_nop 0,8,64,32,0,/src/k.hip:1\n";

/// Each turn once, out of order, with its time. Two turns share a time.
fn shuffled(turns: i64) -> impl Iterator<Item = (i64, i64)> {
    // A prime that divides no number of turns.
    (0..turns).map(move |number| number * 7919 % turns).map(|turn| (turn, 1000 * (turn / 2)))
}

/// Events of every kind on two GPUs. A run has either a timeline, or counter values, whose sum
/// depends on the order of adding.
pub fn recording(rank: i64, turns: i64, has_counters: bool) -> TraceBuilder {
    let trace = trace().rank(rank).process("node-a", 100 + rank);
    trace.each(shuffled(turns), |trace, (turn, at)| {
        let noise = turn * turn % 401;
        let mut trace = trace.thread(turn % 3).queue(turn % 4).gpu(i64::from(turn % 25 == 0));
        if turn % 5 == 0 {
            trace = trace.range(["step", "layer"][turn as usize % 2], at..at + 900);
        }
        if turn % 4 == 0 {
            let sizes = format!("[[{}, 3], [3, 4]]", 1 + turn % 3);
            trace = trace.range(&format!("aten::mm, seq = 1, sizes = {sizes}"), at + 5..at + 30);
        }
        let name = if turn % 11 == 0 { "rccl_sum".into() } else { format!("k{}", turn % 7) };
        // Scratch memory gives a finding in any window.
        trace = trace.scratch(64 * (turn % 2));
        trace = trace.launch(at + 10..at + 20).kernel(&name, at + 50..at + 300 + noise + rank);
        if has_counters && turn % 8 == 0 {
            trace = trace.counter("SQ_WAVES", &[0.1 * noise as f64, 1e15, 0.3, -1e15, 0.7]);
            trace = trace.counter("SQ_INSTS_VALU_ADD_F32", &[noise as f64, 0.1]);
        }
        if turn % 2 == 0 {
            let kind = if turn % 4 == 0 { "ALLOC" } else { "FREE" };
            trace.copy(Direction::ToHost, noise, at + 600..at + 650 + noise).allocation_at(
                kind,
                "REAL",
                Some(4096 + turn / 4),
                noise,
                at + 700..at + 710,
            )
        } else {
            trace.reading("device_power", "W", 0.1 * noise as f64, at + 800)
        }
    })
}

/// A sample in each kernel of `recording`.
fn pc_samples(turns: i64) -> String {
    let mut text = format!("{}\n", sampled::csv(false).lines().next().unwrap());
    for ((turn, at), id) in shuffled(turns).zip(1..) {
        let (time, line) = (at + 60, turn % 5);
        writeln!(text, "{time},255,{id},\"s_nop {line}\",\"/src/k.hip:{line}\",{id}").unwrap();
    }
    text
}

pub struct Workload {
    pub folder: TempDir,
    /// The file of the job's first two ranks, of which the second has counters.
    pub first: PathBuf,
}

impl Workload {
    /// A job of three ranks, and another trace for `rocprof_diff`. `finish` is for the first file.
    pub fn new(turns: i64, finish: impl Fn(TraceBuilder) -> TraceBuilder) -> Self {
        let folder = folder();
        let path = |name| folder.path().join(name);
        let first = finish(recording(0, turns, false)).write(path("job/100_results.db"));
        finish(recording(1, turns, true)).write(&first);
        write(path("job/100_pc_sampling_host_trap.csv"), pc_samples(turns));
        recording(2, 100, false).write(path("job/more/102_results.db"));
        for dispatch in [2, 41] {
            let name = format!("job/more/stats_ui_output_agent_1_dispatch_{dispatch}.csv");
            write(folder.path().join(name), INSTRUCTIONS);
        }
        recording(3, 100, true).write(path("counted.db"));
        recording(3, 100, false).write(path("other.db"));
        Self { folder, first }
    }

    pub fn job(&self) -> &Path {
        self.first.parent().unwrap()
    }

    /// For each table that takes a window and each window, a query of every column in its help.
    pub fn queries(&self, windows: &[&str]) -> Vec<String> {
        let rows = Host::empty().rows(
            "SELECT name, (
                SELECT group_concat(printf('\"%w\"', json_extract(value, '$.name')))
                FROM json_each(columns) WHERE json_extract(value, '$.type') != 'argument'
            ) FROM rocprof_help WHERE kind = 'table' AND signature LIKE '%window_mode%'",
        );
        assert!(rows.len() > trace_tables().len(), "rocprof_diff is among them");
        let base = |name| format!("({})", literal(self.folder.path().join(name)));
        let query = |row: &Value, window: &str| {
            let [table, columns] = [0, 1].map(|at| row[at].as_str().unwrap());
            let arguments = match table {
                "rocprof_diff" | "rocprof_compare" | "rocprof_operator_diff" => base("other.db"),
                "rocprof_counter_diff" => base("counted.db"),
                _ => String::new(),
            };
            format!("SELECT {columns} FROM {table}{arguments} {window}")
        };
        windows.iter().flat_map(|window| rows.iter().map(|row| query(row, window))).collect()
    }

    /// The output of each query, all in one shell. Each must have rows.
    pub fn outputs(&self, shell: Shell, queries: &[String]) -> Vec<String> {
        let mut script = format!("SELECT rocprof_open({});\n.mode quote\n", literal(self.job()));
        queries.iter().for_each(|query| writeln!(script, ".print <next>\n{query};").unwrap());
        let output = shell.run(&script);
        let outputs = Vec::from_iter(output.split("<next>").skip(1).map(|it| it.trim().to_owned()));
        assert_eq!(outputs.len(), queries.len());
        let empty = queries.iter().zip(&outputs).filter(|(_, output)| output.is_empty());
        let empty = Vec::from_iter(empty.map(|(query, _)| tail(query)));
        assert!(empty.is_empty(), "add events to `recording` for {empty:#?}");
        outputs
    }
}

/// A query without its columns.
fn tail(query: &str) -> &str {
    query.split_once(" FROM ").unwrap().1
}

/// Names the query and the first row that differs.
#[track_caller]
pub fn assert_same(queries: &[String], found: &[String], expected: &[String], when: &str) {
    assert_eq!([found.len(), expected.len()], [queries.len(); 2]);
    for ((query, found), expected) in queries.iter().zip(found).zip(expected) {
        let difference = || found.lines().zip(expected.lines()).find(|(a, b)| a != b);
        assert!(found == expected, "{} {when}: {:?}", tail(query), difference());
    }
}
