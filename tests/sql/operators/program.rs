//! A process that calls operators one after the other, on an MI300X.

use rocprof_testkit::job::{Format, Process};

use crate::compare::loops::Saved;
use crate::support::*;

pub const BF16: &str = "c10::BFloat16";

/// An operator, after those around it, and the microseconds of each of its kernels.
#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    pub name: &'a str,
    pub shapes: &'a [&'a [i64]],
    pub types: &'a [&'a str],
    pub values: &'a [&'a str],
    pub strides: &'a [&'a [i64]],
    pub inner: Option<&'a Call<'a>>,
    pub kernels: &'a [(&'a str, i64)],
}

pub fn call<'a>(name: &'a str, shapes: &'a [&'a [i64]], kernels: &'a [(&'a str, i64)]) -> Call<'a> {
    Call { name, shapes, kernels, ..Call::default() }
}

/// Gives the time at which the GPU is done.
fn add(
    mut process: Process,
    call: &Call,
    (mut host, mut gpu): (i64, i64),
    end: i64,
) -> (Process, i64) {
    process = process.operator(call.name, call.shapes, host..end);
    let default = call.shapes.iter().map(|shape| if shape.is_empty() { "Scalar" } else { BF16 });
    let types =
        Vec::from_iter(default.enumerate().map(|(at, it)| *call.types.get(at).unwrap_or(&it)));
    process = process.types(&types).concrete_inputs(call.values);
    if !call.strides.is_empty() {
        process = process.strides(call.strides);
    }
    for (kernel, time) in call.kernels {
        process = process.launch(host + 10..host + 90).kernel(*kernel, gpu..gpu + 1000 * time);
        (host, gpu) = (host + 100, gpu + 1000 * time);
    }
    match call.inner {
        Some(inner) => add(process, inner, (host + 100, gpu), end - 100),
        None => (process, gpu),
    }
}

/// Each step makes all calls in the module `Block_0`, and waits for them.
pub fn program(marker: &str, steps: i64, calls: &[Call]) -> Process {
    let (mut process, mut gpu) = (Process::rank(0), 1_000_000);
    for step in 0..steps {
        let (start, mut host) = (gpu, gpu + 100);
        gpu += 10_000;
        for call in calls {
            (process, gpu) = add(process, call, (host, gpu), host + 1900);
            host += 2000;
        }
        process = (process.module("Block_0", start + 50..host))
            .call("hipDeviceSynchronize", host..gpu.max(host) + 1000);
        gpu = gpu.max(host) + 2000;
        process = process.range(&marker.replace('N', &step.to_string()), start..gpu);
    }
    process
}

pub fn save(calls: &[Call]) -> Saved {
    Saved::of(&program("ProfilerStep#N", 4, calls).into(), Format::Pytorch)
}

pub fn run(calls: &[Call]) -> (Host, Saved) {
    let saved = save(calls);
    (Host::on(saved.0.path()), saved)
}
