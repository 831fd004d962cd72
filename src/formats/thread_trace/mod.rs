//! What rocprofv3 decodes of a thread trace: a folder `ui_output_agent_A_dispatch_D`, and a CSV beside it.

mod code;
mod files;
mod waves;

use self::code::Lines;
pub use self::code::is_statistics;
use self::files::attempt;
pub use self::files::{Dispatch, folder_of, is_folder};
use crate::base::error::Result;
use crate::base::text;
use crate::base::workers::Workers;
use crate::storage::text::TextFile;
use crate::trace::source::thread_traces::{Listing, ThreadTrace};

impl ThreadTrace for Dispatch {
    fn dispatch_id(&self) -> Option<i64> {
        self.folder.file_name()?.to_str()?.rsplit_once("dispatch_")?.1.parse().ok()
    }

    fn serial(&self) -> u64 {
        self.serial
    }

    fn read(&self, with_waits: bool, workers: &Workers) -> Result<Listing> {
        let (mut damage, mut lines) = (Vec::new(), None);
        match self.file("code.json") {
            Some(file) => lines = attempt(Lines::of_json(&file, workers), &mut damage)?,
            None if self.statistics.is_none() || !self.files.is_empty() => {
                damage.push(format!(
                    "{} is missing",
                    text::quote_path(&self.folder.join("code.json"))
                ));
            }
            None => {}
        }
        if let Some(lines) = lines.as_mut().filter(|_| with_waits) {
            lines.add_waits(&waves::waits(self, workers, &mut damage)?);
        }
        if let Some(path) = self.statistics.as_ref().filter(|_| lines.is_none()) {
            lines = attempt(Lines::of_csv(&TextFile::new(path), workers), &mut damage)?;
            damage.extend(lines.iter_mut().flat_map(|lines| lines.damage.drain(..)));
        }
        Ok(Listing { instructions: lines.map(Lines::executed).unwrap_or_default(), damage })
    }
}
