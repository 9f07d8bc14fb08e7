"""`swingup learn` from end to end, on MuJoCo rigs and on the simulator's boards."""

import json
import re
import signal
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from controller import load_policy
from controller.daemon.client import ask, describe
from controller.learn.learn import learn
from controller.logs.reader import read_log
from controller.refit.fitfile import load_model
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator
from tests.commands import SWINGUP, swingup, swingup_error, swingup_json
from tests.hardware.boards import rig_with, simulated
from tests.mujoco_rigs import board_for, random_cartpole, random_pendulum

AWKWARD = {"delay_s": 0.027, "dead_zone": 0.12, "angle_offset": 0.05, "counts_per_turn": 1024}


@pytest.fixture
def out(tmp_path):
    path = tmp_path / "policy.npz"
    path.write_bytes(b"the user's own")
    return path


@pytest.mark.parametrize("rig", [random_cartpole(4), random_pendulum(2)], ids=lambda rig: rig.kind)
def test_a_strangers_rig_is_learned_under_a_preset_with_other_physics(rig, out):
    rig = replace(rig, **AWKWARD)
    with board_for(rig) as board:
        said = swingup_json("learn", rig.kind, "--connect", board.address, cwd=out.parent)
    seen = board.verdict()
    assert said["balanced"] and said["attempts"] == 1
    assert seen["held_s"] >= 5.0 and not seen["hit_stop"]
    assert seen["probing_s"] <= 4.0 and seen["motor_s"] <= 8.0
    assert said["motor_s"] == pytest.approx(seen["motor_s"], abs=0.5)

    preset = load_rig(rig.kind)
    model = load_model(said["model"], preset)
    assert model.parameters["omega2"] == pytest.approx(1.5 * 9.81 / rig.pole_m, rel=0.02)
    assert model.delay_s == pytest.approx(rig.delay_s, abs=0.004)
    assert model.dead_zone == pytest.approx(rig.dead_zone, abs=0.03)
    assert load_policy(out, preset).system.model.parameters == model.parameters
    log = read_log(said["log"])
    assert log.complete and log.rig.physics is None and not log.rig.noise.process


