"""Writes corpus/: invented eval sets, the files that a team keeps beside them, and the truth.

Usage: python3 accuracy/generate.py [FOLDER]

Each scenario has cases.jsonl, sources/ and truth.json. A case is `leaked` if it was copied into a
source, and `clean` if it was not. The words were written by a model; the truth is by construction.
"""

# ruff: noqa: SIM905

import csv
import io
import json
import re
import shutil
import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle, permutations, product
from pathlib import Path
from random import Random
from urllib.parse import quote_plus

NAMES = "Marta Ingrid Kofi Yuki Farid Noor Tomasz Priya Mateo Bartholomew Oona Leopold".split()
THINGS = """lemons ladders tickets blankets candles batteries saddles lanterns notebooks pumpkins
    helmets violins barrels mirrors anchors tulips kettles hammers postcards umbrellas""".split()
KINDS = "cracked spare painted heavy borrowed frozen wooden striped rusty folded tiny wet".split()
PLACES = """harbour bakery library orchard stadium workshop cellar museum ferry clinic quarry
    theatre vineyard hostel""".split()
VERBS = "ordered packed sold repaired counted delivered hid weighed returned polished lent".split()
TIMES = [
    *("before sunrise", "during the storm", "after the wedding", "on market day", "last winter"),
    *("while it was closed", "in a great hurry", "for the festival", "without any help"),
]
FRAMES = [
    "{name} {verb} {number} {kind} {thing} at the {place} {time}.",
    "At the {place}, {name} {verb} {number} {thing} {time}.",
    "The {place} has {number} {kind} {thing} that {name} {verb} {time}.",
    "Nobody at the {place} knew that {name} {verb} the {kind} {thing}.",
    "About {number} {thing} went missing from the {place} {time}.",
]
ENDS = [
    "How many {kind} {thing} does the {place} have now?",
    "Who should pay for the {thing} that were {verb} {time}?",
    "What did {name} earn from the {kind} {thing} {time}?",
]
REQUESTS = [
    *("How do I {} {}?", "I want to {} {}", "Can you {} {} for me?"),
    *("Please help me {} {}", "{} {} today"),
]
ACTIONS = "cancel renew export hide share freeze rename restore verify upgrade print merge".split()
OBJECTS = [
    *("my travel card", "the savings plan", "a standing order", "my old invoices", "a database"),
    *("the team calendar", "my parking permit", "a gift voucher", "the backup folder"),
]
INSTRUCTION = (
    "You are the claims assistant of a small insurer. Read the report below, decide whether the "
    "policy covers it, and answer in one sentence. Never guess at an amount.\n\nReport: "
)

Edit = Callable[[str, Random], str]


def fill(frame: str, chance: Random, name: str) -> str:
    banks = {"verb": VERBS, "kind": KINDS, "thing": THINGS, "place": PLACES, "time": TIMES}
    words = {slot: chance.choice(bank) for slot, bank in banks.items()}
    return frame.format(name=name, number=chance.randint(2, 400), **words)


def story(chance: Random, least: int = 2, most: int = 4) -> str:
    frames = [*chance.sample(FRAMES, chance.randint(least, most)), chance.choice(ENDS)]
    names = chance.sample(NAMES, 2)
    return " ".join(fill(frame, chance, chance.choice(names)) for frame in frames)


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?]) ", text)


def verbatim(text: str, _: Random) -> str:
    return text


def retyped(text: str, _: Random) -> str:
    return text.upper().replace(",", "").rstrip("?.")


def renamed(text: str, chance: Random) -> str:
    others = dict(zip(NAMES, NAMES[5:] + NAMES[:5]))
    text = re.sub("|".join(NAMES), lambda name: others[name[0]], text)
    return re.sub(r"\d+", lambda number: str(int(number[0]) + chance.randint(1, 90)), text)


