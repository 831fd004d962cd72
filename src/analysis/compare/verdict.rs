//! Whether a run is slower than another. Nothing else judges that.

use std::sync::Arc;

use serde::Serialize;

use super::cause::{self, Cause, Change};
use super::kinds::{self, Kind};
use super::scatter::{self, mean};
use crate::base::error::Result;
use crate::base::text::{self, counted, duration};
use crate::trace::figures::{RunFigures, StepTimes};

pub const DEFAULT_THRESHOLD: f64 = 5.0;
/// A change with a p-value of this or more is within the steps' scatter.
const SIGNIFICANCE: f64 = 0.05;
/// The ratio of kernels in a step from which the two sides may have found different loops.
const UNLIKE_STEPS: f64 = 1.5;
const SIDES: [&str; 2] = ["the base", "the other run"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Step,
    Compute,
    Kernels,
}

impl Measure {
    pub fn name(self) -> &'static str {
        ["step", "compute", "kernels"][self as usize]
    }

    pub fn parse(word: &str) -> Result<Self> {
        text::choose(
            "measure",
            word,
            &[Self::Step, Self::Compute, Self::Kernels].map(|it| (it.name(), it)),
        )
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Slower,
    Faster,
    Same,
    #[default]
    Incomparable,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        ["slower", "faster", "same", "incomparable"][self as usize]
    }
}

/// The columns of `rocprof_compare`.
#[derive(Default, Serialize)]
pub struct Row {
    pub step_kind: Option<Arc<str>>,
    pub judged_by: Option<Measure>,
    pub base_steps: Option<usize>,
    pub steps: Option<usize>,
    pub base_ns: Option<f64>,
    pub other_ns: Option<f64>,
    pub change_percent: Option<f64>,
    pub p_value: Option<f64>,
    pub verdict: Verdict,
    pub cause: Option<Cause>,
    pub detail: String,
    pub time_changes: Vec<Change>,
}

/// One measure in both runs.
#[derive(Clone, Copy)]
struct Judgement {
    measure: Measure,
    times: [f64; 2],
    p_value: Option<f64>,
    threshold: f64,
}

impl Judgement {
    /// None if it rose from nothing.
    fn percent(&self) -> Option<f64> {
        let [before, after] = self.times;
        Some(if before == after { 0.0 } else { 100.0 * (after - before) / before })
            .filter(|it| it.is_finite())
    }

    fn grew(&self) -> bool {
        self.times[1] >= self.times[0]
    }

    fn passes_threshold(&self) -> bool {
        self.percent().is_none_or(|percent| percent.abs() > self.threshold)
    }

    fn verdict(&self) -> Verdict {
        match self.passes_threshold() && self.p_value.is_none_or(|p| p < SIGNIFICANCE) {
            true if self.grew() => Verdict::Slower,
            true => Verdict::Faster,
            false => Verdict::Same,
        }
    }

    /// Such as `went from 1.0 ms to 1.2 ms (+20.0%)`.
    fn describe(&self) -> String {
        let [before, after] = self.times.map(duration);
        let percent = self.percent().map_or(String::new(), |percent| format!(" ({percent:+.1}%)"));
        format!("went from {before} to {after}{percent}")
    }

    fn row(&self, subject: &str, explanation: cause::Explanation) -> Row {
        let (verdict, change) = (self.verdict(), self.describe());
        let detail = match verdict {
            Verdict::Same if self.passes_threshold() => {
                format!("{subject} {change}, within the scatter of the steps.")
            }
            Verdict::Same => {
                format!("{subject} {change}, within the threshold of {}%.", self.threshold)
            }
            _ => format!("{subject} {change}. {}", explanation.sentence),
        };
        Row {
            judged_by: Some(self.measure),
            base_ns: Some(self.times[0]),
            other_ns: Some(self.times[1]),
            change_percent: self.percent(),
            p_value: self.p_value,
            verdict,
            cause: (verdict != Verdict::Same).then_some(explanation.cause),
            detail: detail + &explanation.aside,
            time_changes: explanation.changes,
            ..Row::default()
        }
    }
}

/// A row for each kind of step that both runs have, or else one row.
pub fn rows(runs: [&RunFigures; 2], threshold: f64, measure: Option<Measure>) -> Vec<Row> {
    let refusal = |detail| vec![Row { detail, ..Row::default() }];
    if let Some(reason) =
        (0..2).find_map(|side| why_incomparable(runs[side], runs[1 - side], SIDES[side]))
    {
        return refusal(format!("The runs cannot be compared: {reason}."));
    }
    let [base, other] = runs.map(Kind::all);
    let mut notes = differences(runs);
    let mut rows = if base.is_empty() || other.is_empty() || measure == Some(Measure::Kernels) {
        notes.extend(why_no_steps(runs).filter(|_| measure != Some(Measure::Kernels)));
        vec![by_kernels(runs, threshold)]
    } else {
        let pairs = kinds::pairs(&base, &other);
        let lone = |side: usize, kinds: &[Kind]| {
            let is_lone = |at: &usize| pairs.iter().all(|pair| [pair.0, pair.1][side] != *at);
            let names = Vec::from_iter(
                (0..kinds.len()).filter(is_lone).map(|at| kinds[at].name.to_string()),
            );
            (!names.is_empty()).then(|| {
                format!("Only {} has steps of the kind {}.", SIDES[side], text::series(&names))
            })
        };
        notes.extend(lone(0, &base).into_iter().chain(lone(1, &other)));
        if pairs.is_empty() {
            return refusal(format!("The runs cannot be compared. {}", notes.join(" ")));
        }
        let is_only = pairs.len() == 1;
        pairs
            .iter()
            .map(|(a, b)| by_steps([&base[*a], &other[*b]], is_only, threshold, measure))
            .collect()
    };
    notes.iter().for_each(|note| rows[0].detail += &format!(" {note}"));
    rows
}

