"""The compiled Arduino image in simavr, driven by the unmodified commands over a pty."""

import math
import signal
import subprocess
from contextlib import closing

import numpy as np
import pytest

from hardware.connect import connect
from hardware.framed import calibrate
from sim.rigfile import load_rig
from tests.commands import SWINGUP, swingup_json
from tests.hardware.boards import drive, needs_emulator, rig_with
from tests.hardware.emulator.rig import emulated_rig

pytestmark = needs_emulator


def calibrated(bench):
    with closing(connect(bench.spec, bench.address)) as rig:
        return calibrate(rig)


def assert_truly_balanced(bench, from_s, to_s):
    run = [m for m in bench.history if m.time_s >= bench.first_armed_s]
    states = np.array([m.state for m in run if m.time_s < bench.first_armed_s + to_s])
    assert np.cos(states[round(from_s * 1000) :, len(bench.spec.axes) - 1]).min() > math.cos(0.1)
    assert np.abs(states[:, 0]).max() < (bench.spec.axes[0].limit or math.inf)


@pytest.mark.parametrize(
    ("preset", "backwards"),
    [("cartpole", ("motor", "theta")), ("cartpole-stepper", ("motor",))],
)
def test_from_wiring_to_a_balancing_pole(preset, backwards, policy_file, tmp_path):
    with emulated_rig(load_rig(preset), backwards=backwards) as bench:
        assert not swingup_json("ports", bench.address)["calibrated"]
        found = swingup_json("calibrate", preset, "--connect", bench.address)
        assert found["reach"] == pytest.approx(0.3, abs=0.01)
        arguments = "--policy", policy_file(preset), "--connect", bench.address, "--seconds", 6
        assert swingup_json("run", preset, *arguments, cwd=tmp_path)["balanced"]
    assert_truly_balanced(bench, 4.5, 5.9)


@pytest.mark.parametrize(
    ("preset", "board"),
    [
        ("furuta", {"model": "mega", "bridge": "two-pwm"}),
        ("pendulum", {"model": "nano", "motor_pins": [10, 5], "switches_normally_closed": True}),
    ],
)
def test_other_plants_boards_and_bridges(preset, board, policy_file, tmp_path):
    with emulated_rig(rig_with(preset, board=board), backwards=["theta"]) as bench:
        calibrated(bench)
        arguments = "--policy", policy_file(preset), "--connect", bench.address, "--seconds", 8
        assert swingup_json("run", preset, *arguments, cwd=tmp_path)["balanced"]
    assert_truly_balanced(bench, 7.0, 7.9)


def test_it_balances_with_5_percent_of_frames_lost_each_way(policy_file, tmp_path):
    with emulated_rig(load_rig("cartpole"), loss=0.05) as bench:
        calibrated(bench)
        arguments = "--policy", policy_file("cartpole"), "--connect", bench.address
        assert swingup_json("run", "cartpole", *arguments, "--seconds", 30, cwd=tmp_path)[
            "balanced"
        ]
    assert bench.lost / bench.carried == pytest.approx(0.05, abs=0.01)
    assert_truly_balanced(bench, 6.0, 29.9)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_the_drive_is_safe_50_ms_after_the_daemon_dies(blow, policy_file, tmp_path):
    with emulated_rig(load_rig("cartpole")) as bench:
        calibrated(bench)
        arguments = "--policy", policy_file("cartpole"), "--connect", bench.address
        command = [*SWINGUP, "run", "cartpole", *arguments, "--seconds", "600", "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, **pipes) as daemon:
            try:
                bench.wait_until(lambda: bench.time_s > (bench.first_armed_s or math.inf) + 0.5)
                daemon.send_signal(blow)
                bench.wait_until(lambda: not bench.armed)
                silent_from_s, safe_s = bench.last_answer_s, bench.time_s
                daemon.send_signal(signal.SIGCONT)
                bench.wait_until(lambda: bench.time_s > safe_s + 0.5)
                out, errors = daemon.communicate(timeout=60)
            finally:
                daemon.kill()
    last_driven_s = max(moment.time_s for moment in bench.history if moment.drive)
    assert silent_from_s < last_driven_s <= silent_from_s + 0.050
    if blow == signal.SIGSTOP:
        assert daemon.returncode == 1 and "no commands in time" in errors, out + errors


def test_a_closed_port_stops_a_stepper():
    with emulated_rig(load_rig("cartpole-stepper")) as bench:
        board = connect(bench.spec, bench.address).board
        board.arm([None, None])
        drive(board, 0.5, 10)
        board.read()
        board.link.close()  # with no goodbye
        closed_s = bench.time_s
        bench.wait_until(lambda: bench.time_s > closed_s + 0.4)
    speeds = np.convolve([moment.drive for moment in bench.history], np.ones(4) / 4, "same")
    assert speeds.max() > 0.4
    assert np.argmax(speeds) / 1000 <= closed_s + 0.050
    assert not speeds[round((closed_s + 0.15) * 1000) :].any()


def test_the_watchdog_releases_the_motor_when_the_firmware_hangs():
    with emulated_rig(load_rig("cartpole")) as bench:
        rig = connect(bench.spec, bench.address)
        rig.board.arm([None, None])
        drive(rig, 0.5, 5)
        rig.read()
        bench.pause()
        assert bench.chip.io.duty == pytest.approx(0.5, abs=0.01)
        bench.chip.hang()
        duties = []
        for _ in range(100):
            bench.chip.run(1000)
            duties.append(bench.chip.io.duty)
        rig.close()
    assert duties[10] and not any(duties[45:])


def test_the_example_for_lines_balances_too(policy_file, tmp_path):
    with emulated_rig(load_rig("cartpole"), lines=True) as bench:
        arguments = "--policy", policy_file("cartpole"), "--connect", f"lines:{bench.address}"
        assert swingup_json("run", "cartpole", *arguments, "--seconds", 6, cwd=tmp_path)["balanced"]
