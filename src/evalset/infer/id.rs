//! Which field is the case's own id.

use foldhash::HashSet;
use rayon::prelude::*;

use super::columns::Column;
use crate::evalset::read::{names, read_row};
use crate::formats::Value;
use crate::policy::Fields;

pub(super) fn id(
    free: &[&Column],
    rows: &[Value],
    fields: &Fields,
    notes: &mut Vec<String>,
) -> Option<String> {
    let ids_by = |id: Option<String>| {
        let fields = Fields { id, split: Some(String::new()), ..fields.clone() };
        let cases = rows.par_iter().filter_map(|row| read_row(row.clone(), &fields).ok());
        let ids: Vec<_> =
            cases.filter(|it| !it.content.input.is_empty()).map(|it| it.content.id).collect();
        let given: Vec<_> = ids.iter().flatten().collect();
        (given.len() == ids.len(), HashSet::from_iter(&given).len() == given.len())
    };
    // Beside an input such as `document_text`, `document_id` is the case's own.
    let is_of_the_input = |it: &Column| {
        let subject = it.path.strip_suffix("id").filter(|it| it.ends_with('_'));
        let mut inputs = fields.input.iter().flat_map(|it| it.iter());
        it.is_top() && subject.is_some_and(|subject| inputs.any(|it| it.starts_with(subject)))
    };
    let is_id = |it: &Column| id_weight(it) > 0 || is_of_the_input(it);
    let mut ranked: Vec<_> =
        free.iter().filter(|it| is_id(it) && it.distinct == it.filled()).collect();
    ranked.sort_by_key(|it| std::cmp::Reverse(id_weight(it)));
    let chosen = ranked.into_iter().find(|it| ids_by(Some(it.path.clone())) == (true, true));
    // A usual name gives the id, unless the policy says that there is none.
    let may_be_taken = |it: &&Column| it.is_top() && it.name().ends_in("id name caseid");
    if chosen.is_none() && free.iter().any(may_be_taken) && !ids_by(None).1 {
        notes
            .push("Several cases have the same id, so ids are derived from the inputs.".to_owned());
        return Some(String::new());
    }
    chosen.map(|it| it.path.clone())
}

/// How surely a field is the case's own id, if its values differ.
pub(super) fn id_weight(column: &Column) -> u8 {
    let (name, is_token) = (column.name(), column.share(names::is_one_token) == 1.0);
    let is_foreign = name.has(
        "doc document source chunk customer user product session parent table db trace dataset",
    );
    let is_numbered =
        column.share(|text| text.len() < 24 && text.ends_with(|c: char| c.is_ascii_digit())) == 1.0;
    match () {
        () if !column.is_top() || !column.is_scalar() || is_foreign || name.as_expected() > 0.0 => {
            0
        }
        () if name.is("id") && column.texts().all(names::is_uuid) => 4,
        () if name.is("id") => 6,
        () if name.ends_in("id uid qid")
            && name.has("case test eval question query task example sample") =>
        {
            5
        }
        () if !is_token => 0,
        () if name.ends_in("id uid uuid qid") => 3,
        () if name.is("name key slug") || (name.ends_in("name") && name.has("case test eval")) => 2,
        () if is_numbered
            && (column.path == "#" || name.is("case test ref no number idx index code ticket")) =>
        {
            1
        }
        () => 0,
    }
}
