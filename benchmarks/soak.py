"""`swingup run` in lockstep for a long time, with pushes, moved targets, new policies, lost frames,
a link that drops out and a board that reboots. Exits with 1 if anything was amiss. Linux only.
"""

import argparse
import json
import random
import re
import sys
import time
from collections import Counter
from pathlib import Path

from benchmarks.daemon_tools import daemon, workshop
from controller.daemon.client import ask
from controller.logs.reader import read_log
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.serve import simulator

LOSS = 0.02
MISHAPS = ["silence:40:0.03:37", "silence:100:0.5:211", "reboot:300:0.01:997"]
MAX_GROWTH_MB = 5.0


def resident_mb(pid: int) -> float:
    """Of a process and its children."""
    found = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return (int(found[1]) / 1e3 if found else 0.0) + sum(resident_mb(int(c)) for c in children)


def meddle(chance: random.Random, reach: float, policy: Path) -> None:
    draw = chance.random()
    if draw < 0.01:
        ask(None, "load", path=str(policy))
    elif draw < 0.3 and reach:
        ask(None, "target", position=chance.choice((-reach, reach, chance.uniform(-reach, reach))))
    else:
        ask(
            None, "push", axis="theta", speed=chance.choice((0.5, 2.0, 6.0)) * chance.uniform(-1, 1)
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", nargs="?", default="cartpole")
    parser.add_argument("--ticks", type=int, default=10_000_000)
    options = parser.parse_args()

    chance, memory_mb, start = random.Random(0), [], time.monotonic()
    with workshop(options.rig) as (folder, _):
        board = {"loss": LOSS, "faults": MISHAPS, "truth": folder / "truth.npz", "truth_every": 0}
        with (
            simulator(options.rig, lockstep=True, **board) as address,
            daemon(options.rig, folder, address, "--reconnect=inf", "--rotate-mb=20") as process,
        ):
            while (status := ask(None, "status"))["timing"]["ticks"] < options.ticks:
                try:
                    if status["state"] in ("connected", "faulted"):
                        ask(None, "arm")
                    else:
                        meddle(chance, status["target_reach"], folder / "policy.npz")
                except SwingupError as error:
                    print(f"refused: {error}", file=sys.stderr)
                memory_mb.append(resident_mb(process.pid))
                time.sleep(chance.uniform(0.045, 0.12))
            ask(None, "arm")
            ask(None, "stop", exit=True)
            printed = process.communicate()[0]
        if not printed:
            sys.exit((folder / "daemon.txt").read_text()[-1000:])
        result, truth = json.loads(printed), read_truth(folder / "truth.npz")
        logged = armed = 0
        events: Counter[str] = Counter()
        for part in map(read_log, result["logs"]):
            logged, armed = logged + len(part), armed + int(part["armed"].sum())
            events.update(event.details.get("fault", event.name) for event in part.events)

    fifth = len(memory_mb) // 5
    early_mb, late_mb = max(memory_mb[fifth : 2 * fifth]), max(memory_mb[-fifth:])
    answered = result["timing"]["ticks"]
    print(f"{answered:,} ticks in {time.monotonic() - start:.0f} s, {armed:,} of them armed")
    print(f"logged: {logged:,}, in {len(result['logs'])} files; events: {dict(events)}")
    print(f"end stops: {truth.stops_hit_armed} hit while armed; {truth.ticks_at_stop} ticks at one")
    print(f"peak memory: {early_mb:.1f} MB in the second fifth, {late_mb:.1f} MB in the last")
    flat = late_mb - early_mb <= MAX_GROWTH_MB
    sys.exit(
        logged != answered or truth.stops_hit_armed > 0 or "position_limit" in events or not flat
    )


if __name__ == "__main__":
    main()
