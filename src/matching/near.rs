//! Whether tiles that fall short of the whole pattern are still a lightly edited copy of it.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::align::{Tile, own_share};
use super::pattern::{Form, Pattern};
use super::weights::SHARED;
use crate::text::{Folded, Folder, Gap, Word};

/// How much of a case's own text a copy has, by how many symbols are its own: the shorter the
/// case, the more it takes. Between these points the share is interpolated.
const NEEDED: [(f32, f32); 3] = [(20.0, 0.9), (45.0, 0.74), (100.0, 0.55)];
/// A case with less of its own than this is known only together with its template.
const RECOGNISABLE: f32 = 26.0;
/// A shorter sentence is judged only word by word.
const SHORTEST_SENTENCE: usize = 34;
const WORD: usize = 7;
/// What a jump costs, in symbols: text on the same subject has a phrase here and a phrase there.
const JUMP: f32 = 6.0;
/// A copy with its names and numbers changed has this share of the words, of at least so many.
const SAME_WORDS: f32 = 0.68;
const FEWEST_WORDS: usize = 18;

/// An alignment, measured.
struct Fit<'a> {
    pattern: &'a Pattern,
    text: &'a Folded<'a>,
    tiles: &'a [Tile],
    /// The share of the pattern's own text that is covered.
    own: f32,
    /// The share of all of it.
    whole: f32,
    /// The symbols of the text between the tiles.
    inserted: usize,
    /// The share of the text, from the first tile to the last, that the tiles cover.
    density: f32,
}

pub(super) fn is_near(
    pattern: &Pattern,
    text: &Folded,
    tiles: &[Tile],
    folder: &mut Folder,
) -> bool {
    let length = pattern.symbols.len();
    let covered: usize = tiles.iter().map(|tile| tile.length).sum();
    let inserted = tiles.array_windows().map(|[a, b]| a.skipped(b).0).sum();
    let (own, whole) = (own_share(pattern, tiles), covered as f32 / length as f32);
    let density = covered as f32 / (covered + inserted) as f32;
    let fit = Fit { pattern, text, tiles, own, whole, inserted, density };
    match pattern.form {
        Form::Phrase { .. } => false,
        Form::Sentence if length < SHORTEST_SENTENCE => false,
        Form::Data => pattern.own_length() >= 60.0 && own >= 0.9,
        _ if own < 0.25 => false,
        _ if fit.is_rearranged() || fit.is_shortened() || fit.is_retouched() => true,
        Form::Generated => false,
        Form::Sentence | Form::Prose => fit.has_enough() || fit.is_refilled(folder),
    }
}

