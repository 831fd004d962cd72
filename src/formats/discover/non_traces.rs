//! Files that are mistaken for traces, and what to do about each.

use std::path::Path;

use memchr::memmem;

use super::list::FORMAT_NAMES;
use crate::base::text;
use crate::formats::thread_trace;
use crate::storage::csv::Header;
use crate::storage::json::Cursor;
use crate::storage::pages::has_magic;
use crate::storage::schema::Schema;

/// What a file that no format claims is.
#[derive(PartialEq)]
pub enum NonTrace {
    Empty,
    /// As a file system leaves a file whose data never reached the disk.
    Zeros,
    BrokenGzip,
    /// It ends before it shows its format.
    Cut,
    EmptyDatabase,
    /// With the names of its first tables.
    Database(String),
    GzippedDatabase,
    Export,
    Timeline,
    /// JAX's summary of its profile for Chrome.
    JaxJson,
    ChromeTrace,
    /// The statistics of a thread trace, which are read with whichever format wins.
    Instructions,
    /// What it is, and how to unpack it.
    Packed(&'static str),
    /// A table of rocprof or rocprof-compute, less this column.
    LacksColumn(&'static str),
    /// With no byte-order mark.
    Utf16,
    Unknown,
}

/// By where their marks are.
const PACKINGS: [(usize, &[u8], &str); 7] = [
    (257, b"ustar", "a tar archive; unpack it with tar -xf, and open the folder"),
    (0, b"PK\x03\x04", "a zip archive or a workbook; unzip an archive, and save a workbook as CSV"),
    (0, b"7z\xbc\xaf", "a 7z archive; unpack it, and open the folder"),
    (0, b"\x28\xb5\x2f\xfd", "a file packed with zstd; unpack it with unzstd, and open that"),
    (0, b"\xfd7zXZ", "a file packed with xz; unpack it with unxz, and open that"),
    (4, b"1AY&SY", "a file packed with bzip2; unpack it with bunzip2, and open that"),
    (0, b"\x1f\x8b", "a file that was gzipped twice; unpack it with gunzip, and open that"),
];

impl NonTrace {
    pub fn of_database(schema: &Schema) -> Self {
        if schema.has("export_info") {
            Self::Export
        } else if schema.tables().next().is_none() {
            Self::EmptyDatabase
        } else {
            Self::Database(text::list(schema.tables().take(5)))
        }
    }

    /// A file that is no text, though a trace's text may show in it.
    pub fn of_binary(head: &[u8]) -> Option<Self> {
        let has = |at: usize, mark| head.get(at..).is_some_and(|rest| rest.starts_with(mark));
        let packing = PACKINGS.iter().find(|(at, mark, _)| has(*at, mark));
        let database = head.first_chunk().is_some_and(has_magic).then_some(Self::GzippedDatabase);
        packing.map(|(.., what)| Self::Packed(what)).or(database)
    }

    pub fn of_text(head: &[u8], is_gzipped: bool) -> Self {
        let has = |part: &str| memmem::find(head, part.as_bytes()).is_some();
        let has_planes = || has("/host:") || has("/device:");
        match head.trim_ascii() {
            [] if is_gzipped => Self::BrokenGzip,
            [] => Self::Empty,
            [0, 0, ..] | [0] => Self::Zeros,
            [_, 0, _, 0, _, 0, ..] | [0, _, 0, _, 0, _, ..] => Self::Utf16,
            _ if Header::find(head, thread_trace::is_statistics).is_some() => Self::Instructions,
            _ if head.starts_with(b"{\"rocprofSqliteTimeline\"") => Self::Timeline,
            _ if has("\"traceEvents\"") && has_planes() => Self::JaxJson,
            _ if is_cut(head) => Self::Cut,
            _ if has("\"traceEvents\"") => Self::ChromeTrace,
            _ => missing_column(head).map_or(Self::Unknown, Self::LacksColumn),
        }
    }

    /// Whether it is what a job that was killed leaves of a file.
    pub fn is_remnant(&self) -> bool {
        use NonTrace::*;
        matches!(self, Empty | Zeros | BrokenGzip | Cut | EmptyDatabase)
    }

    /// Whether it is whole, and so no damaged trace, whatever its name.
    pub fn is_foreign(&self) -> bool {
        use NonTrace::*;
        matches!(self, Database(_) | Export | Timeline | JaxJson)
    }

    /// Whether a folder's status names it, even if its name is not that of a trace.
    pub fn is_worth_a_mention(&self) -> bool {
        !matches!(self, Self::Empty | Self::Cut | Self::Utf16 | Self::Unknown)
    }

    /// What it is, and what to do.
    pub fn describe(&self, path: &Path) -> String {
        const LOST: &str = "if its job was killed or the disk was full, record again, or remove \
                            the file to read the rest";
        match self {
            Self::Empty => format!("an empty file; {LOST}"),
            Self::Zeros => format!("a file that begins with zero bytes; {LOST}"),
            Self::BrokenGzip => "an empty or damaged gzip file; copy it again".into(),
            Self::Cut => format!("a file that is cut off before it shows its format; {LOST}"),
            Self::EmptyDatabase => "an empty database".into(),
            Self::Database(tables) => {
                format!("a database with no rocpd or rpd tables (it has {tables})")
            }
            Self::GzippedDatabase => {
                "a gzipped database, which a folder gives only if it holds no other trace; name it to open it".into()
            }
            Self::Export => {
                "a file from rocprof_export; query its tables directly, or give it to rocprof_diff"
                    .into()
            }
            Self::Instructions => "the statistics of a thread trace".into(),
            Self::Timeline => "a file from rocprof_export_timeline; open it in Perfetto".into(),
            Self::JaxJson => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let twin = name.split_once(".trace.json").map(|(host, _)| path.with_file_name(format!("{host}.xplane.pb")));
                let twin = twin.filter(|twin| twin.is_file()).map_or("the .xplane.pb that was written beside it".into(), |it| text::quote_path(&it));
                format!("JAX's excerpt of a profile for Chrome; open {twin}, which has the whole run")
            }
            Self::ChromeTrace => "a Chrome trace with none of the keys or events of PyTorch's \
                profiler; open it in Perfetto, or give the profiler's own file"
                .into(),
            Self::Packed(what) => (*what).into(),
            Self::LacksColumn(name) => format!(
                "a table of dispatches with no column {name}; use the file as the profiler wrote it"
            ),
            Self::Utf16 => "UTF-16 text with no byte-order mark; save it as UTF-8".into(),
            Self::Unknown => format!(
                "a file that is no SQLite database and has no known header; the formats are \
                 {FORMAT_NAMES}"
            ),
        }
    }
}

fn missing_column(head: &[u8]) -> Option<&'static str> {
    let has_shape = |header: &Header| {
        [["Grid_Size", "grd"], ["Workgroup_Size", "wgr"]]
            .iter()
            .all(|it| header.any_of(it).is_some())
    };
    let header = Header::find(head, has_shape)?;
    let needed = [["Dispatch_ID", "Index"], ["Kernel_Name", "KernelName"], ["GPU_ID", "gpu-id"]];
    needed.iter().find(|names| header.any_of(*names).is_none()).map(|names| names[0])
}

/// Whether a short file ends within its JSON, its CSV header or SQLite's header.
fn is_cut(head: &[u8]) -> bool {
    // A longer text may go on.
    if head.len() >= 32 << 10 {
        return false;
    }
    let mut cursor = Cursor::new(head);
    match cursor.peek() {
        Some(b'{') => cursor.skip().is_err() && cursor.at == head.len(),
        Some(b'[') => false,
        _ => {
            let is_header = head.iter().any(|it| b",\"".contains(it))
                && !head.iter().any(|it| b"\n\r".contains(it));
            is_header || head.starts_with(b"SQLite format")
        }
    }
}
