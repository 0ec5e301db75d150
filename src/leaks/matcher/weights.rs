//! Written by `accuracy/fit.py`.

pub(super) const BIAS: f32 = 10.060;

#[rustfmt::skip]
pub(super) const WEIGHTS: [f32; 16] = [
    -15.298, // rare text missing
    -6.690, // missing from one of many alike
    -50.358, // letters out of runs
    -3.487, // neighbouring words parted
    -12.878, // words changed
    -11.197, // little but names kept
    -8.274, // longer sentences
    111.308, // numbers replaced
    -2.648, // numbers replaced in one sentence
    -22.955, // template refilled
    -3.884, // words of other cases
    -10.005, // phrases of other cases
    -2.568, // few rare words
    -7.683, // a statement for a question
    -15.421, // words moved in one sentence
    -3.196, // begins within a sentence
];
