//! The workflow that `heldout init` writes.

use crate::formats::yaml;
use crate::text::shell_word;

/// A placeholder for the owner, until a release sets the real one. No account can take this name.
const PLACEHOLDER_OWNER: &str = "YOUR_ORG";

/// The action, as `owner/repo@ref`. The release workflow sets it to the release that it builds.
pub const ACTION: &str = match option_env!("HELDOUT_ACTION") {
    Some(action) => action,
    None => "YOUR_ORG/heldout@main",
};

/// Whether GitHub gives the run its secrets.
const HAS_SECRETS: &str = "${{ github.actor != 'dependabot[bot]' && (github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository) }}";

/// The checkout's `lfs: true` fetches head's files only.
const LFS_STEP: &str = r#"      - name: Fetch the base's files from Git LFS
        continue-on-error: true # a first push has no base, and the check says if it misses a file
        run: git -c credential.helper='!gh auth git-credential' lfs fetch origin "$(git rev-parse "$BASE")"
        env:
          GH_TOKEN: ${{ github.token }}
          BASE: ${{ github.event.pull_request && 'HEAD^1' || github.event.merge_group.base_sha || github.event.before }}
"#;

/// Where a set is sealed, the repository's code runs in a job of its own, which has no key.
const EVAL_JOB: &str = "  evals:
    name: evals
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      outcome: ${{ steps.evals.outcome }}
    steps:
";

const UPLOAD_STEP: &str = "      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.evals.outcome != 'skipped' }}
        with:
          name: heldout-results
          include-hidden-files: true
          if-no-files-found: ignore
          overwrite: true
          retention-days: 1
          path: ";

const DOWNLOAD_STEP: &str = "      - uses: actions/download-artifact@v8
        continue-on-error: true # the last step fails if this change needed the results
        with:
          name: heldout-results
          path: ";

pub struct Starter {
    pub default_branch: String,
    /// Whether the repository keeps files in Git LFS.
    pub lfs: bool,
    /// Whether the policy has a `run` command.
    pub runs_evals: bool,
    /// Whether a set is sealed, so that the action needs the key.
    pub is_sealed: bool,
    /// The policy from the root of the repository, unless it is `heldout.toml` there.
    pub config: Option<String>,
}

/// What a user has to do before the workflow can run, if anything.
pub fn still_to_do() -> Option<String> {
    ACTION.starts_with(PLACEHOLDER_OWNER).then(|| {
        format!("In the workflow, replace `{PLACEHOLDER_OWNER}` with the owner of your copy of heldout on GitHub.")
    })
}

pub fn starter(starter: &Starter) -> String {
    let branch = yaml_string(&starter.default_branch);
    let to_do = still_to_do().map(|step| format!("# {step}\n")).unwrap_or_default();
    let folder = starter.config.as_deref().and_then(|path| Some(path.rsplit_once('/')?.0));
    // Each policy is a check of its own, and a required check is known by its job's name.
    let name =
        yaml_string(&folder.map_or("heldout".to_owned(), |folder| format!("heldout ({folder})")));
    let state = folder.map_or(".heldout".to_owned(), |folder| format!("{folder}/.heldout"));
    let mut inputs = String::new();
    if let Some(config) = &starter.config {
        inputs += &format!("          config: {}\n", yaml_string(config));
    }
    let evals = eval_steps(starter.config.as_deref(), &state);
    let (mut eval_job, mut needs, mut condition) = (String::new(), "", "");
    let mut steps = checkout_steps(starter.lfs, starter.runs_evals && !starter.is_sealed);
    let mut was_due = "steps.evals.outcome != 'skipped'";
    if starter.runs_evals && starter.is_sealed {
        let state = yaml_string(&state);
        eval_job = format!(
            "{EVAL_JOB}{}{evals}{UPLOAD_STEP}{state}\n\n",
            checkout_steps(starter.lfs, true)
        );
        steps += &format!("{DOWNLOAD_STEP}{state}\n");
        needs = "    needs: evals\n    if: ${{ !cancelled() }} # a skipped required check counts as passed\n";
        // A failure in an earlier step of that job skips the evals too, and does not fail this one.
        was_due = "(needs.evals.result != 'success' || needs.evals.outputs.outcome != 'skipped')";
    } else if starter.runs_evals {
        steps += &evals;
        condition = "        if: ${{ !cancelled() }} # so that a failed eval leaves no old comment standing\n";
    }
    if starter.runs_evals {
        inputs += &format!(
            "          require-results: ${{{{ github.event_name != 'push' && {was_due} }}}}\n"
        );
    }
    if starter.is_sealed {
        inputs +=
            "          # Keep the repository's own code out of this job: it could read the key.\n";
        inputs += "          key: ${{ secrets.HELDOUT_KEY }}\n";
    }
    if !inputs.is_empty() {
        inputs.insert_str(0, "        with:\n");
    }
    format!(
        "\
# Make this job a required status check, and give this file an owner in CODEOWNERS.
{to_do}name: {name}

# No path filter: a leak can be in any file, and a skipped required check blocks the merge.
on:
  pull_request:
  merge_group:
  push:
    branches: [{branch}]

permissions: {{}}

concurrency:
  group: ${{{{ github.workflow }}}}-${{{{ github.event.pull_request.number || github.sha }}}}
  cancel-in-progress: true

jobs:
{eval_job}  heldout:
    name: {name}
{needs}    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
{steps}      - uses: {ACTION}
{condition}{inputs}"
    )
}

