"""The coarsest swingup grid that reaches a score, and what it costs."""

import time

from controller.policy.policy import Policy
from controller.solvers import spline


def cheapest(system, score, wanted, finenesses, actions=5):
    """Returns (fineness, seconds, score). The solver is compiled before it is timed."""
    spline.solve(system, fineness=finenesses[0])
    for fineness in finenesses:
        began = time.perf_counter()
        function = spline.solve(system, fineness=fineness, action_levels=actions)
        seconds = time.perf_counter() - began
        if (reached := score(Policy(system, function).act)) >= wanted:
            return fineness, seconds, reached
    raise SystemExit(f"No grid reached {wanted}.")
