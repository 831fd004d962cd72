//! A trace with its window: what every trace table works on.

use std::ops::Range;
use std::sync::Arc;

use super::Reader;
use super::process::{Process, Trace};
use super::recording::Recording;
use super::step_edges::Scope;
use crate::base::error::Result;
use crate::base::sync::Lazy;
use crate::base::workers::Workers;
use crate::trace::window::Window;

/// A row, with the process that it belongs to.
pub type OfProcess<T> = (Arc<Process>, T);

pub struct Selection {
    pub workers: Arc<Workers>,
    pub trace: Arc<Trace>,
    /// The processes that add rows, each with its window.
    members: Vec<(Arc<Process>, Option<Scope>)>,
}

impl Selection {
    pub fn whole(trace: impl Into<Arc<Trace>>, workers: Arc<Workers>) -> Self {
        let trace = trace.into();
        Self::part(trace.clone(), 0..trace.processes.len(), workers)
    }

    /// The processes with these numbers.
    pub fn part(trace: Arc<Trace>, indexes: Range<usize>, workers: Arc<Workers>) -> Self {
        let members =
            trace.processes[indexes].iter().map(|process| (process.clone(), None)).collect();
        Self { workers, trace, members }
    }

    /// The same trace through a window for each process. Those that have none drop out.
    pub fn through(mut self, windows: Vec<Option<Scope>>) -> Self {
        let member = |((process, _), window): (_, Option<Scope>)| Some((process, Some(window?)));
        self.members = self.members.into_iter().zip(windows).filter_map(member).collect();
        self
    }

    /// Only the processes that pass a test.
    pub fn only(&self, is_kept: impl Fn(&Process) -> bool) -> Self {
        let members =
            self.members.iter().filter(|(process, _)| is_kept(process)).cloned().collect();
        Self { workers: self.workers.clone(), trace: self.trace.clone(), members }
    }

    pub fn windows(&self) -> impl Iterator<Item = (&Arc<Process>, Option<Window>)> {
        self.members.iter().map(|(process, scope)| (process, scope.as_ref().map(|it| it.window)))
    }

    pub fn processes(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.members.iter().map(|(process, _)| process)
    }

    /// Does some work on each process, on several threads. The results are in process order.
    pub fn map<T: Send>(
        &self,
        work: impl Fn(&Reader) -> Result<T> + Sync,
    ) -> Result<Vec<OfProcess<T>>> {
        self.map_part(&self.members, &work)
    }

    /// Something that each process's recording keeps. Only those that lack it yet are opened.
    pub(super) fn remembered<T>(
        &self,
        place: fn(&Recording) -> &Lazy<T>,
        read: fn(&Reader) -> Result<T>,
    ) -> Result<Vec<Arc<T>>> {
        let unknown = self.only(|process| place(&process.recording).peek().is_none());
        unknown.map(|reader| place(&reader.process.recording).get(|| read(reader)).map(drop))?;
        let known = |process: &Arc<Process>| place(&process.recording).peek();
        Ok(self.processes().map(|process| known(process).expect("it was just read")).collect())
    }

    fn map_part<T: Send>(
        &self,
        members: &[(Arc<Process>, Option<Scope>)],
        work: &(dyn Fn(&Reader) -> Result<T> + Sync),
    ) -> Result<Vec<OfProcess<T>>> {
        let run = |(process, window): &(Arc<Process>, Option<Scope>)| {
            Ok((process.clone(), Reader::through(process, window.clone(), &self.workers, work)?))
        };
        if members.iter().any(|(process, _)| process.recording.origin.is_attached) {
            // The host's connection must stay on this thread. Each scan still spreads its pages.
            return members.iter().map(run).collect();
        }
        self.workers.map(members, run)
    }

