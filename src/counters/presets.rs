//! Names such as `@roofline`, which stand for the counters that answer a question on one GPU.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::set::{self, Pass, Request, requests_for};
use super::{Catalog, roofline};
use crate::base::error::{Result, bail};
use crate::base::text;

#[derive(Clone, Copy)]
enum Preset {
    Compute,
    Memory,
    Overview,
    Roofline,
}

const PRESETS: [(&str, Preset); 4] = [
    ("@compute", Preset::Compute),
    ("@memory", Preset::Memory),
    ("@overview", Preset::Overview),
    ("@roofline", Preset::Roofline),
];

/// Resident waves and active lanes, which are not figures of the roofline.
const WAVES_AND_LANES: [[&str; 2]; 2] =
    [["SQ_WAVE_CYCLES", "SQ_BUSY_CU_CYCLES"], ["SQ_THREAD_CYCLES_VALU", "SQ_ACTIVE_INST_VALU"]];

impl Preset {
    fn counters(self, catalog: &Catalog) -> Vec<&'static str> {
        let architecture = catalog.agent.name.as_deref().unwrap_or_default();
        let figures = |wanted: &[&str]| -> Vec<_> {
            let formulas = roofline::formulas(architecture);
            let preferred = |figure: &&str| formulas.iter().find(|own| own.figure == *figure);
            wanted.iter().filter_map(preferred).flat_map(roofline::Formula::counters).collect()
        };
        match self {
            Self::Compute => {
                let pairs = WAVES_AND_LANES.iter();
                let known = pairs.filter(|pair| pair.iter().all(|name| catalog.knows(name)));
                let busy = figures(&["vector_busy", "matrix_busy", "lds_conflicts"]);
                known.flatten().copied().chain(busy).collect()
            }
            Self::Memory => figures(&["read_bytes", "written_bytes"]),
            Self::Overview => {
                let caches = figures(&["l2_hits", "l2_bytes", "l1_bytes"]);
                [Self::Compute.counters(catalog), Self::Memory.counters(catalog), caches].concat()
            }
            Self::Roofline => roofline::counters(architecture),
        }
    }
}

/// The counters of a preset that a GPU has.
fn names(catalog: &Catalog, preset: &str) -> Result<Vec<String>> {
    let (mut counters, mut seen) =
        (text::choose("a preset", preset, &PRESETS)?.counters(catalog), BTreeSet::new());
    counters.retain(|name| catalog.knows(name) && seen.insert(*name));
    if counters.is_empty() {
        bail!(
            "{} has none of the counters of {}; rocprof_counters lists those that it has",
            catalog.agent.title(),
            text::quote(preset)
        );
    }
    // A sum is one value in the trace, where a cache's counter is a hundred or more.
    let summed = |name: &str| {
        Some(format!("{name}_sum")).filter(|sum| catalog.knows(sum)).unwrap_or(name.into())
    };
    Ok(counters.into_iter().map(summed).collect())
}

/// A set with the counters of this GPU in place of each preset.
pub fn expand<'a>(catalog: &Catalog, passes: &'a [Pass]) -> Result<Cow<'a, [Pass]>> {
    let is_preset = |request: &Request| request.name.starts_with('@');
    if !passes.iter().flatten().any(is_preset) {
        return Ok(passes.into());
    }
    let (mut expanded, mut count) = (Vec::new(), 0);
    for pass in passes {
        let mut own = Pass::new();
        for request in requests_for(catalog, pass) {
            if is_preset(request) {
                let names = names(catalog, &request.name)?;
                own.extend(names.into_iter().map(|name| Request { name, agent: request.agent }));
            } else {
                own.push(request.clone());
            }
            set::check_count(count + own.len())?;
        }
        count += own.len();
        expanded.push(own);
    }
    Ok(expanded.into())
}
