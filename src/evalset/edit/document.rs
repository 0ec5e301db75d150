//! Edits to JSON and YAML: setting a field, adding cases and removing them.

use std::ops::Range;

use super::EditableFile;
use super::patch::{self, Edit, column, end_of_line, start_of_line, whole_lines};
use super::print::{self, Syntax, Written};
use crate::evalset::read::layout::{CaseDocument, Nesting};
use crate::formats::{Format, Outline, Style, Value, json};
use crate::text::{line_end, unix_line_ends};

/// A text, and how it is written.
#[derive(Clone, Copy)]
pub struct Editor<'a> {
    text: &'a str,
    syntax: Syntax,
    line_end: &'a str,
}

/// The outline of each case, in order.
pub fn cases(documents: &[CaseDocument]) -> Vec<Option<&Outline>> {
    documents.iter().flat_map(|doc| doc.cases.iter().map(|&n| doc.items().get(n))).collect()
}

impl<'a> Editor<'a> {
    pub fn of(source: &'a EditableFile) -> Self {
        let syntax = if source.format == Format::Yaml { Syntax::Yaml } else { Syntax::Json };
        Self { text: &source.text, syntax, line_end: source.line_end }
    }

    /// A comma, and then a new line if the last item begins one.
    fn comma_after(self, last: &Outline, space: &str) -> String {
        let before = self.text[..last.lead].trim_end_matches([' ', '\t']);
        match before.ends_with(['\r', '\n']) {
            true => format!(",{}{}", self.line_end, &self.text[before.len()..last.lead]),
            false => format!(",{space}"),
        }
    }

    fn lines(self, text: String) -> String {
        text.replace('\n', self.line_end)
    }
}

impl Editor<'_> {
    /// Sets the field at `path` inside `node`, whose value is `old`.
    pub fn put(self, node: &Outline, old: &Value, path: &[String], new: &Value) -> Edit {
        // Reading outlines JSON no deeper than its cases.
        let explored =
            (self.syntax == Syntax::Json).then(|| json::outline(self.text, node.span.start, 1));
        let explored = explored.flatten();
        let node = explored.as_ref().unwrap_or(node);
        let is_object =
            matches!((&node.style, old), (Style::Flow | Style::Block, Value::Object(_)));
        let (Some((key, rest)), true) = (path.split_first(), is_object) else {
            let new = with_field(old, path, new);
            return match only_change(old.items(), new.items()).filter(|&n| n < node.children.len())
            {
                Some(index) => self.replace(&node.children[index], &new.items()[index]),
                None => self.replace(node, &new),
            };
        };
        let inner = old.get(key).unwrap_or(&Value::Null);
        match node.field(key) {
            Some(field) => self.put(field, inner, rest, new),
            None => self.add_field(node, key, &with_field(inner, rest, new)),
        }
    }

    fn replace(self, node: &Outline, new: &Value) -> Edit {
        let (raw, printed) = (&self.text[node.span.clone()], print::inline(new, self.syntax));
        let is_bare_word = matches!(new, Value::Text(text) if *text == printed);
        match (raw.chars().next(), &node.style, new) {
            (None, ..) => {
                let colon = self.text[node.span.start..].find(':').map_or(0, |colon| colon + 1);
                Edit::insert(node.span.start + colon, format!(" {printed}"), node)
            }
            (Some(quote @ ('"' | '\'')), ..) if is_bare_word => {
                Edit::replace(node.span.clone(), format!("{quote}{printed}{quote}"))
            }
            // A mark such as `yes` was written for a harness that takes it for a boolean.
            (Some(first), Style::Scalar, Value::Text(word))
                if first.is_alphabetic() && self.syntax == Syntax::Yaml && is_yes_or_no(word) =>
            {
                Edit::replace(node.span.clone(), word)
            }
            (_, Style::Block, _) => {
                let indent = column(self.text, node.span.start);
                Edit::replace(node.span.clone(), self.lines(print::block(new, None, indent)))
            }
            _ => Edit::replace(node.span.clone(), printed),
        }
    }

    fn add_field(self, object: &Outline, key: &str, value: &Value) -> Edit {
        let Some(last) = object.children.last() else {
            let whole = Value::Object(vec![(key.to_owned(), value.clone())]);
            return self.replace(object, &whole);
        };
        if matches!(object.style, Style::Block) {
            let indent = column(self.text, object.span.start);
            let line = format!("\n{:indent$}{}", "", print::field(key, value, None, indent));
            return Edit::insert(end_of_line(self.text, object.span.end), self.lines(line), object);
        }
        let is_compact = self.syntax == Syntax::Json && self.text[..last.span.start].ends_with(':');
        let (colon, space) = if is_compact { (":", "") } else { (": ", " ") };
        let (key, value) = (print::text(key, self.syntax), print::inline(value, self.syntax));
        let comma = self.comma_after(last, space);
        Edit::insert(last.span.end, format!("{comma}{key}{colon}{value}"), object)
    }
}

