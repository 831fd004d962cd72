//! The FLOPs and bytes of one call of an operator, from its inputs. `models.txt` lists the operators.

mod attention;
mod catalog;
mod cost;
mod inputs;
mod products;
mod traffic;

pub use self::attention::Lengths;
pub use self::catalog::{Family, Model};
pub use self::cost::Cost;
pub use self::inputs::{Inputs, Tensor};

/// `family` is that of its kernel, and counts for an operator with no model.
pub fn cost(name: &str, family: Family, inputs: &Inputs, lengths: Option<Lengths>) -> Cost {
    let cost = match Model::of(name) {
        _ if inputs.is_absurd() => None,
        Some(model) => by_formula(model, name, inputs, lengths),
        None if family.is_memory_bound() && !name.starts_with("aten::") => {
            traffic::each_once(inputs)
        }
        None => None,
    };
    let cost = cost.unwrap_or_default();
    let sane = |figure: Option<f64>| {
        figure.filter(|it| (0.0..i64::MAX as f64).contains(it)).map(f64::round)
    };
    Cost { flops: sane(cost.flops), bytes: sane(cost.bytes), ..cost }
}

fn by_formula(
    model: &Model,
    name: &str,
    inputs: &Inputs,
    lengths: Option<Lengths>,
) -> Option<Cost> {
    match model.formula {
        "product" => products::product(model, inputs),
        "convolution" => products::convolution(model, inputs),
        "convolution_backward" => products::convolution_backward(model, inputs),
        "attention" => attention::attention(model, inputs),
        "paged" => attention::paged(model, inputs, lengths?),
        "move" => traffic::moves(model, inputs),
        "map" => traffic::map(model, inputs, name.ends_with('_')),
        "reduce" => traffic::reduce(model, inputs),
        "rows" => traffic::rows(model, inputs),
        "table_gradient" => traffic::table_gradient(model, inputs),
        "lists" => traffic::lists(model, inputs, model.family == Family::Copy),
        "resize" => traffic::resize(model, inputs),
        // As in `avg_pool2d`.
        "pool" => {
            traffic::pool(model, inputs, name.chars().find_map(|it| it.to_digit(10))? as usize)
        }
        _ => None,
    }
}
