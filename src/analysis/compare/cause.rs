//! Why a time changed: in which part, on which rank, and in which work.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::kinds::{Kind, judged, work_of};
use super::scatter::mean;
use crate::base::text::{self, duration};
use crate::trace::figures::{self, Part, Series, Share, StepTimes};

/// The changes that are listed, of each part.
const MOST_CHANGES: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    Compute,
    Communication,
    Copies,
    Idle,
}

impl Cause {
    pub const ALL: [Self; 4] = [Self::Compute, Self::Communication, Self::Copies, Self::Idle];

    pub fn name(self) -> &'static str {
        ["compute", "communication", "copies", "idle"][self as usize]
    }

    /// Its time in a step. Waiting for other ranks is in none.
    fn of(self, step: &StepTimes) -> f64 {
        match self {
            Self::Compute => step.compute as f64 - step.copy_kernels as f64,
            Self::Communication => step.communication as f64 - step.waiting as f64,
            Self::Copies => step.copies as f64 + step.copy_kernels as f64,
            Self::Idle => step.idle as f64,
        }
    }

    fn of_work(share: &Share) -> Self {
        match share.part {
            Part::Host => Self::Idle,
            Part::Copy => Self::Copies,
            _ if share.is_in("copy") => Self::Copies,
            _ if share.is_in("collective") => Self::Communication,
            _ => Self::Compute,
        }
    }
}

/// Something's time in both runs.
#[derive(Clone, Serialize)]
pub struct Change {
    /// A `Part`, `category`, or `time` for a `Cause`.
    pub part: &'static str,
    pub name: Arc<str>,
    pub base_calls: Option<f64>,
    pub calls: Option<f64>,
    pub base_ns: f64,
    pub other_ns: f64,
    #[serde(skip)]
    cause: Cause,
}

impl Change {
    fn delta(&self) -> f64 {
        self.other_ns - self.base_ns
    }

    /// Such as `gemm (+2.0 ms, in 8 calls where there were 4)`.
    fn describe(&self) -> String {
        let calls = match (self.base_calls.unwrap_or(0.0), self.calls.unwrap_or(0.0)) {
            _ if self.part != "kernel" && self.part != "copy" => String::new(),
            (0.0, _) => ", new".into(),
            (_, 0.0) => ", gone".into(),
            (before, now) if (now - before).abs() < f64::max(0.5, 0.05 * before) => String::new(),
            (before, now) => format!(", called {now:.0} times and before {before:.0}"),
        };
        let sign = if self.delta() < 0.0 { "" } else { "+" };
        format!("{} ({sign}{}{calls})", text::shorten(&self.name, 80), duration(self.delta()))
    }
}

pub struct Explanation {
    pub cause: Cause,
    pub sentence: String,
    /// Another one after a space, or nothing. It holds whatever the verdict.
    pub aside: String,
    /// The four causes, and then the work that changed most.
    pub changes: Vec<Change>,
}

/// In the mean step. `grew` says which way to look, and `is_of_compute` that only kernels count.
pub fn of_steps(sides: [&Kind; 2], grew: bool, is_of_compute: bool) -> Explanation {
    let pace = sides.map(|kind| match is_of_compute {
        true => judged(kind.greatest(|step| step.compute as f64).0).to_vec(),
        false => pace_setters(kind),
    });
    let times = Cause::ALL.map(|cause| pace.each_ref().map(|steps| mean_of(steps, cause)));
    let causes = if is_of_compute { &[Cause::Copies, Cause::Compute][..] } else { &Cause::ALL };
    let cause = largest(causes, &times, grew);
    let culprit = culprit(sides, cause, grew);
    let has_work =
        |kind: &&Kind| kind.series.iter().any(|it| it.work.iter().any(|it| !it.is_empty()));
    let work = match (sides.iter().all(has_work), culprit) {
        (true, Some(pair)) => pair.map(|series| work_of(&[series])),
        (true, None) => sides.map(|kind| work_of(&kind.series)),
        // All that an older export has is its totals.
        (false, _) => sides.map(|kind| {
            let steps: usize = kind.run.series.iter().map(|it| it.steps.len()).sum();
            figures::add_up(&kind.run.kernels, 1.0 / steps as f64)
        }),
    };
    let place = culprit.map_or(String::new(), |pair| {
        let series = pair[usize::from(grew)];
        let is_one = sides[usize::from(grew)].series.iter().all(|it| it.process == series.process);
        if is_one { format!(" on GPU {}", series.gpu) } else { format!(" on {}", series.owner()) }
    });
    let mut explanation = explain(cause, &times, &work, grew, &place);
    let is_unmatched = |kind: &&Kind| kind.series.len() == 1;
    if cause == Cause::Communication && sides.iter().any(is_unmatched) {
        explanation.sentence += " That includes waiting for the ranks that are not open.";
    }
    explanation
}

