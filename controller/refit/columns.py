"""Which column of a foreign log is which, from `--column` and from the headers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from controller.refit.table import Table
from controller.refit.units import COUNTS, UNIT_WORDS, unit_in, unit_size, words_of
from hardware.errors import SwingupError
from sim.plant import Plant
from sim.plants import PLANTS

# What people call each signal, best first, once units and FILLERS are taken out.
NAMES = {
    "time": "time, t, timestamp, time stamp, elapsed, elapsed time, time elapsed, tempo, tiempo, "
    "temps, zeit",
    "run": "run, episode, trajectory, traj, trial, segment, rollout, packet",
    "x": "x, cart position, cart pos, cart x, x cart, cart, position, pos, x position, x pos",
    "theta": "theta, θ, pole angle, pendulum angle, pend angle, pendulum position, pendulum pos, "
    "pole theta, pendulum, pole, angle, th, ang, angulo, ângulo, ángulo, winkel",
    "arm": "arm, arm angle, arm position, arm pos, motor position, motor pos, motor angle, "
    "rotor angle, base angle",
    "action": "action, applied, applied action, u, control, input, control input, q, pwm, "
    "motor pwm, duty, voltage, motor voltage, volts, torque, tau, force, command, cmd, "
    "motor command, a, act",
    "x_dot": "x dot, xdot, dx, xd, vx, v, cart velocity, cart vel, cart speed, x velocity, x vel, "
    "position d, velocity, vel",
    "theta_dot": "theta dot, thetadot, dtheta, thetad, omega, ω, angular velocity, pole velocity, "
    "pendulum velocity, pendulum vel, pole vel, theta vel, angle d, angle dot, angle rate",
    "arm_dot": "arm dot, arm velocity, arm vel, motor velocity, motor vel",
}
FILLERS = {"measured", "meas", "raw", "id", "number"}
ACTION = re.compile(r"action([_\d]\w*)?")
SHOWN_COLUMNS = 40


class Flag(NamedTuple):
    """--column NAME=COLUMN[:UNIT]"""

    name: str
    column: str
    text: str


class Column(NamedTuple):
    place: int
    label: str  # its header, or its number
    size: float | None  # one of its units in SI; None if nothing states it
    unit: str | None


class Placing(NamedTuple):
    plant: Plant | None  # None for plain named states
    states: tuple[str, ...]
    actions: tuple[str, ...]
    columns: dict[str, Column]


def parse_flags(texts: Sequence[str]) -> list[Flag]:
    flags: list[Flag] = []
    for text in texts:
        name, _, column = (part.strip() for part in text.partition("="))
        if not name.isidentifier() or not column:
            raise SwingupError(
                f"--column {text}: write NAME=COLUMN or NAME=COLUMN:UNIT, as in theta=angle:deg."
            )
        name = name.casefold() if name.casefold() in NAMES else name
        taken = [flag.name for flag in flags]
        if name == "action" and name in taken:
            name = f"action{sum(bool(ACTION.fullmatch(other)) for other in taken) + 1}"
        if name in taken:
            raise SwingupError(f"--column names {name} twice. Give it once.")
        flags.append(Flag(name, column, text))
    return flags


def _kind(name: str, plant: Plant | None) -> str:
    if ACTION.fullmatch(name) or (plant and name in plant.actions):
        return "action"
    known = {"x": "length", "theta": "angle", "arm": "angle"} if plant else {}
    return "time" if name == "time" else known.get(name.removesuffix("_dot"), "any")


def _index(table: Table, column: str) -> int | None:
    """By header as written; failing that, by number; failing that, by header in any style."""
    found = [i for i, header in enumerate(table.headers) if header == column]
    if not found and column.isdecimal() and len(column) < 9:
        return int(column) - 1 if 1 <= int(column) <= len(table.headers) else None
    wanted = "".join(words_of(column))
    for name_of in ("".join, _bare):
        found = found or [
            i
            for i, header in enumerate(table.headers)
            if wanted and ":" not in column and name_of(words_of(header)).replace(" ", "") == wanted
        ]
    if len(found) > 1:
        raise unplaced(table, f"Columns {found[0] + 1} and {found[1] + 1} are both {column}.")
    return found[0] if found else None


def _bare(words: list[str]) -> str:
    """A header without its unit. Its first word stays, since `v` or `s` may be a name."""
    kept = words[:1] + [word for word in words[1:] if word not in UNIT_WORDS]
    return " ".join(word for word in kept if word not in FILLERS)


def _column(table: Table, index: int, kind: str, unit: str | None = None, flag: str = "") -> Column:
    words = words_of(table.headers[index])
    if unit is None:
        unit = unit_in(words[kind != "time" :], kind)
    if unit is None and kind in ("angle", "length") and COUNTS & set(words):
        unit = "counts"
    size = None if unit is None else unit_size(unit, kind, flag)
    return Column(index, table.headers[index] or f"column {index + 1}", size, unit)


def _given(table: Table, flag: Flag) -> tuple[int, str | None]:
    if (index := _index(table, flag.column)) is not None:
        return index, None
    column, colon, unit = flag.column.rpartition(":")
    if not colon or (index := _index(table, column.strip())) is None:
        raise unplaced(table, f"It has no column {column or unit} (--column {flag.text}).")
    return index, unit


def _find(table: Table, name: str, taken: Sequence[int], aliases: str = "") -> int | None:
    bare = [_bare(words_of(header)) for header in table.headers]
    usual = f"{_bare(words_of(name))}, {NAMES.get(name, '')}, {aliases}"
    for alias in filter(None, usual.split(", ")):
        found = [i for i, header in enumerate(bare) if header == alias and i not in taken]
        # One signal in two units is no conflict, but two columns of the same name are.
        if len({table.headers[i] for i in found}) < len(found):
            raise unplaced(table, f"Two columns are both {table.headers[found[0]]}.", [name])
        if found:
            return found[0]
    return None


def _plant_for(table: Table, given: dict[str, int]) -> Plant | None:
    """The kind of plant that the columns, given or found, speak of."""
    named = {name for name in given if name not in ("time", "run") and not ACTION.fullmatch(name)}
    taken = list(given.values())
    present = named | {n for n in ("x", "theta", "arm") if _find(table, n, taken) is not None}
    if "theta" not in present and not named:
        torque = any("torque" in words_of(header) for header in table.headers)
        return PLANTS["pendulum"] if torque and "x" in present else None
    plants = [PLANTS[kind] for kind in ("cartpole", "furuta", "pendulum")]
    fitting = (p for p in plants if named <= set(p.states) and set(p.measured) <= present)
    return (
        next(fitting, None)
        if len(given) - len(named) - len({"time", "run"} & {*given}) < 2
        else None
    )


def place(table: Table, flags: Sequence[Flag], plant: Plant | None) -> Placing:
    given = {flag.name: _given(table, flag) for flag in flags}
    indexes = {name: index for name, (index, _) in given.items()}
    if len(set(indexes.values())) < len(indexes):
        raise unplaced(table, "Two --column flags name the same column.")
    plant = plant or _plant_for(table, indexes)
    if plant:
        states, actions = plant.states, plant.actions
        if strangers := set(given) - {"time", "run", *states, *actions}:
            raise SwingupError(
                f"--column {min(strangers)}: a {plant.name} has no such signal. "
                f"Use {', '.join(['time', *states, *actions])}, or leave out --rig."
            )
    else:
        actions = tuple(name for name in given if ACTION.fullmatch(name)) or ("action",)
        states = tuple(name for name in given if name not in ("time", "run", *actions))
    alone = plant is not None and plant.measured == ("theta",)
    aliases = {"theta": "position, pos, q", "theta_dot": "velocity, vel, speed"} if alone else {}
    aliases["time"] = "millis, micros, seconds, ms, us"
    for name in ("time", *states, *actions, "run"):
        if name not in indexes:
            index = _find(table, name, list(indexes.values()), aliases.get(name, ""))
            indexes |= {} if index is None else {name: index}
    needed = plant.measured if plant else states or ("x", "theta")
    if missing := [name for name in needed if name not in indexes or not states]:
        wanted = [name for name in ("time", *needed, *actions) if name not in indexes]
        raise unplaced(table, f"Can't tell which column is {' or '.join(missing)}.", wanted)
    if "theta" not in given and alone and _find(table, "alpha", []) is not None:
        raise unplaced(table, "Either of theta and alpha may be the pole.", ["arm", "theta"])
    texts = {flag.name: flag.text for flag in flags}
    columns = {
        name: _column(
            table, i, _kind(name, plant), given.get(name, (i, None))[1], texts.get(name, "")
        )
        for name, i in indexes.items()
    }
    return Placing(plant, states, actions, columns)


def unplaced(table: Table, problem: str, wanted: Sequence[str] = ()) -> SwingupError:
    """An error that shows the columns, and the flags to add."""
    headers = ["".join(filter(str.isprintable, header))[:40] for header in table.headers]
    width = max(map(len, headers))
    lines = [f"{table.path}: {problem} Its columns are:"]
    for number, (header, example) in enumerate(zip(headers, table.examples, strict=True), start=1):
        lines.append(
            f"  {number:>2}  {header:<{width}}  {''.join(filter(str.isprintable, example))}"
        )
    if len(headers) > SHOWN_COLUMNS:
        lines[SHOWN_COLUMNS + 1 :] = [f"  and {len(headers) - SHOWN_COLUMNS} more"]
    units = {"time": "[:ms]", "x": "[:cm]", "theta": "[:deg]", "arm": "[:deg]", "action": "[:12]"}
    flags = " ".join(f"--column {name}=COLUMN{units.get(name, '')}" for name in wanted)
    lines.append(f"Add {flags or '--column NAME=COLUMN[:UNIT]'}")
    lines.append("COLUMN is a header or its number. The action's unit is its full scale.")
    if "action" in wanted:
        lines.append(
            "An action column is needed for B; if there is none, record the motor's command."
        )
    if "x" in wanted:
        lines.append(
            "A pendulum has no x. For plain A, B and σ, give the states names of your own."
        )
    return SwingupError("\n".join(lines))
