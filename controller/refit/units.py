"""Units, as `--column` and headers name them."""

import math
import re
import unicodedata

from hardware.errors import SwingupError

DEGREE = math.pi / 180
_NAMES = {
    "time": {
        "s sec secs second seconds": 1.0,
        "ms msec millis milliseconds": 1e-3,
        "us μs usec micros microseconds": 1e-6,
        "ns nanos nanoseconds": 1e-9,
        "min minutes": 60.0,
    },
    "length": {"m metres meters": 1.0, "cm": 0.01, "mm": 0.001, "in inch inches": 0.0254},
    "angle": {
        "rad rads radian radians": 1.0,
        "mrad": 1e-3,
        "deg degs degree degrees °": DEGREE,
        "turn turns rev revs": math.tau,
    },
}
UNITS = {
    kind: {name: size for names, size in table.items() for name in names.split()}
    for kind, table in _NAMES.items()
}
COUNTS = {"count", "counts", "cpr", "ticks", "steps", "pulses"}
UNIT_WORDS = {*COUNTS, *(name for table in UNITS.values() for name in table)}
UNIT_WORDS |= {"rpm", "v", "n", "nm", "per", "mps", "dps"}


def words_of(header: str) -> list[str]:
    """`angleD [Deg/s]` is angle, d, deg, s."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header))
    return re.findall(r"[^\W\d_]+|\d+|°", text.casefold())


def is_unit(text: str) -> bool:
    return set(words_of(text)) <= UNIT_WORDS | {"1", "2"}


def unit_in(words: list[str], kind: str) -> str | None:
    """The unit that a header's words state."""
    return next((word for word in words if word in UNITS.get(kind, ())), None)


def unit_size(unit: str, kind: str, flag: str) -> float | None:
    """What one of `unit` is in SI, or None if it is counts of no stated size.

    A number is the counts in a turn, a metre or a second, or an action's full scale. `kind` is
    time, length, angle, action, or any for a state of no known plant.
    """
    text = unicodedata.normalize("NFKC", unit).casefold().strip()
    if text == "rpm" and kind in ("angle", "any"):
        return math.tau / 60
    if text in COUNTS and kind in ("angle", "length"):
        return None
    tables = UNITS.values() if kind == "any" else [UNITS.get(kind, {})]
    for table in tables:
        if (name := text.removesuffix("/s")) in table:
            return table[name]
    number = re.fullmatch(r"(?:(\w+?)[/=:]?)??±?(-?[\d.]+(?:e-?\d+)?) ?([a-z·%/]*)", text)
    if number and (kind == "action" or {number[1], number[3].split("/")[0]} <= {*COUNTS, None, ""}):
        try:
            size = (math.tau if kind == "angle" else 1.0) / float(number[2])
        except (ValueError, ZeroDivisionError):
            size = 0.0
        if 0.0 < abs(size) < math.inf:
            return size
    choices = {
        "time": "s, ms, us, ns, or the counts in a second",
        "length": "m, cm, mm, in, or the counts in a metre",
        "angle": "rad, deg, turn, or the counts in a turn",
        "action": "the value at full action, such as 12 or 255",
        "any": "a unit such as cm or deg, or a number to divide by",
    }
    raise SwingupError(
        f"--column {flag}: {unit!r} is no unit for this column. Give {choices[kind]}."
    )
