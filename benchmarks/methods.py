"""Every method on the `pendulum` preset, with its defaults, as a Markdown table.

python -m benchmarks.methods [SEEDS]
"""

import sys
import time
import warnings

import numpy as np
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from controller.solvers import spline
from controller.solvers.fitted import Fitted
from controller.solvers.grid import Grid
from controller.solvers.model_free import ExploringStarts, MonteCarlo, Sarsa
from controller.training.train import train
from controller.training.trial import try_policy
from hardware.errors import SwingupError
from sim.rigfile import load_rig
from sim.system import System

RUNS, FRESH_SEED = 100, 5000


def network(seed):
    return MLPRegressor(hidden_layer_sizes=(48, 48), max_iter=3, warm_start=True, random_state=seed)


METHODS = {
    "spline": lambda seed: spline.solve,
    "grid": lambda seed: Grid(),
    "fitted, tiles": lambda seed: Fitted(seed=seed),
    "fitted, Fourier": lambda seed: Fitted(features="fourier", seed=seed),
    "fitted, degree 2": lambda seed: Fitted(features="polynomial", seed=seed),
    "fitted, degree 4": lambda seed: Fitted(features="polynomial", order=4, seed=seed),
    "fitted, 5 nearest neighbours": lambda seed: Fitted(
        regressor=KNeighborsRegressor(), samples=4000, seed=seed
    ),
    "fitted, a tree": lambda seed: Fitted(regressor=DecisionTreeRegressor(), seed=seed),
    "fitted, a 48×48 network": lambda seed: Fitted(regressor=network(seed), seed=seed),
    "mc-es": lambda seed: ExploringStarts(seed=seed),
    "mc": lambda seed: MonteCarlo(seed=seed),
    "sarsa": lambda seed: Sarsa(seed=seed),
}


def row(system, name, seeds):
    trials, seconds, failures = [], [], set()
    for seed in seeds:
        began = time.process_time()
        try:
            policy = train(system, METHODS[name](seed)).policy
        except SwingupError as error:
            failures.add("diverges" if "diverged" in str(error) else "fails its trial")
            continue
        seconds.append(time.process_time() - began)
        trials.append(try_policy(policy, [system] * RUNS, FRESH_SEED))
    cells = [name, f"{len(trials)} of {len(seeds)}"]
    if not trials:
        return [*cells, " or ".join(sorted(failures)), "", "", "", ""]
    up, wobble, effort = np.median([(t.swing_up_s, t.wobble_deg, t.effort) for t in trials], axis=0)
    worst = min(trial.successes for trial in trials)
    figures = f"{up:.2f} s", f"{wobble:.2f}°", f"{effort:.2f}", f"{np.median(seconds):.1f} s"
    return [*cells, str(worst), *figures]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")  # each fit is short on purpose
    pendulum, count = System(load_rig("pendulum")), int(sys.argv[1]) if sys.argv[1:] else 3
    print(f"| Method | Seeds saved | Successes in {RUNS} | Up in | Wobble | Effort | CPU |")
    print("|---" * 7 + "|")
    for method in METHODS:
        print("| " + " | ".join(row(pendulum, method, range(count))) + " |", flush=True)
