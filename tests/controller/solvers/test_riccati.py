from dataclasses import replace

import numpy as np
import pytest

from controller import load_policy
from controller.policy.policy import Policy
from controller.solvers.riccati import QUICKNESS, solve_near_goal
from controller.training.trial import try_policy
from controller.value.near_goal import GAIN, NOWHERE, RADIUS
from sim.rigfile import load_rig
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
        edge = policy.function.near[RADIUS] * direction / np.linalg.norm(direction)
        for radii in 1.0, 2.0:
            inside, outside = (policy.act(edge * (radii + step)) for step in (-1e-6, 1e-6))
            assert inside == pytest.approx(outside, abs=1e-4)


def test_a_motor_that_does_nothing_gets_no_exact_piece():
    assert not solve_near_goal(System(load_rig("pendulum")).with_parameters(gain=0.0)).size
