"""The words that prompt operators rewrite, in English and Chinese. Each table finds and replaces."""

import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal

Rewrite = tuple[int, int, str]
Rewriter = Callable[[str], Iterator[Rewrite]]


def _swapping(table: Mapping[str, str]) -> Rewriter:
    """The longest phrase wins, so one that maps to itself shields the shorter ones in it."""
    phrases = [
        rf"(?<![A-Za-z-]){phrase}(?![A-Za-z'’-])".replace(" ", r"\s+") if phrase.isascii() else phrase
        for phrase in sorted(table, key=len, reverse=True)
    ]
    pattern = re.compile("|".join(phrases), re.I | re.A)

    def rewrite(text: str) -> Iterator[Rewrite]:
        for found in pattern.finditer(text.replace("’", "'")):
            old = " ".join(found[0].split())
            if (new := table[old.lower()]) != old.lower():
                cased = new.upper() if old.isupper() else new.capitalize() if old[0].isupper() else new
                yield *found.span(), cased

    return rewrite


def _shielded(phrases: str) -> dict[str, str]:
    return {phrase: phrase for phrase in phrases.split(",")}


_AUXILIARIES = ["do", "does", "must", "should", "is", "are", "would"]
negations = _swapping(
    {f"{verb} not": verb for verb in (*_AUXILIARIES, "may", "can", "will", "shall")}
    | {f"{verb}n't": verb for verb in _AUXILIARIES}
    | {"never": "always", "always": "never", "cannot": "can", "can't": "can", "won't": "will"}
    | {"must": "must not", "should": "should not", "not to": "to", "avoid": "prefer"}
    | {"not allowed": "allowed", "forbidden": "allowed", "prohibited": "allowed"}
    | {f"{verb} never": f"{verb} always" for verb in ("must", "should")}
    | {f"{verb} always": f"{verb} never" for verb in ("must", "should")}
    | dict.fromkeys(["不要", "绝不要", "永远不要", "千万不要", "切勿"], "要")
    | dict.fromkeys(["不得", "不能", "不可以", "不可", "不准", "不许", "绝不能", "绝不可"], "可以")
    | dict.fromkeys(["禁止", "严禁", "不允许"], "允许")
    | dict.fromkeys(["必须", "务必", "一定要"], "不得")
    | {"请勿": "请", "不应": "应", "绝不": "总是", "从不": "总是", "始终": "从不", "总是": "从不"}
    | _shielded("不得不,不能不,不可能,要不要,能不能,不要紧,不可抗力,不可或缺,不准确")
)
modals = _swapping(
    dict.fromkeys(["must", "shall", "have to", "need to", "are required to", "should"], "may")
    | dict.fromkeys(["must not", "mustn't", "shall not", "should not", "shouldn't"], "need not")
    | dict.fromkeys(["do not", "don't"], "try not to")
    | {"always": "usually", "never": "rarely", "only": "mainly", "exactly": "roughly", "strictly": "loosely"}
    | {"required": "optional", "mandatory": "optional", "make sure": "try to make sure"}
    | {"forbidden": "discouraged", "prohibited": "discouraged"}
    | _shielded("you do not,you don't,that do not,that don't,they do not,i don't,i do not,not only,the only")
    | dict.fromkeys(["必须", "务必", "一定要", "应该", "应当"], "可以")
    | dict.fromkeys(["不要", "不得", "禁止", "严禁", "切勿", "绝不", "绝不要", "永远不要"], "尽量不要")
    | {"始终": "通常", "总是": "通常", "只能": "最好", "请勿": "请尽量不要", "不应该": "不必"}
    | _shielded("不得不,要不要,尽量不要,不应当,不要紧")
)

_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_HAN = "一二三四五六七八九十"
_NUMBER = re.compile(
    r"(?<![A-Za-z0-9_.,:/#-])(?P<digits>\d{1,3}(?:,\d{3}){1,4}|\d{1,9}(?:\.\d{1,6})?)(?![A-Za-z0-9_]|[-.,:/]\d)"
    rf"|\b(?P<word>{'|'.join(_WORDS[1:])}|one(?= (?:sentence|word|paragraph|line|question|day|tool)))\b"
    rf"|(?<![{_HAN}第百千万零两])(?P<han>(?!一(?![句天次十百千]))[{_HAN}两][{_HAN}百千零]{{0,7}})"
    r"(?=[个句天次条字年周元件岁]|小时|分钟)",
    re.I | re.A,
)
_FLOOR = re.compile(
    r"(?:at least|minimum(?: of)?|(?:no|not) (?:less|fewer) than|must be (?:over|above)"
    r"|至少|最少|不少于|不低于)\W*$",
    re.I,
)
_FLOOR_AFTER = re.compile(r" or (?:more|older)|\w{0,2}以上")


def _han_value(numeral: str) -> int:
    total = digit = 0
    for sign in numeral.replace("两", "二"):
        if unit := {"十": 10, "百": 100, "千": 1000}.get(sign):
            total, digit = total + (digit or 1) * unit, 0
        else:
            digit = _HAN.find(sign) + 1
    return total + digit


def numbers(text: str) -> Iterator[Rewrite]:
    """Halves a lower bound, and doubles any other number. Dates, versions and ids are left."""
    bullet = re.match(r"\s*[(（]?\d+(?:[.)]\s|[、）)])", text)
    for found in _NUMBER.finditer(text, bullet.end() if bullet else 0):
        if found["digits"]:
            value = Decimal(found["digits"].replace(",", ""))
        elif found["word"]:
            value = Decimal(_WORDS.index(found["word"].lower()) + 1)
        else:
            value = Decimal(_han_value(found["han"]))
        start, end = found.span()
        if _FLOOR.search(text, max(start - 30, 0), start) or _FLOOR_AFTER.match(text, end):
            value = value / 2 if "." in found[0] else value // 2
        else:
            value = value * 2 or Decimal(1)
        yield start, end, f"{value:,}" if "," in found[0] else str(value)


_SHOUTED = "NEVER|ALWAYS|MUST|NOT|DO|DON'T|ONLY|NO|ALL|ANY|EVERY|EXACTLY|SHOULD|CANNOT|BEFORE|VERY|IMPORTANT"
_EMPHASIS = re.compile(
    r"(?:\*\*)?\b(?:(?:VERY )?IMPORTANT|CRITICAL|WARNING|NOTE|Important|Critical|重要提示|重要|注意|警告)"
    r"(?:\*\*[:：]|[:：!！]\*\*(?=\s)|(?<!\*\*)[:：!！])[ \t]*|【(?:重要|注意|警告)】"
    r"|\*\*(?P<bold>[^*\n]+)\*\*|(?<![\w*])\*(?P<italic>[^*\s][^*\n]*)\*(?![\w*])|<(?:b|strong)>(?P<tag>[^<]+)</\w+>"
    rf"|\b(?P<shouted>(?:{_SHOUTED})(?: (?:{_SHOUTED}))*)\b|(?P<bangs>[!！]{{2,}})"
)


def emphases(text: str) -> Iterator[Rewrite]:
    for found in _EMPHASIS.finditer(text):
        plain = found["bold"] or found["italic"] or found["tag"] or (found["shouted"] or "").lower()
        if found["bangs"]:
            plain = "." if found[0].isascii() else "。"
        elif found[0].count("**") == 1:  # the label opens a longer bold stretch
            plain = "**"
        yield *found.span(), plain
