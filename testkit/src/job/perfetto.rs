//! The Perfetto traces of rocprofv3 and rocprof-sys.

use super::File;
use super::process::{COMMAND, Event, Process, What};
use crate::perfetto::{Slice, Trace, Value};

/// Its category and name, if Perfetto has it. rocprof-sys traces MPI too.
fn describe(event: &Event) -> Option<(&'static str, String)> {
    Some(match &event.what {
        What::Range(name) => ("marker_api", name.clone()),
        What::Call(name) if name.starts_with("MPI_") => ("mpi", name.clone()),
        What::Call(name) => ("hip_api", name.clone()),
        What::Collective(collective) => ("rccl_api", format!("nccl{}", collective.operation)),
        What::Kernel(kernel) => ("kernel_dispatch", format!("{} [clone .kd]", kernel.name)),
        What::Copy(direction, _) => ("memory_copy", event.route(*direction).0.into()),
        _ => return None,
    })
}

fn numbers<const N: usize>(all: [(&str, i64); N]) -> impl Iterator<Item = (&str, Value)> {
    all.into_iter().map(|(name, number)| (name, number.into()))
}

pub fn rocprofv3(process: &Process) -> File {
    let mut trace = Trace::new(process.pid, COMMAND);
    for event in &process.events {
        let Some((category, name)) = describe(event) else { continue };
        let (start, end, id) = (event.time.start, event.time.end, event.correlation());
        let common = [
            ("begin_ns", start),
            ("end_ns", end),
            ("delta_ns", end - start),
            ("tid", event.thread),
            ("kind", 11),
            ("corr_id", id),
            ("stream_ID", event.stream),
        ];
        let mut annotations = Vec::from_iter(numbers(common));
        let mut track = format!("STREAM [\" {} \"] ", event.stream);
        match &event.what {
            What::Kernel(kernel) => {
                let [vector, accumulation, scalar] = kernel.registers;
                annotations.push(("agent", format!("Agent-{}", event.node()).into()));
                annotations.push(("agent_type", String::from("GPU").into()));
                annotations.extend(numbers([
                    ("queue", event.queue() - 1),
                    ("kernel_id", 2),
                    ("Scratch_Size", kernel.scratch),
                    ("LDS_Block_Size", kernel.lds),
                    ("VGPR_Count", vector),
                    ("Accum_VGPR_Count", accumulation),
                    ("SGPR_Count", scalar),
                    ("workgroup_size", kernel.workgroup_size),
                    ("grid_size", kernel.work_items()),
                ]));
                annotations.extend(kernel.sums().map(|(counter, sum)| (counter, Value::Real(sum))));
            }
            What::Copy(direction, bytes) => {
                let (_, from, to) = event.route(*direction);
                annotations.extend(
                    [("src_agent", from), ("dst_agent", to)]
                        .map(|(side, node)| (side, format!("Agent-{node}").into())),
                );
                annotations.push(("copy_bytes", (*bytes).into()));
            }
            _ => track = format!("THREAD 1 ({})", event.thread),
        }
        let track = Some(trace.track(&track, None));
        trace.slice(
            &Slice { category, name: &name, track, correlation: Some(id), annotations },
            &event.time,
        );
    }
    (format!("{}_results.pftrace", process.pid), trace.finish(0))
}

/// Each thread has a sequence. Its calls have only their flows, and no end until they end.
pub fn rocprof_sys(process: &Process) -> File {
    let mut trace = Trace::new(process.pid, COMMAND);
    for event in &process.events {
        let Some((category, name)) = describe(event) else { continue };
        let category = if category == "mpi" { category.into() } else { format!("rocm_{category}") };
        let (id, mut annotations) =
            (event.correlation(), Vec::from_iter(numbers([("begin_ns", event.time.start)])));
        let track = match &event.what {
            What::Kernel(kernel) => {
                annotations.extend(numbers([
                    ("node_id", event.node()),
                    ("queue", event.queue()),
                    ("private_segment_size", kernel.scratch),
                    ("group_segment_size", kernel.lds),
                ]));
                let shapes =
                    [("workgroup_size", kernel.workgroup_size), ("grid_size", kernel.work_items())];
                annotations
                    .extend(shapes.map(|(name, size)| (name, format!("({size},1,1)").into())));
                Some(format!("GPU Kernel Dispatch [{}] Queue {}", event.gpu, event.queue()))
            }
            What::Copy(direction, _) => {
                let (_, from, to) = event.route(*direction);
                annotations.extend(numbers([("src_agent", from), ("dst_agent", to)]));
                Some(format!("GPU Memory Copy to Agent [{to}] Thread 0"))
            }
            _ => None,
        };
        annotations.extend(
            numbers([("end_ns", event.time.end), ("corr_id", id)]).filter(|_| track.is_some()),
        );
        trace.thread(if track.is_some() { process.pid + 9000 } else { event.thread });
        let track = track.map(|name| trace.track(&name, None));
        trace.slice(
            &Slice { category: &category, name: &name, track, correlation: Some(id), annotations },
            &event.time,
        );
    }
    (format!("perfetto-trace-{}.proto", process.rank), trace.finish(0))
}
