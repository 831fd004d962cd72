//! The dispatches of one process, added up by kernel, shape and resources in one scan.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::achieved::Cycles;
use super::registers::{Counts, Halving, scalar_allocation};
use crate::analysis::events::listing::Shape;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::device::Agent;
use crate::device::occupancy::{Family, Limits, SIMDS_PER_UNIT};
use crate::trace::source::registers::RecordedRegisters;
use crate::trace::{Event, Field, Kind, Label, LabelId, Query, Reader};

/// The dispatches that are in the window.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub calls: u64,
    pub time: i128,
    pub cycles: Cycles,
}

impl Totals {
    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.time += other.time;
        self.cycles.merge(other.cycles);
    }
}

/// As recorded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LaunchShape {
    label: LabelId,
    agent: Option<i64>,
    workgroup_size: Option<i64>,
    workgroups: Option<i64>,
    lds_bytes: Option<i64>,
    registers: [Option<i64>; 3],
}

impl LaunchShape {
    #[inline]
    fn of(kernel: &Event) -> Self {
        let (shape, is_positive) = (Shape::of(kernel), |number: &i64| *number > 0);
        let widen = |size: i64, axis: &Option<i64>| size.checked_mul(axis.filter(is_positive)?);
        let [vector, accumulation, scalar] = Field::REGISTERS.map(|field| kernel.get(field));
        Self {
            label: kernel.label,
            agent: kernel.get(Field::Agent),
            workgroup_size: shape.workgroup.iter().try_fold(1, widen),
            workgroups: shape.workgroups().filter(is_positive),
            lds_bytes: kernel.get(Field::LdsBytes).filter(|bytes| *bytes >= 0),
            // No kernel has 0 registers. A converter writes that for what it does not know.
            registers: [vector.filter(is_positive), accumulation, scalar.filter(is_positive)],
        }
    }
}

/// All that a row's occupancy follows from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Setup {
    pub name: Option<Arc<str>>,
    pub arch: Option<Arc<str>>,
    pub limits: Option<Limits>,
    /// The CUs or WGPs of its GPU.
    pub units: Option<i64>,
    pub workgroup_size: Option<i64>,
    pub workgroups: Option<i64>,
    pub vgprs: Option<i64>,
    pub sgprs: Option<i64>,
    pub lds_bytes: Option<i64>,
}

struct Gpu {
    arch: Arc<str>,
    limits: Option<Limits>,
    units: Option<i64>,
}

impl Gpu {
    fn of(agent: &Agent) -> Option<Self> {
        let arch = agent.gpu.and(agent.name.as_deref())?.split(':').next()?;
        let limits = Limits::of(arch);
        let by_simds = agent.integer("simd_count").map(|simds| simds / SIMDS_PER_UNIT);
        let by_cus =
            || limits.filter(|it| it.family != Family::Rdna).and(agent.integer("cu_count"));
        let units = by_simds.or_else(by_cus).filter(|units| *units > 0);
        Some(Self { arch: arch.into(), limits, units })
    }
}

/// What a process shows of its profiler's counts, for each architecture.
pub type Halvings = BTreeMap<Arc<str>, Halving>;

pub struct LaunchShapes {
    /// Those outside the window have no calls.
    all: Vec<(LaunchShape, Arc<Label>, Totals)>,
    gpus: BTreeMap<i64, Gpu>,
    counts_blocks_as_four: bool,
    has_true_shapes: bool,
    pub halvings: Halvings,
}

impl LaunchShapes {
    pub fn read(
        reader: &Reader,
        recorded: &RecordedRegisters,
        with_counters: bool,
    ) -> Result<Self> {
        let agents = Agent::recorded_by(reader)?;
        let gpus = agents.iter().filter_map(|(id, agent)| Some((*id, Gpu::of(agent)?))).collect();
        let labelled =
            |(launch, totals): (LaunchShape, _)| (launch, reader.labels.get(launch.label), totals);
        let all = try_collect(add_up(reader, with_counters)?.into_iter().map(labelled))?;
        let mut launches = Self {
            has_true_shapes: !reader.has_placeholder_shapes()?,
            all,
            gpus,
            counts_blocks_as_four: recorded.counts_blocks_as_four,
            halvings: Halvings::new(),
        };
        launches.halvings = launches.find_halvings(recorded);
        Ok(launches)
    }

