//! Real traces, and predictions against runs that were recorded after the change.

use super::{advice, assert_whole_path, gain, real_gain, recorded};
use crate::support::*;

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn predicted_gains_come_true() {
    for (scenario, target, factor, points) in [
        ("kernel_gpu_bound", "kernel:refine_kernel", 0.5, 2.0),
        ("kernel_host_bound", "kernel:refine_kernel", 0.5, 2.0),
        ("streams_off_path", "kernel:encode_kernel", 0.5, 2.0),
        ("streams_on_path", "kernel:refine_kernel", 0.5, 2.0),
        ("item_sync", "operator:aten::item", 0.0, 8.0),
        ("data_loader", "marker:enumerate(DataLoader)*", 0.0, 8.0),
        ("periodic_stall", "marker:housekeeping", 0.0, 8.0),
        ("pageable_copy", "copies", 0.0, 8.0),
        ("tiny_kernels", "launches", 0.0, 8.0),
        ("allocator_churn", r#"{"call:cudaFree": 0, "call:cudaMalloc": 0}"#, 0.0, 13.0),
    ] {
        let error = gain(&recorded(scenario, "before"), target, factor) - real_gain(scenario);
        // To a tenth of a point, as the manual gives them.
        assert!((10.0 * error).round().abs() <= 10.0 * points, "{scenario}: {error}");
    }
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn the_planted_cause_is_the_first_advice_and_goes_with_its_fix() {
    assert_eq!(advice(&recorded("healthy", "before")), [Value::Null; 0]);
    for (scenario, rule) in [
        ("item_sync", "blocking_calls"),
        ("data_loader", "data_loading"),
        ("periodic_stall", "periodic_stall"),
        ("pageable_copy", "pageable_copies"),
        ("tiny_kernels", "launch_bound"),
        ("allocator_churn", "allocator_churn"),
    ] {
        assert_eq!(advice(&recorded(scenario, "before"))[0]["rule"], rule);
        assert!(advice(&recorded(scenario, "after")).iter().all(|it| it["rule"] != rule));
    }
    let two_streams = advice(&recorded("streams_off_path", "before"));
    assert_eq!(Vec::from_iter(two_streams.iter().map(|it| &it["subject"])), ["refine_kernel"]);
    let ranks = Host::on(real_data().join("formats/kineto/ddp_4_ranks"));
    let headline = ranks.value("SELECT rocprof_overview() ->> 'headline'").to_string();
    assert!(headline.contains("Rank 3's host launches late, and the other ranks wait"));
}

#[test]
#[ignore = "needs ROCPROF_TEST_DATA"]
fn real_traces_have_a_whole_path_and_replay_to_their_own_time() {
    let within = |folder: &str| {
        let folder = real_data().join(folder);
        listing(&folder).into_iter().map(move |name| folder.join(name))
    };
    let all = ["formats/kineto", "traces/converted", "traces/recorded", "formats/rocprof-legacy"];
    let mut replayed = 0;
    for path in all.into_iter().flat_map(within) {
        let host = Host::on(&path);
        assert_whole_path(&host);
        // With no target, this is the replay's own time.
        for row in host.rows("SELECT gain_percent FROM rocprof_what_if") {
            assert!(row[0].as_f64().unwrap().abs() < 1.0, "{path:?}: {row}");
            replayed += 1;
        }
    }
    assert!(replayed > 25, "{replayed}");
    // Holistic Trace Analysis counts copies as kernels, and gives 97%.
    assert_rows!(
        Host::on(real_data().join("formats/kineto/timesformer_h100")),
        "SELECT round(100.0 * sum(duration_ns * (kind IN ('kernel', 'copy'))) / sum(duration_ns)) \
        FROM rocprof_critical_path",
        [[97.0]]
    );
}
