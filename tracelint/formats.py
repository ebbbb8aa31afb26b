"""All that a format plug-in needs. See docs/formats.md."""

from tracelint.readers.base import Format
from tracelint.readers.records import Record

__all__ = ["Format", "Record"]
