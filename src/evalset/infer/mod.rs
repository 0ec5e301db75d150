//! Guesses which field of a file is which, from the names and the values.
//!
//! `init` writes the guess in the policy, so nothing here can change the hash of an adopted set.

pub mod vocabulary;
mod columns;
mod marks;
mod headings;
mod input;
mod id;
mod expected;
mod evidence;
mod locate;

use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;

use columns::Column;
pub use columns::is_question;
pub use evidence::Evidence;
use evidence::evidence_of;
use expected::{category, expected, only_reply, to_write};
use id::id;
pub use locate::Rows;
use vocabulary::Name;
pub use vocabulary::names_an_input;

use super::Row;
use super::read::flat::{FlatRow, Level, unpack};
use super::read::{self, CaseFile, FieldsError, attachments, names, read_row};
use crate::formats::Value;
use crate::policy::{Fields, OneOrMany};
use crate::text::{code, some_of};

/// A guess is made from this many rows, spread evenly, and then tried on all of them.
const SAMPLE: usize = 2000;

#[derive(Clone, Default)]
pub struct Guess {
    pub fields: Fields,
    pub evidence: Evidence,
    /// What the user should know about the guess.
    pub notes: Vec<String>,
    /// The parts of it that only the values support.
    pub doubts: Vec<String>,
}

/// What a text leads to, taken as a path.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    #[default]
    Nothing,
    File,
    /// A file that only the evals use.
    Attachment,
}

/// What the rest of the repository says about a file's rows.
pub trait Surroundings {
    fn target(&self, _path: &str) -> Target {
        Target::Nothing
    }

    /// Whether an eval script hands this field to the system that it tests.
    fn is_passed(&self, _field: &str) -> bool {
        false
    }
}

/// A file by itself.
struct Alone;

impl Surroundings for Alone {}

/// Why no guess could be made, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unclear(String);

