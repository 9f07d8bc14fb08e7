"""Swing-up time, wobble, effort and pushes, against the physical limit and energy shaping.

Both controllers get the same model, estimator, delay and noise. The peer's nine settings are
tuned for each preset by differential evolution, on other seeds than it is scored on.
"""

import itertools
import math
import sys

import numpy as np
from scipy.optimize import differential_evolution

from benchmarks.peers.energy_shaping import BOUNDS, balancer, swinger
from benchmarks.physical_limit import swing_up_limit
from controller.estimation.estimator import Estimator
from controller.training.rollouts import Rollout
from controller.training.train import train
from controller.training.trial import arrival_tick
from sim.rigfile import load_rig
from sim.system import System
from sim.world import World

PRESETS = "cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"


def drive(system, act, seconds, seed, start=None, push=0.0):
    """One run, with one tick of delay. `push` is added to θ̇ a quarter of the way through."""
    world, estimator = World(system, seed, start), Estimator(system)
    ticks, applied, states, actions = round(seconds / system.tick_s), 0.0, [], []
    for tick in range(ticks):
        estimator.update(world.readings, [applied])
        answer = min(max(act(estimator.ahead.tolist()), -1.0), 1.0)
        estimator.commit([answer])
        if tick == ticks // 4:
            world.state[-1] += push
        world.step([applied])
        states.append(world.state.copy())
        actions.append(applied := answer)
        if world.ticks_at_stop:
            break
    return Rollout(system.wrapped(states), np.array(actions), world.ticks_at_stop > 0)


def swing_up_times(system, act, seconds, seeds):
    """A run that fails counts as twice its length."""
    for seed in seeds:
        run = drive(system, act, seconds, seed)
        up_s = (arrival_tick(system, run) + 1) * system.tick_s
        yield 2 * seconds if run.hit_stop or up_s > 0.8 * seconds else up_s


def calm(system, act):
    """RMS wobble in degrees, and RMS action, over a minute of balancing."""
    run = drive(system, act, 65.0, 0, np.zeros(system.state_count))
    if run.hit_stop:
        return math.inf, math.inf
    settled = slice(round(5.0 / system.tick_s), None)
    wobble = np.degrees(run.states[settled, system.periodic])
    return np.sqrt(np.mean(wobble**2)), np.sqrt(np.mean(run.actions[settled] ** 2))


def largest_push(system, act):
    """In rad/s: after it the pole stays above the horizontal, and the rig off its stops."""
    low, high = 0.0, 12.0
    for _ in range(10):
        push = (low + high) / 2
        run = drive(system, act, 4.0, 0, np.zeros(system.state_count), push)
        fell = run.hit_stop or np.abs(run.states[:, system.periodic]).max() > math.pi / 2
        low, high = (low, push) if fell else (push, high)
    return low


def compare(name):
    system = System(load_rig(name))
    policy, limit_s = train(system).policy, swing_up_limit(system)
    seconds = 2.0 * limit_s + 1.5
    tuned = differential_evolution(
        lambda x: np.mean(list(swing_up_times(system, swinger(system, x), seconds, range(3)))),
        list(BOUNDS.values()),
        popsize=6,
        maxiter=18,
        polish=False,
        seed=0,
    )
    print(f"{name}: the physical limit is {limit_s:.2f} s")
    for who, act in ("swingup", policy.act), ("energy shaping", swinger(system, tuned.x)):
        times = np.array(list(swing_up_times(system, act, seconds, range(100, 150))))
        median_s, (wobble, effort) = np.median(times), calm(system, act)
        print(
            f"  {who:15} {np.sum(times < seconds)}/50 up in {median_s:.2f} s "
            f"({median_s / limit_s - 1:+.1%}), wobble {wobble:.3f}°, effort {effort:.4f}, "
            f"push {largest_push(system, act):.2f} rad/s"
        )
    our_wobble, our_effort = calm(system, policy.act)
    designs = itertools.product((0.03, 0.1, 0.3, 1, 3, 10, 30, 100), (0.1, 1.0), (0.0, 0.5, 1.0))
    results = [calm(system, balancer(system, *design)) for design in designs]
    rivals = [effort for wobble, effort in results if wobble <= our_wobble]
    if rivals:
        print(f"  of 48 LQRs, the calmest at that wobble has effort {min(rivals):.4f}", end="; ")
        print(f"swingup's is {our_effort / min(rivals):.2f} of it", flush=True)
    else:
        print(
            "  of 48 LQRs, none wobbles as little; the best has {:.3f}° at {:.4f}".format(
                *min(results)
            ),
            flush=True,
        )


if __name__ == "__main__":
    for preset in sys.argv[1:] or PRESETS:
        compare(preset)
