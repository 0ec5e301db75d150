//! Which texts of a case to look for, and what finding each would mean.

use foldhash::{HashMap, HashSet};

use crate::formats::{ChatRole, Value};

const QUESTION_NAMES: [&str; 5] = ["question", "query", "claim", "hypothesis", "utterance"];
/// What else people call the thing that a model is given.
const INPUT_NAMES: [&str; 11] = [
    "input", "inputs", "content", "text", "q", "prompt", "message", "user", "human", "customer",
    "example",
];
/// Fields that say what a case is about, and not what it asks.
const SUBJECT_NAMES: [&str; 6] = ["name", "title", "id", "path", "url", "product"];
const PASSAGE_NAMES: [&str; 8] =
    ["context", "passage", "document", "article", "paragraph", "premise", "contract", "evidence"];
/// Fields of a message that say who speaks or how, and not what is said.
const ENVELOPE: [&str; 5] = ["role", "from", "type", "name", "id"];

// Lengths in bytes.
const SHORTEST_PASSAGE: usize = 80;
const SHORTEST_ANSWER: usize = 200;

/// Fewer words than this may be a value from a list, or a phrase that anyone would write.
const SENTENCE_WORDS: usize = 5;
const PHRASE_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The input, but for any system prompt.
    Input,
    /// The input without its passage. Alone, it counts only if no other case asks the same.
    Question {
        is_own: bool,
    },
    /// One field or turn that identifies the case.
    Part,
    Passage,
    Answer,
    /// Another case's question about the same passage.
    Sibling,
}

/// A text to look for: several fields or turns, each of which may be quoted on its own.
pub(super) struct SearchText<'a> {
    pub role: Role,
    pub fields: Vec<&'a str>,
}

/// One scalar of an input.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub text: &'a str,
    pub key: &'a str,
    /// Whether it follows another scalar in a list, so that no key stands before it.
    pub is_later_item: bool,
    speaker: Option<ChatRole>,
    is_item: bool,
    is_in_passage: bool,
}

impl Leaf<'_> {
    fn has_words(&self, least: usize) -> bool {
        const UNSPACED_WORD: usize = 3;
        let unspaced = self.text.chars().filter(|c| *c >= '\u{E00}');
        self.text.split_whitespace().nth(least - 1).is_some()
            || !self.text.is_ascii()
                && unspaced.take(least * UNSPACED_WORD).count() == least * UNSPACED_WORD
    }

    /// Whether it is written as a name or a title is: without an end, and its long words in capitals.
    fn is_title(&self) -> bool {
        let is_plain = |word: &str| {
            word.len() > 3 && word.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase())
        };
        !self.text.ends_with(['.', '?', '!']) && !self.text.split_whitespace().any(is_plain)
    }

    fn is_question(&self) -> bool {
        self.speaker.is_none() && is_named(self.key, &QUESTION_NAMES) && !self.is_subject()
    }

    fn is_asked(&self) -> bool {
        match self.speaker {
            Some(speaker) => speaker == ChatRole::User,
            None => self.is_question() || names_an_input(self.key.to_ascii_lowercase().as_bytes()),
        }
    }

    fn is_subject(&self) -> bool {
        let key = self.key.to_ascii_lowercase();
        SUBJECT_NAMES.iter().any(|name| key.ends_with(name))
    }
}

/// Whether a word in lower case is a usual name for a model's input.
pub(super) fn names_an_input(word: &[u8]) -> bool {
    QUESTION_NAMES.iter().chain(&INPUT_NAMES).any(|name| name.as_bytes() == word)
}

