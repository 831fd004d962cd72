//! From the rows of a table to batches of events.

use std::sync::Arc;

use super::audit::{Audit, References};
use super::columns;
use super::naming::{NameTables, Named, Namer};
use super::symbols::Symbols;
use crate::base::error::Result;
use crate::storage::lookup::{Index, Lookup};
use crate::storage::row::Row;
use crate::storage::scan::Wanted::{Optional, Required};
use crate::storage::scan::{Rows, Scan};
use crate::storage::tables::Tables;
use crate::trace::event::labels::Labels;
use crate::trace::source::query::Naming;
use crate::trace::source::{Cursor, EventScan};
use crate::trace::window::Window;
use crate::trace::{Batch, Field, Kind, Label, Query, Span};

// The first columns of a scan. `THREAD`, `AGENT` and `QUEUE` are read for an audit.
const START: usize = 0;
const END: usize = 1;
const NAME: usize = 2;
const EVENT_ID: usize = 3;
const LEVEL: usize = 4;
const THREAD: usize = 5;
const AGENT: usize = 6;
const QUEUE: usize = 7;
const REGION_NAME: usize = 8;

// The columns of `rocpd_event`.
const CATEGORY: usize = 0;
const STACK_ID: usize = 1;
const EXTDATA: usize = 2;

const TOO_LONG: &str = "its duration does not fit in 64 bits";

/// What the threads of one scan share.
pub struct TableScan {
    scan: Scan,
    query: Query,
    labels: Arc<Labels>,
    /// The fields that are columns of the scan, with their numbers.
    copied: Vec<(Field, usize)>,
    names: Option<NameTables>,
    /// `rocpd_event`, if anything in it is needed.
    events: Option<Index>,
    symbols: Option<Index>,
    audit: Option<Arc<Audit>>,
}

impl TableScan {
    pub fn open(tables: &Tables, labels: &Arc<Labels>, query: &Query) -> Result<Self> {
        let (kind, is_named) = (query.kind, query.naming != Naming::Unused);
        let is_audited = query.wants(Field::Flaws);
        let needs_category = is_named && kind.domain().is_none();
        let needs_event = needs_category || is_audited || query.wants(Field::Launch);
        let of_event = [
            Required("category_id").only_if(needs_category),
            Required("stack_id").only_if(query.wants(Field::Launch)),
            Optional("extdata").only_if(needs_category && query.naming != Naming::WithoutMessages),
        ];
        let [start, end, name] = columns::heads(kind).map(Required);
        let mut wanted = vec![
            start,
            end,
            name.only_if(is_named),
            Required("event_id").only_if(needs_event),
            Required("level").only_if(kind == Kind::Scratch),
            columns::column(kind, Field::Thread).only_if(is_audited || query.wants(Field::Thread)),
            columns::column(kind, Field::Agent).only_if(is_audited),
            columns::column(kind, Field::Queue).only_if(is_audited),
            Optional("region_name_id").only_if(query.wants_regions()),
        ];
        let mut copied = Vec::new();
        for &field in query.fields.iter().filter(|field| **field != Field::Thread) {
            let column = columns::column(kind, field);
            if tables.finds(columns::table(kind), column) {
                copied.push((field, wanted.len()));
                wanted.push(column);
            }
        }
        let needs_symbols =
            kind == Kind::Kernel && Field::REGISTERS.iter().any(|field| query.wants(*field));
        Ok(Self {
            events: needs_event.then(|| tables.index("event", &of_event)).transpose()?,
            scan: tables.scan(columns::table(kind), &wanted)?.after(query.after),
            query: query.clone(),
            labels: labels.clone(),
            copied,
            names: is_named.then(|| NameTables::open(tables, query)).transpose()?,
            symbols: needs_symbols.then(|| Symbols::index(tables)).transpose()?,
            audit: is_audited.then(|| Audit::read(tables).map(Arc::new)).transpose()?,
        })
    }
}

impl EventScan for TableScan {
    fn parts(&self) -> usize {
        self.scan.parts()
    }

    fn cursor(&self) -> Result<Box<dyn Cursor>> {
        let query = &self.query;
        let namer = |names| Namer::new(names, &self.labels, query.kind, query.domains.clone());
        let decoder = Decoder {
            kind: query.kind,
            is_plain_work: query.kind.is_gpu_work()
                && query.domains.hold(&Label::new(
                    query.kind,
                    query.kind.domain().map(Arc::from),
                    None,
                    None,
                ))
                && (self.events.is_none() && self.symbols.is_none() && !query.wants_regions())
                && (query.window.is_none() && !query.wants(Field::Thread)),
            window: query.window,
            namer: self.names.as_ref().map(namer).transpose()?,
            events: self.events.as_ref().map(Index::lookup).transpose()?,
            has_fields: !query.fields.is_empty(),
            wants_regions: query.wants_regions(),
            wants_launch: query.wants(Field::Launch),
            wants_thread: query.wants(Field::Thread),
            copied: self.copied.clone(),
            symbols: self.symbols.as_ref().map(Symbols::new).transpose()?,
            audit: self.audit.clone(),
            audited: Default::default(),
        };
        Ok(Box::new(TableCursor { rows: self.scan.rows()?, decoder }))
    }
}

