//! The help and the manual say what the product does.

use rocprof_testkit::llm::write_demo;
use rusqlite::Connection;

use crate::support::*;

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn demo() -> (Shell, TempDir) {
    let folder = folder();
    write_demo(folder.path()).unwrap();
    (Shell::default().in_folder(folder.path()), folder)
}

#[test]
fn everything_that_is_registered_has_help() {
    let names = "SELECT name FROM pragma_function_list UNION SELECT name FROM pragma_module_list \
        WHERE name NOT LIKE 'pragma%' UNION SELECT name FROM sqlite_temp_master";
    let bare = Connection::open_in_memory().unwrap();
    bare.execute_batch(&format!("CREATE TABLE before AS {names}")).unwrap();
    let host = Host::load(bare);
    let documented = host.rows(
        "SELECT DISTINCT name FROM rocprof_help WHERE description != '' AND \
        instr(example, name) ORDER BY 1",
    );
    assert_eq!(
        host.rows(&format!("{names} EXCEPT SELECT name FROM before ORDER BY 1")),
        documented
    );
}

#[test]
fn the_reference_is_up_to_date() {
    assert!(
        Shell::default().run(&read("sql/reference.sql")) == read("docs/reference.md").trim_end(),
        "run make reference"
    );
}

/// The reference holds the examples of `rocprof_help`.
#[test]
fn every_sql_example_in_the_manual_runs_on_the_demo() {
    let (shell, _folder) = demo();
    let pages = listing(format!("{}/docs", env!("CARGO_MANIFEST_DIR")))
        .into_iter()
        .filter(|name| name.ends_with(".md"))
        .map(|name| format!("docs/{name}"));
    let mut examples = 0;
    for page in pages.chain(["README.md".into()]) {
        let open = if page == "README.md" {
            "SELECT rocprof_open('after/rank0_results.db')"
        } else {
            "SELECT rocprof_open('after')"
        };
        for cell in
            read(&page).split('`').filter(|cell| cell.starts_with("SELECT ") && cell.ends_with(';'))
        {
            shell.run(&format!("{open};\n{cell}"));
            examples += 1;
        }
        for block in read(&page).split("```sql\n").skip(1) {
            let (sql, after) = block.split_once("```\n").unwrap();
            let output = shell.run(&format!("{open};\n.headers on\n.mode column\n{sql}"));
            // A text block right after an example is what it prints.
            if let Some(printed) = after.trim_start().strip_prefix("```text\n") {
                let lines = |text: &str| {
                    text.lines()
                        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
                        .filter(|line| !line.starts_with("--"))
                        .collect::<Vec<_>>()
                };
                assert_eq!(
                    lines(&output)[1..],
                    lines(printed.split("```").next().unwrap()),
                    "{page}"
                );
            }
            assert!(
                page == "docs/reference.md"
                    || output.lines().count() > 1
                    || sql.contains("pc_sampling")
                    || sql.contains(".once"),
                "no rows from {sql}"
            );
            examples += 1;
        }
    }
    assert!(examples > 70, "{examples}");
}

#[test]
fn the_tour_runs_and_finds_the_demos_faults() {
    let output = demo().0.run(&read("demo/tour.sql"));
    for rule in
        ["straggler", "waiting_for_host", "small_grid", "scratch_use", "exposed_communication"]
    {
        assert!(output.contains(rule), "{rule} is not in {output}");
    }
}
