//! The help and the manual say what the product does.

use rocprof_testkit::llm::write_demo;
use rusqlite::Connection;

use crate::support::*;

/// Printed after each statement of an example.
const END: &str = "--end";

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Lines without their padding, and without the rules under headers.
fn words(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.starts_with("--")).collect()
}

fn pages() -> impl Iterator<Item = String> {
    let folders = ["docs/guides", "docs/reference", "docs/development"].into_iter();
    let pages = folders.flat_map(|folder| {
        let names = listing(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR")));
        names.into_iter().map(move |name| format!("{folder}/{name}"))
    });
    pages.chain(["README.md".into(), "CHANGELOG.md".into()])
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
        Shell::default().run(&read("sql/reference.sql"))
            == read("docs/reference/sql.md").trim_end(),
        "run make reference"
    );
}

/// The reference holds the examples of `rocprof_help`.
#[test]
fn every_sql_example_in_the_manual_runs_on_the_demo() {
    let (shell, _folder) = demo();
    let mut examples = 0;
    for page in pages() {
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
            let marked = sql.replace(";\n", &format!(";\n.print {END}\n"));
            let output = shell.run(&format!("{open};\n.headers on\n.mode column\n{marked}"));
            let output = output.split_once('\n').map_or("", |(_, rest)| rest);
            // A text block right after an example is what it prints.
            if let Some(printed) = after.trim_start().strip_prefix("```text\n") {
                assert_eq!(words(output), words(printed.split("```").next().unwrap()), "{page}");
            }
            assert!(output.ends_with(END), "{page}: no semicolon ends {sql}");
            for (statement, rows) in sql.split(";\n").zip(output.split_terminator(END)) {
                // Only a real GPU has sampling methods.
                let is_quiet = ["rocprof_pc_sampling", ".once"].map(|own| statement.contains(own));
                assert!(
                    is_quiet.contains(&true) || !rows.trim().is_empty(),
                    "{page}: no rows from {statement}"
                );
            }
            examples += 1;
        }
    }
    assert!(examples > 70, "{examples}");
}

#[test]
fn the_tour_fits_two_screens_and_finds_the_cause() {
    let (shell, folder) = demo();
    let output = shell.run(&read("demo/tour.sql"));
    let rows = words(&output);
    for start in [
        "after 2 ",
        "gemm ",
        "Cijk_Alik_Bljk_BBS_MT256x16x64~17f4 new ",
        "after Cijk_Alik_Bljk_BBS_MT256x16x64~17f4 224 304",
        "small_grid Cijk_Alik_Bljk_BBS_MT256x16x64",
        "straggler rank 2 ",
    ] {
        assert!(rows.iter().any(|row| row.starts_with(start)), "{start} is not in {output}");
    }
    assert!(output.lines().count() <= 90, "{output}");
    assert!(output.lines().all(|line| line.chars().count() <= 100), "{output}");
    let report = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(report.contains("MT256x16x64"));
}

/// A heading's name in a link, as GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let kept: String = heading.chars().filter(is_kept).collect();
    kept.trim().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let own = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(&page);
            let target = if file.is_empty() { own } else { own.parent().unwrap().join(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !(target.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{page}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
