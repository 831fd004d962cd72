//! From elements of `traceEvents` to the events of each rank.

use std::collections::BTreeMap;

use memchr::memmem;

use super::arguments::Arguments;
use super::devices::{Devices, HOST, is_to_host};
use super::event::{Category, Event, is_annotation};
use super::launches::{RequestedWork, Role, Shape};
use super::merged::Member;
use super::process::Part;
use crate::base::error::Result;
use crate::base::memory::Grow;
use crate::formats::store::{EventWriter, NameCache, Names};
use crate::storage::json::scalar::{bits, integer, unescape, unreadable};
use crate::storage::json::{Cursor, Elements, cut_array};
use crate::storage::text::Cut;
use crate::trace::event::runtime_calls::Effect;
use crate::trace::{Field, Kind, LabelId, domain};

pub struct EventReader<'a> {
    names: &'a Names,
    /// The kernels that calls name, apart since few traces need them.
    launched: &'a Names,
    launched_labels: NameCache<LabelId>,
    may_be_merged: bool,
    labels: [NameCache<LabelId>; Category::COUNT],
    effects: NameCache<Option<Effect>>,
    arguments: Arguments,
    ranks: BTreeMap<Member, (EventWriter, Option<Part>)>,
}

fn is_cuda_call(name: &[u8]) -> bool {
    name.starts_with(b"cu") || name.starts_with(b"__cu")
}

impl<'a> EventReader<'a> {
    pub fn new(names: &'a Names, launched: &'a Names, may_be_merged: bool) -> Self {
        let (launched_labels, labels, effects, arguments, ranks) = Default::default();
        Self { names, launched, launched_labels, may_be_merged, labels, effects, arguments, ranks }
    }

