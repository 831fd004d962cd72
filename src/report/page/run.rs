//! Which run a page is about.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::visit::Visit;
use crate::trace::{OfProcess, Selection};

/// From 2015 to 2100, in nanoseconds. No machine has been up for so long, so such a time is a date.
const DATES: std::ops::Range<i64> = 1_420_000_000_000_000_000..4_100_000_000_000_000_000;

#[derive(Default, Serialize)]
pub struct Run {
    name: String,
    date: Option<String>,
    /// False if the date is that of its newest file.
    is_date_recorded: bool,
}

/// A file's name, or that of the folder around several. The page is passed on, so it holds no more
/// of a path than that, and a file's folder if profilers give every run's file that name.
pub fn name_of(paths: &[&Path]) -> String {
    let around = paths.first().and_then(|first| {
        first.ancestors().find(|it| paths.iter().all(|path| path.starts_with(it)))
    });
    let name = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    let Some((path, own)) = around.and_then(|it| Some((it, name(it)?))) else {
        return "GPU profile".into();
    };
    let stem = own
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_matches(|it: char| it.is_ascii_digit() || "_-".contains(it));
    let is_common = [
        "",
        "trace",
        "results",
        "out_results",
        "kernel_trace",
        "counter_collection",
        "pmc_perf",
        "perfetto-trace",
        "rank",
    ]
    .contains(&stem);
    match path.parent().and_then(name).filter(|_| is_common) {
        Some(folder) => format!("{folder}/{own}"),
        None => own,
    }
}

impl Run {
    pub fn of(selection: &Selection, visits: &[OfProcess<Visit>]) -> Self {
        let paths = Vec::from_iter(BTreeSet::from_iter(
            selection.trace.processes.iter().filter_map(|it| it.path()),
        ));
        let starts = visits
            .iter()
            .filter_map(|(file, it)| it.extent?.start.checked_add(file.info().epoch.unwrap_or(0)));
        let recorded = starts
            .filter(|time| DATES.contains(time))
            .min()
            .map(|it| Duration::from_nanos(it as u64));
        let saved = || {
            paths
                .iter()
                .filter_map(|it| {
                    it.metadata().ok()?.modified().ok()?.duration_since(SystemTime::UNIX_EPOCH).ok()
                })
                .max()
        };
        let date =
            recorded.or_else(saved).filter(|it| it.as_nanos() < DATES.end as u128).map(|since| {
                let stamp =
                    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since).to_string();
                format!("{} UTC", stamp[..16].replace('T', " "))
            });
        let named = Vec::from_iter(selection.trace.named.iter().map(|it| it.as_path()));
        Self {
            name: name_of(if named.is_empty() { &paths } else { &named }),
            date,
            is_date_recorded: recorded.is_some(),
        }
    }
}
