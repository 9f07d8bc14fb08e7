"""Writing a sketch folder that the Arduino IDE opens."""

import re
import zlib
from pathlib import Path

from hardware import protocol
from hardware.errors import SwingupError
from hardware.files import replacing
from hardware.firmware.pins import CHIPS, Chip, Wiring, wiring_of
from hardware.greeting import step_settings
from hardware.spec import RigSpec

SOURCES = Path(__file__).parent
CPU_HZ = 16_000_000
STEP_CLOCK_HZ = 25_000
MAX_STEP_RATE = 20_000
MIN_TICK_S, MAX_TICK_S = 0.002, 0.1
SIGNATURE = "// Written by `swingup firmware`"


def _check_fits(spec: RigSpec) -> None:
    settings = spec.board
    if spec.action_count != 1 or len(spec.axes) > 2 or not spec.axes[-1].hangs:
        raise SwingupError(
            "The firmware drives a pendulum, or a pole on a cart or an arm. For this rig, write "
            "a board of your own from docs/protocol.md."
        )
    if not MIN_TICK_S <= spec.tick_s <= MAX_TICK_S:
        raise SwingupError(f"tick_s: the firmware needs {MIN_TICK_S:g} to {MAX_TICK_S:g} s.")
    divisor = CPU_HZ / 8 / settings.baud
    if abs(round(divisor) / divisor - 1.0) > 0.025:
        raise SwingupError("board.baud: a 16 MHz board can't make this rate. Use 500000 or 115200.")
    # Room for a doubled sample, or for one with the answer to a hello.
    needed = 10 * 2.5 * (protocol.sample_body(len(spec.axes), 1).size + 4) / spec.tick_s
    if settings.baud < needed:
        raise SwingupError(f"board.baud: this tick needs {needed:,.0f} or more. Use 500000.")
    acceleration, rate = step_settings(spec)
    if spec.stepper and not (0 < rate <= MAX_STEP_RATE and 0 < acceleration <= protocol.MASK):
        raise SwingupError(
            f"stepper.top_speed is {rate:,} steps a second, and the firmware makes up to "
            f"{MAX_STEP_RATE:,}. Lower it, or set the driver to coarser microsteps."
        )


def _encoder_settings(name: str, pins: tuple[int, ...], chip: Chip) -> dict[str, object]:
    if not pins or not (port := chip.port_of((pins[0], pins[1]))):
        return {}
    vector, by_bit = chip.ports[port]
    return {
        f"{name}_ENCODER_PINS": f"{pins[0]}, {pins[1]}",
        f"{name}_ENCODER_BITS": f"{by_bit.index(pins[0])}, {by_bit.index(pins[1])}",
        f"{name}_ENCODER_PORT": f"PIN{port}",
        f"{name}_ENCODER_VECTOR": f"PCINT{vector}_vect",
    }


def board_id(spec: RigSpec, wiring: Wiring) -> int:
    """Changes with whatever would spoil a calibration."""
    drive = bool(spec.stepper), spec.board.bridge, spec.board.homing
    axes = [(axis.name, axis.counts_per_unit) for axis in spec.axes]
    return zlib.crc32(repr((spec.name, drive, axes, tuple(wiring))).encode())


