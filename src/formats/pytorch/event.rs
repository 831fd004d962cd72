//! One element of `traceEvents`. Its keys come in any order, so values stay text until all are seen.

use std::hash::BuildHasher;

use memchr::memmem;

use super::arguments::Arguments;
use crate::base::error::{Error, Result, error};
use crate::storage::json::Cursor;
use crate::storage::json::scalar::{integer, thousandths, unreadable};
use crate::trace::Span;
use crate::trace::source::Moment;

#[derive(Clone, Copy, PartialEq)]
pub enum Category {
    Kernel,
    Copy,
    Call,
    Marker,
    Operator,
    Python,
    /// Allocations are among these.
    Instant,
}

impl Category {
    pub const COUNT: usize = Self::Instant as usize + 1;

    /// None for arrows, the GPU's echoes of ranges and the like. Capitals are from before 2023.
    #[inline]
    pub fn of(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"python_function" => Self::Python,
            b"cpu_op" | b"Operator" => Self::Operator,
            b"kernel" | b"Kernel" => Self::Kernel,
            b"cuda_runtime" | b"cuda_driver" | b"Runtime" => Self::Call,
            b"gpu_memcpy" | b"gpu_memset" | b"Memcpy" | b"Memset" => Self::Copy,
            b"user_annotation" => Self::Marker,
            b"cpu_instant_event" => Self::Instant,
            _ => return None,
        })
    }
}

/// Whether an operator is a range of `record_function`. Those had no category of their own before
/// 2022.
pub fn is_annotation(category: &[u8], name: &[u8]) -> bool {
    const PYTORCHS_OWN: [&str; 8] = [
        "ProfilerStep#",
        "Optimizer.",
        "enumerate(Data",
        "DistributedDataParallel.",
        "DataParallel.",
        "nccl:",
        "gloo:",
        "mpi:",
    ];
    let has = |part: &str| memmem::find(name, part.as_bytes()).is_some();
    let is_own = PYTORCHS_OWN.iter().any(|start| name.starts_with(start.as_bytes()));
    // In the oldest files, all that is left are operators and autograd's nodes.
    let is_users = category == b"Operator" && !has("Backward") && !has("record_param_comms");
    !has("::") && (is_own || is_users)
}

/// The text of each value, which is empty if its key is missing.
#[derive(Default)]
pub struct Event<'a> {
    pub phase: &'a [u8],
    pub category: &'a [u8],
    pub name: &'a [u8],
    /// What the two ends of an arrow share.
    pub id: &'a [u8],
    pub pid: &'a [u8],
    tid: &'a [u8],
    start: &'a [u8],
    duration: &'a [u8],
    correlation: &'a [u8],
    pub device: &'a [u8],
    stream: &'a [u8],
    pub queue: &'a [u8],
    pub grid: &'a [u8],
    pub block: &'a [u8],
    pub shared_memory: &'a [u8],
    pub registers: &'a [u8],
    pub bytes: &'a [u8],
    /// Of a call that copies, its `hipMemcpyKind`.
    pub direction: &'a [u8],
    /// Of a call that launches a kernel, on ROCm. It is in quotes.
    pub kernel: &'a [u8],
    pub sequence_number: &'a [u8],
    pub forward_thread: &'a [u8],
    pub address: &'a [u8],
    pub device_type: &'a [u8],
    // A merge adds these three, and shifts the ids.
    pub rank: &'a [u8],
    pub original_pid: &'a [u8],
    original_correlation: &'a [u8],
}

impl<'a> Event<'a> {
    /// Kineto leaves some values out, and the quotes in others unescaped.
    #[inline(always)]
    pub fn read(&mut self, cursor: &mut Cursor<'a>, kept: &mut Arguments) -> Result<()> {
        let start = cursor.clone();
        self.members::<false>(cursor, kept).or_else(|cause| self.reread(start, cursor, kept, cause))
    }

    #[cold]
    fn reread(
        &mut self,
        mut start: Cursor<'a>,
        cursor: &mut Cursor<'a>,
        kept: &mut Arguments,
        cause: Error,
    ) -> Result<()> {
        *self = Self::default();
        let outcome = self.members::<true>(&mut start, kept);
        if outcome.is_err() && start.at <= cursor.at {
            return Err(cause);
        }
        *cursor = start;
        outcome
    }

