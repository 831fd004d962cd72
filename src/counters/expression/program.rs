//! An expression with its derived counters expanded, ready to be evaluated many times.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Expression, Reduction, Values};
use crate::base::error::{Error, Result, bail};
use crate::base::{limits, text};
use crate::device::blocks::{self, Axes, Dimension};

/// What the names of an expression mean.
pub trait Scope {
    /// The number of the input that gives this part of the expression, if one does.
    fn input(&mut self, expression: &Expression) -> Result<Option<usize>>;
    /// What a derived counter or a constant stands for.
    fn meaning(&mut self, name: &str) -> Result<Option<Expression>>;
    /// The error for a name, or an accumulated name, that is neither.
    fn missing(&mut self, name: &str) -> Error;
}

pub struct Program(Expression);

/// What an expression needs of an input's instances, beyond their sum.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Their maximum, minimum or mean.
    Typical,
    /// Which is which.
    Coordinates,
}

struct Binder<'a> {
    scope: &'a mut dyn Scope,
    /// The derived counters that are being expanded.
    path: Vec<Arc<str>>,
    terms: usize,
}

impl Binder<'_> {
    fn bind(&mut self, expression: &Expression, depth: usize) -> Result<Expression> {
        self.terms += 1;
        if depth > limits::EXPANDED_DEPTH || self.terms > limits::EXPANDED_TERMS {
            let (levels, terms) = (limits::EXPANDED_DEPTH, limits::EXPANDED_TERMS);
            bail!(
                "with its derived counters expanded, the expression exceeds the limit of \
                    {levels} levels or {terms} terms"
            );
        }
        if let Some(slot) = self.scope.input(expression)? {
            return Ok(Expression::Input(slot));
        }
        let mut inner = |operand: &Expression| self.bind(operand, depth + 1);
        Ok(match expression {
            Expression::Number(_) | Expression::Input(_) => expression.clone(),
            Expression::Name(name) => self.write_out(name, depth)?,
            Expression::Accumulate(..) => return Err(self.scope.missing(&expression.to_string())),
            Expression::Chain(first, rest) => {
                let first = inner(first)?.into();
                Expression::Chain(
                    first,
                    rest.iter()
                        .map(|(operator, operand)| Ok((*operator, inner(operand)?)))
                        .collect::<Result<_>>()?,
                )
            }
            Expression::Reduce(operand, reduction, dimensions) => {
                Expression::Reduce(inner(operand)?.into(), *reduction, dimensions.clone())
            }
            Expression::Select(operand, selector) => {
                self.terms += selector.iter().map(|(_, indices)| indices.len() / 16).sum::<usize>();
                Expression::Select(self.bind(operand, depth + 1)?.into(), selector.clone())
            }
        })
    }

    fn write_out(&mut self, name: &Arc<str>, depth: usize) -> Result<Expression> {
        if let Some(start) = self.path.iter().position(|outer| outer == name) {
            bail!(
                "the definitions form a cycle: {}; correct one of them",
                text::list(self.path[start..].iter().chain([name])).replace(", ", " -> ")
            );
        }
        let Some(meaning) = self.scope.meaning(name)? else {
            let missing = self.scope.missing(name);
            return Err(self.path.first().map_or(missing.clone(), |outer| {
                missing.within(format!("in {}", text::quote(outer)))
            }));
        };
        self.path.push(name.clone());
        let bound = self.bind(&meaning, depth + 1);
        self.path.pop();
        bound
    }
}

impl Program {
    pub fn bind(expression: &Expression, scope: &mut dyn Scope) -> Result<Self> {
        Binder { scope, path: Vec::new(), terms: 0 }.bind(expression, 0).map(Self)
    }

    /// The result, or None if an input that it needs is None.
    pub fn evaluate(&self, inputs: &[Option<&Values>]) -> Result<Option<Values>> {
        Ok(evaluate(&self.0, inputs)?.map(Cow::into_owned))
    }

    /// The inputs whose sum cannot stand in for their separate values, each with what is needed.
    pub fn inputs_by_instance(&self) -> Vec<(usize, Need)> {
        let (mut slots, mut waiting) = (Vec::new(), vec![(&self.0, None)]);
        while let Some((expression, need)) = waiting.pop() {
            match expression {
                Expression::Input(slot) => slots.extend(need.map(|need| (*slot, need))),
                Expression::Chain(first, rest) => {
                    waiting.push((first, need));
                    waiting.extend(rest.iter().map(|(_, operand)| (operand, need)));
                }
                Expression::Reduce(operand, reduction, dimensions) if dimensions.is_empty() => {
                    waiting.push((operand, (*reduction != Reduction::Sum).then_some(Need::Typical)))
                }
                Expression::Reduce(operand, ..) | Expression::Select(operand, _) => {
                    waiting.push((operand, Some(Need::Coordinates)))
                }
                _ => {}
            }
        }
        slots
    }

    /// The dimensions of the result, given those of the inputs. None if any that matter are
    /// unknown.
    pub fn axes(&self, inputs: &[Option<Axes>]) -> Option<Axes> {
        axes(&self.0, inputs)
    }
}

fn evaluate<'a>(
    expression: &Expression,
    inputs: &[Option<&'a Values>],
) -> Result<Option<Cow<'a, Values>>> {
    let values = match expression {
        Expression::Number(number) => Some(Values::One(*number)),
        Expression::Input(slot) => return Ok(inputs[*slot].map(Cow::Borrowed)),
        Expression::Chain(first, rest) => {
            let mut result = evaluate(first, inputs)?;
            for (operator, operand) in rest.iter() {
                let operands = result.zip(evaluate(operand, inputs)?);
                result = operands
                    .map(|(left, right)| left.combine(*operator, &right).map(Cow::Owned))
                    .transpose()?;
            }
            return Ok(result);
        }
        Expression::Reduce(operand, reduction, dimensions) => evaluate(operand, inputs)?
            .map(|values| values.reduce(*reduction, dimensions))
            .transpose()?,
        Expression::Select(operand, selector) => {
            evaluate(operand, inputs)?.map(|values| values.select(selector)).transpose()?
        }
        Expression::Name(_) | Expression::Accumulate(..) => unreachable!("binding leaves no names"),
    };
    Ok(values.map(Cow::Owned))
}

fn axes(expression: &Expression, inputs: &[Option<Axes>]) -> Option<Axes> {
    let mut axes = match expression {
        Expression::Input(slot) => inputs[*slot].clone()?,
        Expression::Chain(first, rest) => {
            rest.iter().try_fold(axes(first, inputs)?, |left, (_, operand)| {
                // The operand with more values, then with more dimensions, then the right one.
                Some(std::cmp::max_by_key(left, axes(operand, inputs)?, |axes| {
                    (blocks::size(axes), axes.len())
                }))
            })?
        }
        Expression::Reduce(operand, _, dimensions) if !dimensions.is_empty() => {
            axes(operand, inputs)?
                .into_iter()
                .filter(|(dimension, _)| !dimensions.contains(dimension))
                .collect()
        }
        Expression::Select(operand, selector) => {
            super::values::selected_axes(&axes(operand, inputs)?, selector)
        }
        _ => Axes::new(),
    };
    if axes.is_empty() {
        axes.push((Dimension::Instance, 1));
    }
    Some(axes)
}
