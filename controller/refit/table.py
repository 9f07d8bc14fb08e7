"""Other people's logs as columns of numbers: CSV as people save it, and .npz."""

import csv
import math
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Protocol

import numpy as np

from controller.refit.numbers import decimal_mark, is_number, parse_column
from controller.refit.units import is_unit
from hardware.errors import SwingupError
from hardware.files import check_size
from sim.jit import Floats

MAX_LOG_BYTES = 2_000_000_000
MAX_COLUMNS = 1_000
MAX_LINE_CHARACTERS = 100_000
SAMPLE_LINES = 400
BLOCK_ROWS = 20_000
MOST_UNREADABLE = 0.2  # of a column's cells
DELIMITERS = ";\t|, "  # the first that fits best wins


class Table(Protocol):
    path: Path
    headers: list[str]  # empty strings where the file names none
    examples: list[str]  # each column's first values
    notes: list[str]

    def read(self, columns: Sequence[int]) -> list[Floats]:
        """Those columns, with NaN where a cell is empty or unreadable."""


def open_table(path: Path) -> Table:
    check_size(path, "log", MAX_LOG_BYTES)
    return ArrayTable(path) if zipfile.is_zipfile(path) else TextTable(path)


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
        blocks: list[list[Floats]] = [[] for _ in columns]
        marks: list[str | None] = [None] * len(columns)
        faults: dict[int, tuple[int, int, str]] = {}  # by column: count, first line, its text
        with self._lines() as file:
            numbered = enumerate(islice(file, self._first, None), start=self._first + 1)
            while block := list(islice(numbered, BLOCK_ROWS)):
                # Empty rows and comments are no samples.
                block = [(n, text) for n, text in block if re.match(r'[\s,;|"]*[^\s,;|"#]', text)]
                rows = [self._whole(row) for row in _split((t for _, t in block), self._delimiter)]
                cells = [[row[column] for row in rows] for column in columns]
                for i, column in enumerate(columns):
                    marks[i] = marks[i] or decimal_mark(cells[i], rows, self._where(column))
                    values, unreadable = parse_column(cells[i], marks[i] or ".")
                    blocks[i].append(values)
                    if unreadable:
                        first = 0, block[unreadable[0]][0], cells[i][unreadable[0]]
                        count, line, text = faults.get(column, first)
                        faults[column] = count + len(unreadable), line, text
        values_by_column = [np.concatenate(parts) for parts in blocks]
        self._report(faults, len(values_by_column[0]))
        return values_by_column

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

    def _report(self, faults: dict[int, tuple[int, int, str]], rows: int) -> None:
        for column, (count, line, text) in faults.items():
            found = f"line {line} has {text.strip()[:40]!r}, which is not a number"
            if count > MOST_UNREADABLE * rows:
                raise SwingupError(
                    f"{self._where(column)}: {found}, and {count - 1} more are like it. "
                    "Save plain numbers, with the same number of cells in each row."
                )
        if faults:
            column, (_, line, text) = min(faults.items(), key=lambda fault: fault[1][1])
            total = sum(count for count, _, _ in faults.values())
            self.notes.append(
                f"Left out {total} cells that are not numbers, such as {text.strip()[:40]!r} on "
                f"line {line}."
            )


class ArrayTable:
    """A .npz. An array of rows, `state`, gives the columns `state.1`, `state.2` and so on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        arrays = self._load()
        lengths = Counter(len(array) for array in arrays.values())
        if not lengths:
            raise SwingupError(
                f"{path} has no arrays of numbers. Give a .npz with a row for each sample; "
                "save a spreadsheet as CSV."
            )
        rows = max(lengths)
        self.headers, self._columns = [], []
        for name, array in arrays.items():
            if len(array) >= rows - 1:  # N steps often come with N + 1 states
                table = np.full((rows, array[0].size), np.nan)
                table[: len(array)] = array.reshape(len(array), -1)
                self._columns += list(table.T)
                parts = range(1, table.shape[1] + 1)
                self.headers += [f"{name}.{i}" for i in parts] if len(parts) > 1 else [name]
        self.examples = ["  ".join(f"{v:.6g}" for v in column[:3]) for column in self._columns]

    def _load(self) -> dict[str, Floats]:
        arrays = {}
        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_LOG_BYTES:
                    raise SwingupError(
                        f"{self.path} unpacks to more than {MAX_LOG_BYTES:,} bytes. Split it."
                    )
                for name in archive.namelist():
                    if name.endswith(".npy") and (array := _plain_array(archive, name)) is not None:
                        arrays[name.removesuffix(".npy")] = array
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise SwingupError(f"{self.path} is damaged ({error}). Use another copy.") from None
        return arrays

    def read(self, columns: Sequence[int]) -> list[Floats]:
        return [self._columns[column] for column in columns]


def _plain_array(archive: zipfile.ZipFile, name: str) -> Floats | None:
    with archive.open(name) as member:
        try:
            array: Floats = np.lib.format.read_array(member, allow_pickle=False)
        except (ValueError, MemoryError):  # such as pickled settings beside the signals
            return None
    numeric = array.dtype.kind in "fiub" and array.ndim in (1, 2) and len(array) > 1
    return array if numeric and 0 < math.prod(array.shape[1:]) <= MAX_COLUMNS else None
