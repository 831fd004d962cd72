//! Counters that the profiler computed by a formula that is known to be wrong.

use super::evidence::Evidence;
use super::rule::{Finding, Rule, Severity};
use crate::base::error::Result;
use crate::counters::mistakes::Mistake;
use crate::counters::{Definitions, Layers};
use crate::device::Agent;
use crate::trace::Reader;

static RULE: Rule = Rule {
    name: "wrong_definition",
    severity: Severity::Warning,
    advice: "Do not rely on this counter, or on a metric that is made from it. Record the preset \
         @memory, and take memory traffic from the roofline.",
};

/// A trace may define counters that it did not collect. Those matter only if it has their inputs.
pub fn findings(reader: &Reader, evidence: &Evidence) -> Result<Vec<Finding>> {
    if !evidence.counters.keys().any(|(_, architecture)| Mistake::exists_on(architecture)) {
        return Ok(Vec::new());
    }
    let (agents, counters) = (Agent::recorded_by(reader)?, reader.source.counter_definitions()?);
    let recorded = Definitions::recorded(counters.values().map(|counter| (counter, &agents)));
    let layers = Layers { installed: Definitions::core().into(), loaded: Vec::new() };
    let (mut found, mut seen) = (Vec::new(), Vec::new());
    for agent in agents.values() {
        let Some(architecture) = agent.name.as_deref() else { continue };
        if !Mistake::exists_on(architecture) || seen.contains(&architecture) {
            continue;
        }
        seen.push(architecture);
        let catalog = layers.catalog(agent.clone(), Some(&recorded));
        let has = |name: &str| evidence.counters.contains_key(&(name.into(), architecture.into()));
        let has_input = |name: &str| has(name) || has(&format!("{name}_sum"));
        for (name, definition) in &catalog.definitions {
            let Some(mistake) = Mistake::in_definition(architecture, definition) else { continue };
            // Metrics correct every formula but the trace's own.
            let has_inputs = || {
                let inputs = catalog.hardware(name);
                definition.origin == recorded.origin
                    && inputs.is_ok_and(|inputs| inputs.iter().all(|input| has_input(&input.name)))
            };
            if mistake.names.iter().any(|name| has(name)) || has_inputs() {
                let detail = format!("{name} on {architecture} {}", mistake.effect);
                found.push(RULE.finding(Some(name), None, detail));
            }
        }
    }
    Ok(found)
}
