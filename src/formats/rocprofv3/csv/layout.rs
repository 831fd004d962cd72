//! Which column of a file holds what.

use super::files::Content;
use crate::base::error::{Fault, Result};
use crate::base::text;
use crate::storage::csv::{Column, Header};
use crate::storage::text::TextFile;
use crate::trace::Field;

/// The fields that are plain numbers, each with the names that its column has had. Counter files
/// have only the products of the three axes.
pub const NUMBERS: [(Field, &[&str]); 15] = [
    (Field::Queue, &["Queue_Id"]),
    (Field::Stream, &["Stream_Id"]),
    (Field::Bytes, &["Allocation_Size"]),
    (Field::DispatchId, &["Dispatch_Id"]),
    (Field::GridX, &["Grid_Size_X", "Grid_Size"]),
    (Field::GridY, &["Grid_Size_Y"]),
    (Field::GridZ, &["Grid_Size_Z"]),
    (Field::WorkgroupX, &["Workgroup_Size_X", "Workgroup_Size"]),
    (Field::WorkgroupY, &["Workgroup_Size_Y"]),
    (Field::WorkgroupZ, &["Workgroup_Size_Z"]),
    (Field::LdsBytes, &["LDS_Block_Size", "Group_Segment_Size"]),
    (Field::ScratchBytes, &["Scratch_Size", "Private_Segment_Size"]),
    (Field::Vgprs, &["VGPR_Count"]),
    (Field::AccumVgprs, &["Accum_VGPR_Count"]),
    (Field::Sgprs, &["SGPR_Count"]),
];

pub struct Layout {
    pub content: Content,
    pub name: Column,
    /// The start and the end, which only the oldest counter files lack.
    pub times: Option<[Column; 2]>,
    pub numbers: Vec<(Field, Column)>,
    /// For a copy, the destination.
    pub agent: Option<Column>,
    pub source_agent: Option<Column>,
    pub guid: Option<Column>,
    pub pid: Option<Column>,
    pub thread: Option<Column>,
    pub launch: Option<Column>,
    pub address: Option<Column>,
    pub domain: Option<Column>,
    /// What ties counters to kernels, if the run has counters.
    pub key: Option<Column>,
    /// A counter's name and value.
    pub counter: Option<[Column; 2]>,
}

impl Layout {
    pub fn new(content: Content, header: &Header, key: Option<&str>) -> Result<Self> {
        let both = |first, second| Ok([header.require(first)?, header.require(second)?]);
        let required = |is_needed: bool, name| is_needed.then(|| header.require(name)).transpose();
        let is_counters = content == Content::Counters;
        let has_kernels = is_counters || content == Content::Kernels;
        let has_times =
            !is_counters || header.has("Start_Timestamp") || header.has("End_Timestamp");
        let times: Option<Result<_>> = has_times.then(|| both("Start_Timestamp", "End_Timestamp"));
        let number = |(field, names): &(Field, &[&str])| Some((*field, header.any_of(names)?));
        Ok(Self {
            content,
            name: header.require(match content {
                Content::Kernels | Content::Counters => "Kernel_Name",
                Content::Calls => "Function",
                Content::Copies => "Direction",
                _ => "Operation",
            })?,
            times: times.transpose()?,
            numbers: NUMBERS.iter().filter_map(number).collect(),
            agent: required(has_kernels, "Agent_Id")?
                .or(header.any_of(&["Agent_Id", "Destination_Agent_Id"])),
            source_agent: header.column("Source_Agent_Id"),
            guid: header.column("Guid"),
            pid: header.column("Process_Id"),
            thread: header.column("Thread_Id"),
            launch: header.column("Correlation_Id"),
            address: header.column("Address"),
            domain: required(content == Content::Calls, "Domain")?,
            key: key.filter(|_| has_kernels).map(|key| header.require(key)).transpose()?,
            counter: is_counters.then(|| both("Counter_Name", "Counter_Value")).transpose()?,
        })
    }

    /// Kernels' names and markers' messages are written as they are.
    pub fn free_text(&self) -> Option<Column> {
        (self.content <= Content::Calls).then_some(self.name)
    }

    /// The warning for a run whose kernels come from this file alone.
    pub fn fault(&self, file: &TextFile) -> Option<Fault> {
        self.times.is_none().then(|| Fault {
            rule: "no_times",
            subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
            detail: format!(
                "{} records no times, so its kernels start at 0 and last 0 ns.",
                text::quote_path(&file.path)
            ),
            advice: "Counter values are unaffected. For times, record with --kernel-trace too.",
        })
    }
}
