"""The arrays of a .npz, as columns."""

import math
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from controller.refit.table import MAX_COLUMNS, MAX_LOG_BYTES
from hardware.errors import SwingupError
from sim.jit import Floats


class ArrayTable:
    """An array of rows, `state`, gives the columns `state.1`, `state.2` and so on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notes: list[str] = []
        arrays = self._load()
        if not arrays:
            raise SwingupError(
                f"{path} has no arrays of numbers. Give a .npz with a row for each sample; "
                "save a spreadsheet as CSV."
            )
        rows = max(map(len, arrays.values()))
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
