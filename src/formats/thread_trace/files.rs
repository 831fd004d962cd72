//! The files of one traced dispatch.

use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::storage::text::TextFile;

/// Whether a folder has the name of one.
pub fn is_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"ui_output_"))
}

/// The folder that a file of statistics is named after, whether or not it exists.
pub fn folder_of(statistics: &Path) -> PathBuf {
    let name = statistics.file_name().unwrap_or_default().to_string_lossy();
    statistics.with_file_name(
        name.trim_start_matches("stats_").trim_end_matches(".gz").trim_end_matches(".csv"),
    )
}

pub struct Dispatch {
    pub folder: PathBuf,
    /// Those in the folder, in order.
    pub files: Vec<PathBuf>,
    pub statistics: Option<PathBuf>,
    pub serial: u64,
}

impl Dispatch {
    pub(super) fn file(&self, name: &str) -> Option<TextFile> {
        let is_it = |path: &&PathBuf| path.ends_with(name) || path.ends_with(format!("{name}.gz"));
        self.files.iter().find(is_it).map(|path| TextFile::new(path))
    }
}

/// A damaged file costs only itself.
pub(super) fn attempt<T>(result: Result<T>, damage: &mut Vec<String>) -> Result<Option<T>> {
    result.map(Some).or_else(|error: Error| match error.is_interrupted() {
        true => Err(error),
        false => Ok((damage.push(error.to_string()), None).1),
    })
}
