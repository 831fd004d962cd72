//! The arguments that are kept: operators' inputs, and what a collective moved.

use serde_json::{Map, Value};

use crate::base::error::Result;
use crate::formats::store::{NameCache, Names};
use crate::storage::json::Cursor;

/// No id of a single event is among them, so that most events share their arguments with others.
const KEPT: [&str; 19] = [
    "Input Dims",
    "Input type",
    "Input Strides",
    "Concrete Inputs",
    "Collective name",
    "In msg nelems",
    "Out msg nelems",
    "In split size",
    "Out split size",
    "dtype",
    "Group size",
    "Process Group Name",
    "Process Group Description",
    "Process Group Ranks",
    "Global rank start",
    "Global rank stride",
    "Rank",
    "Src Rank",
    "Dst Rank",
];
const CONCRETE_INPUTS: usize = 3;
/// The keys from here on are those of a collective.
const COLLECTIVE_NAME: usize = 4;

/// Those of one event at a time.
#[derive(Default)]
pub struct Arguments {
    texts: [Vec<u8>; KEPT.len()],
    /// A bit for each key that the event has.
    present: u32,
    joined: Vec<u8>,
    known: NameCache<i64>,
}

impl Arguments {
    pub fn clear(&mut self) {
        self.present = 0;
    }

    pub fn offer(&mut self, key: &[u8], value: &[u8]) {
        if let Some(place) = KEPT.iter().position(|kept| kept.as_bytes() == key) {
            value.clone_into(&mut self.texts[place]);
            self.present |= 1 << place;
        }
    }

    /// The value of `Field::Arguments`.
    pub fn key(&mut self, names: &Names) -> Result<Option<i64>> {
        // A collective's concrete inputs hold its sequence number.
        let is_collective = self.present >> COLLECTIVE_NAME & 1 == 1;
        let wanted =
            if is_collective { !(1 << CONCRETE_INPUTS) } else { (1 << COLLECTIVE_NAME) - 1 };
        let present = self.present & wanted;
        if present == 0 {
            return Ok(None);
        }
        let places = || (0..KEPT.len()).filter(|place| present >> place & 1 == 1);
        self.joined.clear();
        self.joined.extend(present.to_le_bytes());
        for place in places() {
            self.joined.extend(&self.texts[place]);
            self.joined.push(b',');
        }
        let member =
            |place: usize| Ok((KEPT[place].into(), Cursor::new(&self.texts[place]).value()?));
        let intern = || {
            let object: Map<_, _> = places().map(member).collect::<Result<_>>()?;
            names.arguments_key(&Value::from(object).to_string())
        };
        self.known.get(&self.joined, intern).map(Some)
    }
}
