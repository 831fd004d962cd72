//! What a cursor remembers of its scans, and when it begins to keep rows.
//!
//! SQLite builds no index on a virtual table, and scans it again for each outer row. Nor does it
//! say that a scan is one of many, or which of its values will change. So a cursor watches: values
//! that stay the same filter the rows that it keeps, and it indexes those rows for the others. If
//! one of the former changes after all, the rows are made again, which happens once for each term.

use std::hash::Hash;
use std::rc::Rc;

use foldhash::HashMap;

use super::kept::Kept;
use super::key::{Bound, bound};
use super::plan::{MOST_TERMS, Plan, Terms};
use super::request::Memo;
use super::scan::{Scan, Source};
use super::{Description, Request};
use crate::base::error::Result;
use crate::sqlite::Value;

/// Scans of a streamed table that differ in no id or time, before its rows are kept. A short `IN`
/// list stays streamed.
const SCANS_BEFORE_KEEPING: usize = 4;
/// New sets of arguments after which those that did not come back are forgotten.
const MOST_PASSING_ARGUMENTS: usize = 256;

/// The values that SQLite gives a scan: the arguments, then one for each term.
pub type Values<'a> = &'a dyn Fn(usize) -> Value<'a>;
type Bounds = [Bound; MOST_TERMS];

/// Where the rows of one scan come from.
pub enum Found {
    Nothing,
    Scan(Box<dyn Scan>),
    Kept(Rc<Kept>, super::kept::Matches),
}

/// A map whose latest entry is found without making its key.
struct Recent<K, V> {
    latest: Option<(K, V)>,
    others: HashMap<K, V>,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    fn new() -> Self {
        Self { latest: None, others: HashMap::default() }
    }

    #[inline]
    fn entry(
        &mut self,
        is_key: impl FnOnce(&K) -> bool,
        key: impl FnOnce() -> K,
        fresh: impl FnOnce(&K) -> V,
    ) -> Result<&mut V> {
        if !self.latest.as_ref().is_some_and(|(key, _)| is_key(key)) {
            let key = key();
            let value = self.others.remove(&key).unwrap_or_else(|| fresh(&key));
            self.others.try_reserve(1)?;
            self.others.extend(self.latest.replace((key, value)));
        }
        Ok(&mut self.latest.as_mut().expect("it was just set").1)
    }
}

/// The scans with one plan.
pub struct History {
    plan: Plan,
    memo: Memo,
    generation: u64,
    calls: Recent<Vec<Value<'static>>, Call>,
    forget_at: usize,
}

/// The scans with one set of arguments.
struct Call {
    request: Rc<Request>,
    scans: usize,
    /// The terms whose value has changed within a partition.
    varying: Terms,
    is_keeping: bool,
    partitions: Recent<Bound, Part>,
}

/// The scans with one value of the partition column, or with none.
struct Part {
    scans: usize,
    first_bounds: Bounds,
    listed: Option<Box<dyn Scan>>,
    kept: Option<Rc<Kept>>,
}

impl History {
    pub fn new(plan: Plan, memo: Memo) -> Self {
        Self { plan, memo, generation: 0, calls: Recent::new(), forget_at: MOST_PASSING_ARGUMENTS }
    }

    /// Begins a scan, and gives its arguments. `is_nested` if another table is being read.
    #[inline]
    pub fn find(
        &mut self,
        (table, source): (&Description, &Rc<dyn Source>),
        values: Values,
        is_nested: bool,
    ) -> Result<(&Rc<Request>, Found)> {
        self.forget(source.settings().generation());
        let plan = &self.plan;
        let call = self.calls.entry(
            |known| known.iter().enumerate().all(|(place, known)| *known == values(place)),
            || (0..plan.arguments.len()).map(|place| values(place).into_owned()).collect(),
            |arguments| Call {
                request: Rc::new(plan.request(table, arguments, self.memo.clone())),
                scans: 0,
                varying: 0,
                is_keeping: is_nested && plan.joined_ids != 0,
                partitions: Recent::new(),
            },
        )?;
        let found = call.find(plan, (table, source), values)?;
        Ok((&call.request, found))
    }

    #[inline]
    fn forget(&mut self, generation: u64) {
        if self.generation != generation {
            (self.generation, self.calls) = (generation, Recent::new());
        }
        if self.calls.others.len() >= self.forget_at {
            self.calls.others.retain(|_, call| call.scans > SCANS_BEFORE_KEEPING);
            self.forget_at = 2 * self.calls.others.len() + MOST_PASSING_ARGUMENTS;
        }
    }
}

impl Call {
    #[inline]
    fn find(
        &mut self,
        plan: &Plan,
        (table, source): (&Description, &Rc<dyn Source>),
        values: Values,
    ) -> Result<Found> {
        let value = |place| values(plan.arguments.len() + place);
        let mut bounds = [Bound::Unknown; MOST_TERMS];
        for (place, term) in plan.terms.iter().enumerate() {
            let Some(bound) = bound(term.kind, term.operator, &value(place)) else {
                return Ok(Found::Nothing);
            };
            bounds[place] = bound;
        }
        let partition = plan.partition.map_or(Bound::Unknown, |place| bounds[place]);
        let fresh = |_: &Bound| Part { scans: 0, first_bounds: bounds, listed: None, kept: None };
        let part = self.partitions.entry(|known| *known == partition, || partition, fresh)?;
        for (place, first) in part.first_bounds[..plan.terms.len()].iter().enumerate() {
            self.varying |= Terms::from(*first != bounds[place]) << place;
        }
        self.scans += 1;
        part.scans += 1;
        if let Some(kept) = part.kept.as_ref().filter(|kept| self.varying & !kept.indexed == 0) {
            return Ok(Found::Kept(kept.clone(), kept.matches(&bounds)));
        }

        part.kept = None;
        let is_patient = table.is_streamed && self.varying & plan.selective == 0;
        self.is_keeping |= part.scans > if is_patient { SCANS_BEFORE_KEEPING } else { 1 };
        let indexed = if self.is_keeping { self.varying | plan.joined_ids } else { 0 };
        let scan = match part.listed.as_ref().and_then(|listed| listed.again()) {
            Some(scan) => scan,
            None => {
                let mut request = Request::clone(&self.request);
                for (place, term) in plan.terms.iter().enumerate() {
                    let is_fixed = table.is_streamed && indexed >> place & 1 == 0;
                    if is_fixed || plan.partition == Some(place) {
                        let name = table.columns[term.column].name;
                        request.constrain(name, term, bounds[place], value(place));
                    }
                }
                source.clone().scan(&request)?
            }
        };
        part.listed = scan.again();
        if !self.is_keeping {
            return Ok(Found::Scan(scan));
        }
        let kept = part.kept.insert(Rc::new(Kept::new(scan, plan, &bounds, indexed)?));
        Ok(Found::Kept(kept.clone(), kept.matches(&bounds)))
    }
}
