"""The model-free methods on a rig: their settings, and rounds of practice with checks between."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from controller.episodes.episode import Environment
from controller.episodes.simulated import SimulatedEpisodes
from controller.policy.file import load_policy
from controller.policy.policy import Policy
from controller.solvers.control import Q, monte_carlo, sarsa
from controller.solvers.spline import Progress
from controller.training.trial import try_policy
from controller.value.features import Features
from controller.value.function import ValueFunction
from controller.value.scales import features_for, reward_range, usual_family
from hardware.errors import SwingupError
from hardware.schema import Table
from sim.system import System

LEVELS = 3
TILE_ORDER = 10
CHECKS = 30
CHECK_RUNS, CHECK_SEED = 10, 1000  # not the seeds of the trial that follows


def stepped(system: System) -> System:
    """Q holds a few levels of each action, and the daemon must choose among those."""
    task = system.task.model_copy(update={"levels": system.task.levels or LEVELS})
    return System(system.rig, system.model, task)


class ModelFree(Table):
    advice: ClassVar[str] = (
        "It has not learned enough: try more --episodes, another --seed, --step or --order. "
        "Beyond two states, these methods need far more experience than the defaults give."
    )
    holds: ClassVar[int] = 1  # how many of the task's holds a step lasts
    horizons: ClassVar[float] = 1.2  # an episode's length

    features: Literal["tiles", "fourier", "polynomial"] | None = None
    order: int | None = Field(default=None, ge=1, le=10**6)
    episodes: PositiveInt
    epsilon: float = Field(ge=0.0, le=1.0)
    step: float = Field(ge=0.0, le=1.0)  # 0 for an incremental mean
    resume: Path | None = None  # a policy whose Q to start from
    seed: NonNegativeInt = 0

    def practise(self, env: Environment, q: Q) -> None:
        """Learn from one episode."""
        raise NotImplementedError

    def lesson(self, system: System) -> tuple[System, float]:
        """The system with this method's step, and the length of an episode in seconds."""
        task = system.task.model_copy(update={"hold_s": self.holds * system.task.hold_s})
        return System(system.rig, system.model, task), self.horizons * task.horizon_s

    def new_q(self, system: System) -> Q:
        family = self.features or usual_family(system)
        order = self.order or (TILE_ORDER if family == "tiles" else None)
        features = features_for(system, family, order)
        earlier = load_policy(self.resume, system.rig).function if self.resume else None
        if earlier and not earlier.of_actions:
            raise SwingupError(f"{self.resume} holds no Q. Resume from a model-free method's file.")
        if earlier and (self.features or self.order):
            raise SwingupError(f"{self.resume} has features of its own. Give none, and no order.")
        if earlier:
            features = Features.of(earlier)
        q = Q(features, system.action_count, stepped(system).task.levels, self.seed)
        if earlier and earlier.theta.size != q.theta.size:
            raise SwingupError(f"{self.resume} has other action levels than this rig. Start anew.")
        if earlier:
            q.theta[:] = earlier.theta.reshape(q.theta.shape)
        else:
            # Hoping for the best everywhere is what makes it explore.
            q.fill(reward_range(system)[1] / (1.0 - system.task.gamma))
        return q

    def rounds(self, env: Environment, q: Q, progress: Progress) -> Iterator[int]:
        """Practise, and pause for a check now and then. Yields the episodes so far."""
        every = math.ceil(self.episodes / CHECKS)
        for done in range(1, self.episodes + 1):
            self.practise(env, q)
            progress(done / self.episodes)
            if done % every and done < self.episodes:
                continue
            if not q.is_sound():
                raise SwingupError(
                    f"Q diverged by episode {done}, so nothing was saved: with features that "
                    "reach far, each update upsets others. Lower --step, or use --features tiles."
                )
            yield done

    def __call__(self, system: System, progress: Progress) -> ValueFunction:
        """Learn in simulation. Quality rises and falls, so the best Q of all the checks is kept."""
        env, q = SimulatedEpisodes(*self.lesson(system), self.seed), self.new_q(system)
        system, best, kept = stepped(system), (-1, 0.0), q.function()
        for done in self.rounds(env, q, progress):
            function = q.function()
            trial = try_policy(Policy(system, function), [system] * CHECK_RUNS, CHECK_SEED)
            # A degree of wobble weighs as much as a tenth of a second.
            merit = trial.successes, -(trial.swing_up_s or 0.0) - (trial.wobble_deg or 0.0) / 10
            if merit > best:
                best, kept = merit, function
                kept.report.update(episodes=done, experience_s=env.steps * env.system.task.hold_s)
        return kept


class Sarsa(ModelFree):
    episodes: PositiveInt = 900
    epsilon: float = Field(default=0.01, ge=0.0, le=1.0)
    step: float = Field(default=0.5, ge=0.0, le=1.0)

    def practise(self, env: Environment, q: Q) -> None:
        sarsa(env, q, self.epsilon, self.step)


class MonteCarlo(ModelFree):
    """On-policy and ε-soft. A longer step makes one action show through a whole return's noise."""

    holds: ClassVar[int] = 2

    episodes: PositiveInt = 3000
    epsilon: float = Field(default=0.1, ge=0.0, le=1.0)
    step: float = Field(default=0.05, ge=0.0, le=1.0)

    def practise(self, env: Environment, q: Q) -> None:
        monte_carlo(env, q, self.epsilon, self.step)


class ExploringStarts(MonteCarlo):
    """Only a simulation can start at any state."""

    horizons: ClassVar[float] = 0.2

    episodes: PositiveInt = 12_000
    epsilon: float = Field(default=0.0, ge=0.0, le=1.0)

    def practise(self, env: Environment, q: Q) -> None:
        monte_carlo(env, q, self.epsilon, self.step, exploring_start=True)
