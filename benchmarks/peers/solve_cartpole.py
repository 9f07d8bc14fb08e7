"""Solve time and memory to a score of 860 on dm_control's cartpole-swingup, against Drake."""

import math
import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from runpy import run_path
from types import FunctionType

import numpy as np

RIGS = Path(__file__).parents[1] / "rigs"
WANTED = 860.0
SEEDS = range(10)
DRAKE_MESH = (21, 51, 21, 31)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def denser_at_zero(nodes):
    even = np.linspace(-1.0, 1.0, nodes)
    return even * (0.5 + 0.5 * even**2)


def with_drake():
    import tomllib

    from pydrake import symbolic

    from benchmarks.peers import drake

    plant = run_path(str(RIGS / "dmc_cartpole.py"))
    p = list(tomllib.loads((RIGS / "dmc-cartpole.toml").read_text())["physics"].values())
    dynamics = FunctionType(plant["dynamics"].__code__, {"math": symbolic})
    extents = 1.8, math.pi, 4.0, 8.0
    mesh = [denser_at_zero(n) * extent for extent, n in zip(extents, DRAKE_MESH, strict=True)]
    act, seconds = drake.solve(
        lambda s, a: dynamics(s, [a], p),
        lambda s, a: 1.0 - 0.01 * plant["reward"](s, a),
        mesh,
        action_count=7,
        step_s=0.1,
        gamma=math.exp(-0.1 / 10.0),
        angle=1,
        integrator="runge_kutta3",
        tolerance=1e-2,
    )
    megabytes = peak_megabytes()
    from benchmarks.public_tasks import dm_control_score

    return seconds, megabytes, dm_control_score(act, SEEDS)


def system():
    from sim.rigfile import load_rig
    from sim.system import System

    return System(load_rig(RIGS / "dmc-cartpole.toml"))


def with_swingup():
    from benchmarks.peers.ladder import cheapest
    from benchmarks.public_tasks import dm_control_score

    finenesses = 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.7
    return cheapest(system(), lambda act: dm_control_score(act, SEEDS), WANTED, finenesses)


def memory_of_swingup(fineness):
    from controller.solvers import spline

    spline.solve(system(), fineness=fineness)
    return peak_megabytes()


def in_own_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    fineness, ours, score = in_own_process(with_swingup)
    our_memory = in_own_process(memory_of_swingup, fineness)
    print(
        f"swingup, fineness {fineness}: {score:.0f} in {ours:.2f} s, {our_memory:.0f} MB",
        flush=True,
    )
    theirs, their_memory, score = in_own_process(with_drake)
    print(f"Drake, mesh {DRAKE_MESH}: {score:.0f} in {theirs:.0f} s, {their_memory:.0f} MB")
    if score < WANTED:
        raise SystemExit(f"Drake did not reach {WANTED:.0f}, so there is no ratio to give.")
    print(f"{theirs / ours:.0f} times faster, in {our_memory / their_memory:.2f} of the memory")
