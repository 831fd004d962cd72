//! Numbers that come and go, in order, for a percentile that moves little from row to row.

use crate::base::error::Result;
use crate::base::memory::{Grow, try_collect};

const LONGEST_RUN: usize = 512;

#[derive(Default)]
pub struct Ranked {
    /// Each is sorted and not empty, and ends no higher than the next starts.
    runs: Vec<Vec<f64>>,
    count: usize,
    /// The run that was last read, and the count of numbers before it.
    at: usize,
    before: usize,
}

impl Ranked {
    pub fn count(&self) -> usize {
        self.count
    }

    /// The run and the place in it of the first number that is not lower, or else the very end.
    fn find(&self, number: f64) -> Option<(usize, usize)> {
        let others = self.runs.split_last()?.1;
        let run = others.partition_point(|run| run[run.len() - 1] < number);
        Some((run, self.runs[run].partition_point(|other| *other < number)))
    }

    pub fn add(&mut self, number: f64) -> Result<()> {
        self.count += 1;
        let Some((index, place)) = self.find(number) else {
            return self.runs.try_push(vec![number]);
        };
        self.runs.try_reserve(1)?;
        let run = &mut self.runs[index];
        run.try_reserve(1)?;
        run.insert(place, number);
        self.before += usize::from(index < self.at);
        if run.len() == LONGEST_RUN {
            let upper = try_collect(run.drain(LONGEST_RUN / 2..))?;
            self.runs.insert(index + 1, upper);
            self.at += usize::from(index < self.at);
        }
        Ok(())
    }

    /// Removes a number that was added.
    pub fn remove(&mut self, number: f64) {
        let found = self.find(number).filter(|(run, place)| *place < self.runs[*run].len());
        let Some((index, place)) = found else { return };
        self.runs[index].remove(place);
        self.count -= 1;
        self.before -= usize::from(index < self.at);
        if self.runs[index].is_empty() {
            self.runs.remove(index);
            self.at -= usize::from(index < self.at);
        }
    }

    /// The number at a position below the count.
    pub fn nth(&mut self, position: usize) -> f64 {
        while position < self.before {
            self.at -= 1;
            self.before -= self.runs[self.at].len();
        }
        while position >= self.before + self.runs[self.at].len() {
            self.before += self.runs[self.at].len();
            self.at += 1;
        }
        self.runs[self.at][position - self.before]
    }
}
