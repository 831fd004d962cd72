//! What the packets of one writer leave for its later ones: texts by id, defaults and a clock.

use foldhash::HashMap;

use super::categories::Categories;
use super::keys::Key;
use super::messages::{Annotation, CLEARS_STATE, Packet, TrackEvent, Value};
use crate::base::error::{Result, error};
use crate::base::memory::Tally;

/// Clocks from this id on belong to one sequence.
const FIRST_OWN_CLOCK: u32 = 64;
const QUICK_IDS: u64 = 256;

/// A clock's reading is `reached`, or for an absolute one 0, plus its timestamp in its unit.
struct OwnClock {
    unit_ns: u64,
    reached: Option<u64>,
}

#[derive(Default)]
pub struct Sequence {
    categories: HashMap<u64, usize>,
    names: HashMap<u64, Box<[u8]>>,
    keys: HashMap<u64, (Key, Box<[u8]>)>,
    /// The same for the small ids that writers give, since an event has many annotations.
    quick_keys: Vec<Option<Key>>,
    texts: HashMap<u64, Box<[u8]>>,
    pub default_track: u64,
    default_clock: Option<u32>,
    clocks: HashMap<u32, OwnClock>,
}

impl Sequence {
    #[inline]
    pub fn update(
        &mut self,
        packet: &Packet,
        categories: &mut Categories,
        tally: &mut Tally,
    ) -> Result<()> {
        if packet.flags & CLEARS_STATE != 0 {
            *self = Self::default();
        }
        if let Some(defaults) = &packet.defaults {
            self.default_track = defaults.event.as_ref().map_or(0, |event| event.track);
            self.default_clock = defaults.clock;
        }
        let clocks = packet.clocks.iter().flat_map(|snapshot| &snapshot.clocks);
        for clock in
            clocks.filter(|clock| (FIRST_OWN_CLOCK..2 * FIRST_OWN_CLOCK).contains(&clock.id))
        {
            let reached = clock.is_incremental.then_some(clock.timestamp);
            self.clocks.insert(clock.id, OwnClock { unit_ns: clock.unit_ns.unwrap_or(1), reached });
        }
        let Some(interned) = &packet.interned else { return Ok(()) };
        for it in &interned.categories {
            self.categories.try_reserve(1)?;
            self.categories.insert(it.id, categories.place(&it.text)?);
        }
        for it in &interned.annotation_names {
            tally.add(48 + it.text.len())?;
            if it.id < QUICK_IDS {
                self.quick_keys.resize(self.quick_keys.len().max(it.id as usize + 1), None);
                self.quick_keys[it.id as usize] = Some(Key::of(&it.text));
            }
            self.keys.try_reserve(1)?;
            self.keys.insert(it.id, (Key::of(&it.text), it.text[..].into()));
        }
        for (texts, new) in
            [(&mut self.names, &interned.names), (&mut self.texts, &interned.annotation_texts)]
        {
            for it in new {
                tally.add(48 + it.text.len())?;
                texts.try_reserve(1)?;
                texts.insert(it.id, it.text[..].into());
            }
        }
        Ok(())
    }

    /// Ask once for each packet, since a timestamp may count from the last.
    #[inline]
    pub fn time(&mut self, packet: &Packet) -> Result<i64> {
        let clock = packet.clock.or(self.default_clock).filter(|id| *id >= FIRST_OWN_CLOCK);
        let time = match clock.and_then(|id| self.clocks.get_mut(&id)) {
            Some(OwnClock { unit_ns, reached }) => {
                let ticks = reached.unwrap_or(0).saturating_add(packet.timestamp);
                *reached = reached.map(|_| ticks);
                ticks.saturating_mul(*unit_ns)
            }
            None => packet.timestamp,
        };
        time.try_into().map_err(|_| error!("its times do not fit in 64 bits"))
    }

    /// Its place among the categories. None if the packet that names it was lost.
    #[inline]
    pub fn category(
        &self,
        event: &TrackEvent,
        categories: &mut Categories,
    ) -> Result<Option<usize>> {
        match event.category_ids.first() {
            Some(id) => Ok(self.categories.get(id).copied()),
            None => categories.place(event.categories.first().map_or(&[], |it| it)).map(Some),
        }
    }

    /// None if the packet that holds it was lost.
    #[inline]
    pub fn name<'a>(&'a self, event: &'a TrackEvent) -> Option<&'a [u8]> {
        if event.name_id == 0 {
            Some(&event.name)
        } else {
            self.names.get(&event.name_id).map(|it| &**it)
        }
    }

    #[inline]
    pub fn key(&self, annotation: &Annotation) -> Option<Key> {
        let quick = self.quick_keys.get(annotation.name_id as usize).copied().flatten();
        quick.or_else(|| Some(self.named_key(annotation)?.0))
    }

    pub fn named_key<'a>(&'a self, annotation: &'a Annotation) -> Option<(Key, &'a [u8])> {
        match annotation.name_id {
            0 => Some((Key::of(&annotation.name), &annotation.name)),
            id => self.keys.get(&id).map(|(key, name)| (*key, &**name)),
        }
    }

    #[inline]
    pub fn text<'a>(&'a self, value: &'a Value) -> Option<&'a [u8]> {
        match value {
            Value::Text(text) => Some(text),
            Value::TextId(id) => self.texts.get(id).map(|text| &**text),
            _ => None,
        }
    }
}
