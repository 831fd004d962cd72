//! The CSV files of rocprof v1 and v2, and the workloads that rocprof-compute makes of such files.

mod layout;
mod passes;
mod pids;
mod processes;
mod roofs;
mod rows;
mod system;

use std::path::Path;

use self::layout::is_dispatch_header;
pub use self::layout::split_instance;
use self::processes::Processes;
use self::system::System;
use super::format::{Claim, Format};
use super::store::{Names, Recorded};
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::storage::csv::Header;
use crate::storage::text::TextFile;

const JOINED: &str = "pmc_perf.csv";
const SYSTEM: &str = "sysinfo.csv";
const ROOFS: &str = "roofline.csv";

fn is_named(path: &Path, name: &str) -> bool {
    let own = path.file_name().unwrap_or_default().to_string_lossy();
    own.strip_suffix(".gz").unwrap_or(&own).eq_ignore_ascii_case(name)
}

/// rocprof-compute samples the program counter in one more run, whose files are rocprofv3's.
pub fn is_sampling_run(prefix: &str) -> bool {
    prefix.ends_with("ps_file_")
}

pub struct RocprofCsv;

impl Format for RocprofCsv {
    fn name(&self) -> &'static str {
        "rocprof-csv"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Check that the lines kernel:, range: and gpu: of rocprof's input file match a dispatch, \
         and that the program ran its GPU work and exited normally."
    }

    fn is_named_like(&self, name: &str) -> bool {
        let stem = name.trim_end_matches(".gz").strip_suffix(".csv");
        let pid = stem.and_then(|stem| stem.strip_prefix("results_"));
        stem == Some("results") || pid.is_some_and(|pid| pid.parse::<u32>().is_ok())
    }

    fn claims_text(&self, _: &Path, head: &[u8]) -> Option<Claim> {
        Header::find(head, is_dispatch_header).map(|_| Claim::ALONE)
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let mut processes = Processes::default();
        processes.read(&files[0], 0, None, names, workers)?;
        processes.finish(&System::default())
    }
}

pub struct RocprofCompute;

impl Format for RocprofCompute {
    fn name(&self) -> &'static str {
        "rocprof-compute"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Check that --kernel and --dispatch of rocprof-compute profile match a dispatch, and \
         that the program ran its GPU work and exited normally."
    }

    fn is_named_like(&self, name: &str) -> bool {
        is_named(name.as_ref(), JOINED)
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        let member = |has_events| Claim { prefix: Some(String::new()), has_events, ..Claim::ALONE };
        if is_named(path, SYSTEM) {
            let is_lost = matches!(head.trim_ascii(), [] | [0, 0, ..]);
            let is_own = is_lost || Header::find(head, system::is_header).is_some();
            return is_own.then(|| member(false));
        }
        if is_named(path, ROOFS) && Header::find(head, roofs::is_header).is_some() {
            return Some(member(false));
        }
        Header::find(head, is_dispatch_header)?;
        let is_beside = |name: &str| {
            [name.into(), format!("{name}.gz")]
                .iter()
                .any(|name| path.with_file_name(name).exists())
        };
        let is_joined = is_named(path, JOINED);
        (is_joined || is_beside(JOINED) || is_beside(SYSTEM))
            .then(|| member(is_joined || !is_beside(JOINED)))
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let position = |name| files.iter().position(|file| is_named(&file.path, name));
        // The joined file repeats the dispatches of all others.
        let passes = position(JOINED).map_or_else(|| passes::among(files), |joined| vec![joined]);
        let mut processes = Processes::default();
        for (pass, &index) in passes.iter().enumerate() {
            let pass = (passes.len() > 1).then_some(pass);
            processes.read(&files[index], index, pass, names, workers)?;
        }
        let system = position(SYSTEM).map(|index| System::read(&files[index], workers));
        let mut system = system.transpose()?.unwrap_or_default();
        match position(ROOFS).map(|index| roofs::read(&files[index], workers)) {
            Some(Err(cause)) if cause.is_interrupted() => return Err(cause),
            Some(measured) => system.add_measured(measured),
            None => {}
        }
        processes.finish(&system)
    }
}
