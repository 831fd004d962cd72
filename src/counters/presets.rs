//! Names such as `@roofline`, which stand for the counters that answer a question on one GPU.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::set::{self, Pass, Request, requests_for};
use super::speed_of_light::counters;
use super::{Catalog, roofline};
use crate::base::error::{Result, bail};
use crate::base::text;

type Counters = fn(&str) -> Vec<&'static str>;

const COMPUTE: [&str; 5] =
    ["achieved_occupancy", "active_lanes", "vector_busy", "matrix_busy", "bank_conflicts"];

const PRESETS: [(&str, Counters); 9] = [
    ("@caches", |gpu| counters(gpu, |it| ["l1", "l2"].contains(&it.section))),
    ("@compute", |gpu| named(gpu, &COMPUTE)),
    ("@lds", |gpu| counters(gpu, |it| it.section == "lds" || it.name.contains("lds"))),
    ("@memory", |gpu| named(gpu, &["memory_bandwidth"])),
    ("@occupancy", |gpu| {
        [named(gpu, &["achieved_occupancy", "busy_cus"]), vec!["SQ_WAVES"]].concat()
    }),
    ("@overview", |gpu| {
        let memory = ["memory_bandwidth", "l2_hit_rate", "l2_bandwidth", "l1_bandwidth"];
        named(gpu, &[&COMPUTE[..], &memory].concat())
    }),
    ("@roofline", roofline::counters),
    ("@speed_of_light", |gpu| counters(gpu, |_| true)),
    ("@stalls", |gpu| counters(gpu, |it| it.name.starts_with("waiting") || it.name == "executing")),
];

/// Those of some metrics, in their order.
fn named(architecture: &str, metrics: &[&str]) -> Vec<&'static str> {
    metrics.iter().flat_map(|name| counters(architecture, |it| it.name == *name)).collect()
}

/// The counters of a preset that a GPU has.
fn names(catalog: &Catalog, preset: &str) -> Result<Vec<String>> {
    let architecture = catalog.agent.name.as_deref().unwrap_or_default();
    let (mut counters, mut seen) =
        (text::choose("a preset", preset, &PRESETS)?(architecture), BTreeSet::new());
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
