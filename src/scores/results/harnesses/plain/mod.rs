//! One row a case: what a team's own script writes, and tools such as Ragas.

mod arms;
mod meaning;

use anyhow::{Result, bail, ensure};

use arms::Arms;
use meaning::{Meaning, Meanings};

use crate::evalset::read::names;
use crate::formats::{self, Record, Value, csv, json};
use crate::scores::results::collect::Collector;
use crate::scores::results::guess::{Name, Word};
use crate::scores::results::pairing::Pairing;
use crate::scores::results::row::{Guess, Row, RowScore, id_of};
use crate::scores::results::sent::requests_in;
use crate::scores::results::source::{Shape, Source};
use crate::scores::results::{Cell, Direction, Status};
use crate::text::code;

/// How many objects deep a row's fields are looked for.
const DEEPEST: usize = 3;

pub fn read(source: &Source, collector: &mut Collector) -> Result<()> {
    let (file, is_table) = (source.file, source.shape == Shape::Table);
    let mut reader = Reader {
        meanings: Meanings::new(source, collector.set),
        decimal_commas: is_table && csv::delimiter(file, &source.text) == b';',
        has_commas: false,
        has_thousands: false,
        has_outcome: false,
        is_score: Default::default(),
    };
    if is_table && !source.keys.is_empty() {
        let first = reader.flatten(source.first_row.fields().to_vec(), &mut collector.pairing);
        ensure!(
            first.iter().any(|field| field.names_the_case()),
            "{file}: this reads as a table with no `id` or `input` column. Add either; or if it is \
             JSON, remove what stands before that, such as a log line"
        );
    }
    let names_a_verdict = |key: &String| reader.meanings.of(key) == Meaning::Pass;
    let is_row = source.keys.iter().any(names_a_verdict) && !source.has(&["total"]);
    let mut arms = Arms::default();
    let take = |Record { value, place }| {
        let mut others = Vec::new();
        let row = reader.row(value, &mut collector.pairing, &mut others);
        if let Some(case) = collector.take_and_pair(row, &place)? {
            others.into_iter().for_each(|(path, value)| arms.note(case, path, &value.prose()));
        }
        Ok(())
    };
    let usual = source.lists.iter().find(|key| names::is_one_of(key, &["results", "rows"]));
    let read = match (usual, &source.lists[..]) {
        (Some(list), _) => source.for_each_at(&[list], take).map(drop),
        (None, [list]) if !is_row => source.for_each_at(&[list], take).map(drop),
        (None, [_, _, ..]) if !is_row => {
            bail!("{file}: several lists here could be the results. Name the right one `results`")
        }
        _ => source.for_each_row(take),
    };
    collector.arm = arms.find(collector.chosen);
    read?;
    if let Some((key, field)) = reader.meanings.unused() {
        bail!("{file}: no row has {}, which `{key}` names. Correct the name", code(field));
    }
    ensure!(
        reader.has_outcome,
        "{file}: no row has a `pass`, `score`, `scores` or `prediction`. Give the file that the \
         eval wrote, with one row for each case, and name its fields with `results` in the policy"
    );
    Ok(())
}

struct Field {
    path: String,
    meaning: Meaning,
    value: Value,
}

impl Field {
    fn names_the_case(&self) -> bool {
        matches!(self.meaning, Meaning::Id | Meaning::Name | Meaning::Input)
    }
}

struct Reader<'a> {
    meanings: Meanings<'a>,
    decimal_commas: bool,
    /// Whether a number so far had a decimal comma, and whether one looked like `1.234`.
    has_commas: bool,
    has_thousands: bool,
    has_outcome: bool,
    /// For each field that is named like a score, whether it has held one.
    is_score: foldhash::HashMap<String, bool>,
}

