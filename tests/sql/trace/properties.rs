//! Property tests of the trace tables against brute force.

use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::*;

fn spans(most: usize) -> impl Strategy<Value = Vec<(i64, i64, usize)>> {
    vec(
        (0..100i64, 0..30i64, 0..3usize)
            .prop_map(|(start, length, class)| (start, start + length, class)),
        1..most,
    )
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn intervals_equal_counting_every_nanosecond(
        work in spans(12),
        from in 0..60i64,
        length in 1..80i64,
        buckets in 1..9i64,
    ) {
        let host = trace()
            .each(&work, |trace, &(start, end, class)| match class {
                2 => trace.copy(Direction::ToDevice, 1, start..end),
                _ => trace.kernel(["gemm", "rccl_sum"][class], start..end),
            })
            .build();
        let top_class = |time: i64| {
            work.iter()
                .filter(|(start, end, _)| (*start..*end).contains(&time))
                .map(|work| work.2)
                .min()
        };
        let count = |times: std::ops::Range<i64>, class| {
            times.filter(|time| top_class(*time) == class).count()
        };
        let (to, window) = (from + length, format!("(NULL, {from}, {})", from + length));
        let parts = [Some(0), Some(1), Some(2), None].map(|class| count(from..to, class));
        assert_rows!(
            host,
            format!(
                "SELECT compute_ns, exposed_comm_ns, exposed_copy_ns, idle_ns FROM \
                 rocprof_utilization{window}"
            ),
            [parts]
        );
        let (first, last) = (
            work.iter().map(|work| work.0).min().unwrap(),
            work.iter().map(|work| work.1).max().unwrap(),
        );
        assert_rows!(
            host,
            format!("SELECT total(duration_ns) FROM rocprof_gaps{window}"),
            [[count(from.max(first)..to.min(last), None)]]
        );
        assert_rows!(
            host,
            "SELECT rocprof_busy_ns(start_ns, end_ns) FROM rocprof_events",
            [[200 - count(0..200, None)]]
        );
        let timeline = (0..buckets).map(|bucket| {
            let (start, end) =
                (from + length * bucket / buckets, from + length * (bucket + 1) / buckets);
            [(end > start).then(|| {
                100.0 * ((end - start) as usize - count(start..end, None)) as f64
                    / (end - start) as f64
            })]
        });
        assert_rows!(
            host,
            format!("SELECT busy_percent FROM rocprof_timeline{window} WHERE buckets = {buckets}"),
            timeline.collect::<Vec<_>>()
        );
    }

    /// Over 20 events are sorted by merging. No two start together, so their order is certain.
    #[test]
    fn the_order_of_recording_changes_nothing(
        (ordered, shuffled) in vec((1..10i64, 1..60i64, 0..3usize), 21..150).prop_flat_map(|turns| {
            let ordered = Vec::from_iter(turns.into_iter().zip(0..).map(|((delay, length, class), turn)| {
                (20 * turn + delay, length, class)
            }));
            (Just(ordered.clone()), Just(ordered).prop_shuffle())
        }),
    ) {
        let rows = |turns: &[(i64, i64, usize)]| {
            let add = |trace: TraceBuilder, &(at, length, class): &(i64, i64, usize)| {
                trace
                    .range(&format!("r{at}"), at..at + length)
                    .launch(at..at + 1)
                    .kernel(["gemm", "rccl_sum", "fill"][class], at + 5..at + 5 + length / 2)
            };
            let host = trace().each(turns, add).build();
            [
                "SELECT * FROM rocprof_utilization",
                "SELECT * FROM rocprof_gaps",
                "SELECT name, depth, self_ns, kernels, gpu_ns, gpu_start_ns, gpu_end_ns \
                 FROM rocprof_ranges ORDER BY start_ns",
            ]
            .map(|query| host.rows(query))
        };
        prop_assert_eq!(rows(&shuffled), rows(&ordered));
    }

    #[test]
    fn ranges_equal_comparing_every_pair(
        ranges in spans(14),
        launches in prop_oneof![spans(10), spans(300)],
    ) {
        let host = trace()
            .each(&ranges, |trace, &(start, end, thread)| {
                trace.thread(thread as i64 % 2).range("r", start..end + 1)
            })
            .each(&launches, |trace, &(start, end, thread)| {
                trace.thread(thread as i64 % 2).launch(start..start + 1).kernel("k", 400 + start..500 + end)
            })
            .build();
        host.run("CREATE TEMP TABLE r AS SELECT * FROM rocprof_ranges;
            CREATE TEMP TABLE k AS SELECT k.*, e.tid, e.start_ns AS at FROM rocprof_kernels k JOIN rocprof_events e USING (launch_id) WHERE e.domain = 'hip'");
        let innermost = "ORDER BY o.start_ns DESC, o.end_ns, o.range_id DESC LIMIT 1";
        let wrong = format!("SELECT range_id FROM r WHERE
              (kernels, gpu_ns, gpu_start_ns, gpu_end_ns) IS NOT (SELECT count(*), total(duration_ns), min(k.start_ns), max(k.end_ns)
                FROM k WHERE k.tid = r.tid AND at >= r.start_ns AND at < r.end_ns)
              OR parent_id IS NOT (SELECT range_id FROM r o WHERE o.tid = r.tid AND o.end_ns >= r.end_ns
                AND (o.start_ns, -o.end_ns, o.range_id) < (r.start_ns, -r.end_ns, r.range_id) {innermost})
              OR self_ns != duration_ns - (SELECT coalesce(rocprof_busy_ns(start_ns, end_ns), 0) FROM r o WHERE o.tid = r.tid AND o.end_ns <= r.end_ns
                AND (o.start_ns, -o.end_ns, o.range_id) > (r.start_ns, -r.end_ns, r.range_id))
              OR depth != (SELECT count(*) FROM r o WHERE o.tid = r.tid AND o.end_ns >= r.end_ns
                AND (o.start_ns, -o.end_ns, o.range_id) < (r.start_ns, -r.end_ns, r.range_id))
            UNION ALL SELECT dispatch_id FROM k WHERE range_id IS NOT
              (SELECT range_id FROM r o WHERE o.tid = k.tid AND at >= o.start_ns AND at < o.end_ns {innermost})");
        assert_rows!(
            host,
            "SELECT (SELECT count(*) FROM r), (SELECT count(*) FROM k)",
            [[ranges.len(), launches.len()]]
        );
        assert_rows!(host, wrong, []);
    }
}

/// Integers of every stored width.
fn any_width() -> impl Strategy<Value = i64> {
    (any::<i64>(), 10..64u32).prop_map(|(number, shift)| number >> shift)
}

proptest! {
    #![proptest_config(cases(12))]

    #[test]
    fn any_split_gives_the_same_summary_on_any_number_of_threads(
        events in vec((0..6usize, 1..1_000_000i64, 0..5usize), 1500..4000),
        files in 1..4usize,
    ) {
        let add = |trace: TraceBuilder, &(name, time, _): &(usize, i64, usize)| match name {
            0..3 => trace.kernel(&format!("k{name}"), 0..time),
            _ => trace.range(&format!("r{name}"), 0..time),
        };
        let (folder, small) = (folder(), || trace().prelude("PRAGMA page_size = 512"));
        small().each(&events, add).write(folder.path().join("whole.db"));
        for rank in 0..5 {
            let own = events.iter().filter(|event| event.2 == rank);
            small()
                .rank(rank as i64)
                .each(own, add)
                .write(folder.path().join(format!("split/{}.db", rank % files)));
        }
        let summary = |path, threads| {
            Shell::default()
                .in_folder(folder.path())
                .env("ROCPROF_SQLITE_THREADS", threads)
                .run(&format!(".mode quote\nSELECT * FROM rocprof_summary('{path}')"))
        };
        let expected = summary("whole.db", "1");
        prop_assert_eq!(expected.lines().count(), 6);
        for (path, threads) in [("whole.db", "3"), ("split", "1"), ("split", "2"), ("split", "7")] {
            prop_assert_eq!(&summary(path, threads), &expected);
        }
    }

    #[test]
    fn decoded_pages_equal_prepared_statements(
        events in vec((any_width(), 0..1_000_000i64, 0..3000usize, any::<f64>()), 1..150),
        page_bits in 9..=16u32,
    ) {
        let host = trace()
            .prelude(&format!("PRAGMA page_size = {}", 1 << page_bits))
            .each(&events, |trace, &(start, time, length, value)| {
                let name = "é".repeat(length + 1);
                trace
                    .range(&name, start..start + time)
                    .launch(start..start + 1)
                    .kernel(&name, start..start + time)
                    .counter("SQ_WAVES", &[value, time as f64])
            })
            .edit("DELETE FROM rocpd_event@ WHERE id % 11 = 0")
            .build();
        let from_pages = everything(&host);
        // With a write transaction open, the file may have pending changes.
        host.run("BEGIN IMMEDIATE; CREATE TABLE unrelated(x)");
        prop_assert_eq!(from_pages, everything(&host));
    }
}
