//! Readings of power, temperature, clocks and memory, which belong to no event.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What is read again and again.
#[derive(Serialize, Deserialize)]
pub struct Sensor {
    /// None for a reading of the host or the process.
    pub gpu: Option<i64>,
    pub name: Option<String>,
    pub unit: Option<String>,
}

impl Sensor {
    /// None for a figure that the device does not have, of which the SMI library sets every bit.
    pub fn reading(&self, value: f64) -> Option<f64> {
        const UNAVAILABLE: [f64; 3] = [u16::MAX as f64, u32::MAX as f64, u64::MAX as f64];
        // No true reading in these units is that large.
        let is_small = matches!(self.unit.as_deref(), Some("W" | "°C" | "%" | "MHz"));
        let unavailable = if is_small { &UNAVAILABLE[..] } else { &UNAVAILABLE[2..] };
        Some(value).filter(|value| !unavailable.contains(value))
    }
}

#[derive(Clone)]
pub struct Sample {
    /// Tells it from the others of its process.
    pub row: i64,
    pub sensor: Arc<Sensor>,
    pub time: i64,
    /// None if the device could not tell.
    pub value: Option<f64>,
}

/// For `#[serde(with)]`: readings with each sensor once.
pub mod sharing_sensors {
    use foldhash::HashMap;
    use serde::{Deserializer, Serializer};

    use super::{Arc, Deserialize, Sample, Sensor};

    /// A sensor is written with its first reading, and later ones have only its number.
    type Reading<S> = (usize, Option<S>, i64, i64, Option<f64>);

    pub fn serialize<S: Serializer>(samples: &[Sample], to: S) -> Result<S::Ok, S::Error> {
        let mut numbers = HashMap::default();
        to.collect_seq(samples.iter().map(|sample| -> Reading<&Sensor> {
            let next = numbers.len();
            let number = *numbers.entry(Arc::as_ptr(&sample.sensor)).or_insert(next);
            let sensor = (number == next).then_some(&*sample.sensor);
            (number, sensor, sample.row, sample.time, sample.value)
        }))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Sample>, D::Error> {
        let mut sensors = Vec::new();
        let sample = |(number, sensor, row, time, value): Reading<Arc<Sensor>>| {
            sensors.extend(sensor);
            Sample { row, sensor: sensors[number].clone(), time, value }
        };
        Ok(Vec::deserialize(from)?.into_iter().map(sample).collect())
    }
}
