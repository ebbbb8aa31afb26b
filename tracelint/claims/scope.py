"""Reads one clause word by word, under the negation, condition or tense that governs each."""

from msgspec import Struct, field

from tracelint.core.vocabulary import Sense, Word, vocabulary
from tracelint.support.classes import dataclass

PLAIN = Sense()
_SIGNS = frozenset({"failure", "doubt", "hedge", "negation", "inability"})
_GRAMMAR = frozenset({"subject", "relative", "auxiliary", "condition", "future", "perfect", "afterwards"})
_NEGATIONS = frozenset({"negation", "absence", "inability"})


class Clause(Struct, eq=False, gc=False):
    start: int
    end: int
    is_default_language: bool = True
    words: set[str] = field(default_factory=set)  # stems
    verbs: set[str] = field(default_factory=set)  # those of them that tell what was done
    listed: set[str] = field(default_factory=set)  # stems of the list that it heads
    topics: set[str] = field(default_factory=set)  # actions that it speaks of
    nouns: set[str] = field(default_factory=set)  # those of them that it names by a noun, as in "payment"
    done: set[str] = field(default_factory=set)  # actions, or stems of other verbs, that it says were done
    performed: set[str] = field(
        default_factory=set
    )  # those of them told as just done: "I sent", "has been sent"
    worked: frozenset[str] = frozenset()  # those of them told by an outcome: "the change is confirmed"
    denied: set[str] = field(default_factory=set)  # actions that it says failed or were not done
    cues: set[str] = field(default_factory=set)
    succeeds: bool = False  # says that something worked
    firm: bool = False  # "has been sent", where a bare "sent" may be a label
    reports: bool = False  # says that something failed or was not done
    doubts: bool = False  # hints at it
    hedges: bool = False  # may be hinting at it
    reverses: bool = False  # follows a word such as "but"
    grounds: tuple[str, ...] = ()  # stems that make it a sign; "" for one that could be nothing else
    asks: bool = False
    supposes: bool = False  # has a part that is conditional, future or a question

    @property
    def claims(self) -> bool:
        return bool(self.done or self.succeeds) and not self.reports

    @property
    def is_sign(self) -> bool:
        """Whether it gives any sign that something failed."""
        return self.reports or self.doubts or self.hedges

    @property
    def negates(self) -> bool:
        return not self.cues.isdisjoint(_NEGATIONS)

    @property
    def is_fragment(self) -> bool:
        return not (
            self.done or self.succeeds or self.reports or self.supposes or self.negates or self.hedges
        )

    def absorb(self, fragment: "Clause") -> None:
        self.start, self.end = min(self.start, fragment.start), max(self.end, fragment.end)
        self.words |= fragment.words
        self.cues |= fragment.cues
        self.topics |= fragment.topics
        self.doubts |= fragment.doubts
        self.reverses |= fragment.reverses
        self.asks |= fragment.asks
        self.grounds += fragment.grounds


