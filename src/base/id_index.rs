//! Finding an id in a sorted list, in a step or two where the ids are spread evenly.

use super::error::Result;
use super::memory::try_collect;

#[derive(Default)]
pub struct IdIndex {
    least: i64,
    shift: u32,
    /// The first position of each bucket of ids, and then the end.
    starts: Vec<u32>,
}

impl IdIndex {
    pub fn new<T>(sorted: &[T], id: impl Fn(&T) -> i64) -> Result<Self> {
        let Some((least, most)) = sorted.first().map(&id).zip(sorted.last().map(&id)) else {
            return Ok(Self::default());
        };
        let spread = most.abs_diff(least);
        let shift = (0..63).find(|shift| spread >> shift < sorted.len() as u64).unwrap_or(63);
        let mut position = 0;
        let starts = try_collect((0..=(spread >> shift) + 1).map(|bucket| {
            let is_before = |item: &&T| id(item).abs_diff(least) >> shift < bucket;
            position += sorted[position..].iter().take_while(is_before).count();
            u32::try_from(position).expect("no memory holds 2^32 events")
        }))?;
        Ok(Self { least, shift, starts })
    }

    /// The first position in the same list whose id is not below `wanted`.
    #[inline]
    pub fn position<T>(&self, sorted: &[T], id: impl Fn(&T) -> i64, wanted: i64) -> usize {
        let bucket = (wanted.max(self.least).abs_diff(self.least) >> self.shift) as usize;
        let Some(&[first, end]) = self.starts.get(bucket..).and_then(<[u32]>::first_chunk) else {
            return sorted.len();
        };
        let near = &sorted[first as usize..end as usize];
        first as usize + near.partition_point(|item| id(item) < wanted)
    }
}
