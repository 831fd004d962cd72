//! Regrouping counters into few passes.
//!
//! This is bin packing in which items share what they need, so no quick method is always best.
//! Each pass starts from one item, and then takes the item that shares most with it until
//! nothing fits. A few orders are tried, unless one reaches the bound that the fullest block sets.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::registers::{self, Modes, defined_name};
use super::set::{Pass, requests_for};
use super::{Catalog, Hardware};
use crate::base::error::{Result, bail};
use crate::base::text;

/// These sum the SQ counter that is programmed just before them.
pub const ACCUMULATORS: [&str; 2] = ["SQ_ACCUM_PREV", "SQ_ACCUM_PREV_HIRES"];

/// The size of an item that fills one block. It is the least common multiple of 1 to 8, so that
/// an item's share of a block with up to eight registers is a whole number.
const FULL_BLOCK: u32 = 840;
/// Later attempts add less than this to each size. At about half a block, it reorders items of
/// similar size, and still leaves the large ones first.
const MAX_JITTER: u64 = 400;
/// How many orders of the items are tried.
const ATTEMPTS: u64 = 6;
/// From this many items on only one order is tried, because an attempt takes quadratic time.
const SINGLE_ATTEMPT_FROM: usize = 2000;

/// Names that go into one pass, in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    names: Vec<String>,
    has_accumulator: bool,
}

/// A unit, with its blocks and basic counters numbered.
struct Item {
    /// The block, the basic counter, and how it is counted.
    needs: Vec<(usize, usize, Modes)>,
    /// The numbers of its names, if it has an accumulator. rocprofv3 drops a name that a pass
    /// repeats.
    exclusive: Vec<usize>,
}

/// The names of all passes, each once, except that an accumulator goes with each counter that
/// it follows.
fn units(catalog: &Catalog, passes: &[Pass]) -> Vec<Unit> {
    let mut units = Vec::<Unit>::new();
    for pass in passes {
        let mut last_sq = None::<usize>;
        for request in requests_for(catalog, pass) {
            let name = defined_name(catalog, &request.name);
            let has_accumulator = ACCUMULATORS.contains(&name);
            match last_sq.filter(|_| has_accumulator) {
                Some(unit) if units[unit].names.contains(&request.name) => {}
                Some(unit) => {
                    units[unit].names.push(request.name.clone());
                    units[unit].has_accumulator = true;
                }
                None => {
                    if catalog.block_of(name).is_some_and(|block| &**block == "SQ") {
                        last_sq = Some(units.len());
                    }
                    units.push(Unit { names: vec![request.name.clone()], has_accumulator });
                }
            }
        }
    }
    let joined: BTreeSet<_> = units
        .iter()
        .filter(|unit| unit.names.len() > 1)
        .map(|unit| unit.names[0].clone())
        .collect();
    let mut seen = BTreeSet::new();
    units.retain(|unit| {
        (unit.names.len() > 1 || !joined.contains(&unit.names[0])) && seen.insert(unit.clone())
    });
    units
}