impl Reader<'_> {
    /// A row's fields, with those of its objects. Where none has a name that says which case the
    /// row is of, the values say it.
    fn flatten(&mut self, row: Vec<(String, Value)>, pairing: &mut Pairing) -> Vec<Field> {
        let mut fields = Vec::with_capacity(row.len());
        self.add_fields("", row, &mut fields);
        if fields
            .iter()
            .any(|it| matches!(it.meaning, Meaning::Id | Meaning::Input) && !it.value.is_empty())
        {
            return fields;
        }
        for wanted in [Meaning::Id, Meaning::Input] {
            let mut candidates = fields.iter_mut().filter(|field| {
                let is_id = || Name::new(&field.path).ends_with(&["id", "qid"]);
                // Any other number, or a repeat's, may be a position.
                match (field.meaning, formats::number(&field.value, false)) {
                    (Meaning::Other(_) | Meaning::Repeat, Err(_)) => true,
                    (Meaning::Other(_) | Meaning::Repeat, Ok(_)) => is_id(),
                    _ => false,
                }
            });
            let found = candidates.find(|field| match wanted {
                Meaning::Id => id_of(&field.value).is_some_and(|id| pairing.has_id(&id)),
                _ => pairing.has_input(&field.value),
            });
            if let Some(field) = found {
                field.meaning = self.meanings.set(&field.path, wanted);
            }
        }
        fields
    }

    fn add_fields(&mut self, parent: &str, row: Vec<(String, Value)>, fields: &mut Vec<Field>) {
        for (key, value) in row {
            let path = if parent.is_empty() { key } else { format!("{parent}.{key}") };
            let meaning = self.meanings.of(&path);
            let may_nest =
                matches!(meaning, Meaning::Other(_) | Meaning::Metadata | Meaning::Repeat);
            match value {
                Value::Object(inner) if may_nest && path.matches('.').count() < DEEPEST => {
                    self.add_fields(&path, inner, fields);
                }
                Value::Object(inner) if self.meanings.has_named_inside(&path) => {
                    self.add_fields(&path, inner, fields);
                }
                value => fields.push(Field { path, meaning, value }),
            }
        }
    }

    /// `others` gets the fields that may name an arm.
    fn row(
        &mut self,
        value: Value,
        pairing: &mut Pairing,
        others: &mut Vec<(String, Value)>,
    ) -> Result<Row, String> {
        let Value::Object(fields) = value else {
            return Err("this is not a result. Write each as an object with an `id`".to_owned());
        };
        let mut fields = self.flatten(fields, pairing);
        self.divide_counts(&mut fields);
        let mut row = Row::default();
        let (mut input, mut parts) = (Vec::new(), Vec::new());
        let (mut other_id, mut maybe_expected, mut output) = (None, Vec::new(), Value::Null);
        let (mut has_exception, mut unclear) = (false, None);
        for Field { path, meaning, value } in fields {
            use Meaning::*;
            if self.decimal_commas
                && matches!(meaning, Score | Scores | Probability | Cost | Latency)
            {
                self.refuse_mixed_marks(&value)?;
            }
            self.has_outcome |=
                matches!(meaning, Pass | Score | Scores | Prediction | Output | Error | Skipped);
            let cell = || {
                self.number(&value).map_err(|problem| format!("{} {problem}", code(path.trim())))
            };
            let measure = || cell().map(|cell| cell.value().map_or(Cell::Absent, Cell::Value));
            match meaning {
                Id => row.id = row.id.take().or_else(|| id_of(&value)),
                Name => {
                    other_id = id_of(&value)
                        .filter(|_| other_id.is_none() || path.contains('.'))
                        .or(other_id)
                }
                Input => input.push((path, value)),
                InputPart => parts.push((path, value)),
                Expected => row.expected = value,
                MaybeExpected if self.meanings.is_named(&path) => maybe_expected.insert(0, value),
                MaybeExpected => maybe_expected.push(value),
                Pass => put_first(&mut row, "pass", verdict(&path, &value)?),
                Score => put_first(&mut row, "score", cell()?),
                Scores => self.named_scores(&path, value, &mut row)?,
                Prediction if is_nan(&value) => {}
                Prediction => row.predict(&value),
                Output if output == Value::Null || path == "output" => output = value,
                Probability => row.probability = measure()?,
                Cost => row.cost = measure()?,
                Latency => row.latency_ms = measure()?,
                // As a flag or a number, it is about something else.
                Sent if value
                    .scalar()
                    .is_some_and(|it| names::boolean(it).is_some() || is_blank(&value)) => {}
                Sent => row.requests.extend(requests_in(&value)),
                Error => row.errored_if(is_set(&value)),
                Exception => has_exception |= is_set(&value),
                Skipped if is_set(&value) => row.status = Status::Skipped,
                Variant => row.variant.extend(id_of(&value)),
                // A run that has a name or a date, and not a number, may be another system's.
                Repeat if self.meanings.is_named(&path) || is_small_number(&value) => {}
                Repeat => others.push((path, value)),
                Other(guess) => {
                    let is_read =
                        guess.is_some_and(|it| self.guess_at(&path, it, &value, &mut row));
                    if guess == Some(Guess::Metric) && !is_blank(&value) {
                        self.refuse_mixed_kinds(&path, is_read)?;
                    }
                    if guess == Some(Guess::Verdict) && !is_read {
                        unclear = Some(path);
                    } else if value.scalar().is_some()
                        && (!is_read || guess == Some(Guess::Unexplained))
                    {
                        others.push((path, value));
                    }
                }
                Output | Skipped | Metadata => {}
            }
        }
        if let Some(path) = unclear.filter(|_| row.scores.iter().all(|it| it.guess.is_some())) {
            let key = |key: &str| code(format!("results = {{ {key} = {path:?} }}"));
            return Err(format!(
                "{} looks like a verdict, but is neither true nor false. Write it so, or say what \
                 it is in the policy, as with {} or {}",
                code(&path),
                key("prediction"),
                key("score")
            ));
        }
        self.has_outcome |= !row.scores.is_empty() || row.status != Status::Ran;
        if let ([label, _, ..], true) = (&mut maybe_expected[..], row.expected.is_empty())
            && self.meanings.names_expected()
        {
            row.expected = std::mem::take(label);
        }
        let maybe_expected = maybe_expected.pop().unwrap_or_default();
        match (&row.prediction, row.expected.is_empty()) {
            (Some(_), _) => row.output = output.scalar().map(str::to_owned),
            // Beside `expected`, `answer` is the system's.
            (None, false) if output == Value::Null => row.predict(&maybe_expected),
            (None, _) => row.predict(&output),
        }
        self.has_outcome |= row.prediction.is_some();
        if row.expected.is_empty() && row.prediction.is_some() {
            row.expected = maybe_expected;
        }
        row.errored_if(has_exception && row.predicted_text().is_none_or(str::is_empty));
        row.id = row.id.or(other_id);
        if !input.is_empty() {
            input.append(&mut parts);
            row.input = Value::Object(input);
        }
        if row.id.is_none() && row.input.is_empty() {
            return Err("the row has no `id` or `input`, so its case is unknown. Add either, or \
                        name its field with `results = { id = \"NAME\" }` in the policy"
                .to_owned());
        }
        Ok(row)
    }

    /// Beside `total`, a number in `passed` counts checks. Their share is then the score. `pass`
    /// is always a verdict.
    fn divide_counts(&self, fields: &mut [Field]) {
        let count = |field: &Field| formats::number(&field.value, self.decimal_commas).ok();
        let total = fields.iter().find(|field| names::same(&field.path, "total")).and_then(count);
        let has_score = fields.iter().any(|field| field.meaning == Meaning::Score);
        let may_count =
            |it: &&mut Field| it.meaning == Meaning::Pass && !names::same(&it.path, "pass");
        let passed = fields.iter_mut().find(may_count);
        if let Some((field, total)) = passed.zip(total)
            && let Some(passed) = count(field)
        {
            field.value = Value::float(passed / total);
            field.meaning = if has_score { Meaning::Other(None) } else { Meaning::Score };
        }
    }

    /// Reads a field whose meaning is a guess, if its value fits the guess.
    fn guess_at(&self, path: &str, mut guess: Guess, value: &Value, row: &mut Row) -> bool {
        let is_verdict = guess <= Guess::Check;
        let cell = match (Word::of(value.scalar().unwrap_or("")), value) {
            (Some(Word::Verdict(grade)), _) => {
                // `status: PASS` is the verdict, and `tone: PASS` one check among others.
                let is_alone = is_verdict && !path.contains(['_', '.']);
                guess = if is_alone { Guess::Verdict } else { guess.min(Guess::Check) };
                Cell::Value(grade)
            }
            (Some(Word::Boolean(flag)), _) => flag.into(),
            (Some(Word::Errored), _) if is_verdict => {
                row.status = Status::Errored;
                return true;
            }
            (Some(Word::Errored), _) if guess == Guess::Metric => Cell::Failed,
            (Some(Word::Skipped), _) if is_verdict => {
                row.status = Status::Skipped;
                return true;
            }
            (_, Value::List(checks)) => {
                let Some(share) = share_passed(checks) else { return false };
                guess = Guess::Metric;
                Cell::Value(share)
            }
            // A score may not apply to every case.
            _ if is_blank(value) && guess != Guess::Verdict => return true,
            _ => match self.number(value) {
                Ok(Cell::Value(number)) if number.is_infinite() => return false,
                Ok(cell) => cell,
                Err(_) => return false,
            },
        };
        // Whatever the field's name, passing is good.
        let is_passing = value.scalar().is_none()
            || guess <= Guess::Check && formats::number(value, self.decimal_commas).is_err();
        let direction = (is_passing && !is_blank(value)).then_some(Direction::Higher);
        let name = path.trim().trim_start_matches("metrics.").to_owned();
        row.scores.push(RowScore { name: name.into(), cell, direction, guess: Some(guess) });
        true
    }

    /// A field that is a score in some rows must not be passed over in others.
    fn refuse_mixed_kinds(&mut self, path: &str, is_score: bool) -> Result<(), String> {
        match self.is_score.get(path) {
            Some(was_score) if *was_score != is_score => Err(format!(
                "{} is a finite number in some rows and not in others. Leave it empty where the \
                 grader failed",
                code(path.trim())
            )),
            Some(_) => Ok(()),
            None => {
                self.is_score.insert(path.to_owned(), is_score);
                Ok(())
            }
        }
    }

    /// Beside `0,5`, `1.234` is more likely over a thousand than a little over one.
    fn refuse_mixed_marks(&mut self, number: &Value) -> Result<(), String> {
        let text = number.scalar().unwrap_or("").trim();
        let is_grouped = |(whole, rest): (&str, &str)| rest.len() == 3 && !whole.starts_with('0');
        self.has_commas |= text.contains(',') && !text.starts_with('{');
        self.has_thousands |= text.split_once('.').is_some_and(is_grouped) && !text.contains(',');
        match self.has_commas && self.has_thousands {
            true => Err("numbers have decimal commas, and points that may mark thousands. \
                         Save the file without thousands separators"
                .to_owned()),
            false => Ok(()),
        }
    }

    fn named_scores(&self, path: &str, scores: Value, row: &mut Row) -> Result<(), String> {
        // The name of a score may be a rubric's text, so no message gives it.
        let mut add = |name: String, value: &Value| {
            let cell = self.number(value).map_err(|problem| format!("one of `scores` {problem}"));
            cell.map(|cell| row.score(name, cell))
        };
        let path = path.trim();
        let (parent, name) = path.split_once('.').unwrap_or((path, ""));
        match scores.scalar().and_then(json::embedded).unwrap_or(scores) {
            Value::Object(scores) => scores.into_iter().try_for_each(|(name, x)| add(name, &x)),
            value if !names::same(parent, "scores") => add(path.to_owned(), &value),
            value if is_blank(&value) || (name.is_empty() && is_nan(&value)) => Ok(()),
            _ if name.is_empty() => Err("`scores` must be an object of names and numbers".into()),
            value => add(name.to_owned(), &value),
        }
    }

    fn number(&self, value: &Value) -> Result<Cell, formats::NumberError> {
        match value {
            Value::Bool(flag) => Ok(Cell::from(*flag)),
            _ if is_blank(value) => Ok(Cell::Failed),
            _ => formats::number(value, self.decimal_commas).map(Cell::of),
        }
    }
}

