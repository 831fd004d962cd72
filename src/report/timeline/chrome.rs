//! Chrome's trace event format.

use std::fmt::{self, Display};
use std::io::{BufWriter, Result, Write};

use serde_json::{Value, json};

use super::{GpuTrack, Lane, Layout, Slice, Track};
use crate::trace::source::readings::Sample;
use crate::trace::{Kind, Label, Process};

const UNKNOWN: &str = "(unknown)";

/// Nanoseconds as the format's microseconds, with no rounding.
struct Microseconds(i128);

impl Display for Microseconds {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs() as u64);
        write!(formatter, "{sign}{}.{:03}", size / 1000, size % 1000)
    }
}

pub struct Writer<'a> {
    out: BufWriter<&'a mut dyn Write>,
    separator: &'static str,
    /// Recorded ids repeat between hosts, so ours count up, and no thread has a process's.
    next_tid: usize,
    arrows: usize,
    events: usize,
}

/// Writes one process.
pub struct Page<'a, 'b> {
    writer: &'b mut Writer<'a>,
    process: &'b Process,
    layout: &'b Layout,
    pid: usize,
    first_tid: usize,
    origin: i64,
    /// By label, what all of its slices share, up to the inside of `args`.
    shared: Vec<Option<Box<str>>>,
}

impl<'a> Writer<'a> {
    /// The first key tells our readers that the file is no trace.
    pub fn begin(
        mut out: BufWriter<&'a mut dyn Write>,
        about: &Value,
        processes: usize,
    ) -> Result<Self> {
        write!(out, r#"{{"rocprofSqliteTimeline":{about},"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self { out, separator: "\n", next_tid: processes + 1, arrows: 0, events: 0 })
    }

    /// Gives the number of the trace's events that were written.
    pub fn end(mut self) -> Result<usize> {
        self.out.write_all(b"\n]}\n")?;
        self.out.flush().map(|()| self.events)
    }

    fn record(&mut self, record: impl Display) -> Result<()> {
        let separator = std::mem::replace(&mut self.separator, ",\n");
        write!(self.out, "{separator}{record}")
    }

    fn describe(&mut self, pid: usize, tid: usize, what: &str, args: Value) -> Result<()> {
        self.record(json!({"ph": "M", "pid": pid, "tid": tid, "name": what, "args": args}))
    }

    pub fn process<'b>(
        &'b mut self,
        process: &'b Process,
        layout: &'b Layout,
        origin: i64,
    ) -> Result<Page<'a, 'b>> {
        let (pid, first_tid) = (process.index + 1, self.next_tid);
        self.next_tid += layout.lanes.len();
        self.describe(pid, pid, "process_name", json!({"name": process_name(process)}))?;
        self.describe(pid, pid, "process_sort_index", json!({"sort_index": pid}))?;
        let shared = vec![None; layout.labels.len()];
        Ok(Page { writer: self, process, layout, pid, first_tid, origin, shared })
    }
}

impl Page<'_, '_> {
    fn time(&self, time: i64) -> Microseconds {
        Microseconds(i128::from(time) - i128::from(self.origin))
    }

    pub fn lane(&mut self, index: usize) -> Result<()> {
        let (tid, name) = (self.first_tid + index, lane_name(&self.layout.lanes[index]));
        self.writer.describe(self.pid, tid, "thread_name", json!({"name": name}))?;
        self.writer.describe(self.pid, tid, "thread_sort_index", json!({"sort_index": index + 1}))
    }

