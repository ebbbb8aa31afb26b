"""Rates, and how far to trust them."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

_Z_95 = 1.959963984540054


@dataclass(frozen=True, slots=True)
class Rate:
    hits: int
    total: int

    @staticmethod
    def of(trials: Iterable[bool]) -> "Rate":
        outcomes = list(trials)
        return Rate(sum(outcomes), len(outcomes))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        hits, total, z = self.hits, self.total, _Z_95
        if not total:
            return 0.0, 1.0
        centre = (hits + z * z / 2) / (total + z * z)
        reach = z * sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
        return (centre - reach if hits else 0.0), (centre + reach if hits < total else 1.0)