/// Fills in the fields that are not `given`.
pub fn guess(found: &Rows, given: &Fields, around: &dyn Surroundings) -> Result<Guess, Unclear> {
    let sample = found.rows.iter().step_by(found.rows.len().div_ceil(SAMPLE).max(1));
    let flat: Vec<_> = sample.map(flatten).collect();
    let all = Column::all_of(&flat);
    let mut fields = Fields { options: found.options.clone(), ..given.clone() };
    let mut free: Vec<_> = all.iter().collect();
    let named = [&given.id, &given.expected, &given.split, &given.group, &given.tags];
    for name in named.into_iter().flatten().chain(given.input.iter().flat_map(|it| it.iter())) {
        free.retain(|column| !column.is_within(name) && !names::same(&column.path, name));
    }

    let mut files: Vec<_> = free.iter().copied().filter(|it| names_files(it, around)).collect();
    let mut evidence = evidence_of(&all, &found.rows);
    let mut doubts = Vec::new();
    if given.input.is_none() {
        let paths = free.iter().copied().filter(|it| is_a_path_in_each_row(it, around));
        let paths: Vec<_> = files.iter().copied().chain(paths).collect();
        let chosen =
            input::choose(&free, &paths, around).map_err(|rivals| unclear(found, &rivals))?;
        let weight = input::weight(chosen.main);
        if found.has_header && !has_names(found, weight) {
            return Err(unclear(found, &[]));
        }
        let is_common = chosen.main.coverage > 0.3;
        evidence.is_asked =
            is_common && (weight >= 2.0 || (chosen.is_passed && evidence.is_graded));
        evidence.is_question = is_common && weight >= 3.0;
        let mut keys = found.options.cases_at.iter().flat_map(|path| path.split('.'));
        evidence.is_bare = found.rows.iter().all(|row| row.fields().is_empty())
            && !keys.any(vocabulary::names_a_list_of_cases)
            && chosen.main.share(is_question) < 0.5;
        evidence.is_passed = chosen.is_passed;
        let is_asked = |it: &&Column| chosen.parts.iter().any(|part| it.is_within(&part.path));
        evidence.is_prose = all.iter().filter(is_asked).any(Column::is_prose);
        fields.input = Some(one_or_many(&chosen.parts));
        evidence.is_described = weight < 1.0 && !chosen.is_passed;
        if weight < 2.0 || chosen.has_rival {
            let parts = some_of(chosen.parts.iter().map(|it| &it.path), 5);
            doubts.push(format!("No field is named as the input, so check that it is {parts}."));
        }
        if found.has_odd_lines {
            doubts.push(
                "Some lines are not questions, and each is read as a case: name any that is none \
                 under `not-cases`."
                    .to_owned(),
            );
        }
        evidence.is_a_file = paths.iter().any(|file| file.path == chosen.main.path);
        // Otherwise a case could be rewritten in its file with no change of hash.
        let is_attached = |text| around.target(text) == Target::Attachment;
        if evidence.is_a_file && files.is_empty() && chosen.main.texts().take(20).all(is_attached) {
            files.push(chosen.main);
        }
        let cases: HashSet<_> =
            chosen.parts.iter().flat_map(|it| &it.cells).map(|it| it.0).collect();
        free.retain(|column| {
            !chosen.parts.iter().any(|part| part.overlaps(column))
                && column.cells.iter().any(|it| cases.contains(&it.0))
        });
    }
    if given.attachments.is_none() && !files.is_empty() {
        fields.attachments = Some(one_or_many(&files));
    }
    disown_usual_names(&mut fields, &all);
    let mut notes = Vec::new();
    if given.split.is_none() {
        let (split, note) = marks::choose(&free).map_err(Unclear)?;
        free.retain(|column| Some(&column.path) != split.as_ref());
        (fields.split, notes) = (split, Vec::from_iter(note));
    }
    if given.expected.is_none() {
        // Beside a `ground_truth` that is yet to be filled in, a category is a tag.
        let mut names = found.rows.iter().take(1).flat_map(Value::fields);
        let is_unfilled = names.any(|(name, _)| Name::of(name).as_expected() > 5.0);
        let is_a_statement = evidence.is_asked && !evidence.is_question && !is_unfilled;
        let chosen = expected(&free).or_else(|| category(&free).filter(|_| is_a_statement));
        let chosen = chosen.or_else(|| only_reply(&free).filter(|it| !around.is_passed(&it.path)));
        evidence.is_graded |= chosen.is_some_and(|it| {
            it.is_sql() || (it.names.iter().any(Name::grades) && it.coverage > 0.3)
        });
        let says_so = |it: &Column| it.names.iter().any(|it| it.as_expected() >= 3.5);
        let is_in_each_row = |it: &&Column| it.is_top() && it.coverage == 1.0 && it.name().grades();
        evidence.says_expected =
            free.iter().copied().filter(is_in_each_row).chain(chosen).any(says_so);
        let is_unsure = |it: &&Column| !says_so(it) && !it.is_sql() && !it.name().grades();
        doubts.extend(chosen.filter(is_unsure).map(|it| {
            format!(
                "No field is named as the expected value, so check that it is {}.",
                code(&it.path)
            )
        }));
        fields.expected = to_write(chosen, &free, names::EXPECTED);
        free.retain(|column| chosen.is_none_or(|it| !it.overlaps(column)));
        evidence.has_output |= evidence.is_graded
            && free.iter().any(|it| it.is_top() && it.name().is("output response"));
    }
    if given.id.is_none() {
        fields.id = id(&free, &found.rows, &fields, &mut notes);
        evidence.has_case_ids = fields.id.as_ref().is_some_and(|id| Name::of(id).has("case"));
    }
    let without_input = not_cases(found, &fields)?;
    fields.options.not_cases.extend(without_input);
    Ok(Guess { fields, evidence, notes, doubts })
}

/// The fields of a file that has no policy, if the usual names gave it no input or more than one.
pub fn where_unclear(
    file: &str,
    bytes: &[u8],
    as_usual: &anyhow::Result<CaseFile>,
) -> Option<Fields> {
    let is_usual = |(name, _): &&(String, Value)| names::is_one_of(name, names::INPUT);
    let parts = match as_usual {
        Ok(read) => read.rows.first()?.content.input.fields().iter().filter(is_usual).count(),
        Err(error) => error.is::<FieldsError>().then_some(usize::MAX)?,
    };
    let rows = (parts > 1).then(|| Rows::of(file, bytes, &Fields::default()).ok())??;
    let Guess { fields, evidence, .. } = guess(&rows, &Fields::default(), &Alone).ok()?;
    let input = fields.input.as_deref()?;
    // Nobody is told of this guess, so it must be a safe one.
    let is_other = match as_usual {
        Ok(_) => {
            input.len() < parts
                && input.iter().all(|name| !["input", "inputs"].contains(&name.as_str()))
        }
        Err(_) => rows
            .rows
            .first()
            .and_then(|row| read_row(row.clone(), &Fields::default()).ok())?
            .content
            .input
            .is_empty(),
    };
    (is_other && evidence.is_question && !rows.is_promptfoo && fields.options.not_cases.is_empty())
        .then_some(fields)
}

