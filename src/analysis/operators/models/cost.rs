//! What a formula gives.

use super::inputs::Type;

/// Of one call.
#[derive(Clone, Default)]
pub struct Cost {
    pub flops: Option<f64>,
    /// The least that must move.
    pub bytes: Option<f64>,
    /// That of the operands of its arithmetic.
    pub kind: Option<Type>,
    /// The shape of its result, where a rule has use for it.
    pub result: Option<Vec<f64>>,
    /// For a matrix product, the lengths of the rows that it reads and writes, in elements.
    pub rows: Vec<f64>,
}

impl Cost {
    pub fn moving(bytes: Option<f64>, result: Option<Vec<f64>>) -> Self {
        Self { bytes, result, ..Self::default() }
    }
}