fn checkout_steps(lfs: bool, needs_base: bool) -> String {
    let mut steps =
        "      - uses: actions/checkout@v7\n        with:\n          persist-credentials: false\n"
            .to_owned();
    if lfs || needs_base {
        steps += "          fetch-depth: 0 # a step below needs the base\n";
    }
    if lfs {
        steps += "          lfs: true\n";
        steps += LFS_STEP;
    }
    steps
}

fn eval_steps(config: Option<&str>, state: &str) -> String {
    let setup = ACTION.replacen('@', "/setup@", 1);
    let config = config.map(|path| format!(" --config {}", shell_word(path))).unwrap_or_default();
    let command = yaml_string(&format!("heldout run{config} --base \"$BASE\""));
    let state = yaml_string(state);
    format!(
        "      # A run for a fork or for Dependabot gets no secrets, so it skips the evals and says so.
      - uses: {setup}
        id: setup
        if: {HAS_SECRETS}
      # Results are kept by content, so what has been run is not run again.
      - uses: actions/cache/restore@v6
        id: cache
        if: ${{{{ steps.setup.outcome == 'success' }}}}
        with:
          path: {state}
          key: ${{{{ github.workflow }}}}-${{{{ github.sha }}}}
          restore-keys: ${{{{ github.workflow }}}}-
      # Install what your eval needs here, and give its secrets to the next step.
      - name: Run the evals
        id: evals
        if: ${{{{ steps.setup.outcome == 'success' }}}}
        continue-on-error: true # the last step fails if this change needed the results
        run: {command}
        env:
          # A push has nothing to compare with: it fills the cache for the next pull request.
          BASE: ${{{{ github.event.pull_request && 'HEAD^1' || github.event.merge_group.base_sha || 'HEAD' }}}}
      - uses: actions/cache/save@v6
        if: ${{{{ !cancelled() && steps.evals.outcome != 'skipped' && steps.cache.outputs.cache-hit != 'true' }}}}
        with:
          path: {state}
          key: ${{{{ steps.cache.outputs.cache-primary-key }}}}
"
    )
}

/// Bare where YAML reads it as that string, and otherwise quoted: a JSON string is a YAML string.
fn yaml_string(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " -_./()$\"".contains(c);
    let starts_as_a_word = text.trim_start_matches('.').starts_with(char::is_alphabetic);
    if starts_as_a_word && !yaml::is_keyword(text) && text.chars().all(is_plain) {
        text.to_owned()
    } else {
        serde_json::Value::from(text).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_yaml_or_a_shell_would_misread_are_quoted() {
        let yaml = starter(&Starter {
            default_branch: "1.0".to_owned(),
            lfs: true,
            runs_evals: true,
            is_sealed: false,
            config: Some("a: #b/heldout.toml".to_owned()),
        });
        for line in [
            r#"branches: ["1.0"]"#,
            r#"path: "a: #b/.heldout""#,
            r#"run: "heldout run --config 'a: #b/heldout.toml' --base \"$BASE\"""#,
            r#"config: "a: #b/heldout.toml""#,
            "lfs: true",
        ] {
            assert!(yaml.lines().any(|written| written.trim() == line), "{line} is not in {yaml}");
        }
    }
}