fn number<K: Ord>(numbers: &mut BTreeMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

struct Packing {
    items: Vec<Item>,
    capacities: Vec<u32>,
    counters: usize,
}

impl Packing {
    fn new(catalog: &Catalog, units: &[Unit]) -> Result<Self> {
        let (mut blocks, mut counters, mut names) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let (mut items, mut capacities) = (Vec::new(), Vec::new());
        for unit in units {
            let mut hardware = BTreeSet::<Hardware>::new();
            for name in &unit.names {
                hardware.extend(catalog.counter(defined_name(catalog, name))?.hardware);
            }
            let mut needs = Vec::new();
            for usage in registers::usage(catalog, &hardware)? {
                if usage.needed > usage.available {
                    let (name, title) = (text::quote(&unit.names[0]), catalog.agent.title());
                    bail!(
                        "{name} fits in no pass on {title}: it needs {} of {}, which has {}; \
                            collect its inputs, and compute it with rocprof_metrics",
                        usage.needed,
                        usage.block,
                        usage.available
                    );
                }
                let block = number(&mut blocks, usage.block);
                capacities.resize(blocks.len(), usage.available);
                for same in usage.hardware.chunk_by(|a, b| a.name == b.name) {
                    let modes = same.iter().fold(Modes::default(), |modes, member| {
                        modes.with(Modes::of(member.accumulation))
                    });
                    needs.push((block, number(&mut counters, same[0].name.clone()), modes));
                }
            }
            let exclusive = unit
                .names
                .iter()
                .filter(|_| unit.has_accumulator)
                .map(|name| number(&mut names, name))
                .collect();
            items.push(Item { needs, exclusive });
        }
        Ok(Self { items, capacities, counters: counters.len() })
    }

    /// No plan has fewer passes than its fullest block needs.
    fn lower_bound(&self) -> usize {
        let mut all = Filling::new(self);
        self.items.iter().for_each(|item| all.add(item));
        all.used
            .iter()
            .zip(&self.capacities)
            .map(|(used, capacity)| used.div_ceil(*capacity) as usize)
            .max()
            .unwrap_or(0)
            .max(1)
    }

    /// The items of each pass. Of equally good items, the first in `waiting` is taken.
    fn pack(&self, mut waiting: Vec<usize>) -> Vec<Vec<usize>> {
        let mut passes = Vec::new();
        while !waiting.is_empty() {
            let (mut filling, mut pass, mut candidates) =
                (Filling::new(self), Vec::new(), waiting.clone());
            loop {
                let mut best = None::<(i64, usize)>;
                // What does not fit now never will in this pass.
                candidates.retain(|&item| {
                    let score = filling
                        .score(self, &self.items[item])
                        .filter(|_| pass.last() != Some(&item));
                    best = best
                        .filter(|(best, _)| Some(*best) >= score)
                        .or(score.map(|score| (score, item)));
                    score.is_some()
                });
                let Some((_, item)) = best else { break };
                filling.add(&self.items[item]);
                pass.push(item);
            }
            pass.sort_unstable();
            waiting.retain(|item| pass.binary_search(item).is_err());
            passes.push(pass);
        }
        passes
    }
}

/// A pass that is being filled.
struct Filling {
    used: Vec<u32>,
    modes: Vec<Modes>,
    exclusive: Vec<usize>,
}

impl Filling {
    fn new(packing: &Packing) -> Self {
        Self {
            used: vec![0; packing.capacities.len()],
            modes: vec![Modes::default(); packing.counters],
            exclusive: Vec::new(),
        }
    }

    fn extra(&self, &(_, counter, modes): &(usize, usize, Modes)) -> u32 {
        self.modes[counter].with(modes).registers() - self.modes[counter].registers()
    }

    /// How much an item shares with the pass, or None if it does not fit.
    fn score(&self, packing: &Packing, item: &Item) -> Option<i64> {
        let (mut alone, mut extra) = (0, 0);
        for needs in item.needs.chunk_by(|a, b| a.0 == b.0) {
            let (block, more) =
                (needs[0].0, needs.iter().map(|need| self.extra(need)).sum::<u32>());
            if self.used[block] + more > packing.capacities[block] {
                return None;
            }
            alone += needs.iter().map(|(.., modes)| modes.registers()).sum::<u32>();
            extra += more;
        }
        let score = if extra == 0 { i64::MAX } else { i64::from(100 * (alone - extra) / alone) };
        item.exclusive.iter().all(|name| !self.exclusive.contains(name)).then_some(score)
    }

    fn add(&mut self, item: &Item) {
        for need @ &(block, counter, modes) in &item.needs {
            self.used[block] += self.extra(need);
            self.modes[counter] = self.modes[counter].with(modes);
        }
        self.exclusive.extend(&item.exclusive);
    }
}

/// The names of each pass, in the order in which to request them.
pub fn plan(catalog: &Catalog, passes: &[Pass]) -> Result<Vec<Vec<String>>> {
    let units = units(catalog, passes);
    let packing = Packing::new(catalog, &units)?;
    let (bound, mut best) = (packing.lower_bound(), None::<Vec<Vec<usize>>>);
    let size = |item: &Item| {
        item.needs
            .iter()
            .map(|(block, _, modes)| FULL_BLOCK * modes.registers() / packing.capacities[*block])
            .sum::<u32>()
    };
    let attempts = if units.len() < SINGLE_ATTEMPT_FROM { ATTEMPTS } else { 1 };
    for attempt in 0..attempts {
        let mut order: Vec<_> = (0..units.len()).collect();
        let jitter = |item: usize| {
            if attempt == 0 {
                0
            } else {
                FixedState::with_seed(attempt).hash_one(item) % MAX_JITTER
            }
        };
        order.sort_by_cached_key(|&item| {
            (
                packing.items[item].exclusive.is_empty(),
                Reverse(u64::from(size(&packing.items[item])) + jitter(item)),
            )
        });
        let packed = packing.pack(order);
        if best.as_ref().is_none_or(|best| packed.len() < best.len())
            && best.insert(packed).len() <= bound
        {
            break;
        }
    }
    let names = |mut pass: Vec<usize>| {
        // Accumulators go first, so that nothing comes between them and their counters, and one
        // that follows no counter goes before all.
        pass.sort_by_key(|&item| {
            (!ACCUMULATORS.contains(&&*units[item].names[0]), !units[item].has_accumulator)
        });
        pass.into_iter().flat_map(|item| units[item].names.clone()).collect()
    };
    Ok(best.unwrap_or_default().into_iter().map(names).collect())
}
