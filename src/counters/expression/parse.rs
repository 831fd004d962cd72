//! A recursive-descent parser for expressions.

use std::sync::Arc;

use super::{Expression, Operator, Reduction, Resolution, Selector};
use crate::base::error::{Error, Result, bail, error};
use crate::base::{limits, text};
use crate::device::blocks::Dimension;

const REDUCTIONS: [(&str, Reduction); 5] = [
    ("sum", Reduction::Sum),
    ("avr", Reduction::Average),
    ("avg", Reduction::Average),
    ("min", Reduction::Min),
    ("max", Reduction::Max),
];
const RESOLUTIONS: [(&str, Option<Resolution>); 3] =
    [("NONE", None), ("LOW_RES", Some(Resolution::Low)), ("HIGH_RES", Some(Resolution::High))];

struct Parser<'a> {
    text: &'a str,
    /// What is left. It starts at a token.
    rest: &'a str,
    depth: usize,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > limits::EXPRESSION_BYTES {
            bail!(
                "expected an expression of at most {} bytes, but found {}; split it into \
                    derived counters",
                limits::EXPRESSION_BYTES,
                text.len()
            );
        }
        let mut parser = Parser { text, rest: text, depth: 0 };
        parser.take(0);
        let expression = parser.sum()?;
        if parser.rest.is_empty() {
            Ok(expression)
        } else {
            Err(parser.expected("an operator or the end"))
        }
    }
}

