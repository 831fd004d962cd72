//! Calls, totals and spread by name. Events are added up by label id, and named afterwards.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::by_label::ByLabel;
use crate::base::error::Result;
use crate::base::memory::{Grow, consume};
use crate::base::statistics::{Figures, Moments, duration_percentile, percent};
use crate::base::sync::lock;
use crate::base::text;
use crate::trace::settings::Settings;
use crate::trace::source::query::Naming;
use crate::trace::{Kind, Label, OfProcess, Query, Reader, Selection};

/// Names that the summaries of all processes have one copy of.
const MOST_SHARED_NAMES: usize = 1 << 16;

/// Which of a kernel's names it is grouped by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Names {
    #[default]
    Full,
    Short,
    Mangled,
    Label,
    Category,
    /// The user's own name for a dispatch, else the label.
    Region,
    /// One group for each domain.
    None,
}

impl Names {
    pub fn parse(word: Option<&str>) -> Result<Self> {
        let options = [
            ("full", Self::Full),
            ("short", Self::Short),
            ("mangled", Self::Mangled),
            ("label", Self::Label),
            ("category", Self::Category),
            ("region", Self::Region),
            ("none", Self::None),
        ];
        word.map_or(Ok(Self::Full), |word| text::choose("names", word, &options))
    }

    fn naming(self) -> Naming {
        match self {
            Self::None => Naming::WithoutMessages,
            Self::Region => Naming::Regions,
            _ => Naming::Full,
        }
    }

    pub fn of(self, label: &Label, settings: &Settings) -> Option<Arc<str>> {
        match self {
            Self::Full => label.name.clone(),
            Self::Short => label.short_name().cloned(),
            Self::Mangled => label.mangled_name.clone().or_else(|| label.name.clone()),
            Self::Label => label.readable_name().cloned(),
            Self::Category => {
                settings.category(label).map(Arc::from).or_else(|| label.name.clone())
            }
            Self::Region => label.region_name().cloned(),
            Self::None => None,
        }
    }

    /// Whether the kernels of a group all have the same short name.
    fn share_short_name(self) -> bool {
        matches!(self, Self::Full | Self::Short | Self::Mangled)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub names: Names,
    /// Whether the regions and the instants of one name stay apart.
    pub by_kind: bool,
    pub domain: Option<String>,
    pub with_percentiles: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    pub domain: Option<Arc<str>>,
    pub name: Option<Arc<str>>,
    kind: Option<Kind>,
}

#[derive(Clone, Default)]
struct Durations {
    moments: Moments,
    /// Empty unless percentiles are wanted.
    each: Vec<i64>,
}

struct Group {
    key: Key,
    durations: Durations,
    /// None once events of two kinds are in the group.
    kind: Option<Kind>,
    /// Any label of the group, if they all have the same short name.
    label: Option<Arc<Label>>,
}

#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    /// Positions in `all`. A map of whole groups would take twice the memory.
    places: HashTable<usize>,
    hasher: RandomState,
}

pub struct Row {
    pub key: Key,
    pub kind: Option<Kind>,
    pub figures: Figures,
    pub percent: Option<f64>,
    /// The median, and the 95th and 99th percentiles.
    pub percentiles: [Option<f64>; 3],
    label: Option<Arc<Label>>,
}

impl Row {
    pub fn short_name(&self) -> Option<&Arc<str>> {
        let name = self.key.name.as_ref()?;
        self.label.as_ref().map_or(Some(name), |label| label.short_name())
    }
}

