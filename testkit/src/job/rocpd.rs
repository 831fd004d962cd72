//! rocprofv3's database.

use std::path::{Path, PathBuf};

use super::process::{Process, What};
use crate::TraceBuilder;

pub fn write(process: &Process, folder: &Path) -> PathBuf {
    let trace = TraceBuilder::new().rank(process.rank).process(&process.hostname, process.pid);
    let trace = trace.each(&process.events, |trace, event| {
        let trace = trace.thread(event.thread).gpu(event.gpu);
        let (mut trace, time) =
            (trace.queue(event.queue()).stream(event.stream), event.time.clone());
        if matches!(event.what, What::Kernel(_) | What::Copy(..)) && event.launch.is_none() {
            trace = trace.without_launch();
        }
        match &event.what {
            What::Range(message) => trace.range(message, time),
            What::Operator(..) | What::Frame(_) | What::FullQueue => trace,
            What::Call(name) => {
                trace.call(name, time).each(event.handles(), |trace, (kind, name, value)| {
                    trace.argument(kind, name, &value)
                })
            }
            What::Collective(collective) => {
                trace.region("RCCL_API", &format!("nccl{}", collective.operation), time)
            }
            What::Copy(direction, bytes) => trace.copy(*direction, *bytes, time),
            What::Allocate(at, bytes) => {
                trace.allocation_at("ALLOC", "REAL", Some(*at), *bytes, time)
            }
            What::Free(at, _) => trace.allocation_at("FREE", "REAL", Some(*at), 0, time),
            What::Kernel(kernel) => trace
                .shape(kernel.workgroups, kernel.workgroup_size)
                .registers(kernel.registers)
                .lds(kernel.lds)
                .scratch(kernel.scratch)
                .kernel(&kernel.name, time)
                .each(&kernel.counters, |trace, (name, values)| trace.counter(name, values)),
        }
    });
    trace.write(folder.join(format!("{}/{}_results.db", process.hostname, process.pid)))
}
