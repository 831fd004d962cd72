//! The counters of one GPU: definitions in layers, its constants and its blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use super::expression::{Expression, Program, Resolution, Scope};
use super::mistakes::Mistake;
use super::{Body, Definition, Definitions, core};
use crate::base::error::{Error, Result, error};
use crate::base::sync::lock;
use crate::base::text;
use crate::device::blocks::{Axes, Block};
use crate::device::{Agent, block_rules};

/// Something that a register counts.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hardware {
    pub block: Arc<str>,
    pub name: Arc<str>,
    pub accumulation: Option<Resolution>,
}

impl fmt::Display for Hardware {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        self.accumulation.map_or(Ok(()), |resolution| write!(formatter, "@{}", resolution.name()))
    }
}

/// What it takes to collect a counter, and what that gives.
pub struct Counter {
    pub hardware: BTreeSet<Hardware>,
    pub axes: Option<Axes>,
}

/// The definitions with lower and with higher priority than those that a trace recorded.
#[derive(Clone)]
pub struct Layers {
    pub installed: Arc<Definitions>,
    pub loaded: Vec<Arc<Definitions>>,
}

impl Layers {
    /// For computing values: the right formula replaces an installed one that is known to be
    /// wrong. A plan cannot do that, since rocprofv3 programs what the installed one needs.
    pub fn corrected(self) -> Self {
        let installed =
            self.installed.replacing(Mistake::architectures(), |architecture, definition| {
                let mistake = Mistake::in_definition(architecture, definition)?;
                let own = core::of(architecture)?.get(&definition.name)?;
                let body = mistake.correction.map_or_else(|| own.body.clone(), Body::derived);
                Some(Definition { body, ..(**own).clone() }.into())
            });
        Self { installed: installed.into(), ..self }
    }

    pub fn catalog(&self, agent: Agent, recorded: Option<&Definitions>) -> Catalog {
        Catalog::new(
            agent,
            [&*self.installed]
                .into_iter()
                .chain(recorded)
                .chain(self.loaded.iter().map(Arc::as_ref)),
        )
    }
}

pub struct Catalog {
    pub agent: Agent,
    pub definitions: BTreeMap<Arc<str>, Arc<Definition>>,
    /// Whether the lowest layer is the built-in counters, in place of ROCm's file.
    is_core: bool,
    blocks: Mutex<BTreeMap<String, Option<Block>>>,
}

