"""CSV and its relatives, as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from controller.refit.numbers import decimal_mark, is_number, parse_column
from controller.refit.table import MAX_COLUMNS
from controller.refit.units import is_unit
from hardware.errors import SwingupError
from sim.jit import Floats

MAX_LINE_CHARACTERS = 100_000
SAMPLE_LINES = 400
BLOCK_CELLS = 100_000
LARGEST = 1e100  # more is a logger's sign of no value, and its square would overflow
MOST_UNREADABLE = 0.2  # of a column's cells
DELIMITERS = ";\t|, "  # the first that fits best wins
_SAMPLE = re.compile(r'[\s,;|"]*[^\s,;|"#]')  # a line that is neither empty nor a comment


class _Unreadable(NamedTuple):
    """A column's cells that are no numbers, and the first of them."""

    cells: int
    line: int
    text: str


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return (line.split() for line in lines)
    # One line at a time, so that a stray quote can't swallow the lines after it.
    return (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        if '"' in line
        else line.rstrip("\n").split(delimiter)
        for line in lines
    )


def _width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _numeric_share(rows: list[list[str]]) -> float:
    """Summed over rows of two numbers or more, the share of their cells that are numbers."""
    counts = [(sum(map(is_number, row)), sum(bool(cell.strip()) for cell in row)) for row in rows]
    return sum(numbers / cells for numbers, cells in counts if numbers > 1)


class TextTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        with self._lines() as file:
            lines = list(islice(file, SAMPLE_LINES))
        splits = {delimiter: list(_split(lines, delimiter)) for delimiter in DELIMITERS}
        self._delimiter = max(splits, key=lambda d: round(_numeric_share(splits[d])))
        rows = splits[self._delimiter]
        numbers = [sum(map(is_number, row)) for row in rows]
        if max(numbers, default=0) < 2:
            raise SwingupError(
                f"{path} has no table of numbers in its first {SAMPLE_LINES} lines. Give a log "
                "from `swingup run`, a .npz, or CSV with a row for each sample."
            )
        usual = Counter(count for count in numbers if count > 1).most_common(1)[0][0]
        self._first = next(i for i, count in enumerate(numbers) if count > max(1, 0.6 * usual))
        body = [row for row, count in zip(rows, numbers, strict=True) if count >= usual]
        self._cells = Counter(map(len, body)).most_common(1)[0][0]
        width = Counter(map(_width, body)).most_common(1)[0][0]
        if width > MAX_COLUMNS:
            raise SwingupError(
                f"{path} has {width:,} columns, and a log has at most {MAX_COLUMNS:,}. "
                "Give each sample a row, and each signal a column."
            )
        # Unquoted decimal commas would split each number in two, which only the header can show.
        pointed = self._delimiter != "," or any("." in cell for row in body for cell in row)
        names = self._header(lines[: self._first], usual if pointed else 2, width)
        self.headers = (names + [""] * width)[: max(width, min(len(names), self._cells))]
        self.examples = [
            "  ".join(row[i].strip()[:12] for row in body[:3] if i < len(row))
            for i in range(len(self.headers))
        ]

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        try:
            with self.path.open(encoding="utf-8-sig") as file:
                yield iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
        except (UnicodeDecodeError, csv.Error):
            raise SwingupError(
                f"{self.path} is not UTF-8 text. Save it as CSV in UTF-8, or give a .npz or a log "
                "from `swingup run`."
            ) from None

    def _header(self, lines: list[str], numbers: int, width: int) -> list[str]:
        """The nearest line above the data that names its columns, with any line of units."""
        units: list[str] = []
        for line in reversed(lines):
            comment = line.lstrip().startswith(("#", "%", "//"))
            for delimiter in [self._delimiter, ","] if comment else [self._delimiter]:
                cells = [cell.strip() for cell in next(_split([line.lstrip("#%/ ")], delimiter))]
                named = [cell for cell in cells if cell]
                if len(named) > 1 and not units and sum(map(is_unit, named)) > 0.6 * len(named):
                    units = cells
                elif len(named) >= max(2, numbers - 1) and (
                    delimiter != " " or len(named) == width
                ):
                    if _width(cells) < width:
                        raise SwingupError(
                            f"{self.path}: the header has {_width(cells)} names, and the rows have "
                            f"{width} cells. Name every column, or save decimals with a point."
                        )
                    units += [""] * len(cells)
                    return [f"{n} {u}".strip() for n, u in zip(cells, units, strict=False)]
        return units

    def read(self, columns: Sequence[int]) -> list[Floats]:
        blocks, number = [], self._first + 1
        marks: dict[int, str | None] = {}
        faults: dict[int, _Unreadable] = {}
        with self._lines() as file:
            body = islice(file, self._first, None)
            while lines := list(islice(body, max(BLOCK_CELLS // self._cells, SAMPLE_LINES))):
                plain = None if "," in marks.values() else self._plain(lines, columns)
                blocks.append(
                    self._by_cell(lines, number, columns, marks, faults) if plain is None else plain
                )
                number += len(lines)
        values = np.concatenate(blocks, axis=1)
        values[np.abs(values) >= LARGEST] = np.nan
        self._report(faults, values.shape[1])
        return list(values)

    def _plain(self, lines: list[str], columns: Sequence[int]) -> Floats | None:
        """The columns of lines that are all whole and plainly written, as most are."""
        text, mark = "".join(lines), self._delimiter
        counts = {len(line.split()) if mark == " " else line.count(mark) + 1 for line in lines}
        if counts != {self._cells} or any(odd in text for odd in {'"', "#", ","} - {mark}):
            return None
        try:
            return np.loadtxt(lines, delimiter=mark.strip(" ") or None, usecols=columns, ndmin=2).T
        except ValueError:
            return None

    def _by_cell(
        self,
        lines: list[str],
        first: int,
        columns: Sequence[int],
        marks: dict[int, str | None],
        faults: dict[int, _Unreadable],
    ) -> Floats:
        """Each column's decimal mark goes into `marks`, and what is no number into `faults`."""
        numbers = [n for n, line in enumerate(lines, first) if _SAMPLE.match(line)]
        split = _split((lines[n - first] for n in numbers), self._delimiter)
        rows, table = list(map(self._whole, split)), []
        for column in columns:
            cells = [row[column] for row in rows]
            marks[column] = marks.get(column) or decimal_mark(cells, rows, self._where(column))
            values, odd = parse_column(cells, marks[column] or ".")
            table.append(values)
            if odd:
                found = faults.get(column, _Unreadable(0, numbers[odd[0]], cells[odd[0]]))
                faults[column] = found._replace(cells=found.cells + len(odd))
        return np.array(table)

    def _whole(self, row: list[str]) -> list[str]:
        """In a row that is cut short or run into another, no cell can be trusted."""
        width = len(self.headers)
        if len(row) == self._cells >= width or (len(row) >= width >= _width(row)):
            return row
        if len(row) < width and len(row) == self._cells:
            return row + [""] * width
        return [f"a row of {len(row)} cells"] * width

    def _where(self, column: int) -> str:
        return f"{self.path}, column {self.headers[column] or column + 1}"

    def _report(self, faults: dict[int, _Unreadable], rows: int) -> None:
        for column, (count, line, text) in faults.items():
            found = f"line {line} has {text.strip()[:40]!r}, which is not a number"
            if count > MOST_UNREADABLE * rows:
                raise SwingupError(
                    f"{self._where(column)}: {found}, and {count - 1} more are like it. "
                    "Save plain numbers, with the same number of cells in each row."
                )
        if faults:
            _, line, text = min(faults.values(), key=lambda fault: fault.line)
            total = sum(fault.cells for fault in faults.values())
            self.notes.append(
                f"Left out {total} cells that are not numbers, such as {text.strip()[:40]!r} on "
                f"line {line}."
            )
