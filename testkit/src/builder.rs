//! Writes rocpd traces. Events are given in order, and the builder does the bookkeeping.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::Connection;
use rusqlite::types::Value;
use serde_json::json;

use crate::Host;

#[derive(Clone, Copy)]
pub enum Gpu {
    Mi300x,
    Rx9070xt,
}

#[derive(Clone, Copy)]
pub enum Direction {
    ToDevice,
    ToHost,
    /// As rocprof-sys records a copy to the host.
    CpuToCpu,
}

const CPU: i64 = 1;

/// One process's recording. Setters such as `queue` apply to the events that follow.
#[derive(Clone)]
pub struct TraceBuilder {
    rows: Vec<(&'static str, &'static str, Vec<Value>)>,
    counts: HashMap<&'static str, i64>,
    known: HashMap<(&'static str, String), i64>,
    before: String,
    after: String,
    has_newer_columns: bool,
    serial: u32,
    identity: (Option<i64>, String, i64),
    gpus: Vec<Gpu>,
    gpu: i64,
    queue: i64,
    stream: i64,
    thread: i64,
    shape: (i64, i64),
    registers: Option<[i64; 3]>,
    lds: i64,
    scratch: i64,
    launch: Option<i64>,
    last_kernel: i64,
}

macro_rules! row {
    ($($value:expr),*) => { vec![$(Value::from($value)),*] };
}

impl Default for TraceBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl TraceBuilder {
    /// An empty recording of pid 100 on `node-a`, with two MI300X GPUs.
    pub fn new() -> Self {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        Self {
            rows: Vec::new(),
            counts: HashMap::new(),
            known: HashMap::new(),
            before: String::new(),
            after: String::new(),
            has_newer_columns: false,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            identity: (None, "node-a".into(), 100),
            gpus: vec![Gpu::Mi300x; 2],
            gpu: 0,
            queue: 1,
            stream: 1,
            thread: 100,
            shape: (1216, 256),
            registers: None,
            lds: 4096,
            scratch: 0,
            launch: None,
            last_kernel: 0,
        }
    }

    pub fn rank(mut self, rank: i64) -> Self {
        self.identity.0 = Some(rank);
        self
    }

    pub fn process(mut self, hostname: &str, pid: i64) -> Self {
        (self.identity.1, self.identity.2) = (hostname.into(), pid);
        self
    }

    pub fn gpus(self, gpus: &[Gpu]) -> Self {
        Self { gpus: gpus.into(), ..self }
    }

    pub fn gpu(self, gpu: i64) -> Self {
        Self { gpu, ..self }
    }

    pub fn queue(self, queue: i64) -> Self {
        Self { queue, ..self }
    }

    pub fn stream(self, stream: i64) -> Self {
        Self { stream, ..self }
    }

    pub fn thread(self, thread: i64) -> Self {
        Self { thread, ..self }
    }

    pub fn shape(self, workgroups: i64, workgroup_size: i64) -> Self {
        Self { shape: (workgroups, workgroup_size), ..self }
    }

    /// Vector, accumulation and scalar. By default they follow from the kernel's name.
    pub fn registers(self, registers: [i64; 3]) -> Self {
        Self { registers: Some(registers), ..self }
    }

    pub fn lds(self, lds: i64) -> Self {
        Self { lds, ..self }
    }

    /// The GPU work that follows has no recorded launch call.
    pub fn without_launch(self) -> Self {
        Self { launch: None, ..self }
    }

    pub fn scratch(self, scratch: i64) -> Self {
        Self { scratch, ..self }
    }

    /// Adds the columns that schema 3.0.2 has in the middle of the dispatch and copy tables.
    pub fn newer_columns(self) -> Self {
        Self { has_newer_columns: true, ..self }
    }

    /// Runs SQL before the tables are made, such as a pragma.
    pub fn prelude(mut self, sql: &str) -> Self {
        self.before += &format!("{sql};");
        self
    }

    /// Runs SQL on the finished file. `@` stands for the suffix.
    pub fn edit(mut self, sql: &str) -> Self {
        self.after += &format!("{sql};");
        self
    }

    /// Stores views like those that rocprofv3 stores.
    pub fn stored_views(self) -> Self {
        self.edit(include_str!("stored_views.sql"))
    }

