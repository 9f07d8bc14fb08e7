"""The sketch folder, and what the chip can keep up with."""

import pytest

from hardware.errors import SwingupError
from hardware.firmware.sketch import config_header, write_lines_example, write_sketch
from sim.rigfile import load_rig
from sim.system import System
from tests.commands import swingup_error, swingup_json
from tests.hardware.boards import needs_emulator, rig_with
from tests.hardware.emulator.chip import build_sketch, image_of
from tests.hardware.emulator.limits import load_chip


@needs_emulator
def test_the_command_writes_a_folder_that_the_ide_builds_without_warnings(tmp_path):
    result = swingup_json("firmware", "furuta-stepper", cwd=tmp_path)
    sketch = tmp_path / result["sketch"]
    assert sketch.stem == sketch.parent.name
    _, said = build_sketch(sketch, "uno")
    assert not [line for line in said.splitlines() if "warning" in line and "/usr/" not in line]


@needs_emulator
def test_a_sketch_for_another_board_does_not_build(tmp_path):
    sketch = write_sketch(rig_with(board={"model": "mega"}).spec, tmp_path / "s")
    with pytest.raises(AssertionError, match="This sketch is for the Arduino Mega"):
        build_sketch(sketch, "uno")


@needs_emulator
def test_a_mega_with_a_stepper_builds():
    assert image_of(rig_with("cartpole-stepper", board={"model": "Mega"}).spec)[0].exists()


@needs_emulator
@pytest.mark.parametrize(
    ("preset", "board"),
    [("cartpole", {}), ("cartpole", {"motor_encoder_pins": [16, 17]}), ("cartpole-stepper", {})],
)
def test_the_uno_holds_500_hz_at_top_speeds_with_no_lost_count(preset, board):
    rig = rig_with(preset, tick_s=0.002, board=board)
    top_speeds = System(rig).task.extent[2:]
    rates = [
        speed * axis.counts_per_unit for speed, axis in zip(top_speeds, rig.spec.axes, strict=True)
    ]
    load = load_chip(rig.spec, [rates[0], -rates[1]], seconds=1.0)
    assert load.holds and load.ticks >= 500 and load.jitter_us < 200, load
    if rig.stepper:
        assert load.steps == pytest.approx(10_000 * (0.8 * 1.035 - 0.8**2 / 16), rel=0.02)


@needs_emulator
def test_counts_that_come_too_fast_are_flagged():
    assert load_chip(load_rig("cartpole").spec, [0, 130_000], seconds=0.1).flagged >= 16


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"board": {"motor_pins": [5, 10]}}, "PWM must be on pin 9 or 10"),
        ({"board": {"stop_button_pin": 2}}, "Pin 2 is used twice, in board.motor_encoder_pins"),
        ({"board": {"pole_encoder_pins": [5, 14]}}, "board.pole_encoder_pins: take both from one"),
        ({"board": {"enable_pin": 40}}, "board.enable_pin: the Arduino Uno's last pin is 19"),
        ({"board": {"enable_pin": 1}}, "board.enable_pin"),
        ({"board": {"baud": 460_800}}, "board.baud: a 16 MHz board can't"),
        ({"board": {"baud": 115_200}, "tick_s": 0.002}, "board.baud: this tick needs"),
        ({"tick_s": 0.001}, "tick_s"),
        ({"preset": "cartpole-stepper", "stepper": {"top_speed": 3.0}}, "30,000 steps a second"),
    ],
)
def test_what_the_chip_cannot_do_is_refused_by_key(changes, message):
    with pytest.raises(SwingupError, match=message):
        config_header(rig_with(**changes).spec)


def test_only_its_own_untouched_folder_is_written_again(tmp_path):
    folder = tmp_path / "swingup_board"
    sketch = write_sketch(load_rig("cartpole").spec, folder)
    write_sketch(rig_with(board={"enable_pin": 5}).spec, folder)
    assert "ENABLE_PIN 5" in (folder / "config.h").read_text()
    sketch.write_text("// mine")
    assert "was edited" in swingup_error("firmware", "cartpole", cwd=tmp_path)
    assert "Name the rig file" in swingup_error("firmware", cwd=tmp_path)
    with pytest.raises(SwingupError, match="exists already"):
        write_lines_example(folder)
    assert sketch.read_text() == "// mine"


def test_a_refusal_writes_nothing(tmp_path):
    with pytest.raises(SwingupError):
        write_sketch(rig_with(tick_s=0.001).spec, tmp_path / "s")
    assert not list(tmp_path.iterdir())
