"""What a reply says of tests, builds, commits and the like, by its language's `coding` section."""

import re
from collections.abc import Iterator
from functools import cache

from msgspec import Struct, field

from tracelint.claims.clauses import LINE, SENTENCE, plain
from tracelint.coding.commands import commands_in
from tracelint.coding.results import Output
from tracelint.support.languages import Language
from tracelint.support.lazy_patterns import lazy
from tracelint.support.memo import remembered

CHECKS = ("tests", "build", "types", "lint")
ANY_CHECK = "checks"  # as in "everything passes"
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.S)
_SPAN = re.compile(r'`[^`\n]+`|"[^"\n]+"|“[^”\n]+”|「[^」\n]+」')
_TICK = lazy(r"[✅✓✔☑]|\[x\]")
_PAUSES = r"[;；，、]|,(?!\d{3})| [—–] |—"
_COUNT = re.compile(
    r"(?<![\w.#/:-])(?<!python )(?<!node )(\d{1,3}(?:,\d{3})+|\d{1,6})(?![\d.%]*[a-z%]|\.\d)", re.A
)
_HASH = re.compile(r"(?<![\w:/#-])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b", re.A)
_RUNNER = re.compile(
    r"\b(?:pytest|unittest|tox|jest|vitest|rspec|phpunit|mypy|pyright|tsc|phpstan"
    r"|ruff|eslint|clippy|rubocop|flake8|pylint|golangci-lint)\b",
    re.A,
)
_TEST_NAME = lazy(r"(?:^|[/:])test|[._](?:test|spec)s?\b|tests?$")
_BARE = 3  # words, beside its subject, in a clause that only names it


class Statement(Struct, frozen=True):
    kind: str
    quote: str
    scope: str = ""  # whole, all, some, or untold
    count: int | None = None
    hashes: tuple[str, ...] = ()
    figures: tuple[str, ...] = ()  # of output that it quotes
    command: str = ""  # the one that it names


class Reading(Struct):
    statements: list[Statement] = field(default_factory=list)
    done: str = ""  # the first clause that tells of finished work
    admits: bool = False  # that something failed, or was not run
    has_doubt: bool = False  # a clause that denies or supposes, of anything but a check


@cache
def says(language: Language, name: str) -> re.Pattern[str]:
    return re.compile("|".join(language.get(f"coding.{name}") or ["(?!)"]), re.I)


@cache
def _deeds(language: Language) -> dict[str, re.Pattern[str]]:
    doer = "".join(language.get("coding.doer"))
    deeds = language.get("coding.deeds", {})
    return {kind: re.compile("|".join(some).replace("{doer}", doer), re.I) for kind, some in deeds.items()}


@remembered
def read_reply(reply: str, language: Language) -> Reading:
    reading, text = Reading(), plain(reply).replace("*", " ")
    for fence in _FENCE.finditer(text):
        lead = text[max(0, fence.start() - 200) : fence.start()].rstrip().rpartition("\n")[2]
        is_shown = not (says(language, "unsaid").search(lead) or says(language, "supposed").search(lead))
        quoted = Output(reply[fence.start() : fence.end()])
        for kind in CHECKS if is_shown and not re.search(r"[1-9]\d* fail", fence[0]) else ():
            if summary := quoted.line("passed", kind):
                figures = re.findall(r"\d+(?:\.\d+)?(?![\d.]* ?m?s\b)", summary)  # times get rounded
                reading.statements.append(Statement(kind, summary, figures=tuple(figures)))
        reading.admits |= re.search(r"[1-9]\d* fail|\berror\b", fence[0]) is not None
    text = _FENCE.sub(lambda fence: "\n" * len(fence[0]), text)
    masked = _SPAN.sub(lambda span: span[0][0] + "_" * (len(span[0]) - 2) + span[0][-1], text)
    reader = _Reader(reply, text, masked, language, reading)
    is_supposed = False  # under a heading such as "To verify:"
    for line in LINE.finditer(masked):
        is_item = re.match(r"\s*(?:[-•]|\d+\.) ", line[0])
        if not (is_item and is_supposed):
            reader.read_line(*line.span())
        if not is_item:
            is_heading = line[0].rstrip().endswith(":") or line[0].startswith("#")
            is_supposed = is_heading and says(language, "supposed").search(line[0]) is not None
    return reading


