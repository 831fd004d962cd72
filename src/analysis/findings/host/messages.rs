//! A GPU that idles while its host communicates through MPI.

use super::blame::Cause;
use super::rules::{Case, target_of};
use crate::analysis::findings::rule::{Finding, Rule, name, reaches, time};
use crate::analysis::time::host_activity;
use crate::base::error::Result;
use crate::base::memory::try_collect;
use crate::base::text;
use crate::execution::tree::Tree;
use crate::trace::{Label, Span, domain};

/// Starting and ending a job pass no messages of the program's.
fn passes_messages(label: &Label) -> bool {
    let is_setup =
        ["Init", "Finalize", "Comm_", "File_"].iter().any(|it| label.plain_name().contains(it));
    label.domain.as_deref() == Some(domain::MPI) && !is_setup
}

pub fn calls(tree: &Tree) -> Result<Vec<(Span, Cause)>> {
    let is_own = tree.select(passes_messages)?;
    let nodes = if is_own.contains(&true) { tree.nodes() } else { &[] };
    try_collect(
        nodes.iter().filter(|it| is_own[it.label as usize]).map(|it| (it.span, Cause::Messages)),
    )
}

impl Case<'_> {
    /// Idling in MPI's calls, for 2% of the time.
    pub fn host_communication(&mut self) -> Result<Option<Finding>> {
        static RULE: Rule = Rule::advice(
            "host_communication",
            "Launch the work that needs no message before the wait, with MPI_Isend and MPI_Irecv or \
             MPI_Iallreduce, and pass GPU buffers to a GPU-aware MPI. If one rank waits far less than \
             the others, they wait for it: balance the work.",
        );
        let cost = self.blame.time(Cause::Messages);
        if !self.matters(cost, 2) {
            return Ok(None);
        }
        let mut spent = host_activity::totals(self.reader, &self.blame.take(Cause::Messages))?;
        spent.retain(|it| passes_messages(&it.label));
        let listed: i128 = spent.iter().map(|it| it.time).sum();
        spent.retain(|it| reaches(it.time, 10, listed));
        let calls = Vec::from_iter(spent.iter().map(|it| match spent.len() {
            1 => name(&it.label),
            _ => format!("{} ({})", name(&it.label), time(it.time * cost / listed)),
        }));
        let place = if calls.is_empty() { "MPI".into() } else { text::series(&calls) };
        let detail = format!(
            "The GPU waits for communication for {}, while the host is in {place}.",
            self.share(cost)
        );
        let (subject, change) =
            (spent.first().map(|it| name(&it.label)), spent.iter().map(|it| target_of(&it.label)));
        Ok(Some(self.finding(&RULE, subject.as_deref(), cost, detail, change.collect())))
    }
}
