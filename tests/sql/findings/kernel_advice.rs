//! Advice about kernels is drawn from real launch shapes, and never from warm-up.

use rocprof_testkit::job::Format::{self, *};
use rocprof_testkit::job::{Job, Kernel, Process};

use crate::support::*;
use crate::trace::runs::COUNTING;

const MS: i64 = 1_000_000;
const FIRST_CALL: &str =
    "SELECT cost_ns, detail FROM rocprof_findings WHERE rule = 'slow_first_call'";

/// These kernels one after another, each with its time. The long layout needs a counter.
fn ran(format: Format, kernels: impl IntoIterator<Item = (Kernel, i64)>) -> (Host, TempDir) {
    println!("{format:?}");
    let (folder, mut now) = (folder(), MS);
    let mut process = Process::rank(0);
    for (kernel, length) in kernels {
        let kernel =
            if format == ComputeLong { kernel.counter("SQ_WAVES", &[1.0]) } else { kernel };
        process = process.launch(now - 20..now - 10).kernel(kernel, now..now + length);
        now += length + 100;
    }
    Job::from(process).write(format, folder.path());
    (Host::on(folder.path()), folder)
}

#[test]
fn of_two_calls_a_first_that_is_clearly_slow_is_warm_up() {
    let kernel = || Kernel::new("k");
    for format in Format::ALL {
        let (host, _folder) = ran(format, [(kernel(), 430 * MS), (kernel(), MS)]);
        let detail = "The first of 2 calls takes 430.0 ms, and the second 1.00 ms.";
        assert_rows!(host, FIRST_CALL, [[429 * MS, detail]]);
        for first in [(kernel(), 50 * MS), (kernel().shape(2000, 256), 430 * MS)] {
            assert_rows!(ran(format, [first, (kernel(), MS)]).0, FIRST_CALL, []);
        }
    }
}

#[test]
fn a_first_call_is_no_warm_up_if_a_later_one_is_as_slow() {
    let found = |later| {
        let lengths = [13, 1, 1, later, 1, 1, 1].map(|ms| (Kernel::new("k"), ms * MS));
        ran(Rocpd, lengths).0.rows(FIRST_CALL).len()
    };
    assert_eq!([6, 7, 13, 30].map(found), [1, 0, 0, 0]);
}

#[test]
fn warm_up_neither_gives_advice_nor_hides_it() {
    let poor = |name| Kernel::new(name).shape(4, 256).scratch(64);
    let crowded = |name| Kernel::new(name).shape(40_000, 256).registers(256, 0, 48);
    let advice = "SELECT rule, rocprof_short_name(subject) FROM rocprof_findings ORDER BY 1, 2";
    for format in [Rocpd, Rocprofv3Csv, Rocprofv3Json, ComputeWide, ComputeLong] {
        let kernels = [poor("a"), crowded("b")].into_iter();
        let warm_up = kernels.flat_map(|kernel| [(kernel.clone(), 400 * MS), (kernel, MS / 100)]);
        let (host, _folder) = ran(format, warm_up.chain([(poor("c"), MS), (crowded("d"), MS)]));
        assert_rows!(
            host,
            advice,
            [
                ["low_occupancy", "d"],
                ["scratch_use", "c"],
                ["slow_first_call", "a"],
                ["slow_first_call", "b"],
                ["small_grid", "c"]
            ]
        );
    }
}

#[test]
fn a_warm_up_is_no_latency() {
    let bytes = ["EA0_RDREQ", "EA0_RDREQ_32B", "BUBBLE", "EA0_WRREQ", "EA0_WRREQ_64B"];
    let kernel = Kernel::new("k").counter("GRBM_GUI_ACTIVE", &[1e6; 8]);
    let kernel =
        kernel.counter("SQ_ACTIVE_INST_VALU", &[1.0]).counter("SQ_VALU_MFMA_BUSY_CYCLES", &[1.0]);
    let kernel = bytes.iter().fold(kernel, |own, name| own.counter(&format!("TCC_{name}"), &[1.0]));
    let verdict = "SELECT bound, rule FROM rocprof_roofline, rocprof_findings";
    for format in &COUNTING[..5] {
        let with_first = |first| ran(*format, [(kernel.clone(), first), (kernel.clone(), MS)]);
        assert_rows!(with_first(MS).0, verdict, [["latency", "below_roofs"]]);
        assert_rows!(with_first(430 * MS).0, verdict, [[null, "slow_first_call"]]);
    }
}

#[test]
fn eight_kernels_may_share_a_real_shape() {
    for (format, workgroups) in Format::ALL.into_iter().flat_map(|it| [(it, 4), (it, 1)]) {
        let kernel = |at| (Kernel::new(&format!("k{at}")).shape(workgroups, 256), MS);
        let (host, _folder) = ran(format, (0..8).map(kernel));
        assert_rows!(host, "SELECT DISTINCT workgroups FROM rocprof_occupancy", [[workgroups]]);
        // The others do not record the GPU's size.
        if !["rpd", "rocprof-csv", "rocprof-db", "perfetto"].contains(&format.name()) {
            assert_rows!(host, "SELECT DISTINCT rule FROM rocprof_findings", [["small_grid"]]);
        }
    }
}

#[test]
fn a_converters_placeholder_is_no_shape() {
    let found = "SELECT max(workgroups), \
        EXISTS (SELECT 1 FROM rocprof_findings WHERE rule = 'small_grid') FROM rocprof_occupancy";
    let converted = |kernels, workgroups| {
        let trace = trace().registers([0, 0, 0]).shape(workgroups, 256);
        trace
            .each(0..kernels, |own, at| own.kernel(&format!("k{at}"), at * MS..(at + 1) * MS))
            .build()
    };
    assert_rows!(converted(8, 1), found, [[null, 0]]);
    assert_rows!(converted(7, 1), found, [[1, 1]]);
    assert_rows!(converted(8, 4), found, [[4, 1]]);
}

#[test]
#[ignore = "needs real traces: set ROCPROF_TEST_DATA"]
fn real_warm_up_and_placeholders() {
    let stencil = Host::on(real_data().join("kernels/workloads/mi300a_stencil"));
    assert_rows!(
        stencil,
        "SELECT rule, subject FROM rocprof_findings",
        [["slow_first_call", "_QQmain_l18"]]
    );
    let converted = Host::on(real_data().join("traces/converted/vllm_decode.db"));
    assert_rows!(converted, "SELECT DISTINCT workgroups FROM rocprof_occupancy", [[null]]);
    assert_rows!(converted, "SELECT * FROM rocprof_findings WHERE rule = 'small_grid'", []);
}
