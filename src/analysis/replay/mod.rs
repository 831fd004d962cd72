//! A run as a graph of what waited for what: its critical path, and its times after a change.
//!
//! `docs/reference/what-if.md` gives the model, and `docs/development/architecture.md` why it is
//! built this way.

mod build;
mod changes;
mod full_queue;
mod graph;
mod host;
pub mod joins;
mod lanes;
mod latencies;
mod order;
mod pass;
pub mod path;
mod subject;
pub mod target;
pub mod what_if;
