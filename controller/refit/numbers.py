"""Numbers and clock times, as spreadsheets and loggers write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import chain

import numpy as np

from hardware.errors import SwingupError
from sim.jit import Floats

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_PLAIN = str.maketrans("−–’", "--'")
_SIMPLE = re.compile(r"-?\d+(?:\.\d+)?(?:e-?\d+)?")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3}(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[.' ]\d{3})+(?:,\d*)?"),
}


def _parse(cell: str, mark: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).translate(_PLAIN).strip().removeprefix("'")
    if text.casefold() in MISSING:
        return math.nan
    if text.endswith("-") or text[0] + text[-1] == "()":  # as accountants write negatives
        text = "-" + text.strip("()-")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(r"[,' ]" if mark == "." else r"[.' ]", "", text)
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = clock.groups("0")
        return 3600.0 * float(hours) + 60.0 * float(minutes) + float(seconds.replace(",", "."))
    try:
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d", text):
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return float(text.replace(",", ".") if mark == "," else text)
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    if _SIMPLE.fullmatch(cell):
        return True
    return any(map(str.isdigit, cell)) and any(_parse(cell, mark) is not None for mark in ".,")


def _shown_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first cell that can be read in only one way."""
    for cell in cells:
        if ("," in cell or "." in cell) and ":" not in cell:
            as_point, as_comma = _parse(cell, "."), _parse(cell, ",")
            if as_point is None and as_comma is not None:
                return ","
            if as_point is not None and (as_comma is None or as_comma == as_point):
                return "."
    return None


def decimal_mark(cells: Sequence[str], rows: Sequence[Sequence[str]], where: str) -> str | None:
    """A column's decimal mark, from its own cells or else the rest of the file's."""
    marked = [cell for cell in cells if ("," in cell or "." in cell) and ":" not in cell]
    if not marked:
        return None
    if mark := _shown_mark(marked) or _shown_mark(chain.from_iterable(rows)):
        return mark
    if doubtful := next((cell for cell in marked if "," in cell and is_number(cell)), None):
        raise SwingupError(
            f"{where}: the comma in {doubtful.strip()} may mark decimals or thousands. "
            "Save the file with decimal points and no thousands separators."
        )
    return "."


def parse_column(cells: Sequence[str], mark: str) -> tuple[Floats, list[int]]:
    """The values, with NaN for none, and the places of the cells that are unreadable."""
    unreadable = []
    try:
        if mark == "," and any("." in cell for cell in cells):
            raise ValueError("points may group thousands")
        plain = cells if mark == "." else [cell.replace(",", ".") for cell in cells]
        values = np.array(plain, dtype=float)
    except ValueError:
        parsed = [_parse(cell, mark) for cell in cells]
        unreadable = [i for i, value in enumerate(parsed) if value is None]
        values = np.array(parsed, dtype=float)
    return values, unreadable
