"""What a reader of other people's logs offers: named columns of numbers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sim.jit import Floats

MAX_LOG_BYTES = 2_000_000_000
MAX_COLUMNS = 1_000


class Table(Protocol):
    path: Path
    headers: list[str]  # empty strings where the file names none
    examples: list[str]  # each column's first values
    notes: list[str]

    def read(self, columns: Sequence[int]) -> list[Floats]:
        """Those columns, with NaN where a cell is empty or unreadable."""
