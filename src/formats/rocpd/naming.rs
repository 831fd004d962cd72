//! From the ids in an event's row to its label. Each distinct name is looked up once a thread.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Deserialize;

use crate::base::error::Result;
use crate::base::memory::Tally;
use crate::base::text;
use crate::storage::lookup::{Index, Lookup};
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::tables::Tables;
use crate::trace::event::labels::{Labels, category_domain, domain};
use crate::trace::source::query::Domains;
use crate::trace::{Kind, Label, LabelId, Query};

/// Distinct names, and distinct marker records, that one thread remembers.
const MOST_REMEMBERED: usize = 50_000;
const MOST_SMALL_IDS: usize = 1 << 16;

/// The tables that hold names.
#[derive(Clone)]
pub struct NameTables {
    /// The strings, or for kernels the symbols.
    names: Index,
    tracks: Option<Index>,
    /// The strings, if the regions of kernels are wanted.
    regions: Option<Index>,
}

impl NameTables {
    pub fn open(tables: &Tables, query: &Query) -> Result<Self> {
        let (kind, strings) = (query.kind, || tables.index("string", &[Required("string")]));
        let names = match kind {
            Kind::Kernel => tables.index(
                "info_kernel_symbol",
                &[Optional("display_name"), Optional("kernel_name")],
            )?,
            _ => strings()?,
        };
        let tracks = (kind == Kind::Instant)
            .then(|| tables.index("track", &[Required("name_id"), Optional("tid")]));
        let regions = query.wants_regions().then(strings).transpose()?;
        Ok(Self { names, tracks: tracks.transpose()?, regions })
    }
}

/// What a pair of category and name ids stands for. A kernel's region takes the category's place.
#[derive(Clone, Copy)]
pub struct Named {
    pub label: LabelId,
    pub is_marker: bool,
    /// False if the scan is for another domain.
    pub is_wanted: bool,
    /// For an instant, the thread row of its track.
    pub thread: Option<i64>,
    pub lacks_name: bool,
}

impl Named {
    pub const UNUSED: Self =
        Self { label: 0, is_marker: false, is_wanted: true, thread: None, lacks_name: false };
}

type Ids = (Option<i64>, Option<i64>);

pub struct Namer {
    kind: Kind,
    domains: Domains,
    labels: Arc<Labels>,
    names: Lookup,
    tracks: Option<Lookup>,
    regions: Option<Lookup>,
    /// A direct-mapped cache in front of `by_ids`, which is asked for every event.
    recent: Box<[Option<(Ids, Named)>; 256]>,
    by_ids: HashMap<Ids, Named>,
    by_small_id: Vec<Option<LabelId>>,
    by_bytes: HashMap<Box<[u8]>, Option<LabelId>>,
    tally: Tally,
}

impl Namer {
    pub fn new(
        tables: &NameTables,
        labels: &Arc<Labels>,
        kind: Kind,
        domains: Domains,
    ) -> Result<Self> {
        Ok(Self {
            kind,
            domains,
            labels: labels.clone(),
            names: tables.names.lookup()?,
            tracks: tables.tracks.as_ref().map(Index::lookup).transpose()?,
            regions: tables.regions.as_ref().map(Index::lookup).transpose()?,
            recent: Box::new([None; 256]),
            by_ids: HashMap::default(),
            by_small_id: Vec::new(),
            by_bytes: HashMap::default(),
            tally: Tally::default(),
        })
    }

    #[inline(always)]
    pub fn by_ids(&mut self, category: Option<i64>, name: Option<i64>) -> Result<Named> {
        let slot = usize::from(name.unwrap_or(0) as u8);
        match self.recent[slot] {
            Some((ids, named)) if ids == (category, name) => Ok(named),
            _ => self.remember((category, name), slot),
        }
    }

    /// For the kinds that have no category.
    #[inline(always)]
    pub fn by_name_id(&mut self, name: Option<i64>) -> Result<LabelId> {
        match name.and_then(|id| self.by_small_id.get(id as usize)) {
            Some(Some(label)) => Ok(*label),
            _ => self.remember_name_id(name),
        }
    }

