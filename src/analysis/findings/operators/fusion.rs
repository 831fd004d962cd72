//! Operators that pass tensors to each other through memory, where one kernel could keep them on the chip.

use std::collections::BTreeMap;

use super::case::{Case, Saving};
use crate::analysis::findings::rule::{Finding, Rule};
use crate::analysis::operators::calls::Task;
use crate::analysis::operators::models::{Family, Model};
use crate::analysis::operators::roofs::Ideal;
use crate::base::error::Result;
use crate::base::text::{self, counted};

/// The products of attention lie within so many calls of its softmax.
const REACH: usize = 10;
/// A chain is linked through the results of so many of its last calls.
const MOST_LIVE: usize = 8;
/// No compiler fuses more.
const LONGEST_CHAIN: usize = 64;

/// The elements of a tensor and its last size, which stay when its heads join its batch.
type Size = (u64, u64);

fn size(shape: &[f64]) -> Size {
    (shape.iter().product::<f64>() as u64, shape.last().map_or(1, |last| *last as u64))
}

/// Also if it is transposed.
fn is_like(shape: &[f64], scores: Size) -> bool {
    size(shape).0 == scores.0 && shape.iter().rev().take(2).any(|it| *it as u64 == scores.1)
}

fn reads(task: &Task, scores: Size) -> bool {
    task.tensors.iter().any(|it| is_like(&it.shape, scores))
}

/// The calls from the product that gives a softmax its scores to the one that takes them.
fn around_softmax(case: &Case, at: usize) -> Option<Vec<usize>> {
    let (softmax, task) = (case.open[at], |at: &usize| case.task(case.open[*at]));
    let shape = task(&at)
        .cost
        .result
        .as_ref()
        .filter(|it| task(&at).family == Family::Softmax && it.len() >= 3)?;
    let is_product = |at: &usize| task(at).family == Family::Gemm;
    let gives =
        |at: &usize| task(at).cost.result.as_ref().is_some_and(|it| is_like(it, size(shape)));
    let first = (at.saturating_sub(REACH)..at).rev().find(is_product).filter(gives)?;
    let last = (at + 1..case.open.len())
        .take(REACH)
        .find(is_product)
        .filter(|it| reads(task(it), size(shape)))?;
    // The backward pass has one more product on each side.
    let is_backward = task(&at).name.contains("backward");
    let (first, last) = match is_backward {
        true => (first.saturating_sub(1), (last + 1).min(case.open.len() - 1)),
        false => (first, last),
    };
    let belongs = |at: &usize| {
        case.stream(case.open[*at]) == case.stream(softmax)
            && (gives(at) || reads(task(at), size(shape)))
    };
    Some((first..=last).filter(belongs).map(|at| case.open[at]).collect())
}

/// At a quarter of the compute peak, with no scores in memory. On an unknown GPU, the products' own time.
fn fused_time(case: &Case, calls: &[usize], scores: f64) -> f64 {
    let products = || calls.iter().filter(|call| case.task(**call).family == Family::Gemm);
    let least = |call: &usize| {
        let task = case.task(*call);
        let bytes = task.cost.bytes? - scores * f64::from(task.cost.kind?.bytes);
        let memory = case.roofs(*call)?.memory().map(|peak| bytes / peak);
        Ideal { compute: Some(2.0 * task.ideal.compute?), memory }.attainable()
    };
    products().map(|call| least(call).unwrap_or(case.time(*call))).sum()
}

