//! Sealed cases: nobody without the key reads them, and none is ever lost.

use heldout::evalset::sealed::{self, Envelope, Original, Recipients};
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::*;

const KEY: &str = "../key.txt";
const FOLDER: &str = "evals/sealed";

/// A harness that passes every id in the folder, and notes all that it can see.
const HARNESS: &str = r#"{ env; grep -r '' evals; } >> "$HELDOUT_HEAD_DIR/../seen"
grep -rho 'T-0[0-9][0-9]' evals | sort -u | sed 's/.*/{"id": "&", "pass": true}/' > "$HELDOUT_RESULTS""#;

#[track_caller]
fn with_key(repo: &Repo, args: &[&str]) -> Ran {
    let key = repo.read(KEY);
    let ran = Ran::of(repo.command().args(args).env("HELDOUT_KEY", &key));
    ran.never_says(key.trim());
    ran
}

#[track_caller]
fn seal(repo: Repo) -> Repo {
    let lock = repo.read("heldout.lock");
    repo.heldout(&["seal", "--key-file", KEY]).exits(0).never_says("AGE-SECRET-KEY");
    assert_eq!(repo.read("heldout.lock"), lock);
    repo.check().finds(&["sealed-not-searched"]);
    repo.land();
    repo
}

fn sealed() -> Repo {
    seal(Repo::adopted())
}

/// The files of the work tree that have this text.
fn holders(repo: &Repo, text: &str) -> Vec<String> {
    let files = WalkDir::new(repo.root()).into_iter().filter_entry(|it| it.file_name() != ".git");
    let has = |file: &walkdir::DirEntry| {
        std::fs::read(file.path()).is_ok_and(|it| String::from_utf8_lossy(&it).contains(text))
    };
    files.flatten().filter(has).map(|file| file.path().display().to_string()).collect()
}

fn sealed_file(repo: &Repo, id: &str) -> String {
    let files = holders(repo, &format!("\"id\": \"{id}\""));
    files.into_iter().find(|file| file.ends_with(".sealed")).unwrap()
}

fn fresh(seed: u64) -> Value {
    json!({"id": format!("F-{seed:03}"), "input": invented(seed), "split": "held-out"})
}

#[test]
fn only_the_key_finds_a_sealed_case_in_a_prompt() {
    let repo = sealed();
    assert_eq!(holders(&repo, ticket(4)), [""; 0]);
    with_key(&repo, &["check"]).exits(0).never_says("sealed-not-searched");
    repo.append(PROMPT, ticket(4));
    repo.check().finds(&["sealed-not-searched"]);
    repo.report(&["check", "--key-file", KEY]).finds(&["leak-exact"]);
    for args in [
        &["retire", "T-004"][..],
        &["retire", "--leaked"],
        &["release", "v1"],
        &["export", "--split", "held-out"],
        &["rotate", "--from", PROMPT],
    ] {
        repo.heldout(args).exits(2).says("needs the key");
    }
    with_key(&repo, &["retire", "--leaked"]).exits(0).says("T-004");
    repo.report(&["check", "--key-file", KEY]).finds(&["missing-sibling"]);
    repo.heldout(&["export", "--split", "regression"]).says(ticket(4));
}

