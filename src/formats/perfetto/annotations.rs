//! What an event's annotations say.

use serde_json::{Map, Value as Json};

use super::keys::Key;
use super::messages::{TrackEvent, Value};
use super::numbers::numbers;
use super::sequence::Sequence;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::call_arguments::{self, KEPT};
use crate::formats::gpu_numbers;
use crate::formats::store::{NameCache, Names};
use crate::trace::Field;

/// The annotations of one event.
#[derive(Default)]
pub struct Annotations {
    pub fields: Vec<(Field, i64)>,
    pub end: Option<i64>,
    /// The positions of those that are a kernel's counters.
    pub counters: Vec<usize>,
    pub is_converted: bool,
}

impl Annotations {
    #[inline]
    pub fn get(&self, field: Field) -> Option<i64> {
        self.fields.iter().find(|(own, _)| *own == field).map(|(_, value)| *value)
    }

    #[inline]
    pub fn read(
        &mut self,
        event: &TrackEvent,
        sequence: &Sequence,
        is_gpu_work: bool,
    ) -> Result<()> {
        self.fields.clear();
        self.counters.clear();
        self.fields.try_reserve(3 * event.annotations.len() + 4)?;
        (self.end, self.is_converted) = (None, false);
        let mut has_named_agent = false;
        for (position, annotation) in event.annotations.iter().enumerate() {
            let (Some(key), Some(value)) = (sequence.key(annotation), &annotation.value) else {
                continue;
            };
            let number = match value {
                Value::Unsigned(number) => i64::try_from(*number).ok(),
                Value::Signed(number) => Some(*number),
                _ => None,
            };
            match (key, number) {
                (Key::End, _) => self.end = number,
                (Key::Common(field), Some(number)) => self.fields.push((field, number)),
                _ if !is_gpu_work => {}
                (Key::Number(field) | Key::Agent(field), Some(number)) => {
                    self.fields.push((field, number))
                }
                (Key::Shape([x, y, z]), Some(product)) => {
                    self.fields.extend([(x, product), (y, 1), (z, 1)])
                }
                (Key::Shape(axes), None) => {
                    self.fields.extend(
                        axes.into_iter().zip(numbers(sequence.text(value).unwrap_or_default())),
                    );
                }
                (Key::Agent(field), None) => {
                    has_named_agent = true;
                    self.fields
                        .extend(sequence.text(value).and_then(agent).map(|key| (field, key)));
                }
                (Key::Kind, None) => self.is_converted = true,
                (Key::Other, None) if matches!(value, Value::Real(_)) => {
                    self.counters.try_push(position)?
                }
                _ => {}
            }
        }
        // The versions of rocprofv3 that name agents write one less than their other files have.
        if has_named_agent && !self.is_converted {
            let queues = self.fields.iter_mut().filter(|(field, _)| *field == Field::Queue);
            queues.for_each(|(_, queue)| *queue = queue.saturating_add(1));
        }
        Ok(())
    }
}

/// The key of `Agent-4`, `GPU-0` or `CPU-0`.
fn agent(text: &[u8]) -> Option<i64> {
    let first = match text {
        [b'G', b'P', b'U', ..] => gpu_numbers::FIRST_GPU,
        [b'C', b'P', b'U', ..] => gpu_numbers::FIRST_CPU,
        _ => 0,
    };
    numbers(text).next()?.checked_add(first)
}

/// rocprof-sys's arguments of calls.
#[derive(Default)]
pub struct Arguments {
    /// Names and values, each ended by a zero.
    written: Vec<u8>,
    known: NameCache<i64>,
}

impl Arguments {
    /// The value of `Field::Arguments`.
    pub fn read(
        &mut self,
        event: &TrackEvent,
        sequence: &Sequence,
        names: &Names,
    ) -> Result<Option<i64>> {
        let Self { written, known } = self;
        written.clear();
        for annotation in &event.annotations {
            let text = annotation.value.as_ref().and_then(|value| sequence.text(value));
            // A call's own `kind` is that of a copy. `rocpd convert` writes the category there.
            let is_kept = |(key, _): &(Key, _)| match key {
                Key::Kind => {
                    text.is_some_and(|text| text.first().is_some_and(|it| !it.is_ascii_uppercase()))
                }
                key => matches!(key, Key::Argument),
            };
            if let Some(((_, name), text)) =
                text.and_then(|_| sequence.named_key(annotation)).filter(is_kept).zip(text)
            {
                [name, b"\0", text, b"\0"].iter().for_each(|part| written.extend(*part));
                Names::check(written)?;
            }
        }
        let intern = || {
            let (mut object, text) = (Map::new(), String::from_utf8_lossy(written));
            let mut parts = text.split('\0');
            while let Some((name, value)) = parts.next().zip(parts.next()) {
                if KEPT.contains(&name) {
                    call_arguments::add(&mut object, name, value.into());
                }
            }
            names.arguments_key(&Json::from(object).to_string())
        };
        (!written.is_empty()).then(|| known.get(written, intern)).transpose()
    }
}
