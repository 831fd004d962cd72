//! One end of a window, as the user writes it.

use std::fmt;

use super::anchor::{Anchor, Target};
use crate::base::error::{Result, bail};
use crate::base::{limits, text};

pub const FORMS: &str = "a timestamp, '25%', '1.5s', '200ms', 'step:3', 'marker:PATTERN', \
    'kernel:PATTERN' or 'call:PATTERN'";
const UNITS: [(&str, f64); 7] =
    [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 6e10)];

#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    Timestamp(i64),
    Percent(f64),
    /// Nanoseconds after the host's first event.
    Offset(i64),
    /// The pattern may end in a match's number, such as `#3`.
    Match(Anchor),
    /// From 1, or from -1 for the last.
    Step(i64),
}

impl Bound {
    pub fn parse(bound: &str) -> Result<Self> {
        if bound.len() > limits::BOUND_BYTES {
            bail!(
                "expected a window's bound of at most {} bytes, but found {}; shorten it with *",
                limits::BOUND_BYTES,
                bound.len()
            );
        }
        if let Some((word, rest)) = bound.split_once(':') {
            let targets = Target::WORDS.map(|(word, target)| (word, Some(target)));
            let words = [&targets[..], &[("step", None)]].concat();
            return match (
                text::choose("the word before the colon", word, &words)?,
                rest.trim().parse(),
            ) {
                (Some(target), _) => Anchor::new(target, rest).map(Self::Match),
                (None, Ok(number)) if number != 0 => Ok(Self::Step(number)),
                (None, _) => bail!(
                    "expected a step's number from 1 on, or -1 for the last, but found {}",
                    text::quote(rest)
                ),
            };
        }
        if let Ok(timestamp) = bound.trim().parse() {
            return Ok(Self::Timestamp(timestamp));
        }
        let lower = bound.trim().to_lowercase();
        let amount = |unit: &str| {
            lower.strip_suffix(unit)?.trim_end().parse().ok().filter(|amount: &f64| *amount >= 0.0)
        };
        let offset = UNITS.iter().find_map(|(unit, scale)| Some((amount(unit)? * scale).round()));
        match (amount("%"), offset) {
            (Some(percent @ ..=100.0), _) => Ok(Self::Percent(percent)),
            (Some(_), _) => {
                bail!("expected a percentage from 0 to 100, but found {}", text::quote(bound))
            }
            (_, Some(offset)) if offset < i64::MAX as f64 => Ok(Self::Offset(offset as i64)),
            _ => bail!(
                "expected a window's bound to be {FORMS}, but found the text {}",
                text::quote(bound)
            ),
        }
    }

    /// Whether a window with this bound is `launched` by default.
    pub fn goes_by_launch(&self) -> bool {
        match self {
            Self::Match(anchor) => anchor.target != Target::Kernel,
            bound => matches!(bound, Self::Step(_)),
        }
    }
}

/// Text that parses back to the same bound.
impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timestamp(timestamp) => write!(formatter, "{timestamp}"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Offset(offset) => write!(formatter, "{offset}ns"),
            Self::Match(anchor) => anchor.fmt(formatter),
            Self::Step(number) => write!(formatter, "step:{number}"),
        }
    }
}
