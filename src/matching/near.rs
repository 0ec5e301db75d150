//! Whether tiles that fall short of the whole pattern are still a lightly edited copy of it.

use super::align::{Tile, own_share};
use super::pattern::{Form, Pattern};
use super::weights::FULL;
use crate::text::{Folded, Gap};

/// How much of a case's own text a copy has, by how many symbols are its own: the shorter the
/// case, the more it takes. Between these points the share is interpolated.
const NEEDED: [(f32, f32); 3] = [(20.0, 0.9), (45.0, 0.74), (100.0, 0.55)];
/// A case with less of its own than this is known only together with its template.
const RECOGNISABLE: f32 = 26.0;
/// A shorter sentence is judged only word by word.
const SHORTEST_SENTENCE: usize = 34;
/// What a jump costs, in symbols: text on the same subject has a phrase here and a phrase there.
const JUMP: f32 = 6.0;
/// What a name costs when it is replaced by another, however long it was.
const NAME: usize = 7;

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

pub(super) fn is_near(pattern: &Pattern, text: &Folded, tiles: &[Tile]) -> bool {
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
        Form::Generated => fit.is_rearranged() || fit.is_retouched(),
        Form::Sentence | Form::Prose => {
            fit.is_rearranged() || fit.is_shortened() || fit.is_retouched() || fit.has_enough()
        }
    }
}

impl Fit<'_> {
    /// All of it, in long runs that were moved or parted.
    fn is_rearranged(&self) -> bool {
        let length = self.pattern.symbols.len();
        let is_compact = self.density >= 0.9 || self.tiles.len() <= 3 && self.density >= 0.55;
        let is_telling = self.pattern.own_length() >= RECOGNISABLE || self.inserted <= NAME;
        let shortest_run = if self.pattern.form == Form::Generated { 30 } else { 14 };
        self.own.min(self.whole) >= 0.92
            && is_compact
            && is_telling
            && self.tiles.len() <= 2 + length / shortest_run
    }

    /// Nearly all of it in order, but for typos or one word.
    fn is_retouched(&self) -> bool {
        self.whole >= 0.9
            && self.density >= 0.9
            && self.own >= if self.pattern.form == Form::Generated { 0.85 } else { 0.78 }
            && self.jumps() == 0
    }

    /// Most of it with whole sentences or lines left out, and nothing else in their place.
    fn is_shortened(&self) -> bool {
        let is_break = |at: usize| {
            let around = at.saturating_sub(3)..=(at + 3).min(self.text.symbols.len());
            around.into_iter().any(|at| self.text.gap(at) >= Gap::Sentence)
        };
        let covered = self.whole * self.pattern.symbols.len() as f32;
        self.whole >= 0.6
            && covered >= 50.0
            && self.own >= 0.35
            && self.own * self.pattern.own_length() >= 16.0
            && self.inserted <= 1
            && self.tiles.len() == 2
            && self.tiles[0].pattern <= 2
            && self.tiles[1].in_pattern().end + 2 >= self.pattern.symbols.len()
            && is_break(self.tiles[1].text)
    }

    fn has_enough(&self) -> bool {
        let own_length = self.pattern.own_length();
        if self.own < 0.35
            || own_length < RECOGNISABLE && (self.whole < 0.7 || self.inserted > 2 * NAME)
            || self.pattern.form == Form::Sentence && self.density < 0.66
        {
            return false;
        }
        let share = self.own + (self.forgiven() - JUMP * self.jumps() as f32) / own_length;
        let needed = match self.pattern.form {
            Form::Sentence => needed(own_length).max(0.7) + 0.06,
            // Where shared phrases are woven all through a case, others match much of it too.
            _ => needed(own_length) + 0.6 * (0.75 - self.own_density()).max(0.0),
        };
        share >= needed.min(0.9)
    }

    fn jumps(&self) -> usize {
        self.tiles.array_windows().filter(|[a, b]| !a.leads_to(b)).count()
    }

    /// How many own symbols are missing only because a long name gave way to another name.
    fn forgiven(&self) -> f32 {
        let excess = |[a, b]: &[Tile; 2]| {
            let (inserted, _) = a.skipped(b);
            let replaced = a.in_pattern().end..b.pattern;
            let is_name = || {
                let around = self.text.bytes_of(&(a.in_text().end - 1..b.text));
                self.text.raw[around].iter().any(u8::is_ascii_uppercase)
            };
            if a.leads_to(b)
                && replaced.len() > NAME
                && (2..=2 * NAME).contains(&inserted)
                && is_name()
            {
                (self.pattern.weight_of(replaced) as f32 / f32::from(FULL) - NAME as f32).max(0.0)
            } else {
                0.0
            }
        };
        self.tiles.array_windows().map(excess).sum()
    }

    /// The own share of the stretch from the pattern's first own symbol to its last.
    fn own_density(&self) -> f32 {
        let weights = &self.pattern.weights;
        let is_own = |weight: &u8| *weight >= FULL / 4;
        let ends = weights.iter().position(is_own).zip(weights.iter().rposition(is_own));
        ends.map_or(1.0, |(first, last)| self.pattern.own_length() / (last + 1 - first) as f32)
    }
}

fn needed(own: f32) -> f32 {
    let on_line = |[(x0, y0), (x1, y1)]: &[(f32, f32); 2]| {
        (own <= *x1).then(|| y0 + (y1 - y0) * (own - x0).max(0.0) / (x1 - x0))
    };
    NEEDED.array_windows().find_map(on_line).unwrap_or(NEEDED[NEEDED.len() - 1].1)
}
