//! What each column of a table of dispatches holds, under the names of all versions.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::storage::csv::{Column, Header, fold};
use crate::trace::Field;

const DISPATCH: &[&str] = &["Dispatch_ID", "Index"];
const NAME: &[&str] = &["Kernel_Name", "KernelName"];
const GPU: &[&str] = &["GPU_ID", "gpu-id"];
const TIMES: [[&str; 2]; 2] = [["Start_Timestamp", "End_Timestamp"], ["BeginNs", "EndNs"]];

/// A grid and a workgroup are the products of their three axes.
pub const FIELDS: [(Field, &[&str]); 11] = [
    (Field::DispatchId, DISPATCH),
    (Field::Agent, GPU),
    (Field::Queue, &["Queue_ID", "queue-id"]),
    (Field::Thread, &["TID"]),
    (Field::GridX, &["Grid_Size", "grd"]),
    (Field::WorkgroupX, &["Workgroup_Size", "wgr"]),
    (Field::LdsBytes, &["LDS_Per_Workgroup", "lds"]),
    (Field::ScratchBytes, &["Scratch_Per_Workitem", "scr"]),
    (Field::Vgprs, &["Arch_VGPR", "vgpr"]),
    (Field::AccumVgprs, &["Accum_VGPR"]),
    (Field::Sgprs, &["SGPR"]),
];

const OTHER_COLUMNS: [&str; 16] = [
    "PID",
    "Queue_Index",
    "fbar",
    "Wave_Size",
    "SIG",
    "OBJ",
    "DispatchNs",
    "CompleteNs",
    "DurationNs",
    "Correlation_ID",
    "Kernel_ID",
    "Stream_ID",
    "XCC_Index",
    "GUID",
    "Node",
    "Duration",
];

pub fn is_dispatch_header(header: &Header) -> bool {
    // rocprofv3 has the first two as well.
    header.any_of(DISPATCH).is_some()
        && header.any_of(NAME).is_some()
        && (header.any_of(GPU).is_some() || !header.has("Agent_Id"))
}

pub struct CounterColumn {
    pub column: Column,
    pub name: String,
    /// None for the sum over all of them.
    pub instance: Option<u32>,
    /// A plain word may be a counter such as `Wavefronts`, or a user's own notes.
    pub may_hold_text: bool,
}

pub struct Layout {
    pub name: Column,
    pub pid: Option<Column>,
    pub fields: [Option<Column>; FIELDS.len()],
    /// rocprof v1 records them only when asked to.
    pub times: Option<(Column, Column)>,
    /// In the wide layout. The instances of a counter are in order.
    pub counters: Vec<CounterColumn>,
    /// The columns of a counter's name and value, in the long layout.
    pub long: Option<(Column, Column)>,
    /// Whether `GPU_ID` is the GPU's index, and not its node.
    pub has_gpu_index: bool,
}

/// `TCC_HIT[5]` as its counter and its instance.
pub fn split_instance(name: &str) -> (&str, Option<u32>) {
    let parts = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
    let instance = parts.and_then(|(name, index)| Some((name, Some(index.parse().ok()?))));
    instance.unwrap_or((name, None))
}

impl Layout {
    pub fn of(header: &Header) -> Result<Self> {
        let both = |[first, second]: [&str; 2]| {
            let is_there = header.has(first) || header.has(second);
            is_there.then(|| Ok((header.require(first)?, header.require(second)?)))
        };
        let long: Option<Result<_>> = both(["Counter_Name", "Counter_Value"]);
        Ok(Self {
            name: header.any_of(NAME).map_or_else(|| header.require(NAME[0]), Ok)?,
            pid: header.column("PID"),
            fields: FIELDS.map(|(_, names)| header.any_of(names)),
            times: TIMES.into_iter().find_map(both).transpose()?,
            counters: if long.is_none() { counter_columns(header) } else { Vec::new() },
            has_gpu_index: long.is_none() && header.has("Kernel_ID"),
            long: long.transpose()?,
        })
    }
}

fn counter_columns(header: &Header) -> Vec<CounterColumn> {
    let fold = |name: &str| fold(name).collect::<String>();
    let described = FIELDS.iter().flat_map(|(_, names)| *names).chain(NAME).chain(&OTHER_COLUMNS);
    let described: BTreeSet<_> = described.chain(TIMES.as_flattened()).map(|n| fold(n)).collect();
    let all: BTreeSet<_> = header.names.iter().map(|name| fold(name)).collect();
    // Joining the passes numbers the columns that several have. `SQ_WAVES_LT_64` is no repeat.
    let is_repeat = |name: &str| {
        name.rsplit_once(['_', '.']).is_some_and(|(stem, number)| {
            number.parse::<u32>().is_ok()
                && (all.contains(&fold(stem)) || described.contains(&fold(stem)))
        })
    };
    let is_counter = |name: &str| {
        let is_word =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_[]".contains(&byte));
        is_word
            && name.starts_with(|letter: char| letter.is_ascii_uppercase())
            && !described.contains(&fold(name))
            && !is_repeat(name)
            && !all.contains(&format!("{}[0]", fold(name)))
    };
    let spellings = header.spellings();
    let columns = spellings.iter().enumerate().filter(|(_, name)| is_counter(name));
    let mut counters: Vec<_> = columns
        .map(|(column, name)| {
            let (name, instance) = split_instance(name);
            let may_hold_text = name.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
            CounterColumn { column, name: name.into(), instance, may_hold_text }
        })
        .collect();
    counters.sort_unstable_by(|a, b| {
        (&a.name, a.instance, a.column).cmp(&(&b.name, b.instance, b.column))
    });
    counters.dedup_by(|a, b| (&a.name, a.instance) == (&b.name, b.instance));
    counters
}
