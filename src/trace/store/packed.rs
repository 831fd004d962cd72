//! A short column of integers, each stored as its distance from the least in as few bytes as fit.

use serde::{Deserialize, Serialize};

use crate::base::error::Result;
use crate::trace::event::batch::NULL;

#[derive(Serialize, Deserialize)]
pub struct Packed {
    least: i64,
    distances: Distances,
}

/// The greatest distance that a width holds stands for NULL.
#[derive(Serialize, Deserialize)]
enum Distances {
    /// All values are the least.
    Zero(usize),
    One(#[serde(with = "crate::base::spill::numbers")] Vec<u8>),
    Two(#[serde(with = "crate::base::spill::numbers")] Vec<u16>),
    Four(#[serde(with = "crate::base::spill::numbers")] Vec<u32>),
    Eight(#[serde(with = "crate::base::spill::numbers")] Vec<u64>),
}

fn narrow<T>(values: &[i64], least: i64, cast: impl Fn(u64) -> T) -> Result<Vec<T>> {
    let mut distances = Vec::new();
    distances.try_reserve_exact(values.len())?;
    let distance = |value: i64| if value == NULL { -1 } else { value.wrapping_sub(least) };
    distances.extend(values.iter().map(|value| cast(distance(*value) as u64)));
    Ok(distances)
}

fn widen<T: Copy + PartialEq + Into<u64>>(all: &[T], null: T, least: i64, into: &mut Vec<i64>) {
    into.extend(all.iter().map(|&distance| {
        if distance == null { NULL } else { least.wrapping_add(distance.into() as i64) }
    }));
}

impl Packed {
    pub fn new(values: &[i64]) -> Result<Self> {
        let first = values.first().copied().unwrap_or(NULL);
        // Without an exit after each value, the comparison uses vector instructions.
        let differences = |some: &[i64]| some.iter().fold(0, |bits, value| bits | (value ^ first));
        if values.chunks(64).all(|some| differences(some) == 0) {
            return Ok(Self { least: first, distances: Distances::Zero(values.len()) });
        }
        // Less one, NULL becomes the greatest number.
        let (below_least, most) = values.iter().fold((i64::MAX, NULL), |(least, most), value| {
            (least.min(value.wrapping_sub(1)), most.max(*value))
        });
        let least = below_least + 1;
        let distances = match most.abs_diff(least) {
            ..0xff => Distances::One(narrow(values, least, |distance| distance as u8)?),
            0xff..0xffff => Distances::Two(narrow(values, least, |distance| distance as u16)?),
            0xffff..0xffff_ffff => {
                Distances::Four(narrow(values, least, |distance| distance as u32)?)
            }
            _ => Distances::Eight(narrow(values, least, |distance| distance)?),
        };
        Ok(Self { least, distances })
    }

    /// Replaces the content of a list.
    pub fn unpack(&self, into: &mut Vec<i64>) {
        into.clear();
        match &self.distances {
            Distances::Zero(count) => into.resize(*count, self.least),
            Distances::One(all) => widen(all, u8::MAX, self.least, into),
            Distances::Two(all) => widen(all, u16::MAX, self.least, into),
            Distances::Four(all) => widen(all, u32::MAX, self.least, into),
            Distances::Eight(all) => widen(all, u64::MAX, self.least, into),
        }
    }

    /// Adds to every value. The sums must fit.
    pub fn shift(&mut self, by: i64) {
        self.least += by;
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match &self.distances {
                Distances::Zero(_) => 0,
                Distances::One(all) => all.len(),
                Distances::Two(all) => 2 * all.len(),
                Distances::Four(all) => 4 * all.len(),
                Distances::Eight(all) => 8 * all.len(),
            }
    }
}