pub fn unfused_attention(case: &mut Case) -> Result<Vec<Finding>> {
    static RULE: Rule = Rule::advice(
        "unfused_attention",
        "Use a fused kernel, which keeps the scores on the chip: call scaled_dot_product_attention, or in \
         Transformers set attn_implementation=\"sdpa\". If the code already does, its mask or type rules those kernels out.",
    );
    let (mut saving, mut largest, mut count) = (Saving::default(), None, 0);
    for at in 0..case.open.len() {
        let Some(calls) = around_softmax(case, at) else { continue };
        let (softmax, before) = (case.open[at], saving.calls.len());
        if calls.iter().any(|call| saving.calls.last().is_some_and(|last| call <= last)) {
            continue;
        }
        let shape = case.task(softmax).cost.result.as_deref().unwrap_or_default();
        case.shorten(&mut saving, &calls, fused_time(case, &calls, shape.iter().product()))?;
        count += u64::from(saving.calls.len() > before);
        let rank = |call: usize| (!case.task(call).name.contains("backward"), case.time(call));
        largest = largest.filter(|it| rank(*it) >= rank(softmax)).or(Some(softmax));
    }
    let Some(softmax) = largest.filter(|_| case.matters(&saving)) else { return Ok(Vec::new()) };
    let shape = case.task(softmax).cost.result.iter().flatten().map(f64::to_string);
    let shape = Vec::from_iter(shape).join(",");
    let detail = format!(
        "Attention runs as separate GEMMs and a softmax, which write scores of [{shape}] to memory \
         and read them back. In {}, that takes {}.{}",
        counted(count, "call"),
        case.share(&saving),
        case.place(case.calls.all[softmax].main)?
    );
    let (subject, assumption) =
        (case.task(softmax).name.clone(), "a fused kernel reaches 25% of the compute peak");
    Ok(vec![case.finding(&RULE, &subject, detail, saving, assumption)])
}

/// Whether a compiler would fuse it, as it has the kernels that it made.
fn is_fusable(task: &Task) -> bool {
    let is_simple = matches!(task.family, Family::Elementwise | Family::Reduction)
        || &*task.name == "aten::copy_";
    let is_filled = Model::of(&task.name).is_some_and(|model| model.has("blind"));
    is_simple && !is_filled && task.name.starts_with("aten::") && task.cost.result.is_some()
}

/// The calls from one on, of which each reads a tensor like an earlier one's result.
fn chain<'a>(case: &Case, open: &'a [usize]) -> &'a [usize] {
    let follows = |at: &usize| {
        let (task, earlier) = (case.task(open[*at]), &open[at.saturating_sub(MOST_LIVE)..*at]);
        let gave = |shape: &Vec<f64>| {
            earlier.iter().any(|it| case.task(*it).cost.result.as_ref() == Some(shape))
        };
        let is_next = |last: &usize| case.is_next(*last, open[*at]);
        is_fusable(task)
            && earlier.last().is_none_or(|last| {
                is_next(last)
                    && task.tensors.iter().any(|it| !it.shape.is_empty() && gave(&it.shape))
            })
    };
    &open[..(0..open.len().min(LONGEST_CHAIN)).take_while(follows).count()]
}

/// Three such calls or more, not all of one operator.
pub fn fusable_chain(case: &mut Case) -> Result<Vec<Finding>> {
    static RULE: Rule = Rule::advice(
        "fusable_chain",
        "Each writes its result to memory for the next to read. Fuse them with torch.compile, or use an \
         operator that already is, such as F.gelu or F.rms_norm, or an optimizer's fused=True.",
    );
    let (mut saving, mut kinds, mut later) =
        (Saving::default(), BTreeMap::<_, (f64, usize)>::new(), &case.open[..]);
    while !later.is_empty() {
        let calls = chain(case, later);
        let names = Vec::from_iter(
            calls.iter().map(|it| case.task(*it).name.trim_start_matches("aten::").to_string()),
        );
        if calls.len() >= 3 && names.iter().any(|name| *name != names[0]) {
            let times = || calls.iter().map(|call| case.time(*call));
            case.shorten(&mut saving, calls, times().fold(0.0, f64::max))?;
            kinds.entry(names).or_insert((0.0, calls[0])).0 += times().sum::<f64>();
        }
        later = &later[calls.len().max(1)..];
    }
    let most = kinds.iter().max_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let Some((names, (_, first))) = most.filter(|_| case.matters(&saving)) else {
        return Ok(Vec::new());
    };
    let others = match kinds.len() - 1 {
        0 => "They take".into(),
        more => format!("With {}, they take", counted(more as u64, "other such chain")),
    };
    let detail = format!(
        "These {} operators run one after the other. {others} {}.{}",
        names.len(),
        case.share(&saving),
        case.place(case.calls.all[*first].main)?
    );
    let assumption = "a fused chain takes as long as its longest kernel";
    Ok(vec![case.finding(
        &RULE,
        &text::shorten(&names.join(" > "), 76),
        detail,
        saving,
        assumption,
    )])
}
