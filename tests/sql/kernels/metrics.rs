//! The counters in a trace, and the metrics that follow from them.

use crate::support::*;

const HIT_RATE: &str = "100*reduce(TCC_HIT,sum)/(TCC_HIT_sum+TCC_MISS_sum)";

fn formula(columns: &str, formula: &str) -> String {
    format!("SELECT {columns} FROM rocprof_metrics WHERE formula = '{formula}'")
}

#[test]
fn counter_values_leave_out_streamed_samples() {
    let samples = "ALTER TABLE rocpd_pmc_event@ ADD COLUMN sample_id INTEGER; UPDATE rocpd_pmc_event@ SET sample_id = id WHERE value IN (3, 4);
        INSERT INTO rocpd_pmc_event@ (event_id, pmc_id, value) VALUES (999, 1, 50)";
    let host = trace()
        .kernel("k", 0..9)
        .counter("SQ_WAVES", &[8.0, 3.0])
        .counter("GRBM_COUNT", &[7.0])
        .counter("SQ_WAVES", &[4.0, 2.0])
        .edit(samples)
        .build();
    assert_rows!(
        host,
        "SELECT * FROM rocprof_counter_values",
        [
            [0, null, null, 1, "k", 0, 9, "GRBM_COUNT", 7.0, 7.0, 7.0, 1, "[7.0]"],
            [0, null, null, 1, "k", 0, 9, "SQ_WAVES", 10.0, 2.0, 8.0, 2, "[8.0,2.0]"],
        ]
    );
}

#[test]
fn metrics_use_the_traces_own_gpu() {
    let host = trace()
        .kernel("k", 0..500)
        .counter("SQ_VALU_MFMA_BUSY_CYCLES", &[19_000.0; 32])
        .counter("GRBM_GUI_ACTIVE", &[1000.0; 8])
        .build();
    assert_rows!(
        host,
        "SELECT dispatch_id, name, agent, duration_ns, metric, value, instance_values, \
            passes FROM rocprof_metrics",
        [[1, "k", 0, 500, "MfmaUtil", 50.0, "[50.0]", 1]]
    );
    let other_machine = topology(&[120001]);
    assert_eq!(
        on_machine(&other_machine)
            .run(&format!("SELECT value FROM rocprof_metrics({})", literal(host.path()))),
        "50.0"
    );
    assert_rows!(host, formula("value", "GRBM_GUI_ACTIVE / duration_ns"), [[16.0]]);
    assert_rows!(host, formula("value", "select(GRBM_GUI_ACTIVE, [XCC=[7]])"), [[1000.0]]);
    assert_error!(
        host,
        formula("*", "select(SQ_VALU_MFMA_BUSY_CYCLES, [XCC=[0]])"),
        "records no coordinates"
    );
    assert_error!(
        host,
        formula("*", "SQ_WAVES"),
        "'SQ_WAVES' was not collected",
        "GRBM_GUI_ACTIVE, SQ_VALU_MFMA_BUSY_CYCLES"
    );
    assert_error!(trace().kernel("k", 0..1).build(), formula("*", "SQ_WAVES"), "no counters");
}

#[test]
fn a_collected_value_wins_and_serves_as_an_input() {
    let host = trace()
        .kernel("k", 0..1)
        .counter("TCC_MISS", &[1.0, 9.0])
        .derived("TCC_HIT_sum", "reduce(TCC_HIT,sum)", 30.0)
        .derived("TCC_MISS_sum", "reduce(TCC_MISS,sum)", 20.0)
        .build();
    assert_rows!(
        host,
        "SELECT metric, value FROM rocprof_metrics",
        [["TCC_HIT_sum", 30.0], ["TCC_MISS_sum", 20.0]]
    );
    assert_rows!(host, formula("value", HIT_RATE), [[60.0]]);
}

