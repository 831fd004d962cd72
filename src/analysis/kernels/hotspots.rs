//! PC samples counted by kernel, and by instruction or source line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::pc_samples::Joined;
use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};
use crate::base::text;
use crate::trace::source::pc_samples::{Method, Site};
use crate::trace::{Label, Reader, Selection};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Instruction,
    Source,
}

impl Level {
    pub fn parse(word: Option<&str>) -> Result<Self> {
        let levels = [("instruction", Self::Instruction), ("source", Self::Source)];
        word.map_or(Ok(Self::Instruction), |word| text::choose("level", word, &levels))
    }
}

pub struct Row {
    /// None if the run did not record which kernel it was.
    pub kernel: Option<Arc<Label>>,
    pub method: Method,
    pub code_offset: Option<i64>,
    pub instruction: Option<Arc<str>>,
    pub source: Option<Arc<str>>,
    pub samples: u64,
    /// All that this method took of the kernel.
    pub kernel_samples: u64,
    /// None for a method that does not tell.
    pub stalled: Option<u64>,
    pub stall_reasons: BTreeMap<Arc<str>, u64>,
}

type Text = Option<Arc<str>>;

impl Row {
    pub fn name(&self) -> Option<&Arc<str>> {
        self.kernel.as_ref()?.name.as_ref()
    }

    pub fn percent(&self) -> f64 {
        100.0 * self.samples as f64 / self.kernel_samples as f64
    }

    fn key(&self) -> (Method, Option<&Arc<str>>, Option<i64>, &Text, &Text) {
        (self.method, self.name(), self.code_offset, &self.source, &self.instruction)
    }

    fn new(site: &Site, dispatched: Option<&Arc<Label>>, samples: u64, level: Level) -> Self {
        let ((kernel, offset), is_fine) = (site.place(dispatched), level == Level::Instruction);
        Self {
            kernel: kernel.cloned(),
            method: site.method,
            code_offset: offset.filter(|_| is_fine),
            instruction: site.instruction.clone().filter(|_| is_fine),
            source: site.source.clone(),
            samples,
            kernel_samples: 0,
            stalled: site.issued.map(|issued| if issued { 0 } else { samples }),
            stall_reasons: site.stall_reason.iter().map(|it| (it.clone(), samples)).collect(),
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.samples += other.samples;
        self.stalled = self.stalled.zip(other.stalled).map(|(own, other)| own + other);
        for (reason, count) in &other.stall_reasons {
            *self.stall_reasons.entry(reason.clone()).or_default() += count;
        }
    }
}

/// Several rows may be of one place.
fn of_process(reader: &Reader, level: Level) -> Result<Vec<Row>> {
    let Some(joined) = Joined::read(reader)? else { return Ok(Vec::new()) };
    let count = |counts: &mut HashMap<_, u64>, chunk| {
        let mut rows = 0;
        for (_, sample, dispatch) in joined.chunk(chunk) {
            counts.try_reserve(1)?;
            *counts.entry((dispatch.map(|it| it.label), sample.site)).or_default() += 1;
            rows += 1;
        }
        reader.workers.advance(rows)
    };
    let start = || Ok(HashMap::default());
    let counts = reader.workers.spread(joined.samples.chunks(), usize::MAX, start, count)?;
    try_collect(counts.into_iter().flatten().map(|((label, site), samples)| {
        let kernel = label.map(|label| reader.labels.get(label));
        Row::new(&joined.samples.sites()[site], kernel.as_ref(), samples, level)
    }))
}

/// Over all processes, most samples first.
pub fn rows(selection: &Selection, level: Level) -> Result<Vec<Row>> {
    let (sampled, mut rows) = (selection.only(|process| process.pc_samples.is_some()), Vec::new());
    for (_, own) in sampled.map(|reader| of_process(reader, level))? {
        rows.try_append(own)?;
    }
    selection.workers.sort(&mut rows, &|a, b| a.key().cmp(&b.key()))?;
    rows.dedup_by(|later, kept| {
        let is_same = later.key() == kept.key();
        if is_same {
            kept.absorb(later);
        }
        is_same
    });
    for kernel in rows.chunk_by_mut(|a, b| (a.method, a.name()) == (b.method, b.name())) {
        let samples = kernel.iter().map(|row| row.samples).sum();
        kernel.iter_mut().for_each(|row| row.kernel_samples = samples);
    }
    selection.workers.sort(&mut rows, &|a, b| {
        (Reverse(a.samples), a.key()).cmp(&(Reverse(b.samples), b.key()))
    })?;
    Ok(rows)
}
