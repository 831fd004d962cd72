//! What several test files use.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};
pub use rocprof_testkit::serde_json::{self, Value, json};
pub use rocprof_testkit::tempfile::TempDir;
pub use rocprof_testkit::{
    Direction, Gpu, Host, Shell, TraceBuilder, assert_close, assert_error, assert_rows, rusqlite,
};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

pub fn folder() -> TempDir {
    TempDir::new().unwrap()
}

pub fn trace() -> TraceBuilder {
    TraceBuilder::new()
}

/// Text as an SQL literal.
pub fn literal(text: impl AsRef<Path>) -> String {
    format!("'{}'", text.as_ref().to_str().unwrap().replace('\'', "''"))
}

pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(&path, content).unwrap();
    path.as_ref().into()
}

/// The names in a folder, sorted.
pub fn listing(folder: impl AsRef<Path>) -> Vec<String> {
    let mut names: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// A host that has opened a folder of these recordings, each at its path.
pub fn job<P: AsRef<Path>>(files: impl IntoIterator<Item = (P, TraceBuilder)>) -> (Host, TempDir) {
    let folder = folder();
    files.into_iter().for_each(|(name, trace)| drop(trace.write(folder.path().join(name))));
    (Host::on(folder.path()), folder)
}

/// A trace with something of every kind in it, but for counters, which leave it no timeline.
pub fn varied() -> TraceBuilder {
    varied_over(60)
}

pub fn varied_over(steps: i64) -> TraceBuilder {
    varied_with(steps, false)
}

pub fn varied_with(steps: i64, has_counters: bool) -> TraceBuilder {
    let trace = trace().rank(0).allocation("ALLOC", "SCRATCH", 64, 1..4).mark("begin", 5);
    trace.each(0..steps, |trace, step| {
        let at = 1000 * step;
        let name = if step % 20 == 0 {
            "long".repeat(400)
        } else {
            format!("void ns::k{}<int>(int)", step % 7)
        };
        let trace = trace
            .range("step", at + 10..at + 900)
            .launch(at + 20..at + 40)
            .kernel(&name, at + 50..at + 300 + step);
        let waves = [1.0, step as f64, 0.5];
        let trace = if has_counters { trace.counter("SQ_WAVES", &waves) } else { trace };
        trace.call("hipMemcpy", at + 400..at + 600).copy(Direction::ToHost, 8, at + 450..at + 550)
    })
}

/// The tables that read a trace, and take its four arguments.
pub fn trace_tables() -> Vec<String> {
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        let rows =
            Host::empty().rows("SELECT name FROM rocprof_help WHERE signature GLOB '*(trace, *'");
        assert!(rows.len() >= 23, "{rows:?}");
        rows.iter().map(|row| row[0].as_str().unwrap().into()).collect()
    });
    NAMES.clone()
}

/// What every trace table holds, without the paths.
pub fn everything(host: &Host) -> Value {
    let columns = |table: &str| {
        if table == "rocprof_processes" { "process, rank, pid, start_ns" } else { "*" }
    };
    trace_tables()
        .iter()
        .map(|table| host.rows(&format!("SELECT {} FROM {table}", columns(table))))
        .collect()
}

/// From now on the host's own trace can be read only by decoding its pages. A statement that
/// reads one of its tables fails as "prohibited".
pub fn forbid_statements_on_trace_tables(host: &Host) {
    let authorize = |context: AuthContext| match context.action {
        AuthAction::Read { table_name, .. } if table_name.starts_with("rocpd_") => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    };
    host.db.authorizer(Some(authorize)).unwrap();
}

/// Interrupts the next query when it first asks whether to stop.
pub fn interrupt_at_first_poll(host: &Host) {
    let (handle, mut selects) = (host.db.get_interrupt_handle(), 0);
    // The first SELECT is the query, and the second is the library asking.
    let interrupt = move |context: AuthContext| {
        selects += u32::from(context.action == AuthAction::Select);
        if selects == 2 {
            handle.interrupt();
        }
        Authorization::Allow
    };
    host.db.authorizer(Some(interrupt)).unwrap();
}

/// A definitions file for gfx942 and gfx1201 with these derived counters.
pub fn definitions(counters: &[(&str, &str)]) -> String {
    let entry = |(name, expression): &(&str, &str)| json!({"name": name, "definitions": [{"architectures": ["gfx942", "gfx1201"], "expression": expression}]});
    json!({"rocprofiler-sdk": {"counters": counters.iter().map(entry).collect::<Vec<_>>()}})
        .to_string()
}

/// Loads definitions from a file with this content, and gives their number.
pub fn load(host: &Host, content: impl AsRef<[u8]>) -> Result<Value, String> {
    let folder = folder();
    let path = write(folder.path().join("extra.yaml"), content);
    host.try_rows(&format!("SELECT rocprof_load_definitions({})", literal(path)))
        .map(|rows| rows[0][0].clone())
}

/// A driver topology with a CPU, and a GPU of each `gfx_target_version`.
pub fn topology(versions: &[u32]) -> TempDir {
    let folder = folder();
    write(folder.path().join("nodes/0/properties"), "cpu_cores_count 8\nsimd_count 0\n");
    for (version, node) in versions.iter().zip(1..) {
        let [simds, per_unit, arrays, per_engine, dies] =
            if *version < 100_000 { [1216, 4, 32, 1, 8] } else { [128, 2, 8, 2, 1] };
        let properties = format!(
            "cpu_cores_count 0\nsimd_count {simds}\nsimd_per_cu {per_unit}\narray_count {arrays}\nsimd_arrays_per_engine {per_engine}\n\
             num_xcc {dies}\nmax_waves_per_simd 8\nwave_front_size 64\ngfx_target_version {version}\nunique_id {}\nhive_id {}\n",
            0xabc0 + node,
            u64::MAX
        );
        let path = folder.path().join(format!("nodes/{node}"));
        write(path.join("properties"), properties);
        write(path.join("gpu_id"), format!("{}\n", 1000 + node));
        write(path.join("mem_banks/0/properties"), "heap_type 1\nsize_in_bytes 4096\n");
    }
    folder
}

pub fn on_machine(topology: impl AsRef<Path>) -> Shell {
    Shell::default().env("ROCPROF_SQLITE_TOPOLOGY", topology.as_ref())
}

/// Seeded, so that every run tries the same cases.
pub fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The folder of real traces and ROCm's recorded answers. Tests that use it are `#[ignore]`d.
pub fn real_data() -> PathBuf {
    folder_named_by("ROCPROF_TEST_DATA")
}

/// The prefix of a real HSA runtime. Tests that use it are `#[ignore]`d.
pub fn real_rocm() -> PathBuf {
    folder_named_by("ROCPROF_TEST_ROCM")
}

fn folder_named_by(variable: &str) -> PathBuf {
    let path = std::env::var_os(variable).unwrap_or_else(|| panic!("{variable} is not set"));
    let path = PathBuf::from(path);
    assert!(path.is_dir(), "{variable} names {path:?}, which is not a folder");
    path.canonicalize().unwrap()
}

/// The rows of a CSV file, each by its columns' names.
pub fn csv_rows(path: impl AsRef<Path>) -> Vec<BTreeMap<String, String>> {
    let rows: Vec<_> =
        csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect();
    assert!(!rows.is_empty());
    rows
}
