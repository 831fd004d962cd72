//! What a rule is, what it finds, and the phrases that all rules use.

use crate::analysis::replay::target::{self, Class, Target};
use crate::base::text::{self, grouped};
use crate::trace::Label;

/// Findings of one rule that are reported for the whole trace.
pub const MOST_PER_RULE: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Advice,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["warning", "advice"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub name: &'static str,
    pub severity: Severity,
    pub advice: &'static str,
}

pub struct Finding {
    pub rule: Rule,
    pub process: Option<usize>,
    pub subject: Option<String>,
    /// Whether the subject is a GPU.
    pub is_about_gpu: bool,
    pub detail: String,
    pub cost: Option<i128>,
    /// What would mend it, as a what-if.
    pub change: Vec<Target>,
    /// What that change takes for granted, as in `they run twice as fast`.
    pub assumption: Option<String>,
    pub gain: Option<Gain>,
    /// Whether the GPU waits for the host because of it.
    pub is_hosts: bool,
    /// Whether it is about start-up or other time outside the steps.
    pub is_aside: bool,
    /// Whether it is about the time before the first GPU work.
    pub is_before_gpu: bool,
    /// What a summary begins with, if this is what limits the run.
    pub headline: Option<String>,
}

/// Over the window, and as a share of the steps' time.
#[derive(Clone, Copy)]
pub struct Gain {
    pub time: f64,
    pub percent: f64,
}

impl Finding {
    /// The target that gives its gain.
    pub fn what_if(&self) -> Option<String> {
        self.gain.map(|_| target::write(&self.change))
    }

    /// With the change that makes a kernel's time shorter by `saved`, of `all` that it takes.
    pub fn saving(self, label: &Label, saved: f64, all: i128, assumption: &str) -> Self {
        let change = vec![Target::shortening(Class::Kernel, label.plain_name(), saved, all as f64)];
        Self { change, assumption: Some(assumption.into()), ..self }
    }
}

impl Rule {
    pub const fn advice(name: &'static str, advice: &'static str) -> Self {
        Self { name, severity: Severity::Advice, advice }
    }

    pub fn finding(self, subject: Option<&str>, cost: Option<i128>, detail: String) -> Finding {
        let subject = subject.map(String::from);
        Finding {
            rule: self,
            process: None,
            subject,
            is_about_gpu: false,
            detail,
            cost,
            change: Vec::new(),
            assumption: None,
            gain: None,
            is_hosts: false,
            is_aside: false,
            is_before_gpu: false,
            headline: None,
        }
    }
}

pub fn name(label: &Label) -> String {
    text::shorten_name(label.plain_name(), 70)
}

pub fn on_gpu(rule: &Rule, gpu: i64, cost: i128, detail: String) -> Finding {
    Finding { is_about_gpu: true, ..rule.finding(Some(&format!("GPU {gpu}")), Some(cost), detail) }
}

/// Such as `3 gaps, the longest 1.0 ms`.
pub fn gaps(count: u64, longest: i128) -> String {
    match count {
        1 => "one gap".into(),
        _ => format!("{} gaps, the longest {}", grouped(count), time(longest)),
    }
}

pub fn time(nanoseconds: i128) -> String {
    text::duration(nanoseconds as f64)
}

/// Such as `12.0 ms (15% of 80.0 ms)`.
pub fn share(part: i128, whole: i128) -> String {
    format!("{} ({:.0}% of {})", time(part), part as f64 * 100.0 / whole as f64, time(whole))
}

/// Whether `part` is more than nothing, and at least a percentage of `whole`.
pub fn reaches(part: i128, percent: i128, whole: i128) -> bool {
    part > 0 && whole > 0 && part * 100 >= whole * percent
}
