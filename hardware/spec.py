"""What the hardware layer needs to know of a rig."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, ValidationInfo, field_validator

from hardware.schema import TypedTable

Pin = Annotated[int, Field(ge=2, le=69)]  # Arduino numbers; 0 and 1 carry the serial port
PIN_KEYS = (
    "motor_pins",
    "enable_pin",
    "motor_encoder_pins",
    "pole_encoder_pins",
    "limit_switch_pins",
    "stop_button_pin",
)
FIRST_ANALOG_PIN = {"uno": 14, "nano": 14, "mega": 54}
Baud = Annotated[int, Field(ge=9600, le=4_000_000)]


@dataclass(frozen=True)
class Axis:
    """One measured position, in metres or radians."""

    name: str
    counts_per_unit: float
    limit: float | None  # distance from the centre to each end stop
    hangs: bool  # a free pole: 0 is upright, and it rests at ±π

    @property
    def unit(self) -> str:
        """Of a pole plant's axis, of which only a cart's is a length."""
        return "m" if self.name == "x" else "rad"


class StepperSettings(TypedTable):
    """The rig file's [stepper] table, in the units of the driven axis."""

    acceleration: PositiveFloat  # at full action
    top_speed: PositiveFloat


class BoardSettings(TypedTable):
    """The rig file's [board] table."""

    model: Literal["uno", "nano", "mega"] = "uno"
    baud: Baud = 500_000
    timeout_s: float = Field(default=0.05, gt=0.0, le=0.25)  # without commands, until it is safe
    homing: Literal["ends", "none"] = "ends"  # "none": the centre is where the board started
    calibration_power: float = Field(default=0.5, ge=0.05, le=1.0)  # the most that it may use
    bridge: Literal["pwm-dir", "two-pwm"] = "pwm-dir"
    motor_pins: tuple[Pin, Pin] | None = None  # PWM or step, then direction or the second PWM
    enable_pin: Pin | Literal["none"] = 8
    motor_encoder_pins: tuple[Pin, Pin] | None = None
    pole_encoder_pins: tuple[Pin, Pin] | None = None
    limit_switch_pins: tuple[Pin, ...] = Field(default=(6, 7), max_length=2)
    stop_button_pin: Pin | Literal["none"] = 4
    switches_normally_closed: bool = False

    @field_validator("model", "homing", "bridge", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator(*PIN_KEYS, mode="before")
    @classmethod
    def _read_labels(cls, value: object, info: ValidationInfo) -> object:
        """Pins may be written as they are printed on the board: "A0" or "D2"."""
        if isinstance(value, list | tuple):
            return [_pin_number(pin, info.data.get("model", "uno")) for pin in value]
        if isinstance(value, str) and value.lower() == "none":
            return () if info.field_name == "limit_switch_pins" else "none"
        return _pin_number(value, info.data.get("model", "uno"))


def _pin_number(pin: object, model: str) -> object:
    if isinstance(pin, str) and (label := re.fullmatch(r"([AD])(\d\d?)", pin.upper())):
        return int(label[2]) + (FIRST_ANALOG_PIN[model] if label[1] == "A" else 0)
    return pin


class LinesSettings(TypedTable):
    """The rig file's [lines] table. Its keys are `time`, `applied` and the axes' names."""

    baud: Baud = 115_200
    columns: tuple[str, ...] | None = None  # in the order printed; other names are skipped
    units: dict[str, str | float] = Field(default_factory=dict)  # a unit, or SI for one of it
    offsets: dict[str, float] = Field(default_factory=dict)  # in SI, added after the unit
    action_scale: float = 1.0  # the number that means full action, both sent and printed


@dataclass(frozen=True)
class RigSpec:
    name: str
    tick_s: float
    axes: tuple[Axis, ...]  # the motor drives the first
    action_count: int
    stepper: StepperSettings | None  # None for a DC motor
    board: BoardSettings
    lines: LinesSettings
