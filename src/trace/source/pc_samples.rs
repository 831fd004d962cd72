//! Samples of the program counter: where waves were, and why they did not issue.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::trace::{Label, Span};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Method {
    HostTrap,
    Stochastic,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::HostTrap => "host_trap",
            Self::Stochastic => "stochastic",
        }
    }
}

/// What many samples have in common: an instruction, and what became of it.
#[derive(Serialize, Deserialize)]
pub struct Site {
    pub method: Method,
    /// The kernel whose code begins last before the instruction, and the bytes from there.
    pub symbol: Option<(Arc<Label>, i64)>,
    pub instruction: Option<Arc<str>>,
    pub source: Option<Arc<str>>,
    pub issued: Option<bool>,
    pub instruction_type: Option<Arc<str>>,
    /// None if it issued.
    pub stall_reason: Option<Arc<str>>,
}

impl Site {
    /// The kernel of a sample whose dispatch ran this one, and the offset in it.
    pub fn place<'a>(
        &'a self,
        dispatched: Option<&'a Arc<Label>>,
    ) -> (Option<&'a Arc<Label>>, Option<i64>) {
        let Some((symbol, offset)) = &self.symbol else { return (dispatched, None) };
        let kernel = dispatched.unwrap_or(symbol);
        let is_same = kernel.name == symbol.name
            || (kernel.mangled_name.is_some() && kernel.mangled_name == symbol.mangled_name);
        (Some(kernel), is_same.then_some(*offset))
    }
}

#[derive(Clone, Copy)]
pub struct PcSample {
    pub time: i64,
    pub dispatch_id: Option<i64>,
    /// Its position in `PcSamples::sites`.
    pub site: usize,
    pub active_lanes: Option<i64>,
}

/// The samples of one process, in the order of recording.
pub trait PcSamples: Send + Sync {
    fn sites(&self) -> &[Arc<Site>];
    fn chunks(&self) -> usize;
    fn chunk(&self, index: usize) -> Vec<PcSample>;
}

/// Files that are parsed only when their samples are asked for.
pub trait PcSampleOpener: Send + Sync {
    fn open(&self, workers: &Workers) -> Result<Arc<dyn PcSamples>>;
}

/// Where the samples of a process are.
#[derive(Clone)]
pub struct PcSampleFiles {
    pub opener: Arc<dyn PcSampleOpener>,
    /// Changes whenever their content may have.
    pub serial: u64,
    /// False if only parsing a whole trace can tell whether there are any.
    pub is_certain: bool,
    /// Whether they lie beside the recording, and are no part of it.
    pub is_beside: bool,
}

impl PcSampleFiles {
    /// From the first sample to the last.
    pub(in crate::trace) fn extent(&self, workers: &Workers) -> Result<Option<Span>> {
        let (samples, mut extent) = (self.opener.open(workers)?, None);
        for chunk in (0..samples.chunks()).map(|index| samples.chunk(index)) {
            workers.advance(chunk.len())?;
            chunk.iter().for_each(|it| Span { start: it.time, end: it.time }.widen(&mut extent));
        }
        Ok(extent)
    }
}
