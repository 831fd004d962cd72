//! What SQLite's planner is told that a scan costs.
//!
//! Planning reads no trace, so the sizes are typical ones. Every table of a join is made once in
//! any order, and what an order decides is the number of lookups and of the rows that they find.

use super::Description;
use super::term::{Operator, Role, Term};

const STREAMED_ROWS: f64 = 1e6;
const LISTED_ROWS: f64 = 100.0;
/// A kept row against a streamed one, so that the larger table becomes the outer loop.
const KEEPING: f64 = 4.0;
/// The share of rows between two times, which are mostly those of another event.
const BETWEEN_TIMES: f64 = 1e-4;
const ONE_SIDED: f64 = 0.4;

/// The share of a table's rows that meet these terms.
fn share<'a>(table: &Description, terms: impl Iterator<Item = &'a Term> + Clone) -> f64 {
    // A table's first id is its own, and the others refer to rows that many may share.
    let own_id = table.columns.iter().position(|column| Role::of(column.name) == Role::Id);
    let of_term = |term: &Term| match term.role {
        _ if !term.operator.is_equality() => ONE_SIDED,
        Role::Group => 1.0 / 8.0,
        Role::Other => 1.0 / 100.0,
        Role::Id if Some(term.column) == own_id => 8.0 / STREAMED_ROWS,
        Role::Id | Role::Time => 16.0 / STREAMED_ROWS,
    };
    let limits_time = |operator| {
        let is_limit = |term: &Term| term.role == Role::Time && term.operator == operator;
        terms.clone().any(|term| is_limit(term) && !term.is_literal)
    };
    let is_between = limits_time(Operator::AtLeast) && limits_time(Operator::AtMost);
    terms.map(of_term).product::<f64>() * if is_between { BETWEEN_TIMES } else { 1.0 }
}

/// The cost of one scan, and the number of its rows.
pub fn estimate(table: &Description, terms: &[Term]) -> (f64, i64) {
    let (size, keeping) =
        if table.is_streamed { (STREAMED_ROWS, KEEPING) } else { (LISTED_ROWS, 1.0) };
    let rows = (size * share(table, terms.iter())).max(1.0);
    // Each term lowers the cost of a whole scan, but never to half: one scan beats one for each
    // branch of an OR.
    let whole = size * (1.0 - terms.len().min(7) as f64 / 16.0);
    let is_lookup = terms.iter().any(|term| !term.is_literal);
    let cost = if is_lookup { whole.min(keeping * rows + 1.0) } else { whole };
    (cost, rows.round() as i64)
}
