//! A Perfetto trace, written packet by packet as the SDK does.

use std::collections::HashMap;
use std::ops::Range;

use crate::protobuf::Message;

#[derive(Clone)]
pub enum Value {
    Number(i64),
    Real(f64),
    Text(String),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// Any event but a counter's.
#[derive(Default)]
pub struct Slice<'a> {
    pub category: &'a str,
    pub name: &'a str,
    /// None for that of the sequence's thread.
    pub track: Option<i64>,
    pub correlation: Option<i64>,
    pub annotations: Vec<(&'a str, Value)>,
}

pub struct Trace {
    pub bytes: Vec<u8>,
    pid: i64,
    sequence: i64,
    /// By sequence, field of the interned data and text.
    interned: HashMap<(i64, u32, String), i64>,
    started: Vec<i64>,
    tracks: HashMap<String, i64>,
}

impl Trace {
    pub fn new(pid: i64, command: &str) -> Self {
        let (bytes, interned, started, tracks) = Default::default();
        let mut trace = Self { bytes, pid, sequence: 1, interned, started, tracks };
        let process =
            command.split(' ').fold(Message::new().number(1, pid), |own, word| own.with(2, word));
        trace.packet(
            Message::new().with(60, Message::new().number(1, trace.uuid()).with(3, process)),
        );
        trace.thread(pid);
        trace
    }

    fn uuid(&self) -> i64 {
        self.pid.wrapping_mul(0x5851_f42d_4c95_7f2d) | 1 << 62
    }

    pub fn packet(&mut self, fields: Message) {
        self.bytes.extend(Message::new().with(1, fields.number(10, self.sequence)).0);
    }

    /// Goes on in the sequence of a thread.
    pub fn thread(&mut self, tid: i64) {
        let place = self.started.iter().position(|own| *own == tid);
        self.sequence = 2 + place.unwrap_or(self.started.len()) as i64;
        if place.is_none() {
            self.started.push(tid);
            let track = self.uuid() ^ tid;
            let defaults = Message::new().number(58, 64).with(11, Message::new().number(11, track));
            let clock = Message::new().number(1, 64).number(2, 1000).number(3, 1);
            self.packet(
                Message::new()
                    .number(13, 1)
                    .with(59, defaults)
                    .with(6, Message::new().with(1, clock))
                    .number(42, 1),
            );
            let thread = Message::new().number(1, self.pid).number(2, tid);
            self.packet(
                Message::new().with(
                    60,
                    Message::new().number(1, track).number(5, self.uuid()).with(4, thread),
                ),
            );
        }
    }

    /// The uuid of a named track, which is a counter's if it has a unit.
    pub fn track(&mut self, name: &str, unit: Option<&str>) -> i64 {
        if let Some(uuid) = self.tracks.get(name) {
            return *uuid;
        }
        let uuid = self.uuid() ^ (1 + self.tracks.len() as i64) << 32;
        let track = Message::new().number(1, uuid).number(5, self.uuid()).with(2, name);
        self.packet(
            Message::new().with(60, track.all(8, unit.map(|unit| Message::new().with(6, unit)))),
        );
        *self.tracks.entry(name.into()).or_insert(uuid)
    }

    fn intern(&mut self, field: u32, text: &str, new: &mut Message) -> i64 {
        let next = 1 + self.interned.len() as i64;
        let id = *self.interned.entry((self.sequence, field, text.into())).or_insert(next);
        if id == next {
            *new = std::mem::take(new).with(field, Message::new().number(1, id).with(2, text));
        }
        id
    }

    fn event(&mut self, time: i64, event: Message, interned: Message) {
        let packet = Message::new().number(8, time).number(58, 6).number(13, 2).with(11, event);
        self.packet(packet.all(12, Some(interned).filter(|it| !it.0.is_empty())));
    }

    pub fn begin(&mut self, slice: &Slice, time: i64) {
        self.open(1, slice, time);
    }

    pub fn instant(&mut self, slice: &Slice, time: i64) {
        self.open(3, slice, time);
    }

    fn open(&mut self, phase: i64, slice: &Slice, time: i64) {
        let mut new = Message::new();
        let mut event =
            Message::new().number(9, phase).number(3, self.intern(1, slice.category, &mut new));
        event = event.number(10, self.intern(2, slice.name, &mut new));
        event = slice.track.into_iter().fold(event, |own, track| own.number(11, track));
        event = slice
            .correlation
            .into_iter()
            .fold(event, |own, id| own.fixed(47, (id ^ self.uuid()).cast_unsigned()));
        for (name, value) in &slice.annotations {
            let annotation = Message::new().number(1, self.intern(3, name, &mut new));
            event = event.with(
                4,
                match value {
                    Value::Number(number) => annotation.number(3, *number),
                    Value::Real(real) => annotation.fixed(5, real.to_bits()),
                    Value::Text(text) => annotation.with(6, text),
                },
            );
        }
        self.event(time, event, new);
    }

    pub fn end(&mut self, track: Option<i64>, time: i64) {
        let event =
            track.into_iter().fold(Message::new().number(9, 2), |own, it| own.number(11, it));
        self.event(time, event, Message::new());
    }

    pub fn slice(&mut self, slice: &Slice, time: &Range<i64>) {
        self.begin(slice, time.start);
        self.end(slice.track, time.end);
    }

    pub fn reading(&mut self, track: i64, time: i64, value: f64) {
        self.event(
            time,
            Message::new().number(9, 4).number(11, track).fixed(44, value.to_bits()),
            Message::new(),
        );
    }

    /// Ends with the statistics of a buffer that discarded this many chunks.
    pub fn finish(mut self, discarded: i64) -> Vec<u8> {
        self.sequence = 1;
        self.packet(Message::new().with(
            35,
            Message::new().with(1, Message::new().number(12, 1 << 30).number(18, discarded)),
        ));
        self.bytes
    }
}
