//! Written by `accuracy/fit.py`.

pub(super) const BIAS: f32 = 9.985;

#[rustfmt::skip]
pub(super) const WEIGHTS: [f32; 17] = [
    -14.830, // rare text missing
    -6.664, // missing from one of many alike
    -49.396, // letters out of runs
    -3.622, // neighbouring words parted
    -12.626, // words changed
    -11.121, // little but names kept
    -7.830, // longer sentences
    110.065, // numbers replaced
    -2.682, // numbers replaced in one sentence
    -22.479, // template refilled
    -3.832, // words of other cases
    -10.034, // phrases of other cases
    -2.542, // few rare words
    -7.689, // a statement for a question
    -14.067, // words moved in one sentence
    -10.129, // one sentence in several strings
    -3.229, // begins within a sentence
];
