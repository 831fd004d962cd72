//! The fields of XLA's messages that are read. Lines and events are left out of the messages that
//! hold them, and are read one at a time.

use prost::{Message, Oneof};

#[derive(Message)]
pub struct Hosts {
    #[prost(bytes = "vec", repeated, tag = 4)]
    pub names: Vec<Vec<u8>>,
}

#[derive(Message)]
pub struct Named {
    #[prost(bytes = "vec", tag = 2)]
    pub name: Vec<u8>,
}

#[derive(Message)]
pub struct PlaneTables {
    #[prost(message, optional, tag = 4)]
    pub event_name: Option<Entry>,
    #[prost(message, optional, tag = 5)]
    pub stat_name: Option<Entry>,
    #[prost(message, optional, tag = 6)]
    pub stat: Option<Stat>,
}

#[derive(Message)]
pub struct Entry {
    #[prost(int64, tag = 1)]
    pub id: i64,
    #[prost(message, required, tag = 2)]
    pub metadata: Named,
}

#[derive(Message)]
pub struct Line {
    #[prost(int64, tag = 1)]
    pub id: i64,
    #[prost(bytes = "vec", tag = 2)]
    pub name: Vec<u8>,
    #[prost(int64, tag = 3)]
    pub start_ns: i64,
}

#[derive(Message)]
pub struct Events {
    #[prost(message, repeated, tag = 4)]
    pub all: Vec<Event>,
}

#[derive(Message)]
pub struct Event {
    #[prost(int64, tag = 1)]
    pub name_id: i64,
    #[prost(int64, tag = 2)]
    pub offset_ps: i64,
    #[prost(int64, tag = 3)]
    pub duration_ps: i64,
    #[prost(message, repeated, tag = 4)]
    pub stats: Vec<Stat>,
}

#[derive(Message)]
pub struct Stat {
    #[prost(int64, tag = 1)]
    pub name_id: i64,
    #[prost(oneof = "Value", tags = "3, 4, 5, 7")]
    pub value: Option<Value>,
}

#[derive(Oneof)]
pub enum Value {
    #[prost(uint64, tag = 3)]
    Unsigned(u64),
    #[prost(int64, tag = 4)]
    Signed(i64),
    #[prost(bytes = "vec", tag = 5)]
    Text(Vec<u8>),
    /// The id of a stat whose name is the text.
    #[prost(uint64, tag = 7)]
    TextId(u64),
}
