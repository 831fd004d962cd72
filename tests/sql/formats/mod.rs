//! Finding and reading each format.

mod all_formats;
mod binary;
mod captures;
mod damage;
mod jobs;
mod misrecorded;
pub mod mutations;
mod opening;
mod other_files;
mod pytorch;
mod pytorch_writers;
mod reference_traces;
mod rocprof_csv;
mod rocprofv3_csv;
mod rocprofv3_csv_real;
mod rocprofv3_json;
mod rpd;
mod storage;
pub mod workload;
