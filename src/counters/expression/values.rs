//! Lists of values with coordinates, and the operations on them.

use std::sync::Arc;

use super::{Operator, Reduction, Selector};
use crate::base::error::{Result, bail};
use crate::device::blocks::{self, Axes, Dimension};

/// What is known about the coordinates of a list. No axis has extent 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// Row-major along these axes.
    Known(Axes),
    /// A list that a user gave with no dimensions.
    Plain,
    /// From a trace, which has no coordinates and no fixed order. The axes are its block's, if
    /// known.
    Recorded(Option<Axes>),
}

impl Layout {
    pub fn known(mut axes: Axes) -> Self {
        axes.retain(|(_, extent)| *extent != 1);
        Self::Known(axes)
    }

    /// The layout of the values that a trace holds of a block. With one axis, their order is plain.
    pub fn recorded(axes: Option<Axes>, count: usize) -> Self {
        match axes.filter(|axes| blocks::size(axes) == count).map(Self::known) {
            Some(Self::Known(axes)) if axes.len() > 1 => Self::Recorded(Some(axes)),
            known => known.unwrap_or(Self::Recorded(None)),
        }
    }

    fn axes(&self) -> Option<&Axes> {
        match self {
            Self::Known(axes) | Self::Recorded(Some(axes)) => Some(axes),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Values {
    One(f64),
    /// At least two.
    Many(Vec<f64>, Arc<Layout>),
}

impl Operator {
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide if right == 0.0 => 0.0,
            Self::Divide => left / right,
        }
    }
}

impl Reduction {
    /// Of at least one value.
    pub fn apply(self, values: &[f64]) -> f64 {
        match self {
            Self::Sum => values.iter().sum(),
            Self::Average => values.iter().sum::<f64>() / values.len() as f64,
            Self::Min => values.iter().copied().fold(f64::INFINITY, f64::min),
            Self::Max => values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

/// The axes that `select` leaves. An axis with a single selected index is dropped.
pub(super) fn selected_axes(axes: &Axes, selector: &Selector) -> Axes {
    let kept = |&(dimension, extent): &(Dimension, usize)| match selector
        .iter()
        .find(|(selected, _)| *selected == dimension)
    {
        Some((_, indices)) => (indices.len() > 1).then_some((dimension, indices.len())),
        None => Some((dimension, extent)),
    };
    axes.iter().filter_map(kept).collect()
}

/// The values at every combination of some indices along each axis, slowest axis first.
fn gather(
    values: &[f64],
    axes: &Axes,
    picks: impl Iterator<Item = (Dimension, Vec<usize>)>,
) -> Vec<f64> {
    let mut offsets = vec![0];
    for (dimension, indices) in picks {
        let stride: usize = axes
            .iter()
            .rev()
            .take_while(|(other, _)| *other != dimension)
            .map(|(_, extent)| extent)
            .product();
        offsets = offsets
            .iter()
            .flat_map(|offset| indices.iter().map(move |index| offset + index * stride))
            .collect();
    }
    offsets.into_iter().map(|offset| values[offset]).collect()
}

/// The same values, row-major along the same axes in another order.
fn transpose(values: &[f64], axes: &Axes, order: &Axes) -> Vec<f64> {
    gather(
        values,
        axes,
        order.iter().map(|(dimension, extent)| (*dimension, (0..*extent).collect())),
    )
}

impl Values {
    /// Of at least one value, as many as the layout has room for.
    pub fn new(values: Vec<f64>, layout: Arc<Layout>) -> Self {
        if let [value] = values[..] { Self::One(value) } else { Self::Many(values, layout) }
    }

    pub fn as_slice(&self) -> &[f64] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values, _) => values,
        }
    }

    fn axes(&self) -> Option<&Axes> {
        if let Self::Many(_, layout) = self { layout.axes() } else { None }
    }

    fn shape(&self) -> String {
        let axes = self.axes();
        format!(
            "{} values{}",
            self.as_slice().len(),
            axes.map_or(String::new(), |axes| format!(" ({})", blocks::describe(axes)))
        )
    }

