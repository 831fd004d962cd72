//! Which files are PyTorch's, and their top level.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use memchr::memmem;

use super::event::Category;
use super::merged::Member;
use super::process::{Header, Part};
use super::reader::EventReader;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::format::{Claim, Format};
use crate::formats::store::{Names, Recorded};
use crate::storage::json::{Cursor, Document, is_broken, top_keys};
use crate::storage::text::TextFile;

pub struct Pytorch;

fn has_any(head: &[u8], texts: &[&str]) -> bool {
    texts.iter().any(|text| memmem::find(head, text.as_bytes()).is_some())
}

/// Whether some text has an event that only Kineto would write.
fn has_own_event(head: &[u8]) -> bool {
    let is_own = |at: usize| {
        let rest = head[at + b"\"cat\"".len()..].trim_ascii_start().strip_prefix(b":")?;
        Category::of(Cursor::new(rest).string().ok()?)
    };
    memmem::find_iter(head, b"\"cat\"").any(|at| is_own(at).is_some())
        || has_any(head, &["\"pid_raw\"", "\"pid\": \"[TP"])
}

impl Format for Pytorch {
    fn name(&self) -> &'static str {
        "pytorch"
    }

    fn advice_without_kernels(&self) -> &'static str {
        "Give the profiler ProfilerActivity.CUDA, also on ROCm, and run GPU work in its active \
         steps, in the same process and under no other profiler."
    }

    fn is_named_like(&self, file_name: &str) -> bool {
        file_name.ends_with(".pt.trace.json") || file_name.ends_with(".json.gz")
    }

    fn claims_text(&self, path: &Path, head: &[u8]) -> Option<Claim> {
        let keys = top_keys(head);
        if keys.first().is_some_and(|key| key == b"rocprofSqliteTimeline") {
            return None;
        }
        let has = |key: &str| keys.contains(&key.as_bytes());
        let is_own = if has("traceEvents") {
            has("schemaVersion") || has("deviceProperties") || has_own_event(head)
        } else if has("schemaVersion")
            && has_any(head, &["\"deviceProperties\"", "\"traceEvents\""])
        {
            // A bracket in the user's metadata hides the rest.
            true
        } else if is_broken(path, head) {
            // Parsing it says where and why.
            has_any(head, &["\"traceEvents\""])
                && (has_any(head, &["\"schemaVersion\""]) || has_own_event(head))
        } else {
            // A user's own keys can push all of Kineto's out of the head.
            let (name, mut cursor) = (path.file_name()?.to_string_lossy(), Cursor::new(head));
            let goes_on = !keys.is_empty() && cursor.skip().is_err() && cursor.at == head.len();
            let is_likely = name.contains("trace") || self.is_named_like(&name);
            goes_on && (is_likely || has("deviceProperties") || has("baseTimeNanoseconds"))
        };
        is_own.then_some(Claim::ALONE)
    }

    fn parse(&self, files: &[TextFile], names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
        let (file, mut header) = (&files[0], Header::default());
        let launched = Names::default();
        let (mut ranks, mut has_events) = (BTreeMap::<_, Part>::new(), false);
        Document::read(file, workers, |document| {
            document.object(|document, key| {
                if key != b"traceEvents" {
                    return header.read(document, key);
                }
                has_events = true;
                let may_be_merged = !header.has_schema;
                let pieces =
                    document.elements(|| EventReader::new(names, &launched, may_be_merged))?;
                let mut parts = pieces.into_iter().flatten();
                parts.try_for_each(|(rank, part)| ranks.entry(rank).or_default().append(part))
            })
        })?;
        // A merge may leave an arrow with no rank.
        ranks.retain(|_, part| part.events.last_end().is_some());
        if has_events && header.has_schema && ranks.is_empty() {
            ranks.insert(Member::Only, Part::default());
        }
        // SGLang keeps only the first rank's host. Ranks that share a GPU's number may have another.
        let mut gpus = BTreeSet::new();
        if !ranks.values().flat_map(|part| &part.devices.working).all(|gpu| gpus.insert(*gpu)) {
            header.hostname = None;
        }
        let stage_size = Member::stage_size(ranks.keys().copied());
        let finish = |(member, part): (Member, Part)| {
            part.finish((member, member.rank(stage_size)), &header, (names, &launched), workers)
        };
        ranks.into_iter().map(finish).collect::<Result<_>>().map_err(|error| file.blame(error))
    }
}
