import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controller.daemon.guard import SampleGuard, command_for, dead_zone_of
from controller.daemon.timing import Timing
from hardware.rig import Sample
from sim.mechanics import past_dead_zone
from sim.rigfile import PRESETS, load_rig
from sim.system import System
from sim.world import World

RIG = load_rig("cartpole")


def first_fault(positions, ticks=range(300), applied=0.1, age_s=0.0, rig=RIG):
    """The name and tick of the first fault, with `positions` a function of the tick."""
    guard, last = SampleGuard(rig.spec, 0.0, 0.01), ticks[0] - 1
    for tick in ticks:
        sample = Sample(tick, tick * rig.tick_s, positions(tick), (applied,), True, None)
        if fault := guard.check(sample, tick - last, age_s):
            return fault.name, tick
        last = tick
    return None


def swinging(tick):
    return 0.1 * math.sin(tick / 20), math.remainder(tick * 0.15, math.tau)


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(0.0, 0.9))
def test_the_motor_delivers_the_clipped_action(action, dead_zone):
    (command,) = command_for([action], dead_zone)
    assert abs(command) <= 1.0
    assert past_dead_zone(command, dead_zone) == pytest.approx(np.clip(action, -1, 1), abs=1e-9)


@pytest.mark.parametrize("action", [math.nan, math.inf, -math.inf])
def test_an_action_that_is_not_finite_gives_no_command(action):
    assert command_for([0.5, action], 0.1) is None


def test_dry_friction_is_not_compensated_twice():
    model = RIG.model()
    assert dead_zone_of(model, 0.0, 0.15) == pytest.approx(0.15 - 0.18 / 5.9)
    assert dead_zone_of(model, 0.0, 0.02) == 0.0
    assert dead_zone_of(model.model_copy(update={"dead_zone": 0.2}), 0.0, 0.15) == 0.2
    assert dead_zone_of(None, 0.1, 0.15) == 0.15


def test_nan_is_a_fault_at_once():
    assert first_fault(lambda k: (0.0, math.nan) if k == 9 else swinging(k)) == ("sensor_nan", 9)


def test_a_potentiometers_dead_angle_is_borne_on_every_turn():
    assert (
        first_fault(lambda k: (swinging(k)[0], 0.0) if k % 42 in (20, 21, 22) else swinging(k))
        is None
    )


@pytest.mark.parametrize("wild", [lambda k: k >= 50, lambda k: k >= 50 and k % 2])
def test_lasting_or_frequent_jumps_are_a_fault(wild):
    name, tick = first_fault(lambda k: (swinging(k)[0] + 0.1 * wild(k), swinging(k)[1]))
    assert name == "sensor_jump"
    assert tick < 70


def test_stillness_is_a_fault_only_under_drive_or_on_a_moving_cart():
    assert first_fault(lambda k: (0.0, math.pi)) is None
    assert first_fault(lambda k: (0.0, math.pi), applied=1.0)[0] == "sensor_frozen"
    assert first_fault(lambda k: (k / 1000, math.pi)) is None
    assert first_fault(lambda k: (k / 1000, 0.01))[0] == "sensor_frozen"
    assert first_fault(lambda k: (k / 100, max(k - 15, 0) / 100), range(29)) is None


def test_a_loop_that_runs_at_a_third_of_its_rate_is_stopped():
    assert first_fault(swinging, range(0, 600, 3))[0] == "overrun"
    assert first_fault(swinging, [k for k in range(600) if k % 10]) is None


def test_stale_or_repeated_samples_are_a_fault():
    assert first_fault(swinging, age_s=0.04) == ("stale_samples", 49)
    assert first_fault(swinging, [1] * 100)[0] == "stale_samples"
    assert first_fault(swinging, age_s=0.01) is None


@pytest.mark.parametrize("preset", [name for name in PRESETS if load_rig(name).plant.angles])
def test_rough_driving_raises_no_false_alarm(preset):
    rig = load_rig(preset)
    world, random = World(System(rig), seed=1), np.random.default_rng(1)
    guard, limit = SampleGuard(rig.spec, 0.0, rig.tick_s), rig.spec.axes[0].limit or math.inf
    for tick in range(5000):
        if tick % 15 == 0:
            wanted = random.uniform(-1.5, 1.5)
        heading = (world.state[0] + 0.3 * world.state[len(world.readings)]) / limit
        action = float(np.clip(wanted - 4 * heading, -1, 1))
        world.step([action])
        sample = Sample(tick, 0.0, tuple(world.readings), (action,), True, None)
        assert guard.check(sample, 1, 0.0) is None
        assert not guard.suspect


def test_timing_quantiles_match_numpy():
    latencies, timing = np.random.default_rng(0).lognormal(-10, 1, 5000), Timing()
    for latency in latencies:
        timing.add(latency)
    found = [timing.summary()[key] for key in ("median_us", "p99_us", "max_us")]
    assert found == pytest.approx(np.quantile(latencies, [0.5, 0.99, 1]) * 1e6, rel=0.05)
