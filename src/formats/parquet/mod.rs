//! Parquet files, as records.

mod cells;

use std::io;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use jiff::tz::Offset;
use jiff::{Timestamp, civil};
use parquet::basic::{LogicalType, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use parquet::schema::types::Type;
use sha2::{Digest, Sha256};

pub use cells::{Cells, for_each_cell};

use super::limits::{self, Budget};
use super::value::{Value, from_literal};
use super::{Each, FileKind, Format, Reader, Record, guarded};
use crate::text::Place;

pub(super) const READER: Reader = Reader {
    format: Format::Rows,
    extensions: &["parquet"],
    begins: |start| FileKind::of(start) == FileKind::Parquet,
    read: for_each,
};

const DAMAGED: &str = "not a readable Parquet file: it is damaged, cut short, encrypted or has \
                       a column of a rare type. Write it again, or save it as JSONL";

fn for_each(file: &str, bytes: &[u8], each: Each) -> Result<()> {
    let fail = |problem| anyhow!("{file}: {problem}");
    let reader = guarded(|| open(bytes)).unwrap_or(Err(DAMAGED)).map_err(fail)?;
    let mut rows =
        guarded(|| reader.get_row_iter(None).ok()).flatten().ok_or_else(|| fail(DAMAGED))?;
    let mut budget = Budget::for_file(bytes.len());
    let columns = reader.metadata().file_metadata().schema().get_fields();
    let nanoseconds: Vec<_> = columns.iter().map(|column| holds_nanoseconds(column)).collect();
    for number in 1.. {
        let next = guarded(|| match rows.next().transpose().map_err(|_| DAMAGED)? {
            Some(row) => object(with_timestamps(row, &nanoseconds), &mut budget).map(Some),
            None => Ok(None),
        });
        let Some(value) = next.unwrap_or(Err(DAMAGED)).map_err(fail)? else { break };
        each(Record { value, place: Place::row(None, number) })?;
    }
    Ok(())
}

/// Opens the file, unless its footer shows that it unpacks to too much.
fn open(bytes: &[u8]) -> Result<SerializedFileReader<Bytes>, &'static str> {
    let reader = read_footer(Bytes::copy_from_slice(bytes), limits::PARQUET_FIELDS)
        .map_err(ReadError::message)?;
    let mut budget = Budget::for_file(bytes.len());
    for column in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        let values = column.num_values().saturating_mul(size_of::<Field>() as i64);
        let size = values.saturating_add(column.uncompressed_size());
        budget.spend(usize::try_from(size).map_err(|_| DAMAGED)?)?;
    }
    Ok(reader)
}

pub enum ReadError {
    Damaged,
    TooManyFields,
    TooDeep,
    /// The file unpacks to too much.
    TooLarge(io::Error),
}

impl ReadError {
    fn message(self) -> &'static str {
        match self {
            Self::Damaged => DAMAGED,
            Self::TooManyFields => limits::TOO_MANY_FIELDS,
            Self::TooDeep => limits::TOO_DEEP,
            Self::TooLarge(_) => limits::TOO_BIG,
        }
    }
}

impl From<ParquetError> for ReadError {
    fn from(_: ParquetError) -> Self {
        Self::Damaged
    }
}

/// Opens a file whose schema is not too large or too deep. The parser recurses once for each
/// level, and a stack overflow cannot be caught, so it gets a stack that fits the schema.
fn read_footer<R: ChunkReader + 'static>(
    file: R,
    most_fields: usize,
) -> Result<SerializedFileReader<R>, ReadError> {
    let fields = schema_size(&file, most_fields as u64).ok_or(ReadError::Damaged)?;
    if fields > most_fields as u64 {
        return Err(ReadError::TooManyFields);
    }
    let read = move || {
        let reader = SerializedFileReader::new(file)?;
        let columns = reader.metadata().file_metadata().schema_descr().columns();
        let is_deep = columns.iter().any(|column| column.path().parts().len() > limits::DEPTH);
        if is_deep { Err(ReadError::TooDeep) } else { Ok(reader) }
    };
    let thread = std::thread::Builder::new().stack_size((2 << 20) + 8192 * fields as usize);
    let result = thread.spawn(|| guarded(read)).ok().and_then(|thread| thread.join().ok()?);
    result.unwrap_or(Err(ReadError::Damaged))
}

