//! The least time in which a GPU can do an operator's work.

use std::collections::BTreeMap;

use crate::base::error::Result;
use crate::device::Agent;
use crate::device::peaks::{self, Peak};
use crate::trace::Reader;

/// The shares of the peaks that good kernels reach.
pub const ATTAINED_COMPUTE: f64 = 0.5;
pub const ATTAINED_MEMORY: f64 = 0.7;

/// Those of one GPU, in a nanosecond.
#[derive(Default)]
pub struct Roofs(Vec<Peak>);

impl Roofs {
    pub fn by_gpu(reader: &Reader) -> Result<BTreeMap<i64, Self>> {
        let agents = Agent::recorded_by(reader)?.into_values();
        Ok(agents.filter_map(|it| Some((it.gpu?, Self(peaks::of(&it))))).collect())
    }

    fn named(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|peak| peak.name == name).map(|peak| peak.per_ns)
    }

    pub fn memory(&self) -> Option<f64> {
        self.named("memory")
    }

    /// That of the quickest unit for a type, such as `bf16`.
    pub fn compute(&self, kind: &str) -> Option<f64> {
        let names =
            [format!("matrix_{kind}"), format!("vector_{kind}_packed"), format!("vector_{kind}")];
        names.iter().filter_map(|name| self.named(name)).reduce(f64::max)
    }
}

/// The times at the peaks, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Ideal {
    pub compute: Option<f64>,
    pub memory: Option<f64>,
}

impl Ideal {
    pub fn time(self) -> Option<f64> {
        self.compute.into_iter().chain(self.memory).reduce(f64::max)
    }

    pub fn attainable(self) -> Option<f64> {
        let (compute, memory) = (
            self.compute.map(|it| it / ATTAINED_COMPUTE),
            self.memory.map(|it| it / ATTAINED_MEMORY),
        );
        Self { compute, memory }.time()
    }

    pub fn is_compute_bound(self) -> bool {
        self.compute > self.memory
    }
}
