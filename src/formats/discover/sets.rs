//! Sorting files into the sets that are read together, and those that are no trace.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::file::{Content, InspectedFile};
use super::list::{Listed, group_by_name};
use super::lookalikes::Lookalikes;
use super::non_traces::NonTrace;
use super::paths::Candidate;
use crate::base::error::{Error, Result, error};
use crate::base::text;
use crate::formats::rocprof_csv::is_sampling_run;

#[derive(Clone)]
pub struct Found {
    pub file: Arc<InspectedFile>,
    pub candidate: Candidate,
}

impl Found {
    /// The group, folder and prefix of a text file that does not open alone.
    pub fn set(&self) -> Option<(usize, &Path, &str)> {
        let Content::Text(listed, claim) = &self.file.content else { return None };
        Some((listed.group, self.file.path().parent()?, claim.prefix.as_deref()?))
    }
}

/// A database, or the text files of one prefix in order of path.
pub struct FileSet {
    pub listed: Listed,
    pub files: Vec<Found>,
}

impl FileSet {
    pub fn is_named(&self) -> bool {
        self.files.iter().any(|found| found.candidate.is_named)
    }

    /// The files that hold events.
    pub fn traces(&self) -> impl Iterator<Item = &Found> {
        let is_trace = |found: &&Found| match &found.file.content {
            Content::Text(_, claim) => claim.has_events,
            _ => true,
        };
        self.files.iter().filter(is_trace)
    }

    /// The files that may hold PC samples.
    pub fn pc_samples(&self) -> impl Iterator<Item = &Found> {
        self.files.iter().filter(|found| {
            matches!(&found.file.content, Content::Text(_, claim) if claim.may_have_pc_samples)
        })
    }

    /// Whether it was recorded for its PC samples, so that it is no other form of another trace.
    pub fn is_for_pc_samples(&self) -> bool {
        let is_workloads = self.files[0].set().is_some_and(|(.., prefix)| is_sampling_run(prefix));
        (is_workloads || self.traces().next().is_none()) && self.pc_samples().next().is_some()
    }
}

#[derive(Default)]
pub struct Sorted {
    /// In the order of the formats' groups.
    pub sets: Vec<FileSet>,
    /// Each file that is worth a mention, with what it is.
    pub passed_over: Vec<String>,
    /// For each file that is named like a trace and is none, its group and the error.
    pub suspects: Vec<(usize, Error)>,
}

/// Fails if a file that was named is no trace.
pub fn sort(mut found: Vec<Found>) -> Result<Sorted> {
    let mut sorted = Sorted::default();
    let mut by_prefix = BTreeMap::<_, BTreeMap<usize, FileSet>>::new();
    // Of two ways to one file, the one that knows its pass stays.
    found.sort_by_key(|found| found.candidate.pass.is_none());
    let mut others = Vec::new();
    for found in found {
        match &found.file.content {
            Content::Text(listed, claim) => {
                let path = found.file.path();
                let place = if claim.prefix.is_some() { path.parent() } else { Some(path) };
                let key = (listed.group, place.map(Path::to_owned), claim.prefix.clone());
                let forms = by_prefix.entry(key).or_default();
                let empty = || FileSet { listed: *listed, files: Vec::new() };
                forms.entry(listed.place).or_insert_with(empty).files.push(found);
            }
            Content::Database(listed, _) => {
                sorted.sets.push(FileSet { listed: *listed, files: vec![found] })
            }
            _ => others.push(found),
        }
    }
    for mut forms in by_prefix.into_values().map(BTreeMap::into_values) {
        let mut set = forms.next().expect("a prefix has a file");
        for repeat in forms {
            set.files[0].candidate.is_named |= repeat.is_named();
            let first = text::quote_path(set.files[0].file.path());
            sorted.passed_over.extend(repeat.traces().map(|found| {
                format!("{} is the same run as {first}", text::quote_path(found.file.path()))
            }));
        }
        set.files.sort_by(|a, b| a.file.path().cmp(b.file.path()));
        set.files.dedup_by(|later, kept| {
            let is_same = later.file.path() == kept.file.path();
            kept.candidate.is_named |= is_same && later.candidate.is_named;
            is_same
        });
        sorted.sets.push(set);
    }
    sorted.drop_twins_of_databases();
    sorted.sets.sort_by_key(|set| set.listed.group);
    let sets = sorted.sets.iter().filter(|_| !others.is_empty());
    let lookalikes = Lookalikes::of(
        sets.flat_map(|set| set.traces().map(|it| (it.file.path(), set.listed.group))),
    );
    others.iter().try_for_each(|found| sorted.pass_over(found, &lookalikes))?;
    Ok(sorted)
}

impl Sorted {
    /// A format that has both writes its text from its database, under the same stem.
    fn drop_twins_of_databases(&mut self) {
        let key = |set: &FileSet| {
            let path = set.files[0].file.path();
            let is_gzipped = path.extension().is_some_and(|it| it == "gz");
            (
                set.listed.group,
                if is_gzipped { path.with_extension("") } else { path.into() }.with_extension(""),
            )
        };
        let is_text = |set: &FileSet| matches!(set.files[0].file.content, Content::Text(..));
        let databases: BTreeSet<_> =
            self.sets.iter().filter(|set| !is_text(set)).map(key).collect();
        for twin in self.sets.extract_if(.., |set| is_text(set) && databases.contains(&key(set))) {
            let path = text::quote_path(twin.files[0].file.path());
            self.passed_over.push(format!("{path} is the same run as the database beside it"));
        }
    }

    fn pass_over(&mut self, Found { file, candidate }: &Found, traces: &Lookalikes) -> Result<()> {
        let path = file.path();
        let other = if let Content::NonTrace(other) = &file.content { Some(other) } else { None };
        let what = || {
            other.map_or("a locked database with no trace's tables".into(), |it| it.describe(path))
        };
        let refusal =
            || error!("expected a trace, but found {}", what()).within(file.version.title());
        if candidate.is_named {
            return Err(refusal());
        }
        if let Some(other) = other.filter(|other| !other.is_foreign()) {
            let by_likeness = || other.is_remnant().then(|| traces.group_of(path, other)).flatten();
            let group = group_by_name(path).or_else(by_likeness);
            self.suspects.extend(group.map(|group| (group, refusal())));
        }
        let is_db = path.extension().is_some_and(|extension| extension == "db");
        if file.version.path.is_some() && (is_db || other.is_none_or(NonTrace::is_worth_a_mention))
        {
            self.passed_over.push(format!("{} is {}", text::quote_path(path), what()));
        }
        Ok(())
    }
}
