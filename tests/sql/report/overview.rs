//! The overview: its keys, its first sentence, and its figures against the tables'.

use std::collections::BTreeSet;

use rocprof_testkit::job::{Format, Job, Process};

use crate::compare::loops::{Plan, Saved, USUAL, training};
use crate::support::*;

fn overview(host: &Host, base: &str) -> Value {
    serde_json::from_str(host.value(&format!("SELECT rocprof_overview({base})")).as_str().unwrap())
        .unwrap()
}

fn headline(job: Job) -> Value {
    overview(&Host::on(Saved::of(&job, Format::Pytorch).0.path()), "")["headline"].clone()
}

#[test]
fn the_first_sentence_names_the_limit() {
    let of = |ranks, plan: Plan| headline(training(ranks, 8, |_, _| plan));
    assert_eq!(
        of(1, USUAL),
        "A step takes 8.50 ms and is limited by its kernels, which run for 95% of it (99% in gemm)."
    );
    assert_eq!(
        of(1, Plan { loading: 8200, ..USUAL }),
        "A step takes 16.4 ms and is limited by the host: the GPU idles for 50% of it, mostly while the host is in load_batch."
    );
    assert_eq!(
        of(1, Plan { copy: 8400, ..USUAL }),
        "A step takes 16.8 ms and is limited by copies: only copies run for 50% of it."
    );
    assert_eq!(
        of(2, Plan { collective: 8500, ..USUAL }),
        "A step takes 17.0 ms and is limited by communication: only collectives run for 50% of it."
    );
    let apart = Process::rank(0).kernel("a", 1000..2000).kernel("b", 9000..11_000);
    assert_eq!(
        headline(apart.into()),
        "The GPU's work spans 10.0 us and is not limited by its kernels: the GPU idles for 70% of it."
    );
    let lost =
        Process::rank(0).each(1..20, |process, at| process.launch(at * 1000..at * 1000 + 500));
    let lost = headline(lost.kernel("a", 30_000..31_000).into());
    assert!(
        lost.as_str().unwrap().starts_with("This trace does not show what limits the run"),
        "{lost}"
    );
}

#[test]
fn its_figures_are_those_of_the_tables() {
    let job = |compute| {
        training(2, 9, move |rank, step| Plan {
            compute: compute + 900 * rank + 70 * step,
            ..USUAL
        })
    };
    let [base, other] = [8000, 12_000].map(|compute| Saved::of(&job(compute), Format::Rocpd));
    let host = Host::on(other.0.path());
    host.rows("SELECT rocprof_window('step:2', NULL)");
    let all = overview(&host, &base.path());
    for (key, table) in [
        ("step_kinds", "rocprof_step_kinds WHERE step_kind NOTNULL".into()),
        ("findings", "rocprof_findings WHERE gain_percent ISNULL OR gain_percent >= 2".into()),
        ("comparison", format!("rocprof_compare({})", base.path())),
    ] {
        let (name, rows) = (table.split([' ', '(']).next().unwrap(), all[key].as_array().unwrap());
        let columns = host.rows(&format!("SELECT name FROM pragma_table_info('{name}')"));
        let pick = |row: &Value| {
            Value::from_iter(columns.iter().map(|it| row[it[0].as_str().unwrap()].clone()))
        };
        assert!(!rows.is_empty());
        assert_eq!(
            Vec::from_iter(rows.iter().map(pick)),
            host.rows(&format!("SELECT * FROM {table}"))
        );
    }
    let top = &all["step_kinds"][0]["work"]["kernels"][0];
    let of_steps = "SELECT name, count(*) / 16.0, sum(duration_ns) / 16.0 FROM rocprof_kernels \
        WHERE step_kind = 'step 1' GROUP BY 1 ORDER BY 3 DESC LIMIT 1";
    assert_rows!(host, of_steps, [[top["name"], top["calls"], top["total_ns"]]]);
    assert_rows!(
        host,
        "SELECT total_ns FROM rocprof_step_kinds WHERE step_kind ISNULL",
        [[all["outside_steps_ns"]]]
    );
    assert_rows!(
        host,
        "SELECT avg(wall_ns), avg(idle_ns) FROM rocprof_utilization",
        [[all["time"]["wall_ns"], all["time"]["idle_ns"]]]
    );
}

fn add_keys(value: &Value, path: &str, keys: &mut BTreeSet<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_keys(item, path, keys)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            let path = format!("{path}.{key}");
            add_keys(member, &path, keys);
            keys.insert(path[1..].into());
        }),
        _ => {}
    }
}

/// Scripts rely on them, so a line of `overview_keys.txt` is never taken out.
#[test]
fn its_keys_are_pinned_and_documented() {
    let (demo, mut keys) = (folder(), BTreeSet::new());
    rocprof_testkit::llm::write_demo(demo.path()).unwrap();
    let calls = Saved::of(&Process::rank(0).call("hipInit", 1000..2000).into(), Format::Rocpd);
    add_keys(&overview(&Host::on(calls.0.path()), ""), "", &mut keys);
    for name in ["after", "counters", "pc_samples", "pytorch", "thread_trace"] {
        add_keys(
            &overview(&Host::on(demo.path().join(name)), &literal(demo.path().join("before"))),
            "",
            &mut keys,
        );
    }
    let pinned = BTreeSet::from_iter(include_str!("overview_keys.txt").lines().map(String::from));
    let changed =
        Vec::from_iter(keys.symmetric_difference(&pinned).map(|key| format!("key {key}\n")));
    assert!(changed.is_empty(), "new or gone:\n{}", changed.concat());
    let manual = include_str!("../../../docs/reference/json.md");
    for key in keys.iter().filter_map(|key| key.rsplit('.').next()) {
        assert!(manual.contains(&format!("`{key}`")), "{key} is not in the manual");
    }
}