    /// The rows that `work` makes of each process, all at once.
    pub fn collect<T: Send>(
        &self,
        work: impl Fn(&Reader) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<OfProcess<T>>> {
        let mut all = Vec::new();
        for (process, rows) in self.map(work)? {
            all.try_reserve(rows.len())?;
            all.extend(rows.into_iter().map(|row| (process.clone(), row)));
        }
        Ok(all)
    }

    /// The rows that `work` makes of each process. Only a few processes are in memory at a time.
    pub fn stream<I>(
        self,
        work: impl Fn(&Reader) -> Result<I> + Sync,
    ) -> impl Iterator<Item = Result<OfProcess<I::Item>>>
    where
        I: IntoIterator + Send,
    {
        let workers = self.workers.clone();
        let parts = self.in_turns(work).map(|done| done.map(|(own, rows)| (own, rows.into_iter())));
        Rows::new(parts, workers)
    }

    /// The same, for rows that come in batches, each of which may fail.
    pub fn stream_batches<T, I>(
        self,
        work: impl Fn(&Reader) -> Result<I> + Sync,
    ) -> impl Iterator<Item = Result<OfProcess<T>>>
    where
        I: Iterator<Item = Result<Vec<T>>> + Send,
    {
        let workers = self.workers.clone();
        let processes = self.in_turns(work).map(|done| {
            let (process, batches) = done?;
            Ok(batches.map(move |batch| Ok((process.clone(), batch?.into_iter()))))
        });
        Rows::new(flatten(processes).map(|part| part?), workers)
    }

    fn in_turns<T: Send>(
        self,
        work: impl Fn(&Reader) -> Result<T> + Sync,
    ) -> impl Iterator<Item = Result<OfProcess<T>>> {
        let (group, count) = (self.workers.threads(), self.members.len());
        let turn = move |first: usize| {
            self.map_part(&self.members[first..count.min(first + group)], &work)
        };
        flatten((0..count).step_by(group).map(turn))
    }

    /// The rows that `open` streams from each process in turn, while its file is open.
    pub fn stream_open<T, I>(
        self,
        open: impl Fn(Arc<Reader>) -> Result<I>,
    ) -> impl Iterator<Item = Result<OfProcess<T>>>
    where
        I: Iterator<Item = Result<Vec<T>>>,
    {
        let workers = self.workers.clone();
        let processes = self.members.into_iter().map(move |(process, window)| {
            let reader = Reader::open(&process, window, &workers)
                .map_err(|error| process.recording.blame(error))?;
            let reader = Arc::new(reader);
            let batches =
                open(reader.clone()).map_err(|error| reader.process.recording.blame(error))?;
            let checked = batches.map(move |batch| {
                reader
                    .source
                    .verify()
                    .and(batch)
                    .map_err(|error| reader.process.recording.blame(error))
            });
            Ok(checked.map(move |batch| Ok((process.clone(), batch?.into_iter()))))
        });
        Rows::new(flatten(processes).map(|part| part?), self.workers)
    }
}

/// The items of each part, or a part's error in their place.
pub fn flatten<I: IntoIterator>(
    parts: impl Iterator<Item = Result<I>>,
) -> impl Iterator<Item = Result<I::Item>> {
    parts.flat_map(|part| {
        let (items, error) =
            part.map_or_else(|error| (None, Some(Err(error))), |items| (Some(items), None));
        items.into_iter().flatten().map(Ok).chain(error)
    })
}

/// The rows of one part after another. Nested adapters would copy each row several times.
struct Rows<P, I> {
    parts: P,
    current: Option<OfProcess<I>>,
    /// For Ctrl-C and the progress line, while rows are handed out.
    workers: Arc<Workers>,
    given: u16,
}

impl<P, I> Rows<P, I> {
    fn new(parts: P, workers: Arc<Workers>) -> Self {
        Self { parts, current: None, workers, given: 0 }
    }
}

impl<P: Iterator<Item = Result<OfProcess<I>>>, I: Iterator> Iterator for Rows<P, I> {
    type Item = Result<OfProcess<I::Item>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.given = self.given.wrapping_add(1);
        if self.given % 4096 == 1
            && let Err(error) = self.workers.advance(0)
        {
            return Some(Err(error));
        }
        loop {
            if let Some((process, rows)) = &mut self.current
                && let Some(row) = rows.next()
            {
                return Some(Ok((process.clone(), row)));
            }
            self.current = None;
            match self.parts.next()? {
                Ok(part) => self.current = Some(part),
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
