//! What rocprof v1 writes under `--hip-trace --roctx-trace`: a database, and JSON from its rows.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::TextFile;
use super::process::{Event, Process, What};
use crate::Direction;

const CALL_COLUMNS: &str = "BeginNs,EndNs,pid,tid,Name,args,Index,Data,__section,__lane";
const WORK_COLUMNS: &str =
    "BeginNs,EndNs,dev-id,queue-id,Name,pid,tid,roctx-range,stream-id,Index,Data,__section,__lane";
const TABLES: [(&str, &str); 4] =
    [("rocTX", CALL_COLUMNS), ("COPY", WORK_COLUMNS), ("HIP", CALL_COLUMNS), ("OPS", WORK_COLUMNS)];

fn arguments(process: &Process, call: &Event) -> String {
    let work = process.work_of(call);
    let stream = work.map_or(call.stream, |work| work.stream);
    match work.map(|work| &work.what) {
        Some(What::Kernel(it)) => format!(
            "( kernel({}) function_address(0x1f) numBlocks({{z(1) y(1) x({}}}) dimBlocks({{z(1) y(1) x({}}}) args(0x7f) sharedMemBytes({}) stream({stream}))",
            it.name, it.workgroups, it.workgroup_size, it.lds
        ),
        Some(What::Copy(_, bytes)) => {
            format!("( dst(0x10) src(0x20) sizeBytes({bytes}) kind(1) stream({stream}))")
        }
        _ => format!("( stream({stream}))"),
    }
}

/// An event's table, and its values in the order of that table's columns.
fn row(process: &Process, event: &Event) -> Option<(&'static str, Value)> {
    let (start, end, pid, tid, id) =
        (event.time.start, event.time.end, process.pid, event.thread, event.correlation());
    let work = |name: &str, lane: i64| {
        json!([
            start,
            end,
            event.node(),
            event.queue(),
            name,
            pid,
            tid,
            "",
            event.stream,
            id,
            "",
            lane,
            event.stream
        ])
    };
    Some(match &event.what {
        What::Range(name) => ("rocTX", json!([start, end, pid, tid, name, "", id, "", 0, tid])),
        What::Call(name) => {
            ("HIP", json!([start, end, pid, tid, name, arguments(process, event), id, "", 2, tid]))
        }
        What::Kernel(kernel) => ("OPS", work(&kernel.name, 6 + event.node())),
        What::Copy(Direction::ToDevice, _) => ("COPY", work("CopyHostToDevice", 1)),
        What::Copy(Direction::ToHost, _) => ("COPY", work("CopyDeviceToHost", 1)),
        _ => return None,
    })
}

fn rows(processes: &[Process], table: &str) -> Vec<Vec<Value>> {
    let all = processes
        .iter()
        .flat_map(|process| process.events.iter().filter_map(move |event| row(process, event)));
    all.filter(|(own, _)| *own == table)
        .filter_map(|(_, values)| values.as_array().cloned())
        .collect()
}

pub fn database(processes: &[Process], folder: &Path) -> PathBuf {
    let path = folder.join("results.db");
    let mut sql =
        String::from("BEGIN; CREATE TABLE KERN (\"Index\" INTEGER, \"KernelName\" TEXT);");
    let literal = |value: &Value| {
        value.as_str().map_or(value.to_string(), |text| format!("'{}'", text.replace('\'', "''")))
    };
    for (table, columns) in TABLES {
        sql += &format!("CREATE TABLE {table} ({});", super::quoted_header(columns));
        for values in rows(processes, table) {
            sql += &format!(
                "INSERT INTO {table} VALUES ({});",
                Vec::from_iter(values.iter().map(literal)).join(",")
            );
        }
    }
    rusqlite::Connection::open(&path)
        .and_then(|it| it.execute_batch(&(sql + "COMMIT;")))
        .expect("it can be written");
    path
}

pub fn json(processes: &[Process]) -> Vec<TextFile> {
    let lanes = [("CPU HIP API", 2), ("COPY", 1), ("GPU0", 6), ("GPU Barriers0", 518)];
    let mut events = Vec::from(lanes.map(|(name, lane)| format!(r#"{{"args":{{"name":"{name}"}},"ph":"M","pid":{lane},"name":"process_name","sort_index":0}}"#)));
    let text = |value: &Value| Value::from(value.as_str().map_or(value.to_string(), String::from));
    for (table, columns) in TABLES {
        for values in rows(processes, table) {
            let shown = columns.split(',').zip(&values).filter(|(name, _)| {
                !name.starts_with("__") && !["Index", "roctx-range"].contains(name)
            });
            let shown =
                Vec::from_iter(shown.map(|(name, value)| format!("\"{name}\":{}", text(value))))
                    .join(",\n    ");
            let ([.., lane, row], time) = (&values[..], values[0].as_i64().unwrap_or(0) / 1000)
            else {
                continue;
            };
            events.push(format!("{{\"ph\":\"X\",\"name\":{},\"pid\":{lane},\"tid\":{row},\"ts\":\"{time}\",\"dur\":\"1\",\n  \"args\":{{\n    {shown}\n  }}\n}}", values[4]));
        }
    }
    let launched = processes.iter().flat_map(|process| {
        process.events.iter().filter_map(move |work| Some((process.call_of(work)?.0, work)))
    });
    for (id, (call, work)) in launched.enumerate() {
        let to = work.time.start / 1000;
        let from = to.min(call.time.start / 1000 + (call.time.end - call.time.start) / 2000);
        for (time, phase, lane, row) in
            [(from, "s", 2, call.thread), (to, "t", 6 + work.node(), work.stream)]
        {
            events.push(format!(r#"{{"ts":{time},"ph":"{phase}","cat":"DataFlow","id":{id},"pid":{lane},"tid":{row},"name":"dep"}}"#));
        }
    }
    let events: String = events.iter().map(|event| format!(",{event}\n")).collect();
    vec![(
        "results.json".into(),
        format!(
            "{{ \"traceEvents\":[{{}}\n{events}],\n\"otherData\": {{\n    \"CMD\": \"rocminfo\"\n  }}\n}}"
        ),
    )]
}