#[test]
fn passes_are_matched_by_rank_name_and_occurrence() {
    let pass = |pass: i64, rank: Option<i64>, order: i64| {
        let (counter, scale) =
            if pass == 1 { ("TCC_HIT", 1.0) } else { ("TCC_MISS", 3.0 + 6.0 * order as f64) };
        // The second pass runs another kernel first, and with ranks, has its pids in another order.
        let pid = 10 * pass + if rank.is_some() && pass == 2 { -order } else { order };
        let start = trace()
            .process("a", pid)
            .each(rank, TraceBuilder::rank)
            .each(1..pass, |trace, _| trace.kernel("other", 0..1));
        (
            format!("pass_{pass}/{order}.db"),
            start
                .kernel("k", 10..20)
                .counter(counter, &[scale])
                .kernel("k", 30..40)
                .counter(counter, &[5.0]),
        )
    };
    for has_ranks in [true, false] {
        let (host, _folder) = job([(1, 0), (1, 1), (2, 0), (2, 1)]
            .map(|(number, order)| pass(number, has_ranks.then_some(order), order)));
        assert_rows!(
            host,
            formula("dispatch_id, value, passes", HIT_RATE),
            [[1, 25.0, 2], [2, 50.0, 2], [1, 10.0, 2], [2, 50.0, 2]]
        );
        assert_rows!(
            host,
            formula("value", HIT_RATE) + " AND from_time = 25 AND process = 0",
            [[50.0]]
        );
    }
}

#[test]
fn inputs_come_from_one_pass_where_one_has_them_all() {
    let first = trace().kernel("k", 0..1).counter("TCC_HIT", &[1000.0]);
    let (host, _folder) = job([
        ("pass_1/a.db", first),
        (
            "pass_2/a.db",
            trace().kernel("k", 0..7).counter("TCC_HIT", &[1.0]).counter("TCC_MISS", &[3.0]),
        ),
    ]);
    assert_rows!(host, formula("duration_ns, value, passes", HIT_RATE), [[7, 25.0, 1]]);
}

const VALUES: &str = "SELECT dispatch_id, counter, value, instances FROM rocprof_counter_values";

#[test]
fn a_replayed_counter_counts_once() {
    let host = trace()
        .kernel("k", 0..9)
        .each(["TCC_HIT", "TCC_MISS", "TCC_REQ"], |trace, other| {
            trace.counter("SQ_WAVES", &[16.0; 32]).counter(other, &[1.0; 128])
        })
        .build();
    assert_rows!(
        host,
        format!("{VALUES} WHERE counter = 'SQ_WAVES'"),
        [[1, "SQ_WAVES", 512.0, 32]]
    );
    assert_rows!(host, formula("value", HIT_RATE), [[50.0]]);
}

#[test]
fn single_values_and_adjacent_replays_count_once() {
    let shared = |trace: TraceBuilder, cycles| {
        trace.counter("GRBM_COUNT", &[cycles]).derived("TCC_HIT_sum", "reduce(TCC_HIT,sum)", 30.0)
    };
    let first = shared(trace().kernel("k", 0..9), 100.0).counter("SQ_WAVES", &[2.0; 4]);
    let second = first.counter("SQ_WAVES", &[3.0; 4]).counter("SQ_INSTS_VALU", &[5.0; 4]);
    assert_rows!(
        shared(second, 104.0).build(),
        VALUES,
        [
            [1, "GRBM_COUNT", 100.0, 1],
            [1, "SQ_INSTS_VALU", 20.0, 4],
            [1, "SQ_WAVES", 8.0, 4],
            [1, "TCC_HIT_sum", 30.0, 1]
        ]
    );
}

#[test]
fn inputs_on_alternate_dispatches_are_an_error_that_says_so() {
    let host = trace()
        .each(["TCC_HIT", "TCC_MISS", "TCC_HIT", "SQ_WAVES"], |trace, counter| {
            trace.kernel("k", 0..9).counter(counter, &[1.0])
        })
        .build();
    let error = |text| formula("*", text);
    assert_error!(
        host,
        error(HIT_RATE),
        "no dispatch has both 'TCC_HIT' and 'TCC_MISS'",
        "pmc_groups"
    );
    assert_error!(
        host,
        error("TCC_HIT + TCC_MISS + SQ_WAVES"),
        "all of SQ_WAVES, TCC_HIT, TCC_MISS"
    );
    assert_error!(
        host,
        error("TCC_MISS + TCC_REQ"),
        "'TCC_REQ' was not collected",
        "SQ_WAVES, TCC_HIT, TCC_MISS"
    );
}