    #[inline(never)]
    fn remember_name_id(&mut self, name: Option<i64>) -> Result<LabelId> {
        let label = self.by_ids(None, name)?.label;
        if let Some(id @ 0..MOST_SMALL_IDS) = name.map(|id| id as usize) {
            self.by_small_id.resize(self.by_small_id.len().max(id + 1), None);
            self.by_small_id[id] = Some(label);
        }
        Ok(label)
    }

    fn remember(&mut self, ids: Ids, slot: usize) -> Result<Named> {
        let named = match self.by_ids.get(&ids) {
            Some(named) => *named,
            None => {
                let named = self.look_up(ids)?;
                if self.by_ids.len() == MOST_REMEMBERED {
                    self.by_ids.clear();
                }
                self.by_ids.try_reserve(1)?;
                *self.by_ids.entry(ids).or_insert(named)
            }
        };
        self.recent[slot] = Some((ids, named));
        Ok(named)
    }

    fn look_up(&mut self, (category, mut name): Ids) -> Result<Named> {
        let mut thread = None;
        if let Some(tracks) = &mut self.tracks {
            (name, thread) = match tracks.get(name)? {
                Some(track) => (track.integer(0)?, track.integer(1)?),
                None => (None, None),
            };
        }
        let mut text = |id, column| -> Result<Option<Arc<str>>> {
            Ok(self.names.get(id)?.and_then(|row| row.text(column)).map(Arc::from))
        };
        let domain = match self.kind.domain() {
            Some(domain) => Some(domain.into()),
            None => text(category, 0)?.and_then(|category| category_domain(&category)),
        };
        let mangled = if self.kind == Kind::Kernel { text(name, 1)? } else { None };
        let label = Label::new(self.kind, domain, text(name, 0)?.or(mangled.clone()), mangled);
        let label = match &mut self.regions {
            Some(strings) => {
                label.in_region(strings.get(category)?.and_then(|row| row.text(0)).map(Arc::from))
            }
            None => label,
        };
        Ok(Named {
            is_marker: label.is_marker(),
            is_wanted: self.domains.hold(&label),
            lacks_name: label.name.is_none(),
            thread,
            label: self.labels.add(label)?,
        })
    }

    /// A marker under its message, if its event's `extdata` has one.
    #[inline]
    pub fn by_message(&mut self, marker: Named, extdata: &[u8]) -> Result<Named> {
        #[derive(Deserialize)]
        struct Extdata {
            // As bytes, since messages are written unchecked.
            message: serde_bytes::ByteBuf,
        }
        let label = self.by_bytes(extdata, |kind| {
            let message = serde_json::from_slice::<Extdata>(extdata).ok()?.message;
            let name = Some(text::escape_invalid(&message)).filter(|name| !name.is_empty())?;
            Some(Label::new(kind, Some(domain::MARKERS.into()), Some(name.into()), None))
        })?;
        Ok(label.map_or(marker, |label| Named { label, ..marker }))
    }

    /// An allocation, which is named by its type.
    pub fn by_type(&mut self, name: &[u8]) -> Result<Named> {
        let label = self.by_bytes(name, |kind| {
            let name = (!name.is_empty()).then(|| text::escape_invalid(name).into());
            Some(Label::new(kind, kind.domain().map(Arc::from), name, None))
        })?;
        let label = label.expect("every type has a label");
        Ok(Named { label, lacks_name: name.is_empty(), ..Named::UNUSED })
    }

    #[inline]
    fn by_bytes(
        &mut self,
        bytes: &[u8],
        make: impl FnOnce(Kind) -> Option<Label>,
    ) -> Result<Option<LabelId>> {
        if let Some(label) = self.by_bytes.get(bytes) {
            return Ok(*label);
        }
        if self.by_bytes.len() == MOST_REMEMBERED {
            self.by_bytes.clear();
            self.tally = Tally::default();
        }
        self.tally.add(32 + bytes.len())?;
        self.by_bytes.try_reserve(1)?;
        let label = make(self.kind).map(|label| self.labels.add(label)).transpose()?;
        Ok(*self.by_bytes.entry(bytes.into()).or_insert(label))
    }
}
