//! Searches files for the cases.

use std::io::{self, Read};
use std::path::PathBuf;

use crate::matching::{Kind, Matcher};
use crate::place::Place;
use crate::report::{Piece, Skipped};

/// Something to search, and what a report calls it.
pub struct Target {
    pub name: String,
    pub origin: Origin,
}

pub enum Origin {
    File(PathBuf),
    Bytes(Vec<u8>),
    /// Opened only when its turn comes: standard input, or a git blob.
    Stream(Opener),
}

pub type Opener = Box<dyn FnOnce() -> io::Result<Box<dyn Read + Send>> + Send>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Fill in `Sighting::revealed`, which is held-out text.
    pub reveal: bool,
    /// Draw a progress bar if the scan takes over a second and standard error is a terminal.
    pub progress: bool,
}

/// One case in one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    /// The case's position in the list that the matcher was made from.
    pub case: usize,
    pub kind: Kind,
    pub file: String,
    pub place: Place,
    /// How the copy differs, without quoting it: "94% of the case; 2 numbers changed".
    pub difference: String,
    /// From the case to the copy, word by word.
    pub revealed: Vec<Piece>,
}

/// A text or data file that could not be searched to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unread {
    pub file: String,
    pub why: String,
    pub fix: String,
}

/// What a scan found. The lists are sorted by file, and are the same on any number of threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub sightings: Vec<Sighting>,
    /// Further copies of held-out cases, counted but not kept.
    pub unlisted: usize,
    pub files: usize,
    pub bytes: u64,
    pub skipped: Vec<Skipped>,
    pub unread: Vec<Unread>,
}

pub fn scan(matcher: &Matcher, mut targets: Vec<Target>, _options: &Options) -> Outcome {
    let mut outcome = Outcome::default();
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    for Target { name: file, origin } in targets {
        let bytes = match read(origin) {
            Ok(bytes) if bytes.contains(&0) => {
                outcome.skipped.push(Skipped { file, why: "not text".into() });
                continue;
            }
            Ok(bytes) => bytes,
            Err(error) => {
                let fix = "Make it readable, or exclude it.".into();
                outcome.unread.push(Unread { file, why: error.to_string(), fix });
                continue;
            }
        };
        outcome.files += 1;
        outcome.bytes += bytes.len() as u64;
        for (line, number) in String::from_utf8_lossy(&bytes).lines().zip(1..) {
            outcome.sightings.extend(matcher.find(line).into_iter().map(|case| Sighting {
                case,
                kind: Kind::Exact,
                file: file.clone(),
                place: Place::line(number),
                difference: "word for word".into(),
                revealed: Vec::new(),
            }));
        }
    }
    outcome
}

fn read(origin: Origin) -> io::Result<Vec<u8>> {
    match origin {
        Origin::File(path) => std::fs::read(path),
        Origin::Bytes(bytes) => Ok(bytes),
        Origin::Stream(open) => {
            let mut bytes = Vec::new();
            open()?.read_to_end(&mut bytes)?;
            Ok(bytes)
        }
    }
}
