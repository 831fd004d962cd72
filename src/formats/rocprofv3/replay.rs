//! Kernel replay runs a dispatch once for each group of counters, and traces every run under the
//! dispatch's one id.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::formats::store::{Record, Recorded};
use crate::trace::{Field, Kind};

/// Keeps the earliest run of each dispatch.
pub fn drop_replays(recorded: &mut Recorded) -> Result<()> {
    if recorded.counters.is_empty() {
        return Ok(());
    }
    let identity = |kernel: &Record| {
        Some((kernel.get(Field::DispatchId)?, kernel.get(Field::Agent), kernel.label()))
    };
    let (mut earliest, mut runs) = (HashMap::default(), 0);
    recorded.events.for_each(Kind::Kernel, |kernel| {
        let Some(identity) = identity(kernel) else { return Ok(()) };
        earliest.try_reserve(1)?;
        let known = earliest.entry(identity).or_insert(kernel.span());
        *known = kernel.span().min(*known);
        runs += 1;
        Ok(())
    })?;
    if runs == earliest.len() {
        return Ok(());
    }
    recorded.events.retain(Kind::Kernel, |kernel| {
        identity(kernel).is_none_or(|identity| {
            earliest.get(&identity) == Some(&kernel.span()) && earliest.remove(&identity).is_some()
        })
    })
}
