"""The car and the helicopter: logged, refitted, trained and flown, against LQR on the true A and B.

python -m benchmarks.linear_plants [SEEDS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.linalg import solve_discrete_are

from controller.daemon.loop import balance
from controller.daemon.session import Session
from controller.refit.fitfile import load_model
from controller.refit.pipeline import refit
from controller.training.train import train
from sim.board_truth import read_truth
from sim.rigfile import load_rig
from sim.serve import simulator
from sim.system import System

FLIGHT_S = 20.0


def matrices(rig):
    Q = np.diag([state.extent**-2 for state in rig.states.values()])
    R = np.diag([action.cost for action in rig.actions.values()])
    return np.array(rig.physics["A"]), np.array(rig.physics["B"]), Q, R


def fly_lqr(session):
    """Undiscounted, and predicting through the tick of delay."""
    A, B, Q, R = matrices(session.rig_file)
    P = solve_discrete_are(A, B, Q, R)
    K = np.linalg.solve(R + B.T @ P @ B, B.T @ P @ A)
    action = np.zeros(len(R))
    session.arm()
    for _ in range(round(FLIGHT_S / session.spec.tick_s)):
        action = np.clip(-K @ (A @ session.read().positions + B @ action), -1.0, 1.0)
        session.write(action.tolist())


def cost(rig, fly, seed, folder):
    """Of the simulator's true states. One seed gives every controller the same start and gusts."""
    with (
        simulator(rig, lockstep=True, seed=seed, truth=folder / "truth.npz") as address,
        Session(rig, address, folder) as session,
    ):
        fly(session)
    truth, (_, _, Q, R) = read_truth(folder / "truth.npz"), matrices(rig)
    rows = np.flatnonzero(truth.armed)[: round(FLIGHT_S / rig.tick_s)]
    s, a = truth.states[rows], truth.applied[rows]
    return (np.sum(s @ Q * s) + np.sum(a @ R * a)) * rig.tick_s


def refitted_policy(rig, folder, seconds=60.0):
    log = folder / f"{rig.name}.mcap"
    first = train(System(rig)).policy
    with (
        simulator(rig, lockstep=True, seed=100) as address,
        Session(rig, address, log, dither=0.3) as session,
    ):
        balance(session, first, seconds)
    refit([log]).file.save(folder / "model.json")
    return train(System(rig, load_model(folder / "model.json", rig))).policy


def cost_ratios(name, seeds, folder):
    rig = load_rig(name)
    policy = refitted_policy(rig, folder)
    return [
        cost(rig, lambda session: balance(session, policy, FLIGHT_S), seed, folder)
        / cost(rig, fly_lqr, seed, folder)
        for seed in seeds
    ]


if __name__ == "__main__":
    for name in ("car", "helicopter"):
        with tempfile.TemporaryDirectory() as folder:
            ratios = cost_ratios(name, range(int(sys.argv[1]) if sys.argv[1:] else 5), Path(folder))
        print(f"{name}: cost over LQR's {np.mean(ratios):.4f}, at worst {max(ratios):.4f}")
