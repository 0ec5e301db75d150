//! Takes a harness's rows one at a time: picks the variant, finds the case and checks the numbers.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::quality::FixedState;

use super::classes::is_expected;
use super::pairing::Pairing;
use super::row::{Answer, Guess, Row};
use super::sent::{self, Request};
use super::{About, Cell, Classes, Column, Prediction, Results, Run, Stamp, Status};
use crate::evalset::CaseSet;
use crate::formats::error_at;
use crate::policy::SetPolicy;
use crate::scores::stats::Bounds;
use crate::text::{Place, code};

const MOST_SCORES: usize = 200;
/// Past this, squares and sums of scores could overflow.
const LARGEST: f64 = 1e100;

pub struct Collector<'a> {
    pub set: &'a CaseSet,
    pub pairing: Pairing<'a>,
    /// The variant that is wanted.
    pub chosen: Option<&'a str>,
    /// A field that tells the arms of an experiment apart, if the reader came across one.
    pub arm: Option<String>,
    /// Each row with the position of its case, where the caller wants them.
    pub rows: Option<Vec<(usize, Row)>>,
    policy: &'a SetPolicy,
    results: Results,
    /// Each variant that was taken, with its number, and the first that each case was run under.
    variants: BTreeMap<Vec<String>, u32>,
    variant_of_case: Vec<Option<u32>>,
    has_several_variants: bool,
    skipped: bool,
    /// The scores whose meaning was guessed.
    guesses: BTreeMap<String, Guess>,
    has_own_verdict: bool,
    /// The runs that have requests: their positions, and those of their cases with the requests.
    requests: (Vec<usize>, Vec<(usize, Vec<Request>)>),
}

impl<'a> Collector<'a> {
    pub fn new(
        file: &str,
        set: &'a CaseSet,
        policy: &'a SetPolicy,
        chosen: Option<&'a str>,
    ) -> Self {
        let classes = Classes::of(set, policy.gate.positive.as_deref());
        Self {
            set,
            pairing: Pairing::new(set),
            chosen,
            arm: None,
            rows: None,
            policy,
            results: Results { file: file.to_owned(), classes, ..Results::default() },
            variants: BTreeMap::new(),
            variant_of_case: vec![None; set.cases.len()],
            has_several_variants: false,
            skipped: false,
            guesses: BTreeMap::new(),
            has_own_verdict: false,
            requests: Default::default(),
        }
    }

    pub fn abort(&mut self) {
        self.results.aborted = true;
    }

    /// Notes the file's stamp, and says whether its rows are of this set.
    pub fn stamp(&mut self, stamp: Stamp, dropped: usize, about: BTreeMap<String, About>) -> bool {
        self.results.dropped = dropped;
        self.results.runs.about = about;
        self.results.stamp.insert(stamp).hash == self.set.hash
    }

    /// Takes a row, or the reason why it cannot be read, which must quote none of it.
    pub fn take(&mut self, row: Result<Row, String>, place: &Place) -> Result<()> {
        self.take_and_pair(row, place).map(drop)
    }

    /// The same, giving the position of the row's case.
    pub fn take_and_pair(
        &mut self,
        row: Result<Row, String>,
        place: &Place,
    ) -> Result<Option<usize>> {
        let taken = row.and_then(|mut row| {
            let case = self.pair(&mut row, place);
            case.map(|case| self.add(case, row).map(|()| case)).transpose()
        });
        taken.map_err(|problem| error_at(&self.results.file, place, problem))
    }

    pub fn skipped_every_row(&self) -> bool {
        self.skipped && self.results.runs.all.is_empty()
    }

    /// The variants, if some case was run under two of them. Those rows are no repeats.
    pub fn conflicting_variants(&self) -> Option<impl Iterator<Item = String>> {
        self.has_several_variants.then(|| self.variants.keys().map(|parts| parts.join("/")))
    }

