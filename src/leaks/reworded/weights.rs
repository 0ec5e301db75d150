//! Written by `accuracy/fit_reworded.py`.

/// The scores by words that the model may overturn.
pub(super) const IN_DOUBT: std::ops::Range<f32> = -4.0..2.0;

#[rustfmt::skip]
pub(super) const BY_WORDS: [f32; 19] = [
    -1.732, // at the start
    2.193, // rare words shared
    6.209, // letters shared
    1.440, // numbers shared
    0.881, // words shared that no other case has
    0.508, // length
    1.702, // new words
    -3.798, // as like another case
    -3.470, // other texts as like the case
    -3.099, // phrases kept
    -3.940, // names or numbers changed
    -0.726, // negated
    -1.413, // another length
    -1.121, // no end of a sentence
    -0.636, // a part of a paragraph
    -4.349, // a statement in a paragraph
    -0.607, // code
    -0.348, // an everyday request
    -3.313, // not English
];

#[rustfmt::skip]
pub(super) const WITH_MODEL: [f32; 21] = [
    -9.420, // at the start
    0.872, // rare words shared
    1.942, // letters shared
    1.478, // numbers shared
    0.937, // words shared that no other case has
    0.673, // length
    2.166, // new words
    -2.333, // as like another case
    -3.310, // other texts as like the case
    -2.634, // phrases kept
    -3.581, // names or numbers changed
    -1.182, // negated
    -1.940, // another length
    -2.172, // no end of a sentence
    -2.105, // a part of a paragraph
    -4.388, // a statement in a paragraph
    -0.271, // code
    -1.129, // an everyday request
    -0.106, // not English
    12.126, // the same meaning
    -2.689, // the meaning of another case
];