pub(super) fn leaves(input: &Value) -> Vec<Leaf<'_>> {
    fn collect<'a>(value: &'a Value, at: Leaf<'a>, leaves: &mut Vec<Leaf<'a>>) {
        let speaker = value.chat_role().or(at.speaker);
        for (key, field) in value.fields() {
            if speaker.is_none() || !ENVELOPE.contains(&key.as_str()) {
                let is_in_passage = at.is_in_passage || is_named(key, &PASSAGE_NAMES);
                let speaker =
                    if is_named(key, &["system"]) { Some(ChatRole::System) } else { speaker };
                collect(
                    field,
                    Leaf { key, speaker, is_in_passage, is_later_item: false, ..at },
                    leaves,
                );
            }
        }
        for (number, item) in value.items().iter().enumerate() {
            let is_later_item = at.is_later_item || number > 0;
            collect(item, Leaf { is_item: true, is_later_item, ..at }, leaves);
        }
        let text = value.scalar().filter(|text| !text.trim().is_empty());
        leaves.extend(text.map(|text| Leaf { text, ..at }));
    }
    let mut leaves = Vec::with_capacity(1);
    let top = Leaf {
        text: "",
        key: "",
        is_later_item: false,
        speaker: None,
        is_item: false,
        is_in_passage: false,
    };
    collect(input, top, &mut leaves);
    leaves
}

fn is_named(key: &str, names: &[&str]) -> bool {
    let key = key.to_ascii_lowercase();
    names.iter().any(|name| key.contains(name))
}

/// The expected value, if it is long enough to identify the case.
pub(super) fn long_answer(expected: &Value) -> Option<&str> {
    let longest = expected.leaves().into_iter().max_by_key(|text| text.len());
    longest.filter(|text| text.len() >= SHORTEST_ANSWER)
}

/// How many inputs have each field's text.
pub(super) struct Sharing<'a> {
    counts: HashMap<&'a str, usize>,
    /// For each key, how many values it has, and how many different ones.
    variety: HashMap<&'a str, (usize, usize)>,
    inputs: usize,
    /// A field that more inputs than this have is template.
    max_sharers: usize,
}

