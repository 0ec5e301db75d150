//! The gate: gathers what the rules may see, applies them, and gives the report.

mod context;
mod copies;
mod seen;
pub mod rules;
mod judge;
mod loosening;
mod changes;
mod describe;
mod production;
mod totals;
mod release;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, bail};

pub use context::Trigger;
use context::{Context, ProjectContext, SetContext};
use copies::Copies;
pub use copies::leaked_and_removed;
use describe::report_of;
pub use judge::{default_level, validate};
pub use loosening::apply_stricter_policy;
pub use production::production;
pub use release::release;
use rules::RuleKind;

use crate::discovery::Stray;
use crate::evalset::EvalSet;
use crate::leaks::{Corpus, Leaks, Options, Trust};
use crate::policy::Policy;
use crate::project::Project;
use crate::report::{Command, Report, ShownCase};
use crate::scores::{self, Comparison, ResultsFiles, ResultsRequest, Scope};

#[derive(Clone, Default)]
pub struct Request {
    /// Keeps the report to this set, and to what concerns no set in particular.
    pub set: Option<String>,
    pub trigger: Trigger,
    pub trust: Trust,
    pub base_results: Option<PathBuf>,
    pub head_results: Option<PathBuf>,
    pub require_results: bool,
    /// Whether this is a run of the action that GitHub gives its secrets.
    pub should_have_key: bool,
    /// Whether to show how each copy differs, which is held-out text.
    pub reveal: bool,
    /// Whether to leave out the search for rewordings, for a caller that reads no warnings.
    pub copies_only: bool,
    /// The `heldout bump` command for a fix to name.
    pub bump: String,
}

impl Request {
    /// The one set that the request is about, if it is not about all. Results are of one set.
    fn only_set<'a>(&'a self, project: &'a Project) -> Result<Option<&'a str>> {
        project.sets(self.set.as_deref())?;
        Ok(match self.head_results {
            Some(_) => Some(project.one_set(self.set.as_deref())?.name()),
            None => self.set.as_deref(),
        })
    }

    fn results_files(&self, project: &Project) -> Result<ResultsFiles> {
        if self.base_results.is_some() && self.head_results.is_none() {
            bail!("the base's results were given without head's. Give `head-results` too.");
        }
        Ok(ResultsFiles::new(project, self.base_results.as_deref(), self.head_results.as_deref()))
    }
}

/// Applies every rule.
pub fn check(project: &Project, request: &Request) -> Result<Report> {
    let (only, given) = (request.only_set(project)?, request.results_files(project)?);
    // The change that adopts heldout has nothing to be compared with, and no keys for its eval yet.
    let is_adoption = project.base.is_some() && project.base_with_policy().is_none();
    let required = request.require_results && !is_adoption;
    let results = ResultsRequest { given: &given, ran: None, scope: Scope::Open, required };
    let context = gather(project, request, &given)?;
    let context =
        with_scores(context, project, results, |set| only.is_none_or(|it| it == set.name()))?;
    Ok(report_of(&context, Some(project), Command::Check, request.set.as_deref()))
}

/// All that the gate knows, but for the scores.
fn gather<'a>(
    project: &'a Project,
    request: &'a Request,
    given: &ResultsFiles,
) -> Result<Context<'a>> {
    let sets = match request.trigger {
        Trigger::Change => SetContext::all(project),
        Trigger::Release(_) | Trigger::Tag => SetContext::all_with_history(project, &given.names)?,
    };
    let scope = project.scan_scope(&given.names)?;
    let (mut corpus, base) = (project.corpus(&scope, request.trust)?, project.base_files(&scope)?);
    if !request.copies_only && request.trigger != Trigger::Tag {
        // The files that a change leaves alone were searched when they were written.
        let base = project.base_with_policy().filter(|_| request.trigger == Trigger::Change);
        let warn_only = project.warn_only()?;
        corpus.reworded = Some(Box::new(move |file| {
            base.is_none_or(|base| base.changed.contains(file)) && !warn_only.covers(file)
        }));
    }
    let cases: Vec<_> = sets.iter().flat_map(SetContext::cases).collect();
    let mut leaks =
        Leaks::find(&cases, corpus, base, &Options { reveal: request.reveal, progress: true });
    let mut copies = Copies::take_from(&mut leaks, project)?;
    if request.trigger == Trigger::Change {
        copies.leaked_and_removed = leaked_and_removed(project, &given.names, request.trust)?;
    }
    let mut context = Context::of_gate(project, sets, &request.trigger, &request.bump);
    context.project.should_have_key = request.should_have_key;
    Ok(Context { leaks, copies, ..context })
}

