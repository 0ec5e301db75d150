//! Folds eight bytes of ASCII at once, as one integer.

pub(super) const BLOCK: usize = 8;
const ONES: u64 = u64::from_le_bytes([1; BLOCK]);
const HIGH_BITS: u64 = ONES << 7;

#[derive(Clone, Copy)]
pub(super) struct Block(u64);

/// How to move some of a block's bytes to its front.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// Where each of them stood.
    pub offsets: [u32; BLOCK],
    pub count: usize,
    /// The bytes that move down by one place, then by two, then by four.
    moves: [u64; 3],
}

impl Block {
    #[inline(always)]
    pub fn of(bytes: &[u8; BLOCK]) -> Self {
        Self(u64::from_le_bytes(*bytes))
    }

    /// If a byte is not ASCII or can begin an escape: the bytes before it, and their number.
    #[inline(always)]
    pub fn before_special(self) -> Option<(Self, usize)> {
        // A borrow can mark further bytes, but only after one that is rightly marked.
        let equal = |byte: u8| (self.0 ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let special = (self.0 | equal(b'\\') | equal(b'&') | equal(b'<')) & HIGH_BITS;
        (special != 0).then(|| {
            let length = special.trailing_zeros() as usize / 8;
            (Self(self.0 & ((1 << (8 * length)) - 1)), length)
        })
    }

    /// The letters, in lower case, and the digits of a block of ASCII.
    #[inline(always)]
    pub fn pack(self) -> ([u8; BLOCK], &'static Packing) {
        let at_least = |bytes: u64, least: u8| bytes + ONES * u64::from(0x80 - least);
        let within = |bytes, first, last: u8| at_least(bytes, first) & !at_least(bytes, last + 1);
        let lower = self.0 | (ONES * 0x20);
        let kept = ((within(lower, b'a', b'z') | within(self.0, b'0', b'9')) & HIGH_BITS) >> 7;
        // The product gathers one bit of each byte in its top byte.
        let packing = &PACKINGS[(kept.wrapping_mul(0x0102_0408_1020_4080) >> 56) as usize];
        let mut bytes = lower & (kept * 0xFF);
        for (step, moving) in packing.moves.into_iter().enumerate() {
            bytes = bytes & !moving | (bytes & moving) >> (8 << step);
        }
        (bytes.to_le_bytes(), packing)
    }
}

/// By the bytes to keep, one bit for each. A byte moves by the binary digits of its distance.
static PACKINGS: [Packing; 1 << BLOCK] = {
    let mut packings = [Packing { offsets: [0; BLOCK], count: 0, moves: [0; 3] }; 1 << BLOCK];
    let mut index = 0;
    while index < packings.len() * BLOCK {
        let (kept, offset) = (index / BLOCK, index % BLOCK);
        let packing = &mut packings[kept];
        if kept >> offset & 1 == 1 {
            let distance = offset - packing.count;
            packing.moves[0] |= (distance as u64 & 1) * (0xFF << (8 * offset));
            packing.moves[1] |=
                (distance as u64 >> 1 & 1) * (0xFF << (8 * (offset - distance % 2)));
            packing.moves[2] |= (distance as u64 >> 2) * (0xFF << (8 * (offset - distance % 4)));
            packing.offsets[packing.count] = offset as u32;
            packing.count += 1;
        }
        index += 1;
    }
    packings
};
