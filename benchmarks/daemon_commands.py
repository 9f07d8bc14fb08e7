"""How long the daemon's commands take as whole processes, and the log commands on a long log."""

import argparse
import statistics
import subprocess
from time import perf_counter

from benchmarks.daemon_tools import SWINGUP, daemon, workshop
from controller.daemon.client import ask
from controller.daemon.run import run
from controller.logs.reader import read_log
from controller.logs.writer import Rotation
from sim.serve import simulator

REPEATS = 7


def timed(*arguments: object) -> float:
    start = perf_counter()
    subprocess.run([*SWINGUP, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
    return perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=1_000_000, help="in the long log")
    ticks = parser.parse_args().ticks

    with workshop("cartpole") as (folder, policy):
        times_s: dict[str, list[float]] = {"run, until ready": [], "status": [], "stop": []}
        with simulator("cartpole", start="upright") as address:
            for _ in range(REPEATS):
                start = perf_counter()
                with daemon("cartpole", folder, address, "--no-arm"):
                    times_s["run, until ready"].append(perf_counter() - start)
                    ask(None, "arm")
                    times_s["status"].append(timed("status"))
                    times_s["stop"].append(timed("stop"))
        for name, times in times_s.items():
            print(f"{name}: {statistics.median(times):.3f} s median, {max(times):.3f} s at worst")

        log = folder / "long.mcap"
        with simulator("cartpole", lockstep=True) as address:
            seconds = ticks * policy.system.tick_s
            run(policy, address, seconds, log, rotation=Rotation(1e6), quiet=True)
        start = perf_counter()
        rows = len(read_log(log))
        print(f"read_log: {perf_counter() - start:.2f} s for {rows:,} ticks", end=" ")
        print(f"in {log.stat().st_size / 1e6:.0f} MB")
        for command in ("export", "report", "replay"):
            print(f"{command}: {timed(command, log):.1f} s")


if __name__ == "__main__":
    main()
