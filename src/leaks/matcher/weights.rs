//! Written by `accuracy/fit.py`.

pub(super) const BIAS: f32 = 9.991;

#[rustfmt::skip]
pub(super) const WEIGHTS: [f32; 17] = [
    -14.816, // rare text missing
    -6.651, // missing from one of many alike
    -49.478, // letters out of runs
    -3.637, // neighbouring words parted
    -12.649, // words changed
    -11.150, // little but names kept
    -7.823, // longer sentences
    110.141, // numbers replaced
    -2.688, // numbers replaced in one sentence
    -22.494, // template refilled
    -3.832, // words of other cases
    -10.037, // phrases of other cases
    -2.541, // few rare words
    -7.692, // a statement for a question
    -14.058, // words moved in one sentence
    -10.131, // one sentence in several strings
    -3.219, // begins within a sentence
];
