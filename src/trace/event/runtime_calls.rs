//! What the calls of HIP and CUDA do: which launch work, which block the host, and which order
//! streams.

use std::sync::Arc;

use super::labels::Label;
use super::span::Span;
use crate::base::error::Result;
use crate::base::memory::try_collect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    LaunchesKernel,
    LaunchesGraph,
    /// It returns when its copy is done, unless the copy stays on one GPU.
    Copies,
    /// It returns at once, unless one side is host memory that is not pinned.
    CopiesAsync,
    Fills,
    WaitsForDevice,
    WaitsForStream,
    WaitsForEvent,
    /// It waits for the whole device first.
    Frees,
    Allocates,
    RecordsEvent,
    /// A stream's later work waits for an event. The host does not.
    OrdersStream,
    BeginsCapture,
    EndsCapture,
}

use Effect::*;

/// By a call's name without `hip`, `cuda` or `cu`. A `*` stands for any ending. The first counts.
const CALLS: [(&str, Option<Effect>); 36] = [
    ("LaunchKernel*", Some(LaunchesKernel)),
    ("LaunchCooperativeKernel*", Some(LaunchesKernel)),
    ("LaunchByPtr", Some(LaunchesKernel)),
    ("ExtLaunchKernel*", Some(LaunchesKernel)),
    ("ExtLaunchMultiKernel*", Some(LaunchesKernel)),
    ("ModuleLaunch*", Some(LaunchesKernel)),
    ("ExtModuleLaunchKernel*", Some(LaunchesKernel)),
    ("HccModuleLaunchKernel*", Some(LaunchesKernel)),
    ("DrvLaunchKernel*", Some(LaunchesKernel)),
    ("GraphLaunch*", Some(LaunchesGraph)),
    ("Memcpy*", Some(Copies)),
    ("DrvMemcpy*", Some(Copies)),
    ("Memset*", Some(Fills)),
    ("DeviceSynchronize", Some(WaitsForDevice)),
    ("CtxSynchronize*", Some(WaitsForDevice)),
    ("ThreadSynchronize", Some(WaitsForDevice)),
    ("StreamSynchronize*", Some(WaitsForStream)),
    ("EventSynchronize", Some(WaitsForEvent)),
    // The stream-ordered allocator never waits.
    ("FreeAsync*", None),
    ("MemFreeAsync*", None),
    ("MallocAsync*", None),
    ("MallocFromPoolAsync*", None),
    ("MemAllocAsync*", None),
    ("MemAllocFromPoolAsync*", None),
    ("Free*", Some(Frees)),
    ("HostFree", Some(Frees)),
    ("MemFree*", Some(Frees)),
    ("Malloc*", Some(Allocates)),
    ("ExtMalloc*", Some(Allocates)),
    ("HostMalloc", Some(Allocates)),
    ("HostAlloc", Some(Allocates)),
    ("MemAlloc*", Some(Allocates)),
    ("EventRecord*", Some(RecordsEvent)),
    ("StreamWaitEvent*", Some(OrdersStream)),
    ("StreamBeginCapture*", Some(BeginsCapture)),
    ("StreamEndCapture*", Some(EndsCapture)),
];

impl Effect {
    /// None for any other event.
    pub fn of(label: &Label) -> Option<Self> {
        let name = label.name.as_deref().filter(|_| label.is_call())?;
        let name = ["hip", "cuda", "cu"].iter().find_map(|prefix| name.strip_prefix(prefix))?;
        let matches = |pattern: &str| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        };
        let effect = CALLS.iter().find(|(pattern, _)| matches(pattern))?.1?;
        Some(if effect == Copies && name.contains("Async") { CopiesAsync } else { effect })
    }

    pub fn by_label(labels: &[Arc<Label>]) -> Result<Vec<Option<Self>>> {
        try_collect(labels.iter().map(|label| Self::of(label)))
    }

    pub fn launches_kernels(self) -> bool {
        matches!(self, LaunchesKernel | LaunchesGraph)
    }

    /// Whether it is given a stream, or works on the default one.
    pub fn has_stream(self) -> bool {
        !matches!(self, WaitsForDevice | WaitsForEvent | Frees | Allocates)
    }

    /// Whether the host waits in it for earlier GPU work, if there is any.
    pub fn blocks(self) -> bool {
        matches!(self, Copies | WaitsForDevice | WaitsForStream | WaitsForEvent | Frees)
    }
}

/// The side of a copy that its name puts on the host.
#[derive(Clone, Copy, PartialEq)]
pub enum HostSide {
    Source,
    Destination,
    Both,
}

impl HostSide {
    /// From names such as `MEMORY_COPY_DEVICE_TO_HOST`, `CopyDeviceToHost` and `Memcpy DtoH`.
    pub fn of(copy: &Label) -> Option<Self> {
        let name = copy.name.as_ref()?.to_ascii_lowercase().replace('_', "");
        let sides = [
            (["hosttodevice", "htod", "h2d"], Self::Source),
            (["devicetohost", "dtoh", "d2h"], Self::Destination),
            (["hosttohost", "htoh", "h2h"], Self::Both),
        ];
        let is_named = |words: &[&str; 3]| words.iter().any(|word| name.contains(word));
        sides.into_iter().find(|(words, _)| is_named(words)).map(|(_, side)| side)
    }
}

/// Whether an asynchronous call blocked until its copy was done, or an upload nearly so. No trace
/// of ROCm's says which memory is pinned, and some name every copy as within the GPU.
pub fn waited_for_copy(call: Span, copy: Span, label: &Label) -> bool {
    /// An idle GPU can finish a small copy before even a call that does not block has returned.
    const LONGEST_LAUNCH_NS: i128 = 50_000;
    let left = Span { start: call.end, end: copy.end }.length();
    4 * left <= copy.length()
        && (call.length() > LONGEST_LAUNCH_NS
            || label.name.as_ref().is_some_and(|name| name.contains("Pageable"))
            || (2 * copy.length() > call.length() && HostSide::of(label).is_some()))
}
