//! What `init --agents` adds to the files of coding agents, as functions from bytes to bytes.

mod instructions;
mod settings;

use serde_json::{Value, json};

pub use instructions::{has_import, with_block};
pub use settings::with_hook;

use super::{Project, ProjectRoot};
use crate::policy;
use crate::text::shell_word;

/// The instructions that most agents read.
pub const AGENTS_MD: &str = "AGENTS.md";
pub const CLAUDE_MD: &str = "CLAUDE.md";
pub const GEMINI_MD: &str = "GEMINI.md";

pub struct Agent {
    pub name: &'static str,
    /// Files and folders that show that it is in use. The folder of `settings` is one.
    pub signs: &'static [&'static str],
    /// The file of its hooks.
    pub settings: &'static str,
    /// Whether that file must have `"version": 1`.
    is_versioned: bool,
    /// What it calls the end of a turn.
    event: &'static str,
    /// The item of that event's list that runs a command.
    entry: fn(&str) -> Value,
}

pub const AGENTS: [Agent; 5] = [CLAUDE_CODE, CODEX, COPILOT, GEMINI_CLI, CURSOR];

const CLAUDE_CODE: Agent = Agent {
    name: "Claude Code",
    signs: &[".claude/", CLAUDE_MD],
    settings: ".claude/settings.json",
    is_versioned: false,
    event: "Stop",
    entry: |command| json!({"hooks": [{"type": "command", "command": command}]}),
};

const CODEX: Agent =
    Agent { name: "Codex", signs: &[".codex/"], settings: ".codex/hooks.json", ..CLAUDE_CODE };

const COPILOT: Agent = Agent {
    name: "Copilot",
    signs: &[
        ".github/hooks/",
        ".github/agents/",
        ".github/copilot/",
        ".github/instructions/",
        ".github/copilot-instructions.md",
        ".github/workflows/copilot-setup-steps.yml",
    ],
    settings: ".github/hooks/heldout.json",
    is_versioned: true,
    event: "agentStop",
    entry: |command| json!({"type": "command", "bash": command, "powershell": command}),
};

pub const GEMINI_CLI: Agent = Agent {
    name: "Gemini CLI",
    signs: &[".gemini/", GEMINI_MD],
    settings: ".gemini/settings.json",
    event: "AfterAgent",
    ..CLAUDE_CODE
};

const CURSOR: Agent = Agent {
    name: "Cursor",
    signs: &[".cursor/", ".cursorrules"],
    settings: ".cursor/hooks.json",
    is_versioned: true,
    event: "stop",
    entry: |command| json!({"command": command}),
};

/// What a command needs after its name to find this policy from the root of the repository.
pub fn config_option(root: &ProjectRoot) -> String {
    match root.repository.rooted(&root.policy_file) {
        path if path == policy::FILE_NAME => String::new(),
        path => format!(" --config {}", shell_word(&path)),
    }
}

impl Project {
    /// Whether all that this change does to a file is what `init --agents` does. The markers do not
    /// decide that, or a prompt could be hidden between them.
    pub fn only_sets_up_agents(&self, name: &str) -> bool {
        let is = |file: &str| std::path::Path::new(name).ends_with(file);
        let agent = AGENTS.iter().find(|agent| is(agent.settings));
        let compare = || {
            let old = self.base.as_ref()?.snapshot.tree.read_named(name).ok()?.unwrap_or_default();
            let expected = match agent {
                Some(agent) => with_hook(name, &old, agent, &self.root),
                None => with_block(name, &old, &self.root),
            };
            let (expected, new) = (expected.ok()?, self.head.tree.read_named(name).ok()??);
            // Git may have changed the line ends.
            let is_text = |byte: &&u8| **byte != b'\r';
            Some(expected.iter().filter(is_text).eq(new.iter().filter(is_text)))
        };
        (agent.is_some() || [AGENTS_MD, CLAUDE_MD, GEMINI_MD].into_iter().any(is))
            && compare() == Some(true)
    }
}
