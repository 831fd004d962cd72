//! The arguments of calls: text such as `ptr=0x7f00 | size=0x200` under roctracer, and a JSON
//! object of strings under rocprofiler-sdk.

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use super::strings::hexadecimal;
use crate::base::error::Result;
use crate::base::{limits, text};
use crate::formats::call_arguments;
use crate::formats::store::EventTables;
use crate::storage::json::scalar::bits;
use crate::trace::{Field, Kind};

#[derive(Clone, Copy, Default)]
pub struct Arguments {
    /// These two are those of an allocation.
    pub address: Option<i64>,
    pub bytes: Option<i64>,
    pub copied_bytes: Option<i64>,
    /// Its handle, as GPU work has it.
    pub stream: Option<i64>,
    pub is_object: bool,
}

impl Arguments {
    /// With the JSON object that users see.
    pub fn read(text: &[u8]) -> (Option<String>, Self) {
        // rocprofiler-sdk's call with no arguments has `null`.
        if matches!(text, b"" | b"null") || text.len() > limits::NAME_BYTES {
            return (None, Self::default());
        }
        if let Ok(Value::Object(recorded)) = serde_json::from_slice(text) {
            let number = |key: &str| bits(recorded.get(key)?.to_string().as_bytes());
            let [address, bytes, copied_bytes] = ["ptr", "size", "sizeBytes"].map(number);
            let stream = recorded.get("stream").and_then(|it| hexadecimal(it.as_str()?.as_bytes()));
            let arguments = Self { address, bytes, copied_bytes, stream, is_object: true };
            let mut object = Map::new();
            recorded.into_iter().for_each(|(name, it)| call_arguments::add(&mut object, &name, it));
            return (Some(Value::from(object).to_string()), arguments);
        }
        let [address, bytes, stream] = [&b"ptr"[..], b"size", b"stream"].map(|key| {
            text.split(|byte| *byte == b'|').find_map(|argument| {
                let rest = argument.trim_ascii().strip_prefix(key)?;
                hexadecimal(rest.trim_ascii().strip_prefix(b"=")?)
            })
        });
        let object = json!({"args": text::escape_invalid(text)});
        (Some(object.to_string()), Self { address, bytes, stream, ..Self::default() })
    }
}

/// rocprofiler-sdk gives `hipMalloc`'s `ptr` as it was passed: the address of the caller's variable.
/// Unless a free shows that they are those of the memory, addresses would pair the wrong calls.
pub fn drop_false_addresses(events: &mut EventTables) -> Result<()> {
    let [mut allocated, mut freed] = [(); 2].map(|()| HashSet::default());
    events.for_each(Kind::Allocation, |event| {
        let addresses = if event.get(Field::Bytes).is_some() { &mut allocated } else { &mut freed };
        addresses.try_reserve(1)?;
        addresses.insert(event.get(Field::Address));
        Ok(())
    })?;
    if !allocated.is_disjoint(&freed) {
        return Ok(());
    }
    events.edit(Kind::Allocation, |event| {
        event.set(Field::Address, None);
        Ok(())
    })
}
