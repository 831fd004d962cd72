//! This machine's agents: the driver's topology, completed by HSA.

use serde_json::Map;

use super::probe::{self, HsaAgent, SamplingMode};
use super::{Agent, Source, Status, topology, visibility};
use crate::base::error::Result;

pub struct Machine {
    pub agents: Vec<Agent>,
    /// Each mode, with the position of its GPU among the agents.
    pub sampling: Vec<(usize, SamplingMode)>,
    pub status: Vec<Status>,
}

fn ask_hsa(status: &mut Vec<Status>) -> &'static [HsaAgent] {
    match probe::survey() {
        Ok(survey) => {
            status.push(Status::new(
                "hsa",
                "ok",
                format!("{}: {} agent(s)", survey.path, survey.agents.len()),
            ));
            status.extend(
                survey
                    .sampling_fault
                    .iter()
                    .map(|fault| Status::new("pc_sampling", "failed", fault)),
            );
            &survey.agents
        }
        Err(fault) => {
            status.push(fault.status("hsa"));
            &[]
        }
    }
}

fn figure(shown: &HsaAgent, name: &str) -> Option<i64> {
    shown.figures.iter().find(|(figure, _)| *figure == name).map(|(_, value)| (*value).into())
}

/// An agent that only HSA knows, after the `earlier` ones.
fn from_hsa(shown: &HsaAgent, earlier: &[Agent]) -> Agent {
    let kind = shown.device.and_then(|device| ["CPU", "GPU"].get(device as usize).copied());
    let type_id = earlier.iter().filter(|agent| agent.kind.as_deref() == kind).count();
    let properties: Map<_, _> =
        shown.figures.iter().map(|(name, value)| (name.to_string(), (*value).into())).collect();
    let mut agent =
        Agent::new(Source::Machine, (kind == Some("GPU")).then_some(type_id as i64), properties);
    for (name, factors) in [
        ("simd_count", ["cu_count", "simd_per_cu"]),
        ("array_count", ["num_shader_banks", "simd_arrays_per_engine"]),
    ] {
        let product = figure(shown, factors[0])
            .zip(figure(shown, factors[1]))
            .and_then(|(a, b)| a.checked_mul(b));
        agent.derived.extend(product.map(|product| (name.into(), product.into())));
    }
    agent.derived.extend([
        ("logical_node_id".into(), earlier.len().into()),
        ("logical_node_type_id".into(), type_id.into()),
    ]);
    Agent { kind: kind.map(String::from), name: shown.name.clone(), ..agent }
}

/// HSA shows only visible GPUs, in an order of its own, and a container renumbers its nodes.
fn position(shown: &HsaAgent, agents: &[Agent]) -> Option<usize> {
    let gpu_id = figure(shown, "gpu_id")
        .filter(|id| *id != 0 && agents.iter().any(|agent| agent.integer("gpu_id").is_some()));
    agents.iter().position(|agent| match gpu_id {
        Some(id) => agent.integer("gpu_id") == Some(id),
        None => {
            agent.gpu.is_some() == (shown.device == Some(1))
                && figure(shown, "node_id") == agent.integer("logical_node_id")
        }
    })
}

impl Machine {
    pub fn discover() -> Result<Self> {
        let (mut agents, topology_status) = topology::agents()?;
        let (mut status, mut sampling) = (vec![topology_status], Vec::new());
        let has_topology = !agents.is_empty();
        for shown in ask_hsa(&mut status) {
            if !has_topology {
                agents.push(from_hsa(shown, &agents));
            }
            let Some(position) =
                (if has_topology { position(shown, &agents) } else { Some(agents.len() - 1) })
            else {
                continue;
            };
            // The architecture stays the driver's: HSA_OVERRIDE_GFX_VERSION changes only HSA's.
            let agent = &mut agents[position];
            agent.product_name = shown.product_name.clone().or(agent.product_name.take());
            // HSA writes XX for an agent that has no UUID.
            agent.uuid =
                shown.uuid.clone().filter(|uuid| !uuid.ends_with("-XX")).or(agent.uuid.take());
            sampling.extend(shown.sampling.iter().map(|mode| (position, *mode)));
        }
        sampling.sort_by_key(|(position, _)| *position);
        visibility::apply(&mut agents, !has_topology);
        Ok(Self { agents, sampling, status })
    }
}
