//! The text of a Parquet file's cells, for the search for leaks.

use std::fs::File;
use std::ops::Range;

use anyhow::Result;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{ByteArray, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescriptor;

use super::{ReadError, read_footer};
use crate::formats::limits::{self, UnpackLimit};
use crate::formats::{guarded, is_binary};

const BATCH: usize = 256;
/// The least that a value counts as, so that a billion empty ones are over the limit.
const CELL: u64 = 8;

/// Takes the text of a table, cell by cell.
pub trait Cells {
    /// The names of the columns, before the first row.
    fn header(&mut self, names: &[&[u8]]);
    /// Rows count from 1.
    fn begin_row(&mut self, number: u64);
    fn cell(&mut self, text: &[u8]);
}

/// Writes out every row, without building records. Decoding columns in batches is several times
/// faster than that, needs little memory, and works for every type.
pub fn for_each_cell(
    file: File,
    limit: &UnpackLimit,
    cells: &mut dyn Cells,
) -> Result<(), ReadError> {
    let file = read_footer(file, limits::COLUMNS)?;
    let add_unpacked = |bytes| limit.add_unpacked(bytes).map_err(ReadError::TooLarge);
    let walk = || {
        let mut number = 0;
        for index in 0..file.num_row_groups() {
            let group = file.get_row_group(index)?;
            let (mut columns, mut names) = (Vec::new(), Vec::new());
            for (index, about) in group.metadata().columns().iter().enumerate() {
                add_unpacked(about.uncompressed_size().unsigned_abs())?;
                columns.extend(column(group.get_column_reader(index)?, about.column_descr()));
                names.resize(columns.len(), about.column_descr().name().as_bytes());
            }
            cells.header(&names);
            let rows = if columns.is_empty() { 0 } else { group.metadata().num_rows() };
            for row in 0..rows {
                number += 1;
                cells.begin_row(number);
                for column in &mut columns {
                    if row % BATCH as i64 == 0 {
                        column.read_batch()?;
                    }
                    add_unpacked(column.write_row(cells).ok_or(ReadError::Damaged)?)?;
                }
            }
        }
        Ok(())
    };
    guarded(walk).unwrap_or(Err(ReadError::Damaged))
}

trait Column {
    fn read_batch(&mut self) -> Result<(), ParquetError>;
    /// About how many bytes the next row has, or nothing if the column has run out.
    fn write_row(&mut self, cells: &mut dyn Cells) -> Option<u64>;
}

/// Lists of numbers are left out: they are embeddings or token ids.
fn column(reader: ColumnReader, about: &ColumnDescriptor) -> Option<Box<dyn Column>> {
    fn scalar(value: &impl ToString, cells: &mut dyn Cells) -> usize {
        cells.cell(value.to_string().as_bytes());
        0
    }
    let is_text = about.logical_type_ref().is_some();
    Some(match reader {
        ColumnReader::ByteArrayColumnReader(reader) if is_text => {
            Batches::boxed(reader, about, text)
        }
        ColumnReader::ByteArrayColumnReader(reader) => Batches::boxed(reader, about, blob),
        _ if about.max_rep_level() > 0 => return None,
        ColumnReader::BoolColumnReader(reader) => Batches::boxed(reader, about, scalar),
        ColumnReader::Int32ColumnReader(reader) => Batches::boxed(reader, about, scalar),
        ColumnReader::Int64ColumnReader(reader) => Batches::boxed(reader, about, scalar),
        ColumnReader::FloatColumnReader(reader) => Batches::boxed(reader, about, scalar),
        ColumnReader::DoubleColumnReader(reader) => Batches::boxed(reader, about, scalar),
        ColumnReader::Int96ColumnReader(_) | ColumnReader::FixedLenByteArrayColumnReader(_) => {
            return None;
        }
    })
}

fn text(value: &ByteArray, cells: &mut dyn Cells) -> usize {
    cells.cell(value.data());
    value.len()
}

fn blob(value: &ByteArray, cells: &mut dyn Cells) -> usize {
    if is_binary(value.data()) { 0 } else { text(value, cells) }
}

struct Batches<T: DataType> {
    reader: ColumnReaderImpl<T>,
    write: fn(&T::T, &mut dyn Cells) -> usize,
    /// The definition level of a value that is not null.
    present: i16,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    values: Vec<T::T>,
    /// The levels still to be written, and the next value.
    levels: Range<usize>,
    value: usize,
}

impl<T: DataType> Batches<T> {
    fn boxed(
        reader: ColumnReaderImpl<T>,
        about: &ColumnDescriptor,
        write: fn(&T::T, &mut dyn Cells) -> usize,
    ) -> Box<dyn Column> {
        let (definitions, repetitions, values) = Default::default();
        Box::new(Self {
            reader,
            write,
            present: about.max_def_level(),
            definitions,
            repetitions,
            values,
            levels: 0..0,
            value: 0,
        })
    }
}

impl<T: DataType> Column for Batches<T> {
    fn read_batch(&mut self) -> Result<(), ParquetError> {
        self.definitions.clear();
        self.repetitions.clear();
        self.values.clear();
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        let (_, _, levels) =
            self.reader.read_records(BATCH, definitions, repetitions, &mut self.values)?;
        (self.levels, self.value) = (0..levels, 0);
        Ok(())
    }

    fn write_row(&mut self, cells: &mut dyn Cells) -> Option<u64> {
        let mut size = 0;
        loop {
            let level = self.levels.next()?;
            size += CELL;
            if self.definitions.get(level).is_none_or(|defined| *defined == self.present) {
                size += (self.write)(self.values.get(self.value)?, cells) as u64;
                self.value += 1;
            } else {
                cells.cell(b"");
            }
            if self.repetitions.get(level + 1).is_none_or(|repeated| *repeated == 0) {
                return Some(size);
            }
        }
    }
}
