"""`swingup train` as a whole process, and the second core's gain."""

import os
import tempfile
import timeit
from pathlib import Path

import numpy as np

from benchmarks.processes import whole_process
from controller.solvers import spline
from sim.rigfile import PRESETS, load_rig
from sim.system import System


def median_of_five(*arguments):
    whole_process(*arguments)
    return np.median([whole_process(*arguments)[:3] for _ in range(5)], axis=0)


def solve_seconds(system, fineness, cores):
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:cores])
    seconds = timeit.timeit(lambda: spline.solve(system, fineness=fineness), number=1)
    os.sched_setaffinity(0, everywhere)
    return seconds


def main(folder):
    # Whole processes first: a child's peak memory starts from its parent's.
    for name in PRESETS:
        seconds, _, megabytes = median_of_five("train", name, "--out", folder / f"{name}.npz")
        print(f"train {name:17} {seconds:5.2f} s {megabytes:4.0f} MB", flush=True)
    cold = whole_process(
        "train", "cartpole", "--out", folder / "c.npz", NUMBA_CACHE_DIR=str(folder)
    )
    print(f"train cartpole, compiling: {cold.wall_s:.1f} s {cold.megabytes:.0f} MB")
    print(f"--help {median_of_five('--help')[0]:.2f} s")

    system = System(load_rig("cartpole"))
    for fineness in 1.0, 2.15:
        # In turn, and the best of each, since a shared machine's speed wanders.
        rounds = [[solve_seconds(system, fineness, cores) for cores in (1, 2)] for _ in range(4)]
        one, two = np.min(rounds, axis=0)
        print(
            f"{fineness**3:.0f}× nodes: {one:.2f} s on 1 core, {two:.2f} s on 2: {one / two:.2f}×"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
