//! What the scans that build the model have in common.

use std::hash::Hash;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::base::sync::lock;
use crate::trace::{Batch, Kind, Query};

/// Lets an analysis see the events that a scan reads anyway, so that they are decoded once.
pub trait Tap: Sync {
    /// Called once, as the scan of a kind begins. It adds the fields that it needs.
    fn begin(&self, query: Query) -> Query;

    fn visit(&self, kind: Kind, batch: &Batch) -> Result<()>;
}

/// Nobody is looking.
impl Tap for () {
    fn begin(&self, query: Query) -> Query {
        query
    }

    fn visit(&self, _: Kind, _: &Batch) -> Result<()> {
        Ok(())
    }
}

/// Numbers keys from 0, in the order in which the threads of a scan meet them.
pub struct Numbers<K>(Mutex<HashMap<K, u32>>);

/// The numbers that one thread has met, and the last of them.
pub struct Met<K>(HashMap<K, u32>, Option<(K, u32)>);

impl<K> Default for Met<K> {
    fn default() -> Self {
        Self(HashMap::default(), None)
    }
}

impl<K: Copy + Eq + Hash> Numbers<K> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    #[inline]
    pub fn of(&self, key: K, met: &mut Met<K>) -> Result<u32> {
        match met.1 {
            Some((last, number)) if last == key => Ok(number),
            _ => self.look_up(key, met),
        }
    }

    fn look_up(&self, key: K, met: &mut Met<K>) -> Result<u32> {
        if !met.0.contains_key(&key) {
            let all = &mut *lock(&self.0);
            let next = all.len() as u32;
            all.try_reserve(1).and(met.0.try_reserve(1))?;
            met.0.insert(key, *all.entry(key).or_insert(next));
        }
        Ok(met.1.insert((key, met.0[&key])).1)
    }

    /// By number.
    pub fn keys(&self) -> Result<Vec<K>> {
        let mut keys = try_collect(lock(&self.0).iter().map(|(key, number)| (*number, *key)))?;
        keys.sort_unstable_by_key(|(number, _)| *number);
        try_collect(keys.into_iter().map(|(_, key)| key))
    }
}
