//! Both sides run alike, each in a checkout of its own.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_script_with_a_fixed_path_sees_only_the_cases_to_run_and_no_other_sets_secrets() {
    let repo = runnable();
    let more =
        (1..=5).map(|n| json!({"id": format!("M-{n}"), "input": invented(n), "held_out": n == 5}));
    repo.write("evals/more.jsonl", jsonl(&Vec::from_iter(more)));
    repo.append("heldout.toml", "[sets.tickets]\ncases = \"evals/more.jsonl\"\n");
    edit_harness(&repo, "\"$HELDOUT_CASES\"", CASES);
    edit_harness(
        &repo,
        "exit 1",
        "grep -r '' . --exclude-dir=.git >> \"$HELDOUT_HEAD_DIR/../seen\"",
    );
    repo.write("weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN);
    let seen = repo.read("../seen");
    assert!(seen.contains(ticket(1)) && seen.contains(&invented(1)));
    assert!(!seen.contains(ticket(4)) && !seen.contains(&invented(5)));
    assert!(repo.read(CASES).contains(ticket(4)));
    // Only the set with a `run` line needs results.
    repo.append(
        "evals/more.jsonl",
        &jsonl(&[json!({"id": "M-6", "input": invented(6), "held_out": true})]),
    );
    repo.heldout(&["bump"]).exits(0);
    repo.report(&["check", "--require-results"]).finds(&["regression"]);
}

#[test]
fn each_side_runs_its_own_line_and_the_report_says_what_differed() {
    let repo = runnable();
    repo.write("small", weak(WRECKED)).replace("heldout.toml", "sh eval.sh", "sh eval.sh weak");
    edit_harness(&repo, " weak;", " \"$1\";");
    repo.replace("heldout.toml", "eval.sh weak", "eval.sh small").heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN);
    repo.heldout(&["check"]).exits(1).says("differ in the `run` line (`weak` → `small`)");

    // A file that the line names is watched, and the line cannot be dropped along with a change.
    repo.land().write("small", weak(&[1])).heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), [Some(47), Some(93)]);
    repo.append(PROMPT, "Think.").replace("heldout.toml", "run =", "# run =");
    repo.report(&["check", "--require-results"]).finds(&["stale-results", "policy-loosened"]);
}

#[test]
fn where_only_the_grader_differs_there_is_no_base_score() {
    let repo = runnable();
    repo.replace("eval.sh", "pass=true", "pass=true ").heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
    assert_eq!((calls(&repo).as_str(), rates(&repo)), ("head 15\n", [None, Some(87)]));
    repo.heldout(&["check", "--require-results"]).exits(0).says("one system");
}

#[test]
fn a_variable_that_the_workflow_edits_reaches_both_sides_so_nothing_is_compared() {
    let (repo, workflow) = (runnable(), ".github/workflows/evals.yml");
    repo.write(workflow, "- run: heldout run\n  env:\n    MODEL: large\n").land();
    repo.replace(workflow, "large", "small").append(PROMPT, "Think.").heldout(&["run"]).exits(0);
    assert_says(repo.check().finding("incomplete-results"), "edits `MODEL`");
    assert_eq!(rates(&repo)[0], None);
}

