//! The shape of the source, held to what lib.rs says of it.

use std::path::Path;

use walkdir::WalkDir;

fn source() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
}

#[test]
fn a_module_imports_only_those_above_it() {
    let lib = std::fs::read_to_string(source().join("lib.rs")).unwrap();
    let declared = lib.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let order: Vec<_> = declared.collect();
    let rank = |module: &str| order.iter().position(|name| *name == module);
    for file in
        WalkDir::new(source()).into_iter().map(Result::unwrap).filter(|f| f.file_type().is_file())
    {
        let top = file.path().strip_prefix(source()).unwrap().iter().next().unwrap();
        let own = top.to_str().unwrap().trim_end_matches(".rs");
        let text = std::fs::read_to_string(file.path()).unwrap();
        for path in text.split("crate::").skip(1) {
            let imports = match path.strip_prefix('{') {
                Some(list) => list[..list.find('}').unwrap()].split(',').collect(),
                None => vec![path],
            };
            for import in imports {
                let used =
                    import.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                // Rules and outputs meet only in the report.
                let is_apart = own == "output" && ["rules", "judge", "facts"].contains(&used);
                assert!(
                    rank(used) <= rank(own) && !is_apart,
                    "{} imports {used}",
                    file.path().display()
                );
            }
        }
    }
}

#[test]
fn every_rule_file_is_registered() {
    let files = std::fs::read_dir(source().join("rules")).unwrap().map(|file| file.unwrap().path());
    let rules = files
        .filter(|file| std::fs::read_to_string(file).unwrap().contains("pub const RULE: Rule"));
    let mut ids: Vec<_> =
        rules.map(|file| file.file_stem().unwrap().to_str().unwrap().replace('_', "-")).collect();
    let mut registered: Vec<_> = heldout::rules::RULES.iter().map(|rule| rule.id).collect();
    ids.sort();
    registered.sort_unstable();
    assert_eq!(ids, registered);
}