    pub(super) fn combine(&self, operator: Operator, other: &Self) -> Result<Self> {
        let pairs = |left: &[f64], right: &[f64]| {
            left.iter().zip(right).map(|(a, b)| operator.apply(*a, *b)).collect()
        };
        Ok(match (self, other) {
            (Self::One(a), Self::One(b)) => Self::One(operator.apply(*a, *b)),
            (Self::One(a), Self::Many(list, layout)) => {
                Self::Many(list.iter().map(|b| operator.apply(*a, *b)).collect(), layout.clone())
            }
            (Self::Many(list, layout), Self::One(b)) => {
                Self::Many(list.iter().map(|a| operator.apply(*a, *b)).collect(), layout.clone())
            }
            (Self::Many(left, ours), Self::Many(right, theirs)) => match (&**ours, &**theirs) {
                (a, b) if left.len() == right.len() && (a == b || *b == Layout::Plain) => {
                    Self::Many(pairs(left, right), ours.clone())
                }
                (Layout::Plain, _) if left.len() == right.len() => {
                    Self::Many(pairs(left, right), theirs.clone())
                }
                (Layout::Known(a), Layout::Known(b))
                    if a.len() == b.len() && a.iter().all(|axis| b.contains(axis)) =>
                {
                    Self::Many(pairs(left, &transpose(right, b, a)), ours.clone())
                }
                _ => bail!(
                    "the shapes do not match: {} and {}; reduce one side, or both to the same \
                        dimensions",
                    self.shape(),
                    other.shape()
                ),
            },
        })
    }

    /// The axes, for an operation that names some dimensions.
    fn coordinates(&self, mut named: impl Iterator<Item = Dimension>) -> Result<Axes> {
        let Self::Many(values, layout) = self else { return Ok(Axes::new()) };
        match &**layout {
            Layout::Known(axes) => Ok(axes.clone()),
            Layout::Plain if named.all(|dimension| dimension == Dimension::Instance) => {
                Ok(vec![(Dimension::Instance, values.len())])
            }
            Layout::Plain => bail!(
                "a plain list has no dimension but INSTANCE; give it as {}",
                r#"{"dimensions": "XCC=2 SHADER_ENGINE=3", "values": [...]}"#
            ),
            Layout::Recorded(_) => bail!(
                "a trace records no coordinates for these {}, so select and a reduce by dimension \
                 cannot be computed from it; reduce over all dimensions, or collect the expression \
                 as a derived counter",
                self.shape()
            ),
        }
    }

    pub(super) fn reduce(&self, reduction: Reduction, dimensions: &[Dimension]) -> Result<Self> {
        let is_named = |(dimension, _): &(Dimension, usize)| dimensions.contains(dimension);
        let names_all = self.axes().is_some_and(|axes| axes.iter().all(is_named));
        if dimensions.is_empty() || names_all {
            return Ok(Self::One(reduction.apply(self.as_slice())));
        }
        let axes = self.coordinates(dimensions.iter().copied())?;
        let (removed, kept): (Axes, Axes) = axes.iter().copied().partition(is_named);
        let grouped = transpose(self.as_slice(), &axes, &[&kept[..], &removed].concat());
        Ok(Self::new(
            grouped.chunks(blocks::size(&removed)).map(|group| reduction.apply(group)).collect(),
            Layout::Known(kept).into(),
        ))
    }

    pub(super) fn select(&self, selector: &Selector) -> Result<Self> {
        let axes = self.coordinates(selector.iter().map(|(dimension, _)| *dimension))?;
        for (dimension, indices) in selector {
            // A dimension that the list lacks has only index 0.
            let extent =
                axes.iter().find(|(axis, _)| axis == dimension).map_or(1, |(_, extent)| *extent);
            if let Some(index) = indices.iter().find(|index| **index >= extent) {
                bail!(
                    "index {index} is out of range: expected {} from 0 to {}",
                    dimension.name(),
                    extent - 1
                );
            }
        }
        let pick = |&(dimension, extent): &(Dimension, usize)| {
            let selected = selector.iter().find(|(selected, _)| *selected == dimension);
            selected.cloned().unwrap_or_else(|| (dimension, (0..extent).collect()))
        };
        Ok(Self::new(
            gather(self.as_slice(), &axes, axes.iter().map(pick)),
            Layout::Known(selected_axes(&axes, selector)).into(),
        ))
    }
}
