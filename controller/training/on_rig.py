"""Model-free learning on a connected rig, which is also where the policy is tried."""

import statistics
from pathlib import Path
from typing import NamedTuple

from controller.daemon.progress import Outcome
from controller.daemon.realtime import undisturbed
from controller.daemon.session import Session
from controller.episodes.connected import ConnectedEpisodes
from controller.policy.policy import Policy
from controller.solvers.model_free import ExploringStarts, ModelFree, stepped
from controller.solvers.spline import Progress
from controller.training.train import Solver
from hardware.errors import SwingupError
from sim.system import System

TRIAL_RUNS = 10
PATIENCE_HORIZONS = 2.0


class Learned(NamedTuple):
    policy: Policy
    runs: int  # of the trial, all of which succeeded
    swing_up_s: float  # their median
    episodes: int
    rig_s: float  # of the board's time, with the checks and the coming to rest
    log: Path


def _trial(env: ConnectedEpisodes, policy: Policy) -> list[Outcome]:
    """The runs that held the goal for one horizon, up to the first that didn't."""
    horizon_s = policy.system.task.horizon_s
    won: list[Outcome] = []
    while len(won) < TRIAL_RUNS:
        outcome = env.run(policy, PATIENCE_HORIZONS * horizon_s, horizon_s)
        if not outcome.balanced:
            break
        won.append(outcome)
    return won


def learn_on_rig(
    system: System,
    method: Solver,
    address: str,
    log: Path | None = None,
    progress: Progress = lambda done: None,
) -> Learned:
    """Practise until the policy succeeds in TRIAL_RUNS runs in a row.

    Whatever ends it sooner, what was learned is kept in a new file beside the log, for `resume`.
    """
    if not isinstance(method, ModelFree) or isinstance(method, ExploringStarts):
        raise SwingupError(
            "Only --method sarsa and mc learn on a connected rig. Choose one, or remove --connect."
        )
    (lesson, seconds), q, system = method.lesson(system), method.new_q(system), stepped(system)
    Policy(system, q.function())  # compiled now, while nothing is armed
    with Session(system.rig, address, log) as session:
        env = ConnectedEpisodes(lesson, session, seconds)
        try:
            with undisturbed():
                for episodes in method.rounds(env, q, progress):
                    policy = Policy(system, q.function())
                    if len(won := _trial(env, policy)) == TRIAL_RUNS:
                        up_s = statistics.median(run.swing_up_s or 0.0 for run in won)
                        rig_s = session.ticks * system.tick_s
                        return Learned(policy, len(won), up_s, episodes, rig_s, session.log.path)
            raise SwingupError(
                f"After {method.episodes:,} episodes the policy has not succeeded {TRIAL_RUNS} "
                "times in a row on the rig, so it was not saved."
            )
        except (SwingupError, KeyboardInterrupt, SystemExit) as error:
            session.close()
            if not env.steps or not q.is_sound():
                raise
            draft = session.log.path.with_suffix(".draft.npz")
            while draft.exists():
                draft = draft.with_suffix(".new.npz")
            Policy(system, q.function()).save(draft)
            cause = str(error) if isinstance(error, SwingupError) else "Interrupted."
            raise SwingupError(f"{cause} To carry on, add --resume {draft}") from error
