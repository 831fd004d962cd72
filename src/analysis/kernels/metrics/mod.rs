//! Derived counters from the counters in a trace, over one pass or several.

pub mod pairing;
mod recipe;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use self::pairing::{Candidates, Match};
use self::recipe::{Available, Recipe, Source};
use crate::base::error::{Error, Result, error};
use crate::counters::expression::{Expression, Values};
use crate::counters::{Definitions, Layers};
use crate::device::Agent;
use crate::trace::source::counters::{CounterValues, Dispatch, RecordedCounter};
use crate::trace::{Label, OfProcess, Process, Selection, flatten};

/// An expression to evaluate in place of the derived counters.
pub struct Formula {
    text: Arc<str>,
    expression: Expression,
}

impl Formula {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Self { text: text.into(), expression: Expression::parse(text)? })
    }
}

pub struct Row {
    pub rowid: i64,
    pub dispatch_id: Option<i64>,
    pub label: Arc<Label>,
    pub gpu: Option<i64>,
    pub duration: i64,
    pub metric: Arc<str>,
    pub expression: Arc<str>,
    pub values: Values,
    pub passes: usize,
}

/// What one process collected.
struct Pass {
    collected: CounterValues,
    counters: BTreeMap<i64, RecordedCounter>,
    agents: BTreeMap<i64, Agent>,
}

/// The processes that are one rank in different passes, in order of pass.
struct Rank {
    passes: Vec<OfProcess<Pass>>,
    recorded: Definitions,
    /// By the GPU and the counters of a match. Most matches have the same.
    recipes: HashMap<(usize, Option<i64>, Vec<Source>), Vec<Recipe>>,
}

impl Rank {
    fn read(selection: &Selection, members: &[usize]) -> Result<Self> {
        let mut passes =
            selection.only(|process| members.contains(&process.index)).map(|reader| {
                Ok(Pass {
                    collected: reader.counter_values()?,
                    counters: reader.source.counter_definitions()?,
                    agents: Agent::recorded_by(reader)?,
                })
            })?;
        passes.sort_by_key(|(process, _)| process.pass);
        let counters = passes
            .iter()
            .flat_map(|(_, pass)| pass.counters.values().map(|counter| (counter, &pass.agents)));
        Ok(Self { recorded: Definitions::recorded(counters), passes, recipes: HashMap::default() })
    }
}

/// Whether a formula has fitted a dispatch so far.
enum Fit {
    Untried,
    /// Why it did not fit the first, and the counters of all that were tried.
    Never(Error, Box<Available>),
    Found,
}

impl Fit {
    fn note(&mut self, failure: Option<&Error>, available: Available) {
        match (&mut *self, failure) {
            (Self::Found, _) | (_, None) => *self = Self::Found,
            (Self::Never(_, all), Some(_)) => all.absorb(available),
            (Self::Untried, Some(error)) => *self = Self::Never(error.clone(), available.into()),
        }
    }
}

/// The metrics of each matched dispatch, one rank at a time.
struct Metrics {
    selection: Selection,
    /// The only process whose rows are wanted.
    process: Option<i64>,
    layers: Layers,
    formula: Option<Formula>,
    candidates: std::vec::IntoIter<Candidates>,
    ranks: std::vec::IntoIter<Vec<usize>>,
    current: Option<(Rank, std::vec::IntoIter<Match>)>,
    fit: Fit,
}

fn is_wanted(wanted: Option<i64>, process: usize) -> bool {
    wanted.is_none_or(|wanted| process as i64 == wanted)
}

impl Metrics {
    fn next_dispatch(&mut self) -> Result<Option<Vec<OfProcess<Row>>>> {
        loop {
            if let Some((rank, matches)) = &mut self.current
                && let Some(seen) = matches.next()
            {
                if matches.len() % 1024 == 0 {
                    self.selection.workers.advance(0)?;
                }
                return evaluate(rank, &seen, &self.layers, self.formula.as_ref(), &mut self.fit)
                    .map(Some);
            }
            self.current = None;
            if let Some(members) = self.ranks.next() {
                let rank = Rank::read(&self.selection, &members)?;
                let passes = rank.passes.iter().map(|(_, pass)| &pass.collected);
                let matches = pairing::matches(passes)?.into_iter();
                self.current = Some((rank, matches));
            } else if let Some(candidates) = self.candidates.next() {
                let mut ranks = candidates.partners(&self.selection)?;
                ranks.retain(|members| members.iter().any(|&one| is_wanted(self.process, one)));
                self.ranks = ranks.into_iter();
            } else {
                return self.check_fit().map(|()| None);
            }
        }
    }

