"""From a system to a policy that has passed its trial."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import NamedTuple

from controller.policy.policy import Policy
from controller.solvers import riccati, spline
from controller.solvers.spline import Progress
from controller.training.diagnosis import explain
from controller.training.trial import Trial, try_policy
from controller.value.function import ValueFunction
from hardware.errors import SwingupError
from hardware.schema import validated
from sim.system import System

Solver = Callable[[System, Progress], ValueFunction]

RETRY_FINENESS = 1.4  # for splines that nearly worked
PLAIN_METHODS: dict[str, Solver] = {"spline": spline.solve, "riccati": riccati.solve}
# Those with settings: each one's module, imported only if it is used, and its class.
METHODS = {
    "grid": ("grid", "Grid"),
    "fitted": ("fitted", "Fitted"),
    "mc-es": ("model_free", "ExploringStarts"),
    "mc": ("model_free", "MonteCarlo"),
    "sarsa": ("model_free", "Sarsa"),
}


class Trained(NamedTuple):
    policy: Policy
    trial: Trial


def usual_method(system: System, settings: Mapping[str, object]) -> str:
    if system.rig.kind != "linear":
        return "spline"
    return "fitted" if settings or system.task.levels else "riccati"


def solver_named(method: str, settings: Mapping[str, object]) -> Solver:
    """`settings` are the fields of the method's class."""
    if method not in (names := [*PLAIN_METHODS, *METHODS]):
        raise SwingupError(f"There is no method {method}. Choose {', '.join(names)}.")
    table = None
    if method in METHODS:
        module, name = METHODS[method]
        table = getattr(import_module(f"controller.solvers.{module}"), name)
    known = list(table.model_fields) if table else []
    if unknown := [name for name in settings if name not in known]:
        raise SwingupError(
            f"--{unknown[0]} does not apply to the method {method}. Remove it, or choose another "
            "--method."
        )
    return validated(table, settings, f"--method {method}") if table else PLAIN_METHODS[method]


def train(
    system: System, solver: Solver | None = None, progress: Progress = lambda done: None
) -> Trained:
    """Raises, with the likely cause, if the policy fails in noisy rollouts."""
    solver = solver or solver_named(usual_method(system, {}), {})
    function = solver(system, progress)
    if function.of_actions:
        from controller.solvers.model_free import stepped

        system = stepped(system)
    policy = Policy(system, function)
    trial = try_policy(policy)
    if solver is spline.solve and trial.reached and not trial.passed:
        policy = Policy(system, spline.solve(system, progress, fineness=RETRY_FINENESS))
        trial = try_policy(policy)
    if not trial.passed:
        cause = explain(system, trial)
        if system.rig.kind != "linear" and (advice := getattr(solver, "advice", None)):
            cause = f"{advice} If --method spline fails too, it will say what the rig lacks."
        raise SwingupError(
            f"The policy succeeded in only {trial.successes} of {trial.runs} simulated runs, "
            f"so it was not saved. {cause}"
        )
    return Trained(policy, trial)


def describe_report(report: Mapping[str, float]) -> str:
    """A solver's own figures, as a line; nothing if it has none."""
    wording = {
        "nodes": "{:,} nodes",
        "samples": "{:,} samples",
        "iterations": "{:,} iterations",
        "bellman_error": "held-out Bellman error {:.2g} RMS",
        "value_spread": "beside values that vary by {:.2g}",
        "copy_error": "saved as a copy that is within {:.2g} RMS",
        "episodes": "Kept the Q of episode {:,}",
        "experience_s": "after {:,.0f} s of experience",
    }
    parts = [wording[name].format(value) for name, value in report.items() if name in wording]
    return ", ".join(parts) + ".\n" if parts else ""
