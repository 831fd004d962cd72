//! Attention: two products for each pair of a query and a key that it sees.

use super::catalog::Model;
use super::cost::Cost;
use super::inputs::{Inputs, Tensor};

/// Of all requests of a server's step.
#[derive(Clone, Copy)]
pub struct Lengths {
    queries: f64,
    keys: f64,
    pairs: f64,
}

impl Lengths {
    /// From vLLM's `execute_32_context_0(sq0sk0sqsq0sqsk0)_generation_32(sq32sk55086sqsq32sqsk55086)`,
    /// which sums the lengths of queries and keys, and their products.
    pub fn of_marker(name: &str) -> Option<Self> {
        let sums = |part: &str| {
            let (_, rest) = name.strip_prefix("execute_")?.split_once(part)?;
            let text = rest.split_once("(sq")?.1.split_once(')')?.0;
            let (queries, text) = text.split_once("sk")?;
            let (keys, text) = text.split_once("sqsq")?;
            let (squares, pairs) = text.split_once("sqsk")?;
            let numbers = [queries, keys, squares, pairs].map(|it| it.parse::<u64>().ok());
            Some([numbers[0]?, numbers[1]?, numbers[2]?, numbers[3]?].map(|it| it as f64))
        };
        let (context, generation) = (sums("context_")?, sums("generation_")?);
        Some(Self {
            queries: context[0] + generation[0],
            keys: context[1] + generation[1],
            pairs: context[3] - context[2] / 2.0 + generation[3],
        })
    }
}

/// The queries, keys and values are at `q` and after it.
struct Heads {
    tensors: [Tensor; 3],
    of_queries: f64,
    of_keys: f64,
}

impl Heads {
    /// `back` counts from the last dimension to that of the heads.
    fn of(model: &Model, inputs: &Inputs, back: usize) -> Option<Self> {
        let at = model.number("q")?;
        let tensors = [inputs.tensor(at)?, inputs.tensor(at + 1)?, inputs.tensor(at + 2)?];
        let heads = |of: usize| tensors[of].shape.iter().rev().nth(back).copied();
        let (of_queries, of_keys) = (heads(0)?, heads(1)?);
        let fits = tensors.iter().all(|it| it.shape.len() >= 3)
            && tensors[0].shape.last() == tensors[1].shape.last()
            && of_queries % of_keys == 0.0;
        fits.then_some(Self { tensors, of_queries, of_keys })
    }

    fn cost(&self, lengths: Lengths, is_backward: bool) -> Cost {
        let [q, k, v] = &self.tensors;
        let (depth, value_depth) = (q.shape[q.shape.len() - 1], v.shape[v.shape.len() - 1]);
        // The backward pass computes the scores again, and four more products.
        let (depths, times) = match is_backward {
            true => (3.0 * depth + 2.0 * value_depth, 2.0),
            false => (depth + value_depth, 1.0),
        };
        let of_queries = lengths.queries * self.of_queries * (times * depth + value_depth);
        let of_keys = lengths.keys * self.of_keys * times * (depth + value_depth);
        let sizes = q.element_bytes().zip(k.element_bytes());
        Cost {
            flops: Some(2.0 * self.of_queries * lengths.pairs * depths),
            bytes: sizes.map(|sizes| of_queries * sizes.0 + of_keys * sizes.1),
            kind: q.kind,
            ..Cost::default()
        }
    }
}

/// The number of sequences, and the queries and keys of each.
fn sequences(model: &Model, inputs: &Inputs, [q, k, _]: &[Tensor; 3]) -> Option<[f64; 3]> {
    let Some(offsets) = model.number("offsets").and_then(|at| inputs.tensor(at)) else {
        let back = if model.has("heads_first") { 2 } else { 3 };
        let length = |it: &Tensor| it.shape.get(it.shape.len().checked_sub(back)?).copied();
        let is_whole = q.shape.len() == k.shape.len() && (back == 2 || q.shape.len() == 4);
        let count = q.shape.iter().rev().skip(3).product();
        return is_whole.then_some([count, length(q)?, length(k)?]);
    };
    // Their lengths are in a tensor, so they are only known if all are the longest.
    let (count, longest) = (offsets.elements() - 1.0, model.number("longest")?);
    let (queries, keys) = (inputs.value(longest)?, inputs.value(longest + 1)?);
    let tokens = |it: &Tensor| it.shape.iter().rev().skip(2).product::<f64>();
    match count == 1.0 {
        true if model.has("cached") => Some([1.0, tokens(q), keys]),
        true => Some([1.0, tokens(q), tokens(k)]),
        false if model.has("cached") => None,
        false => (tokens(q) == count * queries && tokens(k) == count * keys)
            .then_some([count, queries, keys]),
    }
}

/// The layout is [batch, sequence, heads, depth] unless `heads_first`. Sequences of several lengths
/// have `offsets` and the two `longest`. Keys that are `cached` lie in a larger pool. `window` is
/// how far back a query sees.
pub fn attention(model: &Model, inputs: &Inputs) -> Option<Cost> {
    let heads = Heads::of(model, inputs, if model.has("heads_first") { 2 } else { 1 })?;
    let [count, queries, keys] = sequences(model, inputs, &heads.tensors)?;
    let window = model.number("window").and_then(|at| inputs.value(at));
    let window = window.filter(|window| (0.0..keys).contains(window));
    let pairs = match (inputs.value(model.number("causal")?)? != 0.0, window) {
        (true, None) => queries * keys - queries.min(keys).powi(2) / 2.0,
        (true, Some(window)) => queries * window - (window + queries - keys).max(0.0).powi(2) / 2.0,
        (false, None) => queries * keys,
        (false, Some(_)) => return None,
    };
    let lengths = Lengths { queries: count * queries, keys: count * keys, pairs: count * pairs };
    let cost = heads.cost(lengths, model.has("backward"));
    let mask = model.number("mask").and_then(|at| inputs.tensor(at)?.bytes()).unwrap_or(0.0);
    Some(Cost { bytes: cost.bytes.map(|bytes| bytes + mask), ..cost })
}

/// Its keys and values are only the new ones, and the cache is taken to have their type.
pub fn paged(model: &Model, inputs: &Inputs, lengths: Lengths) -> Option<Cost> {
    Some(Heads::of(model, inputs, 1)?.cost(lengths, false))
}
