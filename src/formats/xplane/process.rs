//! From the events of all planes to one process.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::messages::Line;
use super::planes::{Plane, Role, Space};
use super::stats::{Stats, numbers_after};
use super::{gpu, host};
use crate::base::error::Result;
use crate::formats::store::{EventWriter, NameCache, Names, Recorded};
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::recorded_agent::RecordedAgent;
use crate::trace::{Field, Kind, LabelId, domain};

/// Linux gives no thread a larger number. XLA's own for a thread is a hash.
const LARGEST_TID: i64 = 1 << 22;

/// What a line's events ran on.
#[derive(Clone, Copy)]
pub enum Lane {
    Stream { gpu: i64, stream: i64 },
    Thread(i64),
}

#[derive(Clone, Copy)]
enum Class {
    Kernel,
    Copy,
    Call,
    Range,
    Instant,
    Operator,
    Allocation,
}

struct Labeller<'a> {
    names: &'a Names,
    is_cuda: bool,
    known: [NameCache<LabelId>; Class::Allocation as usize + 1],
}

impl Labeller<'_> {
    fn label(&mut self, class: Class, name: &[u8]) -> Result<LabelId> {
        let Self { names, is_cuda, known } = self;
        known[class as usize].get(name, || match (class, host::frame_name(name)) {
            (Class::Kernel, _) => names.label(Kind::Kernel, None, name),
            (Class::Copy, _) => names.label(Kind::Copy, None, name),
            (Class::Allocation, _) => names.label(Kind::Allocation, None, name),
            (Class::Call, _) => names.label(
                Kind::Region,
                Some(if *is_cuda { "cuda" } else { "hip" }),
                &host::call_name(name, *is_cuda),
            ),
            (Class::Operator, _) => names.label(Kind::Region, Some(domain::OPERATORS), name),
            (Class::Range, Some(frame)) => names.label(Kind::Region, Some(domain::PYTHON), &frame),
            (Class::Range, None) => names.label(Kind::Region, Some(domain::MARKERS), name),
            (Class::Instant, _) => names.label(Kind::Instant, Some(domain::MARKERS), name),
        })
    }
}

pub struct Process<'a> {
    labels: Labeller<'a>,
    events: EventWriter,
    /// By the ids of lines that are no threads' numbers.
    threads: HashMap<i64, i64>,
    /// The HLO operation of each launch, or its program if it runs several.
    operations: HashMap<i64, LabelId>,
    /// How often each marker was a step's.
    steps: BTreeMap<LabelId, u64>,
    allocates_on_host: bool,
}

impl<'a> Process<'a> {
    pub fn new(names: &'a Names, space: &Space) -> Self {
        let (known, events, threads, operations, steps) = Default::default();
        let labels = Labeller { names, is_cuda: space.planes.iter().any(gpu::is_cuda), known };
        Self { labels, events, threads, operations, steps, allocates_on_host: false }
    }

    /// None for a line that XProf derives from the others.
    pub fn lane(&mut self, plane: &Plane, line: &Line) -> Option<Lane> {
        match plane.role {
            Role::Gpu(gpu) => numbers_after(&line.name, "Stream #")
                .next()
                .map(|stream| Lane::Stream { gpu, stream }),
            Role::Host if (1..=LARGEST_TID).contains(&line.id) => Some(Lane::Thread(line.id)),
            Role::Host => {
                let next = -1 - self.threads.len() as i64;
                Some(Lane::Thread(*self.threads.entry(line.id).or_insert(next)))
            }
            Role::Task | Role::Other => None,
        }
    }

    pub fn add(&mut self, lane: Lane, event: &Stats) -> Result<()> {
        match lane {
            Lane::Stream { gpu, stream } => self.add_work(gpu, stream, event),
            Lane::Thread(thread) => self.add_host_event(thread, event),
        }
    }