def config_header(spec: RigSpec) -> str:
    _check_fits(spec)
    settings, chip, wiring = spec.board, CHIPS[spec.board.model], wiring_of(spec)
    pole = _encoder_settings("POLE", wiring.pole_encoder_pins, chip)
    motor = _encoder_settings("MOTOR", wiring.motor_encoder_pins, chip)
    switches = [*wiring.limit_switch_pins, "NO_PIN", "NO_PIN"]
    acceleration, rate = step_settings(spec)
    core = {
        "tick_us": "TICK_US",
        "board_id": f"{board_id(spec, wiring):#010x}UL",
        "step_acceleration": f"{acceleration}UL",
        "top_step_rate": rate,
        "timeout_ticks": protocol.timeout_ticks(settings.timeout_s, spec.tick_s),
        "max_age_ticks": protocol.timeout_ticks(protocol.MAX_ANSWER_AGE_S, spec.tick_s),
        "axes": len(spec.axes),
        "counts_per_unit": "{" + ", ".join(f"{a.counts_per_unit:e}f" for a in spec.axes) + "}",
        "axis_names": '"' + ",".join(axis.name for axis in spec.axes) + '"',
    }
    if not re.fullmatch(r'"[\w,]{1,15}"', str(core["axis_names"]), re.ASCII):
        raise SwingupError("The firmware has room for 15 letters of axis names. Shorten them.")
    defines = {
        "NO_PIN": "(-1)",
        "BAUD": f"{settings.baud}UL",
        "TICK_US": f"{round(spec.tick_s * 1e6)}UL",
        "STEPPER": int(spec.stepper is not None),
        "STEP_CLOCK_HZ": STEP_CLOCK_HZ,
        "TWO_PWM": int(settings.bridge == "two-pwm"),
        "MOTOR_1_PIN": wiring.motor_pins[0],
        "MOTOR_2_PIN": wiring.motor_pins[1],
        "ENABLE_PIN": [*wiring.enable_pin, "NO_PIN"][0],
        "LIMIT_SWITCH_1_PIN": switches[0],
        "LIMIT_SWITCH_2_PIN": switches[1],
        "STOP_BUTTON_PIN": [*wiring.stop_button_pin, "NO_PIN"][0],
        "SWITCHES_NORMALLY_CLOSED": int(settings.switches_normally_closed),
        **pole,
        **motor,
        "ENCODERS_SHARE_A_PORT": int(pole["POLE_ENCODER_PORT"] == motor.get("MOTOR_ENCODER_PORT")),
        "SU_CONFIG": "{ \\\n" + "".join(f"    /* {k} */ {v}, \\\n" for k, v in core.items()) + "}",
    }
    lines = [
        f"{SIGNATURE}. Edit the rig file, not this.",
        "#pragma once",
        f"#if defined(ARDUINO) && !(defined({chip.macro}) && F_CPU == {CPU_HZ})",
        f'#error "This sketch is for the {chip.menu_name}. Choose that, or change board.model."',
        "#endif",
        *(f"#define {name} {value}" for name, value in defines.items()),
    ]
    return "\n".join(lines) + "\n"


def write_sketch(spec: RigSpec, folder: Path) -> Path:
    """Returns the file to open. Of existing folders, only one that this wrote is written again."""
    config, header = folder / "config.h", config_header(spec)
    ours = config.is_file() and config.read_bytes().startswith(SIGNATURE.encode())
    sketch = _copy_sources(("core", "arduino"), folder, ours)
    with replacing(config) as file:
        file.write(header.encode())
    return sketch


def write_lines_example(folder: Path) -> Path:
    return _copy_sources(("lines",), folder, ours=False)


def _copy_sources(parts: tuple[str, ...], folder: Path, ours: bool) -> Path:
    name = folder.resolve().name
    if not re.fullmatch(r"\w[\w.-]{0,62}", name, re.ASCII):
        raise SwingupError(
            f"The Arduino IDE won't open a folder named {name!r}. Use letters, digits and _."
        )
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.iterdir())):
        raise SwingupError(f"{folder} exists already. Choose another folder with --out.")
    sketch = folder / f"{name}.ino"
    files = {
        sketch if source.suffix == ".ino" else folder / source.name: source.read_bytes()
        for part in parts
        for source in (SOURCES / part).iterdir()
    }
    for path, data in files.items():
        if path.exists() and path.read_bytes() != data:
            raise SwingupError(
                f"{path} was edited, or is from another version of swingup. Delete the folder, or "
                "choose another with --out."
            )
    for path, data in files.items():
        with replacing(path) as file:
            file.write(data)
    return sketch
