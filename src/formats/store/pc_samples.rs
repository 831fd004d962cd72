//! The PC samples of one process in packed chunks, and how a parser adds to them.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::names::NameCache;
use crate::base::error::{Result, bail};
use crate::base::memory::{Grow, concatenate, try_collect};
use crate::base::sync::lock;
use crate::trace::event::batch::NULL;
use crate::trace::source::pc_samples::{PcSample, PcSamples, Site};
use crate::trace::store::packed::Packed;

const CHUNK_ROWS: usize = 2048;

/// Times, dispatch ids, sites and active lanes.
#[derive(Serialize, Deserialize)]
pub struct SampleChunk([Packed; 4]);

/// What the threads of a parser know of each site, kept once.
pub struct Sites<T>(Mutex<Known<T>>);

type Known<T> = (HashMap<Box<[u8]>, usize>, Vec<T>);

impl<T> Default for Sites<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Sites<T> {
    fn position(&self, key: &[u8], make: impl FnOnce() -> Result<T>) -> Result<usize> {
        let (positions, sites) = &mut *lock(&self.0);
        if let Some(position) = positions.get(key) {
            return Ok(*position);
        }
        sites.try_push(make()?)?;
        positions.try_reserve(1)?;
        positions.insert(key.into(), sites.len() - 1);
        Ok(sites.len() - 1)
    }

    pub fn into_list(self) -> Vec<T> {
        std::mem::take(&mut lock(&self.0).1)
    }
}

/// One thread's writer. It can be used again after each `finish`.
pub struct SampleWriter<'a, T> {
    sites: &'a Sites<T>,
    known: NameCache<usize>,
    key: Vec<u8>,
    columns: [Vec<i64>; 4],
    chunks: Vec<SampleChunk>,
}

impl<'a, T> SampleWriter<'a, T> {
    pub fn new(sites: &'a Sites<T>) -> Self {
        let (known, key, columns, chunks) = Default::default();
        Self { sites, known, key, columns, chunks }
    }

    /// The site that some fields stand for. `make` is called the first time that they are seen.
    #[inline]
    pub fn site(&mut self, fields: &[&[u8]], make: impl FnOnce() -> Result<T>) -> Result<usize> {
        self.key.clear();
        for field in fields {
            self.key.extend_from_slice(&field.len().to_le_bytes());
            self.key.extend_from_slice(field);
        }
        self.known.get(&self.key, || self.sites.position(&self.key, make))
    }

    #[inline]
    pub fn push(&mut self, sample: PcSample) -> Result<()> {
        let PcSample { time, dispatch_id, site, active_lanes } = sample;
        if time == NULL {
            bail!("its time does not fit in 64 bits");
        }
        let values = [time, dispatch_id.unwrap_or(NULL), site as i64, active_lanes.unwrap_or(NULL)];
        self.columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
        if self.columns[0].len() == CHUNK_ROWS { self.pack() } else { Ok(()) }
    }

    fn pack(&mut self) -> Result<()> {
        let [times, dispatches, sites, lanes] = self.columns.each_ref().map(|it| Packed::new(it));
        self.columns.iter_mut().for_each(Vec::clear);
        self.chunks.try_push(SampleChunk([times?, dispatches?, sites?, lanes?]))
    }

    /// What was added since the last time.
    pub fn finish(&mut self) -> Result<Vec<SampleChunk>> {
        if !self.columns[0].is_empty() {
            self.pack()?;
        }
        Ok(std::mem::take(&mut self.chunks))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct SampleTable {
    pub pid: Option<i64>,
    sites: Vec<Arc<Site>>,
    chunks: Vec<SampleChunk>,
}

impl SampleTable {
    pub fn new(pid: Option<i64>, sites: Vec<Site>, parts: Vec<Vec<SampleChunk>>) -> Result<Self> {
        let sites = try_collect(sites.into_iter().map(Arc::new))?;
        Ok(Self { pid, sites, chunks: concatenate(parts)? })
    }

    pub fn bytes(&self) -> usize {
        let of_site = |site: &Arc<Site>| {
            let texts =
                [&site.instruction, &site.source, &site.instruction_type, &site.stall_reason];
            size_of::<Site>() + texts.into_iter().flatten().map(|it| 16 + it.len()).sum::<usize>()
        };
        let columns = self.chunks.iter().flat_map(|chunk| &chunk.0);
        self.sites.iter().map(of_site).chain(columns.map(Packed::bytes)).sum()
    }
}

impl PcSamples for SampleTable {
    fn sites(&self) -> &[Arc<Site>] {
        &self.sites
    }

    fn chunks(&self) -> usize {
        self.chunks.len()
    }

    fn chunk(&self, index: usize) -> Vec<PcSample> {
        let [times, dispatches, sites, lanes] = self.chunks[index].0.each_ref().map(|packed| {
            let mut values = Vec::new();
            packed.unpack(&mut values);
            values
        });
        let known = |value: i64| (value != NULL).then_some(value);
        let sample = |at: usize| PcSample {
            time: times[at],
            dispatch_id: known(dispatches[at]),
            site: sites[at] as usize,
            active_lanes: known(lanes[at]),
        };
        (0..times.len()).map(sample).collect()
    }
}
