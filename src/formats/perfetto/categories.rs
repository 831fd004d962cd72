//! What the events of each category are, and their labels.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::store::{NameCache, Names};
use crate::trace::event::labels::category_domain;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Kind, LabelId, domain};

enum Holds {
    Kernels,
    Copies,
    /// Omnitrace has one category for kernels, copies and barriers.
    GpuWork,
    Host(Option<Arc<str>>),
    /// Sampled call stacks, which are drawn as slices and were never timed.
    Samples,
}

impl Holds {
    fn of(category: &str) -> Self {
        match category.strip_prefix("rocm_").unwrap_or(category) {
            "kernel_dispatch" => Self::Kernels,
            "memory_copy" => Self::Copies,
            "device_hip" => Self::GpuWork,
            "user" | "roctx" => Self::Host(Some(domain::MARKERS.into())),
            "sampling" | "timer_sampling" | "overflow_sampling" => Self::Samples,
            _ => Self::Host(category_domain(category)),
        }
    }
}

/// What an event of some category and name is.
#[derive(Clone, Copy)]
pub struct Meaning {
    pub kind: Kind,
    pub label: LabelId,
    /// False for a call that neither is given a stream nor works on the default one.
    pub has_stream: bool,
    /// Whether the source and the destination of a copy are GPUs.
    pub gpu_sides: [bool; 2],
}

struct Category {
    holds: Holds,
    /// Of slices, and of instants.
    meanings: [NameCache<Option<Meaning>>; 2],
}

#[derive(Default)]
pub struct Categories {
    places: NameCache<usize>,
    all: Vec<Category>,
}

impl Categories {
    pub fn place(&mut self, name: &[u8]) -> Result<usize> {
        self.places.get(name, || {
            let holds = Holds::of(&String::from_utf8_lossy(name));
            self.all.try_push(Category { holds, meanings: Default::default() })?;
            Ok(self.all.len() - 1)
        })
    }

    /// None for what is left out.
    #[inline]
    pub fn meaning(
        &mut self,
        place: usize,
        name: &[u8],
        is_instant: bool,
        names: &Names,
    ) -> Result<Option<Meaning>> {
        let Category { holds, meanings } = &mut self.all[place];
        meanings[usize::from(is_instant)].get(name, || {
            let begins = |words: [&str; 2]| words.iter().any(|it| name.starts_with(it.as_bytes()));
            let (kind, domain) = match holds {
                Holds::Samples => return Ok(None),
                Holds::GpuWork if begins(["Marker", "Barrier"]) => return Ok(None),
                Holds::GpuWork if begins(["Copy", "Fill"]) => (Kind::Copy, None),
                Holds::Kernels | Holds::GpuWork => (Kind::Kernel, None),
                Holds::Copies => (Kind::Copy, None),
                Holds::Host(domain) if is_instant => (Kind::Instant, domain.as_deref()),
                Holds::Host(domain) => (Kind::Region, domain.as_deref()),
            };
            let label = names.label(kind, domain, name)?;
            let has_stream = kind.is_gpu_work()
                || Effect::of(&names.labels.get(label)).is_some_and(Effect::has_stream);
            let is_from_gpu =
                name.ends_with(b"DEVICE_TO_HOST") || name.ends_with(b"DEVICE_TO_DEVICE");
            let is_to_gpu = name.ends_with(b"TO_DEVICE") || !matches!(holds, Holds::Copies);
            Ok(Some(Meaning { kind, label, has_stream, gpu_sides: [is_from_gpu, is_to_gpu] }))
        })
    }
}