    /// Applies a step for each item.
    pub fn each<T>(
        self,
        items: impl IntoIterator<Item = T>,
        step: impl FnMut(Self, T) -> Self,
    ) -> Self {
        items.into_iter().fold(self, step)
    }

    fn add(&mut self, table: &'static str, columns: &'static str, values: Vec<Value>) -> i64 {
        self.rows.push((table, columns, values));
        *self.counts.entry(table).and_modify(|count| *count += 1).or_insert(1)
    }

    fn add_once(&mut self, table: &'static str, columns: &'static str, values: Vec<Value>) -> i64 {
        let key = (table, format!("{values:?}"));
        let id = self.known.get(&key).copied().unwrap_or_else(|| self.add(table, columns, values));
        *self.known.entry(key).or_insert(id)
    }

    fn string(&mut self, text: &str) -> i64 {
        self.add_once("string", "string", row![text.to_string()])
    }

    fn thread_id(&mut self) -> i64 {
        self.add_once("info_thread", "tid", row![self.thread])
    }

    fn agent_id(&self) -> i64 {
        CPU + 1 + self.gpu
    }

    /// An event of its own, or one that shares its stack id with a launch call.
    fn event(&mut self, category: &str, launch: Option<i64>, message: Option<&str>) -> i64 {
        let (category, own) = (self.string(category), self.counts.get("event").unwrap_or(&0) + 1);
        let extdata = message.map_or(json!({}), |message| json!({ "message": message }));
        self.add(
            "event",
            "category_id, stack_id, extdata",
            row![category, launch.unwrap_or(own), extdata.to_string()],
        )
    }

    pub fn kernel(self, name: &str, time: Range<i64>) -> Self {
        self.symbol_kernel(name, &format!("{name}.kd"), time)
    }

    pub fn symbol_kernel(mut self, name: &str, mangled: &str, time: Range<i64>) -> Self {
        let registers = "display_name, kernel_name, sgpr_count, arch_vgpr_count, accum_vgpr_count";
        let [vector, accumulation, scalar] =
            self.registers.unwrap_or([16 + 8 * (name.len() as i64 % 14), 0, 48]);
        let symbol = self.add_once(
            "info_kernel_symbol",
            registers,
            row![name.to_string(), mangled.to_string(), scalar, vector, accumulation],
        );
        self.add_once("info_queue", "id, name", row![self.queue, format!("Queue {}", self.queue)]);
        self.last_kernel = self.event("KERNEL_DISPATCH", self.launch, None);
        let (thread, dispatch) =
            (self.thread_id(), self.counts.get("kernel_dispatch").unwrap_or(&0) + 1);
        let columns = r#"tid, agent_id, kernel_id, dispatch_id, queue_id, stream_id, start, "end", private_segment_size,
            group_segment_size, workgroup_size_x, grid_size_x, event_id"#;
        let (workgroups, size) = self.shape;
        let values = row![
            thread,
            self.agent_id(),
            symbol,
            dispatch,
            self.queue,
            self.stream,
            time.start,
            time.end,
            self.scratch,
            self.lds,
            size,
            workgroups * size,
            self.last_kernel
        ];
        self.add("kernel_dispatch", columns, values);
        self
    }

    pub fn copy(mut self, direction: Direction, bytes: i64, time: Range<i64>) -> Self {
        let (name, destination, source) = match direction {
            Direction::ToDevice => ("MEMORY_COPY_HOST_TO_DEVICE", self.agent_id(), CPU),
            Direction::ToHost => ("MEMORY_COPY_DEVICE_TO_HOST", CPU, self.agent_id()),
            Direction::CpuToCpu => ("MEMORY_COPY_DEVICE_TO_HOST", CPU, CPU),
        };
        let (thread, name, event) =
            (self.thread_id(), self.string(name), self.event("MEMORY_COPY", self.launch, None));
        let columns =
            r#"tid, start, "end", name_id, dst_agent_id, src_agent_id, size, stream_id, event_id"#;
        self.add(
            "memory_copy",
            columns,
            row![
                thread,
                time.start,
                time.end,
                name,
                destination,
                source,
                bytes,
                self.stream,
                event
            ],
        );
        self
    }

