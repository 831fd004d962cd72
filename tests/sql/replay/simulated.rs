//! Random programs, run by a simulator that knows the program and not its trace.

use std::collections::BTreeMap;

use proptest::prelude::*;
use rocprof_testkit::job::{Collective, Format, Job, Process};

use super::{assert_whole_path, open};
use crate::support::*;

const US: i64 = 1000;
const CALL: i64 = 4 * US;
const LATENCY: i64 = 8 * US;
const GAP: i64 = 1500;

#[derive(Clone, Copy, Debug)]
enum Action {
    Think(i64),
    Launch { stream: i64, time: i64, is_changed: bool },
    Order { from: i64, to: i64 },
    WaitForStream(i64),
    AllReduce(i64),
}

/// By thread. Each has two streams of its own, and all ranks run the same program.
type Program = Vec<Vec<Action>>;

#[derive(Clone, Copy)]
struct Speeds {
    kernels: f64,
    host: f64,
}

/// One thread of one rank.
struct Runner {
    now: i64,
    /// By stream: when its last work ends, and that of the other streams that it waits for.
    free: BTreeMap<i64, i64>,
    after: BTreeMap<i64, i64>,
}

impl Runner {
    fn call(&mut self, speeds: Speeds) -> std::ops::Range<i64> {
        let start = self.now;
        self.now += (CALL as f64 * speeds.host) as i64;
        start..self.now
    }

    fn done(&self, stream: i64) -> i64 {
        self.free.get(&stream).max(self.after.get(&stream)).copied().unwrap_or(0)
    }

    fn start(&self, stream: i64) -> i64 {
        (self.now + LATENCY).max(self.done(stream) + GAP)
    }
}

/// The trace, and the end of each rank's last work. Each rank's kernels have a speed of their own.
fn simulate(program: &Program, slowness: &[i64], speeds: Speeds) -> (Job, Vec<i64>) {
    let ranks = slowness.len() as i64;
    let mut traces = Vec::from_iter((0..ranks).map(Process::rank));
    let mut ends = vec![0; slowness.len()];
    for (actions, thread) in program.iter().zip(0..) {
        let runner = |_| Runner { now: 1000 * US, free: BTreeMap::new(), after: BTreeMap::new() };
        let (mut all, own) = (Vec::from_iter((0..ranks).map(runner)), 1 + 2 * thread);
        let first = Action::Launch { stream: 0, time: 30, is_changed: true };
        // A thread that stops early is taken to be joined by the others, so none does.
        let last = [Action::Think(50_000), Action::WaitForStream(0)];
        for (action, number) in [first].iter().chain(actions).chain(&last).zip(1000 * thread..) {
            let calls = Vec::from_iter(all.iter_mut().map(|it| match action {
                Action::Think(_) | Action::WaitForStream(_) => it.now..it.now,
                _ => it.call(speeds),
            }));
            let met = all.iter().map(|it| it.start(own)).max().unwrap();
            for (rank, (it, call)) in all.iter_mut().zip(calls).enumerate() {
                let trace = traces[rank].clone().thread(500 + 10 * rank as i64 + thread);
                traces[rank] = match *action {
                    Action::Think(time) => {
                        it.now += ((time * US) as f64 * speeds.host) as i64;
                        trace
                    }
                    Action::Launch { stream, time, is_changed } => {
                        let factor = if is_changed { speeds.kernels } else { 1.0 };
                        let (stream, time) = (own + stream, time * slowness[rank] * 100);
                        let start = it.start(stream);
                        it.free.insert(stream, start + (time as f64 * factor) as i64);
                        // No name comes twice, so that there are no steps.
                        let name = format!("{}_{number}", ["kept", "changed"][is_changed as usize]);
                        trace.stream(stream).launch(call).kernel(&*name, start..it.free[&stream])
                    }
                    Action::Order { from, to } => {
                        let (from, to, second) = (own + from, own + to, it.call(speeds));
                        it.after.insert(to, it.done(from).max(it.done(to)));
                        (trace.stream(from).call("hipEventRecord", call).on_event(number + 1))
                            .stream(to)
                            .call("hipStreamWaitEvent", second)
                            .on_event(number + 1)
                    }
                    Action::WaitForStream(stream) => {
                        it.now = it.now.max(it.done(own + stream));
                        let end = it.call(speeds).end;
                        trace.stream(own + stream).call("hipStreamSynchronize", call.start..end)
                    }
                    Action::AllReduce(_) if thread > 0 => trace,
                    Action::AllReduce(time) => {
                        let start = it.start(own);
                        it.free.insert(own, met + time * US);
                        (trace.collective(Collective::all_reduce(number, 0..ranks), call.clone()))
                            .stream(own)
                            .launch(call)
                            .kernel(&*format!("ncclDevKernel_{number}"), start..it.free[&own])
                    }
                };
                ends[rank] = it.free.values().copied().fold(ends[rank], i64::max);
            }
        }
    }
    (Job::of(traces), ends)
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        3 => (1..300i64).prop_map(Action::Think),
        6 => (0..2i64, 10..400i64, any::<bool>())
            .prop_map(|(stream, time, is_changed)| Action::Launch { stream, time, is_changed }),
        2 => (0..2i64).prop_map(|from| Action::Order { from, to: 1 - from }),
        1 => (0..2i64).prop_map(Action::WaitForStream),
        1 => (30..200i64).prop_map(Action::AllReduce),
    ]
}

proptest! {
    #![proptest_config(cases(96))]

    #[test]
    fn a_prediction_equals_a_run_of_the_changed_program(
        program in prop::collection::vec(prop::collection::vec(action(), 4..30), 1..3),
        slowness in prop::collection::vec(8..14i64, 1..4),
        kernels in prop::sample::select(&[0.25, 0.5, 1.0, 3.0]),
        host in prop::sample::select(&[0.5, 1.0, 2.0]),
    ) {
        let (job, recorded) = simulate(&program, &slowness, Speeds { kernels: 1.0, host: 1.0 });
        let (_, changed) = simulate(&program, &slowness, Speeds { kernels, host });
        let (opened, _saved) = open(job, Format::Rocpd);
        assert_whole_path(&opened);
        let targets = json!({"kernel:changed*": kernels, "host": host}).to_string();
        let sql = "SELECT gain_ns, step_kind FROM rocprof_what_if WHERE target =";
        let rows = opened.rows(&format!("{sql} {}", literal(targets)));
        prop_assert_eq!(rows.len(), recorded.len());
        for (row, (before, after)) in rows.iter().zip(recorded.iter().zip(changed)) {
            // The replay keeps the length of the first launch, with which a trace begins.
            let error = row[0].as_f64().unwrap() - (before - after) as f64;
            prop_assert!(row[1].is_null() && error.abs() <= CALL as f64, "{row} {before} {after}");
        }
    }
}
