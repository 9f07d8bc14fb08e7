import numpy as np
import pytest
from scipy.linalg import solve_discrete_are

from controller.policy.policy import Policy
from controller.solvers import spline
from controller.solvers.structure import structure_of
from hardware.errors import SwingupError
from sim.rigfile import load_rig, rig_from_dict
from sim.system import System

TICK_S = 0.1
A, B = np.array([[1.0, 0.1], [0.05, 0.95]]), np.array([[0.02], [0.4]])


def linear_quadratic(noise=0.0, nodes=161):
    state = {"range": 1.0, "cost": 1.0, "nodes": nodes, "detail": 1.0}
    rig = {
        "name": "lq",
        "plant": "linear",
        "tick_s": TICK_S,
        "states": {"p": state, "v": state},
        "actions": {"u": {"cost": 0.3}},
        "task": {"horizon_s": 2.0},
        "physics": {"A": A.tolist(), "B": B.tolist()},
        "noise": {"process": {"v": noise}},
    }
    return System(rig_from_dict(rig, "test"))


def riccati(gamma):
    Q, R = np.eye(2) * TICK_S, np.array([[0.3 * TICK_S]])
    P = solve_discrete_are(np.sqrt(gamma) * A, np.sqrt(gamma) * B, Q, R)
    return P, np.linalg.solve(R + gamma * B.T @ P @ B, gamma * B.T @ P @ A)


def test_values_and_actions_agree_with_riccati():
    system = linear_quadratic()
    policy = Policy(system, spline.solve(system, action_levels=101, tolerance=1e-3))
    P, K = riccati(system.task.gamma)
    states = np.random.default_rng(0).uniform(-0.4, 0.4, (200, 2))
    costs = np.einsum("ni,ij,nj->n", states, P, states)
    np.testing.assert_allclose(policy.values(states), -costs, rtol=0.01, atol=0.002)
    np.testing.assert_allclose([policy.act(s) for s in states], -states @ K[0], atol=0.01)


def test_noise_costs_what_riccati_says():
    system = linear_quadratic(noise=0.3, nodes=101)
    policy = Policy(system, spline.solve(system, action_levels=41, tolerance=1e-4))
    gamma = system.task.gamma
    expected = -gamma / (1.0 - gamma) * riccati(gamma)[0][1, 1] * 0.3**2 * TICK_S
    assert policy.value([0.0, 0.0]) == pytest.approx(expected, rel=0.1)


def test_the_shortcuts_of_the_cart_pole_are_found():
    assert structure_of(System(load_rig("cartpole"))) == (0, True, False)
    assert structure_of(linear_quadratic()) == (None, True, True)


def test_the_mirror_changes_nothing(monkeypatch):
    system = System(load_rig("cartpole"))
    quick = spline.solve(system, fineness=0.4, tolerance=1e-3)
    plain = structure_of(system)._replace(mirrored=False)
    monkeypatch.setattr(spline, "structure_of", lambda system: plain)
    full = spline.solve(system, fineness=0.4, tolerance=1e-3)
    np.testing.assert_allclose(quick.theta, full.theta, atol=0.02)


def test_two_threads_give_the_same_result_every_time():
    system = System(load_rig("cartpole"))
    first, second = (spline.solve(system, fineness=0.5).theta for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_a_grid_too_large_is_refused_with_its_size():
    with pytest.raises(SwingupError, match="GB"):
        spline.solve(linear_quadratic(nodes=100_000))
