"""Calibrating and homing, judged by the simulator's truth."""

import json
import math
from contextlib import closing, contextmanager

import numpy as np
import pytest

from hardware.calibration import calibration_path
from hardware.connect import connect
from hardware.errors import SwingupError
from hardware.framed import calibrate
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator
from tests.commands import swingup_error, swingup_json
from tests.hardware.boards import drive, needs_gcc, rig_with, simulated
from tests.hardware.emulator.rig import emulated_rig


@contextmanager
def on_pty(rig, spec=None, **options):
    with (
        simulated(rig, pty=True, **options) as address,
        closing(connect(spec or rig.spec, address)) as connected,
    ):
        yield connected


def assert_in_conventions(samples, truth, zero_error=0.004):
    """A rig's mirror image is as good as the rig."""
    rows = [np.argmin(abs(truth.time_s - sample.time_s)) for sample in samples]
    found = np.array([sample.positions for sample in samples])
    true = truth.states[rows, : found.shape[1]]
    mirror = np.sign(truth.applied[rows[-1], 0] * samples[-1].applied[0])
    assert np.ptp(found[:, 0]) > 3 * zero_error
    assert found[:, :-1] == pytest.approx(mirror * true[:, :-1], abs=zero_error)
    assert found[:, -1] - math.pi == pytest.approx(mirror * (true[:, -1] - math.pi), abs=zero_error)


@pytest.mark.parametrize(
    ("preset", "backwards", "start"),
    [
        ("cartpole", [], "-0.3,3.14159,0,0"),
        ("cartpole", ["motor"], "0.3,3.0,0,0"),
        ("cartpole", ["x", "theta"], "0.1,3.5,0,0"),
        ("cartpole-stepper", ["theta"], "0.297,3.14159,0,0"),
        ("cartpole-stepper", ["motor", "x"], "-0.297,3.14159,0,0"),
        ("furuta", ["arm"], "1.0,3.14159,0,0"),
        ("furuta-stepper", [], None),
        ("pendulum", ["motor"], "3.4,0"),
    ],
)
def test_any_wiring_and_start_ends_in_the_conventions(preset, backwards, start, tmp_path):
    rig, truth = load_rig(preset), tmp_path / "truth.npz"
    with simulated(rig, pty=True, backwards=backwards, start=start, truth=truth) as address:
        with closing(connect(rig.spec, address)) as first:
            calibrate(first)
        with closing(connect(rig.spec, address)) as second:
            second.prepare()
            second.arm()
            samples = drive(second, 0.3, 25)
    assert abs(samples[0].positions[0] - math.pi * (preset == "pendulum")) < 0.1
    assert abs(samples[0].positions[-1] - math.pi) < 0.1
    truth = read_truth(truth)
    assert_in_conventions(samples[:-2], truth, 0.004 if "cart" in preset else 0.01)
    assert abs(truth.applied[truth.armed]).max() <= 0.5001


@pytest.mark.parametrize("preset", ["cartpole", "cartpole-stepper", "furuta-stepper", "pendulum"])
def test_a_pole_that_has_just_fallen_is_calmed_and_zeroed(preset, tmp_path):
    rig, truth = load_rig(preset), tmp_path / "truth.npz"
    with on_pty(rig, backwards=["theta"]) as first:
        calibrate(first)
    fallen = 1.98 * math.sqrt(rig.model().parameters["omega2"])
    start = (math.pi, fallen) if preset == "pendulum" else (0.1, math.pi, 0.0, fallen)
    with on_pty(rig, backwards=["theta"], start=start, truth=truth) as second:
        second.arm()
        samples = drive(second, 0.3, 25)
    assert abs(samples[0].positions[-1] - math.pi) < 0.1
    assert_in_conventions(samples[:-2], read_truth(truth), 0.004 if "cart" in preset else 0.01)


def test_an_unknown_rig_with_a_swinging_pole_asks_for_a_hand_and_stays_off(tmp_path):
    said, truth = [], tmp_path / "truth.npz"
    with (
        on_pty(load_rig("cartpole"), start="0,1.8,0,0", truth=truth) as rig,
        pytest.raises(SwingupError, match="pole is moving"),
    ):
        calibrate(rig, said.append)
    assert "Steady it by hand" in said[-1] and not read_truth(truth).applied.any()


@pytest.mark.parametrize("dead_zone", [0.0, 0.15])
def test_the_dead_zone_is_found(dead_zone):
    with on_pty(rig_with(dead_zone=dead_zone)) as rig:
        calibrate(rig)
    assert rig.breakaway == pytest.approx(dead_zone + (1 - dead_zone) * 0.18 / 5.9, abs=0.02)


@pytest.mark.parametrize(
    ("mass_kg", "force_n", "friction", "delay_s"),
    [(0.2, 12.0, 6.0, 0.03), (1.2, 4.0, 2.0, 0.03), (1.2, 6.0, 12.0, 0.01), (0.3, 3.0, 0.3, 0.02)],
)
def test_other_motors_and_delays_need_no_settings(mass_kg, force_n, friction, delay_s):
    physics = {"cart_mass_kg": mass_kg, "motor_force_n": force_n}
    physics |= {"cart_friction_n_s_per_m": friction, "cart_dry_friction_n": 0.08 * force_n}
    with on_pty(rig_with(physics=physics, delay_s=delay_s), backwards=["theta"]) as rig:
        found = calibrate(rig)
        assert abs(rig.read().positions[0]) < 0.05
    assert found.axis_signs == (1, -1)
    assert found.travel_counts == pytest.approx(0.6 * 14537, rel=0.005)


