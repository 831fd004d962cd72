//! The JSON of PyTorch's profiler, as it is written on top of roctracer.

use serde_json::json;

use super::TextFile;
use super::details::Details;
use super::process::{Collective, Event, GPUS, Kernel, Process, What};
use crate::Direction;

const SECOND: i64 = 1_000_000_000;

pub fn files(processes: &[Process]) -> Vec<TextFile> {
    let start = processes.iter().map(|process| process.extent().start).min().unwrap_or(0);
    let file = |process| {
        let writer = Writer { process, base: start / SECOND * SECOND };
        let name = format!("{}_{}.{start}.pt.trace.json", process.hostname, process.pid);
        (name, writer.text(processes.len()))
    };
    processes.iter().map(file).collect()
}

fn micros(ns: i64) -> String {
    format!("{}.{:03}", ns / 1000, ns % 1000)
}

fn collective_arguments(collective: &Collective) -> String {
    let Collective { elements, data_type, ranks, .. } = collective;
    let (name, ranks) = (collective.operation.to_lowercase(), Vec::from_iter(ranks.clone()));
    format!(
        r#", "Collective name": "{name}", "In msg nelems": {elements}, "Out msg nelems": {elements}, "Group size": {}, "dtype": "{data_type}", "Process Group Name": "0", "Process Group Description": "default_pg", "Process Group Ranks": "{ranks:?}""#,
        ranks.len()
    )
}

