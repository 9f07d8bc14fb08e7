"""One cart-pole decision from Python: swingup, a clipped LQR gain, and NMPC in CasADi."""

import time

import casadi
import numpy as np

from benchmarks.peers.energy_shaping import lqr
from benchmarks.physical_limit import symbolic_equations
from controller.training.rollouts import rollout
from controller.training.train import train
from sim.rigfile import load_rig
from sim.system import System

NMPC_STEPS, NMPC_STEP_S = 20, 0.05


def microseconds(act, states, repeats=5):
    """The median, over repeats, of the mean along a recorded run."""
    rows, means = list(states), []
    for _ in range(repeats):
        began = time.perf_counter()
        for state in rows:
            act(state)
        means.append((time.perf_counter() - began) / len(rows))
    return 1e6 * float(np.median(means))


def nmpc(system):
    """Multiple shooting one second ahead, on the same equations, from its last plan."""
    f, problem = symbolic_equations(system.with_parameters(dry=0.0)), casadi.Opti()
    s, a = problem.variable(4, NMPC_STEPS + 1), problem.variable(1, NMPC_STEPS)
    now = problem.parameter(4)
    for k in range(NMPC_STEPS):
        middle = s[:, k] + NMPC_STEP_S / 2 * f(s[:, k], a[k])
        problem.subject_to(s[:, k + 1] == s[:, k] + NMPC_STEP_S * f(middle, a[k]))
    problem.subject_to([s[:, 0] == now, problem.bounded(-1.0, a, 1.0)])
    problem.subject_to(problem.bounded(-system.limits[0], s[0, 1:], system.limits[0]))
    weights = casadi.diag([3.0, 3.0, 0.1, 0.1])
    problem.minimize(casadi.sumsqr(weights @ s) + 0.1 * casadi.sumsqr(a))
    quiet = {"print_level": 0, "sb": "yes", "tol": 1e-3, "mu_init": 1e-4}
    problem.solver(
        "ipopt", {"print_time": False, "expand": True, "detect_simple_bounds": True}, quiet
    )
    solve, plan = problem.to_function("nmpc", [now, s, a], [s, a]), [0.0, 0.0]

    def act(state):
        plan[:] = solve(state, *plan)
        return float(plan[1][0])

    return act


if __name__ == "__main__":
    system = System(load_rig("cartpole"))
    policy, K = train(system).policy, lqr(system, 1.0, 1.0)[0]
    states = rollout(policy, 10.0, seed=0).states
    # swingup is timed while swinging only, where it has to search.
    ours = microseconds(policy.act, states[:250], 201)
    clipped = microseconds(lambda s: np.clip(-K @ s, -1, 1), states, 51)
    # NMPC is timed while balancing only, where its warm start is best.
    planned = microseconds(nmpc(system), states[-300:], 3)
    print(
        f"swingup {ours:.2f} µs; clip(-K @ s, -1, 1) {clipped:.2f} µs: {clipped / ours:.2f} times"
    )
    print(f"NMPC {planned:.0f} µs: {planned / ours:.0f} times")
