//! Files that lie among traces and are none: remnants of killed jobs, archives, other profiles.

use std::path::Path;

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::samples::small;
use rocprof_testkit::job::{Job, Kernel, Process, gzip};

use crate::support::*;

const PASSED_OVER: &str =
    "SELECT group_concat(detail) FROM rocprof_status WHERE state = 'passed over'";

fn open(path: impl AsRef<Path>) -> String {
    format!("SELECT rocprof_open({})", literal(path))
}

/// A tar archive of one file.
fn tar(name: &str, content: &[u8]) -> Vec<u8> {
    let mut header = vec![0; 512];
    for (at, field) in [(0, name), (124, &format!("{:011o}", content.len())), (257, "ustar")] {
        header[at..at + field.len()].copy_from_slice(field.as_bytes());
    }
    [&header, content, &[0; 1024]].concat()
}

#[test]
fn a_remnant_that_is_named_like_the_other_ranks_is_an_error() {
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, Rpd2, Pytorch, RocprofV1, RocprofV2] {
        for layout in ["rankN.out", "N/trace.out", "worker_L.out"] {
            let (source, folder) = (folder(), folder());
            let name = |rank: usize| {
                layout.replace('N', &(9 + rank).to_string()).replace('L', &"abc"[rank..=rank])
            };
            let mut whole = Vec::new();
            for rank in 0..2 {
                let kernel = Kernel::new("k").counter("SQ_WAVES", &[1.0]);
                let job = Job::from(Process::rank(rank).kernel(kernel, 5..9 + rank));
                whole = std::fs::read(&job.write(format, source.path().join(rank.to_string()))[0])
                    .unwrap();
                write(folder.path().join(name(rank as usize)), &whole);
            }
            write(folder.path().join("job7.out"), "");
            write(folder.path().join("rank11.log"), "");
            assert_rows!(Host::empty(), open(folder.path()), [[2]]);
            for (remnant, cause) in [
                (Vec::new(), "empty"),
                (gzip(""), "empty"),
                ([&[0; 4096], &whole[..]].concat(), "zero bytes"),
                (whole[..15].into(), "cut off"),
            ] {
                println!("{format:?} {layout} {cause}");
                write(folder.path().join(name(2)), remnant);
                assert_error!(Host::empty(), open(folder.path()), &name(2), cause);
            }
        }
    }
}

#[test]
fn a_lost_file_of_a_set_is_named() {
    let folder = folder();
    let files = small().write(Rocprofv3Csv, folder.path());
    let agents = write(folder.path().join("node-a/100_agent_info.csv"), "");
    let warning = "SELECT subject FROM rocprof_findings WHERE rule = 'empty_file'";
    assert_rows!(Host::on(&files[0]), warning, [["100_agent_info.csv"]]);
    write(agents, [0; 99]);
    assert_error!(Host::empty(), open(&files[0]), "100_agent_info.csv", "zero bytes");

    let files = small().write(ComputeWide, folder.path());
    write(files[0].with_file_name("sysinfo.csv"), "");
    assert_error!(Host::empty(), open(&files[0]), "sysinfo.csv", "empty");
}

#[test]
fn an_archive_is_passed_over_in_a_folder_and_explained_if_named() {
    for format in Format::ALL {
        let folder = folder();
        let content = std::fs::read(&small().write(format, folder.path().join("run"))[0]).unwrap();
        let archive = tar("run/first", &[b"\n", &content[..]].concat());
        let archives = [
            ("run.tar.gz", gzip(&archive), "tar -xf"),
            ("run.tar", archive, "tar -xf"),
            ("run.zip", [b"PK\x03\x04\0\0\n", &content[..]].concat(), "unzip"),
            ("run.tar.zst", [b"\x28\xb5\x2f\xfd\n", &content[..]].concat(), "unzstd"),
        ];
        write(folder.path().join("run.cpio"), [b"070701\0\n", &content[..]].concat());
        for (name, content, advice) in archives {
            let path = write(folder.path().join(name), content);
            let host = Host::on(folder.path());
            assert_rows!(host, "SELECT count(*) FROM rocprof_kernels", [[16]]);
            assert!(host.value(PASSED_OVER).to_string().contains(name), "{format:?}");
            assert_error!(host, open(path), name, advice);
        }
    }
}

#[test]
fn other_profiles_are_told_apart_with_advice_that_works() {
    let folder = folder();
    let planes =
        r#"{"traceEvents":[{"ph":"M","name":"process_name","args":{"name":"/host:CPU"}}]}"#;
    small().write(Pytorch, folder.path());
    for (name, content, cause) in [
        ("host.trace.json.gz", gzip(planes), "open the .xplane.pb"),
        ("table.csv", b"Index,gpu-id,grd,wgr\n0,1,64,64\n".to_vec(), "no column Kernel_Name"),
        ("wide.csv", b"I\0n\0d\0e\0x\0".to_vec(), "UTF-16"),
    ] {
        let path = write(folder.path().join(name), content);
        assert_error!(Host::empty(), open(path), name, cause);
        assert_rows!(Host::empty(), open(folder.path()), [[2]]);
    }
}