/// promptfoo says itself what the input is. A variable may yet hold the answer.
pub fn guess_for_promptfoo(rows: &[std::sync::Arc<Row>], given: &Fields) -> Guess {
    let variables = rows.iter().flat_map(|row| row.content.input.fields()).map(|(name, _)| name);
    let is_answer = |name: &&String| Name::of(name).as_expected() >= 4.0;
    let answer = variables
        .clone()
        .find(is_answer)
        .filter(|_| rows.iter().all(|row| row.content.expected.is_empty()));
    let fields = Fields {
        input: given.input.clone().or(Some(OneOrMany::One("vars".to_owned()))),
        expected: given.expected.clone().or(answer.cloned()),
        ..given.clone()
    };
    let evidence = Evidence {
        is_asked: true,
        is_question: true,
        is_prose: true,
        is_graded: true,
        ..Evidence::default()
    };
    Guess { fields, evidence, ..Guess::default() }
}

/// A team's own `group` or `must_pass` may hold what heldout's cannot, such as a list of checks.
fn disown_usual_names(fields: &mut Fields, columns: &[Column]) {
    let any: fn(&str) -> bool = |_| true;
    for (field, usual, fits) in [
        (&mut fields.group, names::GROUP, any),
        (&mut fields.must_pass, names::MUST_PASS, |text| names::boolean(text).is_some()),
        (&mut fields.same_as, names::SAME_AS, any),
        (&mut fields.higher_than, names::HIGHER_THAN, any),
        (&mut fields.lower_than, names::LOWER_THAN, any),
    ] {
        let mut named = columns.iter().filter(|it| names::is_one_of(&it.path, usual));
        if field.is_none() && named.any(|it| !it.is_scalar() || it.share(fits) < 0.5) {
            *field = Some(String::new());
        }
    }
}

fn flatten(row: &Value) -> FlatRow {
    let fields = match row {
        Value::Text(_) => vec![("input".to_owned(), row.clone())],
        row => row.fields().to_vec(),
    };
    let mut flat = FlatRow::as_written(fields);
    flat.lift(&["vars"], Level::Variable);
    if !flat.has(names::INPUT) {
        flat.lift(&["item"], Level::Variable);
    }
    flat.fields.iter_mut().for_each(|field| unpack(&mut field.value));
    flat
}

fn one_or_many(columns: &[&Column]) -> OneOrMany {
    match columns {
        [only] => OneOrMany::One(only.path.clone()),
        _ => OneOrMany::Many(columns.iter().map(|it| it.path.clone()).collect()),
    }
}

/// Without a header, a table's first case is taken for the names.
fn has_names(found: &Rows, weight_of_input: f64) -> bool {
    let columns = found.rows.first().map_or(&[][..], Value::fields);
    let is_short = |(name, _): &(String, Value)| name.split(' ').count() <= 6 && !is_question(name);
    // A first case's label comes again below it.
    let is_a_value = |(name, _): &(String, Value)| {
        found
            .rows
            .iter()
            .take(SAMPLE)
            .any(|row| row.get(name).and_then(Value::scalar) == Some(name))
    };
    read::are_names(columns)
        || (weight_of_input >= 2.0
            && columns.iter().filter(|it| !is_short(it)).count() * 4 < columns.len()
            && !columns.iter().any(is_a_value))
}

