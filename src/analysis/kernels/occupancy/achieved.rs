//! The waves that a busy SIMD held on average, by the hardware's counters.

use foldhash::HashMap;

use crate::base::error::Result;
use crate::trace::Reader;

/// The dividend and the divisor.
const COUNTERS: [&str; 2] = ["SQ_WAVE_CYCLES", "SQ_BUSY_CU_CYCLES"];

/// The counters of some dispatches. Integers, so that the order of adding does not matter.
#[derive(Clone, Copy, Default)]
pub struct Cycles {
    /// The sums over the dispatches that have both.
    together: [i128; 2],
    /// For each, the sum over the dispatches that lack the other, and their number.
    apart: [(i128, u64); 2],
}

impl Cycles {
    /// By the row of each dispatch that has either counter.
    pub fn read(reader: &Reader) -> Result<HashMap<i64, [Option<i64>; 2]>> {
        let place = |name: Option<&str>| {
            COUNTERS.iter().position(|own| Some(*own) == name.map(|it| it.trim_end_matches("_sum")))
        };
        let mut by_row = HashMap::default();
        let definitions = reader.source.counter_definitions()?;
        if definitions.values().all(|counter| place(counter.name.as_deref()).is_none()) {
            return Ok(by_row);
        }
        let collected = reader.counter_values()?;
        let places: Vec<_> = collected.names.iter().map(|name| place(name.as_deref())).collect();
        by_row.try_reserve(collected.dispatches.len())?;
        for dispatch in &collected.dispatches {
            for reading in &collected.readings[dispatch.readings.clone()] {
                if let Some(place) = places[reading.counter] {
                    let sum: f64 = collected.values(reading).iter().sum();
                    by_row.entry(dispatch.rowid).or_default()[place] = Some(sum as i64);
                }
            }
        }
        Ok(by_row)
    }

    pub fn of(counted: [Option<i64>; 2]) -> Self {
        match counted {
            [Some(waves), Some(busy)] => {
                Self { together: [waves.into(), busy.into()], ..Self::default() }
            }
            _ => {
                let apart = counted.map(|value| value.map_or((0, 0), |value| (value.into(), 1)));
                Self { apart, ..Self::default() }
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        for place in 0..2 {
            self.together[place] += other.together[place];
            self.apart[place].0 += other.apart[place].0;
            self.apart[place].1 += other.apart[place].1;
        }
    }

    /// Counters from separate passes are compared by their means.
    pub fn waves_per_simd(&self) -> Option<f64> {
        let [waves, busy] = match self.together {
            [_, 0] => self.apart.map(|(sum, count)| sum as f64 / count as f64),
            sums => sums.map(|sum| sum as f64),
        };
        Some(waves / busy).filter(|ratio| ratio.is_finite() && *ratio > 0.0)
    }
}
