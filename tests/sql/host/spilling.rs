//! Past the budget, what was read goes to a temporary file, and is not read again.

use std::collections::BTreeMap;
use std::mem::MaybeUninit;
use std::path::Path;

use rocprof_testkit::job::{Format, Job, samples};
use rocprof_testkit::sampled;
use rustix::fs::inotify;

use crate::support::*;

const NO_ROOM: (&str, &str) = ("ROCPROF_SQLITE_CACHE_BYTES", "0");

fn ranks(format: Format) -> (TempDir, Vec<std::path::PathBuf>) {
    let folder = folder();
    let job = Job::of((0..2).map(|rank| samples::training(rank, 3, true)));
    let files = job.write(format, folder.path());
    // Nothing is kept of a file that may still be changing.
    std::thread::sleep(std::time::Duration::from_millis(60));
    (folder, files)
}

fn shell(folder: &TempDir) -> Shell {
    Shell::default().in_folder(folder.path())
}

fn script() -> String {
    let tables = trace_tables().into_iter().map(|table| format!("SELECT * FROM {table};"));
    format!("SELECT rocprof_open('.'); SELECT rocprof_report(); {}", String::from_iter(tables))
}

/// A script's output, and how often it opened each file.
fn counting_opens(shell: Shell, script: &str, files: &[impl AsRef<Path>]) -> (String, Vec<usize>) {
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC);
    let watcher = watcher.unwrap();
    // Without the closes between them, the kernel would merge the opens.
    let flags = inotify::WatchFlags::OPEN | inotify::WatchFlags::CLOSE;
    let watch = |file: &Path| (inotify::add_watch(&watcher, file, flags).unwrap(), 0);
    let mut opens: BTreeMap<_, _> = files.iter().map(|file| watch(file.as_ref())).collect();
    let output = shell.env("ROCPROF_SQLITE_THREADS", "1").run(script);
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    while let Ok(event) = events.next() {
        *opens.get_mut(&event.wd()).unwrap() +=
            usize::from(event.events().contains(inotify::ReadFlags::OPEN));
    }
    (output, opens.into_values().collect())
}

#[track_caller]
fn assert_parsed_once(folder: &TempDir, files: &[impl AsRef<Path>], what: &str) {
    let (spill, script) = (crate::support::folder(), script());
    let within = counting_opens(shell(folder), &script, files);
    let past = shell(folder).env(NO_ROOM.0, NO_ROOM.1).env("TMPDIR", spill.path());
    let past = counting_opens(past, &script, files);
    assert!(within.1[0] > 0 && listing(&spill).is_empty());
    assert_eq!(past.1, within.1, "{what}");
    assert!(past.0 == within.0, "{what}");
}

#[test]
fn a_report_and_every_table_parse_each_file_once() {
    // rocpd is not parsed, but scanned.
    for format in Format::ALL.into_iter().filter(|format| *format != Format::Rocpd) {
        let (folder, files) = ranks(format);
        assert_parsed_once(&folder, &files, &format!("{format:?}"));
    }
}

#[test]
fn pc_samples_are_parsed_once() {
    let folder = folder();
    let files = [
        write(folder.path().join("1_pc_sampling_stochastic.csv"), sampled::csv(true)),
        write(folder.path().join("1_kernel_trace.csv"), sampled::kernel_csv()),
    ];
    std::thread::sleep(std::time::Duration::from_millis(60));
    assert_parsed_once(&folder, &files, "samples");
}

#[test]
fn with_no_place_to_spill_files_are_parsed_again() {
    let ((folder, files), script) = (ranks(Format::Pytorch), script());
    let within = counting_opens(shell(&folder), &script, &files);
    for shell in [shell(&folder).env("TMPDIR", "/nonexistent"), shell(&folder).ulimit("-f 0")] {
        let past = counting_opens(shell.env(NO_ROOM.0, NO_ROOM.1), &script, &files);
        assert!(past.0 == within.0 && past.1[0] > within.1[0] + 10);
    }
}
