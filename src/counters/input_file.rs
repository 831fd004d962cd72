//! Writing plans as an input file for `rocprofv3 -i`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::registers::{self, defined_name};
use super::set::Pass;
use super::{Catalog, plan};
use crate::base::error::{Result, bail};

/// A job for each pass. Where the GPUs' plans may differ, each name says which GPU it is for.
pub fn write(catalogs: &[Catalog], passes: &[Pass]) -> Result<Value> {
    let plans: Vec<_> =
        catalogs.iter().map(|catalog| planned(catalog, passes)).collect::<Result<_>>()?;
    let is_shared = plans.iter().all(|plan| *plan == plans[0])
        && passes.iter().flatten().all(|request| request.agent.is_none());
    let mut jobs = vec![Vec::new(); plans.iter().map(Vec::len).max().unwrap_or(0)];
    if jobs.is_empty() {
        bail!("expected at least one counter for this device, such as '@roofline', but found none");
    }
    for (catalog, plan) in catalogs.iter().zip(&plans).take(if is_shared { 1 } else { usize::MAX })
    {
        let gpu = catalog.agent.gpu.filter(|_| !is_shared);
        let qualifier = gpu.map_or(String::new(), |gpu| format!(":device={gpu}"));
        for (job, names) in jobs.iter_mut().zip(plan) {
            job.extend(names.iter().map(|name| format!("{name}{qualifier}")));
        }
    }
    Ok(json!({"jobs": Value::from_iter(jobs.iter().map(|names| json!({"pmc": names})))}))
}

/// rocprofv3 would skip `NAME[3]` as unknown, so it becomes `NAME`, which has every instance.
fn planned(catalog: &Catalog, passes: &[Pass]) -> Result<Vec<Vec<String>>> {
    let defined = |pass: &Vec<String>| {
        let (names, mut seen) =
            (pass.iter().map(|name| defined_name(catalog, name)), BTreeSet::new());
        names.filter(|name| seen.insert(*name)).map(String::from).collect()
    };
    Ok(plan::plan(catalog, &registers::resolve(catalog, passes)?)?.iter().map(defined).collect())
}
