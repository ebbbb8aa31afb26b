"""Makes text from a trace fit to show: no secrets, and nothing that a terminal would run."""

import re
from functools import cache

REDACTED = "[redacted]"
SECRET_NAME = (
    r"(?:password|passwd|passphrase|secret|secret[_-]?(?:access[_-]?)?key|api[_-]?key|private[_-]?key"
    r"|(?:access|auth|refresh|session|bearer|api|id)[_-]?token|(?<![\w-])token|authorization|cookie|cvv|cvc)"
)
_KNOWN_TOKENS = (
    r"(?:(?<![\w-])|(?<=\\[nrt]))(?:sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}"
    r"|xox[abprs]-[\w-]{10,}|AKIA[0-9A-Z]{16}|AIza[\w-]{35}|hf_\w{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
    r"|(?<=Bearer )[\w.~+/=-]{16,}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]*"
)
# Every pattern needs one of these, and most texts have none.
_SECRET_SIGNS = (
    "pass",
    "secret",
    "key",
    "token",
    "authorization",
    "cookie",
    "cvv",
    "cvc",
    "://",
    "bearer",
    "sk-",
    "k_live",
    "k_test",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat",
    "xox",
    "akia",
    "aiza",
    "hf_",
    "eyj",
)


@cache
def _secret_patterns() -> list[tuple[re.Pattern[str], str]]:
    named = rf"""({SECRET_NAME}(?:\\?["'])?\s?[:=]\s?"""
    return [
        (re.compile(named + r'\\")(?:(?!\\").)+', re.I), rf"\1{REDACTED}"),
        (re.compile(named + r'")(?:[^"\\]|\\.)+', re.I), rf"\1{REDACTED}"),
        (re.compile(named + r"')(?:[^'\\]|\\.)+", re.I), rf"\1{REDACTED}"),
        (re.compile(rf"""({SECRET_NAME}\\?["']:\s?)\d+""", re.I), rf"\1{REDACTED}"),
        (re.compile(rf"""({SECRET_NAME}(?:=|: )(?:Bearer |Basic )?)[^\s&"'\\]+""", re.I), rf"\1{REDACTED}"),
        (re.compile(r"""(://[^\s:/@"]{1,64}:)[^\s/@"]{1,256}(?=@)"""), rf"\1{REDACTED}"),
        (re.compile(_KNOWN_TOKENS), REDACTED),
    ]


def redact(text: str) -> str:
    """Masks well-known key formats, and values under names such as `password`."""
    lowered = text.lower()
    for sign in _SECRET_SIGNS:
        if sign in lowered:
            break
    else:
        return text
    for pattern, replacement in _secret_patterns():
        text = pattern.sub(replacement, text)
    return text


def is_secret_name(name: str) -> bool:
    return re.search(rf"{SECRET_NAME}$", name, re.I) is not None


def printable(text: str) -> str:
    """One redacted line, with control characters and half emoji spelled out as escapes."""
    # CI runners obey these two markers anywhere in a line of the log.
    text = redact(text).replace("##[", r"#\x23[").replace("##vso[", r"#\x23vso[")
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def shorten(text: str, limit: int = 80) -> str:
    """Redacts before cutting, since half a key no longer looks like one."""
    text = " ".join(redact(text[: limit + 2000]).split())
    return text if len(text) <= limit else text[: limit - 1] + "…"


def escape_json(document: str) -> str:
    """The same JSON, with escapes for what a terminal would run or a line reader would split at."""
    if document.isascii():
        return document
    unsafe = r"[\x80-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", document)
