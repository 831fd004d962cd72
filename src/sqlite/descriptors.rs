//! Opening and closing users' files without dropping the host's locks.
//!
//! Closing any descriptor of a file drops every POSIX lock that the process holds on it, whichever
//! library took it. Such a lock belongs to a table of descriptors, so work that has a table of its
//! own, through `apart`, drops none. Elsewhere, a file that the host has open too is not closed. Its
//! descriptor waits, and is used again, until the host has closed the file.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::fs::File;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Mutex;
use std::{io, thread};

use crate::base::reserve;
use crate::base::sync::lock;
use crate::base::workers::mark_worker_thread;

/// The device and inode of a file.
pub type FileId = (u64, u64);

pub fn file_id(path: &Path) -> Option<FileId> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

thread_local! {
    static IS_APART: Cell<bool> = const { Cell::new(false) };
}

/// Does some work on a thread with its own table of descriptors, or here if the system gives none.
/// The work can use no descriptor from outside, and none that it opens may outlive it.
pub fn apart<T: Send>(work: impl Fn() -> T + Sync) -> T {
    if !reserve::has_room_for_thread() {
        return work();
    }
    thread::scope(|scope| {
        let run = || {
            mark_worker_thread();
            IS_APART.set(leave_table());
            work()
        };
        match thread::Builder::new().spawn_scoped(scope, run) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

fn leave_table() -> bool {
    // SAFETY: zeros are a valid set of signals. The calls change only this thread, which owns no
    // descriptor yet.
    unsafe {
        // The host's handlers may write to its descriptors.
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, std::ptr::null_mut());
        // Kernels before 5.9 lack the first call, and containers forbid the second.
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_UNSHARE) == 0
            || libc::unshare(libc::CLONE_FILES) == 0
    }
}

struct Opened {
    file: File,
    id: FileId,
    /// A forked child shares the descriptor's locks with this process, and must leave them alone.
    process: u32,
}

/// Ours, among the descriptors of the host's table.
struct Table {
    numbers: BTreeSet<RawFd>,
    waiting: Vec<Opened>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { numbers: BTreeSet::new(), waiting: Vec::new() });

impl Table {
    /// The files that the host has open, and so may lock at any moment.
    fn files_of_host(&self) -> Option<BTreeSet<FileId>> {
        let mut files = BTreeSet::new();
        for entry in std::fs::read_dir("/proc/self/fd").ok()? {
            let number = entry.ok()?.file_name().to_str()?.parse().ok()?;
            // SAFETY: `fstat` takes any number, and writes one `stat`, for which zeros are valid.
            unsafe {
                let mut status = std::mem::zeroed();
                if !self.numbers.contains(&number) && libc::fstat(number, &mut status) == 0 {
                    files.insert((status.st_dev, status.st_ino));
                }
            }
        }
        Some(files)
    }

    fn close_unused(&mut self) {
        if self.waiting.is_empty() {
            return;
        }
        let of_host = self.files_of_host();
        let is_unused = |opened: &mut Opened| {
            // Asked last, since the host may have opened the file just now.
            let holder = || first_lock(&opened.file, 0, 0).ok().flatten();
            match &of_host {
                Some(files) => {
                    !files.contains(&opened.id)
                        && holder().is_none_or(|lock| lock.l_pid as u32 != std::process::id())
                }
                // The kernel reports one lock, and another process's may hide the host's.
                None => holder().is_none(),
            }
        };
        for opened in self.waiting.extract_if(.., is_unused) {
            self.numbers.remove(&opened.file.as_raw_fd());
        }
    }
}

/// Closes the descriptors that wait for files which the host has closed since.
pub fn close_unused() {
    lock(&TABLE).close_unused();
}

fn range(kind: c_int, start: i64, length: i64) -> libc::flock {
    // SAFETY: zeros are a valid `flock`.
    let zeros = unsafe { std::mem::zeroed() };
    libc::flock { l_type: kind as _, l_start: start, l_len: length, ..zeros }
}

fn first_lock(file: &File, start: i64, length: i64) -> io::Result<Option<libc::flock>> {
    let mut found = range(libc::F_WRLCK, start, length);
    // SAFETY: the call writes one `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &mut found) } {
        0 => Ok((c_int::from(found.l_type) != libc::F_UNLCK).then_some(found)),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A file that is open to read. Its locks are its own: to the host they are as another process's.
pub(super) struct Descriptor(Option<Opened>);

impl Descriptor {
    #[allow(clippy::disallowed_methods, reason = "this is what the others are told to use")]
    pub fn open(path: &Path, id: FileId) -> io::Result<Self> {
        let (is_shared, process) = (!IS_APART.get(), std::process::id());
        if is_shared {
            let waiting = &mut lock(&TABLE).waiting;
            if let Some(at) = waiting.iter().position(|it| (it.id, it.process) == (id, process)) {
                return Ok(Self(Some(waiting.swap_remove(at))));
            }
        }
        Ok(Self::adopt(File::open(path)?, id))
    }

    /// `id` stands in if the file does not tell its own.
    pub fn adopt(file: File, id: FileId) -> Self {
        let id = file.metadata().map_or(id, |metadata| (metadata.dev(), metadata.ino()));
        if !IS_APART.get() {
            lock(&TABLE).numbers.insert(file.as_raw_fd());
        }
        Self(Some(Opened { file, id, process: std::process::id() }))
    }

    fn opened(&self) -> &Opened {
        self.0.as_ref().expect("it is taken only when it is dropped")
    }

    pub fn file(&self) -> &File {
        &self.opened().file
    }

    pub fn id(&self) -> FileId {
        self.opened().id
    }

    /// `F_RDLCK` or `F_WRLCK`, if anyone else has locked a byte.
    pub fn lock_of_others(&self, byte: i64) -> Option<c_int> {
        first_lock(self.file(), byte, 1).ok().flatten().map(|lock| lock.l_type.into())
    }

    /// False if a writer is in the way. It fails where the file system has no such locks.
    pub fn lock_to_read(&self, start: i64, length: i64) -> io::Result<bool> {
        self.set_lock(libc::F_RDLCK, start, length).map(|()| true).or_else(|cause| {
            let is_taken = matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES));
            if is_taken { Ok(false) } else { Err(cause) }
        })
    }

    /// A length of 0 reaches to the end.
    pub fn unlock(&self, start: i64, length: i64) {
        if self.opened().process == std::process::id() {
            let _ = self.set_lock(libc::F_UNLCK, start, length);
        }
    }

    fn set_lock(&self, kind: c_int, start: i64, length: i64) -> io::Result<()> {
        let wanted = range(kind, start, length);
        // SAFETY: the call reads one `flock`.
        match unsafe { libc::fcntl(self.file().as_raw_fd(), libc::F_OFD_SETLK, &wanted) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if !IS_APART.get() {
            let mut table = lock(&TABLE);
            table.waiting.extend(self.0.take());
            table.close_unused();
        }
    }
}
