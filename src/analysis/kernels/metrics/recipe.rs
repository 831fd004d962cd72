//! How to compute a metric from the counters that one dispatch has, in as few passes as possible.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::error::{Error, Result, bail, error};
use crate::base::text;
use crate::counters::expression::{Expression, Layout, Need, Program, Scope, Values};
use crate::counters::{Body, Catalog};
use crate::device::blocks::{self, Axes};

/// Each die counts nearly the same cycles, so their mean can stand in for any one of them.
const CLOCK_COUNTERS: [&str; 2] = ["GRBM_COUNT", "GRBM_GUI_ACTIVE"];

/// Where a collected counter is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Source {
    pub pass: usize,
    /// Its position among the dispatch's readings, and among the pass's counters.
    pub reading: usize,
    pub counter: usize,
    /// How many values it has.
    pub count: usize,
    /// Whether its one value is the sum over its instances.
    pub is_summed: bool,
}

pub struct Recipe {
    pub name: Arc<str>,
    pub expression: Arc<str>,
    /// In order, and at least one.
    pub passes: Vec<usize>,
    program: Program,
    /// None stands for the dispatch's duration.
    inputs: Vec<Option<Input>>,
}

enum Input {
    Recorded(Source, Arc<Layout>),
    /// A sum, over the number of its instances.
    Mean(Source, usize),
}

impl Recipe {
    pub fn evaluate<'a>(
        &self,
        read: impl Fn(&Source) -> &'a [f64],
        duration: i64,
    ) -> Result<Values> {
        let input = |input: &Option<Input>| match input {
            Some(Input::Recorded(source, layout)) => {
                Values::new(read(source).into(), layout.clone())
            }
            Some(Input::Mean(source, instances)) => {
                Values::One(read(source).iter().sum::<f64>() / *instances as f64)
            }
            None => Values::One(duration as f64),
        };
        let inputs: Vec<_> = self.inputs.iter().map(input).collect();
        Ok(self
            .program
            .evaluate(&inputs.iter().map(Some).collect::<Vec<_>>())?
            .expect("no input is NULL"))
    }
}

/// The counters that were collected for one dispatch, on its GPU.
pub struct Available {
    catalog: Catalog,
    /// Each with its definition, if it is derived.
    counters: Vec<(Arc<str>, Source, Option<Expression>)>,
}

/// The scope in which the inputs are what some of the passes collected.
struct CounterValues<'a> {
    available: &'a Available,
    passes: &'a [usize],
    /// Positions among the available counters, or None for the duration.
    used: Vec<Option<usize>>,
}

impl Scope for CounterValues<'_> {
    fn input(&mut self, expression: &Expression) -> Result<Option<usize>> {
        let name = if let Expression::Name(name) = expression { Some(&**name) } else { None };
        // A collected TCC_HIT_sum also serves where a formula spells out its definition.
        let gives = |(own, source, definition): &(Arc<str>, Source, Option<Expression>)| {
            self.passes.contains(&source.pass)
                && (name == Some(own) || definition.as_ref() == Some(expression))
        };
        let found = self.available.counters.iter().position(gives);
        Ok((found.is_some() || name == Some("duration_ns")).then(|| {
            self.used.push(found);
            self.used.len() - 1
        }))
    }

    fn meaning(&mut self, name: &str) -> Result<Option<Expression>> {
        self.available.catalog.meaning(name)
    }

    fn missing(&mut self, name: &str) -> Error {
        let collected: BTreeSet<_> =
            self.available.counters.iter().map(|(name, ..)| name).collect();
        error!(
            "{} was not collected, and is not a constant that the trace recorded; the trace has {}",
            text::quote(name),
            text::list(collected)
        )
    }
}

impl Available {
    pub fn new(catalog: Catalog, sources: Vec<(Arc<str>, Source)>) -> Self {
        // A number is not an input, even if a counter that is defined as one was collected.
        let definition = |name: &str| {
            catalog
                .meaning(name)
                .ok()
                .flatten()
                .filter(|meaning| !matches!(meaning, Expression::Number(_)))
        };
        let counters = sources
            .into_iter()
            .map(|(name, source)| (name.clone(), source, definition(&name)))
            .collect();
        Self { catalog, counters }
    }

    /// Adds the counters of another dispatch, for [`Self::misfit`].
    pub fn absorb(&mut self, other: Self) {
        for counter in other.counters {
            if self.counters.iter().all(|(name, ..)| *name != counter.0) {
                self.counters.push(counter);
            }
        }
    }

