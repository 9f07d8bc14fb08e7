"""Where a tick's time goes, and how much any Python slows down after a wait.

The stamps between the steps add a little to each.
"""

import json
import time
from time import perf_counter

import numpy as np

from benchmarks.daemon_tools import workshop
from controller.daemon.loop import Loaded, Loop
from controller.daemon.realtime import undisturbed
from controller.daemon.session import Session
from sim.serve import simulator

STEPS = "decode", "check the sample", "estimate", "decide", "guard and encode"


def profile(policy, address, folder, ticks):
    stamps, rows = [], []

    def stamp_after(owner, name):
        method = getattr(owner, name)

        def stamped(*arguments):
            result = method(*arguments)
            stamps.append(perf_counter())
            return result

        setattr(owner, name, stamped)

    with Session(policy.system.rig, address, folder) as session, undisturbed():
        loop, link = Loop(session, Loaded.of(policy)), session.rig.board.link
        session.arm()
        loop.begin()
        send = link.send
        link.send = lambda data: (stamps.append(perf_counter()), send(data))
        stamp_after(link, "receive")
        stamp_after(session.rig, "read")
        stamp_after(session, "read")
        stamp_after(loop.estimator, "update")
        stamp_after(policy, "decide")
        for _ in range(ticks):
            loop.tick()
            rows.append(stamps[-len(STEPS) - 1 :])
            stamps.clear()
        del policy.decide
    return np.median(np.diff(rows[1:]), axis=0) * 1e6


def plain_python_us(wait):
    """A little work that has nothing to do with swingup, each time after `wait`."""
    times = []
    for _ in range(300):
        wait()
        began = perf_counter()
        json.loads(json.dumps({"a": sorted(np.arange(8.0).tolist()), "b": "text"}))
        times.append(perf_counter() - began)
    return np.median(times) * 1e6


def spin(seconds):
    until = perf_counter() + seconds
    while perf_counter() < until:
        pass


if __name__ == "__main__":
    with workshop("cartpole") as (folder, policy):
        for title, lockstep, ticks in ("Lockstep", True, 20_000), ("100 Hz", False, 800):
            with simulator("cartpole", lockstep=lockstep) as address:
                times = profile(policy, address, folder, ticks)
            print(
                f"{title}:", ", ".join(f"{s} {t:.1f} µs" for s, t in zip(STEPS, times, strict=True))
            )
    waits = {
        "no wait": lambda: None,
        "10 ms asleep": lambda: time.sleep(0.01),
        "10 ms spinning": lambda: spin(0.01),
    }
    print(
        "Plain Python after",
        ", ".join(f"{k} {plain_python_us(w):.1f} µs" for k, w in waits.items()),
    )
