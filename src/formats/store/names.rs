//! The labels and recorded arguments of some files, each kept once.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::base::error::{Result, bail};
use crate::base::memory::{Grow, Tally};
use crate::base::sync::lock;
use crate::base::{limits, text};
use crate::trace::event::labels::Labels;
use crate::trace::{Kind, Label, LabelId};

/// What one thread remembers, in bytes of text.
const MOST_CACHED_BYTES: usize = 4 << 20;

/// Shared by the threads that parse, and then by the processes of those files.
#[derive(Default, Serialize, Deserialize)]
pub struct Names {
    pub labels: Arc<Labels>,
    arguments: Mutex<Arguments>,
}

#[derive(Default, Serialize, Deserialize)]
struct Arguments {
    /// Needed only while parsing.
    #[serde(skip)]
    keys: HashMap<Arc<str>, i64>,
    texts: Vec<Arc<str>>,
    tally: Tally,
}

impl Names {
    /// The label of a name as a file has it. Kinds that have a domain of their own need none.
    pub fn label(&self, kind: Kind, domain: Option<&str>, name: &[u8]) -> Result<LabelId> {
        Self::check(name)?;
        let name = (!name.is_empty()).then(|| text::escape_invalid(name).into());
        self.labels.add(Label::new(kind, kind.domain().or(domain).map(Arc::from), name, None))
    }

    /// Fails for a name that is past the limit.
    pub fn check(name: &[u8]) -> Result<()> {
        if name.len() > limits::NAME_BYTES {
            bail!("expected a name of at most {} MiB", limits::NAME_BYTES >> 20);
        }
        Ok(())
    }

    /// The value of `Field::Arguments` for a JSON object. Users see it, so it must hold known keys
    /// only.
    pub fn arguments_key(&self, object: &str) -> Result<i64> {
        let Arguments { keys, texts, tally } = &mut *lock(&self.arguments);
        if let Some(key) = keys.get(object) {
            return Ok(*key);
        }
        tally.add(64 + object.len())?;
        let (object, key) = (Arc::<str>::from(object), texts.len() as i64);
        texts.try_push(object.clone())?;
        keys.try_reserve(1)?;
        keys.insert(object, key);
        Ok(key)
    }

    pub fn arguments(&self, key: i64) -> Option<Arc<str>> {
        lock(&self.arguments).texts.get(usize::try_from(key).ok()?).cloned()
    }

    pub(super) fn bytes(&self) -> usize {
        self.labels.bytes().saturating_add(lock(&self.arguments).tally.bytes())
    }
}

/// One thread's memory of what some bytes stood for, so that it seldom waits for the others.
pub struct NameCache<T> {
    known: HashMap<Box<[u8]>, T>,
    tally: Tally,
}

impl<T> Default for NameCache<T> {
    fn default() -> Self {
        Self { known: HashMap::default(), tally: Tally::default() }
    }
}

impl<T: Copy> NameCache<T> {
    #[inline]
    pub fn get(&mut self, bytes: &[u8], make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.known.get(bytes) {
            return Ok(*known);
        }
        if self.tally.bytes() > MOST_CACHED_BYTES {
            *self = Self::default();
        }
        self.tally.add(32 + bytes.len())?;
        self.known.try_reserve(1)?;
        Ok(*self.known.entry(bytes.into()).or_insert(make()?))
    }
}
