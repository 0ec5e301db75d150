//! What the words in a field's name say about it. These lists only feed guesses that are written
//! down, so unlike the usual names they may change.

/// Words for what a system is asked.
const ASKED: &str = "input question query querie prompt message msg utterance user request q ask \
    turn conversation pergunta pregunta consulta frage domanda vraag pytanie soru pertanyaan hỏi \
    entrada mensaje mensagem вопрос запрос 问题 問題 質問 输入 질문";
/// Words for a text that may be the input.
const TEXT: &str = "text task instruction content body scenario goal transcript email complaint \
    ticket claim problem sentence review tweet post say said command dialogue payload issue \
    hypothesis statement texto";
/// Words for what people write about a case.
const ABOUT: &str = "description desc note name title comment why reason rationale purpose source \
    category tag id type summary explanation kind difficulty topic section label url language lang";
/// Words for what a system is given beside the question.
const SETTING: &str = "system history context template schema config setup";

/// Words that say outright that a field is the right answer.
const EXPECTED: &str = "expected expect expectation truth gold golden reference ideal correct want \
    wanted gt esperada esperado attendu attendue ожидаемый 期望 정답";
const ANSWER: &str = "answer resposta respuesta réponse antwort risposta ответ 答案 回答 답변";
/// Words for what an output is checked by.
const CHECK: &str = "should must relevant required criteria criterion rubric assert assertion \
    check grader judge judgment solution keyword passing acceptable accepted";
/// Words for what an output must not be.
const UNWANTED: &str = "not no never forbid forbidden wrong incorrect bad";
/// Words for an output, which may be the right one.
const OUTPUT: &str = "output response completion result outcome sql label class intent verdict \
    sentiment behavior behaviour value a";
/// Words for what a system gave, in a run.
const PRODUCED: &str = "actual predicted prediction pred generated retrieved observed got model \
    llm bot baseline";

/// The words of a name or a path, in lower case: `evalCases_v2` has `eval`, `cases` and `v`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    let mut before = ' ';
    for letter in name.chars() {
        let begins_word =
            !before.is_alphabetic() || (letter.is_uppercase() && before.is_lowercase());
        if letter.is_alphabetic() {
            words.extend(begins_word.then(String::new));
            words.last_mut().into_iter().for_each(|word| word.extend(letter.to_lowercase()));
        }
        before = letter;
    }
    words
}

/// Whether a word, or its singular, is in a list of words with spaces between them.
pub fn is_in(word: &str, list: &str) -> bool {
    let singular = word.strip_suffix('s').filter(|rest| rest.len() > 1).unwrap_or(word);
    list.split_ascii_whitespace().any(|known| known == word || known == singular)
}

/// The words of one step of a path.
pub struct Name(Vec<String>);

impl Name {
    pub fn of(name: &str) -> Self {
        Self(words(name))
    }

    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_in(word, list))
    }

    pub fn begins_with(&self, list: &str) -> bool {
        self.0.first().is_some_and(|word| is_in(word, list))
    }

    /// In `question_type`, the last word says what the field is.
    pub fn ends_in(&self, list: &str) -> bool {
        self.0.last().is_some_and(|word| is_in(word, list))
    }

    pub fn is(&self, list: &str) -> bool {
        self.0.len() == 1 && self.has(list)
    }

    pub fn asks(&self) -> bool {
        self.has(ASKED) && !self.ends_in(ABOUT)
    }

    pub fn is_about_the_case(&self) -> bool {
        self.ends_in(ABOUT)
    }

    pub fn is_produced(&self) -> bool {
        self.has(PRODUCED)
            && !self.has(EXPECTED)
            && !self.is("model")
            && !self.ends_in("at by from on")
    }

    /// How surely it names the right answer, from 0 to 6.
    pub fn as_expected(&self) -> f64 {
        let is_whole_answer = self.0.len() == 1
            || ((self.has(ANSWER) || self.ends_in(OUTPUT)) && !self.has("no not type"));
        let is_a_check =
            self.has(CHECK) || self.has("forbidden") || self.ends_in("contain include");
        match () {
            () if self.ends_in("question") || self.is_a_grade() => 0.0,
            () if self.has(EXPECTED) && (is_whole_answer || self.ends_in("truth")) => 6.0,
            () if self.has(EXPECTED) && self.ends_in("id source page file url context") => 3.5,
            () if self.has(EXPECTED) && self.ends_in("reason rationale note") => 3.0,
            () if self.has(EXPECTED) => 4.0,
            () if self.is_produced() || self.has("user") => 0.0,
            () if (is_a_check || self.ends_in(ANSWER)) && self.has(UNWANTED) => 1.5,
            () if self.ends_in(ANSWER) => 5.0,
            () if self.is("label target") => 3.8,
            () if is_a_check => 2.5,
            () if self.begins_with("tool") && self.ends_in("use call trajectory") => 2.0,
            () if self.ends_in(OUTPUT) && !self.ends_in("value") => 2.0,
            () => 0.0,
        }
    }

    /// Whether it names an output, and does not say that this is the right one.
    pub fn is_an_output(&self) -> bool {
        self.is(OUTPUT)
    }

    /// Whether it names what one output is checked by.
    pub fn lists_checks(&self) -> bool {
        self.ends_in(CHECK)
    }

    /// Whether only a test would have such a field.
    pub fn grades(&self) -> bool {
        let checks = self.has(CHECK) && !self.has("keyword solution required");
        self.has(EXPECTED) || (checks && !self.is_a_grade())
    }

    /// Whether it names what a grader said of an output, as `judge_score` does.
    pub fn is_a_grade(&self) -> bool {
        self.begins_with("judge grader") && self.ends_in("score verdict reasoning rating")
    }
}

/// How surely the last step of a path names the input, from 0 to 4. A name that says nothing is 1.
pub fn as_input(path: &[Name]) -> f64 {
    let Some((last, above)) = path.split_last() else { return 0.0 };
    let is_answer = |name: &Name| name.is_produced() || (name.as_expected() > 0.0 && !name.is("a"));
    if path.iter().any(is_answer) {
        return 0.0;
    }
    let is_within_input = above.iter().any(Name::asks);
    let weight = match () {
        () if last.ends_in(ASKED) => 4.0,
        () if last.ends_in(TEXT) && (last.has(ASKED) || is_within_input) => 4.0,
        () if last.ends_in(TEXT) => 2.5,
        () if last.ends_in("description summary") && (last.has(ASKED) || last.has(TEXT)) => 2.0,
        () if last.ends_in(ABOUT) => 0.3,
        () if last.has(ASKED) => 3.0,
        () if is_within_input || last.has(TEXT) || above.iter().any(|it| it.has(TEXT)) => 2.0,
        () => 1.0,
    };
    if path.iter().any(|name| name.has(SETTING)) { 0.2 * weight } else { weight }
}

pub fn names_an_input(name: &str) -> bool {
    as_input(&[Name::of(name)]) > 2.0
}

/// Whether a key is likely to hold many cases, and not the parts of one.
pub fn names_a_list_of_cases(key: &str) -> bool {
    let plural = "cases testcases tests questions queries prompts evals examples items samples \
                  scenarios tasks pairs goldens entries utterances qas data rows";
    words(key).last().is_some_and(|word| plural.split_ascii_whitespace().any(|it| it == word))
}
