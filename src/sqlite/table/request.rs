//! What one scan of a table is asked for.

use std::any::Any;
use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::Type;
use super::key::{Bound, number_in};
use super::term::{Operator, Term};
use crate::base::error::Result;
use crate::sqlite::Value;

/// What a table remembers from one scan of a cursor to the next. Its clones share one value.
/// It ends with the cursor, and so with the statement's run.
#[derive(Clone, Default)]
pub struct Memo(Rc<RefCell<Option<Rc<dyn Any>>>>);

impl Memo {
    pub fn get<T: 'static>(&self) -> Option<Rc<T>> {
        self.0.borrow().clone()?.downcast().ok()
    }

    pub fn set(&self, value: Rc<dyn Any>) {
        self.0.replace(Some(value));
    }
}

#[derive(Clone, Default)]
pub struct Request {
    pub table: &'static str,
    /// The same in all scans of one cursor, and of those that take over from it.
    pub memo: Memo,
    pub(super) arguments: Vec<(&'static str, Value<'static>)>,
    /// A hash of the arguments.
    pub(super) identity: u64,
    pub(super) constraints: Vec<(&'static str, Operator, Value<'static>)>,
    pub(super) used: Vec<&'static str>,
    /// The columns for which the query expects a NULL.
    pub(super) nullable: Vec<usize>,
}

impl Request {
    /// An argument, or NULL if it was left out.
    pub fn argument(&self, name: &str) -> &Value<'static> {
        let given = self.arguments.iter().find(|(argument, _)| *argument == name);
        given.map_or(&Value::Null, |(_, value)| value)
    }

    /// A text argument, if it was given.
    pub fn text(&self, name: &str) -> Result<Option<&str>> {
        self.argument(name).text(name)
    }

    /// Whether the query reads any of these columns.
    pub fn uses(&self, columns: &[&str]) -> bool {
        columns.iter().any(|column| self.used.contains(column))
    }

    /// Adds a constraint, if every value with the same bound would give the same rows.
    pub(super) fn constrain(
        &mut self,
        name: &'static str,
        term: &Term,
        bound: Bound,
        value: Value,
    ) {
        let value = match (term.kind, bound, value) {
            (Type::Integer, Bound::Key(key), _) => Value::Integer(key),
            (Type::Text, _, Value::Text(text)) if number_in(&text).is_none() => {
                text.into_owned().into()
            }
            _ => return,
        };
        let operator = if term.operator.is_equality() { Operator::Equal } else { term.operator };
        self.constraints.push((name, operator, value));
    }

    fn equality(&self, column: &str) -> Option<&Value<'static>> {
        let mut constraints = self.constraints.iter();
        let found =
            constraints.find(|(name, operator, _)| *name == column && *operator == Operator::Equal);
        found.map(|(_, _, value)| value)
    }

    /// The text that a column must equal, if the query says so.
    pub fn required_text(&self, column: &str) -> Option<&str> {
        self.equality(column)?.text(column).ok()?
    }

    /// The integer that a column must equal, if the query says so.
    pub fn required_integer(&self, column: &str) -> Option<i64> {
        self.equality(column)?.integer(column).ok()?
    }

    /// A range that holds every value that the query accepts in an integer column.
    pub fn required_range(&self, column: &str) -> RangeInclusive<i64> {
        let (mut least, mut most) = (i64::MIN, i64::MAX);
        for (name, operator, value) in &self.constraints {
            if let (true, Value::Integer(bound)) = (*name == column, value) {
                if *operator != Operator::AtMost {
                    least = least.max(*bound);
                }
                if *operator != Operator::AtLeast {
                    most = most.min(*bound);
                }
            }
        }
        least..=most
    }
}
