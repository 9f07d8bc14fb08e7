"""The firmware as a chip: built as the Arduino IDE builds it and run in simavr, or its C core."""

import atexit
import ctypes
import shutil
import subprocess
import tempfile
from ctypes import c_float, c_int32, c_uint8, c_void_p
from functools import cache
from pathlib import Path

from hardware.firmware.pins import CHIPS, wiring_of
from hardware.firmware.sketch import SOURCES, config_header, write_lines_example, write_sketch

HERE = Path(__file__).parent
PACKAGES = "gcc gcc-avr avr-libc arduino-core-avr arduino-builder libsimavr-dev libelf-dev"
CORE = [SOURCES / "core/board.c", SOURCES / "core/frames.c"]
# Arduino's pin numbers as port and bit, from its own variants/*/pins_arduino.h.
UNO_PINS = [f"{port}{bit}" for port, bits in (("D", 8), ("B", 6), ("C", 6)) for bit in range(bits)]
MEGA_PINS = dict(enumerate(["E0", "E1", "E4", "E5", "G5", "E3", "H3", "H4", "H5", "H6"]))
MEGA_PINS |= {10 + i: f"B{4 + i}" for i in range(4)} | {53 - i: f"B{i}" for i in range(4)}
MEGA_PINS |= {62 + i: f"K{i}" for i in range(8)}


def missing(emulated):
    """Why this machine can't build a chip, if it can't."""
    if not shutil.which("gcc"):
        return "needs gcc"
    paths = "/usr/bin/arduino-builder", "/usr/include/simavr", "/usr/share/arduino/hardware"
    if emulated and not all(Path(path).exists() for path in paths):
        return f"needs the emulator: sudo apt install {PACKAGES}"
    return None


class Io(ctypes.Structure):
    _fields_ = (
        ("counts", c_int32 * 2),
        *((name, c_int32) for name in ("switch_pressed", "stop_pressed", "received_length")),
        *((name, c_int32) for name in ("sent_length", "steps")),
        ("duty", c_float),
        ("received", c_uint8 * 4096),
        ("sent", c_uint8 * 4096),
    )


@cache
def _workshop():
    folder = tempfile.mkdtemp(prefix="swingup-chips-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def run_tool(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def build_sketch(sketch, model):
    """Returns the image, and all that the compiler said."""
    build = _workshop() / f"build-{model}"  # shared, so that Arduino's core is compiled once
    build.mkdir(exist_ok=True)
    board = {"uno": "uno", "nano": "nano:cpu=atmega328", "mega": "mega:cpu=atmega2560"}[model]
    said = run_tool(
        *("arduino-builder", "-compile", "-fqbn", f"arduino:avr:{board}", "-warnings", "all"),
        *("-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),
        *("-tools", "/usr/bin", "-build-path", build, sketch),
    )
    kept = Path(tempfile.mkdtemp(dir=_workshop()))
    return Path(shutil.copy(build / f"{sketch.name}.elf", kept)), said


_images = {}


def image_of(spec, lines=False):
    key = config_header(spec), lines
    if key not in _images:
        folder = _workshop() / "sketch"
        shutil.rmtree(folder, ignore_errors=True)
        sketch = write_lines_example(folder) if lines else write_sketch(spec, folder)
        _images[key] = build_sketch(sketch, spec.board.model)
    return _images[key]


@cache
def _library(header):
    """The emulator, or for a config.h the native core."""
    folder = Path(tempfile.mkdtemp(dir=_workshop()))
    sources = [HERE / "avr.c", "-lsimavr", "-lelf"]
    if header:
        (folder / "config.h").write_text(header)
        sources = [HERE / "native.c", *CORE, "-I", folder, "-I", SOURCES / "core"]
    run_tool("gcc", "-O2", "-shared", "-fPIC", "-o", folder / "chip.so", *sources)
    library = ctypes.CDLL(str(folder / "chip.so"))
    library.chip_open.restype = c_void_p
    return library


def _pins(spec):
    settings, wiring = spec.board, wiring_of(spec)
    names = MEGA_PINS if settings.model == "mega" else UNO_PINS

    def coded(pins, count):
        return ([ord(names[pin][0]) * 8 + int(names[pin][1]) for pin in pins] + [0, 0])[:count]

    values = [
        *coded(wiring.motor_encoder_pins, 2),
        *coded(wiring.pole_encoder_pins, 2),
        *coded(wiring.motor_pins, 2),
        *coded(wiring.enable_pin, 1),
        *coded(wiring.limit_switch_pins, 1),
        *coded(wiring.stop_button_pin, 1),
        *coded(CHIPS[settings.model].pwm_pins, 2),
        spec.stepper is not None,
        settings.bridge == "two-pwm",
        settings.switches_normally_closed,
    ]
    return (c_int32 * len(values))(*values)


class Chip:
    def __init__(self, spec, emulated=True, lines=False, counts=(0, 0)):
        self.io = Io(counts=(c_int32 * 2)(*counts))
        self._library = _library(None if emulated else config_header(spec))
        image = bytes(image_of(spec, lines)[0]) if emulated else b""
        mcu = CHIPS[spec.board.model].mcu.encode()
        self._chip = c_void_p(
            self._library.chip_open(image, mcu, _pins(spec), ctypes.byref(self.io))
        )
        assert self._chip

    def feed(self, data):
        start = self.io.received_length
        data = data[: len(self.io.received) - start]
        self.io.received[start : start + len(data)] = data
        self.io.received_length += len(data)

    def run(self, microseconds):
        """Returns what the chip sent meanwhile."""
        self._library.chip_run(self._chip, microseconds)
        length, self.io.sent_length = self.io.sent_length, 0
        return bytes(self.io.sent[:length])

    def hang(self):
        self._library.chip_hang(self._chip)

    def close(self):
        self._library.chip_close(self._chip)
