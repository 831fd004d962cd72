//! The events of `results.json`, whose `args` are the rows of the database.

use std::collections::BTreeMap;

use super::arrows::Arrows;
use super::processes::Processes;
use super::rocminfo;
use super::row::{FIELDS, Row, Table, is_counter};
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::formats::store::{Names, Recorded};
use crate::storage::json::scalar::{integer, real, unescape, unreadable};
use crate::storage::json::{Cursor, Document};
use crate::storage::text::TextFile;

/// Its `ts` and `dur` are whole microseconds, so only arrows go by them.
#[derive(Default)]
struct Event<'a> {
    phase: &'a [u8],
    lane: Option<i64>,
    /// An arrow's id, `tid` and `ts`.
    arrow: [Option<i64>; 3],
    row: Row<'a>,
    times: [Option<i64>; 2],
    process: Option<i64>,
    is_dispatch: bool,
}

impl<'a> Event<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut event = Self::default();
        cursor.object(|cursor, key| {
            match key {
                b"ph" => event.phase = cursor.string()?,
                b"pid" => event.lane = integer(cursor.raw()?),
                b"id" => event.arrow[0] = integer(cursor.raw()?),
                b"tid" => event.arrow[1] = integer(cursor.raw()?),
                b"ts" => event.arrow[2] = integer(cursor.raw()?),
                b"args" => cursor.object(|cursor, key| event.read_column(cursor, key))?,
                _ => cursor.skip()?,
            }
            Ok(())
        })?;
        Ok(event)
    }

    fn read_column(&mut self, cursor: &mut Cursor<'a>, key: &'a [u8]) -> Result<()> {
        let column = str::from_utf8(key).unwrap_or_default();
        let number = |cursor: &mut Cursor| match cursor.raw()? {
            b"\"None\"" => Ok(None),
            raw => integer(raw).map(Some).ok_or_else(|| unreadable("a whole number", column, raw)),
        };
        self.is_dispatch |= column == "KernelName";
        match column {
            "Name" | "KernelName" => self.row.name = unescape(cursor.string()?),
            "args" => self.row.arguments = cursor.raw()?,
            "BeginNs" => self.times[0] = number(cursor)?,
            "EndNs" => self.times[1] = number(cursor)?,
            "pid" => self.row.pid = number(cursor)?,
            "proc-id" => self.process = number(cursor)?,
            _ => match FIELDS.iter().position(|(name, _)| *name == column) {
                Some(place) => self.row.fields[place] = number(cursor)?,
                None if is_counter(column) => real(cursor.raw()?)
                    .map_or(Ok(()), |value| self.row.counters.try_push((column, value)))?,
                None => cursor.skip()?,
            },
        }
        Ok(())
    }

    /// `has_lanes_as_pids` is for the versions that do not order their lanes.
    fn into_row(mut self, has_lanes_as_pids: bool) -> Result<Row<'a>> {
        self.row.table = match self.lane {
            _ if self.is_dispatch => Table::Dispatches,
            Some(0) => Table::Markers,
            Some(1) => Table::Copies,
            Some(2) => Table::Hip,
            Some(3..6) => Table::Hsa,
            _ => Table::Operations,
        };
        let [Some(start), Some(end)] = self.times else {
            bail!(
                "expected BeginNs and EndNs in the args of an event; use the file as rocprof wrote it"
            );
        };
        (self.row.span.start, self.row.span.end) = (start, end);
        if has_lanes_as_pids && self.row.is_pid_its_lane() {
            self.row.pid = self.process;
        }
        Ok(self.row)
    }
}

pub fn read(file: &TextFile, names: &Names, workers: &Workers) -> Result<Vec<Recorded>> {
    let (mut processes, mut arrows, mut gpus) =
        (Processes::new(names), Arrows::default(), BTreeMap::new());
    let has_lanes_as_pids = memchr::memmem::find(&file.head()?.0, b"GPU Barriers").is_none();
    let mut add = |cursor: &mut Cursor| {
        let (start, event) = (cursor.at, Event::read(cursor)?);
        let added = match (event.phase, event.arrow) {
            (b"X", _) => event.into_row(has_lanes_as_pids).and_then(|row| processes.add(&row)),
            (b"s" | b"t", [Some(id), Some(thread), Some(time)]) => {
                arrows.add(id, event.phase == b"s", event.lane, thread, time)
            }
            _ => Ok(()),
        };
        added.inspect_err(|_| cursor.at = start)
    };
    Document::read(file, workers, |document| {
        document.object(|document, key| match key {
            b"traceEvents" => document.array(|document| document.small(&mut add)),
            b"otherData" => {
                document.small(|cursor| cursor.value()).map(|it| gpus = rocminfo::gpus(&it))
            }
            _ => document.skip(),
        })
    })?;
    processes.finish(&gpus, |events| arrows.link(events)).map_err(|error| file.blame(error))
}
