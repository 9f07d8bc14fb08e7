"""Feeding a log's samples through the real estimator and policy again."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from controller.daemon.target import shifted
from controller.estimation.estimator import Estimator
from controller.logs.reader import Event, Log
from controller.policy.file import policy_from_bytes
from controller.policy.policy import Policy
from hardware.errors import SwingupError
from sim.jit import Floats, Ints
from sim.rigfile import RigFile

NOTICEABLE = 0.05  # of full action
JOIN_S = 0.25
STRETCHES_SHOWN = 5
BLOCK_ROWS = 2_000


@dataclass(frozen=True)
class Replay:
    """One row for each tick that a policy decided."""

    time: Floats
    logged: Floats
    replayed: Floats

    @property
    def difference(self) -> Floats:
        return np.asarray(np.abs(self.replayed - self.logged).max(axis=1))

    def stretches(self) -> list[dict[str, float]]:
        """Where the actions differ noticeably, the largest total difference first."""
        difference = self.difference
        rows = np.flatnonzero(difference > NOTICEABLE)
        groups = np.split(rows, np.flatnonzero(np.abs(np.diff(self.time[rows])) > JOIN_S) + 1)
        groups.sort(key=lambda group: -difference[group].sum())
        return [
            {
                "from_s": self.time[group[0]],
                "to_s": self.time[group[-1]],
                "max_difference": difference[group].max(),
            }
            for group in groups[:STRETCHES_SHOWN]
            if len(group)
        ]

    def to_dict(self) -> dict[str, Any]:
        difference = self.difference
        differing = np.flatnonzero(difference)
        return {
            "identical": not len(differing),
            "ticks": len(difference),
            "differing_ticks": len(differing),
            "first_difference_s": self.time[differing[0]] if len(differing) else None,
            "max_difference": difference.max(),
            "rms_difference": np.sqrt(np.mean(difference**2)),
            "stretches": self.stretches(),
        }

    def describe(self) -> str:
        found = self.to_dict()
        if found["identical"]:
            return f"All {found['ticks']:,} actions are the same, to the last bit."
        lines = [
            f"{found['differing_ticks']:,} of {found['ticks']:,} actions differ, first at "
            f"{found['first_difference_s']:.2f} s: by {found['rms_difference']:.3g} RMS, "
            f"and at most {found['max_difference']:.3g}."
        ]
        row = "  {from_s:8.2f} s to {to_s:8.2f} s: by up to {max_difference:.2f}"
        return "\n".join(lines + [row.format(**stretch) for stretch in found["stretches"]])


def _policy_file_at(log: Log, row: int) -> bytes:
    earlier = [data for first, data in log.policies if first <= row]
    if not earlier:
        raise SwingupError(f"{log.path} holds no policy. Give a log of `swingup run`.")
    return earlier[-1]


def _opened(log: Log, data: bytes, rig: RigFile | None) -> Policy:
    return policy_from_bytes(data, f"The policy in {log.path}", rig or log.rig)


def logged_policy(log: Log, row: int, rig: RigFile | None = None) -> Policy:
    """The policy that was in force at `row`."""
    return _opened(log, _policy_file_at(log, row), rig)


def _resume(log: Log, checkpoint: Event, policy: Policy) -> tuple[Estimator, int | None]:
    try:
        echo_ticks, delay_ticks, dead_zone = checkpoint.details["settings"]
        if not (0 <= echo_ticks < 1000 and 0 <= delay_ticks < 1000 and 0 <= dead_zone < 1):
            raise ValueError("impossible link settings")
        estimator = Estimator(policy.system, int(echo_ticks), delay_ticks, float(dead_zone))
        estimator.recall(checkpoint.details["memory"])
        tick = checkpoint.details["tick"]
        return estimator, None if tick is None else int(tick)
    except (KeyError, TypeError, ValueError) as error:
        raise SwingupError(f"{log.path} is damaged ({error}). Use another copy.") from None


def _decide(
    log: Log, rows: Ints, steps: Ints, estimator: Estimator, policy: Policy
) -> list[tuple[float, ...]]:
    actions = []
    columns = (log[name][rows].tolist() for name in ("measured", "applied", "command", "target"))
    for step, measured, applied, command, target in zip(steps.tolist(), *columns, strict=True):
        estimator.update(measured, applied, step)
        actions.append(policy.decide(shifted(estimator.ahead, target))[0])
        estimator.commit(command)
    return actions


def replay(log: Log, policy: Policy | None = None, rig: RigFile | None = None) -> Replay:
    """What `policy`, by default the log's own, decides at each recorded sample.

    The estimator is told the commands that were really sent, since those moved the rig.
    """
    checkpoints = [event for event in log.events if event.name == "estimator"]
    decided = ~np.isnan(log["estimate"]).all(axis=1)
    decided[: checkpoints[0].row if checkpoints else None] = False
    if not decided.any():
        raise SwingupError(f"No policy ran in {log.path}, so there is nothing to replay.")
    replayed = np.full_like(log["requested"], np.nan)
    ends = [checkpoint.row for checkpoint in checkpoints[1:]] + [len(log)]
    opened = lru_cache(maxsize=1)(partial(_opened, log, rig=rig))  # each arming has a checkpoint
    for checkpoint, end in zip(checkpoints, ends, strict=True):
        rows = checkpoint.row + np.flatnonzero(decided[checkpoint.row : end])
        if not len(rows):
            continue
        own = opened(_policy_file_at(log, checkpoint.row))
        estimator, last = _resume(log, checkpoint, own)
        if policy and policy.system.model != own.system.model:
            logged, estimator = estimator, Estimator(policy.system, *estimator.settings)
            estimator.adopt(logged)
        ticks = log["tick"][rows].astype(np.int64)
        steps = np.diff(ticks, prepend=ticks[0] - 1 if last is None else last)
        for first in range(0, len(rows), BLOCK_ROWS):
            block = slice(first, first + BLOCK_ROWS)
            replayed[rows[block]] = _decide(
                log, rows[block], steps[block], estimator, policy or own
            )
    return Replay(log["time"][decided], log["requested"][decided], replayed[decided])
