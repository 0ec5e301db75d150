//! Tells which added input is an edit of which removed one.

use foldhash::HashMap;
use rapidfuzz::distance::indel;
use rayon::prelude::*;

use super::align::{Aligner, covered, own_share};
use super::anchors;
use super::parts::{Sharing, leaves};
use super::pattern::{Pattern, compile, max_sharers};
use super::seeds::Seeds;
use crate::formats::Value;
use crate::text::Normalizer;

/// Much lower than the threshold for a leak: a missed pair can make a held-out case open.
const SAME_OWN_TEXT: f32 = 0.4;
const SAME_LETTERS: f64 = 0.66;
/// A field that more inputs than this have, old and new together, is ignored.
const SURELY_TEMPLATE: usize = 100;
const CANDIDATES: usize = 3;
const ROUNDS: usize = 4;
/// Short inputs that share no seed are compared letter by letter, up to a number of pairs.
const LONGEST_UNSEEDED: usize = 64;
const MOST_UNSEEDED_PAIRS: usize = 4_000_000;

/// The similarity, the removed input and the added input.
type Pair = (f32, usize, usize);

/// One-to-one pairs of a removed and an added input that nearly match, by their positions.
pub fn pair_edits(removed: &[&Value], added: &[&Value]) -> Vec<(usize, usize)> {
    if removed.is_empty() || added.is_empty() {
        return Vec::new();
    }
    let inputs: Vec<_> = removed.par_iter().chain(added).map(|input| leaves(input)).collect();
    let sharing = Sharing::of(&inputs, SURELY_TEMPLATE);
    let texts =
        |leaves: Vec<_>| sharing.without_prompts(&leaves).iter().map(|it| it.text).collect();
    let fields: Vec<Vec<_>> = inputs.into_par_iter().map(texts).collect();
    let (removed_fields, added_fields) = fields.split_at(removed.len());
    let texts: Vec<_> = removed_fields.iter().map(Vec::as_slice).enumerate().collect();
    let patterns = compile(&texts, max_sharers(removed.len()));
    let seeds = Seeds::of(&patterns);
    let (added, anchors): (Vec<Vec<u8>>, Vec<Vec<u64>>) = added_fields
        .par_iter()
        .map_init(Normalizer::default, |normalizer, fields| {
            let (text, mut masks) = (fields.join("\n"), Vec::new());
            let text = normalizer.normalize(text.as_bytes());
            anchors::of_text(&text, &mut masks);
            (text.symbols.to_vec(), masks)
        })
        .unzip();

    let mut pairing =
        Pairing { old: vec![None; removed.len()], is_taken: vec![false; added.len()] };
    // A few inputs that resemble all the others can fill every candidate list. Repeat without them.
    for _ in 0..ROUNDS {
        let left = added.par_iter().enumerate().filter(|(new, _)| !pairing.is_taken[*new]);
        let candidates = left.map_init(Aligner::default, |aligner, (new, text)| {
            seeded(&patterns, &seeds, &pairing, aligner, new, text, &anchors[new])
        });
        if !pairing.take(candidates.flatten_iter().collect()) {
            break;
        }
    }
    pairing.take(unseeded(&patterns, &added, &pairing));
    pairing.old.into_iter().enumerate().filter_map(|(old, new)| Some((old, new?))).collect()
}

