//! What each field of the plain shape means: by the policy, by its usual name, or by a guess.

use foldhash::HashMap;

use crate::evalset::CaseSet;
use crate::evalset::read::names;
use crate::scores::results::guess::Name;
use crate::scores::results::row::Guess;
use crate::scores::results::source::Source;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Id,
    /// An id, where the row has no better one.
    Name,
    Input,
    InputPart,
    Expected,
    /// `answer` or `label`: the expected value beside a prediction, and unclear without one.
    MaybeExpected,
    Pass,
    Score,
    /// An object of named scores, or one named score.
    Scores,
    Prediction,
    /// The prediction, where the row has no better one.
    Output,
    Probability,
    Error,
    /// An error, where the row has no answer.
    Exception,
    Skipped,
    Cost,
    Latency,
    /// The requests that were sent to the model.
    Sent,
    Variant,
    Repeat,
    Metadata,
    /// Any other field. It is a score if it holds one, and has a guess.
    Other(Option<Guess>),
}

const ANSWER: &[&str] = &["answer", "label"];
const NAMES: &[(&[&str], Meaning)] = &[
    (names::ID, Meaning::Id),
    (names::NAME, Meaning::Name),
    (names::INPUT, Meaning::Input),
    (names::INPUT_PARTS, Meaning::InputPart),
    (ANSWER, Meaning::MaybeExpected),
    (names::EXPECTED, Meaning::Expected),
    (&["pass", "passed"], Meaning::Pass),
    (&["score"], Meaning::Score),
    (&["scores"], Meaning::Scores),
    (&["prediction", "predicted"], Meaning::Prediction),
    (&["output"], Meaning::Output),
    (&["probability"], Meaning::Probability),
    (&["error"], Meaning::Error),
    (&["exception", "traceback", "error_message"], Meaning::Exception),
    (&["skipped"], Meaning::Skipped),
    (&["cost"], Meaning::Cost),
    (&["latency_ms"], Meaning::Latency),
    (&["sent"], Meaning::Sent),
    (&["variant", "provider", "model"], Meaning::Variant),
    (names::METADATA, Meaning::Metadata),
];

/// The cases that are looked at for the names of their fields.
const SAMPLE: usize = 1000;

pub struct Meanings<'a> {
    /// What the policy names: the key, the field and its meaning.
    named: Vec<(&'static str, &'a str, Meaning)>,
    /// Whether the policy says which fields grade a case, so that no other does.
    is_settled: bool,
    /// The fields of the cases, which results often repeat.
    of_cases: Vec<&'a str>,
    known: HashMap<String, Meaning>,
}

impl<'a> Meanings<'a> {
    pub fn new(source: &'a Source, set: &'a CaseSet) -> Self {
        let (own, fields) = (&source.named, source.fields);
        let named = [
            ("results.id", own.id.as_slice(), Meaning::Id),
            ("results.input", &own.input, Meaning::Input),
            ("results.pass", own.pass.as_slice(), Meaning::Pass),
            ("results.score", own.score.as_slice(), Meaning::Score),
            ("results.scores", &own.scores, Meaning::Scores),
            ("results.prediction", own.prediction.as_slice(), Meaning::Prediction),
            ("", own.error.as_slice(), Meaning::Error),
            ("results.sent", own.sent.as_slice(), Meaning::Sent),
            ("results.variant", &own.variant, Meaning::Variant),
            ("", own.repeat.as_slice(), Meaning::Repeat),
            ("", fields.id.as_slice(), Meaning::Id),
            ("", fields.input.as_deref().unwrap_or_default(), Meaning::Input),
            ("", fields.expected.as_slice(), Meaning::Expected),
        ];
        let named = named.into_iter().flat_map(|(key, fields, meaning)| {
            fields.iter().filter(|it| !it.is_empty()).map(move |it| (key, it.as_str(), meaning))
        });
        let of_cases = set
            .iter()
            .take(SAMPLE)
            .flat_map(|case| case.content().other.iter().chain(case.content().input.fields()));
        let mut of_cases: Vec<_> = of_cases.map(|(name, _)| name.as_str()).collect();
        of_cases.extend(names::NOT_INPUT.concat());
        of_cases.extend([&fields.split, &fields.group].into_iter().flatten().map(String::as_str));
        of_cases.sort_unstable();
        of_cases.dedup();
        let is_settled = [&own.pass, &own.score, &own.prediction].iter().any(|it| it.is_some())
            || !own.scores.is_empty();
        Self { named: named.collect(), is_settled, of_cases, known: HashMap::default() }
    }

