"""The tables of a rig file, and the plant, board and model that they describe."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hardware.errors import SwingupError
from hardware.schema import TypedTable, validated
from hardware.spec import Axis, BoardSettings, LinesSettings, RigSpec, StepperSettings
from sim.model import MAX_DELAY_TICKS, Linear, Model
from sim.plant import Plant
from sim.plants import PLANTS
from sim.plants.declared import MAX_ACTIONS, MAX_STATES, Action, Name, State, TaskSettings
from sim.plants.linear import LinearPhysics, linear_plant
from sim.plants.user import UserPhysics, user_plant
from sim.presets import as_spelt

FINE_COUNTS_PER_UNIT = 1e5  # for an axis with no stated resolution


class AxisSettings(TypedTable):
    counts_per_m: PositiveFloat | None = None
    counts_per_turn: PositiveFloat | None = None
    limit: PositiveFloat | None = None  # from the centre to each end stop, in m or rad

    @model_validator(mode="after")
    def _check_one_resolution(self) -> Self:
        if self.counts_per_m and self.counts_per_turn:
            raise ValueError("give counts_per_m or counts_per_turn, not both")
        return self

    @property
    def counts_per_unit(self) -> float:
        if self.counts_per_turn:
            return self.counts_per_turn / math.tau
        return self.counts_per_m or FINE_COUNTS_PER_UNIT


class NoiseSettings(TypedTable):
    process: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # by state, over 1 s
    sensor: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # by axis


class RigFile(TypedTable):
    """A rig as its owner describes it. Policies and logs carry it as JSON."""

    version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=100)
    kind: str = Field(alias="plant")
    tick_s: float = Field(ge=0.0005, le=1.0)
    delay_s: NonNegativeFloat | None = None  # one tick unless given
    dead_zone: float = Field(default=0.0, ge=0.0, lt=1.0)
    physics: dict[str, Any] | None = None  # checked by the plant; None for an unknown rig
    axes: dict[str, AxisSettings] = Field(default_factory=dict)
    noise: NoiseSettings = NoiseSettings()
    stepper: StepperSettings | None = None
    board: BoardSettings = BoardSettings()
    lines: LinesSettings = LinesSettings()
    states: dict[Name, State] = Field(default_factory=dict, max_length=MAX_STATES)
    actions: dict[Name, Action] = Field(default_factory=dict, max_length=MAX_ACTIONS)
    task: TaskSettings = TaskSettings()
    _folder: Path | None = None

    @field_validator("kind")
    @classmethod
    def _respell(cls, kind: str) -> str:
        return as_spelt(kind, [*PLANTS, "linear"])

    @field_validator("physics")
    @classmethod
    def _refuse_booleans(cls, physics: dict[str, Any] | None) -> dict[str, Any] | None:
        for key, value in (physics or {}).items():
            if isinstance(value, bool):
                raise ValueError(f"physics.{key} must be a number")
        return physics

    @property
    def code(self) -> Path | None:
        """The user's plant file, if the user named it by naming this rig's file."""
        return self._folder / self.kind if self._folder and self.kind.endswith(".py") else None

    @property
    def folder(self) -> Path | None:
        """Of the rig file; None for the copy in a policy or log."""
        return self._folder

    @cached_property
    def plant(self) -> Plant:
        declared = self.states, self.actions or {"action": Action()}, self.task, self.tick_s
        if self.kind in PLANTS:
            if self.states or self.actions or self.task != TaskSettings():
                raise ValueError(f"states, actions, task: a {self.kind} has its own; remove them")
            return PLANTS[self.kind]
        if self.kind == "linear":
            return linear_plant(*declared)
        if self.kind.endswith(".py"):
            physics = validated(UserPhysics, self.physics or {}, self.name, ("physics",))
            return user_plant(self.kind, *declared, physics.lumped(), self.code)
        raise ValueError(f"plant: {self.kind!r} is not {', '.join(PLANTS)}, linear or a .py file")

    @model_validator(mode="after")
    def _check_against_plant(self, info: ValidationInfo) -> Self:
        self._folder = info.context
        plant = self.plant
        for table, keys, known in (
            ("axes", self.axes, plant.measured),
            ("noise.sensor", self.noise.sensor, plant.measured),
            ("noise.process", self.noise.process, plant.states),
        ):
            if unknown := [key for key in keys if key not in known]:
                raise ValueError(f"{table}.{unknown[0]}: unknown key; use {', '.join(known)}")
        if missing := [name for name in plant.limited if name not in self.limits]:
            raise ValueError(f"axes.{missing[0]}.limit: missing; give the distance to each end")
        for name in plant.measured if self.kind in PLANTS else ():
            key = "counts_per_m" if name == "x" else "counts_per_turn"
            if not getattr(self.axes.get(name), key, None):
                raise ValueError(f"axes.{name}.{key}: missing; give the encoder's resolution")
        if wrapping := [name for name in plant.angles if name in self.limits]:
            raise ValueError(f"axes.{wrapping[0]}.limit: this axis must turn freely; remove it")
        if (plant.drive == "stepper") != (self.stepper is not None):
            raise ValueError("stepper: the -stepper plants need this table, and no others take it")
        if (self.delay_s or 0.0) > MAX_DELAY_TICKS * self.tick_s:
            raise ValueError(f"delay_s: must be at most {MAX_DELAY_TICKS} ticks")
        return self

    @property
    def limits(self) -> dict[str, float]:
        return {name: axis.limit for name, axis in self.axes.items() if axis.limit}

    @property
    def drive_parameters(self) -> dict[str, float]:
        """The parameters that are settings of the board, and so need no measuring."""
        if self.stepper is None:
            return {}
        return {"gain": self.stepper.acceleration, "top_speed": self.stepper.top_speed}

    @property
    def spec(self) -> RigSpec:
        settings = {name: self.axes.get(name, AxisSettings()) for name in self.plant.measured}
        axes = tuple(
            Axis(name, axis.counts_per_unit, axis.limit, hangs=name in self.plant.angles)
            for name, axis in settings.items()
        )
        actions = len(self.plant.actions)
        return RigSpec(self.name, self.tick_s, axes, actions, self.stepper, self.board, self.lines)

    def model(self) -> Model:
        """The model that this file states."""
        if self.physics is None and self.plant.physics is not UserPhysics:
            raise SwingupError(
                f"The rig {self.name} has no [physics] table. Add one, pass a refitted model "
                "with --model, or let `swingup learn` measure the rig."
            )
        physics = validated(self.plant.physics, self.physics or {}, self.name, ("physics",))
        root_tick = math.sqrt(self.tick_s)
        return Model(
            tick_s=self.tick_s,
            delay_s=self.tick_s if self.delay_s is None else self.delay_s,
            parameters=physics.lumped() | self.drive_parameters,
            linear=Linear(A=physics.A, B=physics.B) if isinstance(physics, LinearPhysics) else None,
            dead_zone=self.dead_zone,
            process_noise=[self.noise.process.get(s, 0.0) * root_tick for s in self.plant.states],
            sensor_noise=[self.noise.sensor.get(name, 0.0) for name in self.plant.measured],
        )

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, which `rig_from_dict` reads."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)
