from dataclasses import replace

import numpy as np
import pytest

from benchmarks.drawn_rigs import linear_rig
from controller import load_policy
from controller.policy.policy import Policy
from controller.solvers import riccati
from controller.solvers.riccati import QUICKNESS, solve_near_goal
from controller.training.train import train
from controller.training.trial import try_policy
from controller.value.near_goal import GAIN, INVERSE_RADIUS, NOWHERE
from hardware.errors import SwingupError
from sim.rigfile import load_rig, rig_from_dict
from sim.system import System


def test_a_pendulum_gets_the_gains_of_the_closed_form():
    """θ̈ = ω²θ + b·a with cost θ² + R·a² has its poles at s⁴ − 2ω²s² + ω⁴ + b²/R = 0."""
    rig = load_rig("pendulum").model_copy(update={"tick_s": 1e-4, "delay_s": 0.0})
    system = System(rig).with_parameters(damping=0.0)
    omega2, b = system.model.parameters["omega2"], system.model.parameters["gain"]
    stiffness = omega2 * np.sqrt(1.0 + QUICKNESS**4)
    expected = np.array([omega2 + stiffness, np.sqrt(2.0 * (omega2 + stiffness))]) / b
    np.testing.assert_allclose(solve_near_goal(system)[GAIN], expected, rtol=0.005)


@pytest.mark.parametrize("preset", ["cartpole", "cartpole-stepper"])
def test_it_wobbles_less_than_the_splines_alone_for_less_effort(policy_file, preset):
    policy = load_policy(policy_file(preset))
    whole = try_policy(policy)
    splines = try_policy(Policy(policy.system, replace(policy.function, near=NOWHERE)))
    assert whole.successes == 20
    assert whole.wobble_deg < 0.95 * splines.wobble_deg
    assert whole.effort < splines.effort


def test_the_action_does_not_jump_where_the_pieces_meet(policy_file):
    policy = load_policy(policy_file("cartpole"))
    for direction in np.random.default_rng(0).normal(size=(50, 4)):
        edge = direction / np.linalg.norm(direction) / policy.function.near[INVERSE_RADIUS]
        for radii in 1.0, 2.0:
            inside, outside = (policy.act(edge * (radii + step)) for step in (-1e-6, 1e-6))
            assert inside == pytest.approx(outside, abs=1e-4)


def test_a_motor_that_does_nothing_gets_no_exact_piece():
    assert not solve_near_goal(System(load_rig("pendulum")).with_parameters(gain=0.0)).size


@pytest.mark.parametrize("hold_s", [None, 0.06])
def test_a_linear_plant_meets_the_bellman_equation(hold_s):
    rig = load_rig("helicopter").to_dict() | {"task": {"hold_s": hold_s}}
    system = System(rig_from_dict(rig, "test"))
    policy, task = Policy(system, riccati.solve(system)), system.task
    searching = Policy(system, replace(policy.function, near=NOWHERE))
    sigma = np.multiply(system.model.process_noise, np.sqrt(task.hold_s / system.tick_s))
    kicks = np.sqrt(len(sigma)) * np.vstack([np.diag(sigma), -np.diag(sigma)])
    for s in np.random.default_rng(0).uniform(-0.02, 0.02, (5, len(sigma))) * task.extent:
        a = policy.act(s)
        future = policy.values(system.step(s, a, task.hold_s) + kicks).mean()
        backup = system.reward(s, a)[0] * task.hold_s + task.gamma * future
        assert policy.value(s) == pytest.approx(backup, rel=1e-8)
        assert a == pytest.approx(searching.act(s), abs=1e-3)


def test_the_others_make_up_for_a_saturated_action():
    system = System(linear_rig(6, 3, np.random.default_rng(0)))
    policy = Policy(system, riccati.solve(system))
    searching = Policy(system, replace(policy.function, near=NOWHERE))
    states = np.random.default_rng(0).uniform(-0.6, 0.6, (30, 6))
    actions = np.array([policy.act(s) for s in states])
    assert np.any(np.abs(actions) == 1.0)
    np.testing.assert_allclose(actions, [searching.act(s) for s in states], atol=1e-3)


def test_the_largest_linear_plant_trains():
    assert train(System(linear_rig(48, 16, np.random.default_rng(0)))).trial.successes == 20


def test_a_growing_mode_out_of_reach_is_named():
    rig = linear_rig(2, 1, np.random.default_rng(0)).to_dict()
    rig["physics"] = {"A": [[1.1, 0.0], [0.0, 0.9]], "B": [[0.0], [0.1]]}
    with pytest.raises(SwingupError, match="actions don't reach"):
        train(System(rig_from_dict(rig, "test")))
