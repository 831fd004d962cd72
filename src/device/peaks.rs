//! The roofs of a GPU: from what it reports of itself, and from `peaks.txt`.

use serde_json::Value;

use super::{Agent, lists_architecture};
use crate::trace::source::recorded_agent::MEASURED_PEAKS;

/// One roof.
#[derive(Clone, Copy, PartialEq)]
pub struct Peak {
    /// Such as `vector_f64`, `matrix_bf16`, `memory` or `l2`.
    pub name: &'static str,
    /// Operations or bytes in a nanosecond.
    pub per_ns: f64,
    /// Whether it follows from the GPU's own clock, rather than from its model's.
    pub is_recorded: bool,
    /// The share of it that a microbenchmark reaches.
    pub attainable: f64,
}

impl Peak {
    fn new(name: &'static str, per_ns: f64, is_recorded: bool) -> Self {
        let attainable = match name {
            "memory" | "l1" => 0.8,
            _ if name == "l2" || name.starts_with("matrix_") => 0.75,
            _ => 0.9,
        };
        Self { name, per_ns, is_recorded, attainable }
    }

    /// A measured rate of arithmetic above the peak is that of packed instructions, or is wrong.
    fn measured_on(self, agent: &Agent) -> Self {
        let share = positive(agent.get(MEASURED_PEAKS).and_then(|all| all.get(self.name)))
            .map(|it| it / self.per_ns);
        let most = if self.is_compute() { 1.0 } else { 2.0 };
        Self {
            attainable: share.filter(|it| (0.25..=most).contains(it)).unwrap_or(self.attainable),
            ..self
        }
    }

    pub fn is_compute(&self) -> bool {
        self.name.starts_with("vector_") || self.name.starts_with("matrix_")
    }

    /// In [`Self::unit`].
    pub fn value(&self) -> f64 {
        if self.is_compute() { self.per_ns / 1e3 } else { self.per_ns }
    }

    pub fn unit(&self) -> &'static str {
        match self.is_compute() {
            true if self.name.ends_with("_i8") => "TOP/s",
            true => "TFLOP/s",
            false => "GB/s",
        }
    }
}

/// A figure, and whether the GPU reported it.
type Sourced = (f64, bool);
type Cells = Vec<&'static str>;

/// The rows of a section that are for an architecture, without that first cell.
fn section(name: &str, architecture: &str) -> Vec<Cells> {
    let lines = include_str!("peaks.txt").lines();
    lines
        .skip_while(|line| !line.starts_with(name))
        .skip(1)
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.split_once(" | "))
        .filter(|(list, _)| lists_architecture(list, architecture))
        .map(|(_, cells)| cells.split(" | ").collect())
        .collect()
}

fn parse_rates(cell: &'static str) -> impl Iterator<Item = (&'static str, f64)> {
    cell.split(' ').map(|word| {
        let (name, rate) = word.split_once('=').expect("a rate has a name");
        (name, rate.parse().expect("a rate is a number"))
    })
}

fn rates(name: &str, architecture: &str) -> impl Iterator<Item = (&'static str, f64)> + use<> {
    section(name, architecture).into_iter().flat_map(|row| parse_rates(row[0]))
}

/// Those of another vendor's GPU, by a name such as `NVIDIA A100-SXM4-80GB`. A MIG slice has none.
pub fn of_other(product: &str) -> Option<Vec<Peak>> {
    let has = |word: &str| product.split([' ', '-']).any(|own| own.eq_ignore_ascii_case(word));
    let row = section("[others]", "").into_iter().find(|row| row[0].split(' ').all(has))?;
    let peak = |(name, rate): (&'static str, f64)| {
        Peak::new(name, if name == "memory" { rate } else { rate * 1e3 }, false)
    };
    (!has("MIG")).then(|| parse_rates(row[1]).map(peak).collect())
}

fn positive(value: Option<&Value>) -> Option<f64> {
    value?.as_f64().filter(|number| *number > 0.0)
}

/// The models that a GPU may be.
struct Models(Vec<Cells>);

