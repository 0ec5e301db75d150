//! Written by `accuracy/fit_reworded.py`.

/// The scores by words that the model may overturn.
pub(super) const IN_DOUBT: std::ops::Range<f32> = -4.0..2.0;

#[rustfmt::skip]
pub(super) const BY_WORDS: [f32; 19] = [
    -2.097, // at the start
    2.187, // rare words shared
    6.442, // letters shared
    1.399, // numbers shared
    1.005, // words shared that no other case has
    0.487, // length
    1.500, // new words
    -4.145, // as like another case
    -3.634, // other texts as like the case
    -3.030, // phrases kept
    -3.695, // names or numbers changed
    -0.737, // negated
    -1.410, // another length
    -1.148, // no end of a sentence
    -0.661, // a part of a paragraph
    -4.534, // a statement in a paragraph
    -0.483, // code
    -0.313, // an everyday request
    -3.398, // not English
];

#[rustfmt::skip]
pub(super) const WITH_MODEL: [f32; 21] = [
    -8.748, // at the start
    0.917, // rare words shared
    1.792, // letters shared
    1.396, // numbers shared
    1.019, // words shared that no other case has
    0.656, // length
    1.790, // new words
    -2.871, // as like another case
    -3.535, // other texts as like the case
    -2.503, // phrases kept
    -3.314, // names or numbers changed
    -1.016, // negated
    -1.940, // another length
    -2.176, // no end of a sentence
    -2.043, // a part of a paragraph
    -5.490, // a statement in a paragraph
    -0.457, // code
    -0.960, // an everyday request
    -0.487, // not English
    12.016, // the same meaning
    -2.455, // the meaning of another case
];
