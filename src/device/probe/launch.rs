//! The host's side of a question: it starts the child and reads one line from it.
//!
//! The child is a new program, the dynamic loader running this library. A fork would inherit the
//! host's HSA, its exit handlers and the locks that its other threads hold.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::host;
use super::question::{Fault, HSA, Question};
use crate::base::{limits, text};
use crate::device::rocm;

/// Holds the `Request` as JSON, in the child's environment only.
pub const REQUEST_VARIABLE: &str = "ROCPROF_SQLITE_REQUEST";
pub const TIMEOUT_VARIABLE: &str = "ROCPROF_SQLITE_ROCM_TIMEOUT";

/// A profiler that watches the host would otherwise record the child too, into the host's files.
const TOOL_VARIABLES: [&str; 5] = [
    "LD_PRELOAD",
    "LD_AUDIT",
    "HSA_TOOLS_LIB",
    "ROCP_TOOL_LIBRARIES",
    "ROCPROFILER_REGISTER_FORCE_LOAD",
];

/// The child keeps the time limit itself. The host waits this much longer for it to say so.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub question: Question,
    /// The files to try as the HSA runtime.
    pub runtimes: Vec<OsString>,
    pub time_limit: Duration,
}

pub fn candidates(library: &str) -> Vec<OsString> {
    rocm::library_candidates(library, host::mapped_copy(library), &host::search_folders())
}

pub fn ask<Answer: DeserializeOwned>(question: Question) -> Result<Answer, Fault> {
    let library = question.library();
    let request = Request { question, runtimes: candidates(HSA), time_limit: time_limit()? };
    let reply = run_child(&request).and_then(|line| Ok(serde_json::from_slice(&line)?));
    reply.unwrap_or_else(|cause| {
        let detail = format!("cannot ask {library} in a child process: {cause}");
        let kind = if is_timeout(&cause) { Fault::TimedOut } else { Fault::Failed };
        Err(kind(detail))
    })
}

fn time_limit() -> Result<Duration, Fault> {
    let setting = std::env::var_os(TIMEOUT_VARIABLE).unwrap_or_default();
    let seconds = match setting.to_string_lossy().trim() {
        "" => limits::ROCM_SECONDS,
        setting => setting.parse().ok().filter(|seconds| *seconds > 0).ok_or_else(|| {
            Fault::Failed(format!(
                "expected {TIMEOUT_VARIABLE} to be a whole number of seconds from 1, but found {}",
                text::quote(setting)
            ))
        })?,
    };
    Ok(Duration::from_secs(seconds.into()))
}

fn run_child(request: &Request) -> io::Result<Vec<u8>> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(host::loader());
    for variable in TOOL_VARIABLES {
        command.env_remove(variable);
    }
    // Without `pre_exec` this is `posix_spawn`, which runs none of the host's fork handlers.
    let mut child = command
        .arg(host::own_file()?)
        .env(REQUEST_VARIABLE, serde_json::to_string(request)?)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Out of reach of Ctrl-C, which would be remembered as the library's failure.
        .process_group(0)
        .spawn()?;
    // It holds the child's end, which would hide the child's death.
    drop(command);
    let line = read_line(&ours, request.time_limit + GRACE);
    // A host that ignores SIGCHLD or reaps every child makes these fail, so no status is used.
    if line.as_ref().is_err_and(is_timeout) && matches!(child.try_wait(), Ok(None)) {
        let _ = child.kill();
    }
    let _ = child.wait();
    line
}

/// Waits for a line, not for the end: a process that the host forks meanwhile keeps the socket.
pub fn read_line(socket: &UnixStream, time_limit: Duration) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    socket.set_read_timeout(Some(time_limit))?;
    match BufReader::new(socket).read_until(b'\n', &mut line) {
        Ok(_) if line.ends_with(b"\n") => Ok(line),
        Ok(_) => Err(io::Error::other("it ended without an answer")),
        Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
            Err(io::ErrorKind::TimedOut.into())
        }
        Err(cause) => Err(cause),
    }
}

pub fn is_timeout(cause: &io::Error) -> bool {
    cause.kind() == io::ErrorKind::TimedOut
}
