import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from controller.policy.policy import Policy
from controller.value.function import ValueFunction
from controller.value.spline import Axis, layout_of, warp
from sim.rigfile import load_rig
from sim.system import System

AXES = [Axis(0, 12, math.pi, 0.5, periodic=True), Axis(1, 9, 10.0, 3.0, periodic=False)]
THETA = np.random.default_rng(0).normal(size=(12, 9)).astype(np.float32)


@pytest.fixture(scope="module")
def policy():
    function = ValueFunction("spline", layout_of(AXES), THETA.ravel())
    return Policy(System(load_rig("pendulum")), function)


@given(st.floats(-3.14, 3.14), st.floats(-7.0, 7.0), st.integers(-3, 3))
def test_values_match_scipy_whatever_the_turn(policy, angle, speed, turns):
    at = [
        [warp(v, a.crowding) * a.density + (a.nodes - 1) / 2]
        for v, a in zip((angle, speed), AXES, strict=True)
    ]
    expected = map_coordinates(THETA, at, order=2, mode="grid-wrap", prefilter=False)[0]
    assert policy.value([angle + math.tau * turns, speed]) == pytest.approx(expected, abs=1e-5)


@given(st.floats(), st.floats())
def test_any_input_gives_an_average_of_the_coefficients(policy, angle, speed):
    assert THETA.min() <= policy.value([angle, speed]) <= THETA.max()


@pytest.mark.parametrize("axis", AXES)
def test_nodes_lie_at_whole_coordinates(axis):
    coordinates = [warp(point, axis.crowding) * axis.density for point in axis.points()]
    np.testing.assert_allclose(coordinates, np.arange(axis.nodes) - (axis.nodes - 1) / 2, atol=1e-9)
