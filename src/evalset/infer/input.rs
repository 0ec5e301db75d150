//! Which fields are the input.

use foldhash::HashSet;

use super::Surroundings;
use super::columns::{Column, is_question};
use super::vocabulary::{self, Name};
use crate::evalset::read::flat::Level;
use crate::evalset::read::names;

/// The weight of a name that says nothing.
pub const NEUTRAL: f64 = 1.0;
/// That of a name that says outright that it is asked.
const ASKED: f64 = 3.0;
/// A title or a citation has fewer words than this.
const SENTENCE: f64 = 8.0;

pub struct Input<'c, 'a> {
    pub parts: Vec<&'c Column<'a>>,
    /// The text that they were chosen for.
    pub main: &'c Column<'a>,
    /// Whether an eval script hands them to the system.
    pub is_passed: bool,
    /// Whether another text fits nearly as well.
    pub has_rival: bool,
}

impl<'c, 'a> Input<'c, 'a> {
    fn of(parts: Vec<&'c Column<'a>>, main: &'c Column<'a>) -> Self {
        Self { parts, main, is_passed: false, has_rival: false }
    }
}

pub fn weight(column: &Column) -> f64 {
    let by_name = vocabulary::as_input(&column.names);
    // As `review_level`: a few short values are a setting, whichever text they are named after.
    let is_a_setting =
        column.is_leaf && !column.is_prose() && 2 * column.distinct <= column.filled();
    match () {
        () if column.is_chat && by_name >= NEUTRAL => 4.0,
        // It is who asks, and not what.
        () if column.name().is("user") && column.is_leaf && !column.is_prose() => NEUTRAL / 2.0,
        () if is_a_setting && by_name <= 2.0 => by_name.min(NEUTRAL),
        () if by_name == NEUTRAL && column.are_questions => ASKED,
        // In whole sentences, it is what to translate or rewrite, and not where a case came from.
        () if column.is_top() && column.name().is("source") && column.words > SENTENCE => 2.0,
        () => by_name,
    }
}

/// An input is prose that most rows have, that differs between them and that is named as one.
fn score(column: &Column) -> f64 {
    let prose = 0.25 + (column.words / 4.0).min(1.0);
    let variety = column.distinct as f64 / column.filled() as f64;
    let shallow = 0.75_f64.powi(column.names.len() as i32);
    let form = if column.is_sql() { 0.05 } else { 1.0 + 0.3 * column.share(is_question) };
    // A row's own question comes before those of the cases or follow-ups in it.
    let is_in_list = column.path.rsplit(".*.").skip(1).any(vocabulary::names_a_list_of_cases);
    let shallow = if is_in_list { shallow / 2.0 } else { shallow };
    let form = if is_a_checklist(column) { form / 2.0 } else { form };
    weight(column) * prose * (variety * column.coverage).sqrt() * shallow * form
}

/// A list that no name calls an input is more often one of things to check.
fn is_a_checklist(column: &Column) -> bool {
    let is_list = column.is_leaf && column.cells.iter().all(|(_, it)| !it.items().is_empty());
    is_list && weight(column) <= NEUTRAL
}

/// The input, or else the fields that could equally be it. `files` hold paths.
pub fn choose<'c, 'a>(
    columns: &[&'c Column<'a>],
    files: &[&'c Column<'a>],
    around: &dyn Surroundings,
) -> Result<Input<'c, 'a>, Vec<&'c Column<'a>>> {
    let guessed = by_names_and_values(columns, files);
    if guessed.as_ref().is_ok_and(|it| weight(it.main) >= ASKED) {
        return guessed;
    }
    let mut passed = passed(columns, around);
    if let Ok(guess) = &guessed {
        let is_a_form = guess.parts.len() > 1 && !guess.main.is_prose();
        // A script passes other fields to its checks, so it only corrects a text that it leaves out.
        if passed.iter().any(|top| guess.main.is_within(&top.path)) && !is_a_form {
            return guessed.map(|it| Input { is_passed: true, has_rival: false, ..it });
        }
        // It may hand over a whole case, so only another named text counts against a name.
        let is_named = |it: &Column| weight(it) > NEUTRAL;
        if is_named(guess.main) {
            let is_a_text = |it: &Column| is_named(it) && (it.is_prose() || !guess.main.is_prose());
            passed.retain(|top| best_within(columns, &[top]).is_some_and(is_a_text));
        }
        // What many cases share is their setting.
        if passed.iter().all(|top| 2 * top.distinct < guess.main.distinct) {
            return guessed;
        }
    }
    match best_within(columns, &passed) {
        Some(main) => Ok(Input { is_passed: true, ..Input::of(passed, main) }),
        None => guessed,
    }
}

