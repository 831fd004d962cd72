//! How the page writes numbers. `scripts/figures.js` does the same for the rows that it draws.

pub use crate::base::text::duration as time;
use crate::base::text::{self, grouped};

pub fn change(nanoseconds: f64) -> String {
    format!("{}{}", if nanoseconds < 0.0 { "-" } else { "+" }, time(nanoseconds.abs()))
}

pub fn percent(value: f64) -> String {
    format!("{value:.1}%")
}

pub fn count(number: f64) -> String {
    grouped(format!("{number:.0}"))
}

/// About three significant digits, without trailing zeros.
pub fn figure(number: f64) -> String {
    if number.abs() >= 100.0 || number == 0.0 {
        return count(number);
    }
    let decimals = (2.0 - number.abs().log10().floor()).clamp(1.0, 12.0) as usize;
    format!("{number:.decimals$}").trim_end_matches('0').trim_end_matches('.').into()
}

pub fn size(bytes: f64) -> String {
    text::size(bytes as i64)
}
