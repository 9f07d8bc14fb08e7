"""Swing-up time, wobble, effort and pushes, against the physical limit and energy shaping.

Both controllers get the same model, estimator, delay and noise. The peer's nine settings are
tuned for each preset by differential evolution, on other seeds than it is scored on.
"""

import itertools
import math
import sys

import numpy as np
from numba import njit
from scipy.optimize import differential_evolution

from benchmarks.peers.energy_shaping import BOUNDS, balancer, swinger
from benchmarks.physical_limit import swing_up_limit
from controller.estimation.estimator import simulated_filter
from controller.estimation.kalman import observe
from controller.policy.greedy import greedy
from controller.training.rollouts import Rollout
from controller.training.train import train
from controller.training.trial import arrival_tick
from sim.rigfile import load_rig
from sim.system import System
from sim.world import draw_start, live_one_tick, nature_of

PRESETS = "cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"
TUNING_SEEDS, SCORING_SEEDS = range(12), range(100, 200)
# Effort cost, travel cost, and the share of dry friction that is cancelled.
LQRS = list(itertools.product(np.geomspace(0.01, 100, 25), (0.05, 1.0), (0.0, 0.5, 1.0)))


@njit
def _greedy(s, rule):
    a = np.zeros(1)
    greedy(rule, s, a)
    return a[0]


@njit
def _run(act, settings, estimator, nature, s, draws, push):
    states, actions = np.zeros((len(draws), len(s))), np.zeros(len(draws))
    readings, applied = s[: len(s) // 2].copy(), np.zeros(1)
    for tick in range(len(draws)):
        observe(estimator, applied, readings, applied, len(applied))
        answer = min(max(act(estimator.ahead, settings), -1.0), 1.0)
        if tick == len(draws) // 4:
            s[-1] += push
        if live_one_tick(nature, s, applied, draws[tick], readings):
            return states, actions, True
        states[tick], actions[tick], applied[0] = s, answer, answer
    return states, actions, False


def drive(system, controller, seconds, seed, upright=False, push=0.0):
    """One run, with one tick of delay. `push` is added to θ̇ a quarter of the way through."""
    random = np.random.default_rng(seed)
    start = draw_start(system, random) * (not upright)
    draws = random.standard_normal((round(seconds / system.tick_s), 3 * len(start) // 2))
    world = simulated_filter(system), nature_of(system), start, draws, push
    states, actions, hit_stop = _run(*controller, *world)
    return Rollout(system.wrapped(states), actions, hit_stop)


def swing_up_times(system, controller, seconds, seeds):
    """A failure counts as two or three times its length, the less the higher its pole rode."""

    def time_s(run):
        if run.hit_stop:
            return 3.0 * seconds
        up_s = (arrival_tick(system, run) + 1) * system.tick_s
        lean = np.abs(run.states[:, system.periodic]).mean() / math.pi
        return up_s if up_s <= 0.8 * seconds else (2.0 + lean) * seconds

    return np.array([time_s(drive(system, controller, seconds, seed)) for seed in seeds])


def calm(system, controller, seconds=3600.0, seed=1):
    """RMS wobble in degrees, and RMS action, while balancing."""
    run = drive(system, controller, seconds + 5.0, seed, upright=True)
    if run.hit_stop:
        return math.inf, math.inf
    settled = slice(round(5.0 / system.tick_s), None)
    wobble = np.degrees(run.states[settled, system.periodic])
    return np.sqrt(np.mean(wobble**2)), np.sqrt(np.mean(run.actions[settled] ** 2))


def largest_push(system, controller, seed):
    """In rad/s: after it the pole stays above the horizontal, and the rig off its stops."""
    low, high = 0.0, 12.0
    for _ in range(12):
        push = (low + high) / 2
        run = drive(system, controller, 4.0, seed, upright=True, push=push)
        fell = run.hit_stop or np.abs(run.states[:, system.periodic]).max() > math.pi / 2
        low, high = (low, push) if fell else (push, high)
    return low


def tuned_peer(system, seconds):
    def mean_time(settings):
        return swing_up_times(system, swinger(system, settings), seconds, TUNING_SEEDS).mean()

    bounds = list(BOUNDS.values())
    best = differential_evolution(mean_time, bounds, popsize=8, maxiter=40, polish=False, seed=0)
    return swinger(system, best.x)


def calmest_lqr(system, most_wobble):
    """Of those that wobble no more, the one with the least effort."""

    def shortfall(controller):
        wobble, effort = calm(system, controller, 300.0, 0)
        return max(wobble, most_wobble), effort

    return min((balancer(system, *design) for design in LQRS), key=shortfall)


def compare(name):
    system = System(load_rig(name))
    ours, limit_s = (_greedy, train(system).policy.rule), swing_up_limit(system)
    seconds = 2.0 * limit_s + 1.5
    print(f"{name}: the physical limit is {limit_s:.3f} s")
    for who, controller in ("swingup", ours), ("energy shaping", tuned_peer(system, seconds)):
        times = swing_up_times(system, controller, seconds, SCORING_SEEDS)
        median_s, (wobble, effort) = np.median(times), calm(system, controller)
        push = np.median([largest_push(system, controller, seed) for seed in SCORING_SEEDS])
        print(
            f"  {who:15} {np.sum(times < seconds)}/{len(times)} up in {median_s:.3f} s "
            f"({median_s / limit_s - 1:+.1%}), wobble {wobble:.3f}°, effort {effort:.4f}, "
            f"push {push:.2f} rad/s"
        )
    wobble, effort = calm(system, calmest_lqr(system, calm(system, ours, 300.0, 0)[0]))
    print(f"  {'the calmest LQR':15} wobble {wobble:.3f}°, effort {effort:.4f}", flush=True)


if __name__ == "__main__":
    for preset in sys.argv[1:] or PRESETS:
        compare(preset)