impl Models {
    /// By its name or its device id. An Instinct GPU may also go by its CUs alone; too many
    /// Radeons share theirs.
    fn of(agent: &Agent, architecture: &str, is_instinct: bool) -> Self {
        let has = |property: &str, cell: &str| {
            agent.integer(property).is_some_and(|own| cell.parse() == Ok(own))
        };
        let mut alike = section("[models]", architecture);
        alike.retain(|model| has("cu_count", model[2]));
        let product = agent.product_name.as_deref().unwrap_or_default();
        let named = alike.iter().find(|model| product.contains(model[0]));
        let size =
            agent.get("mem_banks").and_then(|banks| positive(banks.get(0)?.get("size_in_bytes")));
        let has_size = |model: &&Cells| {
            let listed = model.get(5).and_then(|cell| cell.parse::<f64>().ok());
            listed
                .zip(size)
                .is_some_and(|(listed, size)| (size / f64::from(1 << 30) - listed).abs() < 4.0)
        };
        let by_id = || alike.iter().find(|model| has("device_id", model[1]));
        match named.or_else(by_id).or_else(|| alike.iter().find(has_size)) {
            Some(model) => Self(vec![model.clone()]),
            None if is_instinct => Self(alike),
            None => Self(Vec::new()),
        }
    }

    /// A figure on which they all agree.
    fn figure(&self, cell: usize) -> Option<Sourced> {
        let text = self.0.first()?[cell];
        let figure = text.parse().ok()?;
        self.0.iter().all(|model| model[cell] == text).then_some((figure, false))
    }
}

/// GB/s, from the width of the bus or from rocprof-compute's count of 32-byte channels.
fn recorded_bandwidth(agent: &Agent, architecture: &str, is_instinct: bool) -> Option<Sourced> {
    let by_width = || {
        let transfers: f64 = section("[transfers]", architecture).first()?[0].parse().ok()?;
        let bank = agent.get("mem_banks")?.get(0)?;
        Some(positive(bank.get("width"))? / 8.0 * transfers * positive(bank.get("mem_clk_max"))?)
    };
    let by_channels = || {
        let channels = positive(agent.get("memory_channels")).filter(|_| is_instinct)?;
        Some(channels * 32.0 * positive(agent.get("max_memory_clock_mhz"))?)
    };
    by_width().or_else(by_channels).map(|megabytes| (megabytes / 1e3, true))
}

/// Those that are known: compute, then memory and the caches.
pub fn of(agent: &Agent) -> Vec<Peak> {
    if let Some(peaks) = agent.product_name.as_deref().and_then(of_other) {
        return peaks;
    }
    let architecture = agent.name.as_deref().unwrap_or_default();
    let is_instinct = lists_architecture("gfx908 gfx90a gfx94* gfx95*", architecture);
    let models = Models::of(agent, architecture, is_instinct);
    let recorded = positive(agent.get("max_engine_clk_fcompute")).map(|clock| (clock, true));
    // A Radeon reports a clock below the one that it boosts to.
    let clock =
        if is_instinct { recorded.or(models.figure(3)) } else { models.figure(3).or(recorded) };
    let units = positive(agent.get("cu_count"));
    let has_many_dies = lists_architecture("gfx94* gfx95* gfx125*", architecture);
    let dies = if has_many_dies { positive(agent.get("num_xcc")) } else { Some(1.0) };
    let peak = |(name, rate): (&'static str, f64)| {
        let ((megahertz, is_recorded), parts) = (clock?, if name == "l2" { dies? } else { units? });
        Some(Peak::new(name, rate * parts * megahertz / 1e3, is_recorded))
    };
    // A small partition cannot use all of the memory's bandwidth, and has no fixed share of it.
    let is_partition = has_many_dies && dies.is_some_and(|dies| dies < 4.0);
    let memory = recorded_bandwidth(agent, architecture, is_instinct)
        .or(models.figure(4))
        .filter(|_| !is_partition)
        .map(|(per_ns, is_recorded)| Peak::new("memory", per_ns, is_recorded));
    let compute = rates("[operations]", architecture).filter_map(peak);
    let caches = rates("[caches]", architecture).filter_map(peak);
    compute.chain(memory).chain(caches).map(|peak| peak.measured_on(agent)).collect()
}