/// Of two scores with one name, the first counts.
fn put_first(row: &mut Row, name: &'static str, cell: Cell) {
    row.score(name, cell);
    row.scores.rotate_right(1);
}

fn verdict(path: &str, value: &Value) -> Result<Cell, String> {
    let text = value.scalar().unwrap_or("");
    match (names::boolean(text), Word::of(text)) {
        _ if is_blank(value) || is_nan(value) => Ok(Cell::Failed),
        (Some(passed), _) | (_, Some(Word::Boolean(passed))) => Ok(passed.into()),
        (_, Some(Word::Verdict(grade))) => Ok(Cell::Value(grade).as_verdict()),
        (_, Some(Word::Errored | Word::Skipped)) => Ok(Cell::Failed),
        (None, None) => Err(format!(
            "{} must be true or false. Call a graded value `score`, or name it with {}",
            code(path.trim()),
            code(format!("results = {{ score = {:?} }}", path.trim()))
        )),
    }
}

/// The share of a list of checks, such as `[{"passed": true}]`, that hold.
fn share_passed(checks: &[Value]) -> Option<f64> {
    let verdict = |check: &Value| match check.get("passed").or_else(|| check.get("pass"))? {
        Value::Bool(passed) => Some(f64::from(*passed)),
        _ => None,
    };
    let passed: f64 = checks.iter().map(verdict).sum::<Option<_>>()?;
    (!checks.is_empty()).then(|| passed / checks.len() as f64)
}

fn is_small_number(value: &Value) -> bool {
    value.scalar().is_some_and(|text| names::trim(text).parse::<u32>().is_ok_and(|n| n < 1_000_000))
}

/// How spreadsheets, Python, R and SQL write a value that is not there.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Text(text) => {
            let text = text.trim();
            ["", "null", "none", "na", "n/a", "#n/a"].iter().any(|x| text.eq_ignore_ascii_case(x))
        }
        _ => value.is_empty(),
    }
}

fn is_nan(value: &Value) -> bool {
    matches!(value, Value::Number(text) if text == "NaN")
}

fn is_set(flag: &Value) -> bool {
    let is_no =
        |text: &str| names::boolean(text) == Some(false) || text.eq_ignore_ascii_case("nan");
    !is_blank(flag) && !flag.scalar().is_some_and(is_no)
}
