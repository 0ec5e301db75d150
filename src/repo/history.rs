//! The versions of files that later commits replaced or deleted.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::{Entry, EntryKind, Repository, Revision, Tree};

/// The newest versions are read, up to this many bytes.
pub const MOST_HISTORY_BYTES: u64 = 256 << 20;

pub struct OldVersions {
    /// Each file is named `COMMIT/NAME`, after the last commit that had this version.
    pub tree: Tree,
    pub gap: Option<HistoryGap>,
}

/// Why some old versions are missing.
#[derive(Clone, Copy)]
pub enum HistoryGap {
    /// They are past [`MOST_HISTORY_BYTES`].
    TooLarge,
    Shallow,
    Partial,
}

impl Repository {
    /// The old versions of the wanted files in `tip`'s history, since the file `marker` was added.
    pub fn old_versions(
        &self,
        tip: &Revision,
        marker: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<OldVersions> {
        let git = &tip.git;
        let list = |args: &[&str]| -> Result<String> {
            Ok(String::from_utf8(git.run(&[&["rev-list", "--first-parent"], args].concat())?)?)
        };
        let edits = list(&[&tip.commit, "--", &self.rooted(marker)])?;
        let range = format!("{}..{}", edits.lines().last().unwrap_or(&tip.commit), tip.commit);
        let commits = list(&["--parents", &range, "--"])?;
        let pairs = commits.lines().filter_map(|line| {
            let mut ids = line.split(' ');
            ids.next().zip(ids.next())
        });
        let pairs: Vec<_> = pairs.collect();
        let input: String = pairs.iter().map(|(own, parent)| format!("{own} {parent}\n")).collect();
        let diff = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--diff-filter=MDT"];
        let changes = git.run_with_input(&diff, input.as_bytes())?;

        // Each commit's id is followed by its changes, as ":MODE MODE ID ID STATUS" and a path.
        let (parents, mut parent) = (HashMap::from_iter(pairs), "");
        let (mut entries, mut known) = (Vec::new(), HashSet::default());
        let mut fields = changes.split(|&byte| byte == 0);
        while let Some(field) = fields.next() {
            let Some(change) = field.strip_prefix(b":") else {
                parent = parents.get(&*String::from_utf8_lossy(field)).unwrap_or(&parent);
                continue;
            };
            let line = [change, b"\t", fields.next().unwrap_or_default()].concat();
            let mut entry = Entry::parse(self, &line, 2)?;
            if entry.kind == EntryKind::File
                && is_wanted(&entry.name)
                && known.insert((entry.name.clone(), entry.id.clone()))
            {
                entry.name = format!("{parent}/{}", entry.name);
                entries.push(entry);
            }
        }

        let ids: String =
            entries.iter().flat_map(|it| &it.id).map(|id| format!("{id}\n")).collect();
        let is_partial = !entries.is_empty() && self.is_partial()?;
        let sizes = match is_partial {
            // Git would fetch each version on its own.
            true => Vec::new(),
            false => {
                git.run_with_input(&["cat-file", "--batch-check=%(objectsize)"], ids.as_bytes())?
            }
        };
        let sizes = String::from_utf8(sizes)?;
        let (mut sizes, mut left, mut is_cut) = (sizes.lines(), MOST_HISTORY_BYTES, false);
        entries.retain(|_| {
            let Some(size) = sizes.next().and_then(|it| it.parse::<u64>().ok()) else {
                return false;
            };
            let rest = left.checked_sub(size);
            (left, is_cut) = (rest.unwrap_or(left), is_cut || rest.is_none());
            rest.is_some()
        });
        let gaps = [
            (self.is_shallow()?, HistoryGap::Shallow),
            (is_partial, HistoryGap::Partial),
            (is_cut, HistoryGap::TooLarge),
        ];
        let gap = gaps.into_iter().find_map(|(applies, gap)| applies.then_some(gap));
        Ok(OldVersions { tree: Tree::new(self, Some(tip.clone()), entries), gap })
    }
}
