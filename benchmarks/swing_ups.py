"""Many seeds from hanging, through the real daemon and simulator in lockstep.

Everything is judged on the simulator's true state. A success ends with at least 3 s at the goal
(for a pole, within 10° of upright), with no fault and no end stop touched.
"""

import argparse
import math

import numpy as np

from benchmarks.daemon_tools import workshop
from controller.daemon.progress import SETTLING_S
from controller.daemon.run import run
from hardware.errors import SwingupError
from sim.board_truth import read_truth
from sim.serve import simulator

HELD_S = 3.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", nargs="?", default="cartpole", help="a preset or a rig file")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=10.0)
    options = parser.parse_args()

    times_s, angles, settled_angles, touched = [], [], [], 0
    with workshop(options.rig) as (folder, policy):
        system, truth_path = policy.system, folder / "truth.npz"
        for seed in range(options.seeds):
            with simulator(options.rig, lockstep=True, seed=seed, truth=truth_path) as address:
                try:
                    balanced = run(
                        policy, address, options.seconds, folder, quiet=True
                    ).outcome.balanced
                except SwingupError as error:
                    balanced = False
                    print(f"seed {seed}: {error}")
            truth = read_truth(truth_path)
            states = system.wrapped(truth.states[truth.armed])
            states = states[: round(options.seconds / system.tick_s)]
            arrival = int(np.flatnonzero(~system.at_goal(states)).max(initial=-1)) + 1
            touched += truth.ticks_at_stop > 0
            if balanced and not truth.ticks_at_stop:
                if (len(states) - arrival) * system.tick_s < HELD_S:
                    continue
                times_s.append(arrival * system.tick_s)
                up = states[arrival:, system.periodic]
                angles += up.ravel().tolist()
                settled_angles += up[round(SETTLING_S / system.tick_s) :].ravel().tolist()

    print(f"{options.rig}: {len(times_s)} of {options.seeds} succeeded; {touched} touched a stop")
    if times_s:
        print(f"swing-up: {np.median(times_s):.2f} s median, {max(times_s):.2f} s at worst")
    for label, values in (("from arrival", angles), (f"from {SETTLING_S} s later", settled_angles)):
        if values:
            print(f"wobble {label}: {math.degrees(np.sqrt(np.mean(np.square(values)))):.2f}° RMS")


if __name__ == "__main__":
    main()
