//! Excel workbooks.

use std::io::{self, Cursor, Read, Seek};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader as _, SheetType, Xlsx};

use super::limits::{self, Budget, UnpackLimit};
use super::table::{self, Header};
use super::value::Value;
use super::{FileKind, Format, Reader, Record, guarded};
use crate::text::Place;

pub(super) const READER: Reader = Reader {
    format: Format::Xlsx,
    extensions: &["xlsx", "xlsm"],
    begins: |start| FileKind::of(start) == FileKind::Zip,
    read: |file, bytes, each| {
        sheets(file, bytes)?.into_iter().flat_map(|sheet| sheet.records).try_for_each(each)
    },
};

const DAMAGED: &str = "not a readable workbook: it is damaged, cut short or has a password. \
                       Save it again as .xlsx or CSV";

/// What comes before a sheet's name in a place.
pub const SHEET: &str = "sheet ";

pub struct Sheet {
    pub name: String,
    pub columns: Vec<String>,
    pub records: Vec<Record>,
    /// Every row, titles and header too, with its number from 0.
    pub rows: Vec<(u32, Vec<Value>)>,
    /// The first row with a formula that no program has worked out yet.
    pub uncalculated: Option<Place>,
}

/// Every worksheet, hidden ones too.
pub fn sheets(file: &str, bytes: &[u8]) -> Result<Vec<Sheet>> {
    read(bytes).map_err(|problem| anyhow!("{file}: {problem}"))
}

/// One cell of a worksheet. Rows and columns count from 0.
pub struct Cell {
    pub row: u32,
    pub column: usize,
    pub value: Value,
}

/// Calls `each` with the name and the cells of every worksheet. `damaged` makes the error for a
/// workbook that cannot be parsed.
pub fn for_each_sheet<E>(
    file: impl Read + Seek,
    damaged: impl Fn() -> E,
    mut each: impl FnMut(&str, &mut dyn Iterator<Item = Result<Cell, E>>) -> Result<(), E>,
) -> Result<(), E> {
    let walk = || {
        let mut workbook = Xlsx::new(file).map_err(|_| damaged())?;
        let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        for name in Vec::from_iter(sheets.map(|sheet| sheet.name.clone())) {
            let mut reader = workbook.worksheet_cells_reader(&name).map_err(|_| damaged())?;
            let mut cells = std::iter::from_fn(|| {
                let cell = reader.next_cell().map_err(|_| damaged()).transpose()?;
                Some(cell.map(|cell| {
                    let (row, column) = cell.get_position();
                    Cell { row, column: column as usize, value: value(cell.get_value()) }
                }))
            });
            each(&name, &mut cells)?;
        }
        Ok(())
    };
    guarded(walk).unwrap_or_else(|| Err(damaged()))
}

fn read(bytes: &[u8]) -> Result<Vec<Sheet>, &'static str> {
    check_unpacked_size(bytes)?;
    let mut budget = Budget::for_file(bytes.len());
    let mut sheets = Vec::new();
    let mut workbook = guarded(|| Xlsx::new(Cursor::new(bytes)).ok()).flatten().ok_or(DAMAGED)?;
    for_each_sheet(
        Cursor::new(bytes),
        || DAMAGED,
        |name, cells| {
            let (mut numbers, mut rows) = (Vec::new(), Vec::<Vec<Value>>::new());
            let mut empty = foldhash::HashSet::default();
            for cell in cells {
                let Cell { row: number, column, value } = cell?;
                if value == Value::Null {
                    budget.spend(size_of::<u64>())?;
                    empty.insert((number, column as u32));
                }
                let Some(text) = value.scalar().filter(|text| !text.is_empty()) else { continue };
                budget.spend_on_value(text.len())?;
                if column >= limits::COLUMNS {
                    return Err(DAMAGED);
                }
                if numbers.last() != Some(&number) {
                    numbers.push(number);
                    rows.push(Vec::new());
                }
                let row = &mut rows[numbers.len() - 1];
                while row.len() <= column {
                    budget.spend(size_of::<Value>())?;
                    row.push(Value::Null);
                }
                row[column] = value;
            }
            let merged = workbook.merge_cells_by_sheet_name(name).map_err(|_| DAMAGED)?;
            fill_down(&merged, &numbers, &mut rows, &mut budget)?;
            let uncalculated = first_formula(&mut workbook, name, &empty)
                .map(|row| Place::row(Some(format!("{SHEET}{name}").into()), u64::from(row) + 1));
            let all = numbers.iter().copied().zip(rows.iter().cloned()).collect();
            let (Header { names: columns }, records) =
                name_cells(name, numbers, rows, &mut budget)?;
            sheets.push(Sheet { name: name.to_owned(), columns, records, rows: all, uncalculated });
            Ok(())
        },
    )?;
    Ok(sheets)
}

