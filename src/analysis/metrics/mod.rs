//! Derived counters from the counters in a trace, over one pass or several.

mod recipe;

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use self::recipe::{Available, Recipe, Source};
use crate::counters::expression::{Expression, Values};
use crate::counters::{Definitions, Layers};
use crate::device::Agent;
use crate::error::{Error, Grow, Result, error};
use crate::trace::counters::{Collected, Dispatch, RecordedCounter};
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
    collected: Collected,
    counters: BTreeMap<i64, RecordedCounter>,
    agents: BTreeMap<i64, Agent>,
}

/// One dispatch as each pass saw it: the pass's position, and the dispatch's within it.
type Match = Vec<(usize, usize)>;

/// The processes that are one rank in different passes, in order of pass.
struct Rank {
    passes: Vec<OfProcess<Pass>>,
    recorded: Definitions,
    /// By the GPU and the counters of a match. Most matches have the same.
    recipes: HashMap<(usize, Option<i64>, Vec<Source>), Vec<Recipe>>,
}

/// Groups processes by rank, or with none, by their order within their pass.
fn ranks(selection: &Selection) -> Vec<Vec<usize>> {
    let (mut seen, mut groups) = (HashMap::<_, usize>::default(), BTreeMap::<_, Vec<usize>>::new());
    for process in &selection.trace.processes {
        let (rank, has_pass) = (process.info().rank, process.pass.is_some());
        let order = seen.entry((process.pass, rank)).or_default();
        groups.entry((rank.is_none(), rank, *order, has_pass)).or_default().push(process.index);
        *order += 1;
    }
    groups.into_values().collect()
}

impl Rank {
    fn read(selection: &Selection, members: &[usize]) -> Result<Self> {
        let mut passes =
            selection.only(|process| members.contains(&process.index)).map(|reader| {
                Ok(Pass {
                    collected: reader.collected()?,
                    counters: reader.recorded_counters()?,
                    agents: Agent::recorded_by(reader)?,
                })
            })?;
        passes.sort_by_key(|(process, _)| process.pass);
        let counters = passes
            .iter()
            .flat_map(|(_, pass)| pass.counters.values().map(|counter| (counter, &pass.agents)));
        Ok(Self { recorded: Definitions::recorded(counters), passes, recipes: HashMap::default() })
    }

    /// Pairs dispatches by kernel name and occurrence, counted over the whole run.
    fn matches(&self) -> Result<Vec<Match>> {
        let (mut matches, mut by_name) = (Vec::<Match>::new(), HashMap::<_, Vec<usize>>::default());
        for (position, (_, pass)) in self.passes.iter().enumerate() {
            let mut occurrences = HashMap::<_, usize>::default();
            for (index, dispatch) in pass.collected.dispatches.iter().enumerate() {
                let (known, occurrence) = (
                    by_name.entry(&dispatch.label.name).or_default(),
                    occurrences.entry(&dispatch.label.name).or_default(),
                );
                if *occurrence == known.len() {
                    known.try_push(matches.len())?;
                    matches.try_push(Match::new())?;
                }
                if !dispatch.readings.is_empty() {
                    matches[known[*occurrence]].push((position, index));
                }
                *occurrence += 1;
            }
        }
        matches.retain(|seen| !seen.is_empty());
        Ok(matches)
    }
}

/// The metrics of each matched dispatch, one rank at a time.
struct Metrics {
    selection: Selection,
    layers: Layers,
    formula: Option<Formula>,
    ranks: std::vec::IntoIter<Vec<usize>>,
    current: Option<(Rank, std::vec::IntoIter<Match>)>,
    /// Why the formula fits no dispatch so far. None once it has fitted one.
    misfit: Option<Error>,
}

impl Metrics {
    fn next_dispatch(&mut self) -> Result<Option<Vec<OfProcess<Row>>>> {
        loop {
            if let Some((rank, matches)) = &mut self.current
                && let Some(seen) = matches.next()
            {
                if matches.len() % 1024 == 0 {
                    self.selection.job.advance(0)?;
                }
                return evaluate(
                    rank,
                    &seen,
                    &self.layers,
                    self.formula.as_ref(),
                    &mut self.misfit,
                )
                .map(Some);
            }
            self.current = None;
            let Some(members) = self.ranks.next() else {
                return self.misfit.take().map_or(Ok(None), Err);
            };
            let rank = Rank::read(&self.selection, &members)?;
            let matches = rank.matches()?.into_iter();
            self.current = Some((rank, matches));
        }
    }
}

fn evaluate(
    rank: &mut Rank,
    seen: &Match,
    layers: &Layers,
    formula: Option<&Formula>,
    misfit: &mut Option<Error>,
) -> Result<Vec<OfProcess<Row>>> {
    let Rank { passes, recorded, recipes } = rank;
    let dispatch_in = |pass: usize| -> Option<(&Arc<Process>, &Collected, &Dispatch)> {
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
        *misfit = misfit.as_ref().and(recipe.as_ref().err().cloned());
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
    let mut ranks = ranks(&selection);
    ranks.retain(|members| {
        process.is_none_or(|wanted| members.iter().any(|&member| member as i64 == wanted))
    });
    let misfit = formula
        .as_ref()
        .filter(|_| !ranks.is_empty())
        .map(|_| error!("the trace holds no counters; collect them with rocprofv3 --pmc"));
    let mut metrics =
        Metrics { ranks: ranks.into_iter(), selection, layers, formula, current: None, misfit };
    flatten(std::iter::from_fn(move || metrics.next_dispatch().transpose()))
}
