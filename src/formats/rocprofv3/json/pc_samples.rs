//! The PC samples of one element of `rocprofiler-sdk-tool`, with their instructions and kernels.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::tables::{number, pick, text};
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::formats::rocprofv3::sites;
use crate::formats::store::{SampleChunk, SampleTable, SampleWriter, Sites};
use crate::storage::json::scalar::{bits, integer, unescape, unreadable};
use crate::storage::json::{Cursor, Document, Elements};
use crate::trace::source::pc_samples::{Method, PcSample, Site};
use crate::trace::{Kind, Label, domain};

/// The method of the samples under a key of `buffer_records`.
pub fn method_of(key: &[u8]) -> Option<Method> {
    match key {
        b"pc_sample_host_trap" => Some(Method::HostTrap),
        b"pc_sample_stochastic" => Some(Method::Stochastic),
        _ => None,
    }
}

/// A site whose instruction and kernel may come later in the file.
struct Pending {
    site: Site,
    instruction: Option<usize>,
    /// Its code object, and the offset in that.
    address: Option<(i64, i64)>,
}

/// The text of each value of a record, which is empty if it is missing.
#[derive(Default)]
struct Raw<'a> {
    time: &'a [u8],
    mask: &'a [u8],
    dispatch: &'a [u8],
    index: &'a [u8],
    object: &'a [u8],
    offset: &'a [u8],
    issued: &'a [u8],
    kind: &'a [u8],
    reason: &'a [u8],
}

impl<'a> Raw<'a> {
    fn read(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<()> {
        cursor.object(|cursor, key| {
            let value = match key {
                b"record" | b"pc" | b"snapshot" if depth < 2 => {
                    return self.read(cursor, depth + 1);
                }
                b"timestamp" => &mut self.time,
                b"exec_mask" => &mut self.mask,
                b"dispatch_id" => &mut self.dispatch,
                b"inst_index" => &mut self.index,
                b"code_object_id" => &mut self.object,
                b"code_object_offset" => &mut self.offset,
                b"wave_issued" => &mut self.issued,
                b"inst_type" => &mut self.kind,
                b"stall_reason" => &mut self.reason,
                _ => return cursor.skip(),
            };
            cursor.raw().map(|raw| *value = raw)
        })
    }

    fn pending(&self, method: Method) -> Result<Pending> {
        let issued = match (method, integer(self.issued)) {
            (Method::HostTrap, _) => None,
            (_, Some(flag @ 0..=1)) => Some(flag == 1),
            _ => return Err(unreadable("0 or 1", "wave_issued", self.issued)),
        };
        let word = |raw: &'a [u8]| match raw {
            [b'"', inside @ .., b'"'] => unescape(inside),
            b"null" => Default::default(),
            _ => raw.into(),
        };
        // That of an instruction that could not be decoded is -1.
        let index =
            bits(self.index).ok_or_else(|| unreadable("a number", "inst_index", self.index));
        Ok(Pending {
            site: sites::outcome(method, issued, &word(self.kind), &word(self.reason))?,
            instruction: index?.try_into().ok(),
            address: bits(self.object).zip(bits(self.offset)),
        })
    }
}

struct SampleReader<'a>(Method, SampleWriter<'a, Pending>);

impl SampleReader<'_> {
    fn add(&mut self, raw: &Raw) -> Result<()> {
        let Self(method, writer) = self;
        let time = integer(raw.time).ok_or_else(|| unreadable("a time", "timestamp", raw.time))?;
        let mask = bits(raw.mask).ok_or_else(|| unreadable("a mask", "exec_mask", raw.mask))?;
        let Raw { index, object, offset, issued, kind, reason, .. } = *raw;
        let fields = [&[*method as u8], index, object, offset, issued, kind, reason];
        let site = writer.site(&fields, || raw.pending(*method))?;
        let active_lanes = Some(mask.count_ones().into());
        writer.push(PcSample { time, dispatch_id: bits(raw.dispatch), site, active_lanes })
    }
}

impl Elements for SampleReader<'_> {
    type Part = Vec<SampleChunk>;

    fn read(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.peek();
        let (start, mut raw) = (cursor.at, Raw::default());
        raw.read(cursor, 0)?;
        self.add(&raw).inspect_err(|_| cursor.at = start)
    }

    fn finish(&mut self) -> Result<Self::Part> {
        self.1.finish()
    }
}