/// A cell that is merged down its column shows its value in each of those rows.
fn fill_down(
    merged: &[Dimensions],
    numbers: &[u32],
    rows: &mut [Vec<Value>],
    budget: &mut Budget,
) -> Result<(), &'static str> {
    for Dimensions { start, end } in merged {
        let (Ok(top), column) = (numbers.binary_search(&start.0), start.1 as usize) else {
            continue;
        };
        let Some(value) = rows[top].get(column).cloned() else { continue };
        let below = numbers.partition_point(|number| *number <= end.0).max(top + 1);
        for row in &mut rows[top + 1..below] {
            budget.spend_on_value(column * size_of::<Value>() + value.prose().len())?;
            row.resize(row.len().max(column + 1), Value::Null);
            row[column] = value.clone();
        }
    }
    Ok(())
}

/// The row of the first of these cells that has a formula.
fn first_formula(
    workbook: &mut Xlsx<Cursor<&[u8]>>,
    sheet: &str,
    cells: &foldhash::HashSet<(u32, u32)>,
) -> Option<u32> {
    let mut reader = (!cells.is_empty()).then(|| workbook.worksheet_cells_reader(sheet).ok())??;
    let mut formulas = std::iter::from_fn(|| reader.next_formula().ok()?);
    let found =
        formulas.find(|it| !it.get_value().is_empty() && cells.contains(&it.get_position()));
    Some(found?.get_position().0)
}

fn name_cells(
    sheet: &str,
    numbers: Vec<u32>,
    rows: Vec<Vec<Value>>,
    budget: &mut Budget,
) -> Result<(Header, Vec<Record>), &'static str> {
    let filled = numbers.into_iter().zip(rows).filter(|(_, row)| table::used_width(row) > 0);
    let (numbers, mut rows): (Vec<_>, Vec<_>) = filled.unzip();
    let titles = table::header_index(&rows[..rows.len().min(table::SAMPLE_ROWS)]);
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let Some(names) = rows.get_mut(titles) else { return Ok(Default::default()) };
    names.resize(width, Value::Null);
    let header = Header::new(names);
    let names_size: usize = header.names.iter().map(|name| size_of::<String>() + name.len()).sum();
    budget.spend(names_size.saturating_mul(rows.len()))?;
    let part: Arc<str> = format!("{SHEET}{sheet}").into();
    let records = numbers.into_iter().zip(rows).skip(titles + 1).map(|(number, row)| Record {
        value: header.name(row),
        place: Place::row(Some(part.clone()), u64::from(number) + 1),
    });
    let records = records.collect();
    Ok((header, records))
}

/// Unpacks every member and keeps none, since the sizes that an archive states can be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), &'static str> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| DAMAGED)?;
    let (limit, mut left) = (UnpackLimit::in_memory(bytes.len()), limits::FILE_BYTES as u64);
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(|_| DAMAGED)?;
        let size = limit.unpack(member, &mut io::sink()).map_err(|error| match error {
            limits::UnpackError::Damaged => DAMAGED,
            limits::UnpackError::TooBig => limits::TOO_BIG,
        })?;
        left = left.checked_sub(size).ok_or(limits::TOO_BIG)?;
    }
    Ok(())
}

fn value(cell: &DataRef) -> Value {
    match cell {
        DataRef::Empty => Value::Null,
        DataRef::Bool(flag) => Value::Bool(*flag),
        DataRef::Int(number) => Value::Number(number.to_string()),
        DataRef::Float(number) => Value::float(*number),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.as_str().into()
        }
        DataRef::DateTime(moment) if moment.is_datetime() => Value::Text(iso_8601(moment)),
        DataRef::DateTime(duration) => Value::float(duration.as_f64()),
        DataRef::Error(error) => Value::Text(error.to_string()),
    }
}

fn iso_8601(moment: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    match format!("{hour:02}:{minute:02}:{second:02}") {
        time if moment.as_f64() < 1.0 => time,
        time if time == "00:00:00" => date,
        time => format!("{date}T{time}"),
    }
}
