"""The text that a `lines:` board prints, and how the rig file maps it to SI."""

import math

from hardware.errors import SwingupError
from hardware.spec import RigSpec

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
POSITION_UNITS = {
    "m": 1.0,
    "cm": 1e-2,
    "mm": 1e-3,
    "rad": 1.0,
    "deg": math.tau / 360,
    "turn": math.tau,
}
SEPARATORS = bytes.maketrans(b",;", b"  ")


class LineFormat:
    def __init__(self, spec: RigSpec) -> None:
        settings = spec.lines
        if spec.action_count != 1:
            raise SwingupError("A lines: board takes one action. Use the framed protocol.")
        if not settings.action_scale:
            raise SwingupError("lines.action_scale: must not be 0.")
        wanted = ["time", *(axis.name for axis in spec.axes), "applied"]
        self.columns = settings.columns or tuple(wanted)
        for name in wanted:
            if self.columns.count(name) != 1:
                raise SwingupError(f"lines.columns: name {name} once, where the board prints it.")
        for table, keys in (("units", settings.units), ("offsets", settings.offsets)):
            if unknown := [key for key in keys if key not in wanted[:-1]]:
                known = ", ".join(wanted[:-1])
                raise SwingupError(f"lines.{table}.{unknown[0]}: unknown key; use {known}.")
        units = [
            TIME_UNITS,
            *(POSITION_UNITS | {"count": 1 / a.counts_per_unit} for a in spec.axes),
        ]
        scales = [
            _scale(name, settings.units.get(name, 1.0), known)
            for name, known in zip(wanted, units, strict=False)
        ]
        self._picks = [
            (self.columns.index(name), scale, settings.offsets.get(name, 0.0))
            for name, scale in zip(wanted, [*scales, 1 / settings.action_scale], strict=True)
        ]
        self._action_scale = settings.action_scale

    def parse(self, line: bytes) -> list[float] | None:
        """Time, positions and applied; or None for any other line, such as a banner."""
        fields = line.translate(SEPARATORS).split()
        if len(fields) != len(self.columns):
            return None
        try:
            row = [float(fields[at]) * scale + offset for at, scale, offset in self._picks]
        except ValueError:
            return None
        return row if abs(row[0]) < 1e15 else None

    def answer(self, action: float) -> bytes:
        """Never with an exponent, which Arduino's parseFloat would misread."""
        return b"%.5f\n" % (action * self._action_scale) if action else b"0\n"


def _scale(name: str, unit: str | float, known: dict[str, float]) -> float:
    if isinstance(unit, str):
        size = known.get(unit.lower().removeprefix("-").replace("µ", "u"), 0.0)
        unit = -size if unit.startswith("-") else size
    if not unit:
        raise SwingupError(f"lines.units.{name}: use {', '.join(known)}, or a factor to SI.")
    return unit
