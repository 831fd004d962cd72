//! Which stretches of the run the timeline shows, on which ranks, and on which clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::figures::time;
use super::lanes::{self, Group};
use super::table::Texts;
use super::visit::{Kind, Visit};
use crate::analysis::distributed::collectives::Collective;
use crate::analysis::replay::joins::Joins;
use crate::analysis::time::steps::Step;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::base::text::{counted, grouped};
use crate::report::overview::Overview;
use crate::report::overview::time::Gpu;
use crate::trace::{OfProcess, Process, Selection, Span};

const MOST_RANKS: usize = 8;
/// Over all views. Past it, short neighbours are drawn as one.
const MOST_SLICES: usize = 60_000;

#[derive(Serialize)]
pub struct View {
    title: String,
    note: String,
    is_step: bool,
    /// The step, or the window, on the clock of the rank that it was chosen from.
    #[serde(skip)]
    span: Span,
    /// What is shown of each process, on its own clock. They are equally long.
    #[serde(skip)]
    windows: BTreeMap<usize, Span>,
    /// The time before `span` that is shown.
    #[serde(skip)]
    margin: i64,
    #[serde(skip)]
    groups: Vec<Group>,
}

type Visited<'a> = &'a OfProcess<Visit>;

fn steps_of<'a>(visit: &'a Visit, kind: &'a Arc<str>) -> impl Iterator<Item = &'a Step> {
    let all = visit.gpus.iter().flat_map(|gpu| &gpu.steps);
    all.filter(move |(own, _)| own == kind).map(|(_, step)| step)
}

struct Choice<'a> {
    title: String,
    file: Visited<'a>,
    span: Span,
    number: Option<usize>,
}

/// The median step of the first rank that has the kind, and the slowest of any rank.
fn choose<'a>(visits: &'a [OfProcess<Visit>], kind: &'a Kind) -> Result<Vec<Choice<'a>>> {
    let Some(kind) = kind else {
        let first = visits.iter().find_map(|file| Some((file, file.1.extent?)));
        return Ok(Vec::from_iter(first.map(|(file, span)| Choice {
            title: "All of it".into(),
            file,
            span,
            number: None,
        })));
    };
    let Some(first) = visits.iter().find(|it| steps_of(&it.1, kind).next().is_some()) else {
        return Ok(Vec::new());
    };
    let all = visits.iter().flat_map(|file| steps_of(&file.1, kind).map(move |step| (file, step)));
    let slowest = all.max_by_key(|(_, step)| step.duration);
    let is_other = |step: &&Step| slowest.is_none_or(|it| it.1.number != step.number);
    let mut steps = try_collect(steps_of(&first.1, kind).filter(is_other))?;
    steps.sort_unstable_by_key(|it| (it.duration, it.number));
    let typical = steps.get(steps.len() / 2).map(|step| ("Typical", (first, *step)));
    let slowest =
        slowest.map(|it| (if typical.is_some() { "Slowest" } else { "The only one" }, it));
    let choice = |(word, (file, step)): (&str, (Visited<'a>, &Step))| Choice {
        title: format!("{word}: step {}, {}", grouped(step.number), time(step.duration as f64)),
        file,
        span: step.span,
        number: Some(step.number),
    };
    Ok(typical.into_iter().chain(slowest).map(choice).collect())
}

/// Those that a view or a finding names, those with the most and the least compute, and the first.
fn shown_ranks<'a>(
    visits: &'a [OfProcess<Visit>],
    overview: &Overview,
    choices: &[Vec<Choice>],
) -> Vec<Visited<'a>> {
    let by_compute = |a: &&Gpu, b: &&Gpu| a.time.parts.compute.total_cmp(&b.time.parts.compute);
    let gpus = || overview.time.all_gpus.iter();
    let named = overview.findings.iter().filter_map(|it| it.process).take(2);
    let extremes = [gpus().max_by(by_compute), gpus().min_by(by_compute)]
        .into_iter()
        .flatten()
        .map(|it| it.process);
    let wanted = named
        .chain(extremes)
        .chain(choices.iter().flatten().map(|it| it.file.0.index))
        .chain(visits.iter().map(|it| it.0.index));
    let mut shown = BTreeMap::new();
    for index in wanted {
        let place = visits.binary_search_by_key(&index, |it| it.0.index).ok();
        shown.extend(
            place
                .filter(|at| shown.len() < MOST_RANKS && visits[*at].1.extent.is_some())
                .map(|at| (index, &visits[at])),
        );
    }
    shown.into_values().collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alignment {
    OneClock,
    Collectives,
    Starts,
}

/// When each collective ended, by process and identity.
type Ends = HashMap<usize, HashMap<(usize, usize), i64>>;

