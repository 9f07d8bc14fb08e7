"""How long the daemon's commands take as whole processes."""

import statistics
from time import perf_counter

from benchmarks.daemon_tools import daemon, workshop
from benchmarks.processes import whole_process
from controller.daemon.client import ask
from sim.serve import simulator

REPEATS = 7


def main() -> None:
    with workshop("cartpole") as (folder, _):
        times_s: dict[str, list[float]] = {"run, until ready": [], "status": [], "stop": []}
        with simulator("cartpole", start="upright") as address:
            for _ in range(REPEATS):
                start = perf_counter()
                with daemon("cartpole", folder, address, "--no-arm"):
                    times_s["run, until ready"].append(perf_counter() - start)
                    ask(None, "arm")
                    times_s["status"].append(whole_process("status").wall_s)
                    times_s["stop"].append(whole_process("stop").wall_s)
        for name, times in times_s.items():
            print(f"{name}: {statistics.median(times):.3f} s median, {max(times):.3f} s at worst")


if __name__ == "__main__":
    main()
