//! Training loops whose steps take the times that a test gives.

use rocprof_testkit::job::{Collective, Format, Job, Process};

use crate::support::*;

/// One rank's step, in microseconds. Its parts run one after the other.
#[derive(Clone, Copy)]
pub struct Plan {
    pub marker: &'static str,
    pub loading: i64,
    pub copy: i64,
    pub kernel: &'static str,
    pub compute: i64,
    pub collective: i64,
}

pub const USUAL: Plan = Plan {
    marker: "ProfilerStep#",
    loading: 300,
    copy: 100,
    kernel: "gemm",
    compute: 8000,
    collective: 1000,
};

/// With several ranks, each step ends in a collective that waits for the last.
pub fn training(ranks: i64, steps: i64, plan: impl Fn(i64, i64) -> Plan) -> Job {
    let (mut all, mut now) = (Vec::from_iter((0..ranks).map(Process::rank)), 1_000_000);
    let us = |start: i64, end: i64| start * 1000..end * 1000;
    for step in 0..steps {
        let plans = Vec::from_iter((0..ranks).map(|rank| plan(rank, step)));
        let ready = |it: &Plan| now + it.loading + it.copy + it.compute + 100;
        let end =
            plans.iter().map(|it| ready(it) + it.collective * (ranks > 1) as i64).max().unwrap();
        let add = |(process, it): (Process, &Plan)| {
            let (loaded, ready) = (now + it.loading, ready(it));
            let process = (process.range(&format!("{}{step}", it.marker), us(now, end)))
                .range("load_batch", us(now, loaded - 4))
                .call("hipMemcpyAsync", us(loaded - 4, loaded - 1))
                .copy(Direction::ToDevice, 1 << 20, us(loaded, loaded + it.copy))
                .operator("aten::mm", &[], us(loaded + 1, loaded + 9))
                .launch(us(loaded + 2, loaded + 8))
                .kernel(it.kernel, us(loaded + it.copy, ready - 100))
                .launch(us(loaded + 10, loaded + 18))
                .kernel("rms_norm", us(ready - 100, ready));
            match ranks {
                1 => process,
                _ => (process.collective(
                    Collective::all_reduce(1024, 0..ranks),
                    us(loaded + 20, loaded + 30),
                ))
                .launch(us(loaded + 21, loaded + 29))
                .kernel("ncclDevKernel_Generic", us(ready, end)),
            }
        };
        all = all.into_iter().zip(&plans).map(add).collect();
        now = end;
    }
    Job::of(all)
}

/// A job as files, which go when this does.
pub struct Saved(pub TempDir);

impl Saved {
    pub fn of(job: &Job, format: Format) -> Self {
        let folder = folder();
        job.write(format, folder.path());
        Self(folder)
    }

    pub fn path(&self) -> String {
        literal(self.0.path())
    }

    /// The path of its export, which lies in another folder.
    pub fn export(&self, into: &TempDir, name: &str) -> String {
        let path = literal(into.path().join(name));
        Host::on(self.0.path()).rows(&format!("SELECT rocprof_export({path})"));
        path
    }
}