    /// Why an expression fits no dispatch, given the counters of them all.
    pub fn misfit(&self, expression: &Expression) -> Option<Error> {
        let passes = self.passes();
        let mut scope = CounterValues { available: self, passes: &passes, used: Vec::new() };
        if let Err(error) = Program::bind(expression, &mut scope) {
            return Some(error);
        }
        let used = scope.used.iter().flatten().map(|&position| &*self.counters[position].0);
        let inputs = match Vec::from_iter(BTreeSet::from_iter(used))[..] {
            [] | [_] => return None,
            [one, other] => format!("both {} and {}", text::quote(one), text::quote(other)),
            ref names => format!("all of {}", text::list(names)),
        };
        Some(error!(
            "no dispatch has {inputs}: they were collected on different dispatches, as with \
             pmc_groups or with passes that launch different kernels; collect them in one pass, \
             or in passes that repeat the same launches"
        ))
    }

    /// A recipe for each derived counter that needs some collected ones, and no others.
    pub fn metrics(&self) -> Vec<Recipe> {
        let recipes = self.catalog.definitions.values().filter_map(|definition| {
            let Body::Derived(text, _) = &definition.body else { return None };
            let name = Expression::Name(definition.name.clone());
            let is_collected = |pass: &usize| {
                self.counters
                    .iter()
                    .any(|(own, source, _)| *own == definition.name && source.pass == *pass)
            };
            // A collected value wins over a computed one.
            match self.passes().into_iter().find(is_collected) {
                Some(pass) => self.bind(&definition.name, text, &name, &[pass]).ok(),
                None => self.recipe(&definition.name, text, &name).ok(),
            }
        });
        recipes.filter(|recipe| recipe.inputs.iter().any(Option::is_some)).collect()
    }

    fn passes(&self) -> Vec<usize> {
        self.counters
            .iter()
            .map(|(_, source, _)| source.pass)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// From one pass if any has all the inputs, or else from a minimal set of passes.
    pub fn recipe(&self, name: &str, text: &str, expression: &Expression) -> Result<Recipe> {
        let mut passes = self.passes();
        let mut recipe = self.bind(name, text, expression, &passes)?;
        if let Some(recipe) =
            passes.iter().find_map(|pass| self.bind(name, text, expression, &[*pass]).ok())
        {
            return Ok(recipe);
        }
        for spared in passes.clone().into_iter().rev() {
            let fewer: Vec<_> = passes.iter().copied().filter(|pass| *pass != spared).collect();
            if let Ok(smaller) = self.bind(name, text, expression, &fewer) {
                (recipe, passes) = (smaller, fewer);
            }
        }
        Ok(recipe)
    }

    fn axes(&self, name: &str) -> Option<Axes> {
        self.catalog.counter(name).ok()?.axes
    }

    /// What to divide the sum of a counter by, where an expression needs its instances.
    fn divisor(&self, name: &str, need: Need) -> Result<usize> {
        let is_clock = CLOCK_COUNTERS.contains(&name);
        let dies = || self.catalog.agent.integer("num_xcc")?.try_into().ok().filter(|_| is_clock);
        let instances = self.axes(name).map(|axes| blocks::size(&axes)).or_else(dies);
        match (instances, is_clock && need == Need::Typical) {
            (Some(1), _) => Ok(1),
            (Some(instances @ 2..), true) => Ok(instances),
            (_, true) => bail!(
                "the trace has only the sum of {} over the GPU's dies, and does not say how many \
                 there are; divide the sum by their number in the formula",
                text::quote(name)
            ),
            (_, false) => bail!(
                "the expression needs each instance of {}, but the trace has only their sum; \
                 collect it with rocprofv3 --pmc and --output-format rocpd",
                text::quote(name)
            ),
        }
    }

    fn bind(
        &self,
        name: &str,
        text: &str,
        expression: &Expression,
        passes: &[usize],
    ) -> Result<Recipe> {
        let mut scope = CounterValues { available: self, passes, used: Vec::new() };
        let program = Program::bind(expression, &mut scope)?;
        if passes.is_empty() {
            return Err(error!("the trace's counters have no names; record it again"));
        }
        let recorded = |position: usize| {
            let (name, source, _) = &self.counters[position];
            Input::Recorded(*source, Arc::new(Layout::recorded(self.axes(name), source.count)))
        };
        let mut inputs: Vec<_> = scope.used.iter().map(|used| used.map(recorded)).collect();
        for (slot, need) in program.inputs_by_instance() {
            let counter = scope.used[slot].map(|position| &self.counters[position]);
            if let Some((name, source, _)) = counter.filter(|(_, source, _)| source.is_summed) {
                inputs[slot] = Some(Input::Mean(*source, self.divisor(name, need)?));
            }
        }
        Ok(Recipe {
            name: name.into(),
            expression: text.into(),
            passes: passes.into(),
            program,
            inputs,
        })
    }
}
