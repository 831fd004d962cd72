//! The declarations of `sqlite3ext-sys`, against SQLite's own headers.

use std::path::Path;
use std::process::Command;

use rocprof_testkit::{SQLITE_HEADERS, tempfile};

const CRATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sqlite3ext-sys/src");

/// An expression in Rust and one in C that must be equal.
type Fact = (String, String);

/// The value of each constant, and the offset and size of each public field.
fn facts(source: &str) -> Vec<Fact> {
    let mut facts = Vec::new();
    let mut owner = "";
    for line in source.lines() {
        match line.split([' ', ':']).filter(|word| !word.is_empty()).collect::<Vec<_>>()[..] {
            ["pub", "const", name, ..] => facts.push((name.into(), name.into())),
            ["pub", "struct", name, ..] => owner = name,
            ["pub", field, ..] if line.starts_with(' ') => {
                // C gives a nested struct no prefix.
                let nested = owner.strip_prefix("sqlite3_index_info_");
                let c_type = format!("struct {}", nested.unwrap_or(owner));
                facts.push((
                    format!("std::mem::offset_of!({owner}, {field})"),
                    format!("offsetof({c_type}, {field})"),
                ));
                facts.push((
                    format!("field_size(|it: &{owner}| &it.{field})"),
                    format!("sizeof((({c_type} *)0)->{field})"),
                ));
            }
            _ => {}
        }
    }
    facts
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What Rust makes of each fact.
fn rust_values(facts: &[Fact], folder: &Path) -> Vec<String> {
    let values: String = facts.iter().map(|(rust, _)| format!("{rust} as usize,")).collect();
    let program = format!(
        "use sqlite3ext_sys::*;
         fn field_size<S, F>(_: fn(&S) -> &F) -> usize {{ size_of::<F>() }}
         fn main() {{ for value in [{values}] {{ println!(\"{{value}}\") }} }}"
    );
    std::fs::write(folder.join("values.rs"), program).unwrap();
    let rustc = |arguments: &[&str]| {
        run(Command::new("rustc").current_dir(folder).arg("--edition=2024").args(arguments))
    };
    rustc(&["--crate-type=lib", "--crate-name=sqlite3ext_sys", &format!("{CRATE}/lib.rs")]);
    rustc(&["--extern=sqlite3ext_sys=libsqlite3ext_sys.rlib", "values.rs"]);
    run(&mut Command::new(folder.join("values"))).lines().map(String::from).collect()
}

#[test]
fn fields_and_constants_match_the_headers() {
    let facts: Vec<Fact> = std::fs::read_dir(CRATE)
        .unwrap()
        .flat_map(|file| facts(&std::fs::read_to_string(file.unwrap().path()).unwrap()))
        .collect();
    for expected in ["SQLITE_ROW", "offsetof(struct sqlite3_api_routines, vtab_in)"] {
        assert!(facts.iter().any(|(_, c)| c == expected), "{expected} is not checked");
    }
    let folder = tempfile::tempdir().unwrap();
    let mut checks = String::from("#include <stddef.h>\n#include \"sqlite3ext.h\"\n");
    for ((_, c), value) in facts.iter().zip(rust_values(&facts, folder.path())) {
        checks += &format!("_Static_assert({c} == {value}, \"{c} is {value} in Rust\");\n");
    }
    let file = folder.path().join("checks.c");
    std::fs::write(&file, checks).unwrap();
    run(Command::new("cc").args(["-fsyntax-only", "-I", SQLITE_HEADERS]).arg(file));
}
