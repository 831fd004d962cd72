//! What several tables need of one recording. It is worked out once, and kept under the budget.

use std::any::{Any, TypeId};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::base::budget::{Spill, Weigh};
use crate::base::error::Result;
use crate::base::spill::Spilled;
use crate::base::sync::{Lazy, lock};
use crate::trace::event::labels::Labels;
use crate::trace::source::query::Query;
use crate::trace::store::retained::Retained;

/// Every query on a recording would load all of its spilled events, which one scan does not need.
const MOST_SPILLED_BYTES: usize = 256 << 20;

/// Each is a `Lazy` of its type.
type Items = HashMap<(TypeId, u64), Arc<dyn Any + Send + Sync>>;

pub struct Shared {
    /// Everything here refers to these by id.
    pub labels: Arc<Labels>,
    items: Mutex<Items>,
    retained: Mutex<Vec<Arc<Retained>>>,
    item_bytes: AtomicUsize,
}

impl Shared {
    pub fn new(labels: &Arc<Labels>) -> Self {
        let (items, retained, item_bytes) = Default::default();
        Self { labels: labels.clone(), items, retained, item_bytes }
    }

    fn slot<T: Send + Sync + 'static>(&self, variant: u64) -> Arc<Lazy<T>> {
        let mut items = lock(&self.items);
        let new = || Arc::new(Lazy::<T>::default()) as Arc<_>;
        let slot = items.entry((TypeId::of::<T>(), variant)).or_insert_with(new).clone();
        slot.downcast().expect("it is filed under its type")
    }

    pub fn get<T: Weigh + Send + Sync + 'static>(
        &self,
        variant: u64,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let weigh = |item: &T| _ = self.item_bytes.fetch_add(item.bytes(), Relaxed);
        self.slot(variant).get(|| make().inspect(weigh)).cloned()
    }

    pub fn peek<T: Send + Sync + 'static>(&self, variant: u64) -> Option<Arc<T>> {
        self.slot(variant).peek()
    }

    /// Events in memory that can answer a query.
    pub fn retained(&self, query: &Query) -> Option<Arc<Retained>> {
        lock(&self.retained).iter().find(|events| events.can_answer(query)).cloned()
    }

    fn retained_bytes(&self) -> usize {
        lock(&self.retained).iter().map(|events| events.bytes()).sum()
    }

    pub fn retain(&self, events: Retained) {
        let mut retained = lock(&self.retained);
        retained.retain(|older| !events.can_answer(&Query::of(older.kind).with(&older.fields)));
        retained.push(Arc::new(events));
    }
}

impl Weigh for Shared {
    fn bytes(&self) -> usize {
        self.labels.bytes() + self.retained_bytes() + self.item_bytes.load(Relaxed)
    }
}

/// Only what was read from the file. The items are soon made again from that.
impl Spill for Shared {
    type Saved = Spilled;

    fn worth(&self) -> usize {
        let bytes = self.retained_bytes();
        if bytes + self.labels.bytes() <= MOST_SPILLED_BYTES { bytes } else { 0 }
    }

    fn save(&self) -> Option<Spilled> {
        // Taken first, so that the labels cover them.
        let retained = lock(&self.retained).clone();
        Spilled::new(&(retained, &self.labels))
    }

    fn restore(spilled: &Spilled) -> Option<Self> {
        let (retained, labels) = spilled.read()?;
        Some(Self { retained: Mutex::new(retained), ..Self::new(&labels) })
    }
}
