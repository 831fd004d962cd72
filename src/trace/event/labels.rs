//! What an event is called. Scans carry small ids, so that long names are handled once.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashSet;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::error::{Result, bail};
use crate::base::memory::{Grow, Tally};
use crate::base::sync::lock;
use crate::trace::kernel_names::{Description, describe};
use crate::trace::short_name;

/// The domains that analyses know.
pub mod domain {
    pub const KERNELS: &str = "kernels";
    pub const COPIES: &str = "memory_copies";
    pub const ALLOCATIONS: &str = "memory_allocations";
    pub const SCRATCH: &str = "scratch_memory";
    pub const MARKERS: &str = "markers";
    /// PyTorch's operators, and the Python frames around them.
    pub const OPERATORS: &str = "operators";
    pub const PYTHON: &str = "python";
    pub const MPI: &str = "mpi";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Kernel,
    Copy,
    Allocation,
    Scratch,
    Region,
    Instant,
}

impl Kind {
    pub const ALL: [Kind; 6] =
        [Kind::Kernel, Kind::Copy, Kind::Allocation, Kind::Scratch, Kind::Region, Kind::Instant];

    /// Every event is of just one of these. Scratch memory is an allocation too.
    pub const DISJOINT: [Kind; 5] =
        [Kind::Kernel, Kind::Copy, Kind::Allocation, Kind::Region, Kind::Instant];
    pub const GPU_WORK: [Kind; 2] = [Kind::Kernel, Kind::Copy];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Kernel => "kernel",
            Kind::Copy => "copy",
            Kind::Allocation => "allocation",
            Kind::Scratch => "scratch",
            Kind::Region => "region",
            Kind::Instant => "instant",
        }
    }

    /// The domain of all events of this kind. Host events each have their own.
    pub fn domain(self) -> Option<&'static str> {
        match self {
            Kind::Kernel => Some(domain::KERNELS),
            Kind::Copy => Some(domain::COPIES),
            Kind::Allocation => Some(domain::ALLOCATIONS),
            Kind::Scratch => Some(domain::SCRATCH),
            Kind::Region | Kind::Instant => None,
        }
    }

    #[inline]
    pub fn is_gpu_work(self) -> bool {
        Kind::GPU_WORK.contains(&self)
    }

    /// Whether events of this kind can be in a domain.
    pub fn can_be_in(self, domain: &str) -> bool {
        self.domain().map_or_else(
            || Kind::ALL.iter().all(|kind| kind.domain() != Some(domain)),
            |own| own == domain,
        )
    }
}

/// The domain of a host event's category, such as `hip` for `HIP_RUNTIME_API` and `rocm_hip_api`.
pub fn category_domain(category: &str) -> Option<Arc<str>> {
    let category = category.to_lowercase();
    let category = category.strip_prefix("rocm_").unwrap_or(&category);
    if category.starts_with("marker") {
        return Some(domain::MARKERS.into());
    }
    category
        .split(|letter: char| !letter.is_alphanumeric())
        .find(|word| !word.is_empty())
        .map(Arc::from)
}

/// Numbers a process's labels from 0, in no fixed order.
pub type LabelId = u32;

/// A domain or name is None where the row that holds it is missing.
pub struct Label {
    pub kind: Kind,
    pub domain: Option<Arc<str>>,
    pub name: Option<Arc<str>>,
    pub mangled_name: Option<Arc<str>>,
    /// Boxed, since only kernels have it and there may be millions of markers.
    derived: OnceLock<Box<Derived>>,
}

/// What only a kernel has. What follows from its name is worked out when it is first needed.
#[derive(Default)]
struct Derived {
    /// The user's own name for a kernel. Only scans with `Naming::Regions` give it.
    region: Option<Arc<str>>,
    short_name: OnceLock<Arc<str>>,
    description: OnceLock<Description>,
}

impl Label {
    pub fn new(
        kind: Kind,
        domain: Option<Arc<str>>,
        name: Option<Arc<str>>,
        mangled_name: Option<Arc<str>>,
    ) -> Self {
        Self { kind, domain, name, mangled_name, derived: OnceLock::new() }
    }

    /// A kernel with this name and no more.
    pub fn of_kernel(name: &str) -> Self {
        Self::new(Kind::Kernel, Some(domain::KERNELS.into()), Some(name.into()), None)
    }

    /// For a kernel that was not renamed, the profiler records an empty region or the kernel's name.
    pub fn in_region(self, region: Option<Arc<str>>) -> Self {
        let is_own = !region.as_deref().is_none_or(str::is_empty)
            && region != self.name
            && region != self.mangled_name;
        if !is_own {
            return self;
        }
        Self { derived: Box::new(Derived { region, ..Derived::default() }).into(), ..self }
    }

    fn region(&self) -> Option<&Arc<str>> {
        self.derived.get()?.region.as_ref()
    }

    /// What tells it from other labels.
    fn key(&self) -> (Kind, [Option<&Arc<str>>; 4]) {
        let Self { kind, domain, name, mangled_name, .. } = self;
        (*kind, [domain.as_ref(), name.as_ref(), mangled_name.as_ref(), self.region()])
    }

