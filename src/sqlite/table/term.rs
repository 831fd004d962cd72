//! A constraint on a column, as planning and scanning both see it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Type {
    Integer,
    Real,
    Text,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Type::Integer => "INTEGER",
            Type::Real => "REAL",
            Type::Text => "TEXT",
        }
    }
}

/// What a column holds, from the fewest distinct values to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Group,
    Other,
    Time,
    Id,
}

impl Role {
    /// Columns are named alike in all tables.
    pub fn of(column: &str) -> Self {
        match column {
            "process" | "rank" | "pid" | "hostname" | "pass" | "agent" | "queue" | "stream"
            | "tid" | "kind" | "domain" | "depth" | "cause" => Role::Group,
            "time_ns" | "freed_ns" => Role::Time,
            _ if column.ends_with("start_ns") || column.ends_with("end_ns") => Role::Time,
            _ if column.ends_with("_id") => Role::Id,
            _ => Role::Other,
        }
    }
}

/// Strict comparisons are widened, since SQLite checks them again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Equal,
    AtLeast,
    AtMost,
    Is,
    IsNull,
    Other,
}

impl Operator {
    pub fn is_equality(self) -> bool {
        matches!(self, Operator::Equal | Operator::Is)
    }
}

/// A constraint on a column that a scan is given the value of.
#[derive(Serialize, Deserialize)]
pub struct Term {
    pub column: usize,
    pub kind: Type,
    pub role: Role,
    pub operator: Operator,
    pub is_literal: bool,
}
