//! Matrix products, convolutions and attention that are far from the GPU's peaks.

use std::collections::BTreeMap;

use super::case::{Case, Saving, title};
use crate::analysis::findings::rule::{Finding, Rule};
use crate::analysis::operators::calls::Task;
use crate::analysis::operators::models::Family;
use crate::analysis::operators::roofs::Ideal;
use crate::base::error::Result;
use crate::base::text::counted;

pub const AT_GOOD_RATES: &str = "they reach 50% of the compute peak or 70% of the memory's";

/// Groups the calls for which `faster` gives a key and a shorter time, and keeps the groups that matter.
fn groups<K: Ord>(
    case: &Case,
    faster: impl Fn(usize, &Task) -> Option<(K, f64)>,
) -> Result<Vec<(K, Saving)>> {
    let mut all = BTreeMap::<_, Saving>::new();
    for &call in case.open.iter().filter(|call| case.task(**call).family.has_flops()) {
        if let Some((key, time)) = faster(call, case.task(call)) {
            case.shorten(all.entry(key).or_default(), &[call], time)?;
        }
    }
    Ok(all.into_iter().filter(|(_, saving)| case.matters(saving)).collect())
}

/// Such as `31 TFLOP/s (3% of the peak)`, or the same in GB/s.
fn rate(case: &Case, calls: &[usize]) -> String {
    let sum = |of: fn(&Task) -> Option<f64>| {
        calls.iter().filter_map(|it| of(case.task(*it))).sum::<f64>()
    };
    let time: f64 = calls.iter().map(|call| case.time(*call)).sum();
    let (compute, memory) = (sum(|it| it.ideal.compute), sum(|it| it.ideal.memory));
    let (figure, unit, ideal) = match compute > memory {
        true => (sum(|it| it.cost.flops) / 1e3, "TFLOP/s", compute),
        false => (sum(|it| it.cost.bytes), "GB/s", memory),
    };
    format!("{:.0} {unit} ({:.0}% of the peak)", figure / time, 100.0 * ideal / time)
}

/// Work in 32-bit floats that would take half as long in 16.
pub fn slow_precision(case: &mut Case) -> Result<Vec<Finding>> {
    static RULE: Rule = Rule::advice(
        "slow_precision",
        "The matrix units are many times as fast in 16 bits. Run these layers in bfloat16, as under \
         torch.autocast, and check the model's accuracy. If that suffers, try TF32.",
    );
    let in_16_bits = |call, task: &Task| {
        task.arithmetic.filter(|kind| *kind == "f32")?;
        let compute = Some(task.cost.flops? / case.roofs(call)?.compute("bf16")?);
        let time = Ideal { compute, memory: task.ideal.memory.map(|it| it / 2.0) }.attainable()?;
        (task.ideal.is_compute_bound() && 2.0 * time <= case.time(call)).then_some(((), time))
    };
    let mut found = Vec::new();
    for ((), saving) in groups(case, in_16_bits)? {
        let subject = case.largest(&saving).map(|call| title(case.task(call))).unwrap_or_default();
        let detail = format!(
            "It is the longest of {} that multiply in float32. They take {}, at {}.{}",
            counted(saving.calls.len() as u64, "call"),
            case.share(&saving),
            rate(case, &saving.calls).replace("the peak", "the float32 peak"),
            case.place_of(&saving)?
        );
        found.push(case.finding(
            &RULE,
            &subject,
            detail,
            saving,
            &format!("in bfloat16 {AT_GOOD_RATES}"),
        ));
    }
    Ok(found)
}

/// Rows of 64 narrow elements or more that are no multiple of 16 bytes, at under two thirds of a good rate.
pub fn unaligned_gemm(case: &mut Case) -> Result<Vec<Finding>> {
    static RULE: Rule = Rule::advice(
        "unaligned_gemm",
        "The fast kernels load rows in aligned pieces of 16 bytes. Pad that dimension, such as a \
         vocabulary or a sequence, to a multiple of 64.",
    );
    let aligned = |call, task: &Task| {
        let size = task.cost.kind.filter(|it| it.bytes <= 2 && task.family == Family::Gemm)?.bytes;
        let odd = task
            .cost
            .rows
            .iter()
            .find(|row| **row >= 64.0 && *row * f64::from(size) % 16.0 != 0.0)?;
        let time = task.least()?.attainable()?;
        (1.5 * time <= case.time(call)).then_some((*odd as u64, time))
    };
    let mut found = Vec::new();
    for (length, saving) in groups(case, aligned)? {
        let subject = case.largest(&saving).map(|call| title(case.task(call))).unwrap_or_default();
        let detail = format!(
            "Rows of {length} elements are not aligned, as {} would be. That slows {}, with {}, to {}.{}",
            length.next_multiple_of(64),
            counted(saving.calls.len() as u64, "GEMM"),
            case.share(&saving),
            rate(case, &saving.calls),
            case.place_of(&saving)?
        );
        found.push(case.finding(&RULE, &subject, detail, saving, AT_GOOD_RATES));
    }
    Ok(found)
}

/// Calls of 50 us or more at under a third of a good rate.
pub fn slow_shape(case: &mut Case) -> Result<Vec<Finding>> {
    static PRODUCT: Rule = Rule::advice(
        "slow_shape",
        "The library's kernel does not suit this shape. Let it search for a better one, as with \
         PYTORCH_TUNABLEOP_ENABLED=1 or torch.compile(mode=\"max-autotune\"), or make fewer and larger matrices.",
    );
    static CONVOLUTION: Rule = Rule::advice(
        "slow_shape",
        "The library's kernel does not suit this shape. Let it search for a better one with \
         torch.backends.cudnn.benchmark = True, which MIOpen follows too, and try channels_last.",
    );
    static ATTENTION: Rule = Rule::advice(
        "slow_shape",
        "This attention kernel does not suit the shape. Try another backend, as with \
         torch.nn.attention.sdpa_kernel, and pass is_causal in place of a mask.",
    );
    let tuned = |call, task: &Task| {
        // No kernel fills the matrix units with the three channels of an image, or with one filter each.
        let filters = task.tensors.get(1 + usize::from(task.name.contains("backward")));
        let is_thin = task.family == Family::Convolution && *filters?.shape.get(1)? < 8.0;
        let time = task.least().filter(|_| !is_thin)?.attainable()?;
        (case.time(call) >= (3.0 * time).max(50_000.0)).then(|| ((title(task), task.family), time))
    };
    let mut found = Vec::new();
    for ((subject, family), saving) in groups(case, tuned)? {
        let detail = format!(
            "It runs at only {}, and takes {} in {}.{}",
            rate(case, &saving.calls),
            case.share(&saving),
            counted(saving.calls.len() as u64, "call"),
            case.place_of(&saving)?
        );
        let rule = [&PRODUCT, &CONVOLUTION, &ATTENTION][family as usize];
        found.push(case.finding(
            rule,
            &subject,
            detail,
            saving,
            &AT_GOOD_RATES.replace("they reach", "it reaches"),
        ));
    }
    Ok(found)
}
