"""What `swingup sim` adds to the contract: repeatability, delay, mishaps and the truth."""

import json
import math
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from hardware.connect import connect
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.rigfile import rig_from_dict
from sim.serve import simulator
from sim.system import System
from tests.commands import SWINGUP, swingup_error, swingup_json
from tests.hardware.boards import drive, rig_with, simulated


def wiggle(rig, pause_s=0.0, **options):
    with simulated(rig, **options) as address:
        time.sleep(pause_s)
        with closing(connect(rig.spec, address)) as up:
            time.sleep(pause_s)
            up.arm()
            samples = []
            for k in range(300):
                samples += drive(up, 0.3 * math.sin(k / 9), 1)
                time.sleep(pause_s if k % 100 == 0 else 0.0)
            return samples


@pytest.mark.parametrize("options", [{}, {"loss": 0.1}, {"pty": True, "calibrated": True}])
def test_lockstep_repeats_exactly_whatever_the_timing(options):
    first = wiggle(rig_with(), seed=4, **options)
    assert first == wiggle(rig_with(), 0.1, seed=4, **options)
    assert first != wiggle(rig_with(), seed=5, **options)


@pytest.mark.parametrize(
    ("delay_s", "shares"), [(0.0, [0, 1, 0, 0]), (0.02, [0, 0, 1, 0]), (0.0125, [0, 0.75, 0.25, 0])]
)
def test_an_answer_acts_after_the_delay(delay_s, shares, tmp_path):
    rig = rig_with(delay_s=delay_s, noise={"process": {}})
    with (
        simulated(rig, truth=tmp_path / "t.npz") as address,
        closing(connect(rig.spec, address)) as up,
    ):
        up.arm()
        tick = drive(up, 1.0, 1)[0].tick
        drive(up, 0.0, 6)
    states = read_truth(tmp_path / "t.npz").states[tick : tick + 5]
    assert up.echo_ticks == max(1, int(delay_s / 0.01))
    assert states[1:] == pytest.approx(System(rig).step(states[:-1], shares), abs=1e-9)


def test_an_upright_start_waits_for_arming_and_an_idle_world_is_undisturbed(tmp_path):
    rig = rig_with()
    with simulated(rig, start="0,0.05,0,0") as address, closing(connect(rig.spec, address)) as up:
        assert len({sample.positions for sample in drive(up, 0.0, 200)}) == 1
        up.arm()
        assert drive(up, 0.0, 30)[-1].positions[1] > 0.1
    with simulated(rig, truth=tmp_path / "t.npz") as address:  # noqa: SIM117
        with closing(connect(rig.spec, address)) as up:
            drive(up, 0.0, 50)
    states = read_truth(tmp_path / "t.npz").states
    assert states[1:] == pytest.approx(System(rig).step(states[:-1], 0.0), abs=1e-12)


def test_a_push_adds_speed():
    rig = rig_with()
    with simulated(rig) as address, closing(connect(rig.spec, address)) as up:
        before = up.read()
        up.push(1, -3.0)
        assert up.read().positions[1] - before.positions[1] == pytest.approx(-0.03, abs=0.005)


def test_twelve_states_and_four_actions():
    B = np.random.default_rng(0).normal(size=(12, 4)) * 0.01
    rig = rig_from_dict(
        {
            "name": "wide",
            "plant": "linear",
            "tick_s": 0.01,
            "states": {f"state_number_{i}": {"range": 1.0, "cost": 1.0} for i in range(12)},
            "actions": {f"a{j}": {"cost": 1.0} for j in range(4)},
            "physics": {"A": np.eye(12).tolist(), "B": B.tolist()},
        },
        "wide",
    )
    action = [0.5, -1.0, 0.25, 0.0]
    with simulated(rig) as address, closing(connect(rig.spec, address)) as up:
        up.arm()
        samples = []
        for _ in range(3):
            samples.append(up.read())
            up.write(action)
    assert samples[1].applied == pytest.approx(action, abs=2e-5)
    moved = np.subtract(samples[2].positions, samples[1].positions)
    assert moved == pytest.approx(B @ action, abs=2e-5)


def test_a_killed_host_leaves_it_safe_and_free_for_the_next(tmp_path):
    script = (
        "import os, sys; from hardware.connect import connect; from sim.rigfile import load_rig\n"
        "rig = connect(load_rig('cartpole').spec, sys.argv[1]); rig.arm()\n"
        "for _ in range(5): rig.read(); rig.write([0.5])\n"
        "rig.read(); os.kill(os.getpid(), 9)"
    )
    rig = rig_with()
    with simulated(rig, truth=tmp_path / "t.npz") as address:
        assert subprocess.run([sys.executable, "-c", script, address]).returncode == -9
        time.sleep(1.5)
        with closing(connect(rig.spec, address)) as up:
            assert not up.read().armed
    assert np.count_nonzero(read_truth(tmp_path / "t.npz").applied) <= 5 + 3


def test_mishaps_come_and_go_on_the_boards_clock():
    rig, faults = rig_with(), ["freeze:0.2:0.1", "jump:0.5:0.01:0.1", "silence:0.8:0.1"]
    with simulated(rig, faults=faults) as address, closing(connect(rig.spec, address)) as up:
        up.arm()
        samples = drive(up, 0.3, 85)
    angles = np.array([sample.positions[1] for sample in samples])
    assert np.ptp(angles[18:29]) == 0.0 != angles[29] - angles[28]
    assert list(np.flatnonzero(angles > 4.0)[:3]) == [49, 59, 69]
    assert samples[79].tick - samples[78].tick == 11
    assert samples[79].fault.name == "command_timeout"


def test_the_truth_counts_end_stops(tmp_path):
    rig = rig_with()
    with (
        simulated(rig, truth=tmp_path / "t.npz", truth_every=0) as address,
        closing(connect(rig.spec, address)) as up,
    ):
        up.arm()
        assert drive(up, 1.0, 100)[-1].fault.name == "position_limit"
    truth = read_truth(tmp_path / "t.npz")
    assert truth.ticks_at_stop > 0 and truth.ticks > 100 and len(truth.states) == 0


def test_it_balances_for_three_minutes_with_5_percent_lost_each_way(policy_file, tmp_path):
    with simulator("cartpole", lockstep=True, loss=0.05, truth=tmp_path / "t.npz") as address:
        arguments = "--policy", policy_file("cartpole"), "--connect", address, "--seconds", 180
        assert swingup_json("run", "cartpole", *arguments, cwd=tmp_path)["balanced"]
    truth = read_truth(tmp_path / "t.npz")
    assert truth.ticks_at_stop == 0 and np.cos(truth.states[600:18_000, 1]).min() > 0.99


def test_the_command_prints_its_private_address_and_ends_on_ctrl_c():
    command = [*SWINGUP, "sim", "pendulum", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads(process.stdout.readline())["address"]
            with closing(connect(rig_with("pendulum").spec, address)) as up:
                assert up.read().positions[0] == pytest.approx(math.pi, abs=0.03)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stdout.read() == ""
    assert process.returncode == 0 and address.startswith("ipc://")


def test_bad_options_are_named():
    assert "x,theta,x_dot,theta_dot" in swingup_error("sim", "cartpole", "--start", "1,2")
    assert "frames only" in swingup_error("sim", "cartpole", "--lines", "--loss", 0.1)
    with pytest.raises(SwingupError, match="KIND is one of"), simulator("cartpole", faults=["x"]):
        pass
