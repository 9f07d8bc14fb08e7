"""Trying a policy in noisy rollouts, and saying why it failed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from controller.policy.policy import Policy
from controller.training.rollouts import Rollout, rollouts
from sim.jit import Floats
from sim.system import System

RUNS = 20
PASS_RATE = 0.9
PATIENCE_HORIZONS = 4.0


@dataclass(frozen=True)
class Trial:
    runs: int
    seconds: float  # the longest that each could take
    successes: int  # reached the goal, and held it, without touching an end stop
    stops_hit: int
    reached: int  # were at the goal at some time
    swing_up_s: float | None  # the successes' median
    wobble_deg: float | None  # their RMS angle once settled; None for a plant with no pole
    effort: float | None  # their RMS action once settled

    @property
    def success_rate(self) -> float:
        return self.successes / self.runs

    @property
    def passed(self) -> bool:
        return self.success_rate >= PASS_RATE


def arrival_tick(system: System, run: Rollout) -> int:
    """The tick from which the run stays at the goal; its length if it doesn't end there."""
    away = np.flatnonzero(~system.at_goal(run.states))
    return int(away[-1]) + 1 if len(away) else 0


def try_policy(policy: Policy, truths: Sequence[System] | None = None, seed: int = 0) -> Trial:
    """Success is holding the goal for one horizon, 7.4 s on the `cartpole` preset.

    The rigs are `truths`, or else drawn from the model's uncertainty.
    """
    system = policy.system
    held_s, tick_s = system.task.horizon_s, system.tick_s
    seconds = PATIENCE_HORIZONS * system.task.horizon_s
    random = np.random.default_rng(seed)
    truths = truths or [system.drawn(random) for _ in range(RUNS)]
    runs = rollouts(policy, truths, seconds, seed, held_s)
    held_ticks = round(held_s / tick_s)
    arrivals = [(run, arrival_tick(system, run)) for run in runs if not run.hit_stop]
    won = [(run, tick) for run, tick in arrivals if len(run.states) - tick >= held_ticks]
    swing_up_s = wobble_deg = effort = None
    if won:
        settled = slice(-max(held_ticks // 2, 1), None)
        swing_up_s = float(np.median([tick for _, tick in won])) * tick_s
        effort = _rms([run.actions[settled] for run, _ in won])
        if system.periodic.any():
            wobble_deg = math.degrees(
                _rms([run.states[settled, system.periodic] for run, _ in won])
            )
    reached = sum(bool(system.at_goal(run.states).any()) for run in runs)
    stops_hit = len(runs) - len(arrivals)
    return Trial(len(runs), seconds, len(won), stops_hit, reached, swing_up_s, wobble_deg, effort)


def _rms(values: Sequence[Floats]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def describe(trial: Trial) -> str:
    text = f"{trial.successes} of {trial.runs} noisy simulated runs succeeded"
    if trial.swing_up_s is not None:
        text += f", at the goal in {trial.swing_up_s:.2f} s (median)"
    if trial.wobble_deg is not None:
        text += f", then {trial.wobble_deg:.2f}° RMS"
    return text + "."