    /// Keeps what is no event of the trace, but tells of those that are.
    fn note(&mut self, event: &Event) -> Result<()> {
        let mut part = |note: &dyn Fn(&mut Part) -> Result<()>| {
            let (_, part) = self.ranks.entry(Member::of(event, self.may_be_merged)).or_default();
            note(part.get_or_insert_default())
        };
        match (event.category, event.phase, event.name) {
            (b"fwdbwd" | b"forward_backward", b"s" | b"f", _) => {
                part(&|part| part.backward.add_arrow(event))
            }
            (b"overhead", b"X", b"Command Buffer Full") => {
                part(&|part| part.full_queue.try_push(event.span(false)?))
            }
            (b"cuda_sync", b"X", b"Stream Sync" | b"Stream Wait Event") => {
                // An unknown stream is -1, which some versions write without its sign.
                let stream = event.stream().filter(|it| (0..u32::MAX.into()).contains(it));
                let both = event.correlation().zip(stream);
                both.map_or(Ok(()), |both| part(&|part| part.waiting_streams.try_push(both)))
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, event: &Event) -> Result<()> {
        let category = match (event.phase, Category::of(event.category)) {
            (b"i" | b"I", _) if event.name == b"[memory]" => Category::Instant,
            (b"X", Some(category)) if category != Category::Instant => category,
            _ => return self.note(event),
        };
        let (kind, domain) = match category {
            Category::Kernel => (Kind::Kernel, None),
            Category::Copy => (Kind::Copy, None),
            Category::Call if is_cuda_call(event.name) => (Kind::Region, Some("cuda")),
            Category::Call => (Kind::Region, Some("hip")),
            Category::Marker => (Kind::Region, Some(domain::MARKERS)),
            Category::Operator => (Kind::Region, Some(domain::OPERATORS)),
            Category::Python => (Kind::Region, Some(domain::PYTHON)),
            Category::Instant => (Kind::Allocation, None),
        };
        let bytes = integer(event.bytes);
        let name: &[u8] = match (kind, bytes) {
            (Kind::Allocation, None) => return Err(unreadable("a size", "Bytes", event.bytes)),
            (Kind::Allocation, Some(..0)) => b"FREE",
            (Kind::Allocation, _) => b"ALLOC",
            _ => event.name,
        };
        let intern = || {
            let is_marker = category == Category::Operator && is_annotation(event.category, name);
            let domain = if is_marker { Some(domain::MARKERS) } else { domain };
            self.names.label(kind, domain, &unescape(name))
        };
        let label = self.labels[category as usize].get(name, intern)?;

        let (writer, part) = self.ranks.entry(Member::of(event, self.may_be_merged)).or_default();
        let part = part.get_or_insert_default();
        let mut record = writer.push(kind, label, event.span(kind == Kind::Allocation)?)?;
        if kind.is_gpu_work() {
            let (gpu, stream, queue) = (event.gpu(), event.stream(), integer(event.queue));
            let Devices { working, downloading, has_queues, .. } = &mut part.devices;
            if kind == Kind::Copy && is_to_host(name) { downloading } else { working }.insert(gpu);
            *has_queues |= queue.is_some();
            record.set(Field::Agent, gpu);
            record.set(Field::Stream, stream);
            // Without `hsa_queue`, ROCm's `stream` is the queue. CUDA's runs kernels in order too.
            record.set(Field::Queue, queue.or(stream.filter(|_| kind == Kind::Kernel)));
            record.set(Field::Launch, event.correlation());
        } else {
            part.pid = part.pid.or_else(|| event.pid());
            record.set(Field::Thread, event.thread());
        }
        match category {
            Category::Python => {}
            Category::Marker | Category::Operator => {
                record.set(Field::Arguments, self.arguments.key(self.names)?);
                part.backward.add_operator(event)?;
            }
            Category::Kernel => {
                if let Some(shape) = Shape::of(event) {
                    part.has_oversized_block |= shape.is_oversized();
                    shape.store(&mut record);
                }
                part.devices.is_cuda |= !event.registers.is_empty();
                record.set(Field::LdsBytes, integer(event.shared_memory));
                record.set(Field::Arguments, self.arguments.key(self.names)?);
            }
            Category::Copy => record.set(Field::Bytes, bytes),
            Category::Call => {
                part.devices.is_cuda |= is_cuda_call(name);
                let role = Role::of(event);
                let id = event.correlation().filter(|_| role != Role::Repeat);
                record.set(Field::Launch, id);
                if let Some(id) = id.filter(|_| role != Role::Other) {
                    let kernel =
                        event.kernel.strip_prefix(b"\"").and_then(|it| it.strip_suffix(b"\""));
                    let kernel = kernel.map(|name| {
                        let intern = || self.launched.label(Kind::Kernel, None, &unescape(name));
                        self.launched_labels.get(name, intern)
                    });
                    part.launches.try_push(RequestedWork::new(
                        id,
                        role,
                        event,
                        kernel.transpose()?,
                    ))?;
                }
                let effect =
                    self.effects.get(name, || Ok(Effect::of(&self.names.labels.get(label))))?;
                part.begins_capture |= effect == Some(Effect::BeginsCapture);
                part.launches_graph |= effect == Some(Effect::LaunchesGraph);
            }
            Category::Instant => {
                let is_on_host = integer(event.device_type) == Some(0);
                let device = if is_on_host { Some(HOST) } else { integer(event.device) };
                part.devices.allocating.extend(device);
                record.set(Field::Agent, device);
                record.set(Field::Bytes, bytes.map(|bytes| bytes.max(0)));
                record.set(Field::Address, bits(event.address));
            }
        }
        Ok(())
    }
}

impl Elements for EventReader<'_> {
    type Part = Vec<(Member, Part)>;

    /// A quote that is not escaped hides which brackets are in strings, so where the file is as
    /// Kineto laid it out, its lines tell where events end.
    fn cut(bytes: &[u8]) -> Cut {
        const BETWEEN: &[u8] = b"},\n  {\n    \"ph\": \"X\",";
        const END: &[u8] = b"\n  }";
        if let Some(at) = memmem::find_iter(bytes, BETWEEN).last() {
            return Cut::At(at + 1);
        }
        let first = bytes.strip_prefix(b",").unwrap_or(bytes).trim_ascii_start();
        let is_laid_out = first.starts_with(BETWEEN[2..].trim_ascii_start());
        let end = is_laid_out.then(|| memmem::find(bytes, END)).flatten();
        end.map_or_else(|| cut_array(bytes), |at| Cut::At(at + END.len()))
    }

    fn read(&mut self, cursor: &mut Cursor) -> Result<()> {
        cursor.peek();
        let (start, mut event) = (cursor.at, Event::default());
        event.read(cursor, &mut self.arguments)?;
        self.add(&event).inspect_err(|_| cursor.at = start)
    }

    fn finish(&mut self) -> Result<Self::Part> {
        let mut parts = Vec::new();
        for (rank, (writer, part)) in &mut self.ranks {
            if let Some(part) = part.take() {
                parts.try_push((*rank, Part { events: writer.finish()?, ..part }))?;
            }
        }
        // A merge of many ranks would keep room for the columns of each.
        if self.ranks.len() > 1 {
            self.ranks.clear();
        }
        Ok(parts)
    }
}
