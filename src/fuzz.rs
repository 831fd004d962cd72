//! What the fuzz targets run: each parser on any bytes, with the properties that must hold.

use std::sync::Arc;

use crate::base::error::{Result, error};
use crate::base::workers::Workers;
use crate::counters::eval::Evaluator;
use crate::counters::expression::Expression;
use crate::counters::inputs::Inputs;
use crate::formats::formats;
use crate::formats::store::{Names, Store};
use crate::storage::pages::{self, LeafReader, PageFile, Pages, create_table};
use crate::storage::text::TextFile;
use crate::trace::reader::events::Events;
use crate::trace::source::pc_samples::PcSamples;
use crate::trace::window::bound::Bound;
use crate::trace::{Kind, Query};

impl PageFile for Vec<u8> {
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let bytes = self.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
        bytes.map(|bytes| buffer.copy_from_slice(bytes)).ok_or_else(|| error!("cut short"))
    }
}

/// Reads the first pages of a database as tables. Every row that a scan gives must be found again.
pub fn pages(file: &[u8]) {
    let open = |header| Pages::new(Box::new(file.to_vec()), header, file.len() as u64);
    let Some(pages) = file.first_chunk().and_then(open).map(Arc::new) else { return };
    for leaves in (1..8).filter_map(|root| pages::leaves(&pages, root).ok()).map(Arc::new) {
        let [mut scan, mut lookup] =
            [(); 2].map(|()| LeafReader::new(pages.clone(), leaves.clone(), 6));
        let _ = scan.visit(0..leaves.len(), leaves.len(), |rowid, record| {
            for position in 0..6 {
                let value = record.get(position);
                assert!(
                    record
                        .quick_integer(position)
                        .is_none_or(|quick| value == Some(pages::record::Stored::Integer(quick)))
                );
                if let Some(pages::record::Stored::Bytes(sql)) = value {
                    create_table::parse(&String::from_utf8_lossy(sql));
                }
            }
            // A later cell of the page may be out of order, and then mislead the search.
            assert!(
                lookup.find(rowid)?.is_none_or(|found| found.get(0) == record.get(0))
                    || scan_is_unsound(&pages, &leaves)
            );
            Ok(())
        });
    }
}

fn scan_is_unsound(pages: &Arc<Pages>, leaves: &Arc<Vec<pages::Leaf>>) -> bool {
    LeafReader::new(pages.clone(), leaves.clone(), 6)
        .visit(0..leaves.len(), leaves.len(), |_, _| Ok(()))
        .is_err()
}

/// Parses the first line as an expression, and evaluates it on the rest as values.
pub fn expression(input: &str) {
    let (text, values) = input.split_once('\n').unwrap_or((input, "{}"));
    let Ok(parsed) = Expression::parse(text) else { return };
    // Writing it out adds parentheses, which may take it past the limits.
    assert!(Expression::parse(&parsed.to_string()).map_or_else(
        |error| error.to_string().contains("more than") || text.len() > 1000,
        |again| again == parsed
    ));
    if let (Ok(mut evaluator), Ok(inputs)) = (Evaluator::new(text), Inputs::parse(values)) {
        let result = evaluator.evaluate(&inputs, &mut || Err(error!("no device")));
        assert!(result.ok().flatten().is_none_or(|values| !values.as_slice().is_empty()));
    }
}

/// Reads a counter set, whose names must then be single words.
pub fn counter_set(content: &[u8]) {
    for request in crate::counters::set::parse(content).into_iter().flatten().flatten() {
        assert!(!request.name.is_empty() && !request.name.contains([' ', ',', ':']));
    }
}

/// Parses a window's bound, which must then survive being written out.
pub fn bound(text: &str) {
    if let Some(bound) = Bound::parse(text).ok().filter(|_| text.len() < 1000) {
        assert_eq!(Bound::parse(&bound.to_string()).ok(), Some(bound));
    }
}

/// Parses the files that a format claims as one set. Every event must then have a label.
///
/// `NEXT` between form feeds separates the files, and the first line of each is its name.
pub fn trace_files(format: &str, input: &[u8]) {
    let format = formats().find(|listed| listed.format.name() == format).expect("a format").format;
    let file = |part: &[u8]| {
        let (name, content) = part.split_at(memchr::memchr(b'\n', part)?);
        let file = TextFile::in_memory(str::from_utf8(name).ok()?.as_ref(), &content[1..]);
        let claim = format.claims_text(&file.path, &file.head().expect("it is in memory").0)?;
        Some((file, claim.prefix))
    };
    const SEPARATOR: &[u8] = b"\x0cNEXT\x0c";
    let ends = memchr::memmem::find_iter(input, SEPARATOR).chain([input.len()]);
    let parts = ends
        .scan(0, |start, end| Some(&input[std::mem::replace(start, end + SEPARATOR.len())..end]));
    let mut claimed: Vec<_> = parts.filter_map(file).collect();
    let Some((_, prefix)) = claimed.first().cloned() else { return };
    claimed.retain(|(_, own)| *own == prefix);
    claimed.truncate(if prefix.is_some() { usize::MAX } else { 1 });
    let mut files: Vec<_> = claimed.into_iter().map(|(file, _)| file).collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    let (names, workers) = (Names::default(), Workers::without_host());
    for table in format.parse_pc_samples(&files, &workers).into_iter().flatten() {
        let mut samples = (0..table.chunks()).flat_map(|index| table.chunk(index));
        assert!(samples.all(|sample| sample.site < table.sites().len()));
    }
    let Ok(processes) = format.parse(&files, &names, &workers) else { return };
    assert!(processes.iter().all(|process| process.file < files.len()));
    let store = Arc::new(Store::new(names, processes));
    for source in (0..store.processes.len()).map(|process| store.clone().source(process)) {
        for kind in Kind::ALL {
            let kinds = Events::new(&*source, &workers)
                .collect(&Query::of(kind), |event| Ok(Some(source.labels().get(event.label).kind)));
            assert!(kinds.expect("a store can be read").iter().all(|own| *own == kind));
        }
    }
}
