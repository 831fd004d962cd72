//! How much of a GPU's time goes to moving data?

use std::collections::BTreeMap;

use super::evidence::Evidence;
use super::rule::{Finding, Rule, name, on_gpu, reaches, share, time};
use crate::analysis::distributed::collectives;
use crate::analysis::replay::target::{Class, Target};
use crate::analysis::time::utilization::Utilization;
use crate::base::error::Result;
use crate::base::text;
use crate::base::text::grouped;
use crate::trace::peers::Peers;
use crate::trace::{Kind, Selection};

pub const RULES: [fn(&Evidence) -> Vec<Finding>; 2] = [exposed_communication, copying];

/// Collective kernels with no compute beside them, for 5% of the wall time.
fn exposed_communication(evidence: &Evidence) -> Vec<Finding> {
    static WAITING: Rule = Rule::advice(
        "exposed_communication",
        "A collective lasts until the last rank joins it, and a few long ones are mostly such \
         waits. Open the traces of all ranks together, to see which rank is late.",
    );
    static OVERLAPPED: Rule = Rule::advice(
        "exposed_communication",
        "They already overlap compute in part. Send less, as in a smaller type or less often, \
         or start them earlier with smaller buckets. With all ranks open, a late rank would \
         be named.",
    );
    static SERIAL: Rule = Rule::advice(
        "exposed_communication",
        "Overlap them with compute on another stream, or send less, as in a smaller type or \
         less often. With all ranks open, a late rank would be named.",
    );
    let (mut summed, mut in_outliers) = (0, 0);
    for (label, profile) in evidence.kernel_profiles() {
        if evidence.settings.is_collective(label) {
            summed += profile.all.time;
            in_outliers += profile.outliers.iter().map(|time| i128::from(*time)).sum::<i128>();
        }
    }
    let all_exposed = evidence.utilization.iter().map(|gpu| i128::from(gpu.busy.communication));
    let is_overlapped = reaches(summed - all_exposed.sum::<i128>(), 10, summed);
    let rule = match is_overlapped {
        _ if reaches(in_outliers, 40, summed) => &WAITING,
        true => &OVERLAPPED,
        false => &SERIAL,
    };
    // A trace of nothing but collectives was filtered.
    let finding = |gpu: &Utilization| {
        let exposed = i128::from(gpu.busy.communication);
        let detail = format!(
            "Collectives run with no compute beside them for {}.",
            share(exposed, evidence.wall.length())
        );
        (gpu.busy.compute > 0 && reaches(exposed, 5, evidence.wall.length())).then(|| Finding {
            change: vec![Target::exactly(Class::Category, "collective", 0.0)],
            ..on_gpu(rule, gpu.gpu, exposed, detail)
        })
    };
    evidence.utilization.iter().filter_map(finding).collect()
}

/// Copies, fills and copy kernels with nothing else beside them, for 1 ms and 25% of the busy time.
fn copying(evidence: &Evidence) -> Vec<Finding> {
    static RULE: Rule = Rule::advice(
        "copying",
        "Keep data on the GPU and in the layout that its next user needs, or reuse \
                 buffers. If these copies only set a test up, set a window after them.",
    );
    let copies = evidence.profiles.iter().filter(|(label, _)| {
        label.kind == Kind::Copy || evidence.settings.category(label) == Some("copy")
    });
    let largest = copies.max_by_key(|(label, profile)| (profile.all.time, &label.name));
    let finding = |gpu: &Utilization| {
        let (copying, (label, profile)) =
            (i128::from(gpu.busy.copy_kernels + gpu.busy.copies), largest?);
        let detail = format!(
            "Copying is {} of the time that the GPU is busy. The most is {}, with {} in {}.",
            share(copying, gpu.busy.all.into()),
            name(label),
            time(profile.all.time),
            text::counted(profile.all.count, "call")
        );
        (profile.all.count > 1 && copying >= 1_000_000 && reaches(copying, 25, gpu.busy.all.into()))
            .then(|| {
                let change = match label.kind {
                    Kind::Copy => Target::all(Class::Copies),
                    _ => Target::exactly(Class::Category, "copy", 0.0),
                };
                Finding { change: vec![change], ..on_gpu(&RULE, gpu.gpu, copying, detail) }
            })
    };
    evidence.utilization.iter().filter_map(finding).collect()
}

/// The collectives of one rank that were matched with those of others.
#[derive(Default)]
struct Matched {
    count: u64,
    times_last: u64,
    /// By the rank that came last: all the waiting, and the part in which only that rank was missing.
    waited: BTreeMap<usize, (i128, i128)>,
}

/// A rank that is last 5 times, is alone in causing 60% of all waiting, and for which another waits
/// 5% of its wall time. `walls` is by the first file of each rank.
pub fn late_rank(
    selection: &Selection,
    peers: &Peers,
    walls: &BTreeMap<usize, i128>,
) -> Result<Vec<Finding>> {
    static RULE: Rule = Rule::advice(
        "late_rank",
        "The time is lost on that rank, before the collective. Check whether its GPU is \
         slower, it has more work, or its host launches later.",
    );
    let processes = &selection.trace.processes;
    let rank_of = |file: usize| peers.first_file(&processes[file]).index;
    let mut by_rank = BTreeMap::<usize, Matched>::new();
    for (file, collective) in collectives::rows(selection)? {
        let partners = collective.last_process.filter(|_| collective.ranks != Some(1));
        if let Some((last, wait)) = partners.map(rank_of).zip(collective.wait_ns) {
            let own = by_rank.entry(rank_of(file.index)).or_default();
            own.count += 1;
            own.times_last += u64::from(last == rank_of(file.index));
            let (all, alone) = own.waited.entry(last).or_default();
            *all += i128::from(wait);
            *alone += i128::from(wait.min(collective.lead_ns));
        }
    }
    let (mut caused, mut all_waiting) = (BTreeMap::<usize, i128>::new(), 0);
    for (late, (all, alone)) in by_rank.values().flat_map(|matched| &matched.waited) {
        *caused.entry(*late).or_default() += alone;
        all_waiting += all;
    }
    let finding = |(&late, own): (&usize, &Matched)| {
        if own.times_last < 5 || !reaches(*caused.get(&late)?, 60, all_waiting) {
            return None;
        }
        let waits = by_rank.iter().filter_map(|(other, matched)| {
            Some((matched.waited.get(&late)?.0, *walls.get(other)?)).filter(|_| *other != late)
        });
        let (waited, wall) = waits.max()?;
        let subject = processes[late].title();
        let detail = format!(
            "The last to join {} of {} collectives is {subject}, and the waiting takes up to {}.",
            grouped(own.times_last),
            grouped(own.count),
            share(waited, wall)
        );
        let finding = RULE.finding(Some(&subject), Some(waited), detail);
        reaches(waited, 5, wall).then_some(Finding { process: Some(late), ..finding })
    };
    Ok(by_rank.iter().filter_map(finding).collect())
}