/// In all kernels of the two runs.
pub fn of_totals(kernels: [&[Share]; 2], grew: bool) -> Explanation {
    let time = |cause, all: &[Share]| -> f64 {
        all.iter().filter(|it| Cause::of_work(it) == cause).fold(0.0, |sum, it| sum + it.time)
    };
    let times = Cause::ALL.map(|cause| kernels.map(|all| time(cause, all)));
    let cause = largest(&[Cause::Copies, Cause::Compute], &times, grew);
    explain(cause, &times, &kernels.map(<[_]>::to_vec), grew, "")
}

fn mean_of(steps: &[StepTimes], cause: Cause) -> f64 {
    mean(&Vec::from_iter(steps.iter().map(|step| cause.of(step))))
}

fn toward(grew: bool, delta: f64) -> f64 {
    if grew { delta } else { -delta }
}

fn largest(causes: &[Cause], times: &[[f64; 2]; 4], grew: bool) -> Cause {
    let moved = |cause: &Cause| toward(grew, times[*cause as usize][1] - times[*cause as usize][0]);
    *causes.iter().max_by(|a, b| moved(a).total_cmp(&moved(b))).unwrap_or(&Cause::Compute)
}

/// Each step as the rank ran it that spent most of it outside collectives. The others waited for
/// that one, and so they show nothing of the cause.
fn pace_setters(kind: &Kind) -> Vec<StepTimes> {
    let all = || kind.series.iter().flat_map(|series| judged(series));
    if all().all(|step| step.communication == 0) {
        return judged(kind.greatest(StepTimes::duration).0).to_vec();
    }
    let (own, mut by_number) =
        (|it: &StepTimes| it.duration() - it.communication as f64, BTreeMap::new());
    for step in all() {
        let latest = by_number.entry(step.number).or_insert(*step);
        if own(step) > own(latest) {
            *latest = *step;
        }
    }
    by_number.into_values().collect()
}

/// The GPU on which a part changed twice as much as on the median one, in both runs.
fn culprit<'a>(sides: [&Kind<'a>; 2], cause: Cause, grew: bool) -> Option<[&'a Series; 2]> {
    let key = |it: &Series| (it.rank.ok_or(it.process), it.rank.map_or(Some(it.gpu), |_| None));
    let before: BTreeMap<_, _> = sides[0].series.iter().map(|it| (key(it), *it)).collect();
    let moved = |after: &&'a Series| {
        let pair = [*before.get(&key(after))?, *after];
        let [before, after] = pair.map(|series| mean_of(judged(series), cause));
        Some((toward(grew, after - before), pair))
    };
    let mut moved: Vec<_> = sides[1].series.iter().filter_map(moved).collect();
    moved.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((most, pair), usual) = (*moved.last()?, moved[(moved.len() - 1) / 2].0);
    (moved.len() > 1 && most > 0.0 && most > 2.0 * usual && cause != Cause::Communication)
        .then_some(pair)
}