/// The fields that a script hands to the system, less those that only label the case.
fn passed<'c, 'a>(columns: &[&'c Column<'a>], around: &dyn Surroundings) -> Vec<&'c Column<'a>> {
    // Beside a field that says what is expected, an `intent` or a `response` may well be given.
    let is_graded = columns.iter().any(|it| it.name().grades());
    let may_be_input = |it: &&Column| {
        let is_a_label = it.is_leaf
            && (it.name().is("name") || (!it.is_prose() && it.name().is_about_the_case()));
        it.names.len() == 1
            && (it.name().as_expected() == 0.0 || (is_graded && it.name().is_an_output()))
            && super::marks::kind(it).is_none()
            && !is_a_label
    };
    let mut passed: Vec<_> = columns
        .iter()
        .copied()
        .filter(may_be_input)
        .filter(|it| around.is_passed(&it.path))
        .collect();
    if passed.iter().any(|it| !it.is_leaf || (it.is_prose() && !is_a_checklist(it))) {
        passed.retain(|it| !is_a_checklist(it));
    }
    passed
}

fn best_within<'c, 'a>(columns: &[&'c Column<'a>], tops: &[&Column]) -> Option<&'c Column<'a>> {
    let is_within = |it: &&Column| it.is_leaf && tops.iter().any(|top| it.is_within(&top.path));
    columns.iter().copied().filter(is_within).max_by(|a, b| score(a).total_cmp(&score(b)))
}

