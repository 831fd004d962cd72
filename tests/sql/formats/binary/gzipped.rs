//! Databases that are gzipped.

use rocprof_testkit::job::Format::{Pytorch, Rocpd, Rpd3};
use rocprof_testkit::job::{gzip, samples};

use super::open;
use crate::support::*;

const FORMAT: &str = "SELECT DISTINCT trace_format FROM rocprof_processes";

#[test]
fn a_folder_gives_them_only_if_it_holds_no_other_trace() {
    let folder = folder();
    let packed = samples::small().write_gzipped(Rocpd, folder.path());
    assert_rows!(Host::on(folder.path()), FORMAT, [["rocpd"]]);
    samples::small().write(Pytorch, folder.path());
    let host = Host::on(folder.path());
    assert_rows!(host, FORMAT, [["pytorch"]]);
    let warning = "SELECT detail GLOB '*2 gzipped databases*' FROM rocprof_findings WHERE rule = 'other_formats'";
    assert_rows!(host, warning, [[1]]);
    assert_rows!(
        Host::on(&packed[0]),
        "SELECT path, trace_format FROM rocprof_processes",
        [[(packed[0]), "rocpd"]]
    );
}

#[test]
fn the_unpacked_file_has_no_name_and_goes_with_the_connection() {
    let (folder, temporary) = (folder(), folder());
    let packed = samples::small().write_gzipped(Rocpd, folder.path()).swap_remove(0);
    let (place, before) = (temporary.path().display(), listing(folder.path()));
    let script = format!(
        "{};\n.system ls -A {place}; ls -l /proc/$PPID/fd | grep -c {place}\n.open :memory:\n\
         .system ls -l /proc/$PPID/fd | grep {place} | wc -l",
        open(packed)
    );
    let output = Shell::default().env("TMPDIR", temporary.path()).run(&script);
    let mut lines = Vec::from_iter(output.lines());
    lines.sort_unstable();
    assert_eq!(lines, ["0", "1", "1"]);
    assert_eq!(listing(folder.path()), before);
}

#[test]
fn a_changed_file_is_unpacked_again() {
    let folder = folder();
    let packed = samples::small().write_gzipped(Rocpd, folder.path());
    let (host, total) = (Host::on(&packed[0]), "SELECT sum(duration_ns) FROM rocprof_kernels");
    assert_rows!(host, total, [[10_204]]);
    write(&packed[0], std::fs::read(&packed[1]).unwrap());
    assert_rows!(host, total, [[12_204]]);
}

#[test]
fn what_cannot_be_unpacked_is_an_error_that_says_why() {
    let folder = folder();
    let path = samples::small().write_gzipped(Rpd3, folder.path()).swap_remove(0);
    let error = Shell::default().env("TMPDIR", "/nonexistent").error(&open(&path));
    assert!(error.contains("set TMPDIR"), "{error}");
    let error = Shell::default().ulimit("-f 8").error(&open(&path));
    assert!(error.contains("temporary file"), "{error}");
    let whole = std::fs::read(&path).unwrap();
    assert_error!(
        Host::empty(),
        open(write(&path, &whole[..whole.len() - 20])),
        "cut off after byte"
    );
    let bomb = [whole, gzip(vec![0; 1 << 20]).repeat(300)].concat();
    assert_error!(Host::empty(), open(write(&path, bomb)), "more than 250 times its size");
}
