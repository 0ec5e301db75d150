//! What promptfoo's `file://` and `$ref` bring into a case or a grader.

use anyhow::{Context, Result, anyhow, ensure};
use foldhash::HashMap;

use super::{GRADERS, Open, default_test, pieces};
use crate::evalset::hash;
use crate::formats::{self, Value, limits};
use crate::text::{code, paths};

pub const SCHEME: &str = "file://";
const SCRIPTS: [&str; 9] = ["js", "cjs", "mjs", "ts", "cts", "mts", "py", "rb", "go"];

/// What a `file://` reference is part of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    /// A variable, which becomes the file's text.
    Variable,
    /// An assertion or any other setting, which becomes the file's digest.
    Setting,
}

/// A file that a reference names, and that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {0}, which it refers to")]
struct Missing(String);

pub(super) struct Grader {
    pub digest: Option<hash::Digest>,
    /// The files that it was read from, where those hold a part of the system too.
    pub mixed_files: Vec<String>,
}

pub(super) struct References<'a> {
    open: Open<'a>,
    budget: limits::Budget,
    /// The value of each reference and its files, since many cases share a file.
    known: HashMap<(String, String, Usage), (Value, Vec<String>)>,
    /// The files that were referred to since [`Self::take_used`].
    used: Vec<String>,
    pub case_files: Vec<String>,
    pub grader_files: Vec<String>,
    /// The document in each file that a `$ref` has led to.
    documents: HashMap<String, Value>,
}

impl<'a> References<'a> {
    pub fn new(open: Open<'a>) -> Self {
        let (known, used, case_files, grader_files, documents) = Default::default();
        let budget = limits::Budget::for_file(limits::FILE_BYTES);
        Self { open, budget, known, used, case_files, grader_files, documents }
    }

    /// The files other than scripts that were referred to since the last call.
    pub fn take_used(&mut self) -> Vec<String> {
        self.used.drain(..).filter(|file| !is_script(file)).collect()
    }

