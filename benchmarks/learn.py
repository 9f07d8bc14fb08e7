"""`swingup learn` on random MuJoCo rigs that it has never seen, against each of its targets.

    python -m benchmarks.learn [--rigs 50] [--first-seed 1000] [--real-time] [KIND...]

The board waits for each answer unless --real-time is given. So the command's time on a real rig
is taken as its wall time here plus the board's time, which counts the busy moments twice.
"""

import argparse
import json
import statistics
import tempfile
import time

from benchmarks.physical_limit import swing_up_limit
from sim.rigfile import load_rig, rig_from_dict
from sim.system import System
from tests.commands import swingup
from tests.mujoco_rigs import TICK_S, board_for, random_cartpole, random_pendulum

KINDS = {"cartpole": random_cartpole, "pendulum": random_pendulum}
PROBING_S, MOTOR_S, QUICK_RIG_S, COMMAND_S, HOLD_S = 4.0, 8.0, 3.5, 30.0, 5.0


def true_system(rig):
    physics = {
        "pole_mass_kg": rig.pole_kg,
        "pole_centre_m": rig.pole_m / 2,
        "pole_inertia_kg_m2": rig.pole_kg * rig.pole_m**2 / 12,
        "pivot_friction_n_m_s": rig.pivot_viscous if rig.cart_kg else rig.viscous,
    }
    if rig.cart_kg:
        physics |= {"cart_mass_kg": rig.cart_kg, "motor_force_n": rig.force}
        physics |= {"cart_friction_n_s_per_m": rig.viscous, "cart_dry_friction_n": rig.dry}
    else:
        physics |= {"motor_torque_n_m": rig.force, "pivot_dry_friction_n_m": rig.dry}
    stated = {"physics": physics, "delay_s": rig.delay_s, "dead_zone": rig.dead_zone}
    return System(rig_from_dict(load_rig(rig.kind).to_dict() | stated, rig.kind))


def learn_one(rig, real_time):
    with tempfile.TemporaryDirectory() as folder, board_for(rig, real_time) as board:
        start = time.perf_counter()
        done = swingup("learn", rig.kind, "--connect", board.address, "--json", cwd=folder)
        wall_s = time.perf_counter() - start
    said, seen = json.loads(done.stdout or "{}"), board.verdict()
    for key in ("probing_s", "motor_s"):  # an onlooker misses long pauses while armed
        seen[key] = max(seen[key], said.get(key, 0.0))
    won = said.get("balanced", False) and seen["held_s"] >= HOLD_S
    late = won and seen["motor_s"] > MOTOR_S
    return seen | {
        "won": won,
        "attempts": said.get("attempts"),
        "command_s": wall_s + (0.0 if real_time else len(board.history) * TICK_S),
        "limit_s": swing_up_limit(true_system(rig)) if late or not won else None,
        "message": "" if won else " ".join(done.stderr.rpartition("swingup: ")[2].split()),
    }


def report(kind, runs):
    def spread(key):
        values = [run[key] for run in runs]
        return f"median {statistics.median(values):.2f}, at most {max(values):.2f}"

    slow = [run for run in runs if run["limit_s"] is not None]
    missed = [run for run in slow if run["limit_s"] <= QUICK_RIG_S]
    first_time = sum(run["won"] and run["attempts"] == 1 for run in runs)
    print(
        f"{kind}, {len(runs)} rigs\n"
        f"  held for {HOLD_S:g} s   {sum(run['won'] for run in runs)} (target 98%), "
        f"{first_time} at the first attempt\n"
        f"  end stops hit  {sum(run['hit_stop'] for run in runs)} (target 0); "
        f"travel in m: {spread('travel_m')}\n"
        f"  probing, s     {spread('probing_s')} (target {PROBING_S:g}); swing in degrees: "
        f"{spread('probe_swing_deg')}; travel in m: {spread('probe_travel_m')}\n"
        f"  motor time, s  {spread('motor_s')}; not up in {MOTOR_S:g} s: {len(slow)}, of which "
        f"{len(missed)} can swing up in {QUICK_RIG_S:g} s (target 0)\n"
        f"  command, s     {spread('command_s')} (target {COMMAND_S:g})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND")
    parser.add_argument("--rigs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--real-time", action="store_true")
    options = parser.parse_args()
    for kind in options.kinds:
        runs = []
        for seed in range(options.first_seed, options.first_seed + options.rigs):
            runs.append(run := learn_one(KINDS[kind](seed), options.real_time))
            shown = {key: round(v, 2) if isinstance(v, float) else v for key, v in run.items()}
            print(kind, seed, *(f"{key}={v}" for key, v in shown.items() if v), flush=True)
        report(kind, runs)


if __name__ == "__main__":
    main()
