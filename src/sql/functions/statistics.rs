use super::deviation::{Deviation, Number};
use super::ranked::Ranked;
use crate::base::error::{Result, bail};
use crate::base::memory::{Grow, room_for_tree};
use crate::base::statistics::percentile;
use crate::sql::connection::Function;
use crate::sqlite::{Aggregate, Body, Effect, Value};

pub fn all() -> Vec<Function> {
    let aggregate = |signature, about, example, start| Function {
        signature,
        about,
        example,
        arguments: 1..=1,
        effect: Effect::None,
        body: Body::Aggregate(start),
    };
    vec![
        aggregate(
            "stddev(x)",
            "The sample standard deviation, from exact sums; NULL for fewer than two values. NULLs \
                are skipped, and a JSON list counts as its elements.",
            "SELECT short_name, stddev(duration_ns) FROM rocprof_kernels GROUP BY short_name",
            || Box::new(Spread::new(1)),
        ),
        aggregate(
            "stddev_samp(x)",
            "The same as `stddev`.",
            "SELECT stddev_samp(duration_ns) FROM rocprof_kernels",
            || Box::new(Spread::new(1)),
        ),
        aggregate(
            "stddev_pop(x)",
            "The population standard deviation, which divides by n.",
            "SELECT stddev_pop('[2, 4, 4, 4, 5, 5, 7, 9]')",
            || Box::new(Spread::new(0)),
        ),
        Function {
            signature: "stddev(a, b, ...)",
            about: "The sample standard deviation of its arguments.",
            example: "SELECT stddev(10, 30, 100)",
            arguments: 2..=usize::MAX,
            effect: Effect::None,
            body: Body::Scalar(|_, call| {
                let mut spread = Spread::new(1);
                spread.add(&call.arguments).and_then(|()| spread.result())
            }),
        },
        Function {
            signature: "median(x)",
            about: "The median. Registered only if SQLite does not already have it.",
            example: "SELECT median(duration_ns) FROM rocprof_kernels",
            arguments: 1..=1,
            effect: Effect::StandIn,
            body: Body::Aggregate(|| Box::<Percentile>::default()),
        },
        Function {
            signature: "percentile(x, p)",
            about: "The percentile p, from 0 to 100, interpolated. Registered only if SQLite does \
                not already have it.",
            example: "SELECT percentile(duration_ns, 99.9) FROM rocprof_kernels",
            arguments: 2..=2,
            effect: Effect::StandIn,
            body: Body::Aggregate(|| Box::<Percentile>::default()),
        },
        Function {
            signature: "sqrt(x)",
            about: "The square root; NULL for a negative or non-numeric argument. Registered only \
                if SQLite does not already have it.",
            example: "SELECT sqrt(2)",
            arguments: 1..=1,
            effect: Effect::StandIn,
            body: Body::Scalar(|_, call| {
                Ok(call
                    .argument(0)
                    .real("x")
                    .ok()
                    .flatten()
                    .filter(|x| *x >= 0.0)
                    .map(f64::sqrt)
                    .into())
            }),
        },
    ]
}

struct Spread {
    deviation: Deviation,
    /// Subtracted from the count before dividing.
    correction: i64,
}

impl Spread {
    fn new(correction: i64) -> Self {
        Self { deviation: Deviation::default(), correction }
    }

    fn weigh(&mut self, value: &Value, weight: i8) -> Result<()> {
        let unexpected = || value.unexpected("x", "a number or a JSON list of numbers");
        match value {
            Value::Null => {}
            Value::Integer(integer) => self.deviation.add(Number::Integer(*integer), weight),
            Value::Real(real) => self.deviation.add(Number::Real(*real), weight),
            Value::Text(text) => {
                room_for_tree(text.as_bytes())?;
                let json: serde_json::Value =
                    serde_json::from_str(text).map_err(|_| unexpected())?;
                for item in json
                    .as_array()
                    .map_or(std::slice::from_ref(&json), Vec::as_slice)
                    .iter()
                    .filter(|item| !item.is_null())
                {
                    let number =
                        item.as_i64().map(Number::Integer).or(item.as_f64().map(Number::Real));
                    self.deviation.add(number.ok_or_else(unexpected)?, weight);
                }
            }
            Value::Blob(_) => return Err(unexpected()),
        }
        Ok(())
    }
}

impl Aggregate for Spread {
    fn add(&mut self, arguments: &[Value]) -> Result<()> {
        arguments.iter().try_for_each(|value| self.weigh(value, 1))
    }

    fn remove(&mut self, arguments: &[Value]) -> Result<()> {
        arguments.iter().try_for_each(|value| self.weigh(value, -1))
    }

    fn result(&mut self) -> Result<Value<'static>> {
        Ok(self.deviation.result(self.correction).into())
    }
}

#[derive(Default)]
struct Percentile {
    values: Vec<f64>,
    /// Only a window function changes its rows after a result. They then move to `ranked`.
    has_answered: bool,
    ranked: Option<Ranked>,
    percent: Option<f64>,
}

impl Percentile {
    fn number(value: &Value) -> Result<Option<f64>> {
        match value {
            Value::Null | Value::Integer(_) => value.real("x"),
            Value::Real(real) if real.is_finite() => Ok(Some(*real)),
            _ => Err(value.unexpected("x", "a finite number")),
        }
    }

    fn ranked(&mut self) -> Result<&mut Ranked> {
        let ranked = self.ranked.get_or_insert_default();
        std::mem::take(&mut self.values).into_iter().try_for_each(|number| ranked.add(number))?;
        Ok(ranked)
    }
}

impl Aggregate for Percentile {
    fn add(&mut self, arguments: &[Value]) -> Result<()> {
        let given = arguments.get(1).unwrap_or(&Value::Integer(50));
        let percent = given
            .real("p")?
            .filter(|percent| (0.0..=100.0).contains(percent))
            .ok_or_else(|| given.unexpected("p", "from 0 to 100"))?;
        if *self.percent.get_or_insert(percent) != percent {
            bail!("expected the same p in every row, but found {percent} after another");
        }
        let Some(number) = Self::number(&arguments[0])? else { return Ok(()) };
        if self.has_answered { self.ranked()?.add(number) } else { self.values.try_push(number) }
    }

    fn remove(&mut self, arguments: &[Value]) -> Result<()> {
        if let Some(number) = Self::number(&arguments[0])? {
            self.ranked()?.remove(number);
        }
        Ok(())
    }

    fn result(&mut self) -> Result<Value<'static>> {
        let percent = self.percent.unwrap_or(50.0);
        if std::mem::replace(&mut self.has_answered, true) || self.ranked.is_some() {
            let ranked = self.ranked()?;
            return Ok(percentile(ranked.count(), percent, |nth| ranked.nth(nth)).into());
        }
        let count = self.values.len();
        let nth = |nth| *self.values.select_nth_unstable_by(nth, f64::total_cmp).1;
        Ok(percentile(count, percent, nth).into())
    }
}
