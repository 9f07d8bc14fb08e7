"""What a plant is: its equations, its reward, and the sizes that follow from its parameters."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat, PositiveFloat

from hardware.schema import Table, TypedTable
from sim.jit import Floats

Parameters = Mapping[str, float]
Equations = Callable[[Floats, Floats, Floats], Sequence[float]]
Reward = Callable[..., float]


class Physics(TypedTable):
    """A rig file's [physics] table: what a ruler and scales can measure."""

    def lumped(self) -> dict[str, float]:
        """The parameters that motion can identify, which the equations use."""
        raise NotImplementedError


class Task(Table):
    """The scales of one rig's job. The goal is the origin; each tuple has one entry a state."""

    extent: tuple[PositiveFloat, ...]  # states stay within ±extent
    detail: tuple[PositiveFloat, ...]  # the value function is finest within ±detail
    start: tuple[float, ...]  # where a run begins
    start_spread: tuple[NonNegativeFloat, ...]  # starts are uniform within this of `start`
    tolerance: tuple[PositiveFloat, ...]  # within this of the goal counts as balanced
    weights: tuple[float, ...] = ()  # the reward's third argument
    hold_s: float = Field(gt=0.0, le=10.0)  # how long a backup, and f in the argmax, hold an action
    horizon_s: PositiveFloat  # the discount's time constant
    nodes: tuple[Annotated[int, Field(ge=3)], ...] = ()  # of the spline grid, if not the solver's
    levels: Annotated[int, Field(ge=2, le=1001)] | Literal[0] = 0  # settings of a stepped motor

    @property
    def gamma(self) -> float:
        """The discount over one hold."""
        return math.exp(-self.hold_s / self.horizon_s)


@dataclass(frozen=True)
class Plant:
    name: str
    states: tuple[str, ...]
    measured: tuple[str, ...]  # the leading states, which the board reports
    angles: tuple[str, ...]  # states that wrap around
    parameters: tuple[str, ...]  # the order of p
    equations: Equations  # (s, a, p) → ds/dt, or the next state
    reward: Reward  # (s, a), and task.weights if it has any → reward a second
    task: Callable[[Parameters, Parameters], Task]  # (parameters, limits) → Task
    physics: type[Physics]
    actions: tuple[str, ...] = ("action",)
    limited: tuple[str, ...] = ()  # axes that must have a limit
    drive: Literal["dc", "stepper"] = "dc"
    discrete: bool = False  # the equations give the state one tick later

    def poles(self, parameters: Parameters, tick_s: float) -> NDArray[np.complex128]:
        """The rates of its modes at the goal, in 1/s, with dry friction left out."""
        p = np.array([0.0 if name == "dry" else parameters[name] for name in self.parameters])
        a, identity = np.zeros(len(self.actions)), np.eye(len(self.states))
        rises = [
            np.subtract(self.equations(s, a, p), self.equations(-s, a, p)) for s in 1e-6 * identity
        ]
        slopes = np.nan_to_num(np.transpose(rises) / 2e-6)
        rates = np.linalg.eigvals((slopes - identity) / tick_s if self.discrete else slopes)
        return rates.astype(np.complex128)