/// How far a process's clock is ahead of that of the choice.
fn offset(choice: &Choice, (file, visit): Visited, ends: &Ends) -> Option<(i64, Alignment)> {
    let chosen: &Process = &choice.file.0;
    let steps = visit.gpus.iter().flat_map(|gpu| &gpu.steps).map(|(_, step)| step);
    let own = match choice.number {
        Some(number) => steps.filter(|step| step.number == number).map(|step| step.span).next(),
        None => visit.extent,
    };
    let overlaps = |it: Span| it.overlaps(choice.span);
    let is_named = file.info().hostname.is_some() || file.info().clock_hint.is_some();
    if file.index == chosen.index
        || (is_named && file.clock() == chosen.clock() && visit.extent.is_some_and(overlaps))
    {
        return Some((0, Alignment::OneClock));
    }
    // Partners end together. Clocks drift, so the collectives near the step decide.
    let both = ends.get(&chosen.index).zip(ends.get(&file.index));
    let pairs = both.iter().flat_map(|(theirs, own)| {
        theirs.iter().filter_map(|(identity, end)| {
            Some((end.abs_diff(choice.span.end), own.get(identity)?.checked_sub(*end)?))
        })
    });
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_unstable();
    pairs.truncate(9);
    pairs.sort_unstable_by_key(|(_, offset)| *offset);
    match pairs.get(pairs.len() / 2) {
        Some((_, offset)) => Some((*offset, Alignment::Collectives)),
        None => Some((own?.start.checked_sub(choice.span.start)?, Alignment::Starts)),
    }
}

impl View {
    fn new(choice: Choice, shown: &[Visited], ends: &Ends, ranks: usize) -> Self {
        let is_shown = shown.iter().any(|it| it.0.index == choice.file.0.index);
        let files = shown
            .iter()
            .copied()
            .skip(usize::from(!is_shown))
            .chain((!is_shown).then_some(choice.file));
        let offsets =
            Vec::from_iter(files.filter_map(|file| Some((file, offset(&choice, file, ends)?))));
        let moved = |span: Span, by: i64| Span {
            start: span.start.saturating_add(by),
            end: span.end.saturating_add(by),
        };
        let extents = offsets
            .iter()
            .filter(|_| choice.number.is_none())
            .filter_map(|(file, (by, _))| Some(moved(file.1.extent?, by.saturating_neg())));
        let span = Span::around(extents.chain([choice.span])).unwrap_or(choice.span);
        let margin = (span.length() / 40) as i64 + 1;
        let window =
            Span { start: span.start.saturating_sub(margin), end: span.end.saturating_add(margin) };
        let mut note =
            match offsets.iter().map(|(_, (_, how))| *how).max().filter(|_| offsets.len() > 1) {
                Some(Alignment::OneClock) => "The ranks share a clock.",
                Some(Alignment::Collectives) => {
                    "The ranks' clocks are aligned by the ends of their collectives."
                }
                Some(Alignment::Starts) => {
                    "Nothing ties the ranks' clocks together, so each begins at its own start."
                }
                None => "",
            }
            .to_owned();
        if offsets.len() < ranks {
            note +=
                &format!(" It shows {} of {}.", offsets.len(), counted(ranks as u64, "process"));
        }
        let windows =
            offsets.iter().map(|(file, (by, _))| (file.0.index, moved(window, *by))).collect();
        Self {
            is_step: choice.number.is_some(),
            title: choice.title,
            note,
            span,
            windows,
            margin,
            groups: Vec::new(),
        }
    }

    /// Its times count from the start of the step.
    pub fn data(&self, texts: &mut Texts, shrink: usize) -> Value {
        let groups =
            Vec::from_iter(self.groups.iter().map(|group| group.data(self.margin, texts, shrink)));
        json!({"title": self.title, "note": self.note, "isStep": self.is_step, "length": self.span.length() as f64, "margin": self.margin, "groups": groups})
    }
}

/// The views of each of `kinds`.
pub fn read(
    counted: &Selection,
    overview: &Overview,
    visits: &[OfProcess<Visit>],
    kinds: &[Kind],
    collectives: &[OfProcess<Collective>],
) -> Result<Vec<Vec<View>>> {
    let choices = kinds.iter().map(|kind| choose(visits, kind)).collect::<Result<Vec<_>>>()?;
    let (shown, mut ends) = (shown_ranks(visits, overview, &choices), Ends::default());
    let is_needed = |index: usize| {
        shown
            .iter()
            .copied()
            .chain(choices.iter().flatten().map(|it| it.file))
            .any(|it| it.0.index == index)
    };
    for rows in collectives
        .chunk_by(|a, b| a.0.index == b.0.index)
        .filter(|rows| is_needed(rows[0].0.index))
    {
        let own = ends.entry(rows[0].0.index).or_default();
        own.try_reserve(rows.len())?;
        own.extend(rows.iter().filter_map(|(_, it)| Some((it.identity?, it.end_ns))));
    }
    let ranks = visits.iter().filter(|it| it.1.extent.is_some()).count();
    let views = choices
        .into_iter()
        .map(|own| Vec::from_iter(own.into_iter().map(|it| View::new(it, &shown, &ends, ranks))));
    let (mut views, joins) = (Vec::from_iter(views), Joins::among(collectives)?);
    let all = || views.iter().flatten();
    let budget = MOST_SLICES / all().map(|view| view.windows.len()).sum::<usize>().max(1);
    let read = counted.only(|it| all().any(|view| view.windows.contains_key(&it.index))).map(
        |reader| {
            let windows = Vec::from_iter(
                all().filter_map(|view| view.windows.get(&reader.process.index).copied()),
            );
            lanes::read(reader, &joins, &windows, budget)
        },
    )?;
    for (file, groups) in read {
        let own = views.iter_mut().flatten().filter(|view| view.windows.contains_key(&file.index));
        own.zip(groups).for_each(|(view, group)| view.groups.push(group));
    }
    Ok(views)
}