fn unclear(found: &Rows, rivals: &[&Column]) -> Unclear {
    let columns = found.rows.first().map_or(&[][..], Value::fields);
    let problem = "it is unclear which field is the input";
    Unclear(match rivals {
        _ if found.rows.is_empty() => "there are no cases in it".to_owned(),
        _ if found.has_header && !read::are_names(columns) => format!(
            "{problem}, and the column names may be a case's text, so they are not shown. A table \
             needs a header row, with a name for each column"
        ),
        [] => {
            let names =
                columns.iter().map(|(name, _)| name).filter(|name| read::looks_like_name(name));
            format!(
                "{problem}. Its fields are {}. Name it with `--field input=A,B`",
                some_of(names, 30)
            )
        }
        _ => {
            let rivals = some_of(rivals.iter().map(|it| &it.path), 10);
            format!("{problem}: it could be any of {rivals}. Name it with `--field input=A,B`")
        }
    })
}

/// Whether each row has a file of its own, as the cases of a system that reads documents have.
fn is_a_path_in_each_row(column: &Column, around: &dyn Surroundings) -> bool {
    let is_a_file = |text| attachments::may_be_path(text) && around.target(text) > Target::Nothing;
    column.is_top()
        && column.is_scalar()
        && column.distinct == column.filled()
        && input::weight(column) >= 1.0
        && column.texts().take(20).all(is_a_file)
}

fn names_files(column: &Column, around: &dyn Surroundings) -> bool {
    // A lone `file` or `source` is more often where the answer should be found.
    let is_named = column.names.iter().any(|name| name.has("fixture attachment image audio input"))
        || column.path.ends_with("files");
    column.is_leaf
        && is_named
        && column.names.iter().all(|name| name.as_expected() == 0.0 && !name.has("source"))
        && column
            .texts()
            .take(100)
            .any(|text| attachments::may_be_path(text) && around.target(text) == Target::Attachment)
}

/// For each row without an input, a field and a value that set it apart from the cases.
fn not_cases(found: &Rows, fields: &Fields) -> Result<BTreeMap<String, OneOrMany>, Unclear> {
    let unmarked = Fields { split: Some(String::new()), ..fields.clone() };
    let content =
        |row: &Value| read_row(row.clone(), &unmarked).map(|it| it.content).unwrap_or_default();
    // Most rows have the input under its own name, and need not be read to tell.
    let names = || fields.input.iter().flat_map(|it| it.iter());
    let is_case = |row: &&Value| {
        names().any(|name| row.get(name).is_some_and(|it| !it.is_empty()))
            || !content(row).input.is_empty()
    };
    let (cases, mut others): (Vec<_>, Vec<_>) = found.rows.par_iter().partition(is_case);
    if others.len() > cases.len() {
        return Err(unclear(found, &[]));
    }
    // A row that has the field and leaves it empty is a case all the same.
    let keys = names().filter_map(|it| it.split('.').next());
    let has_the_field = |row: &Value| keys.clone().any(|key| row.get(key).is_some());
    others.retain(|row| found.has_header || !has_the_field(row) || content(row).other.is_empty());
    let of_cases = cases.iter().filter(|_| !others.is_empty()).flat_map(|row| row.fields());
    let of_cases = of_cases.filter(|(_, value)| !value.is_empty());
    let known: HashSet<_> =
        of_cases.flat_map(|(name, it)| [(name, Some("*")), (name, it.scalar())]).collect();
    let mut chosen = BTreeMap::<String, Vec<String>>::new();
    for row in others {
        let filled =
            row.fields().iter().filter(|(name, value)| !value.is_empty() && !name.is_empty());
        // Only a token is written down, since anything longer may be a case's text.
        let choices = filled.flat_map(|(name, value)| {
            let token = value.scalar().filter(|text| names::is_one_token(text) && text.len() < 60);
            token.into_iter().chain(["*"]).map(move |value| (name, value))
        });
        let best = choices.min_by_key(|&(name, value)| {
            let is_chosen =
                chosen.get(name).is_some_and(|values| values.iter().any(|it| it == value));
            (
                !is_chosen,
                known.contains(&(name, Some(value))),
                Some(name) == fields.id.as_ref(),
                value == "*",
            )
        });
        if let Some((name, value)) = best {
            let values = chosen.entry(name.clone()).or_default();
            values.extend((!values.iter().any(|it| it == value)).then(|| value.to_owned()));
        }
    }
    Ok(chosen.into_iter().map(|(name, values)| (name, OneOrMany::Many(values))).collect())
}
