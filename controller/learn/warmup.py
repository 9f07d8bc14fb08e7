"""Compiling the solver in another process while the rig is probed, which only a first run needs."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from controller.policy.policy import Policy
from controller.solvers import spline
from controller.training.rollouts import rollout
from sim.rigfile import load_rig
from sim.system import System


@contextmanager
def warming_up(kind: str) -> Iterator["subprocess.Popen[bytes]"]:
    """It only fills the cache on disk, so nothing depends on how it ends."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, kind],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def compile_for(kind: str) -> None:
    """Each kind of plant has a preset of its name."""
    system = System(load_rig(kind))
    rollout(Policy(system, spline.solve(system, fineness=0.15)), system.tick_s, seed=0)


if __name__ == "__main__":
    os.nice(5)  # the probe has deadlines
    compile_for(sys.argv[1])