    /// Fails, once, if the formula fitted no dispatch.
    fn check_fit(&mut self) -> Result<()> {
        let Some(formula) = &self.formula else { return Ok(()) };
        // A join asks for each process in turn, also for a launcher that collected nothing.
        let others_have_counters = || -> Result<bool> {
            Ok(self
                .selection
                .map(|reader| reader.source.has_counters())?
                .iter()
                .any(|(_, has)| *has))
        };
        match std::mem::replace(&mut self.fit, Fit::Found) {
            Fit::Found => Ok(()),
            Fit::Never(first, all) => Err(all.misfit(&formula.expression).unwrap_or(first)),
            Fit::Untried if self.process.is_some() && others_have_counters()? => Ok(()),
            Fit::Untried => {
                Err(error!("the trace holds no counters; collect them with rocprofv3 --pmc"))
            }
        }
    }
}

fn evaluate(
    rank: &mut Rank,
    seen: &Match,
    layers: &Layers,
    formula: Option<&Formula>,
    fit: &mut Fit,
) -> Result<Vec<OfProcess<Row>>> {
    let Rank { passes, recorded, recipes } = rank;
    let dispatch_in = |pass: usize| -> Option<(&Arc<Process>, &CounterValues, &Dispatch)> {
        let ((_, index), (process, Pass { collected, .. })) =
            (seen.iter().find(|(position, _)| *position == pass)?, &passes[pass]);
        Some((process, collected, &collected.dispatches[*index]))
    };
    let mut sources = Vec::new();
    for &(pass, index) in seen {
        let collected = &passes[pass].1.collected;
        let readings =
            collected.readings[collected.dispatches[index].readings.clone()].iter().enumerate();
        sources.extend(readings.map(|(reading, found)| Source {
            pass,
            reading,
            counter: found.counter,
            count: collected.values(found).len(),
            is_summed: collected.summed[found.counter],
        }));
    }
    let (first, index) = seen[0];
    let agent_id = passes[first].1.collected.dispatches[index].agent_id;
    let recipes = recipes.entry((first, agent_id, sources)).or_insert_with_key(|(.., sources)| {
        let agent = agent_id
            .and_then(|id| passes[first].1.agents.get(&id))
            .cloned()
            .unwrap_or_else(Agent::unknown);
        let named = sources.iter().filter_map(|source| {
            Some((passes[source.pass].1.collected.names[source.counter].clone()?, *source))
        });
        let available = Available::new(layers.catalog(agent, Some(recorded)), named.collect());
        let Some(formula) = formula else { return available.metrics() };
        let recipe = available.recipe(&formula.text, &formula.text, &formula.expression);
        fit.note(recipe.as_ref().err(), available);
        recipe.into_iter().collect()
    });
    let mut rows = Vec::new();
    for recipe in recipes.iter() {
        let Some((process, _, dispatch)) =
            dispatch_in(recipe.passes[0]).filter(|(.., dispatch)| dispatch.is_in_window)
        else {
            continue;
        };
        let read = |source: &Source| {
            let (_, collected, dispatch) =
                dispatch_in(source.pass).expect("a recipe uses only the passes of its match");
            collected.values(&collected.readings[dispatch.readings.start + source.reading])
        };
        let values = match recipe.evaluate(read, dispatch.duration) {
            Ok(values) => values,
            // A definition that needs coordinates is not one that the collected counters allow.
            Err(_) if formula.is_none() => continue,
            Err(error) => return Err(error),
        };
        let Dispatch { rowid, dispatch_id, gpu, duration, .. } = *dispatch;
        let (metric, expression, label) =
            (recipe.name.clone(), recipe.expression.clone(), dispatch.label.clone());
        rows.push((
            process.clone(),
            Row {
                rowid,
                dispatch_id,
                label,
                gpu,
                duration,
                metric,
                expression,
                values,
                passes: recipe.passes.len(),
            },
        ));
    }
    Ok(rows)
}

/// Each metric belongs to the dispatch in the earliest pass that gave one of its inputs.
/// With a `process`, only its rank is read.
pub fn rows(
    selection: Selection,
    process: Option<i64>,
    layers: Layers,
    formula: Option<Formula>,
) -> impl Iterator<Item = Result<OfProcess<Row>>> {
    let mut candidates = pairing::candidates(&selection.trace);
    candidates.retain(|group| group.processes.iter().any(|one| is_wanted(process, one.index)));
    let mut metrics = Metrics {
        fit: if candidates.is_empty() { Fit::Found } else { Fit::Untried },
        candidates: candidates.into_iter(),
        ranks: Vec::new().into_iter(),
        current: None,
        selection,
        process,
        layers,
        formula,
    };
    flatten(std::iter::from_fn(move || metrics.next_dispatch().transpose()))
}
