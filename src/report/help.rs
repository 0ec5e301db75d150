//! What an output can say of a rule, beyond its findings.

#[derive(Clone, Copy, Debug)]
pub struct RuleHelp {
    pub id: &'static str,
    pub summary: &'static str,
    pub reason: Reason,
    /// Whether `retire --leaked` mends its findings.
    pub is_leak: bool,
    /// In Markdown.
    pub page: &'static str,
}

/// Completes "Blocked: …". `{files}` stands for the findings' files. Rules that give the same
/// reason are counted together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Plain(&'static str),
    /// For one case, and for `{n}`.
    Counted {
        one: &'static str,
        several: &'static str,
    },
}