    pub fn slice(&mut self, lane: usize, slice: &Slice) -> Result<()> {
        let (pid, tid, ts) = (self.pid, self.first_tid + lane, self.time(slice.span.start));
        let (label, dur) =
            (&self.layout.labels[slice.label as usize], Microseconds(slice.span.length()));
        let place = format_args!(r#""pid":{pid},"tid":{tid},"ts":{ts}"#);
        if let (Track::Gpu(_, GpuTrack::Steps), Some(number)) =
            (self.layout.lanes[lane].track, slice.detail())
        {
            return self.writer.record(format_args!(
                r#"{{"ph":"X",{place},"dur":{dur},"cat":"steps","name":"step {number}"}}"#
            ));
        }
        let shared = self.shared[slice.label as usize]
            .get_or_insert_with(|| shared_fields(self.process, label));
        let writer = &mut *self.writer;
        match label.kind {
            Kind::Instant => {
                writer.record(format_args!(r#"{{"ph":"i",{place},"s":"t",{shared}"#))?
            }
            _ => writer.record(format_args!(r#"{{"ph":"X",{place},"dur":{dur},{shared}"#))?,
        }
        let mut comma = if shared.ends_with('{') { "" } else { "," };
        let detail = if label.kind == Kind::Kernel { "dispatch_id" } else { "bytes" };
        for (key, value) in [(detail, slice.detail()), ("launch_id", slice.launch_id())] {
            if let Some(value) = value {
                write!(writer.out, r#"{comma}"{key}":{value}"#)?;
                comma = ",";
            }
        }
        if let Some(operation) = &slice.operation {
            let name = Some(&operation.name).filter(|_| label.kind.is_gpu_work());
            // As text, since a viewer would unfold a list into a row for each number.
            for (key, text) in [
                ("operator", name),
                ("input_shapes", operation.shapes.as_ref()),
                ("input_types", operation.types.as_ref()),
            ] {
                if let Some(text) = text {
                    write!(writer.out, r#"{comma}"{key}":{}"#, json!(text))?;
                    comma = ",";
                }
            }
        }
        writer.out.write_all(b"}}")?;
        writer.events += usize::from(self.layout.lanes[lane].track != Track::CriticalPath);
        let Some((start, lane)) = self.layout.launch_of(slice) else { return Ok(()) };
        self.writer.arrows += 1;
        let (id, tid, ts) = (self.writer.arrows, self.first_tid + lane, self.time(start));
        let arrow = format_args!(r#""cat":"launch","name":"launch","id":{id}"#);
        self.writer
            .record(format_args!(r#"{{"ph":"s","pid":{pid},"tid":{tid},"ts":{ts},{arrow}}}"#))?;
        self.writer.record(format_args!(r#"{{"ph":"f",{place},"bp":"e",{arrow}}}"#))
    }

    pub fn reading(&mut self, sample: &Sample) -> Result<()> {
        let Some(value) = sample.value.filter(|value| value.is_finite()) else { return Ok(()) };
        let sensor = &sample.sensor;
        let gpu = sensor.gpu.map_or(String::new(), |gpu| format!("GPU {gpu} "));
        let name = json!(gpu + sensor.name.as_deref().unwrap_or(UNKNOWN));
        let unit = sensor.unit.as_deref().filter(|unit| !unit.is_empty()).unwrap_or("value");
        let (pid, ts, args) = (self.pid, self.time(sample.time), json!({unit: value}));
        self.writer.record(format_args!(
            r#"{{"ph":"C","pid":{pid},"tid":{pid},"ts":{ts},"name":{name},"args":{args}}}"#
        ))
    }
}

fn shared_fields(process: &Process, label: &Label) -> Box<str> {
    let [domain, name] = [label.domain.as_ref(), label.readable_name()]
        .map(|text| json!(text.map_or(UNKNOWN, |text| &**text)));
    let args = process.settings.category(label).map_or(String::new(), |category| {
        let full = label.name.as_deref().unwrap_or(UNKNOWN);
        format!(r#""full_name":{},"kernel_category":{}"#, json!(full), json!(category))
    });
    format!(r#""cat":{domain},"name":{name},"args":{{{args}"#).into()
}

fn process_name(process: &Process) -> String {
    let info = process.info();
    let parts = [
        Some(info.rank.map_or(format!("process {}", process.index), |rank| format!("rank {rank}"))),
        process.pass.map(|pass| format!("pass {pass}")),
        info.hostname.clone(),
        info.pid.map(|pid| format!("pid {pid}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn lane_name(lane: &Lane) -> String {
    let id = |id: Option<i64>| id.map_or(UNKNOWN.into(), |id| id.to_string());
    let track = match lane.track {
        Track::CriticalPath => "critical path".into(),
        Track::Thread(tid) => format!("thread {}", id(tid)),
        Track::Gpu(gpu, own) => {
            let own = match own {
                GpuTrack::Steps => "steps".into(),
                GpuTrack::Queue(queue) => format!("queue {queue}"),
                GpuTrack::Stream(stream) => format!("stream {stream}"),
                GpuTrack::Kernels => "kernels".into(),
                GpuTrack::Copies => "copies".into(),
            };
            format!("GPU {} {own}", id(gpu))
        }
    };
    if lane.number == 0 { track } else { format!("{track} (overlap {})", lane.number) }
}
