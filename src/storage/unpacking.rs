//! Gzipped databases, unpacked to temporary files that have no name.

use std::io::Write;
use std::path::Path;

use super::text::{Text, TextFile};
use crate::base::error::{Result, error};
use crate::base::spill;
use crate::base::workers::Workers;
use crate::sqlite::RawFile;

const STEP_BYTES: usize = 1 << 20;

/// Its errors name the file.
pub fn unpack(path: &Path, workers: &Workers) -> Result<RawFile> {
    let packed = TextFile::new(path);
    let cannot_write = |cause| {
        packed.blame(error!(
            "it cannot be unpacked to a temporary file: {cause}; set TMPDIR to a folder with room, \
             or unpack it with gunzip"
        ))
    };
    let (mut text, mut file) =
        (Text::open(&packed)?, spill::temporary_file().map_err(cannot_write)?);
    loop {
        let (offset, (bytes, is_at_end)) = (text.offset(), text.peek(STEP_BYTES)?);
        let count = bytes.len();
        spill::check_room(&file, offset, count as u64)
            .and_then(|()| file.write_all(bytes))
            .map_err(cannot_write)?;
        if is_at_end {
            return Ok(RawFile::of_own(file));
        }
        text.consume(count);
        workers.advance(0)?;
    }
}
