"""What a policy did, from logs or from rollouts, as unbroken runs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.episodes.episode import Episode
from controller.episodes.fence import fence_of
from controller.logs.reader import BREAKING_EVENTS, Log
from controller.logs.replay import logged_policy
from controller.policy.policy import Policy
from controller.training.rollouts import rollouts
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.rigfile import RigFile
from sim.system import System

ROLLOUT_HORIZONS = 1.2
SETTLING_TICKS = 10  # for the estimate, after arming or a push
MAX_BRIDGED_S = 0.1  # of skipped samples, over which the last one stands
MIN_HOLDS = 10
CRASHES = ("position_limit", "limit_switch")

Mask = NDArray[np.bool_]


class Run(NamedTuple):
    """A row for each tick."""

    states: Floats
    actions: Floats  # the policy's
    dither: Floats  # what was added to them
    crashed: bool  # it ended at an end stop. Otherwise it was only cut off.

    def part(self, start: int, stop: int) -> "Run":
        rows = slice(start, stop)
        crashed = self.crashed and stop >= len(self.states)
        return Run(self.states[rows], self.actions[rows], self.dither[rows], crashed)


def episode_of(run: Run, system: System) -> Episode:
    """A step for each hold. A crash costs what it does in training."""
    ticks = round(system.task.hold_s / system.tick_s)
    steps = (len(run.states) - 1) // ticks
    rates = system.reward(run.states[: steps * ticks], run.actions[: steps * ticks])
    rewards = rates.reshape(steps, ticks).sum(axis=1) * system.tick_s
    if run.crashed:
        rewards[-1] += fence_of(system).penalty
    return Episode(run.states[::ticks], rewards, run.crashed)


def _settled(runs: Sequence[Run], system: System) -> list[Run]:
    """Those long enough to judge, less their first ticks. A quick crash must still count."""
    hold_ticks, kept = round(system.task.hold_s / system.tick_s), []
    for run in runs:
        spare = len(run.states) - 1 - hold_ticks * (1 if run.crashed else MIN_HOLDS)
        if spare >= (0 if run.crashed else SETTLING_TICKS):
            kept.append(run.part(min(spare, SETTLING_TICKS), len(run.states)))
    return kept


def runs_on(policy: Policy, truth: System, count: int, seed: int = 0) -> list[Run]:
    """Noisy rollouts on `truth`, from the usual start."""
    seconds = ROLLOUT_HORIZONS * policy.system.task.horizon_s
    runs, delay_ticks = [], round(truth.model.delay_ticks)
    for run in rollouts(policy, [truth] * count, seconds, seed):
        # A rollout has the actions in force, which answered earlier states.
        answers = run.actions.take(np.arange(len(run.states)) + delay_ticks, axis=0, mode="clip")
        runs.append(Run(run.states, answers, np.zeros_like(answers), run.hit_stop))
    return _settled(runs, policy.system)


def last_policy(logs: Sequence[Log], rig: RigFile | None) -> Policy:
    if not logs[-1].policies:
        raise SwingupError(f"No policy ran in {logs[-1].path}. Give a log of `swingup run`.")
    return logged_policy(logs[-1], len(logs[-1]), rig)


def _stretches(log: Log, good: Mask) -> list[Ints]:
    """Like `Log.segments`, but a few lost or doubted samples don't end a return."""
    rows = np.flatnonzero(good & ~log["suspect"])
    skipped = np.diff(log["tick"][rows].astype(np.int64)) - 1
    breaks = sorted(event.row for event in log.events if event.name in BREAKING_EVENTS)
    cut = (skipped < 0) | (skipped > round(MAX_BRIDGED_S / log.tick_s))
    cut |= np.diff(np.searchsorted(breaks, rows, side="right")) > 0
    return [stretch for stretch in np.split(rows, np.flatnonzero(cut) + 1) if len(stretch)]


def rows_driven(log: Log, policy: Policy) -> Mask:
    driven = np.zeros(len(log), dtype=bool)
    for first, following in pairwise([*(row for row, _ in log.policies), len(log)]):
        logged = logged_policy(log, first)
        same_values = np.array_equal(logged.function.theta, policy.function.theta)
        driven[first:following] = same_values and logged.system.model == policy.system.model
    return driven


def runs_in(log: Log, driven: Mask, system: System) -> list[Run]:
    """Of the rows that are `driven`: those armed, with a target that stood still."""
    good = (
        driven & log["armed"] & np.isfinite(log["value"]) & np.isfinite(log["estimate"]).all(axis=1)
    )
    good[1:] &= np.diff(log["target"]) == 0
    crashes = np.array([e.row for e in log.events if e.details.get("fault") in CRASHES])
    runs = []
    for stretch in _stretches(log, good):
        ticks = log["tick"][stretch].astype(np.int64)
        every_tick = np.arange(ticks[0], ticks[-1] + 1)
        rows = stretch[np.searchsorted(ticks, every_tick, side="right") - 1]
        states = log["estimate"][rows].astype(float)
        states[:, 0] -= log["target"][rows]
        actions, dither = (log[name][rows].astype(float) for name in ("requested", "dither"))
        crashed = bool(np.any((crashes > stretch[-1]) & (crashes <= stretch[-1] + 3)))
        runs.append(Run(states, actions, dither, crashed))
    return _settled(runs, system)
