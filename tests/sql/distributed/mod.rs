//! The ranks of a job.

mod collectives;
mod pairing;
mod peers;
