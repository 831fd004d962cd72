//! What several tables need of one recording. It is worked out once, and kept under the budget.

use std::any::{Any, TypeId};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use crate::base::budget::Weigh;
use crate::base::error::Result;
use crate::base::sync::{Lazy, lock};
use crate::trace::event::labels::Labels;

/// Each is a `Lazy` of its type.
type Items = HashMap<(TypeId, u64), Arc<dyn Any + Send + Sync>>;

pub struct Shared {
    /// Everything here refers to these by id.
    pub labels: Arc<Labels>,
    items: Mutex<Items>,
    item_bytes: AtomicUsize,
}

impl Shared {
    pub fn new(labels: &Arc<Labels>) -> Self {
        let (items, item_bytes) = Default::default();
        Self { labels: labels.clone(), items, item_bytes }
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
}

impl Weigh for Shared {
    fn bytes(&self) -> usize {
        self.labels.bytes() + self.item_bytes.load(Relaxed)
    }
}
