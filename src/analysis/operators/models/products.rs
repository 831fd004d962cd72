//! Matrix products and convolutions: a multiplication and an addition for each term, and no bias.

use super::catalog::Model;
use super::cost::Cost;
use super::inputs::{Inputs, Tensor, Type, broadcast};

fn bias_bytes(model: &Model, inputs: &Inputs) -> Option<f64> {
    model.number("bias").and_then(|at| inputs.tensor(at)).map_or(Some(0.0), |bias| bias.bytes())
}

/// The elements from one row of a matrix to the next.
fn row_length(matrix: &Tensor) -> Option<f64> {
    match (matrix.strides.as_deref(), &matrix.shape[..]) {
        (Some([.., rows, columns]), _) => Some(rows.max(*columns)),
        (None, [.., _, columns]) => Some(*columns),
        _ => None,
    }
}

/// By the rules of `torch.matmul`: either side may be a vector, and batches are broadcast.
///
/// The operands are at `a` and after it, or `swapped`. The second may be `transposed`, or `grouped`
/// into one matrix for each part of the first. `packed` bytes hold two numbers. The result's elements
/// have `size` bytes unless the input `type` says otherwise.
pub fn product(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let (first, is_swapped) = (model.number("a")?, model.has("swapped"));
    let a = inputs.tensor(first + usize::from(is_swapped))?;
    let b = inputs.tensor(first + usize::from(!is_swapped))?;
    let mut right = b.shape.clone();
    if model.has("transposed") {
        right.reverse();
    } else if model.has("grouped") && a.shape.len() == 2 && right.len() == 3 {
        right.remove(0);
    }
    let (left_batch, rows, inner) = match &a.shape[..] {
        [] => return None,
        [inner] => (&[][..], 1.0, *inner),
        [batch @ .., rows, inner] => (batch, *rows, *inner),
    };
    let (right_batch, columns) = match &right[..] {
        [size] if *size == inner => (&[][..], 1.0),
        [batch @ .., size, columns] if *size == inner => (batch, *columns),
        _ => return None,
    };
    let result = [broadcast(left_batch, right_batch)?, vec![rows, columns]].concat();
    let elements: f64 = result.iter().product();
    let kind = if model.has("packed") { Some(Type { name: "f6f4", bytes: 1 }) } else { a.kind };
    let numbers = if kind.is_some_and(|it| it.name == "f6f4") { 2.0 } else { 1.0 };
    // These are values of PyTorch's ScalarType.
    let size = match model.number("type").and_then(|at| inputs.value(at)) {
        Some(6.0) => Some(4.0),
        Some(23.0..=26.0) => Some(1.0),
        _ => model.number("size").map(|size| size as f64).or(a.element_bytes()),
    };
    let bytes = || Some(a.bytes()? + b.bytes()? + bias_bytes(model, inputs)? + elements * size?);
    Some(Cost {
        flops: Some(2.0 * elements * inner * numbers),
        bytes: bytes(),
        kind,
        result: Some(result),
        rows: [row_length(&a), row_length(&b), Some(columns)].into_iter().flatten().collect(),
    })
}

/// Each element of the side that is not spread out meets one filter.
fn convolution_flops(input: &Tensor, filters: &Tensor, outputs: f64, is_transposed: bool) -> f64 {
    let filter: f64 = filters.shape.iter().skip(1).product();
    2.0 * filter * if is_transposed { input.elements() } else { outputs }
}

/// The input is at `x`, and the filters follow. `more` is a transposed one's padding of its output.
pub fn convolution(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let (x, filters) = (inputs.tensor(model.number("x")?)?, inputs.tensor(model.number("x")? + 1)?);
    let ([batch, channels, sizes @ ..], [outer, inner, kernel @ ..]) =
        (&x.shape[..], &filters.shape[..])
    else {
        return None;
    };
    let setting = |name| inputs.for_each(model.number(name)?, kernel.len());
    let (stride, padding, dilation) =
        (setting("stride")?, setting("padding")?, setting("dilation")?);
    let is_transposed = model.number("transposed").map_or(Some(0.0), |at| inputs.value(at))? != 0.0;
    let (groups, more) = (inputs.value(model.number("groups")?)?, setting("more"));
    let (taken, given) =
        if is_transposed { (*outer, inner * groups) } else { (inner * groups, *outer) };
    if taken != *channels || sizes.len() != kernel.len() {
        return None;
    }
    let mut outputs = batch * given;
    for (at, size) in sizes.iter().enumerate() {
        let reach = dilation[at] * (kernel[at] - 1.0) + 1.0 - 2.0 * padding[at];
        let length = match is_transposed {
            true => (size - 1.0) * stride[at] + reach + more.as_ref()?[at],
            false => ((size - reach) / stride[at]).floor() + 1.0,
        };
        outputs *= Some(length).filter(|length| *length >= 1.0)?;
    }
    let bytes = || {
        Some(
            x.bytes()?
                + filters.bytes()?
                + bias_bytes(model, inputs)?
                + outputs * x.element_bytes()?,
        )
    };
    let flops = Some(convolution_flops(&x, &filters, outputs, is_transposed));
    Some(Cost { flops, bytes: bytes(), kind: x.kind, ..Cost::default() })
}

/// The gradient comes before `x`. `wanted` says whether the input and the filters get theirs.
pub fn convolution_backward(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let at = model.number("x")?;
    let (gradient, x, filters) =
        (inputs.tensor(at - 1)?, inputs.tensor(at)?, inputs.tensor(at + 1)?);
    let [of_x, of_filters, ..] = inputs.values(model.number("wanted")?)?[..] else { return None };
    let is_transposed = inputs.value(model.number("transposed")?)? != 0.0;
    if x.shape.len() < 3 || [&gradient, &filters].iter().any(|it| it.shape.len() != x.shape.len()) {
        return None;
    }
    let forward = convolution_flops(&x, &filters, gradient.elements(), is_transposed);
    // Either gradient reads the other tensor, and writes one like its own.
    let bytes = || {
        Some(gradient.bytes()? + (of_x + of_filters) * (x.full_bytes()? + filters.full_bytes()?))
    };
    Some(Cost {
        flops: Some((of_x + of_filters) * forward),
        bytes: bytes(),
        kind: x.kind,
        ..Cost::default()
    })
}
