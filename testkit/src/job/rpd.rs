//! The database of rocmProfileData, which holds every process of a run.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rusqlite::{Connection, Result, ToSql, params};
use serde_json::{Map, Value};

use super::Format;
use super::process::{Event, Kernel, Process, What};
use crate::Direction;

struct Writer<'a> {
    db: &'a Connection,
    version: u32,
    is_from_sdk: bool,
    process: &'a Process,
    /// The ids of a process begin after this.
    first_id: i64,
    strings: HashMap<(&'static str, String), i64>,
}

pub fn write(processes: &[Process], format: Format, folder: &Path) -> PathBuf {
    let (version, is_from_sdk) =
        (if format == Format::Rpd2 { 2 } else { 3 }, format == Format::RpdSdk);
    let path = folder.join("trace.rpd");
    let mut schema = include_str!("rpd.sql").to_string();
    if version >= 3 {
        schema = schema.replace("/* newer columns */", "domain_id integer, category_id integer,");
        schema += "CREATE TABLE rocpd_ustring (id integer PRIMARY KEY, string varchar(4096));";
    }
    let write = || {
        let db = &Connection::open(&path)?;
        db.execute_batch(&format!(
            "PRAGMA synchronous = OFF; BEGIN; {schema} INSERT INTO rocpd_metadata
             VALUES (1, 'schema_version', {version}), (2, 'session_count', {})",
            processes.len()
        ))?;
        for (process, session) in processes.iter().zip(0i64..) {
            let (first_id, strings) = (session << 32, HashMap::new());
            let mut writer = Writer { db, version, is_from_sdk, process, first_id, strings };
            process.events.iter().try_for_each(|event| writer.event(event))?;
        }
        db.execute_batch("COMMIT")
    };
    write().unwrap_or_else(|error| panic!("{} cannot be written: {error}", path.display()));
    path
}

impl Writer<'_> {
    fn insert(&self, table: &str, columns: &str, values: &[&dyn ToSql]) -> Result<()> {
        let slots = vec!["?"; values.len()].join(",");
        let insert = format!("INSERT INTO rocpd_{table} ({columns}) VALUES ({slots})");
        self.db.prepare_cached(&insert)?.execute(values).map(drop)
    }

    fn string(&mut self, table: &'static str, text: &str) -> Result<i64> {
        let key = (table, text.to_string());
        if !self.strings.contains_key(&key) {
            let id =
                self.first_id + 1 + self.strings.keys().filter(|own| own.0 == table).count() as i64;
            self.insert(table, "id, string", params![id, text])?;
            self.strings.insert(key.clone(), id);
        }
        Ok(self.strings[&key])
    }

    fn api(&mut self, event: &Event, domain: &str, name: &str, arguments: &str) -> Result<()> {
        let (id, pid, name) =
            (self.first_id + event.id, self.process.pid, self.string("string", name)?);
        let arguments =
            self.string(if self.version >= 3 { "ustring" } else { "string" }, arguments)?;
        let columns = r#"id, pid, tid, start, "end", apiName_id, args_id"#;
        let values =
            params![id, pid, event.thread, event.time.start, event.time.end, name, arguments];
        if self.version < 3 {
            return self.insert("api", columns, values);
        }
        let (domain, category) = (self.string("string", domain)?, self.string("string", "")?);
        let columns = format!("{columns}, domain_id, category_id");
        self.insert("api", &columns, &[values, params![domain, category]].concat())
    }

    fn operation(&mut self, event: &Event, kind: &str, description: &str) -> Result<()> {
        let (kind, description) =
            (self.string("string", kind)?, self.string("string", description)?);
        let (id, time) = (self.first_id + event.id, &event.time);
        let gpu = if self.is_from_sdk { event.gpu } else { event.node() };
        self.insert(
            "op",
            r#"id, gpuId, queueId, start, "end", description_id, opType_id"#,
            params![id, gpu, event.queue(), time.start, time.end, description, kind],
        )?;
        let call = self.first_id + event.correlation();
        self.insert("api_ops", "id, api_id, op_id", params![id, call, id])
    }

    fn stream(&self, event: &Event) -> String {
        format!("{:#x}", if self.is_from_sdk { event.stream_handle() } else { event.stream })
    }

    /// `event` is the kernel or its call.
    fn kernel_launch(&mut self, event: &Event, kernel: &Kernel) -> Result<()> {
        let (call, stream) = (self.first_id + event.correlation(), self.stream(event));
        let name = self.string("string", &kernel.name)?;
        let (grid, scratch) = match self.is_from_sdk {
            true => (kernel.work_items(), kernel.scratch),
            // roctracer does not know the size of scratch memory, and writes 0.
            false => (self.process.recorded_grid(event, kernel), 0),
        };
        self.insert(
            "kernelapi",
            "api_ptr_id, stream, gridX, workgroupX, groupSegmentSize, privateSegmentSize, \
             kernelName_id",
            params![call, stream, grid, kernel.workgroup_size, kernel.lds, scratch, name],
        )
    }

    /// The arguments of the call that launched some work.
    fn launch(&mut self, work: &Event) -> Result<()> {
        match &work.what {
            What::Kernel(kernel) => self.kernel_launch(work, kernel),
            What::Copy(direction, bytes) => {
                let (call, stream) = (self.first_id + work.correlation(), self.stream(work));
                let values = params![call, stream, bytes, copy_kind(*direction).1];
                self.insert("copyapi", "api_ptr_id, stream, size, kind", values)
            }
            _ => Ok(()),
        }
    }

    fn event(&mut self, event: &Event) -> Result<()> {
        match &event.what {
            What::Range(name) | What::Operator(name, _) => {
                self.api(event, "roctx", "UserMarker", name)
            }
            What::Collective(_) | What::Frame(_) | What::FullQueue => Ok(()),
            What::Allocate(at, bytes) => {
                self.api(event, "hip", "hipMalloc", &format!("ptr={at:#x} | size={bytes:#x}"))
            }
            What::Free(at, _) => self.api(event, "hip", "hipFree", &format!("ptr={at:#x}")),
            What::Call(name) => {
                let handles =
                    event.handles().into_iter().map(|(_, name, it)| (name.into(), it.into()));
                let object = Value::from(Map::from_iter(handles)).to_string();
                self.api(event, "hip", name, if self.is_from_sdk { &object } else { "" })?;
                match (self.process.work_of(event), &event.details.kernel) {
                    (Some(work), _) => self.launch(work),
                    // rocprofiler-sdk makes the row from the dispatch.
                    (None, Some(kernel)) if !self.is_from_sdk => self.kernel_launch(event, kernel),
                    _ => Ok(()),
                }
            }
            What::Kernel(kernel) => {
                let kind =
                    if self.process.is_from_graph(event) { "Task" } else { "KernelExecution" };
                self.operation(event, kind, &kernel.name)
            }
            What::Copy(direction, _) if self.is_from_sdk => {
                let (name, ..) = event.route(*direction);
                self.operation(event, name, name)
            }
            What::Copy(direction, _) => self.operation(event, copy_kind(*direction).0, ""),
        }
    }
}

/// The operation's type, and HIP's number for the direction.
fn copy_kind(direction: Direction) -> (&'static str, i64) {
    match direction {
        Direction::CpuToCpu => ("CopyHostToHost", 0),
        Direction::ToDevice => ("CopyHostToDevice", 1),
        Direction::ToHost => ("CopyDeviceToHost", 2),
    }
}
