//! The FLOPs of each step.

use super::anchors::Steps;
use crate::analysis::operators::calls::Calls;
use crate::analysis::operators::models::Family;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::trace::Reader;

#[derive(Clone, Copy, Default)]
pub struct Arithmetic {
    flops: f64,
    /// Their time at the peaks of their types. NaN if one of those is not known.
    ideal: f64,
    /// The time of kernels that multiply matrices, with FLOPs and without.
    modelled: f64,
    unmodelled: f64,
}

impl Arithmetic {
    /// By the number of the step, or nothing in a trace with no operators.
    pub fn of_steps(reader: &Reader, steps: &Steps, gpu: i64) -> Result<Vec<Self>> {
        let calls = Calls::read(reader)?;
        if calls.tasks.iter().all(|task| task.cost.flops.is_none()) {
            return Ok(Vec::new());
        }
        let (work, mut all) =
            (&calls.work, try_collect((0..steps.count() + 2).map(|_| Self::default()))?);
        let multiplies = |label| Family::named(reader.process.settings.category(label)).has_flops();
        let multiplies = try_collect(work.labels.iter().map(|label| multiplies(label)))?;
        for ((kernel, place), id) in steps.places(gpu, work.on(gpu)).zip(work.ids_on(gpu)) {
            let Some(own) = place.map(|place| &mut all[place]) else { continue };
            match calls.owner(id).and_then(|call| Some((call, calls.task(call).cost.flops?))) {
                Some((call, flops)) if calls.all[call].main == id => {
                    let ideal = calls.task(call).ideal.compute.unwrap_or(f64::NAN);
                    *own = own.plus(Self {
                        flops,
                        ideal,
                        modelled: calls.all[call].time,
                        unmodelled: 0.0,
                    });
                }
                None if multiplies[kernel.label as usize] => {
                    own.unmodelled += kernel.span.length() as f64
                }
                _ => {}
            }
        }
        Ok(all)
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            flops: self.flops + other.flops,
            ideal: self.ideal + other.ideal,
            modelled: self.modelled + other.modelled,
            unmodelled: self.unmodelled + other.unmodelled,
        }
    }

    /// None if most of that work has none.
    pub fn flops(self) -> Option<f64> {
        (self.modelled > self.unmodelled).then_some(self.flops)
    }

    pub fn percent_of_peak(self, time: f64) -> Option<f64> {
        self.flops().map(|_| 100.0 * self.ideal / time).filter(|percent| percent.is_finite())
    }
}
