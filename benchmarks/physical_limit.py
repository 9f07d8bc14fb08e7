"""The shortest swing-up that a rig's motor and rail allow, by direct collocation in CasADi.

    python -m benchmarks.physical_limit [RIG...]

The pole counts as up from when it enters the task's tolerance for good, as in `train` and `run`.
The optimiser knows the state exactly, has no noise, and may use the whole travel. It finds local
optima, one for each number of swings, so the true limit can only be shorter than its answer.
"""

import math
import sys
from types import FunctionType

import casadi
import numpy as np

from sim.mechanics import SETTLING_S
from sim.rigfile import PRESETS, load_rig
from sim.system import System

NODES_A_SWING, CATCH_NODES = 14, 16
CATCH_TIME_CONSTANTS = 8.0
SLIP = 0.01  # of the speed's range: dry friction is smoothed over this much
SOLVER = {"print_level": 0, "sb": "yes", "max_iter": 250, "tol": 1e-5}


def symbolic_equations(system):
    """The plant's own equations, with CasADi's functions for the compiled and unsmooth ones."""
    slip = SLIP * system.task.extent[system.state_count // 2]
    source = system.plant.equations
    smooth = {
        "math": casadi,
        "after_dry_friction": lambda push, speed, dry: push - dry * casadi.tanh(speed / slip),
        "within_top_speed": lambda push, speed, top_speed: push,  # `eased` constrains it instead
    }
    equations = FunctionType(source.__code__, source.__globals__ | smooth)
    s, a = casadi.SX.sym("s", system.state_count), casadi.SX.sym("a")
    p = [system.model.parameters[name] for name in system.plant.parameters]
    return casadi.Function("f", [s, a], [casadi.vertcat(*equations(casadi.vertsplit(s), [a], p))])


def hermite_simpson(f, size):
    """What is left over when a cubic from s to s′ is made to obey f at its ends and middle."""
    s, following = casadi.SX.sym("s", size), casadi.SX.sym("following", size)
    a, h = casadi.SX.sym("a"), casadi.SX.sym("h")
    first, last = f(s, a), f(following, a)
    middle = f((s + following) / 2 + h / 8 * (first - last), a)
    defect = following - s - h / 6 * (first + 4 * middle + last)
    return casadi.Function("defect", [s, following, a, h], [defect])


def shortest_with(system, swings, travel):
    """From a first guess of that many half swings. Infinite if the solver finds no way up."""
    size, angle = system.state_count, int(np.argmax(system.periodic))
    omega = math.sqrt(system.model.parameters["omega2"])
    rising = NODES_A_SWING * (swings + 1)
    nodes = rising + CATCH_NODES
    problem = casadi.Opti()
    s, a = problem.variable(size, nodes + 1), problem.variable(1, nodes)
    # One length for each step keeps the Hessian sparse.
    h = problem.variable(1, rising)
    steps = casadi.horzcat(h, np.full((1, CATCH_NODES), CATCH_TIME_CONSTANTS / omega / CATCH_NODES))
    defect = hermite_simpson(symbolic_equations(system), size).map(nodes)
    problem.minimize(casadi.sum2(h) + 1e-4 * casadi.sumsqr(a))
    problem.subject_to(casadi.vec(defect(s[:, :-1], s[:, 1:], a, steps)) == 0)
    problem.subject_to(h[1:] == h[:-1])
    problem.subject_to(s[:, 0] == system.task.start)
    problem.subject_to(s[angle:, -1] == 0)

    def within(values, bound):
        problem.subject_to(problem.bounded(-bound, values, bound))

    problem.subject_to(problem.bounded(0.01 / omega, h, 0.6 / omega))
    within(a, 1.0)
    for state, tolerance in enumerate(system.task.tolerance):
        within(s[state, rising:], tolerance)
    if angle:
        within(s[0, :], travel * system.limits[0])
    if top_speed := system.model.parameters.get("top_speed"):
        eased = s[size // 2, :-1] + SETTLING_S * system.model.parameters["gain"] * a
        within(eased, top_speed)

    guess_s = (swings + 0.5) * math.pi / omega
    share = np.minimum(np.arange(nodes + 1) / rising, 1.0)
    theta = math.pi * (1.0 - share * np.cos((swings - 0.5) * math.pi * (1.0 - share)))
    problem.set_initial(h, guess_s / rising)
    problem.set_initial(s[angle, :], theta)
    problem.set_initial(s[size // 2 + angle, :], np.gradient(theta, guess_s / rising))
    problem.solver("ipopt", {"print_time": False, "detect_simple_bounds": True}, SOLVER)
    try:
        return float(np.sum(problem.solve().value(h)))
    except RuntimeError:
        return math.inf


def swing_up_limit(system, travel=1.0, most_swings=12):
    """Seconds from hanging at rest until up, with the delay, using `travel` of the limit."""
    half_period_s = math.pi / math.sqrt(system.model.parameters["omega2"])
    best = math.inf
    for swings in range(1, most_swings + 1):
        if (swings - 1.5) * half_period_s > best:
            break
        best = min(best, shortest_with(system, swings, travel))
    return best + system.model.delay_s


if __name__ == "__main__":
    for name in sys.argv[1:] or [name for name in PRESETS if load_rig(name).plant.angles]:
        print(f"{name:18} {swing_up_limit(System(load_rig(name))):.2f} s", flush=True)
