"""What is believed of one rig's motion, from its rig file or from a refit."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from hardware.schema import Table

MAX_DELAY_TICKS = 100
Matrix = tuple[tuple[float, ...], ...]


class Linear(Table):
    """s' = A·s + B·a over one tick, about the goal."""

    A: Matrix = Field(min_length=1)
    B: Matrix

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        size = len(self.A)
        if any(len(row) != size for row in self.A):
            raise ValueError("A must be square")
        if len(self.B) != size or any(not row or len(row) != len(self.B[0]) for row in self.B):
            raise ValueError(f"B must have {size} rows, each with one number for each action")
        return self


class Model(Table):
    tick_s: PositiveFloat
    delay_s: NonNegativeFloat  # from a sample until the answer to it takes effect
    parameters: dict[str, float]  # the plant's lumped parameters; may be empty beside `linear`
    uncertainty: dict[str, NonNegativeFloat] = Field(default_factory=dict)  # their std. errors
    linear: Linear | None = None  # when given, it stands in for the plant's equations
    dead_zone: float = Field(default=0.0, ge=0.0, lt=1.0)
    angle_offset: float = Field(default=0.0, ge=-0.5, le=0.5)  # the reading at true upright
    process_noise: tuple[NonNegativeFloat, ...]  # σ added to each state in a tick
    sensor_noise: tuple[NonNegativeFloat, ...]  # σ of each measurement, besides quantisation

    @model_validator(mode="after")
    def _check_delay(self) -> Self:
        if self.delay_ticks > MAX_DELAY_TICKS:
            raise ValueError(f"delay_s must be at most {MAX_DELAY_TICKS} ticks")
        return self

    @property
    def delay_ticks(self) -> float:
        return round(self.delay_s / self.tick_s, 6)

    @property
    def is_blind(self) -> bool:
        """Whether it says nothing of what the actions do, as for a policy learned with no model."""
        return self.linear is not None and not any(map(any, self.linear.B))
