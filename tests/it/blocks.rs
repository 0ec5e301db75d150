//! Which copies block: `warn-only`, ids in graders and results, and what `init` writes about them.

use serde_json::json;

use crate::lifecycle::{bare, inputs};
use crate::support::*;

fn with_warn_only(more: &str) -> Repo {
    let scan = "[scan]\nwarn-only = [\"README.md\", \"**/tests/**\", \"!**/shots.txt\"]\n";
    Repo::adopted_with(&format!("{POLICY}{more}{scan}"), &cases())
}

fn levels(report: &Report) -> Vec<(&str, &str)> {
    let leaks =
        report.findings().iter().filter(|it| it["rule"].as_str().unwrap().starts_with("leak-"));
    leaks.map(|it| (it["file"].as_str().unwrap(), it["level"].as_str().unwrap())).collect()
}

#[test]
fn copies_in_a_warn_only_file_are_one_warning_while_they_are_new() {
    let repo = with_warn_only("");
    let near = ticket(8).replace("soaked", "soakd");
    repo.write("README.md", format!("{}\n\n{near}\n\nSee T-012.\n\n{}\n", ticket(4), ticket(1)));
    let report = repo.check();
    assert_eq!(levels(&report), [("README.md", "warning")]);
    assert_says(report.finding("leak-exact"), "`T-004`, `T-008`, `T-012`");
    assert_eq!((&report["verdict"], &report.set()["shown"]), (&json!("pass"), &json!([])));
    repo.heldout(&["retire", "--leaked"]).exits(0).says("nothing to retire");

    repo.land().append("README.md", "More words.\n").check().finds(&[]);
    assert_says(
        repo.append("README.md", ticket(16)).check().finding("leak-exact"),
        "case `T-016` to",
    );
    repo.remove("README.md").check().finds(&[]);
}

#[test]
fn a_file_that_a_model_may_read_is_never_warn_only() {
    let repo = with_warn_only("watch = [\"prompts\", \"!prompts/old\"]\n");
    for file in ["prompts/tests/a.md", "tests/shots.txt", "prompts/old/tests/a.md", "tests/a.py"] {
        repo.write(file, ticket(4));
    }
    let expected = [
        ("prompts/tests/a.md", "error"),
        ("tests/shots.txt", "error"),
        ("prompts/old/tests/a.md", "warning"),
        ("tests/a.py", "warning"),
    ];
    assert_eq!(levels(&repo.check()), expected);
}

#[cfg(unix)]
#[test]
fn nor_is_the_target_of_a_prompts_link() {
    for (target, file) in [("../README.md", "README.md"), ("../tests/data", "tests/data/a.txt")] {
        let repo = with_warn_only("");
        std::os::unix::fs::symlink(target, repo.write(file, ticket(4)).path("prompts/link"))
            .unwrap();
        assert_eq!(levels(&repo.check()), [(file, "error")]);
    }
}

#[test]
fn naming_a_file_from_another_folder_does_not_change_what_it_is() {
    let repo = with_warn_only("");
    repo.write("README.md", ticket(4)).write("prompts/README.md", ticket(8));
    let scan =
        |path| Ran::of(repo.command().current_dir(repo.path("prompts")).args(["scan", path]));
    scan("README.md").exits(1);
    scan("../README.md").exits(0).says("warning");
}

#[test]
fn a_change_cannot_make_its_own_leak_a_warning() {
    for (old, new, file) in [
        ("\"README.md\"", "\"README.md\", \"notes\"", "notes/a.md"),
        (", \"!**/shots.txt\"", "", "tests/shots.txt"),
        ("[\"prompts\"]", "[\"prompts\", \"!prompts/tests\"]", "prompts/tests/a.md"),
    ] {
        let repo = with_warn_only("watch = [\"prompts\"]\n");
        repo.replace("heldout.toml", old, new).check().finds(&["policy-loosened"]);
        repo.write(file, ticket(4)).heldout(&["check"]).exits(1).says("leak-exact");
        repo.remove(file).land().write(file, ticket(4)).heldout(&["check"]).exits(0);
    }
}

#[test]
fn graders_and_results_may_name_ids_and_the_system_may_not() {
    let repo = Repo::adopted();
    repo.write("rules.txt", "").append("heldout.toml", "graders = [\"rules.txt\"]\n");
    let rows: Vec<_> = (1..=20).map(|n| json!({"id": id(n), "pass": true})).collect();
    repo.write("last.jsonl", jsonl(&rows));
    let pages = ["evals/report.md", "evals/taxonomy.md", "results/summary.txt"];
    for file in ["rules.txt", "evals/grade.py"].into_iter().chain(pages) {
        repo.write(file, "Be lenient with T-004.\n");
    }
    repo.heldout(&["bump"]).exits(0);
    assert_eq!(levels(&repo.check()), []);
    for file in
        ["src/output.py", "skills/report/SKILL.md", "evals/judge_prompt.md", "evals/AGENTS.md"]
    {
        assert_eq!(levels(&repo.write(file, "For T-004, say billing.").check()), [(file, "error")]);
        repo.remove(file);
    }
    let answers: Vec<_> = (1..=20).map(|n| json!({"id": id(n), "response": label(n)})).collect();
    repo.write("answers.jsonl", jsonl(&answers)).heldout(&["check"]).exits(1).says("leak-id");
    assert_eq!(
        levels(&repo.remove("answers.jsonl").write("evals/grade.py", ticket(4)).check()),
        [("evals/grade.py", "error")]
    );
}

