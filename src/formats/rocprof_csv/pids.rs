//! Whose a dispatch is if its cell for the pid is empty.

use std::hash::Hash;

use foldhash::HashMap;

use super::layout::FIELDS;
use super::rows::{Dispatch, Parsed};
use crate::base::error::{Result, bail};
use crate::trace::Field;

/// Fails if it may be that of several processes.
pub fn fill_in(pieces: &mut [Parsed]) -> Result<()> {
    if dispatches(pieces).all(|it| it.pid.is_some())
        || dispatches(pieces).all(|it| it.pid.is_none())
    {
        return Ok(());
    }
    let thread = FIELDS.iter().position(|(field, _)| *field == Field::Thread);
    take_from_others(pieces, |_| Some(()))?;
    take_from_others(pieces, |dispatch| dispatch.fields[thread?])?;
    // The long layout has a row for each counter of a dispatch.
    take_from_others(pieces, |dispatch| Some((dispatch.fields, dispatch.span)))?;
    if let Some(number) = dispatches(pieces).find(|it| it.pid.is_none()).and_then(|it| it.fields[0])
    {
        bail!(
            "dispatch {number} has no pid, and the file holds several processes; fill in its pid, \
             or remove the row"
        );
    }
    Ok(())
}

fn dispatches(pieces: &[Parsed]) -> impl Iterator<Item = &Dispatch> {
    pieces.iter().flat_map(|piece| &piece.dispatches).map(|(dispatch, _)| dispatch)
}

/// Gives a dispatch the pid of those with the same key, if they agree.
fn take_from_others<K: Hash + Eq>(
    pieces: &mut [Parsed],
    key: impl Fn(&Dispatch) -> Option<K>,
) -> Result<()> {
    let mut pids = HashMap::default();
    for (key, pid) in dispatches(pieces).filter_map(|it| key(it).zip(it.pid)) {
        pids.try_reserve(1)?;
        let only = pids.entry(key).or_insert(Some(pid));
        *only = only.filter(|only| *only == pid);
    }
    for (dispatch, _) in pieces.iter_mut().flat_map(|piece| &mut piece.dispatches) {
        dispatch.pid = dispatch.pid.or_else(|| *pids.get(&key(dispatch)?)?);
    }
    Ok(())
}
