//! Allocations, each paired with its free, and the memory that was live after each.

use foldhash::{HashMap, HashSet};

use crate::base::error::Result;
use crate::base::memory::{Grow, concatenate};
use crate::trace::{Event, Field, Kind, Query, Reader, Span};

pub struct Allocation {
    /// Tells it from the others of its process.
    pub row: i64,
    pub gpu: Option<i64>,
    pub address: Option<u64>,
    pub bytes: Option<i64>,
    pub start: i64,
    pub freed: Option<i64>,
    pub live_bytes: Option<i64>,
}

/// What ties a free to its allocation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Block {
    At(i64),
    /// Scratch memory has no address. A queue has one block of it at a time.
    OfQueue(i64),
    OfAgent(Option<i64>),
}

/// What memory is added up by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    /// All CPUs together.
    Host,
    Agent(Option<i64>),
}

struct Change {
    row: i64,
    span: Span,
    is_free: bool,
    block: Option<Block>,
    agent: Option<i64>,
    bytes: Option<i64>,
}

impl Change {
    /// An address is given out by the end of a call, and can be given out again from the start of
    /// its free, while another thread's call is already running.
    fn order(&self) -> (i64, i64, i64) {
        (if self.is_free { self.span.start } else { self.span.end }, self.span.start, self.row)
    }
}

#[derive(Default)]
struct Live {
    bytes: i128,
    /// How many blocks have no recorded size.
    unknown: i64,
}

impl Live {
    fn add(&mut self, bytes: Option<i64>, sign: i64) {
        self.bytes += i128::from(sign * bytes.unwrap_or(0));
        self.unknown += sign * i64::from(bytes.is_none());
    }
}

/// In the order in which they took effect, whatever the window.
fn changes(reader: &Reader) -> Result<Vec<Change>> {
    let fields = [Field::Agent, Field::Address, Field::Bytes, Field::Queue];
    let query = |kind| Query::of(kind).with(&fields);
    // Scratch memory is among the allocations too, with nothing there to tell it by.
    let key = |event: &Event| (event.span, fields.map(|field| event.get(field)));
    let listed = reader.events().collect(&query(Kind::Scratch), |event| Ok(Some(key(event))))?;
    let mut scratch = HashSet::default();
    scratch.try_reserve(listed.len())?;
    scratch.extend(listed);

    let start = || (Vec::<Option<Option<bool>>>::new(), Vec::new());
    let parts = reader.events().fold(&query(Kind::Allocation), start, |(known, all), event| {
        let find = || is_free(reader.labels.get(event.label).name.as_deref()?);
        let Some(is_free) = *event.slot(known).get_or_insert_with(find) else { return Ok(()) };
        let agent = event.get(Field::Agent);
        let block = match event.get(Field::Address) {
            None | Some(0) if scratch.contains(&key(event)) => {
                Some(event.get(Field::Queue).map_or(Block::OfAgent(agent), Block::OfQueue))
            }
            // An allocation that failed, or the free of a null pointer.
            Some(0) => return Ok(()),
            address => address.map(Block::At),
        };
        let bytes = event.get(Field::Bytes).filter(|bytes| *bytes >= 0);
        all.try_push(Change { row: event.row, span: event.span, is_free, block, agent, bytes })
    })?;
    let mut changes = concatenate(parts.into_iter().map(|(_, own)| own))?;
    reader.workers.sort(&mut changes, &|a, b| a.order().cmp(&b.order()))?;
    Ok(changes)
}

/// None for an operation that neither takes memory nor gives it back.
fn is_free(name: &str) -> Option<bool> {
    match name {
        "ALLOC" | "REALLOC" => Some(false),
        "FREE" | "RECLAIM" | "ASYNC_RECLAIM" => Some(true),
        _ => None,
    }
}

/// The allocations in the window. Those outside it count as live too, and frees outside it count.
pub fn rows(reader: &Reader) -> Result<Vec<Allocation>> {
    let (agents, mut rows) = (reader.agents()?, Vec::<Allocation>::new());
    // Each live block's pool, size and place among the rows.
    let mut blocks = HashMap::<Block, (Pool, Option<i64>, Option<usize>)>::default();
    let (mut pools, mut has_lost_track) = (HashMap::<Pool, Live>::default(), false);
    for (index, change) in changes(reader)?.into_iter().enumerate() {
        if index % 4096 == 0 {
            reader.workers.advance(0)?;
        }
        // A reallocation, or any allocation in a live block's place, ends that block too.
        if let Some((pool, bytes, place)) = change.block.and_then(|block| blocks.remove(&block)) {
            pools.entry(pool).or_default().add(bytes, -1);
            if let Some(place) = place {
                rows[place].freed = Some(change.span.start);
            }
        }
        if change.is_free {
            has_lost_track |= change.block.is_none();
            continue;
        }
        let agent = change.agent.and_then(|id| agents.by_id.get(&id));
        let is_host = agent.is_some_and(|agent| agent.kind.as_deref() == Some("CPU"));
        let pool = if is_host { Pool::Host } else { Pool::Agent(change.agent) };
        let live = pools.entry(pool).or_default();
        live.add(change.bytes, 1);
        let is_known = live.unknown == 0 && !has_lost_track;
        let counted = reader.window.map_or(Some(change.span), |it| it.admit(change.span, None));
        if let Some(block) = change.block {
            blocks.try_reserve(1)?;
            blocks.insert(block, (pool, change.bytes, counted.map(|_| rows.len())));
        }
        let Some(span) = counted else { continue };
        rows.try_push(Allocation {
            row: change.row,
            gpu: agents.gpu(change.agent),
            address: match change.block {
                Some(Block::At(address)) => Some(address.cast_unsigned()),
                _ => None,
            },
            bytes: change.bytes,
            start: span.start,
            freed: None,
            live_bytes: i64::try_from(live.bytes).ok().filter(|_| is_known),
        })?;
    }
    Ok(rows)
}