fn by_steps(sides: [&Kind; 2], is_only: bool, threshold: f64, measure: Option<Measure>) -> Row {
    let judge = |measure, figure: fn(&StepTimes) -> f64| {
        let [base, other] = sides.map(|kind| kind.greatest(figure).1);
        Judgement {
            measure,
            times: [mean(&base), mean(&other)],
            p_value: scatter::p_value(&base, &other),
            threshold,
        }
    };
    let (step, compute) = (
        judge(Measure::Step, StepTimes::duration),
        judge(Measure::Compute, |it| it.compute as f64),
    );
    let lacks_times = sides.iter().any(|kind| kind.run.lacks_step_times);
    // A GPU that no longer idles runs its kernels slower, and one that idles more runs them faster.
    let is_opposed = step.passes_threshold() && step.grew() != compute.grew();
    let by_compute = lacks_times
        || measure.map_or(
            step.verdict() == Verdict::Same && compute.verdict() != Verdict::Same && !is_opposed,
            |measure| measure == Measure::Compute,
        );
    let a_step = match sides[1].name {
        name if sides[1].is_named() => format!("a {name} step"),
        _ if is_only => "a step".into(),
        name => format!("a step of the kind {name}"),
    };
    let (judgement, subject) = match by_compute {
        true => (compute, format!("The compute time of {a_step}")),
        false => (step, text::capitalized(&a_step)),
    };
    let mut row = judgement.row(&subject, cause::of_steps(sides, judgement.grew(), by_compute));
    if lacks_times {
        row.time_changes.retain(|it| it.part != "time");
        row.detail += " An export of format 2 is judged by its compute time alone.";
    } else if by_compute {
        row.detail += &format!(" The whole step {}.", step.describe());
    }
    let [before, after] = sides.map(Kind::kernels);
    if before.max(after) >= UNLIKE_STEPS * before.min(after) {
        let kernels = counted(after.round() as u64, "kernel");
        row.detail += &format!(" It has {kernels}, and the base's has {before:.0}.");
        if sides[0].run.found_by != sides[1].run.found_by {
            row.detail +=
                " If these are not the same loop, choose one with --anchor or rocprof_anchor.";
        }
    } else if sides[0].likeness(sides[1]) < 0.5 {
        row.detail += " Most of its kernels are not the base's.";
    }
    let [base_steps, steps] = sides.map(|kind| Some(kind.count()));
    Row { step_kind: Some(sides[1].name.clone()), base_steps, steps, ..row }
}

fn compute_time(run: &RunFigures) -> f64 {
    run.kernels.iter().filter(|it| !it.is_in("collective")).map(|it| it.time).sum()
}

fn by_kernels(runs: [&RunFigures; 2], threshold: f64) -> Row {
    let judgement = Judgement {
        measure: Measure::Kernels,
        times: runs.map(compute_time),
        p_value: None,
        threshold,
    };
    let explanation = cause::of_totals(runs.map(|run| &run.kernels[..]), judgement.grew());
    judgement.row("Kernel time outside collectives", explanation)
}

fn why_no_steps(runs: [&RunFigures; 2]) -> Option<String> {
    let lacking = runs.iter().zip(SIDES).filter(|(run, _)| run.series.is_empty());
    lacking.clone().find_map(|(run, _)| run.no_steps_reason.clone()).or_else(|| {
        let names = Vec::from_iter(lacking.map(|(_, name)| name));
        Some(format!(
            "No steps were found in {}, so both must do the same amount of work.",
            names.join(" or ")
        ))
    })
}

fn why_incomparable(run: &RunFigures, other: &RunFigures, side: &str) -> Option<String> {
    if let Some(loss) = &run.loss {
        return Some(format!("in {side}, {loss}; record it again"));
    }
    if compute_time(run) <= 0.0 {
        return Some(format!(
            "{side} has no kernel time outside collectives; record kernels, or widen the window"
        ));
    }
    let size = run.world_size.max(run.ranks.last().map(|last| last.saturating_add(1))).unwrap_or(0);
    let mut missing = other.ranks.iter().filter(|rank| **rank < size && !run.ranks.contains(rank));
    if missing.next().is_some() && !run.ranks.is_empty() {
        return Some(format!(
            "{side} has {} of its job's {size} ranks, and lacks some that the other side has; open the same ranks of both",
            run.ranks.len()
        ));
    }
    // Without a recorded size, collectives show that a job had more than one GPU.
    let is_a_part = run.world_size.is_none() && run.gpus == 1 && other.gpus > 1;
    (is_a_part && run.kernels.iter().any(|it| it.is_in("collective"))).then(|| {
        format!("{side} runs collectives on one GPU, so it lacks ranks that the other side has; open the same ranks of both")
    })
}

/// How the two jobs differ.
fn differences(runs: [&RunFigures; 2]) -> Vec<String> {
    let mut notes = Vec::new();
    let [before, after] = runs.map(|run| text::list(&run.gpu_models));
    if runs.iter().all(|run| !run.gpu_models.is_empty()) && before != after {
        notes.push(format!("The base ran on {before}, and the other run on {after}."));
    }
    let sizes = runs.map(|run| run.world_size.map_or(run.gpus as u64, i64::unsigned_abs));
    if sizes[0] != sizes[1] && runs.iter().all(|run| run.gpus > 0) {
        notes.push(format!(
            "The base ran on {}, and the other run on {}.",
            counted(sizes[0], "GPU"),
            sizes[1]
        ));
    }
    notes
}
