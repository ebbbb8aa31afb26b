"""Makes text from a trace fit to show: no secrets, and nothing that a terminal would run."""

import re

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
# Each pattern needs one of its signs, and most texts have none.
_NAME_SIGNS = ("pass", "secret", "key", "token", "authorization", "cookie", "cvv", "cvc")
_TOKEN_SIGNS = (
    *("bearer", "sk-", "k_live", "k_test", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat"),
    *("xox", "akia", "aiza", "hf_", "eyj", "private key"),
)
_NAMED = rf"""(?i)({SECRET_NAME}(?:\\?["'])?\s?[:=]\s?"""
_NAMED_SECRETS = (
    _NAMED + r'\\")(?:(?!\\").)+',
    _NAMED + r'")(?:[^"\\]|\\.)+',
    _NAMED + r"')(?:[^'\\]|\\.)+",
    rf"""(?i)({SECRET_NAME}\\?["']:\s?)\d+""",
    rf"""(?i)({SECRET_NAME}(?:=|: )(?:Bearer |Basic )?)[^\s&"'\\]+""",
)
_URL_PASSWORD = r"""(://[^\s:/@"]{1,64}:)[^\s/@"]{1,256}(?=@)"""


def redact(text: str) -> str:
    """Masks well-known key formats, and values under names such as `password`."""
    lowered = text.lower()
    if _has_any(lowered, _NAME_SIGNS) and re.search(f"{_NAMED})", text):
        for pattern in _NAMED_SECRETS:
            text = re.sub(pattern, rf"\1{REDACTED}", text)
    if "://" in text:
        text = re.sub(_URL_PASSWORD, rf"\1{REDACTED}", text)
    return re.sub(_KNOWN_TOKENS, REDACTED, text) if _has_any(lowered, _TOKEN_SIGNS) else text


def _has_any(text: str, signs: tuple[str, ...]) -> bool:
    for sign in signs:  # noqa: SIM110 (twice as fast as `any`)
        if sign in text:
            return True
    return False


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
