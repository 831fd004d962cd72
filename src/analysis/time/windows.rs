//! Where a window's bounds fall in each process.

use std::sync::Arc;

use foldhash::HashMap;

use super::matches;
use super::steps::spans::{self, StepSpans};
use crate::base::budget::Weigh;
use crate::base::error::{Result, bail};
use crate::base::text;
use crate::base::workers::Workers;
use crate::trace::reader::step_edges::{Scope, StepRange};
use crate::trace::window::bound::Bound;
use crate::trace::window::{Mode, Window, WindowSetting};
use crate::trace::{Process, Reader, Selection, Span, Trace};

/// A trace through a window. Processes in which a bound matches nothing drop out.
pub fn select(
    trace: Trace,
    setting: Option<&WindowSetting>,
    workers: Arc<Workers>,
) -> Result<Selection> {
    let whole = Selection::whole(trace, workers);
    let Some(setting) = setting else { return Ok(whole) };
    let windows = resolve(setting, &whole)?;
    Ok(whole.through(windows))
}

/// A window as it falls in each process of a trace.
pub struct Scopes(pub Vec<Option<Scope>>);

impl Scopes {
    pub fn of(setting: &WindowSetting, whole: &Selection) -> Result<Self> {
        resolve(setting, whole).map(Self)
    }
}

impl Weigh for Scopes {
    fn bytes(&self) -> usize {
        let steps = self.0.iter().flatten().filter_map(|scope| scope.steps.as_ref());
        self.0.bytes() + steps.map(|steps| steps.edges.bytes()).sum::<usize>()
    }
}

/// The window of each process of a whole selection, or None where a bound matches nothing.
fn resolve(setting: &WindowSetting, whole: &Selection) -> Result<Vec<Option<Scope>>> {
    let needs_extents = [&setting.from, &setting.to]
        .iter()
        .any(|bound| matches!(bound, None | Some(Bound::Percent(_) | Bound::Offset(_))));
    let extents =
        if needs_extents { clock_extents(whole)? } else { vec![None; whole.trace.processes.len()] };
    let mode = setting.mode();
    let [first, last] = [&setting.from, &setting.to].map(|bound| match bound {
        Some(Bound::Step(number)) => Some(*number),
        _ => None,
    });
    let steps: Vec<_> = match first.or(last) {
        Some(_) => whole.map(|reader| StepSpans::read(reader, mode))?,
        None => Vec::new(),
    }
    .into_iter()
    .map(|(_, steps)| steps)
    .collect();
    let starts = locate(setting.from.as_ref(), whole, &extents, &steps)?;
    // One bound for both ends is the usual way to name a range, and needs only one scan.
    let ends = if setting.to == setting.from {
        starts.clone()
    } else {
        locate(setting.to.as_ref(), whole, &extents, &steps)?
    };
    let scope = |(index, (from, to)): (usize, (Option<Span>, Option<Span>))| {
        let mut span = Span { start: from?.start, end: to?.end };
        let range = steps.get(index).map(|steps| {
            let [first, last] = [first, last].map(|number| steps.resolve(number?));
            StepRange { edges: steps.steps.edges.clone(), first, last }
        });
        // Neighbouring steps touch, so their times alone do not show that they are swapped.
        if range.as_ref().is_some_and(|range| range.last.is_some() && range.first > range.last) {
            span = Span { start: i64::MAX, end: i64::MIN };
        }
        let steps = range.filter(|_| mode == Mode::Launched).map(Arc::new);
        Some(Scope { window: Window { span, mode }, steps })
    };
    let windows: Vec<_> = starts.into_iter().zip(ends).enumerate().map(scope).collect();
    let mut found = windows.iter().flatten().peekable();
    if setting.from.is_some()
        && setting.to.is_some()
        && found.peek().is_some()
        && found.all(|scope| scope.window.span.is_reversed())
    {
        bail!(
            "expected the window to start before it ends, but found {}; swap the bounds",
            text::shorten(&setting.to_string(), 300)
        );
    }
    Ok(windows)
}

/// For each process, the first and last event on its clock: that of its host, in its pass.
fn clock_extents(whole: &Selection) -> Result<Vec<Option<Span>>> {
    let clock = |process: &Arc<Process>| (process.clock(), process.pass);
    let mut extents = HashMap::<_, Option<Span>>::default();
    for (process, extent) in whole.map(Reader::extent)? {
        let known = extents.entry(clock(&process)).or_default();
        extent.inspect(|extent| extent.widen(known));
    }
    Ok(whole.processes().map(|process| extents[&clock(process)]).collect())
}

/// For each process, a span whose start is the bound as `from`, and whose end is it as `to`.
fn locate(
    bound: Option<&Bound>,
    whole: &Selection,
    extents: &[Option<Span>],
    steps: &[StepSpans],
) -> Result<Vec<Option<Span>>> {
    let instant = |time: i128| {
        let time = time.min(i64::MAX.into()) as i64;
        Span { start: time, end: time }
    };
    let after = |offset: &dyn Fn(Span) -> i128| {
        extents
            .iter()
            .map(|extent| extent.map(|extent| instant(i128::from(extent.start) + offset(extent))))
            .collect()
    };
    Ok(match bound {
        None => extents.to_vec(),
        Some(Bound::Timestamp(time)) => vec![Some(instant((*time).into())); extents.len()],
        Some(Bound::Offset(offset)) => after(&|_| (*offset).into()),
        // In integers, so that 100% is exactly the end.
        Some(Bound::Percent(percent)) => {
            after(&|extent| extent.length() * (percent * 1e10).round() as i128 / 1_000_000_000_000)
        }
        Some(Bound::Match(anchor)) => matches::locate(whole, anchor)?,
        Some(Bound::Step(number)) => {
            let span = |steps: &StepSpans| steps.span(steps.resolve(*number)?);
            let spans: Vec<_> = steps.iter().map(span).collect();
            if spans.iter().all(Option::is_none) {
                return Err(spans::missing(*number, steps, whole));
            }
            spans
        }
    })
}
