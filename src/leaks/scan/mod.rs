//! Searches files for the cases.

mod chunks;
mod collect;
mod columns;
mod containers;
mod strings;
mod unpack;

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, Once, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

pub use chunks::CHUNK;
use chunks::{Chunk, Chunker};
use collect::{AllMatches, FileMatches};
pub use unpack::{is_named_as_media, may_be_absent};

use super::matcher::{MatchKind, Matcher};
use super::reworded::{Finder, Rewordings};
use crate::text::{Place, WordChange};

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
    /// Fill in `Match::revealed`, which is held-out text, and `Match::reason`.
    pub reveal: bool,
    /// Draw a progress bar if the scan takes over a second and standard error is a terminal.
    pub progress: bool,
}

/// One case in one place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// The case's position in the list that the matcher was made from.
    pub case: usize,
    pub kind: MatchKind,
    pub file: String,
    pub place: Place,
    /// How the copy differs, without quoting it: "94% of the case; 2 numbers changed".
    pub difference: String,
    /// From the case to the copy, word by word.
    pub revealed: Vec<WordChange>,
    /// Why it is taken for a copy.
    pub reason: Option<String>,
}

/// A text or data file that could not be searched to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unread {
    pub file: String,
    pub why: String,
    pub fix: String,
}

/// A file that holds no text to search.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Skipped {
    pub file: String,
    pub why: String,
}

/// What a scan found. The lists are sorted by file, and are the same on any number of threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub matches: Vec<Match>,
    /// Further copies of held-out cases, counted but not kept.
    pub unlisted: usize,
    pub files: usize,
    pub bytes: u64,
    pub skipped: Vec<Skipped>,
    pub unread: Vec<Unread>,
    /// None where no file was searched for rewordings.
    pub reworded: Option<Rewordings>,
}

/// Says of a file's name whether the file is wanted.
pub type Files<'a> = dyn Fn(&str) -> bool + Send + Sync + 'a;

/// Files are searched in parallel, and so are the chunks of each. The `Finder` is given the text of
/// its files too.
pub(super) fn scan(
    matcher: &Matcher,
    reworded: Option<(&Finder, &Files)>,
    mut targets: Vec<Target>,
    options: &Options,
) -> Outcome {
    targets.sort_by(|a, b| a.name.cmp(&b.name));
    let progress = Progress::new(&targets, options.progress);
    let total = Mutex::new(AllMatches::default());
    let margin = chunks::margin(matcher.longest_pattern());
    targets.into_par_iter().with_max_len(16).for_each(|Target { name, origin }| {
        let found_in_file = Mutex::new(FileMatches::default());
        let finder = reworded.filter(|(_, files)| files(&name)).map(|(finder, _)| finder);
        let search = |chunk: Chunk| {
            collect::search(matcher, &chunk, options.reveal, &found_in_file);
            if let Some(finder) = finder {
                for it in [Some(&chunk), chunk.in_legacy_encoding().as_ref()].into_iter().flatten()
                {
                    finder.add(&name, &it.bytes, &it.own, it.locator());
                }
            }
        };
        let status = search_in_parallel(search, |each| {
            unpack::read(matcher, &name, origin, &mut Chunker::new(margin, each), &progress)
        });
        let found_in_file = found_in_file.into_inner().unwrap_or_else(PoisonError::into_inner);
        let found = found_in_file.finish(matcher, &name, options.reveal);
        total.lock().unwrap_or_else(PoisonError::into_inner).add(matcher, name, status, found);
    });
    total.into_inner().unwrap_or_else(PoisonError::into_inner).finish(matcher)
}

/// Hands chunks to other threads while `read` makes them. Once enough are waiting, the reader
/// searches one itself, which bounds the memory and never blocks a thread.
fn search_in_parallel<T>(
    search: impl Fn(Chunk) + Sync,
    read: impl FnOnce(&mut dyn FnMut(Chunk)) -> T,
) -> T {
    let (search, waiting) = (&search, &AtomicUsize::new(0));
    rayon::in_place_scope(|scope| {
        read(&mut |chunk| {
            if chunk.is_small() || waiting.load(Relaxed) >= 2 * rayon::current_num_threads() {
                return search(chunk);
            }
            waiting.fetch_add(1, Relaxed);
            scope.spawn(move |_| {
                search(chunk);
                waiting.fetch_sub(1, Relaxed);
            });
        })
    })
}

const DELAY: Duration = Duration::from_secs(1);

pub(super) struct Progress {
    bar: Option<ProgressBar>,
    shown: Once,
}

impl Progress {
    pub fn new(targets: &[Target], is_wanted: bool) -> Self {
        let bar = (is_wanted && io::stderr().is_terminal()).then(|| {
            let size = |target: &Target| match &target.origin {
                Origin::File(path) => Some(path.metadata().map_or(0, |file| file.len())),
                Origin::Bytes(bytes) => Some(bytes.len() as u64),
                Origin::Stream(_) => None,
            };
            let total: Option<u64> = targets.iter().map(size).sum();
            let template = match total {
                Some(_) => {
                    "Scanning {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left"
                }
                None => "Scanning {spinner} {decimal_bytes}",
            };
            let style = ProgressStyle::with_template(template);
            ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden())
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear)
        });
        Self { bar, shown: Once::new() }
    }

    pub fn advance(&self, bytes: u64) {
        let Some(bar) = &self.bar else { return };
        bar.inc(bytes);
        if bar.elapsed() > DELAY {
            self.shown.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
    }
}