    /// The files that a path or glob names. promptfoo looks beside its config, which for a file
    /// of tests is in the same folder or one above it.
    pub fn open(&self, from: &str, path: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let mut first_error = None;
        for candidate in candidates(from, path) {
            match self.open.matching(&candidate) {
                Ok(files) if !files.is_empty() => return Ok(files),
                Ok(_) => {}
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        let cause = first_error.unwrap_or_else(|| anyhow!("Add the file, or correct the path"));
        Err(cause.context(Missing(code(path))))
    }

    /// Replaces each reference in a test: in a variable with the file's text, and elsewhere
    /// with its digest. No path is left, so moving a file changes nothing.
    pub fn resolve_test(&mut self, config: &str, file: &str, test: &mut Value) -> Result<()> {
        // The path may well be a case's text, so it is not quoted.
        self.resolve_fields(config, file, test).map_err(|error| match error.is::<Missing>() {
            true => anyhow!(
                "cannot read a file that this test names with `file://` or in `vars`. Commit it, \
                 or correct the path: it cannot lead outside the repository"
            ),
            false => error,
        })
    }

    fn resolve_fields(&mut self, from: &str, file: &str, test: &mut Value) -> Result<()> {
        self.dereference(file, test, 0)?;
        let Value::Object(fields) = test else { return Ok(()) };
        let is_table = !fields.iter().any(|(name, _)| name == "vars" || name == "assert");
        for (name, value) in fields {
            if name == "vars" {
                // Unlike any other path, this one starts at the file of tests.
                self.load_variables(file, value).or_else(|_| self.load_variables(from, value))?;
            }
            let is_variable = name == "vars" || (is_table && !name.starts_with("__"));
            self.resolve(from, value, if is_variable { Usage::Variable } else { Usage::Setting })?;
        }
        Ok(())
    }

    /// The digest of a config's `defaultTest` or the like, with the files that it refers to.
    /// Nothing, where none of it grades.
    pub fn grader(&mut self, from: &str, key: &str, mut value: Value) -> Result<Grader> {
        self.dereference(from, &mut value, 0)?;
        let mut files = Vec::new();
        if let Some(path) = value.scalar().and_then(|text| text.strip_prefix(SCHEME)) {
            (files, value) = self.load(from, path)?;
        }
        let system = match key {
            default_test::KEY => default_test::take_system(&mut value),
            _ => Vec::new(),
        };
        let is_mixed = !system.is_empty();
        if !is_mixed {
            self.grader_files.append(&mut files);
        }
        self.resolve(from, &mut value, Usage::Setting)?;
        let digest =
            (!is_mixed || !value.is_empty()).then(|| hash::of_file(&hash::canonical(&value)));
        Ok(Grader { digest, mixed_files: files })
    }

    /// Replaces each `$ref` with what it points to. One that points to nothing is left as it is:
    /// a JSON Schema has its own.
    fn dereference(&mut self, file: &str, value: &mut Value, depth: usize) -> Result<()> {
        ensure!(depth <= limits::DEPTH, "a `$ref` leads back to itself. Write the value out");
        if let Some((path, pointer)) = pointer_of(value) {
            let first = keys(pointer).next().unwrap_or_default();
            // These are hashed as graders.
            if path.is_empty() && depth == 0 && GRADERS.contains(&first.as_str()) {
                return Ok(());
            }
            ensure!(
                !path.is_empty()
                    || depth > 0
                    || (first != "tests" && first.parse::<usize>().is_err()),
                "a `$ref` points into another test, which a run may leave out. Move what they \
                 share to `assertionTemplates`"
            );
            let target = self.document(file, path)?;
            if let Some(mut found) = pointed_at(&self.documents[&target], pointer).cloned() {
                let size = found.leaves().iter().map(|text| text.len() + size_of::<Value>()).sum();
                self.budget.spend(size).map_err(anyhow::Error::msg).context("with its `$ref`s")?;
                self.dereference(&target, &mut found, depth + 1)?;
                let beside = value.fields().iter().filter(|(key, _)| key != "$ref");
                if let Value::Object(fields) = &mut found {
                    fields.retain(|(key, _)| value.get(key).is_none());
                    fields.extend(beside.cloned());
                }
                *value = found;
                return Ok(());
            }
        }
        value.children_mut().try_for_each(|it| self.dereference(file, it, depth))
    }

    /// Loads the file at a path, or with no path `from` itself, and returns its name.
    fn document(&mut self, from: &str, path: &str) -> Result<String> {
        let own = paths::own_name(from);
        let path = if path.is_empty() { own } else { path.strip_prefix(SCHEME).unwrap_or(path) };
        if let Some(known) =
            candidates(from, path).next().filter(|it| self.documents.contains_key(it))
        {
            return Ok(known);
        }
        let (name, bytes) = self.open(from, path)?.swap_remove(0);
        if !self.documents.contains_key(&name) {
            let document = pieces::document(&name, &formats::decode(&bytes)).map(|it| it.value);
            // JSONL and CSV have nothing for a `$ref` of their own to point to.
            let document = if name == from { document.unwrap_or_default() } else { document? };
            self.documents.insert(name.clone(), document);
            self.grader_files.extend((name != from).then(|| name.clone()));
        }
        Ok(name)
    }

    /// `vars` can be the path of a file of variables, or a list of such paths.
    fn load_variables(&mut self, from: &str, variables: &mut Value) -> Result<()> {
        if !variables.fields().is_empty() || variables.is_empty() {
            return Ok(());
        }
        let mut fields = Vec::new();
        for path in variables.leaves() {
            let (files, loaded) = self.load(from, path.strip_prefix(SCHEME).unwrap_or(path))?;
            self.used.extend_from_slice(&files);
            self.case_files.extend(files);
            fields.extend_from_slice(loaded.fields());
        }
        *variables = Value::Object(fields);
        Ok(())
    }

    /// The names of the JSON or YAML files at a path, and their fields as one object.
    fn load(&self, from: &str, path: &str) -> Result<(Vec<String>, Value)> {
        let (mut files, mut fields) = (Vec::new(), Vec::new());
        for (file, bytes) in self.open(from, path)? {
            formats::for_each_record(&file, &bytes, |record| {
                fields.extend_from_slice(record.value.fields());
                Ok(())
            })?;
            files.push(file);
        }
        Ok((files, Value::Object(fields)))
    }

    fn resolve(&mut self, from: &str, value: &mut Value, usage: Usage) -> Result<()> {
        let Value::Text(text) = value else {
            return value.children_mut().try_for_each(|it| self.resolve(from, it, usage));
        };
        let Some((before, path)) = split_reference(text, usage) else {
            return Ok(());
        };
        let key = (from.to_owned(), text.clone(), usage);
        if !self.known.contains_key(&key) {
            let resolved = self.contents(from, before, path, usage)?;
            self.known.insert(key.clone(), resolved);
        }
        let (resolved, files) = &self.known[&key];
        self.used.extend_from_slice(files);
        let size = resolved.leaves().iter().map(|text| text.len()).sum();
        self.budget.spend(size).map_err(anyhow::Error::msg).context("with its files")?;
        *value = resolved.clone();
        Ok(())
    }

    fn contents(
        &mut self,
        from: &str,
        before: &str,
        path: &str,
        usage: Usage,
    ) -> Result<(Value, Vec<String>)> {
        let (path, function) = split_function(path);
        let (mut values, mut files) = (Vec::new(), Vec::new());
        for (file, bytes) in self.open(from, path)? {
            files.push(file.clone());
            let text =
                (usage == Usage::Variable && !is_script(&file)).then(|| formats::decode(&bytes));
            if let Some(text) = text.filter(|text| !text.contains('\0')) {
                values.push(text.trim_ascii().into());
                self.case_files.push(file);
            } else {
                let digest = hex::encode(hash::of_file(&bytes));
                values.push(Value::Text(format!("{before}{SCHEME}{digest}{function}")));
                self.grader_files.push(file);
            }
        }
        values.sort_by_cached_key(hash::canonical);
        Ok((if values.len() == 1 { values.remove(0) } else { Value::List(values) }, files))
    }
}

/// Whether a test, or a part of one, may name a file.
pub fn may_refer(test: &Value) -> bool {
    test.get("vars").is_some_and(|variables| variables.fields().is_empty())
        || test.leaves().iter().any(|text| text.contains(SCHEME))
        || !pointers(test).is_empty()
}

/// The file and the pointer of a value that is a `$ref`. Either may be empty.
pub fn pointer_of(value: &Value) -> Option<(&str, &str)> {
    let text = value.get("$ref")?.scalar()?;
    Some(text.split_once('#').unwrap_or((text, ""))).filter(|_| !text.starts_with("http"))
}

fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

pub fn pointed_at<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    keys(pointer).try_fold(document, |value, key| {
        value.get(&key).or_else(|| value.items().get(key.parse::<usize>().ok()?))
    })
}

fn pointers(value: &Value) -> Vec<(&str, &str)> {
    value.children().flat_map(pointers).chain(pointer_of(value)).collect()
}

/// The keys of its own document that a value refers to.
pub fn own_keys(value: &Value) -> impl Iterator<Item = &str> {
    let own = pointers(value).into_iter().filter(|(path, _)| path.is_empty());
    own.filter_map(|(_, pointer)| pointer.split('/').nth(1))
}

/// The text before a reference, such as `python: ` in a table's assertion, and its path.
pub fn split_reference(text: &str, usage: Usage) -> Option<(&str, &str)> {
    let (before, path) = text.split_once(SCHEME)?;
    let names_a_type = usage == Usage::Setting
        && before.trim_end().strip_suffix(':').is_some_and(|kind| !kind.contains(' '));
    let is_path = !path.is_empty() && !path.contains(['\n', '\r']) && !path.contains("{{");
    (is_path && (before.is_empty() || names_a_type)).then_some((before, path.trim_end()))
}

/// `check.py:is_polite` is a file and a function in it.
pub fn split_function(path: &str) -> (&str, &str) {
    match path.rfind(':') {
        Some(colon) if is_script(&path[..colon]) => path.split_at(colon),
        _ => (path, ""),
    }
}

pub fn is_script(path: &str) -> bool {
    SCRIPTS.contains(&formats::extension(path).as_str())
}

/// `path` joined onto the folder of `from`, and then onto each folder above that.
pub fn candidates<'a>(from: &'a str, path: &'a str) -> impl Iterator<Item = String> + 'a {
    let folders = from.rmatch_indices('/').map(|(slash, _)| &from[..=slash]).chain([""]);
    folders.map(move |folder| paths::join(folder, path))
}