fn with_scores<'a>(
    mut context: Context<'a>,
    project: &Project,
    request: ResultsRequest,
    is_wanted: impl Fn(&SetContext) -> bool,
) -> Result<Context<'a>> {
    for set in context.sets.iter_mut().filter(|set| is_wanted(set)) {
        let shown = context.leaks.shown(set.name()).map(|leak| ShownCase {
            case: leak.subject.case.id.clone(),
            file: leak.found.file.clone(),
            new: leak.was_in_file == Some(false),
        });
        set.comparison =
            Some(scores::compare_set(project, set.set, request, &Vec::from_iter(shown))?);
    }
    Ok(context)
}

/// The cases that a command is about.
#[derive(Clone, Copy)]
pub enum Sets<'a> {
    /// Those of a project: one set, or all.
    Project(&'a Project, Option<&'a str>),
    /// Those of one file, with no policy.
    File(&'a EvalSet),
}

impl<'a> Sets<'a> {
    /// The report on these sets, once `complete` has added to what the rules see of them.
    fn judge(
        self,
        command: Command,
        complete: impl for<'c> FnOnce(Context<'c>) -> Context<'c>,
    ) -> Report {
        self.report(&complete(self.context()), command)
    }

    fn context(self) -> Context<'a> {
        static NO_POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
        match self {
            Self::Project(project, _) => {
                let context = Context::of_sets(&project.effective.policy, SetContext::all(project));
                Context { project: ProjectContext::of(project), ..context }
            }
            Self::File(set) => Context::of_sets(&NO_POLICY, vec![SetContext::alone(set)]),
        }
    }

    fn report(self, context: &Context, command: Command) -> Report {
        match self {
            Self::Project(project, only) => report_of(context, Some(project), command, only),
            Self::File(_) => report_of(context, None, command, None),
        }
    }
}

/// The sets and their changes, with no rule applied.
pub fn describe(project: &Project, command: Command, only: Option<&str>) -> Report {
    Sets::Project(project, only).judge(command, |context| context)
}

/// Applies only the rules about leaks. `shard` is a position from 0, and the number of shards.
pub fn scan(
    sets: Sets,
    mut corpus: Corpus,
    shard: Option<(usize, usize)>,
    options: &Options,
) -> Result<Report> {
    if let Some((index, count)) = shard {
        corpus.keep_shard(index, count);
    }
    let context = sets.context();
    let cases: Vec<_> = context.sets.iter().flat_map(SetContext::cases).collect();
    let mut leaks = Leaks::find(&cases, corpus, None, options);
    // What the cases have in common with each other is the first shard's to report.
    leaks.overlaps.retain(|_| shard.is_none_or(|(index, _)| index == 0));
    let copies = match sets {
        Sets::Project(project, _) => Copies::take_from(&mut leaks, project)?,
        Sets::File(_) => Copies::default(),
    };
    Ok(sets.report(&Context { leaks, copies, ..context }, Command::Scan))
}

/// Applies only the rules about scores, to one set.
pub fn judge_scores(sets: Sets, command: Command, comparison: Option<Comparison>) -> Report {
    sets.judge(command, |mut context| {
        if let Sets::Project(_, Some(only)) = sets {
            context.sets.retain(|set| set.name() == only);
        }
        context.sets[0].comparison = comparison;
        context
    })
}

/// The held-out cases that have been seen, and that no waiver excuses.
pub struct SeenCases {
    /// Their ids, by set.
    pub ids: BTreeMap<String, BTreeSet<String>>,
    /// A case that is only in these files does not count as seen: one run's output, or a backup,
    /// would otherwise open the whole held-out set for good.
    pub strays: Vec<(String, Stray)>,
}

pub fn seen_cases(project: &Project, only: Option<&str>) -> Result<SeenCases> {
    project.sets(only)?;
    let request = Request { copies_only: true, ..Request::default() };
    let context = gather(project, &request, &ResultsFiles::default())?;
    let roles = &context.copies.roles;
    let (mut ids, mut strays) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    for (rule, finding) in judge::judge(&context, only).findings {
        let (Some(set), Some(case)) = (finding.set, finding.case) else { continue };
        let copy = finding.file.filter(|_| rule.kind == RuleKind::Leak).unwrap_or_default();
        if let Some((stray, _)) = roles.strays.get(&copy) {
            strays.insert(copy, *stray);
        } else if rule.kind.means_seen() && !roles.is_warn_only(&copy) {
            ids.entry(set).or_default().insert(case);
        }
    }
    Ok(SeenCases { ids, strays: strays.into_iter().collect() })
}