    fn gpu(&self, launch: &LaunchShape) -> Option<&Gpu> {
        self.gpus.get(&launch.agent?)
    }

    fn find_halvings(&self, recorded: &RecordedRegisters) -> Halvings {
        let mut halvings: Halvings =
            self.gpus.values().map(|gpu| (gpu.arch.clone(), Halving::default())).collect();
        // A symbol does not say which of several architectures it is for.
        let only = self.gpus.values().next().filter(|_| halvings.len() == 1);
        let loaded = recorded.symbols.iter().filter_map(|counts| Some((only?, *counts)));
        let dispatched = self.all.iter().filter_map(|(launch, ..)| {
            Some((self.gpu(launch)?, (launch.registers[0]?, launch.registers[1])))
        });
        for (gpu, (vector, accumulation)) in loaded.chain(dispatched) {
            let known = halvings.entry(gpu.arch.clone()).or_default();
            *known = known.and(Halving::shown_by(&gpu.arch, vector, accumulation));
        }
        halvings
    }

    /// Those in the window. `of_others` counts where the process's own kernels do not decide.
    pub fn setups(
        &self,
        of_others: &Halvings,
    ) -> impl Iterator<Item = (Setup, &Arc<Label>, Totals)> {
        let in_window = self.all.iter().filter(|(.., totals)| totals.calls > 0);
        in_window.map(move |(launch, label, totals)| {
            (self.setup(launch, label, of_others), label, *totals)
        })
    }

    fn setup(&self, launch: &LaunchShape, label: &Label, of_others: &Halvings) -> Setup {
        let (gpu, counts_blocks_as_four) = (self.gpu(launch), self.counts_blocks_as_four);
        let [vector, accumulation, scalar] = launch.registers;
        let allocation = gpu.zip(vector).and_then(|(gpu, vector)| {
            let own = Halving::shown_by(&gpu.arch, vector, accumulation);
            let wider = [&self.halvings, of_others].map(|all| all.get(&gpu.arch).copied());
            let is_halved =
                own.verdict().or(wider.into_iter().flatten().find_map(Halving::verdict));
            Counts { vector, accumulation, is_halved, counts_blocks_as_four }
                .allocation(gpu.limits?)
        });
        let if_true = |figure: Option<i64>| figure.filter(|_| self.has_true_shapes);
        Setup {
            name: label.name.clone(),
            arch: gpu.map(|gpu| gpu.arch.clone()),
            limits: allocation.map(|(_, limits)| limits).or(gpu.and_then(|gpu| gpu.limits)),
            units: gpu.and_then(|gpu| gpu.units),
            workgroup_size: if_true(launch.workgroup_size),
            workgroups: if_true(launch.workgroups),
            vgprs: allocation.map(|(vgprs, _)| vgprs),
            sgprs: scalar.map(|count| scalar_allocation(count, counts_blocks_as_four)),
            lds_bytes: if_true(launch.lds_bytes),
        }
    }
}

/// It reads the dispatches outside the window too, since they say how to read the others.
fn add_up(reader: &Reader, with_counters: bool) -> Result<HashMap<LaunchShape, Totals>> {
    let counted = if with_counters { Cycles::read(reader)? } else { HashMap::default() };
    let query = Query::of(Kind::Kernel).with(&[Field::Agent, Field::LdsBytes]).unwindowed();
    let query = query.with(&Field::GRID).with(&Field::WORKGROUP).with(&Field::REGISTERS);
    let query = reader.with_window_fields(query)?;
    let mut parts = reader.fold(&query, HashMap::<_, Totals>::default, |all, kernel| {
        all.try_reserve(1)?;
        let totals = all.entry(LaunchShape::of(kernel)).or_default();
        if let Some(span) = reader.admit_work(Kind::Kernel, kernel)? {
            totals.calls += 1;
            totals.time += span.length();
            counted.get(&kernel.row).inspect(|counted| totals.cycles.merge(Cycles::of(**counted)));
        }
        Ok(())
    })?;
    let mut all = parts.pop().unwrap_or_default();
    for (launch, totals) in parts.into_iter().flatten() {
        all.try_reserve(1)?;
        all.entry(launch).or_default().merge(totals);
    }
    Ok(all)
}