def typos(text: str, chance: Random) -> str:
    letters, long_words = list(text), list(re.finditer(r"\w{5,}", text))
    for word in chance.sample(long_words, max(1, len(long_words) // 4)):
        at = chance.randrange(word.start() + 1, word.end() - 2)
        letters[at], letters[at + 1] = letters[at + 1], chance.choice([letters[at], ""])
    return "".join(letters)


def trimmed(text: str, chance: Random) -> str:
    parts = sentences(text)
    short = [part for part in parts if len(part) < 0.3 * len(text)] or [min(parts, key=len)]
    parts.remove(chance.choice(short))
    return " ".join(parts)


def shortened(text: str, _: Random) -> str:
    """The last phrase loses its last words."""
    words = text.split(" ")
    return " ".join(words[: -max(1, min(4, len(words) // 6))]) + "?"


def padded(text: str, chance: Random) -> str:
    first, *rest = sentences(text)
    return " ".join([first, fill(chance.choice(FRAMES), chance, "Someone"), *rest])


def reordered(text: str, _: Random) -> str:
    *first, last = sentences(text)
    return " ".join([last, *first])


def interrupted(text: str, _: Random) -> str:
    """A line of code and a label stand in the middle."""
    *first, last = sentences(text)
    return " ".join(first) + "\nitems = load_items(stock)\n# Question: " + last


def polite(text: str, chance: Random) -> str:
    """One small word comes or goes."""
    without = re.sub(r" (a|the) ", " ", text, count=1)
    return chance.choice([without.replace(" my ", " the "), text.replace(" I ", " I just ")])


STORY_EDITS = [
    *(verbatim, retyped, renamed, typos, trimmed),
    *(shortened, padded, reordered, interrupted),
]


def csv_line(cells: Sequence[object], delimiter: str = ",") -> str:
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return out.getvalue()


def jsonl(rows: Sequence[object], sort_keys: bool = False) -> str:
    return "".join(json.dumps(row, ensure_ascii=False, sort_keys=sort_keys) + "\n" for row in rows)


CARRIERS: dict[str, Callable[[str], str]] = {
    "prompt.md": lambda text: f"User: {text}\nAssistant: Let me check.\n\n",
    "notes.rb": lambda text: textwrap.indent(textwrap.fill(text, 60), "# ") + "\ncheck()\n",
    "train.jsonl": lambda text: jsonl([{"messages": [{"role": "user", "content": text}]}]),
    "feedback.csv": lambda text: csv_line(["approved", text, "thanks"]),
    "access.log": lambda text: f"GET /ask?q={quote_plus(text)}&v=2 HTTP/1.1\n",
}


@dataclass
class Scenario:
    chance: Random
    cases: list[dict[str, object]] = field(default_factory=list)
    leaked: dict[str, dict[str, str]] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    def case(self, value: object, edit: str = "", expected: str = "ok") -> None:
        """Adds a case. It is leaked if it has an edit."""
        name = f"c{len(self.cases)}"
        self.cases.append({"id": name, "input": value, "expected": expected})
        if edit:
            self.leaked[name] = {"edit": edit}

    def write(self, file: str, text: str) -> None:
        self.sources[file] = self.sources.get(file, "") + text

    def paste(self, text: str) -> None:
        file, render = self.chance.choice(list(CARRIERS.items()))
        self.write(file, render(text))

    def plant(self, texts: Sequence[str], edits: Sequence[Edit], before: str = "") -> None:
        """Of each three texts, one is a leaked case, one a clean case, and one only an example."""
        for leaked, clean, other, edit in zip(texts[::3], texts[1::3], texts[2::3], cycle(edits)):
            self.case(before + leaked, edit.__name__)
            self.paste(self.chance.choice([before, ""]) + edit(leaked, self.chance))
            self.case(before + clean)
            self.paste(before + other)


def stories(it: Scenario) -> None:
    it.plant([story(it.chance) for _ in range(162)], STORY_EDITS)


def instruction(it: Scenario) -> None:
    """Every case and many examples begin with one instruction."""
    it.plant([story(it.chance, 2, 2) for _ in range(81)], STORY_EDITS, INSTRUCTION)


def other_script(it: Scenario) -> None:
    """The stories with an ideograph for each two letters, and no spaces."""

    def ideographs(text: str) -> str:
        text = re.sub("[a-z]{1,3}", lambda run: chr(0x4E00 + int(run[0], 36) % 5000), text.lower())
        return text.replace(" ", "").replace(".", "。").replace("?", "？")

    for edit in [verbatim, renamed, trimmed, padded, reordered] * 4:
        leaked, clean, other = (story(it.chance, 3, 4) for _ in range(3))
        it.case(ideographs(leaked), edit.__name__)
        it.case(ideographs(clean))
        it.paste(ideographs(edit(leaked, it.chance)))
        it.paste(ideographs(other))


def requests(it: Scenario) -> None:
    """Short requests. Another verb or another object makes another request."""
    texts = [it.chance.choice(REQUESTS).format(*pair) for pair in product(ACTIONS, OBJECTS)]
    texts = [text[0].upper() + text[1:] for text in texts]
    it.chance.shuffle(texts)
    it.plant(texts, [verbatim, retyped, typos, polite])


def keywords(it: Scenario) -> None:
    """Code that looks for the words of a request, beside code that has a request as an example."""
    lookups = ['if "{}" in q or "{}" in q:\n', "WORDS = [\n    '{}',\n    'id',\n    '{}',\n]\n"]
    for number, (action, thing) in enumerate(it.chance.sample(list(product(ACTIONS, THINGS)), 32)):
        first, last = (
            f"{action} the {thing}",
            f"{it.chance.choice(KINDS)} {it.chance.choice(PLACES)}",
        )
        if number % 4 == 0:
            it.case(f"{first} of the {last}", "wrapped")
            it.write("shots.rb", f'shot("{first} "\n     "of my {last}")\n')
        else:
            it.case(f"{first} {it.chance.choice(['of the ', ''])}{last}")
            it.write("router.rb", lookups[number % 2].format(first, last))


def premises(it: Scenario) -> None:
    """Several cases ask about one premise. A worked example of it gives them all away."""
    days = ["tomorrow", "yesterday", "a week from today", "10 days ago", "a month later"]

    def question(premise: str, day: str) -> str:
        dates = [f"({c}) {it.chance.randint(1, 28)}/{it.chance.randint(1, 12)}" for c in "ABCD"]
        return "\n".join([f"{premise} What is the date {day}, as day and month?", *dates])

    for number in range(24):
        premise = fill(it.chance.choice(FRAMES), it.chance, it.chance.choice(NAMES))
        shown, *asked = it.chance.sample(days, 4)
        for day in asked:
            it.case(question(premise, day), "premise" if number % 3 == 0 else "")
        if number % 3 == 0:
            it.paste(question(premise, shown))


def variants(it: Scenario) -> None:
    """Many cases tell one story with other names and numbers. One example gives them all away."""
    for number in range(120):
        text = story(it.chance, 2, 2)
        is_leaked = number in (0, 10, 20)
        for _ in range({0: 10, 10: 6, 20: 3, 30: 10}.get(number, 1)):
            it.case(renamed(text, it.chance), "variant" if is_leaked else "")
        if is_leaked:
            it.paste(text)


def numbered(it: Scenario) -> None:
    """Where a number is all that a case has of its own, another number is another case."""
    frames = ["What is the status of order {}, and when will it come?", "Refund invoice {} in full"]
    numbers = it.chance.sample(range(1000, 99_000), 90)
    it.plant([it.chance.choice(frames).format(number) for number in numbers], [verbatim, retyped])


def figures(it: Scenario) -> None:
    """In a list of numbers, the numbers are the case."""

    def series() -> str:
        numbers = ", ".join(
            str(it.chance.randint(1, 120)) for _ in range(it.chance.randint(36, 50))
        )
        return it.chance.choice(["Sort these: ", "Find the median of ", ""]) + numbers

    it.plant([series() for _ in range(36)], [verbatim, retyped])


def puzzles(it: Scenario) -> None:
    """Cases and examples from one generator differ only in their slots."""

    casts = it.chance.sample(list(permutations(NAMES, 3)), 120)

    def puzzle() -> str:
        a, b, c = casts.pop()
        x, y, z = it.chance.sample(THINGS, 3)
        return (
            f"{a}, {b} and {c} are trading gifts. At the start {a} has the {x}, {b} has the {y} "
            f"and {c} has the {z}. First {a} and {c} swap. Then {b} and {a} swap. At the end, what "
            f"does {it.chance.choice([a, b, c])} have?"
        )

    it.plant([puzzle() for _ in range(120)], [verbatim, retyped])


def products(it: Scenario) -> None:
    """Questions about products, beside a catalogue and code that name the same products."""
    frames = [
        *("Tell me about the {name}", "Is the {name} waterproof?", "How heavy is the {name}?"),
        *("What does shop/{slug} do?", "Open docs/products/{slug}.md", "Where is order {code}?"),
        *("Do you sell the {name} in green?", "Summarise {title}", "How do I clean my {name}?"),
        *("What is {title} about?", "Who wrote {title}?", "Price of {name}?", "Explain {slug}"),
    ]
    titles = ["A Short History of the {}", "{} for Beginners", "Care and Repair of the {}"]
    for number, (kind, thing) in enumerate(it.chance.sample(list(product(KINDS, THINGS)), 104)):
        name = f"{it.chance.choice(PLACES)}Master {kind} {thing[:-1]} X{number}".title()
        words = {
            "name": name,
            "slug": name.lower().replace(" ", "-"),
            "code": f"ORD-{it.chance.getrandbits(64):016x}",
            "title": it.chance.choice(titles).format(name),
        }
        question = frames[number % len(frames)].format(**words)
        is_leaked = number % 7 == 0
        value = {"question": question, "title": words["title"]} if number % 4 == 0 else question
        it.case(value, "retyped" if is_leaked else "")
        if is_leaked:
            it.paste(retyped(question, it.chance))
        it.write("catalogue.csv", csv_line([words["code"], name, words["title"]]))
        it.write("routes.rb", f'page("shop/{words["slug"]}", "docs/products/{words["slug"]}.md")\n')
        it.write("guide.md", f"## {name}\n\nThe {name} comes with a strap.\n\n")


def documents(it: Scenario) -> None:
    """Questions that were made from the sentences of a document, beside that document."""
    for number in range(48):
        name = it.chance.choice(NAMES)
        fact = fill("{verb} the {kind} {thing} at the {place} {time}", it.chance, name)
        question = f"{it.chance.choice(['Who', 'Which guest'])} {fact}?"
        it.case(question, "typos" if number % 6 == 0 else "")
        it.write(
            "history.md", f"{it.chance.choice(['', 'Later, ', 'As we know, '])}{name} {fact}. "
        )
        if number % 6 == 0:
            it.paste(typos(question, it.chance))


def excerpts(it: Scenario) -> None:
    """Most of a long case is a copy of it. A third of it is only a quotation."""

    def sentence() -> str:
        words = [
            "".join(it.chance.choices("aeioubdfgklmnprst", k=it.chance.randint(3, 8)))
            for _ in range(it.chance.randint(6, 12))
        ]
        return " ".join(words).capitalize() + "."

    for number in range(30):
        parts = [sentence() for _ in range(it.chance.choice([10, 20, 30]))]
        share = 0.7 if number % 3 == 0 else 0.36
        it.case(" ".join(parts), "trimmed" if share > 0.5 else "")
        it.paste(" ".join(parts[: round(share * len(parts))]))


def phrases(it: Scenario) -> None:
    """Inputs of one to three words count as an example, and not within prose."""
    shapes = ["__label__{1} {0}\n", "- {0} ({1})\n", "{0} = {1}\n", "3. {0}\n", "7,{0},x\n"]
    for action, shape, thing in zip(ACTIONS, cycle(shapes), THINGS):
        it.case(f"{action} my {thing}", "labelled", action)
        it.write("train.txt", shape.format(f"{action} my {thing}", action))
        it.case(f"{action} each {thing[:-1]} now", "", action)
        it.case(action, "", "other")
        it.write(
            "LICENSE",
            f'You may {action} each {thing[:-1]} now and then but not "{action}" it, and/or\n{action}.\n',
        )


def tables(it: Scenario) -> None:
    """Rows of a table, in the shapes that data frames are saved in, among independent rows."""

    def row() -> dict[str, object]:
        flags = {f"has_{thing}": it.chance.choice(["yes", "no"]) for thing in THINGS[:6]}
        amount, age = round(it.chance.uniform(1, 999), 2), it.chance.randint(18, 80)
        return {"amount": amount, "age": age, "place": it.chance.choice(PLACES), **flags}

    def delimited(rows: Sequence[Mapping[str, object]], keys: list[str], delimiter: str) -> str:
        lines = [csv_line([one[key] for key in keys], delimiter) for one in rows]
        return csv_line(keys, delimiter) + "".join(lines)

    shapes: dict[str, Callable[[list[dict[str, object]]], str]] = {
        "plain.csv": lambda rows: "".join(csv_line(list(one.values())) for one in rows),
        "moved.tsv": lambda rows: delimited(rows, sorted(rows[0]), "\t"),
        "fewer.csv": lambda rows: delimited(rows, list(rows[0])[:-3], ";"),
        "sorted.jsonl": lambda rows: jsonl(rows, sort_keys=True),
        "columns.json": lambda rows: json.dumps(
            {key: {str(n): one[key] for n, one in enumerate(rows)} for key in rows[0]}
        ),
        "shots.yaml": lambda rows: "".join(
            "- " + "  ".join(f"{key}: {value}\n" for key, value in reversed(one.items()))
            for one in rows
        ),
    }
    for file, render in shapes.items():
        rows = [row() for _ in range(24)]
        for leaked in rows[::4]:
            it.case(leaked, file)
            it.case(row())
        it.write(file, render([one | {"label": it.chance.randint(0, 1)} for one in rows]))


SCENARIOS = [
    *(stories, instruction, other_script, requests, keywords, premises),
    *(variants, numbered, figures, puzzles, products, documents, excerpts, phrases, tables),
]


def main() -> None:
    out = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("corpus")
    for make in SCENARIOS:
        scenario, folder = Scenario(Random(make.__name__)), out / make.__name__
        make(scenario)
        clean = [case["id"] for case in scenario.cases if case["id"] not in scenario.leaked]
        files = {
            "cases.jsonl": jsonl(scenario.cases),
            "truth.json": json.dumps({"leaked": scenario.leaked, "clean": clean}) + "\n",
            **{f"sources/{name}": text for name, text in scenario.sources.items()},
        }
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "sources").mkdir(parents=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
