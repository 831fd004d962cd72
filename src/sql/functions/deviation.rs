//! The standard deviation of any numbers, from exact sums.
//!
//! Floating-point sums lose values near 10^18, and cannot forget an outlier that has left a
//! window frame. Every finite number is an integer times a power of two, so these sums can.

use num_bigint::BigInt;
use num_traits::{Float, ToPrimitive};

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

#[derive(Default)]
pub struct Deviation {
    count: i64,
    infinities: i64,
    /// In units of 2^-scale, and of its square.
    sum: BigInt,
    squares: BigInt,
    scale: usize,
}

impl Deviation {
    /// Adds a number with weight 1, or takes it out again with weight -1.
    pub fn add(&mut self, number: Number, weight: i8) {
        self.count += i64::from(weight);
        let (mantissa, exponent) = match number {
            Number::Integer(integer) => (i128::from(integer), 0),
            Number::Real(0.0) => return,
            Number::Real(real) if !real.is_finite() => return self.infinities += i64::from(weight),
            Number::Real(real) => {
                let (mantissa, exponent, sign) = real.integer_decode();
                let zeros = mantissa.trailing_zeros();
                (
                    i128::from(mantissa >> zeros) * i128::from(sign),
                    isize::from(exponent) + zeros as isize,
                )
            }
        };
        if let Ok(finer @ 1..) = usize::try_from(-exponent - self.scale as isize) {
            self.sum <<= finer;
            self.squares <<= 2 * finer;
            self.scale += finer;
        }
        let (shift, weighted) =
            ((exponent + self.scale as isize) as usize, mantissa * i128::from(weight));
        self.sum += BigInt::from(weighted) << shift;
        self.squares += BigInt::from(weighted * mantissa) << (2 * shift);
    }

    /// The deviation that divides by the count less `correction`. None for too few numbers.
    pub fn result(&self, correction: i64) -> Option<f64> {
        if self.count <= correction || self.infinities > 0 {
            return None;
        }
        let scaled = &self.squares * self.count - &self.sum * &self.sum;
        // An even number of low bits is dropped, so that the rest fits a double.
        let dropped = (scaled.bits().saturating_sub(200) / 2) as i32;
        let variance = (scaled >> (2 * dropped)).to_f64()?
            / (self.count as f64 * (self.count - correction) as f64);
        let exponent = dropped - self.scale as i32;
        Some(variance.sqrt() * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
    }
}
