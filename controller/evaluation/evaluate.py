"""All that `swingup evaluate` does, as two calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from controller.evaluation.estimators import Estimate
from controller.evaluation.promise import TOLERANCE, Comparison, compare
from controller.evaluation.runs import Run, episode_of, last_policy, rows_driven, runs_in, runs_on
from controller.logs.reader import read_log
from controller.policy.policy import Policy
from hardware.errors import SwingupError
from sim.jit import Floats
from sim.rigfile import RigFile
from sim.system import System

ROLLOUTS, MAX_ROLLOUTS = 12, 10_000


@dataclass(frozen=True)
class Evaluation:
    policy: Policy
    comparisons: list[Comparison]
    method: str
    estimates: list[Floats]  # that method's value along each comparison
    seconds: float  # of experience
    notes: list[str]

    @property
    def broken(self) -> int:
        return sum(not comparison.kept for comparison in self.comparisons)

    @property
    def refit(self) -> bool:
        return 2 * self.broken >= len(self.comparisons)

    def to_dict(self) -> dict[str, Any]:
        """Returns are from the start of each run that was compared, and then averaged."""
        promised = np.mean([c.promised[:, 0] for c in self.comparisons], axis=0)
        claimed = self.policy.values([c.states[0] for c in self.comparisons])
        return {
            "refit": self.refit,
            "promised": float(promised.mean()),
            "interval": np.quantile(promised, [0.025, 0.975]).tolist(),
            "realised": float(np.mean([c.realised[0] for c in self.comparisons])),
            "value": float(claimed.mean()),
            "method": self.method,
            "estimate": float(np.mean([values[0] for values in self.estimates])),
            "runs": len(self.comparisons),
            "broken": self.broken,
            "excess": float(np.median([c.excess for c in self.comparisons])),
            "seconds": self.seconds,
            "notes": self.notes,
        }

    def describe(self) -> str:
        found = self.to_dict()
        (low, high), runs = found["interval"], found["runs"]
        if self.refit:
            worst = max(c.excess for c in self.comparisons)
            verdict = (
                f"Refit. In {self.broken} of {runs} runs the return strayed from the promise, by "
                f"up to {worst:.0%}.\nUnless someone pushed it, the rig differs from the model: "
                "run `swingup refit` on its logs, and train with that --model."
            )
        else:
            verdict = (
                f"No need to refit. In {runs - self.broken} of {runs} runs the return stayed "
                f"within {TOLERANCE:.0%} of the promise throughout."
            )
        rows = [
            ("Promised", found["promised"], f"95% interval {low:.4g} to {high:.4g}, in its model"),
            ("Realised", found["realised"], "discounted return from the start"),
            ("Estimated", found["estimate"], f"by {self.method}, from {self.seconds:,.0f} s"),
            ("V itself", found["value"], "which the solver's smoothing biases"),
        ]
        table = [f"{name:<10}{value:>10.4g}   {remark}" for name, value, remark in rows]
        return "\n".join([*table, verdict, *self.notes])


def _evaluate(
    policy: Policy, runs: Sequence[Run], estimate: Estimate | None, notes: list[str]
) -> Evaluation:
    system, estimate = policy.system, estimate or Estimate()
    if system.model.is_blind:
        raise SwingupError(
            "This policy was learned with no model, so none promises anything. "
            "`swingup refit` makes one from its logs."
        )
    if not runs:
        raise SwingupError(
            "The policy never drove the rig for long enough to judge. Run it longer."
        )
    value_of = estimate.fit(system, [episode_of(run, system) for run in runs])
    comparisons = compare(policy, runs, estimate.seed)
    if not comparisons[0].lively:
        notes.append("It only balanced, which tests little of the model. Start it from rest.")
    seconds = sum(len(run.states) for run in runs) * system.tick_s
    estimates = [value_of(comparison.states) for comparison in comparisons]
    return Evaluation(policy, comparisons, estimate.method, estimates, seconds, notes)


def evaluate_logs(
    paths: Sequence[Path | str],
    estimate: Estimate | None = None,
    policy: Policy | None = None,
    rig: RigFile | None = None,
) -> Evaluation:
    """Judge `policy`, by default the last that ran. `rig` is needed only for a plant file."""
    logs = [read_log(path) for path in paths]
    policy = policy or last_policy(logs, rig)
    driven = [rows_driven(log, policy) for log in logs]
    if not any(rows.any() for rows in driven):
        raise SwingupError(
            "That policy did not run in these logs. Leave it out: a log has its own."
        )
    found = list(zip(logs, driven, strict=True))
    others = any(np.any(np.isfinite(log["value"]) & ~rows) for log, rows in found)
    notes = ["What other policies did in these logs was left out."] if others else []
    runs = [run for log, rows in found for run in runs_in(log, rows, policy.system)]
    return _evaluate(policy, runs, estimate, notes)


def evaluate_rollouts(
    policy: Policy,
    truth: System | None = None,
    estimate: Estimate | None = None,
    count: int | None = None,
) -> Evaluation:
    """Judge `policy` in noisy simulation of `truth`, by default its own model."""
    count = ROLLOUTS if count is None else count
    if not 1 <= count <= MAX_ROLLOUTS:
        raise SwingupError(f"Ask for 1 to {MAX_ROLLOUTS:,} rollouts, not {count}.")
    notes = [] if truth else ["This was its own model. To test another, give --rig or --model."]
    runs = runs_on(policy, truth or policy.system, count, estimate.seed * count if estimate else 0)
    return _evaluate(policy, runs, estimate, notes)
