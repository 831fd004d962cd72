//! What a what-if changes, as the user writes it.

use std::fmt;

use serde_json::{Map, Value};

use crate::base::error::{Result, bail, error};
use crate::base::{limits, text};
use crate::trace::settings::glob_matches;
use crate::trace::window::anchor::{self, Anchor};

const ACCEPTED: &str = "kernel:GLOB, category:NAME, operator:GLOB, module:GLOB, marker:GLOB, call:GLOB, \
    host, launches, copies, or a JSON object of these and their factors";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Kernel,
    Category,
    Operator,
    Module,
    Marker,
    Call,
    Host,
    Launches,
    Copies,
}

const WORDS: [(&str, Class); 9] = [
    ("kernel", Class::Kernel),
    ("category", Class::Category),
    ("operator", Class::Operator),
    ("module", Class::Module),
    ("marker", Class::Marker),
    ("call", Class::Call),
    ("host", Class::Host),
    ("launches", Class::Launches),
    ("copies", Class::Copies),
];

impl Class {
    pub fn word(self) -> &'static str {
        WORDS[self as usize].0
    }

    pub fn has_pattern(self) -> bool {
        !matches!(self, Self::Host | Self::Launches | Self::Copies)
    }

    pub fn needs_calls(self) -> bool {
        !matches!(self, Self::Kernel | Self::Category)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub class: Class,
    pub pattern: String,
    pub factor: f64,
}

impl Target {
    /// One of those with no pattern, at 0.
    pub fn all(class: Class) -> Self {
        Self { class, pattern: String::new(), factor: 0.0 }
    }

    /// The one that matches only this name.
    pub fn exactly(class: Class, name: &str, factor: f64) -> Self {
        Self { class, pattern: Anchor::exactly(anchor::Target::Marker, name).pattern, factor }
    }

    /// The same, with the factor that takes `saved` off `all`, to three digits.
    pub fn shortening(class: Class, name: &str, saved: f64, all: f64) -> Self {
        let factor = (1.0 - saved / all.max(1.0)).clamp(0.0, 1.0);
        Self::exactly(class, name, (1000.0 * factor).round() / 1000.0)
    }

    /// A name with brackets, such as `step[DECODE]`, also matches itself.
    pub fn matches(&self, name: &str) -> bool {
        name == self.pattern || glob_matches(&self.pattern, name)
    }

    fn parse(written: &str, factor: f64) -> Result<Self> {
        if !(0.0..=limits::WHAT_IF_FACTOR).contains(&factor) {
            bail!("expected a factor from 0 to {}, but found {factor}", limits::WHAT_IF_FACTOR);
        }
        let (word, pattern) = written.split_once(':').unwrap_or((written, ""));
        let class = WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(word.trim()));
        match (class, pattern.trim()) {
            (Some(&(_, class)), pattern) if class.has_pattern() != pattern.is_empty() => {
                Ok(Self { class, pattern: pattern.into(), factor })
            }
            _ => bail!(
                "expected a target such as {ACCEPTED}, but found {}{}",
                text::quote(written),
                class.map_or_else(
                    || text::suggest(word, WORDS.map(|(word, _)| word)),
                    |_| String::new()
                )
            ),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.class.has_pattern() { ":" } else { "" };
        write!(formatter, "{}{colon}{}", self.class.word(), self.pattern)
    }
}

/// A target with its factor, or a JSON object of them. With neither, nothing changes.
pub fn parse(written: Option<&str>, factor: Option<f64>) -> Result<Vec<Target>> {
    let (Some(written), factor) = (written.map(str::trim), factor.unwrap_or(0.0)) else {
        return Ok(Vec::new());
    };
    if written.len() > limits::ANCHOR_BYTES {
        bail!("expected a target of at most {} bytes; shorten it with *", limits::ANCHOR_BYTES);
    } else if !written.starts_with('{') {
        return Ok(vec![Target::parse(written, factor)?]);
    } else if factor != 0.0 {
        bail!("expected no factor beside a JSON object, which gives one for each of its targets");
    }
    let all: Map<String, Value> = serde_json::from_str(written).map_err(|cause| {
        error!(r#"expected a JSON object such as {{"host": 0.5, "copies": 0}}: {cause}"#)
    })?;
    if all.len() > limits::WHAT_IF_TARGETS {
        bail!(
            "expected at most {} targets, but found {}; join them with *",
            limits::WHAT_IF_TARGETS,
            all.len()
        );
    }
    let parse = |(written, factor): (&String, &Value)| match factor.as_f64() {
        Some(factor) => Target::parse(written, factor),
        None => bail!(
            "expected a factor from 0 to {} for {}, but found {}",
            limits::WHAT_IF_FACTOR,
            text::quote(written),
            text::shorten(&factor.to_string(), 60)
        ),
    };
    all.iter().map(parse).collect()
}

/// Text that parses back to the same targets.
pub fn write(targets: &[Target]) -> String {
    match targets {
        [only] if only.factor == 0.0 => only.to_string(),
        _ => Value::from_iter(targets.iter().map(|it| (it.to_string(), it.factor))).to_string(),
    }
}
