//! One thread's value for each label that it meets, among perhaps millions that it does not.

use crate::base::error::Result;
use crate::base::memory::{Grow, consume};
use crate::trace::LabelId;

/// Labels whose values are found in one step.
const MOST_DIRECT: usize = 1 << 13;

#[derive(Default)]
pub struct ByLabel<T> {
    direct: Vec<T>,
    /// For each later label, its position in `others` counted from 1, or 0.
    places: Vec<u32>,
    others: Vec<(LabelId, T)>,
}

impl<T: Default> ByLabel<T> {
    #[inline]
    pub fn slot(&mut self, label: LabelId) -> Result<&mut T> {
        if (label as usize) < self.direct.len() {
            return Ok(&mut self.direct[label as usize]);
        }
        self.make_slot(label)
    }

    #[inline(never)]
    fn make_slot(&mut self, label: LabelId) -> Result<&mut T> {
        let Some(later) = (label as usize).checked_sub(MOST_DIRECT) else {
            return extend_to(&mut self.direct, label as usize);
        };
        let place = extend_to(&mut self.places, later)?;
        if *place == 0 {
            self.others.try_push((label, T::default()))?;
            *place = self.others.len() as u32;
        }
        Ok(&mut self.others[*place as usize - 1].1)
    }

    /// In no fixed order, and with default values for some labels that were never met.
    pub fn into_entries(self) -> impl Iterator<Item = (LabelId, T)> {
        (0..).zip(self.direct).chain(consume(self.others))
    }
}

fn extend_to<T: Default>(list: &mut Vec<T>, index: usize) -> Result<&mut T> {
    if index >= list.len() {
        list.try_reserve(index + 1 - list.len())?;
        list.resize_with(index + 1, T::default);
    }
    Ok(&mut list[index])
}
