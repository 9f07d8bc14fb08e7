"""Which Arduino pins can do what, and which of them a rig uses."""

from collections import Counter
from typing import NamedTuple

from hardware.errors import SwingupError
from hardware.spec import FIRST_ANALOG_PIN, RigSpec

Pair = tuple[int, int]


class Chip(NamedTuple):
    mcu: str
    macro: str  # that the compiler defines for it
    menu_name: str  # in the Arduino IDE
    last_pin: int
    pwm_pins: Pair  # Timer1's
    ports: dict[str, tuple[int, tuple[int, ...]]]  # pin-change vector, and the pins by bit
    motor_encoder_pins: Pair
    pole_encoder_pins: Pair

    def port_of(self, pins: Pair) -> str | None:
        return next((name for name, (_, own) in self.ports.items() if {*pins} <= {*own}), None)


UNO = Chip(
    "atmega328p",
    "__AVR_ATmega328P__",
    "Arduino Uno",
    19,
    (9, 10),
    {"D": (2, (*range(8),)), "B": (0, (*range(8, 14),)), "C": (1, (*range(14, 20),))},
    (2, 3),
    (14, 15),
)
MEGA = Chip(
    "atmega2560",
    "__AVR_ATmega2560__",
    "Arduino Mega 2560",
    69,
    (11, 12),
    {"B": (0, (53, 52, 51, 50, 10, 11, 12, 13)), "K": (2, (*range(62, 70),))},
    (50, 51),
    (62, 63),
)
CHIPS = {"uno": UNO, "nano": UNO._replace(menu_name="Arduino Nano"), "mega": MEGA}


def label(pin: int, model: str) -> str:
    """As printed on the board."""
    return f"A{pin - first}" if pin >= (first := FIRST_ANALOG_PIN[model]) else str(pin)


class Wiring(NamedTuple):
    """Named as in the rig file. A part that the rig lacks has no pins."""

    motor_pins: Pair
    enable_pin: tuple[int, ...]
    motor_encoder_pins: tuple[int, ...]
    pole_encoder_pins: Pair
    limit_switch_pins: tuple[int, ...]
    stop_button_pin: tuple[int, ...]


def wiring_of(spec: RigSpec) -> Wiring:
    """The rig file's pins, with the board's defaults for the rest."""
    settings, chip = spec.board, CHIPS[spec.board.model]
    carried = len(spec.axes) == 2
    wiring = Wiring(
        settings.motor_pins or chip.pwm_pins,
        () if settings.enable_pin == "none" else (settings.enable_pin,),
        (settings.motor_encoder_pins or chip.motor_encoder_pins) * (carried and not spec.stepper),
        settings.pole_encoder_pins or chip.pole_encoder_pins,
        settings.limit_switch_pins * carried,
        () if settings.stop_button_pin == "none" else (settings.stop_button_pin,),
    )
    uses = Counter(pin for pins in wiring for pin in pins)
    for key, pins in wiring._asdict().items():
        if max(pins, default=0) > chip.last_pin:
            raise SwingupError(f"board.{key}: the {chip.menu_name}'s last pin is {chip.last_pin}.")
        if shared := [pin for pin in pins if uses[pin] > 1]:
            keys = [f"board.{name}" for name, own in wiring._asdict().items() if shared[0] in own]
            raise SwingupError(f"Pin {shared[0]} is used twice, in {' and '.join(keys)}. Move one.")
        if "encoder" in key and pins and not chip.port_of(pins):
            groups = "; ".join(
                ", ".join(str(pin) for pin in sorted(own) if pin > 1)
                for _, own in chip.ports.values()
            )
            raise SwingupError(f"board.{key}: take both from one of these groups: {groups}.")
    pwm_pins = wiring.motor_pins[: 2 if settings.bridge == "two-pwm" else 1]
    if not spec.stepper and not {*pwm_pins} <= {*chip.pwm_pins}:
        raise SwingupError(
            f"board.motor_pins: on the {chip.menu_name}, PWM must be on pin "
            f"{chip.pwm_pins[0]} or {chip.pwm_pins[1]}."
        )
    return wiring