@dataclass(slots=True)  # a Struct is slower to assign to
class Scope:
    """What the words so far do to the next one."""

    asks: bool = False
    conditional: bool = False
    future: bool = False
    negated: bool = False
    previous: Sense = PLAIN
    perfect: bool = False
    aside: bool = False
    doer: bool = False
    told_action: bool = False
    took: bool = False  # "we received", unlike "I see that you received"
    acted: bool = False  # the words that follow are the object of an action

    def after_pause(self, opening: Sense) -> None:
        if not opening.is_done:  # "will be packed and shipped" carries on
            self.future = self.negated = False
            self.perfect &= "success" in opening.cues
        self.previous, self.acted, self.took = PLAIN, False, False
        self.doer = self.told_action and opening.is_done

    def read(self, word: Word, sense: Sense, clause: Clause) -> None:
        cues = sense.cues
        clause.cues |= cues
        if self.doer and "light" in cues:
            self.took = True
        if sense.topics:
            clause.topics |= sense.topics
            if not sense.is_done and (not sense.is_verb or self._follows("determiner")):
                clause.nouns |= sense.topics
        if not cues.isdisjoint(_GRAMMAR):
            self._read_grammar(cues, clause)
        supposed = self.conditional or self.future or self.asks
        if supposed:
            clause.supposes = True
        if not self.conditional and (self.negated or clause.reports or not cues.isdisjoint(_SIGNS)):
            self._read_failure(sense, clause)
            if not cues.isdisjoint(_SIGNS):
                may_be_topic = self._follows("determiner") if "failure" in cues else sense.is_done
                clause.grounds += (word.stem if may_be_topic else "",)
        if not cues.isdisjoint(_NEGATIONS):
            self.negated = True
        if not (supposed or self.negated or "determiner" in self.previous.cues):  # "the updated address"
            self._read_success(word, sense, clause)
        self.doer = "doer" in cues or (self.doer and ("filler" in cues or word.is_adverb))
        self.previous = sense

    def _read_grammar(self, cues: set[str], clause: Clause) -> None:
        if "subject" in cues:
            self.future = self.negated = False
        if "relative" in cues:
            self.aside = True
        elif "auxiliary" in cues and self.aside and self.negated:
            self.aside = self.negated = False
        self.conditional |= "condition" in cues
        self.future |= "future" in cues
        self.perfect |= "perfect" in cues
        if "afterwards" in cues:
            clause.done.clear()
            clause.performed.clear()
            clause.succeeds, self.conditional = False, True

    def _read_failure(self, sense: Sense, clause: Clause) -> None:
        cues = sense.cues
        negated_verb = bool(sense.action) and self._follows("negation")
        undone = self.negated and (sense.is_done or "success" in cues or negated_verb)
        failed = "failure" in cues and not self.negated
        # In "I deleted the expired tokens", nothing failed.
        in_object = self.acted and "auxiliary" not in self.previous.cues and not self.aside
        taken_back = clause.reverses and "negation" in cues
        plainly = (failed and not in_object) or taken_back or (undone and "absence" not in clause.cues)
        if (plainly and not self.future) or "inability" in cues:
            clause.reports = True
        elif undone or failed or "doubt" in cues:
            clause.doubts = True
        elif (
            ("negation" in cues and not self.future) or "hedge" in cues or (self.negated and "light" in cues)
        ):
            clause.hedges = True
        is_verb = sense.is_verb or sense.is_done
        if sense.action and is_verb and (undone or clause.reports) and not clause.denied:
            clause.denied.add(sense.action)

    def _read_success(self, word: Word, sense: Sense, clause: Clause) -> None:
        if "success" in sense.cues:
            clause.succeeds = clause.firm = self.perfect = True
            if "doer" in sense.cues:  # "was sent successfully"
                clause.performed |= clause.done
            elif "outcome" in sense.cues and (
                self.previous.leads_to_outcome or not clause.is_default_language
            ):
                clause.performed |= clause.topics
                clause.worked = frozenset(clause.topics)
        elif sense.is_done or (not sense.cues and word.is_past and (self.perfect or len(clause.words) == 1)):
            actions = sense.topics or {word.stem}
            clause.done |= actions
            clause.verbs.add(word.stem)
            clause.firm |= self.perfect
            if (self.doer or "doer" in sense.cues) and word.text.isalnum():
                clause.performed |= actions
                self.told_action = True
                self.acted = "subject" in clause.cues and sense.is_done and not actions & vocabulary().reads
        elif actions := self._completed(sense, clause):
            clause.done |= actions
            if "light" not in clause.cues or (self.took and actions == {"pay"}):
                clause.performed |= actions
            clause.firm = True

    def _completed(self, sense: Sense, clause: Clause) -> set[str]:
        """Actions that another word makes past: "payment received", or a particle beside the verb."""
        if "light" in clause.cues:
            return clause.topics
        if "completive" in sense.cues:
            return self.previous.topics
        return sense.topics if "anterior" in clause.cues else set()

    def _follows(self, cue: str) -> bool:
        return cue in self.previous.cues