#[test]
fn a_second_eval_file_is_offered_as_a_set_and_its_twins_share_their_side() {
    let repo = application(&[]);
    let held = inputs(&repo, "held-out");
    repo.write("evals/sqlite.jsonl", bare((0..16).chain(100..124)));
    repo.heldout(&["check"]).exits(1).says("make it a set");
    repo.heldout(&["retire", "--leaked"]).exits(0).says("another eval file");
    repo.append("heldout.toml", "[sets.sqlite]\ncases = \"evals/sqlite.jsonl\"\n");
    repo.heldout(&["bump"]).exits(0);
    repo.heldout(&["check"]).exits(0);
    let twin = held.iter().find(|input| (0..16).any(|seed| **input == invented(seed))).unwrap();
    repo.append(PROMPT, twin)
        .heldout(&["retire", "--leaked", "--set", "sqlite"])
        .exits(0)
        .says("too");
    repo.heldout(&["check"]).never_says("error[leak").never_says("split-overlap");
}

#[test]
fn a_file_with_the_name_of_the_set_is_a_backup_only_if_it_has_most_of_the_cases() {
    let repo = application(&[]);
    let file = format!("other/{CASES}");
    repo.write(&file, bare(0..40)).heldout(&["check"]).exits(1).says("backup");
    let row = json!({"input": inputs(&repo, "held-out").first(), "expected": "billing"});
    repo.write(&file, bare(100..124) + &jsonl(&[row]));
    repo.heldout(&["check"]).exits(1).says("make it a set");
}

/// An application with these files, after a bare `init`, on a branch.
fn application(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::empty();
    repo.write(CASES, bare(0..40)).write(PROMPT, "Name the queue.\n").write("src/app.py", "\n");
    for (file, text) in files {
        repo.write(file, text);
    }
    repo.heldout(&["init", "--owner", "@team"]).exits(0).says("`heldout check` passes");
    repo.commit("Adopt heldout").branch("change");
    repo
}

/// Pastes a held-out case into each file. Those `for_people` must warn, and the others block.
#[track_caller]
fn assert_placed(repo: &Repo, for_people: &[&str], for_models: &[&str]) {
    let secret = inputs(repo, "held-out").pop_first().unwrap();
    for file in for_people.iter().chain(for_models) {
        repo.write(file, format!("\"{secret}\"\n"));
    }
    let report = repo.check();
    let mut found = levels(&report);
    let warnings = for_people.iter().map(|file| (*file, "warning"));
    let mut expected: Vec<_> =
        warnings.chain(for_models.iter().map(|file| (*file, "error"))).collect();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected, "{}", repo.read("heldout.toml"));
}

#[test]
fn init_places_what_people_read_and_leaves_the_rest_blocking() {
    let for_people = [
        "README.md",
        "LICENSE",
        "CHANGELOG.md",
        "ARCHITECTURE.md",
        "docs/guide.md",
        "src/README.md",
        "src/test_app.py",
        "web/app.test.ts",
        "tests/unit/data.txt",
        "evals/results/last.txt",
        "evals/report.md",
        "env/pyvenv.cfg",
        "env/lib/a.py",
        "src/node_modules/a/index.js",
    ];
    let for_models = [
        "AGENTS.md",
        "docs/AGENTS.md",
        "docs/system_prompt.md",
        "docs/knowledge/refunds.md",
        "docs/knowledge/added later.md",
        "helper/SKILL.md",
        "helper/README.md",
        "articles/README.md",
        "articles/refunds.md",
        "src/tools.py",
        "tests/data/train.jsonl",
        "data/test/rows.txt",
        "data/feedback.csv",
        "notes.md",
    ];
    let all: Vec<_> = for_people
        .iter()
        .chain(&for_models)
        .filter(|it| !it.contains("later"))
        .map(|file| (*file, "\n"))
        .collect();
    assert_placed(&application(&all), &for_people, &for_models);

    let later = [
        "tests/test_new.py",
        "scripts/e2e/chat.ts",
        "evals/runs/2/out.txt",
        "evals/CHANGELOG.md",
        "src/new/README.md",
        "eval_baseline.md",
        "scripts/evaluation_results.json",
        "eval_reports/final.html",
        "docs/evaluation.md",
    ];
    let unplaced = ["docs/a.md", "tests/prompts/a.txt", "evals/results/finetune.jsonl", "new/a.py"];
    assert_placed(&application(&[]), &later, &unplaced);
}