/// An upper bound on the fields of the schema. Writers put the schema second in the footer. Where
/// it is not there, the footer's length gives the bound, which must then be within `most_fields`.
fn schema_size(file: &impl ChunkReader, most_fields: u64) -> Option<u64> {
    const SMALLEST_FIELD: u32 = 3;
    let end = file.len().checked_sub(8)?;
    let length = u32::from_le_bytes(*file.get_bytes(end, 4).ok()?.first_chunk()?);
    let footer = file.get_bytes(end.checked_sub(length.into())?, length.min(16) as usize).ok()?;
    // In Thrift: a version, then a list of structs, whose length is in its first byte or a varint.
    match &footer[..] {
        [0x15, ..0x80, 0x19, 0xfc, varint @ ..] => {
            let last = varint.iter().take(9).position(|byte| byte & 0x80 == 0)?;
            Some(varint[..=last].iter().rev().fold(0, |n, byte| n << 7 | u64::from(byte & 0x7f)))
        }
        [0x15, ..0x80, 0x19, list, ..] if list & 0x0f == 0x0c => Some(u64::from(list >> 4)),
        _ => Some(u64::from(length / SMALLEST_FIELD)).filter(|bound| *bound <= most_fields),
    }
}

/// pandas writes timestamps in nanoseconds, and the row reader gives them as bare numbers.
fn holds_nanoseconds(column: &Type) -> bool {
    let logical = column.get_basic_info().logical_type_ref();
    matches!(logical, Some(LogicalType::Timestamp(it)) if it.unit == TimeUnit::NANOS)
}

fn with_timestamps(row: Row, nanoseconds: &[bool]) -> Row {
    let mut columns = row.into_columns();
    for ((_, field), _) in columns.iter_mut().zip(nanoseconds).filter(|(_, is)| **is) {
        if let Field::Long(count) = *field
            && let Ok(moment) = Timestamp::from_nanosecond(count.into())
        {
            *field = Field::Str(Offset::UTC.to_datetime(moment).to_string());
        }
    }
    Row::new(columns)
}

fn object(row: Row, budget: &mut Budget) -> Result<Value, &'static str> {
    let fields = row.into_columns().into_iter().map(|(name, field)| {
        budget.spend(name.len())?;
        Ok((name, value(field, budget)?))
    });
    fields.collect::<Result<_, _>>().map(Value::Object)
}

fn value(field: Field, budget: &mut Budget) -> Result<Value, &'static str> {
    let value = match field {
        Field::Null => Value::Null,
        Field::Bool(flag) => Value::Bool(flag),
        Field::Str(text) => Value::Text(text),
        // An image or a sound is known by its digest.
        Field::Bytes(bytes) => Value::Text(match bytes.as_utf8() {
            Ok(text) => text.to_owned(),
            Err(_) => hex::encode(Sha256::digest(bytes.data())),
        }),
        Field::Date(days) => Value::Text(utc(i64::from(days), 86_400_000_000)?.date().to_string()),
        Field::TimestampMillis(count) => Value::Text(utc(count, 1000)?.to_string()),
        Field::TimestampMicros(count) => Value::Text(utc(count, 1)?.to_string()),
        Field::TimeMillis(count) => Value::Text(utc(i64::from(count), 1000)?.time().to_string()),
        Field::TimeMicros(count) => Value::Text(utc(count, 1)?.time().to_string()),
        Field::Group(row) => object(row, budget)?,
        Field::ListInternal(list) => {
            let items = list.elements().iter().map(|item| value(item.clone(), budget));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        Field::MapInternal(map) => {
            let fields = map.entries().iter().map(|(key, inner)| {
                Ok((value(key.clone(), budget)?.prose().into(), value(inner.clone(), budget)?))
            });
            Value::Object(fields.collect::<Result<_, &str>>()?)
        }
        Field::Double(number) => Value::float(number),
        // Printed at its own precision, the 32-bit 0.1 is 0.1.
        Field::Float(number) => Value::float(number.to_string().parse().map_err(|_| DAMAGED)?),
        other => from_literal(other.to_string().trim_end_matches('.')).ok_or(DAMAGED)?,
    };
    budget.spend_on_value(value.scalar().map_or(0, str::len))?;
    Ok(value)
}

fn utc(count: i64, microseconds_each: i64) -> Result<civil::DateTime, &'static str> {
    let moment = Timestamp::from_microsecond(count.saturating_mul(microseconds_each));
    Ok(Offset::UTC.to_datetime(moment.map_err(|_| DAMAGED)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file with no rows and one nested field. Its footer has the schema before the version.
    fn with_schema_first(depth: u16) -> Bytes {
        let count = u32::from(depth) + 1;
        let mut footer =
            vec![0x29, 0xfc, count as u8 | 0x80, (count >> 7) as u8 | 0x80, (count >> 14) as u8];
        footer.extend(b"\x35\x00\x18\x01g\x15\x02\x00".repeat(depth.into()));
        footer.extend(b"\x15\x02\x25\x00\x18\x01v\x00");
        footer.extend(b"\x05\x02\x02\x26\x00\x19\x0c\x00");
        [b"PAR1", &footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat().into()
    }

    #[test]
    fn a_footer_in_an_unusual_order_cannot_overflow_the_stack() {
        let read = |depth| read_footer(with_schema_first(depth), limits::COLUMNS);
        assert!(read(3).is_ok());
        assert!(matches!(read(5000), Err(ReadError::TooDeep)));
        assert!(matches!(read(60_000), Err(ReadError::Damaged)));
    }
}
