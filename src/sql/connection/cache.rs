//! The results of the last few queries, for as long as their files stay the same and the budget has
//! room.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use crate::base::budget::{Kept, Weigh};
use crate::base::error::Result;
use crate::trace::TraceKey;
use crate::trace::window::WindowSetting;

const MOST_RESULTS: usize = 32;

#[derive(PartialEq)]
pub struct Key {
    pub table: &'static str,
    pub variant: String,
    pub window: Option<WindowSetting>,
    pub trace: Rc<TraceKey>,
}

/// Newest first. Each result is a `Kept` of its type.
#[derive(Default)]
pub struct Cache(RefCell<VecDeque<(Key, Box<dyn Any>)>>);

impl Cache {
    pub fn find<T: Weigh + Send + Sync + 'static>(&self, key: &Key) -> Result<Option<Arc<T>>> {
        let results = self.0.borrow();
        let kept = results.iter().find(|(other, _)| other == key);
        kept.and_then(|(_, kept)| kept.downcast_ref()).map_or(Ok(None), Kept::peek)
    }

    pub fn keep<T: Weigh + Send + Sync + 'static>(&self, key: Key, result: &Arc<T>) -> Result<()> {
        let kept = Kept::default();
        kept.put(result)?;
        let mut results = self.0.borrow_mut();
        results.retain(|(other, _)| *other != key);
        results.push_front((key, Box::new(kept)));
        results.truncate(MOST_RESULTS);
        Ok(())
    }
}