@pytest.mark.parametrize(
    ("preset", "link"),
    [
        ("cartpole-stepper", {"lines": True}),
        ("furuta", {"pty": True, "backwards": ("motor",)}),
        ("furuta-stepper", {}),
    ],
    ids=["lines", "uncalibrated serial", "zeromq"],
)
def test_each_link_and_drive(preset, link, out, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    rig = load_rig(preset)
    with simulator(rig, lockstep=True, truth=tmp_path / "truth.npz", **link) as address:
        learned = learn(rig, address, out, tmp_path)
    truth = read_truth(tmp_path / "truth.npz")
    assert learned.balanced and truth.stops_hit_armed == 0
    assert np.sum(np.cos(truth.states[:, 1]) > np.cos(np.radians(10))) * rig.tick_s >= 5.0
    for name in ("omega2", "gain"):
        assert learned.fitted.parameters[name] == pytest.approx(rig.model().parameters[name], 0.03)


def test_a_motor_that_fades_after_the_probe_is_refitted_and_tried_again(out, tmp_path):
    rig, said = random_pendulum(6), []

    def fade(text):
        said.append(text)
        if text == "Swinging up...":
            board.model.actuator_gear[0, 0] = 0.3 * rig.force

    with board_for(rig) as board:
        learned = learn(load_rig("pendulum"), board.address, out, tmp_path, say=fade)
    assert learned.balanced and learned.attempts > 1 and board.verdict()["held_s"] >= 5.0
    assert re.search("not up to stay.*the model lacks", learned.failures[0])
    assert said.count("Probing...") == 1


def test_a_pole_held_through_one_attempt_does_not_spoil_the_rest(out, tmp_path):
    rig = random_pendulum(2)
    grips = {"Swinging up...": 0.3, "Attempt 1 of 3": 0.0}

    def hold(text):
        if (grip := grips.pop(text[:14], None)) is not None:
            board.model.dof_damping[0] = rig.viscous + grip

    with board_for(rig) as board:
        learned = learn(load_rig("pendulum"), board.address, out, tmp_path, say=hold)
    assert learned.balanced and learned.attempts > 1 and board.verdict()["held_s"] >= 5.0


def test_a_hopeless_rig_is_given_up_with_the_reason_and_the_old_policy_stays(out):
    rig = random_pendulum(5)
    with board_for(replace(rig, force=0.4 * rig.force, viscous=60 * rig.viscous)) as board:
        arguments = "--connect", board.address, "--attempts", 2, "--json"
        done = swingup("learn", "pendulum", *arguments, cwd=out.parent)
    said = json.loads(done.stdout)
    assert done.returncode != 0 and not said["balanced"] and len(said["failures"]) == 2
    assert "Gave up after 2 attempts" in done.stderr and "too weak" in done.stderr
    assert out.read_bytes() == b"the user's own"
    assert Path(said["model"]).exists() and read_log(said["log"]).complete


def test_a_backwards_pole_encoder_is_named_after_one_probe(out, tmp_path):
    said = []
    with (
        board_for(replace(random_cartpole(4), angle_sign=-1)) as board,
        pytest.raises(SwingupError, match="theta counts against x"),
    ):
        learn(load_rig("cartpole"), board.address, out, tmp_path, say=said.append)
    assert said.count("Probing...") == 1


@pytest.mark.parametrize(("preset", "counts"), [("cartpole", 2000), ("pendulum", 600)])
def test_wrong_counts_for_the_pole_are_named(preset, counts, out, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    stated = rig_with(preset, axes={"theta": {"counts_per_turn": counts}})
    with simulated(load_rig(preset), pty=True) as address:
        learned = learn(stated, address, out, tmp_path, attempts=1)
    assert re.search(f"about 2[3-6]00 counts a turn.* says {counts}", learned.describe())


@pytest.mark.parametrize("at_s", [1.0, 5.0], ids=["probing", "swinging up"])
def test_the_stop_button_is_final(at_s, out, tmp_path):
    options = {"lockstep": True, "truth": tmp_path / "truth.npz", "faults": [f"button:{at_s}:0.1"]}
    with (
        simulator("pendulum", **options) as address,
        pytest.raises(SwingupError, match=r"stop_button.*The log is"),
    ):
        learn(load_rig("pendulum"), address, out, tmp_path)
    truth = read_truth(tmp_path / "truth.npz")
    assert np.ptp(truth.time_s[truth.armed]) <= at_s + 0.02
    assert out.read_bytes() == b"the user's own"


@pytest.mark.parametrize("by", ["SIGTERM", "swingup stop"])
def test_a_stop_ends_it_with_the_motor_off_and_the_log_finished(by, out, tmp_path):
    with board_for(random_pendulum(2)) as board:
        command = [*SWINGUP, "learn", "pendulum", "--connect", board.address, "--log", "run.mcap"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
            while process.poll() is None and not any(abs(r[0]) > 0.1 for r in board.history[-9:]):
                time.sleep(0.001)
            if by == "SIGTERM":
                process.send_signal(signal.SIGTERM)
            else:
                assert describe(ask(None, "stop")).startswith("pendulum: stopping")
            assert process.communicate()[1].endswith("run.mcap\n")
    assert process.returncode != 0 and board.history[-1][0] == 0.0
    assert read_log(tmp_path / "run.mcap").complete
    assert out.read_bytes() == b"the user's own"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["car"], "can probe only"),
        (["pendulum", "--out", "."], "Can't write the policy"),
        (["pendulum", "--out", "policy.npz/new.npz"], "Can't write the policy"),
        (["pendulum", "--log", "a.npz", "--out", "a.npz"], "different files"),
        (["pendulum", "--attempts", "0"], "at least 1"),
    ],
)
def test_bad_arguments_are_refused_before_connecting(arguments, words, out):
    address = f"lines:{out.parent}/no-port"
    assert words in swingup_error("learn", *arguments, "--connect", address, cwd=out.parent)