    #[inline(always)]
    fn members<const IS_LENIENT: bool>(
        &mut self,
        cursor: &mut Cursor<'a>,
        kept: &mut Arguments,
    ) -> Result<()> {
        kept.clear();
        cursor.object(|cursor, key| {
            match key {
                b"ph" if cursor.peek() == Some(b'"') => self.phase = cursor.string()?,
                b"cat" if cursor.peek() == Some(b'"') => self.category = cursor.string()?,
                b"name" if cursor.peek() == Some(b'"') && IS_LENIENT => {
                    let quoted = cursor.lenient_raw(Some(b", \"pid\":"))?;
                    self.name = &quoted[1..quoted.len() - 1];
                }
                b"name" if cursor.peek() == Some(b'"') => self.name = cursor.string()?,
                b"id" => self.id = cursor.raw()?,
                b"pid" => self.pid = cursor.raw()?,
                b"tid" => self.tid = cursor.raw()?,
                b"ts" => self.start = cursor.raw()?,
                b"dur" => self.duration = cursor.raw()?,
                b"args" if cursor.peek() == Some(b'{') => {
                    self.arguments::<IS_LENIENT>(cursor, kept)?
                }
                _ => cursor.skip()?,
            }
            Ok(())
        })
    }

    fn arguments<const IS_LENIENT: bool>(
        &mut self,
        cursor: &mut Cursor<'a>,
        kept: &mut Arguments,
    ) -> Result<()> {
        cursor.object(|cursor, key| {
            let value = if IS_LENIENT { cursor.lenient_raw(None)? } else { cursor.raw()? };
            match key {
                b"Python id" | b"Python parent id" | b"Ev Idx" | b"External id" => {}
                b"correlation" => self.correlation = value,
                b"device" | b"Device Id" => self.device = value,
                b"stream" => self.stream = value,
                b"hsa_queue" => self.queue = value,
                b"grid" => self.grid = value,
                b"block" => self.block = value,
                b"shared memory" => self.shared_memory = value,
                b"registers per thread" => self.registers = value,
                b"bytes" | b"size" | b"Bytes" => self.bytes = value,
                b"kind" => self.direction = value,
                b"kernel" => self.kernel = value,
                b"Sequence number" => self.sequence_number = value,
                b"Fwd thread id" => self.forward_thread = value,
                b"Addr" => self.address = value,
                b"Device Type" => self.device_type = value,
                b"rank" => self.rank = value,
                b"pid_raw" => self.original_pid = value,
                b"correlation_raw" => self.original_correlation = value,
                _ if IS_LENIENT && !Cursor::new(value).raw().is_ok_and(|all| all == value) => {}
                b"Input dims" => kept.offer(b"Input Dims", value),
                _ => kept.offer(key, value),
            }
            Ok(())
        })
    }

    /// Since the file's base time.
    #[inline]
    pub fn span(&self, is_instant: bool) -> Result<Span> {
        let time = |key, raw| {
            thousandths(raw).ok_or_else(|| unreadable("a time in microseconds", key, raw))
        };
        let start = time("ts", self.start)?;
        let end = start.checked_add(if is_instant { 0 } else { time("dur", self.duration)? });
        Ok(Span { start, end: end.ok_or_else(|| error!("its times do not fit in 64 bits"))? })
    }

    /// Where it starts, since the file's base time.
    pub fn moment(&self) -> Option<Moment> {
        Some(Moment { thread: self.thread()?, time: thousandths(self.start)? })
    }

    pub fn pid(&self) -> Option<i64> {
        integer(self.original_pid)
            .or_else(|| integer(split_label(self.pid).map_or(self.pid, |it| it.1)))
    }

    /// The oldest files have it only as the thread, such as `stream 7`.
    pub fn stream(&self) -> Option<i64> {
        integer(self.stream)
            .or_else(|| integer(self.tid.strip_prefix(b"\"stream ")?.strip_suffix(b"\"")?))
    }

    /// Negative for a thread that has a name in place of a number.
    #[inline]
    pub fn thread(&self) -> Option<i64> {
        let by_name =
            || -1 - (foldhash::fast::FixedState::default().hash_one(self.tid) >> 2) as i64;
        integer(self.tid).or_else(|| (!self.tid.is_empty()).then(by_name))
    }

    pub fn correlation(&self) -> Option<i64> {
        let id = integer(self.original_correlation).or_else(|| integer(self.correlation));
        id.filter(|id| *id != 0)
    }

    /// A GPU's events are drawn under its number.
    pub fn gpu(&self) -> i64 {
        integer(self.device).or_else(|| self.pid()).unwrap_or(0)
    }
}

/// The label of a pid such as `"[TP01] 4001"`, and the rest.
pub fn split_label(pid: &[u8]) -> Option<(&[u8], &[u8])> {
    let inside = pid.strip_prefix(b"\"[")?.strip_suffix(b"\"")?;
    let end = inside.iter().position(|byte| *byte == b']')?;
    Some((&inside[..end], inside[end + 1..].trim_ascii_start()))
}
