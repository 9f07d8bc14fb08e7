import math

import numpy as np
import pytest

from sim.rigfile import load_rig
from sim.system import System
from sim.world import World


@pytest.fixture
def system():
    return System(load_rig("cartpole"))


def test_a_seed_repeats_and_another_differs(system):
    def end(seed):
        world = World(system, seed)
        for tick in range(200):
            world.step([math.sin(tick / 10)])
        return world.state.tolist()

    assert end(1) == end(1) != end(2)


def test_noise_has_the_stated_size_and_readings_are_whole_counts(system):
    world, errors = World(system, 0), []
    for _ in range(3000):
        expected = system.step(world.state, 0.0)
        world.step([0.0])
        errors.append(world.state - expected)
    np.testing.assert_allclose(np.std(errors, axis=0), [0, 0, 0.001, 0.003], rtol=0.05)
    counts = world.readings * [14537, 2400 / math.tau]
    np.testing.assert_allclose(counts, np.rint(counts), atol=1e-9)


def test_an_end_stop_stops_the_cart_and_throws_the_pole_forwards(system):
    world = World(system, 0, start=[0.2999, 0.0, 0.5, 0.0])
    world.step([1.0], disturbed=False)
    assert (world.ticks_at_stop, world.state[0], world.state[2]) == (1, 0.3, 0.0)
    # Angular momentum about the pivot is kept: J·θ̇ = m·l·v.
    assert world.state[3] == pytest.approx(system.model.parameters["omega2"] / 9.81 * 0.5, rel=0.02)