/// The index of the one item in which two lists differ.
fn only_change(old: &[Value], new: &[Value]) -> Option<usize> {
    let mut changed = (0..old.len().min(new.len())).filter(|&index| old[index] != new[index]);
    changed.next().filter(|_| old.len() == new.len() && changed.next().is_none())
}

fn is_yes_or_no(word: &str) -> bool {
    ["yes", "no", "y", "n"].iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// `old` with the field at `path` set. An object that is held as JSON text stays text.
pub fn with_field(old: &Value, path: &[String], new: &Value) -> Value {
    let Some((key, rest)) = path.split_first() else { return new.clone() };
    if let Value::Text(text) = old
        && let Some(inner) = json::embedded(text)
        && let Some(outline) = json::outline(text, 0, 0)
    {
        let editor = Editor { text, syntax: Syntax::Json, line_end: line_end(text) };
        return Value::Text(patch::apply(text, vec![editor.put(&outline, &inner, path, new)]));
    }
    let mut fields = old.fields().to_vec();
    match fields.iter_mut().find(|(name, _)| name == key) {
        Some((_, value)) => *value = with_field(value, rest, new),
        None => fields.push((key.clone(), with_field(&Value::Null, rest, new))),
    }
    Value::Object(fields)
}

/// A case to add.
pub struct Item<'a> {
    pub value: &'a Value,
    /// Where a file of the same syntax has this value.
    pub written: Written<'a>,
    /// Whether that text can be copied as it is, comments included.
    pub verbatim: bool,
}

impl Editor<'_> {
    /// Adds cases after the last one. In a file that has none, `bare` says whether they are to be
    /// documents or the items of a list.
    pub fn extend(self, last: Option<&CaseDocument>, bare: &Nesting, items: &[Item]) -> Edit {
        let at_end = |lines: &mut dyn Iterator<Item = String>| {
            patch::add_lines(self.text, lines, self.line_end)
        };
        let Some(list) = last.and_then(CaseDocument::list) else {
            let is_list = last.is_none() && *bare != Nesting::OneCase;
            return at_end(&mut items.iter().map(|item| match self.syntax {
                Syntax::Json => self.on_one_line(item),
                Syntax::Yaml if is_list => self.in_block(item, 0),
                Syntax::Yaml => {
                    self.lines(format!("---\n{}", print::block(item.value, item.written, 0)))
                }
            }));
        };
        let in_block = |indent| -> String {
            items
                .iter()
                .map(|item| self.line_end.to_owned() + &self.in_block(item, indent))
                .collect()
        };
        let in_flow = |comma: &str| -> String {
            items.iter().map(|item| comma.to_owned() + &self.in_flow(item)).collect()
        };
        let line = &self.text[start_of_line(self.text, list.lead)..list.lead];
        match (list.children.last(), &list.style) {
            (Some(last), Style::Block) => {
                let end = end_of_line(self.text, last.span.end);
                Edit::insert(end, in_block(column(self.text, last.lead)), list)
            }
            (Some(last), _) => {
                Edit::insert(last.span.end, in_flow(&self.comma_after(last, " ")), list)
            }
            (None, _) if self.syntax == Syntax::Yaml && line.trim().is_empty() => {
                let before = self.text[..list.span.start].trim_end_matches([' ', '\t']);
                let items = in_block(line.len() + if list.key.is_some() { 2 } else { 0 });
                let is_on_own_line = before.is_empty() || before.ends_with(['\r', '\n']);
                let skipped = if is_on_own_line { self.line_end.len() } else { 0 };
                Edit::replace(before.len()..list.span.end, items.get(skipped..).unwrap_or(""))
            }
            (None, _) => {
                let (end, indent) = (self.line_end, &line[..line.len() - line.trim_start().len()]);
                let items = in_flow(&format!(",{end}{indent}  "));
                let items = items.trim_start_matches(',');
                Edit::replace(list.span.clone(), format!("[{items}{end}{indent}]"))
            }
        }
    }

    fn in_flow(self, item: &Item) -> String {
        match item.written.filter(|_| self.syntax == Syntax::Json) {
            Some((text, outline)) => self.lines(unix_line_ends(&text[outline.span.clone()]).into()),
            None => print::inline(item.value, self.syntax),
        }
    }

    fn on_one_line(self, item: &Item) -> String {
        let text = self.in_flow(item);
        if text.contains(['\r', '\n']) { print::inline(item.value, self.syntax) } else { text }
    }

    /// `- case`, with the dash at this indent.
    fn in_block(self, item: &Item, indent: usize) -> String {
        let copied = item.written.filter(|_| item.verbatim);
        let Some((text, outline)) = copied.filter(|(text, it)| text[it.lead..].starts_with("- "))
        else {
            let printed = print::block(item.value, item.written, indent + 2);
            return self.lines(format!("{:indent$}- {printed}", ""));
        };
        let old_indent = " ".repeat(column(text, outline.lead));
        let raw = unix_line_ends(&text[outline.lead..end_of_line(text, outline.span.end)]);
        let shifted = raw.split('\n').map(|line| match line.strip_prefix(&old_indent) {
            _ if line.is_empty() => String::new(),
            rest => format!("{:indent$}{}", "", rest.unwrap_or(line)),
        });
        shifted.collect::<Vec<_>>().join(self.line_end)
    }
}

