"""From a system to a policy that has passed its trial."""

from collections.abc import Callable
from typing import NamedTuple

from controller.policy.policy import Policy
from controller.solvers import spline
from controller.solvers.spline import Progress
from controller.training.diagnosis import explain
from controller.training.trial import Trial, try_policy
from controller.value.function import ValueFunction
from hardware.errors import SwingupError
from sim.system import System

Solver = Callable[[System, Progress], ValueFunction]


class Trained(NamedTuple):
    policy: Policy
    trial: Trial


def train(
    system: System, solver: Solver = spline.solve, progress: Progress = lambda done: None
) -> Trained:
    """Raises, with the likely cause, if the policy fails in noisy rollouts."""
    policy = Policy(system, solver(system, progress))
    trial = try_policy(policy)
    if not trial.passed:
        raise SwingupError(
            f"The policy succeeded in only {trial.successes} of {trial.runs} simulated runs, "
            f"so it was not saved. {explain(system, trial)}"
        )
    return Trained(policy, trial)
