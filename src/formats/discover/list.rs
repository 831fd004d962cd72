//! The one list of formats.

use std::path::Path;

use crate::formats::format::Format;
use crate::formats::perfetto::Perfetto;
use crate::formats::pytorch::Pytorch;
use crate::formats::rocpd::Rocpd;
use crate::formats::rocprof_csv::{RocprofCompute, RocprofCsv};
use crate::formats::rocprof_db::RocprofDb;
use crate::formats::rocprofv3::csv::Rocprofv3Csv;
use crate::formats::rocprofv3::json::Rocprofv3Json;
use crate::formats::rpd::Rpd;
use crate::formats::xplane::Xplane;

/// A folder gives only the first group that it holds. Within a group, a set of files that is in
/// several formats is read in the first.
pub static FORMATS: &[&[&dyn Format]] = &[
    &[&Rocpd],
    &[&RocprofCompute],
    &[&Rocprofv3Json, &Rocprofv3Csv],
    &[&Rpd],
    &[&Pytorch],
    &[&RocprofCsv],
    &[&Perfetto],
    &[&Xplane],
    &[&RocprofDb],
];

pub const FORMAT_NAMES: &str = "rocpd, rocprofv3's CSV and JSON, PyTorch's JSON, rpd, Perfetto, JAX's \
    .xplane.pb, rocprof's CSV, database and JSON, and rocprof-compute workloads";

/// A format, with its place in the list.
#[derive(Clone, Copy)]
pub struct Listed {
    pub group: usize,
    pub place: usize,
    pub format: &'static dyn Format,
}

pub fn formats() -> impl Iterator<Item = Listed> {
    FORMATS.iter().enumerate().flat_map(|(group, formats)| {
        formats.iter().enumerate().map(move |(place, &format)| Listed { group, place, format })
    })
}

/// The first group whose writers would give a trace this name.
pub fn group_by_name(path: &Path) -> Option<usize> {
    let name = path.file_name()?.to_string_lossy();
    formats().find(|listed| listed.format.is_named_like(&name)).map(|listed| listed.group)
}
