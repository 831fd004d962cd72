//! Writes the synthetic traces of the demo, the benchmark, the fuzz targets and Python's tests.

use std::path::Path;
use std::process::ExitCode;

use rocprof_testkit::job::{Format, Job, samples};
use rocprof_testkit::llm::{Run, write_demo};
use rocprof_testkit::{sampled, seeds};
use serde_json::Value;

/// The small traces that the benchmark repeats.
fn write_seeds(folder: &Path) -> std::io::Result<()> {
    let serving = seeds::serving();
    let counters = Run { tokens: 1, counter_pass: Some(1), ..Run::PLAIN }.trace().stored_views();
    let joins = seeds::counted();
    let timed = seeds::counted().edit("DELETE FROM rocpd_pmc_event@");
    for (name, trace) in [
        ("seed.db", serving),
        ("counter_seed.db", counters),
        ("join_seed.db", joins),
        ("timed_seed.db", timed),
    ] {
        let _ = std::fs::remove_file(folder.join(name));
        trace.write(folder.join(name));
    }
    let texts = [
        ("seed_kernel_trace.csv", Format::Rocprofv3Csv, 10),
        ("seed.json", Format::Pytorch, 100),
        ("seed.pftrace", Format::Pftrace, 10),
    ];
    for (name, format, steps) in texts {
        let job = Job::from(samples::training(0, steps, false));
        std::fs::write(folder.join(name), &job.files(format)[0].1)?;
    }
    Ok(())
}

const SEPARATOR: &[u8] = b"\x0cNEXT\x0c";

/// For each format that is no database, a folder of inputs as `fuzz::trace_files` takes them: the first process's
/// files one by one, and together.
fn write_corpus(folder: &Path) -> std::io::Result<()> {
    for format in Format::ALL.into_iter().filter(|format| !format.is_database()) {
        let corpus = folder.join(format.name().replace('-', "_"));
        std::fs::create_dir_all(&corpus)?;
        let mut files = samples::small().files(format);
        files.truncate(files.len().div_ceil(2));
        let file = |(path, bytes): &(String, Vec<u8>)| {
            [path.rsplit('/').next().unwrap_or(path).as_bytes(), b"\n", bytes].concat()
        };
        let mut inputs: Vec<_> = files.iter().map(file).collect();
        inputs.push(inputs.join(SEPARATOR));
        for (index, input) in inputs.iter().enumerate() {
            std::fs::write(corpus.join(format!("{format:?}{index}")), input)?;
        }
    }
    for (method, is_stochastic) in [("host_trap", false), ("stochastic", true)] {
        // Inputs are cut to a few kilobytes, so these keep one sample in forty.
        let csv = Vec::from_iter(sampled::csv(is_stochastic).lines().step_by(40).map(String::from));
        let input = format!("1_pc_sampling_{method}.csv\n{}\n", csv.join("\n"));
        std::fs::write(folder.join("rocprofv3_csv").join(method), input)?;
        let mut json: Value = serde_json::from_str(&sampled::json(is_stochastic, true))?;
        let records = &mut json["rocprofiler-sdk-tool"][0]["buffer_records"];
        let samples = &mut records[format!("pc_sample_{method}")];
        *samples = samples.as_array().into_iter().flatten().step_by(40).cloned().collect();
        let input = format!("1_results.json\n{json}");
        std::fs::write(folder.join("rocprofv3_json").join(method), input)?;
    }
    Ok(())
}

/// The small job, in a folder for each format.
fn write_formats(folder: &Path) -> std::io::Result<()> {
    for format in Format::ALL {
        let folder = folder.join(format!("{format:?}"));
        if folder.exists() {
            std::fs::remove_dir_all(&folder)?;
        }
        samples::small().write(format, folder);
    }
    Ok(())
}

fn main() -> std::io::Result<ExitCode> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [what, folder] if what == "demo" => write_demo(Path::new(folder))?,
        [what, folder] if what == "seeds" => write_seeds(Path::new(folder))?,
        [what, folder] if what == "corpus" => write_corpus(Path::new(folder))?,
        [what, folder] if what == "formats" => write_formats(Path::new(folder))?,
        _ => {
            eprintln!("usage: rocprof-testkit demo|seeds|corpus|formats FOLDER");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
