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
