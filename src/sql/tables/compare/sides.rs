//! The arguments of the tables that compare.

use crate::analysis::compare::verdict::DEFAULT_THRESHOLD;
use crate::base::error::Result;
use crate::sqlite::table::{Argument, Request};

pub const SIDES: [Argument; 2] = [
    Argument {
        name: "base",
        about: "The trace to compare with: a file, folder, glob, package or export",
    },
    Argument {
        name: "other",
        about: "The changed trace or export; by default the open one, excluding the files of `base`",
    },
];

pub fn threshold(request: &Request) -> Result<f64> {
    let given = request.argument("threshold");
    let threshold = given.real("threshold")?.unwrap_or(DEFAULT_THRESHOLD);
    match (0.0..f64::INFINITY).contains(&threshold) {
        true => Ok(threshold),
        false => Err(given.unexpected("threshold", "a percentage of 0 or more")),
    }
}
