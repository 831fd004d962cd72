//! The kernels of collectives in one recording.

use std::sync::Arc;

use super::description::{Description, Operation};
use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::trace::{Field, Kind, Label, LabelId, Query, Reader, Span};

/// A collective's kernel, whether or not it is in the window.
pub struct Kernel {
    pub row: i64,
    pub label: Arc<Label>,
    pub gpu: Option<i64>,
    pub launch_id: Option<i64>,
    pub span: Span,
    pub is_placed: bool,
    /// Its span in the window, if it is in it.
    pub counted: Option<Span>,
    pub arguments: Option<i64>,
    pub step_number: Option<i64>,
    pub description: Description,
}

/// The collectives of one recording, in order of their start.
pub struct Recorded {
    pub kernels: Vec<Kernel>,
    pub runs_kernels: bool,
}

/// The kernels of collectives, each described by its name alone.
pub fn scan(reader: &Reader) -> Result<Recorded> {
    type Known = Option<(Arc<Label>, Option<Operation>)>;
    let know = |id: LabelId| -> Known {
        let label = reader.labels.get(id);
        let is_collective = reader.process.settings.is_collective(&label);
        let operation = label.short_name().and_then(|name| Operation::of_kernel(name));
        is_collective.then_some((label, operation))
    };
    let agents = reader.agents()?;
    let query = Query::of(Kind::Kernel).with(&[Field::Agent, Field::Launch, Field::Arguments]);
    let query = reader.with_window_fields(query)?;
    let start = || (Vec::<Option<Known>>::new(), Vec::new());
    let parts = reader.events().fold(&query, start, |(known, kernels), event| {
        let Some((label, operation)) = event.slot(known).get_or_insert_with(|| know(event.label))
        else {
            return Ok(());
        };
        kernels.try_push(Kernel {
            row: event.row,
            label: label.clone(),
            gpu: agents.gpu(event.get(Field::Agent)),
            launch_id: event.launch_id(),
            span: event.span,
            is_placed: event.is_placed(),
            counted: reader.admit_work(Kind::Kernel, event)?,
            arguments: event.get(Field::Arguments),
            step_number: None,
            description: Description { operation: *operation, ..Description::default() },
        })
    })?;
    let runs_kernels = parts.iter().any(|(known, _)| !known.is_empty());
    Ok(Recorded { kernels: concatenate(parts.into_iter().map(|(_, own)| own))?, runs_kernels })
}
