//! A row of any table, from the database or the JSON.

use std::borrow::Cow;

use crate::formats::rocprof_csv::split_instance;
use crate::trace::{Field, Span};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Table {
    /// Kernels, unless HIP was traced.
    #[default]
    Dispatches,
    /// Kernels and barriers, if it was.
    Operations,
    Copies,
    Hip,
    Hsa,
    Markers,
}

/// The columns that hold a field, in whichever table has them.
pub const FIELDS: [(&str, Field); 14] = [
    ("Index", Field::Launch),
    ("gpu-id", Field::Agent),
    ("dev-id", Field::Agent),
    ("queue-id", Field::Queue),
    ("stream-id", Field::Stream),
    ("tid", Field::Thread),
    ("grd", Field::GridX),
    ("wgr", Field::WorkgroupX),
    ("lds", Field::LdsBytes),
    ("scr", Field::ScratchBytes),
    ("vgpr", Field::Vgprs),
    ("arch_vgpr", Field::Vgprs),
    ("accum_vgpr", Field::AccumVgprs),
    ("sgpr", Field::Sgprs),
];

#[derive(Default)]
pub struct Row<'a> {
    pub table: Table,
    pub name: Cow<'a, [u8]>,
    pub span: Span,
    pub pid: Option<i64>,
    /// In the order of `FIELDS`.
    pub fields: [Option<i64>; FIELDS.len()],
    /// Those of a call, as text.
    pub arguments: &'a [u8],
    pub counters: Vec<(&'a str, f64)>,
}

impl Row<'_> {
    pub fn get(&self, field: Field) -> Option<i64> {
        FIELDS.iter().zip(self.fields).find_map(|((_, own), value)| value.filter(|_| *own == field))
    }

    /// Early versions have the number of a row's lane in place of its pid.
    pub fn is_pid_its_lane(&self) -> bool {
        let lane = match self.table {
            Table::Dispatches => None,
            Table::Markers => Some(0),
            Table::Copies => Some(1),
            Table::Hip => Some(2),
            Table::Hsa => Some(3),
            Table::Operations => self.get(Field::Agent).and_then(|gpu| gpu.checked_add(6)),
        };
        self.pid.is_some() && self.pid == lane
    }
}

/// Whether a column of dispatches holds a counter, or an instance of one.
pub fn is_counter(column: &str) -> bool {
    let name = split_instance(column).0;
    name.starts_with(|letter: char| letter.is_ascii_uppercase())
        && !["Index", "KernelName", "DispatchNs", "BeginNs", "EndNs", "CompleteNs", "DurationNs"]
            .contains(&name)
}
