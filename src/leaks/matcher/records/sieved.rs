//! A map from hashes that are well mixed already, for lookups that mostly fail. A Bloom filter,
//! small enough to stay in the cache, turns those away.

use foldhash::HashMap;

const ENTRIES_IN_A_WORD: usize = 3;

pub(super) struct Sieved<V> {
    words: Vec<u64>,
    map: HashMap<u64, V>,
}

impl<V> Default for Sieved<V> {
    fn default() -> Self {
        Self { words: vec![0], map: HashMap::default() }
    }
}

impl<V> Sieved<V> {
    #[inline(always)]
    pub fn get(&self, hash: u64) -> Option<&V> {
        self.may_have(hash).then(|| self.get_likely(hash))?
    }

    #[inline(always)]
    pub fn may_have(&self, hash: u64) -> bool {
        let (word, bits) = place(hash, self.words.len());
        bits & !self.words[word] == 0
    }

    /// The same as `get`, for a hash that has passed the filter.
    #[inline(always)]
    pub fn get_likely(&self, hash: u64) -> Option<&V> {
        self.map.get(&hash)
    }

    pub fn get_or_insert(&mut self, hash: u64, new: V) -> &mut V {
        if self.map.len() > ENTRIES_IN_A_WORD * self.words.len() {
            self.words = vec![0; 2 * self.words.len()];
            self.map.keys().for_each(|hash| add(&mut self.words, *hash));
        }
        add(&mut self.words, hash);
        self.map.entry(hash).or_insert(new)
    }
}

fn add(words: &mut [u64], hash: u64) {
    let (word, bits) = place(hash, words.len());
    words[word] |= bits;
}

/// The leading bits of a hash choose the word, and the next ones two bits of it.
#[inline(always)]
fn place(hash: u64, words: usize) -> (usize, u64) {
    let product = u128::from(hash) * words as u128;
    let (word, rest) = ((product >> u64::BITS) as usize, product as u64);
    (word, 1 << (rest >> 58) | 1 << ((rest >> 52) % 64))
}
