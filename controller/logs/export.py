"""A log as CSV."""

import csv
import io
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from controller.logs.reader import Log, is_log
from hardware.errors import SwingupError
from hardware.files import replacing

BLOCK_ROWS = 10_000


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


def check_not_a_log(out: Path) -> None:
    if is_log(out):
        raise SwingupError(f"{out} is a log, and a log is never overwritten. Use another --out.")


def export_csv(log: Log, out: Path) -> list[str]:
    """Write every tick, with numbers that read back exactly. Returns the columns' names."""
    check_not_a_log(out)
    names, columns = zip(*columns_of(log), strict=True)
    heading = io.StringIO()
    # A spreadsheet would run a name that starts with = or the like.
    csv.writer(heading, lineterminator="\n").writerow(
        name if name[:1].isalnum() else f"'{name}" for name in names
    )
    row_format = ",".join(["%r"] * len(columns)) + "\n"
    with replacing(out) as file:
        file.write(heading.getvalue().encode())
        for start in range(0, len(log), BLOCK_ROWS):
            rows = zip(*(c[start : start + BLOCK_ROWS].tolist() for c in columns), strict=True)
            file.write("".join([row_format % row for row in rows]).replace("nan", "").encode())
    return list(names)
