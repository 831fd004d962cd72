//! Which blocks a GPU has: from aqlprofile with its mistakes corrected, or from built-in rules.

use super::blocks::{Block, Dimension, Topology};
use super::{Agent, Status, probe};

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

fn family(architecture: &str) -> Option<Family> {
    match architecture.strip_prefix("gfx")?.as_bytes() {
        [b'9', b'0' | b'4' | b'5', _] => Some(Family::Gfx9),
        [b'1', b'0', _, _] => Some(Family::Gfx10),
        [b'1', b'1', _, _] => Some(Family::Gfx11),
        // gfx1250 is another design.
        [b'1', b'2', b'0', _] => Some(Family::Gfx12),
        _ => None,
    }
}

/// Whether a GPU can sum an SQ counter over time, as `accumulate` asks.
pub fn can_accumulate(agent: &Agent) -> bool {
    agent.name.as_deref().and_then(family) != Some(Family::Gfx12)
}

/// A block of a GPU, from aqlprofile if it answers and else from the built-in rules.
pub fn block(agent: &Agent, name: &str) -> Option<Block> {
    let (architecture, topology) = (agent.name.as_deref()?, agent.topology());
    let asked = topology
        .filter(|topology| aqlprofile_knows(architecture, *topology))
        .and_then(|topology| probe::block(architecture, topology, name));
    let mut block = asked.or_else(|| built_in(architecture, topology, name))?;
    if family(architecture) == Some(Family::Gfx12) {
        correct_gfx12(&mut block, architecture, topology, name);
    }
    // An aqlprofile with no table for gfx115x answers from gfx1100's.
    if architecture.starts_with("gfx115") && name == "GL2C" && block.instances == Some(32) {
        block.set_instances(4);
    }
    block.axes.iter_mut().for_each(|axes| axes.sort());
    Some(block)
}

/// A release from before gfx1250 answers for it from gfx1200's tables, and reports no error. It
/// lacks the block GLARBA, which came with that GPU.
fn aqlprofile_knows(architecture: &str, topology: Topology) -> bool {
    !architecture.starts_with("gfx125") || probe::block(architecture, topology, "GLARBA").is_some()
}

/// Asks about these agents first, so that a failure on one of them shows before any other query.
pub fn aqlprofile_status<'a>(agents: impl Iterator<Item = &'a Agent>) -> Vec<Status> {
    for gpu in agents.filter(|agent| agent.gpu.is_some()) {
        block(gpu, "SQ");
    }
    probe::aqlprofile_status()
}

fn built_in(architecture: &str, topology: Option<Topology>, name: &str) -> Option<Block> {
    use Dimension::{Instance, ShaderArray, ShaderEngine, Wgp, Xcc};
    use Family::{Gfx9, Gfx10, Gfx11, Gfx12};
    let family = family(architecture)?;
    let per_array = topology
        .map(|topology| (topology.compute_units.div_ceil(topology.arrays()) as usize + 1).min(16));
    let texture =
        if family == Gfx9 { per_array } else { Some(if family == Gfx12 { 2 } else { 16 }) };
    let (id, registers, instances, dimensions): (_, _, _, &[Dimension]) = match (name, family) {
        ("CPC", _) => (0, 2, Some(1), &[Instance]),
        ("CPF", _) => (1, 2, Some(1), &[Instance]),
        ("GRBM", _) => (3, 2, Some(1), &[Instance]),
        ("SPI", _) => (5, 6, Some(1), &[ShaderEngine, Instance]),
        ("SQ", Gfx9 | Gfx10) => (6, 8, Some(1), &[ShaderEngine, Instance]),
        ("SQ", _) => (6, 8, Some(1), &[ShaderEngine, ShaderArray, Wgp]),
        ("TA", Gfx12) => (10, 2, texture, &[ShaderEngine, ShaderArray, Instance]),
        ("TA", _) => (10, 2, texture, &[ShaderEngine, Instance]),
        ("TCA", Gfx9) => (11, 4, Some(if architecture == "gfx906" { 2 } else { 32 }), &[Instance]),
        ("TCC", Gfx9) => (
            12,
            4,
            Some(if matches!(architecture, "gfx908" | "gfx90a") { 32 } else { 16 }),
            &[Instance],
        ),
        ("TCP", Gfx9) => (13, 4, texture, &[ShaderEngine, Instance]),
        ("TCP", Gfx11 | Gfx12) => (13, 4, texture, &[ShaderEngine, ShaderArray, Instance]),
        ("TD", Gfx9) => (14, 2, texture, &[ShaderEngine, Instance]),
        ("TD", Gfx12) => (14, 2, texture, &[ShaderEngine, ShaderArray, Instance]),
        ("GL1C", Gfx11) => (27, 4, Some(4), &[ShaderEngine, ShaderArray, Instance]),
        ("GL2C", Gfx10 | Gfx11) => (29, 4, Some(32), &[Instance]),
        ("GL2C", Gfx12) => (29, 4, Some(16), &[Instance]),
        _ => return None,
    };
    let axes = topology.zip(instances).map(|(topology, instances)| {
        let extent = |dimension| match dimension {
            ShaderEngine => (topology.engines / topology.dies) as usize,
            ShaderArray => topology.arrays_per_engine as usize,
            Wgp => topology.wgps(),
            _ => instances,
        };
        let dies = (topology.dies > 1).then_some((Xcc, topology.dies as usize));
        dies.into_iter()
            .chain(dimensions.iter().map(|&dimension| (dimension, extent(dimension))))
            .collect()
    });
    Some(Block { id, registers, instances, axes, source: "built-in" })
}

/// What aqlprofile reports for gfx12 differs from what the hardware does in three ways.
fn correct_gfx12(block: &mut Block, architecture: &str, topology: Option<Topology>, name: &str) {
    match (name, &mut block.axes) {
        // It claims 16 registers, and aborts the process when a ninth is programmed.
        ("SQ", _) => block.registers = block.registers.min(8),
        ("GL2C", _) if architecture == "gfx1201" && block.instances == Some(16) => {
            block.set_instances(32);
        }
        // It returns a value for each WGP without listing that axis.
        ("TA" | "TCP" | "TD", Some(axes))
            if axes.iter().all(|(dimension, _)| *dimension != Dimension::Wgp) =>
        {
            axes.extend(topology.map(|topology| (Dimension::Wgp, topology.wgps())));
        }
        _ => {}
    }
}