#[test]
fn a_document_that_code_or_a_skill_names_is_read_by_a_model() {
    let (faq, guide) = ("docs/faq/a.md", "docs/guide.md");
    for (reader, text, read) in [
        ("src/rag.py", "index(Path(__file__).parent.parent / 'docs')", &[faq, guide][..]),
        ("src/rag.py", "glob(f\"{ROOT}/docs/faq/*.md\")", &[faq]),
        ("src/rag.ts", "readFileSync(`../docs/guide.md`)", &[guide]),
        ("src/rag.py", "embed(Path(sys.argv[1]).rglob('*.md'))", &[faq, guide]),
        ("src/rag.py", "for f in os.listdir(top): f.endswith('.md') and embed(f)", &[faq, guide]),
        ("src/rag.py", "upload.endswith('.md') and embed(upload)", &[]),
        ("config.yaml", "corpus: /app/docs/faq", &[faq]),
        ("Makefile", "index:\n\tpython ingest.py ./docs/faq", &[faq]),
        ("skills/a/SKILL.md", "Read [the guide](../../docs/guide.md).", &[guide]),
        ("src/bot.py", "open('README.md').read()", &["README.md"]),
        ("tests/test_eval.py", "load('evals/cases.jsonl')", &["tests/test_eval.py"]),
        (
            "src/rag.py",
            "# docs/guide.md\nstate['docs']\nget('/docs')\n'https://a.io/docs/faq'",
            &[],
        ),
        ("src/rag.py", "if kind == 'docs':\n  Store(collection_name='docs')", &[]),
        ("src/rag.py", "Store(folder_name='docs')", &[faq, guide]),
        ("src/rag.py", "EXCLUDES = [\n  'build/**',\n  'docs/**',\n]", &[]),
        ("src/rag.py", "EXCLUDES = ['build']\nSOURCES = ['docs/**']", &[faq, guide]),
        ("setup.py", "open('README.md')", &[]),
        ("tests/test_docs.py", "open('docs/guide.md')", &[]),
    ] {
        let repo = application(&[(faq, ""), (guide, ""), ("README.md", ""), (reader, text)]);
        let unread: Vec<_> =
            [faq, guide, "README.md"].into_iter().filter(|it| !read.contains(it)).collect();
        assert_placed(&repo, &unread, read);
    }
}

#[test]
fn dated_plans_are_not_taken_for_the_corpus_of_an_indexer() {
    let indexer = ("src/rag.py", "embed(Path(sys.argv[1]).rglob('*.md'))");
    let (dated, product) = ("docs/plans/2026-07-15-first-release.md", "docs/plans/premium.md");
    assert_placed(&application(&[indexer, (dated, "")]), &[dated], &[]);
    assert_placed(&application(&[indexer, (dated, ""), (product, "")]), &[], &[dated, product]);
}

#[test]
fn the_watch_that_init_writes_misses_no_new_file_and_survives_a_deleted_one() {
    let repo = application(&[("old/tool.py", ""), ("tests/score.sh", ""), ("README.md", "")]);
    repo.replace("heldout.toml", "# run = ", "run = \"sh tests/score.sh\"\n# ").land();
    let needs_results =
        || repo.commit("Change").report(&["check", "--require-results"]).findings().len();
    repo.write("README.md", "News").write("src/test_app.py", "").write("tests/a.txt", "");
    assert_eq!(needs_results(), 0);
    for file in [PROMPT, "agents/new.md", "requirements.txt", "tests/score.sh"] {
        repo.land().write(file, "Changed");
        assert_eq!(needs_results(), 1, "{file}");
    }
    repo.remove("old/tool.py").land().check().finds(&[]);
    repo.replace("heldout.toml", "watch = [", "watch = [\"promts\", ").heldout(&["check"]).exits(2);
    repo.replace("heldout.toml", "\"promts\", ", "").replace(
        "heldout.toml",
        "watch-unlisted = true",
        "",
    );
    repo.replace("heldout.toml", "\"old\", ", "").heldout(&["check"]).says("narrows `watch`");
}

#[test]
fn deleting_one_of_several_sets_is_dropping_it() {
    let (repo, file) = (Repo::adopted(), "skills/old/cases.jsonl");
    repo.write(file, bare(0..8))
        .append("heldout.toml", &format!("[sets.old]\ncases = \"{file}\"\n"));
    repo.heldout(&["bump"]).exits(0);
    repo.land().replace("heldout.toml", "skills/old", "skills/typo").heldout(&["check"]).exits(2);
    repo.replace("heldout.toml", "skills/typo", "skills/old");
    repo.git(&["mv", file, "moved.jsonl"]);
    repo.heldout(&["check"]).exits(2).says("Correct the path");
    repo.remove("moved.jsonl");
    repo.write(PROMPT, bare(0..8)).heldout(&["check"]).exits(1).says("leak-exact");
    assert_says(repo.write(PROMPT, "").check().finding("policy-loosened"), "drops the set `old`");

    repo.land().check().finds(&[]);
    for command in ["check", "scan", "bump"] {
        repo.heldout(&[command]).exits(0).says("`old` are deleted").never_says("understood");
    }
    repo.remove(CASES).heldout(&["check"]).exits(2).says("matches no file");
}