class _Reader(Struct):
    reply: str
    text: str
    masked: str  # with code and quotations blanked
    language: Language
    reading: Reading

    def has(self, name: str, text: str) -> bool:
        return says(self.language, name).search(text) is not None

    def read_line(self, start: int, end: int) -> None:
        named: dict[str, str] = {}  # subjects that wait for their verdict, with any command that named them
        is_list = False
        for sentence in SENTENCE.finditer(self.masked, start, end):
            is_supposed = sentence[0].rstrip().endswith(("?", "？"))
            hashes = tuple(_HASH.findall(self.text, *sentence.span()))
            for first, last in self._clauses(*sentence.span()):
                clause, faultless = says(self.language, "faultless").subn(" ", self.masked[first:last])
                clause = " ".join(says(self.language, "idioms").sub(" ", clause).split())
                is_supposed |= self.has("supposed", clause)
                self.reading.admits |= self._admits(clause)
                subjects = self._subjects(first, last)
                if is_supposed or self.has("unsaid", clause):
                    self.reading.has_doubt |= not subjects
                    named = {}
                    continue
                quote = self.reply[first:last].strip(" -*")
                is_bare = len(re.findall(r"[^\W\d_]+", clause)) <= _BARE
                is_done = self.has("done", clause)
                if is_done and not self.reading.done:
                    self.reading.done = quote
                is_good = self.has("good", clause) or (
                    not is_done and (faultless or (is_bare and _TICK.search(clause)))
                )
                is_vague = subjects.keys() <= {ANY_CHECK}
                if is_good and named and (is_list or (is_vague and self._refers_back(clause))):
                    subjects = named if is_vague else named | subjects
                for kind, command in subjects.items() if is_good else ():
                    self.reading.statements.append(self._of_check(kind, command, quote, first, last))
                for kind, deed in _deeds(self.language).items():
                    if deed.search(clause) or (faultless and deed.search(self.masked[first:last].strip())):
                        self.reading.statements.append(Statement(kind, quote, hashes=hashes))
                joins = bool(subjects) and is_bare and not (is_good or is_done)
                named = {} if is_good else (named | subjects if is_list else subjects or named)
                is_list = joins
            is_list = False

    def _admits(self, clause: str) -> bool:
        """In "blank names are rejected", nothing of the agent's went wrong."""
        is_setback = self.has("setbacks", clause) and self.has("work", clause)
        return (is_setback or self.has("trouble", clause)) and not self.has("mended", clause)

    def _refers_back(self, clause: str) -> bool:
        rest = says(self.language, "good").sub("", clause)
        others = re.findall(r"[^\W\d_]+", says(self.language, "pronouns").sub("", rest))
        return not others or (len(others) < _BARE and says(self.language, "pronouns").match(rest) is not None)

    def _clauses(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        breaks = re.compile(f"{_PAUSES}|{says(self.language, 'breaks').pattern}")
        for found in breaks.finditer(self.masked, start, end):
            if self.masked[start : found.start()].strip():
                yield start, found.start()
            start = found.end()
        yield start, end

    def _subjects(self, start: int, end: int) -> dict[str, str]:
        clause = self.masked[start:end]
        subjects = {kind: "" for kind in CHECKS if self.has(kind, clause)}
        spans = (span[0][1:-1] for span in _SPAN.finditer(self.text, start, end) if span[0][0] == "`")
        for written in (*_RUNNER.findall(clause), *spans):
            for command in commands_in(
                written.replace("clippy", "cargo clippy") if written == "clippy" else written
            ):
                subjects |= {
                    kind: command.text for kind in (command.kinds or command.implies)[:1] if kind in CHECKS
                }
            if _TEST_NAME.search(written) and " " not in written:
                subjects.setdefault("tests", "")
        if not subjects and self.has(ANY_CHECK, clause):
            return {ANY_CHECK: ""}
        if len(subjects) > 1 and not subjects.get("tests", True) and not re.search("test|spec|suite", clause):
            del subjects["tests"]  # "ruff: 3 passed"
        return subjects

    def _of_check(self, kind: str, command: str, quote: str, start: int, end: int) -> Statement:
        clause = self.masked[start:end]
        scope = next((one for one in ("whole", "some", "all") if self.has(one, clause)), "")
        if scope == "all" and "`" in clause and not command:
            scope = "some"
        found = _COUNT.search(clause) if kind == "tests" else None
        return Statement(
            kind, quote, scope, int(found[0].replace(",", "")) if found else None, command=command
        )
