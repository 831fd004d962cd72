//! The metrics of a kernel's speed of light. They and their formulas are in `speed_of_light.txt`.

use std::sync::LazyLock;

use super::roofline::{self, Formula};

const TEXT: &str = include_str!("speed_of_light.txt");

pub struct Metric {
    pub name: &'static str,
    pub section: &'static str,
    pub unit: &'static str,
    pub peak: &'static str,
    pub figures: Vec<&'static str>,
}

pub static METRICS: LazyLock<Vec<Metric>> = LazyLock::new(|| {
    let parse = |line: &'static str| {
        let mut cells = line.split(" | ");
        let (name, section, unit, peak) =
            (cells.next()?, cells.next()?, cells.next()?, cells.next()?);
        let figures = cells.next().unwrap_or(name).split(' ').collect();
        Some(Metric { name, section, unit, peak, figures })
    };
    TEXT.lines().filter(|line| !line.starts_with('#')).filter_map(parse).collect()
});

/// Those of the roofline, and then the others.
pub fn formulas(architecture: &str) -> Vec<Formula> {
    let mut all = roofline::formulas(architecture);
    all.extend(
        roofline::parse(TEXT, architecture)
            .into_iter()
            .map(|it| Formula { is_roofline: false, ..it }),
    );
    all
}

/// What to collect for some of the metrics.
pub fn counters(architecture: &str, is_wanted: impl Fn(&Metric) -> bool) -> Vec<&'static str> {
    let formulas = formulas(architecture);
    let figures =
        METRICS.iter().filter(|metric| is_wanted(metric)).flat_map(|metric| &metric.figures);
    let preferred = figures.filter_map(|figure| formulas.iter().find(|own| own.figure == *figure));
    preferred.flat_map(Formula::counters).collect()
}
