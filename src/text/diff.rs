//! Two texts, word by word.

use similar::{Algorithm, ChangeTag, TextDiff};

use crate::report::Piece;

/// How `new` differs from `old`. The pieces that are not added spell `old`; those not removed, `new`.
pub fn word_diff(old: &str, new: &str) -> Vec<Piece> {
    let diff = TextDiff::configure().algorithm(Algorithm::Myers).diff_words(old, new);
    let mut runs: Vec<(ChangeTag, String)> = Vec::new();
    for change in diff.iter_all_changes() {
        match runs.last_mut() {
            Some((tag, text)) if *tag == change.tag() => text.push_str(change.value()),
            _ => runs.push((change.tag(), change.value().to_owned())),
        }
    }
    runs.into_iter()
        .map(|(tag, text)| match tag {
            ChangeTag::Equal => Piece::Same(text),
            ChangeTag::Delete => Piece::Removed(text),
            ChangeTag::Insert => Piece::Added(text),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_word_stands_between_the_words_that_stayed() {
        assert_eq!(
            word_diff("refund my last order", "refund my first order"),
            [
                Piece::Same("refund my ".into()),
                Piece::Removed("last".into()),
                Piece::Added("first".into()),
                Piece::Same(" order".into()),
            ]
        );
    }
}