#[test]
fn the_bases_script_still_finds_cases_and_a_grader_that_moved() {
    let repo = runnable();
    repo.replace("heldout.toml", "sh eval.sh", &format!("HELDOUT_CASES={CASES} sh eval.sh")).land();
    repo.git(&["mv", CASES, "evals/moved.jsonl"]);
    repo.git(&["mv", "eval.sh", "grade.sh"]);
    repo.replace("heldout.toml", CASES, "evals/moved.jsonl").replace(
        "heldout.toml",
        "eval.sh",
        "grade.sh",
    );
    repo.write("weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!((calls(&repo).as_str(), rates(&repo)), ("base 15\nhead 15\n", SIX_BROKEN));
}

#[test]
fn what_happens_to_the_work_tree_during_a_run_changes_nothing() {
    let repo = runnable();
    edit_harness(
        &repo,
        "exit 1",
        "echo > \"$HELDOUT_HEAD_DIR/weak\"; touch junk; git rev-parse HEAD >&2",
    );
    repo.write("weak", weak(WRECKED));
    repo.heldout(&["run"]).exits(0).says(&repo.git(&["rev-parse", "HEAD"]));
    assert_eq!(repo.read("weak"), "\n");
    assert!(!repo.path("junk").exists());
    assert_eq!(rates(repo.write("weak", weak(WRECKED))), SIX_BROKEN);
}

#[test]
fn both_sides_get_settings_tools_and_shared_files_but_nothing_else_that_is_ignored() {
    let repo = runnable();
    repo.write(".gitignore", ".env\n.venv\nmodels\n")
        .write(".env", "KEY=1")
        .write("models/base/w", "1");
    repo.write(".venv/pyvenv.cfg", "")
        .write("models/built", "by head")
        .append("heldout.toml", "share = \"models/base\"\n");
    let needs =
        "[ -f .env -a -f .venv/pyvenv.cfg -a -f models/base/w -a ! -e models/built ] || exit 3\n";
    edit_harness(&repo, "cat \"", &format!("{needs}cat \""));
    repo.write("weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!((calls(&repo).as_str(), rates(&repo)), ("base 15\nhead 15\n", SIX_BROKEN));
    for file in [".env", "models/base/w"] {
        repo.append(file, "2").heldout(&["run"]).exits(0);
        assert_eq!(calls(&repo), "base 15\nhead 15\n", "{file}");
    }

    repo.replace("heldout.toml", "\"models/base\"", "[\"models/base\", \"models\"]");
    assert_says(repo.check().finding("policy-loosened"), "adds `models` to `share`");
    repo.heldout(&["run", "--no-cache"]).exits(0);
    repo.replace("heldout.toml", "share =", "# share =")
        .heldout(&["run"])
        .exits(2)
        .says("lack `models`");
}

#[test]
fn a_workspace_link_or_a_variable_does_not_lead_the_base_to_heads_code() {
    for path in ["node_modules/@acme/core/weak", "node_modules/absolute/weak", "$APP/weak"] {
        let repo = runnable();
        repo.write(".gitignore", "node_modules\n").write("core/weak", weak(&[1, 2]));
        repo.write("node_modules/@acme/other/index.js", "").replace(
            "heldout.toml",
            "\"weak\"",
            "\"core\"",
        );
        symlink("../../core", repo.path("node_modules/@acme/core")).unwrap();
        symlink(repo.path("core"), repo.path("node_modules/absolute")).unwrap();
        edit_harness(&repo, " weak;", &format!(" {path};"));
        // As `npm ci` does.
        edit_harness(&repo, "exit 1", "rm -r node_modules/*");
        repo.write("core/weak", weak(WRECKED));
        run_with(&repo, "APP", &repo.path("core").to_string_lossy()).exits(0);
        assert_eq!(rates(&repo), SIX_BROKEN, "{path}");
        assert!(repo.path("node_modules/@acme/other/index.js").exists());
    }
}

#[test]
fn a_watched_link_is_followed() {
    let repo = runnable();
    repo.write("shared/weak", weak(&[1, 2])).remove("weak");
    symlink("shared/weak", repo.path("weak")).unwrap();
    repo.land().heldout(&["run"]).exits(0);
    repo.write("shared/weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN);
}

#[test]
fn a_submodule_is_filled_with_each_sides_version() {
    let (repo, library) = (runnable(), Repo::empty());
    library.write("weak", weak(&[1, 2])).commit("Start");
    repo.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        &library.root().to_string_lossy(),
        "lib",
    ]);
    repo.replace("heldout.toml", "\"weak\"", "\"lib/weak\"");
    edit_harness(&repo, " weak;", " lib/weak;");
    repo.heldout(&["run"]).exits(0);
    repo.write("lib/weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN, "edited");
    repo.git(&["-C", "lib", "commit", "-qam", "Wreck"]);
    repo.commit("Update").heldout(&["run", "--no-cache"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN, "committed");

    repo.git(&["submodule", "deinit", "lib"]);
    repo.heldout(&["run", "--no-cache"]).exits(2).says("git submodule update --init");
}

#[test]
fn files_beside_the_cases_are_found_from_the_file_of_cases_to_run() {
    let repo = runnable();
    edit_harness(&repo, " weak;", " \"$(dirname \"$HELDOUT_CASES\")/../weak\";");
    repo.write("weak", weak(WRECKED)).heldout(&["run"]).exits(0);
    assert_eq!(rates(&repo), SIX_BROKEN);
}

#[test]
fn the_base_keeps_its_own_prompt_in_a_default_test_file() {
    let repo = Repo::empty();
    let test = |n| format!("  - vars: {{q: {:?}}}\n    held_out: {}\n", invented(n), n % 4 == 0);
    let tests: String = (1..=12).map(test).collect();
    let config = "prompts: ['{{rules}} {{q}}']\nproviders: [echo]\ndefaultTest: file://d.yaml\n";
    repo.write("config.yaml", format!("{config}tests:\n{tests}"));
    repo.write("d.yaml", "vars: {rules: Be kind.}\nthreshold: 1\n");
    let run = "run = 'cat d.yaml >> \"$HELDOUT_HEAD_DIR/../seen\"; sh eval.sh'";
    repo.write("heldout.toml", format!("[sets.s]\ncases = \"config.yaml\"\n{run}\n"));
    let rows =
        r#"sed -n 's/.*q: "\{0,1\}\([^"}]*\).*/{"input": "\1", "pass": true}/p' config.yaml"#;
    repo.write("eval.sh", format!("{rows} > \"$HELDOUT_RESULTS\"\n")).heldout(&["bump"]).exits(0);
    repo.commit("Adopt heldout")
        .branch("change")
        .write("d.yaml", "vars: {rules: Be rude.}\nthreshold: 2\n");
    repo.heldout(&["bump"]).exits(0);
    repo.heldout(&["run"]).exits(0);
    let seen = repo.read("../seen");
    let counts = ["Be kind.", "Be rude.", "2"].map(|text| seen.matches(text).count());
    assert_eq!(counts, [1, 1, 2], "{seen}");
}

#[test]
fn a_change_of_dependencies_that_nothing_installs_is_a_warning() {
    let repo = runnable();
    repo.replace("heldout.toml", r#"["weak", "#, r#"["weak", "*.txt", "#);
    repo.write("requirements.txt", "openai==1.0\n").land();
    repo.write("requirements.txt", "openai==2.0\n").heldout(&["run"]).exits(0);
    assert_says(repo.check().finding("incomplete-results"), "dependencies was not compared");
}
