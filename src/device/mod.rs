//! GPUs and CPUs: from the driver, HSA, a trace or a built-in model, with their counter blocks.

mod agent;
pub mod block_rules;
pub mod blocks;
mod machine;
pub mod models;
pub mod occupancy;
pub mod peaks;
mod probe;
mod recorded;
mod rocm;
mod topology;
mod visibility;

pub use agent::{Agent, Source, lists_architecture};
pub use machine::Machine;
pub use probe::SamplingMode;
pub use rocm::definitions_candidates;

/// What was found or tried for one part of the system.
#[derive(Clone)]
pub struct Status {
    pub component: &'static str,
    pub state: &'static str,
    pub detail: String,
}

impl Status {
    pub fn new(component: &'static str, state: &'static str, detail: impl Into<String>) -> Self {
        Self { component, state, detail: detail.into() }
    }
}
