//! One expression, evaluated on the `values` of many rows.

use std::sync::Arc;

use foldhash::HashMap;

use super::Catalog;
use super::expression::{Expression, Program, Scope, Values};
use super::inputs::Inputs;
use crate::base::error::{Error, Result, bail, error};
use crate::base::text;

/// Gives the device's counters. It is called only if a name is not among the values.
pub type CatalogSource<'a> = &'a mut dyn FnMut() -> Result<Arc<Catalog>>;

/// An expression, bound to the names that the last row had.
pub struct Evaluator {
    expression: Expression,
    bound: Option<Bound>,
}

struct Bound {
    names: Vec<String>,
    /// The position among the names of each input.
    positions: Vec<usize>,
    program: Program,
}

struct Given<'a> {
    by_name: HashMap<String, usize>,
    positions: Vec<usize>,
    catalog: CatalogSource<'a>,
}

impl Scope for Given<'_> {
    fn input(&mut self, expression: &Expression) -> Result<Option<usize>> {
        let is_name = matches!(expression, Expression::Name(_) | Expression::Accumulate(..));
        let Some(&position) = is_name.then(|| self.by_name.get(&expression.to_string())).flatten()
        else {
            return Ok(None);
        };
        Ok(Some(self.positions.iter().position(|known| *known == position).unwrap_or_else(|| {
            self.positions.push(position);
            self.positions.len() - 1
        })))
    }

    fn meaning(&mut self, name: &str) -> Result<Option<Expression>> {
        let catalog = (self.catalog)();
        let near = |given: &Self| text::suggest(name, given.by_name.keys().map(String::as_str));
        catalog
            .map_err(|error| {
                error.within(format!("{} is not in values{}", text::quote(name), near(self)))
            })?
            .meaning(name)
    }

    fn missing(&mut self, name: &str) -> Error {
        let near = text::suggest(name, self.by_name.keys().map(String::as_str));
        match (self.catalog)() {
            Ok(catalog) if !catalog.knows(name) && !name.ends_with(')') => {
                catalog.unknown(name).within(format!("it is not in values{near}"))
            }
            _ => error!("expected a value for {}{near}; add it to values", text::quote(name)),
        }
    }
}

impl Evaluator {
    pub fn new(expression: &str) -> Result<Self> {
        Ok(Self { expression: Expression::parse(expression)?, bound: None })
    }

    /// Makes the next row bind again, because its device differs.
    pub fn forget_device(&mut self) {
        self.bound = None;
    }

    pub fn evaluate(&mut self, inputs: &Inputs, catalog: CatalogSource) -> Result<Option<Values>> {
        let names = || inputs.0.iter().map(|(name, _)| &**name);
        let bound = match self.bound.take().filter(|bound| names().eq(&bound.names)) {
            Some(bound) => bound,
            None => self.bind(names().map(String::from).collect(), catalog)?,
        };
        let bound = self.bound.insert(bound);
        let values = bound
            .positions
            .iter()
            .map(|position| inputs.values(*position))
            .collect::<Result<Vec<_>>>()?;
        bound.program.evaluate(&values.iter().map(Option::as_ref).collect::<Vec<_>>())
    }

    fn bind(&self, names: Vec<String>, catalog: CatalogSource) -> Result<Bound> {
        let mut given = Given { by_name: HashMap::default(), positions: Vec::new(), catalog };
        for (position, name) in names.iter().enumerate() {
            if given.by_name.insert(name.replace(' ', ""), position).is_some() {
                bail!(
                    "values has {} twice; group the rows so that each counter comes once",
                    text::quote(name)
                );
            }
        }
        let program = Program::bind(&self.expression, &mut given)?;
        Ok(Bound { names, positions: given.positions, program })
    }
}