impl Fit<'_> {
    /// All of it, in runs that were moved or parted.
    fn is_rearranged(&self) -> bool {
        let is_compact = self.density >= 0.9 || self.tiles.len() <= 3 && self.density >= 0.55;
        let is_telling = self.pattern.own_length() >= RECOGNISABLE || self.inserted <= WORD;
        let shortest_run = if self.pattern.form == Form::Generated { 24 } else { 12 };
        let pairs = self.tiles.array_windows();
        let mid_sentence =
            pairs.filter(|[a, b]| !self.is_break(a.in_text().end) && !self.is_break(b.text));
        self.own >= 0.87
            && self.whole >= 0.88
            && is_compact
            && is_telling
            && self.tiles.len() <= 2 + self.pattern.symbols.len() / shortest_run
            && mid_sentence.count() <= self.tiles.len() / 3
    }

    /// Nearly all of it in order, but for typos or one word.
    fn is_retouched(&self) -> bool {
        self.whole >= 0.88
            && self.density >= 0.88
            && self.own >= if self.pattern.form == Form::Generated { 0.85 } else { 0.78 }
            && self.jumps() == 0
    }

    /// Most of it with whole sentences or lines left out, and nothing else in their place.
    fn is_shortened(&self) -> bool {
        let length = self.pattern.symbols.len();
        let own = self.own * self.pattern.own_length();
        let has_both_ends = || match self.tiles {
            [first, last] => {
                first.pattern <= 2
                    && last.in_pattern().end + 2 >= length
                    && self.is_break(last.text)
            }
            _ => false,
        };
        self.whole >= 0.6
            && self.inserted <= 1
            && (self.own >= 0.6 && own >= 70.0 && self.tiles.len() <= 3
                || own >= 12.0 && self.whole * length as f32 >= 50.0 && has_both_ends())
    }

    fn has_enough(&self) -> bool {
        let own_length = self.pattern.own_length();
        let needed = match self.pattern.form {
            Form::Sentence if self.density < 0.66 => return false,
            Form::Sentence => needed(own_length).max(0.7) + 0.06,
            _ if own_length < RECOGNISABLE && (self.whole < 0.7 || self.inserted > 2 * WORD) => {
                return false;
            }
            _ if own_length < 1.5 * RECOGNISABLE && self.whole < 0.5 => 0.95,
            _ => (needed(own_length) + (self.pattern.wovenness() - 0.15).max(0.0)).min(0.9),
        };
        self.own - JUMP * self.jumps() as f32 / own_length >= needed
    }

    /// Its names and numbers changed. Those can be half of its letters, but are few of its words.
    fn is_refilled(&self, folder: &mut Folder) -> bool {
        let (Some(first), Some(last)) = (self.tiles.first(), self.tiles.last()) else {
            return false;
        };
        let is_in_order = self.tiles.is_sorted_by_key(|tile| tile.pattern);
        if !is_in_order
            || self.whole < 0.45
            || self.density < 0.55
            || self.pattern.wovenness() > 0.5
        {
            return false;
        }
        let case = folder.fold(self.pattern.text.as_bytes());
        let places: Vec<_> =
            case.words(0..case.symbols.len()).filter(|word| !word.unspaced).collect();
        let is_own = |word: &&Word| {
            self.pattern
                .weights
                .get(word.symbols.clone())
                .is_some_and(|it| it.iter().all(|weight| *weight > SHARED))
        };
        let own = places.iter().filter(is_own).count();
        if own < FEWEST_WORDS {
            return false;
        }
        let end = last.in_text().end + self.pattern.symbols.len() - last.in_pattern().end;
        let around = first.text.saturating_sub(first.pattern)..end.min(self.text.symbols.len());
        let words: Vec<_> = places.iter().map(|word| &case.symbols[word.symbols.clone()]).collect();
        let copy: Vec<_> =
            self.text.words(around).map(|word| &self.text.symbols[word.symbols]).collect();
        let edits = capture_diff_slices(Algorithm::Myers, &words, &copy);
        let kept = edits.iter().filter(|edit| edit.tag() == DiffTag::Equal);
        let kept = kept.flat_map(|edit| &places[edit.old_range()]).filter(is_own).count();
        kept as f32 >= (SAME_WORDS + (self.pattern.wovenness() - 0.3).max(0.0)) * own as f32
    }

    fn jumps(&self) -> usize {
        self.tiles.array_windows().filter(|[a, b]| !a.leads_to(b)).count()
    }

    /// Whether a sentence or line ends about here. A tile can run on past that by chance.
    fn is_break(&self, at: usize) -> bool {
        let mut around = at.saturating_sub(3)..=(at + 3).min(self.text.symbols.len());
        around.any(|at| self.text.gap(at) >= Gap::Sentence)
    }
}

fn needed(own: f32) -> f32 {
    let on_line = |[(x0, y0), (x1, y1)]: &[(f32, f32); 2]| {
        (own <= *x1).then(|| y0 + (y1 - y0) * (own - x0).max(0.0) / (x1 - x0))
    };
    NEEDED.array_windows().find_map(on_line).unwrap_or(NEEDED[NEEDED.len() - 1].1)
}
