"""What the hardware layer costs the host each tick, and how fast a lockstep simulator runs.

    python -m benchmarks.link

`read` is timed with its sample already waiting, so the figure is work and not waiting.
"""

import statistics
import time
from contextlib import closing

from hardware.connect import connect
from sim.rigfile import load_rig
from sim.serve import simulator

LINKS = {"ZeroMQ": {}, "serial (pty)": {"pty": True, "calibrated": True}, "lines": {"lines": True}}


def costs_us(rig, ticks=1500):
    reads, writes = [], []
    for _ in range(ticks):
        until = time.perf_counter() + 0.0005
        while time.perf_counter() < until:
            pass
        start = time.perf_counter()
        rig.read()
        middle = time.perf_counter()
        rig.write([0.01])
        writes.append(time.perf_counter() - middle)
        reads.append(middle - start)
    return statistics.median(reads) * 1e6, statistics.median(writes) * 1e6


def ticks_a_second(rig, ticks=10_000):
    start = time.perf_counter()
    for _ in range(ticks):
        rig.read()
        rig.write([0.01])
    return ticks / (time.perf_counter() - start)


def main():
    cartpole = load_rig("cartpole")
    print(f"{'link':14}{'read, µs':>10}{'write, µs':>11}{'lockstep ticks/s':>18}")
    for name, options in LINKS.items():
        with (
            simulator(cartpole, lockstep=True, **options) as address,
            closing(connect(cartpole.spec, address)) as rig,
        ):
            rig.arm()
            read_us, write_us = costs_us(rig)
            print(f"{name:14}{read_us:10.1f}{write_us:11.1f}{ticks_a_second(rig):18,.0f}")


if __name__ == "__main__":
    main()
