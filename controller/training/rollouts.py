"""Whole runs in compiled code: the daemon's estimator and rule, against the simulator's world."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from controller.estimation.estimator import simulated_filter
from controller.estimation.kalman import Filter, observe
from controller.policy.greedy import Rule, greedy
from controller.policy.policy import Policy
from sim.jit import Floats, copy, kernel, scratch
from sim.mechanics import wrap
from sim.system import System
from sim.world import Nature, draw_start, live_one_tick, nature_of


@dataclass(frozen=True)
class Rollout:
    states: Floats  # the true state at each tick, with angles wrapped
    actions: Floats  # the action in force from each state to the next
    hit_stop: bool  # which ended the run


@kernel
def _run(
    rule: Rule,
    estimator: Filter,
    nature: Nature,
    delay_ticks: float,
    tolerance: Floats,
    enough_ticks: int,
    draws: Floats,
    states: Floats,
    actions: Floats,
) -> tuple[int, bool]:
    """From states[0], until the end, an end stop, or `enough_ticks` in a row at the goal."""
    s, answer = scratch(states.shape[1], np.float64), scratch(actions.shape[1], np.float64)
    readings = scratch(len(nature.count_sizes), np.float64)
    copy(states[0], s)
    copy(s[: len(readings)], readings)
    copy(actions[0], answer)
    whole, late = int(delay_ticks), delay_ticks % 1.0
    held, one_tick = 0, len(states[:1])  # a literal 1 would compile `observe` a second time
    for tick in range(len(states) - 1):
        observe(estimator, answer, readings, answer, one_tick)
        greedy(rule, estimator.ahead, answer)
        for j in range(len(answer)):
            actions[tick + whole, j] += (1.0 - late) * answer[j]
            actions[tick + whole + 1, j] += late * answer[j]
        touched = live_one_tick(nature, s, actions[tick], draws[tick], readings)
        copy(s, states[tick + 1])
        held += 1
        for i in range(len(s)):
            if not abs(wrap(s[i]) if i == estimator.angle else s[i]) <= tolerance[i]:
                held = 0
        if touched or held >= enough_ticks:
            return tick + 2, touched
    return len(states), False


def rollout(
    policy: Policy,
    seconds: float,
    seed: int,
    truth: System | None = None,
    start: Sequence[float] | None = None,
    enough_s: float | None = None,
) -> Rollout:
    """One noisy run on `truth`, by default the policy's own model. It ends early once it has
    been at the goal for `enough_s`.
    """
    believed, truth = policy.system, truth or policy.system
    random = np.random.default_rng(seed)
    ticks, delay_ticks = round(seconds / truth.tick_s), truth.model.delay_ticks
    states = np.empty((ticks + 1, truth.state_count))
    states[:1] = draw_start(believed, random) if start is None else truth.rows(start)
    actions = np.zeros((ticks + int(delay_ticks) + 2, truth.action_count))
    draws = random.standard_normal((ticks, truth.state_count + len(truth.count_sizes)))
    length, hit_stop = _run(
        policy.rule,
        simulated_filter(believed),
        nature_of(truth)._replace(dead_zone=0.0),
        float(round(delay_ticks) if truth.discrete else delay_ticks),
        np.array(believed.task.tolerance),
        ticks + 1 if enough_s is None else round(enough_s / truth.tick_s),
        draws,
        states,
        actions,
    )
    return Rollout(truth.wrapped(states[:length]), actions[:length], hit_stop)


def rollouts(
    policy: Policy,
    truths: Sequence[System],
    seconds: float,
    seed: int = 0,
    enough_s: float | None = None,
) -> list[Rollout]:
    """One run on each of `truths`, on two threads."""

    def run(index: int) -> Rollout:
        return rollout(policy, seconds, seed + index, truths[index], enough_s=enough_s)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, range(len(truths))))
