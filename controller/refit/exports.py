"""What a file from `swingup export` tells beyond any other CSV."""

import numpy as np

from controller.refit.columns import Flag, Placing, parse_flags
from controller.refit.table import Table
from controller.refit.units import is_unit
from hardware.errors import SwingupError
from sim.jit import Floats
from sim.plants import PLANTS

MAX_ECHO_TICKS = 20


def _name(header: str) -> str:
    """As `export` wrote it, whatever spaces and units were added since."""
    first, *others = header.split() or [""]
    return "_".join([first, *(word for word in others if not is_unit(word))])


def _folded(table: Table) -> list[str]:
    return [_name(header).casefold() for header in table.headers]


def _after(prefix: str, table: Table) -> list[str]:
    names = map(_name, table.headers)
    return [name[len(prefix) :] for name in names if name.casefold().startswith(prefix)]


def is_export(table: Table) -> bool:
    return {"tick", "suspect"} <= set(_folded(table))


def exported_flags(table: Table) -> list[Flag]:
    """Later columns name the states and actions, which is needed unless the plant is built in."""
    states, actions = _after("estimate_", table), _after("command_", table)
    folded = {state.casefold() for state in states}
    if not states or (not actions and any(folded == {*p.states} for p in PLANTS.values())):
        return []
    if not folded <= set(_folded(table)):
        raise SwingupError(
            f"A and B need every state ({', '.join(states)}), and {table.path} has measurements "
            "of only some. Have the board report them all."
        )
    return parse_flags([*(f"{s}={s}" for s in states), *(f"action_{a}={a}" for a in actions)])


def extra_columns(table: Table, placing: Placing) -> dict[str, int]:
    """The places of the command that was sent, and of the mark on impossible readings."""
    applied, names = placing.columns.get(placing.actions[0]), _folded(table)
    if applied is None or not is_export(table):
        return {}
    sent = "command" if names[applied.place] == "action" else f"command_{names[applied.place]}"
    if sent not in names:
        return {}
    return {"was sent": names.index(sent), "is suspect": names.index("suspect")}


def echo_ticks(applied: Floats, command: Floats) -> int:
    """How many rows after a command the board reports it as applied."""
    lags = range(min(MAX_ECHO_TICKS, len(applied)))
    misses = [np.nansum(np.abs(applied[lag:] - command[: len(command) - lag])) for lag in lags]
    return int(np.argmin(misses))