/// A dispatch's counter as rocprof-sys stores it.
fn sampled(
    trace: TraceBuilder,
    track: &str,
    time: std::ops::Range<i64>,
    value: i64,
) -> TraceBuilder {
    trace.each([(time.start, value), (time.end, 0)], |trace, (time, value)| {
        trace.region("rocm_counter_collection", track, time..time).edit(&format!(
            "INSERT INTO rocpd_info_pmc@ (name) SELECT '{track}'
               WHERE '{track}' NOT IN (SELECT name FROM rocpd_info_pmc@);
             INSERT INTO rocpd_pmc_event@ (event_id, pmc_id, value)
               SELECT event_id, (SELECT id FROM rocpd_info_pmc@ WHERE name = '{track}'), {value}
               FROM rocpd_sample@
               WHERE timestamp = {time} AND id = (SELECT count(*) + 1 FROM rocpd_pmc_event@)"
        ))
    })
}

#[test]
fn rocprof_sys_samples_go_to_the_dispatch_that_starts_then() {
    let one = sampled(trace().kernel("k", 10..20), "GPU SQ_WAVES [0]", 10..20, 512);
    assert_rows!(one.clone().build(), VALUES, [[1, "SQ_WAVES", 512.0, null]]);

    // Back to back, one of them counting 0 and the last not measured, and the same on GPU 1.
    let more = one.kernel("k", 20..30).kernel("k", 30..40).kernel("k", 40..50);
    let host = more
        .gpu(1)
        .kernel("k", 10..20)
        .each([(0, 20..30, 0), (1, 10..20, 7), (0, 30..40, 64)], |trace, (gpu, time, value)| {
            sampled(trace, &format!("GPU SQ_WAVES [{gpu}]"), time, value)
        });
    assert_rows!(
        host.build(),
        formula("dispatch_id, agent, value", "SQ_WAVES"),
        [[1, 0, 512.0], [2, 0, 0.0], [3, 0, 64.0], [5, 1, 7.0]]
    );
}

#[test]
fn a_sum_over_instances_does_not_stand_in_for_their_maximum() {
    let on = |gpu| {
        let tracks = ["GPU GRBM_GUI_ACTIVE [0]", "GPU SQ_VALU_MFMA_BUSY_CYCLES [0]"];
        let start = trace().gpus(&[gpu]).kernel("k", 10..20);
        start.each(tracks, |trace, track| sampled(trace, track, 10..20, 8000)).build()
    };
    let (eight_dies, busiest) = (on(Gpu::Mi300x), formula("value", "reduce(GRBM_GUI_ACTIVE,max)"));
    assert_rows!(eight_dies, busiest.clone(), [[1000.0]]);
    assert_rows!(
        eight_dies,
        "SELECT value FROM rocprof_metrics WHERE metric = 'MfmaUtil'",
        [[100.0 * 8000.0 / (1000.0 * 1216.0)]]
    );
    for needs_instances in
        ["reduce(SQ_VALU_MFMA_BUSY_CYCLES,max)", "select(GRBM_GUI_ACTIVE,[DIMENSION_XCC=[0]])"]
    {
        assert_error!(eight_dies, formula("value", needs_instances), "only their sum");
    }
    assert_rows!(
        eight_dies,
        "SELECT DISTINCT value, min, max, instances, instance_values FROM rocprof_counter_values",
        [[8000.0, null, null, null, null]]
    );
    assert_rows!(eight_dies, formula("value", "reduce(GRBM_GUI_ACTIVE,sum)"), [[8000.0]]);
    assert_rows!(on(Gpu::Rx9070xt), busiest, [[8000.0]]);
}

#[test]
fn the_advice_for_an_accumulator_that_stays_zero_names_accumulate() {
    let counters = ["SQ_ACCUM_PREV", "SQ_ACCUM_PREV_HIRES", "SQ_WAVES"];
    assert_rows!(
        trace().kernel("k", 0..1).each(counters, |trace, name| trace.counter(name, &[0.0])).build(),
        "SELECT subject, advice LIKE '%accumulate(%' FROM rocprof_findings \
            WHERE rule = 'zero_counter'",
        [["SQ_ACCUM_PREV", 1], ["SQ_ACCUM_PREV_HIRES", 1], ["SQ_WAVES", 0]]
    );
}
