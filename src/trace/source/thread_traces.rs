//! Thread traces: how long each instruction took in some waves of one dispatch.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::trace::Label;

/// Its figures are sums over the waves, in cycles.
#[derive(Clone, Default)]
pub struct Instruction {
    pub kernel: Option<Arc<Label>>,
    pub offset: Option<i64>,
    pub text: Option<Arc<str>>,
    pub source: Option<Arc<str>>,
    pub hits: i64,
    pub latency: i64,
    pub stall: i64,
    pub idle: i64,
    /// The texts of those that it waits for.
    pub waits_for: Option<Vec<Arc<str>>>,
}

#[derive(Default)]
pub struct Listing {
    /// Those that ran.
    pub instructions: Vec<Instruction>,
    /// What is wrong with each file that was left out.
    pub damage: Vec<String>,
}

/// Files that are parsed only when they are asked for.
pub trait ThreadTrace: Send + Sync {
    fn dispatch_id(&self) -> Option<i64>;
    /// Changes whenever their content may have.
    fn serial(&self) -> u64;
    /// The waits take reading every wave.
    fn read(&self, with_waits: bool, workers: &Workers) -> Result<Listing>;
}
