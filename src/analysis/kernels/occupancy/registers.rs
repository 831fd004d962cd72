//! From the register counts that a profiler recorded to what the kernel was given.

use crate::device::occupancy::{Family, Limits, SGPR_GRANULE};

/// Some profiler versions record half of the registers on gfx950 and gfx1250. No trace names its
/// version, but some counts can only come from one kind.
#[derive(Clone, Copy, Default)]
pub struct Halving {
    is_proved: bool,
    is_disproved: bool,
}

impl Halving {
    /// What the counts of one kernel show.
    pub fn shown_by(architecture: &str, vector: i64, accumulation: Option<i64>) -> Self {
        let (is_proved, is_disproved) = match architecture {
            // The whole is a multiple of 8, and a version that halves records no accumulators.
            "gfx950" => (accumulation == Some(0) && vector % 8 == 4, accumulation > Some(0)),
            // The whole is a multiple of 16, and at most 1,024.
            "gfx1250" => (vector % 16 == 8, vector > 512),
            _ => (false, true),
        };
        Self { is_proved, is_disproved }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            is_proved: self.is_proved || other.is_proved,
            is_disproved: self.is_disproved || other.is_disproved,
        }
    }

    /// None with no evidence, or with evidence for both.
    pub fn verdict(self) -> Option<bool> {
        (self.is_proved != self.is_disproved).then_some(self.is_proved)
    }
}

/// The counts of one dispatch, and what is known of the profiler that recorded them.
pub struct Counts {
    pub vector: i64,
    pub accumulation: Option<i64>,
    pub is_halved: Option<bool>,
    pub counts_blocks_as_four: bool,
}

impl Counts {
    /// The whole allocation of vector registers, and the limits for the kernel's wave size.
    pub fn allocation(&self, limits: Limits) -> Option<(i64, Limits)> {
        let (vector, accumulation) = (self.vector, self.accumulation.filter(|count| *count >= 0));
        let whole = match limits.family {
            Family::Gcn => vector.max(accumulation.unwrap_or(0)),
            // A block holds 8 on these.
            _ if accumulation.is_none() && self.counts_blocks_as_four => vector.checked_mul(2)?,
            _ if self.is_halved? => vector.checked_mul(2)?,
            // Any other sum lacks its accumulation registers.
            Family::Cdna => vector.checked_add(accumulation?).filter(|sum| sum % 8 == 0)?,
            // With 32 lanes, every count is a multiple of 8.
            Family::Rdna if vector % 8 == 4 => return Some((vector, limits.in_wave64())),
            Family::Rdna => vector,
        };
        Some((whole, limits))
    }
}

/// Early rocprof versions record 8 too many for every second block of scalar registers.
pub fn scalar_allocation(recorded: i64, counts_blocks_as_four: bool) -> i64 {
    match counts_blocks_as_four && recorded > SGPR_GRANULE {
        true => recorded - recorded % SGPR_GRANULE,
        false => recorded,
    }
}
