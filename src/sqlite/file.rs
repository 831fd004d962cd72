//! A file's bytes. No file of a user's is read in any other way: `descriptors` says why.

use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use super::descriptors::{Descriptor, FileId};
use crate::base::error::{Error, Result, bail, error};
use crate::base::text;

/// A file of any kind. Several threads may read it at once.
#[derive(Clone)]
pub struct RawFile(pub(super) Arc<Descriptor>);

pub(super) fn cannot_read(offset: u64, is_cut_short: bool) -> Error {
    let cause = if is_cut_short { ": it is cut short" } else { "; its disk may be failing" };
    error!("cannot be read at byte {offset}{cause}")
}

/// Reads until the buffer is full or the file ends, and gives the number of bytes.
pub(super) fn read_up_to(file: &impl FileExt, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(cause),
        }
    }
    Ok(filled)
}

impl RawFile {
    pub fn open(path: &Path) -> Result<Self> {
        let cannot_open = |cause| error!("cannot be opened: {cause}");
        let metadata = path.metadata().map_err(cannot_open)?;
        // Opening a pipe would wait for its writer.
        if !metadata.is_file() {
            bail!("expected a file, but found a folder or a device");
        }
        let descriptor = Descriptor::open(path, (metadata.dev(), metadata.ino()));
        Ok(Self(descriptor.map_err(cannot_open)?.into()))
    }

    /// A temporary file of our own.
    pub fn of_own(file: std::fs::File) -> Self {
        Self(Descriptor::adopt(file, FileId::default()).into())
    }

    pub fn id(&self) -> FileId {
        self.0.id()
    }

    pub fn size(&self) -> Result<u64> {
        let metadata = self.0.file().metadata();
        Ok(metadata.map_err(|cause| error!("its size cannot be read: {cause}"))?.len())
    }

    /// Fills the buffer from an offset.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        (self.0.file().read_exact_at(buffer, offset))
            .map_err(|cause| cannot_read(offset, cause.kind() == ErrorKind::UnexpectedEof))
    }
}

/// The text of a file that a user named, and which may by mistake be an open database.
pub fn read_text_file(path: &Path) -> Result<String> {
    let file = RawFile::open(path)?;
    let size = file.size()?;
    text::check_size(size)?;
    let mut bytes = vec![0; size as usize];
    // The driver's files claim the size of a page, whatever they hold.
    let length = read_up_to(file.0.file(), 0, &mut bytes).map_err(|_| cannot_read(0, false))?;
    Ok(text::decode(&bytes[..length]).into_owned())
}
