//! What the child can be asked, and why it may give no answer.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::device::Status;
use crate::device::blocks::Topology;

pub const HSA: &str = "libhsa-runtime64.so";
pub const AQLPROFILE: &str = "libhsa-amd-aqlprofile64.so";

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
pub struct Model {
    pub architecture: String,
    pub topology: Topology,
}

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// Answered with a `Survey`.
    Agents,
    /// Answered with the first of these files that loads as aqlprofile.
    Locate(Vec<OsString>),
    /// Answered with an `Option<Block>` for each name.
    Blocks { file: OsString, model: Model, names: Vec<String> },
}

impl Question {
    pub fn library(&self) -> &'static str {
        if matches!(self, Self::Agents) { HSA } else { AQLPROFILE }
    }
}
