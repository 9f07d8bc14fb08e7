"""CPU time and peak memory of the commands and calls that deal with rigs, for each kind of plant.

    python -m benchmarks.wide_rigs [PLANT...] [--keep FOLDER]

Each rig is a preset with its physics drawn at random. A command is a whole process, with its
helpers and with its compiled code cached; the board behind `calibrate` and `learn` is not counted.
"Ten times" is a tick ten times shorter, or for the linear plant 48 states in place of 5. For `demo`
it is a run ten times longer, and the tick is the usual one.
"""

import argparse
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sim.presets import PRESETS

POLES = ["cartpole", "cartpole-stepper", "pendulum", "furuta", "furuta-stepper"]
PLANTS = [*POLES, "linear", "user"]
SWINGUP = [sys.executable, "-m", "controller"]
SEED, SPREAD = 31, 1.25  # each physical value is off by up to this factor
TICKS, STEPS = 3000, 500
MB = 1e6 if sys.platform == "darwin" else 1e3  # in the unit of ru_maxrss
USER_RIG = """plant = "spring.py"
tick_s = 0.02
physics = { push = 3.0, stiffness = -1.5 }
states.x = { range = 0.6, start = 0.2 }
states.v = { range = 1.5, measured = false }
"""
USER_CODE = """def dynamics(s, a, p):
    return s[1], p[0] * a[0] - p[1] * s[0]

def reward(s, a):
    return -(s[0] ** 2) - 0.01 * a[0] ** 2
"""


def linear_rig(states: int, draw: random.Random) -> str:
    actions = max(1, states // 3)
    A = [
        [0.99 * (i == j) + draw.gauss(0, 0.01 / states) for j in range(states)]
        for i in range(states)
    ]
    B = [[draw.gauss(0, 0.02) for _ in range(actions)] for _ in range(states)]
    lines = ['plant = "linear"', "tick_s = 0.01", f"physics = {{ A = {A}, B = {B} }}"]
    lines += [f"states.s{i} = {{ range = 1, spread = 0.2 }}" for i in range(states)]
    return "\n".join(lines + [f"actions.a{j} = {{}}" for j in range(actions)])


def write_rig(plant: str, large: bool) -> str:
    """As text: a child's peak memory starts from its parent's, so this process stays small."""
    draw = random.Random(f"{SEED} {plant}")

    def scaled(keys: str, factor, text: str) -> str:
        pattern = rf"(?m)^({keys}) = ([\d.e-]+)"
        return re.sub(pattern, lambda found: f"{found[1]} = {float(found[2]) * factor():.4g}", text)

    if plant == "linear":
        text = linear_rig(48 if large else 5, draw)
    else:
        Path("spring.py").write_text(USER_CODE)
        text = USER_RIG if plant == "user" else PRESETS[plant].read_text()
        text = scaled(
            r"(?:pole|cart|arm|motor|pivot)_\w+", lambda: SPREAD ** draw.uniform(-1, 1), text
        )
        text = scaled("tick_s", lambda: 0.1 if large else 1.0, text)
    Path(name := f"{plant}{'-large' * large}.toml").write_text(text)
    return name


def finish(process: subprocess.Popen) -> resource.struct_rusage:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage


def command(*arguments: object) -> str:
    with Path("said.txt").open("a") as said:
        line = [*SWINGUP, *map(str, arguments)]
        usage = finish(process := subprocess.Popen(line, stdout=said, stderr=said))
    failed = " (failed)" * bool(process.returncode)
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss / MB:.0f} MB{failed}"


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
        served["cell"] = f"{ready_s:.2f} s, {finish(process).ru_maxrss / MB:.0f} MB"


def time_calls(rig: str, address: str, steps: int) -> dict[str, str]:
    """Runs in a process of its own."""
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
        "Gymnasium: a step": f"{1e6 * step_s(steps):.0f} µs",
    }
    if spec.axes[-1].hangs:
        cells["Gymnasium: a connected step"] = f"{1e3 * step_s(20, connect=address):.2f} ms"
    return cells


def measure(plant: str, large: bool) -> dict[str, str]:
    rig = write_rig(plant, large)
    with board(rig) as driven:
        arguments = rig, driven["address"], str(STEPS * (10 if large else 1))
        line = [sys.executable, "-m", __spec__.name, "--calls", *arguments]
        calls = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)
    cells = {"`sim`: ready, by the clock": driven["cell"]} | calls
    if plant in POLES:
        with board(rig, "--pty") as served:
            cells["`calibrate`"] = command("calibrate", rig, "--connect", served["address"])
            cells["`learn`"] = command("learn", rig, "--connect", served["address"])
    if plant != "linear":
        rig = write_rig(plant, False)
    return cells | {"`demo`": command("demo", rig, "--seconds", 100 if large else 10)}


def report(plants: list[str]) -> None:
    print("| Command | CPU time, and peak memory |\n|---|---|")
    for line in ("--help", "init", "ports", "keys", "firmware rig.toml"):
        print(f"| `{line.removesuffix(' rig.toml')}` | {command(*line.split())} |", flush=True)
    print("\n| Plant | What | Usual | Ten times |\n|---|---|---|---|")
    for plant in plants:
        usual, large = measure(plant, False), measure(plant, True)
        for what in usual:
            print(f"| {plant} | {what} | {usual[what]} | {large[what]} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plants", nargs="*", default=PLANTS, metavar="PLANT")
    parser.add_argument("--keep", metavar="FOLDER", help="work in this empty folder, and leave it")
    parser.add_argument("--calls", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.calls:
        rig, address, steps = options.calls
        print(json.dumps(time_calls(rig, address, int(steps))))
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
        os.environ["XDG_CONFIG_HOME"] = os.environ["XDG_RUNTIME_DIR"] = folder
        os.chdir(options.keep or folder)
        report(options.plants)


if __name__ == "__main__":
    main()
