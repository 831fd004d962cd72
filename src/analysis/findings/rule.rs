//! What a rule is, what it finds, and the phrases that all rules use.

use crate::base::text;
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
}

impl Rule {
    pub fn finding(self, subject: Option<&str>, cost: Option<i128>, detail: String) -> Finding {
        let subject = subject.map(String::from);
        Finding { rule: self, process: None, subject, is_about_gpu: false, detail, cost }
    }
}

pub fn name(label: &Label) -> String {
    text::shorten(label.plain_name(), 60)
}

pub fn on_gpu(rule: &Rule, gpu: i64, cost: i128, detail: String) -> Finding {
    Finding { is_about_gpu: true, ..rule.finding(Some(&format!("GPU {gpu}")), Some(cost), detail) }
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