/// Each kernel with its code object and its address.
fn kernels(document: &mut Document) -> Result<Vec<(i64, i64, Arc<Label>)>> {
    const KEYS: [&str; 4] =
        ["code_object_id", "kernel_address", "formatted_kernel_name", "kernel_name"];
    pick(document, &KEYS, |symbol| {
        let [object, address, name, mangled] = KEYS.map(|key| &symbol[key]);
        let address = number(&address["handle"]).filter(|address| *address != 0)?;
        let (name, mangled) = (text(name).or(text(mangled))?.into(), text(mangled).map(Arc::from));
        let label = Label::new(Kind::Kernel, Some(domain::KERNELS.into()), Some(name), mangled);
        Some((number(object)?, address, Arc::new(label)))
    })
}

/// Each code object with what loading it added to its offsets.
fn load_deltas(document: &mut Document) -> Result<Vec<(i64, i64)>> {
    pick(document, &["code_object_id", "load_delta"], |object| {
        number(&object["code_object_id"]).zip(number(&object["load_delta"]))
    })
}

fn strings(document: &mut Document, into: &mut Vec<Vec<u8>>) -> Result<()> {
    document.array(|document| {
        into.try_push(document.small(|cursor| Ok(unescape(cursor.string()?).into_owned()))?)
    })
}

/// One element, whose keys come in any order.
#[derive(Default)]
pub struct Sampled {
    pid: Option<i64>,
    sites: Sites<Pending>,
    parts: Vec<Vec<SampleChunk>>,
    instructions: Vec<Vec<u8>>,
    comments: Vec<Vec<u8>>,
    kernels: Vec<(i64, i64, Arc<Label>)>,
    load_deltas: HashMap<i64, i64>,
}

impl Sampled {
    pub fn read(document: &mut Document) -> Result<Self> {
        let mut sampled = Self::default();
        document.object(|document, key| sampled.read_member(document, key))?;
        Ok(sampled)
    }

    fn read_member(&mut self, document: &mut Document, key: &[u8]) -> Result<()> {
        match key {
            b"metadata" => self.pid = number(&document.small(|cursor| cursor.value())?["pid"]),
            b"kernel_symbols" => self.kernels = kernels(document)?,
            b"code_objects" => self.load_deltas.extend(load_deltas(document)?),
            b"strings" => document.object(|document, key| match key {
                b"pc_sample_instructions" => strings(document, &mut self.instructions),
                b"pc_sample_comments" => strings(document, &mut self.comments),
                _ => document.skip(),
            })?,
            b"buffer_records" => document.object(|document, key| {
                let Some(method) = method_of(key) else { return document.skip() };
                let start = || SampleReader(method, SampleWriter::new(&self.sites));
                self.parts.try_append(document.elements(start)?)
            })?,
            _ => document.skip()?,
        }
        Ok(())
    }

    pub fn finish(self) -> Result<SampleTable> {
        let entry = |(object, address, label): (i64, i64, _)| {
            Some(((object, address.checked_sub(*self.load_deltas.get(&object)?)?), label))
        };
        let entries: BTreeMap<_, _> = self.kernels.into_iter().filter_map(entry).collect();
        let symbol = |(object, offset): (i64, i64)| {
            let ((_, first), label) =
                entries.range((object, i64::MIN)..=(object, offset)).next_back()?;
            Some((Arc::clone(label), offset.checked_sub(*first)?))
        };
        let mut all = Vec::new();
        for Pending { site, instruction, address } in self.sites.into_list() {
            let site = Site { symbol: address.and_then(symbol), ..site };
            let Some(index) = instruction else {
                all.try_push(site)?;
                continue;
            };
            let Some(instruction) = self.instructions.get(index) else {
                bail!(
                    "expected each inst_index to be one of the {} pc_sample_instructions; use the \
                     file as the profiler wrote it",
                    self.instructions.len()
                );
            };
            let comment = self.comments.get(index).map_or(&[][..], Vec::as_slice);
            all.try_push(sites::with_instruction(site, instruction, comment)?)?;
        }
        SampleTable::new(self.pid, all, self.parts)
    }
}
