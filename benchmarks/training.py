"""`swingup train` as a whole process, the second core's gain, and the public calls of a policy."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

from controller import load_policy
from controller.solvers import spline
from sim.rigfile import PRESETS, load_rig
from sim.system import System


def whole_process(*arguments, **environment):
    """Seconds, and peak megabytes."""
    command, began = [sys.executable, "-m", "controller", *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def median_of_five(*arguments):
    whole_process(*arguments)
    return np.median([whole_process(*arguments) for _ in range(5)], axis=0)


def solve_seconds(system, fineness, cores):
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:cores])
    seconds = min(
        timeit.repeat(lambda: spline.solve(system, fineness=fineness), number=1, repeat=1)
    )
    os.sched_setaffinity(0, everywhere)
    return seconds


def main(folder):
    # Whole processes first: a child's peak memory starts from its parent's.
    for name in PRESETS:
        seconds, megabytes = median_of_five("train", name, "--out", folder / f"{name}.npz")
        print(f"train {name:17} {seconds:5.2f} s {megabytes:4.0f} MB", flush=True)
    cold = whole_process(
        "train", "cartpole", "--out", folder / "c.npz", NUMBA_CACHE_DIR=str(folder)
    )
    print("train cartpole, compiling: {:.1f} s {:.0f} MB".format(*cold))
    print(f"--help {median_of_five('--help')[0]:.2f} s")

    for name in PRESETS:
        policy = load_policy(folder / f"{name}.npz")
        task = policy.system.task
        states = np.random.default_rng(0).uniform(-0.2, 0.2, (2000, len(task.extent))) * task.extent
        calls = {
            "act": lambda policy=policy, states=states: list(map(policy.act, states)),
            "values": lambda policy=policy, states=states: policy.values(states),
            "step": lambda policy=policy, states=states: policy.system.step(states, 0.0),
        }
        each = {k: min(timeit.repeat(call, number=1)) / len(states) for k, call in calls.items()}
        print(f"{name:17}", "  ".join(f"{key} {1e6 * s:.2f} µs" for key, s in each.items()))

    system = System(load_rig("cartpole"))
    for fineness in 1.0, 2.15:
        one, two = (solve_seconds(system, fineness, cores) for cores in (1, 2))
        print(
            f"{fineness**3:.0f}× nodes: {one:.2f} s on 1 core, {two:.2f} s on 2: {one / two:.2f}×"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
