"""`swingup refit` on the daemon's own logs of balancing: its speed, and how right it is.

python -m benchmarks.refit speed [--quick]
python -m benchmarks.refit accuracy [--quick]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.daemon_tools import SWINGUP, workshop
from controller.daemon.run import run
from controller.policy.policy import Policy
from controller.refit.pipeline import refit
from sim.serve import simulator


def record(policy: Policy, folder: Path, seconds: float, seed: int) -> list[Path]:
    with simulator(policy.system.rig, lockstep=True, seed=seed, start="upright") as address:
        log = folder / f"{seconds:g}-{seed}.mcap"
        return list(run(policy, address, seconds=seconds, log=log, quiet=True).logs)


def timed(*arguments: object) -> str:
    """The whole command, in a process of its own."""
    started = time.perf_counter()
    process = subprocess.Popen([*SWINGUP, "refit", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit("refit failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu_s = usage.ru_utime + usage.ru_stime
    return f"{time.perf_counter() - started:.1f} s ({cpu_s:.1f} s of CPU), {megabytes:.0f} MB"


def speed(quick: bool) -> None:
    with workshop("cartpole") as (folder, policy):
        timed(*record(policy, folder, 10, seed=0))  # compiles the kernels
        for seconds in (10, 600) if quick else (10, 600, 10_000):
            logs = record(policy, folder, seconds, seed=1)
            exports = [log.with_suffix(".csv") for log in logs]
            for log, export in zip(logs, exports, strict=True):
                subprocess.run(
                    [*SWINGUP, "export", log, "--out", export], check=True, capture_output=True
                )
            print(
                f"{100 * seconds:>9,} ticks: log {timed(*logs)}; CSV {timed(*exports)}", flush=True
            )


def accuracy(quick: bool) -> None:
    with workshop("cartpole") as (folder, policy):
        truth, seeds = policy.system.linearised(), 3 if quick else 20
        true_rate = np.log(np.abs(np.linalg.eigvals(truth.A)).max()) / policy.system.tick_s
        misses, rates, delays = [], [], []
        for seed in range(seeds):
            report = refit(record(policy, folder, 30, seed)).report
            linear = report["linear"]
            found, errors = (
                np.hstack([linear[f"A{key}"], linear[f"B{key}"]]) for key in ("", "_error")
            )
            # The column of x is exact, since nothing depends on x.
            misses.append((found - np.hstack([truth.A, truth.B]))[:, 1:] / errors[:, 1:])
            rates.append(linear["unstable_rate_per_s"] / true_rate - 1.0)
            delays.append(1e3 * report["delay_s"])
    sizes = np.abs(misses)
    print(f"{seeds} logs of 30 s. Misses of A and B, in stated standard errors:")
    print(f"  RMS {np.sqrt(np.mean(sizes**2)):.2f}, worst {sizes.max():.1f}")
    print(f"  {np.mean(sizes < 2):.0%} are within 2")
    typical, worst = np.sqrt(np.mean(np.square(rates))), np.abs(rates).max()
    print(f"Unstable pole: RMS {typical:.1%}, worst {worst:.1%}")
    print(f"Delay: {min(delays):.1f} to {max(delays):.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "accuracy"], nargs="?", default="speed")
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    {"speed": speed, "accuracy": accuracy}[options.what](options.quick)