struct Pairing {
    old: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairing {
    /// Takes the closest pairs first. Says whether it took any, and more could be made.
    fn take(&mut self, mut pairs: Vec<Pair>) -> bool {
        let has_any = !pairs.is_empty();
        pairs.par_sort_by(|a, b| b.0.total_cmp(&a.0));
        for (_, old, new) in pairs {
            if self.old[old].is_none() && !self.is_taken[new] {
                (self.old[old], self.is_taken[new]) = (Some(new), true);
            }
        }
        has_any && self.old.contains(&None)
    }
}

fn seeded(
    patterns: &[Pattern],
    seeds: &Seeds,
    pairing: &Pairing,
    aligner: &mut Aligner,
    new: usize,
    text: &[u8],
    anchors: &[u64],
) -> Vec<Pair> {
    let mut coverage = HashMap::<usize, (usize, usize, usize)>::default();
    seeds.find(text, anchors, drop, |at, seed| {
        coverage.entry(seed.pattern as usize).or_insert((0, seed.offset.into(), at)).0 +=
            usize::from(seed.length);
    });
    let is_free = |number: usize| pairing.old[patterns[number].source].is_none();
    let mut candidates: Vec<_> =
        coverage.into_iter().filter(|(number, _)| is_free(*number)).collect();
    candidates
        .sort_unstable_by_key(|(number, (coverage, ..))| (std::cmp::Reverse(*coverage), *number));
    let pair = |(number, (_, offset, at)): (usize, (usize, usize, usize))| {
        let pattern = &patterns[number];
        let segments = aligner.align(pattern, text, offset, at);
        let of_both = (2 * covered(segments)) as f32 / (pattern.symbols.len() + text.len()) as f32;
        let own = own_share(pattern, segments);
        // Most of a short text can be words that any question has.
        let needed = if pattern.own_length() < 40.0 { 1.5 * SAME_OWN_TEXT } else { SAME_OWN_TEXT };
        (own >= needed || of_both >= 0.9).then_some((own + of_both, pattern.source, new))
    };
    candidates.into_iter().take(CANDIDATES).filter_map(pair).collect()
}

fn unseeded(patterns: &[Pattern], added: &[Vec<u8>], pairing: &Pairing) -> Vec<Pair> {
    let is_left =
        |it: &&Pattern| pairing.old[it.source].is_none() && it.symbols.len() <= LONGEST_UNSEEDED;
    let olds: Vec<_> = patterns.iter().filter(is_left).collect();
    let news: Vec<_> = (0..added.len())
        .filter(|new| !pairing.is_taken[*new] && added[*new].len() <= 2 * LONGEST_UNSEEDED)
        .collect();
    // With too many pairs, compare only nearby positions: an edited case seldom moves far.
    let reach = MOST_UNSEEDED_PAIRS / olds.len().max(1) / 2;
    let pairs = olds.par_iter().enumerate().flat_map_iter(|(rank, old)| {
        let scorer = indel::BatchComparator::new(old.symbols.iter().copied());
        let middle = rank * news.len() / olds.len();
        let near = &news[middle.saturating_sub(reach)..news.len().min(middle + reach + 1)];
        near.iter().filter_map(move |&new| {
            let similarity = scorer.normalized_similarity(added[new].iter().copied());
            (similarity >= SAME_LETTERS).then_some((similarity as f32, old.source, new))
        })
    });
    pairs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(removed: &[String], added: &[String]) -> Vec<(usize, usize)> {
        let values = |texts: &[String]| Vec::from_iter(texts.iter().cloned().map(Value::Text));
        let (removed, added) = (values(removed), values(added));
        pair_edits(&Vec::from_iter(&removed), &Vec::from_iter(&added))
    }

    #[test]
    fn edits_of_any_length_are_paired_and_new_cases_are_not() {
        let removed =
            ["refnd", "How do I reset my password?", "The kettle came with a cracked lid."];
        let added =
            ["The kettle you sent came with a broken lid.", "Where is my parcel?", "refund"];
        assert_eq!(pairs(&removed.map(String::from), &added.map(String::from)), [(0, 2), (2, 0)]);
    }

    #[test]
    fn cases_on_one_template_each_find_their_own_edit() {
        let text = |number: usize, end| {
            format!("Order {} has not arrived, so ticket {number} {end}.", number * 7919)
        };
        let removed: Vec<_> = (0..3000).map(|number| text(number, "is open")).collect();
        let added: Vec<_> = (0..3000).rev().map(|number| text(number, "was reopened")).collect();
        assert_eq!(pairs(&removed, &added), Vec::from_iter((0..3000).zip((0..3000).rev())));
    }
}
