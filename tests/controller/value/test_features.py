import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import RegularGridInterpolator
from sklearn.preprocessing import PolynomialFeatures

from controller.policy.file import policy_from_bytes
from controller.policy.policy import Policy
from controller.solvers.control import Q
from controller.solvers.model_free import stepped
from controller.value.features import Features, Space
from controller.value.function import ValueFunction
from controller.value.scales import space_of
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.system import System

PENDULUM = System(load_rig("pendulum"))
FAMILIES = [
    Features(name, space_of(PENDULUM), 6, copies)
    for name, copies in (("polynomial", 1), ("fourier", 1), ("tiles", 4), ("grid", 1))
]
RANDOM = np.random.default_rng(0)


def test_polynomials_are_scikit_learns():
    s = RANDOM.uniform(-2, 2, (20, 3))
    ours = Features("polynomial", Space((2.0, 2.0, 2.0)), 4)(s).values
    assert np.allclose(ours, PolynomialFeatures(4).fit_transform(s / 2))


def test_the_grid_interpolates_as_scipy_does():
    V, s = RANDOM.normal(size=(5, 7)), RANDOM.uniform((-1, -3), (1, 3), (50, 2))
    theirs = RegularGridInterpolator((np.linspace(-1, 1, 5), np.linspace(-3, 3, 7)), V)
    assert np.allclose(Features("grid", Space((1.0, 3.0)), (4, 6)).values(V.ravel(), s), theirs(s))


def test_the_waves_of_an_angle_are_its_harmonics():
    values = Features("fourier", Space((math.pi,), periodic=True), 4)([0.7]).values[0]
    assert np.allclose(values, [1, np.sin(0.7), np.cos(0.7), np.sin(1.4), np.cos(1.4)])


@given(st.sampled_from(FAMILIES), st.floats(), st.floats())
def test_no_state_reads_outside_theta(features, angle, speed):
    indices = features([angle, speed]).indices
    assert indices.min() >= 0 and indices.max() < features.size


@pytest.mark.parametrize("features", FAMILIES, ids=lambda features: features.family)
def test_a_saved_q_acts_as_the_learner_did(features):
    q = Q(features, actions=1, levels=3)
    q.theta[:] = RANDOM.normal(size=q.theta.shape)
    policy = policy_from_bytes(Policy(stepped(PENDULUM), q.function()).to_bytes(), "q")
    for s in features.space.sample(30, RANDOM):
        choice = q.choose(s)
        assert policy.act(np.add(s, [2 * math.tau, 0])) == choice.action[0]
        assert policy.value(s) == pytest.approx(choice.value)
    assert np.allclose(Features.of(policy.function).layout, features.layout)


@given(
    st.sampled_from(FAMILIES), st.sampled_from([0, 1, 2, 4, 5, 9]), st.sampled_from([-1, 2.5, 1e9])
)
def test_a_damaged_layout_is_refused(features, place, value):
    sound = features.function(np.zeros(features.size))
    layout = sound.layout.copy()
    layout[place] = value
    policy = Policy(PENDULUM, sound)
    policy.function = ValueFunction(sound.family, layout, sound.theta)
    with pytest.raises(SwingupError, match="damaged"):
        policy_from_bytes(policy.to_bytes(), "policy")
