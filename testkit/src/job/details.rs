//! What only some formats record of an operator or a call. Each setter is for the last event.

use std::ops::Range;

use super::process::{Event, Kernel, Process, What};

#[derive(Clone, Default)]
pub(super) struct Details {
    pub types: Option<Vec<String>>,
    pub strides: Option<Vec<Vec<i64>>>,
    pub concrete_inputs: Option<Vec<String>>,
    /// The id of the forward operator, which that operator and its backward both have.
    pub sequence_number: Option<i64>,
    /// The kernel that a call names, whether or not it ran.
    pub kernel: Option<Kernel>,
    pub event_handle: Option<i64>,
    pub has_cuda_sync: bool,
}

fn texts(items: &[&str]) -> Option<Vec<String>> {
    Some(items.iter().map(|item| item.to_string()).collect())
}

impl Process {
    fn detail(mut self, set: impl FnOnce(&mut Details)) -> Self {
        set(&mut self.events.last_mut().expect("an event comes first").details);
        self
    }

    /// Those of an operator's inputs, such as `float`. They are `c10::BFloat16` by default.
    pub fn types(self, types: &[&str]) -> Self {
        self.detail(|details| details.types = texts(types))
    }

    pub fn strides(self, strides: &[&[i64]]) -> Self {
        self.detail(|details| {
            details.strides = Some(strides.iter().map(|it| it.to_vec()).collect())
        })
    }

    /// Such as `True` or `[2, 2]`, and nothing for a tensor.
    pub fn concrete_inputs(self, inputs: &[&str]) -> Self {
        self.detail(|details| details.concrete_inputs = texts(inputs))
    }

    /// Makes an operator the backward of the last one that starts at this time.
    pub fn backward_of(mut self, forward_start: i64) -> Self {
        let is_forward = |event: &&mut Event| {
            matches!(event.what, What::Operator(..)) && event.time.start == forward_start
        };
        let forward = self.events.iter_mut().rfind(is_forward).expect("an operator starts then");
        let number = Some(forward.id);
        forward.details.sequence_number = number;
        self.detail(|details| details.sequence_number = number)
    }

    /// Only sequence numbers tie backward operators to forward ones, as in older PyTorch.
    pub fn without_backward_arrows(mut self) -> Self {
        self.has_arrows = false;
        self
    }

    /// A launch call that names its kernel even if none follows, as inside a capture.
    pub fn launch_of(self, kernel: impl Into<Kernel>, time: Range<i64>) -> Self {
        self.launch(time).detail(|details| details.kernel = Some(kernel.into()))
    }

    /// The event that a call records or waits for.
    pub fn on_event(self, handle: i64) -> Self {
        self.detail(|details| details.event_handle = Some(handle))
    }

    /// Kineto's own record of a call that waits or makes a stream wait.
    pub fn cuda_sync(self) -> Self {
        self.detail(|details| details.has_cuda_sync = true)
    }
}

impl Event {
    pub(super) fn is_backward(&self) -> bool {
        self.details.sequence_number.is_some_and(|number| number != self.id)
    }

    pub(super) fn takes_stream(&self) -> bool {
        let words = ["Launch", "Async", "Stream", "EventRecord"];
        matches!(&self.what, What::Call(name) if words.iter().any(|word| name.contains(word)))
    }

    /// A call's handles as rocprofiler-sdk records them, each with its type and name. Stream 0 is
    /// the null stream, and stream 3 has the handle `0x5003`.
    pub(super) fn handles(&self) -> Vec<(&'static str, &'static str, String)> {
        let stream = match self.stream_handle() {
            0 => "(null)".into(),
            handle => format!("{handle:#x}"),
        };
        let stream = self.takes_stream().then_some(("ihipStream_t*", "stream", stream));
        let event =
            self.details.event_handle.map(|it| ("ihipEvent_t*", "event", format!("{it:#x}")));
        stream.into_iter().chain(event).collect()
    }

    pub(super) fn stream_handle(&self) -> i64 {
        if self.stream == 0 { 0 } else { 0x5000 + self.stream }
    }
}