struct TableCursor {
    rows: Rows,
    decoder: Decoder,
}

impl Cursor for TableCursor {
    fn seek(&mut self, part: usize) {
        self.rows.seek(part);
    }

    fn fill(&mut self, batch: &mut Batch) -> Result<Option<usize>> {
        let Self { rows, decoder } = self;
        if let Some(namer) = decoder.namer.as_mut().filter(|_| decoder.is_plain_work) {
            return rows.next(
                #[inline(always)]
                |row| decode_plain_work(row, namer, &decoder.copied, batch),
            );
        }
        rows.next(
            #[inline(always)]
            |row| decoder.decode(row, batch),
        )
    }
}

/// A summary's scan is as quick as reading the file only if it skips the tests in `decode`.
#[inline(always)]
fn decode_plain_work(
    row: &Row,
    namer: &mut Namer,
    copied: &[(Field, usize)],
    batch: &mut Batch,
) -> Result<()> {
    let span = Span::recorded(row.required(START)?, row.required(END)?);
    if span.end.checked_sub(span.start).is_none() {
        return Err(row.fault(TOO_LONG));
    }
    batch.push(row.rowid, namer.by_name_id(row.integer(NAME)?)?, span);
    for &(field, column) in copied {
        batch.set(field, row.integer(column)?);
    }
    Ok(())
}

struct Decoder {
    kind: Kind,
    /// Whether all rows count, and every field is in a kernel's or a copy's own row.
    is_plain_work: bool,
    window: Option<Window>,
    namer: Option<Namer>,
    events: Option<Lookup>,
    has_fields: bool,
    wants_regions: bool,
    wants_launch: bool,
    wants_thread: bool,
    copied: Vec<(Field, usize)>,
    symbols: Option<Symbols>,
    /// The last event's references and flaws, which the next one mostly shares.
    audited: (References, i64),
    audit: Option<Arc<Audit>>,
}

impl Decoder {
    /// Adds the row's event, unless it is outside the window or the domains.
    #[inline(always)]
    fn decode(&mut self, row: &Row, batch: &mut Batch) -> Result<()> {
        let span = Span::recorded(row.required(START)?, row.required(END)?);
        let Some(counted) = self.window.map_or(Some(span), |window| window.admit(span, None))
        else {
            return Ok(());
        };
        let (mut category, mut launch_id, mut extdata, mut lacks_event) =
            (None, None, &[][..], false);
        if let Some(events) = &mut self.events {
            let id = row.integer(EVENT_ID)?;
            match events.get(id)? {
                Some(event) => {
                    category = event.integer(CATEGORY)?;
                    launch_id = event.integer(STACK_ID)?.filter(|id| *id != 0);
                    extdata = event.bytes(EXTDATA);
                }
                None => lacks_event = id.is_some(),
            }
        }
        if self.wants_regions {
            category = row.integer(REGION_NAME)?;
        }
        let named = match (&mut self.namer, self.kind) {
            (_, Kind::Scratch) if row.bytes(LEVEL) != b"SCRATCH" => return Ok(()),
            (None, _) => Named::UNUSED,
            (Some(namer), Kind::Allocation | Kind::Scratch) => namer.by_type(row.bytes(NAME))?,
            (Some(namer), _) => match namer.by_ids(category, row.integer(NAME)?)? {
                named if !named.is_wanted => return Ok(()),
                named if named.is_marker && extdata.len() > "{}".len() => {
                    namer.by_message(named, extdata)?
                }
                named => named,
            },
        };
        if counted.end.checked_sub(counted.start).is_none() && self.namer.is_some() {
            return Err(row.fault(TOO_LONG));
        }
        batch.push(row.rowid, named.label, span);
        if !self.has_fields {
            return Ok(());
        }
        for &(field, column) in &self.copied {
            batch.set(field, row.integer(column)?);
        }
        if self.wants_launch {
            batch.set(Field::Launch, launch_id);
        }
        let thread = || named.thread.map_or_else(|| row.integer(THREAD), |thread| Ok(Some(thread)));
        if self.wants_thread {
            batch.set(Field::Thread, thread()?);
        }
        if let Some(symbols) = &mut self.symbols {
            let registers = symbols.registers(row.integer(NAME)?)?;
            Field::REGISTERS
                .into_iter()
                .zip(registers)
                .for_each(|(field, count)| batch.set(field, count));
        }
        if let Some(audit) = &self.audit {
            let (agent, queue, thread) = (row.integer(AGENT)?, row.integer(QUEUE)?, thread()?);
            let references =
                References { agent, queue, thread, lacks_event, lacks_name: named.lacks_name };
            if references != self.audited.0 {
                self.audited = (references, audit.flaws(references));
            }
            if self.audited.1 != 0 {
                batch.set_rare(Field::Flaws, self.audited.1);
            }
        }
        Ok(())
    }
}
