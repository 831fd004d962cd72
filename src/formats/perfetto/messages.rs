//! The fields of Perfetto's messages that are read. Texts are bytes, since names need not be UTF-8.

use prost::{Message, Oneof};

#[derive(Message)]
pub struct Packet {
    #[prost(message, optional, boxed, tag = 6)]
    pub clocks: Option<Box<ClockSnapshot>>,
    #[prost(uint64, tag = 8)]
    pub timestamp: u64,
    #[prost(uint32, tag = 10)]
    pub sequence: u32,
    /// Not optional, so that its lists keep their room from one packet to the next.
    #[prost(message, required, tag = 11)]
    pub event: TrackEvent,
    #[prost(message, optional, boxed, tag = 12)]
    pub interned: Option<Box<InternedData>>,
    #[prost(uint32, tag = 13)]
    pub flags: u32,
    #[prost(message, optional, boxed, tag = 35)]
    pub statistics: Option<Box<Statistics>>,
    #[prost(bytes = "vec", tag = 50)]
    pub compressed: Vec<u8>,
    #[prost(uint32, optional, tag = 58)]
    pub clock: Option<u32>,
    #[prost(message, optional, boxed, tag = 59)]
    pub defaults: Option<Box<Defaults>>,
    #[prost(message, optional, boxed, tag = 60)]
    pub track: Option<Box<TrackDescriptor>>,
}

pub const CLEARS_STATE: u32 = 1;

#[derive(Message)]
pub struct TrackEvent {
    #[prost(uint64, repeated, tag = 3)]
    pub category_ids: Vec<u64>,
    #[prost(message, repeated, tag = 4)]
    pub annotations: Vec<Annotation>,
    #[prost(uint32, tag = 9)]
    pub phase: u32,
    #[prost(uint64, tag = 10)]
    pub name_id: u64,
    #[prost(uint64, optional, tag = 11)]
    pub track: Option<u64>,
    #[prost(bytes = "vec", repeated, tag = 22)]
    pub categories: Vec<Vec<u8>>,
    #[prost(bytes = "vec", tag = 23)]
    pub name: Vec<u8>,
    #[prost(int64, tag = 30)]
    pub integer: i64,
    #[prost(double, optional, tag = 44)]
    pub real: Option<f64>,
    #[prost(fixed64, repeated, tag = 47)]
    pub flows: Vec<u64>,
}

pub const BEGIN: u32 = 1;
pub const END: u32 = 2;
pub const INSTANT: u32 = 3;
pub const COUNTER: u32 = 4;

#[derive(Message)]
pub struct Annotation {
    #[prost(uint64, tag = 1)]
    pub name_id: u64,
    #[prost(oneof = "Value", tags = "3, 4, 5, 6, 7, 17")]
    pub value: Option<Value>,
    #[prost(bytes = "vec", tag = 10)]
    pub name: Vec<u8>,
}

#[derive(Oneof)]
pub enum Value {
    #[prost(uint64, tag = 3)]
    Unsigned(u64),
    #[prost(int64, tag = 4)]
    Signed(i64),
    #[prost(double, tag = 5)]
    Real(f64),
    #[prost(bytes = "vec", tag = 6)]
    Text(Vec<u8>),
    #[prost(uint64, tag = 7)]
    Pointer(u64),
    #[prost(uint64, tag = 17)]
    TextId(u64),
}

#[derive(Message)]
pub struct InternedData {
    #[prost(message, repeated, tag = 1)]
    pub categories: Vec<Interned>,
    #[prost(message, repeated, tag = 2)]
    pub names: Vec<Interned>,
    #[prost(message, repeated, tag = 3)]
    pub annotation_names: Vec<Interned>,
    #[prost(message, repeated, tag = 29)]
    pub annotation_texts: Vec<Interned>,
}

#[derive(Message)]
pub struct Interned {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(bytes = "vec", tag = 2)]
    pub text: Vec<u8>,
}

#[derive(Message)]
pub struct Defaults {
    #[prost(message, optional, tag = 11)]
    pub event: Option<EventDefaults>,
    #[prost(uint32, optional, tag = 58)]
    pub clock: Option<u32>,
}

#[derive(Message)]
pub struct EventDefaults {
    #[prost(uint64, tag = 11)]
    pub track: u64,
}

#[derive(Message)]
pub struct ClockSnapshot {
    #[prost(message, repeated, tag = 1)]
    pub clocks: Vec<Clock>,
}

#[derive(Message)]
pub struct Clock {
    #[prost(uint32, tag = 1)]
    pub id: u32,
    #[prost(uint64, tag = 2)]
    pub timestamp: u64,
    #[prost(bool, tag = 3)]
    pub is_incremental: bool,
    #[prost(uint64, optional, tag = 4)]
    pub unit_ns: Option<u64>,
}

#[derive(Message)]
pub struct TrackDescriptor {
    #[prost(uint64, tag = 1)]
    pub uuid: u64,
    #[prost(bytes = "vec", tag = 2)]
    pub name: Vec<u8>,
    #[prost(message, optional, tag = 3)]
    pub process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = 4)]
    pub thread: Option<ThreadDescriptor>,
    #[prost(uint64, tag = 5)]
    pub parent: u64,
    #[prost(message, optional, tag = 8)]
    pub counter: Option<CounterDescriptor>,
    #[prost(bytes = "vec", tag = 10)]
    pub static_name: Vec<u8>,
}

#[derive(Message)]
pub struct ProcessDescriptor {
    #[prost(int32, tag = 1)]
    pub pid: i32,
    #[prost(bytes = "vec", repeated, tag = 2)]
    pub command: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct ThreadDescriptor {
    #[prost(int32, tag = 1)]
    pub pid: i32,
    #[prost(int64, tag = 2)]
    pub tid: i64,
}

#[derive(Message)]
pub struct CounterDescriptor {
    #[prost(uint32, tag = 3)]
    pub unit: u32,
    #[prost(int64, optional, tag = 4)]
    pub multiplier: Option<i64>,
    #[prost(bytes = "vec", tag = 6)]
    pub unit_name: Vec<u8>,
}

#[derive(Message)]
pub struct Statistics {
    #[prost(message, repeated, tag = 1)]
    pub buffers: Vec<BufferStatistics>,
}

#[derive(Message)]
pub struct BufferStatistics {
    #[prost(uint64, tag = 3)]
    pub chunks_overwritten: u64,
    #[prost(uint64, tag = 18)]
    pub chunks_discarded: u64,
    #[prost(uint64, tag = 19)]
    pub writer_losses: u64,
}
