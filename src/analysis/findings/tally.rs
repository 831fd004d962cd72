//! Counts with their time.

/// A number of events, and their time.
#[derive(Clone, Copy, Default)]
pub struct CountAndTime {
    pub count: u64,
    pub time: i128,
}

impl CountAndTime {
    pub fn add(&mut self, time: i128) {
        self.merge(Self { count: 1, time });
    }

    pub fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.time += other.time;
    }
}
