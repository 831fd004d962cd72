//! Finding the brackets that are outside strings, 64 bytes at a time. One thread does this for
//! the whole text, so it looks at nothing else.

use std::ops::ControlFlow;

const BLOCK: usize = 64;

/// It carries its state from one stretch of text to the next.
#[derive(Default)]
pub struct Brackets {
    is_in_string: bool,
    is_escaped: bool,
}

#[inline(always)]
fn is_bracket(byte: u8) -> bool {
    (byte | 0x20 == b'{') | (byte | 0x20 == b'}')
}

/// A bit for each quote and one for each bracket, or None if there is a backslash. It has no
/// branches, so that the compiler uses vector instructions.
#[inline(always)]
fn classify(block: &[u8; BLOCK]) -> Option<(u64, u64)> {
    let mut classes = [0; BLOCK];
    for (class, &byte) in classes.iter_mut().zip(block) {
        *class =
            u8::from(byte == b'"') | u8::from(is_bracket(byte)) << 1 | u8::from(byte == b'\\') << 2;
    }
    const LOW_BITS: u64 = 0x0101_0101_0101_0101;
    let gather = |word: u64| (word & LOW_BITS).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    let (mut quotes, mut brackets, mut all) = (0, 0, 0);
    for word in classes.as_chunks().0.iter().rev() {
        let word = u64::from_le_bytes(*word);
        quotes = quotes << 8 | gather(word);
        brackets = brackets << 8 | gather(word >> 1);
        all |= word;
    }
    (all >> 2 & LOW_BITS == 0).then_some((quotes, brackets))
}

impl Brackets {
    /// Gives `visit` each bracket's position and whether it opens, until it breaks.
    #[inline]
    pub fn scan<T>(
        &mut self,
        bytes: &[u8],
        mut visit: impl FnMut(usize, bool) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        for (index, block) in bytes.chunks(BLOCK).enumerate() {
            let whole = block.try_into().ok().filter(|_| !self.is_escaped);
            let mut found = match whole.and_then(classify) {
                Some((quotes, brackets)) => brackets & !self.strings(quotes),
                None => self.one_by_one(block),
            };
            while found != 0 {
                let at = found.trailing_zeros() as usize;
                visit(index * BLOCK + at, block[at] | 0x20 == b'{')?;
                found &= found - 1;
            }
        }
        ControlFlow::Continue(())
    }

    /// A bit for each byte that an odd number of quotes precede.
    #[inline(always)]
    fn strings(&mut self, quotes: u64) -> u64 {
        let mut inside = quotes ^ u64::from(self.is_in_string);
        for shift in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << shift;
        }
        self.is_in_string = inside >> 63 == 1;
        inside
    }

    fn one_by_one(&mut self, block: &[u8]) -> u64 {
        let mut found = 0;
        for (at, &byte) in block.iter().enumerate() {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.is_in_string,
                b'"' => self.is_in_string = !self.is_in_string,
                _ => found |= u64::from(!self.is_in_string && is_bracket(byte)) << at,
            }
        }
        found
    }
}
