//! Perfetto's traces, as rocprofv3, `rocpd convert` and rocprof-sys write them.

mod annotations;
mod categories;
mod keys;
mod messages;
mod numbers;
mod packets;
mod process;
mod reader;
mod readings;
mod sequence;
mod tracks;

use std::path::Path;

use self::reader::Reader;
use super::format::{Claim, Format};
use super::store::{Names, Recorded};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::text::{TextFile, without_extension};

pub struct Perfetto;

/// The number in rocprof-sys's name for a file: the rank under MPI, and otherwise the pid.
fn suffix(file_name: &str) -> Option<i64> {
    without_extension(file_name, "proto")?.strip_prefix("perfetto-trace-")?.parse().ok()
}

impl Format for Perfetto {
    fn name(&self) -> &'static str {
        "perfetto"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "The GPU work may be in a child process, which writes a file of its own: open the whole \
         output folder. Otherwise record with rocprofv3 --kernel-trace, or under rocprof-sys with \
         kernel_dispatch in ROCPROFSYS_ROCM_DOMAINS."
    }

    fn is_named_like(&self, name: &str) -> bool {
        without_extension(name, "pftrace").is_some() || suffix(name).is_some()
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        // Reading a damaged one says where and why.
        let is_damaged = || {
            head.starts_with(b"\n")
                && self.is_named_like(&path.file_name().unwrap_or_default().to_string_lossy())
        };
        (packets::begins_with_one(head) || is_damaged()).then_some(Claim::ALONE)
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let (file, mut reader) = (&files[0], Reader::new(names));
        let cut_at = packets::read(file, workers, |packet| reader.add(packet))?;
        let mut processes = reader.finish(cut_at).map_err(|error| file.blame(error))?;
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let is_merged = processes.len() > 1 || name.starts_with("merged");
        for Recorded { info, .. } in &mut processes {
            info.rank =
                suffix(&name).filter(|it| !is_merged && info.pid.is_some_and(|pid| pid != *it));
            info.excerpt.iter_mut().for_each(|excerpt| excerpt.is_merged = is_merged);
        }
        Ok(processes)
    }
}
