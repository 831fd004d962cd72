//! How many of each block's registers a pass needs.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::expression::Resolution;
use super::set::{Pass, requests_for};
use super::{Catalog, Hardware, presets};
use crate::base::error::{Result, error};
use crate::base::text;
use crate::device::block_rules;

/// The ways in which a pass counts one basic counter.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Modes(u8);

impl Modes {
    pub fn of(accumulation: Option<Resolution>) -> Self {
        Self(accumulation.map_or(1, |resolution| 2 << resolution as u8))
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Each resolution takes the counter and an accumulator, and a plain use shares one of those.
    pub fn registers(self) -> u32 {
        (2 * (self.0 >> 1).count_ones()).max(u32::from(self.0 & 1))
    }
}

pub struct Usage {
    pub block: Arc<str>,
    pub needed: u32,
    pub available: u32,
    pub hardware: Vec<Hardware>,
}

/// The name without the `[3]` with which older files ask for one instance, unless it is defined
/// with it.
pub fn defined_name<'a>(catalog: &Catalog, name: &'a str) -> &'a str {
    let indexed = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
    indexed
        .filter(|(_, index)| index.parse::<u32>().is_ok() && !catalog.knows(name))
        .map_or(name, |(name, _)| name)
}

/// A set with its presets expanded. It fails with every name that a GPU lacks, so that all can be
/// corrected at once.
pub fn resolve<'a>(catalog: &Catalog, passes: &'a [Pass]) -> Result<Cow<'a, [Pass]>> {
    let passes = presets::expand(catalog, passes)?;
    let requests = passes.iter().flat_map(|pass| requests_for(catalog, pass));
    let mut seen = BTreeSet::new();
    let unknown: Vec<_> = requests
        .map(|request| defined_name(catalog, &request.name))
        .filter(|name| !catalog.knows(name) && seen.insert(*name))
        .collect();
    if unknown.is_empty() { Ok(passes) } else { Err(catalog.all_unknown(&unknown)) }
}

/// What some hardware counters need of each block. They fit if no block needs more than it has.
pub fn usage(catalog: &Catalog, hardware: &BTreeSet<Hardware>) -> Result<Vec<Usage>> {
    let hardware: Vec<_> = hardware.iter().cloned().collect();
    let mut rows = Vec::new();
    for members in hardware.chunk_by(|a, b| a.block == b.block) {
        let block = members[0].block.clone();
        let limits = catalog.block(&block).ok_or_else(|| {
            error!(
                "the registers of block {} on {} are unknown; set ROCM_PATH to a ROCm whose \
                aqlprofile knows this GPU",
                text::quote(&block),
                catalog.agent.title()
            )
        })?;
        let mut modes = BTreeMap::<_, Modes>::new();
        for member in members {
            let known = modes.entry(&member.name).or_default();
            *known = known.with(Modes::of(member.accumulation));
        }
        rows.push(Usage {
            block,
            needed: modes.values().map(|modes| modes.registers()).sum(),
            available: limits.registers,
            hardware: members.into(),
        });
    }
    let accumulated: Vec<_> =
        hardware.into_iter().filter(|member| member.accumulation.is_some()).collect();
    if !accumulated.is_empty() && !block_rules::can_accumulate(&catalog.agent) {
        rows.push(Usage {
            block: "SQ accumulators".into(),
            needed: accumulated.len() as u32,
            available: 0,
            hardware: accumulated,
        });
    }
    Ok(rows)
}

/// What one pass needs of each block of a GPU.
pub fn pass_usage(catalog: &Catalog, pass: &Pass) -> Result<Vec<Usage>> {
    let mut hardware = BTreeSet::new();
    for request in requests_for(catalog, pass) {
        hardware.extend(catalog.counter(defined_name(catalog, &request.name))?.hardware);
    }
    usage(catalog, &hardware)
}