def test_a_rig_without_end_stops_is_centred_where_it_started(tmp_path):
    board = {"homing": "none", "limit_switch_pins": []}
    with on_pty(rig_with("furuta-stepper", board=board), truth=tmp_path / "t.npz") as rig:
        assert calibrate(rig).travel_counts is None
    assert abs(read_truth(tmp_path / "t.npz").states[:, 0]).max() < 0.5


@pytest.mark.parametrize(
    ("preset", "options", "message"),
    [
        ("cartpole", {"faults": ["stall"]}, "motor is stalled"),
        ("cartpole", {"faults": ["freeze-motor"]}, "encoder (does not count|is dead)"),
        ("cartpole", {"faults": ["freeze"]}, "pole's encoder did not count"),
        ("cartpole-stepper", {"faults": ["freeze"]}, "pole's encoder did not count"),
        ("cartpole", {"faults": ["button"]}, "stop button"),
        ("pendulum", {"faults": ["freeze"]}, "stalled, or its encoder is dead"),
    ],
)
def test_a_broken_rig_is_told_what_to_check(preset, options, message):
    with on_pty(load_rig(preset), **options) as rig:
        with pytest.raises(SwingupError, match=message):
            calibrate(rig)
        assert not rig.read().armed
        with pytest.raises(SwingupError, match="not calibrated"):
            rig.arm()


@pytest.mark.parametrize(
    ("limit", "message"), [(0.5, "travels only ±0.300"), (0.05, "found no end")]
)
def test_a_wrong_limit_is_named(limit, message):
    stated = rig_with(axes={"x": {"counts_per_m": 14537, "limit": limit}})
    with (
        on_pty(load_rig("cartpole"), stated.spec) as rig,
        pytest.raises(SwingupError, match=message),
    ):
        calibrate(rig)


def test_braking_a_rewired_pendulum_gives_up_at_once(tmp_path):
    rig, truth = load_rig("pendulum"), tmp_path / "truth.npz"
    with on_pty(rig) as first:
        known = calibrate(first)
    with (
        on_pty(rig, backwards=["motor"], start="2.0,0", truth=truth) as rewired,
        pytest.raises(SwingupError, match="direction of the motor"),
    ):
        rewired.survey(known, print)
    assert 1.0 < read_truth(truth).armed[:2000].sum() * rig.tick_s < 1.3


@needs_gcc
@pytest.mark.parametrize(("part", "named"), [("motor", "motor"), ("theta", "pole's encoder")])
def test_wires_swapped_since_calibration_are_caught_before_arming(part, named):
    rig = load_rig("cartpole")
    with (
        emulated_rig(rig, emulated=False) as bench,
        closing(connect(rig.spec, bench.address)) as up,
    ):
        calibrate(up)
    with (
        emulated_rig(rig, emulated=False, backwards=[part]) as bench,
        closing(connect(rig.spec, bench.address)) as rewired,
        pytest.raises(SwingupError, match=f"direction of the {named}.* differs"),
    ):
        rewired.arm()
    assert bench.first_armed_s is None


def test_miscounts_latch_a_fault_and_the_pole_is_zeroed_again(tmp_path):
    truth = tmp_path / "truth.npz"
    with on_pty(load_rig("cartpole"), faults=["miscount:0.1:0.4"], truth=truth, seed=2) as rig:
        calibrate(rig)
        rig.arm()
        assert drive(rig, 0.0, 60)[-1].fault.name == "encoder_errors"
        rig.arm()
        samples = drive(rig, 0.3, 25)
    assert_in_conventions(samples[:-2], read_truth(truth))


def test_the_commands_refuse_an_uncalibrated_rig_and_then_find_its_calibration(
    policy_file, tmp_path
):
    with simulator("cartpole", pty=True, lockstep=True, backwards=["theta"]) as address:
        run = "run", "cartpole", "--policy", policy_file("cartpole"), "--connect", address
        assert "swingup calibrate" in swingup_error(*run, "--seconds", 1, cwd=tmp_path)
        found = swingup_json("calibrate", "cartpole", "--connect", address)
        assert found["signs"] == {"motor": 1, "x": 1, "theta": -1}
        assert swingup_json(*run, "--seconds", 6, cwd=tmp_path)["balanced"]


@pytest.mark.parametrize(
    ("text", "message"),
    [(json.dumps({"version": 2}), "newer swingup"), ('{"version": 1, "mot', "damaged")],
)
def test_a_newer_or_damaged_calibration_is_refused_and_can_be_made_again(text, message):
    with on_pty(load_rig("pendulum")) as rig:
        path = calibration_path(rig.board.info.board_id)
        path.parent.mkdir(parents=True)
        path.write_text(text)
        with pytest.raises(SwingupError, match=message):
            rig.prepare()
        assert calibrate(rig) == rig.saved_calibration()
