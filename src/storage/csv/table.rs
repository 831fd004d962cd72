//! The rows of a file, read in pieces on several threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::header::{Column, Header};
use super::record::{Found, Records};
use super::row::Row;
use crate::base::error::{Fault, Result, error};
use crate::base::memory::try_collect;
use crate::base::text;
use crate::base::workers::Workers;
use crate::storage::text::{Piece, Text, TextFile};

/// Its errors name the file.
pub struct Table<'a> {
    pub header: Header,
    /// The one column in which the writer may have left quotes and line breaks unescaped.
    pub free_text: Option<Column>,
    text: Text<'a>,
}

impl<'a> Table<'a> {
    /// Reads up to the first row that `is_wanted` accepts as the header.
    pub fn open(file: &'a TextFile, is_wanted: impl Fn(&Header) -> bool) -> Result<Self> {
        let (mut text, mut wanted) = (Text::open(file)?, 64 << 10);
        loop {
            let (head, is_at_end) = text.peek(wanted)?;
            let Some(header) = Header::find(head, &is_wanted) else {
                let found = match head.trim_ascii() {
                    [] => ", but it is empty; copy it again, or remove it",
                    [0, ..] => ", but it begins with zero bytes; copy it again, or remove it",
                    _ => "",
                };
                return Err(file.blame(error!("expected a header in its first rows{found}")));
            };
            if header.end < head.len() || is_at_end {
                text.consume(header.end);
                return Ok(Self { header, free_text: None, text });
            }
            wanted = 2 * head.len();
        }
    }

    /// What `finish` makes of each piece, in order, and the warnings about the file.
    ///
    /// A state from `start` visits the rows of one piece, is finished, and may go on to a later
    /// piece. An error of `visit` gains the file and the line.
    pub fn rows<S: Send, T: Send>(
        &mut self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Row) -> Result<()> + Sync,
        finish: impl Fn(&mut S) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Vec<Fault>)> {
        let (header, free_text, file) = (&self.header, self.free_text, self.text.file);
        let may_be_cut = AtomicBool::new(self.text.peek(1)?.0.is_empty());
        // An end time that lost a digit is before its start, which is an error.
        let ends_in_time = header
            .any_of(&["End_Timestamp", "EndNs"])
            .is_some_and(|end| end + 1 == header.names.len());
        let parse = |(state, records): &mut (S, Records), Piece { bytes, offset }: Piece| {
            let (mut at, mut rows, mut rounded) = (0, 0, 0);
            while at < bytes.len() {
                let fault = |cause: String| file.fault(offset + at as u64, cause);
                at = 1 + match records.read(bytes, at) {
                    Found::Row(end) => {
                        let (cells, is_open) = (&records.cells[..], end == bytes.len());
                        let row =
                            Row { header, bytes, cells, is_open, has_rounded_time: false.into() };
                        visit(state, &row).map_err(|cause| {
                            if cause.is_interrupted() { cause } else { fault(cause.to_string()) }
                        })?;
                        if is_open && !ends_in_time && cells.last().is_some_and(|it| it.end == end)
                        {
                            may_be_cut.store(true, Relaxed);
                        }
                        rows += 1;
                        rounded += u64::from(row.has_rounded_time.get());
                        end
                    }
                    Found::Nothing(end) => end,
                    Found::Broken => return Err(fault(records.fault(bytes, at))),
                };
            }
            workers.advance(rows)?;
            Ok((finish(state).map_err(|error| file.blame(error))?, rounded))
        };
        let mut cutter = Records::new(header, free_text);
        let pieces = self.text.pieces(
            workers,
            |bytes, is_at_end| cutter.cut(bytes, is_at_end),
            || (start(), Records::new(header, free_text)),
            parse,
        )?;
        let rounded = pieces.iter().map(|(_, rounded)| rounded).sum();
        let mut faults = Vec::from_iter((rounded > 0).then(|| rounded_times(file, rounded)));
        faults.extend(may_be_cut.into_inner().then(|| cut_last_row(file, header)));
        Ok((try_collect(pieces.into_iter().map(|(piece, _)| piece))?, faults))
    }
}

fn rounded_times(file: &TextFile, rows: u64) -> Fault {
    Fault {
        rule: "rounded_times",
        subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
        detail: format!(
            "The times in {} of {} are rounded to a few digits, as a spreadsheet saves them, so \
             durations and gaps are wrong or 0.",
            text::counted(rows, "row"),
            text::quote_path(&file.path)
        ),
        advice: "Use the file as the profiler wrote it, or record again.",
    }
}

fn cut_last_row(file: &TextFile, header: &Header) -> Fault {
    Fault {
        rule: "cut_last_row",
        subject: file.path.file_name().map(|name| name.to_string_lossy().into()),
        detail: format!(
            "The last row of {} has no line end, so its {} may be cut off, and later rows lost.",
            text::quote_path(&file.path),
            text::shorten(header.names.last().map_or("", |name| name), 120)
        ),
        advice: "If the job was killed or the disk was full, record again or remove that row. If \
                 the row is whole, add the line end.",
    }
}
