"""A log as CSV."""

import csv
import io
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic_core import to_json

from controller.logs.reader import Log
from hardware.files import Output, replacing

EXPORT = Output("CSV", ".csv", b"time,")
BLOCK_CELLS = 50_000


def columns_of(log: Log) -> list[tuple[str, NDArray[Any]]]:
    """Time, positions and applied actions under their plain names, and then the rest."""
    plain: list[tuple[str, NDArray[Any]]] = [("time", log["time"])]
    rest = []
    for name, code, members in log.layout.fields:
        if name in ("measured", "applied"):
            plain += zip(members, log[name].T, strict=True)
        elif members == ("action",):
            rest.append((name, log[name][:, 0]))
        elif members:
            rest += zip([f"{name}_{member}" for member in members], log[name].T, strict=True)
        elif name != "time":
            rest.append((name, log[name].astype("u1") if code == "?" else log[name]))
    return plain + rest


def _lines(columns: list[NDArray[Any]]) -> bytes:
    """By way of JSON, whose writer finds each number's shortest form far sooner than `repr`."""
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    text = to_json(rows, inf_nan_mode="constants")
    return text[2:-2].replace(b"],[", b"\n").replace(b"NaN", b"") + b"\n"


def export_csv(log: Log, out: Path) -> list[str]:
    """Write every tick, with numbers that read back exactly. Returns the columns' names."""
    EXPORT.check(out)
    names, columns = zip(*columns_of(log), strict=True)
    heading = io.StringIO()
    # A spreadsheet would run a name that starts with = or the like.
    csv.writer(heading, lineterminator="\n").writerow(
        name if name[:1].isalnum() else f"'{name}" for name in names
    )
    block_rows = max(BLOCK_CELLS // len(columns), 1)
    with replacing(out) as file:
        file.write(heading.getvalue().encode())
        for start in range(0, len(log), block_rows):
            file.write(_lines([column[start : start + block_rows] for column in columns]))
    return list(names)
