//! Recognizes cases that are kept in code or in a service, and gives the recipe for `pull`.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::candidate::patterns_of;
use super::hints::{self, has_word};
use crate::repo::{EntryKind, Tree};
use crate::text::paths::own_name;
use crate::text::{code, shell_word, some_of};

/// A place where teams keep cases, and how to print them from there.
struct Recipe {
    place: &'static str,
    /// A file that uses it has one word of each list.
    signs: &'static [&'static [&'static str]],
    /// The name to save the script under, and its text.
    script: (&'static str, &'static str),
    /// `{files}` stands for the files that define the cases. Without it, they are in a service.
    command: &'static str,
    what_to_fill_in: &'static str,
}

const FIELDS: &[&str] =
    &["expected", "ground_truth", "reference", "\"question\"", "'question'", "LLMTestCase"];

/// A service comes first, as its cases are the ones that run.
const RECIPES: &[Recipe] = &[
    Recipe {
        place: "Langfuse",
        signs: &[&["langfuse"], &["get_dataset(", "getDataset(", "dataset.get("]],
        script: ("print_cases.py", include_str!("recipes/from_langfuse.py")),
        command: "python print_cases.py DATASET",
        what_to_fill_in: "DATASET is the dataset's name.",
    },
    Recipe {
        place: "LangSmith",
        signs: &[
            &["langsmith"],
            &["list_examples(", "listExamples(", "read_dataset(", "evaluate("],
        ],
        script: ("print_cases.py", include_str!("recipes/from_langsmith.py")),
        command: "python print_cases.py DATASET",
        what_to_fill_in: "DATASET is the dataset's name.",
    },
    Recipe {
        place: "Braintrust",
        signs: &[&["braintrust"], &["init_dataset(", "initDataset("]],
        script: ("print_cases.py", include_str!("recipes/from_braintrust.py")),
        command: "python print_cases.py PROJECT DATASET",
        what_to_fill_in: "PROJECT and DATASET are their names.",
    },
    Recipe {
        place: "MLflow",
        signs: &[&["mlflow"], &["genai.datasets", "get_dataset("]],
        script: ("print_cases.py", include_str!("recipes/from_mlflow.py")),
        command: "python print_cases.py DATASET",
        what_to_fill_in: "DATASET is the dataset's id.",
    },
    Recipe {
        place: "TypeScript",
        signs: &[&["vitest-evals", "evalite"], &["describeEval(", "evalite("]],
        script: ("print-cases.test.ts", include_str!("recipes/from_vitest.ts")),
        command: "export CASES=$(mktemp) && npx vitest run print-cases >&2 && cat $CASES && rm $CASES",
        what_to_fill_in: "Put it in a folder above the evals, where Vitest finds tests.",
    },
    Recipe {
        place: "pytest's parameters",
        signs: &[&["mark.parametrize"], FIELDS],
        script: ("print_cases.py", include_str!("recipes/from_pytest.py")),
        command: "python print_cases.py {files}",
        what_to_fill_in: "Name only the tests whose parameters are cases.",
    },
    Recipe {
        place: "Python",
        signs: &[&["import "], &["= [\n", "=[\n", "= [\r"], FIELDS],
        script: ("print_cases.py", include_str!("recipes/from_list.py")),
        command: "python print_cases.py LIST {files}",
        what_to_fill_in: "LIST is the name of the list of cases.",
    },
    Recipe {
        place: "TypeScript",
        signs: &[&["export ", "const "], &["= [\n", "= [\r", ": [\n"], FIELDS],
        script: ("print-cases.ts", include_str!("recipes/from_array.ts")),
        command: "npx tsx print-cases.ts LIST {files}",
        what_to_fill_in: "LIST is the name under which the list of cases is exported.",
    },
];

/// Where the cases seem to be, and the steps to adopt them. Code that names one of the `refused`
/// files has its cases there.
pub fn recipe(tree: &Tree, refused: &[&str]) -> Option<String> {
    let is_eval = |name: &str| {
        hints::is_about_evals(name) || has_word(name, &["test", "experiment", "dataset"])
    };
    let code_files = tree.entries().par_iter().filter(|entry| {
        entry.kind == EntryKind::File && hints::is_code(&entry.name) && is_eval(&entry.name)
    });
    let uses: Vec<_> = code_files
        .filter_map(|entry| {
            let text = String::from_utf8(tree.read(entry).ok()?).ok()?;
            let has_own_cases = hints::is_about_evals(&entry.name)
                && !refused.iter().any(|file| text.contains(own_name(file)));
            let is_used = |recipe: &Recipe| {
                let is_generic = recipe.command.contains("{files}");
                let is_its_language =
                    entry.name.ends_with(".py") == recipe.script.0.ends_with(".py");
                // Any unit test has parameters and expected values.
                (!is_generic || (is_its_language && has_own_cases))
                    && recipe.signs.iter().all(|words| words.iter().any(|word| text.contains(word)))
            };
            Some((RECIPES.iter().position(is_used)?, entry.name.clone()))
        })
        .collect();
    let first = uses.iter().map(|(recipe, _)| *recipe).min()?;
    let files: BTreeSet<_> = uses.into_iter().filter(|it| it.0 == first).map(|it| it.1).collect();
    Some(RECIPES[first].text(tree, &Vec::from_iter(files)))
}

impl Recipe {
    fn text(&self, tree: &Tree, files: &[String]) -> String {
        let words = |names: &[String]| Vec::from_iter(names.iter().map(|name| shell_word(name)));
        let command = self.command.replace("{files}", &words(files).join(" "));
        let is_service = self.command.ends_with("DATASET");
        let defined_in = if is_service { Vec::new() } else { words(&patterns_of(tree, files)) };
        let options: String =
            defined_in.iter().map(|files| format!(" --pull-from {files}")).collect();
        format!(
            "The cases seem to be in {}: see {}. heldout keeps a snapshot of such cases. Save this \
             as {}:\n\n{}\nThen run this, and `heldout pull` whenever they change. {}\n\n\
             heldout init --pull {}{options}",
            self.place,
            some_of(files, 3),
            code(self.script.0),
            self.script.1,
            self.what_to_fill_in,
            shell_word(&command),
        )
    }
}
