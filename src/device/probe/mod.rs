//! What ROCm's libraries say, asked in a child process and remembered for this one.
//!
//! They never enter the host. Only one copy of HSA can start in a process, and the host may need
//! its own. aqlprofile loads HSA too, mixes up the GPUs of one process, and can abort.

mod aqlprofile;
mod child;
mod host;
mod hsa;
mod launch;
mod library;
mod question;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Mutex, OnceLock};

pub use self::hsa::{HsaAgent, SamplingMode, Survey};
use self::question::{AQLPROFILE, Fault, Model, Question};
use super::Status;
use super::blocks::{Block, Topology};
use crate::base::sync::lock;
use crate::base::text;

/// One child answers for all of these. Any other block takes a child of its own.
const USUAL_BLOCKS: [&str; 12] =
    ["CPC", "CPF", "GL1C", "GL2C", "GRBM", "SPI", "SQ", "TA", "TCA", "TCC", "TCP", "TD"];

/// What HSA says of the agents that it shows.
pub fn survey() -> &'static Result<Survey, Fault> {
    static SURVEY: OnceLock<Result<Survey, Fault>> = OnceLock::new();
    SURVEY.get_or_init(|| launch::ask(Question::Agents))
}

fn aqlprofile_file() -> &'static Result<OsString, Fault> {
    static FILE: OnceLock<Result<OsString, Fault>> = OnceLock::new();
    FILE.get_or_init(|| launch::ask(Question::Locate(launch::candidates(AQLPROFILE))))
}

struct Asked {
    blocks: BTreeMap<(Model, String), Option<Block>>,
    faults: Vec<(Model, Fault)>,
}

static ASKED: Mutex<Asked> = Mutex::new(Asked { blocks: BTreeMap::new(), faults: Vec::new() });

/// What aqlprofile says of a block. None if it is not installed, fails, or does not know.
pub fn block(architecture: &str, topology: Topology, name: &str) -> Option<Block> {
    let file = aqlprofile_file().as_ref().ok()?;
    let model = Model { architecture: architecture.into(), topology };
    let (key, mut asked) = ((model.clone(), name.to_string()), lock(&ASKED));
    // A library that hung once would cost the time limit again for every model.
    let has_hung = asked.faults.iter().any(|(_, fault)| matches!(fault, Fault::TimedOut(_)));
    if !asked.blocks.contains_key(&key) && !has_hung {
        let names = if USUAL_BLOCKS.contains(&name) { &USUAL_BLOCKS[..] } else { &[name] };
        let names: Vec<_> = names.iter().map(ToString::to_string).collect();
        let question =
            Question::Blocks { file: file.clone(), model: model.clone(), names: names.clone() };
        let blocks: Vec<Option<Block>> = launch::ask(question).unwrap_or_else(|fault| {
            asked.faults.push((model.clone(), fault));
            vec![None; names.len()]
        });
        asked.blocks.extend(names.into_iter().map(|name| (model.clone(), name)).zip(blocks));
    }
    asked.blocks.get(&key)?.clone()
}

/// Where aqlprofile is, and each time that it has failed.
pub fn aqlprofile_status() -> Vec<Status> {
    let row = |fault: &Fault, subject: &str| {
        let status = fault.status("aqlprofile");
        let detail = format!("{subject}{}. The built-in rules give the limits", status.detail);
        Status { detail, ..status }
    };
    let mut rows = match aqlprofile_file() {
        Ok(file) => vec![Status::new("aqlprofile", "ok", file.to_string_lossy())],
        Err(fault) => vec![row(fault, "")],
    };
    for (model, fault) in &lock(&ASKED).faults {
        rows.push(row(fault, &format!("for {}: ", text::shorten(&model.architecture, 40))));
    }
    rows
}