fn operator_arguments(operator: &Event, shapes: &[Vec<i64>]) -> String {
    let Details { types, strides, concrete_inputs, sequence_number, .. } = &operator.details;
    let types = types.clone().unwrap_or_else(|| vec!["c10::BFloat16".into(); shapes.len()]);
    let mut text = format!(r#", "Input type": {types:?}, "Input Dims": {shapes:?}"#);
    text.extend(strides.as_ref().map(|strides| format!(r#", "Input Strides": {strides:?}"#)));
    text.extend(concrete_inputs.as_ref().map(|all| format!(r#", "Concrete Inputs": {all:?}"#)));
    let thread = i32::from(operator.is_backward());
    let numbers = |number| format!(r#", "Sequence number": {number}, "Fwd thread id": {thread}"#);
    text.extend(sequence_number.map(numbers));
    text
}

struct Writer<'a> {
    process: &'a Process,
    base: i64,
}

impl Writer<'_> {
    fn owner(&self, event: &Event) -> String {
        let (pid, tid) = match event.what {
            What::Kernel(_) | What::Copy(..) => (event.node(), event.stream),
            What::FullQueue => (-1, 0),
            _ => (self.process.pid, event.thread),
        };
        format!(r#""pid": {pid}, "tid": {tid}"#)
    }

    fn span(&self, category: &str, name: &str, event: &Event, arguments: &str) -> String {
        self.span_of(&self.owner(event), category, name, event, arguments)
    }

    fn span_of(
        &self,
        owner: &str,
        category: &str,
        name: &str,
        event: &Event,
        arguments: &str,
    ) -> String {
        format!(
            "  {{\n    \"ph\": \"X\", \"cat\": \"{category}\", \"name\": {}, {owner},\n    \
             \"ts\": {}, \"dur\": {},\n    \"args\": {{\n      {arguments}\n    }}\n  }}",
            json!(name),
            micros(event.time.start - self.base),
            micros(event.time.end - event.time.start)
        )
    }

    /// One end of the arrow from a call to its GPU work.
    fn arrow(&self, phase: &str, event: &Event) -> String {
        self.arrow_of("ac2g", event.correlation(), phase, event)
    }

    fn arrow_of(&self, category: &str, id: i64, phase: &str, event: &Event) -> String {
        format!(
            "  {{\n    \"ph\": \"{phase}\", \"id\": {id}, {}, \"ts\": {},\n    \
             \"cat\": \"{category}\", \"name\": \"{category}\"\n  }}",
            self.owner(event),
            micros(event.time.start - self.base)
        )
    }

    fn memory(&self, event: &Event, address: i64, change: i64) -> String {
        format!(
            r#"  {{"ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]", {}, "ts": {}, "args": {{"Bytes": {change}, "Addr": {address}, "Device Id": {}, "Device Type": 1}}}}"#,
            self.owner(event),
            micros(event.time.start - self.base),
            event.gpu
        )
    }

    fn shape(&self, event: &Event, kernel: &Kernel) -> String {
        let (grid, size) = (self.process.recorded_grid(event, kernel), kernel.workgroup_size);
        format!(r#", "grid": [{grid}, 1, 1], "block": [{size}, 1, 1]"#)
    }

    /// The shape of a kernel, or the size of a copy.
    fn size(&self, work: &Event) -> String {
        match &work.what {
            _ if work.launch.is_none() || self.process.is_from_graph(work) => String::new(),
            What::Kernel(kernel) => self.shape(work, kernel),
            What::Copy(_, bytes) => format!(r#", "bytes": {bytes}"#),
            _ => String::new(),
        }
    }

    fn call(&self, name: &str, event: &Event, external: &str) -> String {
        let work = self.process.work_of(event);
        let mut arguments = format!(r#"{external}"cid": 107, "correlation": {}"#, event.id);
        arguments.extend(work.map(|work| self.size(work)));
        if let Some(kernel) = self.process.kernel_of(event) {
            if work.is_none() {
                arguments += &self.shape(event, kernel);
            }
            let name = json!(kernel.name);
            arguments += &format!(r#", "shared memory": {}, "kernel": {name}"#, kernel.lds);
        }
        self.span("cuda_runtime", name, event, &arguments)
    }

    fn cuda_sync(&self, call: &str, event: &Event) -> String {
        let (kind, stream) = match call {
            _ if call.contains("StreamSynchronize") => ("Stream Sync", event.stream),
            _ if call.contains("StreamWaitEvent") => ("Stream Wait Event", event.stream),
            _ if call.contains("EventSynchronize") => ("Event Sync", -1),
            _ => ("Context Sync", -1),
        };
        let (id, device) = (event.id, event.node());
        let arguments = format!(
            r#""cuda_sync_kind": "{kind}", "stream": {stream}, "correlation": {id}, "device": {device}"#
        );
        let owner = format!(r#""pid": {device}, "tid": {}"#, 1_000_000 + stream);
        self.span_of(&owner, "cuda_sync", kind, event, &arguments)
    }

    fn events(&self) -> Vec<String> {
        let (mut all, mut operators) = (Vec::new(), Vec::<&Event>::new());
        for event in &self.process.events {
            let call = self.process.call_of(event).map_or(event, |(call, _)| call);
            operators.retain(|own| own.thread != call.thread || own.time.end > call.time.start);
            let operator = operators.iter().rfind(|own| own.thread == call.thread).copied();
            let external =
                operator.map_or(String::new(), |own| format!(r#""External id": {}, "#, own.id));
            let own = format!(r#""External id": {}, "Record function id": 0"#, event.id);
            let work = |kind: &str| {
                format!(
                    r#"{external}"device": {}, "stream": {}, "correlation": {}, "kind": "{kind}"{}"#,
                    event.node(),
                    event.stream,
                    event.correlation(),
                    self.size(event)
                )
            };
            match &event.what {
                What::Range(message) => {
                    all.push(self.span("user_annotation", message, event, &own))
                }
                What::Operator(name, shapes) => {
                    let own = own + &operator_arguments(event, shapes);
                    all.push(self.span("cpu_op", name, event, &own));
                    let number = event.details.sequence_number.filter(|_| self.process.has_arrows);
                    let phase = if event.is_backward() { "f" } else { "s" };
                    all.extend(number.map(|id| self.arrow_of("fwdbwd", id, phase, event)));
                    operators.push(event);
                }
                What::Collective(collective) => {
                    let own = own + &collective_arguments(collective);
                    all.push(self.span("cpu_op", "record_param_comms", event, &own));
                    operators.push(event);
                }
                What::Frame(name) => {
                    let own = format!(r#""Python id": {}"#, event.id);
                    all.push(self.span("python_function", name, event, &own))
                }
                What::FullQueue => {
                    all.push(self.span("overhead", "Command Buffer Full", event, ""))
                }
                What::Call(name) => {
                    all.extend([self.call(name, event, &external), self.arrow("s", event)]);
                    all.extend(event.details.has_cuda_sync.then(|| self.cuda_sync(name, event)));
                }
                What::Kernel(kernel) => {
                    let is_task = self.process.is_from_graph(event);
                    let mut own = work(if is_task { "Dispatch Task" } else { "Dispatch Kernel" });
                    if let Some(What::Collective(collective)) = operator.map(|own| &own.what) {
                        own += &collective_arguments(collective);
                    }
                    all.extend([
                        self.span("kernel", &kernel.name, event, &own),
                        self.arrow("f", event),
                    ]);
                }
                What::Allocate(at, bytes) => all.push(self.memory(event, *at, *bytes)),
                What::Free(at, bytes) => all.push(self.memory(event, *at, -bytes)),
                What::Copy(direction, _) => {
                    let (kind, route) = match direction {
                        Direction::ToDevice => ("HtoD", "Host -> Device"),
                        Direction::ToHost => ("DtoH", "Device -> Host"),
                        Direction::CpuToCpu => ("HtoH", "Host -> Host"),
                    };
                    let name = format!("Memcpy {kind} ({route})");
                    all.extend([
                        self.span("gpu_memcpy", &name, event, &work(kind)),
                        self.arrow("f", event),
                    ]);
                }
            }
        }
        all
    }

    fn text(&self, ranks: usize) -> String {
        let (Process { rank, pid, .. }, base) = (self.process, self.base);
        let device = |id| {
            format!(
                r#"    {{"id": {id}, "name": "AMD Instinct MI300X", "totalGlobalMem": 206141652992, "computeMajor": 9, "computeMinor": 4, "warpSize": 64, "numSms": 304}}"#
            )
        };
        let devices = (0..GPUS).map(device).collect::<Vec<_>>().join(",\n");
        let extent = self.process.extent();
        let (start, length) = (micros(extent.start - base), micros(extent.end - extent.start));
        let events: String = self.events().into_iter().map(|event| event + ",\n").collect();
        format!(
            r#"
{{
  "schemaVersion": 1,
  "deviceProperties": [
{devices}
  ],
  "roctracer_version": 4.1,
  "distributedInfo": {{"backend": "nccl", "rank": {rank}, "world_size": {ranks}}},
  "metadata": {{"API_TOKEN": "hunter2"}},
  "traceEvents": [
{events}  {{
    "name": "process_name", "ph": "M", "ts": {start}, "pid": {pid}, "tid": 0,
    "args": {{"name": "python"}}
  }},
  {{
    "ph": "X", "cat": "Trace", "ts": {start}, "dur": {length},
    "pid": "Spans", "tid": "PyTorch Profiler", "name": "PyTorch Profiler (0)",
    "args": {{"Op count": 0}}
  }}
  ],
  "traceName": "trace.json",
  "displayTimeUnit": "ms",
  "baseTimeNanoseconds": {base}
}}"#
        )
    }
}