impl<'a> Parser<'a> {
    /// Takes some bytes, and the spaces and comments after them.
    fn take(&mut self, length: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.trim_start_matches(|letter| letter != '\n').trim_start();
        }
        token
    }

    fn word(&self) -> &'a str {
        &self.rest[..self
            .rest
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            .count()]
    }

    fn fault(&self, fault: &str) -> Error {
        let before = &self.text[..self.text.len() - self.rest.len()];
        let column = before.chars().rev().take_while(|letter| *letter != '\n').count() + 1;
        match before.matches('\n').count() {
            0 => error!("syntax error at column {column}: {fault}"),
            lines => error!("syntax error at line {}, column {column}: {fault}", lines + 1),
        }
    }

    fn expected(&self, what: &str) -> Error {
        let found = match (self.word(), self.rest.chars().next()) {
            (_, None) => "the end".into(),
            ("", Some(mark)) => text::quote(&mark.to_string()),
            (word, _) => text::quote(word),
        };
        self.fault(&format!("expected {what}, but found {found}"))
    }

    fn accept(&mut self, mark: char) -> bool {
        self.rest.starts_with(mark) && !self.take(1).is_empty()
    }

    fn require(&mut self, mark: char) -> Result<()> {
        if self.accept(mark) { Ok(()) } else { Err(self.expected(&format!("'{mark}'"))) }
    }

    fn keyword<T: Copy>(&mut self, prefix: &str, options: &[(&str, T)]) -> Result<T> {
        let word = self.word();
        let found =
            options.iter().find(|(name, _)| word.strip_prefix(prefix).unwrap_or(word) == *name);
        let (_, option) = found.ok_or_else(|| {
            self.expected(&format!("one of {}", text::list(options.iter().map(|(name, _)| name))))
        })?;
        self.take(word.len());
        Ok(*option)
    }

    /// `[item, item, ...]`, with at least one.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.require('[')?;
        let mut items = vec![item(self)?];
        while self.accept(',') {
            items.push(item(self)?);
        }
        self.require(']').map(|()| items)
    }

    fn chain(
        &mut self,
        operators: [(char, Operator); 2],
        operand: fn(&mut Self) -> Result<Expression>,
    ) -> Result<Expression> {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some((_, operator)) = operators.into_iter().find(|(mark, _)| self.accept(*mark)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { Expression::Chain(first.into(), rest.into()) })
    }

    fn sum(&mut self) -> Result<Expression> {
        let product = |parser: &mut Self| {
            parser.chain([('*', Operator::Multiply), ('/', Operator::Divide)], Self::operand)
        };
        self.chain([('+', Operator::Add), ('-', Operator::Subtract)], product)
    }

    fn operand(&mut self) -> Result<Expression> {
        if self.depth > limits::EXPRESSION_DEPTH {
            return Err(
                self.fault(&format!("it nests more than {} levels deep", limits::EXPRESSION_DEPTH))
            );
        }
        self.depth += 1;
        let operand = match self.rest.chars().next() {
            Some('-') => {
                self.take(1);
                Expression::Chain(
                    Expression::Number(0.0).into(),
                    [(Operator::Subtract, self.operand()?)].into(),
                )
            }
            Some('(') => {
                self.take(1);
                let inner = self.sum()?;
                self.require(')').map(|()| inner)?
            }
            Some('0'..='9' | '.') => self.number()?,
            Some('a'..='z' | 'A'..='Z' | '_') => self.name_or_call()?,
            _ => return Err(self.expected("a number, a name or '('")),
        };
        self.depth -= 1;
        Ok(operand)
    }

    fn number(&mut self) -> Result<Expression> {
        let bytes = self.rest.as_bytes();
        let continues = |&index: &usize| match bytes[index] {
            b'+' | b'-' => bytes[index - 1].eq_ignore_ascii_case(&b'e'),
            byte => byte.is_ascii_alphanumeric() || byte == b'.',
        };
        let length = 1 + (1..bytes.len()).take_while(continues).count();
        let number = self.rest[..length].parse().ok().filter(|number: &f64| number.is_finite());
        let number = number.ok_or_else(|| {
            self.fault(&format!(
                "expected a decimal number, but found {}",
                text::quote(&self.rest[..length])
            ))
        })?;
        self.take(length);
        Ok(Expression::Number(number))
    }

    fn name_or_call(&mut self) -> Result<Expression> {
        let name = self.take(self.word().len());
        if self.rest.starts_with('[') {
            let index = Some(self.rest[1..].split(']').next().unwrap_or_default())
                .filter(|index| index.parse::<u16>().is_ok());
            let name = text::shorten(name, 120);
            return Err(self.fault(&format!(
                "a counter takes no index; write select({name},[DIMENSION_INSTANCE=[{}]])",
                index.unwrap_or("0")
            )));
        }
        let arguments = match name {
            _ if !self.rest.starts_with('(') => return Ok(Expression::Name(name.into())),
            "reduce" => Self::reduce,
            "select" => Self::select,
            "accumulate" => Self::accumulate,
            _ => {
                return Err(self.fault(&format!(
                    "expected the function reduce, select or accumulate, but found {}",
                    text::quote(name)
                )));
            }
        };
        self.take(1);
        let call = arguments(self)?;
        self.require(')').map(|()| call)
    }

    fn dimension(&mut self) -> Result<Dimension> {
        self.keyword("DIMENSION_", &Dimension::NAMES)
    }

    fn reduce(&mut self) -> Result<Expression> {
        let operand = Arc::new(self.sum()?);
        self.require(',')?;
        let reduction = self.keyword("", &REDUCTIONS)?;
        let mut dimensions =
            if self.accept(',') { self.list(Self::dimension)? } else { Vec::new() };
        dimensions.sort_unstable();
        dimensions.dedup();
        Ok(Expression::Reduce(operand, reduction, dimensions))
    }

    fn select(&mut self) -> Result<Expression> {
        let operand = Arc::new(self.sum()?);
        self.require(',')?;
        let mut named = Vec::new();
        let selector: Selector = self.list(|parser| {
            let dimension = parser.dimension()?;
            if named.contains(&dimension) {
                return Err(parser.fault(&format!(
                    "{} is selected twice; put its indices in one list",
                    dimension.name()
                )));
            }
            named.push(dimension);
            parser.require('=')?;
            let mut indices = parser.list(|parser| parser.index(dimension))?;
            indices.sort_unstable();
            indices.dedup();
            Ok((dimension, indices))
        })?;
        Ok(Expression::Select(operand, selector))
    }

    fn index(&mut self, dimension: Dimension) -> Result<usize> {
        let index: usize = self.word().parse().map_err(|_| self.expected("an index"))?;
        self.take(self.word().len());
        if self.rest.starts_with([':', '-', '.']) {
            return Err(self.fault(&format!(
                "select takes no range; list each index, as in [{}=[{index},{}]]",
                dimension.name(),
                index.saturating_add(1)
            )));
        }
        Ok(index)
    }

    fn accumulate(&mut self) -> Result<Expression> {
        if !self.word().starts_with(|letter: char| !letter.is_ascii_digit()) {
            return Err(self.expected("a counter's name"));
        }
        let name = Arc::from(self.take(self.word().len()));
        self.require(',')?;
        Ok(match self.keyword("", &RESOLUTIONS)? {
            Some(resolution) => Expression::Accumulate(name, resolution),
            None => Expression::Name(name),
        })
    }
}
