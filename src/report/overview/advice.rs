//! A finding as the overview gives it.

use serde::Serialize;

use crate::analysis::findings::Finding;
use crate::trace::Trace;

/// The columns of `rocprof_findings`, and where it is.
#[derive(Serialize)]
pub struct Advice {
    severity: &'static str,
    rule: &'static str,
    process: Option<usize>,
    subject: Option<String>,
    /// The rank, if there are several, and the subject.
    place: Option<String>,
    detail: String,
    advice: &'static str,
    cost_ns: Option<i64>,
}

impl Advice {
    pub fn of(finding: &Finding, trace: &Trace) -> Self {
        let process =
            finding.process.filter(|_| trace.processes.len() > 1).map(|it| &trace.processes[it]);
        let owner = process.map(|it| it.title()).filter(|it| Some(it) != finding.subject.as_ref());
        let place = Vec::from_iter(owner.into_iter().chain(finding.subject.clone())).join(", ");
        Self {
            severity: finding.rule.severity.name(),
            rule: finding.rule.name,
            process: finding.process,
            subject: finding.subject.clone(),
            place: Some(place).filter(|place| !place.is_empty()),
            detail: finding.detail.clone(),
            advice: finding.rule.advice,
            cost_ns: finding.cost.and_then(|cost| cost.try_into().ok()),
        }
    }
}