    fn add_work(&mut self, gpu: i64, stream: i64, event: &Stats) -> Result<()> {
        let (kind, class) = match (event.kernel_details, event.copy_details) {
            (Some(_), _) => (Kind::Kernel, Class::Kernel),
            (None, Some(_)) => (Kind::Copy, Class::Copy),
            (None, None) => return Ok(()),
        };
        let mut work = self.events.push(kind, self.labels.label(class, event.name)?, event.span)?;
        work.set(Field::Agent, gpu);
        work.set(Field::Stream, stream);
        work.set(Field::Launch, event.correlation);
        match event.kernel_details {
            Some(details) => {
                work.set(Field::Queue, stream);
                gpu::describe_kernel(&mut work, details, self.labels.is_cuda);
            }
            None => work.set(Field::Bytes, event.copy_details.and_then(gpu::copied_bytes)),
        }
        let Some(operation) = event.operation else { return Ok(()) };
        let label = self.labels.label(Class::Operator, operation)?;
        work.set(Field::OperatorLabel, i64::from(label));
        if let Some(id) = event.correlation {
            self.operations.try_reserve(1)?;
            let known = self.operations.entry(id).or_insert(label);
            if *known != label {
                *known = self.labels.label(Class::Operator, event.program.unwrap_or(b"program"))?;
            }
        }
        Ok(())
    }

    fn add_host_event(&mut self, thread: i64, event: &Stats) -> Result<()> {
        let (kind, class, name) = match (event.name, event.allocator) {
            (b"MemoryAllocation", Some(_)) => (Kind::Allocation, Class::Allocation, &b"ALLOC"[..]),
            (b"MemoryDeallocation", Some(_)) => (Kind::Allocation, Class::Allocation, &b"FREE"[..]),
            (name, _) if event.correlation.is_some() => (Kind::Region, Class::Call, name),
            (name, _) if event.span.length() == 0 && !name.starts_with(b"$") => {
                (Kind::Instant, Class::Instant, name)
            }
            (name, _) => (Kind::Region, Class::Range, name),
        };
        let label = self.labels.label(class, name)?;
        let mut own = self.events.push(kind, label, event.span)?;
        own.set(Field::Thread, thread);
        own.set(Field::Launch, event.correlation);
        if let Some(agent) =
            event.allocator.filter(|_| kind == Kind::Allocation).map(host::agent_of)
        {
            self.allocates_on_host |= agent == host::HOST;
            own.set(Field::Agent, agent);
            own.set(Field::Address, event.address);
            own.set(
                Field::Bytes,
                event.allocated_bytes.map(|bytes| if name == b"FREE" { 0 } else { bytes }),
            );
        }
        if event.is_step && matches!(class, Class::Range) {
            *self.steps.entry(label).or_default() += 1;
        }
        Ok(())
    }

    pub fn finish(mut self, space: &Space) -> Result<Recorded> {
        let mut events = self.events.finish()?;
        events.take_threads_from_launches()?;
        // XLA records no range for an operation, so it takes that of its launch.
        events.for_each(Kind::Region, |call| {
            if let Some(label) = call.get(Field::Launch).and_then(|id| self.operations.get(&id)) {
                self.events
                    .push(Kind::Region, *label, call.span())?
                    .set(Field::Thread, call.get(Field::Thread));
            }
            Ok(())
        })?;
        events.append(self.events.finish()?)?;
        let gpus = space.planes.iter().filter_map(|plane| match plane.role {
            Role::Gpu(index) => Some((index, gpu::agent(plane, index))),
            _ => None,
        });
        let cpu = self.allocates_on_host.then(|| {
            (host::HOST, RecordedAgent { kind: Some("CPU".into()), ..RecordedAgent::default() })
        });
        let number = |name| space.planes.iter().find_map(|plane| plane.number(name));
        let step = self.steps.iter().max_by_key(|(_, count)| **count).map(|(label, _)| *label);
        let began = number("profile_start_time");
        let info = ProcessInfo {
            pid: number("process_id"),
            hostname: space.hostname.clone(),
            // Its times count from its own start.
            clock_hint: began.map(|time| format!("xplane {time}")),
            epoch: began,
            step_marker: step.and_then(|label| {
                self.labels.names.labels.get(label).name.as_deref().map(String::from)
            }),
            work_names_operators: true,
            ..ProcessInfo::default()
        };
        Ok(Recorded {
            name: "xplane".into(),
            info,
            events,
            agents: gpus.chain(cpu).collect(),
            ..Recorded::default()
        })
    }
}
