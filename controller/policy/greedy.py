"""The greedy rule: a* = argmax over a of r(s, a)·h + γ·V(f(s, a)).

f is the model without noise, with the action held for h. Where the reward charges nothing for
effort, as in the presets, r is the same for every a, and this is argmax V(f(s, a)).
Close to the goal V may have an exact piece, whose argmax has a closed form.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.value.near_goal import near_action
from sim.dynamics import Dynamics, advance, reward_rate
from sim.jit import Floats, call, clip, copy, inline, kernel, scratch
from sim.mechanics import wrap

COARSE_ACTIONS = 5
MAX_PASSES = 30
SETTLED = 1e-4


class Rule(NamedTuple):
    """A policy, in the form that kernels take."""

    f: Dynamics
    value: int  # address of (inputs, layout, θ)
    layout: Floats
    theta: NDArray[np.uint8]  # as bytes, since families differ in precision
    near: Floats
    of_actions: bool
    hold_s: float
    gamma: float
    levels: int  # 0 for a continuous action
    reach: Floats  # for each state, how far from upright the model holds; infinite if anywhere


@kernel
def score(rule: Rule, s: Floats, a: Floats) -> float:
    inputs = scratch(len(s) + len(a), np.float64)
    copy(s, inputs)
    if rule.of_actions:
        copy(a, inputs[len(s) :])
        return call(rule.value, (inputs, rule.layout, rule.theta))
    advance(rule.f, inputs, a, rule.hold_s)
    future = call(rule.value, (inputs, rule.layout, rule.theta))
    return reward_rate(rule.f, s, a) * rule.hold_s + rule.gamma * future


@inline
def _improve(rule: Rule, s: Floats, a: Floats, j: int) -> float:
    """Set a[j] to its best: the best of a few, then the peak of a parabola about that one."""
    count = rule.levels if rule.levels else COARSE_ACTIONS
    gap = 2.0 / (count - 1)
    scores = scratch(count, np.float64)
    best = count // 2  # ties go to the gentlest action
    for i in range(count):
        a[j] = i * gap - 1.0
        scores[i] = score(rule, s, a)
    for i in range(count):
        if scores[i] > scores[best]:
            best = i
    action, top = best * gap - 1.0, float(scores[best])
    if not rule.levels:
        middle = min(max(best, 1), count - 2)
        left, centre, right = scores[middle - 1], scores[middle], scores[middle + 1]
        bend = 2.0 * centre - left - right
        if bend > 0.0:
            a[j] = clip((middle + 0.5 * (right - left) / bend) * gap - 1.0, -1.0, 1.0)
            if a[j] != action:
                peak = score(rule, s, a)
                if peak >= top:
                    action, top = a[j], peak
    a[j] = action
    return top


@inline
def _search(rule: Rule, s: Floats, a: Floats) -> float:
    """Improve each action in turn, until none moves."""
    top = 0.0
    for _ in range(MAX_PASSES):
        change = 0.0
        for j in range(len(a)):
            before = a[j]
            top = _improve(rule, s, a, j)
            change = max(change, abs(a[j] - before))
        if len(a) == 1 or change < SETTLED:
            break
    return top


@kernel
def greedy(rule: Rule, s: Floats, a: Floats) -> tuple[float, float]:
    """Write a* into `a`. Returns its score, which is V(s) after one backup, and r(s, a*)."""
    for j in range(len(a)):
        a[j] = 0.0
    for i in range(len(s)):
        if not np.isfinite(s[i]):
            return np.nan, np.nan
        if rule.reach[i] < np.inf and abs(wrap(s[i])) > rule.reach[i]:
            return score(rule, s, a), reward_rate(rule.f, s, a)
    say, saturated = near_action(rule.near, s, a), False
    for j in range(len(a)):
        saturated |= abs(a[j]) == 1.0
    if say == 1.0 and not saturated:
        return score(rule, s, a), reward_rate(rule.f, s, a)
    exact, top = a[0], _search(rule, s, a)
    if len(a) == 1:
        a[0] += say * (exact - a[0])
    return top, reward_rate(rule.f, s, a)


@kernel
def value_each(rule: Rule, states: Floats, a: Floats, values: Floats) -> None:
    for row in range(len(states)):
        if rule.of_actions:
            values[row] = greedy(rule, states[row], a)[0]
        else:
            values[row] = call(rule.value, (states[row], rule.layout, rule.theta))
