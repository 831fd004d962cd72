//! Time windows: as the user writes them, and as they fall in each process.

pub mod anchor;
pub mod bound;

use std::fmt;

use self::bound::Bound;
use super::event::span::Span;

/// Which events count at the edges of a window.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Contained,
    Overlapping,
    Clipped,
    Launched,
}

pub const MODES: [(&str, Mode); 4] = [
    ("contained", Mode::Contained),
    ("overlapping", Mode::Overlapping),
    ("clipped", Mode::Clipped),
    ("launched", Mode::Launched),
];

/// A window in one process. Its span is reversed if nothing is in it.
#[derive(Clone, Copy)]
pub struct Window {
    pub span: Span,
    pub mode: Mode,
}

impl Window {
    /// An event's span as it counts in this window, or None if the event does not count.
    #[inline]
    pub fn admit(&self, event: Span, launch_call: Option<Span>) -> Option<Span> {
        let Span { start, end } = self.span;
        let contains =
            |span: Span| start <= span.start.min(span.end) && span.start.max(span.end) <= end;
        let touches = start <= end
            && start <= event.start.max(event.end)
            && event.start.min(event.end) <= end;
        match self.mode {
            Mode::Contained => contains(event).then_some(event),
            Mode::Overlapping => touches.then_some(event),
            Mode::Clipped => touches.then(|| event.clip(self.span)),
            Mode::Launched => contains(launch_call.unwrap_or(event)).then_some(event),
        }
    }
}

/// A window as the user wrote it.
#[derive(Clone, PartialEq)]
pub struct WindowSetting {
    pub from: Option<Bound>,
    pub to: Option<Bound>,
    pub mode: Option<Mode>,
}

impl WindowSetting {
    pub fn mode(&self) -> Mode {
        let by_launch = [&self.from, &self.to].into_iter().flatten().any(Bound::goes_by_launch);
        self.mode.unwrap_or(if by_launch { Mode::Launched } else { Mode::Contained })
    }
}

impl fmt::Display for WindowSetting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |bound: &Option<Bound>, default: &str| {
            bound.as_ref().map_or(default.into(), Bound::to_string)
        };
        let mode = MODES[self.mode() as usize].0;
        write!(
            formatter,
            "from {} to {}, {mode}",
            show(&self.from, "the start"),
            show(&self.to, "the end")
        )
    }
}
