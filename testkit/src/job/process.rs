//! What one process of a job did.

use std::ops::Range;

use super::details::Details;
use crate::Direction;

/// The GPUs of every host, which are MI300X. The driver's nodes before them are CPUs.
pub(super) const GPUS: i64 = 2;
pub(super) const CPUS: i64 = 1;
pub(super) const COMMAND: &str = "python serve.py";
pub(super) const GRAPH_LAUNCH: &str = "hipGraphLaunch";

/// A dispatch, less its time. A name alone converts into one.
#[derive(Clone)]
pub struct Kernel {
    pub(super) name: String,
    pub(super) workgroups: i64,
    pub(super) workgroup_size: i64,
    /// Vector, accumulation and scalar.
    pub(super) registers: [i64; 3],
    pub(super) lds: i64,
    pub(super) scratch: i64,
    pub(super) counters: Vec<(String, Vec<f64>)>,
}

impl From<&str> for Kernel {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl Kernel {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            workgroups: 1216,
            workgroup_size: 256,
            registers: [32, 0, 48],
            lds: 0,
            scratch: 0,
            counters: Vec::new(),
        }
    }

    pub fn shape(self, workgroups: i64, workgroup_size: i64) -> Self {
        Self { workgroups, workgroup_size, ..self }
    }

    pub fn registers(self, vector: i64, accumulation: i64, scalar: i64) -> Self {
        Self { registers: [vector, accumulation, scalar], ..self }
    }

    pub fn lds(self, lds: i64) -> Self {
        Self { lds, ..self }
    }

    pub fn scratch(self, scratch: i64) -> Self {
        Self { scratch, ..self }
    }

    /// A basic counter, with a value for each instance.
    pub fn counter(mut self, name: &str, values: &[f64]) -> Self {
        self.counters.push((name.into(), values.into()));
        self
    }

    pub(super) fn work_items(&self) -> i64 {
        self.workgroups * self.workgroup_size
    }

    /// Each counter's sum over its instances.
    pub(super) fn sums(&self) -> impl Iterator<Item = (&str, f64)> {
        self.counters.iter().map(|(name, values)| (name.as_str(), values.iter().sum()))
    }
}

#[derive(Clone)]
pub struct Collective {
    /// As RCCL spells it after `nccl`, such as `AllReduce`.
    pub operation: &'static str,
    pub elements: i64,
    /// As PyTorch spells it, such as `BFloat16`.
    pub data_type: &'static str,
    pub ranks: Range<i64>,
}

impl Collective {
    pub fn all_reduce(elements: i64, ranks: Range<i64>) -> Self {
        Self { operation: "AllReduce", elements, data_type: "BFloat16", ranks }
    }
}

#[derive(Clone)]
pub(super) enum What {
    Range(String),
    Operator(String, Vec<Vec<i64>>),
    Frame(String),
    FullQueue,
    Call(String),
    Collective(Collective),
    Kernel(Kernel),
    Copy(Direction, i64),
    /// An address and a size.
    Allocate(i64, i64),
    Free(i64, i64),
}

#[derive(Clone)]
pub(super) struct Event {
    pub what: What,
    pub time: Range<i64>,
    pub thread: i64,
    pub gpu: i64,
    pub stream: i64,
    /// From 1, in the order of the description.
    pub id: i64,
    /// The id of the call that launched GPU work.
    pub launch: Option<i64>,
    pub details: Details,
}

impl Event {
    pub fn correlation(&self) -> i64 {
        self.launch.unwrap_or(self.id)
    }

    pub fn node(&self) -> i64 {
        CPUS + self.gpu
    }

    /// Each stream has a queue of its own.
    pub fn queue(&self) -> i64 {
        self.stream
    }

    /// What rocprofv3 calls a copy, and the nodes of its source and destination.
    pub fn route(&self, direction: Direction) -> (&'static str, i64, i64) {
        match direction {
            Direction::ToDevice => ("MEMORY_COPY_HOST_TO_DEVICE", 0, self.node()),
            Direction::ToHost => ("MEMORY_COPY_DEVICE_TO_HOST", self.node(), 0),
            Direction::CpuToCpu => ("MEMORY_COPY_HOST_TO_HOST", 0, 0),
        }
    }
}

/// Events are given in order. Setters such as `stream` apply to the events that follow.
#[derive(Clone)]
pub struct Process {
    pub(super) rank: i64,
    pub(super) hostname: String,
    pub(super) pid: i64,
    pub(super) events: Vec<Event>,
    pub(super) has_arrows: bool,
    thread: Option<i64>,
    gpu: i64,
    stream: i64,
    launch: Option<i64>,
}

impl Process {
    /// A process on `node-a` whose pid is 100 more than its rank.
    pub fn rank(rank: i64) -> Self {
        Self {
            rank,
            hostname: "node-a".into(),
            pid: 100 + rank,
            events: Vec::new(),
            has_arrows: true,
            thread: None,
            gpu: 0,
            stream: 1,
            launch: None,
        }
    }

    pub fn on(self, hostname: &str, pid: i64) -> Self {
        Self { hostname: hostname.into(), pid, ..self }
    }

    pub fn thread(self, thread: i64) -> Self {
        Self { thread: Some(thread), ..self }
    }

    pub fn gpu(self, gpu: i64) -> Self {
        assert!((0..GPUS).contains(&gpu), "a host has {GPUS} GPUs");
        Self { gpu, ..self }
    }

    pub fn stream(self, stream: i64) -> Self {
        Self { stream, ..self }
    }

