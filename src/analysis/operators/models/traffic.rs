//! Operators whose cost is their bytes: every input read once, and every result written once.

use super::catalog::Model;
use super::cost::Cost;
use super::inputs::{Inputs, Tensor, broadcast};

/// A tensor that is so many times the next largest may be a table, of which only a part is read.
const MUCH_LARGER: f64 = 8.0;

fn bytes_of(tensors: impl IntoIterator<Item = Tensor>) -> Option<f64> {
    tensors.into_iter().map(|it| it.bytes()).sum()
}

/// It `reads` some inputs, all by default or none if `blind`, and `writes` results like some.
pub fn moves(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let read = match model.numbers("reads") {
        _ if model.has("blind") => Vec::new(),
        Some(places) => places.into_iter().filter_map(|at| inputs.tensor(at)).collect(),
        None => inputs.tensors().collect(),
    };
    let written =
        model.numbers("writes").unwrap_or_default().into_iter().map(|at| inputs.tensor(at));
    let written: Vec<_> = written.collect::<Option<_>>()?;
    let written_bytes: Option<f64> = written.iter().map(Tensor::full_bytes).sum();
    let is_known = !(read.is_empty() && written.is_empty());
    let bytes = bytes_of(read).zip(written_bytes).filter(|_| is_known).map(|(a, b)| a + b);
    Some(Cost::moving(bytes, written.into_iter().next().map(|it| it.shape)))
}

/// Its first `operands` are broadcast, and a tensor after them takes the result. That may be `boolean`,
/// or come with a `mask`.
pub fn map(model: &Model, inputs: &Inputs, is_in_place: bool) -> Option<Cost> {
    let count = model.number("operands")?;
    let read = Vec::from_iter((0..count).filter_map(|at| inputs.tensor(at)));
    let shape = read.iter().try_fold(Vec::new(), |shape, it| broadcast(&shape, &it.shape))?;
    // A float beats an integer, and then a tensor with dimensions one without.
    let rank =
        |it: &&Tensor| it.kind.map(|kind| (kind.is_float(), !it.shape.is_empty(), kind.bytes));
    let given = (count..inputs.count()).find_map(|at| inputs.tensor(at));
    let like = if is_in_place {
        read.first()?
    } else {
        given.as_ref().or(read.iter().max_by_key(rank))?
    };
    let size = if model.has("boolean") { Some(1.0) } else { like.element_bytes() };
    let size = size.map(|size| size + f64::from(model.has("mask")));
    let bytes =
        bytes_of(read).zip(size).map(|(read, size)| read + size * shape.iter().product::<f64>());
    Some(Cost::moving(bytes, Some(shape)))
}

/// The dimensions are at `along`. With none, the result is one number.
pub fn reduce(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let x = inputs.tensor(0)?;
    // The maximum of two tensors has the same name.
    if inputs.tensor(1).is_some_and(|other| other.shape == x.shape && !x.shape.is_empty()) {
        return None;
    }
    let along = inputs.values(model.number("along")?).filter(|all| !all.is_empty());
    let is_reduced = |at: usize| {
        let counts = [at as f64, at as f64 - x.shape.len() as f64];
        along.as_ref().is_none_or(|all| all.iter().any(|it| counts.contains(it)))
    };
    let shape =
        Vec::from_iter((0..x.shape.len()).map(|at| if is_reduced(at) { 1.0 } else { x.shape[at] }));
    let result = Tensor { shape, strides: None, kind: x.kind };
    Some(Cost::moving(bytes_of([x, result.clone()]), Some(result.shape)))
}

/// It reads the rows of `table` that `index` names, `along` the first dimension by default, or
/// `single` elements.
pub fn rows(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let (table, index) =
        (inputs.tensor(model.number("table")?)?, inputs.tensor(model.number("index")?)?);
    let along = model.number("along").map_or(Some(0.0), |at| inputs.value(at))?;
    let count = *table.shape.get(along.rem_euclid(table.shape.len() as f64) as usize)?;
    let row = if model.has("single") { 1.0 } else { table.elements() / count };
    let written = index.elements() * row * table.element_bytes()?;
    Some(Cost::moving(Some(index.bytes()? + written.min(table.bytes()?) + written), None))
}

/// It writes a whole table of so many `rows`.
pub fn table_gradient(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let gradient = inputs.tensor(0)?;
    let row = gradient.shape.last()? * gradient.element_bytes()?;
    Some(Cost::moving(
        Some(bytes_of(inputs.tensors())? + inputs.value(model.number("rows")?)? * row),
        None,
    ))
}

/// It reads all its lists, and `writes` as much as so many of them, by default one.
pub fn lists(model: &Model, inputs: &Inputs, is_copy: bool) -> Option<Cost> {
    let first = bytes_of(inputs.list(0)?)?;
    let all = (0..inputs.count()).filter_map(|at| inputs.list(at)).flatten();
    let read = if is_copy { first } else { bytes_of(all)? };
    Some(Cost::moving(Some(read + model.number("writes").unwrap_or(1) as f64 * first), None))
}

/// Its last dimensions get new `sizes`.
fn resized(x: Tensor, sizes: &[f64], index_bytes: f64) -> Option<Cost> {
    let kept = x.shape.len().checked_sub(sizes.len()).filter(|_| !sizes.is_empty())?;
    let elements: f64 = x.shape[..kept].iter().chain(sizes).product();
    let bytes = x.bytes()? + elements * (x.element_bytes()? + index_bytes);
    sizes.iter().all(|size| *size >= 1.0).then(|| Cost::moving(Some(bytes), None))
}

pub fn resize(model: &Model, inputs: &Inputs) -> Option<Cost> {
    resized(inputs.tensor(0)?, &inputs.values(model.number("size")?)?, 0.0)
}

/// The stride and the padding follow the `kernel`. It may also write `indices`.
pub fn pool(model: &Model, inputs: &Inputs, dimensions: usize) -> Option<Cost> {
    let (x, at) = (inputs.tensor(0)?, model.number("kernel")?);
    let (kernel, padding) =
        (inputs.for_each(at, dimensions)?, inputs.for_each(at + 2, dimensions)?);
    let stride = inputs.for_each(at + 1, dimensions).unwrap_or_else(|| kernel.clone());
    let dilation = model
        .number("dilation")
        .map_or(Some(vec![1.0; dimensions]), |at| inputs.for_each(at, dimensions))?;
    let round = if inputs.value(model.number("ceiling")?)? != 0.0 { f64::ceil } else { f64::floor };
    let sizes = x.shape.get(x.shape.len().checked_sub(dimensions)?..)?.iter().enumerate().map(
        |(at, size)| {
            round((size + 2.0 * padding[at] - dilation[at] * (kernel[at] - 1.0) - 1.0) / stride[at])
                + 1.0
        },
    );
    let sizes = Vec::from_iter(sizes);
    resized(x, &sizes, if model.has("indices") { 8.0 } else { 0.0 })
}

/// An operator with no model, whose results are among its inputs, as those of custom ones mostly are.
pub fn each_once(inputs: &Inputs) -> Option<Cost> {
    let mut sizes: Vec<f64> = inputs.tensors().map(|it| it.bytes()).collect::<Option<_>>()?;
    sizes.sort_by(|a, b| b.total_cmp(a));
    let has_table = sizes.get(1).is_some_and(|next| sizes[0] > MUCH_LARGER * next);
    (!has_table && !sizes.is_empty()).then(|| Cost::moving(Some(sizes.iter().sum()), None))
}
