//! This library as a program, which answers one request on the socket that is its standard input.
//!
//! It forks a worker to call ROCm, and watches it. The host could not: it may ignore SIGCHLD or
//! reap every child, and so lose both the exit status and the right to signal that process id.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::FromRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};
use serde::Serialize;

use super::launch::{REQUEST_VARIABLE, Request, TIMEOUT_VARIABLE, is_timeout, read_line};
use super::library::Library;
use super::question::{Fault, Question};
use super::{aqlprofile, hsa};

/// The ELF entry point, as `build.rs` says. No call leads here, so the stack needs aligning.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn rocprof_sqlite_child() -> ! {
    std::arch::naked_asm!("xor ebp, ebp", "and rsp, -16", "call {}", "ud2", sym start)
}

/// The ELF entry point, as `build.rs` says.
#[cfg(not(target_arch = "x86_64"))]
#[unsafe(no_mangle)]
extern "C" fn rocprof_sqlite_child() -> ! {
    start()
}

extern "C" fn start() -> ! {
    exit(serve())
}

/// Skips the exit handlers of ROCm's libraries, which may wait for their threads.
fn exit(outcome: io::Result<()>) -> ! {
    // SAFETY: nothing is buffered.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

fn serve() -> io::Result<()> {
    let request = std::env::var(REQUEST_VARIABLE).map_err(io::Error::other)?;
    let request: Request = serde_json::from_str(&request)?;
    let reply = drop_inheritance().and_then(|()| watch_worker(&request)).or_else(|cause| {
        let library = request.question.library();
        fault_line(Fault::Failed(format!("cannot ask {library} in a child process: {cause}")))
    })?;
    // SAFETY: the host made it a socket, and nothing else here uses standard input.
    unsafe { UnixStream::from_raw_fd(libc::STDIN_FILENO) }.write_all(&reply)
}

/// Gives up what outlives an exec: open descriptors, an ignored SIGCHLD and leave to dump core.
fn drop_inheritance() -> io::Result<()> {
    let descriptors: Vec<i32> = std::fs::read_dir("/proc/self/fd")?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    // SAFETY: nothing in this process owns those descriptors, and it has no signal handler.
    unsafe {
        for descriptor in descriptors.into_iter().filter(|number| *number > libc::STDERR_FILENO) {
            libc::close(descriptor);
        }
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
    }
    Ok(())
}

/// The worker's answer, or what became of it.
fn watch_worker(request: &Request) -> io::Result<Vec<u8>> {
    let (ours, mut theirs) = UnixStream::pair()?;
    // SAFETY: this process has one thread.
    let worker = match unsafe { libc::fork() } {
        ..0 => return Err(io::Error::last_os_error()),
        0 => exit(work(request).and_then(|line| theirs.write_all(&line))),
        worker => worker,
    };
    drop(theirs);
    let (answer, library) = (read_line(&ours, request.time_limit), request.question.library());
    let status = stop(worker);
    answer.or_else(|cause| {
        fault_line(match status {
            Some(status) if !is_timeout(&cause) => Fault::Failed(format!(
                "{library} ended the child process that asked it, with {status}; check that ROCm \
                    supports this GPU and driver"
            )),
            _ => Fault::TimedOut(format!(
                "{library} gave no answer in {} s; check the driver, or allow more seconds with \
                    {TIMEOUT_VARIABLE}",
                request.time_limit.as_secs()
            )),
        })
    })
}

/// Kills the worker if it still runs. None if it is stuck in the driver, where no signal reaches.
fn stop(worker: libc::pid_t) -> Option<ExitStatus> {
    // SAFETY: the id is still the worker's, as only the loop below reaps it.
    unsafe { libc::kill(worker, libc::SIGKILL) };
    let (started, mut status) = (Instant::now(), 0);
    while started.elapsed() < Duration::from_secs(5) {
        // SAFETY: it writes one integer.
        if unsafe { libc::waitpid(worker, &mut status, libc::WNOHANG) } == worker {
            return Some(ExitStatus::from_raw(status));
        }
        std::thread::sleep(Duration::from_micros(100));
    }
    None
}

fn work(request: &Request) -> io::Result<Vec<u8>> {
    // SAFETY: it takes numbers, and no library is loaded yet. The libraries get /dev/null in
    // place of the host's socket, and a worker that hangs does not outlive its watcher.
    unsafe {
        libc::dup2(libc::STDOUT_FILENO, libc::STDIN_FILENO);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
    }
    // aqlprofile links the runtime, and may not find it by itself.
    let runtime = load(&request.runtimes);
    match &request.question {
        Question::Agents => line(runtime.and_then(|runtime| hsa::survey(&runtime))),
        Question::Locate(files) => {
            line(load(files).and_then(|library| aqlprofile::locate(&library)))
        }
        Question::Blocks { file, model, names } => line(
            load(std::slice::from_ref(file))
                .and_then(|library| aqlprofile::blocks(&library, model, names)),
        ),
    }
}

/// Loads the first of the files that loads. It stays mapped, as ROCm's libraries leave threads
/// behind. Nothing outside this file, and so nothing in the host, can load one.
fn load(files: &[OsString]) -> Result<Library, Fault> {
    let (flags, mut first_fault) = (RTLD_NOW | RTLD_LOCAL | libc::RTLD_NODELETE, None);
    for file in files {
        // SAFETY: the path comes from the environment, which already decides what the host
        // loads.
        match unsafe { unix::Library::open(Some(file), flags) } {
            Ok(handle) => return Ok(Library { handle, name: file.to_string_lossy().into() }),
            Err(fault) => first_fault.get_or_insert(
                std::error::Error::source(&fault).map_or(fault.to_string(), ToString::to_string),
            ),
        };
    }
    let fault = first_fault.unwrap_or_default();
    Err(Fault::Missing(format!("{fault}; set ROCM_PATH to where ROCm is")))
}

fn line(reply: Result<impl Serialize, Fault>) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string(&reply)? + "\n").into_bytes())
}

fn fault_line(fault: Fault) -> io::Result<Vec<u8>> {
    line(Err::<(), _>(fault))
}
