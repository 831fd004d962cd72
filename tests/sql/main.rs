//! Tests of the built library, through SQL, in real SQLite hosts.
#![allow(clippy::disallowed_methods, reason = "the tests own their files")]

mod compare;
mod counters;
mod distributed;
mod findings;
mod formats;
mod host;
mod interface;
mod kernels;
mod operators;
mod replay;
mod report;
mod support;
mod time;
mod trace;
