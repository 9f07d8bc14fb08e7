"""How often `evaluate` says to refit: on an unchanged rig, and with a longer pole.

python -m benchmarks.evaluate [ROLLOUT_SEEDS [LOG_SEEDS]]
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from controller.daemon.loop import balance
from controller.daemon.session import FaultError, Session
from controller.evaluation.estimators import Estimate
from controller.evaluation.evaluate import evaluate_logs, evaluate_rollouts
from controller.training.train import train
from sim.rigfile import load_rig, rig_from_dict
from sim.serve import simulator
from sim.system import System

LOG_S = 8.0


def with_longer_pole(rig, factor):
    data = rig.to_dict()
    data["physics"]["pole_centre_m"] *= factor
    data["physics"]["pole_inertia_kg_m2"] *= factor**2
    return rig_from_dict(data, rig.name)


def record(policy, rig, seed, folder, seconds=LOG_S, dither=0.0, **board):
    """A log of `policy` on a simulated `rig`, through the daemon."""
    with (
        simulator(rig, lockstep=True, seed=seed, **board) as address,
        Session(policy.system.rig, address, Path(folder), dither=dither) as session,
        suppress(FaultError),
    ):
        balance(session, policy, seconds)
    return session.log.path


def flagged(policy, rig, rollout_seeds, log_seeds):
    truth = System(rig)
    rolled = [evaluate_rollouts(policy, truth, Estimate(seed=seed), 1) for seed in rollout_seeds]
    with tempfile.TemporaryDirectory() as folder:
        logged = [evaluate_logs([record(policy, rig, seed, folder)]) for seed in log_seeds]
    return [f"{sum(e.refit for e in found)} of {len(found)}" for found in (rolled, logged)]


if __name__ == "__main__":
    rollouts, logs = (*map(int, sys.argv[1:]), *(50, 10)[len(sys.argv) - 1 :])
    print("| Rig | Pole | One rollout | One log |\n|---|---|---|---|")
    for name in ("cartpole", "pendulum", "furuta"):
        preset = load_rig(name)
        trained = train(System(preset)).policy
        for label, factor in (("unchanged", 1.0), ("20% longer", 1.2)):
            rates = flagged(trained, with_longer_pole(preset, factor), range(rollouts), range(logs))
            print(f"| `{name}` | {label} | {' | '.join(rates)} |", flush=True)
