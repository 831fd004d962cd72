//! What the events of the host's plane are, under the names that other formats give them.

use std::borrow::Cow;

use super::stats::numbers_after;

/// The agent of allocations in the host's memory.
pub const HOST: i64 = -1;

/// XLA names many calls after the work that they launch, and adds a graph's number to its launch.
pub fn call_name(name: &[u8], is_cuda: bool) -> Cow<'_, [u8]> {
    let is_own = |prefix: &&str| {
        name.strip_prefix(prefix.as_bytes())
            .and_then(<[u8]>::first)
            .is_some_and(u8::is_ascii_uppercase)
    };
    if ["hip", "cuda", "cu"].iter().any(is_own) {
        return name.split(|byte| *byte == b' ').next().unwrap_or(name).into();
    }
    let call = match name {
        [b'M', b'e', b'm', b'c', b'p', b'y', ..] | [b'C', b'o', b'p', b'y', b'A'..=b'Z', ..] => {
            "MemcpyAsync"
        }
        [b'M', b'e', b'm', b's', b'e', b't', ..] => "MemsetAsync",
        _ => "LaunchKernel",
    };
    [if is_cuda { "cu" } else { "hip" }, call].concat().into_bytes().into()
}

/// `train.py(12): step` for the Python tracer's `$train.py:12 step`. None for any other event.
pub fn frame_name(name: &[u8]) -> Option<Vec<u8>> {
    let name = String::from_utf8_lossy(name.strip_prefix(b"$")?);
    let parts = name
        .split_once(' ')
        .and_then(|(place, function)| Some((place.rsplit_once(':')?, function)));
    Some(
        parts
            .map_or_else(
                || format!("<built-in {name}>"),
                |((file, line), function)| format!("{file}({line}): {function}"),
            )
            .into_bytes(),
    )
}

/// The agent of an allocator such as `GPU_6_bfc`.
pub fn agent_of(allocator: &[u8]) -> i64 {
    numbers_after(allocator, "GPU_").next().unwrap_or(HOST)
}
