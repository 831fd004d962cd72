//! The listing of a dispatch's code, from `code.json` or from its statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use crate::base::error::{Result, bail, error};
use crate::base::memory::Grow;
use crate::base::text;
use crate::base::workers::Workers;
use crate::formats::rocprofv3::sites::innermost;
use crate::storage::csv::{Header, Row, Table};
use crate::storage::json::Document;
use crate::storage::text::TextFile;
use crate::trace::Label;
use crate::trace::source::thread_traces::Instruction;

const FIGURES: [&str; 5] = ["Vaddr", "Hitcount", "Latency", "Stall", "Idle"];

pub fn is_statistics(header: &Header) -> bool {
    ["Vaddr", "Instruction", "Hitcount"].iter().all(|name| header.has(name))
}

/// A row as it is written: the instruction, its source, and the `FIGURES`.
type Written = (String, String, [i64; 5]);

#[derive(Default)]
pub struct Lines {
    all: Vec<Instruction>,
    /// Their positions, by the numbers under which the waves know them.
    numbered: HashMap<i64, usize>,
    /// The last kernel or function that began, and its address.
    symbol: Option<(Arc<Label>, i64)>,
    pub damage: Vec<String>,
}

impl Lines {
    fn add(
        &mut self,
        (text, source, [address, hits, latency, stall, idle]): Written,
    ) -> Result<()> {
        if let Some(name) = text.trim_start().strip_prefix(';') {
            let name = if source.trim().is_empty() { name } else { &source };
            self.symbol = Some((Label::of_kernel(name.trim()).into(), address));
            return Ok(());
        }
        // Far above any real count, and low enough that sums fit.
        if [hits, latency, stall, idle].iter().any(|it| !(0..1 << 44).contains(it)) {
            bail!("expected counts and cycles from 0 to 2^44 for {}", text::quote(&text));
        }
        self.all.try_push(Instruction {
            kernel: self.symbol.as_ref().map(|it| it.0.clone()),
            offset: self.symbol.as_ref().and_then(|it| address.checked_sub(it.1)),
            text: Some(text.trim().into()),
            source: innermost(source.as_bytes())?,
            hits,
            latency,
            stall,
            idle,
            waits_for: None,
        })
    }

    fn add_json(&mut self, row: &Value) -> Result<()> {
        let figures = [5, 6, 7, 8, 9].map(|at| row[at].as_i64());
        let is_whole =
            row.as_array().is_some_and(|row| row.len() == 10) && !figures.contains(&None);
        let text = row[0].as_str().filter(|_| is_whole);
        let text =
            text.ok_or_else(|| error!("expected rows with the 10 columns of a thread trace"))?;
        self.numbered.try_reserve(1)?;
        self.numbered.extend(row[2].as_i64().map(|number| (number, self.all.len())));
        self.add((
            text.into(),
            row[3].as_str().unwrap_or_default().into(),
            figures.map(Option::unwrap_or_default),
        ))
    }

    pub fn of_json(file: &TextFile, workers: &Workers) -> Result<Self> {
        let mut lines = Self::default();
        Document::read(file, workers, |document| {
            document.object(|document, key| match (key, document.peek()?) {
                (b"code", Some(b'[')) => document.array(|document| {
                    lines
                        .add_json(&document.small(|cursor| cursor.value())?)
                        .map_err(|error| file.blame(error))
                }),
                _ => document.skip(),
            })
        })?;
        lines.unless_empty(file)
    }

    fn unless_empty(self, file: &TextFile) -> Result<Self> {
        match self.all.is_empty() {
            true => Err(file.blame(error!("it has no instructions, so no wave was traced"))),
            false => Ok(self),
        }
    }

    pub fn of_csv(file: &TextFile, workers: &Workers) -> Result<Self> {
        let mut table = Table::open(file, is_statistics)?;
        let require = |name| table.header.require(name).map_err(|error| file.blame(error));
        let (text, source) = (require("Instruction")?, table.header.column("Source"));
        let figures: Vec<_> = FIGURES.into_iter().map(require).collect::<Result<_>>()?;
        let visit = |rows: &mut Vec<Written>, row: &Row| {
            let mut numbers = [0; 5];
            for (number, &column) in numbers.iter_mut().zip(&figures) {
                *number = row.integer(column)?.ok_or_else(|| row.unexpected(column, "a number"))?;
            }
            let read = |column| text::escape_invalid(&row.text(column)).into_owned();
            rows.try_push((read(text), source.map(read).unwrap_or_default(), numbers))
        };
        let (pieces, faults) =
            table.rows(workers, Vec::new, visit, |rows| Ok(std::mem::take(rows)))?;
        let mut lines =
            Self { damage: faults.into_iter().map(|it| it.detail).collect(), ..Self::default() };
        pieces
            .into_iter()
            .flatten()
            .try_for_each(|row| lines.add(row))
            .map_err(|error| file.blame(error))?;
        lines.unless_empty(file)
    }

    pub fn add_waits(&mut self, waits: &BTreeMap<i64, BTreeSet<i64>>) {
        for (waiting, awaited) in waits {
            let text = |number| self.all.get(*self.numbered.get(number)?)?.text.clone();
            let texts = awaited.iter().filter_map(text).collect();
            if let Some(wait) = self.numbered.get(waiting).and_then(|at| self.all.get_mut(*at)) {
                wait.waits_for = Some(texts);
            }
        }
    }

    pub fn executed(mut self) -> Vec<Instruction> {
        self.all.retain(|it| it.hits > 0 || it.latency > 0 || it.idle > 0);
        self.all
    }
}