    /// `path` has a dot for each object that the field is in.
    pub fn of(&mut self, path: &str) -> Meaning {
        match self.known.get(path) {
            Some(known) => *known,
            None => self.set(path, self.work_out(path.trim())),
        }
    }

    pub fn set(&mut self, path: &str, meaning: Meaning) -> Meaning {
        self.known.insert(path.to_owned(), meaning);
        meaning
    }

    pub fn is_named(&self, path: &str) -> bool {
        self.named.iter().any(|(_, field, _)| names::same(field, path.trim()))
    }

    pub fn names_expected(&self) -> bool {
        self.named.iter().any(|(.., meaning)| *meaning == Meaning::Expected)
    }

    /// Whether the policy names a field inside this one.
    pub fn has_named_inside(&self, path: &str) -> bool {
        let inside = |field: &'a str| field.strip_prefix(path)?.strip_prefix('.');
        self.named.iter().any(|(_, field, _)| inside(field).is_some())
    }

    /// A key of the policy, and the field that it names, which no row has had.
    pub fn unused(&self) -> Option<(&str, &str)> {
        let is_used = |field| self.known.keys().any(|path| names::same(path.trim(), field));
        let mut required = self.named.iter().filter(|(key, ..)| !key.is_empty());
        required.find(|(_, field, _)| !is_used(field)).map(|(key, field, _)| (*key, *field))
    }

    fn work_out(&self, path: &str) -> Meaning {
        let name = Name::new(path);
        match self.named.iter().find(|it| names::same(it.1, path)) {
            // What the cases call their expected value, results may call the system's answer.
            Some((.., Meaning::Expected)) if is_output(&name) || names::is_one_of(path, ANSWER) => {
                return Meaning::MaybeExpected;
            }
            Some((.., meaning)) => return *meaning,
            None => {}
        }
        let is_taken = |meaning| {
            let mut own = self.named.iter().filter(|(key, ..)| !key.is_empty());
            meaning != Meaning::Variant && own.any(|(.., its)| *its == meaning)
        };
        let (parent, last) = path.rsplit_once('.').unwrap_or(("", path));
        let usual = NAMES.iter().find(|(usual, _)| names::is_one_of(last, usual));
        match (usual.map(|(_, meaning)| *meaning), parent) {
            (Some(meaning), _) if is_taken(meaning) => return Meaning::Other(None),
            (_, parent) if names::same(parent, "scores") => return Meaning::Scores,
            (Some(meaning), "") => return meaning,
            (Some(Meaning::Id), parent) if Name::new(parent).has(&["metadata", "case", "test"]) => {
                return Meaning::Name;
            }
            (_, parent) if names::is_one_of(parent, names::METADATA) => {
                return Meaning::Other(None);
            }
            (Some(meaning @ Meaning::Error), _) => return meaning,
            _ => {}
        }
        let is_echo = names::is_one_of(last, &self.of_cases);
        match name.guess() {
            _ if name.is_repeat() && name.guess().is_none() => Meaning::Repeat,
            None | Some(Guess::Unexplained) if is_echo => Meaning::Other(None),
            Some(Guess::Unexplained) if is_output(&name) => Meaning::Output,
            guess => Meaning::Other(guess.filter(|_| !self.is_settled)),
        }
    }
}

fn is_output(name: &Name) -> bool {
    let by_whom = ["pred", "predicted", "actual", "generated", "model"];
    name.ends_with(&["output", "response", "completion", "prediction", "pred", "actual"])
        || name.has(&by_whom[..2])
        || name.has(&by_whom) && name.ends_with(&["answer", "label", "text"])
}
