//! The stated limits on input. `docs/reference/limits.md` lists them.

/// Bytes in one expression.
pub const EXPRESSION_BYTES: usize = 65_536;
/// Levels of parentheses, calls and signs in one expression.
pub const EXPRESSION_DEPTH: usize = 64;
/// Levels of an expression once its derived counters are written out.
pub const EXPANDED_DEPTH: usize = 200;
/// Terms of an expression once its derived counters are written out.
pub const EXPANDED_TERMS: usize = 20_000;
/// Values in one input of an expression.
pub const LIST_VALUES: usize = 65_536;
/// Bytes in the `values` object of `counter_eval`.
pub const VALUES_BYTES: usize = 16 << 20;
/// Bytes in a definitions file, a counter input file or a package's index.
pub const TEXT_FILE_BYTES: usize = 8 << 20;
/// Names in one counter set, over all of its passes.
pub const COUNTER_SET_NAMES: usize = 10_000;
/// Buckets of a timeline.
pub const BUCKETS: i64 = 100_000;
/// Files and folders looked at to open one trace.
pub const FILES: usize = 100_000;
/// Threads that read a trace.
pub const THREADS: usize = 64;
/// Trace files that one scan has open at a time.
pub const OPEN_FILES: usize = 12;
/// Bytes in a window bound.
pub const BOUND_BYTES: usize = 8_192;
/// Seconds that HSA or aqlprofile may take to answer, unless the environment says otherwise.
pub const ROCM_SECONDS: u32 = 20;
/// Bytes that are kept between queries, unless the environment says otherwise.
pub const CACHE_BYTES: usize = 1 << 30;
/// Bytes that stay free on the disk to which the rest is spilled.
pub const SPARED_DISK: u64 = 256 << 20;
/// Bytes in one record of a text trace: a row of a CSV file, or an event of a JSON file.
pub const RECORD_BYTES: usize = 16 << 20;
/// Levels of arrays and objects in one value of a JSON trace.
pub const JSON_DEPTH: usize = 64;
/// Bytes in one name of a text trace.
pub const NAME_BYTES: usize = 1 << 20;
/// A gzipped trace may unpack to this many bytes, or to this many times its size if that is more.
pub const UNPACKED_BYTES: u64 = 256 << 20;
pub const UNPACKED_RATIO: u64 = 250;
/// An anchor may be the full name of a kernel.
pub const ANCHOR_BYTES: usize = 1 << 16;
/// The factor of a what-if's target, and the targets of one what-if.
pub const WHAT_IF_FACTOR: f64 = 1000.0;
pub const WHAT_IF_TARGETS: usize = 256;
/// Bytes in a report. A larger one lists fewer rows and events.
pub const PAGE_BYTES: usize = 2_900_000;
