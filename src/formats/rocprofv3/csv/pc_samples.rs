//! The files `pc_sampling_host_trap` and `pc_sampling_stochastic`.

use super::files::Content;
use crate::base::error::Result;
use crate::base::workers::Workers;
use crate::formats::rocprofv3::sites;
use crate::formats::store::{SampleTable, SampleWriter, Sites};
use crate::storage::csv::{Column, Header, Row, Table};
use crate::storage::text::TextFile;
use crate::trace::source::pc_samples::{Method, PcSample, Site};

const MASK: &str = "a mask of 64 bits";
const STOCHASTIC: [&str; 3] = ["Wave_Issued_Instruction", "Instruction_Type", "Stall_Reason"];

struct Layout {
    time: Column,
    mask: Column,
    dispatch: Column,
    instruction: Column,
    comment: Column,
    stochastic: Option<[Column; 3]>,
}

impl Layout {
    fn new(header: &Header) -> Result<Self> {
        let [issued, kind, reason] = STOCHASTIC.map(|name| header.require(name));
        Ok(Self {
            time: header.require("Sample_Timestamp")?,
            mask: header.require("Exec_Mask")?,
            dispatch: header.require("Dispatch_Id")?,
            instruction: header.require("Instruction")?,
            comment: header.require("Instruction_Comment")?,
            stochastic: match header.any_of(&STOCHASTIC) {
                Some(_) => Some([issued?, kind?, reason?]),
                None => None,
            },
        })
    }

    fn read(&self, writer: &mut SampleWriter<Site>, row: &Row) -> Result<()> {
        let time = row.time(self.time)?.ok_or_else(|| row.unexpected(self.time, "a time"))?;
        // A full wave of 64 is beyond a signed number.
        let mask = row.unsigned(self.mask, MASK)?;
        let mask = mask.ok_or_else(|| row.unexpected(self.mask, MASK))?;
        let (instruction, comment) = (row.text(self.instruction), row.text(self.comment));
        let (method, issued, kind, reason) = match self.stochastic {
            None => (Method::HostTrap, None, Default::default(), Default::default()),
            Some([issued, kind, reason]) => {
                let flag = row.integer(issued)?.filter(|flag| (0..=1).contains(flag));
                let flag = flag.ok_or_else(|| row.unexpected(issued, "0 or 1"))?;
                (Method::Stochastic, Some(flag == 1), row.text(kind), row.text(reason))
            }
        };
        let state = [issued.map_or(2, u8::from)];
        let site = writer.site(&[&state, &instruction, &comment, &kind, &reason], || {
            let outcome = sites::outcome(method, issued, &kind, &reason)?;
            sites::with_instruction(outcome, &instruction, &comment)
        })?;
        let (dispatch_id, active_lanes) = (row.integer(self.dispatch)?, mask.count_ones().into());
        writer.push(PcSample { time, dispatch_id, site, active_lanes: Some(active_lanes) })
    }
}

pub fn read<'a>(
    files: impl Iterator<Item = &'a TextFile>,
    workers: &Workers,
) -> Result<SampleTable> {
    let (sites, mut parts) = (Sites::default(), Vec::new());
    for file in files {
        let mut table =
            Table::open(file, |header| Content::of(header) == Some(Content::PcSamples))?;
        let layout = Layout::new(&table.header).map_err(|error| file.blame(error))?;
        table.free_text = Some(layout.comment);
        let start = || SampleWriter::new(&sites);
        let visit = |writer: &mut SampleWriter<Site>, row: &Row| layout.read(writer, row);
        parts.extend(table.rows(workers, start, visit, SampleWriter::finish)?.0);
    }
    SampleTable::new(None, sites.into_list(), parts)
}
