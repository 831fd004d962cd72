//! A GPU's counter blocks: how many registers each has, and how many values a counter yields.

use serde::{Deserialize, Serialize};

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Dimension {
    Xcc,
    Aid,
    ShaderEngine,
    Agent,
    ShaderArray,
    Wgp,
    Instance,
}

impl Dimension {
    pub const NAMES: [(&str, Dimension); 7] = [
        ("XCC", Dimension::Xcc),
        ("AID", Dimension::Aid),
        ("SHADER_ENGINE", Dimension::ShaderEngine),
        ("AGENT", Dimension::Agent),
        ("SHADER_ARRAY", Dimension::ShaderArray),
        ("WGP", Dimension::Wgp),
        ("INSTANCE", Dimension::Instance),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// Each dimension with its extent, slowest first.
pub type Axes = Vec<(Dimension, usize)>;

/// Such as `XCC=8 INSTANCE=16`.
pub fn describe(axes: &Axes) -> String {
    axes.iter()
        .map(|(dimension, extent)| format!("{}={extent}", dimension.name()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The number of values along all the axes.
pub fn size(axes: &Axes) -> usize {
    axes.iter().fold(1, |product, (_, extent)| product.saturating_mul(*extent))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Block {
    pub id: u32,
    pub registers: u32,
    pub instances: Option<usize>,
    /// None if the GPU's topology is unknown.
    pub axes: Option<Axes>,
    /// `aqlprofile` or `built-in`.
    #[serde(skip, default = "asked_source")]
    pub source: &'static str,
}

impl Block {
    pub(super) fn set_instances(&mut self, instances: usize) {
        self.instances = Some(instances);
        let axes = self.axes.iter_mut().flatten();
        axes.filter(|axis| axis.0 == Dimension::Instance).for_each(|axis| axis.1 = instances);
    }
}

/// Only aqlprofile's blocks come from another process.
fn asked_source() -> &'static str {
    "aqlprofile"
}

/// The four figures that decide a GPU's dimensions. None of them is zero.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Topology {
    pub dies: u32,
    /// Over all dies.
    pub engines: u32,
    pub arrays_per_engine: u32,
    pub compute_units: u32,
}

impl Topology {
    pub(super) fn arrays(self) -> u32 {
        self.engines * self.arrays_per_engine
    }

    pub(super) fn wgps(self) -> usize {
        (self.compute_units / 2).div_ceil(self.arrays()).max(1) as usize
    }
}
