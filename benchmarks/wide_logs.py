"""CPU time and peak memory of refit, export, report, replay and evaluate, for each kind of plant.

python -m benchmarks.wide_logs [PLANT...] [--ticks SMALL LARGE] [--full] [--keep FOLDER]

The rigs are drawn at random, and each log is the daemon's, on the simulated board. A command is a
whole process, with its compiled code cached. A call is the same work from Python, in a process that
has done it once before, and its memory is what it adds.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.processes import whole_process

PLANTS = ["cartpole", "pendulum", "furuta", "cartpole-stepper", "furuta-stepper", "linear", "user"]
JOBS = ["export", "refit", "refit CSV", "report", "replay", "evaluate"]
CSV_PLANTS = ["cartpole", "cartpole-stepper", "linear"]  # one for each way that a CSV is fitted
SEED = 2027
SPREAD = 1.25  # each of a preset's physical values is off by up to this factor
LINEAR_STATES, LINEAR_ACTIONS = 8, 3
USER_STATES = 3

Cost = tuple[float, float]  # seconds of CPU, and MB


def drawn_rig(plant: str, folder: Path):
    import numpy as np

    from benchmarks.drawn_rigs import around_preset, chain_rig, linear_rig
    from sim.rigfile import load_rig

    random = np.random.default_rng([SEED, PLANTS.index(plant)])
    if plant == "user":
        return load_rig(chain_rig(USER_STATES, folder))
    if plant == "linear":
        return linear_rig(LINEAR_STATES, LINEAR_ACTIONS, random)
    return around_preset(plant, random, SPREAD)


def record(plant: str, logs: dict[int, Path]) -> None:
    from controller.daemon.run import run
    from controller.logs.writer import Rotation
    from controller.training.train import train
    from sim.serve import simulator
    from sim.system import System

    rig = drawn_rig(plant, next(iter(logs.values())).parent)
    policy = train(System(rig)).policy
    dither = 0.05 if plant in ("linear", "user") else 0.0  # without it, they show no B
    for ticks, log in logs.items():
        with simulator(rig, lockstep=True, seed=SEED) as address:
            seconds = ticks * rig.tick_s
            run(policy, address, seconds, log, rotation=Rotation(1e6), dither=dither, quiet=True)


def rig_file(log: Path) -> Path | None:
    return log.with_name(f"chain{USER_STATES}.toml") if log.name.startswith("user") else None


def command_cost(job: str, log: Path) -> Cost:
    name = job.removesuffix(" CSV")
    arguments = [name, log if job == name else log.with_suffix(".csv")]
    if job in ("report", "replay", "evaluate") and rig_file(log):
        arguments += ["--rig", rig_file(log)]
    if job == "evaluate":
        arguments += ["--plot", log.with_suffix(".png")]
    cost = whole_process(*arguments)
    return cost.cpu_s, cost.megabytes


def call(job: str, log: Path) -> None:
    from controller.evaluation.evaluate import evaluate_logs
    from controller.logs.export import export_csv
    from controller.logs.reader import read_log
    from controller.logs.replay import replay
    from controller.refit.pipeline import refit
    from controller.view.report import write_report
    from sim.rigfile import load_rig

    rig = load_rig(path) if (path := rig_file(log)) else None
    match job:
        case "export":
            export_csv(read_log(log), log.with_suffix(".csv"))
        case "refit":
            refit([log])
        case "refit CSV":
            refit([log.with_suffix(".csv")])
        case "report":
            write_report(read_log(log), log.with_suffix(".html"), rig)
        case "replay":
            replay(read_log(log), rig=rig)
        case "evaluate":
            evaluate_logs([log], rig=rig)


def call_cost(job: str, log: Path) -> Cost:
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    call(job, log)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.process_time() - started, added / 1024


def call_costs(jobs: list[str], logs: list[Path]) -> dict[str, list[Cost]]:
    for job in jobs:
        call(job, logs[0])
    return {job: [apart("fork", call_cost, job, log) for log in logs] for job in jobs}


def apart(how: str, function: Callable[..., object], *arguments: object):
    """A child's peak memory starts from its parent's, so the parent does nothing large itself."""
    with ProcessPoolExecutor(1, multiprocessing.get_context(how)) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plants", nargs="*", metavar="PLANT", help=", ".join(PLANTS))
    parser.add_argument("--ticks", type=int, nargs=2, default=[1_000, 30_000])
    parser.add_argument("--keep", type=Path, help="a folder in which logs are kept, and reused")
    parser.add_argument("--full", action="store_true", help="leave out no repetitive case")
    options = parser.parse_args()
    sizes = [f"{way}, {ticks:,} ticks" for way in ("Command", "Call") for ticks in options.ticks]
    print(f"| Plant | Job | {' | '.join(sizes)} |\n|{'---|' * 6}", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_RUNTIME_DIR"] = scratch
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for plant in options.plants or PLANTS:
            logs = {ticks: folder / f"{plant}-{ticks}.mcap" for ticks in options.ticks}
            if missing := {ticks: log for ticks, log in logs.items() if not log.exists()}:
                apart("spawn", record, plant, missing)
            jobs = [job for job in JOBS if options.full or plant in CSV_PLANTS or "CSV" not in job]
            small, large = logs.values()
            for job, calls in apart("spawn", call_costs, jobs, [small, large]).items():
                # A small command is mostly imports, whatever the plant.
                first = command_cost(job, small) if options.full or plant == PLANTS[0] else None
                costs = [first, command_cost(job, large), *calls]
                cells = [f"{cost[0]:.2f} s, {cost[1]:.0f} MB" if cost else "" for cost in costs]
                print(f"| {plant} | {job} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