    /// Replaces the requests that the rows had by what they hold.
    pub fn search_requests(&mut self) {
        let (positions, requests) = std::mem::take(&mut self.requests);
        if requests.is_empty() {
            return;
        }
        for (position, sent) in positions.into_iter().zip(sent::search(self.set, &requests)) {
            if let Some(rows) = &mut self.rows {
                rows[position].1.sent = Some(sent.clone());
            }
            self.results.runs.sent.insert(position, sent);
        }
    }

    pub fn finish(mut self) -> Results {
        if !self.has_own_verdict {
            self.settle_guesses();
        }
        self.results.runs.index(self.set.cases.len());
        Results { evidence: self.pairing.finish(), ..self.results }
    }

    /// The likeliest verdict becomes `pass`. The guess may be wrong, so all the others are gated.
    fn settle_guesses(&mut self) {
        let runs = &mut self.results.runs;
        // One check among other scores says too little to be called passing.
        let likely = self.guesses.values().filter(|guess| **guess <= Guess::Metric).count();
        let weakest = if likely == 1 { Guess::Check } else { Guess::Verdict };
        let verdicts = self.guesses.iter().filter(|(_, guess)| **guess <= weakest);
        let verdicts = verdicts.filter(|(name, _)| runs.scores[*name].is_binary());
        let verdict = verdicts.min_by_key(|(_, guess)| **guess);
        if let Some((name, guess)) = verdict {
            runs.scores.insert("pass".to_owned(), runs.scores[name].clone());
            if *guess == Guess::Verdict {
                runs.right = Column::default();
            }
        }
        let score = runs.scores.keys().filter(|name| verdict.is_some() && *name == "score");
        for name in self.guesses.keys().chain(score) {
            runs.about.entry(name.clone()).or_default().gated = true;
        }
    }

    fn pair(&mut self, row: &mut Row, place: &Place) -> Option<usize> {
        let is_chosen =
            |name| row.variant.iter().any(|p| p == name) || row.variant.join("/") == name;
        if !row.variant.is_empty() && !self.chosen.is_none_or(is_chosen) {
            self.skipped = true;
            return None;
        }
        let next = self.variants.len() as u32;
        let variant = *self.variants.entry(std::mem::take(&mut row.variant)).or_insert(next);
        let case = self.pairing.pair(row, place)?;
        self.has_several_variants |= *self.variant_of_case[case].get_or_insert(variant) != variant;
        Some(case)
    }

    /// Adds a row whose case is known.
    pub fn add(&mut self, case: usize, mut row: Row) -> Result<(), String> {
        let (position, requests) = (self.results.runs.all.len(), std::mem::take(&mut row.requests));
        row.errored_if(row.status == Status::Ran && !is_answered(&row));
        if row.status != Status::Ran {
            row = Row { status: row.status, sent: row.sent, ..Row::default() };
        }
        self.check(&row)?;
        self.requests.extend((!requests.is_empty()).then_some((position, (case, requests))));
        if let Some(rows) = &mut self.rows {
            rows.push((case, row.clone()));
        }
        let has_verdict = row.scores.iter().any(|score| score.name == "pass");
        self.has_own_verdict |= has_verdict;
        if !has_verdict {
            self.grade_prediction(&mut row, case);
        }

        let prediction = self.prediction(&row);
        let runs = &mut self.results.runs;
        runs.sent.extend(row.sent.map(|sent| (position, sent)));
        runs.all.push(Run { case: case as u32, status: row.status, prediction });
        runs.right.set(position, row.is_right.map_or(Cell::Absent, Cell::from));
        runs.probability.set(position, row.probability);
        runs.cost.set(position, row.cost);
        runs.latency_ms.set(position, row.latency_ms);
        for score in row.scores.into_iter().rev() {
            entry(&mut runs.scores, &score.name, Column::default).set(position, score.cell);
            if let Some(direction) = score.direction {
                entry(&mut runs.about, &score.name, About::default).better.get_or_insert(direction);
            }
            if let Some(guess) = score.guess {
                let surest = entry(&mut self.guesses, &score.name, || guess);
                *surest = guess.min(*surest);
            }
            if runs.scores.len() > MOST_SCORES {
                return Err(format!("there are over {MOST_SCORES} named scores. Report fewer"));
            }
        }
        Ok(())
    }

