//! Writes the synthetic traces of the demo and of the benchmark.

use std::path::Path;
use std::process::ExitCode;

use rocprof_testkit::llm::{Run, write_demo};

/// The small traces that the benchmark repeats.
fn write_seeds(folder: &Path) {
    let seeds = [
        ("seed.db", Run { tokens: 49, ..Run::PLAIN }),
        ("counter_seed.db", Run { tokens: 1, counter_pass: Some(1), ..Run::PLAIN }),
    ];
    for (name, run) in seeds.into_iter().filter(|(name, _)| !folder.join(name).exists()) {
        run.trace().stored_views().write(folder.join(name));
    }
}

fn main() -> std::io::Result<ExitCode> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [what, folder] if what == "demo" => write_demo(Path::new(folder))?,
        [what, folder] if what == "seeds" => write_seeds(Path::new(folder)),
        _ => {
            eprintln!("usage: rocprof-testkit demo|seeds FOLDER");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
