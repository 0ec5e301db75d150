//! Cases that are kept in code or in a service.

use serde_json::json;

use crate::support::*;

const CODE: &str = "evals/cases.sh";
const SNAPSHOT: &str = "evals/snapshot.jsonl";

fn definition(seed: u64) -> String {
    format!(
        "echo '{}'\n",
        json!({"ask": invented(seed), "want": "a", "id": format!("K-{seed:03}")})
    )
}

fn adopted() -> Repo {
    let repo = Repo::empty();
    repo.write(CODE, (0..20).rev().map(definition).collect::<String>()).write(PROMPT, "Answer.\n");
    let ran = repo.heldout(&[
        "init",
        "--owner",
        "@a",
        "--pull",
        "sh evals/cases.sh",
        "--pull-from",
        CODE,
    ]);
    ran.exits(0).says("held out 5").says("`ask` as input").says("check` passes");
    repo.commit("Adopt").branch("change");
    repo
}

#[test]
fn a_change_to_the_code_blocks_until_it_is_pulled() {
    let repo = adopted();
    assert!(repo.read(SNAPSHOT).starts_with(r#"{"id": "K-000", "ask""#));
    repo.heldout(&["pull", "--check"]).exits(0);
    for (addition, version) in [("# Only a comment.\n".to_owned(), 1), (definition(20), 2)] {
        repo.append(CODE, &addition).heldout(&["bump"]).exits(0);
        assert_says(repo.check().finding("version-not-bumped"), "`heldout pull`");
        repo.heldout(&["pull", "--check"]).exits(1).says("out of date").never_says("no reason");
        repo.heldout(&["pull"]).exits(0);
        assert_eq!(repo.check().finds(&[]).set()["version"], version);
    }
    repo.commit("Pull").heldout(&["pull"]).exits(0);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_definition_is_no_leak_but_a_second_copy_is() {
    let repo = adopted();
    let exported = repo.heldout(&["export", "--split", "held-out"]).stdout;
    let held = (0..20).map(invented).find(|input| exported.contains(input)).unwrap();
    assert_eq!(repo.check().finds(&[]).set()["shown"], json!([]));
    repo.append(CODE, &format!("PROMPT='For example: {held}'\n")).heldout(&["pull"]).exits(0);
    assert_eq!(repo.check().finds(&["leak-exact"]).finding("leak-exact")["line"], 21);
}

#[test]
fn a_command_that_fails_or_prints_no_case_changes_nothing() {
    let repo = adopted();
    let (code, before) = (repo.read(CODE), [repo.read(SNAPSHOT), repo.read("heldout.lock")]);
    let page = json!({"data": [{"ask": "a"}], "meta": {"totalPages": 2}});
    for (script, says) in [
        (format!("{code}echo no key >&2; exit 3"), "no key"),
        (format!("{}exit 3", code.replace("'\n", "' >&2\n")), "withheld"),
        ("echo '[]'".to_owned(), "no case"),
        (format!("echo Loading\n{code}"), "not valid JSON"),
        (format!("echo '{page}'"), "only some pages"),
        ("echo '{\"other\": 1}'".to_owned(), "`fields.input`"),
    ] {
        let ran = repo.write(CODE, script).heldout(&["pull"]);
        (0..20).fold(ran.exits(2).says(says), |ran, seed| ran.never_says(&invented(seed)));
        assert_eq!([repo.read(SNAPSHOT), repo.read("heldout.lock")], before);
    }
}

#[test]
fn a_services_pages_give_the_same_snapshot_in_any_order_and_on_any_day() {
    let repo = Repo::empty();
    repo.write(
        "heldout.toml",
        "[sets.s]\ncases = 'e/s.yaml'\npull = 'cat ../pages'\nignore-fields = ['updatedAt']\n",
    );
    repo.heldout(&["check"]).exits(2).says("Run `heldout pull`");
    let serve = |day: u32, pages: [u64; 2]| {
        let item = |n: u64| {
            let status = if n == 3 { "ARCHIVED" } else { "ACTIVE" };
            json!({"id": n, "input": invented(n), "status": status, "updatedAt": day, "metadata": {"updatedAt": day}})
        };
        let page = |n| json!({"data": Vec::from_iter((10 * n..10 * n + 10).map(item)), "meta": {"totalPages": 2}});
        std::fs::write(repo.outside("pages"), jsonl(&pages.map(page))).unwrap();
    };
    serve(1, [0, 1]);
    repo.heldout(&["pull"]).exits(0).says("Pulled 19 cases");
    assert!(
        !repo.read("e/s.yaml").contains("updatedAt")
            && !repo.read("e/s.yaml").contains(&invented(3))
    );
    serve(2, [1, 0]);
    repo.heldout(&["pull", "--check"]).exits(0);
    serve(2, [1, 2]);
    repo.heldout(&["pull", "--check"]).exits(1);
}

#[test]
fn adding_to_pull_from_cannot_hide_a_copy() {
    let repo = adopted();
    repo.append(PROMPT, &repo.read(CODE)).replace(
        "heldout.toml",
        "pull-from = [",
        "pull-from = ['prompts', ",
    );
    repo.heldout(&["pull"]).exits(0);
    let report = repo.check();
    assert_says(report.finding("policy-loosened"), "to `pull-from`");
    assert_eq!(report.finding("leak-exact")["file"], PROMPT);
}

#[test]
fn init_prints_the_recipe_for_where_the_cases_are() {
    for (file, text, says) in [
        (
            "evals/a.eval.ts",
            "import { evalite } from 'evalite';\nevalite('a', {})",
            "--pull-from evals/a.eval.ts",
        ),
        (
            "evals/test_a.py",
            "@pytest.mark.parametrize('input,expected', [])",
            "pytest_collection_finish",
        ),
        ("evals/run.py", "import app\nCASES = [\n{'question': 'a'}]", "runpy"),
        (
            "tests/run.py",
            "from langfuse import get_client\nget_client().get_dataset('a')",
            "Langfuse",
        ),
    ] {
        let repo = Repo::empty();
        repo.write(file, text).heldout(&["init"]).exits(2).says(says).says("heldout init --pull ");
        assert!(!repo.path("heldout.toml").exists());
        repo.heldout(&["init", "--owner", "@a", "--seal"]).exits(2).says(" --seal --owner @a\n");
    }
}

#[test]
fn a_case_that_the_source_holds_out_stays_retired() {
    let repo = Repo::empty();
    let print =
        |rows: &[serde_json::Value]| std::fs::write(repo.outside("cases"), jsonl(rows)).unwrap();
    print(&cases());
    repo.heldout(&["init", "--owner", "@a", "--pull", "cat ../cases"]).exits(0);
    repo.commit("Adopt").branch("change").heldout(&["retire", "T-004"]).exits(0);
    repo.heldout(&["pull", "--check"]).exits(0);
    print(&cases()[1..]);
    repo.heldout(&["pull"]).exits(0);
    let counts = json!({"dev": 14, "held-out": 4, "regression": 1});
    assert_eq!(repo.check().finds(&[]).set()["cases"], counts);
}

#[test]
fn a_change_to_the_code_is_not_blamed_on_the_base() {
    let repo = adopted();
    let report = repo.append(CODE, &definition(20)).check();
    assert_eq!(report.finding("version-not-bumped")["new"], true);
}

#[test]
fn cases_that_were_rotated_in_outlive_a_pull() {
    for seal in [&[][..], &["--seal", "--key-file", "../key"]] {
        let repo = Repo::empty();
        let fresh = json!({"id": "F-001", "input": invented(1), "split": "held-out"});
        let held_out = || repo.check().set()["cases"]["held-out"].clone();
        repo.write("../service", jsonl(&cases())).write("../fresh.jsonl", format!("{fresh}\n"));
        repo.heldout(&[&["init", "--pull", "cat ../service"], seal].concat()).exits(0);
        repo.commit("Adopt").branch("change");
        repo.heldout(&["rotate", "--keep", "--from", "../fresh.jsonl"]).exits(0);
        repo.heldout(&["pull", "--check"]).exits(0);
        repo.write("../service", jsonl(&cases()[1..]))
            .heldout(&["pull"])
            .exits(0)
            .says("Kept `F-001`");
        assert_eq!(held_out(), 6);

        // Once the source has had the case, it can take it away.
        repo.append("../service", &format!("{fresh}\n")).heldout(&["pull"]).exits(0);
        assert_eq!(held_out(), 6);
        repo.write("../service", jsonl(&cases()[1..])).heldout(&["pull"]).exits(0);
        assert_eq!(held_out(), 5);
    }
}

#[test]
fn a_set_can_be_sealed_after_it_was_adopted() {
    let repo = adopted();
    let check = || repo.report(&["check", "--key-file", "../key"]);
    repo.heldout(&["seal", "--key-file", "../key"]).exits(0);
    assert_says(check().finding("leak-exact"), "Take the sealed case out of the code");
    let open = (0..20).filter(|seed| repo.read(SNAPSHOT).contains(&invented(*seed)));
    repo.write(CODE, open.map(definition).collect::<String>()).heldout(&["pull"]).exits(0);
    assert_eq!(check().finds(&["no-owner"]).set()["cases"]["held-out"], 5);
}

#[test]
fn defining_a_case_is_not_tuning_on_it() {
    let repo = adopted();
    let ran = repo.append(CODE, &String::from_iter((20..24).map(definition))).heldout(&["pull"]);
    ran.exits(0).says("1 held out").never_says("If you tuned");
}

#[test]
fn the_code_may_move_and_grow_a_second_file() {
    let repo = adopted();
    repo.write("evals/a.sh", repo.read(CODE)).remove(CODE);
    repo.write("evals/b.sh", String::from_iter((20..28).map(definition)));
    repo.replace("heldout.toml", "sh evals/cases.sh", "sh evals/a.sh; sh evals/b.sh");
    repo.replace("heldout.toml", "[\"evals/cases.sh\"", "['evals/a.sh', 'evals/b.sh'");
    repo.heldout(&["pull"]).exits(0).says("2 held out");
    repo.heldout(&["check"]).exits(0).says("adds `evals/b.sh` to `pull-from`");
}

#[test]
fn a_services_cases_are_defined_in_no_file() {
    let repo = Repo::empty();
    repo.write("../service", jsonl(&cases()));
    repo.heldout(&["init", "--pull", "cat ../service"]).exits(0);
    repo.commit("Adopt").branch("change").write(PROMPT, ticket(4));
    repo.replace("heldout.toml", "pull =", "pull-from = 'prompts'\npull =")
        .heldout(&["pull"])
        .exits(0);
    assert_eq!(repo.check().finding("leak-exact")["file"], PROMPT);
}
