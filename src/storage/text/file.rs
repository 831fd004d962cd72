//! From a file's bytes to its text.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::base::error::{Error, Result, error};
use crate::base::text;
use crate::sqlite::RawFile;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// What a format is known by.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct TextFile {
    pub path: PathBuf,
    /// What stands in for the file in a fuzz target.
    content: Option<Arc<[u8]>>,
}

/// The unpacked and decoded bytes of a file.
pub(super) struct Decoded {
    pub reader: Box<dyn Read + Send>,
    /// The size of the file, if it is gzipped.
    pub packed_bytes: Option<u64>,
}

struct FileReader {
    file: RawFile,
    left: std::ops::Range<u64>,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.left.end - self.left.start).min(buffer.len() as u64) as usize;
        let read = self.file.read(self.left.start, &mut buffer[..count]);
        read.map_err(|error| io::Error::other(error.to_string()))?;
        self.left.start += count as u64;
        Ok(count)
    }
}

impl TextFile {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), content: None }
    }

    pub fn in_memory(path: &Path, content: &[u8]) -> Self {
        Self { path: path.into(), content: Some(content.into()) }
    }

    pub(super) fn decoded(&self) -> Result<Decoded> {
        let (mut bytes, size): (Box<dyn Read + Send>, _) = match &self.content {
            Some(content) => (Box::new(io::Cursor::new(content.clone())), content.len() as u64),
            None => {
                let file = RawFile::open(&self.path)?;
                let size = file.size()?;
                (Box::new(FileReader { file, left: 0..size }), size)
            }
        };
        let mut magic = Vec::new();
        bytes.by_ref().take(2).read_to_end(&mut magic).map_err(|cause| error!("{cause}"))?;
        let packed_bytes = (magic == GZIP_MAGIC).then_some(size);
        bytes = Box::new(io::Cursor::new(magic).chain(bytes));
        if packed_bytes.is_some() {
            bytes = Box::new(MultiGzDecoder::new(BufReader::with_capacity(64 << 10, bytes)));
        }
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Decoded { reader: Box::new(text), packed_bytes })
    }

    /// The start of the text, as far as it can be unpacked, and whether the file is gzipped.
    pub fn head(&self) -> Result<(Vec<u8>, bool)> {
        let (decoded, mut head) = (self.decoded()?, Vec::new());
        let _ = decoded.reader.take(HEAD_BYTES).read_to_end(&mut head);
        Ok((head, decoded.packed_bytes.is_some()))
    }

    /// Names the file in an error.
    pub fn blame(&self, error: Error) -> Error {
        error.within(text::quote_path(&self.path))
    }

    /// An error that names the file, and the line and byte of an offset in its text.
    #[cold]
    pub fn fault(&self, offset: u64, cause: impl Display) -> Error {
        let mut line = 1;
        if let Ok(decoded) = self.decoded() {
            let mut before = BufReader::with_capacity(64 << 10, decoded.reader.take(offset));
            while let Ok(bytes @ [_, ..]) = before.fill_buf() {
                let count = bytes.len();
                line += memchr::memchr_iter(b'\n', bytes).count();
                before.consume(count);
            }
        }
        self.blame(error!("line {line} (byte {offset}): {cause}"))
    }
}

/// The stem of a name that ends in this extension, in any letter case, and perhaps in `.gz`.
pub fn without_extension<'a>(file_name: &'a str, extension: &str) -> Option<&'a str> {
    let (stem, own) = file_name.strip_suffix(".gz").unwrap_or(file_name).rsplit_once('.')?;
    own.eq_ignore_ascii_case(extension).then_some(stem)
}
