"""Opening a rig: a preset, a TOML file, or the copy in a policy or log."""

import math
import re
import tomllib
from pathlib import Path
from typing import Any

from hardware.errors import SwingupError
from hardware.files import read_text
from hardware.schema import validated
from hardware.stored import refuse_newer
from sim.plants import PLANTS
from sim.plants.linear import LinearPhysics
from sim.presets import PRESETS, as_spelt
from sim.rig_tables import RigFile

__all__ = ["PRESETS", "RigFile", "load_rig", "rig_from_dict"]

VERSION = 1
MAX_RIG_BYTES = 1_000_000
MAX_RAIL_M, MAX_ARM_RAD = 5.0, 3 * math.tau
MIN_COUNTS = 32  # in a metre or a turn
# What a line that is not TOML looks like, and what to say of it. The first to match is said.
TYPING_SLIPS = (
    (r"^```", "Remove the lines of backticks."),
    (r"^(;|//)", "Begin a comment with #."),
    (r"_pins\s*=\s*\d", "Put a list in brackets, as in [6, 7]."),
    (r"[“”‘’„]", 'Use straight quotes: ".'),
    (r"[−–]", "Use a plain - as the minus sign."),
    (r"=\s*-?\d+[, ]\d", "Write decimals with a point, and thousands with no separator."),
    (r"[=,\[]\s*-?(\.\d|\d+\.(?!\d))", "Put a digit on each side of the point."),
    (r"=\s*-?[\d.]+\s*[*/]", "Write the result: a rig file does no arithmetic."),
    (r"=\s*-?[\d.]+(e-?\d+)?\s*[^\d\s.,e}\]]", "Give the number alone, in SI units."),
    (r"=\s*(True|False|TRUE|FALSE|yes|no)$", "Write true or false."),
    (r"=\s*\[?\s*(?!true|false)[A-Za-z]", 'Put text in quotes, as in model = "uno".'),
    (r"^[^=\[]*$|=$", "Write `key = value`."),
)


def rig_from_dict(data: object, source: str, folder: Path | None = None) -> RigFile:
    """Check a rig's tables. `source` names them in errors.

    A plant file runs only given the `folder` of the rig file, which only the user may name.
    """
    if isinstance(data, dict):
        refuse_newer(data.get("version"), VERSION, source, "rig file")
    rig = validated(RigFile, data, source, context=folder)
    if rig.physics is not None:
        physics = validated(rig.plant.physics, rig.physics, source, ("physics",))
        n, m = len(rig.plant.states), len(rig.plant.actions)
        if isinstance(physics, LinearPhysics) and (len(physics.B), len(physics.B[0])) != (n, m):
            raise SwingupError(f"{source}: physics: A must be {n} by {n}, and B {n} by {m}.")
    return rig


def load_rig(name_or_path: str | Path) -> RigFile:
    """Open a preset by name, or a rig file."""
    path = _find(str(name_or_path))
    data = _parse(read_text(path, "rig file", MAX_RIG_BYTES), path)
    if "name" not in map(str.lower, data):
        data["name"] = path.stem
    rig = rig_from_dict(data, str(path), path.parent.absolute())
    if rig.kind in PLANTS:
        _check_units(rig, path)
    return rig


def _find(name: str) -> Path:
    if name not in PRESETS and Path(name).exists():
        return Path(name)
    if Path(f"{name}.toml").exists() and name not in PRESETS:
        raise SwingupError(f"There is no rig {name}. Did you mean {name}.toml?")
    if preset := PRESETS.get(as_spelt(name, PRESETS)):
        return preset
    raise SwingupError(
        f"{name} is neither a rig file nor a preset ({', '.join(PRESETS)}). "
        "`swingup init` writes a rig file."
    )


def _parse(text: str, path: Path) -> dict[str, Any]:
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        problem = str(error)
    if not (at := re.search(r"at line (\d+)", problem)):
        raise SwingupError(f"{path} is not valid TOML: {problem}. Check its brackets and quotes.")
    line = text.split("\n")[int(at[1]) - 1].partition("#")[0].strip()[:60]
    remedy = next((say for pattern, say in TYPING_SLIPS if re.search(pattern, line)), f"{problem}.")
    if problem.startswith(("Cannot overwrite", "Cannot declare")):
        remedy = "It is given twice. Remove one, or check the [table] line above it."
    elif problem.startswith("Unclosed array"):
        remedy = "A comma or a ] is missing, here or on the line before."
    raise SwingupError(f"{path} is not valid TOML at line {at[1]}, {line!r}. {remedy}")


def _check_units(rig: RigFile, path: Path) -> None:
    """Homing's speed and reach follow from these, so a slip would run the rig into its stops."""
    for name, axis in rig.axes.items():
        most, unit = (MAX_RAIL_M, "metres") if axis.counts_per_m else (MAX_ARM_RAD, "radians")
        if axis.limit and axis.limit > most:
            raise SwingupError(
                f"{path}: axes.{name}.limit: {axis.limit:g} is more than {most:.3g}. "
                f"Give it in {unit}, from the centre to each end stop."
            )
        key = "counts_per_m" if axis.counts_per_m else "counts_per_turn"
        if (counts := getattr(axis, key)) < MIN_COUNTS:
            raise SwingupError(
                f"{path}: axes.{name}.{key}: {counts:g} is too coarse to balance with. Check its "
                "unit, and write thousands with no separator."
            )
