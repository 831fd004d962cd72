//! Events by name, as the user writes them: what marks a step, and what a bound looks for.

use std::fmt;

use crate::base::error::{Result, bail};
use crate::base::{limits, text};
use crate::trace::settings::glob_matches;
use crate::trace::{Kind, Label};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Marker,
    Kernel,
    Call,
}

impl Target {
    pub const WORDS: [(&str, Target); 3] =
        [("marker", Target::Marker), ("kernel", Target::Kernel), ("call", Target::Call)];

    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }

    pub fn holds(self, label: &Label) -> bool {
        match self {
            Self::Marker => label.is_marker(),
            Self::Kernel => label.kind == Kind::Kernel,
            Self::Call => label.is_call(),
        }
    }
}

/// The markers, kernels or calls whose name matches a GLOB pattern.
#[derive(Clone, Debug, PartialEq)]
pub struct Anchor {
    pub target: Target,
    pub pattern: String,
}

impl Anchor {
    pub fn parse(anchor: &str) -> Result<Self> {
        if anchor.len() > limits::ANCHOR_BYTES {
            bail!(
                "expected an anchor of at most {} bytes, but found {}; shorten it with *",
                limits::ANCHOR_BYTES,
                anchor.len()
            );
        }
        let Some((word, pattern)) = anchor.split_once(':') else {
            bail!(
                "expected an anchor such as 'marker:PATTERN', 'call:PATTERN' or \
                    'kernel:PATTERN', but found {}",
                text::quote(anchor)
            );
        };
        Self::new(text::choose("the word before the colon", word, &Target::WORDS)?, pattern)
    }

    pub fn new(target: Target, pattern: &str) -> Result<Self> {
        if pattern.is_empty() {
            bail!("expected a name or a GLOB pattern after the colon, such as 'marker:decode*'");
        }
        Ok(Self { target, pattern: pattern.into() })
    }

    /// The anchor that matches only this name.
    pub fn exactly(target: Target, name: &str) -> Self {
        let escape = |c: char| if "[*?".contains(c) { format!("[{c}]") } else { c.into() };
        Self { target, pattern: name.chars().map(escape).collect() }
    }

    /// The same with its pattern taken as a name, if that makes a difference.
    pub fn literal(&self) -> Option<Self> {
        Some(Self::exactly(self.target, &self.pattern)).filter(|literal| literal != self)
    }

    pub fn matches(&self, label: &Label) -> bool {
        let is_match = |name: Option<&str>| name.is_some_and(|n| glob_matches(&self.pattern, n));
        self.target.holds(label)
            && (is_match(label.name.as_deref()) || is_match(label.short_name().map(|name| &**name)))
    }
}

/// Text that parses back to the same anchor.
impl fmt::Display for Anchor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.target.word(), self.pattern)
    }
}
