"""Solve time to the same score on Pendulum-v1, against Drake."""

import math

import numpy as np
from pydrake import symbolic

from benchmarks.peers import drake
from benchmarks.peers.ladder import cheapest
from benchmarks.public_tasks import RIGS, pendulum_score
from sim.rigfile import load_rig
from sim.system import System

TICK_S = 0.05
DRAKE_SIDES = 21, 31, 41, 51, 61, 71, 81, 101, 131, 151, 171, 201
ACTIONS = 3
FINENESSES = 0.05, 0.06, 0.07, 0.08, 0.1, 0.12, 0.15, 0.18, 0.21, 0.25, 0.3, 0.35, 0.4, 0.5


def rates(s, a):
    """Such that one Euler step is exactly one step of the environment."""
    speed = symbolic.max(
        -8.0, symbolic.min(8.0, s[1] + (15.0 * symbolic.sin(s[0]) + 6.0 * a) * TICK_S)
    )
    return [speed, (speed - s[1]) / TICK_S]


def cost(s, a):
    return s[0] ** 2 + 0.1 * s[1] ** 2 + 0.004 * a[0] ** 2


def drake_results():
    for side in DRAKE_SIDES:
        mesh = np.linspace(-math.pi, math.pi, side), np.linspace(-8.0, 8.0, side)
        act, seconds = drake.solve(
            rates, cost, mesh, ACTIONS, TICK_S, 0.999, 0, "explicit_euler", 1e-2
        )
        score = pendulum_score(act)
        print(
            f"  Drake, {side}×{side}: {score:.1f} in {seconds:.2f} s",
            flush=True,
        )
        yield seconds, score


if __name__ == "__main__":
    system, results = System(load_rig(RIGS / "gym-pendulum.toml")), list(drake_results())
    for wanted in -137.5, -134.9:
        theirs = min((seconds for seconds, score in results if score >= wanted), default=math.nan)
        fineness, ours, score = cheapest(system, pendulum_score, wanted, FINENESSES, ACTIONS)
        print(
            f"To {wanted}: swingup {ours * 1e3:.1f} ms ({score:.1f}, fineness {fineness}), "
            f"Drake {theirs:.2f} s: {theirs / ours:.0f} times faster"
        )