    fn kernel(&self) -> Option<(&str, &Derived)> {
        let name = self.name.as_deref().filter(|_| self.kind == Kind::Kernel)?;
        Some((name, self.derived.get_or_init(Box::default)))
    }

    fn description(&self) -> Option<&Description> {
        self.kernel().map(|(name, derived)| derived.description.get_or_init(|| describe(name)))
    }

    /// A kernel's bare name, and any other event's own.
    pub fn short_name(&self) -> Option<&Arc<str>> {
        let Some((name, derived)) = self.kernel() else { return self.name.as_ref() };
        Some(derived.short_name.get_or_init(|| short_name(name).into()))
    }

    pub fn is_marker(&self) -> bool {
        self.domain.as_deref() == Some(domain::MARKERS)
    }

    /// Whether this is a marker or an operator.
    pub fn is_range(&self) -> bool {
        matches!(self.domain.as_deref(), Some(domain::MARKERS | domain::OPERATORS))
    }

    /// Whether this is a call into a runtime or a library.
    pub fn is_call(&self) -> bool {
        self.kind == Kind::Region
            && !self.is_range()
            && self.domain.as_deref() != Some(domain::PYTHON)
    }

    /// A kernel's category by the built-in rules. `Settings::category` adds the user's.
    pub fn category(&self) -> Option<&'static str> {
        let category = self.description().map_or("other", |it| it.category);
        (self.kind == Kind::Kernel).then_some(category)
    }

    /// A kernel's name to read, of a length that fits a table, and any other event's own.
    pub fn readable_name(&self) -> Option<&Arc<str>> {
        self.description().map(|it| &it.label).or(self.name.as_ref())
    }

    /// The same for a sentence. An operator's message goes on with its sequence number and shapes.
    pub fn plain_name(&self) -> &str {
        let name = self.readable_name().map_or("an unnamed event", |name| name);
        let is_operator = self.kind != Kind::Kernel && name.contains("::");
        name.split(", ").next().filter(|_| is_operator).unwrap_or(name)
    }

    /// The user's own name for a kernel of a scan with `Naming::Regions`, else the readable name.
    /// The same as a key in a list.
    pub fn listed_name(&self) -> Arc<str> {
        self.readable_name().cloned().unwrap_or_else(|| "(no name)".into())
    }

    pub fn region_name(&self) -> Option<&Arc<str>> {
        self.region().or_else(|| self.readable_name())
    }
}

/// What a label takes beside its texts: itself, its name's header, and its place in both lists.
const LABEL_BYTES: usize = size_of::<Label>() + 76;

/// The labels of one process, shared by the threads that scan it.
#[derive(Default)]
pub struct Labels(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Holds no keys of its own, since there may be millions.
    ids: HashTable<LabelId>,
    hasher: RandomState,
    labels: Vec<Arc<Label>>,
    domains: HashSet<Arc<str>>,
    tally: Tally,
}

impl Labels {
    pub fn add(&self, mut label: Label) -> Result<LabelId> {
        let Known { ids, hasher, labels, domains, tally } = &mut *lock(&self.0);
        let key = label.key();
        let hash = hasher.hash_one(key);
        if let Some(id) = ids.find(hash, |id| labels[*id as usize].key() == key) {
            return Ok(*id);
        }
        let Ok(id) = LabelId::try_from(labels.len()) else {
            bail!("expected at most {} distinct names; record a shorter run", LabelId::MAX);
        };
        let [_domain, own_texts @ ..] = key.1;
        tally
            .add(LABEL_BYTES + own_texts.iter().flatten().map(|text| text.len()).sum::<usize>())?;
        if let Some(domain) = &mut label.domain {
            domains.try_reserve(1)?;
            match domains.get(domain) {
                Some(known) => *domain = known.clone(),
                None => _ = domains.insert(domain.clone()),
            }
        }
        ids.try_reserve(1, |id| hasher.hash_one(labels[*id as usize].key()))?;
        labels.try_push(Arc::new(label))?;
        ids.insert_unique(hash, id, |id| hasher.hash_one(labels[*id as usize].key()));
        Ok(id)
    }

    /// Roughly the memory that they hold.
    pub fn bytes(&self) -> usize {
        lock(&self.0).tally.bytes()
    }

    pub fn get(&self, id: LabelId) -> Arc<Label> {
        lock(&self.0).labels[id as usize].clone()
    }

    /// Those that scans have met so far, by id.
    pub fn all(&self) -> Vec<Arc<Label>> {
        lock(&self.0).labels.clone()
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.key().serialize(to)
    }
}

impl<'a> Deserialize<'a> for Label {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let (kind, [domain, name, mangled_name, region]) = Deserialize::deserialize(from)?;
        Ok(Self::new(kind, domain, name, mangled_name).in_region(region))
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        lock(&self.0).labels.serialize(to)
    }
}

/// They are added in their order, so each gets the id that it had.
impl<'a> Visitor<'a> for Labels {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("labels")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut labels: A) -> Result<Self, A::Error> {
        while let Some(label) = labels.next_element()? {
            self.add(label).map_err(de::Error::custom)?;
        }
        Ok(self)
    }
}

impl<'a> Deserialize<'a> for Labels {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}
