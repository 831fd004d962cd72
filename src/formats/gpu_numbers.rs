//! Numbering the GPUs of a trace that does not list its agents.

use std::collections::{BTreeMap, BTreeSet};

use crate::trace::source::recorded_agent::RecordedAgent;

/// The values of `Field::Agent` for `GPU 0` and `CPU 0`. That of the node `Agent 4` is 4.
pub const FIRST_GPU: i64 = 1 << 32;
pub const FIRST_CPU: i64 = 2 << 32;

/// The agents of the keys that are known to be of GPUs. `known` gives the index of a node. Unless
/// every GPU has one, they are numbered from 0.
pub fn unlisted(
    gpus: &BTreeSet<i64>,
    known: impl Fn(i64) -> Option<i64>,
) -> BTreeMap<i64, RecordedAgent> {
    let index = |key: i64| {
        if (FIRST_GPU..FIRST_CPU).contains(&key) { Some(key - FIRST_GPU) } else { known(key) }
    };
    let are_known = gpus.iter().all(|key| index(*key).is_some());
    let agent = |(&key, position): (&i64, i64)| {
        let gpu = if are_known { index(key) } else { Some(position) };
        (key, RecordedAgent { kind: Some("GPU".into()), gpu, ..RecordedAgent::default() })
    };
    gpus.iter().zip(0..).map(agent).collect()
}
