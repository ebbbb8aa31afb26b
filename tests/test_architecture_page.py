import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
NAMED = set(re.findall(r"`((?:tracelint|muteval)/[\w/.]+)`", (ROOT / "docs/architecture.md").read_text()))


def test_it_names_nothing_that_is_gone():
    assert NAMED
    assert [name for name in NAMED if not (ROOT / name).exists()] == []


def test_it_names_every_package():
    packages = [path.parent for top in ("tracelint", "muteval") for path in ROOT.glob(f"{top}/*/__init__.py")]
    assert {f"{path.relative_to(ROOT).as_posix()}/" for path in packages} <= NAMED
