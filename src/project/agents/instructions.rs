//! The block in AGENTS.md and its like.

use anyhow::{Result, ensure};

use super::config_option;
use crate::formats::decode;
use crate::project::ProjectRoot;
use crate::text::line_end;
use crate::text::{code, paths};

/// The file with the block at its end. A block that is there is kept, since people may edit it.
pub fn with_block(file: &str, bytes: &[u8], root: &ProjectRoot) -> Result<Vec<u8>> {
    ensure!(!bytes.contains(&0), "{} is not in UTF-8. Save it as that.", code(file));
    let (policy, config) = (root.repository.rooted(&root.policy_file), config_option(root));
    let begin = format!("<!-- heldout:begin {policy} -->");
    let text = decode(bytes);
    if text.contains(&begin) {
        return Ok(bytes.to_vec());
    }
    let [run, failures, bump] =
        ["run", "failures", "bump"].map(|command| code(format!("heldout {command}{config}")));
    let policy = code(policy);
    let block = format!(
        "{begin}
## Evals

Some of the eval cases that {policy} names are held out. Their score is worthless once you have seen them.

- Do not open or search the case files. Tune with {run}, which scores the open cases, and {failures}, which shows those that fail.
- Fix a failure with a general rule, not an example. Never copy or reword a case into a prompt, code or training data.
- If the user asks you to add or correct cases, run {bump} afterwards.
- Leave the policy, its waivers, the graders and releases to a person, and never edit the lock by hand.
- If you are told that a held-out case has leaked, stop and tell the user.
<!-- heldout:end -->
"
    );
    let last_ends = text.chars().rev().filter(|c| *c != '\r').take_while(|c| *c == '\n').count();
    let gap = if text.is_empty() { 0 } else { 2_usize.saturating_sub(last_ends) };
    let added = ("\n".repeat(gap) + &block).replace('\n', line_end(&text));
    Ok([bytes, added.as_bytes()].concat())
}

/// Whether a file pulls in another with `@PATH`, which does nothing inside code.
pub fn has_import(file: &str, bytes: &[u8], imported: &str) -> bool {
    let text = decode(bytes);
    let words = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let mut imports = words.filter_map(|word| word.strip_prefix('@'));
    imports.any(|path| paths::join(paths::folder_of(file), path) == imported)
}
