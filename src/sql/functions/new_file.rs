//! Writing a file whole or not at all, and never over another.

use std::fs::{File, Permissions};
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat};

use crate::base::error::{Error, Result, bail, error};
use crate::base::text;
use crate::sql::connection::Connection;
use crate::sqlite::Value;

/// Less the umask.
const MODE: u32 = 0o666;

/// The path in an argument, if the connection may write files.
pub fn path<'a>(connection: &Connection, argument: &'a Value) -> Result<&'a Path> {
    connection.permit("write a file")?;
    let path = argument.text("path")?.filter(|path| !path.is_empty());
    path.map(Path::new).ok_or_else(|| argument.unexpected("path", "a new file's name"))
}

pub fn cannot_write(path: &Path, cause: io::Error) -> Error {
    error!("{} cannot be written: {}", text::quote_path(path), cause.kind())
}

/// `fill` writes a file that has no name until it is whole, so that not even a kill leaves any.
pub fn write<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    if path.symlink_metadata().is_ok() {
        bail!(
            "{} exists, and is never overwritten; remove it or choose another name",
            text::quote_path(path)
        );
    }
    let failed = |cause| cannot_write(path, cause);
    let folder = std::path::absolute(path).map_err(failed)?.with_file_name("");
    let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
    let draft = rustix::fs::open(&folder, flags, Mode::from(MODE)).map(File::from);
    let draft = draft.or_else(|_| tempfile::tempfile_in(&folder)).map_err(failed)?;
    let result = fill(&draft)?;
    let unnamed = format!("/proc/self/fd/{}", draft.as_raw_fd());
    (linkat(CWD, unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW))
        .or_else(|_| copy(&draft, &folder, path))
        .map_err(failed)?;
    Ok(result)
}

/// For file systems such as NFS, which cannot give a file its first name later.
fn copy(mut draft: &File, folder: &Path, path: &Path) -> io::Result<()> {
    let mut named = tempfile::Builder::new()
        .prefix(".rocprof_export")
        .permissions(Permissions::from_mode(MODE))
        .tempfile_in(folder)?;
    draft.rewind()?;
    io::copy(&mut draft, named.as_file_mut())?;
    named.as_file().sync_data()?;
    named.persist_noclobber(path).map(drop).map_err(|refused| refused.error)
}
