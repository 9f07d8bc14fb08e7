import math
from collections import deque

import numpy as np
import pytest

from controller import load_policy
from controller.estimation.estimator import Estimator
from controller.estimation.kalman import COASTING
from sim.system import System
from sim.world import World


@pytest.fixture(scope="module")
def policy(policy_file):
    return load_policy(policy_file("cartpole"))


def drive(policy, ticks, world=None, delay=1, told=None, sense=lambda tick, world: world.readings):
    """Close the loop, and return the estimator with its errors, its predictions and the truth."""
    world = world or World(policy.system, 0)
    estimator = Estimator(policy.system, delay, delay if told is None else told)
    in_flight, rows = deque([0.0] * delay), []
    for tick in range(ticks):
        estimator.update(sense(tick, world), [in_flight[0]])
        in_flight.append(policy.act(estimator.ahead))
        estimator.commit([in_flight[-1]])
        rows.append([estimator.state - world.state, estimator.ahead.copy(), world.state.copy()])
        world.step([in_flight.popleft()])
    return estimator, *(policy.system.wrapped(column) for column in zip(*rows, strict=True))


def test_speeds_are_better_than_differences_of_counts(policy):
    _, errors, _, _ = drive(policy, 800)
    differencing = policy.system.count_sizes / math.sqrt(6) / policy.system.tick_s
    assert errors[20:, 3].std() < 0.5 * differencing[1]


def test_it_predicts_through_sixty_milliseconds(policy):
    _, _, ahead, truth = drive(policy, 900, delay=6)
    assert np.abs(policy.system.wrapped(ahead[20:-6] - truth[26:])[:, 1]).max() < 0.04
    assert policy.system.at_goal(truth[-200:]).all()


def test_a_drifted_zero_is_found_while_balancing(policy):
    offset = math.radians(1.5)
    estimator, _, _, truth = drive(
        policy, 2000, sense=lambda _, world: np.add(world.readings, [0, offset])
    )
    assert estimator.angle_offset == pytest.approx(offset, rel=0.15)
    assert abs(truth[-300:, 0].mean()) < 0.02


@pytest.mark.parametrize("wild", [1.5, math.nan])
def test_it_coasts_over_impossible_readings(policy, wild):
    def sense(tick, world):
        return np.add(world.readings, [0.0, wild if tick % 100 in (50, 51, 52) else 0.0])

    estimator, errors, _, truth = drive(policy, 853, sense=sense)
    assert estimator._filter.status[COASTING] == 3
    assert np.abs(errors[:, 1]).max() < 0.03
    assert policy.system.at_goal(truth[-300:]).all()


def test_a_push_is_followed_and_not_rejected(policy):
    def sense(tick, world):
        world.state[3] += 0.6 * (tick == 500)
        return world.readings

    _, errors, _, truth = drive(policy, 800, sense=sense)
    assert np.abs(errors[505:, 3]).max() < 0.15
    assert policy.system.at_goal(truth[400:]).all()


@pytest.mark.parametrize("ratio", [0.8, 1.0, 1.25])
def test_it_measures_the_pole_while_swinging(policy, ratio):
    truth = policy.system.with_parameters(omega2=ratio * policy.system.model.parameters["omega2"])
    estimator, *_ = drive(policy, 400, World(truth, 0))
    assert estimator.omega2_ratio == pytest.approx(ratio, rel=0.03)


def test_skipped_samples_are_predicted_over(policy):
    system = System(policy.system.rig)
    world, estimator = World(system, 0, start=[0.0, 2.0, 0.0, 0.0]), Estimator(system)
    for _ in range(40):
        estimator.update(world.readings, [0.0], elapsed_ticks=3)
        error = system.wrapped(estimator.state - world.state)
        for _ in range(3):
            world.step([0.0])
    assert abs(error[3]) < 0.1
