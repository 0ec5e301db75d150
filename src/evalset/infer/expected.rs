//! Which field is the expected value.

use super::columns::Column;
use super::id::id_weight;
use super::input::{self, is_a_class};
use crate::evalset::read::names;

pub(super) fn expected<'c, 'a>(free: &[&'c Column<'a>]) -> Option<&'c Column<'a>> {
    // Beside a `ground_truth`, an `answer` is what a system gave.
    let has_truth = free.iter().any(|it| it.name().as_expected() > 5.0 && it.coverage > 0.5);
    let is_graded = free.iter().any(|it| it.name().grades() && it.coverage > 0.3);
    let score = |it: &Column| {
        let weight =
            if it.is_sql() { it.name().as_expected().max(4.5) } else { it.name().as_expected() };
        let is_constant = it.distinct == 1 && it.filled() > 2;
        let is_caption = it.name().is("label") && it.is_prose() && it.distinct == it.filled();
        let fit = match () {
            () if is_constant && weight < 4.0 && !it.name().grades() => 0.0,
            () if is_constant || is_caption || (has_truth && weight == 5.0) => 0.4,
            // Beside a field that grades, a `response` is what is graded.
            () if is_graded && weight < 3.0 && !it.name().grades() => 0.4,
            () => 1.0,
        };
        // Of several checks, the one that differs most between cases is the nearest to an answer.
        let variety = 0.7 + 0.3 * it.distinct as f64 / it.filled() as f64;
        weight * fit * variety * (0.1 + 0.9 * it.coverage) * 0.8_f64.powi(it.names.len() as i32)
    };
    let is_outermost =
        |it: &&Column| it.names[..it.names.len() - 1].iter().all(|name| name.as_expected() == 0.0);
    let ranked = free.iter().copied().filter(is_outermost).map(|it| (score(it), it));
    // Of equals, `max_by` gives the last.
    let best = ranked.filter(|it| it.0 > 0.0).rev().max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((_, chosen)) = best else { return only_class(free).or_else(|| only_source(free)) };
    let mut leaves =
        free.iter().filter(|it| it.is_leaf && it.is_within(&chosen.path) && !it.name().is("role"));
    match (leaves.next(), leaves.next()) {
        (Some(only), None) if !names::is_one_of(&chosen.path, names::EXPECTED) => Some(only),
        _ => Some(chosen),
    }
}

/// Beside a text, the one field that has a few short values is its class.
fn only_class<'c, 'a>(free: &[&'c Column<'a>]) -> Option<&'c Column<'a>> {
    let mut rest = free
        .iter()
        .copied()
        .filter(|it| it.is_top() && !it.name().is_about_the_case() && id_weight(it) == 0);
    let only = rest.next().filter(|_| rest.next().is_none())?;
    let is_setting = only
        .name()
        .has("group level tier priority weight k locale channel domain mode skill agent must");
    (is_a_class(only) && !is_setting).then_some(only)
}

/// In any language, the one other text that each case has for itself is its answer.
pub(super) fn only_reply<'c, 'a>(free: &[&'c Column<'a>]) -> Option<&'c Column<'a>> {
    let is_said = |it: &&Column| !it.name().is_about_the_case() && id_weight(it) == 0;
    let [only] = Vec::from_iter(free.iter().copied().filter(is_said))[..] else { return None };
    let is_own = only.coverage == 1.0 && 2 * only.distinct > only.filled();
    (only.is_top()
        && only.is_scalar()
        && only.is_prose()
        && is_own
        && input::weight(only) == input::NEUTRAL)
        .then_some(only)
}

/// A question's category is a tag. That of any other text, with no answer beside it, is its class.
pub(super) fn category<'c, 'a>(free: &[&'c Column<'a>]) -> Option<&'c Column<'a>> {
    free.iter().copied().find(|it| it.is_top() && it.name().ends_in("category") && is_a_class(it))
}

/// Where questions come with nothing but labels and references to other things, those are what to
/// retrieve.
fn only_source<'c, 'a>(free: &[&'c Column<'a>]) -> Option<&'c Column<'a>> {
    let is_own_id = |it: &Column| id_weight(it) > 0 && it.distinct == it.filled();
    let refers = |it: &Column| it.name().ends_in("id doc document page chunk path");
    let is_a_label = |it: &Column| it.name().is_about_the_case() && !refers(it);
    let rest: Vec<_> =
        free.iter().copied().filter(|it| !is_own_id(it) && !is_a_label(it)).collect();
    let is_source = |it: &&Column| it.is_top() && refers(it) && !it.is_prose() && it.distinct > 1;
    // Ids that repeat only because files were joined are still the cases' own.
    let is_grouped = |it: &&Column| it.cells.chunk_by(|a, b| a.1 == b.1).count() < it.cells.len();
    let first = rest.first().copied().filter(|it| id_weight(it) == 0 || is_grouped(it));
    first.filter(|_| rest.iter().all(is_source))
}

/// The name to write for a field. It is empty where a usual name would take the wrong one, and
/// left out where rows differ in which usual name they have.
pub(super) fn to_write(
    chosen: Option<&Column>,
    free: &[&Column],
    usual: &[&str],
) -> Option<String> {
    let is_usual = |it: &Column| {
        it.is_top() && names::is_one_of(it.path.rsplit('.').next().unwrap_or(""), usual)
    };
    let coverage: f64 = free.iter().filter(|it| is_usual(it)).map(|it| it.coverage).sum();
    match chosen {
        Some(it) if is_usual(it) && it.coverage < coverage && coverage < 1.001 => None,
        Some(it) => Some(it.path.clone()),
        None => (coverage > 0.0).then(String::new),
    }
}
