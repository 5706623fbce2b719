//! Random numbers: the system's, or with a seed the very ones that Python's `random.Random` gives.

use num_bigint::BigUint;
use sha2::Digest;
use value::Value;

use crate::plugin::expected;
use crate::{Result, limits};

const WORDS: usize = 624;

/// A source of random numbers.
pub struct Random(Option<Box<Twister>>);

/// MT19937.
struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Random {
    /// The operating system's generator, fit for passwords.
    pub fn system() -> Self {
        limits::note_changeable_read();
        Self(None)
    }

    /// `Random(seed)`, for text, bytes or an integer. `None` gives the system's generator.
    pub fn seeded(seed: &Value) -> Result<Self> {
        let of_bytes = |bytes: &[u8]| BigUint::from_bytes_be(&[bytes, &sha2::Sha512::digest(bytes)].concat());
        let key = match seed {
            Value::None => return Ok(Self::system()),
            Value::Text(text) => of_bytes(text.as_bytes()),
            Value::Bytes(bytes) => of_bytes(bytes),
            other => other.to_bigint().ok_or_else(|| expected("text or an integer as the seed", other))?.into_parts().1,
        };
        Ok(Self(Some(Box::new(Twister::new(&key.to_u32_digits())))))
    }

    /// A number from 0 up to, but without, `bound`; 0 if that is 0.
    pub fn below(&mut self, bound: usize) -> usize {
        self.below_big(&bound.into()).try_into().unwrap_or_default()
    }

    pub(crate) fn below_big(&mut self, bound: &BigUint) -> BigUint {
        let bits = bound.bits();
        loop {
            let words = (0..bits).step_by(32).map(|start| self.word() >> (32 - (bits - start).min(32)));
            let drawn = BigUint::new(words.collect());
            if drawn < *bound || bits == 0 {
                return drawn;
            }
        }
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    fn word(&mut self) -> u32 {
        match &mut self.0 {
            Some(twister) => twister.word(),
            None => getrandom::u32().expect("the kernel always has random bytes"),
        }
    }
}

impl Twister {
    fn new(key: &[u32]) -> Self {
        let key = if key.is_empty() { &[0] } else { key };
        let spread = |word: u32, factor: u32| (word ^ (word >> 30)).wrapping_mul(factor);
        let mut state = [19_650_218; WORDS];
        for index in 1..WORDS {
            state[index] = spread(state[index - 1], 1_812_433_253).wrapping_add(index as u32);
        }
        let keyed_rounds = WORDS.max(key.len());
        for (round, index) in (1..WORDS).cycle().take(keyed_rounds + WORDS - 1).enumerate() {
            state[index] = if round < keyed_rounds {
                let part = round % key.len();
                (state[index] ^ spread(state[index - 1], 1_664_525)).wrapping_add(key[part]).wrapping_add(part as u32)
            } else {
                (state[index] ^ spread(state[index - 1], 1_566_083_941)).wrapping_sub(index as u32)
            };
            if index == WORDS - 1 {
                state[0] = state[index];
            }
        }
        state[0] = 1 << 31;
        Self { state, next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (index, state) = (self.next, &mut self.state);
        self.next = (index + 1) % WORDS;
        let mixed = (state[index] & 0x8000_0000) | (state[self.next] & 0x7fff_ffff);
        state[index] = state[(index + 397) % WORDS] ^ (mixed >> 1) ^ ((mixed & 1) * 0x9908_b0df);
        let mut word = state[index];
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }
}
