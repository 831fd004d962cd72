//! What the host's process has loaded, and where it would look for more.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_uint, c_void};
use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::base::text;

/// # Safety
/// `name` is a C string or null.
unsafe fn path(name: *const c_char) -> Option<PathBuf> {
    // SAFETY: promised by the caller.
    (!name.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into())
}

/// The file that holds an address, by the name under which it was loaded.
pub fn file_at(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `dladdr` fills the struct, whose file name lives as long as the file is mapped.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0).then(|| path(info.dli_fname))?
    }
}

/// The dynamic loader. It has no address of its own where it was itself started as the program.
pub fn loader() -> PathBuf {
    // SAFETY: it takes and gives a number.
    let address = unsafe { libc::getauxval(libc::AT_BASE) };
    file_at(address as *const c_void).unwrap_or("/proc/self/exe".into())
}

/// The mapped files. The kernel's paths hold even after a change of the working folder.
fn mappings() -> io::Result<Vec<(Range<usize>, PathBuf)>> {
    let parse = |line: &[u8]| {
        let (fields, file) = line.split_at(line.iter().position(|byte| *byte == b'/')?);
        let mut addresses = str::from_utf8(fields).ok()?.split(['-', ' ']);
        let mut address = || usize::from_str_radix(addresses.next()?, 16).ok();
        Some((address()?..address()?, OsStr::from_bytes(file).into()))
    };
    #[expect(clippy::disallowed_methods, reason = "nobody locks this file")]
    let maps = std::fs::read("/proc/self/maps")
        .map_err(|cause| io::Error::other(format!("/proc/self/maps: {cause}")))?;
    Ok(maps.split(|byte| *byte == b'\n').filter_map(parse).collect())
}

/// This library's file.
pub fn own_file() -> io::Result<PathBuf> {
    let address = own_file as *const () as usize;
    let found = mappings()?.into_iter().find(|(addresses, _)| addresses.contains(&address));
    let file = found.map(|(_, file)| file).unwrap_or_default();
    // The kernel adds " (deleted)" to the path of a file that an upgrade has replaced.
    if !file.is_file() {
        return Err(io::Error::other(format!(
            "the extension's file {} was removed or replaced after it was loaded; restart the \
                program",
            text::quote_path(&file)
        )));
    }
    Ok(file)
}

/// The host's own copy of a library, such as the HSA runtime that comes with PyTorch.
pub fn mapped_copy(library: &str) -> Option<PathBuf> {
    let is_copy = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.as_bytes().starts_with(library.as_bytes()))
    };
    mappings().ok()?.into_iter().map(|(_, file)| file).find(is_copy)
}

/// The folders in which the loader looks for the host's libraries. Some, such as a conda
/// environment's, are written into the host's program, and the child would not know them.
pub fn search_folders() -> Vec<PathBuf> {
    /// `Dl_serinfo`, whose folders and their names follow it.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct Header {
        bytes: usize,
        count: c_uint,
    }
    #[repr(C)]
    struct Folder {
        name: *const c_char,
        flags: c_uint,
    }
    let program = libloading::os::unix::Library::this().into_raw();
    let mut header = Header::default();
    // SAFETY: as dlinfo(3) has it, the first call gives the size and the count that the second
    // finds at the start of its buffer. The names point into that buffer.
    unsafe {
        if libc::dlinfo(program, libc::RTLD_DI_SERINFOSIZE, (&raw mut header).cast()) != 0 {
            return Vec::new();
        }
        let mut buffer = vec![header; header.bytes / size_of::<Header>() + 1];
        if libc::dlinfo(program, libc::RTLD_DI_SERINFO, buffer.as_mut_ptr().cast()) != 0 {
            return Vec::new();
        }
        let folders = buffer.as_ptr().add(1).cast::<Folder>();
        (0..header.count as usize).filter_map(|index| path((*folders.add(index)).name)).collect()
    }
}
