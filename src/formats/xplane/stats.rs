//! One event, with the stats that are read of it.

use memchr::memmem;

use super::messages::{Event, Line};
use super::planes::{Plane, number_of};
use crate::base::error::{Result, bail};
use crate::trace::Span;

#[derive(Default)]
pub struct Stats<'a> {
    pub name: &'a [u8],
    pub span: Span,
    pub correlation: Option<i64>,
    pub kernel_details: Option<&'a [u8]>,
    /// Of a copy or a fill.
    pub copy_details: Option<&'a [u8]>,
    pub operation: Option<&'a [u8]>,
    pub program: Option<&'a [u8]>,
    pub is_step: bool,
    pub allocator: Option<&'a [u8]>,
    pub address: Option<i64>,
    pub allocated_bytes: Option<i64>,
}

impl<'a> Stats<'a> {
    pub fn of(event: &'a Event, plane: &'a Plane, line: &Line) -> Result<Self> {
        let start = line.start_ns.checked_add(event.offset_ps / 1000);
        let Some((start, end)) =
            start.and_then(|it| Some((it, it.checked_add(event.duration_ps / 1000)?)))
        else {
            bail!("its times do not fit in 64 bits");
        };
        let name = plane.event_names.get(&event.name_id).map_or(&[][..], |name| name);
        let mut own = Self { name, span: Span { start, end }, ..Self::default() };
        for stat in &event.stats {
            match plane.stat_names.get(&stat.name_id).map_or(&[][..], |name| name) {
                b"correlation_id" => own.correlation = number_of(stat),
                b"kernel_details" => own.kernel_details = plane.text_of(stat),
                b"memcpy_details" | b"Memset_details" | b"memset_details" => {
                    own.copy_details = plane.text_of(stat)
                }
                b"hlo_op" => own.operation = plane.text_of(stat).filter(|it| !it.is_empty()),
                b"hlo_module" => own.program = plane.text_of(stat),
                b"step_num" => own.is_step = true,
                b"allocator_name" => own.allocator = plane.text_of(stat),
                b"addr" => own.address = number_of(stat),
                b"allocation_bytes" => own.allocated_bytes = number_of(stat),
                _ => {}
            }
        }
        Ok(own)
    }
}

/// The numbers that follow a key, such as `grid:` in `regs:32 grid:256,1,1 block:64,1,1`.
pub fn numbers_after(details: &[u8], key: &str) -> impl Iterator<Item = i64> {
    let rest =
        memmem::find(details, key.as_bytes()).map_or(&[][..], |at| &details[at + key.len()..]);
    let list =
        rest.split(|byte| !byte.is_ascii_digit() && *byte != b',').next().unwrap_or_default();
    list.split(|byte| *byte == b',').map_while(|it| str::from_utf8(it).ok()?.parse().ok())
}
