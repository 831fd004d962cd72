//! How long each kind of step would take after a change.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changes::{self, Changes, Matched};
use super::joins::Joins;
use super::pass;
use super::subject::{Growths, Subject};
use super::target::{Class, Target};
use crate::base::error::{Error, Result, error};
use crate::base::text;
use crate::base::workers::Workers;
use crate::trace::{OfProcess, Selection};

/// Passes over the steps after the first, of which the last is measured.
const LOOPS: usize = 2;

pub struct Row {
    pub kind: Option<Arc<str>>,
    pub steps: Option<usize>,
    pub recorded: f64,
    pub predicted: f64,
    pub matched: u64,
}

impl Row {
    pub fn gain(&self) -> f64 {
        self.recorded - self.predicted
    }

    pub fn gain_percent(&self) -> Option<f64> {
        (self.recorded > 0.0).then(|| 100.0 * self.gain() / self.recorded)
    }
}

/// Some processes, ready for any number of changes.
pub struct Replay<'a> {
    selection: Selection,
    subjects: Vec<OfProcess<Subject>>,
    joins: Joins,
    workers: &'a Workers,
    /// What the replay gives with no change. Predictions are relative to that.
    unchanged: Vec<Growths>,
}

impl<'a> Replay<'a> {
    /// Without `uses_steps`, the window is replayed as a whole.
    pub fn of(selection: &'a Selection, uses_steps: bool) -> Result<Self> {
        let subjects = selection.map(|reader| Subject::read(reader, uses_steps))?;
        let mut subjects =
            Vec::from_iter(subjects.into_iter().filter_map(|(file, it)| Some((file, it?))));
        let members = BTreeSet::from_iter(subjects.iter().map(|(file, _)| file.index));
        let (workers, selection) =
            (&*selection.workers, selection.only(|it| members.contains(&it.index)));
        let has_collectives = subjects.iter().any(|(_, it)| it.has_collectives());
        let joins = if has_collectives { Joins::of(&selection)? } else { Joins::default() };
        subjects.iter_mut().try_for_each(|(file, subject)| subject.join(file.index, &joins))?;
        let mut replay = Self { selection, subjects, joins, workers, unchanged: Vec::new() };
        replay.unchanged = replay.run(&[], true)?;
        Ok(replay)
    }

    /// Without `settles`, it is one pass in which the host keeps the lead that it began with.
    fn run(&self, changes: &[Changes], settles: bool) -> Result<Vec<Growths>> {
        let subjects = || self.subjects.iter().map(|(_, subject)| subject);
        let ranks = subjects().enumerate().map(|(at, subject)| subject.rank(changes.get(at)));
        let mut ranks = ranks.collect::<Result<Vec<_>>>()?;
        ranks.iter_mut().filter(|_| !settles).for_each(|rank| rank.shifts.fill(0));
        pass::run(&mut ranks, &self.joins.sizes, self.workers)?;
        let growths = subjects().zip(&ranks).map(|(subject, rank)| subject.growths(&rank.times));
        let mut growths = growths.collect::<Result<Vec<_>>>()?;
        if settles && subjects().all(Subject::can_loop) && subjects().any(|it| it.graph.has_calls())
        {
            subjects()
                .zip(&mut ranks)
                .for_each(|(subject, rank)| rank.last_wait = subject.last_wait());
            for _ in 0..LOOPS {
                subjects().zip(&mut ranks).for_each(|(subject, rank)| subject.wrap(rank));
                pass::run(&mut ranks, &self.joins.sizes, self.workers)?;
            }
            for ((subject, rank), first) in subjects().zip(&ranks).zip(&mut growths) {
                subject.settle(first, subject.growths(&rank.times)?);
            }
        }
        Ok(growths)
    }

    /// The inner error is that a target matches nothing, or needs what the trace lacks.
    pub fn predict(&self, targets: &[Target]) -> Result<Result<Vec<OfProcess<Row>>>> {
        let found = self.selection.map(|reader| {
            let at = self.subjects.partition_point(|(file, _)| file.index < reader.process.index);
            let subject = &self.subjects[at].1;
            changes::of(reader, &subject.graph, targets, subject.extent)
        })?;
        let (changes, matched): (Vec<_>, Vec<_>) =
            found.into_iter().map(|(_, found)| found).unzip();
        for (at, target) in targets.iter().enumerate().filter(|_| !self.subjects.is_empty()) {
            if matched.iter().all(|of_each| of_each[at].events == 0) {
                return Ok(Err(self.no_match(target, matched.iter().map(|of_each| &of_each[at]))));
            }
        }
        let (changed, mut rows) = (self.run(&changes, !targets.is_empty())?, Vec::new());
        for (at, (file, subject)) in self.subjects.iter().enumerate() {
            let [recorded, before, after] =
                [None, Some(&self.unchanged[at]), Some(&changed[at])].map(|it| subject.times(it));
            let mut own = Vec::from_iter(recorded.into_iter().zip(before).zip(after).map(
                |((recorded, before), after)| Row {
                    steps: recorded.kind.as_ref().map(|_| recorded.steps),
                    recorded: recorded.time,
                    predicted: match targets {
                        // This shows how well the replay fits the trace.
                        [] => after.time,
                        _ if before.time > 0.0 => {
                            after.time.max(0.0) * (recorded.time / before.time)
                        }
                        _ => recorded.time,
                    },
                    matched: matched[at].iter().map(|it| it.events).sum(),
                    kind: recorded.kind,
                },
            ));
            own.sort_by_key(|row| -(row.recorded * row.steps.unwrap_or(1) as f64) as i128);
            rows.extend(own.into_iter().map(|row| (file.clone(), row)));
        }
        Ok(Ok(rows))
    }

    fn no_match<'b>(&self, target: &Target, matched: impl Iterator<Item = &'b Matched>) -> Error {
        let (word, written) = (target.class.word(), text::quote(&target.to_string()));
        if target.class.needs_calls() && !self.subjects.iter().any(|(_, it)| it.graph.has_calls()) {
            return error!(
                "the target {written} needs the calls that launch kernels, which this trace lacks; \
                record with rocprofv3 --hip-runtime-trace too, or use kernel:GLOB or category:NAME"
            );
        }
        let names = BTreeSet::from_iter(matched.flat_map(|it| &it.names).map(|name| &**name));
        let near = text::suggest_by_part(target.pattern.trim_matches('*'), names.iter().copied());
        let advice = match target.class {
            Class::Copies => "it has no copies between host and GPU".into(),
            Class::Host | Class::Launches => "it has no launches".into(),
            Class::Module if names.is_empty() => "modules are recorded with with_stack=True".into(),
            _ if names.is_empty() => format!("it has no such {word}"),
            _ if near.is_empty() => format!(
                "the pattern is a GLOB over a whole name, such as {}",
                text::list(names.iter().take(5))
            ),
            _ => "the pattern is a GLOB over the whole name".into(),
        };
        error!("the target {written} matches nothing in the window{near}; {advice}")
    }
}

pub fn rows(selection: &Selection, targets: &[Target]) -> Result<Vec<OfProcess<Row>>> {
    Replay::of(selection, true)?.predict(targets)?
}