    pub fn allocation(self, kind: &str, level: &str, bytes: i64, time: Range<i64>) -> Self {
        self.allocation_at(kind, level, None, bytes, time)
    }

    /// It is on the CPU after `gpu(-1)`.
    pub fn allocation_at(
        mut self,
        kind: &str,
        level: &str,
        address: Option<i64>,
        bytes: i64,
        time: Range<i64>,
    ) -> Self {
        let queue = (level == "SCRATCH").then_some(self.queue);
        if let Some(queue) = queue {
            self.add_once("info_queue", "id, name", row![queue, format!("Queue {queue}")]);
        }
        let (thread, event, agent) = (
            self.thread_id(),
            self.event("MEMORY_ALLOCATION", None, None),
            (kind != "FREE").then(|| self.agent_id()),
        );
        let values = row![
            thread,
            agent,
            kind.to_string(),
            level.to_string(),
            time.start,
            time.end,
            address,
            bytes,
            queue,
            event
        ];
        self.add(
            "memory_allocate",
            r#"tid, agent_id, type, level, start, "end", address, size, queue_id, event_id"#,
            values,
        );
        self
    }

    /// Anything that starts when it ends is stored as a sample, as rocprofv3 does.
    fn host_event(
        &mut self,
        category: &str,
        name: &str,
        message: Option<&str>,
        time: Range<i64>,
    ) -> i64 {
        let (thread, name, event) =
            (self.thread_id(), self.string(name), self.event(category, None, message));
        if time.start == time.end {
            let track = self.add_once("track", "tid, name_id", row![thread, name]);
            self.add("sample", "track_id, timestamp, event_id", row![track, time.start, event]);
        } else {
            self.add(
                "region",
                r#"tid, start, "end", name_id, event_id"#,
                row![thread, time.start, time.end, name, event],
            );
        }
        event
    }

    pub fn region(mut self, category: &str, name: &str, time: Range<i64>) -> Self {
        self.host_event(category, name, None, time);
        self
    }

    /// A HIP call. The GPU work that follows is what it launched.
    pub fn call(mut self, name: &str, time: Range<i64>) -> Self {
        self.launch = Some(self.host_event("HIP_RUNTIME_API_EXT", name, None, time));
        self
    }

    /// An argument of the last call, with its C type.
    pub fn argument(mut self, kind: &str, name: &str, value: &str) -> Self {
        let texts = [kind, name, value].map(|text| Value::from(text.to_string()));
        self.add("arg", "event_id, type, name, value", [&row![self.launch][..], &texts].concat());
        self
    }

    pub fn launch(self, time: Range<i64>) -> Self {
        self.call("hipLaunchKernel", time)
    }

    /// A marker range in the older layout, whose region is named after the API call.
    pub fn range(mut self, message: &str, time: Range<i64>) -> Self {
        self.host_event("MARKER_CORE_RANGE_API", "roctxThreadRangeA", Some(message), time);
        self
    }

    /// A range that the GPU work which follows names as its launch, as when no calls are traced.
    pub fn launching_range(self, message: &str, time: Range<i64>) -> Self {
        let this = self.range(message, time);
        Self { launch: this.counts.get("event").copied(), ..this }
    }

    pub fn mark(mut self, message: &str, time: i64) -> Self {
        self.host_event("MARKER_CORE_API", "roctxMarkA", Some(message), time..time);
        self
    }

    /// A reading of the GPU, as rocprof-sys stores it. It is of the CPU after `gpu(-1)`.
    pub fn reading(mut self, name: &str, unit: &str, value: f64, time: i64) -> Self {
        let definition = row![self.agent_id(), name.to_string(), unit.to_string()];
        let sensor = self.add_once("info_pmc", "agent_id, name, units", definition);
        let event = self.host_event("amd_smi", name, None, time..time);
        self.add("pmc_event", "event_id, pmc_id, value", row![event, sensor, value]);
        self
    }

    /// A basic counter of the last kernel, with a value for each instance.
    pub fn counter(self, name: &str, values: &[f64]) -> Self {
        self.collect(name, name.split('_').next(), None, values)
    }

    /// A derived counter of the last kernel, stored as its result.
    pub fn derived(self, name: &str, expression: &str, value: f64) -> Self {
        self.collect(name, None, Some(expression), &[value])
    }