    /// Applies a step for each item.
    pub fn each<T>(
        self,
        items: impl IntoIterator<Item = T>,
        step: impl FnMut(Self, T) -> Self,
    ) -> Self {
        items.into_iter().fold(self, step)
    }

    fn add(mut self, what: What, time: Range<i64>) -> Self {
        let launch = self.launch.filter(|_| matches!(what, What::Kernel(_) | What::Copy(..)));
        let (thread, id) = (self.thread.unwrap_or(self.pid), self.events.len() as i64 + 1);
        let (gpu, stream) = (self.gpu, self.stream);
        self.events.push(Event {
            what,
            time,
            thread,
            gpu,
            stream,
            id,
            launch,
            details: Details::default(),
        });
        self
    }

    pub fn range(self, message: &str, time: Range<i64>) -> Self {
        self.add(What::Range(message.into()), time)
    }

    /// A PyTorch operator, with the shape of each input.
    pub fn operator(self, name: &str, shapes: &[&[i64]], time: Range<i64>) -> Self {
        let shapes = shapes.iter().map(|shape| shape.to_vec()).collect();
        self.add(What::Operator(name.into(), shapes), time)
    }

    /// A Python function, which PyTorch names as in `train.py(12): step`.
    pub fn frame(self, name: &str, time: Range<i64>) -> Self {
        self.add(What::Frame(name.into()), time)
    }

    /// The call of an `nn.Module`, by its class and number, such as `Linear_0`.
    pub fn module(self, name: &str, time: Range<i64>) -> Self {
        self.frame(&format!("nn.Module: {name}"), time)
    }

    /// A span in which the driver's queue was full.
    pub fn full_queue(self, time: Range<i64>) -> Self {
        self.add(What::FullQueue, time)
    }

    /// The call of a collective. Its kernel is the one that is launched inside it.
    pub fn collective(self, collective: Collective, time: Range<i64>) -> Self {
        self.add(What::Collective(collective), time)
    }

    /// A HIP call. The GPU work that follows is what it launched.
    pub fn call(self, name: &str, time: Range<i64>) -> Self {
        let this = self.add(What::Call(name.into()), time);
        Self { launch: Some(this.events.len() as i64), ..this }
    }

    pub fn launch(self, time: Range<i64>) -> Self {
        self.call("hipLaunchKernel", time)
    }

    pub fn graph_launch(self, time: Range<i64>) -> Self {
        self.call(GRAPH_LAUNCH, time)
    }

    /// The GPU work that follows has no recorded launch call.
    pub fn without_launch(self) -> Self {
        Self { launch: None, ..self }
    }

    pub fn kernel(self, kernel: impl Into<Kernel>, time: Range<i64>) -> Self {
        self.add(What::Kernel(kernel.into()), time)
    }

    pub fn copy(self, direction: Direction, bytes: i64, time: Range<i64>) -> Self {
        self.add(What::Copy(direction, bytes), time)
    }

    pub fn allocate(self, address: i64, bytes: i64, time: Range<i64>) -> Self {
        self.add(What::Allocate(address, bytes), time)
    }

    /// Only PyTorch records the size again.
    pub fn free(self, address: i64, bytes: i64, time: Range<i64>) -> Self {
        self.add(What::Free(address, bytes), time)
    }

    /// Each kernel, after its place among them from 0.
    pub(super) fn kernels(&self) -> impl Iterator<Item = (usize, &Event, &Kernel)> {
        let kernels = self.events.iter().filter_map(|event| match &event.what {
            What::Kernel(kernel) => Some((event, kernel)),
            _ => None,
        });
        kernels.enumerate().map(|(index, (event, kernel))| (index, event, kernel))
    }

    /// The call that launched some GPU work, and its name.
    pub(super) fn call_of(&self, work: &Event) -> Option<(&Event, &str)> {
        let call = &self.events[work.launch? as usize - 1];
        let What::Call(name) = &call.what else { return None };
        Some((call, name))
    }

    /// What a call launched, unless that is a graph, whose work the call does not describe.
    pub(super) fn work_of(&self, call: &Event) -> Option<&Event> {
        let later = self.events[call.id as usize..].iter();
        let work = later.take_while(|event| !matches!(event.what, What::Call(_)));
        work.into_iter().find(|work| work.launch == Some(call.id) && !self.is_from_graph(work))
    }

    pub(super) fn is_from_graph(&self, work: &Event) -> bool {
        self.call_of(work).is_some_and(|(_, name)| name == GRAPH_LAUNCH)
    }

    /// The kernel that a call launched or captured.
    pub(super) fn kernel_of<'a>(&'a self, call: &'a Event) -> Option<&'a Kernel> {
        match self.work_of(call).map(|work| &work.what) {
            Some(What::Kernel(kernel)) => Some(kernel),
            _ => call.details.kernel.as_ref(),
        }
    }

    /// The grid as roctracer records it, which depends on the launch call.
    pub(super) fn recorded_grid(&self, work: &Event, kernel: &Kernel) -> i64 {
        match self.call_of(work) {
            Some((_, "hipExtModuleLaunchKernel")) => kernel.work_items(),
            _ => kernel.workgroups,
        }
    }

    /// From the start of its first event to the end of its last.
    pub(super) fn extent(&self) -> Range<i64> {
        let times = || self.events.iter().map(|event| &event.time);
        let start = times().map(|time| time.start).min().unwrap_or(0);
        start..times().map(|time| time.end).max().unwrap_or(0)
    }
}
