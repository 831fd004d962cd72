//! State that threads share.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::error::Result;

/// Locks a mutex whose content stays valid even if a panic was caught while it was held.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Something that is read when it is first needed.
pub struct Lazy<T> {
    value: OnceLock<Arc<T>>,
    /// Held while it is read, so that other threads wait and do not read it too.
    reading: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), reading: Mutex::new(()) }
    }
}

impl<T> Lazy<T> {
    #[inline]
    pub fn get(&self, read: impl FnOnce() -> Result<T>) -> Result<&Arc<T>> {
        self.get_shared(|| read().map(Arc::new))
    }

    #[inline]
    pub fn get_shared(&self, read: impl FnOnce() -> Result<Arc<T>>) -> Result<&Arc<T>> {
        self.value.get().map_or_else(|| self.fill(read), Ok)
    }

    pub fn peek(&self) -> Option<Arc<T>> {
        self.value.get().cloned()
    }

    #[cold]
    fn fill(&self, read: impl FnOnce() -> Result<Arc<T>>) -> Result<&Arc<T>> {
        let _reading = lock(&self.reading);
        match self.value.get() {
            Some(value) => Ok(value),
            None => read().map(|value| self.value.get_or_init(|| value)),
        }
    }
}
