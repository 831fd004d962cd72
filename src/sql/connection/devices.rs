//! What a `device` argument stands for, and the counters of its GPUs.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::Connection;
use crate::base::error::{Result, bail, error};
use crate::base::text;
use crate::base::workers::Workers;
use crate::counters::set::Pass;
use crate::counters::{Catalog, Definitions, Layers};
use crate::device::{Agent, Machine, definitions_candidates, models};
use crate::sqlite::Value;
use crate::trace::{Selection, Trace};

/// The agents of one source, of which one GPU may be picked.
pub struct Device {
    all: Vec<Agent>,
    picked: Option<i64>,
    recorded: Option<Definitions>,
}

impl Device {
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.all.iter().filter(|agent| self.picked.is_none() || agent.gpu == self.picked)
    }

    fn check_agent(&self, gpu: i64) -> Result<()> {
        let gpus = || self.all.iter().filter_map(|agent| agent.gpu);
        if !gpus().any(|known| known == gpu) {
            bail!(
                "there is no agent {gpu}; the GPUs are: {}",
                text::list(gpus().map(|gpu| gpu.to_string()))
            );
        }
        Ok(())
    }
}

impl Connection {
    pub fn machine(&self) -> Result<&Machine> {
        match self.machine.get() {
            Some(machine) => Ok(machine),
            None => Machine::discover().map(|machine| self.machine.get_or_init(|| machine)),
        }
    }

    pub fn device(&self, device: &Value) -> Result<Device> {
        let name = match device {
            Value::Text(name) => name.trim().to_ascii_lowercase(),
            _ => device
                .integer("device")
                .map_err(|_| device.unexpected("device", "text or an agent's number"))?
                .map_or(String::new(), |gpu| gpu.to_string()),
        };
        let (source, picked) = match (name.parse().ok(), name.split_once(':')) {
            (Some(gpu), _) => ("", Some(gpu)),
            (_, Some((source, gpu))) => (
                source.trim(),
                Some(gpu.trim().parse().map_err(|_| {
                    error!(
                        "expected an agent's number after the colon, but found {}",
                        text::quote(gpu)
                    )
                })?),
            ),
            _ => (&*name, None),
        };
        let of_machine = || self.machine().map(|machine| (machine.agents.clone(), None));
        let (all, recorded) = match source {
            "machine" => of_machine()?,
            "trace" | "" => {
                let workers = self.workers()?;
                let trace = if source.is_empty() {
                    self.open_trace(&workers)?
                } else {
                    self.trace(None, &workers)?
                };
                if trace.processes.is_empty() { of_machine()? } else { recorded(trace, workers)? }
            }
            _ => (
                vec![models::find(
                    device
                        .text("device")?
                        .unwrap_or_default()
                        .split(':')
                        .next()
                        .unwrap_or_default(),
                )?],
                None,
            ),
        };
        Ok(Device { all, picked, recorded })
    }

    /// The counters of each of a device's GPUs. It is an error if its source has none.
    pub fn catalogs(&self, device: &Device) -> Result<Vec<Catalog>> {
        if device.all.iter().all(|agent| agent.gpu.is_none()) {
            bail!(
                "found no GPU on this machine or in an open trace; name a model as the \
                    device, as in rocprof_counters('MI300X'), or see rocprof_status"
            );
        }
        let layers = self.layers()?;
        Ok(device
            .agents()
            .filter(|agent| agent.gpu.is_some())
            .map(|agent| layers.catalog(agent.clone(), device.recorded.as_ref()))
            .collect())
    }

    /// The counters of the GPUs that a counter set is checked on. Every agent that is named
    /// must exist.
    pub fn catalogs_for(&self, device: &Value, passes: &[Pass]) -> Result<Vec<Catalog>> {
        let device = self.device(device)?;
        let catalogs = self.catalogs(&device)?;
        let named =
            passes.iter().flatten().filter_map(|request| request.agent).chain(device.picked);
        named.collect::<BTreeSet<_>>().into_iter().try_for_each(|gpu| device.check_agent(gpu))?;
        Ok(catalogs)
    }

    /// The counters of the one kind of GPU that a device has.
    pub fn single_catalog(&self, device: &Value) -> Result<Catalog> {
        let mut catalogs = self.catalogs_for(device, &[])?;
        let model = |catalog: &Catalog| {
            (
                catalog.agent.name.clone(),
                catalog.agent.integer("simd_count"),
                catalog.agent.integer("num_xcc"),
            )
        };
        if let Some(other) = catalogs.iter().find(|other| model(other) != model(&catalogs[0])) {
            bail!(
                "{} and {} differ; give the agent's number as the device",
                catalogs[0].agent.title(),
                other.agent.title()
            );
        }
        Ok(catalogs.swap_remove(0))
    }

    pub fn layers(&self) -> Result<Layers> {
        if self.installed.get().is_none() {
            let installed = match definitions_candidates().into_iter().find(|path| path.is_file()) {
                Some(path) => Definitions::read(&path).map_err(|fault| {
                    error!(
                        "{fault}; correct it, or point ROCPROFILER_METRICS_PATH at another folder"
                    )
                })?,
                None => Definitions::core(),
            };
            self.installed.get_or_init(|| installed.into());
        }
        Ok(Layers {
            installed: self.installed.get().expect("just set").clone(),
            loaded: self.loaded.borrow().clone(),
        })
    }

    /// Puts a file's definitions above all others, and counts them.
    pub fn load_definitions(&self, path: &str) -> Result<usize> {
        self.change(|| {
            let definitions = Arc::new(Definitions::read(Path::new(path))?);
            let mut loaded = self.loaded.borrow_mut();
            loaded.retain(|earlier| earlier.origin != definitions.origin);
            loaded.push(definitions.clone());
            Ok(definitions.count)
        })
    }
}

/// The agents of a trace's first process, and the definitions that the first of each pass recorded.
fn recorded(trace: Trace, workers: Arc<Workers>) -> Result<(Vec<Agent>, Option<Definitions>)> {
    let mut passes = BTreeSet::new();
    let firsts: Vec<_> = trace
        .processes
        .iter()
        .filter(|process| passes.insert(process.pass))
        .map(|process| process.index)
        .collect();
    let selection =
        Selection::whole(trace, workers).only(|process| firsts.contains(&process.index));
    let found = selection
        .map(|reader| Ok((Agent::recorded_by(reader)?, reader.source.counter_definitions()?)))?;
    let definitions = Definitions::recorded(found.iter().flat_map(|(_, (agents, counters))| {
        counters.values().map(move |counter| (counter, agents))
    }));
    Ok((
        found.into_iter().take(1).flat_map(|(_, (agents, _))| agents.into_values()).collect(),
        Some(definitions),
    ))
}