impl Catalog {
    /// A later layer overrides an earlier one.
    fn new<'a>(agent: Agent, layers: impl IntoIterator<Item = &'a Definitions>) -> Self {
        let (mut definitions, mut is_core) = (BTreeMap::<_, Arc<Definition>>::new(), false);
        for layer in layers {
            is_core |= layer.is_core();
            for definition in layer.of(agent.name.as_deref().unwrap_or_default()) {
                let mut definition = definition.clone();
                // A trace records no event number, so the one from the layer below is kept.
                if let (Body::Basic { block, event: None }, Some(below)) =
                    (&definition.body, definitions.get(&definition.name))
                    && matches!(&below.body, Body::Basic { block: same, .. } if same == block)
                {
                    definition =
                        Arc::new(Definition { body: below.body.clone(), ..(*definition).clone() });
                }
                definitions.insert(definition.name.clone(), definition);
            }
        }
        Self { agent, definitions, is_core, blocks: Mutex::default() }
    }

    pub fn block(&self, name: &str) -> Option<Block> {
        lock(&self.blocks)
            .entry(name.into())
            .or_insert_with(|| block_rules::block(&self.agent, name))
            .clone()
    }

    /// The block of a basic counter.
    pub fn block_of(&self, counter: &str) -> Option<&Arc<str>> {
        match &self.definitions.get(counter)?.body {
            Body::Basic { block, .. } => Some(block),
            _ => None,
        }
    }

    pub fn knows(&self, name: &str) -> bool {
        self.definitions.contains_key(name) || self.constant(name).is_some()
    }

    fn constant(&self, name: &str) -> Option<f64> {
        self.agent.get(name)?.as_f64()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions
            .keys()
            .map(|name| &**name)
            .chain(self.agent.constants().filter(|name| !self.definitions.contains_key(*name)))
    }

    /// The error for a name that this GPU lacks.
    pub fn unknown(&self, name: &str) -> Error {
        self.all_unknown(&[name])
    }

    /// The same for several names.
    pub fn all_unknown(&self, names: &[&str]) -> Error {
        const SHOWN: usize = 40;
        let help = match self.is_core {
            true => {
                "only the built-in counters are loaded: if a newer ROCm has more, set ROCM_PATH to \
                    it, or give its config.yaml or counter_defs.yaml to \
                    rocprof_load_definitions(path)"
            }
            false => "rocprof_counters lists those that it has",
        };
        let describe = |name: &&str| text::quote(name) + &text::suggest(name, self.names());
        let mut shown: Vec<_> = names.iter().take(SHOWN).map(describe).collect();
        if names.len() > SHOWN {
            shown.push(format!("and {} more", names.len() - SHOWN));
        }
        let noun = if names.len() == 1 { "counter" } else { "counters" };
        error!("{} has no {noun} {}; {help}", self.agent.title(), shown.join(", "))
    }

    /// What a derived counter or a constant stands for. None for a basic counter or an unknown
    /// name.
    pub fn meaning(&self, name: &str) -> Result<Option<Expression>> {
        match self.definitions.get(name).map(|definition| (&definition.body, &definition.origin)) {
            Some((Body::Derived(_, Ok(expression)), _)) => Ok(Some(expression.clone())),
            Some((Body::Derived(_, Err(fault)) | Body::Broken(fault), origin)) => Err(fault
                .clone()
                .within(format!("the definition of {} in {origin}", text::quote(name)))),
            Some((Body::Basic { .. }, _)) => Ok(None),
            None => Ok(self.constant(name).map(Expression::Number)),
        }
    }

    /// The hardware counters behind a name. Unlike [`Self::counter`], it never asks aqlprofile.
    pub fn hardware(&self, name: &str) -> Result<Vec<Hardware>> {
        let mut scope = Registers { catalog: self, hardware: Vec::new() };
        Program::bind(&Expression::Name(name.into()), &mut scope)?;
        Ok(scope.hardware)
    }

    /// Follows a counter down to the hardware.
    pub fn counter(&self, name: &str) -> Result<Counter> {
        let mut scope = Registers { catalog: self, hardware: Vec::new() };
        let program = Program::bind(&Expression::Name(name.into()), &mut scope)?;
        let inputs: Vec<_> = scope
            .hardware
            .iter()
            .map(|hardware| self.block(&hardware.block).and_then(|block| block.axes))
            .collect();
        Ok(Counter { axes: program.axes(&inputs), hardware: scope.hardware.into_iter().collect() })
    }
}

/// The scope in which the inputs are hardware counters.
struct Registers<'a> {
    catalog: &'a Catalog,
    hardware: Vec<Hardware>,
}

impl Scope for Registers<'_> {
    fn input(&mut self, expression: &Expression) -> Result<Option<usize>> {
        let (name, accumulation) = match expression {
            Expression::Name(name) => (name, None),
            Expression::Accumulate(name, resolution) => (name, Some(*resolution)),
            _ => return Ok(None),
        };
        let block = self.catalog.block_of(name);
        if accumulation.is_some()
            && self.catalog.knows(name)
            && block.is_none_or(|block| &**block != "SQ")
        {
            return Err(error!(
                "expected a basic counter of block SQ in accumulate, but found {}",
                text::quote(name)
            ));
        }
        Ok(block.map(|block| {
            self.hardware.push(Hardware { block: block.clone(), name: name.clone(), accumulation });
            self.hardware.len() - 1
        }))
    }

    fn meaning(&mut self, name: &str) -> Result<Option<Expression>> {
        self.catalog.meaning(name)
    }

    fn missing(&mut self, name: &str) -> Error {
        self.catalog.unknown(name)
    }
}
