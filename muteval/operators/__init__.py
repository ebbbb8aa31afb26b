"""The catalogue of operators."""

from collections.abc import Iterable

from muteval.operators.faults import FAULTS, Fault
from muteval.operators.slips import SLIPS, Slip
from tracelint import InputError
from tracelint.kit import unknown

Operator = Fault | Slip
OPERATORS: dict[str, Operator] = {fault.name: fault for fault in FAULTS} | {slip.name: slip for slip in SLIPS}


def select(names: str | Iterable[str] | None) -> list[Operator]:
    """The named operators, in the catalogue's order. A string may list several, with commas."""
    if names is None:
        return list(OPERATORS.values())
    listed = [names] if isinstance(names, str) else names
    wanted = [name.strip() for item in listed for name in item.split(",") if name.strip()]
    for name in wanted or [""]:
        if name not in OPERATORS:
            raise InputError(unknown("operator", name, OPERATORS))
    return [operator for name, operator in OPERATORS.items() if name in wanted]
