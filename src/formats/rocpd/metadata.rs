//! The small tables that say who a process was, and what it ran on.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::base::error::Result;
use crate::base::memory::room_for_tree;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::Span;
use crate::trace::reader::recording::ProcessInfo;
use crate::trace::source::recorded_agent::RecordedAgent;

/// The variables that launchers put a rank in. The first that is set counts.
const RANK_VARIABLES: [&str; 14] = [
    "RANK",
    "OMPI_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",
    "MV2_COMM_WORLD_RANK",
    "MPI_RANK",
    "SLURM_PROCID",
    "FLUX_TASK_RANK",
    "PALS_RANKID",
    "ALPS_APP_PE",
    "PMI_ID",
    "MPI_RANKID",
    // rocprofv3 falls back on these two, which count within a node and count nodes.
    "MPI_LOCALRANKID",
    "PBS_NODENUM",
];

/// The variables that hold the number of ranks, each with that of the rank beside it.
const SIZE_VARIABLES: [(&str, &str); 5] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// None if the row is missing. The environment is read here for the rank, and goes no further.
pub fn process_info(tables: &Tables) -> Result<Option<ProcessInfo>> {
    let mut nodes = tables.index("info_node", &[Optional("hostname")])?.lookup()?;
    let wanted = ["nid", "pid", "command", "environment", "start", "end"].map(Optional);
    let mut first = None;
    tables.scan("info_process", &wanted)?.for_each(&tables.workers, |row| {
        let integer = |name| row.integer(row.column(name));
        let lifetime = integer("start")?
            .zip(integer("end")?)
            .filter(|&(start, end)| 0 < start && start <= end);
        room_for_tree(row.bytes(row.column("environment")))?;
        let hostname = nodes.get(integer("nid")?)?.and_then(|node| node.text(0));
        let (rank, world_size) = place_in_job(row.bytes(row.column("environment"))).unzip();
        let world_size = world_size.flatten();
        first.get_or_insert(ProcessInfo {
            rank,
            world_size,
            pid: integer("pid")?,
            hostname: hostname.map(String::from),
            command: row.text(row.column("command")).map(String::from),
            lifetime: lifetime.map(|(start, end)| Span { start, end }),
            ..ProcessInfo::default()
        });
        Ok(())
    })?;
    Ok(first)
}

/// The rank, and the number of ranks.
fn place_in_job(environment: &[u8]) -> Option<(i64, Option<i64>)> {
    let variables: serde_json::Value =
        serde_json::from_str(&String::from_utf8_lossy(environment)).ok()?;
    let number = |name: &str| {
        let value = variables.get(name)?;
        // Training scripts write -1 for "not distributed".
        value.as_i64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|it| *it >= 0)
    };
    let rank = RANK_VARIABLES.into_iter().find_map(number)?;
    // A launcher inside another, as torchrun under Slurm, leaves the outer one's variables set.
    let of_launcher = SIZE_VARIABLES.iter().find(|(own, _)| number(own) == Some(rank));
    Some((rank, of_launcher.and_then(|(_, size)| number(size))))
}

pub fn agents(tables: &Tables, with_properties: bool) -> Result<BTreeMap<i64, RecordedAgent>> {
    let details =
        ["type_index", "logical_index", "name", "product_name", "model_name", "vendor_name"];
    let mut wanted = vec![Required("id"), Required("type")];
    wanted.extend(details.into_iter().chain(with_properties.then_some("extdata")).map(Optional));
    let (mut agents, mut gpus) = (BTreeMap::new(), 0);
    tables.scan("info_agent", &wanted)?.for_each(&tables.workers, |row| {
        let text = |name| row.text(row.column(name)).map(String::from);
        let (kind, type_index) = (text("type"), row.integer(row.column("type_index"))?);
        let gpu = (kind.as_deref() == Some("GPU")).then(|| type_index.unwrap_or(gpus));
        gpus += i64::from(gpu.is_some());
        let extdata = if with_properties { row.bytes(row.column("extdata")) } else { b"{}" };
        room_for_tree(extdata)?;
        let agent = RecordedAgent {
            kind,
            gpu,
            logical_index: row.integer(row.column("logical_index"))?,
            type_index,
            name: text("name"),
            product_name: text("product_name"),
            model_name: text("model_name"),
            vendor_name: text("vendor_name"),
            // rocprof-sys records no topology, and broken JSON tells no more.
            properties: serde_json::from_slice(extdata).unwrap_or_default(),
        };
        agents.insert(row.required(row.column("id"))?, agent);
        Ok(())
    })?;
    Ok(agents)
}

/// One column of a small table, by the id of its row.
pub fn by_id(
    tables: &Tables,
    table: &str,
    column: &'static str,
) -> Result<HashMap<i64, Option<i64>>> {
    let mut by_id = HashMap::default();
    tables.scan(table, &[Required("id"), Optional(column)])?.for_each(&tables.workers, |row| {
        by_id.insert(row.required(0)?, row.integer(1)?);
        Ok(())
    })?;
    Ok(by_id)
}
