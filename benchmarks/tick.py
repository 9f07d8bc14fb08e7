"""The whole tick with logging on, timed at the link, and the pace of a lockstep run.

Back to back, a seeded run's recorded bytes are fed in with no wait, which times the code alone.
In lockstep the core is shared with ZeroMQ and the board, and a paced loop sleeps between ticks and
wakes to cold caches.
"""

import argparse
from array import array
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

import numpy as np

from benchmarks.daemon_tools import workshop
from controller.daemon.loop import balance
from controller.daemon.run import run
from controller.daemon.session import Session
from controller.policy.policy import Policy
from hardware.framed import FramedRig
from sim.serve import simulator


def time_ticks(
    policy: Policy, address: str, folder: Path, seconds: float, recording: Sequence[bytes] = ()
) -> list[bytes]:
    """Returns the bytes that arrived. Given those, it reads them in place of the link."""
    heard: list[bytes] = []
    stamps = array("d")
    arrived = handed = sent = 0.0
    with Session(policy.system.rig, address, folder) as session:
        assert isinstance(session.rig, FramedRig)
        link = session.rig.board.link
        receive: Callable[[], bytes] = iter(recording).__next__ if recording else link.receive
        send: Callable[[bytes], object] = len if recording else link.send

        def timed_receive() -> bytes:
            nonlocal arrived
            if session.armed and 0.0 < arrived < sent:
                stamps.extend((handed - arrived, sent - arrived, perf_counter() - arrived))
            data = receive()
            heard.append(data)
            arrived = perf_counter()
            return data

        def timed_send(data: bytes) -> None:
            nonlocal handed, sent
            handed = perf_counter()
            send(data)
            sent = perf_counter()

        vars(link).update(receive=timed_receive, send=timed_send)
        balance(session, policy, seconds)
    labels = ("bytes in to bytes out", "  and the link's send", "  and logging and watching")
    for label, times in zip(labels, np.reshape(stamps, (-1, 3)).T, strict=True):
        median, p99 = np.quantile(times, [0.5, 0.99]) * 1e6
        print(f"  {label:28}{median:6.1f} µs median {p99:6.1f} µs p99")
    return heard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", nargs="?", default="cartpole")
    parser.add_argument("--ticks", type=int, default=100_000, help="in lockstep")
    parser.add_argument("--seconds", type=float, default=20.0, help="in real time")
    options = parser.parse_args()

    with workshop(options.rig) as (folder, policy):
        lockstep_s = options.ticks * policy.system.tick_s
        recording: list[bytes] = []
        for title in ("In lockstep:", "Back to back:"):
            print(title)
            with simulator(options.rig, lockstep=True) as address:
                recording = time_ticks(policy, address, folder, lockstep_s, recording)
        print(f"Paced at {1 / policy.system.tick_s:g} Hz:")
        with simulator(options.rig) as address:
            time_ticks(policy, address, folder, options.seconds)
        with simulator(options.rig, lockstep=True) as address:
            start = perf_counter()
            run(policy, address, lockstep_s, folder, quiet=True)
            pace = lockstep_s / (perf_counter() - start)
        print(f"Lockstep through daemon, simulator and log: {pace:.0f} times real time")


if __name__ == "__main__":
    main()
