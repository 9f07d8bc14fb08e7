"""The probe, on MuJoCo rigs that it knows nothing of."""

import math
from dataclasses import replace

import numpy as np
import pytest

from controller.daemon.session import Session
from controller.learn.probe import probe
from controller.learn.watch import idle
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from tests.mujoco_rigs import TICK_S, board_for, random_cartpole, random_pendulum, wild_cartpole


def probed(rig, folder):
    """The board after a probe and 3 s without power, and the probe's complaint, if any."""
    with board_for(rig) as board, Session(load_rig(rig.kind), board.address, folder) as session:
        try:
            assert probe(session) <= 4.0
        except SwingupError as error:
            return board, str(error)
        assert not session.armed
        idle(session, 3.0)
    return board, None


@pytest.mark.parametrize("seed", range(100, 108))
def test_a_cart_of_any_strength_is_shaken_clear_of_its_stops_and_parked(seed, tmp_path):
    rig = wild_cartpole(seed)
    board, complaint = probed(rig, tmp_path)
    _, x, theta = np.array(board.history).T
    assert complaint is None
    assert np.abs(x).max() < max(0.22, abs(rig.start_m) + 0.02)
    assert abs(x[-1]) < 0.15
    assert np.abs(np.diff(x)).max() / TICK_S > 0.1
    assert np.ptp(theta) > math.radians(10)


@pytest.mark.parametrize("strength", [0.1, 1.0, 8.0])
def test_a_pendulum_of_any_strength_swings_but_stays_below_its_pivot(strength, tmp_path):
    rig = random_pendulum(0)
    torque = strength * rig.pole_kg * 9.81 * rig.pole_m / 2
    rig = replace(rig, force=torque, dry=0.05 * torque, viscous=torque / 60, dead_zone=0.1)
    board, complaint = probed(rig, tmp_path)
    assert complaint is None
    assert 5 < board.verdict()["probe_swing_deg"] < 90


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"motor_sign": -1}, "moves against the action"),
        ({"angle_offset": math.pi}, "not 180°"),
        ({"force": 1e-6}, "that the motor has power"),
    ],
)
def test_a_miswired_rig_is_named_before_it_goes_far(mistake, words, tmp_path):
    board, complaint = probed(replace(random_cartpole(0), **mistake), tmp_path)
    assert words in complaint
    assert board.verdict()["travel_m"] < 0.08
    assert board.history[-1][0] == 0.0


def test_a_rig_that_keeps_moving_is_never_driven(tmp_path):
    rig = replace(random_pendulum(0), viscous=0.0, dry=0.0, start_swing=2.0)
    board, complaint = probed(rig, tmp_path)
    assert "kept moving" in complaint
    assert max(abs(row[0]) for row in board.history) <= 0.02
