//! JAX's `.xplane.pb`. An operator around a launch becomes its HLO operation, and a range that is
//! named `train` a step.

use std::collections::BTreeMap;

use super::File;
use super::process::{Event, GPUS, Process, What};
use crate::Direction;
use crate::protobuf::Message;

#[derive(Default)]
struct Plane {
    event_names: Vec<String>,
    stat_names: Vec<String>,
    lines: BTreeMap<i64, Vec<Message>>,
}

fn id_of(names: &mut Vec<String>, name: &str) -> i64 {
    if !names.iter().any(|own| own == name) {
        names.push(name.into());
    }
    1 + super::position(names, name.into()) as i64
}

impl Plane {
    fn number(&mut self, name: &str, value: i64) -> Message {
        Message::new().number(1, id_of(&mut self.stat_names, name)).number(4, value)
    }

    fn text(&mut self, name: &str, value: &str) -> Message {
        Message::new()
            .number(1, id_of(&mut self.stat_names, name))
            .number(7, id_of(&mut self.stat_names, value))
    }

    fn add(&mut self, line: i64, name: &str, event: &Event, origin: i64, stats: Vec<Message>) {
        let (start, end) = (event.time.start - origin, event.time.end - origin);
        let own = Message::new()
            .number(1, id_of(&mut self.event_names, name))
            .number(2, 1000 * start)
            .number(3, 1000 * (end - start));
        self.lines.entry(line).or_default().push(own.all(4, stats));
    }

    fn finish(
        self,
        name: &str,
        line_name: fn(i64) -> String,
        origin: i64,
        stats: Vec<Message>,
    ) -> Message {
        let line = |(id, events)| {
            Message::new().number(1, id).with(2, line_name(id)).number(3, origin).all(4, events)
        };
        let table = |names: Vec<String>| {
            names.into_iter().zip(1..).map(|(name, id)| {
                Message::new().number(1, id).with(2, Message::new().number(1, id).with(2, name))
            })
        };
        let plane =
            Message::new().number(1, 1).with(2, name).all(3, self.lines.into_iter().map(line));
        plane.all(4, table(self.event_names)).all(5, table(self.stat_names)).all(6, stats)
    }
}

fn operation<'a>(process: &'a Process, work: &Event) -> Option<&'a str> {
    let (call, _) = process.call_of(work)?;
    process.events[..call.id as usize].iter().rev().take(8).find_map(|it| match &it.what {
        What::Operator(name, _)
            if it.time.start <= call.time.start && call.time.end <= it.time.end =>
        {
            Some(name.as_str())
        }
        _ => None,
    })
}

pub fn file(process: &Process) -> File {
    let (mut host, mut gpus, origin) =
        (Plane::default(), [(); GPUS as usize].map(|()| Plane::default()), process.extent().start);
    for event in &process.events {
        let gpu = &mut gpus[event.gpu as usize];
        let (name, details) = match &event.what {
            What::Kernel(it) => {
                let shape = format!(
                    " grid:{},1,1 block:{},1,1 private_mem:{} group_mem:{} occ_pct:0",
                    it.workgroups, it.workgroup_size, it.scratch, it.lds
                );
                (&it.name[..], gpu.text("kernel_details", &shape))
            }
            What::Copy(direction, bytes) => {
                let name = match direction {
                    Direction::ToDevice => "MemcpyH2D",
                    Direction::ToHost => "MemcpyD2H",
                    Direction::CpuToCpu => "MemcpyH2H",
                };
                (
                    name,
                    gpu.text(
                        "memcpy_details",
                        &format!("kind:Unknown size:{bytes} dest:0 async:1"),
                    ),
                )
            }
            other => {
                let (name, stats) = match other {
                    What::Range(name) => (
                        &name[..],
                        Vec::from_iter(
                            (name == "train").then(|| host.number("step_num", event.id)),
                        ),
                    ),
                    What::Call(name) => (&name[..], vec![host.number("correlation_id", event.id)]),
                    What::Allocate(address, bytes) | What::Free(address, bytes) => (
                        if matches!(other, What::Free(..)) {
                            "MemoryDeallocation"
                        } else {
                            "MemoryAllocation"
                        },
                        vec![
                            host.text("allocator_name", &format!("GPU_{}_bfc", event.gpu)),
                            host.number("addr", *address),
                            host.number("allocation_bytes", *bytes),
                        ],
                    ),
                    _ => continue,
                };
                host.add(event.thread, name, event, origin, stats);
                continue;
            }
        };
        let mut stats = vec![details, gpu.number("correlation_id", event.correlation())];
        stats.extend(operation(process, event).map(|name| gpu.text("hlo_op", name)));
        gpu.add(event.stream, name, event, origin, stats);
    }
    let gpu_plane = |(mut plane, index): (Plane, i64)| {
        let figures = [
            ("clock_rate", 2_100_000),
            ("core_count", 304),
            ("compute_cap_major", 9),
            ("compute_cap_minor", 4),
        ];
        let mut stats = Vec::from(figures.map(|(name, value)| plane.number(name, value)));
        stats.push(plane.text("device_vendor", "AMD"));
        plane.finish(
            &format!("/device:GPU:{index}"),
            |id| format!("Stream #{id}(Kernel)"),
            origin,
            stats,
        )
    };
    let pid = vec![host.number("process_id", process.pid)];
    let host = host.finish("/host:CPU", |id| format!("Host Threads/{id}"), origin, pid);
    let space = Message::new()
        .all(1, gpus.into_iter().zip(0..).map(gpu_plane))
        .with(1, host)
        .with(4, &process.hostname);
    (format!("{}/{}.xplane.pb", process.pid, process.hostname), space.0)
}
