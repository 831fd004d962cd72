//! How many workgroups of a kernel fit on a GPU at once, and what keeps more out.

/// How an architecture shares out its vector registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Family {
    /// 64 lanes. Accumulation registers, if there are any, have a file of their own.
    Gcn,
    /// 64 lanes, and one file for both kinds.
    Cdna,
    /// 32 lanes by default. Scalar registers never run out.
    Rdna,
}

/// What a unit of four SIMDs has: a CU, or on RDNA a WGP of two CUs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limits {
    pub family: Family,
    pub wave_size: i64,
    /// The waves that a SIMD can hold.
    pub slots: i64,
    barriers: i64,
    /// For each lane of a SIMD.
    vgprs: Pool,
    lds: Pool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Pool {
    size: i64,
    granule: i64,
    /// The most that one wave or workgroup can take.
    largest: i64,
}

pub const SIMDS_PER_UNIT: i64 = 4;
pub const LARGEST_WORKGROUP: i64 = 1024;
pub const SGPR_GRANULE: i64 = 16;
const SGPRS_PER_SIMD: i64 = 800;
const TRAP_HANDLER_SGPRS: i64 = 16;
const KIB: i64 = 1024;

/// The names, the family, slots, barriers, and a `Pool` each of vector registers and LDS bytes.
type Architectures = (&'static str, Family, i64, i64, [i64; 3], [i64; 3]);

const ARCHITECTURES: [Architectures; 6] = [
    ("gfx900 gfx906 gfx908", Family::Gcn, 10, 16, [256, 4, 256], [64 * KIB, 512, 64 * KIB]),
    ("gfx90a gfx940 gfx941 gfx942", Family::Cdna, 8, 16, [512, 8, 512], [64 * KIB, 512, 64 * KIB]),
    ("gfx950", Family::Cdna, 8, 16, [512, 8, 512], [160 * KIB, 1280, 160 * KIB]),
    (
        "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx1102 gfx1103 gfx1150 gfx1152",
        Family::Rdna,
        16,
        32,
        [1024, 16, 256],
        [128 * KIB, 1024, 64 * KIB],
    ),
    (
        "gfx1100 gfx1101 gfx1151 gfx1200 gfx1201",
        Family::Rdna,
        16,
        32,
        [1536, 24, 256],
        [128 * KIB, 1024, 64 * KIB],
    ),
    ("gfx1250", Family::Rdna, 16, 16, [1024, 16, 1024], [320 * KIB, 2048, 320 * KIB]),
];

pub fn architectures() -> impl Iterator<Item = &'static str> {
    ARCHITECTURES.iter().flat_map(|row| row.0.split(' '))
}

/// What a kernel asks for. Nothing is negative, and the size is from 1 to `LARGEST_WORKGROUP`.
#[derive(Clone, Copy)]
pub struct Demand {
    pub workgroup_size: i64,
    /// With the accumulation registers.
    pub vgprs: i64,
    pub sgprs: i64,
    pub lds_bytes: i64,
}

/// In the order in which a tie is blamed: LLVM pads the registers of a kernel that something else
/// limits.
#[derive(Clone, Copy, PartialEq)]
pub enum Limiter {
    Slots,
    Lds,
    Barriers,
    Vgprs,
    Sgprs,
}

impl Limiter {
    pub fn name(self) -> &'static str {
        ["slots", "lds", "barriers", "vgprs", "sgprs"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Occupancy {
    /// In one unit. 0 if the kernel cannot be launched.
    pub workgroups: i64,
    pub waves_per_simd: f64,
    pub limited_by: Limiter,
    /// The most that leaves room for one more workgroup. None unless it is in the way.
    pub vgprs_for_more: Option<i64>,
    pub lds_for_more: Option<i64>,
}

fn divide_up(value: i64, divisor: i64) -> i64 {
    value / divisor + i64::from(value % divisor > 0)
}

impl Pool {
    /// How many can each take an amount.
    fn takers(self, amount: i64) -> i64 {
        match amount {
            0 => i64::MAX,
            _ if amount > self.largest => 0,
            _ => self.size / self.granule / divide_up(amount, self.granule),
        }
    }

    /// The most that each of some takers can have.
    fn share(self, takers: i64) -> i64 {
        (self.size / self.granule / takers * self.granule).min(self.largest)
    }
}

impl Limits {
    /// In its default wave size and mode. Features such as `:xnack-` make no difference.
    pub fn of(architecture: &str) -> Option<Self> {
        let &(_, family, slots, barriers, vgprs, lds) =
            ARCHITECTURES.iter().find(|row| super::lists_architecture(row.0, architecture))?;
        let [vgprs, lds] =
            [vgprs, lds].map(|[size, granule, largest]| Pool { size, granule, largest });
        let wave_size = if family == Family::Rdna { 32 } else { 64 };
        Some(Self { family, wave_size, slots, barriers, vgprs, lds })
    }

    /// For a kernel that was compiled for 64 lanes on RDNA.
    pub fn in_wave64(self) -> Self {
        let Pool { size, granule, largest } = self.vgprs;
        Self {
            wave_size: 64,
            vgprs: Pool { size: size / 2, granule: granule / 2, largest },
            ..self
        }
    }

    pub fn occupancy(&self, demand: Demand) -> Occupancy {
        let waves = divide_up(demand.workgroup_size, self.wave_size);
        let holding = |per_simd: i64| per_simd.saturating_mul(SIMDS_PER_UNIT) / waves;
        let sgprs = Pool { size: SGPRS_PER_SIMD, granule: SGPR_GRANULE, largest: SGPRS_PER_SIMD };
        let by_sgprs = match self.family {
            Family::Rdna => i64::MAX,
            _ => holding(sgprs.takers(demand.sgprs.saturating_add(TRAP_HANDLER_SGPRS))),
        };
        let by_slots = holding(self.slots);
        let by_lds = self.lds.takers(demand.lds_bytes);
        let by_barriers = if waves > 1 { self.barriers } else { i64::MAX };
        let by_vgprs = holding(self.vgprs.takers(demand.vgprs));
        let (limited_by, workgroups) = [
            (Limiter::Lds, by_lds),
            (Limiter::Barriers, by_barriers),
            (Limiter::Vgprs, by_vgprs),
            (Limiter::Sgprs, by_sgprs),
        ]
        .into_iter()
        .fold(
            (Limiter::Slots, by_slots),
            |least, next| if next.1 < least.1 { next } else { least },
        );
        let more = workgroups + 1;
        let is_in_the_way = |limit: i64| limit < more && more <= by_slots.min(by_barriers);
        Occupancy {
            workgroups,
            waves_per_simd: (workgroups * waves) as f64 / SIMDS_PER_UNIT as f64,
            limited_by,
            vgprs_for_more: is_in_the_way(by_vgprs)
                .then(|| self.vgprs.share(divide_up(more * waves, SIMDS_PER_UNIT))),
            lds_for_more: is_in_the_way(by_lds).then(|| self.lds.share(more)),
        }
    }
}
