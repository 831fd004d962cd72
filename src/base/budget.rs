//! What is kept between queries because it is slow to make, under one budget in bytes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use super::error::{Result, bail};
use super::sync::lock;
use super::{limits, reserve, text};

const VARIABLE: &str = "ROCPROF_SQLITE_CACHE_BYTES";

/// For all connections of the process.
static LEDGER: Mutex<Ledger> = Mutex::new(Ledger { by_use: BTreeMap::new(), bytes: 0, uses: 0 });

/// A value and its bytes.
type Entry = (Arc<dyn Held>, usize);

/// What the ledger holds of a value.
trait Held: Send + Sync {
    /// It had to make room.
    fn evict(&self) {}
}

struct Plain<T>(#[expect(dead_code, reason = "it keeps the value alive")] Arc<T>);

impl<T: Send + Sync> Held for Plain<T> {}

struct Ledger {
    /// The least recently used first.
    by_use: BTreeMap<u64, Entry>,
    bytes: usize,
    uses: u64,
}

impl Ledger {
    fn remove(&mut self, last_use: u64) -> Option<Entry> {
        self.by_use.remove(&last_use).inspect(|(_, bytes)| self.bytes -= bytes)
    }

    /// Gives the number of this use, and what had to make room.
    fn add(&mut self, entry: Entry, budget: usize) -> (u64, Vec<Entry>) {
        self.uses += 1;
        let mut evicted = Vec::new();
        if entry.1 <= budget {
            self.bytes += entry.1;
            self.by_use.insert(self.uses, entry);
        } else {
            evicted.push(entry);
        }
        while let Some(&oldest) = self.by_use.keys().next().filter(|_| self.bytes > budget) {
            evicted.extend(self.remove(oldest));
        }
        (self.uses, evicted)
    }
}

pub fn budget() -> Result<usize> {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let setting = setting.to_string_lossy().trim().to_ascii_uppercase();
    if setting.is_empty() {
        return Ok(limits::CACHE_BYTES.min(reserve::cap().map_or(usize::MAX, |cap| cap / 4)));
    }
    let scaled = |(unit, shift): (&str, u32)| {
        setting.strip_suffix(unit)?.parse::<usize>().ok()?.checked_mul(1 << shift)
    };
    match [("", 0), ("K", 10), ("M", 20), ("G", 30)].into_iter().find_map(scaled) {
        Some(bytes) => Ok(bytes),
        None => bail!(
            "expected {VARIABLE} to be a number of bytes such as 500M or 4G, but found {}",
            text::quote(&setting)
        ),
    }
}

pub fn kept_bytes() -> usize {
    lock(&LEDGER).bytes
}

/// Roughly the memory that a value holds.
pub trait Weigh {
    fn bytes(&self) -> usize;
}

impl<T> Weigh for Vec<T> {
    fn bytes(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

/// A value that is there for as long as the budget has room for it.
pub struct Kept<T>(Mutex<Slot<T>>);

struct Slot<T> {
    /// A value lives on past its eviction for as long as a query uses it.
    value: Weak<T>,
    bytes: usize,
    last_use: u64,
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(Mutex::new(Slot { value: Weak::new(), bytes: 0, last_use: 0 }))
    }
}

impl<T: Weigh + Send + Sync + 'static> Kept<T> {
    /// The value, if it is still there.
    pub fn peek(&self) -> Result<Option<Arc<T>>> {
        self.find(|| Ok(None), |value| Arc::new(Plain(value)))
    }

    /// Keeps a value in place of any other, or weighs the same one again.
    pub fn put(&self, value: &Arc<T>) -> Result<()> {
        self.replace(value, Arc::new(Plain(value.clone())))
    }

    /// Other threads that ask meanwhile wait for the same value.
    fn find(
        &self,
        make: impl FnOnce() -> Result<Option<T>>,
        hold: impl FnOnce(Arc<T>) -> Arc<dyn Held>,
    ) -> Result<Option<Arc<T>>> {
        let mut slot = lock(&self.0);
        let value = match slot.value.upgrade() {
            Some(value) => value,
            None => {
                let Some(value) = make()?.map(Arc::new) else { return Ok(None) };
                (slot.value, slot.bytes) = (Arc::downgrade(&value), value.bytes());
                value
            }
        };
        slot.record_use(hold(value.clone())).map(|()| Some(value))
    }

    fn replace(&self, value: &Arc<T>, held: Arc<dyn Held>) -> Result<()> {
        let mut slot = lock(&self.0);
        (slot.value, slot.bytes) = (Arc::downgrade(value), value.bytes());
        slot.record_use(held)
    }
}

impl<T> Slot<T> {
    fn record_use(&mut self, held: Arc<dyn Held>) -> Result<()> {
        let budget = budget()?;
        let mut ledger = lock(&LEDGER);
        let replaced = ledger.remove(self.last_use);
        let (last_use, evicted) = ledger.add((held, self.bytes), budget);
        self.last_use = last_use;
        // These may own others, which lock the ledger as they go.
        drop(ledger);
        drop(replaced);
        evicted.into_iter().for_each(|(held, _)| held.evict());
        Ok(())
    }
}

impl<T> Drop for Kept<T> {
    fn drop(&mut self) {
        let entry = lock(&LEDGER).remove(lock(&self.0).last_use);
        drop(entry);
    }
}

/// A value that is quicker to read back from the disk than to make again.
pub trait Spill: Weigh + Send + Sync + Sized + 'static {
    type Saved: Send + Sync;

    /// None if that fails. The value is then made again when it is needed.
    fn save(&self) -> Option<Self::Saved>;

    fn restore(saved: &Self::Saved) -> Option<Self>;
}

type OnDisk<T> = Mutex<Option<<T as Spill>::Saved>>;

/// As `Kept`, but the value goes to the disk when it has to make room.
pub struct Spilling<T: Spill> {
    kept: Kept<T>,
    copy: Arc<OnDisk<T>>,
}

struct Saving<T: Spill>(Arc<T>, Arc<OnDisk<T>>);

impl<T: Spill> Held for Saving<T> {
    fn evict(&self) {
        let mut copy = lock(&self.1);
        if copy.is_none() {
            *copy = self.0.save();
        }
    }
}

impl<T: Spill> Default for Spilling<T> {
    fn default() -> Self {
        Self { kept: Kept::default(), copy: Arc::default() }
    }
}

impl<T: Spill> Spilling<T> {
    fn hold(&self, value: Arc<T>) -> Arc<dyn Held> {
        Arc::new(Saving(value, self.copy.clone()))
    }

    fn restore(&self) -> Option<T> {
        let mut copy = lock(&self.copy);
        let value = T::restore(copy.as_ref()?);
        copy.take_if(|_| value.is_none());
        value
    }

    /// `make` is called if the value is neither in memory nor on the disk.
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let make = || self.restore().map_or_else(make, Ok).map(Some);
        Ok(self.kept.find(make, |value| self.hold(value))?.expect("it was made"))
    }
}
