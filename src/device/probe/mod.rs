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

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

pub use self::hsa::{HsaAgent, SamplingMode, Survey};
use super::blocks::{Block, Topology};
use super::{Status, rocm};
use crate::base::sync::lock;
use crate::base::text;

const HSA: &str = "libhsa-runtime64.so";
const AQLPROFILE: &str = "libhsa-amd-aqlprofile64.so";

/// One child answers for all of these. Any other block takes a child of its own.
const USUAL_BLOCKS: [&str; 12] =
    ["CPC", "CPF", "GL1C", "GL2C", "GRBM", "SPI", "SQ", "TA", "TCA", "TCC", "TCP", "TD"];

/// Why a library gave no answer.
#[derive(Clone, Serialize, Deserialize)]
pub enum Fault {
    Missing(String),
    Failed(String),
    TimedOut(String),
}

impl Fault {
    pub fn status(&self, component: &'static str) -> Status {
        match self {
            Self::Missing(detail) => Status::new(component, "missing", detail),
            Self::Failed(detail) | Self::TimedOut(detail) => {
                Status::new(component, "failed", detail)
            }
        }
    }
}

/// All that aqlprofile is told of a GPU.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Model {
    architecture: String,
    topology: Topology,
}

#[derive(Serialize, Deserialize)]
enum Question {
    /// Answered with a `Survey`.
    Agents,
    /// Answered with the first of these files that loads as aqlprofile.
    Locate(Vec<OsString>),
    /// Answered with an `Option<Block>` for each name.
    Blocks { file: OsString, model: Model, names: Vec<String> },
}

impl Question {
    fn library(&self) -> &'static str {
        if matches!(self, Self::Agents) { HSA } else { AQLPROFILE }
    }
}

fn candidates(library: &str) -> Vec<OsString> {
    rocm::library_candidates(library, host::mapped_copy(library), &host::search_folders())
}

/// What HSA says of the agents that it shows.
pub fn survey() -> &'static Result<Survey, Fault> {
    static SURVEY: OnceLock<Result<Survey, Fault>> = OnceLock::new();
    SURVEY.get_or_init(|| launch::ask(Question::Agents))
}

fn aqlprofile_file() -> &'static Result<OsString, Fault> {
    static FILE: OnceLock<Result<OsString, Fault>> = OnceLock::new();
    FILE.get_or_init(|| launch::ask(Question::Locate(candidates(AQLPROFILE))))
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
