//! A finding as the overview gives it.

use std::cmp::Reverse;

use serde::Serialize;

use crate::analysis::findings::{Finding, LEAST_GAIN_PERCENT};
use crate::trace::Trace;

/// The columns of `rocprof_findings`, and where it is.
#[derive(Serialize)]
pub struct Advice {
    severity: &'static str,
    rule: &'static str,
    pub process: Option<usize>,
    subject: Option<String>,
    /// The rank, if there are several, and the subject, unless the detail opens with them.
    place: Option<String>,
    detail: String,
    advice: &'static str,
    cost_ns: Option<i64>,
    gain_ns: Option<i64>,
    gain_percent: Option<f64>,
    what_if_target: Option<String>,
    gain_assumes: Option<String>,
}

/// The warnings, and then the advice by its gain. Advice with no estimate follows by its cost, and last
/// if it is not about the steps.
pub fn worth_showing(mut found: Vec<Finding>) -> Vec<Finding> {
    found.retain(|it| {
        it.gain.is_none_or(|gain| gain.percent >= LEAST_GAIN_PERCENT) || it.headline.is_some()
    });
    let worth = |it: &Finding| it.gain.map(|gain| i128::from(gain.time as i64)).or(it.cost);
    found.sort_by_key(|it| {
        (
            it.rule.severity,
            it.is_aside,
            Reverse((it.headline.is_some(), it.gain.is_some(), worth(it))),
        )
    });
    found
}

impl Advice {
    pub fn of(finding: &Finding, trace: &Trace) -> Self {
        let process =
            finding.process.filter(|_| trace.processes.len() > 1).map(|it| &trace.processes[it]);
        let owner = process.map(|it| it.title()).filter(|it| Some(it) != finding.subject.as_ref());
        let place = Vec::from_iter(owner.into_iter().chain(finding.subject.clone())).join(", ");
        let is_said = (finding.detail.to_lowercase().strip_prefix(&place.to_lowercase()))
            .is_some_and(|rest| rest.starts_with([' ', '\'']));
        Self {
            severity: finding.rule.severity.name(),
            rule: finding.rule.name,
            process: finding.process,
            subject: finding.subject.clone(),
            place: Some(place).filter(|place| !place.is_empty() && !is_said),
            detail: finding.detail.clone(),
            advice: finding.rule.advice,
            cost_ns: finding.cost.and_then(|cost| cost.try_into().ok()),
            gain_ns: finding.gain.map(|gain| gain.time.round() as i64),
            gain_percent: finding.gain.map(|gain| gain.percent),
            what_if_target: finding.what_if(),
            gain_assumes: finding.gain.and(finding.assumption.clone()),
        }
    }
}
