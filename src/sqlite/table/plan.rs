//! Which of a query's constraints a table takes, and what that costs.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::request::Memo;
use super::term::{Operator, Role, Term};
use super::{Description, Request, Type, cost, identity};
use crate::base::error::{Result, bail};
use crate::sqlite::Value;

/// A constraint that SQLite offers.
pub struct Offer {
    pub column: usize,
    pub operator: Operator,
    pub is_usable: bool,
    pub is_binary: bool,
    /// Whether its value is written in the query. Hosts before 3.38 do not tell.
    pub is_literal: bool,
}

/// Some of a plan's terms, with a bit for each.
pub type Terms = u8;
/// Any more are left to SQLite.
pub const MOST_TERMS: usize = Terms::BITS as usize;

/// What travels from planning to scanning, as JSON that `EXPLAIN QUERY PLAN` shows.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The columns that the query uses, in order.
    pub used: Vec<usize>,
    /// The columns of the arguments that are given. Their values come before those of the terms.
    pub arguments: Vec<usize>,
    pub terms: Vec<Term>,
    /// The term that is an equality on the partition column.
    pub partition: Option<usize>,
    /// The terms on ids and times.
    pub selective: Terms,
    /// The equalities of an id with something other than a literal.
    pub joined_ids: Terms,
    /// The arguments for which the query expects a NULL.
    nullable: Vec<usize>,
}

pub struct Choice {
    pub plan: Plan,
    /// The offers that are taken, in order: the arguments, then the terms.
    pub offers: Vec<usize>,
    pub cost: f64,
    pub rows: i64,
}

fn is_used(used: u64, column: usize) -> bool {
    used >> column.min(63) & 1 == 1
}

/// SQLite's mask of the columns that a query uses, in our numbering.
fn renumbered(used: u64, table: &Description) -> u64 {
    let declared = 0..table.columns.len() + table.arguments.len();
    let bits = declared.filter(|column| is_used(used, *column));
    bits.fold(0, |mask, column| mask | 1 << table.renumber(column).min(63))
}

/// Chooses a plan, or none if an argument's value is not yet known in this join order.
pub fn choose(table: &Description, offers: &[Offer], used: u64) -> Result<Option<Choice>> {
    let used = renumbered(used, table);
    let mut taken = Vec::new();
    let mut penalty = 1.0;
    for (column, argument) in (table.columns.len()..).zip(&table.arguments) {
        let on_argument = || offers.iter().enumerate().filter(|(_, offer)| offer.column == column);
        let gives_value = |offer: &Offer| offer.operator.is_equality();
        if on_argument().any(|(_, offer)| !gives_value(offer) && offer.operator != Operator::IsNull)
        {
            bail!(
                "{0} is an argument, so only = and IS apply to it; write {0} = value",
                argument.name
            );
        }
        match on_argument().find(|(_, offer)| offer.is_usable && gives_value(offer)) {
            Some((index, _)) => taken.push(index),
            None if on_argument().any(|(_, offer)| gives_value(offer)) => return Ok(None),
            // Its value is probably in the branches of an OR, which must then be scanned apart.
            None if is_used(used, column) && on_argument().count() == 0 => penalty *= 1e15,
            None => {}
        }
    }
    let arguments = taken.iter().map(|&index| offers[index].column).collect();
    let expects_null = |(index, offer): &(usize, &Offer)| match offer.operator {
        Operator::Is => taken.contains(index),
        operator => operator == Operator::IsNull,
    };
    let nullable =
        offers.iter().enumerate().filter(expects_null).map(|(_, offer)| offer.column).collect();
    let (places, terms): (Vec<_>, Vec<_>) = terms(table, offers).into_iter().unzip();
    taken.extend(places);
    let those = |is_one: fn(&Term) -> bool| {
        terms.iter().rev().fold(0, |set: Terms, term| set << 1 | Terms::from(is_one(term)))
    };
    let is_needed =
        |column: &usize| is_used(used, *column) || terms.iter().any(|term| term.column == *column);
    let (cost, rows) = cost::estimate(table, &terms);
    let plan = Plan {
        used: (0..table.columns.len()).filter(is_needed).collect(),
        arguments,
        partition: terms.iter().position(|term| is_partition(table, term)),
        selective: those(|term| term.role >= Role::Time),
        joined_ids: those(|it| it.role == Role::Id && it.operator.is_equality() && !it.is_literal),
        terms,
        nullable,
    };
    Ok(Some(Choice { plan, offers: taken, cost: cost * penalty, rows }))
}

fn is_partition(table: &Description, term: &Term) -> bool {
    term.operator.is_equality() && table.partition == Some(table.columns[term.column].name)
}

/// The offers that can narrow a scan, each with its place among all.
fn terms(table: &Description, offers: &[Offer]) -> Vec<(usize, Term)> {
    let term = |(place, offer): (usize, &Offer)| {
        let Offer { column, operator, is_literal, .. } = *offer;
        let heading = table.columns.get(column).filter(|_| offer.is_usable)?;
        let is_taken = match (heading.kind, operator) {
            (_, Operator::IsNull | Operator::Other) => false,
            (Type::Text, _) => offer.is_binary,
            (Type::Integer | Type::Real, _) => true,
        };
        let (kind, role) = (heading.kind, Role::of(heading.name));
        is_taken.then_some((place, Term { column, kind, role, operator, is_literal }))
    };
    let mut terms: Vec<_> = offers.iter().enumerate().filter_map(term).collect();
    terms
        .sort_by_key(|(_, term)| (!is_partition(table, term), term.is_literal, Reverse(term.role)));
    terms.truncate(MOST_TERMS);
    terms
}

impl Plan {
    /// The request for all rows with these arguments.
    pub fn request(&self, table: &Description, given: &[Value<'static>], memo: Memo) -> Request {
        let mut arguments: Vec<_> =
            table.arguments.iter().map(|argument| (argument.name, Value::Null)).collect();
        for (column, value) in self.arguments.iter().zip(given) {
            arguments[column - table.columns.len()].1 = value.clone();
        }
        Request {
            table: table.name,
            memo,
            identity: identity(&arguments),
            arguments,
            constraints: Vec::new(),
            used: self.used.iter().map(|&column| table.columns[column].name).collect(),
            nullable: self.nullable.clone(),
        }
    }
}
