//! The counters behind a roofline, and their weights. The formulas are in `roofline.txt`.

use crate::device::lists_architecture;

/// Counters, each with its weight.
pub type Sum = Vec<(f64, &'static str)>;

pub struct Formula {
    pub figure: &'static str,
    pub numerator: Sum,
    /// Empty unless the figure is a ratio.
    pub denominator: Sum,
    pub is_roofline: bool,
}

impl Formula {
    pub fn counters(&self) -> impl Iterator<Item = &'static str> {
        self.numerator.iter().chain(&self.denominator).map(|(_, counter)| *counter)
    }
}

fn sum(text: &'static str) -> Sum {
    let (mut terms, mut sign) = (Sum::new(), 1.0);
    for word in text.split_whitespace() {
        match word {
            "+" => sign = 1.0,
            "-" => sign = -1.0,
            _ => {
                let (weight, counter) = word.split_once('*').unwrap_or(("1", word));
                terms.push((sign * weight.parse::<f64>().expect("a weight is a number"), counter));
            }
        }
    }
    terms
}

/// The formulas of an architecture. Those of one figure are adjacent, the preferred one first.
pub fn formulas(architecture: &str) -> Vec<Formula> {
    parse(include_str!("roofline.txt"), architecture)
}

pub(super) fn parse(text: &'static str, architecture: &str) -> Vec<Formula> {
    let (mut formulas, mut figure) = (Vec::new(), "");
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match line.split_once(": ") {
            None => figure = line.split(" | ").next().unwrap_or(line),
            Some((list, text)) if lists_architecture(list, architecture) => {
                let (over, under) = text.split_once(" / ").unwrap_or((text, ""));
                formulas.push(Formula {
                    figure,
                    numerator: sum(over),
                    denominator: sum(under),
                    is_roofline: true,
                });
            }
            Some(_) => {}
        }
    }
    formulas
}

/// What to collect for every column of `rocprof_roofline` that an architecture can give.
pub fn counters(architecture: &str) -> Vec<&'static str> {
    let (formulas, mut counters) = (formulas(architecture), Vec::new());
    let figures = formulas.chunk_by(|a, b| a.figure == b.figure);
    for counter in figures.flat_map(|choices| choices[0].counters()) {
        if !counters.contains(&counter) {
            counters.push(counter);
        }
    }
    counters
}
