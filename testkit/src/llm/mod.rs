//! A synthetic but believable trace: tensor-parallel LLM inference on MI300X GPUs.
//!
//! It has faults to find: a slow rank, a host that samples each token while the GPU waits, an
//! attention kernel with too few workgroups, a kernel that spills, and after an upgrade a matrix
//! product whose new tile leaves CUs empty.

mod counters;
mod demo;
mod kernels;
mod server;
mod training;

use std::collections::VecDeque;

pub use demo::write_demo;
use kernels::{ACTIVATION, ALL_REDUCE, LAYER, SAMPLING};

use crate::{Direction, Gpu, TraceBuilder};

const LAYERS: usize = 16;
const SLOW_RANK: i64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// Only the model's layers, with short names and a launch call for each kernel.
    Plain,
    /// A whole server, as in `server`.
    Server,
    /// The same with a newer matrix library, which picks another tile for the largest product.
    UpgradedServer,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub rank: i64,
    pub tokens: usize,
    pub program: Program,
    pub counter_pass: Option<u8>,
}

/// The host's and the GPU's clocks. The host runs ahead.
struct Simulation {
    run: Run,
    host: i64,
    gpu: i64,
    /// When each collective ends, which the slow rank decides for all.
    collective_ends: VecDeque<i64>,
    random: fastrand::Rng,
}

impl Simulation {
    fn around(&mut self, microseconds: f64) -> i64 {
        (microseconds * (970.0 + 60.0 * self.random.f64())) as i64
    }

    fn call(&mut self, trace: TraceBuilder, name: &str, microseconds: f64) -> TraceBuilder {
        let start = self.host + self.around(1.5);
        self.host = start + self.around(microseconds);
        trace.call(name, start..self.host)
    }

    fn occupy(&mut self, duration: i64) -> std::ops::Range<i64> {
        let start = self.gpu.max(self.host) + self.around(1.2);
        self.gpu = start + duration;
        start..self.gpu
    }

    fn range(
        &mut self,
        trace: TraceBuilder,
        name: &str,
        body: impl FnOnce(&mut Self, TraceBuilder) -> TraceBuilder,
    ) -> TraceBuilder {
        let start = self.host + 100;
        self.host += 300;
        let trace = body(self, trace);
        self.host += 200;
        trace.range(name, start..self.host)
    }

    fn kernel(
        &mut self,
        trace: TraceBuilder,
        name: &str,
        workgroups: i64,
        microseconds: f64,
    ) -> TraceBuilder {
        let trace =
            self.range(trace, "launch", |this, trace| this.call(trace, "hipLaunchKernel", 4.0));
        self.dispatch(trace, name, workgroups, microseconds)
    }

    /// A kernel of the last call.
    fn dispatch(
        &mut self,
        trace: TraceBuilder,
        name: &str,
        workgroups: i64,
        microseconds: f64,
    ) -> TraceBuilder {
        let mut duration = self.around(microseconds);
        if self.run.rank == SLOW_RANK && name != ALL_REDUCE {
            duration += duration * 14 / 100;
        }
        let mut time = self.occupy(duration);
        if name == ALL_REDUCE && self.run.rank == SLOW_RANK {
            self.collective_ends.push_back(time.end);
        } else if name == ALL_REDUCE {
            let end = self.collective_ends.pop_front().expect("all ranks run the same");
            time.end = end.max(time.start + duration / 2);
            (self.gpu, duration) = (time.end, time.end - time.start);
        }
        let trace = trace
            .shape(workgroups, 256)
            .scratch(if name == ACTIVATION { 144 } else { 0 })
            .kernel(name, time);
        self.counters(trace, name, workgroups, duration)
    }

    fn step(&mut self, trace: TraceBuilder, is_prefill: bool) -> TraceBuilder {
        let trace = self.call(trace, "hipMemcpyAsync", 6.0);
        let (bytes, copying) =
            if is_prefill { (4 << 20, self.around(95.0)) } else { (4096, self.around(4.0)) };
        let mut trace = trace.copy(Direction::ToDevice, bytes, self.occupy(copying));
        for block in LAYER.repeat(LAYERS).chunk_by(|a, b| a.0 == b.0) {
            trace = self.range(trace, block[0].0, |this, trace| {
                trace.each(block, |trace, (_, name, workgroups, times)| {
                    this.kernel(
                        trace,
                        name,
                        workgroups * if is_prefill { 16 } else { 1 },
                        times[usize::from(is_prefill)],
                    )
                })
            });
        }
        self.range(trace, "sample", |this, trace| {
            let trace = this.kernel(trace, SAMPLING, 512, 55.0);
            let (start, copying) = (this.host + 500, this.around(9.0));
            let copy = this.occupy(copying);
            this.host = copy.end + this.around(6.0);
            let trace =
                trace.call("hipMemcpy", start..this.host).copy(Direction::ToHost, 256, copy);
            this.host += this.around(620.0);
            trace
        })
    }
}

impl Run {
    pub const PLAIN: Self =
        Self { rank: 0, tokens: 24, program: Program::Plain, counter_pass: None };

    pub fn trace(self) -> TraceBuilder {
        let (slow, ends) = Self { rank: SLOW_RANK, ..self }.simulate(VecDeque::new());
        if self.rank == SLOW_RANK { slow } else { self.simulate(ends).0 }
    }

    fn simulate(self, collective_ends: VecDeque<i64>) -> (TraceBuilder, VecDeque<i64>) {
        let random = fastrand::Rng::with_seed(self.rank as u64 + 100 * self.program as u64);
        let mut simulation =
            Simulation { run: self, host: 812_000_000_000_000, gpu: 0, collective_ends, random };
        let pid = 4100 + self.rank + 50 * i64::from(self.counter_pass.unwrap_or(0));
        let trace = TraceBuilder::new()
            .rank(self.rank)
            .process("node-0", pid)
            .thread(pid)
            .gpus(&[Gpu::Mi300x; 4])
            .gpu(self.rank % 4);
        if self.program != Program::Plain {
            return (simulation.serve(trace), simulation.collective_ends);
        }
        let trace = simulation.call(trace, "hipMalloc", 180.0).allocation(
            "ALLOC",
            "REAL",
            16 << 30,
            simulation.host - 150_000..simulation.host - 900,
        );
        let trace =
            simulation.range(trace, "prefill", |simulation, trace| simulation.step(trace, true));
        let trace = trace.each(0..self.tokens, |trace, _| {
            simulation.range(trace, "decode", |simulation, trace| simulation.step(trace, false))
        });
        (trace, simulation.collective_ends)
    }
}