impl<'a> Sharing<'a> {
    pub fn of(inputs: &[Vec<Leaf<'a>>], max_sharers: usize) -> Self {
        let (mut counts, mut variety) =
            <(HashMap<_, usize>, HashMap<_, (usize, usize)>)>::default();
        for leaves in inputs.iter().filter(|leaves| leaves.len() > 1) {
            // A text that one input has in two fields is still its own.
            let mut own = HashSet::default();
            for leaf in leaves {
                let (count, (all, different)) =
                    (counts.entry(leaf.text).or_default(), variety.entry(leaf.key).or_default());
                *count += usize::from(own.insert(leaf.text));
                (*all, *different) = (*all + 1, *different + usize::from(*count == 1));
            }
        }
        Self { counts, variety, inputs: inputs.len(), max_sharers }
    }

    fn count(&self, leaf: &Leaf) -> usize {
        self.counts.get(leaf.text).copied().unwrap_or(1)
    }

    fn is_template(&self, leaf: &Leaf) -> bool {
        let most = if leaf.is_in_passage { self.inputs / 2 } else { 0 };
        self.count(leaf) > self.max_sharers.max(most)
    }

    /// Whether its field holds free text, and not one of a few values.
    fn is_free_text(&self, leaf: &Leaf) -> bool {
        let is_varied = |(all, different): &(usize, usize)| 2 * different > *all;
        !self.is_template(leaf)
            && (leaf.speaker.is_some() || self.variety.get(leaf.key).is_some_and(is_varied))
    }

    fn is_sentence(&self, leaf: &Leaf) -> bool {
        leaf.has_words(SENTENCE_WORDS) && !leaf.is_title() && self.is_free_text(leaf)
    }

    /// An input but for long texts that are template, unless those are all that it has.
    pub fn without_prompts(&self, leaves: &[Leaf<'a>]) -> Vec<Leaf<'a>> {
        let is_prompt = |leaf: &Leaf| leaf.text.len() >= SHORTEST_PASSAGE && self.is_template(leaf);
        let has_more = !leaves.iter().all(is_prompt);
        leaves.iter().filter(|leaf| !(has_more && is_prompt(leaf))).copied().collect()
    }

    /// The texts to search for, and the values of the input if it is a record.
    pub fn wanted(&self, leaves: &[Leaf<'a>]) -> (Vec<SearchText<'a>>, Option<Vec<Leaf<'a>>>) {
        let one = |role, leaf: &Leaf<'a>| SearchText { role, fields: vec![leaf.text] };
        if let [only] = leaves {
            return (vec![one(Role::Input, only)], None);
        }
        let values = self.without_prompts(leaves);
        let is_long =
            |leaf: &Leaf| leaf.text.len() >= SHORTEST_PASSAGE && leaf.has_words(SENTENCE_WORDS);
        let is_short_values =
            values.len() > 1 && values.iter().all(|leaf| leaf.speaker.is_none() && !is_long(leaf));
        let (passages, mut core) = self.divide(leaves);
        let telling = if core.len() > 1 { self.telling(&core) } else { Vec::new() };
        // Beside a question, the name of its subject would outweigh it.
        if telling.iter().any(Leaf::is_asked) {
            core.retain(|leaf| leaf.is_item || leaf.is_asked() || !leaf.is_subject());
        }
        let mut wanted = Vec::from_iter(telling.iter().map(|leaf| one(Role::Part, leaf)));
        let has_sentence = values.iter().any(|leaf| self.is_sentence(leaf));
        if has_sentence || !is_short_values {
            let is_passage =
                |it: &&Leaf| it.text.len() >= SHORTEST_PASSAGE && !self.is_template(it);
            let passages = Vec::from_iter(passages.iter().filter(is_passage));
            let is_own = core.iter().any(|leaf| self.count(leaf) == 1);
            let role = if passages.is_empty() { Role::Input } else { Role::Question { is_own } };
            wanted.push(SearchText { role, fields: core.iter().map(|it| it.text).collect() });
            wanted.extend(passages.into_iter().map(|leaf| one(Role::Passage, leaf)));
        }
        (wanted, (is_short_values && (!has_sentence || telling.is_empty())).then_some(values))
    }

    /// The fields and turns that are a copy of the case on their own: what it asks, and not the
    /// options, the replies or the name of its subject.
    fn telling(&self, core: &[Leaf<'a>]) -> Vec<Leaf<'a>> {
        let own = Vec::from_iter(core.iter().filter(|leaf| !self.is_template(leaf)));
        let has_question = core.iter().any(|leaf| leaf.speaker.is_none() && leaf.is_asked());
        let is_telling = |leaf: &&Leaf| match leaf.speaker {
            _ if own.len() > 1 && (self.count(leaf) > 1 || !self.is_free_text(leaf)) => false,
            Some(speaker) => own.len() == 1 || speaker == ChatRole::User && self.is_sentence(leaf),
            None if leaf.is_asked() && !leaf.is_item => {
                leaf.has_words(PHRASE_WORDS) && !leaf.is_title()
                    || leaf.is_question() && leaf.has_words(2)
            }
            None if has_question && !leaf.is_asked() && (leaf.is_item || leaf.is_subject()) => {
                false
            }
            None if own.len() == 1 => leaf.has_words(PHRASE_WORDS) && !leaf.is_title(),
            None => self.is_sentence(leaf),
        };
        own.iter().copied().filter(is_telling).copied().collect()
    }

    /// Splits an input into its background (passages and system prompt) and its question.
    fn divide(&self, leaves: &[Leaf<'a>]) -> (Vec<Leaf<'a>>, Vec<Leaf<'a>>) {
        let question = leaves.iter().find(|leaf| leaf.is_question());
        let is_background = |leaf: &Leaf| {
            let is_much_longer =
                |question: &Leaf| !leaf.is_item && leaf.text.len() > 3 * question.text.len();
            leaf.speaker == Some(ChatRole::System)
                || leaf.text.len() >= SHORTEST_PASSAGE
                    && (leaf.is_in_passage || question.is_some_and(is_much_longer))
        };
        let (background, core): (Vec<_>, Vec<_>) = leaves.iter().partition(|l| is_background(l));
        // If every case has the same instruction, the passage is what identifies the case.
        let asks = |leaf: &Leaf| {
            !self.is_template(leaf) && (leaf.text.contains(' ') || !leaf.text.is_ascii())
        };
        if core.is_empty()
            || !core.iter().any(asks) && background.iter().any(|l| self.count(l) == 1)
        {
            let is_shared_prompt =
                |l: &&Leaf| l.speaker == Some(ChatRole::System) && self.count(l) > 1;
            return leaves.iter().partition(|leaf| !core.is_empty() && is_shared_prompt(leaf));
        }
        (background, core)
    }
}
