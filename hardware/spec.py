"""What the hardware layer needs to know of a rig."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from hardware.schema import Table


@dataclass(frozen=True)
class Axis:
    """One measured position, in metres or radians."""

    name: str
    counts_per_unit: float
    limit: float | None  # distance from the centre to each end stop
    hangs: bool  # a free pole: 0 is upright, and it rests at ±π


class StepperSettings(Table):
    """The rig file's [stepper] table, in the units of the driven axis."""

    acceleration: PositiveFloat  # at full action
    top_speed: PositiveFloat


class BoardSettings(Table):
    """The rig file's [board] table."""


class LinesSettings(Table):
    """The rig file's [lines] table."""


@dataclass(frozen=True)
class RigSpec:
    name: str
    tick_s: float
    axes: tuple[Axis, ...]  # the motor drives the first
    action_count: int
    stepper: StepperSettings | None  # None for a DC motor
    board: BoardSettings
    lines: LinesSettings
