//! Which format a file is, and what it holds.

use std::path::Path;
use std::sync::Arc;

use super::list::{Listed, formats, group_by_name};
use super::non_traces::NonTrace;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::format::{Claim, Format, origin};
use crate::formats::store::{Names, Recorded, Store};
use crate::sqlite::{RawFile, apart};
use crate::storage::handles::read_header;
use crate::storage::pages::has_magic;
use crate::storage::schema::Schema;
use crate::storage::tables::Database;
use crate::storage::text::TextFile;
use crate::storage::transaction::{Location, ReadTransaction};
use crate::storage::version::{FileVersion, next_serial};
use crate::trace::reader::recording::{Origin, Recording};

pub enum Content {
    /// An error counts only if this format is the one that is read.
    Database(Listed, Result<Vec<Arc<Recording>>>),
    /// It is parsed with the rest of its set, once its format is chosen.
    Text(Listed, Claim),
    /// A database that is no trace, and that a writer has locked.
    Locked,
    /// No trace.
    NonTrace(NonTrace),
}

pub struct InspectedFile {
    pub version: Arc<FileVersion>,
    pub content: Content,
}

impl InspectedFile {
    /// Looks at a file, unless `known` is what it still holds.
    pub fn inspect(
        location: &Location,
        known: Option<&Arc<Self>>,
        workers: &Arc<Workers>,
    ) -> Result<Arc<Self>> {
        let version = Arc::new(FileVersion::now(location, workers)?);
        let is_current = |known: &&Arc<Self>| {
            let may_pass = matches!(known.content, Content::Locked | Content::Database(_, Err(_)));
            known.version.equals(&version) && !may_pass
        };
        if let Some(known) = known.filter(is_current) {
            return Ok(known.clone());
        }
        version.unpack(workers)?;
        let content = read(&version, workers).map_err(|error| error.within(version.title()))?;
        Ok(Arc::new(Self { version, content }))
    }

    /// Empty for a database in memory.
    pub fn path(&self) -> &Path {
        self.version.path.as_deref().unwrap_or(Path::new(""))
    }
}

fn read(version: &Arc<FileVersion>, workers: &Arc<Workers>) -> Result<Content> {
    if let Location::File(path) = &version.location
        && let Some(content) = apart(|| unless_trace_database(path, workers))?
    {
        return Ok(content);
    }
    let transaction = version.begin(workers)?;
    let database = Database::new(version, transaction, workers)?;
    Ok(match format_of(&database.schema) {
        Some(listed) => {
            let recordings = listed.format.recordings(&database);
            Content::Database(listed, recordings.map(|all| all.into_iter().map(Arc::new).collect()))
        }
        None => Content::NonTrace(NonTrace::of_database(&database.schema)),
    })
}

/// What any other file holds. The host may have locks on it, so this is for `apart`.
fn unless_trace_database(path: &Path, workers: &Workers) -> Result<Option<Content>> {
    if !read_header(&RawFile::open(path)?).is_some_and(|header| has_magic(&header)) {
        return read_text(path).map(Some);
    }
    let schema = match ReadTransaction::open(&Location::File(path.into()), workers) {
        Err(_) if is_other_database(path) => return Ok(Some(Content::Locked)),
        transaction => Schema::read(&transaction?)?,
    };
    Ok(format_of(&schema).is_none().then(|| Content::NonTrace(NonTrace::of_database(&schema))))
}

fn read_text(path: &Path) -> Result<Content> {
    let (head, is_gzipped) = TextFile::new(path).head()?;
    if let Some(other) = NonTrace::of_binary(&head) {
        return Ok(Content::NonTrace(other));
    }
    let claim =
        |listed: Listed| Some(Content::Text(listed, listed.format.claims_text(path, &head)?));
    let unknown = || Content::NonTrace(NonTrace::of_text(&head, is_gzipped));
    Ok(formats().find_map(claim).unwrap_or_else(unknown))
}

fn format_of(schema: &Schema) -> Option<Listed> {
    formats().find(|listed| listed.format.claims_database(schema))
}

/// Whether a file that cannot be locked is no trace, such as the host's own while it writes.
fn is_other_database(path: &Path) -> bool {
    let schema = ReadTransaction::unlocked(path).and_then(|unlocked| Schema::read(&unlocked));
    group_by_name(path).is_none() && schema.is_ok_and(|schema| format_of(&schema).is_none())
}

pub fn parse(
    format: &'static dyn Format,
    files: &[Arc<FileVersion>],
    workers: &Arc<Workers>,
) -> Result<Vec<Arc<Recording>>> {
    let (serial, versions) = (next_serial(), files.to_vec());
    let read = move |workers: &Arc<Workers>| {
        let paths = versions.iter().filter_map(|file| file.path.as_deref());
        let (files, names) = (Vec::from_iter(paths.map(TextFile::new)), Names::default());
        let processes = format.parse(&files, &names, workers);
        for file in &versions {
            file.verify().map_err(|error| error.within(file.title()))?;
        }
        Ok(Store::new(names, processes?))
    };
    let origin = |it: &Recorded| Origin { serial, ..origin(&files[it.file], format) };
    Ok(read(workers)?.recordings(read, origin)?.into_iter().map(Arc::new).collect())
}