    /// A row without scores passes if it predicts the expected value. Beside scores, that is only
    /// noted: whether predictions are answers to compare shows in both sides' results together.
    fn grade_prediction(&self, row: &mut Row, case: usize) {
        let expected = &self.set.cases[case].content().expected;
        let is_stamped = self.results.stamp.is_some();
        // Of a stamped file's answers, only class labels are known.
        let is_unknown = is_stamped && !self.results.classes.are_complete;
        if row.prediction.is_none() || expected.is_empty() || is_unknown || row.is_right.is_some() {
            return;
        }
        let is_right = row.predicted_text().is_some_and(|text| is_expected(text, expected));
        let has_scores = row.scores.iter().any(|score| score.guess != Some(Guess::Unexplained));
        let wants_pass = self.policy.gate.metric.as_deref() == Some("pass")
            && !row.scores.iter().any(|score| score.guess.is_some_and(|it| it <= Guess::Check));
        match !is_stamped && (!has_scores || wants_pass) {
            true => row.score("pass", is_right.into()),
            false => row.is_right = Some(is_right),
        }
    }

    fn check(&self, row: &Row) -> Result<(), String> {
        let within =
            |cell: Cell, low, high| cell.value().is_none_or(|x| Bounds { low, high }.contains(x));
        if !within(row.probability, 0.0, 1.0) {
            return Err("`probability` must be from 0 to 1".to_owned());
        }
        if !within(row.cost, 0.0, LARGEST) || !within(row.latency_ms, 0.0, LARGEST) {
            return Err("a cost or a latency must be a finite number, and 0 or more".to_owned());
        }
        for score in &row.scores {
            let (name, cell) = (&*score.name, score.cell);
            if !within(cell, -LARGEST, LARGEST) {
                return Err("a score is infinite. Leave it empty if the grader failed".to_owned());
            }
            if name == "pass" && cell.value().is_some_and(|x| x != 0.0 && x != 1.0) {
                return Err("`pass` must be true or false. Call a graded value `score`".to_owned());
            }
            let range = self.policy.gate.metrics.get(name).and_then(|metric| metric.range);
            if let Some([low, high]) = range.filter(|[low, high]| !within(cell, *low, *high)) {
                return Err(format!(
                    "{} is outside its `range` of {low} to {high}. Correct the grader, or the range",
                    code(name)
                ));
            }
        }
        Ok(())
    }

    fn prediction(&self, row: &Row) -> Option<Prediction> {
        let predicted = match row.prediction.as_ref()? {
            Answer::Numbered(number) => return Some(Prediction::Other(*number as u32)),
            Answer::Text(text) => text,
        };
        let classes = &self.results.classes;
        // Letter case is forgiven only where the harness forgave it.
        let passed = || {
            let mut passes = row.scores.iter().filter(|score| score.cell == true.into());
            passes.any(|score| score.name == "pass" || score.guess == Some(Guess::Verdict))
        };
        let alike =
            || classes.labels.iter().position(|(label, _)| label.eq_ignore_ascii_case(predicted));
        Some(match classes.position(predicted).or_else(|| alike().filter(|_| passed())) {
            Some(label) => Prediction::Label(label as u8),
            None => Prediction::Other(FixedState::default().hash_one(predicted) as u32),
        })
    }
}

/// A row that says nothing has errored: it must count neither as right nor as wrong.
fn is_answered(row: &Row) -> bool {
    let mut own = row.scores.iter().filter(|score| score.guess.is_none()).peekable();
    match own.peek() {
        Some(_) => own.any(|score| score.cell.value().is_some()),
        None => {
            row.prediction.is_some()
                || row.probability != Cell::Absent
                || row.scores.iter().any(|score| score.cell.value().is_some())
        }
    }
}

/// Like `BTreeMap::entry`, but copies the name only the first time.
fn entry<'m, T>(map: &'m mut BTreeMap<String, T>, name: &str, new: impl Fn() -> T) -> &'m mut T {
    if !map.contains_key(name) {
        map.insert(name.to_owned(), new());
    }
    map.get_mut(name).expect("it was just inserted")
}