#[test]
fn each_kind_of_file_is_sealed_released_and_retired_from() {
    let is_held = |n: usize| n.is_multiple_of(4);
    let each = |row: &dyn Fn(usize) -> String| (1..=12).map(row).collect::<String>();
    let row = |n| json!({"id": id(n), "input": ticket(n), "expected": label(n)});
    let rows = |held| Vec::from_iter((1..=12).filter(|n| is_held(*n) == held).map(row));
    let one = |name: &str, text: String| vec![(format!("evals/{name}"), text)];
    let per_case = |file: &dyn Fn(usize) -> (String, String)| Vec::from_iter((1..=12).map(file));
    let yaml = |n| format!("id: {}\ninput: {:?}\nheld_out: {}\n", id(n), ticket(n), is_held(n));
    let csv =
        |n| format!("{};\"{}\";{}\r\n", id(n), ticket(n), if is_held(n) { "test" } else { "" });
    let test = |n| {
        let metadata = json!({"id": id(n), "held_out": is_held(n)});
        format!("  - vars: {{q: 'file://texts/{n}.txt'}}\n    metadata: {metadata}\n")
    };
    let kinds = [
        (
            "cases = 'evals/a.csv'",
            one("a.csv", format!("\u{feff}id;input;split\r\n{}", each(&csv))),
        ),
        ("cases = 'evals/a.json'", one("a.json", format!("{:#}", json!({"cases": cases()[..12]})))),
        (
            "cases = 'evals/a.yaml'",
            one("a.yaml", each(&|n| format!("- {}", yaml(n).replacen('\n', "\n  ", 2)))),
        ),
        (
            "cases = 'evals/*.jsonl'\nheld-out = 'evals/test.jsonl'",
            [one("dev.jsonl", jsonl(&rows(false))), one("test.jsonl", jsonl(&rows(true)))].concat(),
        ),
        (
            "cases = 'evals/config.yaml'",
            [
                one(
                    "config.yaml",
                    format!("prompts: [a]\nproviders: [echo]\ntests:\n{}", each(&test)),
                ),
                per_case(&|n| (format!("evals/texts/{n}.txt"), ticket(n).to_owned())),
            ]
            .concat(),
        ),
        (
            "cases = 'evals/*/case.yaml'\nfields.attachments = '.'",
            [
                per_case(&|n| (format!("evals/{n}/case.yaml"), yaml(n))),
                per_case(&|n| (format!("evals/{n}/log.txt"), invented(n as u64))),
            ]
            .concat(),
        ),
    ];
    for (policy, files) in kinds {
        let repo = Repo::empty();
        files.iter().for_each(|(name, text)| _ = repo.write(name, text));
        repo.write("heldout.toml", format!("[sets.s]\n{policy}\nrun = 'sh eval.sh'\n"));
        repo.write("eval.sh", HARNESS)
            .write("CODEOWNERS", "* @owner\n")
            .heldout(&["bump"])
            .exits(0);
        let before = repo.heldout(&["export", "--split", "held-out"]).stdout;
        repo.commit("Adopt heldout").branch("change");
        let repo = seal(repo);
        let secrets = [ticket(4), &invented(4)];
        assert_eq!(secrets.map(|text| holders(&repo, text).len()), [0, 0], "{policy}");
        let lines =
            |text: &str| std::collections::BTreeSet::from_iter(text.lines().map(str::to_owned));
        let after = with_key(&repo, &["export", "--split", "held-out"]).stdout;
        assert_eq!(lines(&after), lines(&before), "{policy}");

        repo.heldout(&["run"]).exits(0);
        assert!(!repo.read("../seen").contains(ticket(4)), "{policy}");
        with_key(&repo, &["release", "v1"]).exits(0).never_says(ticket(4));
        let seen = repo.read("../seen");
        assert!(seen.contains(ticket(4)) && !seen.contains("AGE-SECRET-KEY"), "{policy}");
        assert_eq!(holders(&repo, ticket(4)), [""; 0]);

        with_key(&repo, &["retire", "T-004"]).exits(0);
        let back = secrets.map(|text| holders(&repo, text).len());
        assert_eq!(back, [1, usize::from(policy.contains("attachments"))], "{policy}");
        repo.report(&["check", "--key-file", KEY]).finds(&["held-out-share"]);
    }
}

#[test]
fn init_seals_the_split_that_it_draws_and_prints_the_key_once() {
    let repo = Repo::empty();
    let rows = (1..=20).map(|n| json!({"input": ticket(n), "expected": label(n)}));
    repo.write(CASES, jsonl(&Vec::from_iter(rows))).commit("Add cases").branch("change");
    Ran::of(repo.command().args(["init", "--seal"]).env("CI", "true")).exits(2).says("--key-file");
    repo.heldout(&["seal", "--key-file", "key.txt"]).exits(2).says("in the repository");
    let ran = repo.heldout(&["init", "--seal", "--owner", "@acme/evals"]);
    ran.exits(0).says("history still has 5");
    let keys = Vec::from_iter(ran.stdout.lines().filter(|line| line.contains("AGE-SECRET-KEY")));
    assert_eq!((keys.len(), repo.read(CASES).lines().count()), (1, 15));
    assert_eq!(holders(&repo, keys[0]), [""; 0]);
    assert!(repo.read(".github/workflows/heldout.yml").contains("key: ${{ secrets.HELDOUT_KEY }}"));
    repo.write(KEY, keys[0]).heldout(&["init"]).exits(0);
    let held = with_key(&repo, &["export", "--split", "held-out"]).stdout;
    assert_eq!(held.lines().count(), 5);
    repo.report(&["check", "--key-file", KEY]).finds(&[]);
}