impl Groups {
    fn read(reader: &Reader, options: &Options) -> Result<Self> {
        let (mut groups, domain) = (Self::default(), options.domain.as_deref());
        for kind in
            Kind::ALL.into_iter().filter(|kind| domain.is_none_or(|domain| kind.can_be_in(domain)))
        {
            let query = Query::of(kind).in_domain(domain).naming(options.names.naming());
            let parts = reader.fold(&query, ByLabel::<Durations>::default, |by_label, event| {
                let durations = by_label.slot(event.label)?;
                durations.moments.add(event.duration());
                if options.with_percentiles {
                    durations.each.try_push(event.duration())
                } else {
                    Ok(())
                }
            })?;
            for (label, durations) in parts.into_iter().flat_map(ByLabel::into_entries) {
                if durations.moments.count > 0 {
                    let label = reader.labels.get(label);
                    let apart = (options.by_kind && options.names != Names::None).then_some(kind);
                    let key = Key {
                        domain: label.domain.clone(),
                        name: options.names.of(&label, &reader.process.settings),
                        kind: apart,
                    };
                    let label = options.names.share_short_name().then_some(label);
                    groups.add(Group { key, durations, kind: Some(kind), label })?;
                }
            }
        }
        Ok(groups)
    }

    fn add(&mut self, more: Group) -> Result<()> {
        let Self { all, places, hasher } = self;
        let hash = hasher.hash_one(&more.key);
        let Some(&place) = places.find(hash, |place| all[*place].key == more.key) else {
            places.try_reserve(1, |place| hasher.hash_one(&all[*place].key))?;
            all.try_push(more)?;
            places.insert_unique(hash, all.len() - 1, |place| hasher.hash_one(&all[*place].key));
            return Ok(());
        };
        let group = &mut all[place];
        group.kind = group.kind.filter(|_| group.kind == more.kind);
        group.durations.moments.merge(&more.durations.moments);
        group.durations.each.try_append(more.durations.each)
    }

    /// Largest total first.
    fn into_rows(self) -> Result<Vec<Row>> {
        drop(self.places);
        let mut totals = BTreeMap::<_, i128>::new();
        for group in &self.all {
            *totals.entry(group.key.domain.clone()).or_default() += group.durations.moments.sum;
        }
        let row = |Group { key, mut durations, kind, label }| -> Result<Row> {
            let percentiles =
                [50.0, 95.0, 99.0].map(|percent| duration_percentile(&mut durations.each, percent));
            let percent = percent(durations.moments.sum, totals[&key.domain]);
            Ok(Row {
                figures: durations.moments.figures()?,
                key,
                kind,
                percent,
                percentiles,
                label,
            })
        };
        let mut rows = Vec::new();
        rows.try_reserve_exact(self.all.len())?;
        for group in consume(self.all) {
            rows.push(row(group)?);
        }
        rows.sort_unstable_by(|a, b| {
            b.figures.total.cmp(&a.figures.total).then_with(|| a.key.cmp(&b.key))
        });
        Ok(rows)
    }
}

/// The summary over the processes of one pass.
pub fn overall(selection: &Selection, options: &Options) -> Result<Vec<Row>> {
    let all = Mutex::new(Groups::default());
    selection.one_pass()?.map(|reader| {
        let groups = Groups::read(reader, options)?;
        let mut all = lock(&all);
        if all.all.is_empty() {
            *all = groups;
            return Ok(());
        }
        consume(groups.all).try_for_each(|group| all.add(group))
    })?;
    std::mem::take(&mut *lock(&all)).into_rows()
}

/// The summary of each process.
pub fn by_process(selection: &Selection, options: &Options) -> Result<Vec<OfProcess<Row>>> {
    // Ranks run the same kernels, whose long names are then kept once.
    let shared = Mutex::new(HashMap::<Key, (Key, Option<Arc<Label>>)>::default());
    selection.collect(|reader| {
        let mut rows = Groups::read(reader, options)?.into_rows()?;
        let mut shared = lock(&shared);
        for row in &mut rows {
            if let Some(known) = shared.get(&row.key) {
                (row.key, row.label) = known.clone();
            } else if shared.len() < MOST_SHARED_NAMES {
                shared.try_reserve(1)?;
                shared.insert(row.key.clone(), (row.key.clone(), row.label.clone()));
            }
        }
        Ok(rows)
    })
}
