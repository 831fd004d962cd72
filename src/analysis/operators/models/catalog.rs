//! The lines of `models.txt`.

use std::sync::LazyLock;

use crate::trace::settings::glob_matches;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gemm,
    Convolution,
    Attention,
    Normalization,
    Softmax,
    Pooling,
    Elementwise,
    Reduction,
    Copy,
    Embedding,
    Collective,
    Other,
}

const FAMILIES: [(&str, Family); 12] = [
    ("gemm", Family::Gemm),
    ("convolution", Family::Convolution),
    ("attention", Family::Attention),
    ("normalization", Family::Normalization),
    ("softmax", Family::Softmax),
    ("pooling", Family::Pooling),
    ("elementwise", Family::Elementwise),
    ("reduction", Family::Reduction),
    ("copy", Family::Copy),
    ("embedding", Family::Embedding),
    ("collective", Family::Collective),
    ("other", Family::Other),
];

impl Family {
    pub fn name(self) -> &'static str {
        FAMILIES[self as usize].0
    }

    /// Kernels' categories have these names too.
    pub fn named(name: Option<&str>) -> Self {
        FAMILIES.iter().find(|it| Some(it.0) == name).map_or(Self::Other, |it| it.1)
    }

    pub fn has_flops(self) -> bool {
        self <= Self::Attention
    }

    pub fn is_memory_bound(self) -> bool {
        Self::Attention < self && self < Self::Collective
    }
}

pub struct Model {
    pub family: Family,
    pub formula: &'static str,
    settings: Vec<(&'static str, &'static str)>,
    patterns: Vec<String>,
}

static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let [family, formula, names] = line.split(" | ").collect::<Vec<_>>()[..] else {
            return None;
        };
        let mut words = formula.split(' ');
        let in_full =
            |name: &str| if name.contains("::") { name.into() } else { format!("aten::{name}") };
        Some(Model {
            family: Family::named(Some(family)),
            formula: words.next()?,
            settings: words.map(|word| word.split_once('=').unwrap_or((word, ""))).collect(),
            patterns: names.split(' ').map(in_full).collect(),
        })
    };
    include_str!("models.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(parse)
        .collect()
});

impl Model {
    pub fn of(operator: &str) -> Option<&'static Self> {
        let matches = |pattern: &String| match pattern.contains(['*', '?', '[']) {
            true => glob_matches(pattern, operator),
            false => pattern == operator,
        };
        MODELS.iter().find(|model| model.patterns.iter().any(matches))
    }

    pub fn text(&self, setting: &str) -> Option<&'static str> {
        self.settings.iter().find(|it| it.0 == setting).map(|it| it.1)
    }

    pub fn has(&self, setting: &str) -> bool {
        self.text(setting).is_some()
    }

    pub fn number(&self, setting: &str) -> Option<usize> {
        self.text(setting)?.parse().ok()
    }

    pub fn numbers(&self, setting: &str) -> Option<Vec<usize>> {
        self.text(setting)?.split(',').map(|it| it.parse().ok()).collect()
    }
}
