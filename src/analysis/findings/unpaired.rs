//! Dispatches that one counter pass measured and another did not.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::rule::{Finding, Rule, Severity, name};
use crate::analysis::kernels::metrics::pairing;
use crate::base::error::Result;
use crate::base::text::{counted, grouped};
use crate::trace::{Label, Selection};

static RULE: Rule = Rule {
    name: "unpaired_dispatches",
    severity: Severity::Warning,
    advice: "Passes are paired by GPU, kernel, launch shape and order. These dispatches get no \
             metric that needs a pass they are missing from, and a launch that one pass skipped \
             shifts the later ones like it. Make the program launch the same kernels in every \
             pass, or collect a metric's inputs in one pass.",
};

/// The measured dispatches that were found in the same number of passes.
#[derive(Default)]
struct PairedDispatches {
    dispatches: u64,
    /// The earliest, with its process and its pass.
    first: Option<(usize, i64, Arc<Label>)>,
}

#[derive(Default)]
struct Experiment {
    passes: BTreeSet<i64>,
    by_passes_found: BTreeMap<usize, PairedDispatches>,
}

impl Experiment {
    fn add(&mut self, selection: &Selection, partners: &[usize]) -> Result<()> {
        let own = selection.only(|process| partners.contains(&process.index));
        let mut passes = own.map(|reader| reader.counter_values())?;
        passes.retain(|(_, collected)| !collected.readings.is_empty());
        passes.sort_by_key(|(process, _)| process.pass);
        self.passes.extend(passes.iter().filter_map(|(process, _)| process.pass));
        for seen in pairing::matches(passes.iter().map(|(_, collected)| collected))? {
            let ((process, collected), index) = (&passes[seen[0].0], seen[0].1);
            let dispatch = &collected.dispatches[index];
            if let (true, Some(pass)) = (dispatch.is_in_window, process.pass) {
                let tally = self.by_passes_found.entry(seen.len()).or_default();
                tally.dispatches += 1;
                tally.first.get_or_insert_with(|| (process.index, pass, dispatch.label.clone()));
            }
        }
        Ok(())
    }

    fn finding(&self) -> Option<Finding> {
        let unpaired = || self.by_passes_found.range(..self.passes.len()).map(|(_, tally)| tally);
        let (process, pass, label) = unpaired().next()?.first.as_ref()?;
        let all = self.by_passes_found.values().map(|tally| tally.dispatches).sum();
        let detail = format!(
            "{} of {} found no partner in at least one of {} counter passes, such as {} in \
             pass {pass}",
            grouped(unpaired().map(|tally| tally.dispatches).sum::<u64>()),
            counted(all, "dispatch"),
            self.passes.len(),
            name(label)
        );
        Some(Finding { process: Some(*process), ..RULE.finding(Some(&name(label)), None, detail) })
    }
}

pub fn findings(selection: &Selection) -> Result<Vec<Finding>> {
    let passes: BTreeSet<_> = selection.processes().filter_map(|process| process.pass).collect();
    if passes.len() < 2 {
        return Ok(Vec::new());
    }
    let mut experiments = BTreeMap::<_, Experiment>::new();
    for candidates in pairing::candidates(&selection.trace) {
        let Some(number) = candidates.experiment else { continue };
        for partners in candidates.partners(selection)? {
            experiments.entry(number).or_default().add(selection, &partners)?;
        }
    }
    Ok(experiments.values().filter_map(Experiment::finding).collect())
}
