"""CPU time and peak memory of the commands and calls that deal with rigs, for each kind of plant.

    python -m benchmarks.wide_rigs [PLANT...]

Each rig is drawn at random. A command is a whole process, with its helpers and with its compiled
code cached, so run this twice on a new machine; the board behind `calibrate` and `learn` is not
counted. "Ten times" is a tick ten times shorter, or for the linear plant 48 states in place of 5.
For `demo` it is a run ten times longer, and the tick is the usual one. To save time, the steppers
get that column only when they are named.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.processes import SWINGUP, whole_process

POLES = ["cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"]
PLANTS = [*POLES, "linear", "user"]
SEED, SPREAD = 31, 1.25
TICKS, STEPS = 2000, 500


def draw_rig(plant: str, large: bool) -> str:
    import numpy as np

    from benchmarks.drawn_rigs import around_preset, chain_rig, linear_rig, write_rig
    from sim.rigfile import load_rig

    random = np.random.default_rng([SEED, PLANTS.index(plant)])
    if plant == "linear":
        data = linear_rig(*((48, 16) if large else (5, 3)), random).to_dict()
    else:
        rig = (
            load_rig(chain_rig(3, Path()))
            if plant == "user"
            else around_preset(plant, random, SPREAD)
        )
        data = rig.to_dict() | {"tick_s": rig.tick_s / (10 if large else 1)}
    return str(write_rig(data, Path(f"{plant}{'-large' * large}.toml")))


def command(*arguments: object) -> str:
    cost = whole_process(*arguments)
    return f"{cost.cpu_s:.2f} s, {cost.megabytes:.0f} MB"


@contextmanager
def board(rig: str, *options: str) -> Iterator[dict]:
    """Has its `address`, and afterwards a `cell` with its time to start and its peak memory."""
    line = [*SWINGUP, "sim", rig, "--lockstep", "--json", *options]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.PIPE) as process:
        try:
            served = json.loads(process.stdout.readline())
            ready_s = time.perf_counter() - start
            yield served
        finally:
            process.terminate()
        served["cell"] = f"{ready_s:.2f} s, {os.wait4(process.pid, 0)[2].ru_maxrss / 1024:.0f} MB"


def time_calls(rig: str, address: str) -> dict[str, str]:
    from controller.episodes.gym import RigEnv
    from hardware.connect import connect
    from sim.rigfile import load_rig

    def each(count: int, call, clock=time.process_time) -> float:
        call()
        start = clock()
        for _ in range(count):
            call()
        return (clock() - start) / count

    def step_s(count: int, **link: str) -> float:
        with closing(RigEnv(rig, **link)) as env:
            env.reset(seed=0)
            return each(count, lambda: any(env.step(still)[2:4]) and env.reset())

    spec = load_rig(rig).spec
    still = [0.0] * spec.action_count
    with closing(connect(spec, address)) as host:
        host.arm()
        tick_s = each(TICKS, lambda: (host.read(), host.write(still)), time.perf_counter)
    cells = {
        "`sim`: ticks a second, by the clock": f"{round(1 / tick_s, -2):,.0f}",
        "`load_rig`": f"{1e3 * each(10, lambda: load_rig(rig)):.1f} ms",
        "Gymnasium: make and reset": f"{1e3 * each(3, lambda: RigEnv(rig).reset()):.1f} ms",
        "Gymnasium: a step": f"{1e6 * step_s(STEPS):.0f} µs",
    }
    if spec.axes[-1].hangs:
        cells["Gymnasium: a connected step"] = f"{1e3 * step_s(20, connect=address):.2f} ms"
    return cells


def measure(plant: str, large: bool, worker: Executor) -> dict[str, str]:
    rig = worker.submit(draw_rig, plant, large).result()
    with board(rig) as driven:
        calls = worker.submit(time_calls, rig, driven["address"]).result()
    cells = {"`sim`: ready, by the clock": driven["cell"]} | calls
    if plant in POLES:
        with board(rig, "--pty") as served:
            cells["`calibrate`"] = command("calibrate", rig, "--connect", served["address"])
            cells["`learn`"] = command("learn", rig, "--connect", served["address"])
    if plant != "linear":
        rig = f"{plant}.toml"
    return cells | {"`demo`": command("demo", rig, "--seconds", 100 if large else 10)}


def report(named: list[str], worker: Executor) -> None:
    print("| Command | CPU time, and peak memory |\n|---|---|")
    for line in ("--help", "init", "ports", "keys", "firmware rig.toml"):
        print(f"| `{line.removesuffix(' rig.toml')}` | {command(*line.split())} |", flush=True)
    print("\n| Plant | What | Usual | Ten times |\n|---|---|---|---|")
    for plant in named or PLANTS:
        usual = measure(plant, False, worker)
        large = measure(plant, True, worker) if named or "stepper" not in plant else {}
        for what in usual:
            print(f"| {plant} | {what} | {usual[what]} | {large.get(what, '')} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="*", metavar="PLANT")
    plants = parser.parse_args().plants
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_RUNTIME_DIR"] = folder
        os.chdir(folder)
        # A child's peak memory starts from its parent's, so the library is loaded elsewhere.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
            report(plants, worker)


if __name__ == "__main__":
    main()
