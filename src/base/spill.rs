//! Values that had to leave memory, in one temporary file that has no name.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use rustix::fs::{FallocateFlags, fallocate, fstatvfs};
use rustix::process::{Resource, getrlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::limits;
use super::sync::lock;

const BUFFER_BYTES: usize = 128 << 10;
/// Pieces share no block of the disk, so that each can be given back.
const BLOCK_BYTES: u64 = 4096;

/// It is closed with its last value.
static CURRENT: Mutex<Weak<SpillFile>> = Mutex::new(Weak::new());

/// It has no name, so it is gone when it is closed.
pub fn temporary_file() -> io::Result<File> {
    // As for SQLite's own temporary files, since /tmp is often in memory.
    match std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).map(PathBuf::from) {
        Some(folder) => tempfile::tempfile_in(folder),
        None => tempfile::tempfile_in("/var/tmp").or_else(|_| tempfile::tempfile()),
    }
}

/// Fails unless this many bytes may be written at an offset.
pub fn check_room(file: &File, start: u64, bytes: u64) -> io::Result<()> {
    let disk = fstatvfs(file)?;
    // A write past this limit would kill the host.
    let is_allowed = getrlimit(Resource::Fsize).current.is_none_or(|it| start + bytes <= it);
    let has_room = disk.f_bavail.saturating_mul(disk.f_frsize) > limits::SPARED_DISK + bytes;
    if is_allowed && has_room { Ok(()) } else { Err(io::ErrorKind::StorageFull.into()) }
}

struct SpillFile {
    file: File,
    end: AtomicU64,
    /// A forked child has the same file, and leaves it to this process.
    process: u32,
}

impl SpillFile {
    fn current() -> io::Result<Arc<Self>> {
        let mut current = lock(&CURRENT);
        if let Some(file) = current.upgrade().filter(|file| file.is_ours()) {
            return Ok(file);
        }
        let file = temporary_file()?;
        let file = Arc::new(Self { file, end: AtomicU64::new(0), process: std::process::id() });
        *current = Arc::downgrade(&file);
        Ok(file)
    }

    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    fn allot(&self, bytes: u64) -> io::Result<Range<u64>> {
        let start = self.end.fetch_add(bytes.next_multiple_of(BLOCK_BYTES), Relaxed);
        check_room(&self.file, start, bytes).map(|()| start..start + bytes)
    }
}

/// One value in the file.
pub struct Spilled {
    owner: Arc<SpillFile>,
    pieces: Vec<Range<u64>>,
}

impl Spilled {
    /// None if there is no room for it.
    pub fn new(value: &impl Serialize) -> Option<Self> {
        let spilled = Self { owner: SpillFile::current().ok()?, pieces: Vec::new() };
        let mut writer = BufWriter::with_capacity(BUFFER_BYTES, spilled);
        rmp_serde::encode::write(&mut writer, value).ok()?;
        writer.into_inner().ok()
    }

    /// None if it cannot be had back.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let pieces = Pieces { file: &self.owner.file, current: 0..0, later: self.pieces.iter() };
        let reader = self.owner.is_ours().then(|| BufReader::with_capacity(BUFFER_BYTES, pieces));
        rmp_serde::from_read(reader?).ok()
    }
}

impl Write for Spilled {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = self.owner.allot(bytes.len() as u64)?;
        self.pieces.push(piece.clone());
        self.owner.file.write_all_at(bytes, piece.start).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Spilled {
    fn drop(&mut self) {
        for piece in self.pieces.iter().filter(|_| self.owner.is_ours()) {
            let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let bytes = (piece.end - piece.start).next_multiple_of(BLOCK_BYTES);
            // Where this fails, the space comes back when the file is closed.
            let _ = fallocate(&self.owner.file, flags, piece.start, bytes);
        }
    }
}

struct Pieces<'a> {
    file: &'a File,
    current: Range<u64>,
    later: std::slice::Iter<'a, Range<u64>>,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() {
            self.current = self.later.next().cloned().unwrap_or_default();
        }
        let count = (self.current.end - self.current.start).min(buffer.len() as u64);
        self.file.read_exact_at(&mut buffer[..count as usize], self.current.start)?;
        self.current.start += count;
        Ok(count as usize)
    }
}

/// For `#[serde(with)]`: a list of numbers as it lies in memory, which is many times as quick.
pub mod numbers {
    use std::marker::PhantomData;

    use bytemuck::Pod;
    use serde::de::{Error, Visitor};
    use serde::{Deserializer, Serializer};

    pub fn serialize<T: Pod, S: Serializer>(numbers: &[T], to: S) -> Result<S::Ok, S::Error> {
        let bytes: &[u8] = bytemuck::cast_slice(numbers);
        // MessagePack counts them in 32 bits.
        u32::try_from(bytes.len()).map_err(serde::ser::Error::custom)?;
        to.serialize_bytes(bytes)
    }

    pub fn deserialize<'a, T: Pod, D: Deserializer<'a>>(from: D) -> Result<Vec<T>, D::Error> {
        from.deserialize_bytes(Numbers(PhantomData))
    }

    struct Numbers<T>(PhantomData<T>);

    impl<T: Pod> Visitor<'_> for Numbers<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("bytes")
        }

        fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Vec<T>, E> {
            let (mut numbers, count) = (Vec::new(), bytes.len() / size_of::<T>());
            numbers.try_reserve_exact(count).map_err(E::custom)?;
            numbers.resize(count, T::zeroed());
            bytemuck::cast_slice_mut(&mut numbers).copy_from_slice(bytes);
            Ok(numbers)
        }
    }
}