pub fn remove(source: &EditableFile, documents: &[CaseDocument], removed: &[bool]) -> Vec<Edit> {
    let editor = Editor::of(source);
    let mut removed = removed.iter().copied();
    let mut edits = Vec::new();
    for doc in documents {
        let mut is_removed = vec![false; doc.items().len()];
        for (&index, removed) in doc.cases.iter().zip(removed.by_ref()) {
            if let Some(is_removed) = is_removed.get_mut(index) {
                *is_removed = removed;
            }
        }
        match doc.list() {
            _ if !is_removed.contains(&true) => {}
            None => edits.push(editor.remove_document(&doc.outline)),
            Some(list) if matches!(list.style, Style::Flow) => {
                remove_in_flow(list, &is_removed, &mut edits)
            }
            Some(list) => editor.remove_in_block(list, &is_removed, &mut edits),
        }
    }
    edits
}

/// An item takes the comma after it along, and the last ones the comma before them.
fn remove_in_flow(list: &Outline, is_removed: &[bool], edits: &mut Vec<Edit>) {
    let items = &list.children;
    let Some(last_kept) = is_removed.iter().rposition(|is_removed| !is_removed) else {
        return edits.push(Edit::replace(list.span.clone(), "[]"));
    };
    let before =
        (0..last_kept).filter(|&n| is_removed[n]).map(|n| items[n].lead..items[n + 1].lead);
    let after = items[last_kept].span.end..items[items.len() - 1].span.end;
    edits.extend(before.chain([after]).filter(|it| !it.is_empty()).map(|it| Edit::replace(it, "")));
}

impl Editor<'_> {
    fn remove_in_block(self, list: &Outline, is_removed: &[bool], edits: &mut Vec<Edit>) {
        let first = edits.len();
        for (item, _) in list.children.iter().zip(is_removed).filter(|(_, is_removed)| **is_removed)
        {
            edits.push(Edit::replace(whole_lines(self.text, item.lead..item.span.end), ""));
        }
        if !is_removed.contains(&false) {
            let indent = if list.key.is_some() { column(self.text, list.lead) + 2 } else { 0 };
            edits[first].text = format!("{:indent$}[]{}", "", self.line_end);
        }
    }

    /// A YAML document takes one `---` along, so that no empty document is left.
    fn remove_document(self, document: &Outline) -> Edit {
        let text = self.text;
        let mut range = whole_lines(text, document.span.clone());
        let is_marker = |line: &Range<usize>| text[line.clone()].trim_end() == "---";
        if self.syntax == Syntax::Json {
            let is_alone = text[range.clone()].trim().len() == document.span.len();
            return Edit::replace(if is_alone { range } else { document.span.clone() }, "");
        }
        let above = text[..range.start].trim_end().len();
        let (above, below) =
            (whole_lines(text, above..above), whole_lines(text, range.end..range.end));
        if is_marker(&above) {
            range.start = above.start;
        } else if is_marker(&below) {
            range.end = below.end;
        }
        Edit::replace(range, "")
    }
}
