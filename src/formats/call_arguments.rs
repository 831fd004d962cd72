//! The arguments of calls as rocprofiler-sdk records them: a text for each name.

use serde_json::{Map, Value};

/// What a traced call such as `execve` would call the environment.
const ENVIRONMENT: [&str; 4] = ["env", "envp", "environ", "environment"];

/// What a parser keeps of a call. Most others are addresses that differ from call to call, and
/// would all have to stay in memory.
pub const KEPT: [&str; 11] = [
    "stream",
    "hStream",
    "event",
    "startEvent",
    "stopEvent",
    "graphExec",
    "flags",
    "kind",
    "sizeBytes",
    "ptr",
    "size",
];

/// Adds an argument to the object that users see, unless it is the environment. Whole numbers
/// become numbers again.
pub fn add(object: &mut Map<String, Value>, name: &str, value: Value) {
    let number = |text: &str| text.parse::<i64>().ok().filter(|number| number.to_string() == text);
    if !ENVIRONMENT.contains(&name) {
        object.insert(name.into(), value.as_str().and_then(number).map_or(value, Value::from));
    }
}
