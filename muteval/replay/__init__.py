"""Records a real agent, and replays it with faults."""

from muteval.replay.harness import Harness
from muteval.replay.terms import Ending, Injection, Live, Replayed

__all__ = ["Ending", "Harness", "Injection", "Live", "Replayed"]
