//! The parts of the first policy that say who reads each file.

use std::collections::BTreeMap;

use anyhow::Result;
use toml_writer::ToTomlValue;

use crate::discovery::{Audience, CopyKind};
use crate::project::Project;
use crate::text::count;

/// The end of a set's own keys.
pub(super) fn watch_lines(audience: &Audience) -> String {
    format!(
        "\n# What the scores depend on: the prompts and the application's source.\nwatch = {}\n\
         # And every other tracked file that is not in `warn-only`, so that none is ever missed.\n\
         watch-unlisted = true\n",
        audience.watch.to_toml_value()
    )
}

/// `exclude` gives each file with what it is.
pub(super) fn scan_table(audience: &Audience, exclude: &BTreeMap<String, CopyKind>) -> String {
    let mut text =
        "\n[scan]\n# People read these, and no model does. A copy of a held-out case in one is a \
                    warning.\n# In any other file it blocks.\nwarn-only = [\n"
            .to_owned();
    for (heading, patterns) in audience.for_people.iter().filter(|it| !it.1.is_empty()) {
        text += &format!("  # {heading}\n");
        text.extend(patterns.iter().map(|pattern| format!("  {},\n", pattern.to_toml_value())));
    }
    text += "  # Except what a model may read\n";
    for (pattern, reader) in &audience.for_models {
        let why = reader.as_ref().map(|file| format!(" # named in {}", file.escape_debug()));
        text +=
            &format!("  {},{}\n", format!("!{pattern}").to_toml_value(), why.unwrap_or_default());
    }
    text += "]\n";
    if !exclude.is_empty() {
        text += "# These are not searched, so no model may learn from them.\nexclude = [\n";
        text.extend(
            exclude.iter().map(|(file, what)| format!("  {}, # {what}\n", file.to_toml_value())),
        );
        text += "]\n";
    }
    text
}

/// Says how much of the repository the new policy takes to be for people.
pub(super) fn note(project: &Project) -> Result<Option<String>> {
    let (warn_only, files) = (project.warn_only()?, project.head.tree.entries());
    let for_people = files.iter().filter(|file| warn_only.covers(&file.name)).count();
    Ok((for_people > 0).then(|| format!(
        "Read `warn-only` in the policy: a copy in those tests, documents and results ({for_people} of \
         {}) only warns.",
        count(files.len(), "file")
    )))
}
