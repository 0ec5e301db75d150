//! Which fields of a case an eval script hands to the system that it tests.
//!
//! It follows brackets and assignments and parses nothing, so one reading serves every language.

use super::mentions::is_comment;
use crate::evalset::infer::vocabulary::Name;

/// How far before a value the call that takes it may begin.
const LONGEST_CALL: usize = 600;
/// A value is followed through this many variables.
const MOST_STEPS: usize = 2;
/// Of the places that use a name, only the first are followed.
const MOST_USES: usize = 20;

/// Calls that give back what they are given, in another type.
const CONVERTS: &str = "str string int float number bool list dict dump stringify join format";
/// Keywords, and calls that only look at a value or name a test after it.
const LOOKS: &str = "if elif for while switch in and or not len range enumerate isinstance \
    sorted it test describe";
/// The last words of calls and variables that show or keep what happened.
const REPORTS: &str = "print println log info debug warn warning error write append push add row \
    rec record result report fail skip";
/// Words of calls and variables that grade what happened.
const GRADES: &str = "judge grade grader score assert expect expected";

/// Whether the script reads the field, and its value is then an argument of the system.
pub fn is_passed(script: &str, field: &str) -> bool {
    let is_read = |&(before, after): &(&str, &str)| match before.strip_suffix(['"', '\'']) {
        Some(code) => {
            after.starts_with(['"', '\'']) && (code.ends_with('[') || code.ends_with(".get("))
        }
        None => before.ends_with('.') && !after.starts_with('('),
    };
    uses(script, field, 0).filter(is_read).take(MOST_USES).any(|(before, _)| {
        let holder = before.trim_end_matches(['"', '\'']).trim_end_matches('[');
        reaches_the_system(script, holder.trim_end_matches(".get(").len(), MOST_STEPS)
    })
}

/// The text before and after each place, from `start` on, where the name stands whole.
fn uses<'a>(script: &'a str, name: &str, start: usize) -> impl Iterator<Item = (&'a str, &'a str)> {
    let places = script[start..].match_indices(name);
    let sides =
        places.map(move |(at, it)| (&script[..start + at], &script[start + at + it.len()..]));
    sides.filter(|(before, after)| {
        !before.ends_with(is_in_name) && !after.starts_with(is_in_name) && !is_comment(line(before))
    })
}

fn reaches_the_system(script: &str, mut at: usize, steps: usize) -> bool {
    let is_a_sink = |name: &Name| name.ends_in(REPORTS) || name.has(GRADES);
    let value = at;
    while let Some(open) = open_bracket(&script[..at]) {
        let name = Name::of(last_name(&script[..open]));
        let is_a_call = script[open..].starts_with('(') && script[..open].ends_with(is_in_name);
        if is_a_call && !name.is(CONVERTS) {
            return !name.is(LOOKS) && !is_a_sink(&name);
        }
        at = open;
    }
    assigned(line(&script[..at])).is_some_and(|variable| {
        let is_value = |(before, after): &(&str, &str)| {
            !before.ends_with(['.', '"', '\'']) && !after.trim_start().starts_with(['=', ':'])
        };
        let mut later = uses(script, variable, value).filter(is_value).take(MOST_USES);
        steps > 0
            && !is_a_sink(&Name::of(variable))
            && later.any(|(before, _)| reaches_the_system(script, before.len(), steps - 1))
    })
}

/// Where the innermost bracket opens that is still open at the end, unless it opens a block.
fn open_bracket(code: &str) -> Option<usize> {
    let mut depth = 0;
    let (at, bracket) = code.bytes().enumerate().rev().take(LONGEST_CALL).find(|(_, byte)| {
        depth += i32::from(b")]}".contains(byte)) - i32::from(b"([{".contains(byte));
        depth < 0
    })?;
    let before = code[..at].trim_end();
    let is_a_block = bracket == b'{'
        && code[at + 1..].starts_with(['\n', '\r'])
        && !before.ends_with(['(', '[', '=', ',', ':']);
    (!is_a_block).then_some(at)
}

/// The variable that a line of code sets.
fn assigned(line: &str) -> Option<&str> {
    let (left, right) = line.split_once('=')?;
    let name = last_name(left.split(':').next()?.trim_end());
    (!name.is_empty() && !right.starts_with(['=', '>'])).then_some(name)
}

fn line(before: &str) -> &str {
    before.rsplit('\n').next().unwrap_or_default()
}

fn last_name(code: &str) -> &str {
    &code[code.trim_end_matches(is_in_name).len()..]
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::is_passed;

    #[test]
    fn a_field_is_passed_if_it_reaches_a_call_that_neither_reports_nor_grades() {
        for (script, expected) in [
            ("plan(case['city'])", true),
            ("agent.run(\n  Trip(n=1),\n  to=str(case.get(\"city\", '')),\n)", true),
            ("to = case['city']\nask = f'Go to {to}'\nllm.invoke(ask)", true),
            ("for (const c of all) {\n const body = {\n to: c.city };\n post(url, body);\n}", true),
            ("print(f\"{case['city']}\")", false),
            ("results.append({'city': case['city']})", false),
            ("result = {'city': case['city']}\nsave(result)", false),
            ("llm_judge(answer, case['city'])", false),
            ("all.forEach((c) => {\n seen = c.city;\n});", false),
            ("if (c.city) {\n plan();\n}", false),
            ("# plan(case['city'])\nplan(case['city_id'], 'city', api.city())", false),
        ] {
            assert_eq!(is_passed(script, "city"), expected, "{script}");
        }
    }
}