fn explain(
    cause: Cause,
    times: &[[f64; 2]; 4],
    work: &[Vec<Share>; 2],
    grew: bool,
    place: &str,
) -> Explanation {
    let [base_ns, other_ns] = times[cause as usize];
    let (amount, listed) = ((other_ns - base_ns).abs(), changes(work, None));
    let most = |is_wanted: &dyn Fn(&Change) -> bool| {
        let wanted =
            listed.iter().filter(|it| is_wanted(it) && 5.0 * toward(grew, it.delta()) >= amount);
        wanted.take(2).collect::<Vec<_>>()
    };
    let named = most(&|it| it.cause == cause && it.part != "operator");
    let (longer, names) = (
        if grew { "longer" } else { "less" },
        Vec::from_iter(named.iter().map(|it| it.describe())),
    );
    let mut sentence = match cause {
        Cause::Compute => format!("Kernels run {} {longer}{place}", duration(amount)),
        Cause::Communication => {
            format!("Collectives run {} {longer} with no compute beside them", duration(amount))
        }
        Cause::Copies => {
            format!("Copies run {} {longer} with no compute beside them{place}", duration(amount))
        }
        Cause::Idle => format!("The GPU idles {} {longer}{place}", duration(amount)),
    };
    let categories = changes(&work.each_ref().map(|it| figures::by_category(it)), Some("category"));
    let category =
        categories.iter().find(|it| it.cause == cause && 2.0 * toward(grew, it.delta()) >= amount);
    let launched = work
        .each_ref()
        .map(|all| all.iter().filter(|it| it.part == Part::Kernel).map(|it| it.calls).sum::<f64>());
    sentence += &match (cause, category) {
        (Cause::Idle, _) if !names.is_empty() => {
            format!(", with the host in {}", text::series(&names))
        }
        _ if !names.is_empty() => format!(", above all {}", text::series(&names)),
        (Cause::Idle, _) => format!(", in the gaps between its {:.0} kernels", launched[1]),
        (_, Some(category)) => format!(", above all in the category {}", category.describe()),
        _ => ", spread over many".into(),
    };
    let operators =
        most(&|it| it.part == "operator" && matches!(cause, Cause::Compute | Cause::Copies));
    if let Some(operator) = operators.first() {
        sentence += &format!(", under the operator {}", operator.describe());
    }
    // Sums hide an operator that became much slower while others became faster.
    let whole: f64 = times.iter().map(|[before, _]| before).sum();
    let stands_out = |it: &&Change| {
        let is_named = operators.first().is_some_and(|named| named.name == it.name);
        it.part == "operator"
            && !is_named
            && it.base_calls == it.calls
            && it.other_ns >= 2.0 * it.base_ns
            && 50.0 * it.delta() >= whole
    };
    let aside = listed.iter().find(stands_out).map_or(String::new(), |it| {
        format!(
            " The operator {} takes {:.1} times as long.",
            it.describe(),
            it.other_ns / it.base_ns
        )
    });
    let of_cause = |cause: Cause| {
        let ([base_ns, other_ns], name) = (times[cause as usize], cause.name().into());
        Change { part: "time", name, base_calls: None, calls: None, base_ns, other_ns, cause }
    };
    // What moved the whole by a thousandth.
    let least = whole / 1000.0;
    let (mut changes, mut counts) =
        (Cause::ALL.map(of_cause).to_vec(), BTreeMap::<_, usize>::new());
    for change in categories.into_iter().chain(listed).filter(|it| it.delta().abs() > least) {
        let count = counts.entry(change.part).or_default();
        *count += 1;
        changes.extend((*count <= MOST_CHANGES).then_some(change));
    }
    Explanation { cause, sentence: sentence + ".", aside, changes }
}

/// The largest first.
fn changes(work: &[Vec<Share>; 2], part: Option<&'static str>) -> Vec<Change> {
    let mut all = BTreeMap::new();
    for (is_other, share) in [false, true]
        .into_iter()
        .zip(work)
        .flat_map(|(side, all)| all.iter().map(move |it| (side, it)))
    {
        let shapes = share.tensor_shapes();
        let change =
            all.entry((share.part, &share.name, shapes.clone())).or_insert_with(|| Change {
                part: part.unwrap_or(share.part.name()),
                name: if shapes.is_empty() {
                    share.name.clone()
                } else {
                    format!("{} {shapes}", share.name).into()
                },
                base_calls: Some(0.0),
                calls: Some(0.0),
                base_ns: 0.0,
                other_ns: 0.0,
                cause: Cause::of_work(share),
            });
        let (calls, time) = match is_other {
            true => (&mut change.calls, &mut change.other_ns),
            false => (&mut change.base_calls, &mut change.base_ns),
        };
        (*calls, *time) = (calls.map(|calls| calls + share.calls), *time + share.time);
    }
    let mut all = Vec::from_iter(all.into_values());
    all.sort_by(|a, b| b.delta().abs().total_cmp(&a.delta().abs()));
    all
}
