//! Kernels that a library runs because it has no good one for the operator as it was called.

use super::case::{Case, Saving, title};
use super::products::AT_GOOD_RATES;
use crate::analysis::findings::rule::{Finding, Rule, name};
use crate::analysis::operators::calls::Task;
use crate::analysis::operators::models::{Family, Tensor};
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::text::counted;
use crate::trace::{Kind, Label};

/// Parts of their names, in lower case.
const FALLBACKS: [(&[&str], Rule); 2] = [
    (
        &[
            "naive_conv",
            "im2d2col",
            "im3d2col",
            "col2im",
            "im2col_kernel",
            "vol2col",
            "convolvend_dgrad_float_engine",
        ],
        Rule::advice(
            "fallback_kernel",
            "The library found no tuned kernel for this convolution. Let it search, with \
             torch.backends.cudnn.benchmark = True or MIOPEN_FIND_MODE=NORMAL, and try another layout or \
             type. If the trace holds that search, record after a warm-up.",
        ),
    ),
    (
        &["gemm_batched_general_kernel", "gemm_general_kernel"],
        Rule::advice(
            "fallback_kernel",
            "This build of rocBLAS has no tuned kernel for this GEMM. Use a build for this GPU, or \
             hipBLASLt with TORCH_BLAS_PREFER_HIPBLASLT=1.",
        ),
    ),
];

/// Those that only rearrange or convert a convolution's tensors.
const REARRANGING: [&str; 5] =
    ["transpose", "nchwtonhwc", "nhwctonchw", "tensortransform", "subtensoropwithcast"];

fn has_part(label: &Label, parts: &[&str]) -> bool {
    let name = label.short_name().map(|name| name.to_ascii_lowercase()).unwrap_or_default();
    parts.iter().any(|part| name.contains(part))
}

/// By label, whether its name has one of the parts.
fn named(case: &Case, parts: &[&str]) -> Result<Vec<bool>> {
    let is_named = |label: &Label| label.kind == Kind::Kernel && has_part(label, parts);
    try_collect(case.calls.work.labels.iter().map(|label| is_named(label)))
}

pub fn is_fallback(kernel: &Label) -> bool {
    FALLBACKS.iter().any(|(parts, _)| has_part(kernel, parts))
}

pub fn fallback_kernel(case: &mut Case) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for (parts, rule) in &FALLBACKS {
        let (is_fallback, mut saving) = (named(case, parts)?, Saving::default());
        let kernels = case
            .kernels
            .iter()
            .copied()
            .filter(|id| is_fallback[case.calls.work[*id].label as usize]);
        let (kernels, mut has_rates) = (try_collect(kernels)?, true);
        for &kernel in &kernels {
            let (call, time) = (case.calls.owner(kernel), case.kernel_time(kernel));
            let share = call
                .and_then(|call| Some(case.task(call).least()?.attainable()? / case.time(call)));
            has_rates &= share.is_some();
            saving.add(kernel, time * (1.0 - share.unwrap_or(0.25)).max(0.0))?;
            call.map_or(Ok(()), |call| saving.calls.try_push(call))?;
        }
        let longest = kernels.iter().copied().max_by_key(|id| case.calls.work[*id].span.length());
        let Some(longest) = longest.filter(|_| case.matters(&saving)) else { continue };
        let operator =
            case.calls.owner(longest).map(|call| format!(", run for {}", title(case.task(call))));
        let detail = format!(
            "It is a generic kernel{}. Such kernels take {} in {}.{}",
            operator.unwrap_or_default(),
            case.share(&saving),
            counted(kernels.len() as u64, "dispatch"),
            case.place(longest)?
        );
        let assumption =
            if has_rates { AT_GOOD_RATES } else { "a tuned kernel is four times as fast" };
        found.push(case.finding(rule, &name(case.label(longest)), detail, saving, assumption));
    }
    Ok(found)
}

/// A copy between tensors that differ only in the order of their dimensions in memory.
fn only_rearranges(task: &Task) -> bool {
    let [to, from] = &task.tensors[..] else { return false };
    let order = |tensor: &Tensor| {
        let sized = tensor
            .strides
            .as_ref()?
            .iter()
            .zip(&tensor.shape)
            .enumerate()
            .filter(|it| *it.1.1 > 1.0);
        let mut sized = Vec::from_iter(sized.map(|(at, (stride, _))| (*stride as u64, at)));
        sized.sort_unstable();
        sized.iter().all(|it| it.0 > 0).then(|| Vec::from_iter(sized.into_iter().map(|it| it.1)))
    };
    let is_alike = &*task.name == "aten::copy_" && to.shape == from.shape && to.kind == from.kind;
    is_alike && order(to).zip(order(from)).is_some_and(|(to, from)| to != from)
}

pub fn layout_changes(case: &mut Case) -> Result<Vec<Finding>> {
    static IN_CONVOLUTIONS: Rule = Rule::advice(
        "layout_changes",
        "The library's kernels want the channels last, so it converts each tensor there and back. Keep \
         the model and its inputs in memory_format=torch.channels_last. On ROCm, also set PYTORCH_MIOPEN_SUGGEST_NHWC=1.",
    );
    static COPIES: Rule = Rule::advice(
        "layout_changes",
        "contiguous() and reshape() copy a tensor that was transposed or permuted. Keep one layout from \
         operator to operator, or let torch.compile fold the copy into its neighbour.",
    );
    let (rearranges, mut inside, mut copies) =
        (named(case, &REARRANGING)?, Saving::default(), Saving::default());
    for &call in &case.open {
        let (task, is_copy) = (case.task(call), only_rearranges(case.task(call)));
        let saving = if is_copy { &mut copies } else { &mut inside };
        let is_extra = |id: &u32| {
            is_copy
                || (task.family == Family::Convolution
                    && rearranges[case.calls.work[*id].label as usize])
        };
        for kernel in case.kernels_of(call).filter(is_extra) {
            saving.add(kernel, case.kernel_time(kernel))?;
            saving.calls.try_push(call)?;
        }
    }
    let mut found = Vec::new();
    let kinds = [
        (&IN_CONVOLUTIONS, inside, "Transposes and casts inside convolutions"),
        (&COPIES, copies, "Copies that only rearrange a tensor"),
    ];
    for (rule, saving, what) in kinds {
        let Some(call) = case.largest(&saving).filter(|_| case.matters(&saving)) else { continue };
        let detail = format!(
            "{what}, such as this one, take {}.{}",
            case.share(&saving),
            case.place_of(&saving)?
        );
        found.push(case.finding(
            rule,
            &title(case.task(call)),
            detail,
            saving,
            "those kernels are gone",
        ));
    }
    Ok(found)
}
