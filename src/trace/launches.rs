//! The host calls that may have launched GPU work.

use std::sync::Arc;

use super::events::{Field, Query};
use super::window::{Mode, Span};
use super::{Kind, LabelId, Reader};
use crate::error::Result;

#[derive(Clone, Copy)]
pub struct Launch {
    id: i64,
    pub span: Span,
    /// The id of a thread row.
    pub thread: Option<i64>,
    pub label: LabelId,
}

/// Every host call that has a launch id, in order of that id.
pub struct Launches(Vec<Launch>);

impl Launches {
    pub fn all(&self) -> &[Launch] {
        &self.0
    }

    /// The position of the call with a launch id. Of several, the earliest.
    pub fn position(&self, id: Option<i64>) -> Option<usize> {
        let id = id?;
        let position = self.0.partition_point(|launch| launch.id < id);
        (self.0.get(position)?.id == id).then_some(position)
    }

    pub fn find(&self, id: Option<i64>) -> Option<&Launch> {
        self.position(id).map(|position| &self.0[position])
    }
}

impl Reader {
    /// The launch calls, if the window goes by them.
    pub fn launches_for_window(&self) -> Result<Option<Arc<Launches>>> {
        self.window
            .filter(|window| window.mode == Mode::Launched)
            .map(|_| self.launches())
            .transpose()
    }

    /// The launch calls of the whole process, whatever the window.
    pub fn launches(&self) -> Result<Arc<Launches>> {
        self.launches.get(|| {
            let query = Query::of(Kind::Region)
                .with(&[Field::Thread])
                .with_launch_id(true)
                .with_messages(false)
                .unwindowed();
            let mut launches = self.collect(&query, |call| {
                let Some(id) = call.launch_id.filter(|_| !call.is_marker) else { return Ok(None) };
                Ok(Some(Launch {
                    id,
                    span: call.span,
                    thread: call.get(Field::Thread)?,
                    label: call.label,
                }))
            })?;
            let key = |launch: &Launch| (launch.id, launch.span, launch.thread);
            self.job().sort(&mut launches, &|a, b| key(a).cmp(&key(b)))?;
            Ok(Launches(launches))
        })
    }
}
