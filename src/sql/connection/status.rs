//! What was found or tried. A failure here is a row, never an error.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Connection, views};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::base::{budget, text};
use crate::device::{Status, block_rules, definitions_candidates};
use crate::sqlite::Value;
use crate::trace::Trace;

impl Connection {
    pub fn status(&self) -> Result<Vec<Status>> {
        let parts = [
            ("topology", self.machine().map(|machine| machine.status.clone())),
            ("aqlprofile", Ok(self.aqlprofile_status())),
            ("definitions", self.definitions_status()),
            ("views", views::status(&self.host).map(|status| vec![status])),
            ("trace", self.trace_status()),
            (
                "window",
                Ok(vec![Status::new(
                    "window",
                    if self.window.borrow().is_some() { "set" } else { "none" },
                    self.describe_window(),
                )]),
            ),
            ("cache", cache_status()),
        ];
        let mut rows = Vec::new();
        for (component, part) in parts {
            match part {
                Err(error) if error.is_interrupted() => return Err(error),
                part => rows.extend(part.unwrap_or_else(|error| {
                    vec![Status::new(component, "failed", error.to_string())]
                })),
            }
        }
        Ok(rows)
    }

    fn aqlprofile_status(&self) -> Vec<Status> {
        // A device that cannot be read has its own row.
        let device = self.device(&Value::Null);
        block_rules::aqlprofile_status(device.iter().flat_map(|device| device.agents()))
    }

    fn definitions_status(&self) -> Result<Vec<Status>> {
        let (layers, mut rows) = (self.layers()?, Vec::new());
        let mut add = |state, detail: String| rows.push(Status::new("definitions", state, detail));
        for layer in [&layers.installed].into_iter().chain(&layers.loaded) {
            if layer.is_core() {
                let tried =
                    text::list(definitions_candidates().iter().map(|path| path.to_string_lossy()));
                add("built-in", format!("the built-in counters, as there is none of {tried}"));
            } else {
                add("ok", format!("{}: {} counters", layer.origin, layer.count));
            }
            for (name, fault) in layer.faults() {
                add("failed", format!("{} in {}: {fault}", text::quote(name), layer.origin));
            }
        }
        // A device that cannot be read has its own row.
        let catalogs =
            self.device(&Value::Null).and_then(|device| self.catalogs(&device)).unwrap_or_default();
        for catalog in catalogs.iter().filter(|catalog| catalog.definitions.is_empty()) {
            let title = catalog.agent.title();
            add(
                "missing",
                format!(
                    "{title} has no counters, as no definition names its architecture; load a \
                        newer ROCm's with rocprof_load_definitions(path)"
                ),
            );
        }
        Ok(rows)
    }

    fn trace_status(&self) -> Result<Vec<Status>> {
        let workers = self.workers()?;
        let trace = self.open_trace(&workers)?;
        let source = if self.opened.borrow().is_some() {
            "rocprof_open"
        } else {
            "the main and attached databases"
        };
        let state = if trace.processes.is_empty() { "none" } else { "ok" };
        let open = Status::new(
            "trace",
            state,
            format!("{} process(es) from {source}", trace.processes.len()),
        );
        let captures = capture_status(&trace, &workers)?;
        let left_out = trace.other_formats.into_iter().chain(trace.passed_over);
        let left_out = left_out.map(|other| Status::new("trace", "passed over", other));
        Ok([open].into_iter().chain(left_out).chain(captures).collect())
    }
}

/// The captures that each process has, and the files that give none.
fn capture_status(trace: &Trace, workers: &Arc<Workers>) -> Result<Vec<Status>> {
    let (mut rows, mut seen, mut damage) = (Vec::new(), BTreeSet::new(), Vec::new());
    for process in &trace.processes {
        let Some(files) = &process.capture_files else { continue };
        if seen.insert(process.capture_serial()) {
            damage.extend(files.damage(workers)?);
        }
        let captures = process.captures(workers)?;
        if let Some(first) = captures.first().and_then(|first| first.path()) {
            let detail = format!(
                "process {} has {}, such as {}",
                process.index,
                text::counted(captures.len() as u64, "capture file"),
                text::quote_path(first)
            );
            rows.push(Status::new("captures", "ok", detail));
        }
    }
    rows.extend(damage.iter().map(|error| Status::new("captures", "failed", error.to_string())));
    Ok(rows)
}

fn cache_status() -> Result<Vec<Status>> {
    let detail = format!("{} of {} bytes are in use", budget::kept_bytes(), budget::budget()?);
    Ok(vec![Status::new("cache", "ok", detail)])
}