fn by_names_and_values<'c, 'a>(
    columns: &[&'c Column<'a>],
    files: &[&'c Column<'a>],
) -> Result<Input<'c, 'a>, Vec<&'c Column<'a>>> {
    let leaves = columns.iter().filter(|it| it.is_leaf).map(|&it| (score(it), it));
    let is_a_constant = |it: &Column| weight(it) <= NEUTRAL && it.distinct == 1 && it.filled() > 1;
    let mut ranked: Vec<_> =
        leaves.filter(|(score, it)| *score > 0.0 && !is_a_constant(it)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let &(best, main) = ranked.first().ok_or_else(Vec::new)?;
    let is_named = weight(main) > NEUTRAL;
    if let Some(&file) = files.iter().find(|it| it.coverage == 1.0).filter(|_| !is_named) {
        return Ok(Input::of(vec![file], file));
    }
    // A request without prose still comes before a description of it.
    let is_request =
        |it: &&&Column| it.is_top() && weight(it) > 2.0 && it.coverage > 0.5 && it.distinct > 1;
    if let Some(&request) = columns.iter().find(is_request).filter(|_| weight(main) < NEUTRAL) {
        return Ok(Input::of(vec![request], request));
    }
    if let Some(parts) = before_the_answer(columns, main).filter(|_| weight(main) < NEUTRAL) {
        return Ok(Input::of(parts.clone(), parts[0]));
    }
    if !is_named && !main.is_prose() {
        return features(columns).map(|parts| Input::of(parts, main)).ok_or_else(Vec::new);
    }
    let is_rival = |(score, it): &&(f64, &Column)| *score > 0.75 * best && it.is_prose();
    let rivals: Vec<_> = ranked.iter().filter(is_rival).map(|(_, column)| *column).collect();
    if weight(main) == NEUTRAL && rivals.len() > 1 {
        return Err(rivals);
    }

    let mut parts = usual_parts(columns, main).unwrap_or_else(|| with_companions(columns, main));
    parts.iter_mut().for_each(|part| *part = widened(columns, part));
    add_other_inputs(columns, &mut parts);
    // Some rows may ask in another way, as with `turns` in place of a `message`.
    let covered: HashSet<_> = parts.iter().flat_map(|it| &it.cells).map(|it| it.0).collect();
    let uncovered = |it: &Column| it.cells.iter().filter(|it| !covered.contains(&it.0)).count();
    let grading = columns
        .iter()
        .filter(|it| it.name().grades() && (1..it.cells.len()).contains(&uncovered(it)));
    let graded: HashSet<_> = grading.flat_map(|it| &it.cells).map(|it| it.0).collect();
    for &(_, other) in ranked.iter().filter(|(_, it)| !it.is_sql()) {
        // Rows that are graded like the rest are cases, so what only they have is what they ask.
        let stands_in = other.cells.iter().any(|it| graded.contains(&it.0))
            && other.is_top()
            && other.words > 0.0
            && uncovered(other) == other.cells.len();
        if stands_in || (weight(other) > 2.0 && 2 * uncovered(other) > other.cells.len()) {
            let other = widened(columns, other);
            let is_asked_already = |cell: &(usize, _)| {
                parts.iter().any(|part| part.cells.binary_search_by_key(&cell.0, |it| it.0).is_ok())
            };
            if parts.iter().any(|part| other.is_within(&part.path))
                || (weight(other) <= 2.0 && other.cells.iter().any(is_asked_already))
            {
                continue;
            }
            parts.retain(|part| !part.is_within(&other.path));
            parts.push(other);
        }
    }
    for &(_, other) in &ranked {
        match is_all_that_some_ask(other, &parts) {
            true if other.coverage == 1.0 => {
                return Ok(Input::of([vec![other], parts].concat(), other));
            }
            true => parts.push(other),
            false => {}
        }
    }
    // Graded rows that are still left ask with what all rows have, as a form's do.
    let mut left = graded;
    for (row, _) in parts.iter().flat_map(|it| &it.cells) {
        left.remove(row);
    }
    let is_in_each = |it: &&Column| {
        it.is_top() && it.coverage == 1.0 && weight(it) >= NEUTRAL && 2 * it.distinct > it.filled()
    };
    parts.extend(ranked.iter().map(|it| it.1).find(is_in_each).filter(|_| !left.is_empty()));
    let is_left_out = |(score, it): &(f64, &Column)| {
        let is_taken = parts.iter().any(|part| it.is_within(&part.path));
        *score > 0.5 * best && it.is_prose() && weight(it) >= weight(main) && !is_taken
    };
    let has_rival = weight(main) < ASKED && ranked.iter().any(is_left_out);
    Ok(Input { has_rival, ..Input::of(parts, main) })
}

/// Whether it is a text of rows that mostly have none of the `parts`, whatever its name.
fn is_all_that_some_ask(text: &Column, parts: &[&Column]) -> bool {
    let is_asked = |row: usize| {
        parts.iter().any(|part| part.cells.binary_search_by_key(&row, |it| it.0).is_ok())
    };
    text.is_top()
        && text.is_prose()
        && text.distinct > 1
        && weight(text) >= NEUTRAL
        && !is_a_checklist(text)
        && 2 * text.cells.iter().filter(|it| is_asked(it.0)).count() < text.cells.len()
}

/// Adds the fields that call themselves an input, as `input_name` beside `input_barcode` does.
fn add_other_inputs<'c, 'a>(columns: &[&'c Column<'a>], parts: &mut Vec<&'c Column<'a>>) {
    let is_one_of_several = |it: &Name| it.has("input") && !it.is("input");
    for &column in columns.iter().filter(|it| it.names.len() == 1 && is_one_of_several(it.name())) {
        let describes_it = column.name().has("type kind id language format length token session");
        if !describes_it
            && !has_answer(columns, column)
            && !parts.iter().any(|it| it.overlaps(column))
        {
            parts.push(column);
        }
    }
}

/// An answer inside the input would be given away as a part of the question.
fn has_answer(columns: &[&Column], outer: &Column) -> bool {
    let is_answer = |it: &Column| it.name().grades() || it.name().ends_in("response answer output");
    columns.iter().any(|it| it.is_within(&outer.path) && is_answer(it))
}

/// Where only some requests have a text, the input is the request.
fn widened<'c, 'a>(columns: &[&'c Column<'a>], part: &'c Column<'a>) -> &'c Column<'a> {
    let is_wider = |it: &&&Column| {
        part.is_within(&it.path) && it.coverage > part.coverage && !has_answer(columns, it)
    };
    columns.iter().find(is_wider).unwrap_or(&part)
}

/// What the usual names make the input, if `main` is in that, without what is clearly not asked.
fn usual_parts<'c, 'a>(columns: &[&'c Column<'a>], main: &Column) -> Option<Vec<&'c Column<'a>>> {
    let top = || columns.iter().copied().filter(|it| it.names.len() == 1);
    let is_variable = |it: &&Column| {
        it.level == Level::Variable
            && it.name().as_expected() == 0.0
            && !names::NOT_INPUT.iter().any(|usual| names::is_one_of(&it.path, usual))
    };
    let mut parts: Vec<_> = top().filter(is_variable).collect();
    if parts.is_empty() {
        let is_asked = |it: &Column| {
            let has_prose = columns.iter().any(|leaf| leaf.is_within(&it.path) && leaf.is_prose());
            main.is_within(&it.path) || (has_prose && !it.is_sql())
        };
        parts.extend(top().filter(|it| names::is_one_of(&it.path, names::INPUT) && is_asked(it)));
        parts.extend(top().filter(|it| names::is_one_of(&it.path, names::INPUT_PARTS)));
    }
    let is_a_check = |it: &&Column| {
        it.names.len() > 1
            && it.name().grades()
            && parts.iter().any(|part| it.is_within(&part.path))
    };
    let holds_main = parts.iter().any(|part| main.is_within(&part.path));
    (holds_main && !columns.iter().any(is_a_check)).then_some(parts)
}

/// A body comes with its subject, and a short value with the rest of its request.
fn with_companions<'c, 'a>(
    columns: &[&'c Column<'a>],
    main: &'c Column<'a>,
) -> Vec<&'c Column<'a>> {
    let holds_main =
        |it: &&&Column| main.is_within(&it.path) && weight(it) > 2.0 && !has_answer(columns, it);
    if let Some(request) = columns.iter().find(holds_main).filter(|_| !main.is_prose()) {
        return vec![request];
    }
    let parent = |it: &Column| it.path.rsplit_once('.').map(|(parent, _)| parent.to_owned());
    let heads = |heading: &Name, body: &Name| match heading.ends_in("subject") {
        true => body.ends_in("body description text content message"),
        false => heading.ends_in("title") && body.ends_in("body description"),
    };
    let is_companion = |it: &Column| {
        (heads(it.name(), main.name()) || heads(main.name(), it.name()))
            && parent(it) == parent(main)
    };
    columns.iter().copied().filter(|it| it.path == main.path || is_companion(it)).collect()
}

/// A text after the expected value is a remark on it. The case is then about the values before
/// that, or else about the one thing that it names, such as a `url`.
fn before_the_answer<'c, 'a>(
    columns: &[&'c Column<'a>],
    text: &Column,
) -> Option<Vec<&'c Column<'a>>> {
    let answer = columns.iter().position(|it| is_an_answer(it))?;
    let (before, after) = columns.split_at(answer);
    after.iter().find(|it| it.path == text.path)?;
    let values = before.iter().filter(|it| it.names.len() == 1 && weight(it) >= NEUTRAL);
    let values: Vec<_> = values.filter(|it| super::marks::kind(it).is_none()).copied().collect();
    if values.is_empty() { the_thing_it_names(columns) } else { Some(values) }
}

/// The last field before the expected value that differs in every row, and is not the case's own name.
fn the_thing_it_names<'c, 'a>(columns: &[&'c Column<'a>]) -> Option<Vec<&'c Column<'a>>> {
    let answer = columns.iter().position(|it| is_an_answer(it))?;
    let is_a_thing =
        |it: &&&Column| it.is_top() && it.distinct == it.filled() && !it.name().is("id name title");
    columns[..answer].iter().rfind(is_a_thing).map(|it| vec![*it])
}

fn is_an_answer(column: &Column) -> bool {
    column.name().grades() || (column.name().is("label") && !column.is_prose())
}

/// With no text at all, a case is asked about its values.
fn features<'c, 'a>(columns: &[&'c Column<'a>]) -> Option<Vec<&'c Column<'a>>> {
    let top = || columns.iter().copied().filter(|it| it.names.len() == 1);
    let names_a_thing =
        |it: &Name| it.ends_in("name") && !it.is("name") && !it.has("case test eval scenario");
    let is_a_value =
        |it: &Column| weight(it) >= NEUTRAL || (weight(it) > 0.0 && names_a_thing(it.name()));
    let features = top().filter(|it| is_a_value(it) && super::marks::kind(it).is_none());
    let mut features: Vec<_> = features.collect();
    // A table of features ends with its label.
    if features.len() > 2 && top().all(|it| it.name().as_expected() == 0.0) {
        let last = top().next_back().filter(|it| is_a_class(it));
        features.retain(|it| last.is_none_or(|last| last.path != it.path));
    }
    if features.is_empty() {
        return the_thing_it_names(columns);
    }
    let is_asked = top().any(|it| it.name().grades()) || features.iter().any(|it| it.words > 0.0);
    is_asked.then_some(features)
}

pub fn is_a_class(column: &Column) -> bool {
    column.is_scalar()
        && column.coverage == 1.0
        && column.level == Level::Top
        && !column.is_prose()
        && super::marks::kind(column).is_none()
        && (2..=column.filled() / 3).contains(&column.distinct)
}