#[test]
fn what_cannot_be_sealed_is_left_as_it_is_and_a_copy_that_stays_is_named() {
    let repo = Repo::adopted();
    repo.write(".gitignore", "sealed/\n").heldout(&["seal"]).exits(2).says("git ignores");
    repo.remove(".gitignore").append("heldout.toml", "[sets.lines]\ncases = 'lines.txt'\n");
    repo.write("lines.txt", (1..=9).map(|n| invented(n) + "\n").collect::<String>());
    repo.heldout(&["bump"]).exits(0);
    repo.land().heldout(&["seal"]).exits(2).says("as JSONL").never_says("AGE-SECRET-KEY");
    assert_eq!(repo.git(&["status", "--short"]).trim(), "");

    repo.append("heldout.toml", "[scan]\nexclude = ['old.md']\n").write("old.md", ticket(8));
    repo.heldout(&["seal", "--set", "support"]).exits(0).says("can still be read in `old.md`");
}

#[test]
fn two_branches_add_sealed_cases_with_no_key_and_merge() {
    let repo = sealed();
    repo.append(CASES, &jsonl(&[fresh(1)])).check().finding("version-not-bumped");
    repo.heldout(&["bump"]).exits(0).says("Sealed 1 held-out case").never_says("history");
    repo.commit("Add one").git(&["checkout", "-q", "-b", "other", "main"]);
    let copy = json!({"id": "F-009", "input": ticket(4)});
    repo.write("../fresh.jsonl", jsonl(&[fresh(2), copy]));
    let rotate = ["rotate", "--keep", "--from", "../fresh.jsonl"];
    repo.heldout(&rotate).exits(0).says("copy of `T-004`");
    repo.commit("Add another").try_git(&["merge", "change"]);
    assert_eq!(repo.git(&["diff", "--name-only", "--diff-filter=U"]).trim(), "heldout.lock");
    repo.heldout(&["bump"]).exits(0);
    repo.commit("Merge").report(&["check", "--key-file", KEY]).finds(&[]);
    assert_eq!([1, 2].map(|seed| holders(&repo, &invented(seed)).len()), [0, 0]);

    // The cases that history has in the clear go first.
    repo.land().write("../fresh.jsonl", jsonl(&[fresh(3), fresh(4)]));
    with_key(&repo, &["rotate", "--from", "../fresh.jsonl"]).exits(0).says("Retired `T-004`");
    with_key(&repo, &["export", "--split", "held-out"]).says(&invented(1)).says(&invented(4));
}

#[test]
fn a_case_that_an_interruption_left_in_both_places_counts_once() {
    let repo = sealed();
    repo.write(CASES, jsonl(&cases())).remove(&sealed_file(&repo, "T-008"));
    assert_says(repo.check().finding("version-not-bumped"), "not sealed yet");
    repo.heldout(&["seal"]).exits(0);
    assert_eq!(repo.git(&["diff", "--name-only", CASES, "heldout.lock"]).trim(), "");
    repo.report(&["check", "--key-file", KEY]).finds(&[]);

    with_key(&repo, &["retire", "T-004"]).exits(0);
    let lock = repo.read("heldout.lock");
    repo.git(&["checkout", FOLDER, "heldout.lock"]);
    repo.heldout(&["bump"]).exits(0);
    assert_eq!(repo.read("heldout.lock"), lock);
    assert_eq!(holders(&repo, "heldout_sealed").len(), 4);
}

