"""The tables in which a rig file declares a plant of its own: linear, or written in Python."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from hardware.schema import TypedTable
from sim.plant import Task

MAX_STATES = 48
MAX_ACTIONS = 16


def _check_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier() and len(name) <= 40):
        raise ValueError("a name is up to 40 letters, digits and _, with no digit first")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class State(TypedTable):
    range: PositiveFloat | None = None  # it stays within ±range; an angle needs none
    angle: bool = False
    measured: bool = True
    start: float = 0.0
    spread: NonNegativeFloat = 0.0  # starts are uniform within this of `start`
    tolerance: PositiveFloat | None = None  # within this of 0 is the goal; a tenth of the range
    cost: NonNegativeFloat | None = None  # linear plants: of its square, a second; 1/range²
    nodes: Annotated[int, Field(ge=3)] | None = None
    detail: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.angle == (self.range is not None):
            raise ValueError("give either a range, or angle = true")
        return self

    @property
    def extent(self) -> float:
        return self.range or math.pi


class Action(TypedTable):
    cost: NonNegativeFloat = 0.1  # linear plants: of its square, a second


class TaskSettings(TypedTable):
    hold_s: float | None = Field(default=None, gt=0.0, le=10.0)
    horizon_s: PositiveFloat | None = None
    levels: Annotated[int, Field(ge=2, le=1001)] | Literal[0] = 0


def measured_states(states: dict[str, State]) -> tuple[str, ...]:
    measured = tuple(name for name, state in states.items() if state.measured)
    if not measured or measured != tuple(states)[: len(measured)]:
        raise ValueError("states: list at least one measured state, and the measured ones first")
    if sum(state.angle for state in states.values()) > 1:
        raise ValueError("states: at most one can be an angle that wraps")
    return measured


def declared_task(
    states: dict[str, State],
    settings: TaskSettings,
    hold_s: float,
    horizon_s: float,
    weights: tuple[float, ...] = (),
) -> Task:
    """`hold_s` and `horizon_s` are used where the rig file gives none."""
    rows = states.values()
    nodes = [state.nodes for state in rows if state.nodes]
    return Task(
        extent=[state.extent for state in rows],
        detail=[state.detail or state.extent / 5 for state in rows],
        start=[state.start for state in rows],
        start_spread=[state.spread for state in rows],
        tolerance=[state.tolerance or state.extent / 10 for state in rows],
        weights=weights,
        hold_s=settings.hold_s or hold_s,
        horizon_s=settings.horizon_s or horizon_s,
        nodes=nodes,
        levels=settings.levels,
    )
