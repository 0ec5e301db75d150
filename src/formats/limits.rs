//! Limits on the files that are read. docs/cases.md states each of these.

use std::cell::Cell;
use std::io::{self, Read};

const MIB: usize = 1 << 20;

/// The size of a case file, and of what a compressed one unpacks to.
pub const FILE_BYTES: usize = crate::repo::LARGEST_FILE as usize;
/// The size of one text or cell.
pub const TEXT_BYTES: usize = 64 * MIB;
/// How many lists and objects may be nested.
pub const DEPTH: usize = 100;
/// The columns of a table, as in Excel.
pub const COLUMNS: usize = 16_384;
/// The fields of a Parquet file of cases, nested ones included.
pub const PARQUET_FIELDS: usize = 1000;

pub const TOO_MANY_FIELDS: &str =
    "the file has more fields than heldout reads. Keep only the columns in use";
pub const TOO_DEEP: &str = "values are nested over 100 deep. Flatten them";
pub const TOO_LONG: &str = "one value is over 64 MiB. Shorten it, or check the file's quoting";
pub const TOO_WIDE: &str = "the row has over 16,384 cells. Check the file's line ends";
pub const TOO_BIG: &str =
    "the file expands to more data than heldout reads from a file of its size. Split it up";

/// What a value costs in memory, apart from its text.
const VALUE_BYTES: usize = 64;

/// The memory that a file's values may still take. Aliases, shared strings and compression let
/// a small file expand to a huge one, so the budget depends on the size of the file.
#[derive(Clone)]
pub struct Budget(usize);

impl Budget {
    pub fn for_file(bytes: usize) -> Self {
        Self(bytes.saturating_mul(1000).clamp(128 * MIB, 2 * FILE_BYTES))
    }

    pub fn left(&self) -> usize {
        self.0
    }

    pub fn spend(&mut self, bytes: usize) -> Result<(), &'static str> {
        self.0 = self.0.checked_sub(bytes).ok_or(TOO_BIG)?;
        Ok(())
    }

    /// Counts one value that holds this much text.
    pub fn spend_on_value(&mut self, text_bytes: usize) -> Result<(), &'static str> {
        if text_bytes > TEXT_BYTES {
            return Err(TOO_LONG);
        }
        self.spend(VALUE_BYTES + text_bytes)
    }
}

/// Tells a compression bomb from a large file: past a free amount, a file may unpack to only
/// so many times its size.
pub struct UnpackLimit {
    free: u64,
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

impl UnpackLimit {
    const RATIO: u64 = 500;

    /// For a file of this size whose contents are kept in memory.
    pub fn in_memory(packed: usize) -> Self {
        Self { free: TEXT_BYTES as u64, packed: Cell::new(packed as u64), unpacked: Cell::new(0) }
    }

    /// For a file that is searched as it is read. [`Self::add_packed`] gives its size.
    pub fn streamed() -> Self {
        Self { free: 1 << 30, ..Self::in_memory(0) }
    }

    pub fn add_packed(&self, bytes: u64) {
        self.packed.update(|sum| sum + bytes);
    }

    /// Fails with `FileTooLarge` past the limit.
    pub fn add_unpacked(&self, bytes: u64) -> io::Result<()> {
        self.unpacked.update(|sum| sum.saturating_add(bytes));
        let limit = self.free.max(self.packed.get().saturating_mul(Self::RATIO));
        if self.unpacked.get() > limit { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }

    /// Unpacks all of a member, which may be no larger than a file.
    pub fn unpack(&self, member: impl Read, to: &mut impl io::Write) -> Result<u64, UnpackError> {
        match io::copy(&mut self.watch(member).take(FILE_BYTES as u64 + 1), to) {
            Ok(size) if size <= FILE_BYTES as u64 => Ok(size),
            Err(error) if error.kind() != io::ErrorKind::FileTooLarge => Err(UnpackError::Damaged),
            _ => Err(UnpackError::TooBig),
        }
    }

    /// Counts all that is read from `reader` as unpacked.
    pub fn watch(&self, reader: impl Read) -> impl Read {
        Metered(reader, |bytes| self.add_unpacked(bytes))
    }
}

pub enum UnpackError {
    Damaged,
    TooBig,
}

/// A reader that reports how much each read gave.
pub struct Metered<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Metered<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(count as u64).map(|()| count)
    }
}