#[test]
fn a_wrong_key_and_a_changed_or_swapped_file_are_named() {
    let (repo, stranger) = (sealed(), sealed());
    let key = stranger.outside("key.txt").display().to_string();
    repo.heldout(&["check", "--key-file", &key]).exits(2).says(".sealed: the key does not open");
    let cut = repo.read(KEY)[..60].to_owned();
    Ran::of(repo.command().arg("check").env("HELDOUT_KEY", &cut)).exits(2).never_says(&cut);
    repo.heldout(&["check", "--key-file", &cut]).exits(2).never_says(&cut);

    let [one, other] = ["T-004", "T-008"].map(|id| sealed_file(&repo, id));
    let name = one.rsplit('/').next().unwrap();
    let read = |file| serde_json::from_str::<Value>(&repo.read(file)).unwrap();
    let (own, others) = (read(&one), read(&other));
    for (keys, needs_key) in [(&["age"][..], false), (&["id"], true), (&["fingerprint"], true)] {
        let mut changed = own.clone();
        keys.iter().for_each(|key| changed[key] = others[key].clone());
        repo.write(&one, changed.to_string());
        let ran = if needs_key { with_key(&repo, &["check"]) } else { repo.heldout(&["check"]) };
        ran.exits(2).says(&format!("{name}: this sealed file was changed"));
    }
    repo.write(&one, r#"{"heldout_sealed": 2}"#).heldout(&["check"]).exits(2).says("Upgrade");
    repo.remove(&one).check().finding("version-not-bumped");
}

#[test]
fn a_sealed_file_cannot_write_outside_the_repositorys_files() {
    let repo = sealed();
    let file = sealed_file(&repo, "T-004");
    let recipients = Recipients::parse("", &repo.read("evals/sealed/recipients.txt")).unwrap();
    sealed::Key::give(&repo.read(KEY), "");
    let key = sealed::Key::given().unwrap().unwrap();
    let case =
        sealed::unlock(&sealed::parse(&file, repo.read(&file).as_bytes()).unwrap(), key).unwrap();
    for name in ["../planted", ".git/planted"] {
        let files = vec![(name.to_owned(), b"text".to_vec())];
        let original = Original { files, ..case.original().unwrap().clone() };
        repo.write(&file, Envelope::new(&case, original, &recipients).unwrap().to_bytes().unwrap());
        with_key(&repo, &["retire", "T-004"]).exits(2).says("does not write it");
        assert!(!repo.path(name).exists());
    }
}

#[test]
fn a_new_key_replaces_the_old_one_and_recipients_can_be_added() {
    let (repo, colleague) = (sealed(), sealed());
    repo.heldout(&["seal", "--rekey"]).exits(2).says("needs the present key");
    let (lock, one) = (repo.read("heldout.lock"), sealed_file(&repo, "T-004"));
    with_key(&repo, &["seal", "--rekey", "--key-file", "../new.txt"]).exits(0);
    with_key(&repo, &["check"]).exits(2).says("does not open");
    // As if it had been interrupted.
    repo.git(&["checkout", &one]);
    with_key(&repo, &["seal", "--rekey"]).exits(0).says("Sealed 1 case");
    repo.report(&["check", "--key-file", "../new.txt"]).finds(&["policy-loosened"]);

    let recipients = format!("{FOLDER}/recipients.txt");
    repo.land().append(&recipients, &colleague.read(&recipients));
    repo.heldout(&["seal", "--rekey", "--key-file", "../new.txt"]).exits(0).says("Sealed 5 cases");
    for key in [repo.outside("new.txt"), colleague.outside("key.txt")] {
        let export = ["export", "--split", "held-out", "--key-file", key.to_str().unwrap()];
        repo.heldout(&export).exits(0).says(ticket(4));
    }
    assert_eq!(repo.read("heldout.lock"), lock);
}

#[test]
fn pull_keeps_sealed_cases_out_of_the_snapshot() {
    let repo = Repo::empty();
    let mut rows = cases();
    repo.write("../service.jsonl", jsonl(&rows));
    repo.heldout(&["init", "--pull", "cat ../service.jsonl", "--seal", "--key-file", KEY]).exits(0);
    repo.commit("Adopt heldout").branch("change").heldout(&["pull", "--check"]).exits(0);
    rows[3]["expected"] = "other".into();
    rows[7] = fresh(1);
    repo.write("../service.jsonl", jsonl(&rows)).heldout(&["pull", "--check"]).exits(1);
    repo.heldout(&["pull"]).exits(0).says("Sealed 2 held-out cases");
    repo.heldout(&["pull", "--check"]).exits(0);
    assert_eq!([ticket(4), &invented(1)].map(|text| holders(&repo, text).len()), [0, 0]);
    let held = with_key(&repo, &["export", "--split", "held-out"]);
    held.says("other").says(&invented(1)).never_says(ticket(8));
}

#[test]
fn a_sealed_case_that_is_taken_out_of_the_code_survives_a_pull() {
    let (repo, mut rows) = (Repo::empty(), cases());
    repo.write("cases.py", jsonl(&rows));
    let init =
        ["init", "--pull", "cat cases.py", "--pull-from", "cases.py", "--seal", "--key-file", KEY];
    repo.heldout(&init).exits(0).says("Take them out of there");
    rows.retain(|row| row["split"] == "dev");
    repo.write("cases.py", jsonl(&rows)).heldout(&["pull"]).exits(0);
    assert_eq!(repo.check().set()["cases"]["held-out"], 5);
    with_key(&repo, &["export", "--split", "held-out"]).says(ticket(8));

    with_key(&repo, &["retire", "T-008"]).exits(0);
    repo.write("cases.py", jsonl(&rows[1..])).heldout(&["pull"]).exits(0);
    repo.heldout(&["export", "--split", "regression"]).says(ticket(8));
    repo.heldout(&["pull", "--check"]).exits(0);
}

#[test]
fn format_1_still_opens() {
    let repo = Repo::empty();
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/sealed-1");
    for file in WalkDir::new(&fixture).into_iter().flatten().filter(|it| it.path().is_file()) {
        let name = file.path().strip_prefix(&fixture).unwrap().to_str().unwrap();
        repo.write(name, std::fs::read(file.path()).unwrap());
    }
    repo.heldout(&["bump"]).exits(0).says("up to date");
    let export = repo.heldout(&["export", "--split", "held-out", "--key-file", "test-key.txt"]);
    export.exits(0).says("Why does the export stop at row 1,000?");
}

#[test]
fn an_agents_hook_never_uses_the_key() {
    let repo = sealed();
    repo.append(PROMPT, ticket(4)).write("../turn.json", "{}");
    let (key, turn) = (repo.read(KEY), std::fs::File::open(repo.outside("turn.json")).unwrap());
    let ran = Ran::of(repo.command().arg("hook").env("HELDOUT_KEY", key).stdin(turn));
    assert_eq!((ran.code, &*ran.stdout, &*ran.stderr), (Some(0), "", ""));
}

#[test]
fn results_that_have_sealed_cases_are_read_without_the_key() {
    let repo = sealed();
    let row = |n| json!({"input": ticket(n), "pass": n > 2});
    repo.write("../all.jsonl", jsonl(&Vec::from_iter((1..=20).map(row))));
    let report = repo.report(&["compare", "../all.jsonl", "../all.jsonl"]);
    assert_eq!(report.finds(&["held-out-run"]).set()["scores"][0]["cases"], 15);
}

#[test]
fn an_attachment_stays_while_another_set_needs_it() {
    let case = |n, held_out| json!({"input": invented(n), "log": "log.txt", "held_out": held_out});
    let open = |n| json!({"input": invented(n)});
    let set = |name| format!("[sets.{name}]\ncases = '{name}.jsonl'\nfields.attachments = 'log'\n");
    for (args, stays) in [(&["--set", "a"][..], true), (&[], false)] {
        let repo = Repo::empty();
        repo.write("heldout.toml", set("a") + &set("b")).write("log.txt", "Started.");
        repo.write("a.jsonl", jsonl(&[open(1), case(2, true)]));
        repo.write("b.jsonl", jsonl(&[open(3), case(4, true)])).heldout(&["bump"]).exits(0);
        repo.heldout(&[&["seal", "--key-file", KEY], args].concat()).exits(0);
        assert_eq!(repo.path("log.txt").exists(), stays);
        repo.heldout(&["bump"]).says("up to date");
    }
}

#[cfg(unix)]
#[test]
fn attachments_that_an_interruption_left_in_the_clear_go_at_the_next_bump() {
    for (next, stays) in [(&["bump"][..], false), (&["retire", "T-004", "--key-file", KEY], true)] {
        let (repo, mut rows) = (Repo::empty(), cases());
        rows[3]["log"] = "log.txt".into();
        rows[18]["notes"] = "long ".repeat(20_000).into();
        repo.write("heldout.toml", "[sets.s]\ncases = '*.jsonl'\nfields.attachments = 'log'\n");
        repo.write("a.jsonl", jsonl(&rows[..10])).write("b.jsonl", jsonl(&rows[10..]));
        repo.write("log.txt", "Started.").heldout(&["bump"]).exits(0);

        // The limit on a file's size kills it between the two case files.
        let seal = format!("ulimit -f 40; exec $0 seal --key-file {KEY}");
        Ran::of(isolated("sh", &repo.root()).args(["-c", &seal, env!("CARGO_BIN_EXE_heldout")]));
        assert!(!repo.read("a.jsonl").contains("log.txt") && repo.path("log.txt").exists());
        repo.heldout(next).exits(0);
        assert_eq!(repo.path("log.txt").exists(), stays);
    }
}