    fn collect(
        mut self,
        name: &str,
        block: Option<&str>,
        expression: Option<&str>,
        values: &[f64],
    ) -> Self {
        let definition =
            row![CPU + 1, name.to_string(), block.map(String::from), expression.map(String::from)];
        let counter = self.add_once("info_pmc", "agent_id, name, block, expression", definition);
        for value in values {
            self.add(
                "pmc_event",
                "event_id, pmc_id, value",
                row![self.last_kernel, counter, *value],
            );
        }
        self
    }

    fn add_identity(&mut self) {
        let (rank, hostname, pid) = self.identity.clone();
        let environment =
            json!({"API_TOKEN": "hunter2", "RANK": rank.map(|rank| rank.to_string())});
        self.add("info_node", "hostname", row![hostname]);
        self.add(
            "info_process",
            "nid, pid, command, environment",
            row![1, pid, "python serve.py".to_string(), environment.to_string()],
        );
        let columns = "type, logical_index, type_index, name, product_name, extdata";
        let text = |text: &str| text.to_string();
        self.add(
            "info_agent",
            columns,
            row![
                text("CPU"),
                0,
                0,
                text("AMD EPYC"),
                text("AMD EPYC"),
                text(r#"{"cpu_cores_count": 96}"#)
            ],
        );
        for (gpu, index) in self.gpus.clone().into_iter().zip(0i64..) {
            let (name, product, [dies, arrays, per_engine, simds, per_unit, lanes]) = match gpu {
                Gpu::Mi300x => ("gfx942", "AMD Instinct MI300X", [8, 32, 1, 1216, 4, 64]),
                Gpu::Rx9070xt => ("gfx1201", "AMD Radeon RX 9070 XT", [1, 8, 2, 128, 2, 32]),
            };
            let topology = json!({"num_xcc": dies, "array_count": arrays, "simd_arrays_per_engine": per_engine,
                "simd_count": simds, "simd_per_cu": per_unit, "wave_front_size": lanes});
            self.add(
                "info_agent",
                columns,
                row![
                    text("GPU"),
                    index + 1,
                    index,
                    text(name),
                    text(product),
                    topology.to_string()
                ],
            );
        }
    }

    /// Writes the recording into a file. If that holds another, the result is a merged file.
    pub fn write(mut self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        std::fs::create_dir_all(path.parent().expect("a file has a folder"))
            .expect("the folder can be made");
        self.add_identity();
        let guid = format!("{:08x}-5eed-4000-8000-000000000000", self.serial);
        let suffix = format!("_{}", guid.replace('-', "_"));
        let first_columns = format!("id INTEGER NOT NULL PRIMARY KEY, guid TEXT DEFAULT '{guid}'");
        let newer = if self.has_newer_columns {
            "graph_exec_id INTEGER DEFAULT 7, graph_node_id INTEGER DEFAULT 9,"
        } else {
            ""
        };
        let schema = include_str!("schema.sql")
            .replace('$', &first_columns)
            .replace("/* newer columns */", newer)
            .replace('@', &suffix);
        let write = || {
            let db = Connection::open(path)?;
            db.execute_batch(&format!(
                "{} PRAGMA synchronous = OFF; BEGIN; {schema}",
                self.before
            ))?;
            if self.counts.contains_key("arg") {
                db.execute_batch(&format!(
                    "CREATE TABLE rocpd_arg{suffix} ({first_columns}, event_id INTEGER, type TEXT,
                     name TEXT, value TEXT)"
                ))?;
            }
            for (table, columns, values) in &self.rows {
                let insert = format!(
                    "INSERT INTO rocpd_{table}{suffix} ({columns}) VALUES ({})",
                    vec!["?"; values.len()].join(",")
                );
                db.prepare_cached(&insert)?.execute(rusqlite::params_from_iter(values))?;
            }
            db.execute_batch(&format!("COMMIT; {}", self.after.replace('@', &suffix)))
        };
        write().unwrap_or_else(|error| panic!("{} cannot be written: {error}", path.display()));
        path.into()
    }

    /// A host whose main database is this trace.
    pub fn build(self) -> Host {
        let folder = tempfile::tempdir().expect("a temporary folder");
        Host::open(self.write(folder.path().join("app_results.db"))).owning(folder)
    }
}
