//! A job that is described once, and written in any format as its profiler would write it.
//!
//! A format leaves out what its profiler does not record.

mod details;
mod perfetto;
mod process;
mod pytorch;
mod rocpd;
mod rocprof;
mod rocprof_db;
mod rocprofv3_csv;
mod rocprofv3_json;
mod rpd;
pub mod samples;
mod xplane;

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use process::What;
pub use process::{Collective, Kernel, Process};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Rocpd,
    ComputeWide,
    ComputeLong,
    Rocprofv3Json,
    Rocprofv3Csv,
    Rpd2,
    Rpd3,
    /// Schema 3 under rocprofiler-sdk, where calls have their arguments. It is not in `ALL`.
    RpdSdk,
    Pytorch,
    RocprofV1,
    RocprofV2,
    Pftrace,
    RocprofSys,
    Xplane,
    RocprofDb,
    RocprofJson,
}

impl Format {
    /// In the order in which a folder prefers them.
    pub const ALL: [Self; 15] = [
        Self::Rocpd,
        Self::ComputeWide,
        Self::ComputeLong,
        Self::Rocprofv3Json,
        Self::Rocprofv3Csv,
        Self::Rpd2,
        Self::Rpd3,
        Self::Pytorch,
        Self::RocprofV1,
        Self::RocprofV2,
        Self::Pftrace,
        Self::RocprofSys,
        Self::Xplane,
        Self::RocprofDb,
        Self::RocprofJson,
    ];

    pub fn texts() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|format| format.is_text())
    }

    pub fn is_text(self) -> bool {
        !self.is_database() && !self.is_protobuf()
    }

    pub fn is_database(self) -> bool {
        matches!(self, Self::Rocpd | Self::Rpd2 | Self::Rpd3 | Self::RpdSdk | Self::RocprofDb)
    }

    pub fn is_protobuf(self) -> bool {
        matches!(self, Self::Pftrace | Self::RocprofSys | Self::Xplane)
    }

    /// What its profiler adds to a kernel's name.
    pub fn kernel_suffix(self) -> &'static str {
        match self {
            Self::RocprofV1 | Self::Pftrace | Self::RocprofSys => " [clone .kd]",
            Self::RocprofV2 => " (.kd)",
            _ => "",
        }
    }

    /// As `trace_format` shows it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rocpd => "rocpd",
            Self::ComputeWide | Self::ComputeLong => "rocprof-compute",
            Self::Rocprofv3Json => "rocprofv3-json",
            Self::Rocprofv3Csv => "rocprofv3-csv",
            Self::Rpd2 | Self::Rpd3 | Self::RpdSdk => "rpd",
            Self::Pytorch => "pytorch",
            Self::RocprofV1 | Self::RocprofV2 => "rocprof-csv",
            Self::Pftrace | Self::RocprofSys => "perfetto",
            Self::Xplane => "xplane",
            Self::RocprofDb | Self::RocprofJson => "rocprof-db",
        }
    }
}

/// A file's path within the job's folder, and its text.
pub type TextFile = (String, String);
pub type File = (String, Vec<u8>);

#[derive(Clone)]
pub struct Job {
    processes: Vec<Process>,
}

impl From<Process> for Job {
    fn from(process: Process) -> Self {
        Self::of([process])
    }
}

impl Job {
    pub fn of(processes: impl IntoIterator<Item = Process>) -> Self {
        Self { processes: processes.into_iter().collect() }
    }

    /// The same run, as one that has a timeline.
    pub fn without_counters(mut self) -> Self {
        for event in self.processes.iter_mut().flat_map(|process| &mut process.events) {
            if let What::Kernel(kernel) = &mut event.what {
                kernel.counters.clear();
            }
        }
        self
    }

    /// The files of a text format. The first holds the first process's kernels.
    pub fn texts(&self, format: Format) -> Vec<TextFile> {
        let each =
            |files: fn(&Process) -> Vec<TextFile>| self.processes.iter().flat_map(files).collect();
        match format {
            Format::ComputeWide => each(rocprof::compute_wide),
            Format::ComputeLong => each(rocprof::compute_long),
            Format::Rocprofv3Json => each(rocprofv3_json::files),
            Format::Rocprofv3Csv => each(rocprofv3_csv::files),
            Format::Pytorch => pytorch::files(&self.processes),
            Format::RocprofV1 => rocprof::v1(&self.processes),
            Format::RocprofV2 => each(rocprof::v2),
            Format::RocprofJson => rocprof_db::json(&self.processes),
            _ => panic!("{format:?} is no text"),
        }
    }

    /// The same for any format that is no database.
    pub fn files(&self, format: Format) -> Vec<File> {
        let each = |file: fn(&Process) -> File| self.processes.iter().map(file).collect();
        match format {
            Format::Pftrace => each(perfetto::rocprofv3),
            Format::RocprofSys => each(perfetto::rocprof_sys),
            Format::Xplane => each(xplane::file),
            _ => self.texts(format).into_iter().map(|(name, text)| (name, text.into())).collect(),
        }
    }

    /// Writes the job into a folder, and gives its files. The first holds kernels.
    pub fn write(&self, format: Format, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let folder = folder.as_ref();
        std::fs::create_dir_all(folder).expect("the folder can be made");
        match format {
            Format::Rocpd => self.processes.iter().map(|own| rocpd::write(own, folder)).collect(),
            Format::Rpd2 | Format::Rpd3 | Format::RpdSdk => {
                vec![rpd::write(&self.processes, format, folder)]
            }
            Format::RocprofDb => vec![rocprof_db::database(&self.processes, folder)],
            _ => self
                .files(format)
                .into_iter()
                .map(|(name, bytes)| save(folder.join(name), &bytes))
                .collect(),
        }
    }

    /// The same, with every file gzipped.
    #[allow(clippy::disallowed_methods, reason = "nothing has locked the files")]
    pub fn write_gzipped(&self, format: Format, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let pack = |path: PathBuf| {
            let bytes =
                std::fs::read(&path).and_then(|bytes| std::fs::remove_file(&path).map(|()| bytes));
            save(
                format!("{}.gz", path.display()).into(),
                &gzip(bytes.expect("it was just written")),
            )
        };
        self.write(format, folder).into_iter().map(pack).collect()
    }
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    encoder.write_all(content.as_ref()).and_then(|()| encoder.finish()).expect("it is in memory")
}

fn save(path: PathBuf, content: &[u8]) -> PathBuf {
    std::fs::create_dir_all(path.parent().expect("a file has a folder"))
        .and_then(|()| std::fs::write(&path, content))
        .unwrap_or_else(|error| panic!("{} cannot be written: {error}", path.display()));
    path
}

/// The distinct items, in the order in which they first come.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut distinct = Vec::new();
    for item in items {
        if !distinct.contains(&item) {
            distinct.push(item);
        }
    }
    distinct
}

fn position<T: PartialEq>(items: &[T], item: T) -> usize {
    items.iter().position(|own| *own == item).expect("it is listed")
}

/// A header and rows, each ended by a line feed.
fn lines(header: String, rows: impl IntoIterator<Item = String>) -> String {
    [header].into_iter().chain(rows).map(|line| line + "\n").collect()
}

/// `a,b` as `"a","b"`.
fn quoted_header(names: &str) -> String {
    format!("\"{}\"", names.replace(',', "\",\""))
}
