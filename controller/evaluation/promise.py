"""Whether a run's return is the one that the policy's own model promises.

V itself is no fair promise: smoothing and stopping early bias it by more than a changed rig does.
So the promise is the return that the policy gets in its own model, from the same state, for as
long, with the same estimator. The two are compared at every moment of the run, since a slow first
swing and a quick second one would cancel in a single total.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from controller.episodes.episode import returns, steady_tail
from controller.episodes.simulated import answer_and_sense, place, twin_of
from controller.estimation.kalman import Filter
from controller.evaluation.runs import MIN_HOLDS, Run, episode_of
from controller.policy.greedy import Rule, greedy
from controller.policy.policy import Policy
from sim.jit import Floats, clip, copy, kernel, scratch
from sim.system import System
from sim.world import Nature

MODEL_RUNS = 40
WINDOW_HORIZONS = 1.2
MAX_WINDOWS, MAX_CALM_WINDOWS = 12, 3
TOLERANCE = 0.02  # of the whole return: a smaller gap is not worth a refit
CHANCE = 3.0  # times the usual gap from a model's run to its nearest neighbour
START_ERROR = 0.002  # of its range, in a state that no sensor reads


class Comparison(NamedTuple):
    """The return still to come, at each hold of one window of a run."""

    states: Floats
    realised: Floats
    promised: Floats  # a row for each run of the model
    lively: bool  # it was not at the goal throughout
    scale: float  # the size of a whole return

    @property
    def excess(self) -> float:
        """The gap to the nearest of the model's runs, beyond what those leave between themselves.

        A gap is the largest difference at any moment, as a share of the scale. Going by the
        nearest run allows for a model in which some runs need one more swing.
        """
        runs = np.vstack([self.promised, self.realised])
        gaps = np.abs(runs[:, None] - self.promised).max(axis=2)
        np.fill_diagonal(gaps, np.inf)
        *usual, realised = gaps.min(axis=1)
        return max(float(realised - CHANCE * np.median(usual)), 0.0) / self.scale

    @property
    def kept(self) -> bool:
        return self.excess <= TOLERANCE


@kernel
def _follow(
    rule: Rule,
    nature: Nature,
    estimator: Filter,
    s: Floats,
    dither: Floats,
    draws: Floats,
    states: Floats,
    actions: Floats,
) -> None:
    """Record the estimates and answers, as a log does. The first answer is already known."""
    command = scratch(actions.shape[1], np.float64)
    for tick in range(len(states)):
        copy(estimator.z[: len(s)], states[tick])
        if tick:
            greedy(rule, estimator.ahead, actions[tick])
        for j in range(len(command)):
            command[j] = clip(actions[tick, j] + dither[tick, j], -1.0, 1.0)
        answer_and_sense(nature, estimator, s, command, draws[tick])


def _to_come(run: Run, system: System) -> Floats:
    _, rewards, terminated = episode_of(run, system)
    gamma = system.task.gamma
    return returns(rewards, gamma, 0.0 if terminated else steady_tail(rewards, gamma))


def _model_run(policy: Policy, run: Run, before: Floats, seed: Sequence[int]) -> Run:
    """`before` is the answers that were on their way at the start, the newest first."""
    system, random = policy.system, np.random.default_rng(seed)
    nature, estimator = twin_of(system)
    place(estimator, run.states[0])
    estimator.sent[: len(before)] = before[: len(estimator.sent)]
    error = START_ERROR * np.array(system.task.extent)
    error[: len(system.count_sizes)] = np.hypot(system.count_sizes, system.model.sensor_noise)
    s = random.normal(run.states[0], error)
    draws = random.standard_normal((len(run.states), len(s) + len(system.count_sizes)))
    states, actions = np.empty_like(run.states), run.actions.copy()
    _follow(policy.rule, nature, estimator, s, run.dither, draws, states, actions)
    return Run(states, actions, run.dither, crashed=False)


def _windows(runs: Sequence[Run], system: System) -> list[tuple[Run, Floats, bool]]:
    """Balancing says little of a model, so windows with more going on are preferred; and of those,
    the latest.
    """
    task, lively, calm = system.task, [], []
    length = round(WINDOW_HORIZONS * task.horizon_s / system.tick_s)
    shortest = MIN_HOLDS * round(task.hold_s / system.tick_s)
    for run in runs:
        starts = range(0, max(len(run.states) - shortest, 1), length)
        for start in starts:
            window = run.part(start, len(run.states) if start == starts[-1] else start + length)
            before = run.actions[start - 1 :: -1] if start else run.actions[:1].repeat(length, 0)
            if window.crashed or not system.at_goal(window.states).all():
                lively.append((window, before, True))
            else:
                calm.append((window, before, False))
    return lively[-MAX_WINDOWS:] or calm[-MAX_CALM_WINDOWS:]


def compare(policy: Policy, runs: Sequence[Run], seed: int = 0) -> list[Comparison]:
    system, task = policy.system, policy.system.task
    usual_starts = np.array(task.start) + np.outer([0.0, 1.0], task.start_spread)
    edge_of_goal = np.diag(np.minimum(task.tolerance, task.extent)) / 2
    costs = policy.values([*usual_starts, *edge_of_goal]) - policy.value(0.0 * usual_starts[0])
    scale = float(np.abs(costs).max()) or 1.0

    def judge(numbered: tuple[int, tuple[Run, Floats, bool]]) -> Comparison:
        number, (run, before, lively) = numbered
        again = (_model_run(policy, run, before, (seed, number, k)) for k in range(MODEL_RUNS))
        promised = np.array([_to_come(other, system) for other in again])
        states, span = episode_of(run, system).states[:-1], float(np.ptp(promised))
        return Comparison(states, _to_come(run, system), promised, lively, max(scale, span))

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(judge, enumerate(_windows(runs, system))))
